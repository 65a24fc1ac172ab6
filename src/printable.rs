//! Names come from the model, and must not steer the terminal.

/// `text` with `escape(it)` for each character that is obeyed instead of shown.
pub fn escaped(text: &str, escape: impl Fn(char) -> String) -> String {
    let mut result = String::with_capacity(text.len());
    for it in text.chars() {
        // Unicode's line breaks, and its marks that reorder text.
        let is_layout = matches!(it, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if it.is_control() || is_layout { result += &escape(it) } else { result.push(it) }
    }
    result
}

/// `text` as one harmless line.
pub fn printable(text: &str) -> String {
    escaped(text, |it| it.escape_default().collect())
}
