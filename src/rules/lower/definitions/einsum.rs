//! Einsum, one product after another.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Element;
use trtmend_ir::target::Feature;

use crate::engine::{
    Context, Evidence, Example, Harm, NoPatch, Outcome, Releases, Restriction, malformed, rank_of,
};
use crate::rules::formulas::formulas;

formulas! {
    name: "einsum",
    grade: ChangesRounding,
    why: "The target has no Einsum, or none for integers or capital letters.",
    doc: "The inputs are contracted from left to right. A diagonal, as in `ii->i`, is a Gather.",
    also: [INTEGERS_OR_CAPITALS, LONG_EINSUM, DIAGONAL],
    "Einsum" => einsum, "Transpose, MatMul and ReduceSum";
}

const LONG_EINSUM: Restriction = Restriction {
    name: "einsum-ellipsis",
    ops: &["Einsum"],
    applies: |cx| cx.inputs.len() > 2 || cx.text("equation").is_some_and(|it| it.contains("...")),
    harm: Harm::Rejected {
        cause: "the target's Einsum takes no ellipsis, and at most two inputs",
        remedy: "Use MatMul instead.",
    },
    releases: Releases::Without(Feature::EinsumEllipsis),
    evidence: Evidence::Read("the parser of TensorRT 8.6, and its NvInfer.h"),
    example: Example {
        opset: 17,
        graph: r#"
g (float[2, 2, 3] x) => (float[2, 2, 2] y) {
    y = Einsum <equation = "...ik,...jk->...ij"> (x, x)
}"#,
    },
};

const DIAGONAL: Restriction = Restriction {
    name: "einsum-diagonal",
    ops: &["Einsum"],
    applies: takes_diagonal_or_broadcasts,
    harm: Harm::Rejected {
        cause: "the target's Einsum takes no diagonal, and does not broadcast",
        remedy: "Use Gather, Expand and MatMul instead.",
    },
    releases: Releases::Without(Feature::EinsumDiagonal),
    evidence: Evidence::Read(
        "NvInfer.h of TensorRT 8.6, 10.3 and 10.7, and the changelog of 10.12",
    ),
    example: Example {
        opset: 17,
        graph: r#"
g (float[2, 3, 3] x) => (float[2, 3] y) {
    y = Einsum <equation = "bii->bi"> (x)
}"#,
    },
};

const INTEGERS_OR_CAPITALS: Restriction = Restriction {
    name: "einsum-form",
    ops: &["Einsum"],
    applies: |cx| {
        cx.element(0).is_some_and(Element::is_index)
            || cx.text("equation").is_some_and(|it| it.contains(char::is_uppercase))
    },
    harm: Harm::Rejected {
        cause: "TensorRT's Einsum takes only floats and small letters",
        remedy: "Use MatMul instead.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r#"
g (int32[2] x) => (int32[2, 2] y) {
    y = Einsum <equation = "i,j->ij"> (x, x)
}"#,
    },
};

/// A tensor, and a label for each of its axes. Those of an ellipsis count down to 0, below any letter.
struct Factor<'b> {
    value: Expr<'b>,
    labels: Vec<u8>,
}

fn labels(term: &str, ellipsis: usize) -> Vec<u8> {
    match term.split_once("...") {
        Some((before, after)) => {
            before.bytes().chain((0..ellipsis as u8).rev()).chain(after.bytes()).collect()
        }
        None => term.bytes().collect(),
    }
}

fn einsum(cx: &Context) -> Outcome {
    let equation = cx.text("equation").unwrap_or_default().replace(' ', "");
    let (terms, result) =
        equation.split_once("->").map_or((&*equation, None), |(a, b)| (a, Some(b)));
    let factor = |(position, term): (usize, &str)| {
        let value = cx.required(position)?;
        let labels = labels(term, (rank_of(value)? + 3).saturating_sub(term.len()));
        if labels.len() == rank_of(value)? {
            Ok(Factor { value, labels })
        } else {
            Err(malformed("its equation does not fit its inputs"))
        }
    };
    let factors = terms.split(',').enumerate().map(factor).collect::<Result<Vec<_>, NoPatch>>()?;
    let mut all: Vec<_> = factors.iter().flat_map(|it| it.labels.clone()).collect();
    all.sort_unstable();
    let ellipsis = all
        .iter()
        .filter(|it| !it.is_ascii_alphabetic())
        .max()
        .map_or(0, |&it| usize::from(it) + 1);
    let single = all
        .chunk_by(u8::eq)
        .filter(|it| it.len() == 1 && it[0].is_ascii_alphabetic())
        .map(|it| it[0]);
    let result = result.map_or_else(
        || labels("...", ellipsis).into_iter().chain(single).collect(),
        |it| labels(it, ellipsis),
    );
    if result.iter().any(|label| !all.contains(label)) {
        return Err(malformed("its result has a label that no input has"));
    }

    let factors: Vec<_> = factors.into_iter().map(Factor::diagonal).collect();
    let needed_after = |position: usize| {
        [result.clone(), factors[position + 1..].iter().flat_map(|it| it.labels.clone()).collect()]
            .concat()
    };
    let first = Factor { value: factors[0].value, labels: factors[0].labels.clone() };
    let product =
        (1..factors.len()).fold(first, |left, it| left.times(&factors[it], &needed_after(it)));
    cx.gives([product.arranged(&result)])
}

impl<'b> Factor<'b> {
    fn axis(&self, label: u8) -> Option<usize> {
        self.labels.iter().position(|&it| it == label)
    }

    fn lengths(&self, labels: &[u8]) -> Vec<Expr<'b>> {
        labels.iter().filter_map(|&label| Some(self.value.length(self.axis(label)?))).collect()
    }

    /// With one axis for each label.
    fn diagonal(self) -> Self {
        let rank = self.labels.len();
        let repeated =
            |second| Some((self.axis(self.labels[second]).filter(|&it| it < second)?, second));
        let Some((first, second)) = (0..rank).find_map(repeated) else { return self };
        let pairs = self.value.moved(second, rank - 1, rank).moved(first, rank - 2, rank);
        let side = pairs.length(rank - 1);
        let flat = pairs.shaped(&[pairs.lengths(rank - 2), vec![side * side]].concat());
        let others = (0..rank).filter(|&axis| axis != first && axis != second);
        let labels = others.chain([first]).map(|axis| self.labels[axis]).collect();
        Self { value: flat.gather(-1, side.range() * (side + 1)), labels }.diagonal()
    }

    /// With these of its axes in this order, and summed over the others.
    fn arranged(&self, kept: &[u8]) -> Expr<'b> {
        let dropped = self.labels.iter().filter(|label| !kept.contains(label));
        let order: Vec<_> = kept
            .iter()
            .chain(dropped)
            .filter_map(|&label| Some(self.axis(label)? as i64))
            .collect();
        let moved = if order.is_sorted() { self.value } else { self.value.transpose(&order) };
        let summed: Vec<_> = (kept.len() as i64..order.len() as i64).collect();
        if summed.is_empty() || moved.fact().element == Some(Element::Int64) {
            return summed.iter().fold(moved, |it, _| it.exact_sum(-1));
        }
        moved.reduce("ReduceSum", &summed, false)
    }

    fn times(&self, other: &Self, needed: &[u8]) -> Self {
        let b = self.value.builder;
        let select = |from: &Self, rest: &Self, is_shared, is_needed| -> Vec<u8> {
            let fits = |label: &u8| {
                rest.labels.contains(label) == is_shared && needed.contains(label) == is_needed
            };
            from.labels.iter().copied().filter(fits).collect()
        };
        let (batch, inner) = (select(self, other, true, true), select(self, other, true, false));
        let (rows, columns) = (select(self, other, false, true), select(other, self, false, true));
        let matrices = |it: &Self, first: &[u8], second: &[u8]| {
            let sides = [first, second].map(|side| b.volume(&it.lengths(side)));
            it.arranged(&[&batch, first, second].concat())
                .shaped(&[&it.lengths(&batch), &sides[..]].concat())
        };
        let product = matrices(self, &rows, &inner).matmul(matrices(other, &inner, &columns));
        let lengths =
            [product.lengths(batch.len()), self.lengths(&rows), other.lengths(&columns)].concat();
        let value = if lengths.is_empty() { product.item() } else { product.shaped(&lengths) };
        Self { value, labels: [batch, rows, columns].concat() }
    }
}

fn takes_diagonal_or_broadcasts(cx: &Context) -> bool {
    let equation = cx.text("equation").unwrap_or_default().replace(' ', "");
    let terms = equation.split("->").next().unwrap_or_default().split(',');
    let mut seen: Vec<(char, usize, Option<i64>)> = Vec::new();
    for (input, term) in terms.enumerate() {
        let shape = cx.shape(input).unwrap_or_default();
        let (front, back) = term.split_once("...").unwrap_or((term, ""));
        let from_front = front.chars().zip(shape);
        for (label, length) in from_front.chain(back.chars().rev().zip(shape.iter().rev())) {
            let clashes = |&(other, of, known): &(char, usize, Option<i64>)| {
                let differs = known.zip(length.known()).is_some_and(|(a, b)| a != b);
                other == label && (of == input || differs)
            };
            if seen.iter().any(clashes) {
                return true;
            }
            seen.push((label, input, length.known()));
        }
    }
    false
}
