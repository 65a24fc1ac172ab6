//! Finds the two clouds behind a matrix of squared distances, however its algebra is arranged.
//!
//! The matrix is expanded into a sum of inner products. It is one of distances if that sum is a
//! multiple of `q.q - 2 q.p + p.p`, for the same queries and points throughout.

use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Element;
use trtmend_ir::infer::{Cut, Dim, RESHAPES, Scalar, reduced_axes};
use trtmend_ir::matching::Term;

use super::distance::base_of_square;

/// No spelling of a distance visits more values, and this keeps a search from branching far.
const MOST_STEPS: usize = 32;

#[derive(Clone, Copy, PartialEq)]
enum Axis {
    Batch,
    Queries,
    Points,
    Coordinates,
}

/// A float32 value, and what each of its axes runs over. One of length 1 runs over nothing.
#[derive(Clone)]
pub struct Laid<'a> {
    pub value: Term<'a>,
    axes: Vec<Option<Axis>>,
}

pub struct Pairs<'a> {
    /// (batch, points, coordinates)
    pub points: Expr<'a>,
    /// (batch, queries, coordinates)
    pub queries: Expr<'a>,
    /// What the squared distances are multiplied by.
    pub factor: f64,
    /// Whether they are sums of squared differences, which lose no digits near 0.
    pub are_differences: bool,
}

impl<'a> Laid<'a> {
    /// A matrix, or a batch of them, whose `axis` runs over the points.
    pub fn matrix(value: Term<'a>, axis: usize) -> Option<Self> {
        use Axis::{Batch, Points, Queries};
        let axes: &[Axis] = match (value.fact().rank()?, axis) {
            (2, 0) => &[Points, Queries],
            (2, 1) => &[Queries, Points],
            (3, 1) => &[Batch, Points, Queries],
            (3, 2) => &[Batch, Queries, Points],
            _ => return None,
        };
        Self::new(value, axes.iter().copied().map(Some).collect())
    }

    fn new(value: Term<'a>, axes: Vec<Option<Axis>>) -> Option<Self> {
        let shape = value.shape().filter(|it| it.len() == axes.len())?;
        (value.fact().element? == Element::Float).then_some(())?;
        let axes =
            axes.into_iter().zip(shape.iter()).map(|(it, length)| it.filter(|_| !length.is(1)));
        Some(Self { value, axes: axes.collect() })
    }

    /// An input of the elementwise node that makes this.
    pub fn operand(&self, input: Term<'a>) -> Option<Self> {
        let (own, shape) = (self.value.shape()?, input.shape()?);
        let first = own.len().checked_sub(shape.len())?;
        let mut axes = shape.iter().zip(&own[first..]).zip(&self.axes[first..]);
        axes.all(|((it, own), &axis)| it == own || it.is(1) || axis == Some(Axis::Batch))
            .then_some(())?;
        Self::new(input, self.axes[first..].to_vec())
    }

    /// The same before it was transposed, repeated, sliced whole, or given axes of length 1.
    pub fn unmoved(self) -> Self {
        let values = std::iter::successors(Some(self.clone()), Self::before_move);
        values.take(MOST_STEPS).last().unwrap_or(self)
    }

    fn before_move(&self) -> Option<Self> {
        if let Some([source]) = self.value.made_by(&["Expand", "Tile", "Cast"]) {
            let source = self.operand(source)?;
            return (source.length(Axis::Batch) == self.length(Axis::Batch)).then_some(source);
        }
        if let Some(slice) = self.value.inferred(&["Slice"]) {
            let ([source], shape) = (self.value.made_by(&["Slice"])?, slice.shape(0)?);
            Cut::all(&slice)?.iter().all(|it| it.is_whole(&shape[it.axis])).then_some(())?;
            return self.operand(source);
        }
        if let Some([source]) = self.value.made_by(&["Transpose"]) {
            let mut axes = vec![None; self.axes.len()];
            for (&from, &axis) in
                self.value.inferred(&["Transpose"])?.ints("perm")?.iter().zip(&self.axes)
            {
                *axes.get_mut(usize::try_from(from).ok()?)? = axis;
            }
            return Self::new(source, axes);
        }
        let [source] = self.value.made_by(RESHAPES)?;
        let own = self.value.shape()?;
        let mut long = own.iter().zip(&self.axes).filter(|(length, _)| !length.is(1));
        let axes = source
            .shape()?
            .iter()
            .map(|length| match length.is(1) {
                true => Some(None),
                false => long.next().filter(|it| it.0 == length).map(|it| *it.1),
            })
            .collect::<Option<Vec<_>>>()?;
        long.next().is_none().then(|| Self::new(source, axes))?
    }

    /// The value that this is a constant multiple of, and that constant.
    fn unscaled(self) -> (Self, f64) {
        let inner = |(laid, factor): &(Self, f64)| {
            let (source, by) = match laid.value.made_by(&["Neg"]) {
                Some([source]) => (source, -1.0),
                None => {
                    laid.value.either_way("Mul").find_map(|[it, by]| Some((it, number(by)?)))?
                }
            };
            Some((laid.operand(source)?.unmoved(), factor * by))
        };
        let first = (self.unmoved(), 1.0);
        std::iter::successors(Some(first.clone()), inner).take(MOST_STEPS).last().unwrap_or(first)
    }

    fn position(&self, axis: Axis) -> Option<i64> {
        self.axes.iter().position(|it| *it == Some(axis)).map(|it| it as i64)
    }

    fn length(&self, axis: Axis) -> Option<Dim> {
        self.value.length(self.position(axis)? as usize)
    }

    /// As (batch, rows, coordinates).
    fn cloud(&self, rows: Axis) -> Option<Expr<'a>> {
        let spare: Vec<_> =
            (0..).zip(&self.axes).filter(|it| it.1.is_none()).map(|it| it.0).collect();
        let [rows, columns] = [self.position(rows)?, self.position(Axis::Coordinates)?];
        let order: Vec<_> =
            self.position(Axis::Batch).into_iter().chain(spare).chain([rows, columns]).collect();
        let mut cloud = self.value.expr();
        if !order.is_sorted() {
            cloud = cloud.transpose(&order);
        }
        Some(match order.len() as i64 {
            2 => cloud.unsqueeze(&[0]),
            3 => cloud,
            rank => cloud.squeeze(&(1..rank - 2).collect::<Vec<_>>()),
        })
    }
}

/// The one finite number that a value holds everywhere.
pub fn number(value: Term) -> Option<f64> {
    match value.fill()? {
        Scalar::Float(number) => number.is_finite().then_some(number),
        Scalar::Int(_) => None,
    }
}

impl<'a> Pairs<'a> {
    pub fn of(matrix: &Laid<'a>) -> Option<Self> {
        let mut sum = Sum { are_differences: true, ..Sum::default() };
        sum.add(matrix.clone(), 1.0)?;
        let ([queries, points], [factor, mixed, last]) = (sum.clouds, sum.factors);
        let (queries, points) = (queries?, points?);
        (factor != 0.0 && last == factor && mixed == -2.0 * factor).then_some(())?;
        // Nothing may have been repeated, but one cloud may serve a whole batch of the other.
        let batch = matrix.length(Axis::Batch);
        let has_same = |laid: &Laid, axis| laid.length(axis) == matrix.length(axis);
        (has_same(&queries, Axis::Queries) && has_same(&points, Axis::Points)).then_some(())?;
        let [mut points, mut queries] =
            [points.cloud(Axis::Points)?, queries.cloud(Axis::Queries)?];
        let is_whole =
            |it: Expr| batch.is_none() || it.fact().shape.map(|it| it[0].clone()) == batch;
        if !is_whole(points) || !is_whole(queries) {
            let batch_of =
                |it: Expr<'a>| it.builder.concat(&[it.length(0), it.builder.ints(&[1, 1])]);
            [points, queries] =
                [points.expand(batch_of(queries)), queries.expand(batch_of(points))];
        }
        Some(Self { points, queries, factor, are_differences: sum.are_differences })
    }
}

#[derive(Default)]
struct Sum<'a> {
    /// The queries and the points.
    clouds: [Option<Laid<'a>>; 2],
    /// Of `q.q`, `q.p` and `p.p`.
    factors: [f64; 3],
    are_differences: bool,
    steps: usize,
}

impl<'a> Sum<'a> {
    fn add(&mut self, part: Laid<'a>, factor: f64) -> Option<()> {
        self.steps += 1;
        (self.steps <= MOST_STEPS).then_some(())?;
        let (part, scale) = part.unscaled();
        let (value, factor) = (part.value, factor * scale);
        self.are_differences &= self.steps == 1 && factor == 1.0;
        match value.producer()?.standard_op() {
            op @ ("Add" | "Sub") => {
                let [left, right] = value.made_by(&[op])?;
                self.add(part.operand(left)?, factor)?;
                self.add(part.operand(right)?, if op == "Add" { factor } else { -factor })
            }
            "MatMul" => self.add_matrix_product(&part, factor),
            "ReduceSum" | "ReduceSumSquare" => self.add_squares(&part, factor),
            _ => None,
        }
    }

    fn add_matrix_product(&mut self, product: &Laid<'a>, factor: f64) -> Option<()> {
        let [left, right] = product.value.made_by(&["MatMul"])?;
        let (batch, &[rows, columns]) = product.axes.split_last_chunk()?;
        let laid = |value, last: [_; 2]| Laid::new(value, [batch, &last].concat());
        let inner = Some(Axis::Coordinates);
        self.are_differences = false;
        self.add_product([laid(left, [rows, inner])?, laid(right, [inner, columns])?], factor)
    }

    /// A sum of squares over the coordinates: of one cloud, or of the differences of two.
    fn add_squares(&mut self, total: &Laid<'a>, factor: f64) -> Option<()> {
        let node = total.value.inferred(&["ReduceSum", "ReduceSumSquare"])?;
        let ([terms], [axis]) =
            (total.value.made_by(&[&node.op])?, reduced_axes(&node)?.try_into().ok()?);
        let mut axes = total.axes.clone();
        let kept = usize::from(node.int("keepdims") != Some(0));
        axes.splice(axis..axis + kept, [Some(Axis::Coordinates)]);
        let base =
            Laid::new(if node.op == "ReduceSum" { base_of_square(terms)? } else { terms }, axes)?;
        if base.position(Axis::Queries).and(base.position(Axis::Points)).is_none() {
            return self.add_product([base.clone(), base], factor);
        }
        let base = base.unmoved();
        let [left, right] = base.value.made_by(&["Sub"])?.map(|it| base.operand(it));
        let (left, right) = (left?, right?);
        self.add_product([left.clone(), left.clone()], factor)?;
        self.add_product([left, right.clone()], -2.0 * factor)?;
        self.add_product([right.clone(), right], factor)
    }

    fn add_product(&mut self, sides: [Laid<'a>; 2], mut factor: f64) -> Option<()> {
        let mut kind = 0;
        for side in sides {
            let (side, scale) =
                if self.are_differences { (side.unmoved(), 1.0) } else { side.unscaled() };
            let role = match [Axis::Queries, Axis::Points].map(|it| side.position(it)) {
                [Some(_), None] => 0,
                [None, Some(_)] => 1,
                _ => return None,
            };
            let known = self.clouds[role].get_or_insert_with(|| side.clone());
            (known.value.id == side.value.id && known.axes == side.axes).then_some(())?;
            (kind, factor) = (kind + role, factor * scale);
        }
        self.factors[kind] += factor;
        Some(())
    }
}
