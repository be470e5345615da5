//! A GPU's engine.

mod kernel;
mod kernels;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::ptr::null_mut;

use warpmath_device::{AsView, Result};
use warpmath_runtime::cuda::{Stream, WARP};
use warpmath_runtime::{Backend, ElementType, Purpose, RawArray, RawView, RawViewMut};
use warpmath_simt::Global;

use crate::engine::{Engine, Items, Limits, WithWorkspace};
use crate::plan::cuda::{
    Apply, Equilibrate, FindSingular, Machine, Panel, Reduce, Small, Tiled, Unit,
};
use crate::plan::{
    Equilibration, Factorisation, Matrix, Reduction, Rescaling, Step, Symmetry, Task, Update,
};
use kernel::{Arguments, Plan, Signature, Specialised};
use kernels::{Column, Swap, WithUnit};

/// Every task's operands must lie in these views, which the stream's backend has admitted.
#[derive(Clone, Copy)]
pub(crate) struct Gpu<'a> {
    pub routine: &'a str,
    pub stream: &'a Stream,
    pub inputs: &'a [&'a RawView<'a>],
    pub outputs: &'a [&'a RawViewMut<'a>],
}

impl Gpu<'_> {
    fn machine(&self) -> Machine {
        let properties = self.stream.properties();
        Machine {
            architecture: properties.architecture,
            multiprocessors: properties.multiprocessors,
            shared_bytes: properties.shared_bytes,
        }
    }

    fn launch(
        &self,
        plan: impl Plan,
        signature: Signature,
        blocks: usize,
        arguments: &Arguments,
    ) -> Result<()> {
        let kernel = &Specialised { plan, signature };
        // SAFETY: every kernel keeps within its task's operands and its table. See the type.
        unsafe { self.stream.launch(kernel, blocks, arguments, self.inputs, self.outputs) }
    }

    fn launch_tiled(
        &self,
        plan: Tiled,
        signature: Signature,
        blocks: usize,
        arguments: &Arguments,
    ) -> Result<()> {
        match plan.shape.unit {
            Unit::Cores => self.launch(WithUnit::<0>(plan), signature, blocks, arguments),
            Unit::Doubles => self.launch(WithUnit::<1>(plan), signature, blocks, arguments),
            Unit::Halves => self.launch(WithUnit::<2>(plan), signature, blocks, arguments),
            Unit::Warpgroups => self.launch(WithUnit::<3>(plan), signature, blocks, arguments),
        }
    }

    /// Lends `work` an engine that can also reach `array`, and the array's start.
    fn with_array(
        &self,
        mut array: RawArray,
        work: impl FnOnce(&mut Gpu, Global<u8>) -> Result<()>,
    ) -> Result<()> {
        let view = &array.view_mut();
        let outputs = &[self.outputs, &[view]].concat();
        work(&mut Gpu { outputs, ..*self }, view.origin())
    }

    fn workspace(&self, bytes: usize) -> Result<RawArray> {
        let backend = Backend::Cuda(self.stream);
        RawArray::new(self.routine, backend, ElementType::U8, &[bytes], Purpose::Workspace)
    }
}

impl Engine for Gpu<'_> {
    fn limits(&self) -> Limits {
        Limits {
            applied_rows: Apply::MAX_ROWS,
            masked_rows: usize::MAX,
            short_sum: 1,
            long_sum: 256,
            shared_columns: usize::MAX,
            slab_bytes: usize::MAX,
            workspace_bytes: self.stream.properties().memory_bytes / 256,
        }
    }

    fn panel_columns(&self, kind: Factorisation, a: &Matrix, _: usize) -> usize {
        Panel::most_columns(self.machine(), kind, a).max(1)
    }

    fn part_of_k(&self, product: &Task<3>) -> Option<usize> {
        Tiled::part_of_k(self.machine(), product)
    }

    fn multiply(&mut self, task: &Task<3>, mask: Option<Symmetry>) -> Result<()> {
        let (signature, arguments) = (Signature::of(task), &Arguments::of(task));
        if let Some(plan) = Small::new(self.machine(), task, mask) {
            return self.launch(
                plan,
                signature,
                task.batch.count().div_ceil(plan.group),
                arguments,
            );
        }
        let plan = Tiled::new(self.machine(), task, mask);
        self.launch_tiled(plan, signature, plan.blocks(task), arguments)
    }

    /// Products that need the same kernel share a launch.
    fn multiply_all(&mut self, products: &[Task<3>]) -> Result<()> {
        let mut launches = HashMap::<_, (usize, Vec<Arguments>)>::new();
        for task in products {
            let plan = Tiled::in_group(self.machine(), task);
            let (blocks, table) = launches.entry((plan, Signature::of(task))).or_default();
            table.push(Arguments { offset: *blocks, ..Arguments::of(task) });
            *blocks += plan.blocks(task);
        }
        launches.into_iter().try_for_each(|((plan, signature), (blocks, table))| {
            let (backend, words) =
                (Backend::Cuda(self.stream), bytemuck::cast_slice::<_, u64>(&table));
            let array = RawArray::copy_of(
                self.routine,
                backend,
                RawView::of(&words.as_view()),
                Purpose::Workspace,
            )?;
            self.with_array(array, |gpu, start| {
                let arguments = Arguments { parts: table.len(), ..table[0] }.with_table(start);
                gpu.launch_tiled(plan, signature, blocks, &arguments)
            })
        })
    }

    fn update(&mut self, update: Update, task: &Task<2>) -> Result<()> {
        let blocks = task.batch.count().div_ceil(update.threads() * kernels::UPDATES_EACH);
        self.launch(update, Signature::of_entries(task), blocks, &Arguments::of(task))
    }

    fn reduce(&mut self, reduction: Reduction, task: &Task<3>) -> Result<()> {
        let (plan, signature) = (Reduce::new(reduction, task), Signature::of_entries(task));
        let part = plan.part(self.machine(), task);
        let parts = task.operands[1].columns().div_ceil(part).max(1);
        let has_exponents = task.operands[2].columns() > task.operands[1].columns();
        let offset = has_exponents.into();
        let arguments = Arguments { offset, part, parts, ..Arguments::of(task) };
        if parts == 1 {
            return self.launch(plan, signature, plan.blocks(task), &arguments);
        }
        let table = self.workspace(task.batch.count() * parts * Reduce::PARTIAL_BYTES)?;
        self.with_array(table, |gpu, start| {
            let (arguments, finishing) = (&arguments.with_table(start), plan.finishing(parts));
            gpu.launch(plan, signature, plan.blocks(task) * parts, arguments)?;
            gpu.launch(finishing, signature, finishing.blocks(task), arguments)
        })
    }

    fn factor(&mut self, kind: Factorisation, offset: usize, task: &Task<3>) -> Result<()> {
        let (signature, arguments) =
            (Signature::of(task), &Arguments { offset, ..Arguments::of(task) });
        if Panel::most_columns(self.machine(), kind, &task.operands[0]) == 0 {
            return self.launch(Column(kind), signature, task.batch.count(), arguments);
        }
        let plan = Panel::new(kind, task);
        self.launch(plan, signature, task.batch.count().div_ceil(plan.group), arguments)
    }

    fn apply(&mut self, steps: &[Step], task: &Task<4>) -> Result<()> {
        let plan = Apply::new(steps, task);
        self.launch(plan, Signature::of(task), plan.blocks(task), &Arguments::of(task))
    }

    fn swap_rows(&mut self, backwards: bool, offset: usize, task: &Task<2>) -> Result<()> {
        let ([b, pivots], plan) = (&task.operands, Swap { backwards });
        let arguments = &Arguments { offset, part: pivots.rows(), ..Arguments::of(task) };
        let blocks = (task.batch.count() * b.columns()).div_ceil(plan.threads());
        self.launch(plan, Signature::of_entries(task), blocks, arguments)
    }

    fn equilibrate(&mut self, kind: Equilibration, task: &Task<4>) -> Result<()> {
        let ([to, _, rows, _], plan) =
            (&task.operands, Equilibrate::new(self.machine(), kind, task));
        let (offset, part) = (rows.rows(), kind.tile_width(to));
        let parts = to.columns().div_ceil(part);
        let blocks = (task.batch.count() * parts).div_ceil(plan.threads() / plan.team);
        let arguments = &Arguments { offset, part, parts, ..Arguments::of(task) };
        let signature = Signature::of_entries(task);
        if plan.bands == 1 {
            return self.launch(plan, signature, blocks, arguments);
        }
        let largest = self.workspace(blocks * plan.bands * size_of::<f64>())?;
        self.with_array(largest, |gpu, start| {
            let (arguments, copy) =
                (&arguments.with_table(start), Equilibrate { copies_bands: true, ..plan });
            gpu.launch(copy, signature, blocks * plan.bands, arguments)?;
            gpu.launch(plan, signature, blocks, arguments)
        })
    }

    fn rescale(&mut self, kind: Rescaling, task: &Task<3>) -> Result<()> {
        let [x, rows, _] = &task.operands;
        let threads = task.batch.count() * x.rows().div_ceil(kernels::RESCALED_EACH) * x.columns();
        let signature = Signature::of_entries(task).counting(threads + kind.threads());
        let arguments = &Arguments { offset: rows.rows(), ..Arguments::of(task) };
        self.launch(kind, signature, threads.div_ceil(kind.threads()), arguments)
    }

    fn find_singular(&mut self, kind: Factorisation, task: &Task<2>) -> Result<()> {
        let (plan, count) = (FindSingular::new(self.machine(), kind, task), task.batch.count());
        let (signature, arguments) = (Signature::of_entries(task), Arguments::of(task));
        let blocks = count.div_ceil(plan.threads() / plan.team);
        if plan.team <= WARP {
            return self.launch(plan, signature, blocks, &arguments);
        }
        let vectors = self.workspace(count * task.operands[1].rows() * plan.entry_bytes)?;
        self.with_array(vectors, |gpu, start| {
            gpu.launch(plan, signature, blocks, &arguments.with_table(start))
        })
    }

    fn solve_with_factors(&mut self, task: &Task<5>) -> Result<bool> {
        let ([_, _, x, _, words], count) = (&task.operands, task.batch.count());
        if x.entries() > FindSingular::MOST_SUBSTITUTED || !task.is_dense(4) {
            return Ok(false);
        }
        let plan = FindSingular::new(self.machine(), Factorisation::Lu, task);
        let arguments = Arguments { part: x.columns(), ..Arguments::of(task) };
        self.launch(
            FindSingular { substitutes: true, ..plan },
            Signature::of_entries(task),
            count.div_ceil(plan.threads() / plan.team),
            &arguments.with_table(words.origin),
        )?;
        Ok(true)
    }

    fn parallel_for(&mut self, count: usize, _: usize, items: Items) -> Result<()> {
        items(self, 0..count)
    }

    fn with_workspace(&mut self, bytes: usize, work: WithWorkspace) -> Result<()> {
        if bytes == 0 {
            return work(self, Global::new(null_mut()));
        }
        self.with_array(self.workspace(bytes)?, |gpu, start| work(gpu, start))
    }
}
