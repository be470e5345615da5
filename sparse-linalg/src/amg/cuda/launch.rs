//! The kernel of the set-up, and a launch that tracks the arrays in its arguments.

use bytemuck::{Pod, Zeroable};
use warpmath_device::Result;
use warpmath_runtime::cuda::{
    Kernel, Parameters, SCALAR, Source, Stream, cuda_enum, cuda_struct, source,
};
use warpmath_runtime::{ElementType, RawArray, RawView, RawViewMut};
use warpmath_sparse::internal::{Precision, ROWS, RowAddresses, Rows};

use crate::amg::tuning::{DEPENDENCE, DOMINANCE, NOISE, STRENGTH};

/// Each has a function of its name in the sources.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Step {
    FinePivots,
    CoarsePivots,
    CoarseSizes,
    Weights,
    Jacobi,
    Largest,
    Neighbours,
    Seed,
    Spread,
    Decide,
    Gather,
    Join,
    Number,
    Expand,
    Orthonormalise,
}

cuda_enum!(Step {
    FinePivots,
    CoarsePivots,
    CoarseSizes,
    Weights,
    Jacobi,
    Largest,
    Neighbours,
    Seed,
    Spread,
    Decide,
    Gather,
    Join,
    Number,
    Expand,
    Orthonormalise
});

/// `arguments.cuh` explains each.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Arguments {
    a: RowAddresses,
    pub values: u64,
    pub inverse: u64,
    pub sizes: u64,
    pub coarse_sizes: u64,
    pub weights: u64,
    pub largest: u64,
    pub roots: u64,
    pub keys: u64,
    pub best: u64,
    pub numbers: u64,
    pub starts: u64,
    pub columns: u64,
    pub result: u64,
    pub triangles: u64,
    pub findings: u64,
    pub omega: f64,
    pub block_size: u32,
    pub width: u32,
    rows: usize,
}

cuda_struct!(Arguments {
    a,
    values,
    inverse,
    sizes,
    coarse_sizes,
    weights,
    largest,
    roots,
    keys,
    best,
    numbers,
    starts,
    columns,
    result,
    triangles,
    findings,
    omega,
    block_size,
    width,
    rows
});

/// Picks the argument that takes an array's address.
type Field = fn(&mut Arguments) -> &mut u64;

pub(super) struct Launch<'a> {
    stream: &'a Stream,
    kernel: SetUpKernel,
    arguments: Arguments,
    inputs: Vec<RawView<'a>>,
    outputs: Vec<RawViewMut<'a>>,
}

impl<'a> Launch<'a> {
    pub fn new(stream: &'a Stream, step: Step, scalar: ElementType, rows: &Rows<'a>) -> Self {
        let arguments =
            Arguments { a: rows.addresses(), rows: rows.range.len(), ..Arguments::zeroed() };
        let (kernel, inputs) =
            (SetUpKernel { step, scalar }, vec![rows.starts.view(), rows.columns.view()]);
        Self { stream, kernel, arguments, inputs, outputs: Vec::new() }
    }

    pub fn with(mut self, set: impl FnOnce(&mut Arguments)) -> Self {
        set(&mut self.arguments);
        self
    }

    pub fn reads(mut self, field: Field, array: RawView<'a>) -> Self {
        *field(&mut self.arguments) = array.address();
        self.inputs.push(array);
        self
    }

    pub fn writes(mut self, field: Field, array: &'a mut RawArray) -> Self {
        *field(&mut self.arguments) = array.view().address();
        self.outputs.push(array.view_mut());
        self
    }

    /// # Safety
    /// The step must have each array that it uses, with the type and the size that it expects.
    pub unsafe fn run(self) -> Result<()> {
        let blocks = self.arguments.rows.div_ceil(self.kernel.threads());
        let (inputs, outputs) = (&Vec::from_iter(&self.inputs), &Vec::from_iter(&self.outputs));
        // SAFETY: the caller vouches for the arrays.
        unsafe { self.stream.launch(&self.kernel, blocks, &self.arguments, inputs, outputs) }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct SetUpKernel {
    step: Step,
    scalar: ElementType,
}

impl Kernel for SetUpKernel {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[
        SCALAR,
        ROWS,
        source!("arguments.cuh"),
        source!("scaling.cuh"),
        source!("aggregation.cuh"),
        source!("tentative.cuh"),
        source!("set_up.cu"),
    ];

    fn name(&self) -> String {
        format!("amg_{:?}_{}", self.step, self.scalar.short_name()).to_lowercase()
    }

    fn parameters(&self) -> Parameters {
        let epsilon = Precision::of(self.scalar).epsilon();
        Parameters::new()
            .layout::<Arguments>("Arguments")
            .scalar(self.scalar)
            .enumeration::<Step>()
            .int("STEP", self.step as usize)
            .floats(
                "THRESHOLDS",
                &[NOISE * epsilon, DOMINANCE, STRENGTH.powi(4), DEPENDENCE * epsilon],
            )
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile() -> Result<()> {
    // Every step compiles the text of all of them.
    [ElementType::F32, ElementType::ComplexF64].into_iter().try_for_each(|scalar| {
        let kernel = SetUpKernel { step: Step::Orthonormalise, scalar };
        warpmath_runtime::cuda::compile_for_every_architecture(&kernel)
    })
}
