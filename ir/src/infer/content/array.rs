use crate::graph::Tensor;
use crate::infer::{Fact, Scalar};

/// A small value's elements, in row-major order.
pub struct Array {
    pub dims: Vec<i64>,
    pub scalars: Vec<Scalar>,
}

impl Array {
    /// Unknown integers take part, so that a shape with one unknown length keeps its others.
    pub fn of(fact: &Fact) -> Option<Self> {
        let integers = || Some(fact.integers()?.into_iter().map(Scalar::Int).collect());
        Some(Self { scalars: fact.scalars().or_else(integers)?, dims: fact.dims()? })
    }

    /// `None` if `position` is out of bounds.
    pub fn at(&self, position: &[i64]) -> Option<Scalar> {
        let step = |offset: i64, (&index, &length): (&i64, &i64)| {
            (0..length).contains(&index).then(|| offset * length + index)
        };
        let offset = position.iter().zip(&self.dims).try_fold(0, step)?;
        self.scalars.get(offset as usize).cloned()
    }

    /// The element that broadcasting puts at `position` of a larger array.
    pub fn broadcast_at(&self, position: &[i64]) -> Option<Scalar> {
        let own_axes = position.get(position.len().checked_sub(self.dims.len())?..)?;
        let own =
            own_axes.iter().zip(&self.dims).map(|(&at, &length)| if length == 1 { 0 } else { at });
        self.at(&own.collect::<Vec<_>>())
    }

    /// The elements of an array of shape `dims`, given the one at each position.
    pub fn generate(
        dims: &[i64],
        mut element: impl FnMut(&mut Vec<i64>) -> Option<Scalar>,
    ) -> Option<Vec<Scalar>> {
        let mut position = Vec::new();
        let at = |offset: usize| {
            position.resize(dims.len(), 0);
            let mut rest = offset as i64;
            for (index, length) in position.iter_mut().zip(dims).rev() {
                (*index, rest) = (rest % length, rest / length);
            }
            element(&mut position)
        };
        (0..Tensor::volume(dims)?).map(at).collect()
    }
}
