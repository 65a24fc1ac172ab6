//! Integers that may be known only at run time, such as `batch * 3`.

mod arithmetic;
mod bounds;

use std::fmt;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::graph::ValueId;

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

    /// `first` and `stride`, if this is `first + stride * trip` for the iteration number `input`.
    pub fn by_trip(&self, input: ValueId) -> Option<(Self, i64)> {
        let (terms, trip) = (self.terms(), Symbol::Trip(input));
        let mut moving = terms.iter().filter(|(symbols, _)| symbols.contains(&trip));
        let (symbols, stride) = moving.next()?;
        (symbols.len() == 1 && moving.next().is_none())
            .then(|| (self - &(&Self::trip(input) * &(*stride).into()), *stride))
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

    fn terms(&self) -> Rc<[Term]> {
        match self {
            Self::Known(0) => Rc::new([]),
            Self::Known(value) => Rc::new([(Vec::new(), *value)]),
            Self::Symbolic(terms) => terms.clone(),
        }
    }
}

impl From<i64> for Dim {
    fn from(value: i64) -> Self {
        Self::Known(value)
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
