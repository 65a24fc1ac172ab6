//! Sizes that follow from a layer which TensorRT cannot run where it computes shapes.

use rustc_hash::FxHashMap;
use trtmend_ir::builder::Expr;
use trtmend_ir::graph::{Node, Tensor, ValueId};
use trtmend_ir::infer::{InferredNode, axis_from_front};
use trtmend_ir::target::Feature;

use super::repairs;
use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, NoPatch, Origin, Outcome, Patch, Releases,
    Restriction, declined,
};
use crate::rules::lower::layout::{ON_DEVICE, counted, first_of, sizes};

repairs! {
    About {
        name: "size-source",
        grade: Grade::Exact,
        why: "The target cannot compute a shape with OneHot, a scatter or a plugin.",
        doc: "\
PyTorch writes `repeat_interleave` with OneHot, and an assignment into a tensor of sizes with ScatterND.
With constant indices, such a node only picks elements, so on the way to the size it becomes a Gather.

Any other such size is counted by NonZero, whose result's length TensorRT does take from the device. That
needs trt8.5 or later, and the engine waits for the device there.",
    },
    PLACED_SIZE => apply,
}

const PLACED_SIZE: Restriction = Restriction {
    name: "size-from-scatter",
    ops: &[
        "Expand",
        "ConstantOfShape",
        "Pad",
        "Range",
        "Reshape",
        "Resize",
        "Slice",
        "Split",
        "Tile",
        "TopK",
    ],
    applies: |cx| sizes(cx).any(|size| SOURCE.reaches(size, cx)),
    harm: Harm::Rejected {
        cause: "a size follows from OneHot, a scatter or a plugin",
        remedy: "Compute the size with Concat, Gather and Where.",
    },
    releases: Releases::Without(Feature::SizeFromAnyLayer),
    evidence: Evidence::Reported(
        "NVIDIA/TensorRT#3706 for 8.6, and roboflow/rf-detr#1155 for 10.3",
    ),
    example: Example {
        opset: 17,
        graph: r"
g (float[N] x, float[1, 2] row) => (float[?, 2] y)
<int64[2] ones = {1, 1}, int64[1, 1] first = {0}> {
    rows = Shape(x)
    counts = ScatterND(ones, first, rows)
    y = Tile(row, counts)
}",
    },
};

static SOURCE: Origin = Origin {
    is: |_, node, _| node.is_some_and(is_source),
    carries: |_, node, _| {
        let op = node.standard_op();
        !matches!(op, "" | "Shape" | "Size") && !ON_DEVICE.contains(&op)
    },
};

/// A longer way from the source to the size is not copied.
const MOST_COPIED: usize = 256;

fn is_source(node: &Node) -> bool {
    matches!(node.standard_op(), "OneHot" | "Scatter" | "ScatterElements" | "ScatterND")
        || node.names_a_plugin()
}

fn apply(cx: &Context) -> Outcome {
    let mut way = Way { cx, copies: FxHashMap::default(), visits: 0 };
    let mut renewed = FxHashMap::default();
    for size in sizes(cx).filter(|&size| SOURCE.reaches(size, cx)) {
        let new = match (way.copy(size), leading_axis(cx)) {
            (Some(copy), _) => copy,
            (None, Some(axis)) => {
                let [input, _, end] = cx.leading()?;
                cx.need_data_dependent_shapes()?;
                let end = end.long().counted_from_front(input.length(axis));
                return Ok(Patch::new([first_of(input, axis, end)], "became NonZero and Gather"));
            }
            (None, None) => count_parts(size, cx)?.id,
        };
        renewed.insert(size, new);
    }
    super::edited(cx, "now takes its size from other operators", |node| {
        let inputs = node.inputs.iter_mut().flatten();
        inputs.for_each(|input| *input = *renewed.get(input).unwrap_or(input));
    })
}

/// The axis of a Slice that keeps the first so many elements.
fn leading_axis(cx: &Context) -> Option<usize> {
    let is_plain = cx.op == "Slice" && cx.operand(1)?.int() == Some(0);
    let axes = cx
        .list("axes", 3)
        .or([0])
        .filter(|_| is_plain && cx.list("steps", 4).or([1]) == Some(vec![1]))?;
    axis_from_front(*axes.first()?, cx.rank(0)?)
}

/// The parts of a Concat go one by one, so that the others stay as TensorRT knows them.
fn count_parts<'b>(size: ValueId, cx: &Context<'b>) -> Result<Expr<'b>, NoPatch> {
    cx.need_data_dependent_shapes()?;
    let part = |&part: &ValueId| match SOURCE.reaches(part, cx) {
        true => counted(cx.b.value(part)).ok_or_else(|| {
            declined("the size has a dynamic number of elements", "Reshape it to a constant shape.")
        }),
        false => Ok(cx.b.value(part)),
    };
    let Some(concat) = cx.made_by(size, "Concat") else { return part(&size) };
    Ok(cx.b.concat(&concat.inputs.iter().flatten().map(part).collect::<Result<Vec<_>, _>>()?))
}

/// Copies the nodes from the sources to a size, with a Gather for each source.
struct Way<'a, 'b> {
    cx: &'a Context<'b>,
    copies: FxHashMap<ValueId, ValueId>,
    visits: usize,
}

impl Way<'_, '_> {
    fn copy(&mut self, value: ValueId) -> Option<ValueId> {
        let (cx, b) = (self.cx, self.cx.b);
        if !SOURCE.reaches(value, cx) {
            return Some(value);
        }
        if !self.copies.contains_key(&value) {
            self.visits += 1;
            let node = cx.producer(value).filter(|_| self.visits <= MOST_COPIED)?;
            let mut copy = node.clone();
            for input in copy.inputs.iter_mut().flatten() {
                *input = self.copy(*input)?;
            }
            let outputs = match is_source(node) {
                true => vec![Some(gathered(&b.inferred(&copy), cx)?.id)],
                false => b.copied(&copy, |_| {}),
            };
            self.copies.extend(node.defined().zip(outputs.into_iter().flatten()));
        }
        self.copies.get(&value).copied()
    }
}

/// A source as a Gather from its inputs, if its indices are constant.
fn gathered<'b>(node: &InferredNode, cx: &Context<'b>) -> Option<Expr<'b>> {
    let (b, dims) = (cx.b, node.result(0)?.dims()?);
    let size = Tensor::volume(&dims).filter(|&size| (1..=Tensor::SMALL).contains(&size))?;
    let flat = |position| Some(b.value(node.input(position)?).ravel());
    let (pool, picks) = match node.standard_op() {
        "OneHot" => (flat(2)?, hot_places(node, &dims, size)?),
        "" => return None,
        _ => (b.concat(&[flat(0)?, flat(2)?]), scattered_places(node, &dims, size)?),
    };
    Some(pool.gather(0, b.constant(Tensor::int64(&dims, &picks))))
}

/// For each element of a OneHot's result, 1 if it is hot and else 0.
fn hot_places(node: &InferredNode, dims: &[i64], size: usize) -> Option<Vec<i64>> {
    let axis = axis_from_front(node.int("axis").unwrap_or(-1), dims.len())?;
    let (depth, inner) = (dims[axis], dims[axis + 1..].iter().product::<i64>());
    // What a negative index means depends on the opset.
    let indices = node.operand(0)?.ints().filter(|it| it.iter().all(|&index| index >= 0))?;
    let is_hot = |place: i64| {
        let index = indices.get((place / inner / depth * inner + place % inner) as usize)?;
        Some(i64::from(*index == place / inner % depth))
    };
    (0..size as i64).map(is_hot).collect()
}

/// For each element of a scatter's result, its place in the data and then the updates, flattened.
fn scattered_places(node: &InferredNode, dims: &[i64], size: usize) -> Option<Vec<i64>> {
    let indices = node.operand(1).filter(|_| node.reduction().is_none())?;
    let (shape, indices) = (indices.dims()?, indices.ints()?);
    let tuples: Vec<Vec<i64>> = if node.op == "ScatterND" {
        let depth = usize::try_from(*shape.last()?).ok().filter(|&depth| depth > 0)?;
        indices.chunks(depth).map(<[i64]>::to_vec).collect()
    } else {
        let axis = node.axis(0).filter(|_| shape.len() == dims.len())?;
        let tuple = |(place, &index): (i64, &i64)| {
            let own = |it: usize| place / shape[it + 1..].iter().product::<i64>() % shape[it];
            (0..shape.len()).map(|it| if it == axis { index } else { own(it) }).collect()
        };
        (0..).zip(&indices).map(tuple).collect()
    };
    let mut places: Vec<_> = (0..size as i64).collect();
    let mut updates = size as i64..;
    for tuple in tuples {
        let step = |row, (&index, &length): (&i64, &i64)| {
            Some(row * length as usize + axis_from_front(index, length as usize)?)
        };
        let row = tuple.iter().zip(dims).try_fold(0, step)?;
        let width = Tensor::volume(dims.get(tuple.len()..)?)?;
        places[row * width..][..width].iter_mut().zip(&mut updates).for_each(|(it, new)| *it = new);
    }
    Some(places)
}
