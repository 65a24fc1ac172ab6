//! Checks, counts and carries out a warp's memory accesses.

use super::registers::Registers;
use crate::counts::Counts;
use crate::error::{Access, Cause, LaneResult};
use crate::kernel::{Kernel, MemoryAccess, Operation, Transfer};
use crate::lanes::{ALL_LANES, LaneMask, Lanes, WARP_SIZE, each_lane, first_lane, lanes_where};
use crate::memory::{self, Extent, Layout, Memory, RaceDetector, Storage, traffic};
use crate::types::Space;

/// All the memory that a block can reach.
pub struct Spaces<'a> {
    kernel: &'a Kernel,
    global: &'a mut Memory,
    parameters: Storage,
    shared_layout: Layout,
    shared: Storage,
    /// One frame for each thread.
    local: Storage,
    pub races: RaceDetector,
    pub counts: Counts,
}

/// The lanes of a request that go to one allocation or variable, and where in its storage.
struct Part {
    space: Space,
    extent: Extent,
    lanes: LaneMask,
    positions: [usize; WARP_SIZE],
}

impl<'a> Spaces<'a> {
    pub fn new(
        kernel: &'a Kernel,
        warps: usize,
        dynamic_shared_bytes: usize,
        parameters: Storage,
        global: &'a mut Memory,
    ) -> Self {
        let shared_layout = kernel.shared.with_dynamic_size(dynamic_shared_bytes);
        Self {
            kernel,
            global,
            parameters,
            shared: Storage::uninitialized(shared_layout.size()),
            local: Storage::uninitialized(kernel.local.size() * warps * WARP_SIZE),
            races: RaceDetector::new(shared_layout.size(), smallest_shared_access(kernel), warps),
            shared_layout,
            counts: Counts::default(),
        }
    }

    pub fn start_block(&mut self) {
        self.shared.forget();
        self.local.forget();
        self.races.barrier();
    }

    pub fn access(
        &mut self,
        access: &MemoryAccess,
        warp: usize,
        mut lanes: LaneMask,
        registers: &mut Registers,
    ) -> LaneResult {
        let (bases, mask) =
            (registers.require(access.base, lanes, "an address")?, access.base.mask());
        let addresses = bases.map(|base| base.wrapping_add(access.offset) & mask);
        while lanes != 0 {
            let mut part = self.locate(access, &addresses, lanes)?;
            lanes &= !part.lanes;
            let storage = self.enter(access, warp, &addresses, &mut part)?;
            match access.element.bytes() {
                1 => transfer::<1>(access, &part, storage, registers),
                2 => transfer::<2>(access, &part, storage, registers),
                4 => transfer::<4>(access, &part, storage, registers),
                _ => transfer::<8>(access, &part, storage, registers),
            }?;
        }
        Ok(())
    }

    /// The part of the request that the first of `lanes` belongs to, in bounds and aligned.
    #[inline]
    fn locate(
        &mut self,
        access: &MemoryAccess,
        addresses: &Lanes,
        lanes: LaneMask,
    ) -> LaneResult<Part> {
        let (leader, size) = (first_lane(lanes), access.size());
        let first = addresses[leader];
        let space = access.space.unwrap_or_else(|| memory::space_of(first));
        let window = if access.space.is_some() { 0 } else { memory::window(space) };
        let (extent, slot_bits) = match space {
            Space::Global => {
                (self.global.allocation(first).ok().map(|it| it.extent), memory::WINDOW_BITS)
            }
            Space::Shared => (self.shared_layout.variable(first - window), Layout::SLOT_BITS),
            Space::Local => (self.kernel.local.variable(first - window), Layout::SLOT_BITS),
            Space::Param => (self.kernel.parameters.variable(first - window), Layout::SLOT_BITS),
        };
        let extent =
            extent.ok_or_else(|| Cause::WildAddress { space, address: first }.in_lane(leader))?;
        let lanes = lanes & lanes_where(addresses, |address| (address ^ first) >> slot_bits == 0);
        let mut positions = [0; WARP_SIZE];
        for lane in each_lane(lanes) {
            let address = addresses[lane] - window;
            if address as usize & (size - 1) != 0 {
                return Err(Cause::Misaligned { space, size, address }.in_lane(lane));
            }
            positions[lane] =
                extent.locate(space, address, size).map_err(|cause| cause.in_lane(lane))?;
        }
        Ok(Part { space, extent, lanes, positions })
    }

    /// Applies the rules and counts of the part's space, and gives its storage.
    #[inline]
    fn enter(
        &mut self,
        access: &MemoryAccess,
        warp: usize,
        addresses: &Lanes,
        part: &mut Part,
    ) -> LaneResult<&mut Storage> {
        let kind = match access.transfer {
            Transfer::Load(_) => Access::Read,
            Transfer::Store(_) => Access::Write,
            Transfer::Atomic { .. } => Access::Atomic,
        };
        let (size, leader) = (access.size(), first_lane(part.lanes));
        let (storage, is_read_only) = match part.space {
            Space::Global => {
                let sectors = traffic::sectors(addresses, part.lanes);
                self.counts.global_load_sectors += if kind == Access::Write { 0 } else { sectors };
                self.counts.global_store_sectors += if kind == Access::Read { 0 } else { sectors };
                let allocation = self.global.allocation(part.extent.address);
                let allocation = allocation.map_err(|cause| cause.in_lane(leader))?;
                (&mut allocation.storage, allocation.is_constant)
            }
            Space::Shared => {
                self.counts.shared_bank_conflicts +=
                    traffic::bank_conflicts(addresses, part.lanes, size);
                for lane in each_lane(part.lanes) {
                    let record = self.races.record(
                        kind,
                        warp * WARP_SIZE + lane,
                        part.positions[lane],
                        size,
                    );
                    record.map_err(|cause| cause.in_lane(lane))?;
                }
                (&mut self.shared, false)
            }
            Space::Local => {
                for (position, thread) in part.positions.iter_mut().zip(warp * WARP_SIZE..) {
                    *position += thread * self.kernel.local.size();
                }
                (&mut self.local, false)
            }
            Space::Param => (&mut self.parameters, true),
        };
        if is_read_only && kind != Access::Read {
            return Err(Cause::ReadOnly.in_lane(leader));
        }
        Ok(storage)
    }
}

/// Moves elements of `N` bytes. Local memory carries undefined values as registers do, because
/// compilers copy padding through it.
fn transfer<const N: usize>(
    access: &MemoryAccess,
    &Part { space, extent, lanes, ref positions }: &Part,
    storage: &mut Storage,
    registers: &mut Registers,
) -> LaneResult {
    let must_be_defined = if space == Space::Local { 0 } else { lanes };
    let uninitialized = |lane: usize, skipped: usize| {
        let offset = positions[lane] + skipped - extent.start;
        Err(Cause::UninitializedRead { space, offset }.in_lane(lane))
    };
    let mut loaded = [0; WARP_SIZE];
    match &access.transfer {
        Transfer::Load(vector) => {
            for (&register, skipped) in vector.iter().zip((0..).step_by(N)) {
                let mut defined = 0;
                for lane in each_lane(lanes) {
                    let (value, is_initialized) = storage.load::<N>(positions[lane] + skipped);
                    loaded[lane] = access.element.extend(value);
                    defined |= LaneMask::from(is_initialized) << lane;
                }
                if must_be_defined & !defined != 0 {
                    return uninitialized(first_lane(must_be_defined & !defined), skipped);
                }
                registers.write(register, lanes, &loaded, defined);
            }
        }
        Transfer::Store(vector) => {
            for (&register, skipped) in vector.iter().zip((0..).step_by(N)) {
                let values = registers.require(register, must_be_defined, "data to store")?;
                let defined = registers.defined(register);
                for lane in each_lane(lanes) {
                    storage.store::<N>(
                        positions[lane] + skipped,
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

fn smallest_shared_access(kernel: &Kernel) -> usize {
    let sizes = kernel.code.iter().filter_map(|instruction| match &instruction.operation {
        Operation::Memory(access @ MemoryAccess { space: None | Some(Space::Shared), .. }) => {
            Some(access.size())
        }
        _ => None,
    });
    sizes.min().unwrap_or(1)
}
