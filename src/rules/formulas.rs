//! Makes a rule from a table of operators and their formulas.

/// Defines `RULE`. It repairs each operator in the table where the target lacks it, and where it has
/// one of the restrictions in `also`. A row is an operator, its formula and its line in the reference.
macro_rules! formulas {
    (
        name: $name:literal,
        grade: $grade:ident,
        why: $why:literal,
        doc: $doc:literal,
        $(also: [$($restriction:ident),+ $(,)?],)?
        $($($op:literal)|+ => $formula:expr, $text:literal;)+
    ) => {
        pub static RULE: $crate::engine::Rule = $crate::engine::Rule {
            about: $crate::engine::About {
                name: $name,
                grade: $crate::engine::Grade::$grade,
                why: $why,
                doc: concat!(
                    $doc,
                    "\n\n| Operator | Becomes |\n|---|---|",
                    $("\n|", $(" `", $op, "`",)+ " | ", $text, " |",)+
                ),
            },
            phase: $crate::engine::Phase::Lower,
            repairs: &[$crate::engine::Restriction::missing(&[$($($op),+),+]), $($($restriction),+)?],
            apply: |cx| {
                let formula: fn(&$crate::engine::Context) -> $crate::engine::Outcome =
                    match &*cx.qualified_op() {
                        $($($op)|+ => $formula,)+
                        _ => return Err($crate::engine::NoPatch::NotMine),
                    };
                formula(cx)
            },
        };
    };
}

pub(crate) use formulas;
