use std::fmt;
use std::rc::Rc;

use super::Dim;
use crate::graph::{Declaration, Element, Number, Tensor};

/// What holds for a value on every run. `None` means unknown.
#[derive(Clone, Debug, Default)]
pub struct Fact {
    pub element: Option<Element>,
    pub shape: Option<Rc<[Dim]>>,
    pub content: Option<Content>,
    /// Whether the type or the rank is only the file's word.
    pub is_declared: bool,
}

#[derive(Clone, Debug)]
pub enum Content {
    /// An initializer or a Constant node.
    Stored(Tensor),
    /// The same on every run, but the model computes it.
    Computed(Tensor),
    /// Integers of which some depend on dynamic axes, as in the result of Shape.
    Symbolic(Rc<[Dim]>),
}

/// One element of a value.
#[derive(Clone, Debug, PartialEq)]
pub enum Scalar {
    Int(Dim),
    Float(f64),
}

impl Fact {
    pub fn new(element: Option<Element>, shape: Option<Vec<Dim>>) -> Self {
        // A negative length is an error at run time, about which there is nothing to know.
        let shape = shape.filter(|dims| dims.len() <= crate::limit::MOST_INFERRED_AXES);
        let shape =
            shape.filter(|dims| dims.iter().all(|dim| dim.known().is_none_or(|it| it >= 0)));
        Self { element, shape: shape.map(Rc::from), ..Self::default() }
    }

    pub fn stored(tensor: &Tensor) -> Self {
        let shape = Some(tensor.dims.iter().map(|&dim| dim.into()).collect());
        let content = Some(Content::Stored(tensor.clone()));
        Self { element: Some(tensor.element), shape, content, is_declared: false }
    }

    /// A model's input. Axes that share a name are not taken to be equal: no runtime need check that.
    pub fn of_input(declared: &Declaration, bounds: impl Fn(usize) -> (i64, i64)) -> Self {
        let dim = |(axis, length): (usize, &Option<i64>)| {
            length.map_or_else(|| Dim::stated_within(bounds(axis)), Dim::Known)
        };
        Self::new(
            declared.element,
            declared.shape.as_ref().map(|dims| dims.iter().enumerate().map(dim).collect()),
        )
    }

    /// The result of a node that cannot be inferred. Exporters record the lengths that they saw
    /// while tracing, and at times an empty shape for an unknown one, so neither is believed.
    pub fn of_opaque(declared: &Declaration) -> Self {
        let rank = declared.shape.as_ref().map(Vec::len).filter(|&rank| rank > 0);
        Self::new(declared.element, rank.map(unknown_shape))
    }

    pub fn rank(&self) -> Option<usize> {
        Some(self.shape.as_ref()?.len())
    }

    /// The shape, if every axis is static.
    pub fn dims(&self) -> Option<Vec<i64>> {
        self.shape.as_ref()?.iter().map(Dim::known).collect()
    }

    pub fn is_stored(&self) -> bool {
        matches!(self.content, Some(Content::Stored(_)))
    }

    pub fn constant(&self) -> Option<&Tensor> {
        match self.content.as_ref()? {
            Content::Stored(tensor) | Content::Computed(tensor) => Some(tensor),
            Content::Symbolic(_) => None,
        }
    }

    pub fn scalars(&self) -> Option<Vec<Scalar>> {
        if let Content::Symbolic(dims) = self.content.as_ref()? {
            return Some(dims.iter().cloned().map(Scalar::Int).collect());
        }

        Some(self.constant()?.numbers()?.into_iter().map(Scalar::from).collect())
    }

    /// The elements of a short integer tensor, with a new unknown for each that is not known.
    pub fn integers(&self) -> Option<Vec<Dim>> {
        if self.content.is_some() {
            return self.scalars()?.into_iter().map(Scalar::into_int).collect();
        }
        let count = Tensor::volume(&self.dims()?).filter(|&count| count <= MOST_SYMBOLIC)?;
        self.element?.is_index().then(|| (0..count).map(|_| Dim::some_integer()).collect())
    }

    /// The elements of a constant integer or bool tensor.
    pub fn ints(&self) -> Option<Vec<i64>> {
        let int = |number| if let Number::Int(value) = number { Some(value) } else { None };
        self.constant()?.numbers()?.into_iter().map(int).collect()
    }

    /// The only element of a constant integer or bool tensor.
    pub fn int(&self) -> Option<i64> {
        if let [value] = self.ints()?[..] { Some(value) } else { None }
    }

    pub fn floats(&self) -> Option<Vec<f64>> {
        let float = |number| if let Number::Float(value) = number { Some(value) } else { None };
        self.constant()?.numbers()?.into_iter().map(float).collect()
    }

    pub fn without_type(&self) -> Self {
        Self { shape: self.shape.clone(), ..Self::default() }
    }

    pub fn without_content(&self) -> Self {
        Self { content: None, ..self.clone() }
    }

    /// The type and shape of a value that is one or the other.
    pub fn either(&self, other: &Self) -> Self {
        let common = |(a, b): (&Dim, &Dim)| if a == b { a.clone() } else { Dim::some_length() };
        let shapes =
            self.shape.as_ref().zip(other.shape.as_ref()).filter(|(a, b)| a.len() == b.len());
        let shape = shapes.map(|(a, b)| a.iter().zip(b.iter()).map(common).collect());
        Self::new(self.element.or(other.element), shape)
    }

    /// Whether the value cannot be as it is declared. An empty shape may stand for an unknown one.
    pub fn refutes(&self, declared: &Declaration) -> bool {
        let stated = declared.shape.as_ref().filter(|shape| !shape.is_empty());
        let differs = |(dim, length): (&Dim, &Option<i64>)| {
            dim.known().zip(*length).is_some_and(|(a, b)| a != b)
        };
        self.element.zip(declared.element).is_some_and(|(a, b)| a != b)
            || self.shape.as_ref().zip(stated).is_some_and(|(shape, stated)| {
                shape.len() != stated.len() || shape.iter().zip(stated).any(differs)
            })
    }

    /// Whether no value can be both.
    pub fn contradicts(&self, other: &Self) -> bool {
        fn differ<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
            a.zip(b).is_some_and(|(a, b)| a != b)
        }
        let dims = |fact: &Self| fact.shape.as_deref().unwrap_or_default().to_vec();
        differ(self.element, other.element)
            || differ(self.rank(), other.rank())
            || dims(self).iter().zip(dims(other)).any(|(a, b)| differ(a.known(), b.known()))
    }
}

/// Symbolic contents are shapes, pads and the like, which are never longer.
pub const MOST_SYMBOLIC: usize = 64;

pub fn unknown_shape(rank: usize) -> Vec<Dim> {
    (0..rank).map(|_| Dim::some_length()).collect()
}

impl From<Number> for Scalar {
    fn from(number: Number) -> Self {
        match number {
            Number::Int(value) => Self::Int(value.into()),
            Number::Float(value) => Self::Float(value),
        }
    }
}

impl Scalar {
    pub fn into_int(self) -> Option<Dim> {
        if let Self::Int(dim) = self { Some(dim) } else { None }
    }

    pub fn number(&self) -> Option<Number> {
        match self {
            Self::Int(dim) => dim.known().map(Number::Int),
            Self::Float(value) => Some(Number::Float(*value)),
        }
    }
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shape = self.shape.as_ref().map(|shape| shape.iter().map(Dim::known).collect());
        Declaration { element: self.element, shape }.fmt(f)
    }
}
