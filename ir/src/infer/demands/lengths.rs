//! The ranks and lengths of a node's inputs must fit each other.

use std::slice;

use super::Demands;
use crate::infer::shape::{broadcast, split_lengths};
use crate::infer::{Dim, axis_from_front, is_elementwise};

impl Demands<'_> {
    /// A method here gives `None` as soon as something that it needs is unknown.
    pub(super) fn lengths(&mut self) -> Option<()> {
        let node = self.node;
        match node.standard_op() {
            "Clip" => {}
            "LayerNormalization" | "PRelu" | "RMSNormalization" => self.elementwise(),
            "Expand" => self.broadcast(node.shape(0)?, &node.operand(1)?.integers()?),
            "MatMul" | "MatMulInteger" => self.matmul()?,
            // From opset 29 the inputs need not be matrices.
            "Gemm" if node.opset < 29 => self.gemm()?,
            "Einsum" => self.einsum()?,
            "Concat" => self.concat()?,
            "Reshape" => self.reshape()?,
            "Squeeze" => {
                let shape = node.shape(0)?;
                for axis in node.list("axes", 1).known()? {
                    let length = &shape[axis_from_front(axis, shape.len())?];
                    self.equal(length, &1.into(), "a squeezed length and 1");
                }
            }
            "Split" => {
                let sum = split_lengths(node)?
                    .iter()
                    .try_fold(0i64, |sum, it| sum.checked_add(it.known()?))?;
                self.equal(&sum.into(), &node.shape(0)?[node.axis(0)?], "its parts and the whole");
            }
            "Tile" => self.per_axis(1, 1, "`repeats` and the rank")?,
            "Pad" if node.input(3).is_none() => self.per_axis(1, 2, "`pads` and twice the rank")?,
            "Resize" if node.attribute("axes").is_none() => {
                for position in if node.opset < 11 { 1..2 } else { 2..4 } {
                    self.per_axis(position, 1, "its scales or sizes and the rank");
                }
            }
            "GatherElements" => self.rank(1, node.rank(0)?),
            "Scatter" | "ScatterElements" => {
                self.rank(1, node.rank(0)?);
                self.rank(2, node.rank(0)?);
            }
            "GatherND" | "ScatterND" => {
                let (depth, rank) = (node.shape(1)?.last()?.known()?, node.rank(0)? as i64);
                self.require(depth <= rank, || format!("it indexes {depth} axes of {rank}"));
            }
            "Conv" | "ConvInteger" => self.convolution(1, node.int("group").unwrap_or(1))?,
            "ConvTranspose" => self.convolution(0, 1)?,
            "AveragePool" | "LpPool" | "MaxPool" => {
                // PyTorch exports pools without a batch axis, which can be repaired.
                let wanted = node.ints("kernel_shape")?.len() + 2;
                if node.rank(0)? + 1 != wanted {
                    self.rank(0, wanted);
                }
            }
            "BatchNormalization" | "InstanceNormalization" => {
                let channels = node.shape(0)?.get(1)?;
                for position in 1..node.inputs.len() {
                    let [length] = node.shape(position)? else { return None };
                    self.equal(channels, length, "its input's and its weights' channels");
                }
            }
            "GridSample" => {
                self.rank(1, node.rank(0)?);
                let axes = Dim::from(node.rank(0)? as i64 - 2);
                self.equal(node.shape(1)?.last()?, &axes, "its grid's coordinates and the axes");
            }
            "GRU" | "LSTM" | "RNN" => {
                (0..3).for_each(|position| self.rank(position, 3));
                let [input, weights] = [0, 1].map(|position| node.shape(position)?.get(2));
                self.equal(input?, weights?, "its input's and its weights' features");
            }
            "DepthToSpace" | "RoiAlign" | "SpaceToDepth" => self.rank(0, 4),
            op if node.inputs.len() > 1 && is_elementwise(op) => self.elementwise(),
            _ => {}
        }
        Some(())
    }

    fn elementwise(&mut self) {
        let mut common = Vec::new();
        for shape in self.node.operands().filter_map(|it| it.shape.as_deref()) {
            self.broadcast(&common, shape);
            common = broadcast(&common, shape).unwrap_or_default();
        }
    }

    fn matmul(&mut self) -> Option<()> {
        let (left, right) = (self.node.shape(0)?, self.node.shape(1)?);
        self.require(!left.is_empty() && !right.is_empty(), || "it multiplies a scalar".to_owned());
        let batch = |shape: &[Dim]| shape.len().saturating_sub(2);
        self.equal(left.last()?, right.get(batch(right))?, "the inner lengths");
        self.broadcast(&left[..batch(left)], &right[..batch(right)]);
        Some(())
    }

    fn gemm(&mut self) -> Option<()> {
        let node = self.node;
        (0..2).for_each(|position| self.rank(position, 2));
        let oriented = |position, flag| match node.shape(position)? {
            [rows, columns] if node.flag(flag) => Some((columns, rows)),
            [rows, columns] => Some((rows, columns)),
            _ => None,
        };
        let ((rows, left), (right, columns)) = (oriented(0, "transA")?, oriented(1, "transB")?);
        self.equal(left, right, "the inner lengths");
        let bias = node.shape(2)?;
        self.require(bias.len() <= 2, || "its bias has more than two axes".to_owned());
        self.broadcast(&[rows.clone(), columns.clone()], bias);
        Some(())
    }

    fn einsum(&mut self) -> Option<()> {
        let equation = self.node.text("equation")?.replace(' ', "");
        let mut lengths = [None; 256];
        for (position, term) in equation.split("->").next()?.split(',').enumerate() {
            let shape = self.node.shape(position)?;
            let (before, after) = term.split_once("...").unwrap_or_else(|| {
                self.rank(position, term.len());
                (term, "")
            });
            let ends = before.bytes().zip(shape).chain(after.bytes().rev().zip(shape.iter().rev()));
            for (letter, length) in ends.filter(|it| !it.1.is(1)) {
                let first = lengths[usize::from(letter)].get_or_insert(length);
                self.broadcast(slice::from_ref(first), slice::from_ref(length));
            }
        }
        Some(())
    }

    fn concat(&mut self) -> Option<()> {
        // PyTorch joins an empty vector to a tensor of any shape, and some runtimes follow it.
        let is_judged = |shape: &&[Dim]| !matches!(shape, [length] if length.is(0));
        let shapes = self.node.operands().filter_map(|it| it.shape.as_deref());
        let mut shapes = shapes.filter(is_judged);
        let mut common = shapes.next()?.to_vec();
        let joined = axis_from_front(self.node.int("axis")?, common.len());
        for shape in shapes {
            self.require(shape.len() == common.len(), || "its inputs differ in rank".to_owned());
            for (axis, (common, length)) in common.iter_mut().zip(shape).enumerate() {
                if Some(axis) != joined {
                    self.equal(common, length, "lengths on an axis that it does not join");
                }
                if length.known().is_some() {
                    *common = length.clone();
                }
            }
        }
        Some(())
    }

    fn reshape(&mut self) -> Option<()> {
        let node = self.node;
        let (input, requested) = (node.operand(0)?.dims()?, node.operand(1)?.ints()?);
        let length = |(axis, &length): (usize, &i64)| match length {
            0 if !node.flag("allowzero") => input.get(axis).copied(),
            -1 => Some(1),
            _ => Some(length),
        };
        let wanted =
            requested.iter().enumerate().try_fold(1i64, |all, it| all.checked_mul(length(it)?))?;
        let count = input.iter().try_fold(1i64, |all, &it| all.checked_mul(it))?;
        let fits =
            if requested.contains(&-1) { count.checked_rem(wanted)? == 0 } else { count == wanted };
        self.require(fits, || format!("{count} elements cannot take the shape {requested:?}"));
        Some(())
    }

    /// The vector at `position` must have `each` entries for every axis, unless it is empty.
    fn per_axis(&mut self, position: usize, each: usize, what: &str) -> Option<()> {
        let [length] = self.node.shape(position)? else { return None };
        let wanted = (each * self.node.rank(0)?) as i64;
        (length.known()? > 0).then(|| self.equal(length, &wanted.into(), what))
    }

    /// `axis` of the weights has the input channels of one of `groups`.
    fn convolution(&mut self, axis: usize, groups: i64) -> Option<()> {
        let (input, weights) = (self.node.shape(0)?, self.node.shape(1)?);
        // As for a pool, a missing batch axis can be repaired.
        let is_batched = input.len() + 1 != weights.len();
        self.rank(0, weights.len() - usize::from(!is_batched));
        let channels = weights.get(axis)? * &groups.into();
        self.equal(
            input.get(usize::from(is_batched))?,
            &channels,
            "its input's and its weights' channels",
        );
        Some(())
    }
}
