use trtmend_device::Indices;

/// No axis of a grid is longer.
pub const BEYOND: i32 = 1 << 20;

/// The number of no cell.
pub const OUTSIDE: u32 = u32::MAX;

/// An item of the batch, and three coordinates.
pub type Site = [i32; 4];

/// The lengths of a site's four axes. Their product is below 2^31.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Grid(pub [i32; 4]);

impl Grid {
    #[inline(always)]
    pub fn cell(self, site: Site) -> u32 {
        let (mut number, mut is_inside) = (0_u32, true);
        for (at, length) in site.into_iter().zip(self.0) {
            is_inside &= (at as u32) < length as u32;
            number = number.wrapping_mul(length as u32).wrapping_add(at as u32);
        }
        if is_inside { number } else { OUTSIDE }
    }

    #[inline(always)]
    pub fn site(self, cell: u32) -> Site {
        digits(cell, self.0)
    }
}

/// Each number is at least 1, but for the padding.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub kernel: [i32; 3],
    pub stride: [i32; 3],
    pub padding: [i32; 3],
    pub dilation: [i32; 3],
}

impl Window {
    /// Along one axis, where this tap of the window at `coarse` lies.
    #[inline(always)]
    pub fn fine(&self, axis: usize, coarse: i32, tap: i32) -> i32 {
        coarse * self.stride[axis] - self.padding[axis] + tap * self.dilation[axis]
    }

    /// The window that has this tap at `fine`, or -1.
    #[inline(always)]
    pub fn coarse(&self, axis: usize, fine: i32, tap: i32) -> i32 {
        let start = fine + self.padding[axis] - tap * self.dilation[axis];
        let (coarse, rest) = divided(start.max(0), self.stride[axis]);
        if (start >= 0) & (rest == 0) { coarse } else { -1 }
    }
}

/// The quotient and the remainder, of a number that is not negative.
#[inline(always)]
pub fn divided(number: i32, by: i32) -> (i32, i32) {
    let quotient = (number as u32 / (by as u32).max(1)) as i32;
    (quotient, number - quotient * by)
}

/// With the last running fastest.
#[inline(always)]
pub fn digits<const N: usize>(number: u32, lengths: [i32; N]) -> [i32; N] {
    let (mut rest, mut digits) = (number as i32, [0; N]);
    for axis in (0..N).rev() {
        (rest, digits[axis]) = divided(rest, lengths[axis]);
    }
    digits
}

/// A row with a number outside `0..BEYOND` is in item -1.
///
/// # Safety
/// `sites` is an input of four columns that has this row.
#[inline(always)]
pub unsafe fn site_at(sites: Indices, row: u32) -> Site {
    let narrow = |it: i64| if (it as u64) < BEYOND as u64 { it as i32 } else { -1 };
    // SAFETY: see above.
    let [site]: [Site; 1] = unsafe { sites.rows([row], narrow) };
    if site[0] | site[1] | site[2] | site[3] < 0 { [-1, 0, 0, 0] } else { site }
}
