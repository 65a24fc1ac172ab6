use trtmend_ir::infer::Dim;

use super::repairs;
use crate::engine::{
    About, Context, Evidence, Example, Grade, Harm, Outcome, Patch, Releases, Restriction, axis_of,
};
use crate::rules::lower::data_dependent::Rows;

repairs! {
    About {
        name: "long-scatter",
        grade: Grade::Exact,
        why: "TensorRT's ScatterElements takes no more indices than its data has elements.",
        doc: "It becomes a ScatterND into the flattened data. Of several values for one place, any may win.",
    },
    MORE_INDICES => scatter_flat,
}

const MORE_INDICES: Restriction = Restriction {
    name: "more-indices-than-elements",
    ops: &["Scatter", "ScatterElements"],
    applies: |cx| {
        let is_longer = |(data, indices): (&Dim, &Dim)| {
            data.known().zip(indices.known()).is_some_and(|(data, indices)| indices > data)
        };
        let shapes = cx.shape(0).zip(cx.shape(1)).filter(|_| cx.reduction().is_none());
        shapes.is_some_and(|(data, indices)| data.iter().zip(indices).any(is_longer))
    },
    harm: Harm::Rejected {
        cause: "its indices are longer than its data on an axis",
        remedy: "Use ScatterND instead.",
    },
    releases: Releases::All,
    evidence: Evidence::Run,
    example: Example {
        opset: 17,
        graph: r"
g (float[2] x, int64[3] at) => (float[2] y)
<float[3] marks = {7, 7, 7}> {
    y = ScatterElements(x, at, marks)
}",
    },
};

fn scatter_flat(cx: &Context) -> Outcome {
    let ([data, indices, updates], (_, rank)) = (cx.leading()?, cx.ranked()?);
    let rows = Rows::of_elements(data, indices, axis_of(cx.int("axis").unwrap_or(0), rank)?, rank);
    let placed = data.ravel().place(rows.row, updates).reshape(data.shape());
    Ok(Patch::new([placed], "became a ScatterND"))
}
