//! Other ways to count positions, and to write to them.

use trtmend_ir::graph::{Element, Tensor};

use super::spelling;
use crate::engine::NoPatch::NotMine;
use crate::engine::{Context, Outcome, Patch, mine_if};

spelling! {
    INTEGER_RANGE, "float-range", ChangesRounding, integer_range,
    "The builder cannot bound the length of a Range of floats.",
    "A Range of float32 whose start, end and step are whole constants or Casts of integers becomes a
Range of int64 and a Cast. They are the same up to 2^24, beyond which float32 skips integers."
}

spelling! {
    SCATTER_BY_COORDINATES, "scatter-elements", Exact, by_coordinates,
    "The builder rejects this ScatterElements, as it does any with more indices than data.",
    "A ScatterElements without a reduction becomes a ScatterND, with all coordinates of each element."
}

fn integer_range(cx: &Context) -> Outcome {
    let b = cx.b;
    mine_if(cx.standard_op() == "Range" && cx.element(0) == Some(Element::Float))?;
    let whole = |position| {
        if let Some(&[number]) = cx.operand(position)?.floats().as_deref() {
            let is_whole = number.fract() == 0.0 && number.abs() <= f64::from(1 << 24);
            return is_whole.then(|| b.constant(Tensor::int64(&[], &[number as i64])));
        }
        let source = b.value(cx.made_by(cx.input(position)?, "Cast")?.input(0)?);
        source.fact().element?.is_index().then(|| source.long())
    };
    let bounds: Vec<_> = (0..3).map(whole).collect::<Option<_>>().ok_or(NotMine)?;
    Ok(Patch::new([b.op("Range", &bounds, []).float()], "now counts in integers"))
}

fn by_coordinates(cx: &Context) -> Outcome {
    mine_if(cx.standard_op() == "ScatterElements" && cx.reduction().is_none())?;
    let (b, [data, indices, updates]) = (cx.b, cx.leading()?);
    let (axis, rank) = cx.axis(0).zip(cx.rank(0)).ok_or(NotMine)?;
    let coordinate = |along| match along == axis {
        true => indices.long().counted_from_front(data.length(axis)),
        false => indices.positions(along, rank).expand(indices.shape()),
    };
    let places = b.stack(rank as i64, &(0..rank).map(coordinate).collect::<Vec<_>>());
    Ok(Patch::new([b.op("ScatterND", &[data, places, updates], [])], "became a ScatterND"))
}
