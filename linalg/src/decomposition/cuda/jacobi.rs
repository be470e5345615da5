//! The eigenproblem of tiny matrices, each in the registers of one thread. See `jacobi.cu`.

use warpmath_device::Result;
use warpmath_runtime::cuda::{Kernel, Parameters, SCALAR, Source, Stream, source};

use super::operands::{ARITHMETIC, MEMBERS, Operands, Signature};
use crate::decomposition::problem::{Problem, Structure};
use crate::decomposition::tuning::{JACOBI_BYTES, MAX_JACOBI_ORDER, MIN_THREADS};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Jacobi {
    pub signature: Signature,
    pub order: usize,
}

impl Jacobi {
    /// There is none unless a triangle of the matrix and its vectors fit a thread's registers.
    pub fn new(problem: &Problem) -> Option<Self> {
        let (signature, order) = (Signature::of(problem), problem.shape.columns);
        let fits = (1..=MAX_JACOBI_ORDER).contains(&order)
            && order * (3 * order + 1) / 2 * signature.element.size() <= JACOBI_BYTES;
        (fits && signature.structure == Structure::Hermitian && !signature.has_b)
            .then_some(Self { signature, order })
    }

    pub fn launch(&self, stream: &Stream, problem: &Problem) -> Result<()> {
        let (operands, blocks) =
            (Operands::of(problem), problem.batch.count().div_ceil(self.threads()));
        // SAFETY: the kernel touches only the matrices and their results.
        unsafe { stream.launch(self, blocks, &operands, &problem.inputs, &problem.outputs) }
    }
}

impl Kernel for Jacobi {
    type Arguments = Operands;
    const SOURCES: &[Source] = &[SCALAR, ARITHMETIC, MEMBERS, source!("jacobi.cu")];

    fn name(&self) -> String {
        format!("{}_jacobi_{}", self.signature.name(), self.order)
    }

    fn parameters(&self) -> Parameters {
        self.signature.parameters(32).int("N", self.order)
    }

    fn threads(&self) -> usize {
        MIN_THREADS
    }

    fn shared_bytes(&self) -> usize {
        let results = (self.order.pow(2) | 1) * self.signature.element.size();
        self.threads() * (size_of::<i64>() + results)
    }
}
