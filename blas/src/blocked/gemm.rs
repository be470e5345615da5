//! Products of any shape. This file only chooses among the engine's kernels: dot products for a
//! matrix times a vector, rank-k updates or recursion for one triangle of `c`, and split-k for a long sum. The
//! products themselves are in `cpu/gemm` and `cuda/gemm`.

use warpmath_device::{Complex64, Result};
use warpmath_runtime::{ElementType, MAX_RANK};

use super::{Job, ONE, WorkspaceSpec, ZERO, halfway};
use crate::Triangle;
use crate::engine::{Gemm, LookAhead, Matrices, ReduceTask, Reduction, Strides};
use crate::plan::tuning::{
    FEW_ACCURATE_SUMS, MAX_UPDATED_K, MIN_SPLIT_DOUBLES, SHORT_ACCURATE_SUM, SMALL_GEMV_SIDE,
    TRAILING_DEPTH,
};

impl Job<'_> {
    pub fn gemm(
        &mut self,
        alpha: Complex64,
        a: Matrices,
        b: Matrices,
        beta: Complex64,
        c: Matrices,
    ) -> Result<()> {
        self.multiply(Gemm::new(alpha, a, b, beta, c))
    }

    pub fn multiply(&mut self, product: Gemm) -> Result<()> {
        let product @ Gemm { alpha, a, b, beta, c, mask, is_accurate } = product.canonical();
        let ([m, n], k) = (c.shape(), a.columns());
        if m == 0 || n == 0 {
            return Ok(());
        }
        let task = product.task(&self.batch);
        if let Some(mask) = mask {
            let most = self.engine.limits().masked_rows;
            if m > most && self.batch.count() == 1 && k <= MAX_UPDATED_K {
                return self.multiply_by_updates(product);
            }
            if m > most {
                return self.multiply_by_quarters(product, mask.triangle, halfway(m, most));
            }
        } else if m == 1
            && k > self.engine.limits().short_sum
            && n.max(k) > SMALL_GEMV_SIDE
            && a.element() == task.scalar()
        {
            let (rows, x, out) = (b.transposed(), a.repeated(n), c.transposed());
            let dots = ReduceTask::new(&self.batch, Reduction::Dot, &rows, Some(&x), &out);
            return self.engine.reduce(&ReduceTask { alpha, beta, ..dots });
        }
        let long_sum = if m * n <= FEW_ACCURATE_SUMS
            && (k >= MIN_SPLIT_DOUBLES || a.element().real() != ElementType::F64)
        {
            SHORT_ACCURATE_SUM
        } else {
            self.engine.limits().long_sum
        };
        let part = match self.engine.split_k(&task) {
            part if is_accurate && k >= 3 * long_sum => Some(long_sum.min(part.unwrap_or(k))),
            part => part,
        };
        // The sum of the parts has loops over the rows and the columns, besides the batch.
        match part.filter(|_| self.batch.rank() + 2 <= MAX_RANK) {
            Some(part) => self.multiply_split_k(product, task.scalar(), part),
            None => self.engine.gemm(&task),
        }
    }

    /// Runs an `f32` product on narrower parts of its factors, where that is faster.
    pub fn multiply_split(&mut self, product: Gemm) -> Result<()> {
        let whole = product.canonical();
        let [m, n] = whole.c.shape();
        // The parts are half as large again as the factors, and must not outgrow the operands. Cutting
        // `k` instead would round `c` twice.
        let cuts = 1 + usize::from(whole.a.entries() + whole.b.entries() > 2 * m * n);
        let cut = |len: usize, at: usize| at * len / cuts..(at + 1) * len / cuts;
        let part = |number: usize| whole.part(cut(m, number / cuts), cut(n, number % cuts));
        if m.min(n) < cuts || !self.engine.gains_by_splitting(&part(0).task(&self.batch)) {
            return self.multiply(whole);
        }
        self.with_workspace([WorkspaceSpec::words(1)], &mut |job, [words]| {
            (0..cuts * cuts).try_for_each(|number| {
                job.clear_words(words)?;
                job.engine.gemm_split(&part(number).task(&job.batch), &words.first())
            })
        })
    }

    /// Runs one product whose `k` has at most [`TRAILING_DEPTH`] reals. `work`, of about so many
    /// `cycles`, starts once the `corner` at the top left of `c` is final, and may use only that.
    pub(super) fn multiply_looking_ahead(
        &mut self,
        product: Gemm,
        (corner @ [rows, columns], cycles): ([usize; 2], usize),
        work: &(dyn Fn(&mut Job) -> Result<()> + Sync),
    ) -> Result<()> {
        if product.c.entries() == 0 {
            return work(self);
        }
        let (batch, corner) =
            (self.batch, if product.is_by_columns() { [columns, rows] } else { corner });
        let look_ahead =
            LookAhead { corner, cycles, work: &|engine| work(&mut Job { engine, batch }) };
        self.engine.update_trailing(&product.canonical().task(&batch), Some(look_ahead))
    }

    /// Computes one product as a series of rank-k updates.
    fn multiply_by_updates(&mut self, whole @ Gemm { a, .. }: Gemm) -> Result<()> {
        let k = a.columns();
        let depth = k.div_ceil((k * a.parts()).div_ceil(TRAILING_DEPTH).max(1)).max(1);
        for first in (0..k.max(1)).step_by(depth) {
            let update = whole.partial(first..k.min(first + depth));
            self.engine.update_trailing(&update.task(&self.batch), None)?;
        }
        Ok(())
    }

    /// Computes one `triangle` of `c` as two smaller triangles and the rectangle between them.
    fn multiply_by_quarters(&mut self, whole: Gemm, triangle: Triangle, at: usize) -> Result<()> {
        let (a, b, c) = (whole.a.split_rows(at), whole.b.split_columns(at), whole.c.quarters(at));
        let quarter = |i: usize, j: usize| Gemm { a: a[i], b: b[j], c: c[i][j], ..whole };
        let full = if triangle == Triangle::Lower { quarter(1, 0) } else { quarter(0, 1) };
        self.multiply(quarter(0, 0))?;
        self.multiply(Gemm { mask: None, ..full })?;
        self.multiply(quarter(1, 1))
    }

    /// Split-k: each `part` steps of `k` are a product of their own, in a larger batch. The partial
    /// products are then summed in order, so no backend needs atomics.
    fn multiply_split_k(
        &mut self,
        whole @ Gemm { a, b, c, .. }: Gemm,
        scalar: ElementType,
        part: usize,
    ) -> Result<()> {
        let ([m, n], k, axis) = (c.shape(), a.columns(), self.batch.rank());
        let (full, parts) = (k / part, k.div_ceil(part));
        self.with_workspace([WorkspaceSpec::new(scalar, [parts * m, n])], &mut |job, [sums]| {
            let sum = |number: usize| sums.with_rows(number * m..(number + 1) * m);
            // SAFETY: the new axis has `full` steps of `part` columns, which all lie within `k`.
            let [first_a, first_b] = [a, b.transposed()].map(|factor| unsafe {
                factor.with_columns(0..part).stepping(axis, factor.strides().column * part as isize)
            });
            // SAFETY: `sums` has a dense matrix like `c` for each step of the new axis.
            let all = unsafe { sum(0).stepping(axis, (m * n) as isize) };
            let all = Gemm::new(ONE, first_a, first_b.transposed(), ZERO, all);
            job.engine.gemm(&all.task(&job.batch.times(full)))?;
            if full < parts {
                let (a, b) = (a.with_columns(full * part..k), b.with_rows(full * part..k));
                let rest = Gemm::new(ONE, a, b, ZERO, sum(full));
                job.engine.gemm(&rest.task(&job.batch))?;
            }
            job.sum_parts(whole, sums)
        })
    }

    /// Adds the partial products up into `c`. `sums` has them one below the other.
    fn sum_parts(&mut self, Gemm { alpha, beta, c, mask, .. }: Gemm, sums: Matrices) -> Result<()> {
        let ([m, n], axis) = (c.shape(), self.batch.rank());
        // The rows of `c` join the batch. Each entry of a row then has a row of terms.
        let (shape, strides) = ([n, sums.rows() / m], Strides { row: 1, column: (m * n) as isize });
        // SAFETY: the new axis has `m` steps, over the rows of `c` and of the first partial
        // product. A row of `terms` is one entry of each partial product, and those are dense.
        let (out, terms) = unsafe {
            (
                c.with_rows(0..1).transposed().stepping(axis, c.strides().row),
                sums.with_layout(shape, strides).stepping(axis, n as isize),
            )
        };
        let task = ReduceTask::sum(&self.batch.times(m), &terms, &out, mask);
        self.engine.reduce(&ReduceTask { alpha, beta, ..task })
    }
}
