//! Pooling and resizing in forms that TensorRT rejects or gets wrong.

use super::Family;
use crate::checks::Fault;
use crate::infer::{Dim, Site};

const POOLS: &[&str] = &["AveragePool", "LpPool", "MaxPool"];

pub static FAMILY: Family = Family {
    rules: &[],
    unrepaired: &[
        Fault::wrong(
            POOLS,
            |site, _| site.flag("ceil_mode") && may_start_past_input(site),
            "with `ceil_mode`, TensorRT keeps a last window that starts past the input",
            "Pad the input yourself, and pool without `ceil_mode`.",
        ),
        Fault::rejected(
            POOLS,
            |site, _| site.ints("dilations").is_some_and(|it| it.iter().any(|&it| it != 1)),
            "TensorRT has no dilated pooling",
            "Pool strided slices of the input instead.",
        ),
        Fault::rejected(
            &["MaxPool"],
            |site, _| site.defined().count() > 1,
            "TensorRT gives only this operator's first output",
            "Export it without the other outputs.",
        ),
        Fault::rejected(
            &["Resize"],
            |site, _| {
                let coordinates = site.text("coordinate_transformation_mode");
                site.flag("antialias")
                    || matches!(coordinates, Some("tf_crop_and_resize" | "half_pixel_symmetric"))
            },
            "TensorRT's Resize has no antialiasing, cropping or symmetric half pixels",
            "Resize without them, or before the engine.",
        ),
    ],
};

/// Whether rounding up can add a window that covers nothing but padding.
fn may_start_past_input(site: &Site) -> bool {
    let kernel = site.ints("kernel_shape").unwrap_or_default();
    let entry = |name, position, default| {
        site.ints(name).and_then(|it| it.get(position)).map_or(default, |&it| i128::from(it))
    };
    (0..kernel.len()).any(|axis| {
        let (extent, stride) = (entry("kernel_shape", axis, 1), entry("strides", axis, 1).max(1));
        let (before, after) = (entry("pads", axis, 0), entry("pads", kernel.len() + axis, 0));
        // A dynamic axis may have the length for which rounding adds the most.
        let length = site.shape(0).and_then(|shape| shape.get(2 + axis)).and_then(Dim::known);
        let added = length
            .map_or(stride - 1, |it| (extent - before - after - i128::from(it)).rem_euclid(stride));
        added + after >= extent
    })
}
