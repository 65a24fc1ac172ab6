//! Operators on images, volumes and sequences: (batch, channels, ...).

use super::layout::given_shape;
use super::{Shape, unknown_shape};
use crate::infer::{Dim, InferredNode, axes_from_front};

/// How a kernel moves along one axis.
struct Window {
    /// From the first tap to the last, dilation included.
    extent: Dim,
    stride: i64,
    padding: Dim,
    /// Whether the padding is whatever makes the output as long as the input, strides aside.
    pads_to_same: bool,
}

impl Window {
    fn along(node: &InferredNode, axis: usize) -> Option<Self> {
        let entry = |name, position: usize, default| match node.ints(name) {
            Some(values) => values.get(position).copied(),
            None => Some(default),
        };
        let taps = match node.ints("kernel_shape") {
            Some(kernel) => (*kernel.get(axis)?).into(),
            None => node.shape(1)?.get(2 + axis)?.clone(),
        };
        let gaps = &(&taps - &1.into()) * &entry("dilations", axis, 1)?.into();
        let pads = [entry("pads", axis, 0)?, entry("pads", node.rank(0)? - 2 + axis, 0)?];
        let auto_pad = node.text("auto_pad").unwrap_or_default();
        Some(Self {
            extent: &gaps + &1.into(),
            stride: entry("strides", axis, 1).filter(|&stride| stride > 0)?,
            padding: if auto_pad == "VALID" {
                0.into()
            } else {
                &Dim::from(pads[0]) + &pads[1].into()
            },
            pads_to_same: auto_pad.starts_with("SAME"),
        })
    }

    /// How many positions the window takes on an axis of `length`.
    fn positions(&self, length: &Dim, ceil_mode: bool) -> Option<Dim> {
        if self.pads_to_same {
            return Some((length + &(self.stride - 1).into()).divide_length(self.stride));
        }
        let travel = &(length + &self.padding) - &self.extent;
        // Runtimes disagree about a window that is larger than the input, or only partly inside it.
        if travel.known().is_some_and(|travel| travel < 0) {
            return None;
        }
        if ceil_mode {
            travel
                .divide_exactly(&self.stride.into())
                .filter(|_| self.padding.is(0) || self.stride == 1)?;
        }
        Some((&travel + &self.stride.into()).divide_length(self.stride))
    }
}

/// (batch, `channels`, `length` of each spatial axis).
fn each_spatial_axis(
    node: &InferredNode,
    channels: Option<Dim>,
    length: impl Fn(usize, &Dim) -> Option<Dim>,
) -> Shape {
    let [batch, _, spatial @ ..] = node.shape(0)? else { return None };
    let lengths = spatial.iter().enumerate().map(|(axis, dim)| length(axis, dim));
    let dims = [Some(batch.clone()), channels].into_iter().chain(lengths);
    Some(dims.map(|dim| dim.unwrap_or_else(Dim::some_length)).collect())
}

fn axis_of(node: &InferredNode, input: usize, axis: usize) -> Option<Dim> {
    node.shape(input)?.get(axis).cloned()
}

/// PyTorch exports poolings and convolutions that have no batch axis, of which ONNX says nothing.
fn suits_kernel(node: &InferredNode) -> Option<()> {
    let needed = node.ints("kernel_shape").map(|it| it.len() + 2).or(node.rank(1));
    needed.zip(node.rank(0)).is_none_or(|(needed, rank)| needed == rank).then_some(())
}

pub fn convolution(node: &InferredNode) -> Shape {
    suits_kernel(node)?;
    if node.shape(0).is_none() {
        let mut shape = unknown_shape(node.rank(1)?);
        *shape.get_mut(1)? = axis_of(node, 1, 0)?;
        return Some(shape);
    }
    let length = |axis, length: &Dim| Window::along(node, axis)?.positions(length, false);
    each_spatial_axis(node, axis_of(node, 1, 0), length)
}

pub fn transposed_convolution(node: &InferredNode) -> Shape {
    suits_kernel(node)?;
    let channels = axis_of(node, 1, 1).map(|it| &it * &node.int("group").unwrap_or(1).into());
    each_spatial_axis(node, channels, |axis, length| {
        let window = Window::along(node, axis)?;
        if window.pads_to_same || node.attribute("output_shape").is_some() {
            return None;
        }
        let extra = node.ints("output_padding").map_or(Some(&0), |extra| extra.get(axis))?;
        let covered = &(&(length - &1.into()) * &window.stride.into()) + &window.extent;
        Some(&(&covered + &(*extra).into()) - &window.padding)
    })
}

pub fn pool(node: &InferredNode) -> Shape {
    suits_kernel(node)?;
    let length = |axis, length: &Dim| {
        // ONNX Runtime pads a dilated pooling window as if it had no gaps.
        let is_dilated = node.ints("dilations").is_some_and(|it| it.iter().any(|&it| it != 1));
        let window = Window::along(node, axis).filter(|it| !(it.pads_to_same && is_dilated))?;
        window.positions(length, node.flag("ceil_mode"))
    };
    let shape = node.shape(0)?;
    // PyTorch also pools what has no batch axis.
    if node.ints("kernel_shape").is_some_and(|kernel| kernel.len() + 1 == shape.len()) {
        let pooled = shape[1..].iter().enumerate().map(|(axis, it)| length(axis, it));
        let pooled = pooled.map(|it| it.unwrap_or_else(Dim::some_length));
        return Some(shape[..1].iter().cloned().chain(pooled).collect());
    }
    each_spatial_axis(node, axis_of(node, 0, 1), length)
}

pub fn global_pool(node: &InferredNode) -> Shape {
    each_spatial_axis(node, axis_of(node, 0, 1), |_, _| Some(1.into()))
}

pub fn resize(node: &InferredNode) -> Shape {
    let mut shape = node.shape(0)?.to_vec();
    let all_axes: Vec<_> = (0..shape.len() as i64).collect();
    let axes = axes_from_front(node.ints("axes").unwrap_or(&all_axes), shape.len())?;
    let scales = match node.floats("scales") {
        Some(scales) => Some(scales.iter().map(|&scale| scale.into()).collect()),
        None => node.operand(if node.opset < 11 { 1 } else { 2 }).and_then(|it| it.floats()),
    };
    let is_cropped = node.text("coordinate_transformation_mode") == Some("tf_crop_and_resize");
    let scales = scales.filter(|scales: &Vec<f64>| scales.len() == axes.len() && !is_cropped);
    let is_stretched = node.text("keep_aspect_ratio_policy").is_none_or(|it| it == "stretch");
    let sizes = given_shape(node, 3).filter(|sizes| sizes.len() == axes.len() && is_stretched);
    for (position, &axis) in axes.iter().enumerate() {
        let size = sizes.as_ref().map(|sizes| sizes[position].clone());
        let scaled = || scale(&shape[axis], scales.as_ref()?[position]);
        shape[axis] = size.or_else(scaled).unwrap_or_else(Dim::some_length);
    }
    Some(shape)
}

/// `floor(length * scale)`, where float32 and float64 arithmetic agree on it.
fn scale(length: &Dim, scale: f64) -> Option<Dim> {
    let Some(length) = length.known() else {
        return (scale.fract() == 0.0 && scale >= 1.0).then(|| length * &(scale as i64).into());
    };
    let (single, double) = ((length as f32 * scale as f32) as i64, (length as f64 * scale) as i64);
    (single == double).then(|| single.into())
}

pub fn grid_sample(node: &InferredNode) -> Shape {
    each_spatial_axis(node, axis_of(node, 0, 1), |axis, _| axis_of(node, 1, 1 + axis))
}

pub fn affine_grid(node: &InferredNode) -> Shape {
    let [batch, _, spatial @ ..] = &given_shape(node, 1)?[..] else { return None };
    Some([std::slice::from_ref(batch), spatial, &[(spatial.len() as i64).into()]].concat())
}

pub fn roi_align(node: &InferredNode) -> Shape {
    let size = |name| node.int(name).unwrap_or(1).into();
    Some(vec![
        axis_of(node, 1, 0)?,
        axis_of(node, 0, 1)?,
        size("output_height"),
        size("output_width"),
    ])
}

pub fn depth_to_space(node: &InferredNode) -> Shape {
    let block = node.int("blocksize")?;
    let channels = axis_of(node, 0, 1)?.divide_length(block).divide_length(block);
    each_spatial_axis(node, Some(channels), |_, length| Some(length * &block.into()))
}

pub fn space_to_depth(node: &InferredNode) -> Shape {
    let block = node.int("blocksize")?;
    let channels = Dim::product([&axis_of(node, 0, 1)?, &block.into(), &block.into()]);
    each_spatial_axis(node, Some(channels), |_, length| Some(length.divide_length(block)))
}

pub fn short_time_transform(node: &InferredNode) -> Shape {
    let size = || node.operand(3).map_or_else(|| axis_of(node, 2, 0)?.known(), |it| it.int());
    let frames = || {
        let step = node.operand(1)?.int()?;
        Some((&(&axis_of(node, 0, 1)? - &size()?.into()) + &step.into()).divide_length(step))
    };
    let bins = size().map(|size| if node.int("onesided") == Some(0) { size } else { size / 2 + 1 });
    let dims = [axis_of(node, 0, 0), frames(), bins.map(Dim::from), Some(2.into())];
    Some(dims.map(|dim| dim.unwrap_or_else(Dim::some_length)).into())
}

/// The sequence, the last hidden state and the last cell state.
pub fn recurrent(node: &InferredNode) -> [Shape; 3] {
    let length = |input, axis| axis_of(node, input, axis).unwrap_or_else(Dim::some_length);
    let (first, second, directions, hidden) =
        (length(0, 0), length(0, 1), length(2, 0), length(2, 2));
    let (sequence, state) = if node.flag("layout") {
        (
            vec![first.clone(), second, directions.clone(), hidden.clone()],
            vec![first, directions, hidden],
        )
    } else {
        (
            vec![first, directions.clone(), second.clone(), hidden.clone()],
            vec![directions, second, hidden],
        )
    };
    [Some(sequence), Some(state.clone()), Some(state)]
}
