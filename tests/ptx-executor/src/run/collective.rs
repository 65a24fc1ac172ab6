//! Shuffles, votes, matches, warp syncs and the products of tensor cores.

use half::f16;

use super::registers::Registers;
use crate::error::{Cause, LaneResult};
use crate::kernel::{Collective, Shuffle, ShuffleMode, Tiles, Vote};
use crate::lanes::{ALL_LANES, LaneMask, Lanes, WARP_SIZE, each_lane, first_lane, lanes_where};
use crate::memory::RaceDetector;

/// Splits the arriving lanes by member mask. Each mask must name exactly the lanes that arrive with
/// it, apart from lanes that the block does not have.
#[inline(always)]
pub fn check_members(
    masks: &Lanes,
    arriving: LaneMask,
    existing: LaneMask,
) -> LaneResult<impl Iterator<Item = LaneMask> + use<>> {
    let mut groups = [0; WARP_SIZE];
    let (mut count, mut remaining) = (0, arriving);
    while remaining != 0 {
        let lane = first_lane(remaining);
        let arrived = arriving & lanes_where(masks, |other| other == masks[lane]);
        let mask = masks[lane] as LaneMask;
        if mask & existing != arrived {
            return Err(Cause::MemberMask { mask, arrived }.in_lane(lane));
        }
        groups[count] = arrived;
        count += 1;
        remaining &= !arrived;
    }
    Ok(groups.into_iter().take(count))
}

pub fn exchange(
    collective: &Collective,
    warp: usize,
    members: LaneMask,
    registers: &mut Registers,
    races: &mut RaceDetector,
) -> LaneResult {
    let matching =
        |values: &Lanes, lane: usize| members & lanes_where(values, |value| value == values[lane]);
    match *collective {
        Collective::Synchronize => races.warp_sync(warp, members),
        Collective::Shuffle(ref operands) => shuffle(operands, members, registers)?,
        Collective::Vote { result, mode, predicate } => {
            let ayes = registers.test(predicate, members)?;
            let outcome = match mode {
                Vote::All => (ayes == members).into(),
                Vote::Any => (ayes != 0).into(),
                Vote::Uniform => (ayes == members || ayes == 0).into(),
                Vote::Ballot => ayes.into(),
            };
            registers.broadcast(result, members, outcome);
        }
        Collective::Multiply(ref tiles) => multiply(tiles, members, registers)?,
        Collective::MatchAny { result, value } => {
            let values = registers.require(value, members, "a value to match")?;
            let peers = std::array::from_fn(|lane| matching(values, lane).into());
            registers.write(result, members, &peers, ALL_LANES);
        }
        Collective::MatchAll { result, all_equal, value } => {
            let values = registers.require(value, members, "a value to match")?;
            let agree = matching(values, first_lane(members)) == members;
            registers.broadcast(result, members, if agree { members.into() } else { 0 });
            registers.broadcast(all_equal, members, agree.into());
        }
    }
    Ok(())
}

/// Four lanes share a row of `left` and of the result, or a column of `right`, and each has two
/// neighbouring elements of it. The later registers hold the rows from 8 on.
fn multiply(tiles: &Tiles, members: LaneMask, registers: &mut Registers) -> LaneResult {
    if members != ALL_LANES {
        return Err(Cause::MemberMask { mask: ALL_LANES, arrived: members }.in_lane(0));
    }
    let halves = |register| -> LaneResult<[[f32; 8]; 8]> {
        let words = registers.require(register, members, "a factor")?;
        let half = |line: usize, at: usize| (words[line * 4 + at / 2] >> (at % 2 * 16)) as u16;
        let line = |line| std::array::from_fn(|at| f16::from_bits(half(line, at)).to_f32());
        Ok(std::array::from_fn(line))
    };
    let (left, right) = ([halves(tiles.left[0])?, halves(tiles.left[1])?], halves(tiles.right[0])?);
    let mut results = [[0; WARP_SIZE]; 4];
    for (part, result) in results.iter_mut().enumerate() {
        let addends = registers.require(tiles.addend[part], members, "an addend")?;
        *result = std::array::from_fn(|lane| {
            let (row, column) = (&left[part / 2][lane / 4], &right[lane % 4 * 2 + part % 2]);
            let product: f32 = row.iter().zip(column).map(|(a, b)| a * b).sum();
            (product + f32::from_bits(addends[lane] as u32)).to_bits().into()
        });
    }
    for (&register, result) in tiles.result.iter().zip(&results) {
        registers.write(register, members, result, ALL_LANES);
    }
    Ok(())
}

fn shuffle(shuffle: &Shuffle, members: LaneMask, registers: &mut Registers) -> LaneResult {
    let selectors = registers.require(shuffle.selector, members, "a lane number")?;
    let bounds = registers.require(shuffle.bounds, members, "a shuffle width")?;
    let (values, readable) =
        (registers.values(shuffle.value), members & registers.defined(shuffle.value));
    let (mut results, mut in_range, mut defined) = ([0; WARP_SIZE], [0; WARP_SIZE], 0);
    for lane in each_lane(members) {
        let source =
            source_lane(shuffle.mode, lane, selectors[lane] as usize, bounds[lane] as usize);
        in_range[lane] = source.is_some().into();
        let source = source.unwrap_or(lane);
        results[lane] = values[source];
        defined |= (readable >> source & 1) << lane;
    }
    registers.write(shuffle.result, members, &results, defined);
    if let Some(predicate) = shuffle.in_range {
        registers.write(predicate, members, &in_range, ALL_LANES);
    }
    Ok(())
}

/// `bounds` packs the lane bits that name a segment above the furthest lane allowed within it.
#[inline]
fn source_lane(mode: ShuffleMode, lane: usize, selector: usize, bounds: usize) -> Option<usize> {
    let [selector, clamp, segment_bits] =
        [selector, bounds, bounds >> 8].map(|field| field % WARP_SIZE);
    let segment = lane & segment_bits;
    let furthest = segment | clamp & !segment_bits;
    let source = match mode {
        ShuffleMode::Up => return lane.checked_sub(selector).filter(|&source| source >= furthest),
        ShuffleMode::Down => lane + selector,
        ShuffleMode::Butterfly => lane ^ selector,
        ShuffleMode::Index => segment | selector & !segment_bits,
    };
    (source <= furthest).then_some(source)
}
