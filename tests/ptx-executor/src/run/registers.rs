//! A warp's registers, and which of their lanes hold a defined value.
//!
//! An undefined value spreads through arithmetic, and is a fault only where it has an effect.

use crate::error::{Cause, LaneResult};
use crate::kernel::{Compute, Definedness, Predicate, Register};
use crate::lanes::{ALL_LANES, LaneMask, Lanes, WARP_SIZE, first_lane, lanes_where};

pub struct Registers {
    values: Vec<Lanes>,
    defined: Vec<LaneMask>,
    /// Results wait here, since an instruction may overwrite its own sources.
    pending: [Lanes; 4],
}

impl Registers {
    pub fn new(count: usize) -> Self {
        let zeros = [0; WARP_SIZE];
        Self { values: vec![zeros; count], defined: vec![0; count], pending: [zeros; 4] }
    }

    /// Leaves only the `kept` registers defined.
    pub fn reset(&mut self, kept: impl Iterator<Item = Register>) {
        self.defined.fill(0);
        kept.for_each(|register| self.defined[register.index as usize] = ALL_LANES);
    }

    #[inline(always)]
    pub fn values(&self, register: Register) -> &Lanes {
        &self.values[register.index as usize]
    }

    #[inline(always)]
    pub fn defined(&self, register: Register) -> LaneMask {
        self.defined[register.index as usize]
    }

    /// The values, which must be defined in `lanes` because they serve as `role`.
    #[inline(always)]
    pub fn require(
        &self,
        register: Register,
        lanes: LaneMask,
        role: &'static str,
    ) -> LaneResult<&Lanes> {
        match lanes & !self.defined(register) {
            0 => Ok(self.values(register)),
            undefined => Err(Cause::UndefinedValue { role }.in_lane(first_lane(undefined))),
        }
    }

    /// Those of `lanes` in which the predicate holds.
    #[inline(always)]
    pub fn test(&self, predicate: Predicate, lanes: LaneMask) -> LaneResult<LaneMask> {
        let values = self.require(predicate.register, lanes, "a condition")?;
        let set = lanes_where(values, |value| value != 0);
        Ok(lanes & if predicate.negated { !set } else { set })
    }

    #[inline(always)]
    pub fn write(
        &mut self,
        register: Register,
        lanes: LaneMask,
        values: &Lanes,
        defined: LaneMask,
    ) {
        let index = register.index as usize;
        blend(&mut self.values[index], values, register.mask(), lanes);
        self.defined[index] = self.defined[index] & !lanes | defined & lanes;
    }

    pub fn broadcast(&mut self, register: Register, lanes: LaneMask, value: u64) {
        self.write(register, lanes, &[value; WARP_SIZE], ALL_LANES);
    }

    #[inline(always)]
    pub fn compute(&mut self, compute: &Compute, lanes: LaneMask) {
        let defined = self.result_defined(compute, lanes);
        let sources = compute.sources.map(|source| &self.values[source.index as usize]);
        for ((_, formula), pending) in compute.results.iter().zip(&mut self.pending) {
            formula(&sources, pending);
        }
        for ((register, _), pending) in compute.results.iter().zip(&self.pending) {
            let index = register.index as usize;
            blend(&mut self.values[index], pending, register.mask(), lanes);
            self.defined[index] = self.defined[index] & !lanes | defined & lanes;
        }
    }

    #[inline(always)]
    fn result_defined(&self, compute: &Compute, lanes: LaneMask) -> LaneMask {
        let [a, b, c, d] = compute.sources.map(|source| self.defined(source));
        let all = a & b & c & d;
        let equal_to = |source: usize, wanted| {
            lanes_where(self.values(compute.sources[source]), |value| value == wanted)
        };
        match compute.definedness {
            Definedness::NonzeroDivisor => all & !equal_to(1, 0),
            Definedness::AbsorbedBy(value) if lanes & !all != 0 => {
                all | a & equal_to(0, value) | b & equal_to(1, value)
            }
            Definedness::Selected if lanes & !all != 0 => {
                c & (a & equal_to(2, 1) | b & equal_to(2, 0))
            }
            _ => all,
        }
    }
}

#[inline(always)]
fn blend(target: &mut Lanes, values: &Lanes, width_mask: u64, lanes: LaneMask) {
    if lanes == ALL_LANES {
        target.iter_mut().zip(values).for_each(|(target, value)| *target = value & width_mask);
    } else {
        for lane in 0..WARP_SIZE {
            let written = if u64::from(lanes) & 1 << lane != 0 { u64::MAX } else { 0 };
            target[lane] = target[lane] & !written | values[lane] & width_mask & written;
        }
    }
}
