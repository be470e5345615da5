//! OpenBLAS and MKL, through the symbols that they share: one call for each item of a batch.

mod blas;
mod decompositions;
mod lapack;

use anyhow::Result;
use warpmath_simt::Shared;

pub(crate) use self::blas::{axpy, dot, gemm, gemv, nrm2, syrk, trmm, trsm};
pub(crate) use self::decompositions::{decompose, drivers, geev};
pub(crate) use self::lapack::{geqrf, getrf, gtsv, potrf};
use crate::Arena;
use crate::peers::foreign::{Library, function};
use crate::peers::{Addresses, Peer, Threads, mkl};

pub(in crate::peers) const OPENBLAS: &[&str] = &["libopenblas.so.0"];

#[derive(Clone, Copy, Debug)]
pub(crate) enum Vendor {
    OpenBlas,
    Mkl,
}

impl Vendor {
    pub const ALL: [Self; 2] = [Self::OpenBlas, Self::Mkl];

    /// The vendors that can enter a contest in `arena`, which are none on a GPU.
    pub fn on(arena: &Arena) -> impl Iterator<Item = Self> {
        Self::ALL.into_iter().filter(|_| arena.cuda_stream().is_none())
    }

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

    /// `item` takes the operands and the number of an item.
    fn over(self, item: impl Fn(Addresses, usize) + Sync + 'static) -> Result<Peer> {
        self.with_workspace(0, move |on, _, index| item(on, index))
    }

    /// `item` takes the operands, the address of `bytes` of its thread's own, and the number of an
    /// item.
    fn with_workspace(
        self,
        bytes: usize,
        item: impl Fn(Addresses, usize, usize) + Sync + 'static,
    ) -> Result<Peer> {
        let Self { arena, batch, shares_batch, local_threads, .. } = self;
        if !shares_batch {
            let workspace = Shared::lease(bytes)?;
            return Ok(Box::new(move |on| {
                (0..batch).for_each(|index| item(on, workspace.start() as usize, index));
                Ok(())
            }));
        }
        // SAFETY: it takes any count.
        let set_threads = move |count| local_threads.map_or(0, |set| unsafe { set(count) });
        let mut threads = Threads::with_scratch::<u8>(&arena, bytes)?;
        Ok(Box::new(move |on| {
            threads.split(batch, |workspace, items| {
                let previous = set_threads(1);
                items.for_each(|index| item(on, workspace.start() as usize, index));
                set_threads(previous);
            })
        }))
    }
}
