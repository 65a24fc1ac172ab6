use trtmend_device::{Global, Kernel, kernel, thread_x};

use crate::fixed_shape_unique::kernel::Parameters;

trtmend_device::module!();

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Groups {
    /// As all of `FixedShapeUnique`'s kernels have left it.
    pub sorted: Parameters,
    /// Filled with -1.
    pub inverse: Global<u32>,
    pub counts: Global<u32>,
}

pub const NUMBER: Kernel<Groups> = kernel!(unique_number(Groups) = number);

/// A thread writes the count of one group, and the group of one sorted row.
#[inline(always)]
unsafe fn number(Groups { sorted, inverse, counts }: &Groups) {
    let position = thread_x();
    if position >= sorted.length {
        return;
    }
    // SAFETY: only the starts of groups and the numbers of kept rows are read, and no two of the
    // latter are equal.
    unsafe {
        let (kept, groups) = (sorted.kept.load(), sorted.marked.totals.load());
        let start = |group| if group < groups { sorted.marked.rows.at(group).load() } else { kept };
        counts.at(position).store(start(position + 1) - start(position));
        if position < kept {
            let (mut group, mut beyond) = (0, groups);
            while beyond - group > 1 {
                let middle = (group + beyond) / 2;
                if start(middle) <= position { group = middle } else { beyond = middle }
            }
            inverse.at(sorted.order().at(position).load()).store(group);
        }
    }
}
