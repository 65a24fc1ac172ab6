//! Uses of a supported operator that the target rejects, or builds wrongly.

use super::control_flow::{
    branches_differ_in_rank, carried_value_changes_shape, may_stop_early, reads_a_loops_result,
};
use super::{Check, Problem, Scope};
use crate::Target;
use crate::graph::Element;
use crate::infer::{Dim, Site};
use crate::operators::images::grid_sampler::RENAMING_OPSET;
use crate::target::{Feature, LARGEST_TOP_K};

struct Restriction {
    ops: &'static [&'static str],
    applies: fn(&Site, &Scope) -> bool,
    /// The feature of the targets that are free of it.
    lifted_by: Option<Feature>,
    cause: &'static str,
    remedy: &'static str,
}

const POOLS: &[&str] = &["AveragePool", "LpPool", "MaxPool"];
const STORE_THE_AXES: &str = "Make the axes a constant.";

pub static SILENTLY_WRONG: Check = Check {
    name: "silently-wrong",
    blocks: true,
    doc: "The target builds the node without complaint, but the engine does not compute what ONNX defines.",
};

static WRONG: &[Restriction] = &[
    Restriction {
        ops: &["GridSample"],
        applies: |site, _| has_renamed_mode(site),
        lifted_by: None,
        cause: "TensorRT runs the modes `linear` and `cubic` as `nearest`",
        remedy: "Export at opset 16 to 19.",
    },
    Restriction {
        ops: &["DeformConv"],
        applies: |site, _| site.rank(0) == Some(3),
        lifted_by: None,
        cause: "TensorRT reads the offsets of a 1-D DeformConv as if they were 2-D",
        remedy: "Reshape its inputs for a 2-D convolution.",
    },
    Restriction {
        ops: POOLS,
        applies: |site, _| site.flag("ceil_mode") && may_start_past_input(site),
        lifted_by: None,
        cause: "with `ceil_mode`, TensorRT keeps a last window that starts past the input",
        remedy: "Pad the input yourself, and pool without `ceil_mode`.",
    },
    Restriction {
        ops: &["GRU", "LSTM", "RNN"],
        applies: |site, _| site.flag("layout"),
        lifted_by: None,
        cause: "TensorRT takes a batch-first sequence as time-first",
        remedy: "Transpose the input and the outputs, and use `layout` 0.",
    },
    Restriction {
        ops: &["Loop"],
        applies: may_stop_early,
        lifted_by: None,
        cause: "TensorRT gives a scan output a fixed length, even if the loop stops early",
        remedy: "Loop a fixed number of times, and return how many results count.",
    },
];

pub static UNSUPPORTED_USE: Check = Check {
    name: "unsupported-use",
    blocks: true,
    doc: "The target has the operator, but not with these attributes, inputs or outputs.",
};

static REJECTED: &[Restriction] = &[
    Restriction {
        ops: &["GridSample"],
        applies: |site, scope| lacks_grid_sample_rank(site, scope.options.target),
        lifted_by: None,
        cause: "TensorRT's GridSample does not take inputs of this rank",
        remedy: "Sample a 4-D input.",
    },
    Restriction {
        ops: &["DeformConv"],
        applies: |site, _| is_unusual_deform_conv(site),
        lifted_by: None,
        cause: "TensorRT's DeformConv is 2-D, in float32 or float16, with equal pads at both ends \
                and no omitted input",
        remedy: "Export it in that form.",
    },
    Restriction {
        ops: &["If"],
        applies: branches_differ_in_rank,
        lifted_by: None,
        cause: "its branches give results of different ranks",
        remedy: "If it comes from `squeeze` on a dynamic axis, index or reshape instead.",
    },
    Restriction {
        ops: &["Loop"],
        applies: carried_value_changes_shape,
        lifted_by: None,
        cause: "a carried value changes its shape from one iteration to the next",
        remedy: "Carry a tensor of the final size, and write into it.",
    },
    Restriction {
        ops: &["Loop"],
        applies: reads_a_loops_result,
        lifted_by: None,
        cause: "its body reads an earlier Loop's result directly",
        remedy: "Pass that result through an Identity.",
    },
    Restriction {
        ops: &["Slice"],
        applies: |site, _| is_computed(site, 3),
        lifted_by: Some(Feature::ComputedSliceAxes),
        cause: "its axes are not a stored constant",
        remedy: STORE_THE_AXES,
    },
    Restriction {
        ops: &["Squeeze", "Unsqueeze"],
        applies: |site, _| is_computed(site, 1),
        lifted_by: Some(Feature::ComputedSqueezeAxes),
        cause: "its axes are not a stored constant",
        remedy: STORE_THE_AXES,
    },
    Restriction {
        ops: &["CumSum"],
        applies: |site, _| is_computed(site, 1),
        lifted_by: Some(Feature::ComputedCumSumAxis),
        cause: "its axis is not a stored constant",
        remedy: STORE_THE_AXES,
    },
    Restriction {
        ops: &[
            "ReduceL1",
            "ReduceL2",
            "ReduceLogSum",
            "ReduceLogSumExp",
            "ReduceMax",
            "ReduceMean",
            "ReduceMin",
            "ReduceProd",
            "ReduceSum",
            "ReduceSumSquare",
        ],
        applies: |site, _| is_computed(site, 1),
        lifted_by: None,
        cause: "its axes are not a stored constant",
        remedy: STORE_THE_AXES,
    },
    Restriction {
        ops: &["LogSoftmax", "ReduceSum", "Softmax", "Split", "Squeeze", "Unsqueeze"],
        applies: |site, scope| scope.model.opset() >= 13 && site.int("axis") != Some(-1),
        lifted_by: Some(Feature::Opset13),
        cause: "the target reads it as opset 11 defines it",
        remedy: "Export at opset 11.",
    },
    Restriction {
        ops: POOLS,
        applies: |site, _| site.ints("dilations").is_some_and(|it| it.iter().any(|&it| it != 1)),
        lifted_by: None,
        cause: "TensorRT has no dilated pooling",
        remedy: "Pool strided slices of the input instead.",
    },
    Restriction {
        ops: &["LayerNormalization", "MaxPool"],
        applies: |site, _| site.defined().count() > 1,
        lifted_by: None,
        cause: "TensorRT gives only this operator's first output",
        remedy: "Export it without the other outputs.",
    },
    Restriction {
        ops: &["TopK"],
        applies: |site, _| site.int("k").or_else(|| site.operand(1)?.int()) > Some(LARGEST_TOP_K),
        lifted_by: None,
        cause: "TensorRT's TopK stops at K = 3840",
        remedy: "Take fewer elements, or sort outside the engine.",
    },
    Restriction {
        ops: &["Resize"],
        applies: |site, _| {
            let coordinates = site.text("coordinate_transformation_mode");
            site.flag("antialias")
                || matches!(coordinates, Some("tf_crop_and_resize" | "half_pixel_symmetric"))
        },
        lifted_by: None,
        cause: "TensorRT's Resize has no antialiasing, cropping or symmetric half pixels",
        remedy: "Resize without them, or before the engine.",
    },
    Restriction {
        ops: &["ScatterND"],
        applies: has_reduction,
        lifted_by: None,
        cause: "TensorRT's ScatterND has no `reduction`",
        remedy: "Use ScatterElements on a flattened tensor.",
    },
    Restriction {
        ops: &["ScatterElements"],
        applies: has_reduction,
        lifted_by: Some(Feature::ScatterElementsReduction),
        cause: "the target's ScatterElements has no `reduction`",
        remedy: "Build with trt10.0 or later.",
    },
    Restriction {
        ops: &["QuantizeLinear", "DequantizeLinear"],
        applies: |site, _| {
            let is_shifted = |zero: Vec<i64>| zero.iter().any(|&it| it != 0);
            site.operand(2).and_then(|it| it.ints()).is_some_and(is_shifted)
                || site.element(0) == Some(Element::Uint8)
        },
        lifted_by: None,
        cause: "TensorRT takes only signed, symmetric quantization",
        remedy: "Quantize to int8 with a zero point of 0.",
    },
    Restriction {
        ops: &["EyeLike"],
        applies: |site, _| {
            site.rank(0).is_some() && site.operand(0).and_then(|it| it.dims()).is_none()
        },
        lifted_by: None,
        cause: "TensorRT's EyeLike needs a static shape",
        remedy: "Compare two ranges instead.",
    },
];

pub fn silently_wrong(site: &Site, scope: &Scope) -> Option<Problem> {
    first(WRONG, site, scope)
}

pub fn unsupported_use(site: &Site, scope: &Scope) -> Option<Problem> {
    first(REJECTED, site, scope)
}

fn first(restrictions: &[Restriction], site: &Site, scope: &Scope) -> Option<Problem> {
    let found = restrictions.iter().find(|it| {
        it.ops.contains(&site.standard_op())
            && !it.lifted_by.is_some_and(|feature| scope.options.target.has(feature))
            && (it.applies)(site, scope)
    })?;
    Some(Problem::new(found.cause, found.remedy))
}

/// Whether this is a standard GridSample that the target rejects or gets wrong.
pub fn is_faulty_grid_sample(site: &Site, target: Target) -> bool {
    site.standard_op() == "GridSample"
        && (!target.imports("", &site.op)
            || has_renamed_mode(site)
            || lacks_grid_sample_rank(site, target))
}

fn has_renamed_mode(site: &Site) -> bool {
    site.opset >= RENAMING_OPSET && matches!(site.text("mode"), Some("linear" | "cubic"))
}

fn lacks_grid_sample_rank(site: &Site, target: Target) -> bool {
    let rank = site.rank(0).or(site.rank(1)).unwrap_or(4);
    !(rank == 4 || rank == 5 && target.has(Feature::VolumeGridSample))
}

/// Whether no release of TensorRT imports this DeformConv as it is written.
pub fn is_unusual_deform_conv(site: &Site) -> bool {
    let pads = site.ints("pads").unwrap_or_default();
    let (before, after) = pads.split_at(pads.len() / 2);
    before != after
        || site.inputs.contains(&None)
        || site.rank(0).is_some_and(|rank| rank != 4)
        || !matches!(site.element(0), None | Some(Element::Float | Element::Float16))
}

fn is_computed(site: &Site, position: usize) -> bool {
    site.operand(position).is_some_and(|operand| !operand.is_stored())
}

fn has_reduction(site: &Site, _: &Scope) -> bool {
    site.text("reduction").is_some_and(|reduction| reduction != "none")
}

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
