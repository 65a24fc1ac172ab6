use trtmend_kernels::Address;
use trtmend_kernels::voxels::compact::{self, Kept};

use super::{Rows, Scratch};
use crate::cuda::Stream;
use crate::error::Result;

/// Lists the rows that a mask keeps.
pub struct Compaction {
    rows: Rows,
    counts: Address,
    pub kept: Kept,
}

impl Compaction {
    pub fn new(rows: Rows, scratch: &mut Scratch) -> Self {
        let kept = Kept { rows: scratch.words(rows.total), totals: scratch.words(rows.items) };
        Self { rows, counts: scratch.words(rows.items * rows.most_chunks()), kept }
    }

    /// There must be at least one item.
    pub fn run(&self, mask: Address, stream: &Stream) -> Result<()> {
        let Self { rows, counts, kept } = *self;
        let parameters = compact::Parameters { chunks: rows.chunks(), mask, counts, kept };
        stream.launch(&compact::COUNT, rows.block_for_each_chunk(), parameters)?;
        stream.launch(&compact::LIST, rows.block_for_each_chunk(), parameters)
    }
}
