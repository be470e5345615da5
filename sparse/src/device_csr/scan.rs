//! The exclusive scan that turns the lengths of rows into their starts.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::cuda::{
    Kernel, Parameters, REDUCE, Source, Stream, WARP, cuda_struct, source,
};
use warpmath_runtime::{Backend, ElementType, RawArray};

use super::raw::{download, vector};
use super::tuning::SCAN_ITEMS;

/// Replaces each `u64` of `counts` with the sum of those before it, and waits for the last sum.
/// The last count is not used. `counts` must be an array that `backend` has made.
pub fn exclusive_scan(routine: &str, backend: Backend, counts: &mut RawArray) -> Result<usize> {
    assert_eq!(counts.element(), ElementType::U64);
    backend.acquire_write(routine, "counts", &counts.view_mut())?;
    match backend {
        Backend::Cpu(_) => {
            let mut total = 0u64;
            for count in counts.on_cpu_mut() {
                total = total.wrapping_add(std::mem::replace(count, total));
            }
        }
        Backend::Cuda(stream) => scan_on_gpu(routine, stream, counts)?,
    }
    let len = counts.shape()[0];
    let last = counts.reinterpret((len - 1) * size_of::<u64>(), ElementType::U64, 1);
    Ok(download::<u64>(routine, backend, &last)?[0] as usize)
}

/// Sums each tile, scans those sums, and then scans each tile from its own.
fn scan_on_gpu(routine: &str, stream: &Stream, counts: &mut RawArray) -> Result<()> {
    let len = counts.shape()[0];
    let tiles = len.div_ceil(SCAN_ITEMS * ScanKernel.threads());
    let mut sums = vector(routine, Backend::Cuda(stream), ElementType::U64, tiles)?;
    let mut launch = |sums: &mut RawArray, writes: bool| {
        let (counts, sums) = (&counts.view_mut(), &sums.view_mut());
        let arguments = Arguments {
            counts: counts.address(),
            sums: sums.address(),
            len,
            writes: writes.into(),
        };
        // SAFETY: the kernel touches `len` counts, and a sum for each tile.
        unsafe { stream.launch(&ScanKernel, tiles, &arguments, &[], &[counts, sums]) }
    };
    if tiles > 1 {
        launch(&mut sums, false)?;
        scan_on_gpu(routine, stream, &mut sums)?;
    }
    launch(&mut sums, true)
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    counts: u64,
    sums: u64,
    len: usize,
    writes: u64,
}

cuda_struct!(Arguments { counts, sums, len, writes });

#[derive(Clone, PartialEq, Eq, Hash)]
struct ScanKernel;

impl Kernel for ScanKernel {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[REDUCE, source!("scan.cu")];

    fn name(&self) -> String {
        "sparse_scan".into()
    }

    fn parameters(&self) -> Parameters {
        Parameters::new().layout::<Arguments>("Arguments").int("ITEMS", SCAN_ITEMS)
    }

    fn shared_bytes(&self) -> usize {
        self.threads() / WARP * size_of::<u64>()
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile() -> Result<()> {
    warpmath_runtime::cuda::compile_for_every_architecture(&ScanKernel)
}
