//! What the report says about a build.

use trtmend_ir::graph::{Model, Node, ValueId};

use super::answers::{Answers, Difference};
use super::failure::Kind;
use super::search::Stuck;
use crate::checks::built::{BUILD_FAILED, ENGINE_NOT_RUN, WRONG_SHAPE, WRONG_VALUES};
use crate::engine::Finding;

const MOST_NAMED: usize = 12;

/// What may explain a failure better than the model does.
pub struct Circumstances<'a> {
    /// The inputs whose shapes or values were guessed.
    pub guessed: &'a [String],
    pub is_budget_spent: bool,
    pub has_reduced: bool,
}

pub fn of_failure(stuck: &Stuck, builder: &str, circumstances: &Circumstances) -> Finding {
    let Stuck { failure, part, .. } = stuck;
    let Model { graph, values, .. } = &part.model;
    let mut nodes = Vec::new();
    graph.walk(&mut |node| nodes.extend((node.standard_op() != "Constant").then_some(node)));
    let describe = |node: &&Node| format!("{} ({})", node.label(values), node.qualified_op());
    let mut names: Vec<_> = nodes.iter().take(MOST_NAMED).map(describe).collect();
    names.extend((nodes.len() > MOST_NAMED).then(|| format!("{} more", nodes.len() - MOST_NAMED)));
    let these =
        if nodes.len() == 1 { "it".to_owned() } else { format!("the nodes {}", names.join(", ")) };
    let (check, verb) = match failure.kind {
        Kind::Rejected(_) => (&BUILD_FAILED, "rejects"),
        Kind::Crashed(_) => (&BUILD_FAILED, "crashes on"),
        Kind::TimedOut => (&BUILD_FAILED, "runs out of time on"),
        Kind::WrongShape => (&WRONG_SHAPE, "gives a wrong shape to"),
    };

    let Circumstances { guessed, is_budget_spent, has_reduced } = *circumstances;
    let remedies = [
        (!guessed.is_empty())
            .then(|| format!("Give --min-shapes and --max-shapes for {}.", guessed.join(", "))),
        (failure.kind == Kind::TimedOut)
            .then(|| "If the build is only slow, raise --timeout.".into()),
        Some(match is_budget_spent {
            true => "The search ran out of builds: raise --max-builds.".into(),
            false => "No spelling that trtmend knows helps: compute this in another way.".into(),
        }),
        (!has_reduced).then(|| "--reduced FILE writes this part for a bug report.".into()),
    ];
    let remedy = remedies.into_iter().flatten().collect::<Vec<_>>().join(" ");
    let finding =
        check.sign(Finding::new(format!("{builder} {verb} {these}: {}", failure.message), remedy));
    let suspect = nodes.iter().find(|node| failure.names(node, values)).or(nodes.last());
    suspect.map_or(finding.clone(), |node| finding.at(node, values))
}

pub fn of_answers(answers: &Answers, model: &Model) -> Option<Finding> {
    const UNLESS: &str =
        "Give real inputs with --inputs, or keep the engine unchecked with --no-run.";
    let name = |value: ValueId| &model.values[value].name;
    Some(match answers {
        Answers::Equal | Answers::NotRun(_) => return None,
        Answers::CouldNotRun { cause, remedy } => {
            ENGINE_NOT_RUN.sign(Finding::new(format!("the engine was not run: {cause}"), remedy))
        }
        Answers::Failed(cause) => WRONG_VALUES.sign(Finding::new(
            format!("the engine fails on inputs that ONNX Runtime takes: {cause}"),
            UNLESS,
        )),
        Answers::Differ(Difference { output, first: (first, how) }) => {
            let finding = WRONG_VALUES.sign(Finding::new(
                format!(
                    "the engine's output {:?} is not ONNX Runtime's. The first tensor that differs is {:?}: {how}",
                    name(*output),
                    name(*first)
                ),
                format!("If that is only rounding, raise --tolerance. {UNLESS}"),
            ));
            let producer =
                model.graph.nodes.iter().find(|node| node.defined().any(|it| it == *first));
            producer.map_or(finding.clone(), |node| finding.at(node, &model.values))
        }
    })
}

/// A blocker that the builder has refuted.
pub fn overruled(blocker: Finding, builder: &str) -> Finding {
    Finding {
        cause: format!(
            "{builder} has built it, although trtmend expected otherwise: {}",
            blocker.cause
        ),
        remedy: "Other releases may reject the model.".to_owned(),
        blocks: false,
        ..blocker
    }
}
