//! The block Jacobi preconditioner.

use warpmath_device::{AnyDevice, Complex64, Device, Result, Scalar, View, ViewMut};
use warpmath_runtime::{Backend, ElementType, ErrorExt, ensure, error, narrow, widen};

use crate::common::arguments::square;
use crate::common::precision::Precision;
use crate::common::precompiled::precompiled;
use crate::common::tables::host_of;
use crate::common::tasks::for_each;
use crate::csr::{Pattern, collect, zeros};
use crate::{Csr, LinearOperator, Matrix};

const ROUTINE: &str = "BlockJacobi::new";
/// The inverse is dense within a block, so larger ones cost more than they can gain.
const MAX_BLOCK: usize = 256;

/// The inverse of the blocks on the diagonal, such as those of the unknowns of one node.
#[derive(Debug)]
pub struct BlockJacobi<T>(Matrix<T>);

impl<T: Scalar> BlockJacobi<T> {
    /// Inverts the blocks of `size` rows, which may be 1 to 256. The last block takes what is left.
    ///
    /// A block that is singular to working precision, or not finite, is a `Singular` error, whose
    /// index is its first row.
    pub fn new(dev: &impl Device, csr: &Csr<T>, size: usize) -> Result<Self> {
        square(ROUTINE, "the matrix", csr.shape())?;
        ensure!(
            (1..=MAX_BLOCK).contains(&size),
            InvalidArgument,
            "{ROUTINE}: `size` is {size}; expected 1 to {MAX_BLOCK}"
        );
        let invert = precompiled!(T => inverse::<T>, fn(Backend, &Csr<T>, usize) -> Result<Csr<T>>);
        Matrix::new(dev, &invert(Backend::of(dev), csr, size)?).map(Self)
    }
}

impl<T: Scalar> LinearOperator<T> for &BlockJacobi<T> {
    fn shape(&self) -> [usize; 2] {
        self.0.shape()
    }

    fn apply(&mut self, _: &AnyDevice, x: View<'_, T>, mut y: ViewMut<'_, T>) -> Result<()> {
        self.0.spmv(T::one(), &x, T::zero(), &mut y)
    }
}

fn inverse<T: Scalar>(backend: Backend, csr: &Csr<T>, size: usize) -> Result<Csr<T>> {
    let (rows, epsilon) = (csr.shape()[0], Precision::of(ElementType::of::<T>()).epsilon());
    let block_of = |row: usize| row / size * size..rows.min((row / size + 1) * size);
    let mut starts = zeros::<usize>(ROUTINE, rows + 1)?;
    (0..rows).for_each(|row| starts[row + 1] = starts[row] + block_of(row).len());
    let (mut columns, mut values) =
        (zeros::<u32>(ROUTINE, starts[rows])?, zeros(ROUTINE, starts[rows])?);
    let mut are_regular = collect(ROUTINE, (0..rows).step_by(size).map(|_| false))?;
    let blocks = values.chunks_mut(size * size).zip(columns.chunks_mut(size * size));
    let blocks = blocks.zip(&mut are_regular).enumerate();
    for_each(
        ROUTINE,
        host_of(backend),
        blocks,
        100 + 4 * size.pow(3),
        |(number, ((values, columns), is_regular))| {
            let own = block_of(*number * size);
            let places = own.clone().flat_map(|row| own.clone().map(move |column| (row, column)));
            let block =
                Vec::from_iter(places.map(|(i, j)| widen(csr.get(i, j).unwrap_or_default())));
            let inverse = invert(block.clone(), own.len());
            let is_inverted = proves_regular(&inverse, &block, own.len(), epsilon);
            for (at, value) in inverse.into_iter().enumerate() {
                (columns[at], values[at]) =
                    ((own.start + at % own.len()) as u32, narrow::<T>(value));
            }
            **is_regular = is_inverted && values.iter().all(|&value| widen(value).is_finite());
        },
    )?;
    if let Some(first) =
        are_regular.iter().position(|is_regular| !is_regular).map(|block| block * size)
    {
        return Err(error!(
            Singular,
            "{ROUTINE}: the block of rows {:?} has no finite inverse; expected regular blocks",
            block_of(first)
        )
        .with_index(&[first]));
    }
    Ok(Csr::from_pattern(Pattern { shape: csr.shape(), starts, columns }, values))
}

/// The largest entry of each row.
fn row_scales(a: &[Complex64], order: usize) -> Vec<f64> {
    a.chunks(order).map(|row| row.iter().map(Complex64::l1_norm).fold(0.0, f64::max)).collect()
}

/// Gauss-Jordan elimination with scaled partial pivoting.
fn invert(mut a: Vec<Complex64>, order: usize) -> Vec<Complex64> {
    let mut scales = row_scales(&a, order);
    let mut swaps = Vec::with_capacity(order);
    for step in 0..order {
        let size = |&row: &usize| a[row * order + step].l1_norm() / scales[row];
        let best = (step..order).max_by(|i, j| size(i).total_cmp(&size(j))).expect("a row is left");
        for column in 0..order {
            a.swap(step * order + column, best * order + column);
        }
        scales.swap(step, best);
        swaps.push(best);
        let (own, pivot) =
            (step * order, std::mem::replace(&mut a[step * order + step], 1.0.into()));
        a[own..own + order].iter_mut().for_each(|value| *value *= pivot.finv());
        for other in (0..order).filter(|&row| row != step).map(|row| row * order) {
            let factor = std::mem::take(&mut a[other + step]);
            for column in 0..order {
                let term = factor * a[own + column];
                a[other + column] -= term;
            }
        }
    }
    for (step, best) in swaps.into_iter().enumerate().rev() {
        a.chunks_mut(order).for_each(|row| row.swap(step, best));
    }
    a
}

/// True if `a` stays regular when its entries change by a few `epsilon`. That holds if the spectral radius
/// of `M = |I - A X| + 4 epsilon |A| |X|` is below 1, which no scaling affects.
fn proves_regular(x: &[Complex64], a: &[Complex64], order: usize, epsilon: f64) -> bool {
    let mut m = Vec::with_capacity(a.len());
    for (i, row) in a.chunks(order).enumerate() {
        let mut sums =
            Vec::from_iter((0..order).map(|j| (Complex64::from(f64::from(i == j)), 0.0)));
        for (entry, of_x) in row.iter().zip(x.chunks(order)) {
            for ((residual, size), term) in sums.iter_mut().zip(of_x.iter().map(|x| entry * x)) {
                (*residual, *size) = (*residual - term, *size + term.l1_norm());
            }
        }
        m.extend(sums.iter().map(|(residual, size)| residual.l1_norm() + 4.0 * epsilon * size));
    }
    // Any positive `v` with `M v < v` shows it. The partial sums of the Neumann series of `2 M` lead to one.
    let scales = row_scales(a, order);
    let mut v = scales.clone();
    (0..=order).any(|_| {
        let dot = |row: &[f64]| row.iter().zip(&v).map(|(m, v)| m * v).sum::<f64>();
        let product = Vec::from_iter(m.chunks(order).map(dot));
        let shrinks =
            product.iter().zip(&v).all(|(product, v)| *product < 0.75 * v && v.is_finite());
        v = product.iter().zip(&scales).map(|(product, scale)| scale + 2.0 * product).collect();
        shrinks
    })
}
