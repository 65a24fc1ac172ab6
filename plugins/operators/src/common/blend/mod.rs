//! The form that interpolating operators share, and the division of its work among threads.

pub mod kernel;

use std::num::NonZeroU32;

use trtmend_sdk::launch::{Geometry, Result, Scalar, Stream, Tensor, count};

use self::kernel::{CHANNELS_IN_FLIGHT, Gathers, Layout, staged};

const THREADS_PER_BLOCK: u32 = 128;

/// Enough for a large GPU to hide the latency of memory: 128 multiprocessors of 1024 threads.
const THREADS_TO_FILL_A_GPU: u32 = 128 * 1024;

/// A thread finds its taps once for all its channels, and beyond this many that saves little.
/// Smaller shares also keep the planes that are being read in the cache.
const AMPLE_CHANNELS_PER_THREAD: u32 = 32;

const STAGED_BLOCKS_TO_FILL_A_GPU: u32 = 256;

const MOST_BLOCKS_ALONG_Y: u32 = 65_535;

/// Plans for a source of (batch, channel, plane...) and an output of (batch, channel, query...).
/// There is nothing to launch for an empty output.
pub fn divide<T: Scalar>(
    source: &Tensor,
    output: &Tensor,
) -> Result<Option<(Layout<T>, Geometry)>> {
    if output.is_empty() {
        return Ok(None);
    }
    let plane = count("elements in one channel of the input", &source.shape[2..])?;
    let channels = count("channels", &output.shape[1..2])?;
    let queries =
        count("queries in the batch", &[&output.shape[..1], &output.shape[2..]].concat())?;
    let queries_per_batch = queries / output.shape[0] as u32;

    let channels_per_thread = channels_per_thread(channels, queries);
    let layout = Layout {
        source: source.elements(),
        output: output.elements(),
        plane: plane.into(),
        channels,
        channels_per_thread,
        queries_per_batch: NonZeroU32::new(queries_per_batch).expect("the output is not empty"),
        queries,
    };
    let geometry = Geometry::blocks(queries.div_ceil(THREADS_PER_BLOCK), THREADS_PER_BLOCK);
    Ok(Some((layout, geometry.times(channels.div_ceil(channels_per_thread)))))
}

/// Launches an operator whose taps may lie anywhere in the plane.
pub fn gather<T: Scalar, P>(
    source: &Tensor,
    output: &Tensor,
    kernels: &Gathers<P>,
    stream: &Stream,
    parameters_for: impl FnOnce(Layout<T>) -> P,
) -> Result<()> {
    let Some((mut layout, mut geometry)) = divide(source, output)? else { return Ok(()) };
    let queries = layout.queries_per_batch.get();
    let stages = (1..=staged::STAGE.into()).contains(&layout.plane)
        && queries >= staged::QUERIES_PER_BLOCK / 2;
    if stages {
        let blocks = layout.queries / queries * queries.div_ceil(staged::QUERIES_PER_BLOCK);
        let shares = STAGED_BLOCKS_TO_FILL_A_GPU.div_ceil(blocks);
        layout.channels_per_thread = layout.channels.div_ceil(shares);
        geometry = Geometry::blocks(blocks, staged::THREADS);
    } else {
        // The fewer planes are read at a time, the more of each stays in the cache.
        layout.channels_per_thread = at_least_enough(1, layout.channels);
    }
    geometry.blocks[1] = layout.channels.div_ceil(layout.channels_per_thread);
    let kernel = if stages { &kernels.staged } else { &kernels.direct };
    stream.launch(kernel, geometry, parameters_for(layout))
}

/// As many as leave enough threads to fill the GPU.
fn channels_per_thread(channels: u32, queries: u32) -> u32 {
    let shares_wanted = THREADS_TO_FILL_A_GPU.div_ceil(queries);
    at_least_enough((channels / shares_wanted).min(AMPLE_CHANNELS_PER_THREAD), channels)
}

/// Rounds a thread's share of the channels up to what the kernel and the grid's limit need.
fn at_least_enough(share: u32, channels: u32) -> u32 {
    share.max(channels.div_ceil(MOST_BLOCKS_ALONG_Y)).next_multiple_of(CHANNELS_IN_FLIGHT)
}

#[cfg(test)]
mod tests {
    use trtmend_device::Global;
    use trtmend_sdk::contract::Element;

    use super::*;

    fn blocks(output_shape: [u64; 3]) -> [u32; 2] {
        let tensor = Tensor::new(Element::Float32, output_shape.into(), Global::NULL).unwrap();
        divide::<f32>(&tensor, &tensor).unwrap().unwrap().1.blocks
    }

    #[test]
    fn a_batch_of_one_fills_a_large_gpu() {
        for shape in [[1, 64, 128 * 256], [1, 128, 16_384], [1, 512, 1024]] {
            assert!(blocks(shape).iter().product::<u32>() >= 1024, "{shape:?}");
        }
    }

    #[test]
    fn the_largest_counts_stay_within_the_limits_of_a_grid() {
        let most = i32::MAX as u64;
        for shape in [[1, most, 1], [most, 1, 1], [1, most, most / 2], [1, 4 * 65_535 + 1, 1]] {
            let [x, y] = blocks(shape);
            assert!((1..=1 << 24).contains(&x) && (1..=65_535).contains(&y), "{shape:?}");
        }
    }
}
