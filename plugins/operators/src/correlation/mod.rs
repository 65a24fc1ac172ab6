//! The cost volume of optical flow. Attribute names and defaults are spatial-correlation-sampler's.

pub(crate) mod fallback;
pub(crate) mod kernel;
pub(crate) mod launch;

use trtmend_sdk::Operator;
use trtmend_sdk::contract::Extent::{self, Called, Count, Fixed, Item, Named};
use trtmend_sdk::contract::{Condition, Contract, Element, Form, Input, Output};

use crate::common::NAMESPACE;

/// Keeps every distance that follows from the attributes far below 2^31.
pub(crate) const LARGEST: i64 = 4096;

/// Declares `Settings`, with any further attributes.
macro_rules! settings {
    ($($more:tt)*) => {
        trtmend_sdk::attributes! {
            pub struct Settings {
                /// The taps of the compared windows.
                kernel_size: Vec<i64> = [1], in 1..=$crate::correlation::LARGEST, count 1..=2;
                /// The number of displacements, PH and PW.
                patch_size: Vec<i64> = [1], in 1..=$crate::correlation::LARGEST, count 1..=2;
                /// Pixels from one window to the next.
                stride: Vec<i64> = [1], in 1..=$crate::correlation::LARGEST, count 1..=2;
                /// Top, left, bottom and right. One or two numbers are repeated, and a negative one crops.
                padding: Vec<i64> = [0], in -$crate::correlation::LARGEST..=$crate::correlation::LARGEST, count 1..=4;
                /// Pixels from one tap to the next.
                dilation: Vec<i64> = [1], in 1..=$crate::correlation::LARGEST, count 1..=2;
                /// Pixels from one displacement to the next.
                dilation_patch: Vec<i64> = [1], in 1..=$crate::correlation::LARGEST, count 1..=2;
                /// Whether a sum is divided by its number of terms, channels times taps, as in FlowNet2.
                normalize: bool = false;
                /// Whether the displacements share one axis, as in FlowNet2.
                flatten_patch: bool = false;
                $($more)*
            }
        }
    };
}
pub(crate) use settings;

settings!();

/// What the attributes say about the height or the width.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub taps: i64,
    pub displacements: i64,
    pub stride: i64,
    pub dilation: i64,
    pub displacement_step: i64,
    pub padding: [i64; 2],
}

impl Window {
    /// `axis` is 0 for the height and 1 for the width.
    pub fn along(settings: &Settings, axis: usize) -> Self {
        let entry = |values: &[i64], position: usize| values[position % values.len()];
        Self {
            taps: entry(&settings.kernel_size, axis),
            displacements: entry(&settings.patch_size, axis),
            stride: entry(&settings.stride, axis),
            dilation: entry(&settings.dilation, axis),
            displacement_step: entry(&settings.dilation_patch, axis),
            padding: [axis, axis + 2].map(|side| entry(&settings.padding, side)),
        }
    }
}

/// The lengths that the attributes give for the height, at 0, or the width.
struct Along<const AXIS: usize>;

impl<const AXIS: usize> Along<AXIS> {
    const STRIDE: Extent = Called("stride", &Item(NAMES.stride, AXIS));
    const PADDING: Extent = Item(NAMES.padding, AXIS).plus(&Item(NAMES.padding, AXIS + 2));
    const REACH: Extent =
        Item(NAMES.kernel_size, AXIS).minus(&Fixed(1)).times(&Item(NAMES.dilation, AXIS));
    const MARGIN: Extent =
        Called("margin", &Self::PADDING.plus(&Self::STRIDE).minus(&Self::REACH).minus(&Fixed(1)));
}

const NAMES: Settings<&str> = Settings::NAMES;
const B: Extent = Named("B");
const H: Extent = Named("H");
const W: Extent = Named("W");
const IMAGES: &[&[Extent]] = &[&[B, Named("C"), H, W], &[B, Named("C"), H, W]];
const PATCH_H: Extent = Called("PH", &Item(NAMES.patch_size, 0));
const PATCH_W: Extent = Called("PW", &Item(NAMES.patch_size, 1));
const OUT_H: Extent = H.plus(&Along::<0>::MARGIN).over(&Along::<0>::STRIDE);
const OUT_W: Extent = W.plus(&Along::<1>::MARGIN).over(&Along::<1>::STRIDE);

const fn flattened(wanted: bool) -> Condition {
    Condition::flag(NAMES.flatten_patch, wanted, "`flatten_patch` sets the rank")
}

pub static OPERATOR: Operator =
    Operator::new(CONTRACT, fallback::write).plan(launch::PLAN).known_as(KNOWN_AS);

const KNOWN_AS: &str = "`Correlation` in FlowNet2, PWC-Net and mmcv, and `spatial_correlation_sample` in spatial-correlation-sampler";

pub(crate) const CONTRACT: Contract = Contract {
    namespace: NAMESPACE,
    name: "Correlation",
    summary: "Compares each window of one feature map with displaced windows of another.",
    definition: "\
A list gives the height's value and then the width's, or one for both. Along each axis, tap `u` of
output position `o` reads `first` at `o * stride - padding + u * dilation`. For displacement `p` it
reads `second` further on by `p * dilation_patch - (patch_size - 1) * dilation_patch // 2`. The output
is the sum of their products over all taps and channels, taken in float32. In the shapes, `margin` is
both paddings plus `stride - (kernel_size - 1) * dilation - 1`, as for a convolution.

A pixel outside the input is 0, so its product with NaN or an infinity is NaN. With no channels the
output is 0. The rule `correlation-node` turns each library's arguments into these attributes.",
    attributes: Settings::DECLARED,
    conditions: &[Condition::new(Count(NAMES.padding), &[1..=2, 4..=4], "`padding` must have one, two or four numbers")],
    inputs: &[
        Input::new("first", "The features that stay.", Element::FLOATS).narrowable(),
        Input::new("second", "The features that move.", Element::FLOATS).narrowable(),
    ],
    outputs: &[Output::like("output", "One sum for each displacement and window. The vertical displacement varies slowest.", 0)],
    forms: &[Form::new(IMAGES, &[&[B, PATCH_H, PATCH_W, OUT_H, OUT_W]]).when(&[flattened(false)]),
Form::new(IMAGES, &[&[B, PATCH_H.times(&PATCH_W), OUT_H, OUT_W]]).when(&[flattened(true)])],
};
