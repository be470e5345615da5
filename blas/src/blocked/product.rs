//! Products of any shape.

use warpmath_device::{Complex64, Result};
use warpmath_runtime::{ElementType, MAX_RANK};

use super::{Job, ONE, ZERO, halfway};
use crate::Triangle;
use crate::plan::{Batch, Matrices, Reduction, Strides, Symmetry, Task};

/// A matrix with sides up to this is multiplied by a vector as by any other matrix.
const SHORT: usize = 32;
/// An accurate product with so few entries can afford to cut its sums into parts this short.
const FEW_SUMS: usize = 256;
const SHORT_PART: usize = 64;

/// `c = alpha a b + beta c`
#[derive(Clone, Copy)]
pub(crate) struct Product {
    pub alpha: Complex64,
    pub a: Matrices,
    pub b: Matrices,
    pub beta: Complex64,
    pub c: Matrices,
    pub mask: Option<Symmetry>,
    /// Whether to cut a long sum into parts even where that costs time.
    pub is_accurate: bool,
}

impl Product {
    pub fn new(alpha: Complex64, a: Matrices, b: Matrices, beta: Complex64, c: Matrices) -> Self {
        assert!(a.shape == [c.rows(), b.rows()] && b.columns() == c.columns());
        Self { alpha, a, b, beta, c, mask: None, is_accurate: false }
    }

    /// With the rows of `c` along its memory, and with no factors if `alpha` is 0.
    pub fn canonical(self) -> Self {
        let Self { a, b, c, mask, .. } = self;
        let (alpha, a, b) = match self.alpha == ZERO || a.columns() == 0 {
            true => (ZERO, a.with_columns(0..0), b.with_rows(0..0)),
            false => (self.alpha, a, b),
        };
        if c.rows() > 1 && (c.columns() == 1 || c.strides.by_columns()) {
            let mask = mask.map(|mask| Symmetry { triangle: mask.triangle.transposed(), ..mask });
            Self { alpha, a: b.transposed(), b: a.transposed(), c: c.transposed(), mask, ..self }
        } else {
            Self { alpha, a, b, ..self }
        }
    }

    pub fn task(&self, batch: &Batch) -> Task<3> {
        Task {
            alpha: self.alpha,
            beta: self.beta,
            ..Task::new(batch, 0, &[self.c, self.a, self.b])
        }
    }
}

impl Job<'_> {
    pub fn gemm(
        &mut self,
        alpha: Complex64,
        a: Matrices,
        b: Matrices,
        beta: Complex64,
        c: Matrices,
    ) -> Result<()> {
        self.multiply(Product::new(alpha, a, b, beta, c))
    }

    pub fn multiply(&mut self, product: Product) -> Result<()> {
        let product @ Product { alpha, a, b, beta, c, mask, is_accurate } = product.canonical();
        let ([m, n], k) = (c.shape, a.columns());
        if m == 0 || n == 0 {
            return Ok(());
        }
        let task = product.task(&self.batch);
        if let Some(mask) = mask {
            let most = self.engine.limits().masked_rows;
            if m > most {
                return self.multiply_by_quarters(product, mask.triangle, halfway(m, most));
            }
        } else if m == 1
            && k > self.engine.limits().short_sum
            && n.max(k) > SHORT
            && a.element == task.scalar()
        {
            let operands = [c.transposed(), b.transposed(), a.repeated(n)];
            return self.reduce(Reduction::Dot, [alpha, beta], operands);
        }
        let long_sum = if m * n <= FEW_SUMS { SHORT_PART } else { self.engine.limits().long_sum };
        let part = match self.engine.part_of_k(&task) {
            part if is_accurate && k >= 3 * long_sum => Some(long_sum.min(part.unwrap_or(k))),
            part => part,
        };
        // The sum of the parts has loops over the rows and the columns, besides the batch.
        match part.filter(|_| self.batch.rank() + 2 <= MAX_RANK) {
            Some(part) => self.multiply_in_parts(product, task.scalar(), part),
            None => self.engine.multiply(&task, mask),
        }
    }

    fn multiply_by_quarters(
        &mut self,
        whole: Product,
        triangle: Triangle,
        at: usize,
    ) -> Result<()> {
        let (a, b, c) = (whole.a.split_rows(at), whole.b.split_columns(at), whole.c.quarters(at));
        let quarter = |i: usize, j: usize| Product { a: a[i], b: b[j], c: c[i][j], ..whole };
        let full = if triangle == Triangle::Lower { quarter(1, 0) } else { quarter(0, 1) };
        self.multiply(quarter(0, 0))?;
        self.multiply(Product { mask: None, ..full })?;
        self.multiply(quarter(1, 1))
    }

    /// Each `part` of `k` is a product of its own, in a larger batch. They are summed in order.
    fn multiply_in_parts(
        &mut self,
        whole @ Product { a, b, c, .. }: Product,
        scalar: ElementType,
        part: usize,
    ) -> Result<()> {
        let ([m, n], k, axis) = (c.shape, a.columns(), self.batch.rank());
        let (full, parts) = (k / part, k.div_ceil(part));
        self.with_workspace([(scalar, [parts * m, n])], |job, [sums]| {
            let sum = |number: usize| sums.with_rows(number * m..(number + 1) * m);
            let [first_a, first_b] = [a, b.transposed()].map(|factor| {
                factor.with_columns(0..part).stepping(axis, factor.strides.column * part as isize)
            });
            let all = sum(0).stepping(axis, (m * n) as isize);
            let all = Product::new(ONE, first_a, first_b.transposed(), ZERO, all);
            job.engine.multiply(&all.task(&job.batch.times(full)), None)?;
            if full < parts {
                let (a, b) = (a.with_columns(full * part..k), b.with_rows(full * part..k));
                let rest = Product::new(ONE, a, b, ZERO, sum(full));
                job.engine.multiply(&rest.task(&job.batch), None)?;
            }
            job.sum_parts(whole, sums)
        })
    }

    /// `sums` has a matrix like `c` for each part, one below the other.
    fn sum_parts(
        &mut self,
        Product { alpha, beta, c, mask, .. }: Product,
        sums: Matrices,
    ) -> Result<()> {
        let ([m, n], axis) = (c.shape, self.batch.rank());
        // The rows of `c` join the batch. Each entry of a row then has a row of terms.
        let out = c.with_rows(0..1).transposed().stepping(axis, c.strides.row);
        let mut terms = sums.transposed().stepping(axis, n as isize);
        (terms.shape[1], terms.strides.column) = (sums.rows() / m, (m * n) as isize);
        let inwards = mask.map_or(0, |mask| if mask.triangle == Triangle::Lower { 1 } else { -1 });
        let strides = Strides { row: -inwards, column: 0 };
        let depths = Matrices { strides, steps: [0; _], ..terms }.stepping(axis, inwards);
        let sum = if mask.is_some_and(|mask| mask.hermitian) {
            Reduction::HermitianSum
        } else {
            Reduction::Sum
        };
        self.over(self.batch.times(m)).reduce(sum, [alpha, beta], [out, terms, depths])
    }
}
