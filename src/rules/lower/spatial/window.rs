//! Where a sliding window reads.

use trtmend_ir::builder::Expr;
use trtmend_ir::infer::InferredNode;

use crate::engine::{NoPatch, malformed};

/// A window's way along one axis. Each `Expr` is a vector of one element.
#[derive(Clone, Copy)]
pub struct Window<'b> {
    pub length: Expr<'b>,
    pub taps: Expr<'b>,
    pub stride: i64,
    pub dilation: i64,
    /// From the first tap to the last.
    pub extent: Expr<'b>,
    pub before: Expr<'b>,
    pub after: Expr<'b>,
    /// How many places it takes.
    pub count: Expr<'b>,
}

impl<'b> Window<'b> {
    /// One for each spatial axis, by the node's attributes.
    pub fn all(
        node: &InferredNode,
        lengths: &[Expr<'b>],
        taps: &[Expr<'b>],
    ) -> Result<Vec<Self>, NoPatch> {
        let window = |axis| {
            Self::along(node, axis, lengths, *taps.get(axis)?)
                .filter(|_| lengths.len() == taps.len())
        };
        let windows =
            (0..lengths.len()).map(window).collect::<Option<Vec<_>>>().filter(|it| !it.is_empty());
        windows
            .ok_or_else(|| malformed("its kernel, strides, dilations or pads do not fit its input"))
    }

    fn along(
        node: &InferredNode,
        axis: usize,
        lengths: &[Expr<'b>],
        taps: Expr<'b>,
    ) -> Option<Self> {
        let (b, length) = (taps.builder, lengths[axis]);
        let entry = |name, position: usize, least: i64| {
            node.ints(name)
                .map_or(Some(least), |it| it.get(position).copied())
                .filter(|&it| it >= least)
        };
        let (stride, dilation) = (entry("strides", axis, 1)?, entry("dilations", axis, 1)?);
        let extent = (taps - 1) * dilation + 1;
        let [before, after] = match node.text("auto_pad").unwrap_or_default() {
            "VALID" => [b.ints(&[0]); 2],
            same @ ("SAME_UPPER" | "SAME_LOWER") => {
                let total = ((length - 1) / stride * stride + extent - length).max(0);
                let (lesser, greater) = (total / 2, total - total / 2);
                if same == "SAME_UPPER" { [lesser, greater] } else { [greater, lesser] }
            }
            _ => [entry("pads", axis, 0)?, entry("pads", lengths.len() + axis, 0)?]
                .map(|it| b.ints(&[it])),
        };
        let mut window =
            Self { length, taps, stride, dilation, extent, before, after, count: length };
        let after = if node.flag("ceil_mode") { window.rounded_up() } else { after };
        window.count = (length + before + after - extent) / stride + 1;
        Some(window)
    }

    /// The padding at the end with which rounding down gives `ceil_mode`'s places: those that start
    /// inside the input.
    pub fn rounded_up(&self) -> Expr<'b> {
        (self.after + (self.stride - 1)).min(self.extent - 1)
    }

    /// The position of each tap at each place, as (places, taps). It may lie in the padding.
    pub fn positions(&self) -> Expr<'b> {
        (self.count.range() * self.stride - self.before).unsqueeze(&[1])
            + self.taps.range() * self.dilation
    }

    /// `x` with `axis`, of `rank`, split into places and taps. Taps outside it read `filler`.
    pub fn read(&self, x: Expr<'b>, (axis, rank): (usize, usize), filler: f64) -> Expr<'b> {
        x.gather_or((axis, rank), self.positions(), x.literal(filler))
    }
}
