//! OpenBLAS and MKL, through the symbols that they share: one call for each item of a batch.

mod blas;
mod lapack;

use anyhow::Result;

pub(crate) use self::blas::{dot, gemm, gemv, trsm};
pub(crate) use self::lapack::{geqrf, getrf, potrf};
use super::foreign::{Library, function};
use super::{Addresses, Peer, mkl};
use crate::Arena;

pub(super) const OPENBLAS: &[&str] = &["libopenblas.so.0"];

#[derive(Clone, Copy, Debug)]
pub(crate) enum Vendor {
    OpenBlas,
    Mkl,
}

impl Vendor {
    pub const ALL: [Self; 2] = [Self::OpenBlas, Self::Mkl];

    pub fn name(self) -> &'static str {
        match self {
            Self::OpenBlas => "openblas",
            Self::Mkl => "mkl",
        }
    }
}

/// A library whose threads share out the batch, or work within each item if the batch is short.
struct Loop {
    library: Library,
    arena: Arena,
    batch: usize,
    shares_batch: bool,
    /// Sets MKL's threads for the calling thread alone, and returns the previous setting.
    local_threads: Option<unsafe extern "C" fn(i32) -> i32>,
}

impl Loop {
    fn open(vendor: Vendor, arena: &Arena, batch: usize) -> Result<Self> {
        let shares_batch = arena.threads > 1 && batch >= arena.threads;
        let threads = if shares_batch { 1 } else { arena.threads as i32 };
        // SAFETY: the signatures are those of OpenBLAS's cblas.h and of mkl_service.h.
        let (library, local_threads) = unsafe {
            match vendor {
                Vendor::OpenBlas => {
                    let openblas = Library::open(OPENBLAS)?;
                    function!(openblas, "openblas_set_num_threads", fn(i32))(threads);
                    (openblas, None)
                }
                // Its batch routines enter the same contests, and need the global setting.
                Vendor::Mkl => {
                    let mkl = mkl::open(arena)?;
                    (mkl, Some(function!(mkl, "MKL_Set_Num_Threads_Local", fn(i32) -> i32)))
                }
            }
        };
        Ok(Self { library, arena: arena.clone(), batch, shares_batch, local_threads })
    }

    /// `item` takes the operands, the number of the thread and that of the item.
    fn over(self, item: impl Fn(Addresses, usize, usize) + Sync + 'static) -> Peer {
        let Self { arena, batch, shares_batch, local_threads, .. } = self;
        if !shares_batch {
            return Box::new(move |on| {
                (0..batch).for_each(|index| item(on, 0, index));
                Ok(())
            });
        }
        // SAFETY: it takes any count.
        let set_threads = move |count| local_threads.map_or(0, |set| unsafe { set(count) });
        Box::new(move |on| {
            arena.split(batch, |thread, items| {
                let previous = set_threads(1);
                items.for_each(|index| item(on, thread, index));
                set_threads(previous);
            });
            Ok(())
        })
    }
}
