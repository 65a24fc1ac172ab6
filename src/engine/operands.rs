//! What a rule reads from its node. What it needs and cannot have is a refusal.

use trtmend_ir::builder::Expr;
use trtmend_ir::infer::{axes_from_front, axis_from_front};
use trtmend_ir::target::Feature;

use super::context::Context;
use super::outcome::{NoPatch, Outcome, Patch, declined};

impl<'b> Context<'b> {
    pub fn required(&self, position: usize) -> Result<Expr<'b>, NoPatch> {
        self.b.input(position).ok_or_else(|| malformed(&format!("input {position} is missing")))
    }

    /// The first `N` inputs.
    pub fn leading<const N: usize>(&self) -> Result<[Expr<'b>; N], NoPatch> {
        let inputs =
            (0..N).map(|position| self.required(position)).collect::<Result<Vec<_>, _>>()?;
        Ok(std::array::from_fn(|position| inputs[position]))
    }

    /// The first input and its rank.
    pub fn ranked(&self) -> Result<(Expr<'b>, usize), NoPatch> {
        let input = self.required(0)?;
        Ok((input, rank_of(input)?))
    }

    /// The `axes` attribute counted from the front, or all of `rank` if there is none.
    pub fn axes(&self, rank: usize) -> Result<Vec<usize>, NoPatch> {
        let Some(axes) = self.ints("axes") else { return Ok((0..rank).collect()) };
        axes_from_front(axes, rank).ok_or_else(|| malformed("its axes are not its input's"))
    }

    /// The attribute `name`, which must be at least 1.
    pub fn count(&self, name: &str) -> Result<i64, NoPatch> {
        let count = self.int(name).filter(|&count| count > 0);
        count.ok_or_else(|| malformed(&format!("`{name}` is not a positive integer")))
    }

    /// The input at `position`, which must be one constant integer.
    pub fn constant(&self, position: usize, name: &str) -> Result<Option<i64>, NoPatch> {
        let computed = || {
            declined(
                format!("its {name} is computed at run time"),
                format!("Make the {name} a constant."),
            )
        };
        self.operand(position).map(|operand| operand.int().ok_or_else(computed)).transpose()
    }

    /// Whether anything reads the output at `position`.
    pub fn needs(&self, position: usize) -> bool {
        self.output(position).is_some_and(|output| self.uses.count(output) > 0)
    }

    /// Declines a form of the operator that no formula covers, if `is_used`.
    pub fn lacks(&self, is_used: bool, form: &str) -> Result<(), NoPatch> {
        match is_used {
            true => Err(declined(
                format!("trtmend has no formula for {form}"),
                "Export it as standard operators.",
            )),
            false => Ok(()),
        }
    }

    /// Declines if the target lets no length depend on a tensor's values.
    pub fn need_data_dependent_shapes(&self) -> Result<(), NoPatch> {
        let target = self.options.target;
        if target.has(Feature::DataDependentShapes) {
            return Ok(());
        }
        Err(declined(
            format!("its result's length depends on the data, which {target} cannot express"),
            "Build with trt8.5 or later, or keep a fixed size and a mask.",
        ))
    }

    /// The standard operator `op` on `inputs`, with those of the node's attributes that `keeps`.
    pub fn as_standard(&self, op: &str, inputs: &[Expr<'b>], keeps: fn(&str) -> bool) -> Expr<'b> {
        self.b.op(op, inputs, self.attributes.iter().filter(|it| keeps(&it.name)).cloned())
    }

    /// Replaces a node of one input with `formula` of it, in float32 if the input has 16 bits.
    pub fn maps(&self, formula: impl FnOnce(Expr<'b>) -> Expr<'b>) -> Outcome {
        let input = self.required(0)?;
        self.gives([formula(input.widened()).cast_like(input)])
    }

    /// Replaces the node with `formula` of its first inputs.
    pub fn becomes<const N: usize>(
        &self,
        formula: impl FnOnce([Expr<'b>; N]) -> Expr<'b>,
    ) -> Outcome {
        self.gives([formula(self.leading()?)])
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

/// `axis` of `rank`, counted from the front.
pub fn axis_of(axis: i64, rank: usize) -> Result<usize, NoPatch> {
    axis_from_front(axis, rank).ok_or_else(|| malformed(&format!("its input has no axis {axis}")))
}

/// `compute` on the input with its channels second, where the node has them last if `is_last`.
pub fn channels_first<'b>(
    x: Expr<'b>,
    is_last: bool,
    compute: impl FnOnce(Expr<'b>) -> Expr<'b>,
) -> Result<Expr<'b>, NoPatch> {
    if !is_last {
        return Ok(compute(x));
    }
    let rank = Some(rank_of(x)?)
        .filter(|&rank| rank > 2)
        .ok_or_else(|| malformed("its input is no image"))?;
    Ok(compute(x.moved(rank - 1, 1, rank)).moved(1, rank - 1, rank))
}
