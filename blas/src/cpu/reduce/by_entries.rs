//! The reductions that take an entry at a time.

use warpmath_device::Complex64;

use super::partial::Partial;
use crate::cpu::entries::read_entry;
use crate::engine::{Matrix, ReduceTask, Reduction};

/// The scalar loop for diagonals and for the partial products of a split `k`, which are never
/// contiguous.
///
/// # Safety
/// The offsets must be those of a row of the task, and `a` its entries from column `first` on.
pub(super) unsafe fn by_entries(
    task: &ReduceTask,
    offsets: [isize; 4],
    a: Matrix,
    first: usize,
    real_bytes: usize,
) -> Partial {
    let (reduction, neutral) = (task.kind, Partial::neutral(task.kind));
    let pivots = task.pivots.map(|all| all.at(offsets));
    let exponents = task.exponents.map(|all| all.at(offsets));
    let with_entry = |whole: Partial, column: usize| {
        // SAFETY: the column is one of the chunk's.
        let value = unsafe { read_entry(a.element(), a.with_columns(column..column + 1).start()) };
        let entry = match reduction {
            Reduction::Sum | Reduction::HermitianSum => Partial::of(value, 0),
            Reduction::FirstZero if value == Complex64::ZERO => {
                Partial::of(0.0, (first + column) as i64)
            }
            Reduction::FirstZero => return whole,
            _ => {
                let pivots = pivots.expect("a determinant has pivots");
                // SAFETY: the pivots, and both rows of exponents, are as long as the row of `a`.
                let word =
                    |all: Matrix, row: usize| unsafe { *all.entry::<i32>(row, first + column) };
                let exponent = exponents.map_or(0, |all| word(all, 0) + word(all, 1));
                match word(pivots, 0) as u32 as usize {
                    pivot if pivot >= task.a.columns() => {
                        Partial::of(Complex64::new(f64::NAN, f64::NAN), 0)
                    }
                    pivot if pivot == first + column => Partial::factor(value, exponent.into()),
                    _ => Partial::factor(-value, exponent.into()),
                }
            }
        };
        whole.join(entry, reduction, real_bytes)
    };
    // Short runs keep the rounding errors of many equal parts from adding up.
    const RUN: usize = 32;
    let run = |start: usize| (start..a.columns().min(start + RUN)).fold(neutral, with_entry);
    let later = (RUN..a.columns()).step_by(RUN).map(run);
    later.fold(run(0), |whole, run| whole.join(run, reduction, real_bytes))
}
