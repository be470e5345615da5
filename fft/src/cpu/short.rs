//! Lines that are too short to fill a warp: one line in each lane.

use warpmath_simt::{Float, Lanes, Warp, unroll};

use super::butterfly::butterfly;
use super::lanes::Split;
use crate::plan::Direction;

/// The reals of the longest line, which is at least the most lanes.
const MAX_REALS: usize = 32;

/// Transforms each `from` of `lines` to its `to`. There is one pair for each lane.
///
/// # Safety
/// Each pointer must be valid for `2 * len` reals. Lines may repeat, and `to` may be `from`.
#[inline(always)]
pub(super) unsafe fn run<T: Float, W: Warp>(
    warp: W,
    len: usize,
    lines: &[(*const T, *mut T)],
    direction: Direction,
    scale: T,
) {
    let transform = match len {
        1 => transform::<T, W, 1>,
        2 => transform::<T, W, 2>,
        4 => transform::<T, W, 4>,
        8 => transform::<T, W, 8>,
        _ => transform::<T, W, 16>,
    };
    // SAFETY: passed on to the caller.
    unsafe { transform(warp, lines, direction, scale) }
}

unsafe fn transform<T: Float, W: Warp, const LEN: usize>(
    warp: W,
    lines: &[(*const T, *mut T)],
    direction: Direction,
    scale: T,
) {
    warp.codelet(
        #[inline(always)]
        move || {
            let (lanes, scale) = (Lanes::<T, W>::COUNT, Lanes::splat(warp, scale));
            let (lines, width) = (&lines[..lanes], lanes.min(2 * LEN));
            let mut inputs = [scale; MAX_REALS];
            unroll!(square in 0..(2 * LEN).div_ceil(Lanes::<T, W>::COUNT) => {
                let rows = &mut inputs[square * lanes..];
                for (row, (from, _)) in rows.iter_mut().zip(lines) {
                    // SAFETY: these reals lie inside the line.
                    *row = unsafe { Lanes::load_first(warp, from.add(square * lanes), width) };
                }
                Lanes::transpose(rows);
            });

            let mut outputs = inputs;
            butterfly::<_, LEN>(
                #[inline(always)]
                |j| Split { re: inputs[2 * j], im: inputs[2 * j + 1] },
                #[inline(always)]
                |k, value| {
                    (outputs[2 * k], outputs[2 * k + 1]) = (value.re * scale, value.im * scale)
                },
            );
            if direction == Direction::Inverse {
                for k in 1..LEN / 2 {
                    outputs.swap(2 * k, 2 * (LEN - k));
                    outputs.swap(2 * k + 1, 2 * (LEN - k) + 1);
                }
            }

            unroll!(square in 0..(2 * LEN).div_ceil(Lanes::<T, W>::COUNT) => {
                let rows = &mut outputs[square * lanes..];
                Lanes::transpose(rows);
                for (row, (_, to)) in rows.iter().zip(lines) {
                    // SAFETY: these reals lie inside the line.
                    unsafe { row.store_first(to.add(square * lanes), width) };
                }
            });
        },
    );
}
