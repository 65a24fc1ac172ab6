//! The geometry of a sparse layer, as spconv's exporters state it.

use trtmend_contract::Value;
use trtmend_ir::builder::Expr;
use trtmend_ir::graph::Node;
use trtmend_operators::sparse_sites::Settings;

/// A plane is a volume of depth 1.
#[derive(Clone, PartialEq)]
pub struct Layer {
    grid: Vec<i64>,
    kernel: [i64; 3],
    stride: [i64; 3],
    padding: [i64; 3],
    dilation: [i64; 3],
    output_padding: [i64; 3],
    is_transposed: bool,
    pub is_submanifold: bool,
}

/// Keeps the arithmetic here from overflowing. The operators have stricter limits.
const LARGEST: i64 = 1 << 24;

impl Layer {
    /// The names are those of the grid's shape, the kernel, the output padding and the transposition.
    pub fn read(
        node: &Node,
        batch: i64,
        [shape, kernel, extra, transposed]: [&str; 4],
    ) -> Result<Self, String> {
        let axes = node.ints(shape).map_or(0, <[_]>::len);
        let list = |name: &str, neutral: i64| match node.ints(name) {
            Some(it)
                if it.len() == axes
                    && (1..=3).contains(&axes)
                    && it.iter().all(|it| (neutral..=LARGEST).contains(it)) =>
            {
                Ok(std::array::from_fn(|axis| {
                    (axis + axes).checked_sub(3).map_or(neutral, |at| it[at])
                }))
            }
            None if name == extra => Ok([0; 3]),
            _ => Err(format!("its `{name}` is not a fitting number for each of 1 to 3 axes")),
        };
        let mut layer = Self {
            grid: [&[batch.clamp(0, LARGEST)][..], &list(shape, 1)?].concat(),
            kernel: list(kernel, 1)?,
            stride: list("stride", 1)?,
            padding: list("padding", 0)?,
            dilation: list("dilation", 1)?,
            output_padding: list(extra, 0)?,
            is_transposed: node.flag(transposed),
            is_submanifold: node.flag("subm"),
        };
        if layer.is_submanifold {
            layer.padding =
                std::array::from_fn(|axis| layer.kernel[axis] / 2 * layer.dilation[axis]);
            (layer.stride, layer.is_transposed) = ([1; 3], false);
        }
        Ok(layer)
    }

    fn extent(&self, axis: usize) -> i64 {
        (self.kernel[axis] - 1) * self.dilation[axis]
    }

    pub fn output_grid(&self) -> Vec<i64> {
        let length = |axis: usize| {
            let (input, stride, padding) =
                (self.grid[axis + 1], self.stride[axis], self.padding[axis]);
            match self.is_transposed {
                _ if self.is_submanifold => input,
                true => {
                    (input - 1) * stride - 2 * padding
                        + self.kernel[axis]
                        + self.output_padding[axis]
                }
                false => (input + 2 * padding - self.extent(axis) - 1).div_euclid(stride) + 1,
            }
        };
        vec![self.grid[0], length(0), length(1), length(2)]
    }

    /// The most cells in a row that a run of so many inputs reaches, along each axis.
    pub fn spread(&self, runs: [i64; 3]) -> [i64; 3] {
        std::array::from_fn(|axis| {
            match self.is_transposed {
                true => (runs[axis] - 1) * self.stride[axis] + self.extent(axis) + 1,
                false => (runs[axis] - 1 + self.extent(axis)) / self.stride[axis] + 1,
            }
            .min(LARGEST)
        })
    }

    /// A capacity that cannot overflow, if each of `count` sites has spread so far.
    pub fn room<'b>(&self, count: Expr<'b>, spread: [i64; 3]) -> Expr<'b> {
        let product = |it: &[i64]| {
            it.iter().fold(1, |all: i64, &it| all.saturating_mul(it).clamp(0, i32::MAX.into()))
        };
        let capacity = (count * product(&spread)).min(product(&self.output_grid()));
        count.builder.ints(&[0]).cast(trtmend_ir::graph::Element::Int32).expand(capacity)
    }

    /// Of `SparseTable`. An inverse one looks from the outputs of this layer back to its inputs.
    pub fn table(&self, is_inverse: bool) -> Vec<(&'static str, Value)> {
        let (names, grid) =
            (Settings::NAMES, if is_inverse { self.output_grid() } else { self.grid.clone() });
        let lists = [
            (names.kernel, self.kernel),
            (names.stride, self.stride),
            (names.padding, self.padding),
            (names.dilation, self.dilation),
        ];
        let others = [
            (names.grid, grid[..].into()),
            (names.transposed, i64::from(self.is_transposed != is_inverse).into()),
        ];
        lists.into_iter().map(|(name, it)| (name, it[..].into())).chain(others).collect()
    }

    /// Of `SparseSites`.
    pub fn sites(&self) -> Vec<(&'static str, Value)> {
        [self.table(false), vec![(Settings::NAMES.output_grid, self.output_grid()[..].into())]]
            .concat()
    }
}

/// Coordinates of `axes` axes after the item's number, with zeros for those that a volume has before them.
pub fn as_volume(coordinates: Expr, axes: usize) -> Expr {
    let (b, first) = (coordinates.builder, coordinates.part(1, 0, 1));
    let zeros = vec![first.zero().expand(first.shape()); 3 - axes];
    if axes == 3 {
        coordinates
    } else {
        b.join(1, &[&[first], &zeros[..], &[coordinates.part(1, 1, 4)]].concat())
    }
}

pub fn from_volume(sites: Expr, axes: usize) -> Expr {
    let columns: Vec<_> = [0].into_iter().chain(4 - axes as i64..4).collect();
    if axes == 3 { sites } else { sites.gather(1, sites.builder.ints(&columns)) }
}

/// The inputs of `SparseConv`, from a weight of (outputs, taps along each axis, inputs).
pub fn operands<'b>(
    features: Expr<'b>,
    table: Expr<'b>,
    weight: Expr<'b>,
    bias: Option<Expr<'b>>,
) -> Option<[Expr<'b>; 5]> {
    let (b, dims) = (features.builder, weight.fact().dims()?);
    let (&[outputs, ref taps @ .., inputs], zeros) =
        (&dims[..], |shape: &[i64]| b.floats(&[0.0]).cast_like(weight).expand(b.ints(shape)))
    else {
        return None;
    };
    let weight = weight.reshape(b.ints(&[outputs, taps.iter().product(), inputs]));
    Some([features, table, weight, bias.unwrap_or_else(|| zeros(&[outputs])), zeros(&[1, outputs])])
}
