//! cublasLt, with the fastest of the algorithms that its heuristics propose.

use std::time::Duration;

use anyhow::{Result, bail};
use bytemuck::Zeroable;
use warpmath::{Device, GemmInput};

use super::gemm::{factors, types};
use crate::Arena;
use crate::contest::address;
use crate::peers::foreign::{Library, Owned, call, check, function};
use crate::peers::nvidia::{self, Factor, data_type};
use crate::peers::{Addresses, GemmShape, Peer, Refused};

const CANDIDATES: usize = 8;
/// Twice what NVIDIA recommends for Hopper, which leaves room to split a long sum.
const WORKSPACE_BYTES: usize = 64 << 20;
/// Each candidate is timed for about this long.
const TRIAL: Duration = Duration::from_millis(2);

/// A `cublasLtMatmulAlgo_t`.
type Algorithm = [u64; 8];

/// A `cublasLtMatmulHeuristicResult_t`.
#[derive(Clone, Copy, Zeroable)]
#[repr(C)]
struct Candidate {
    algorithm: Algorithm,
    workspace_bytes: usize,
    status: i32,
    waves: f32,
    reserved: [i32; 4],
}

/// The candidates are timed on the operands at `trial`, whose output they overwrite.
pub(crate) fn gemm<T: GemmInput<T>>(
    arena: &Arena,
    shape: GemmShape,
    trial: Addresses,
) -> Result<Peer> {
    let product = Product::new::<T>(shape)?;
    let (lt, candidates) = (product.lt, product.candidates()?);
    let (workspace, [one, zero]) = (arena.device.zeros::<u8>(WORKSPACE_BYTES)?, factors::<T>());
    let (work, stream) = (address(&workspace), arena.cuda_stream().unwrap_or(0));
    // SAFETY: the signature is that of cublasLt.h. The layouts describe the operands, and the
    // closure owns them and the workspace that the heuristics were told of.
    let run = unsafe {
        let matmul = function! {
            lt, "cublasLtMatmul",
            fn(usize, usize, &Factor<T::Compute>, usize, usize, usize, usize, &Factor<T::Compute>,
               usize, usize, usize, usize, &Algorithm, usize, usize, usize) -> i32
        };
        move |algorithm: &Algorithm, on: Addresses| {
            let ([context, operation, in_a, in_b, in_c], _kept) = (product.handles(), &workspace);
            let [a, b, c] = shape.product::<T>(on, 0);
            let status = matmul(
                context,
                operation,
                &one,
                b,
                in_b,
                a,
                in_a,
                &zero,
                c,
                in_c,
                c,
                in_c,
                algorithm,
                work,
                WORKSPACE_BYTES,
                stream,
            );
            check("cublasLtMatmul", status)
        }
    };

    let mut timed = Vec::new();
    // A candidate may turn out not to take so large a batch.
    for algorithm in candidates.into_iter().filter(|algorithm| run(algorithm, trial).is_ok()) {
        let time = |calls| -> Result<Duration> {
            Ok(arena.time(|| (0..calls).try_for_each(|_| run(&algorithm, trial)))? / calls)
        };
        let once = time(1)?;
        let calls = TRIAL.div_duration_f64(once) as u32;
        timed.push((if calls > 0 { time(calls)? } else { once }, algorithm));
    }
    let Some((_, fastest)) = timed.into_iter().min() else {
        bail!(Refused("cublasLt has no algorithm for this case".into()))
    };
    Ok(Box::new(move |on| run(&fastest, on)))
}

/// The descriptors of a batch of products. A row-major `a b` is a column-major `b a`.
struct Product {
    lt: Library,
    layouts: [Owned; 3],
    operation: Owned,
    context: Owned,
    /// The ways to add the parts of a split sum that keep it in the type of the sums.
    reductions: u32,
}

impl Product {
    fn new<T: GemmInput<T>>(shape: GemmShape) -> Result<Self> {
        const TRANSPOSITIONS: [i32; 2] = [4, 3];
        const BATCH_COUNT: i32 = 5;
        const BATCH_STRIDE: i32 = 6;
        const IN_COMPUTE_TYPE: u32 = 2;
        const ANY_REDUCTION: u32 = 7;
        let (lt, [stored, sums]) = (nvidia::open("cublasLt")?, types::<T>());
        let layout = |operand: usize| {
            let (rows, entries) = (shape.leading()[operand] as usize, shape.entries()[operand]);
            let (set, mut handle) = ("cublasLtMatrixLayoutSetAttribute", 0usize);
            // SAFETY: the signatures are those of cublasLt.h, as are the attributes' types.
            unsafe {
                call!(
                    lt,
                    "cublasLtMatrixLayoutCreate",
                    &raw mut handle,
                    stored,
                    rows,
                    entries / rows,
                    rows
                );
                let layout = Owned::destroyed_by(handle, lt, "cublasLtMatrixLayoutDestroy")?;
                call!(lt, set, handle, BATCH_COUNT, &(shape.batch as i32), size_of::<i32>());
                call!(lt, set, handle, BATCH_STRIDE, &(entries as i64), size_of::<i64>());
                anyhow::Ok(layout)
            }
        };
        let (layouts, [mut context, mut handle]) =
            ([layout(0)?, layout(1)?, layout(2)?], [0usize; 2]);
        // SAFETY: the signatures are those of cublasLt.h, where a transposition has 32 bits.
        unsafe {
            call!(lt, "cublasLtCreate", &raw mut context);
            let context = Owned::destroyed_by(context, lt, "cublasLtDestroy")?;
            call!(lt, "cublasLtMatmulDescCreate", &raw mut handle, sums, data_type::<T::Compute>());
            let operation = Owned::destroyed_by(handle, lt, "cublasLtMatmulDescDestroy")?;
            for (attribute, op) in TRANSPOSITIONS.into_iter().zip(shape.transposed.map(i32::from)) {
                call!(
                    lt,
                    "cublasLtMatmulDescSetAttribute",
                    handle,
                    attribute,
                    &op,
                    size_of::<i32>()
                );
            }
            let reductions = if size_of::<T>() < size_of::<T::Compute>() {
                IN_COMPUTE_TYPE
            } else {
                ANY_REDUCTION
            };
            Ok(Self { lt, layouts, operation, context, reductions })
        }
    }

    /// The context, the operation, and the layouts of `a`, `b` and `c`.
    fn handles(&self) -> [usize; 5] {
        let [a, b, c] = &self.layouts;
        [&self.context, &self.operation, a, b, c].map(Owned::get)
    }

    fn candidates(&self) -> Result<Vec<Algorithm>> {
        const NAME: &str = "cublasLtMatmulAlgoGetHeuristic";
        const MAX_WORKSPACE_BYTES: i32 = 1;
        const REDUCTION_SCHEME_MASK: i32 = 3;
        const NOT_SUPPORTED: i32 = 15;
        let (lt, [context, operation, a, b, c]) = (self.lt, self.handles());
        let (set, mut handle) = ("cublasLtMatmulPreferenceSetAttribute", 0usize);
        let (mut found, mut count) = ([Candidate::zeroed(); CANDIDATES], 0);
        // SAFETY: the signatures are those of cublasLt.h, and `found` has room for every result.
        let status = unsafe {
            call!(lt, "cublasLtMatmulPreferenceCreate", &raw mut handle);
            let _preference = Owned::destroyed_by(handle, lt, "cublasLtMatmulPreferenceDestroy")?;
            call!(lt, set, handle, MAX_WORKSPACE_BYTES, &WORKSPACE_BYTES, size_of::<usize>());
            call!(lt, set, handle, REDUCTION_SCHEME_MASK, &self.reductions, size_of::<u32>());
            let propose = function! {
                lt, NAME,
                fn(usize, usize, usize, usize, usize, usize, usize, i32, *mut Candidate, &mut i32)
                    -> i32
            };
            let room = CANDIDATES as i32;
            propose(context, operation, b, a, c, c, handle, room, found.as_mut_ptr(), &mut count)
        };
        if status != NOT_SUPPORTED {
            check(NAME, status)?;
        }
        let usable = found[..count as usize].iter().filter(|candidate| candidate.status == 0);
        Ok(usable.map(|candidate| candidate.algorithm).collect())
    }
}
