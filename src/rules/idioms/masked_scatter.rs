use trtmend_ir::builder::{Builder, Expr};
use trtmend_ir::graph::{Element, Tensor};
use trtmend_ir::infer::Scalar;
use trtmend_ir::matching::Term;
use trtmend_operators::create_voxel_grid::{OPERATOR, Settings};

use super::assignment::select_rows;
use super::call;
use super::selection::{Selection, all_true};
use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Rule, mine_if};

pub static RULE: Rule = Rule {
    about: About {
        name: "masked-scatter",
        grade: Grade::Exact,
        why: "Selecting rows by a mask gives shapes that depend on the data.",
        doc: "\
A ScatterND whose indices or updates are computed row by row from `x[mask]` is given all rows and
the masks instead:

- `out[:n] = rows`, for the `n` rows of a Unique, becomes those rows padded to a fixed size.
- `grid[i[:, 0], i[:, 1], ...] = features[mask]` into zeros of a static shape becomes
  CreateVoxelGrid, and so does the pillar scatter `canvas[:, cells] = features.T`. Indices and
  features may have different masks.
- Any other stays a ScatterND, in which the rows that are left out go to a spare row.",
    },
    phase: Phase::Recognize,
    repairs: &[],
    apply,
};

/// One side of the scatter, with all its rows.
struct Side<'a> {
    rows: Expr<'a>,
    selection: Option<Selection<'a>>,
}

impl<'a> Side<'a> {
    fn of(value: Term<'a>, axis: usize, b: &'a Builder) -> Option<Self> {
        let Some((mut selection, own_axis)) = Selection::of(value, b) else {
            return Some(Self { rows: value.expr(), selection: None });
        };
        Some(Self {
            rows: selection.widen(value).filter(|_| own_axis == axis)?,
            selection: Some(selection),
        })
    }

    fn flags(&self, axis: usize, b: &'a Builder) -> Expr<'a> {
        self.selection
            .as_ref()
            .map_or_else(|| all_true(b, self.rows.length(axis)), Selection::flags)
    }

    fn mask(&self) -> Option<Term<'a>> {
        Some(self.selection.as_ref()?.mask)
    }
}

struct Scatter<'a> {
    b: &'a Builder<'a>,
    base: Term<'a>,
    /// As the node has them.
    given_indices: Term<'a>,
    indices: Side<'a>,
    updates: Side<'a>,
    /// The axis of both sides that masks select on.
    axis: usize,
}

fn apply(cx: &Context) -> Outcome {
    mine_if(cx.standard_op() == "ScatterND" && cx.reduction().is_none())?;
    let [base, indices, updates] = cx.terms().ok_or(NotMine)?;
    let scatter = Scatter::new(cx.b, base, indices, updates).ok_or(NotMine)?;
    let (output, what) = (scatter.in_place().map(|it| (it, "became a tensor of a fixed size")))
        .or_else(|| Some((scatter.voxel_grid()?, "became CreateVoxelGrid")))
        .or_else(|| Some((scatter.with_spare_row()?, "now takes all rows")))
        .ok_or(NotMine)?;
    Ok(Patch::new([output], what))
}

impl<'a> Scatter<'a> {
    fn new(
        b: &'a Builder,
        base: Term<'a>,
        indices: Term<'a>,
        mut updates: Term<'a>,
    ) -> Option<Self> {
        // PyTorch reshapes the updates to as many rows as the indices have, which they must have.
        let reshaped = updates.made_by(&["Reshape"]).map(|[source]| source);
        let (_, axis) =
            [indices, updates].into_iter().chain(reshaped).find_map(|it| Selection::of(it, b))?;
        let others = |value: Term| {
            Some([value.shape()?.get(..axis)?, value.shape()?.get(axis + 1..)?].concat())
        };
        if let Some(source) =
            reshaped.filter(|&it| others(it).is_some_and(|it| Some(it) == others(updates)))
        {
            updates = source;
        }
        (axis + 1 < indices.fact().rank()?).then_some(())?;
        let sides = (Side::of(indices, axis, b)?, Side::of(updates, axis, b)?);
        Some(Self { b, base, given_indices: indices, indices: sides.0, updates: sides.1, axis })
    }

    fn shares_one_mask(&self) -> bool {
        self.indices.mask().zip(self.updates.mask()).is_some_and(|(a, b)| a.id == b.id)
    }

    /// Rows that go where they are: the indices are the first of `0, 1, 2, ...`.
    fn in_place(&self) -> Option<Expr<'a>> {
        let selection = self
            .indices
            .selection
            .as_ref()
            .filter(|it| it.is_prefix() && self.shares_one_mask())?;
        let [all_positions] = self.given_indices.unwrapped().made_by(&["Slice"])?;
        let fits = self.given_indices.fact().rank() == Some(2)
            && self.given_indices.length(1)?.is(1)
            && all_positions.fact().rank() == Some(1)
            && all_positions.counts_along(0, &1.into())
            && self.base.length(0)? == selection.mask.length(0)?;
        fits.then_some(())?;
        let (rows, flags) = (self.updates.rows, selection.flags());
        let is_padded_alike = selection.mask.producer()?.output(0) == Some(rows.id);
        let marks_rows = self.base.fact().element == Some(Element::Bool)
            && self.base.fact().rank() == Some(1)
            && self.given_updates_are_true();
        match self.base.is_zero() {
            true if is_padded_alike => Some(rows),
            true if marks_rows => Some(flags),
            _ => select_rows(self.b, flags, 0, rows, self.base.expr()),
        }
    }

    fn given_updates_are_true(&self) -> bool {
        let updates = self.b.input(2).map(|updates| self.base.other(updates.id));
        updates.and_then(Term::fill) == Some(Scalar::Int(1.into()))
    }

    fn voxel_grid(&self) -> Option<Expr<'a>> {
        let (b, dims) = (self.b, self.base.fact().dims().filter(|_| self.base.is_zero())?);
        let index_shape = self.given_indices.shape()?;
        let (cells, channels) =
            dims.split_at_checked(index_shape.last()?.known()?.try_into().ok()?)?;
        let masks = [&self.updates, &self.indices].map(|side| side.flags(self.axis, b));
        let grid = |features, indices, cells: &[i64]| {
            let attributes = [
                (Settings::NAMES.grid_shape, cells.into()),
                (Settings::NAMES.wrap_negative, 1.into()),
            ];
            Some(call(b, &OPERATOR, &[features, indices, masks[0], masks[1]], &attributes)?[0])
        };
        match (index_shape.len(), self.axis) {
            (2, 0) if channels.len() == 1 => grid(self.updates.rows, self.index_matrix(), cells),
            (2, 0) => Some(
                grid(self.updates.rows.flatten(1), self.index_matrix(), cells)?
                    .reshape(b.ints(&dims)),
            ),
            (3, 1) if channels.is_empty() && self.spans_channels(&dims)? => {
                let places = self.indices.rows.gather(0, b.scalar(0)).part(1, 1, dims.len() as i64);
                let last = dims.len() as i64 - 1;
                let channels_first: Vec<_> = [last].into_iter().chain(0..last).collect();
                Some(
                    grid(self.updates.rows.transpose(&[1, 0]), places, &cells[1..])?
                        .transpose(&channels_first),
                )
            }
            _ => None,
        }
    }

    /// The indices or, if they are the first columns of a matrix taken apart and joined, that matrix.
    fn index_matrix(&self) -> Expr<'a> {
        let whole = || {
            let concat =
                self.given_indices.inferred(&["Concat"]).filter(|it| it.axis(0) == Some(1))?;
            let source = |(position, input): (i64, &Option<_>)| {
                let column = self.base.other((*input)?).unwrapped();
                let gather = column
                    .inferred(&["Gather"])
                    .filter(|it| it.rank(0) == Some(2) && it.axis(0) == Some(1))?;
                let [matrix] = column.made_by(&["Gather"])?;
                (gather.operand(1)?.int()? == position).then_some(matrix)
            };
            let sources = (0..).zip(&concat.inputs).map(source).collect::<Option<Vec<_>>>()?;
            let matrix =
                Some(sources[0]).filter(|first| sources.iter().all(|it| it.id == first.id))?;
            let is_alike = matrix.length(0)? == self.given_indices.length(0)?;
            Some(Side::of(matrix, 0, self.b).filter(|_| is_alike)?.rows)
        };
        whole().unwrap_or(self.indices.rows)
    }

    /// Whether the indices are `[:, i, j, ...]`: every channel, at places that all channels share.
    fn spans_channels(&self, dims: &[i64]) -> Option<bool> {
        let concat = self.given_indices.inferred(&["Concat"]).filter(|it| it.axis(0) == Some(2))?;
        let column = |input: &Option<_>| Some(self.base.other((*input)?).unwrapped());
        let columns = concat.inputs.iter().map(column).collect::<Option<Vec<_>>>()?;
        let shape = self.given_indices.shape()?;
        let plane = shape.get(..2)?;
        let is_shared = |column: &Term| {
            let source = column.made_by(&["Expand"]).and_then(|[source]| source.shape());
            source.is_some_and(|shape| shape.len() == 1 || shape.len() == 2 && shape[0].is(1))
        };
        Some(
            columns.iter().all(|column| column.shape().as_deref() == Some(plane))
                && plane[0].is(dims[0])
                && columns[0].counts_along(0, &1.into())
                && columns[1..].iter().all(is_shared),
        )
    }

    fn with_spare_row(&self) -> Option<Expr<'a>> {
        let (b, base, axis) = (self.b, self.base.expr(), self.axis);
        let flags = self.indices.flags(axis, b);
        let updates =
            if self.shares_one_mask() { self.updates.rows } else { self.paired_updates(flags)? };
        let columns = self
            .given_indices
            .shape()?
            .last()?
            .known()
            .filter(|&it| (1..=Tensor::SMALL as i64).contains(&it))?;
        let (indices, lengths) = (self.indices.rows, base.shape().part(0, 0, columns));
        let spare = b.concat(&[base.length(0), b.ints(&vec![0; columns as usize - 1])]);
        let from_front = indices.counted_from_front(lengths);
        let longer = base.with_spare((0, base.fact().rank().filter(|&it| it > 0)?), base.zero());
        let scattered = b.op(
            "ScatterND",
            &[longer, select_rows(b, flags, axis, from_front, spare)?, updates],
            [],
        );
        Some(scattered.before(0, base.length(0)))
    }

    /// For each row of the indices, the update that it gets if it is kept.
    fn paired_updates(&self, index_flags: Expr<'a>) -> Option<Expr<'a>> {
        let (b, rows) = (self.b, self.updates.rows);
        let (flags, count) = (self.updates.flags(self.axis, b), rows.length(self.axis));
        // Slot 0 takes the rows that are left out, and slot n the n-th that is kept.
        let slots = b.select(flags, flags.running_count(0).long(), 0);
        let sources = b.ints(&[0]).expand(count + 1).place(slots, count.range());
        // Even if no row is kept, each index reads one.
        let rows = match rows.may_be_empty(self.axis) {
            true => rows.with_spare((self.axis, rows.fact().rank()?), rows.zero()),
            false => rows,
        };
        Some(rows.gather(self.axis as i64, sources.gather(0, index_flags.running_count(0))))
    }
}
