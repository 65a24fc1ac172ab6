//! A tensor whose shape changes from trip to trip, kept as the formula for its elements.

use std::ops::{Add, Sub};
use std::rc::Rc;

use trtmend_ir::builder::Expr;
use trtmend_ir::infer::{Dim, FAR};

const TILE: i64 = 64;

/// A length, or a number that goes into one.
#[derive(Clone)]
pub struct Length<'b> {
    /// An int64 vector of one element.
    pub value: Expr<'b>,
    /// Shows where terms cancel, as in `size + (8 - size)`.
    formula: Dim,
    /// Whether it is the same on every trip.
    pub is_steady: bool,
    /// A steady length that this never exceeds.
    pub bound: Option<Expr<'b>>,
}

impl<'b> Length<'b> {
    pub fn new(value: Expr<'b>, is_steady: bool) -> Self {
        let formula = value.fact().integers().and_then(|mut it| it.pop());
        Self::of(value, formula.unwrap_or_else(Dim::some_integer), is_steady)
    }

    fn of(value: Expr<'b>, formula: Dim, is_steady: bool) -> Self {
        let known = formula.known().map(|number| value.builder.ints(&[number]));
        let (value, is_steady) = (known.unwrap_or(value), is_steady || known.is_some());
        Self { value, formula, is_steady, bound: is_steady.then_some(value) }
    }

    pub fn known(&self) -> Option<i64> {
        self.formula.known()
    }
}

impl Add for Length<'_> {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        let is_steady = self.is_steady && other.is_steady;
        Self::of(self.value + other.value, &self.formula + &other.formula, is_steady)
    }
}

impl Sub for Length<'_> {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        let is_steady = self.is_steady && other.is_steady;
        Self::of(self.value - other.value, &self.formula - &other.formula, is_steady)
    }
}

/// For each axis, a vector of the positions to read, or `None` for the whole of a steady axis.
/// Positions outside the axis are allowed, and give any value.
pub type Places<'b> = Vec<Option<Expr<'b>>>;

#[derive(Clone)]
pub struct Unsized<'b> {
    pub lengths: Vec<Length<'b>>,
    read: Rc<dyn Fn(Places<'b>) -> Expr<'b> + 'b>,
}

impl<'b> Unsized<'b> {
    pub fn new(lengths: Vec<Length<'b>>, read: impl Fn(Places<'b>) -> Expr<'b> + 'b) -> Self {
        Self { lengths, read: Rc::new(read) }
    }

    pub fn read(&self, places: Places<'b>) -> Expr<'b> {
        (self.read)(places)
    }

    pub fn of(tensor: Expr<'b>, rank: usize) -> Self {
        let b = tensor.builder;
        let lengths = tensor.lengths(rank).into_iter().map(|it| Length::new(it, true)).collect();
        Self::new(lengths, move |places| {
            let axes = places.into_iter().enumerate().filter_map(|(axis, it)| Some((axis, it?)));
            axes.fold(tensor, |tensor, (axis, places)| {
                // One more slice leaves something to read on an empty axis.
                let longer = tensor.padded((axis, rank), [b.ints(&[0]), b.ints(&[1])], 0.0);
                longer.gather(axis as i64, places.clamp(0, tensor.length(axis)))
            })
        })
    }

    pub fn filled(lengths: Vec<Length<'b>>, filler: Expr<'b>) -> Self {
        Self::new(lengths.clone(), move |places| {
            let count = |(places, length): (Option<Expr<'b>>, &Length<'b>)| {
                places.map_or(length.value, |it| it.length(0))
            };
            let counts: Vec<_> = places.into_iter().zip(&lengths).map(count).collect();
            filler.expand(filler.builder.concat(&counts))
        })
    }

    pub fn map(self, change: impl Fn(Expr<'b>) -> Expr<'b> + 'b) -> Self {
        Self::new(self.lengths.clone(), move |places| change(self.read(places)))
    }

    /// With `length` on `axis`, where `read` gets the places, and those on that axis spelled out.
    fn along(
        mut lengths: Vec<Length<'b>>,
        (axis, length): (usize, Length<'b>),
        read: impl Fn(Places<'b>, Expr<'b>) -> Expr<'b> + 'b,
    ) -> Self {
        let whole = length.value;
        lengths[axis] = length;
        Self::new(lengths, move |places| {
            let own = places[axis].unwrap_or_else(|| whole.range());
            read(places, own)
        })
    }

    pub fn sliced(self, axis: usize, start: Length<'b>, end: Length<'b>) -> Self {
        let whole = self.lengths[axis].clone();
        let [first, last] =
            [&start, &end].map(|it| it.value.counted_from_front(whole.value).clamp(0, whole.value));
        let is_steady = whole.is_steady && start.is_steady && end.is_steady;
        let mut length = Length::new((last - first).max(0), is_steady);
        let is_cut_off = end.is_steady && end.formula.is_at_least(0) && end.known() < Some(FAR);
        length.bound = length.bound.or(whole.bound).or(is_cut_off.then_some(end.value));
        Self::along(self.lengths.clone(), (axis, length), move |mut places, own| {
            places[axis] = Some(own + first);
            self.read(places)
        })
    }

    pub fn joined(self, axis: usize, next: Self) -> Self {
        let (rank, seam) = (self.lengths.len(), self.lengths[axis].value);
        let better = |(one, other): (&Length<'b>, &Length<'b>)| {
            let worth = |it: &Length| (it.is_steady, it.bound.is_some());
            if worth(other) > worth(one) { other.clone() } else { one.clone() }
        };
        let lengths: Vec<_> = self.lengths.iter().zip(&next.lengths).map(better).collect();
        let total = self.lengths[axis].clone() + next.lengths[axis].clone();
        Self::along(lengths.clone(), (axis, total), move |places, own| {
            // An axis that is steady in one part may not be known to be in the other.
            let read = |part: &Self, own| {
                let spelled = |it: usize| match it == axis {
                    true => Some(own),
                    false => places[it].or_else(|| {
                        (!part.lengths[it].is_steady).then(|| lengths[it].value.range())
                    }),
                };
                part.read((0..rank).map(spelled).collect())
            };
            let (one, other) = (read(&self, own), read(&next, own - seam));
            let is_first = own.less(seam).spread(axis, rank);
            own.builder.select(is_first, one.widened(), other.widened()).cast_like(one)
        })
    }

    pub fn padded(self, axis: usize, [before, after]: [Length<'b>; 2], filler: Expr<'b>) -> Self {
        let (rank, inner, shift) = (self.lengths.len(), self.lengths[axis].clone(), before.value);
        let total = before + inner.clone() + after;
        Self::along(self.lengths.clone(), (axis, total), move |mut places, own| {
            let own = own - shift;
            places[axis] = Some(own);
            let (values, is_inside) = (self.read(places), own.is_index_within(inner.value));
            let filler = filler.cast_like(values.widened());
            own.builder
                .select(is_inside.spread(axis, rank), values.widened(), filler)
                .cast_like(values)
        })
    }

    /// The slices at `indices`, a vector of a steady length.
    pub fn gathered(self, axis: usize, indices: Expr<'b>) -> Self {
        let indices = indices.long().counted_from_front(self.lengths[axis].value);
        let (mut lengths, chosen) = (self.lengths.clone(), Self::of(indices, 1));
        lengths[axis] = chosen.lengths[0].clone();
        Self::new(lengths, move |mut places| {
            places[axis] = Some(chosen.read(vec![places[axis]]));
            self.read(places)
        })
    }

    pub fn squeezed(self, axis: usize) -> Self {
        let mut lengths = self.lengths.clone();
        let only = lengths.remove(axis);
        Self::new(lengths, move |mut places| {
            places.insert(axis, (!only.is_steady).then(|| only.value.builder.ints(&[0])));
            self.read(places).squeeze(&[axis as i64])
        })
    }

    pub fn unsqueezed(self, axis: usize, one: Expr<'b>) -> Self {
        let mut lengths = self.lengths.clone();
        lengths.insert(axis, Length::new(one, true));
        Self::new(lengths, move |mut places| {
            let own = places.remove(axis);
            let values = self.read(places).unsqueeze(&[axis as i64]);
            own.map_or(values, |it| values.gather(axis as i64, it.zero().expand(it.shape())))
        })
    }

    /// Where the first of the largest is, in each matrix of floats on the last two of three axes.
    pub fn place_of_largest(&self, [count, height, width]: [Expr<'b>; 3]) -> Expr<'b> {
        let b = count.builder;
        let [down, across] = [height, width].map(|length| (length + (TILE - 1)) / TILE);
        let step = |tile: Expr<'b>, [best, place]: [Expr<'b>; 2]| {
            // Past the end the last position is repeated, which changes nothing.
            let [rows, columns] = [(tile / across, height), (tile.remainder(across), width)]
                .map(|(it, length)| (it * TILE + b.ints(&[TILE]).range()).min(length - 1));
            let values = self.read(vec![None, Some(rows), Some(columns)]).float().flatten(1);
            let places = (rows.unsqueeze(&[1]) * width + columns).ravel();
            let (value, here) = (values.largest(1), values.place_of_largest(1).squeeze(&[1]));
            let here = places.gather(0, here);
            let wins = value.greater(best).or(value.equal(best).and(here.less(place)));
            ([b.select(wins, value, best), b.select(wins, here, place)], [])
        };
        let initial = [b.scalar(f32::NEG_INFINITY), b.scalar(0)].map(|it| it.expand(count));
        b.repeat((down * across).item(), initial, step).0[1]
    }
}
