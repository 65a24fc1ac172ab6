use trtmend_contract::Attribute;
use trtmend_ir::infer::InferredNode;
use trtmend_ir::target::{Feature, Target};
use trtmend_operators::grid_sampler::{OPERATOR, RENAMING_OPSET};

use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, NoPatch, Outcome, Phase, Releases, Restriction,
    Rule, declined, mine_if,
};
use crate::rules::custom_nodes::{is_claimed, replace};

pub static RULE: Rule = Rule {
    about: About {
        name: "grid-sampler",
        grade: Grade::ChangesRounding,
        why: "TensorRT does not know `grid_sampler`, and has only part of GridSample.",
        doc: "\
These nodes become TensorRT's GridSample layer where it serves, else the GridSampler operator:

- `grid_sampler`, `grid_sampler_2d` and `grid_sampler_3d` in the torch, aten, mmcv, mmdeploy and
  default domains, or as an `ATen` node. Interpolation, padding and `align_corners` may be three
  constant inputs or attributes. If one is missing the node is declined, unless `--map` names it.
- `com.microsoft::GridSample`.
- A standard GridSample that the target lacks, or whose opset-20 mode it would run as nearest.

The layer serves 4-D inputs from trt8.5, except bicubic from opset 20 on, which has no spelling that
both ONNX and TensorRT understand. With nearest and reflection, a position outside the input and
exactly between two pixels may pick the other one in ONNX Runtime's GridSample than in PyTorch.",
    },
    phase: Phase::Translate,
    repairs: &[RENAMED_MODE, OTHER_RANK],
    apply,
};

const RENAMED_MODE: Restriction = Restriction {
    name: "grid-sample-mode-name",
    ops: &["GridSample"],
    applies: |cx| has_renamed_mode(cx),
    harm: Harm::Wrong {
        cause: "TensorRT runs the modes `linear` and `cubic` as `nearest`",
        remedy: "Export at opset 16 to 19.",
    },
    releases: Releases::All,
    evidence: Evidence::Reported("NVIDIA/TensorRT#4646"),
    example: Example {
        opset: 20,
        graph: r#"
g (float[1, 1, 2, 2] x, float[1, 1, 3, 2] grid) => (float[1, 1, 1, 3] y) {
    y = GridSample <mode = "linear"> (x, grid)
}"#,
    },
};

const OTHER_RANK: Restriction = Restriction {
    name: "grid-sample-rank",
    ops: &["GridSample"],
    applies: |cx| lacks_grid_sample_rank(cx, cx.options.target),
    harm: Harm::Rejected {
        cause: "TensorRT's GridSample does not take inputs of this rank",
        remedy: "Sample a 4-D input.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 20,
        graph: r"
g (float[1, 1, 4] x, float[1, 3, 1] grid) => (float[1, 1, 3] y) {
    y = GridSample(x, grid)
}",
    },
};

pub const NAMES: &[&str] = &["grid_sampler", "grid_sampler_2d", "grid_sampler_3d"];

const MEANING: &str = "`grid_sampler` is to give PyTorch's results, from which the plugins that \
                       some of these nodes were exported for differ.";

fn apply(cx: &Context) -> Outcome {
    let is_onnx_form = match cx.domain.as_str() {
        "" => is_faulty_grid_sample(cx, cx.options.target),
        domain => domain == "com.microsoft" && cx.op == "GridSample",
    };
    let op = if cx.op == "ATen" { cx.text("operator").unwrap_or_default() } else { &cx.op };
    let is_torch_form = NAMES.contains(&op)
        && matches!(&*cx.domain, "" | "torch" | "aten" | "org.pytorch.aten" | "mmcv" | "mmdeploy");
    mine_if(is_claimed(cx, &OPERATOR, is_onnx_form || is_torch_form))?;
    if cx.inputs.len() > 2 + OPERATOR.contract.attributes.len() {
        return Err(declined(
            "it has more than five inputs",
            "Export the arguments of `aten::grid_sampler`.",
        ));
    }

    let has_defaults = is_onnx_form || cx.options.mapping(cx).is_some();
    let mut attributes = Vec::new();
    for (position, attribute) in (2..).zip(OPERATOR.contract.attributes) {
        match setting(cx, attribute, position)? {
            Some(value) => attributes.push((attribute.name, value.into())),
            None if has_defaults => {}
            None => return Err(unsettled(attribute, "is not given")),
        }
    }
    Ok(replace(&OPERATOR, attributes, cx)?.assuming(is_torch_form.then_some(MEANING)))
}

/// One of the three settings, from the input at `position` or from an attribute.
pub fn setting(
    node: &InferredNode,
    attribute: &Attribute,
    position: usize,
) -> Result<Option<i64>, NoPatch> {
    let spellings = [attribute.name, attribute.name.trim_start_matches("interpolation_")];
    let mut values = Vec::new();
    for name in spellings.into_iter().filter(|name| node.attribute(name).is_some()) {
        // Opset 20 calls `bilinear` and `bicubic` `linear` and `cubic`.
        let choice =
            |word| attribute.kind.choice(word).or(attribute.kind.choice(&format!("bi{word}")));
        let value = node.int(name).or_else(|| choice(node.text(name)?));
        values.push(value.ok_or_else(|| unsettled(attribute, "has an unknown value"))?);
    }
    if let Some(input) = node.operand(position) {
        values.push(input.int().ok_or_else(|| unsettled(attribute, "is not a constant integer"))?);
    }
    values.dedup();
    if values.len() > 1 {
        Err(unsettled(attribute, "is given two values"))
    } else {
        Ok(values.pop())
    }
}

pub fn unsettled(attribute: &Attribute, problem: &str) -> NoPatch {
    let (name, values) = (attribute.name, &attribute.kind);
    declined(
        format!("its `{name}` {problem}"),
        format!("Export it as one attribute `{name}`: {values}."),
    )
}

/// Whether this is a standard GridSample that the target rejects or gets wrong.
fn is_faulty_grid_sample(node: &InferredNode, target: Target) -> bool {
    node.standard_op() == "GridSample"
        && (!target.imports("", &node.op)
            || has_renamed_mode(node)
            || lacks_grid_sample_rank(node, target))
}

fn has_renamed_mode(node: &InferredNode) -> bool {
    node.opset >= RENAMING_OPSET && matches!(node.text("mode"), Some("linear" | "cubic"))
}

fn lacks_grid_sample_rank(node: &InferredNode, target: Target) -> bool {
    let rank = node.rank(0).or(node.rank(1)).unwrap_or(4);
    !(rank == 4 || rank == 5 && target.has(Feature::VolumeGridSample))
}
