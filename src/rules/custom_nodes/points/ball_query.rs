use trtmend_operators::ball_query::OPERATOR;

use crate::engine::{About, Grade, Phase, Rule};
use crate::rules::custom_nodes::convention::by_spelling;

pub static RULE: Rule = Rule {
    about: About {
        name: "ball-query-node",
        grade: Grade::ChangesRounding,
        why: "TensorRT has no ball query.",
        doc: "\
A node named `BallQuery` or `ball_query`, in any domain, with the attributes of pointnet2_ops
(`radius`, `nsample`) or of mmcv (`min_radius`, `max_radius`, `sample_num`), becomes BallQuery.

Those libraries take the points first in Python and the queries first in C++, and exports have both
orders in any domain. The result has a row for each query, so its declared shape or its use shows the
order, as `custom-node` describes. If neither does, the node is declined with the `--map` for each.",
    },
    phase: Phase::Translate,
    repairs: &[],
    apply: |cx| by_spelling(cx, |operator| operator == OPERATOR.contract.name),
};
