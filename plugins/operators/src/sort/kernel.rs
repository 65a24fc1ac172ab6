//! Turns keys into unsigned words for the radix sort, and its order back into keys.

use core::num::NonZeroU32;

use trtmend_device::rows::Pairs;
use trtmend_device::{Global, Half, Kernel, kernel, thread_x};

trtmend_device::module!();

#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Float32,
    Float16,
    Int32,
    Int64,
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub total: u32,
    pub length: NonZeroU32,
    pub key: Key,
    /// All ones for a descending sort, and else zero.
    pub flip: u32,
    /// Whether `PACK` writes the upper words of int64 keys, in the order that the lower ones left.
    pub is_upper: bool,
    pub keys: Global<u32>,
    pub pairs: Pairs,
    pub sorted: Global<u32>,
    pub indices: Global<u32>,
}

pub const PACK: Kernel<Parameters> = kernel!(sort_keys_pack(Parameters) = pack);
pub const EMIT: Kernel<Parameters> = kernel!(sort_keys_emit(Parameters) = emit);

const SIGN: u32 = 1 << 31;

/// A word that is ordered as the float is. Only NaN gives all ones, and nothing gives zero.
#[inline(always)]
pub fn ordinal(value: f32) -> u32 {
    let magnitude = value.to_bits() & !SIGN;
    match value.to_bits() {
        _ if magnitude > f32::INFINITY.to_bits() => u32::MAX,
        bits if bits == magnitude => SIGN + magnitude,
        _ => SIGN - magnitude,
    }
}

#[inline(always)]
unsafe fn pack(p: &Parameters) {
    let (place, position) = (thread_x(), thread_x() % p.length);
    if place >= p.total {
        return;
    }
    // SAFETY: `key` is the type of the keys, and the pairs hold positions within a row.
    unsafe {
        let source = if p.is_upper { p.pairs.rows.at(place).load() } else { position };
        let at = u64::from(place - position + source);
        let word = match p.key {
            Key::Float32 => ordinal(p.keys.cast::<f32>().at(at).read()),
            Key::Float16 => ordinal(p.keys.cast::<Half>().at(at).read()),
            Key::Int32 => p.keys.at(at).load() ^ SIGN,
            Key::Int64 if p.is_upper => p.keys.at(2 * at + 1).load() ^ SIGN,
            Key::Int64 => p.keys.at(2 * at).load(),
        };
        p.pairs.keys.at(place).store(word ^ p.flip);
        p.pairs.rows.at(place).store(source);
    }
}

#[inline(always)]
unsafe fn emit(p: &Parameters) {
    let place = thread_x();
    if place >= p.total {
        return;
    }
    // SAFETY: as above, and the outputs are as large as the keys.
    unsafe {
        let source = p.pairs.rows.at(place).load();
        let at = place - place % p.length + source;
        p.indices.at(place).store(source);
        match p.key {
            Key::Float16 => p.sorted.cast().at(place).store(p.keys.cast::<u16>().at(at).load()),
            Key::Int64 => p.sorted.cast().at(place).store(p.keys.cast::<u64>().at(at).load()),
            Key::Float32 | Key::Int32 => p.sorted.at(place).store(p.keys.at(at).load()),
        }
    }
}
