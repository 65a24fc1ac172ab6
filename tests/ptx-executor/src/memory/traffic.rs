//! What one warp-level request costs the memory system.

use super::Request;
use crate::lanes::{ALL_LANES, LaneMask, WARP_SIZE, each_lane};

const SECTOR_BYTES: usize = 32;
const BANKS: usize = 32;
const BANK_BYTES: usize = 4;

/// An aligned access never straddles a sector, so its first byte stands for it.
#[inline(always)]
pub fn sectors(request: &Request) -> u64 {
    // A coalesced request fits in a small set of bits around any one of its sectors.
    let lowest = (request.positions[0] / SECTOR_BYTES).wrapping_sub(32);
    let (mut near, mut distances) = (0_u64, 0);
    for position in &request.positions {
        let distance = (position / SECTOR_BYTES).wrapping_sub(lowest);
        near |= 1 << (distance % 64);
        distances |= distance;
    }
    if distances < 64 {
        return near.count_ones().into();
    }
    distinct_units(request, request.lanes, SECTOR_BYTES).count() as u64
}

/// The extra passes that the banks need.
///
/// Each pass serves 128 bytes, so wide accesses go by half or quarter warps and conflict only
/// within those. Lanes that access the same word share a pass.
#[inline(always)]
pub fn bank_conflicts(request: &Request) -> u64 {
    let width = request.size.max(BANK_BYTES);
    let group_size = BANKS * BANK_BYTES / width;
    let unit = |position: usize| position >> width.trailing_zeros();
    let bank = |unit: usize| unit & (group_size - 1) & (BANKS - 1);
    let mut conflicts = 0;
    for (group, positions) in request.positions.chunks(group_size).enumerate() {
        let mut served = [0; BANKS];
        positions.iter().for_each(|&position| served[bank(unit(position))] = unit(position));
        if positions.iter().all(|&position| served[bank(unit(position))] == unit(position)) {
            continue;
        }
        let lanes = request.lanes & ALL_LANES >> (WARP_SIZE - group_size) << (group * group_size);
        let mut passes = [0; BANKS];
        distinct_units(request, lanes, width).for_each(|unit| passes[bank(unit)] += 1);
        conflicts += passes.into_iter().fold(1, u64::max) - 1;
    }
    conflicts
}

/// The distinct pieces of `width` bytes, a power of two, that `lanes` access.
fn distinct_units(request: &Request, lanes: LaneMask, width: usize) -> impl Iterator<Item = usize> {
    let (mut units, mut count, mut highest) = ([0; WARP_SIZE], 0, None);
    for lane in each_lane(lanes) {
        let unit = request.positions[lane] >> width.trailing_zeros();
        // Addresses mostly rise with the lane, which spares the search.
        if Some(unit) > highest || !units[..count].iter().rev().any(|&seen| seen == unit) {
            units[count] = unit;
            count += 1;
            highest = highest.max(Some(unit));
        }
    }
    units.into_iter().take(count)
}
