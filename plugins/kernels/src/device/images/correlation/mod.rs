//! What the two kinds of correlation kernels share.

mod general;
mod tiled;

use core::array;
use core::num::NonZeroU32;

pub use general::general;
pub use tiled::{span_7, span_9};

use crate::Address;
use crate::device::memory::Float;
use crate::images::correlation::Parameters;

/// The channels whose loads a thread issues together.
const CHANNELS_IN_FLIGHT: usize = 4;

/// Takes the fastest-varying coordinate off a row-major position.
#[inline(always)]
fn take(position: &mut u32, length: NonZeroU32) -> u32 {
    let rest = *position / length;
    core::mem::replace(position, rest) - rest * length.get()
}

impl Parameters {
    fn plane(&self) -> u64 {
        (self.axes[0].pixels * self.axes[1].pixels).into()
    }

    /// The pixel's offset in a channel, or -1 if it is outside.
    #[inline(always)]
    fn pixel(&self, y: u32, x: u32) -> i32 {
        let (height, width) = (self.axes[0].pixels, self.axes[1].pixels);
        if y < height && x < width { (y * width + x).cast_signed() } else { -1 }
    }
}

/// One input's channels, from some channel of one image on.
struct Channels {
    address: Address,
    step: u64,
}

impl Channels {
    #[inline(always)]
    fn of<T: Float>(call: &Parameters, input: Address, image: u32) -> Self {
        let step = call.plane() * T::BYTES;
        Self { address: input + u64::from(image) * u64::from(call.channels) * step, step }
    }

    /// A pixel in each of the next channels, and 0 for those past the `remaining` ones.
    ///
    /// # Safety
    /// The input is of `T` and has that many more channels, and the pixel is negative or inside.
    #[inline(always)]
    unsafe fn load<T: Float>(&self, pixel: i32, remaining: u32) -> [f32; CHANNELS_IN_FLIGHT] {
        array::from_fn(|channel| {
            let pixel = if (channel as u32) < remaining { pixel } else { -1 };
            // SAFETY: the caller's.
            unsafe { T::load_or_zero(self.address + channel as u64 * self.step, pixel) }
        })
    }

    fn advance(&mut self) {
        self.address += CHANNELS_IN_FLIGHT as u64 * self.step;
    }
}
