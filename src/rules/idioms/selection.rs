//! Undoes `x[mask]`. What is computed row by row from the selected rows can as well be computed
//! from all of them, and the mask applied at the end. Then no shape depends on the data.

use rustc_hash::FxHashMap;
use trtmend_ir::builder::{Builder, Expr};
use trtmend_ir::graph::{Element, ValueId};
use trtmend_ir::infer::{Cut, Dim, InferredNode};
use trtmend_ir::matching::Term;

/// Operators that treat rows alike, and that no value in a row that is left out can make fail.
const ROW_WISE: &[&str] = &[
    "Abs",
    "Add",
    "And",
    "Cast",
    "Ceil",
    "Clip",
    "Equal",
    "Exp",
    "Floor",
    "Greater",
    "GreaterOrEqual",
    "Identity",
    "LeakyRelu",
    "Less",
    "LessOrEqual",
    "Max",
    "Min",
    "Mul",
    "Neg",
    "Not",
    "Or",
    "Relu",
    "Round",
    "Sigmoid",
    "Sqrt",
    "Squeeze",
    "Sub",
    "Tanh",
    "Transpose",
    "Unsqueeze",
    "Where",
];

const LONGEST_CHAIN: usize = 256;

/// The rows that one vector of flags selects.
pub struct Selection<'a> {
    b: &'a Builder<'a>,
    pub mask: Term<'a>,
    /// How many rows it selects.
    count: Dim,
    /// The length of what it selects from, which may differ from the mask's.
    pub source_length: Option<Expr<'a>>,
    widened: FxHashMap<ValueId, Expr<'a>>,
    depth: usize,
}

impl<'a> Selection<'a> {
    /// The selection that gives `value` the length of one of its axes, and that axis.
    pub fn of(value: Term<'a>, b: &'a Builder) -> Option<(Self, usize)> {
        let shape = value.shape()?;
        let (axis, mask) =
            shape.iter().enumerate().find_map(|(axis, it)| Some((axis, it.counted_mask()?)))?;
        let mask = Some(value.other(mask)).filter(|mask| mask.fact().rank() == Some(1))?;
        Some((
            Self {
                b,
                mask,
                count: shape[axis].clone(),
                source_length: None,
                widened: FxHashMap::default(),
                depth: 0,
            },
            axis,
        ))
    }

    pub fn flags(&self) -> Expr<'a> {
        self.mask.expr().cast(Element::Bool)
    }

    /// Whether the mask is FixedShapeUnique's, which selects the first rows.
    pub fn is_prefix(&self) -> bool {
        let unique = &trtmend_operators::fixed_shape_unique::OPERATOR.contract;
        self.mask.producer().is_some_and(|it| it.domain == unique.namespace && it.op == unique.name)
    }

    /// `value` with every row in place of the selected ones. The others hold anything.
    pub fn widen(&mut self, value: Term<'a>) -> Option<Expr<'a>> {
        let shape = value.shape()?;
        let mut selected_axes = (0..shape.len()).filter(|&axis| shape[axis] == self.count);
        let Some(axis) = selected_axes.next() else { return Some(value.expr()) };
        if selected_axes.next().is_some() || self.depth == LONGEST_CHAIN {
            return None;
        }
        if !self.widened.contains_key(&value.id) {
            self.depth += 1;
            let widened = self.recompute(value, &self.b.inferred(value.producer()?), axis);
            self.depth -= 1;
            self.widened.insert(value.id, widened?);
        }
        Some(self.widened[&value.id])
    }

    fn recompute(&mut self, value: Term<'a>, node: &InferredNode, axis: usize) -> Option<Expr<'a>> {
        let (b, rows) = (self.b, self.mask.expr().length(0));
        let input = |position| Some(value.other(node.input(position)?));
        // The mask gives only positions, so it may be shorter or longer than what it selects from.
        let all_rows = |selection: &mut Self| {
            let source = input(0)?.expr();
            selection.source_length = Some(source.length(axis));
            Some(source.fitted((axis, node.rank(0)?), rows))
        };
        let count = self.count.clone();
        let is_selected = |position| node.shape(position).is_none_or(|it| it.contains(&count));
        let is_row_wise = match node.standard_op() {
            "NonZero" => return Some(rows.range().unsqueeze(&[0])),
            "GatherND"
                if !node.flag("batch_dims") && input(1)?.positions_of()?.id == self.mask.id =>
            {
                return all_rows(self);
            }
            "Gather" if !is_selected(0) && node.rank(1) == Some(1) => {
                let positions = input(1)?.unwrapped();
                let mask = positions
                    .positions_of()
                    .or_else(|| Some(positions.made_by::<1>(&["NonZero"])?[0]));
                return (mask?.id == self.mask.id).then(|| all_rows(self))?;
            }
            "Slice" if !is_selected(0) => {
                let [cut] = &Cut::all(node)?[..] else { return None };
                let is_first_rows = self.is_prefix() && cut.start.is(0) && cut.step == 1;
                let (whole, length) = (input(0)?.expr(), &node.shape(0)?[axis]);
                let is_as_long = *length == self.mask.length(0)?;
                return is_first_rows
                    .then(|| if is_as_long { whole } else { whole.before(axis as i64, rows) });
            }
            "ConstantOfShape" => {
                return Some(b.constant(node.filler()).expand(self.wide_shape(value)?));
            }
            "Expand" => return Some(self.widen(input(0)?)?.expand(self.wide_shape(value)?)),
            "Reshape" => {
                let (from, to) = (node.shape(0)?, value.shape()?);
                let before = &from[..from.iter().position(|it| *it == self.count)?];
                let widened = self
                    .widen(input(0)?)
                    .filter(|_| Dim::product(before) == Dim::product(&to[..axis]))?;
                return Some(if *from == *to {
                    widened
                } else {
                    widened.reshape(self.wide_shape(value)?)
                });
            }
            "Gather" => !is_selected(1) && node.shape(0)?[node.axis(0)?] != self.count,
            "Slice" => Cut::all(node)?.iter().all(|cut| cut.axis != axis),
            "Concat" => node.axis(0)? != axis && (0..node.inputs.len()).all(is_selected),
            "MatMul" => !is_selected(1),
            "Gemm" => !is_selected(1) && node.operand(2).is_none_or(|bias| bias.rank() <= Some(1)),
            "Div" | "Mod" => {
                node.element(0)?.is_float() || node.operand(1)?.ints()?.iter().all(|&it| it > 0)
            }
            op => ROW_WISE.contains(&op),
        };
        is_row_wise.then_some(())?;
        let mut inputs = Vec::new();
        for input in &node.inputs {
            inputs.push(match input {
                Some(input) => Some(self.widen(value.other(*input))?.id),
                None => None,
            });
        }
        Some(b.node(node.reading(inputs), 1)[0])
    }

    /// The shape of `value` with all rows; `None` if another of its axes is dynamic.
    fn wide_shape(&self, value: Term<'a>) -> Option<Expr<'a>> {
        let length = |dim: &Dim| match dim.known() {
            Some(length) => Some(self.b.ints(&[length])),
            None => (*dim == self.count).then(|| self.mask.expr().length(0)),
        };
        Some(self.b.concat(&value.shape()?.iter().map(length).collect::<Option<Vec<_>>>()?))
    }
}

/// A vector of `length` true flags.
pub fn all_true<'b>(b: &'b Builder, length: Expr<'b>) -> Expr<'b> {
    b.floats(&[1.0]).expand(length).greater(0.0)
}
