use rustc_hash::FxHashMap;
use trtmend_ir::graph::{Node, ValueId};
use trtmend_ir::infer::Dim;
use trtmend_ir::matching::Term;
use trtmend_operators::common::search_builds_a_tree;
use trtmend_operators::{
    ball_group, ball_query, furthest_point_sample, knn, nearest_interpolate, point_tree, three_nn,
    tree_knn, tree_sample,
};
use trtmend_sdk::Operator;

use super::{Cloud, is_copy_or_swap};
use crate::engine::NoPatch::NotMine;
use crate::engine::{About, Context, Grade, Outcome, Patch, Phase, Rule, mine_if};
use crate::rules::operator_call::{attributes_of, call, is_call};

pub static RULE: Rule = Rule {
    about: About {
        name: "shared-tree",
        grade: Grade::Exact,
        why: "Each sampling or search of a large cloud would build the same tree for itself.",
        doc: "\
Where two or more of them read one cloud, such as the sampling and the radii of a multi-scale layer, a PointTree builds the tree
once, and each takes it as an input. A cloud whose largest size needs no tree is left alone, and so is a model without plugins.",
    },
    phase: Phase::Share,
    repairs: &[],
    apply,
};

/// This keeps the time linear. A search that comes later still gets a tree that is there.
const MOST_LOOKED_AT: usize = 8192;

/// An operator that can use a tree.
struct User {
    alone: &'static Operator,
    with_tree: &'static Operator,
    /// The positions of its inputs in the order of `with_tree`: the points, then any queries.
    inputs: &'static [usize],
}

static USERS: [User; 6] = [
    User {
        alone: &furthest_point_sample::OPERATOR,
        with_tree: &tree_sample::OPERATOR,
        inputs: &[0],
    },
    User { alone: &ball_query::OPERATOR, with_tree: &ball_group::OPERATOR, inputs: &[0, 1] },
    User { alone: &ball_group::OPERATOR, with_tree: &ball_group::OPERATOR, inputs: &[0, 1] },
    User { alone: &knn::OPERATOR, with_tree: &tree_knn::OPERATOR, inputs: &[0, 1] },
    User { alone: &three_nn::OPERATOR, with_tree: &tree_knn::OPERATOR, inputs: &[1, 0] },
    User {
        alone: &nearest_interpolate::OPERATOR,
        with_tree: &nearest_interpolate::OPERATOR,
        inputs: &[0, 1, 2],
    },
];

fn apply(cx: &Context) -> Outcome {
    let user = user_of(cx, cx).ok_or(NotMine)?;
    let [first] = cx.terms().ok_or(NotMine)?;
    let inputs = user.inputs.iter().map(|&it| Some(first.other(cx.input(it)?)));
    let inputs: Vec<_> = inputs.collect::<Option<_>>().ok_or(NotMine)?;
    let (points, cloud) = (inputs[0], Cloud::of(inputs[0]));
    mine_if(points.length(2).is_some_and(|it| it.is(3)))?;

    let tree = match cx.shared_from(cloud.source) {
        Some(tree) => tree,
        None => {
            let others = later_users(cx, points, cloud);
            let pays =
                |(node, user): &(&Node, &User)| builds_a_tree(cx, node, user).unwrap_or(true);
            mine_if(!others.is_empty() && others.iter().chain([&(cx.node.node, user)]).any(pays))?;
            call(&point_tree::OPERATOR, &[points.expr()], [], cx).or(Err(NotMine))?.0[0]
        }
    };
    let mut attributes = attributes_of(cx, user.alone);
    if std::ptr::eq(user.alone, &three_nn::OPERATOR) {
        attributes.push((knn::Settings::NAMES.k, 3.into()));
    }
    let inputs: Vec<_> = inputs.into_iter().map(Term::expr).chain([tree]).collect();
    let (outputs, _) = call(user.with_tree, &inputs, attributes, cx).or(Err(NotMine))?;
    cx.share(cloud.source, tree);
    let what = format!("became {}, with the one tree of its cloud", user.with_tree.contract.name);
    Ok(Patch::new(outputs.into_iter().take(cx.outputs.len()), what).announced())
}

/// Its entry, if the node has no tree yet, and would use one.
fn user_of(cx: &Context, node: &Node) -> Option<&'static User> {
    let user = USERS.iter().find(|it| node.op == it.alone.contract.name)?;
    let node = cx.b.inferred(node);
    let has_tree = node.rank(user.inputs.len()) == Some(2);
    let is_ball = std::ptr::eq(user.with_tree, &ball_group::OPERATOR);
    let fits_a_warp =
        !is_ball || node.int(ball_query::Settings::NAMES.samples)? <= knn::MOST_NEIGHBOURS;
    (is_call(&node, user.alone) && !has_tree && fits_a_warp).then_some(user)
}

fn later_users<'a>(cx: &Context<'a>, points: Term, cloud: Cloud) -> Vec<(&'a Node, &'static User)> {
    let mut copies: FxHashMap<ValueId, Cloud> = FxHashMap::default();
    let mut users = Vec::new();
    for node in cx.later(MOST_LOOKED_AT) {
        let read = |position| {
            let value = node.input(position)?;
            Some(copies.get(&value).copied().unwrap_or_else(|| Cloud::of(points.other(value))))
        };
        if is_copy_or_swap(node) {
            let copy = read(0).map(|it| if node.op == "Transpose" { it.swapped() } else { it });
            copies.extend(node.output(0).zip(copy));
        } else if let Some(user) = user_of(cx, node).filter(|it| read(it.inputs[0]) == Some(cloud))
        {
            users.push((node, user));
        }
    }
    users
}

/// Whether it would on its own, at its largest; `None` if that has no bound.
fn builds_a_tree(cx: &Context, node: &Node, user: &User) -> Option<bool> {
    let shape = |position: usize| cx.fact(node.input(*user.inputs.get(position)?)?).shape;
    let most = |lengths: &[Dim]| u64::try_from(Dim::product(lengths).stated_range().1).ok();
    let points = most(shape(0)?.get(1..2)?)?;
    Some(match user.inputs.len() {
        1 => furthest_point_sample::builds_a_tree(points),
        _ => search_builds_a_tree(points, most(shape(1)?.get(..2)?)?),
    })
}
