//! Makes a rule from a table of plugin nodes whose names say what they mean, in whatever domain.

/// Defines `RULE` and `NAMES`. A row has a node's names, its formula and its line in the reference.
macro_rules! named_nodes {
    (
        name: $name:literal,
        why: $why:literal,
        doc: $doc:literal,
        $($($op:literal)|+ => $formula:expr, $text:literal;)+
    ) => {
        pub const NAMES: &[&str] = &[$($($op),+),+];

        pub static RULE: $crate::engine::Rule = $crate::engine::Rule {
            about: $crate::engine::About {
                name: $name,
                grade: $crate::engine::Grade::ChangesRounding,
                why: $why,
                doc: concat!(
                    $doc,
                    "\n\n| Node, in any domain | Becomes |\n|---|---|",
                    $("\n|", $(" `", $op, "`",)+ " | ", $text, " |",)+
                ),
            },
            phase: $crate::engine::Phase::Translate,
            repairs: &[],
            apply: |cx| {
                let formula: fn(&$crate::engine::Context) -> $crate::engine::Outcome = match &*cx.op {
                    $($($op)|+ => $formula,)+
                    _ => return Err($crate::engine::NoPatch::NotMine),
                };
                let is_foreign = $crate::rules::custom_nodes::is_foreign(cx);
                $crate::engine::mine_if(is_foreign && cx.options.mapping(cx).is_none())?;
                formula(cx)
            },
        };
    };
}

pub(super) use named_nodes;
