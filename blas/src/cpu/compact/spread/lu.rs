//! Crout's LU factorisation of a spread panel, with partial pivoting.

use std::cmp::Reverse;
use std::ops::Range;

use warpmath_simt::complex::Split;
use warpmath_simt::{Float, Lanes, Warp};

use super::Spread;
use crate::cpu::compact::arithmetic::only_lane;
use crate::cpu::compact::lu::{PivotSearch, Pivots};
use crate::cpu::compact::panel::{Failures, Panel};

impl<T: Float, W: Warp, const COMPLEX: bool> Spread<'_, '_, T, W, COMPLEX> {
    /// Factorises in place, and notes zero pivots in `failures`.
    ///
    /// # Safety
    /// The panel must be valid, and `pivots` must have an entry for each column.
    #[inline(always)]
    pub(super) unsafe fn lu(self, pivots: Pivots, failures: &mut Failures) {
        let Self { panel: panel @ Panel { entries: a, shape: [_, top] }, partials, .. } = self;
        let slot = |segment: usize| partials.address(segment).cast::<PivotSearch<T, W>>();
        let mut reciprocal = Split::real(Lanes::zero(a.warp));
        // SAFETY: every index is within the panel's shape, and each segment has its own rows and its
        // own slot, which has room for a search.
        unsafe {
            for j in 0..=top {
                self.each_segment(&|segment, rows| {
                    slot(segment).write(advance(panel, j, rows, &reciprocal));
                });
                if j == top {
                    break;
                }
                let mut search = advance(panel, j, j..top, &reciprocal);
                (0..self.segments.count).for_each(|segment| search.join(slot(segment).read()));
                pivots.write(j, &[self.exchange(j, search)]);
                reciprocal = panel.reciprocal(a.get(j, j), [j + 1, j], failures);
                panel.update_row(j);
            }
        }
    }

    /// Brings the best pivot of all lanes to row `j`. Returns its row in the matrix.
    ///
    /// # Safety
    /// The panel must be valid, and `search` must have seen only its rows.
    #[inline(always)]
    unsafe fn exchange(self, j: usize, search: PivotSearch<T, W>) -> usize {
        let (Panel { entries: a, shape: [_, top] }, lanes) = (self.panel, Lanes::<T, W>::COUNT);
        let places = search.places();
        let row = |lane: usize| match places[lane] {
            place if place < top => place,
            place => top + (place - top) * lanes + lane,
        };
        let rank = |lane: usize| (search.largest.as_slice()[lane], Reverse(row(lane)));
        let best =
            (1..lanes).fold(0, |best, lane| if rank(lane) > rank(best) { lane } else { best });
        let own = only_lane(a.warp, best);
        for column in 0..top {
            // SAFETY: `j` and the places are rows of the panel.
            unsafe {
                let (old, other) = (a.get(j, column), a.get_to_blend(places[best], column));
                let new = if row(best) < top { old } else { Split::select(own, old, other) };
                a.set(places[best], column, new);
                a.set(j, column, other.broadcast(best));
            }
        }
        row(best)
    }
}

/// In some `rows`, finishes any column before `j` with the `reciprocal` of its pivot, and then
/// updates and searches column `j` if there is one.
///
/// # Safety
/// The panel must be valid, and the rows must be this thread's and start at `j` or later.
#[inline(always)]
unsafe fn advance<T: Float, W: Warp, const COMPLEX: bool>(
    panel: Panel<T, W, COMPLEX>,
    j: usize,
    rows: Range<usize>,
    reciprocal: &Split<T, W, COMPLEX>,
) -> PivotSearch<T, W> {
    panel.entries.warp.codelet(
        #[inline(always)]
        // SAFETY: both columns exist in these rows.
        move || unsafe {
            let panel = Panel { entries: panel.entries.by_columns(), ..panel };
            if j > 0 {
                panel.multiply_column(j - 1, rows.clone(), *reciprocal);
            }
            panel.update_column(j, if j < panel.shape[1] { rows } else { j..j })
        },
    )
}
