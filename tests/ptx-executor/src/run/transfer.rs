//! Moves the data of a checked request between registers and storage.

use super::registers::Registers;
use crate::error::{Cause, LaneResult};
use crate::kernel::{MemoryAccess, Transfer};
use crate::lanes::{ALL_LANES, WARP_SIZE, each_lane, first_lane};
use crate::memory::{Extent, Request, Storage};
use crate::types::Space;

#[inline(always)]
pub fn transfer(
    access: &MemoryAccess,
    request: &Request,
    extent: Extent,
    storage: &mut Storage,
    registers: &mut Registers,
) -> LaneResult {
    match access.element.bytes() {
        1 => transfer_elements::<1>(access, request, extent, storage, registers),
        2 => transfer_elements::<2>(access, request, extent, storage, registers),
        4 => transfer_elements::<4>(access, request, extent, storage, registers),
        _ => transfer_elements::<8>(access, request, extent, storage, registers),
    }
}

#[inline(always)]
fn transfer_elements<const N: usize>(
    access: &MemoryAccess,
    &Request { space, lanes, ref positions, .. }: &Request,
    extent: Extent,
    storage: &mut Storage,
    registers: &mut Registers,
) -> LaneResult {
    // Local memory carries undefined values as registers do, as compilers copy padding through it.
    let must_be_defined = if space == Space::Local { 0 } else { lanes };
    let uninitialized = |lane: usize, skipped: usize| {
        let offset = positions[lane] + skipped - extent.start;
        Err(Cause::UninitializedRead { space, offset }.in_lane(lane))
    };
    let mut loaded = [0; WARP_SIZE];
    match &access.transfer {
        Transfer::Load(vector) => {
            for (index, &register) in vector.iter().enumerate() {
                let defined = storage.gather::<N>(positions, index * N, &mut loaded);
                if must_be_defined & !defined != 0 {
                    return uninitialized(first_lane(must_be_defined & !defined), index * N);
                }
                if register.bits > access.element.bits {
                    let element = access.element;
                    loaded.iter_mut().for_each(|value| *value = element.extend(*value));
                }
                registers.write(register, lanes, &loaded, defined);
            }
        }
        Transfer::Store(vector) => {
            for (index, &register) in vector.iter().enumerate() {
                let values = registers.require(register, must_be_defined, "data to store")?;
                let defined = registers.defined(register);
                for lane in each_lane(lanes) {
                    storage.store::<N>(
                        positions[lane] + index * N,
                        values[lane],
                        defined >> lane & 1 == 1,
                    );
                }
            }
        }
        Transfer::Atomic { previous, operands, update } => {
            let first = registers.require(operands[0], lanes, "an atomic operand")?;
            let second = registers.require(operands[1], lanes, "an atomic operand")?;
            for lane in each_lane(lanes) {
                let (old, true) = storage.load::<N>(positions[lane]) else {
                    return uninitialized(lane, 0);
                };
                storage.store::<N>(
                    positions[lane],
                    update(old, [first[lane], second[lane]], space),
                    true,
                );
                loaded[lane] = old;
            }
            registers.write(*previous, lanes, &loaded, ALL_LANES);
        }
    }
    Ok(())
}
