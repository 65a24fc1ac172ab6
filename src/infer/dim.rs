//! Integers that may be known only at run time, such as `batch * 3`.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Add, Mul, Sub};
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::graph::ValueId;

/// Larger polynomials decide nothing in practice, and repeated products would grow without bound.
const MOST_TERMS: usize = 8;
const HIGHEST_DEGREE: usize = 8;

/// A polynomial over unknown integers. Equal `Dim`s are equal at run time; others may be too.
///
/// Every operation is total: what cannot be represented becomes a new unknown.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Dim {
    Known(i64),
    Symbolic(Rc<[Term]>),
}

/// A sorted product of symbols, and its factor.
type Term = (Vec<Symbol>, i64);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Symbol {
    Unknown {
        id: u64,
        is_length: bool,
        /// The least and the most that the user's bounds allow.
        stated: (i64, i64),
    },
    /// The iteration number of the Loop whose body has this input.
    Trip(ValueId),
    /// How many elements of `mask` are not zero.
    Count { mask: ValueId, at_most: Dim },
}

impl Dim {
    /// A new unknown that is at least 0.
    pub fn some_length() -> Self {
        Self::unknown(true, (0, i64::MAX))
    }

    /// A new unknown of either sign.
    pub fn some_integer() -> Self {
        Self::unknown(false, (i64::MIN, i64::MAX))
    }

    /// A new length, which the user's bounds keep from `least` to `most`.
    pub fn stated_within((least, most): (i64, i64)) -> Self {
        Self::unknown(true, (least.max(0), most))
    }

    fn unknown(is_length: bool, stated: (i64, i64)) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let id = NEXT_ID.fetch_add(1, Ordering::Relaxed);
        Self::symbol(Symbol::Unknown { id, is_length, stated })
    }

    /// How many of the `size` elements of `mask` are not zero.
    pub fn count_of(mask: ValueId, size: Self) -> Self {
        Self::symbol(Symbol::Count { mask, at_most: size })
    }

    /// The iteration number that a Loop's body gets as `input`.
    pub fn trip(input: ValueId) -> Self {
        Self::symbol(Symbol::Trip(input))
    }

    pub fn depends_on_trip(&self) -> bool {
        self.terms().iter().flat_map(|(symbols, _)| symbols).any(|it| matches!(it, Symbol::Trip(_)))
    }

    fn symbol(symbol: Symbol) -> Self {
        Self::Symbolic(Rc::new([(vec![symbol], 1)]))
    }

    /// The mask that this counts, and how many elements it has.
    fn count(&self) -> Option<(ValueId, &Self)> {
        let Self::Symbolic(terms) = self else { return None };
        let [(symbols, 1)] = &terms[..] else { return None };
        let [Symbol::Count { mask, at_most }] = &symbols[..] else { return None };
        Some((*mask, at_most))
    }

    pub fn counted_mask(&self) -> Option<ValueId> {
        Some(self.count()?.0)
    }

    /// Whether this is seen to be a count that never exceeds `length`.
    pub fn is_count_within(&self, length: &Self) -> bool {
        self.count().is_some_and(|(_, at_most)| (length - at_most).is_at_least(0))
    }

    pub fn known(&self) -> Option<i64> {
        if let Self::Known(value) = self { Some(*value) } else { None }
    }

    pub fn is(&self, value: i64) -> bool {
        self.known() == Some(value)
    }

    /// A number that this is never below, if one follows from lengths being at least 0.
    pub fn lower_bound(&self) -> Option<i64> {
        self.terms().iter().try_fold(0, |bound, (symbols, factor)| match symbols[..] {
            [] => Some(*factor),
            _ => (*factor > 0
                && !symbols
                    .iter()
                    .any(|it| matches!(it, Symbol::Unknown { is_length: false, .. })))
            .then_some(bound),
        })
    }

    /// The least and the most that this is if `--min-shapes` and `--max-shapes` hold; the extremes of
    /// `i64` if there is no such bound. A rule that uses this must say that it relies on them.
    pub fn stated_range(&self) -> (i64, i64) {
        let of_symbol = |symbol: &Symbol| match symbol {
            Symbol::Unknown { stated, .. } => *stated,
            Symbol::Trip(_) => (0, i64::MAX),
            Symbol::Count { at_most, .. } => (0, at_most.stated_range().1),
        };
        let real = |bound: i64| match bound {
            i64::MIN => f64::NEG_INFINITY,
            i64::MAX => f64::INFINITY,
            _ => bound as f64,
        };
        let multiply = |(a, b): (f64, f64), (c, d): (i64, i64)| {
            let corners = [a * real(c), a * real(d), b * real(c), b * real(d)]
                .map(|it| if it.is_nan() { 0.0 } else { it });
            (
                corners.into_iter().fold(f64::INFINITY, f64::min),
                corners.into_iter().fold(f64::NEG_INFINITY, f64::max),
            )
        };
        let of_term = |(symbols, factor): &Term| {
            symbols.iter().map(of_symbol).fold((*factor as f64, *factor as f64), multiply)
        };
        let (least, most) = self
            .terms()
            .iter()
            .map(of_term)
            .fold((0.0, 0.0), |sum, term| (sum.0 + term.0, sum.1 + term.1));
        // Beyond this, floats skip integers.
        let is_exact = |bound: f64| bound.abs() < (1i64 << 52) as f64;
        (
            if is_exact(least) { least as i64 } else { i64::MIN },
            if is_exact(most) { most as i64 } else { i64::MAX },
        )
    }

    pub fn is_at_least(&self, value: i64) -> bool {
        self.lower_bound().is_some_and(|bound| bound >= value)
    }

    /// `self / divisor`, if that is seen to leave no remainder.
    pub fn divide_exactly(&self, divisor: &Self) -> Option<Self> {
        if self == divisor && !self.is(0) {
            return Some(Self::Known(1));
        }
        let [(divisor_symbols, divisor_factor)] = &divisor.terms()[..] else { return None };
        let divide = |(symbols, factor): &Term| {
            let mut symbols = symbols.clone();
            for symbol in divisor_symbols {
                symbols.remove(symbols.iter().position(|it| it == symbol)?);
            }
            (factor.checked_rem(*divisor_factor)? == 0).then(|| (symbols, factor / divisor_factor))
        };
        Self::from_terms(self.terms().iter().map(divide))
    }

    /// `floor(self / divisor)` for a positive divisor, as a length.
    pub fn divide_length(&self, divisor: i64) -> Self {
        match self {
            Self::Known(value) if divisor > 0 => Self::Known(value.div_euclid(divisor)),
            _ => self.divide_exactly(&divisor.into()).unwrap_or_else(|| {
                let (least, most) = self.stated_range();
                let divide = |bound: i64| {
                    if bound == i64::MAX { bound } else { bound.div_euclid(divisor.max(1)) }
                };
                Self::stated_within((divide(least), divide(most)))
            }),
        }
    }

    pub fn product<'a>(dims: impl IntoIterator<Item = &'a Self>) -> Self {
        dims.into_iter().fold(Self::Known(1), |product, dim| &product * dim)
    }

    fn terms(&self) -> Rc<[Term]> {
        match self {
            Self::Known(0) => Rc::new([]),
            Self::Known(value) => Rc::new([(Vec::new(), *value)]),
            Self::Symbolic(terms) => terms.clone(),
        }
    }

    /// The sum of `terms` in canonical form; `None` if one is, or if the sum is too large.
    fn from_terms(terms: impl Iterator<Item = Option<Term>>) -> Option<Self> {
        let mut sum = BTreeMap::<_, i64>::new();
        for term in terms {
            let (symbols, factor) = term.filter(|(symbols, _)| symbols.len() <= HIGHEST_DEGREE)?;
            let total = sum.entry(symbols).or_default();
            *total = total.checked_add(factor)?;
        }
        let terms: Vec<Term> = sum.into_iter().filter(|(_, factor)| *factor != 0).collect();
        match &terms[..] {
            [] => Some(Self::Known(0)),
            [(symbols, factor)] if symbols.is_empty() => Some(Self::Known(*factor)),
            _ => (terms.len() <= MOST_TERMS).then(|| Self::Symbolic(terms.into())),
        }
    }
}

impl From<i64> for Dim {
    fn from(value: i64) -> Self {
        Self::Known(value)
    }
}

impl Add for &Dim {
    type Output = Dim;

    fn add(self, other: &Dim) -> Dim {
        let sum = match (self, other) {
            (Dim::Known(left), Dim::Known(right)) => left.checked_add(*right).map(Dim::Known),
            _ => Dim::from_terms(self.terms().iter().chain(&*other.terms()).cloned().map(Some)),
        };
        sum.unwrap_or_else(Dim::some_integer)
    }
}

impl Sub for &Dim {
    type Output = Dim;

    fn sub(self, other: &Dim) -> Dim {
        self + &(other * &Dim::Known(-1))
    }
}

impl Mul for &Dim {
    type Output = Dim;

    fn mul(self, other: &Dim) -> Dim {
        let multiply = |left: &Term, right: &Term| {
            let mut symbols = [&left.0[..], &right.0[..]].concat();
            symbols.sort_unstable();
            Some((symbols, left.1.checked_mul(right.1)?))
        };
        let product = match (self, other) {
            (Dim::Known(left), Dim::Known(right)) => left.checked_mul(*right).map(Dim::Known),
            _ => {
                let (lefts, rights) = (self.terms(), other.terms());
                let pairs =
                    lefts.iter().flat_map(|left| rights.iter().map(move |right| (left, right)));
                Dim::from_terms(pairs.map(|(left, right)| multiply(left, right)))
            }
        };
        product.unwrap_or_else(Dim::some_integer)
    }
}

impl fmt::Display for Dim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Known(value) => write!(f, "{value}"),
            Self::Symbolic(_) => f.write_str("?"),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    /// The value of `dim` when each of `unknowns` has the paired value; `None` if it has others.
    fn evaluate(dim: &Dim, unknowns: &[(Dim, i64)]) -> Option<i64> {
        let value_of = |symbol: &Symbol| {
            unknowns
                .iter()
                .find(|(dim, _)| dim.terms()[0].0 == [symbol.clone()])
                .map(|(_, value)| *value)
        };
        let term = |(symbols, factor): &Term| {
            symbols.iter().map(value_of).product::<Option<i64>>().map(|product| product * factor)
        };
        dim.terms().iter().map(term).sum()
    }

    proptest! {
            #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

            #[test]
            fn agrees_with_integer_arithmetic(
                (a, b, c, constant) in (0..6i64, 0..6i64, -5..6i64, -4..5i64),
                steps in prop::collection::vec((0..4, 0..99usize, 0..99usize), 1..5),
            ) {
                let unknowns = [(Dim::stated_within((0, 5)), a), (Dim::some_length(), b), (Dim::some_integer(), c)];
                let mut pool = [&unknowns[..], &[(constant.into(), constant)]].concat();
                for (operation, left, right) in steps {
                    let ((x, m), (y, n)) = (&pool[left % pool.len()], &pool[right % pool.len()]);
                    let (dim, expected) = match (operation, x.divide_exactly(y)) {
                        (0, Some(quotient)) if *n != 0 => (quotient, m / n),
                        (1, _) => (x - y, m - n),
                        (2, _) => (x * y, m * n),
                        _ => (x + y, m + n),
                    };
                    prop_assert!(evaluate(&dim, &unknowns).is_none_or(|value| value == expected));
                    let (least, most) = dim.stated_range();
    prop_assert!((least..=most).contains(&expected));
    prop_assert!(dim.lower_bound().is_none_or(|bound| bound <= expected));
                    pool.push((dim, expected));
                }
            }
        }

    #[test]
    fn cancels_common_factors() {
        let (batch, points) = (Dim::some_length(), Dim::some_length());
        let rows = &batch * &points;
        assert_eq!((&rows * &36.into()).divide_exactly(&rows), Some(36.into()));
        assert_eq!(&(&batch + &2.into()) - &batch, 2.into());
        assert_eq!(rows.divide_exactly(&2.into()), None);
    }

    #[test]
    fn overflow_becomes_unknown() {
        assert_eq!((&Dim::from(i64::MAX) + &1.into()).known(), None);
        assert_eq!(Dim::from(i64::MIN).divide_exactly(&(-1).into()), None);
    }
}
