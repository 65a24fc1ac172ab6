//! Makes a rule from a table of operators and their formulas.

mod call;

pub use call::{Call, axis_of, channels_first, malformed, rank_of};

/// Defines `RULE`. It repairs each operator in the table where the target lacks it, and where it has
/// one of the faults in `also`. A row is an operator, its formula and its line in the reference.
macro_rules! formulas {
    (
        name: $name:literal,
        grade: $grade:ident,
        why: $why:literal,
        doc: $doc:literal,
        $(also: [$($fault:ident),+ $(,)?],)?
        $($($op:literal)|+ => $formula:expr, $text:literal;)+
    ) => {
        pub static RULE: $crate::rules::Rule = $crate::rules::Rule {
            about: $crate::rules::About {
                name: $name,
                grade: $crate::report::Grade::$grade,
                why: $why,
                doc: concat!(
                    $doc,
                    "\n\n| Operator | Becomes |\n|---|---|",
                    $("\n|", $(" `", $op, "`",)+ " | ", $text, " |",)+
                ),
            },
            repairs: &[$crate::checks::Fault::missing(&[$($($op),+),+]), $($($fault),+)?],
            apply: |site, b, context| {
                let call = $crate::rules::formulas::Call { site, b, context };
                let formula: fn(&$crate::rules::formulas::Call) -> $crate::rules::Outcome =
                    match &*site.qualified_op() {
                        $($($op)|+ => $formula,)+
                        _ => return Err($crate::rules::NoPatch::NotMine),
                    };
                formula(&call)
            },
        };
    };
}

pub(crate) use formulas;
