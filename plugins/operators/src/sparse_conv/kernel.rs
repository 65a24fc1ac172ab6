//! Both kernels sum a tile of rows and channels in registers, and skip a tap that none of its rows has.

use trtmend_device::{Floats, Global, Kernel, kernel};

pub mod plain;
pub mod tensor_cores;

trtmend_device::module!();

/// Every tensor has fewer than 2^31 elements.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Parameters {
    pub features: Floats,
    pub table: Global<u32>,
    pub weight: Floats,
    pub bias: Floats,
    pub residual: Floats,
    pub output: Floats,
    pub input_rows: u32,
    pub rows: u32,
    pub residual_rows: u32,
    pub taps: u32,
    pub input_channels: u32,
    pub channels: u32,
    pub has_relu: bool,
}

/// A kernel, after the rows and the channels of a block's tile.
pub type Tiled = (u32, u32, Kernel<Parameters>);

pub const NARROW: Tiled =
    (256, 16, kernel!(sparse_conv_16(Parameters) = plain::multiply::<16, 16>));
pub const WIDE: Tiled = (64, 64, kernel!(sparse_conv_64(Parameters) = plain::multiply::<64, 4>));

pub const TENSOR_CORE_THREADS: u32 = tensor_cores::ROWS;

/// For input channels that are a multiple of 16, and of 32.
pub const BY_16: [Tiled; 2] = [
    (
        tensor_cores::ROWS,
        16,
        kernel!(sparse_mma_16_16(Parameters) = tensor_cores::multiply::<2, 2>),
    ),
    (
        tensor_cores::ROWS,
        32,
        kernel!(sparse_mma_16_32(Parameters) = tensor_cores::multiply::<2, 4>),
    ),
];
pub const BY_32: [Tiled; 2] = [
    (
        tensor_cores::ROWS,
        32,
        kernel!(sparse_mma_32_32(Parameters) = tensor_cores::multiply::<4, 4>),
    ),
    (
        tensor_cores::ROWS,
        64,
        kernel!(sparse_mma_32_64(Parameters) = tensor_cores::multiply::<4, 8>),
    ),
];

/// Stands for no input row.
const NONE: u32 = u32::MAX;

impl Parameters {
    /// The input row that `row` reads at this tap. A row past the last reads none.
    ///
    /// # Safety
    /// As for the kernels, and there is such a tap.
    #[inline(always)]
    unsafe fn source(&self, tap: u32, row: u32) -> u32 {
        // SAFETY: the row is clamped to the table, which is not empty.
        let source = unsafe { self.table.at(tap * self.rows + row.min(self.rows - 1)).load() };
        if (row < self.rows) & (source < self.input_rows) { source } else { NONE }
    }

    /// Writes a lane's sums for these rows and channels, where they exist.
    ///
    /// # Safety
    /// As for the kernels, and no other thread has any of these elements.
    #[inline(always)]
    unsafe fn finish<const N: usize>(&self, row: u32, channels: [u32; N], sums: [f32; N]) {
        if row >= self.rows {
            return;
        }
        let (first, within) = (row * self.channels, channels.map(|it| it.min(self.channels - 1)));
        // SAFETY: the row and the channels are checked.
        unsafe {
            let (biases, mut added): ([[f32; 1]; N], _) = (self.bias.rows(within), [[0.0]; N]);
            if row < self.residual_rows {
                added = self.residual.rows(within.map(|it| first + it));
            }
            for j in 0..N {
                let sum = sums[j] + (biases[j][0] + added[j][0]);
                let sum = if self.has_relu & (sum < 0.0) { 0.0 } else { sum };
                self.output.write_if(channels[j] < self.channels, (first + within[j]).into(), sum);
            }
        }
    }
}
