//! The product on the CPU: one launch for all the formats that the matrix has, and then the sums of
//! its long rows.

mod csr_adaptive;
mod dia;
mod operands;
mod sell;
mod spmm;
mod spmv;
pub(super) mod tuning;

use warpmath_device::Result;
use warpmath_runtime::{for_scalar, narrow, widen};
use warpmath_simt::{Executor, ThreadPool};

use crate::common::pack::Number;
use crate::spmv::{DeviceMatrix, Product, Scratch};
use operands::Operands;

/// # Safety
/// The arrays must be on the host, and fit the matrix.
pub(crate) unsafe fn run(
    pool: &ThreadPool,
    matrix: &DeviceMatrix,
    job: Product,
    scratch: Scratch,
) -> Result<()> {
    for_scalar!(job.y.element(), S => {
        // SAFETY: the caller vouches for the arrays, which are borrowed until the launches end.
        multiply(pool, unsafe { Operands::<S>::new(matrix, &job, &scratch) })
    })
}

fn multiply<S: Number>(pool: &ThreadPool, operands: Operands<S>) -> Result<()> {
    let (format, width) = (operands.format(), operands.width());
    if format.layout.omits_empty_rows {
        scale_y(pool, &operands)?;
    }
    let operands = &if format.layout.omits_empty_rows { operands.adding_to_y() } else { operands };
    if width == 1 {
        spmv::multiply(pool, operands)?;
    } else {
        spmm::multiply(pool, operands)?;
    }
    for long in format.tables.get(format.layout.long_rows) {
        let pieces = long.first_piece as usize..(long.first_piece + long.pieces) as usize;
        for column in 0..width {
            // SAFETY: the row and its pieces exist, and the launch has ended.
            unsafe {
                let terms =
                    pieces.clone().map(|piece| *operands.pieces().add(piece * width + column));
                let sum = narrow(terms.map(widen).sum());
                operands.finish_one(long.row as usize * width + column, sum);
            }
        }
    }
    Ok(())
}

/// `y = beta y`, which is the whole product for a row that is in no block.
fn scale_y<S: Number>(pool: &ThreadPool, operands: &Operands<S>) -> Result<()> {
    let len = operands.rows() * operands.width();
    Ok(Executor::Parallel(pool).parallel_for(len, 1, &|_, elements| {
        // A local copy lets the compiler see that the stores leave `alpha` and `beta` alone.
        let operands = *operands;
        // SAFETY: `y` has `len` elements, and each is in the range of one thread.
        elements.for_each(|at| unsafe { operands.finish_one(at, S::zero()) });
        Ok(())
    })?)
}
