//! Operators that select elements.

use super::{Shape, as_length, unknown_shape, with_axis};
use crate::infer::{Cut, Dim, Site, axis_from_front};

pub fn slice(site: &Site) -> Shape {
    let mut shape = site.shape(0)?.to_vec();
    let Some(cuts) = Cut::all(site) else { return Some(unknown_shape(shape.len())) };
    cuts.iter().for_each(|cut| shape[cut.axis] = cut.length(&shape[cut.axis]));
    Some(shape)
}

pub fn gather(site: &Site) -> Shape {
    let (data, axis) = (site.shape(0)?, site.axis(0)?);
    Some([&data[..axis], site.shape(1)?, &data[axis + 1..]].concat())
}

pub fn gather_nd(site: &Site) -> Shape {
    let (depth, positions) = site.shape(1)?.split_last()?;
    let indexed = site.int("batch_dims").unwrap_or(0).checked_add(depth.known()?)?;
    Some([positions, site.shape(0)?.get(usize::try_from(indexed).ok()?..)?].concat())
}

pub fn one_hot(site: &Site) -> Shape {
    let mut shape = site.shape(0)?.to_vec();
    let axis = axis_from_front(site.int("axis").unwrap_or(-1), shape.len() + 1)?;
    shape.insert(axis, count(site).unwrap_or_else(Dim::some_length));
    Some(shape)
}

pub fn top_k(site: &Site) -> Shape {
    let k = site.int("k").map(Dim::from).or_else(|| count(site));
    with_axis(site, site.axis(-1)?, |_| k.unwrap_or_else(Dim::some_length))
}

/// The second input as one length.
fn count(site: &Site) -> Option<Dim> {
    site.operand(1)?.integers()?.first().map(as_length)
}

/// Any number of slices along `axis`, or of elements if there is no axis.
pub fn compress(site: &Site) -> Shape {
    match site.int("axis") {
        Some(axis) => with_axis(site, site.axis(axis)?, |_| Dim::some_length()),
        None => Some(unknown_shape(1)),
    }
}

pub fn non_zero(site: &Site) -> Shape {
    // Runtimes disagree about a scalar.
    let rank = site.rank(0).filter(|&rank| rank > 0);
    let count =
        site.input(0).zip(site.shape(0)).map(|(mask, it)| Dim::count_of(mask, Dim::product(it)));
    Some(
        [rank.map(|rank| (rank as i64).into()), count]
            .map(|it| it.unwrap_or_else(Dim::some_length))
            .into(),
    )
}
