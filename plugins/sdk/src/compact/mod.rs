//! A scan that lists the rows that a mask keeps, in order.

mod kernel;

use trtmend_device::rows::Kept;
use trtmend_device::{Global, Module};

use crate::chunks::Rows;
use crate::launch::{Result, Scratch, Stream};

/// Lists the rows that a mask keeps.
#[derive(Clone, Copy, Debug)]
pub struct Compaction {
    rows: Rows,
    counts: Global<u32>,
    /// Where the list is, once it has run.
    pub kept: Kept,
}

impl Compaction {
    /// For the list of a plan that uses this.
    pub const MODULE: &Module = &kernel::MODULE;

    /// Takes what it needs of the workspace.
    pub fn new(rows: Rows, scratch: &mut Scratch) -> Self {
        let kept = Kept { rows: scratch.take(rows.total), totals: scratch.take(rows.items) };
        Self { rows, counts: scratch.take(rows.items * rows.most_chunks()), kept }
    }

    /// `mask` has a word for each row, not 0 to keep it, or is null to keep them all.
    pub fn run(&self, mask: Global<u32>, stream: &Stream) -> Result<()> {
        let Self { rows, counts, kept } = *self;
        let parameters = kernel::Parameters { chunks: rows.chunks(), mask, counts, kept };
        stream.launch(&kernel::COUNT, rows.block_for_each_chunk(), parameters)?;
        stream.launch(&kernel::LIST, rows.block_for_each_chunk(), parameters)
    }
}
