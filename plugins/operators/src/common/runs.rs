//! Kernels in which a thread has a run of neighbouring channels.

use trtmend_device::Kernel;
use trtmend_sdk::launch::Tensor;

/// Of kernels for one float32, four, one float16 and eight: the widest that divides the last axis
/// of `tensor`, and how many runs that axis then has.
pub fn widest<'a, P>(kernels: &'a [Kernel<P>; 4], tensor: &Tensor) -> (&'a Kernel<P>, u32) {
    let (channels, run) = (tensor.shape[tensor.shape.len() - 1], 16 / tensor.element_bytes());
    let is_wide = channels.is_multiple_of(run);
    let kernel = &kernels[2 * usize::from(tensor.is_half()) + usize::from(is_wide)];
    (kernel, if is_wide { channels / run } else { channels } as u32)
}
