//! Launches `transfer.cu`, which moves matrices into the workspace and results out of it.

use bytemuck::{Pod, Zeroable};
use warpmath_device::{Result, Scalar};
use warpmath_runtime::cuda::{
    Kernel, Parameters, REDUCE, SCALAR, Source, WARP, cuda_enum, cuda_struct, source,
};
use warpmath_runtime::{ElementType, Purpose, RawArray, RawViewMut};

use super::merge::Plane;
use super::slab::{Place, STACKS, Slab, Stack};
use crate::decomposition::cuda::operands::{ARITHMETIC, MEMBERS, Operands, Signature};
use crate::decomposition::tuning::SEGMENT_ROWS;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Arguments {
    operands: Operands,
    matrices: [Place; 2],
    real_vectors: Place,
    values: Place,
    tolerances: Place,
    cholesky: Place,
    sizes: u64,
    cholesky_statuses: u64,
    rows: usize,
    columns: usize,
    which: u32,
    stage: u32,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    /// Reads an input, and measures it.
    Read,
    Measure,
    /// Scales a matrix that has been measured. One that is not finite becomes zero.
    Scale,
    Adjoint,
    /// Copies the upper triangle, and zeroes the rest.
    Triangle,
    /// Makes a square matrix the corner of an identity.
    Border,
    BorderReal,
    /// Divides the left vectors by the singular values that count, and zeroes the others.
    Divide,
    /// Writes what the goal asks for, and the statuses.
    Write,
}

cuda_struct!(Arguments {
    operands,
    matrices,
    real_vectors,
    values,
    tolerances,
    cholesky,
    sizes,
    cholesky_statuses,
    rows,
    columns,
    which,
    stage
});
cuda_enum!(Stage { Read, Measure, Scale, Adjoint, Triangle, Border, BorderReal, Divide, Write });

/// The Cholesky factors of the scaled `b`, and their statuses.
pub(super) struct Cholesky<T> {
    pub factors: Stack<T>,
    pub statuses: RawArray,
}

/// The transfers of one slab, which remember how its matrices were scaled.
pub(super) struct Transfer<'a> {
    slab: &'a Slab<'a>,
    sizes: RawArray,
}

impl<'a> Transfer<'a> {
    pub fn new(slab: &'a Slab<'a>) -> Result<Self> {
        Ok(Self { slab, sizes: slab.array(ElementType::U64, &[slab.count(), 3], Purpose::Zeros)? })
    }

    /// The scaled matrices of `A` or of `B`.
    pub fn read<T: Scalar>(&mut self, operand: usize) -> Result<Stack<T>> {
        let shape = self.slab.problem.shape;
        let mut matrices = self.slab.stack(shape.rows, shape.columns)?;
        self.scale([Stage::Read, Stage::Scale], operand, &mut matrices)?;
        Ok(matrices)
    }

    /// Scales the matrices that were made of `A` and `B`.
    pub fn rescale<T: Scalar>(&mut self, matrices: &mut Stack<T>) -> Result<()> {
        self.scale([Stage::Measure, Stage::Scale], 2, matrices)
    }

    fn scale<T: Scalar>(
        &mut self,
        stages: [Stage; 2],
        which: usize,
        to: &mut Stack<T>,
    ) -> Result<()> {
        let arguments = Arguments { which: which as u32, ..Self::arguments(to) };
        // SAFETY: these stages touch only the first matrix, which has the sizes of the inputs.
        stages
            .into_iter()
            .try_for_each(|stage| unsafe { self.launch(stage, arguments, vec![to.raw()]) })
    }

    /// New matrices of these `sizes`, which one of the stages that copy makes `from` others. A border
    /// has a corner with the order of the problem.
    pub fn copy<T: Scalar, U: Scalar>(
        &mut self,
        stage: Stage,
        from: &mut Stack<U>,
        [rows, columns]: [usize; 2],
    ) -> Result<Stack<T>> {
        let (mut to, order) = (self.slab.stack(rows, columns)?, self.slab.problem.shape.columns);
        let read = match stage {
            Stage::Adjoint => [columns, rows],
            Stage::Triangle => [rows, columns],
            Stage::Border | Stage::BorderReal => [order; 2],
            _ => unreachable!("the stage does not copy"),
        };
        let bytes = if stage == Stage::BorderReal { size_of::<T::Real>() } else { size_of::<T>() };
        assert!(size_of::<U>() == bytes && (0..2).all(|axis| read[axis] <= from.sizes()[axis]));
        let arguments = Arguments {
            matrices: [to.place(), from.place()],
            real_vectors: from.place(),
            which: order as u32,
            ..Self::arguments(&to)
        };
        // SAFETY: the assertion has checked what the stage reads.
        unsafe { self.launch(stage, arguments, vec![to.raw(), from.raw()]) }?;
        Ok(to)
    }

    /// Runs a stage that needs the values, which are among the `planes`.
    ///
    /// # Safety
    /// `sides` must be the problem's left and right vectors, as far as the stage reads them, or its
    /// pseudo-inverse. A pair must have its `cholesky`.
    pub unsafe fn finish<T: Scalar>(
        &mut self,
        stage: Stage,
        planes: &mut Stack<f64>,
        sides: &mut [Stack<T>],
        cholesky: Option<&mut Cholesky<T>>,
    ) -> Result<()> {
        let shape = self.slab.problem.shape;
        let mut arguments = Arguments {
            values: planes.place_from(Plane::Value as usize),
            tolerances: planes.place_from(Plane::Tolerance as usize),
            rows: shape.rows,
            columns: shape.left_columns(),
            ..Zeroable::zeroed()
        };
        arguments.matrices.iter_mut().zip(&*sides).for_each(|(to, side)| *to = side.place());
        let mut workspace = Vec::from_iter(sides.iter_mut().map(Stack::raw).chain([planes.raw()]));
        if let Some(Cholesky { factors, statuses }) = cholesky {
            arguments.cholesky = factors.place();
            arguments.cholesky_statuses = statuses.view().address();
            workspace.extend([factors.raw(), statuses.view_mut()]);
        }
        // SAFETY: the caller vouches for the stacks.
        unsafe { self.launch(stage, arguments, workspace) }
    }

    fn arguments<T: Scalar>(to: &Stack<T>) -> Arguments {
        let [rows, columns] = to.sizes();
        Arguments { matrices: [to.place(); 2], rows, columns, ..Zeroable::zeroed() }
    }

    /// # Safety
    /// The `workspace` must hold all that the stage touches with these `arguments`.
    unsafe fn launch<'b>(
        &'b mut self,
        stage: Stage,
        arguments @ Arguments { rows, columns, .. }: Arguments,
        mut workspace: Vec<RawViewMut<'b>>,
    ) -> Result<()> {
        let (slab, sizes) = (self.slab, self.sizes.view().address());
        let arguments =
            Arguments { operands: slab.operands, sizes, stage: stage as u32, ..arguments };
        let segments = if stage == Stage::Write { 1 } else { rows.div_ceil(SEGMENT_ROWS) };
        let kernel = Transfers(slab.signature());
        let blocks = (slab.count() * columns * segments).div_ceil(kernel.threads() / WARP);
        workspace.push(self.sizes.view_mut());
        // SAFETY: the caller vouches for the workspace, and there are sizes for each member.
        unsafe { slab.launch(&kernel, blocks, &arguments, &workspace) }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Transfers(pub Signature);

impl Kernel for Transfers {
    type Arguments = Arguments;
    const SOURCES: &[Source] =
        &[SCALAR, REDUCE, ARITHMETIC, MEMBERS, STACKS, source!("transfer.cu")];
    const STARTS_EARLY: bool = true;

    fn name(&self) -> String {
        format!("{}_transfer", self.0.name())
    }

    fn parameters(&self) -> Parameters {
        (self.0.parameters(64))
            .int("SEGMENT_ROWS", SEGMENT_ROWS)
            .enumeration::<Stage>()
            .layout::<Arguments>("Arguments")
    }
}
