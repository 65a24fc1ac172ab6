//! The type and shape of each standard operator's outputs.

mod arithmetic;
mod indexing;
mod kinds;
mod layout;
mod spatial;

pub use arithmetic::{broadcast, common_element, operands_of_one_type, reduced_axes};
use kinds::{ARITHMETIC, LIKE_INPUT, LOGICAL, UNARY};
pub use kinds::{REDUCTIONS, RESHAPES, is_elementwise};
pub use layout::{permutation, shape_range, split_lengths};

use super::fact::unknown_shape;
use super::{Dim, Fact, InferredNode};
use crate::graph::Element;

type Shape = Option<Vec<Dim>>;

/// `None` for an operator that is not known here. The list may stop before the node's last output.
pub fn infer(node: &InferredNode) -> Option<Vec<Fact>> {
    let (bool, int64, float32) = (Some(Element::Bool), Some(Element::Int64), Some(Element::Float));
    let same = common_element(node).or(node.element(0));
    let same_shape = || node.shape(0).map(<[Dim]>::to_vec);
    let named = |name| Element::from_code(node.int(name)?);
    let named_or =
        |name, default| if node.attribute(name).is_some() { named(name) } else { default };
    let pair =
        |second, shape: Shape| vec![Fact::new(same, shape.clone()), Fact::new(second, shape)];

    let (element, shape) = match node.standard_op() {
        op if ARITHMETIC.contains(&op) => (same, arithmetic::elementwise(node)),
        op if LOGICAL.contains(&op) => (bool, arithmetic::elementwise(node)),
        "Where" => (common_element(node), arithmetic::elementwise(node)),
        "IsNaN" | "IsInf" => (bool, same_shape()),
        "Cast" => (named("to"), same_shape()),
        "CastLike" => (node.element(1), same_shape()),
        "EyeLike" | "RandomNormalLike" | "RandomUniformLike" | "Bernoulli" => {
            (named_or("dtype", same), same_shape())
        }
        "RandomNormal" | "RandomUniform" => {
            let shape = node.ints("shape").map(|dims| dims.iter().map(|&dim| dim.into()).collect());
            (named_or("dtype", float32), shape)
        }
        "QuantizeLinear" => {
            let unnamed = node.operand(2).map_or(Some(Element::Uint8), |zero| zero.element);
            (named("output_dtype").or(unnamed), same_shape())
        }
        "DequantizeLinear" => (named("output_dtype").or(node.element(1)), same_shape()),
        "Dropout" => return Some(pair(if node.opset < 10 { same } else { bool }, same_shape())),

        "MatMul" => (same, arithmetic::matmul(node)),
        "MatMulInteger" => (Some(Element::Int32), arithmetic::matmul(node)),
        "Gemm" => (same, arithmetic::gemm(node)),
        "Einsum" => (same, arithmetic::einsum(node)),
        "ArgMax" | "ArgMin" => (int64, arithmetic::arg_extreme(node)),
        "Range" => (same, arithmetic::range(node)),
        op if REDUCTIONS.contains(&op) => (same, arithmetic::reduce(node)),

        "Shape" => (
            int64,
            Some(vec![
                shape_range(node).map_or_else(Dim::some_length, |it| (it.len() as i64).into()),
            ]),
        ),
        "Size" => (int64, Some(Vec::new())),
        "ConstantOfShape" => (Some(node.filler().element), layout::given_shape(node, 0)),
        "Reshape" => (same, layout::reshape(node)),
        "Flatten" => (same, layout::flatten(node)),
        "Squeeze" => (same, layout::squeeze(node)),
        "Unsqueeze" => (same, layout::unsqueeze(node)),
        "Transpose" => (same, layout::transpose(node)),
        "Concat" => (same, layout::concat(node)),
        "Expand" => (same, layout::expand(node)),
        "Tile" => (same, layout::tile(node)),
        "Pad" => (same, layout::pad(node)),
        "Split" => {
            return Some(layout::split(node).into_iter().map(|it| Fact::new(same, it)).collect());
        }

        "Slice" => (same, indexing::slice(node)),
        "Gather" => (same, indexing::gather(node)),
        "GatherElements" => (same, node.shape(1).map(<[Dim]>::to_vec)),
        "GatherND" => (same, indexing::gather_nd(node)),
        "OneHot" => (node.element(2), indexing::one_hot(node)),
        "Compress" => (same, indexing::compress(node)),
        "NonZero" => (int64, indexing::non_zero(node)),
        "NonMaxSuppression" => (int64, Some(vec![Dim::some_length(), 3.into()])),
        "TopK" => return Some(pair(int64, indexing::top_k(node))),
        "Unique" => {
            let lists = (0..3).map(|_| Fact::new(int64, Some(unknown_shape(1))));
            return Some(
                [Fact::new(same, indexing::compress(node))].into_iter().chain(lists).collect(),
            );
        }

        "Conv" | "DeformConv" => (same, spatial::convolution(node)),
        "ConvInteger" => (Some(Element::Int32), spatial::convolution(node)),
        "ConvTranspose" => (same, spatial::transposed_convolution(node)),
        "AveragePool" | "LpPool" | "MaxPool" => return Some(pair(int64, spatial::pool(node))),
        "GlobalAveragePool" | "GlobalMaxPool" | "GlobalLpPool" => {
            (same, spatial::global_pool(node))
        }
        "Resize" | "Upsample" => (same, spatial::resize(node)),
        "GridSample" => (same, spatial::grid_sample(node)),
        "AffineGrid" => (same, spatial::affine_grid(node)),
        "RoiAlign" => (same, spatial::roi_align(node)),
        "DepthToSpace" => (same, spatial::depth_to_space(node)),
        "SpaceToDepth" => (same, spatial::space_to_depth(node)),
        "BlackmanWindow" | "HammingWindow" | "HannWindow" => {
            (named_or("output_datatype", float32), layout::given_shape(node, 0))
        }
        "STFT" => (same, spatial::short_time_transform(node)),
        "Attention" => (same, arithmetic::attention(node)),
        "RMSNormalization" => (node.element(1), same_shape()),
        "RNN" | "GRU" | "LSTM" => {
            return Some(spatial::recurrent(node).map(|it| Fact::new(same, it)).into());
        }

        op if UNARY.contains(&op) || LIKE_INPUT.contains(&op) => (same, same_shape()),
        _ => return None,
    };
    Some(vec![Fact::new(element, shape)])
}

/// An input that the graph uses as a length: itself if it cannot be negative.
fn as_length(dim: &Dim) -> Dim {
    if dim.known().is_some() || dim.is_at_least(0) { dim.clone() } else { Dim::some_length() }
}

/// The first input's shape, with `length(its length)` on `axis`.
fn with_axis(node: &InferredNode, axis: usize, length: impl FnOnce(&Dim) -> Dim) -> Shape {
    let mut shape = node.shape(0)?.to_vec();
    shape[axis] = length(shape.get(axis)?);
    Some(shape)
}
