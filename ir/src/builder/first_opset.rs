/// The operators that came after opset 7, by the opset that brought them.
const ARRIVALS: &[(i64, &[&str])] = &[
    (8, &["Expand"]),
    (9, &["ConstantOfShape", "Erf", "IsNaN", "NonZero", "OneHot", "Sign", "Where"]),
    (10, &["IsInf", "Mod", "NonMaxSuppression", "ReverseSequence"]),
    (
        11,
        &["CumSum", "GatherElements", "GatherND", "Range", "Round", "ScatterElements", "ScatterND"],
    ),
    (12, &["Einsum", "GreaterOrEqual", "LessOrEqual"]),
    (14, &["Trilu"]),
    (15, &["CastLike"]),
    (16, &["GridSample"]),
    (17, &["LayerNormalization"]),
    (20, &["Gelu"]),
];

/// The oldest opset in which a formula can use `op`.
pub fn first_opset(op: &str) -> i64 {
    ARRIVALS.iter().find(|(_, ops)| ops.contains(&op)).map_or(1, |(opset, _)| *opset)
}
