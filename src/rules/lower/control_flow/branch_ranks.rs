use rustc_hash::FxHashMap;
use trtmend_ir::builder::Expr;
use trtmend_ir::graph::{Node, ValueId};
use trtmend_ir::infer::Fact;

use super::Branches;
use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Rule, mine_if};

pub static RULE: Rule = Rule {
    about: About {
        name: "branch-ranks",
        grade: Grade::Exact,
        why: "TensorRT needs both branches of an If to give one rank.",
        doc: "\
If a later node, such as a Reshape, has one rank whichever branch ran, then it and the nodes on the
way to it move into both branches. At most 64 nodes move.",
    },
    phase: Phase::Lower,
    repairs: &[],
    apply,
};

const MOST_MOVED: usize = 64;

/// The nodes from an If to the node being replaced.
#[derive(Default)]
struct Way<'a> {
    fork: Option<&'a Node>,
    /// In order.
    nodes: Vec<&'a Node>,
    visits: usize,
}

impl<'a> Way<'a> {
    /// Adds the nodes before `node` whose results are open; `None` unless they go back to one If.
    fn trace(
        &mut self,
        node: &'a Node,
        cx: &Context<'a>,
        is_open: &dyn Fn(ValueId) -> bool,
    ) -> Option<()> {
        self.visits += 1;
        (self.visits <= MOST_MOVED && !node.has_subgraphs()).then_some(())?;
        for value in node.inputs.iter().flatten().filter(|&&value| is_open(value)) {
            let producer = cx.producer(*value)?;
            if producer.standard_op() == "If" {
                std::ptr::eq(*self.fork.get_or_insert(producer), producer).then_some(())?;
            } else if !self.nodes.iter().any(|&it| std::ptr::eq(it, producer)) {
                self.trace(producer, cx, is_open)?;
            }
        }
        self.nodes.push(node);
        Some(())
    }
}

fn apply(cx: &Context) -> Outcome {
    mine_if(cx.operands().any(|it| it.is_declared) && cx.results().all(|it| !it.is_declared))?;
    // TensorRT builds both branches, so the moved nodes must suit both.
    move_into_branches(cx, &|value| cx.fact(value).is_declared, |a, b| !a.contradicts(b))
}

/// Moves the node, and those that compute its open inputs, into the If that they follow from. Its
/// results in the two branches must then `agree`.
pub(super) fn move_into_branches(
    cx: &Context,
    is_open: &dyn Fn(ValueId) -> bool,
    agree: fn(&Fact, &Fact) -> bool,
) -> Outcome {
    let (b, mut way) = (cx.b, Way::default());
    way.trace(cx.node, cx, is_open).ok_or(NotMine)?;
    let fork = way.fork.ok_or(NotMine)?;

    let (mut all_inferred, mut facts) = (true, Vec::new());
    let outputs = Branches::of(fork, b)?.rebuilt(|given| {
        let pairs = fork.outputs.iter().zip(given).filter_map(|(old, new)| Some(((*old)?, new.id)));
        let mut renewed: FxHashMap<ValueId, ValueId> = pairs.collect();
        for node in &way.nodes {
            let outputs = b.copied(node, |copy| {
                copy.inputs
                    .iter_mut()
                    .flatten()
                    .for_each(|input| *input = *renewed.get(input).unwrap_or(input));
            });
            renewed.extend(node.defined().zip(outputs.into_iter().flatten()));
            all_inferred &= node.defined().all(|old| !b.fact(renewed[&old]).is_declared);
        }
        let results: Vec<Expr> = cx.defined().map(|old| b.value(renewed[&old])).collect();
        facts.push(results.iter().map(|result| result.fact()).collect::<Vec<_>>());
        results
    });
    mine_if(all_inferred && facts[0].iter().zip(&facts[1]).all(|(a, b)| agree(a, b)))?;
    mine_if(cx.defined().count() == cx.outputs.len())?;
    Ok(Patch::new(outputs, "moved into both branches of the If before it"))
}
