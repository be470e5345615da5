//! Plain parallel loops: over the rows of a CSR matrix, and over vectors.

use std::marker::PhantomData;
use std::rc::Rc;

use anyhow::Result;
use warpmath::{Real, Scalar};

use super::{input, output};
use crate::Arena;
use crate::peers::cg::Vectors;
use crate::peers::{Peer, PlainCsr, Threads};

/// A CSR product with row-major blocks of `WIDTH` columns. The threads divide the entries, and
/// take whole rows.
pub(crate) fn product<T: Scalar, const WIDTH: usize>(
    arena: &Arena,
    csr: Rc<PlainCsr<T>>,
) -> Result<Peer> {
    let mut threads = Threads::new(arena)?;
    Ok(Box::new(move |on| {
        let (starts, columns, values, [rows, x_rows]) =
            (csr.starts.host()?, csr.columns.host()?, csr.values.host()?, csr.shape);
        threads.split(values.len() + 1, |(), entries| {
            let [first, end] = [entries.start, entries.end]
                .map(|entry| starts[..rows].partition_point(|&start| (start as usize) < entry));
            // SAFETY: `x` has a row for each column of the matrix and `y` one for each row, and no
            // other thread has these rows of `y`.
            let (x, y) = unsafe {
                (input::<[T; WIDTH]>(on.inputs[0], 0..x_rows), output(on.output, first..end))
            };
            for (y, ends) in y.iter_mut().zip(starts[first..].windows(2)) {
                let mut sums = [T::zero(); WIDTH];
                for entry in ends[0] as usize..ends[1] as usize {
                    // SAFETY: the entries and the columns are those of a valid matrix.
                    let (value, x) = unsafe {
                        let column = *columns.get_unchecked(entry) as usize;
                        (*values.get_unchecked(entry), x.get_unchecked(column))
                    };
                    sums.iter_mut().zip(x).for_each(|(sum, &x)| *sum += value * x);
                }
                *y = sums;
            }
        })
    }))
}

/// Loops over vectors of one length, which the threads divide.
pub(crate) struct Loops<T> {
    threads: Threads,
    len: usize,
    real: PhantomData<T>,
}

impl<T: Real> Loops<T> {
    pub fn new(arena: &Arena, len: usize) -> Result<Self> {
        Ok(Self { threads: Threads::new(arena)?, len, real: PhantomData })
    }

    /// Passes `step` each element of `to`, with those of `x` and `y` at its place.
    fn update(
        &mut self,
        to: usize,
        [x, y]: [usize; 2],
        step: impl Fn(&mut T, T, T) + Sync,
    ) -> Result<()> {
        self.threads.split(self.len, move |(), part| {
            // SAFETY: all three vectors have `len` elements, `to` is neither of the others, and no
            // other thread has this part.
            let (x, y, to) =
                unsafe { (input(x, part.clone()), input(y, part.clone()), output(to, part)) };
            to.iter_mut().zip(x).zip(y).for_each(|((to, &x), &y)| step(to, x, y));
        })
    }
}

impl<T: Real> Vectors for Loops<T> {
    type Scalar = T;

    fn copy(&mut self, from: usize, to: usize) -> Result<()> {
        self.update(to, [from; 2], |to, from, _| *to = from)
    }

    fn dot(&mut self, x: usize, y: usize) -> Result<T> {
        // One running sum would be bound by the latency of an addition.
        const SUMS: usize = 8;
        self.threads.sum(self.len, |part| {
            // SAFETY: both vectors have `len` elements, and nothing writes them during this call.
            let [x, y] = [x, y].map(|vector| unsafe { input::<T>(vector, part.clone()) });
            let ((x, x_rest), (y, y_rest)) = (x.as_chunks::<SUMS>(), y.as_chunks::<SUMS>());
            let sums = x.iter().zip(y).fold([T::zero(); SUMS], |sums, (x, y)| {
                std::array::from_fn(|lane| sums[lane] + x[lane] * y[lane])
            });
            let rest = x_rest.iter().zip(y_rest).map(|(&x, &y)| x * y);
            rest.chain(sums).fold(T::zero(), T::add)
        })
    }

    fn divide(&mut self, dividend: T, divisor: T) -> Result<[T; 2]> {
        Ok([dividend / divisor, -dividend / divisor])
    }

    fn axpy(&mut self, alpha: T, x: usize, y: usize) -> Result<()> {
        self.update(y, [x; 2], move |y, x, _| *y += alpha * x)
    }

    fn multiply(&mut self, x: usize, y: usize, product: usize) -> Result<()> {
        self.update(product, [x, y], |product, x, y| *product = x * y)
    }
}
