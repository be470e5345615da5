//! One pass over memory: a program, and the operands that it reads and writes at each point.

use warpmath_runtime::Backend;

use super::{IterationSpace, Operand, Store};
use crate::ShortVec;
use crate::program::Program;

/// A program bound to its operands. The backends rely on what [`Pass::new`] requires.
pub(crate) struct Pass<'a> {
    routine: &'static str,
    backend: Backend<'a>,
    program: &'a Program,
    scalars: &'a [u64],
    operands: Vec<Operand<'a>>,
    stores: ShortVec<Store, 2>,
    space: IterationSpace,
}

impl<'a> Pass<'a> {
    /// # Safety
    /// - Each operand's view must have been acquired on `backend`, for writing if it is an output.
    /// - At every point of `space`, each operand's offset must lie within its view.
    /// - Each load, lookup and store must name an operand of its own kind and element type, and
    ///   each scalar and stored word must exist.
    pub unsafe fn new(
        routine: &'static str,
        backend: Backend<'a>,
        program: &'a Program,
        scalars: &'a [u64],
        operands: Vec<Operand<'a>>,
        stores: ShortVec<Store, 2>,
        space: IterationSpace,
    ) -> Self {
        Self { routine, backend, program, scalars, operands, stores, space }
    }

    /// A pass of the same program and space, with `more` operands after its own and with `stores`.
    ///
    /// # Safety
    /// The added operands and the stores must meet the requirements of [`new`](Self::new).
    pub unsafe fn extended(&self, more: &[Operand<'a>], stores: ShortVec<Store, 2>) -> Self {
        let operands = [&self.operands, more].concat();
        Self { operands, stores, space: self.space.clone(), ..*self }
    }

    pub fn routine(&self) -> &'static str {
        self.routine
    }

    pub fn backend(&self) -> Backend<'a> {
        self.backend
    }

    #[inline(always)]
    pub fn program(&self) -> &'a Program {
        self.program
    }

    /// The bits of the program's scalars.
    pub fn scalars(&self) -> &'a [u64] {
        self.scalars
    }

    #[inline(always)]
    pub fn operands(&self) -> &[Operand<'a>] {
        &self.operands
    }

    #[inline(always)]
    pub fn stores(&self) -> &[Store] {
        &self.stores
    }

    pub fn space(&self) -> &IterationSpace {
        &self.space
    }
}
