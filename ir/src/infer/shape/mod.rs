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
use super::{Dim, Fact, Site};
use crate::graph::Element;

type Shape = Option<Vec<Dim>>;

/// `None` for an operator that is not known here. The list may stop before the node's last output.
pub fn infer(site: &Site) -> Option<Vec<Fact>> {
    let (bool, int64, float32) = (Some(Element::Bool), Some(Element::Int64), Some(Element::Float));
    let same = common_element(site).or(site.element(0));
    let same_shape = || site.shape(0).map(<[Dim]>::to_vec);
    let named = |name| Element::from_code(site.int(name)?);
    let named_or =
        |name, default| if site.attribute(name).is_some() { named(name) } else { default };
    let pair =
        |second, shape: Shape| vec![Fact::new(same, shape.clone()), Fact::new(second, shape)];

    let (element, shape) = match site.standard_op() {
        op if ARITHMETIC.contains(&op) => (same, arithmetic::elementwise(site)),
        op if LOGICAL.contains(&op) => (bool, arithmetic::elementwise(site)),
        "Where" => (common_element(site), arithmetic::elementwise(site)),
        "IsNaN" | "IsInf" => (bool, same_shape()),
        "Cast" => (named("to"), same_shape()),
        "CastLike" => (site.element(1), same_shape()),
        "EyeLike" | "RandomNormalLike" | "RandomUniformLike" | "Bernoulli" => {
            (named_or("dtype", same), same_shape())
        }
        "RandomNormal" | "RandomUniform" => {
            let shape = site.ints("shape").map(|dims| dims.iter().map(|&dim| dim.into()).collect());
            (named_or("dtype", float32), shape)
        }
        "QuantizeLinear" => {
            let unnamed = site.operand(2).map_or(Some(Element::Uint8), |zero| zero.element);
            (named("output_dtype").or(unnamed), same_shape())
        }
        "DequantizeLinear" => (named("output_dtype").or(site.element(1)), same_shape()),
        "Dropout" => return Some(pair(if site.opset < 10 { same } else { bool }, same_shape())),

        "MatMul" => (same, arithmetic::matmul(site)),
        "MatMulInteger" => (Some(Element::Int32), arithmetic::matmul(site)),
        "Gemm" => (same, arithmetic::gemm(site)),
        "Einsum" => (same, arithmetic::einsum(site)),
        "ArgMax" | "ArgMin" => (int64, arithmetic::arg_extreme(site)),
        "Range" => (same, arithmetic::range(site)),
        op if REDUCTIONS.contains(&op) => (same, arithmetic::reduce(site)),

        "Shape" => (
            int64,
            Some(vec![
                shape_range(site).map_or_else(Dim::some_length, |it| (it.len() as i64).into()),
            ]),
        ),
        "Size" => (int64, Some(Vec::new())),
        "ConstantOfShape" => (Some(site.filler().element), layout::given_shape(site, 0)),
        "Reshape" => (same, layout::reshape(site)),
        "Flatten" => (same, layout::flatten(site)),
        "Squeeze" => (same, layout::squeeze(site)),
        "Unsqueeze" => (same, layout::unsqueeze(site)),
        "Transpose" => (same, layout::transpose(site)),
        "Concat" => (same, layout::concat(site)),
        "Expand" => (same, layout::expand(site)),
        "Tile" => (same, layout::tile(site)),
        "Pad" => (same, layout::pad(site)),
        "Split" => {
            return Some(layout::split(site).into_iter().map(|it| Fact::new(same, it)).collect());
        }

        "Slice" => (same, indexing::slice(site)),
        "Gather" => (same, indexing::gather(site)),
        "GatherElements" => (same, site.shape(1).map(<[Dim]>::to_vec)),
        "GatherND" => (same, indexing::gather_nd(site)),
        "OneHot" => (site.element(2), indexing::one_hot(site)),
        "Compress" => (same, indexing::compress(site)),
        "NonZero" => (int64, indexing::non_zero(site)),
        "NonMaxSuppression" => (int64, Some(vec![Dim::some_length(), 3.into()])),
        "TopK" => return Some(pair(int64, indexing::top_k(site))),
        "Unique" => {
            let lists = (0..3).map(|_| Fact::new(int64, Some(unknown_shape(1))));
            return Some(
                [Fact::new(same, indexing::compress(site))].into_iter().chain(lists).collect(),
            );
        }

        "Conv" | "DeformConv" => (same, spatial::convolution(site)),
        "ConvInteger" => (Some(Element::Int32), spatial::convolution(site)),
        "ConvTranspose" => (same, spatial::transposed_convolution(site)),
        "AveragePool" | "LpPool" | "MaxPool" => return Some(pair(int64, spatial::pool(site))),
        "GlobalAveragePool" | "GlobalMaxPool" | "GlobalLpPool" => {
            (same, spatial::global_pool(site))
        }
        "Resize" | "Upsample" => (same, spatial::resize(site)),
        "GridSample" => (same, spatial::grid_sample(site)),
        "AffineGrid" => (same, spatial::affine_grid(site)),
        "RoiAlign" => (same, spatial::roi_align(site)),
        "DepthToSpace" => (same, spatial::depth_to_space(site)),
        "SpaceToDepth" => (same, spatial::space_to_depth(site)),
        "BlackmanWindow" | "HammingWindow" | "HannWindow" => {
            (named_or("output_datatype", float32), layout::given_shape(site, 0))
        }
        "STFT" => (same, spatial::short_time_transform(site)),
        "Attention" => (same, arithmetic::attention(site)),
        "RMSNormalization" => (site.element(1), same_shape()),
        "RNN" | "GRU" | "LSTM" => {
            return Some(spatial::recurrent(site).map(|it| Fact::new(same, it)).into());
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
fn with_axis(site: &Site, axis: usize, length: impl FnOnce(&Dim) -> Dim) -> Shape {
    let mut shape = site.shape(0)?.to_vec();
    shape[axis] = length(shape.get(axis)?);
    Some(shape)
}
