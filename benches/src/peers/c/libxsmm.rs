//! LIBXSMM's generated kernels.

use anyhow::Result;
use warpmath::Real;

use crate::Arena;
use crate::peers::{GemmShape, Peer, Threads};

/// No prefetching, and prefetching of both factors of the next product.
pub(crate) const PREFETCHES: [i32; 2] = [0, 6];

/// Takes `a`, `b` and `c` of a column-major product, and then those of the next.
type Kernel = unsafe extern "C" fn(usize, usize, usize, usize, usize, usize);

pub(crate) fn gemm<T: Real>(arena: &Arena, shape: GemmShape, prefetch: i32) -> Result<Peer> {
    let (kernel, mut threads) = (generate::<T>(shape, prefetch)?, Threads::new(arena)?);
    Ok(Box::new(move |on| {
        threads.split(shape.batch, |(), products| {
            for index in products {
                let ([a, b, c], [next_a, next_b, next_c]) =
                    (shape.product::<T>(on, index), shape.product::<T>(on, index + 1));
                // SAFETY: the kernel was generated for `shape`, and no other thread has this `c`.
                // The next product, which may lie past the end, is only prefetched.
                unsafe { kernel(b, a, c, next_b, next_a, next_c) };
            }
            clear_upper_halves();
        })
    }))
}

/// The kernels return without a `vzeroupper`, and the next SSE instruction would stall for 100 ns.
#[inline]
fn clear_upper_halves() {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx") {
        // SAFETY: the processor has AVX.
        unsafe { std::arch::x86_64::_mm256_zeroupper() };
    }
}

/// A row-major `a b` is a column-major `b a`.
#[cfg(libxsmm)]
fn generate<T: Real>(shape: GemmShape, prefetch: i32) -> Result<Kernel> {
    unsafe extern "C" {
        fn libxsmm_smmdispatch(
            m: i32,
            n: i32,
            k: i32,
            lda: &i32,
            ldb: &i32,
            ldc: &i32,
            alpha: &f32,
            beta: &f32,
            flags: &i32,
            prefetch: &i32,
        ) -> Option<Kernel>;
        fn libxsmm_dmmdispatch(
            m: i32,
            n: i32,
            k: i32,
            lda: &i32,
            ldb: &i32,
            ldc: &i32,
            alpha: &f64,
            beta: &f64,
            flags: &i32,
            prefetch: &i32,
        ) -> Option<Kernel>;
    }
    let ([m, n, k], [lda, ldb, ldc]) = (shape.dimensions(), shape.leading());
    let flags = i32::from(shape.transposed[1]) | i32::from(shape.transposed[0]) << 1;
    // SAFETY: the declarations are those of libxsmm.h, and a dispatch reads only its arguments.
    let kernel = unsafe {
        match size_of::<T>() {
            4 => libxsmm_smmdispatch(n, m, k, &ldb, &lda, &ldc, &1.0, &0.0, &flags, &prefetch),
            _ => libxsmm_dmmdispatch(n, m, k, &ldb, &lda, &ldc, &1.0, &0.0, &flags, &prefetch),
        }
    };
    // LIBXSMM sets this as it starts, and MKL's OpenMP would then pin our threads too.
    if std::env::var_os("OMP_PROC_BIND").is_some() {
        // SAFETY: the peers' threads are idle between calls, and Rust's own reads take a lock.
        unsafe { std::env::remove_var("OMP_PROC_BIND") };
    }
    kernel.ok_or_else(|| crate::peers::Refused("it has no kernel for this case".into()).into())
}

#[cfg(not(libxsmm))]
#[expect(clippy::extra_unused_type_parameters, reason = "it stands in for the function above")]
fn generate<T: Real>(_: GemmShape, _: i32) -> Result<Kernel> {
    Err(crate::peers::Missing("libxsmm.a was not in LIBXSMM_DIR or /usr/lib at build time".into())
        .into())
}
