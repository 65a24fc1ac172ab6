//! A batch of rows, and its division among blocks.

pub mod kernel;

use kernel::{Chunks, MOST_CHUNKS, TILE};
use trtmend_device::THREADS;

use crate::launch::{Geometry, Result, Tensor, count, divisor};

/// The lengths of a (batch, rows, columns) tensor. A matrix is a batch of one.
#[derive(Clone, Copy, Debug)]
pub struct Rows {
    /// The length of the batch.
    pub items: u32,
    /// The rows of one item.
    pub per_item: u32,
    /// The rows of all items.
    pub total: u32,
    /// The length of a row.
    pub columns: u32,
}

impl Rows {
    /// For a tensor of at least two axes. Fails if a count is too large for an `i32`.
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
    pub(crate) fn most_chunks(self) -> u32 {
        self.per_item.div_ceil(TILE).clamp(1, MOST_CHUNKS)
    }

    pub(crate) fn chunks(self) -> Chunks {
        let rows_per_chunk = self.per_item.div_ceil(MOST_CHUNKS).max(1).next_multiple_of(TILE);
        let per_item = divisor(self.per_item.div_ceil(rows_per_chunk));
        Chunks { rows_per_item: self.per_item, rows_per_chunk, per_item }
    }

    pub(crate) fn block_for_each_chunk(self) -> Geometry {
        Geometry::blocks(self.items * self.chunks().per_item.get(), THREADS)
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
