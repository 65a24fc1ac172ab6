use core::array;
use core::num::NonZeroU32;

use trtmend_device::{Float, Floats, Global, Half, Kernel, Stride, kernel};

mod general;
mod tiled;

trtmend_device::module!();

/// The height or the width. Positions wrap, so one before the input is far beyond it.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Axis {
    pub pixels: u32,
    pub outputs: NonZeroU32,
    pub displacements: NonZeroU32,
    pub taps: u32,
    pub stride: u32,
    pub dilation: u32,
    pub displacement_step: u32,
    /// Where the first window starts in `first`.
    pub first_start: u32,
    /// Where it starts in `second`, at the first displacement.
    pub second_start: u32,
}

/// The output and one channel of an input each have fewer than 2^31 elements.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters<T> {
    pub first: Global<T>,
    pub second: Floats,
    pub output: Global<T>,
    pub output_elements: u32,
    pub channels: u32,
    /// What each sum is multiplied by.
    pub scale: f32,
    /// What a negative one is then multiplied by.
    pub negative_slope: f32,
    /// Height, then width.
    pub axes: [Axis; 2],
}

/// The outputs that one block of a tiled kernel computes, as rows and columns.
pub const TILE: [u32; 2] = [4, 32];

/// How one axis is divided among blocks.
///
/// Outputs that lie `phases` apart are one displacement step apart in the input, so they read the
/// same pixels of `second`. A tile is made of such outputs.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    pub phases: NonZeroU32,
    pub tiles_per_phase: NonZeroU32,
    /// The runs of displacements, each as long as the kernel's span.
    pub runs: NonZeroU32,
}

/// For one tap, inputs of one type, and displacement steps that are `phases` strides.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Tiled<T> {
    pub call: Parameters<T>,
    pub tilings: [Tiling; 2],
}

/// For a `first` of `T`. A tiled kernel's block has a warp for each displacement of the span.
pub struct Correlators<T> {
    pub general: Kernel<Parameters<T>>,
    pub span_7: Kernel<Tiled<T>>,
    pub span_9: Kernel<Tiled<T>>,
}

pub const FLOAT32: Correlators<f32> = Correlators {
    general: kernel!(correlation_f32(Parameters<f32>) = general::general),
    span_7: kernel!(correlation_span_7_f32(Tiled<f32>) = tiled::tiled::<f32, 7>),
    span_9: kernel!(correlation_span_9_f32(Tiled<f32>) = tiled::tiled::<f32, 9>),
};

pub const FLOAT16: Correlators<Half> = Correlators {
    general: kernel!(correlation_f16(Parameters<Half>) = general::general),
    span_7: kernel!(correlation_span_7_f16(Tiled<Half>) = tiled::tiled::<Half, 7>),
    span_9: kernel!(correlation_span_9_f16(Tiled<Half>) = tiled::tiled::<Half, 9>),
};

/// The channels whose loads a thread issues together.
const CHANNELS_IN_FLIGHT: usize = 4;

/// Takes the fastest-varying coordinate off a row-major position.
#[inline(always)]
fn take(position: &mut u32, length: NonZeroU32) -> u32 {
    let rest = *position / length;
    core::mem::replace(position, rest) - rest * length.get()
}

impl<T> Parameters<T> {
    #[inline(always)]
    fn result(&self, sum: f32) -> f32 {
        let scaled = sum * self.scale;
        if scaled < 0.0 { scaled * self.negative_slope } else { scaled }
    }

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
struct Channels<T> {
    start: Global<T>,
    stride: Stride<T>,
}

impl<T: Float> Channels<T> {
    #[inline(always)]
    fn of<U>(call: &Parameters<U>, input: Global<T>, image: u32) -> Self {
        let stride = Stride::of(call.plane());
        Self { start: input.step(u64::from(image) * u64::from(call.channels), stride), stride }
    }

    /// A pixel in each of the next channels, and 0 for those past the `remaining` ones.
    ///
    /// # Safety
    /// The input has that many more channels, and the pixel is negative or inside.
    #[inline(always)]
    unsafe fn load(&self, pixel: i32, remaining: u32) -> [f32; CHANNELS_IN_FLIGHT] {
        array::from_fn(|channel| {
            let pixel = if (channel as u32) < remaining { pixel } else { -1 };
            // SAFETY: a channel past the last has the pixel -1, which reads nothing.
            unsafe { self.start.step(channel as u64, self.stride).read_or_zero(pixel) }
        })
    }

    fn advance(&mut self) {
        self.start = self.start.step(CHANNELS_IN_FLIGHT as u64, self.stride);
    }
}
