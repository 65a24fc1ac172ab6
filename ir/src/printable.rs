//! Names come from the model, and must not steer the terminal.

/// `text` with `escape(it)` for each character that is obeyed instead of shown.
pub fn escaped(text: &str, escape: impl Fn(char) -> String) -> String {
    let mut result = String::with_capacity(text.len());
    for it in text.chars() {
        if is_obeyed(it) { result += &escape(it) } else { result.push(it) }
    }
    result
}

fn is_obeyed(character: char) -> bool {
    match character {
        // Unicode's line breaks, and its marks that reorder text.
        '\u{61c}' | '\u{200e}' | '\u{200f}' => true,
        '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => true,
        _ => character.is_control(),
    }
}

/// `text` as one harmless line.
pub fn printable(text: &str) -> String {
    escaped(text, |it| it.escape_default().collect())
}
