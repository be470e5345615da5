//! cuSOLVER's drivers of full accuracy for the symmetric eigenproblem and for the SVD.
//!
//! They overwrite their matrices, so each call first copies them. They take each as its transpose, which
//! makes their `u` our `vh`, and their eigenvectors and their `v` column-major.

use anyhow::Result;
use warpmath::{Device, Real};

use super::open;
use crate::Arena;
use crate::contest::address;
use crate::peers::driver::Driver;
use crate::peers::foreign::{Owned, call};
use crate::peers::nvidia::{data_type, symbol};
use crate::peers::{Decompositions, Method, Order, Peer};

/// `CUSOLVER_EIG_MODE_VECTOR` and `CUBLAS_FILL_MODE_LOWER`.
const VECTORS: i32 = 1;
const LOWER: i32 = 0;
/// The batched Jacobi methods take matrices up to this order.
const MAX_JACOBI_ORDER: usize = 32;
/// `XsyevBatched` takes half a MiB for each matrix, however small.
const MAX_ROOMY_BATCH: usize = 1 << 14;
/// A loop of calls on more matrices than this cannot beat a batched driver.
const MAX_LOOPED: usize = 16;

/// The drivers that may be the fastest, with the order of the first matrix of their results.
pub(crate) fn drivers(arena: &Arena, problem: Decompositions) -> Vec<(&'static str, Order)> {
    let (is_small, is_few) = (problem.n <= MAX_JACOBI_ORDER, problem.batch <= MAX_LOOPED);
    let all: &[_] = match problem.method {
        _ if arena.cuda_stream().is_none() => &[],
        Method::Eigh => &[
            ("syevjBatched", is_small),
            ("XsyevBatched", !is_small || problem.batch <= MAX_ROOMY_BATCH),
            ("syevd", is_few),
        ],
        Method::Svd => &[
            ("gesvdjBatched", is_small),
            ("gesvdj", is_few || !is_small),
            ("gesvd", is_few || !is_small),
            ("Xgesvdp", is_few || !is_small),
        ],
    };
    let order = |driver| if driver == "gesvd" { Order::RowMajor } else { Order::ColumnMajor };
    Vec::from_iter(all.iter().filter(|own| own.1).map(|&(driver, _)| (driver, order(driver))))
}

pub(crate) fn decompose<T: Real>(
    arena: &Arena,
    problem: Decompositions,
    driver: &'static str,
) -> Result<Peer> {
    let cuda = &arena.device.as_cuda().expect("only a GPU has these drivers");
    let ((cusolver, context), copier, dev) = (open(arena)?, Driver::open(cuda)?, &arena.device);
    let (name, kind) = match driver {
        _ if driver.starts_with('X') => (format!("cusolverDn{driver}"), "Params"),
        "syevjBatched" => (symbol::<T>("cusolverDn", driver), "SyevjInfo"),
        _ => (symbol::<T>("cusolverDn", driver), "GesvdjInfo"),
    };
    let (Decompositions { method, n, batch }, query) = (problem, format!("{name}_bufferSize"));
    let (copies, statuses) = (dev.zeros::<T>([batch, n, n])?, dev.zeros::<i32>(batch)?);
    let (handle, t, any) = (context.get(), data_type::<T>(), address(&copies));
    let (wide, count, bytes) = (n as i64, batch as i32, batch * n * n * size_of::<T>());
    let (n, mut len, mut sizes) = (n as i32, 0i32, [0usize; 2]);
    // SAFETY: the signatures are those of cusolverDn.h. Each call has the matrices and the results of
    // one item or of all, and the workspace that its query asked for.
    unsafe {
        let mut options = 0usize;
        call!(cusolver, format!("cusolverDnCreate{kind}"), &raw mut options);
        let owned = Owned::destroyed_by(options, cusolver, &format!("cusolverDnDestroy{kind}"))?;
        let (to, [on_gpu, on_host]) = (&raw mut len, sizes.each_mut().map(|size| &raw mut *size));
        #[rustfmt::skip]
        match driver {
            "syevjBatched" => call!(cusolver, query, handle, VECTORS, LOWER, n, any, n, any, to, options, count),
            "syevd" => call!(cusolver, query, handle, VECTORS, LOWER, n, any, n, any, to),
            "XsyevBatched" => call!(
                cusolver, query, handle, options, VECTORS, LOWER, wide, t, any, wide, t, any, t, on_gpu,
                on_host, batch as i64
            ),
            "gesvdjBatched" => call!(cusolver, query, handle, VECTORS, n, n, any, n, any, any, n, any, n, to, options, count),
            "gesvdj" => call!(cusolver, query, handle, VECTORS, 1, n, n, any, n, any, any, n, any, n, to, options),
            "gesvd" => call!(cusolver, query, handle, n, n, to),
            _ => call!(
                cusolver, query, handle, options, VECTORS, 1, wide, wide, t, any, wide, t, any, t, any,
                wide, t, any, wide, t, on_gpu, on_host
            ),
        };
        let [on_gpu, on_host] = sizes;
        let workspace = dev.zeros::<u8>(on_gpu.max(len as usize * size_of::<T>()).max(1))?;
        let mut host_workspace = vec![0u64; on_host.div_ceil(8)];
        let calls = if driver.ends_with("Batched") { 1 } else { batch };
        Ok(Box::new(move |on| {
            let (handle, options, info) = (context.get(), owned.get(), address(&statuses));
            let (work, host, mut error) = (address(&workspace), host_workspace.as_mut_ptr(), 0f64);
            let first = if method == Method::Eigh { on.output } else { address(&copies) };
            copier.copy(on.inputs[0], first, bytes)?;
            for index in 0..calls {
                let ([_, u, vh, s], a) =
                    (problem.item::<T>(on, index), first + index * (bytes / batch));
                #[rustfmt::skip]
                match driver {
                    "syevjBatched" => call!(cusolver, name, handle, VECTORS, LOWER, n, a, n, s, work, len, info, options, count),
                    "syevd" => call!(cusolver, name, handle, VECTORS, LOWER, n, a, n, s, work, len, info),
                    "XsyevBatched" => call!(
                        cusolver, name, handle, options, VECTORS, LOWER, wide, t, a, wide, t, s, t, work,
                        on_gpu, host, on_host, info, batch as i64
                    ),
                    "gesvdjBatched" => call!(
                        cusolver, name, handle, VECTORS, n, n, a, n, s, vh, n, u, n, work, len, info, options,
                        count
                    ),
                    "gesvdj" => call!(cusolver, name, handle, VECTORS, 1, n, n, a, n, s, vh, n, u, n, work, len, info, options),
                    "gesvd" => call!(cusolver, name, handle, b'S', b'S', n, n, a, n, s, vh, n, u, n, work, len, 0usize, info),
                    _ => call!(
                        cusolver, name, handle, options, VECTORS, 1, wide, wide, t, a, wide, t, s, t, vh,
                        wide, t, u, wide, t, work, on_gpu, host, on_host, info, &raw mut error
                    ),
                };
            }
            Ok(())
        }))
    }
}
