//! Makes a rule from a table of operators and their formulas.

use std::ops::Deref;

use crate::builder::{Builder, Expr};
use crate::infer::Site;
use crate::rules::{NoPatch, Outcome, Patch, declined};

/// Defines `RULE`. It repairs each operator in the table where the target lacks it, and where it has
/// one of the faults in `also`. A row is an operator, its formula and its line in the reference.
macro_rules! formulas {
    (
        name: $name:literal,
        grade: $grade:ident,
        why: $why:literal,
        doc: $doc:literal,
        also: [$($fault:expr),* $(,)?],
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
            repairs: &[$crate::checks::Fault::missing(&[$($($op),+),+]), $($fault),*],
            apply: |site, b, _| {
                let call = $crate::rules::definitions::Call { site, b };
                let formula: fn(&$crate::rules::definitions::Call) -> $crate::rules::Outcome =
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

/// The node that a formula replaces. What a formula needs and cannot have is a refusal.
pub struct Call<'b> {
    pub site: &'b Site<'b>,
    pub b: &'b Builder<'b>,
}

impl<'b> Deref for Call<'b> {
    type Target = Site<'b>;

    fn deref(&self) -> &Site<'b> {
        self.site
    }
}

impl<'b> Call<'b> {
    pub fn required(&self, position: usize) -> Result<Expr<'b>, NoPatch> {
        self.b.input(position).ok_or_else(|| malformed(&format!("input {position} is missing")))
    }

    pub fn gives(&self, outputs: impl IntoIterator<Item = Expr<'b>>) -> Outcome {
        Ok(Patch::new(outputs, "was written out by its definition"))
    }
}

pub fn malformed(cause: &str) -> NoPatch {
    declined(cause, "Export the node as its operator's specification describes it.")
}

pub fn rank_of(value: Expr) -> Result<usize, NoPatch> {
    value.fact().rank().ok_or_else(|| {
        declined("the rank of its input is not known", "Declare the shapes of the model's inputs.")
    })
}
