use super::convention::by_spelling;
use super::points;
use super::reading::Reading;
use crate::engine::{About, Context, Grade, Outcome, Phase, Rule};

pub static RULE: Rule = Rule {
    about: About {
        name: "custom-node",
        grade: Grade::ChangesRounding,
        why: "TensorRT does not know the node, but it is one of trtmend's operators.",
        doc: "\
A node that `--map` names, or that an operator's page lists, becomes that operator.

Libraries give one name to several conventions, so the name alone decides nothing. A convention is
ruled out if it does not account for the node's inputs and attributes, if its results contradict the
shapes that the file declares, or if a later node could not run on them. Of those that are left, one
is taken if the node's domain or a neighbouring operator speaks for it alone, or if the others need
dynamic lengths to be equal by chance. Otherwise the node is declined, with the `--map` for each.

Indices are int64 where the file declares them so. A node with a `plugin_version` or a
`plugin_namespace` is left to its author's plugin, unless `--map` names it.",
    },
    phase: Phase::Translate,
    repairs: &[],
    apply,
};

fn apply(cx: &Context) -> Outcome {
    match cx.options.mapping(cx) {
        Some(mapping) => Reading::new(mapping, cx, &cx.options.catalog)?.write(cx),
        None => by_spelling(cx, |operator| !points::has_own_rule(operator)),
    }
}
