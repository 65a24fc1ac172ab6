//! Correlation with any window.

use trtmend_device::math::mul_add;
use trtmend_device::{Float, Global, Half, thread_x};

use super::{Axis, CHANNELS_IN_FLIGHT, Channels, Parameters, take};

/// One thread for each output.
#[inline(always)]
pub unsafe fn general<T: Float>(call: &Parameters<T>) {
    let element = thread_x();
    if element >= call.output_elements {
        return;
    }
    // SAFETY: the output has this element, and no other thread does.
    unsafe {
        let sum = if call.second.is_half() {
            window_sum(call, call.second.cast::<Half>(), element)
        } else {
            window_sum(call, call.second.cast::<f32>(), element)
        };
        call.output.at(element).write(call.result(sum));
    }
}

/// # Safety
/// As for the kernels. `second` is the call's, and `position` is in the output.
#[inline(always)]
unsafe fn window_sum<T: Float, U: Float>(
    call: &Parameters<T>,
    second: Global<U>,
    mut position: u32,
) -> f32 {
    let [rows, columns] = &call.axes;
    let lengths = [columns.outputs, rows.outputs, columns.displacements, rows.displacements];
    let [column, row, across, down] = lengths.map(|length| take(&mut position, length));
    let image = position;
    let places = |axis: &Axis, output: u32, displacement: u32, tap: u32| {
        let along = output * axis.stride + tap * axis.dilation;
        let displaced = along + displacement * axis.displacement_step;
        (axis.first_start.wrapping_add(along), axis.second_start.wrapping_add(displaced))
    };

    let mut sum = 0.0;
    for u in 0..rows.taps {
        for v in 0..columns.taps {
            let (y, x) = (places(rows, row, down, u), places(columns, column, across, v));
            let pixels = (call.pixel(y.0, x.0), call.pixel(y.1, x.1));
            let mut first = Channels::of(call, call.first, image);
            let mut second = Channels::of(call, second, image);
            let mut remaining = call.channels;
            while remaining > 0 {
                // SAFETY: `pixel` checked both, and `remaining` counts the channels.
                let (a, b) =
                    unsafe { (first.load(pixels.0, remaining), second.load(pixels.1, remaining)) };
                sum = (0..CHANNELS_IN_FLIGHT).fold(sum, |sum, it| mul_add(a[it], b[it], sum));
                first.advance();
                second.advance();
                remaining = remaining.saturating_sub(CHANNELS_IN_FLIGHT as u32);
            }
        }
    }
    sum
}
