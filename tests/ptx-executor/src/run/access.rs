//! Checks and counts a warp's memory accesses.

use super::registers::Registers;
use super::transfer::transfer;
use crate::counts::Counts;
use crate::error::{Access, Cause, LaneResult};
use crate::kernel::{Kernel, MemoryAccess, Operation};
use crate::lanes::{LaneMask, Lanes, WARP_SIZE, each_lane, first_lane, lanes_where};
use crate::memory::{self, Extent, Layout, Memory, RaceDetector, Request, Storage, traffic};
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
            local: Storage::uninitialized(kernel.local.stride() * warps * WARP_SIZE),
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

    /// Makes one request for each allocation or variable that the lanes address.
    #[inline(always)]
    pub fn access(
        &mut self,
        access: &MemoryAccess,
        warp: usize,
        mut remaining: LaneMask,
        registers: &mut Registers,
    ) -> LaneResult {
        let mut addresses = *registers.require(access.base, remaining, "an address")?;
        let (offset, mask) = (access.offset, access.base.mask());
        addresses.iter_mut().for_each(|address| *address = address.wrapping_add(offset) & mask);
        while remaining != 0 {
            let leader = first_lane(remaining);
            let first = addresses[leader];
            let (space, extent) =
                self.find(access.space, first).map_err(|cause| cause.in_lane(leader))?;
            let slot_bits =
                if space == Space::Global { memory::WINDOW_BITS } else { Layout::SLOT_BITS };
            let lanes =
                remaining & lanes_where(&addresses, |address| (address ^ first) >> slot_bits == 0);
            remaining &= !lanes;

            let (kind, size) = (access.kind(), access.size());
            let request =
                &mut Request { space, kind, warp, lanes, size, positions: [0; WARP_SIZE] };
            locate(request, extent, &addresses)?;
            let storage = self.enter(request, extent)?;
            transfer(access, request, extent, storage, registers)?;
        }
        Ok(())
    }

    /// The object in the slot of `address`, with its extent in the same kind of address.
    #[inline]
    fn find(&mut self, stated: Option<Space>, address: u64) -> Result<(Space, Extent), Cause> {
        let space = stated.unwrap_or_else(|| memory::space_of(address));
        let layout = match space {
            Space::Global => return Ok((space, self.global.allocation(address)?.extent)),
            Space::Shared => &self.shared_layout,
            Space::Local => &self.kernel.local,
            Space::Param => &self.kernel.parameters,
        };
        let window = if stated.is_some() { 0 } else { memory::window(space) };
        let extent =
            layout.variable(address - window).ok_or(Cause::WildAddress { space, address })?;
        Ok((space, Extent { address: extent.address + window, ..extent }))
    }

    /// Applies the rules and counts of the request's space, and gives its storage.
    #[inline(always)]
    fn enter(&mut self, request: &mut Request, extent: Extent) -> LaneResult<&mut Storage> {
        let (kind, leader) = (request.kind, first_lane(request.lanes));
        let (storage, is_read_only) = match request.space {
            Space::Global => {
                let sectors = traffic::sectors(request);
                self.counts.global_load_sectors += if kind == Access::Write { 0 } else { sectors };
                self.counts.global_store_sectors += if kind == Access::Read { 0 } else { sectors };
                let allocation = self.global.allocation(extent.address);
                let allocation = allocation.map_err(|cause| cause.in_lane(leader))?;
                (&mut allocation.storage, allocation.is_constant)
            }
            Space::Shared => {
                self.counts.shared_bank_conflicts += traffic::bank_conflicts(request);
                self.races.record(request)?;
                (&mut self.shared, false)
            }
            Space::Local => {
                for (position, thread) in
                    request.positions.iter_mut().zip(request.warp * WARP_SIZE..)
                {
                    *position += thread * self.kernel.local.stride();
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

/// Fills in the request's positions, if every address is in bounds and aligned.
#[inline(always)]
fn locate(request: &mut Request, extent: Extent, addresses: &Lanes) -> LaneResult {
    let Request { space, lanes, size, .. } = *request;
    let first = addresses[first_lane(lanes)];
    let (last_offset, mut is_outside) = extent.size.overflowing_sub(size);
    let mut address_bits = 0;
    for (lane, position) in request.positions.iter_mut().enumerate() {
        let address = if lanes & 1 << lane != 0 { addresses[lane] } else { first };
        let offset = address.wrapping_sub(extent.address) as usize;
        is_outside |= offset > last_offset;
        address_bits |= address as usize;
        *position = offset.wrapping_add(extent.start);
    }
    if !is_outside && address_bits & (size - 1) == 0 {
        return Ok(());
    }
    each_lane(lanes).try_for_each(|lane| {
        let address = addresses[lane];
        if !address.is_multiple_of(size as u64) {
            return Err(Cause::Misaligned { space, size, address }.in_lane(lane));
        }
        extent.locate(space, address, size).map(drop).map_err(|cause| cause.in_lane(lane))
    })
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
