mod spellings;

use std::array;

use trtmend_ir::builder::{Builder, Expr};
use trtmend_ir::graph::{Attribute, Element};
use trtmend_ir::infer::{Dim, InferredNode};
use trtmend_operators::deformable_taps;
use trtmend_operators::grid_sampler::{self, Interpolation, Padding, Settings};
use trtmend_sdk::Route;

use crate::engine::NoPatch::{self, NotMine};
use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Outcome, Patch, Phase, Releases, Restriction,
    Rule, declined, mine_if,
};
use crate::rules::custom_nodes::{call, is_foreign};
use crate::{Options, Plugins};

pub static RULE: Rule = Rule {
    about: About {
        name: "deformable-convolution",
        grade: Grade::ChangesRounding,
        why: "TensorRT has only the standard DeformConv, and only in some forms and releases.",
        doc: "\
These 2-D nodes become a DeformConv that TensorRT imports, or else sampling and a Conv:

- `torchvision::deform_conv2d`, with its 14 arguments as inputs.
- `MMCVDeformConv2d` and `MMCVModulatedDeformConv2d` of mmcv and mmdeploy, and `ModulatedDeformConv2d`.
- BEVFormer_tensorrt's `ModulatedDeformableConv2dTRT`, with or without a 2 after it.
- A standard DeformConv that the target lacks, or that has unequal pads or an omitted input.

TensorRT imports DeformConv from trt10.1, with a plugin of NVIDIA's own, for float32 or float16 and
equal pads at both ends of an axis. That raises the opset to 19. For other forms the sampling is our DeformableTaps
from trt10.7, and GridSample before. With `--plugins require`, every form uses DeformableTaps. Sampling holds one value for each tap, input channel and output pixel.",
    },
    phase: Phase::Translate,
    repairs: &[ONE_AXIS, UNUSUAL],
    apply,
};

const ONE_AXIS: Restriction = Restriction {
    name: "deform-conv-one-axis",
    ops: &["DeformConv"],
    applies: |cx| cx.rank(0) == Some(3),
    harm: Harm::Wrong {
        cause: "TensorRT reads the offsets of a 1-D DeformConv as if they were 2-D",
        remedy: "Reshape its inputs for a 2-D convolution.",
    },
    releases: Releases::All,
    evidence: Evidence::Read("the parser of TensorRT 10.1"),
    example: Example {
        opset: 19,
        graph: r"
g (float[1, 1, 4] x, float[1, 1, 2] w, float[1, 2, 3] offsets) => (float[1, 1, 3] y) {
    y = DeformConv(x, w, offsets)
}",
    },
};

const UNUSUAL: Restriction = Restriction {
    name: "deform-conv-form",
    ops: &["DeformConv"],
    applies: |cx| is_unusual_deform_conv(cx),
    harm: Harm::Rejected {
        cause: "TensorRT's DeformConv is 2-D, in float32 or float16, with equal pads at both ends and no omitted input",
        remedy: "Export it in that form.",
    },
    releases: Releases::All,
    evidence: Evidence::Read("the parser of TensorRT 10.1"),
    example: Example {
        opset: 19,
        graph: r"
g (float[1, 1, 2, 2] x, float[1, 1, 1, 1] w, float[1, 2, 3, 2] offsets)
=> (float[1, 1, 3, 2] y) {
    y = DeformConv <pads = [1, 0, 0, 0]> (x, w, offsets)
}",
    },
};

/// torchvision's, and then those with mmcv's arguments.
pub const NAMES: &[&str] = &[
    "deform_conv2d",
    "MMCVDeformConv2d",
    "MMCVModulatedDeformConv2d",
    "ModulatedDeformConv2d",
    "ModulatedDeformableConv2dTRT",
    "ModulatedDeformableConv2dTRT2",
];

const DEFORM_CONV_OPSET: i64 = 19;

/// A deformable convolution. Pairs are for the height and the width.
struct Convolution<'b> {
    input: Expr<'b>,
    weight: Expr<'b>,
    offset: Expr<'b>,
    bias: Option<Expr<'b>>,
    mask: Option<Expr<'b>>,
    strides: [i64; 2],
    dilations: [i64; 2],
    /// Before, then after.
    pads: [[i64; 2]; 2],
    groups: i64,
    offset_groups: i64,
}

fn apply(cx: &Context) -> Outcome {
    let is_imported = cx.options.target.imports("", "DeformConv");
    let is_ours_wanted = cx.options.plugins.are_required() && cx.options.route() == Route::Plugin;
    let read = match (cx.domain.as_str(), cx.op.as_str()) {
        ("", "DeformConv") if !is_imported || is_ours_wanted || is_unusual_deform_conv(cx) => {
            spellings::standard
        }
        ("torchvision", "deform_conv2d") => spellings::torchvision,
        (_, op) if NAMES[1..].contains(&op) => spellings::mmcv,
        _ => return Err(NotMine),
    };
    mine_if(is_foreign(cx) && cx.options.mapping(cx).is_none())?;
    if cx.rank(0).is_some_and(|rank| rank != 4) {
        return Err(declined("it is not 2-D", "Reshape its inputs for a 2-D convolution."));
    }
    let convolution = read(cx, cx.b)?;
    let kernel = convolution.check()?;

    let is_symmetric = convolution.pads[0] == convolution.pads[1];
    let is_native_type = matches!(cx.element(0), None | Some(Element::Float | Element::Float16));
    if is_imported && is_symmetric && is_native_type && !is_ours_wanted {
        return Ok(Patch::new([convolution.native(cx.b)], "became TensorRT's own DeformConv"));
    }
    if is_native_type && (is_ours_wanted || cx.options.route() == Route::PluginAndFunction) {
        return convolution.by_taps(cx, kernel);
    }
    Ok(Patch::new([convolution.sampled(cx, kernel)?], "became sampling and a Conv"))
}

impl<'b> Convolution<'b> {
    /// Holds the shapes to each other as far as they are known, and gives the kernel's.
    fn check(&self) -> Result<[i64; 2], NoPatch> {
        let misfit = |cause: &str| declined(cause, "Export the arguments that it ran with.");
        if [self.strides, self.dilations, [self.groups, self.offset_groups]].concat().contains(&0) {
            return Err(misfit("a stride, a dilation or a number of groups is 0"));
        }
        let Some(&[filters, channels_per_group, height, width]) =
            self.weight.fact().dims().as_deref()
        else {
            return Err(declined(
                "its weight does not have four static axes",
                "Give the weight a static shape.",
            ));
        };
        let kernel = [height, width];
        let product =
            |factors: &[i64]| factors.iter().fold(1, |all: i64, &it| all.saturating_mul(it));
        let channels = product(&[channels_per_group, self.groups]);
        if filters % self.groups != 0 || channels % self.offset_groups != 0 {
            return Err(misfit("its groups do not divide its channels"));
        }

        let input = self.input.fact().shape;
        let length = |axis: usize| input.as_ref()?.get(axis)?.known();
        let [rows, columns] = [0, 1].map(|it| {
            let extent = product(&[kernel[it] - 1, self.dilations[it]]).saturating_add(1);
            let padded = length(2 + it)?.saturating_add(self.pads[0][it] + self.pads[1][it]);
            padded.checked_sub(extent)?.div_euclid(self.strides[it]).checked_add(1)
        });
        let per_tap = |count| {
            vec![
                length(0),
                Some(product(&[count, self.offset_groups, height, width])),
                rows,
                columns,
            ]
        };
        let expected = [
            ("input", Some(self.input), vec![None, Some(channels), None, None]),
            ("offset", Some(self.offset), per_tap(2)),
            ("mask", self.mask, per_tap(1)),
            ("bias", self.bias, vec![Some(filters)]),
        ];
        for (name, tensor, lengths) in expected {
            let Some(shape) = tensor.and_then(|it| it.fact().shape) else { continue };
            let differs = |(dim, length): (&Dim, &Option<i64>)| {
                dim.known().zip(*length).is_some_and(|(found, expected)| found != expected)
            };
            if shape.len() != lengths.len() || shape.iter().zip(&lengths).any(differs) {
                return Err(misfit(&format!("the shape of its {name} does not fit the rest")));
            }
        }
        Ok(kernel)
    }

    fn native(&self, b: &'b Builder) -> Expr<'b> {
        b.require_opset(DEFORM_CONV_OPSET);
        // The parser cannot skip the bias to reach the mask.
        let zeros = || b.floats(&[0.0]).expand(self.weight.length(0));
        let bias = self.bias.or_else(|| self.mask.map(|_| zeros()));
        let others = [Some(self.weight), Some(self.offset), bias, self.mask].into_iter().flatten();
        let inputs: Vec<_> =
            [self.input].into_iter().chain(others.map(|it| self.like_input(it))).collect();
        let attributes = [
            Attribute::new("strides", &self.strides[..]),
            Attribute::new("dilations", &self.dilations[..]),
            Attribute::new("pads", self.pads.as_flattened()),
            Attribute::new("group", self.groups),
            Attribute::new("offset_group", self.offset_groups),
        ];
        b.op("DeformConv", &inputs, attributes)
    }

    fn by_taps(&self, cx: &Context<'b>, kernel: [i64; 2]) -> Outcome {
        let (b, names) = (cx.b, deformable_taps::Settings::NAMES);
        let ([batch, height, width], taps) =
            ([0, 2, 3].map(|it| self.input.length(it)), kernel[0] * kernel[1]);
        let (images, channels) = (batch * self.offset_groups, self.weight.length(1) * self.groups);
        let pixels = b.concat(&[self.offset.length(2), self.offset.length(3)]);
        let each_tap = b.concat(&[images, b.ints(&[taps]), pixels]);
        let ones = || self.like_input(b.floats(&[1.0])).expand(each_tap);
        let inputs = [
            self.input.shaped(&[images, channels / self.offset_groups, height, width]),
            self.offset.shaped(&[images, b.ints(&[taps, 2]), pixels]),
            self.mask.map_or_else(ones, |it| it.reshape(each_tap)),
        ];
        let window = [
            (names.kernel, kernel),
            (names.stride, self.strides),
            (names.padding, self.pads[0]),
            (names.dilation, self.dilations),
        ];
        let attributes = window.map(|(name, it)| (name, it[..].into()));
        let (samples, what) = call(&deformable_taps::OPERATOR, &inputs, attributes, cx)?;
        let samples = samples[0].shaped(&[batch, channels * taps, pixels]);
        let weight = self.weight.flatten(1).unsqueeze(&[2, 3]);
        Ok(Patch::new([self.convolved(samples, weight, [1, 1])], format!("{what}, and a Conv")))
    }

    /// In windows that do not overlap.
    fn convolved(&self, samples: Expr<'b>, weight: Expr<'b>, kernel: [i64; 2]) -> Expr<'b> {
        let parameters = [Some(weight), self.bias].into_iter().flatten();
        let inputs: Vec<_> =
            [samples].into_iter().chain(parameters.map(|it| self.like_input(it))).collect();
        let attributes = [
            Attribute::new("kernel_shape", &kernel[..]),
            Attribute::new("strides", &kernel[..]),
            Attribute::new("group", self.groups),
        ];
        samples.builder.op("Conv", &inputs, attributes)
    }

    /// Samples each output pixel's taps into a cell of the kernel's size. A convolution that steps
    /// from cell to cell then takes the weights as they are.
    fn sampled(&self, cx: &Context<'b>, kernel: [i64; 2]) -> Result<Expr<'b>, NoPatch> {
        let b = cx.b;
        let [batch, height, width] = [0, 2, 3].map(|axis| self.input.length(axis));
        let channels = self.weight.length(1) * self.groups;
        let (images, outputs) =
            (batch * self.offset_groups, [2, 3].map(|it| self.offset.length(it)));
        let [rows, columns] = array::from_fn(|axis| outputs[axis] * kernel[axis]);
        // From (B, groups * taps * parts, oH, oW) to (B * groups, rows, columns, parts).
        let in_cells = |tensor: Expr<'b>, parts| {
            let taps = b.ints(&[kernel[0], kernel[1], parts]);
            (tensor.shaped(&[images, taps, outputs[0], outputs[1]]))
                .transpose(&[0, 4, 1, 5, 2, 3])
                .shaped(&[images, rows, columns, b.ints(&[parts])])
        };

        let offsets = in_cells(self.offset.float(), 2);
        let [y, x] = [(0, height), (1, width)].map(|(axis, pixels)| {
            let starts = outputs[axis].range() * self.strides[axis] - self.pads[0][axis];
            let taps =
                starts.unsqueeze(&[1]) + b.ints(&[kernel[axis]]).range() * self.dilations[axis];
            let taps = if axis == 0 { taps.flatten(2) } else { taps.flatten(0) };
            let position = offsets.gather(3, b.ints(&[axis as i64])) + taps.float().unsqueeze(&[2]);
            (position * 2.0 + 1.0) / pixels.float() - 1.0
        });
        let grid = b.join(3, &[x, y]);
        let planes = b.concat(&[images, channels / self.offset_groups, height, width]);
        let mut samples = sample(cx, self.input.reshape(planes), grid)?;
        if let Some(mask) = self.mask {
            samples = samples * in_cells(self.like_input(mask), 1).transpose(&[0, 3, 1, 2]);
        }

        Ok(self.convolved(samples.shaped(&[batch, channels, rows, columns]), self.weight, kernel))
    }

    /// Under autocast, a custom node's inputs may differ in type.
    fn like_input(&self, tensor: Expr<'b>) -> Expr<'b> {
        let element = self.input.fact().element.or(self.weight.fact().element);
        element.map_or(tensor, |element| tensor.cast(element))
    }
}

/// Bilinear samples, by TensorRT's layer or in standard operators.
fn sample<'b>(cx: &Context<'b>, image: Expr<'b>, grid: Expr<'b>) -> Result<Expr<'b>, NoPatch> {
    let options = &Options { plugins: Plugins::Never, ..cx.options.clone() };
    let names = Settings::NAMES;
    let modes = [
        (names.interpolation_mode, Interpolation::Bilinear.into()),
        (names.padding_mode, Padding::Zeros.into()),
        (names.align_corners, 0.into()),
    ];
    let (b, mut cx) = (cx.b, *cx);
    cx.options = options;
    Ok(b.value(call(&grid_sampler::OPERATOR, &[image, grid], modes, &cx)?.0[0].id))
}

/// Whether no release of TensorRT imports this DeformConv as it is written.
fn is_unusual_deform_conv(node: &InferredNode) -> bool {
    let pads = node.ints("pads").unwrap_or_default();
    let (before, after) = pads.split_at(pads.len() / 2);
    before != after
        || node.inputs.contains(&None)
        || node.rank(0).is_some_and(|rank| rank != 4)
        || !matches!(node.element(0), None | Some(Element::Float | Element::Float16))
}
