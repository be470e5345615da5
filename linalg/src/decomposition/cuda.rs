//! The decompositions on a GPU, and the choice among their routes.

mod blocked;
mod exponential;
mod jacobi;
mod operands;
mod schur;
mod teams;

use warpmath_device::{AnyDevice, Result};
use warpmath_runtime::cuda::{Stream, compiling_in_parallel};

use super::Goal;
use super::problem::{Problem, Structure};
use jacobi::Jacobi;

/// `dev` must be the device of `stream`.
pub(super) fn decompose(dev: &AnyDevice, stream: &Stream, problem: &Problem) -> Result<()> {
    if problem.shape.goal == Goal::Exponential {
        exponential::compute(stream, problem)
    } else if problem.shape.structure == Structure::Square {
        schur::decompose(stream, problem)
    } else if let Some(kernel) = Jacobi::new(problem) {
        kernel.launch(stream, problem)
    } else if teams::are_quickest(stream, problem) {
        teams::decompose(stream, problem)
    } else {
        compiling_in_parallel(|| blocked::decompose(dev, stream, problem))
    }
}

#[cfg(test)]
mod tests {
    use warpmath_runtime::ElementType::{ComplexF32, ComplexF64, F32, F64};
    use warpmath_runtime::cuda::compile_for_every_architecture;

    use super::operands::Signature;
    use super::*;
    use crate::decomposition::problem::Shape;
    use crate::decomposition::problem::Structure::{General, Hermitian};

    #[test]
    #[ignore = "needs NVRTC"]
    fn kernels_compile() -> Result<()> {
        for (element, structure, rows, goal) in [
            (F64, Hermitian, 3, Goal::Values),
            (ComplexF32, Hermitian, 60, Goal::Vectors),
            (F32, General, 16, Goal::Rank),
            (F64, General, 2, Goal::Condition),
            (ComplexF32, General, 8, Goal::PseudoInverse),
            (ComplexF64, General, 30, Goal::FullVectors),
        ] {
            let has_b = rows == 60;
            let shape = Shape { structure, goal, rows, columns: rows, has_b };
            let signature = Signature { element, structure, goal, has_b, depth: 2 };
            compile_for_every_architecture(&teams::Decompose::new(signature, shape))?;
            if rows >= 8 {
                blocked::compile(signature)?;
            }
            if structure == Hermitian {
                let signature = Signature { has_b: false, ..signature };
                compile_for_every_architecture(&Jacobi { signature, order: 4 })?;
            }
        }
        for (element, order) in [(F64, 4), (ComplexF32, 20), (ComplexF64, 100)] {
            let (structure, goal) = (Structure::Square, Goal::Vectors);
            let signature = Signature { element, structure, goal, has_b: false, depth: 1 };
            compile_for_every_architecture(&schur::Schur::new(signature, order, 64 << 10))?;
            compile_for_every_architecture(&exponential::Exponential::new(
                signature,
                order,
                64 << 10,
            ))?;
        }
        Ok(())
    }
}
