//! A slab of the batch, and the matrices in its workspace.

use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};
use warpmath_device::ndarray::s;
use warpmath_device::{AnyDevice, Element, Result, View, ViewMut};
use warpmath_runtime::cuda::{Kernel, Source, Stream, WARP, cuda_struct, source};
use warpmath_runtime::{Backend, ElementType, IntoTyped, Purpose, RawArray, RawViewMut};

use crate::decomposition::cuda::operands::{Operands, Signature};
use crate::decomposition::problem::Problem;

pub(super) const STACKS: Source = source!("stack.cuh");

/// The shared memory that a `Block` of so many threads needs for its reductions.
pub(super) const fn reduction_bytes(threads: usize) -> usize {
    2 * size_of::<[f64; 2]>() * threads / WARP
}

/// Some members of the batch, which go through each stage together.
#[derive(Clone, Copy)]
pub(super) struct Slab<'a> {
    pub dev: &'a AnyDevice,
    pub stream: &'a Stream,
    pub problem: &'a Problem<'a>,
    pub operands: Operands,
}

impl Slab<'_> {
    pub fn count(&self) -> usize {
        self.operands.count
    }

    pub fn signature(&self) -> Signature {
        Signature::of(self.problem)
    }

    /// A matrix with arbitrary entries for each member.
    pub fn stack<T: Element>(&self, rows: usize, columns: usize) -> Result<Stack<T>> {
        // Columns that start at whole sectors let the products take their widest loads.
        let shape = [self.count(), columns, rows.next_multiple_of(8)];
        let array = self.array(ElementType::of::<T>(), &shape, Purpose::Workspace)?;
        Ok(Stack { array, rows, entry: PhantomData })
    }

    pub fn array(
        &self,
        element: ElementType,
        shape: &[usize],
        purpose: Purpose,
    ) -> Result<RawArray> {
        RawArray::new(self.problem.routine, Backend::Cuda(self.stream), element, shape, purpose)
    }

    /// # Safety
    /// With these `arguments` the kernel must touch only the `workspace`, and read and write the slab's
    /// operands as their roles allow.
    pub unsafe fn launch<K: Kernel>(
        &self,
        kernel: &K,
        blocks: usize,
        arguments: &K::Arguments,
        workspace: &[RawViewMut],
    ) -> Result<()> {
        let outputs = Vec::from_iter(workspace.iter().chain(self.problem.outputs));
        // SAFETY: the backend has acquired the operands, and the workspace is the stream's own.
        unsafe { self.stream.launch(kernel, blocks, arguments, &self.problem.inputs, &outputs) }
    }
}

/// A column-major matrix for each member of a slab.
pub(super) struct Stack<T> {
    array: RawArray,
    rows: usize,
    entry: PhantomData<T>,
}

/// A [`Stack`] as `stack.cuh` sees it.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Place {
    start: u64,
    pitch: usize,
    step: usize,
}

cuda_struct!(Place { start, pitch, step });

impl<T: Element> Stack<T> {
    pub fn sizes(&self) -> [usize; 2] {
        [self.rows, self.array.shape()[1]]
    }

    /// Its columns from `first` on.
    pub fn place_from(&self, first: usize) -> Place {
        let (pitch, start) = (self.array.shape()[2], self.array.view().address());
        let start = start + (first * pitch * size_of::<T>()) as u64;
        Place { start, pitch, step: pitch * self.sizes()[1] }
    }

    pub fn place(&self) -> Place {
        self.place_from(0)
    }

    pub fn raw(&mut self) -> RawViewMut<'_> {
        self.array.view_mut()
    }

    pub fn view(&self) -> Result<View<'_, T>> {
        let whole: View<T> = self.array.view().into_typed();
        whole.matrix_transpose().slice(s![.., ..self.rows, ..])
    }

    pub fn view_mut(&mut self) -> Result<ViewMut<'_, T>> {
        let whole: ViewMut<T> = self.array.view_mut().into_typed();
        whole.matrix_transpose().slice_move(s![.., ..self.rows, ..])
    }
}
