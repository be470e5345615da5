//! The reductions that take an entry at a time.

use warpmath_device::Complex64;
use warpmath_simt::Float;

use super::partial::Partial;
use crate::cpu::entries::read_entry;
use crate::engine::{Matrix, ReduceTask, Reduction};

/// Short runs keep the rounding errors of many equal terms from adding up.
const RUN: usize = 32;

/// The sum of the row `a`, which has one entry of each partial product of a split `k`.
///
/// # Safety
/// The row must be readable, and made of `T`.
pub(super) unsafe fn sum<T: Float, const COMPLEX: bool>(a: Matrix) -> Partial {
    let term = |column: usize| {
        // SAFETY: the column is one of the row's.
        unsafe {
            match COMPLEX {
                true => {
                    let [re, im] = *a.entry::<[T; 2]>(0, column);
                    Complex64::new(re.into(), im.into())
                }
                false => Complex64::new((*a.entry::<T>(0, column)).into(), 0.0),
            }
        }
    };
    let run = |start: usize| (start..a.columns().min(start + RUN)).map(term).sum::<Complex64>();
    Partial::of((0..a.columns()).step_by(RUN).map(run).sum::<Complex64>(), 0)
}

/// The scalar loop for diagonals, which are never contiguous.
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
    let run = |start: usize| (start..a.columns().min(start + RUN)).fold(neutral, with_entry);
    let later = (RUN..a.columns()).step_by(RUN).map(run);
    later.fold(run(0), |whole, run| whole.join(run, reduction, real_bytes))
}
