//! Correlation of single pixels, through tiles in shared memory.

use core::array;

use trtmend_device::math::mul_add;
use trtmend_device::{Float, LANES, Shared, barrier, block_x, keep_rolled, thread_in_block, warp};

use super::{Axis, CHANNELS_IN_FLIGHT, Channels, Parameters, TILE, Tiled, Tiling, take};

/// The neighbouring outputs of one thread: as many as one load from shared memory gives.
const STRIP: usize = 4;
const STRIPS_PER_ROW: u32 = TILE[1] / STRIP as u32;

/// The tile of `second` is larger by this on each axis: the longest span, less one.
const HALO: u32 = 8;
const HALO_COLUMNS: u32 = TILE[1] + HALO;
const FIRST_WORDS: u32 = TILE[0] * TILE[1];
const CHANNEL_WORDS: u32 = FIRST_WORDS + (TILE[0] + HALO) * HALO_COLUMNS;
const STAGE_WORDS: u32 = CHANNELS_IN_FLIGHT as u32 * CHANNEL_WORDS;

/// A block's share of one axis.
struct Share<'a> {
    axis: &'a Axis,
    phases: u32,
    first_output: u32,
    first_displacement: u32,
}

impl<'a> Share<'a> {
    #[inline(always)]
    fn take(block: &mut u32, axis: &'a Axis, tiling: &Tiling, tile: u32, span: u32) -> Self {
        let [phase, run, position] =
            [tiling.phases, tiling.runs, tiling.tiles_per_phase].map(|it| take(block, it));
        let phases = tiling.phases.get();
        let first_output = phase + position * tile * phases;
        Self { axis, phases, first_output, first_displacement: run * span }
    }

    fn output(&self, position: u32) -> u32 {
        self.first_output + position * self.phases
    }

    fn in_first(&self, position: u32) -> u32 {
        self.axis.first_start.wrapping_add(self.output(position) * self.axis.stride)
    }

    fn in_second(&self, position: u32) -> u32 {
        let output = self.output(position + self.first_displacement);
        self.axis.second_start.wrapping_add(output * self.axis.stride)
    }
}

/// A block computes a tile of outputs for `SPAN` by `SPAN` displacements. Each of its `SPAN` warps
/// has one vertical displacement, and each thread a strip of outputs for all the horizontal ones.
#[inline(always)]
pub unsafe fn tiled<T: Float, const SPAN: usize>(Tiled { call, tilings }: &Tiled<T>) {
    let (span, thread) = (SPAN as u32, thread_in_block());
    let mut block = block_x();
    let columns = Share::take(&mut block, &call.axes[1], &tilings[1], TILE[1], span);
    let rows = Share::take(&mut block, &call.axes[0], &tilings[0], TILE[0], span);
    let image = block;
    let (down, lane) = (thread / LANES, warp::lane());
    let rows_left = rows.axis.displacements.get() - rows.first_displacement;
    let has_outputs = down < rows_left;

    // In each channel, a thread copies at most one pixel of `first` and two of `second`.
    let halo_words = (TILE[0] - 1 + rows_left.min(span)) * HALO_COLUMNS;
    let halo_slots = [thread, thread + span * LANES];
    let copies_first = thread < FIRST_WORDS;
    let first_pixel = call.pixel(rows.in_first(down), columns.in_first(lane));
    let first_pixel = if copies_first { first_pixel } else { -1 };
    let second_pixels = halo_slots.map(|slot| {
        let (y, x) = (rows.in_second(slot / HALO_COLUMNS), columns.in_second(slot % HALO_COLUMNS));
        if slot < halo_words { call.pixel(y, x) } else { -1 }
    });
    let first_strip = lane * STRIP as u32;
    let second_strip = FIRST_WORDS
        + (lane / STRIPS_PER_ROW + down) * HALO_COLUMNS
        + lane % STRIPS_PER_ROW * STRIP as u32;

    // Two stages take turns, so that one barrier serves for each round of channels.
    let shared = Shared::allocate::<{ 2 * STAGE_WORDS as usize }>();
    let mut turn = 0;
    let mut first = Channels::of(call, call.first, image);
    let mut second = Channels::of(call, call.second.cast::<T>(), image);
    let mut remaining = call.channels;
    let mut sums = [[0.0; STRIP]; SPAN];
    while remaining > 0 {
        let stage = shared.from(turn);
        // SAFETY: `pixel` checked each, and `remaining` counts the channels. Each slot has one
        // thread, and this stage was last read before the previous barrier.
        unsafe {
            let a = first.load(first_pixel, remaining);
            let b = second_pixels.map(|pixel| second.load(pixel, remaining));
            if copies_first {
                put(stage.from(thread), a);
            }
            for it in 0..halo_slots.len() {
                if halo_slots[it] < halo_words {
                    put(stage.from(FIRST_WORDS + halo_slots[it]), b[it]);
                }
            }
        }
        barrier();
        if has_outputs {
            for channel in 0..remaining.min(CHANNELS_IN_FLIGHT as u32) {
                keep_rolled();
                let tiles = stage.from(channel * CHANNEL_WORDS);
                // SAFETY: both strips are aligned, and within what was written before the barrier.
                unsafe { accumulate(&mut sums, tiles.from(first_strip), tiles.from(second_strip)) };
            }
        }
        first.advance();
        second.advance();
        remaining = remaining.saturating_sub(CHANNELS_IN_FLIGHT as u32);
        turn = STAGE_WORDS - turn;
    }

    if has_outputs {
        let exchange = shared.from(turn + down * STRIP as u32 * EXCHANGE_PITCH);
        // SAFETY: the idle stage was last read before the last barrier, and each warp has a part.
        unsafe { store::<T, SPAN>(call, [&rows, &columns], image, &sums, exchange) };
    }
}

/// # Safety
/// `slot` is in the first channel of a stage, and this thread's alone until the next barrier.
#[inline(always)]
unsafe fn put(slot: Shared, values: [f32; CHANNELS_IN_FLIGHT]) {
    for (channel, value) in values.iter().enumerate() {
        // SAFETY: a stage has this many channels, each laid out as the first.
        unsafe { slot.store(channel as u32 * CHANNEL_WORDS, value.to_bits()) };
    }
}

/// Four loads feed `STRIP * SPAN` products, as neighbours share most of their pixels of `second`.
///
/// # Safety
/// `load4` may read one strip of `first` and three of `second`.
#[inline(always)]
unsafe fn accumulate<const SPAN: usize>(
    sums: &mut [[f32; STRIP]; SPAN],
    first: Shared,
    second: Shared,
) {
    // SAFETY: these are the four strips.
    let (a, b) = unsafe { (first.load4(0), [0, 4, 8].map(|at| second.load4(at))) };
    for (across, strip) in sums.iter_mut().enumerate() {
        for (own, sum) in strip.iter_mut().enumerate() {
            let other = b[(own + across) / STRIP][(own + across) % STRIP];
            *sum = mul_add(f32::from_bits(a[own]), f32::from_bits(other), *sum);
        }
    }
}

/// Spreads the words of a row of the tile over all 32 banks.
const EXCHANGE_PITCH: u32 = LANES + STRIPS_PER_ROW;

/// The warp trades strips for columns, so that its stores run along a row of the output.
///
/// # Safety
/// The whole warp calls this, and has `STRIP * EXCHANGE_PITCH` words of `exchange` to itself.
#[inline(always)]
unsafe fn store<T: Float, const SPAN: usize>(
    call: &Parameters<T>,
    [rows, columns]: [&Share; 2],
    image: u32,
    sums: &[[f32; STRIP]; SPAN],
    exchange: Shared,
) {
    let (down, lane) = (rows.first_displacement + thread_in_block() / LANES, warp::lane());
    let (height, width) = (rows.axis.outputs.get(), columns.axis.outputs.get());
    let patch_height = rows.axis.displacements.get();
    let patch_width = columns.axis.displacements.get();
    let first_plane = (image * patch_height + down) * patch_width + columns.first_displacement;
    let column = exchange.from(lane % STRIP as u32 * EXCHANGE_PITCH + lane / STRIP as u32);
    let x = columns.output(lane);

    for (across, strip) in sums.iter().enumerate() {
        let across = across as u32;
        // SAFETY: each lane writes its own words, and the warp synchronizes between writing and reading, both ways.
        let values: [u32; TILE[0] as usize] = unsafe {
            for (own, sum) in strip.iter().enumerate() {
                exchange.from(lane).store(own as u32 * EXCHANGE_PITCH, sum.to_bits());
            }
            warp::synchronize();
            array::from_fn(|row| column.load(row as u32 * STRIPS_PER_ROW))
        };
        warp::synchronize();
        let is_wanted = x < width && columns.first_displacement + across < patch_width;
        for (row, &bits) in values.iter().enumerate() {
            let y = rows.output(row as u32);
            let element = ((first_plane + across) * height + y) * width + x;
            let value = call.result(f32::from_bits(bits));
            // SAFETY: every coordinate is in range, and no other thread has this element.
            unsafe { call.output.at(element).write_if(is_wanted && y < height, value) };
        }
    }
}
