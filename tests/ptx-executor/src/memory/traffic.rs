//! What one warp-level request costs the memory system.

use crate::lanes::{ALL_LANES, LaneMask, Lanes, WARP_SIZE, each_lane};

const SECTOR_BYTES: u64 = 32;
const BANKS: usize = 32;
const BANK_BYTES: usize = 4;

/// An aligned access never straddles a sector, so its first byte stands for it.
pub fn sectors(addresses: &Lanes, lanes: LaneMask) -> u64 {
    let mut count = 0;
    each_distinct(addresses, lanes, SECTOR_BYTES, |_| count += 1);
    count
}

/// The extra passes that the banks need for accesses of `size` bytes.
///
/// Each pass serves 128 bytes, so wide accesses go by half or quarter warps and conflict only
/// within those. Lanes that access the same word share a pass.
pub fn bank_conflicts(addresses: &Lanes, lanes: LaneMask, size: usize) -> u64 {
    let width = size.max(BANK_BYTES);
    let group_size = BANKS * BANK_BYTES / width;
    let conflicts_in_group = |first: usize| {
        let group = ALL_LANES >> (WARP_SIZE - group_size) << first;
        let mut passes = [0_u8; BANKS];
        each_distinct(addresses, lanes & group, width as u64, |unit| {
            passes[unit as usize & (group_size - 1)] += 1;
        });
        u64::from(passes.into_iter().fold(1, u8::max) - 1)
    };
    (0..WARP_SIZE).step_by(group_size).map(conflicts_in_group).sum()
}

/// Visits each distinct `address / unit` once. `unit` is a power of two.
#[inline]
fn each_distinct(addresses: &Lanes, lanes: LaneMask, unit: u64, mut visit: impl FnMut(u64)) {
    let mut seen = [0; WARP_SIZE];
    let (mut count, mut highest) = (0, None);
    for lane in each_lane(lanes) {
        let index = addresses[lane] >> unit.trailing_zeros();
        // Addresses mostly rise with the lane, which spares the search.
        if Some(index) > highest || Some(index) < highest && !seen[..count].contains(&index) {
            seen[count] = index;
            count += 1;
            highest = highest.max(Some(index));
            visit(index);
        }
    }
}
