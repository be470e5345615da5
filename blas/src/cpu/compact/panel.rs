//! A panel: the matrices in scratch that an unblocked factorisation works on.

use warpmath_simt::{Float, Lanes, MAX_LANES, Warp};

use super::matrix::CompactMatrix;

/// A matrix in each lane, or the rows of one that is [spread](super::spread) across them. It is *valid*
/// if `entries` has this shape. Its `lu`, `cholesky` and `qr` also need it to lie by rows.
#[derive(Clone, Copy)]
pub(super) struct Panel<T, W, const COMPLEX: bool> {
    pub entries: CompactMatrix<T, W, COMPLEX>,
    pub shape: [usize; 2],
}

/// For each lane, 0 or one more than the first step that failed.
pub(super) type Failures = [u32; MAX_LANES];

/// Notes that `step` failed in the lanes whose bits are set, unless an earlier one did.
#[inline(always)]
pub(super) fn note_failures(failures: &mut Failures, mut lanes: u32, step: usize) {
    while lanes != 0 {
        let failure = &mut failures[lanes.trailing_zeros() as usize];
        *failure = if *failure == 0 { step as u32 + 1 } else { *failure };
        lanes &= lanes - 1;
    }
}

impl<T: Float, W: Warp, const COMPLEX: bool> Panel<T, W, COMPLEX> {
    /// Multiplies column `j` by `scale`, from `first_row` on. Only extreme pivots need that, so all
    /// kernels share one copy.
    ///
    /// # Safety
    /// The panel must be valid, and have that column.
    #[cold]
    #[inline(always)]
    pub unsafe fn scale_column(self, [first_row, j]: [usize; 2], scale: Lanes<T, W>) {
        let Self { entries: a, shape: [rows, _], .. } = self;
        a.warp.codelet(
            #[inline(always)]
            move || {
                for i in first_row..rows {
                    // SAFETY: `i` is a row of the panel.
                    unsafe { a.set(i, j, a.get(i, j).scaled(scale)) };
                }
            },
        );
    }
}

/// Calls the method `$short` for the number of columns of a panel, if whole rows
/// fit the registers, as complex ones do only up to 6, and the instruction set has fixed-size kernels, and else `$long`.
macro_rules! by_row_length {
    ($panel:ident, $short:ident or $long:path, $($arguments:expr),*) => {
        if const { W::HAS_FIXED_SIZE_KERNELS } {
            match $panel.shape[1] {
                2 => $panel.$short::<2>($($arguments),*),
                3 => $panel.$short::<3>($($arguments),*),
                4 => $panel.$short::<4>($($arguments),*),
                5 => $panel.$short::<5>($($arguments),*),
                6 => $panel.$short::<6>($($arguments),*),
                7 if const { !COMPLEX } => $panel.$short::<7>($($arguments),*),
                8 if const { !COMPLEX } => $panel.$short::<8>($($arguments),*),
                _ => $long($panel, $($arguments),*),
            }
        } else {
            $long($panel, $($arguments),*)
        }
    };
}
pub(super) use by_row_length;
