//! Each query picks a few weighted places in a plane, and takes their sum in every channel.

use core::array;
use core::num::NonZeroU32;

use trtmend_device::math::mul_add;
use trtmend_device::{Float, Global, Kernel, Stride, block_y, thread_x};

pub mod staged;

/// The channels whose loads a thread issues together. Shares of channels are multiples of it.
pub const CHANNELS_IN_FLIGHT: u32 = 4;

/// A source of (batch, channel, plane) and an output of (batch, channel, query).
///
/// The grid's x axis runs over the queries of all batches, and its y axis over shares of the
/// channels. Every count is below 2^31; their products need not be.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Layout<T> {
    pub source: Global<T>,
    pub output: Global<T>,
    pub plane: u64,
    pub channels: u32,
    pub channels_per_thread: u32,
    pub queries_per_batch: NonZeroU32,
    pub queries: u32,
}

/// The two kernels of an operator whose taps may lie anywhere in the plane.
pub struct Gathers<P> {
    pub direct: Kernel<P>,
    pub staged: Kernel<P>,
}

/// One term of a query's sum.
#[derive(Clone, Copy)]
pub struct Tap {
    /// Where in the plane the value is. It means nothing unless `inside`.
    pub offset: u32,
    /// Whether there is a value. If not, 0 stands for it.
    pub inside: bool,
    pub weight: f32,
}

impl<T> Layout<T> {
    /// The offset of an index from the user, or `u32::MAX`. All its bits count, the sign too.
    #[inline(always)]
    pub fn offset(&self, index: i64) -> u32 {
        if index.cast_unsigned() < self.plane { index as u32 } else { u32::MAX }
    }
}

impl Tap {
    /// At what [`Layout::offset`] gave.
    #[inline(always)]
    pub fn at(offset: u32, weight: f32) -> Self {
        Self { offset, inside: offset.cast_signed() >= 0, weight }
    }
}

/// Computes this thread's query for its share of the channels, asking for its taps only once.
///
/// Neighbouring threads have neighbouring queries, so a warp's stores are contiguous.
///
/// # Safety
/// The layout is true, and every tap that is `inside` has an offset below its plane's size.
#[inline(always)]
pub unsafe fn blend<T: Float, const TAPS: usize>(
    layout: &Layout<T>,
    taps_of: impl FnOnce(u32) -> [Tap; TAPS],
) {
    let query = thread_x();
    if query >= layout.queries {
        return;
    }
    // A sign is cheaper to keep than a flag: there are only seven predicate registers.
    let terms = taps_of(query)
        .map(|tap| (if tap.inside { tap.offset.cast_signed() } else { -1 }, tap.weight));

    let batch = query / layout.queries_per_batch;
    let query_in_batch = query - batch * layout.queries_per_batch.get();
    let first_channel = block_y() * layout.channels_per_thread;
    let first_plane = u64::from(batch) * u64::from(layout.channels) + u64::from(first_channel);
    let source_step = Stride::of(layout.plane);
    let output_step = Stride::of(layout.queries_per_batch.get().into());
    let mut source = layout.source.step(first_plane, source_step);
    let mut output = layout.output.step(first_plane, output_step).at(query_in_batch);
    let mut remaining = layout.channels_per_thread.min(layout.channels - first_channel);

    let mut next_sum = || {
        // SAFETY: this is called once for each remaining channel, whose plane is at `source`.
        let sum = unsafe { weighted_sum(source, &terms) };
        source = source.step(1, source_step);
        sum
    };
    let mut store_next = |sum| {
        // SAFETY: likewise, and no other thread has this query and channel.
        unsafe { output.write(sum) };
        output = output.step(1, output_step);
    };

    // Loads issued before any store wait for memory together. With more taps, one channel has
    // enough of them, and several would cost registers.
    while TAPS <= 4 && remaining >= CHANNELS_IN_FLIGHT {
        let sums: [f32; CHANNELS_IN_FLIGHT as usize] = array::from_fn(|_| next_sum());
        sums.into_iter().for_each(&mut store_next);
        remaining -= CHANNELS_IN_FLIGHT;
    }
    for _ in 0..remaining {
        store_next(next_sum());
    }
}

/// # Safety
/// Every offset is negative or within the plane.
#[inline(always)]
unsafe fn weighted_sum<T: Float, const TAPS: usize>(
    plane: Global<T>,
    terms: &[(i32, f32); TAPS],
) -> f32 {
    // Adding to -0 changes nothing, not even a zero's sign, so a lone tap is copied exactly.
    terms.iter().fold(-0.0, |sum, &(offset, weight)| {
        // SAFETY: a negative offset reads nothing, and the others are within the plane.
        mul_add(weight, unsafe { plane.read_or_zero(offset) }, sum)
    })
}
