//! The CPU's engine, which is an [`Executor`]. It picks each kernel's instance for the task's type.

mod by_rows;
mod compact;
mod complete_pivoting;
mod entries;
mod equilibrate;
mod gemm;
mod interleaved;
mod pivot;
mod reduce;
mod rescale;
pub(crate) mod short;
mod singular;
mod strided;
mod swap;
mod update;

use std::sync::OnceLock;

use warpmath_device::Result;
use warpmath_runtime::{ElementType, for_scalar};
use warpmath_simt::{Executor, Global, Shared};

use crate::engine::{
    ApplyTask, CompletePivotingTask, Engine, EquilibrateTask, FactorTask, Factorisation, GemmTask,
    Items, LookAhead, Matrix, ReduceTask, Reduction, RescaleTask, SingularTask, SolveTask, Step,
    SwapTask, UpdateTask, WithWorkspace,
};
use crate::plan::cpu::tuning::{CPU_LIMITS, MAX_SOLVED_ROWS};
use crate::plan::cpu::{
    PanelLayout, cpu_look_ahead_columns, cpu_panel_columns, cpu_split_k, solves_by_rows,
    takes_fused_solve,
};
use crate::plan::tuning::Limits;
use gemm::{Lead, RealGemm, update_trailing};
pub(crate) use gemm::{multiply_square, multiply_tiny};

/// [`Engine::gemm`], which a tiny call inlines.
#[inline(always)]
pub(crate) fn gemm(executor: &mut Executor, task: &GemmTask) -> Result<()> {
    Ok(match task.scalar().real() {
        ElementType::F64 => RealGemm::<f64>::new(task).run(executor),
        _ => RealGemm::<f32>::new(task).run(executor),
    }?)
}

/// Reduces one short vector, and for a dot product `x`, to the entry `out`. All are columns.
///
/// # Safety
/// The operands must be valid as for a [`ReduceTask`], with one length. They must be contiguous,
/// or if it `GATHERS` have at most [`MAX_GATHERED_LEN`](crate::plan::cpu::tuning::MAX_GATHERED_LEN) entries.
#[inline(always)]
pub(crate) unsafe fn reduce_lone<const GATHERS: bool>(
    kind: Reduction,
    a: &Matrix,
    x: &Matrix,
    out: &Matrix,
) -> Result<()> {
    // SAFETY: the caller vouches for the operands, and `T` is the real type of their entries.
    Ok(unsafe {
        for_scalar!(a.element(), T, COMPLEX => reduce::run_lone::<T, COMPLEX, GATHERS>(kind, a, x, out))
    }?)
}

impl Engine for Executor<'_> {
    fn limits(&self) -> Limits {
        CPU_LIMITS
    }

    fn panel_columns(&self, kind: Factorisation, a: &Matrix, count: usize) -> usize {
        cpu_panel_columns(kind, a, count)
    }

    fn look_ahead_columns(&self, kind: Factorisation, a: &Matrix) -> Option<usize> {
        cpu_look_ahead_columns(kind, a)
    }

    fn applied_rows(&self, step: Step, b: &Matrix, count: usize) -> usize {
        let is_by_rows = matches!(step, Step::Trsm(_) | Step::Trmm(_)) && solves_by_rows(b, count);
        if is_by_rows { MAX_SOLVED_ROWS / b.parts() } else { CPU_LIMITS.applied_rows }
    }

    fn split_k(&self, task: &GemmTask) -> Option<usize> {
        cpu_split_k(task)
    }

    fn gemm(&mut self, task: &GemmTask) -> Result<()> {
        gemm(self, task)
    }

    fn update_trailing(&mut self, task: &GemmTask, look_ahead: Option<LookAhead>) -> Result<()> {
        let mut outcome = Ok(());
        let work = &mut |executor: &mut Executor| {
            outcome = look_ahead.map_or(Ok(()), |look_ahead| (look_ahead.work)(executor));
        };
        let lead = look_ahead.map(|LookAhead { corner, cycles, .. }| Lead { corner, cycles, work });
        match task.scalar().real() {
            ElementType::F64 => update_trailing(self, &RealGemm::<f64>::new(task), lead),
            _ => update_trailing(self, &RealGemm::<f32>::new(task), lead),
        }?;
        outcome
    }

    fn gemm_grouped(&mut self, tasks: &[GemmTask]) -> Result<()> {
        let cycles =
            |task: &GemmTask| task.batch.count() * task.sizes().iter().product::<usize>() / 8;
        let mean = tasks.iter().map(cycles).sum::<usize>() / tasks.len().max(1);
        Engine::parallel_for(self, tasks.len(), mean + 100, &|engine, numbers| {
            tasks[numbers].iter().try_for_each(|task| engine.gemm(task))
        })
    }

    fn update(&mut self, task: &UpdateTask) -> Result<()> {
        Ok(for_scalar!(task.y.element(), T, _COMPLEX => update::run::<T>(self, task))?)
    }

    fn reduce(&mut self, task: &ReduceTask) -> Result<()> {
        Ok(for_scalar!(task.a.element(), T, COMPLEX => reduce::run::<T, COMPLEX>(self, task))?)
    }

    fn factor(&mut self, task: &FactorTask) -> Result<()> {
        let layout = PanelLayout::new(task.kind, &task.a, task.batch.count());
        Ok(for_scalar!(task.a.element(), T, COMPLEX => match (layout, task.kind) {
            (PanelLayout::ByRows, Factorisation::Lu) => by_rows::lu::run::<T, COMPLEX>(self, task),
            (PanelLayout::ByRows, _) => by_rows::cholesky::run::<T>(self, task),
            (PanelLayout::ByColumns, _) => compact::by_columns::run::<T, COMPLEX>(self, task),
            (PanelLayout::Spread, _) if task.a.rows() > task.a.columns() => {
                compact::spread::run::<T, COMPLEX>(self, task)
            }
            _ => compact::factor::run::<T, COMPLEX>(self, task),
        })?)
    }

    fn complete_pivoting(&mut self, task: &CompletePivotingTask) -> Result<()> {
        Ok(for_scalar!(task.a.element(), S => complete_pivoting::run::<S>(self, task))?)
    }

    fn apply(&mut self, task: &ApplyTask) -> Result<()> {
        let is_by_rows = solves_by_rows(&task.to, task.batch.count());
        Ok(for_scalar!(task.to.element(), T, COMPLEX => match *task.steps {
            [Step::Trsm(form)] if is_by_rows => by_rows::triangular::run::<T>(self, task, (form, true)),
            [Step::Trmm(form)] if is_by_rows => by_rows::triangular::run::<T>(self, task, (form, false)),
            _ => compact::apply::run::<T, COMPLEX>(self, task),
        })?)
    }

    fn swap_rows(&mut self, task: &SwapTask) -> Result<()> {
        Ok(for_scalar!(task.b.element(), T, COMPLEX => swap::run::<T, COMPLEX>(self, task))?)
    }

    fn equilibrate(&mut self, task: &EquilibrateTask) -> Result<()> {
        let element = task.to.element();
        Ok(for_scalar!(element, T, COMPLEX => equilibrate::run::<T, COMPLEX>(self, task))?)
    }

    fn rescale(&mut self, task: &RescaleTask) -> Result<()> {
        Ok(for_scalar!(task.x.element(), T, COMPLEX => rescale::run::<T, COMPLEX>(self, task))?)
    }

    fn find_singular(&mut self, task: &SingularTask) -> Result<()> {
        let element = task.factors.element();
        Ok(for_scalar!(element, T, COMPLEX => singular::run::<T, COMPLEX>(self, task))?)
    }

    fn try_fused_solve(&mut self, task: &SolveTask) -> Result<bool> {
        if !takes_fused_solve(&task.x, task.batch.count()) {
            return Ok(false);
        }
        let element = task.x.element();
        Ok(for_scalar!(element, T, COMPLEX => compact::solve::run::<T, COMPLEX>(self, task))?)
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
