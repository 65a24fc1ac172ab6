//! How small and how large a [`Dim`] can be.

use super::{Dim, Symbol, Term};

impl Dim {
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
}
