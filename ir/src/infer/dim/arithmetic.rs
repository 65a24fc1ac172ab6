//! Sums, products and quotients of [`Dim`]s.

use std::collections::BTreeMap;
use std::ops::{Add, Mul, Sub};

use super::{Dim, Term};

/// Larger polynomials decide nothing in practice, and repeated products would grow without bound.
const MOST_TERMS: usize = 8;
const HIGHEST_DEGREE: usize = 8;

impl Dim {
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

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::infer::dim::Symbol;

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
                let unknowns = [
                (Dim::stated_within((0, 5)), a),
                (Dim::some_length(), b),
                (Dim::some_integer(), c),
            ];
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
