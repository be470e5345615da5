//! MKL's compact routines, which put one matrix of a batch in each lane of a vector.

use anyhow::{Result, ensure};
use warpmath::Scalar;

use super::open;
use crate::Arena;
use crate::peers::foreign::function;
use crate::peers::rust::output;
use crate::peers::{Order, Peer, Refused, Squares, Threads, letter};

/// Beyond this order, one vector of matrices no longer fits the cache.
const MAX_ORDER: usize = 128;
/// The most matrices in a vector.
const LANES: usize = 16;
const MAX_CHUNK: usize = 256;
/// A chunk is packed, factorised and unpacked while it is in the first-level cache.
const CHUNK_BYTES: usize = 16 << 10;

/// The matrices come and go in the ordinary layout, as ours do, so packing them is timed.
pub(crate) fn potrf<T: Scalar>(arena: &Arena, squares: Squares) -> Result<Peer> {
    const COLUMN_MAJOR: i32 = 102;
    let (mkl, letter, n) = (open(arena)?, letter::<T>(), squares.n as i32);
    ensure!(
        squares.n <= MAX_ORDER,
        Refused("the matrices are too large for its compact layout".into())
    );
    let triangle: i32 = if squares.order == Order::RowMajor { 121 } else { 122 };
    let entries = squares.n * squares.n;
    let chunk =
        (CHUNK_BYTES / (entries * size_of::<T>())).clamp(1, MAX_CHUNK).next_multiple_of(LANES);
    let mut threads = Threads::with_scratch::<T>(arena, chunk * entries)?;
    // SAFETY: the signatures are those of mkl_compact.h and mkl_service.h. A thread's scratch holds
    // a chunk in whole vectors, and no other thread has that chunk's matrices or statuses.
    unsafe {
        type Pack = unsafe extern "C" fn(i32, i32, i32, *const usize, i32, *mut u8, i32, i32, i32);
        let format = function!(mkl, "mkl_get_format_compact", fn() -> i32)();
        let pack: Pack = mkl.function(&format!("mkl_{letter}gepack_compact"))?;
        let unpack: Pack = mkl.function(&format!("mkl_{letter}geunpack_compact"))?;
        let potrf = function! {
            mkl, format!("mkl_{letter}potrf_compact"),
            fn(i32, i32, i32, *mut u8, i32, &mut i32, i32, i32)
        };
        let set_threads = function!(mkl, "MKL_Set_Num_Threads_Local", fn(i32) -> i32);
        Ok(Box::new(move |on| {
            threads.split(squares.batch.div_ceil(chunk), |packed, chunks| {
                let (packed, previous, mut matrices) =
                    (packed.start(), set_threads(1), [0; MAX_CHUNK]);
                for first in chunks.map(|index| index * chunk) {
                    let items = first..squares.batch.min(first + chunk);
                    for (matrix, index) in matrices.iter_mut().zip(items.clone()) {
                        *matrix = squares.matrix::<T>(on.output, index);
                    }
                    let (table, count, mut status) = (matrices.as_ptr(), items.len() as i32, 0);
                    pack(COLUMN_MAJOR, n, n, table, n, packed, n, format, count);
                    potrf(COLUMN_MAJOR, triangle, n, packed, n, &mut status, format, count);
                    unpack(COLUMN_MAJOR, n, n, table, n, packed, n, format, count);
                    output(squares.statuses, items).fill(status);
                }
                set_threads(previous);
            })
        }))
    }
}
