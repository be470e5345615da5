//! The values of a product on a GPU, whose pattern is known.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::ElementType;
use warpmath_runtime::cuda::{
    Kernel, Parameters, SCALAR, Source, Stream, WARP, cuda_struct, source,
};

use super::LeftOperand;
use crate::device_csr::raw::{ROWS, RawCsr, RowAddresses, Rows};
use crate::device_csr::tuning::CHUNK;

/// # Safety
/// All three matrices must be on the stream's GPU and have one type. The rows of `c` from
/// `first_row` on must have the pattern of `a b`.
pub(super) unsafe fn run(
    stream: &Stream,
    a: &LeftOperand,
    b: &RawCsr,
    c: &mut RawCsr,
    first_row: usize,
) -> Result<()> {
    let (rows, pattern, values) = (a.rows.range.len(), &*c.pattern, &c.values.view_mut());
    let c = Rows { range: first_row..first_row + rows, ..pattern.rows() };
    // A warp's rows should fit its chunk, and a row of `b` should take one step.
    let lanes = (c.mean_len() * WARP * 5 / 4).div_ceil(CHUNK).max(b.pattern.rows().mean_len());
    let lanes = lanes.next_power_of_two().min(WARP);
    let arguments = Arguments {
        a: a.rows.addresses(),
        b: b.pattern.rows().addresses(),
        c: c.addresses(),
        a_values: a.values.view().address(),
        b_values: b.values.view().address(),
        values: values.address(),
        rows: rows as u32,
        lanes: lanes as u32,
    };
    let (of_a, of_b) = (&a.rows, &b.pattern);
    let inputs = [
        of_a.starts,
        of_a.columns,
        a.values,
        &of_b.starts,
        &of_b.columns,
        &b.values,
        c.starts,
        c.columns,
    ];
    let inputs = inputs.map(|array| array.view());
    let chunks = if pattern.longest_row > CHUNK { pattern.nnz().div_ceil(CHUNK) } else { 0 };
    [(false, rows * lanes), (true, chunks * WARP)].into_iter().try_for_each(|(is_long, threads)| {
        let kernel = NumericKernel { scalar: values.element(), is_long };
        let blocks = threads.div_ceil(kernel.threads());
        // SAFETY: the kernel writes only these rows of `c`, in which every term has an entry.
        unsafe { stream.launch(&kernel, blocks, &arguments, &inputs.each_ref(), &[values]) }
    })
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    a: RowAddresses,
    b: RowAddresses,
    c: RowAddresses,
    a_values: u64,
    b_values: u64,
    values: u64,
    rows: u32,
    lanes: u32,
}

cuda_struct!(Arguments { a, b, c, a_values, b_values, values, rows, lanes });

#[derive(Clone, PartialEq, Eq, Hash)]
struct NumericKernel {
    scalar: ElementType,
    is_long: bool,
}

impl Kernel for NumericKernel {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[SCALAR, ROWS, source!("numeric.cu")];

    fn name(&self) -> String {
        format!(
            "spgemm_{}_{}",
            if self.is_long { "long" } else { "short" },
            self.scalar.short_name()
        )
    }

    fn parameters(&self) -> Parameters {
        Parameters::new()
            .layout::<Arguments>("Arguments")
            .scalar(self.scalar)
            .int("CHUNK", CHUNK)
            .flag("IS_LONG", self.is_long)
    }

    fn threads(&self) -> usize {
        4 * WARP
    }

    fn shared_bytes(&self) -> usize {
        self.threads() / WARP * CHUNK * (self.scalar.size() + size_of::<u32>())
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile() -> Result<()> {
    let mut kernels = crate::common::cuda::SAMPLE_SCALARS.into_iter().zip([false, true]);
    kernels.try_for_each(|(scalar, is_long)| {
        warpmath_runtime::cuda::compile_for_every_architecture(&NumericKernel { scalar, is_long })
    })
}
