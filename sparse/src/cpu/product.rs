//! A product is a launch for each format that the matrix has.

use warpmath_device::Result;
use warpmath_runtime::{narrow, widen};
use warpmath_simt::{Executor, ThreadPool};

use super::operands::Operands;
use super::pack::Number;
use super::{blocks, diagonals, for_scalar, slices, tiles};
use crate::stored::{Product, Scratch, Stored};

/// # Safety
/// The arrays must be on the host, and fit the matrix.
pub(crate) unsafe fn run(
    pool: &ThreadPool,
    matrix: &Stored,
    job: Product,
    scratch: Scratch,
) -> Result<()> {
    let values = matrix.values.view();
    for_scalar!(job.y.element(), S => {
        let operands = Operands::<S> {
            format: &matrix.format,
            values: values.origin(),
            stored: values.element().real(),
            scale: matrix.scale,
            conjugates: job.conjugates,
            alpha: narrow(job.alpha),
            x: job.x.origin(),
            wide_x: scratch.wide_x.origin(),
            beta: narrow(job.beta),
            y: job.y.origin(),
            pieces: scratch.pieces.origin(),
            width: job.width,
        };
        multiply(pool, operands)
    })
}

fn multiply<S: Number>(pool: &ThreadPool, operands: Operands<S>) -> Result<()> {
    let (format, width) = (operands.format, operands.width);
    let beta = if format.parts.do_tiles_add() { S::one() } else { operands.beta };
    let later = Operands { beta, ..operands };
    if format.parts.omits_empty_rows {
        scale_y(pool, &operands)?;
    }
    let operands = if format.parts.omits_empty_rows { later } else { operands };
    if width == 1 {
        diagonals::multiply(pool, &operands)?;
        slices::multiply(pool, &operands)?;
        tiles::multiply(pool, &later)?;
    } else {
        let [first, tiles] = format.blocks();
        blocks::multiply(pool, &operands, first)?;
        blocks::multiply(pool, &later, tiles)?;
    }
    for long in format.tables.get(format.parts.long_rows) {
        let pieces = long.first_piece as usize..(long.first_piece + long.pieces) as usize;
        for column in 0..width {
            // SAFETY: the row and its pieces exist, and the launches have ended.
            unsafe {
                let terms = pieces.clone().map(|piece| *later.pieces.add(piece * width + column));
                let sum = narrow(terms.map(widen).sum());
                later.finish_one(long.row as usize * width + column, sum);
            }
        }
    }
    Ok(())
}

/// `y = beta y`, which is the whole product for a row that is in no block.
fn scale_y<S: Number>(pool: &ThreadPool, operands: &Operands<S>) -> Result<()> {
    let len = operands.rows() * operands.width;
    Ok(Executor::Parallel(pool).parallel_for(len, 1, &|_, elements| {
        // A local copy lets the compiler see that the stores leave `alpha` and `beta` alone.
        let operands = *operands;
        // SAFETY: `y` has `len` elements, and each is in the range of one thread.
        elements.for_each(|at| unsafe { operands.finish_one(at, S::zero()) });
        Ok(())
    })?)
}
