//! Determinants, inverses, and a Gemm of more than matrices.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Element;

use crate::engine::{
    Context, Evidence, Example, Harm, NoPatch, Outcome, Releases, Restriction, declined, malformed,
    rank_of,
};
use crate::rules::formulas::formulas;

formulas! {
    name: "linear-algebra",
    grade: ChangesRounding,
    why: "TensorRT has no determinant and no inverse, and its Gemm takes only matrices.",
    doc: "\
A determinant or an inverse takes Gauss-Jordan elimination with row pivoting, in float32 at least. Up to 8
rows it is unrolled. For more, or a dynamic number, it is a Loop. The inverse of a singular matrix means nothing.",
    also: [GEMM_RANK],
    "Det" => determinant, "cofactors up to 3 rows, else the product of the pivots";
    "Gemm" => gemm, "MatMul and Add";
    "com.microsoft::Inverse" => |cx| cx.gives([inverse_of(cx.required(0)?)?]),
        "the right half of the reduced `[A I]`";
}

const GEMM_RANK: Restriction = Restriction {
    name: "gemm-rank",
    ops: &["Gemm"],
    applies: |cx| cx.opset >= 29 && cx.rank(0).is_some_and(|rank| rank != 2),
    harm: Harm::Rejected {
        cause: "its first input is no matrix",
        remedy: "Use MatMul and Add instead.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 29,
        graph: r"
g (float[2] x, float[2, 2] w) => (float[2] y) {
    y = Gemm(x, w)
}",
    },
};

pub fn gemm<'b>(cx: &Context<'b>) -> Outcome {
    let [left, right] = cx.leading()?;
    let [alpha, beta] = ["alpha", "beta"].map(|name| f64::from(cx.float(name).unwrap_or(1.0)));
    if cx.element(0).is_some_and(Element::is_integer)
        && [alpha, beta].iter().any(|it| it.fract() != 0.0)
    {
        return Err(declined("`alpha` or `beta` is a fraction", "Cast to float32 first."));
    }
    let turned = |it: Expr<'b>, flag| match it.fact().rank().unwrap_or(2) {
        rank @ 2.. if cx.flag(flag) => it.moved(rank - 1, rank - 2, rank),
        _ => it,
    };
    let scaled = |it: Expr<'b>, factor| if factor == 1.0 { it } else { it * it.literal(factor) };
    let product = scaled(turned(left, "transA").matmul(turned(right, "transB")), alpha);
    cx.ignore(["transA"]);
    cx.gives([product.plus(cx.b.input(2).filter(|_| beta != 0.0).map(|bias| scaled(bias, beta)))])
}

const MOST_COFACTOR_ROWS: i64 = 3;
const MOST_UNROLLED_ROWS: i64 = 8;

fn determinant(cx: &Context) -> Outcome {
    let (matrix, size) = matrices(cx.required(0)?)?;
    let value = match size.fact().int() {
        Some(size @ 1..=MOST_COFACTOR_ROWS) => minor(matrix, &(0..size).collect::<Vec<_>>()),
        _ => eliminate(matrix, size)?[1],
    };
    cx.gives([value.squeeze(&[-2, -1]).cast_like(cx.required(0)?)])
}

pub fn inverse_of(input: Expr) -> Result<Expr, NoPatch> {
    let (matrix, size) = matrices(input)?;
    let identity = size.range().unsqueeze(&[1]).equal(size.range()).cast_like(matrix);
    let augmented = input.builder.join(-1, &[matrix, identity.expand(matrix.shape())]);
    let [reduced, _] = eliminate(augmented, size)?;
    Ok(reduced.slice(-1, size, size * 2).cast_like(input))
}

/// The input in float32 at least, and how many rows it has.
fn matrices(matrix: Expr) -> Result<(Expr, Expr), NoPatch> {
    let rows = rank_of(matrix)?.checked_sub(2).ok_or_else(|| malformed("it needs a matrix"))?;
    Ok((matrix.widened(), matrix.length(rows)))
}

/// The determinant of these columns of as many first rows, expanded along the last of those.
fn minor<'b>(matrix: Expr<'b>, columns: &[i64]) -> Expr<'b> {
    let last = columns.len() as i64 - 1;
    let row = matrix.part(-2, last, last + 1);
    let term = |column: i64| {
        let others: Vec<_> = columns.iter().copied().filter(|&it| it != column).collect();
        let entry = row.part(-1, column, column + 1);
        if others.is_empty() { entry } else { entry * minor(matrix, &others) }
    };
    // The signs alternate, and the last is plus.
    columns[1..].iter().fold(term(columns[0]), |rest, &column| term(column) - rest)
}

/// Turns the first `size` columns into the identity. Gives the result, and their determinant.
fn eliminate<'b>(matrix: Expr<'b>, size: Expr<'b>) -> Result<[Expr<'b>; 2], NoPatch> {
    let b = matrix.builder;
    let row_axis = rank_of(matrix)? as i64 - 2;
    let rows = size.range().unsqueeze(&[1]);
    let [zero, one] = [0.0, 1.0].map(|it| matrix.literal(it));
    let step = |[matrix, determinant]: [Expr<'b>; 2], k: Expr<'b>| {
        let weight = b.select(rows.less(k), -one, matrix.gather(-1, k).abs());
        let best = weight.place_of_largest(row_axis);
        let is_best = rows.equal(best);
        let best_row = b.select(is_best, matrix, zero).reduce("ReduceSum", &[row_axis], true);
        let pivot = best_row.gather(-1, k);
        let unit_row = best_row / b.select(pivot.equal(zero), one, pivot);
        let swapped = b.select(is_best, matrix.gather(-2, k), matrix);
        let cleared = swapped - swapped.gather(-1, k) * unit_row;
        let signed = b.select(best.equal(k), pivot, -pivot);
        [b.select(rows.equal(k), unit_row, cleared), determinant * signed]
    };
    Ok(match size.fact().int() {
        Some(size @ 1..=MOST_UNROLLED_ROWS) => {
            (0..size).map(|k| b.ints(&[k])).fold([matrix, one], step)
        }
        _ => {
            let ones = one.expand(b.concat(&[matrix.shape().part(0, 0, -2), b.ints(&[1, 1])]));
            let trip = |k: Expr<'b>, carried| (step(carried, k.unsqueeze(&[0])), []);
            b.repeat(size.squeeze(&[0]), [matrix, ones], trip).0
        }
    })
}
