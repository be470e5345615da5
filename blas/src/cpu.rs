//! The CPU's engine.

mod across;
mod apply;
mod cholesky;
mod equilibrate;
mod factor;
mod held;
mod lanewise;
mod large;
mod lu;
mod microkernel;
mod minors;
mod number;
mod pack;
mod panel;
mod partial;
mod piece;
mod product;
mod qr;
mod reduce;
mod registers;
mod rescale;
mod singular;
mod small;
mod solve;
mod strided;
mod swap;
mod update;

use std::sync::OnceLock;

use warpmath_device::Result;
use warpmath_runtime::ElementType;
use warpmath_simt::{Executor, Global, Shared};

use crate::engine::{Engine, Items, Limits, WithWorkspace};
use crate::plan::{
    self, Equilibration, Factorisation, Matrix, Reduction, Rescaling, Step, Symmetry, Task, Update,
};
use product::Product;

/// Calls a function that is generic over the real type of `$element`, and whether that is complex.
macro_rules! for_scalar {
    ($element:expr, $module:ident::$function:ident $arguments:tt) => {
        Ok(match $element {
            ElementType::F64 => $module::$function::<f64, false> $arguments,
            ElementType::ComplexF64 => $module::$function::<f64, true> $arguments,
            ElementType::ComplexF32 => $module::$function::<f32, true> $arguments,
            _ => $module::$function::<f32, false> $arguments,
        }?)
    };
}

#[inline(always)]
pub(crate) fn multiply(
    executor: &mut Executor,
    task: &Task<3>,
    mask: Option<Symmetry>,
) -> Result<()> {
    Ok(match task.scalar().real() {
        ElementType::F64 => Product::<f64>::new(task, mask).run(executor),
        _ => Product::<f32>::new(task, mask).run(executor),
    }?)
}

impl Engine for Executor<'_> {
    fn limits(&self) -> Limits {
        plan::cpu::LIMITS
    }

    fn panel_columns(&self, kind: Factorisation, a: &Matrix, count: usize) -> usize {
        plan::cpu::panel_columns(kind, a, count)
    }

    fn part_of_k(&self, product: &Task<3>) -> Option<usize> {
        plan::cpu::part_of_k(product)
    }

    fn multiply(&mut self, product: &Task<3>, mask: Option<Symmetry>) -> Result<()> {
        multiply(self, product, mask)
    }

    fn multiply_all(&mut self, products: &[Task<3>]) -> Result<()> {
        let cycles =
            |task: &Task<3>| task.batch.count() * task.sizes().iter().product::<usize>() / 8;
        let mean = products.iter().map(cycles).sum::<usize>() / products.len().max(1);
        Engine::parallel_for(self, products.len(), mean + 100, &|engine, numbers| {
            products[numbers].iter().try_for_each(|product| engine.multiply(product, None))
        })
    }

    fn update(&mut self, update: Update, task: &Task<2>) -> Result<()> {
        for_scalar!(task.scalar(), update::run(self, update, task))
    }

    fn reduce(&mut self, reduction: Reduction, task: &Task<3>) -> Result<()> {
        for_scalar!(task.operands[1].element, reduce::run(self, reduction, task))
    }

    fn factor(&mut self, kind: Factorisation, offset: usize, task: &Task<3>) -> Result<()> {
        for_scalar!(task.scalar(), factor::run(self, kind, offset, task))
    }

    fn apply(&mut self, steps: &[Step], task: &Task<4>) -> Result<()> {
        for_scalar!(task.scalar(), apply::run(self, steps, task))
    }

    fn swap_rows(&mut self, backwards: bool, offset: usize, task: &Task<2>) -> Result<()> {
        for_scalar!(task.scalar(), swap::run(self, backwards, offset, task))
    }

    fn equilibrate(&mut self, kind: Equilibration, task: &Task<4>) -> Result<()> {
        for_scalar!(task.scalar(), equilibrate::run(self, kind, task))
    }

    fn rescale(&mut self, kind: Rescaling, task: &Task<3>) -> Result<()> {
        for_scalar!(task.scalar(), rescale::run(self, kind, task))
    }

    fn find_singular(&mut self, kind: Factorisation, task: &Task<2>) -> Result<()> {
        for_scalar!(task.operands[1].element, singular::run(self, kind, task))
    }

    fn solve_at_once(&mut self, inverts: bool, task: &Task<4>) -> Result<bool> {
        if !plan::cpu::solves_at_once(&task.operands[0], task.batch.count()) {
            return Ok(false);
        }
        for_scalar!(task.scalar(), solve::run(self, inverts, task))
    }

    fn parallel_for(&mut self, count: usize, cycles: usize, items: Items) -> Result<()> {
        let failure = OnceLock::new();
        Executor::parallel_for(self, count, cycles, &|executor, numbers| {
            if let Err(cause) = items(executor, numbers) {
                failure.get_or_init(|| cause);
            }
            Ok(())
        })?;
        failure.into_inner().map_or(Ok(()), Err)
    }

    fn with_workspace(&mut self, bytes: usize, work: WithWorkspace) -> Result<()> {
        let workspace = Shared::lease(bytes)?;
        work(self, Global::new(workspace.start()))
    }
}
