//! A batch of rows, and its division among blocks.

use trtmend_kernels::voxels::sort::TILE;
use trtmend_kernels::voxels::{Chunks, MOST_CHUNKS};

use super::{blocks, divisor};
use crate::cuda::Geometry;
use crate::error::Result;
use crate::tensor::{Tensor, count};

/// The lengths of a (batch, rows, columns) tensor. A matrix is a batch of one.
#[derive(Clone, Copy)]
pub struct Rows {
    pub items: u32,
    pub per_item: u32,
    pub total: u32,
    pub columns: u32,
}

impl Rows {
    pub fn of(tensor: &Tensor) -> Result<Self> {
        let (shape, rank) = (&tensor.shape, tensor.shape.len());
        Ok(Self {
            items: count("items in the batch", &shape[..rank - 2])?,
            per_item: count("rows", &shape[rank - 2..rank - 1])?,
            total: count("rows in the batch", &shape[..rank - 1])?,
            columns: count("columns", &shape[rank - 1..])?,
        })
    }

    /// No fewer than the chunks of an item of this or any smaller size.
    pub(super) fn most_chunks(self) -> u32 {
        self.per_item.div_ceil(TILE).clamp(1, MOST_CHUNKS)
    }

    pub(super) fn chunks(self) -> Chunks {
        let rows_per_chunk = self.per_item.div_ceil(MOST_CHUNKS).max(1).next_multiple_of(TILE);
        let per_item = divisor(self.per_item.div_ceil(rows_per_chunk));
        Chunks { rows_per_item: self.per_item, rows_per_chunk, per_item }
    }

    pub(super) fn block_for_each_chunk(self) -> Geometry {
        blocks(self.items * self.chunks().per_item.get(), 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn chunks_cover_the_rows_and_fit_the_workspace() {
        for length in [0, 1, TILE, TILE + 1, TILE * MOST_CHUNKS + 1, 1_000_000, i32::MAX as u32] {
            let rows = Rows { items: 1, per_item: length, total: length, columns: 1 };
            let Chunks { rows_per_chunk, per_item, .. } = rows.chunks();
            assert!(per_item.get() <= rows.most_chunks(), "{length}");
            assert!(per_item.get() * rows_per_chunk >= length, "{length}");
        }
    }
}
