//! TensorRT's own GridSample layer.

use trtmend_sdk::contract::Attributes;
use trtmend_sdk::ir::graph::Attribute;
use trtmend_sdk::ir::target::{Feature, Target};
use trtmend_sdk::{Builder, Expr};

use super::{Interpolation, Settings};

/// The opset that renamed GridSample's modes to `linear` and `cubic`. TensorRT's parser knows only
/// the older names, and takes any other as `nearest`.
pub const RENAMING_OPSET: i64 = 20;

pub fn write<'b>(
    b: &'b Builder,
    inputs: &[Expr<'b>],
    attributes: &Attributes,
    target: Target,
) -> Option<Vec<Expr<'b>>> {
    let &[input, grid] = inputs else { return None };
    let Settings { interpolation_mode: mode, padding_mode, align_corners } = attributes.read();
    let is_renamed = b.opset() >= RENAMING_OPSET;
    let has_rank = match input.fact().rank().or(grid.fact().rank())? {
        4 => target.imports("", "GridSample"),
        _ => target.has(Feature::VolumeGridSample) && is_renamed,
    };
    if !has_rank || mode == Interpolation::Bicubic && is_renamed {
        return None;
    }
    b.require_opset(16);

    let settings = [
        // Left out, the default is right under either name.
        (mode != Interpolation::Bilinear).then(|| Attribute::new("mode", mode.word())),
        Some(Attribute::new("padding_mode", padding_mode.word())),
        Some(Attribute::new("align_corners", i64::from(align_corners))),
    ];
    let settings = settings.into_iter().flatten();
    Some(vec![match (input.fact().element, grid.fact().element) {
        (Some(one), Some(other)) if one != other => {
            let widened = [input, grid].map(|it| it.float());
            b.op("GridSample", &widened, settings).cast(one)
        }
        _ => b.op("GridSample", &[input, grid], settings),
    }])
}
