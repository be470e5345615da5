//! Plain parallel loops: over the rows of a CSR matrix, and over vectors.

use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Mutex;

use anyhow::Result;
use warpmath::{Real, Scalar};

use super::cg::Vectors;
use super::rust::{input, output};
use super::{Peer, PlainCsr};
use crate::Arena;

/// A CSR product with row-major blocks of `WIDTH` columns, and as many entries for each thread.
pub(crate) fn product<T: Scalar, const WIDTH: usize>(arena: &Arena, csr: Rc<PlainCsr<T>>) -> Peer {
    let arena = arena.clone();
    Box::new(move |on| {
        let (starts, columns, values, [rows, x_rows]) =
            (csr.starts.host()?, csr.columns.host()?, csr.values.host()?, csr.shape);
        arena.split(values.len() + 1, |_, entries| {
            let [first, end] = [entries.start, entries.end]
                .map(|entry| starts[..rows].partition_point(|&start| (start as usize) < entry));
            // SAFETY: see `Peer`. Each thread has its own rows.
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
        });
        Ok(())
    })
}

/// Each thread takes an equal part of each vector.
pub(crate) struct Loops<T> {
    arena: Arena,
    len: usize,
    real: PhantomData<T>,
}

impl<T: Real> Loops<T> {
    pub fn new(arena: &Arena, len: usize) -> Self {
        Self { arena: arena.clone(), len, real: PhantomData }
    }

    /// Passes `step` each element of `to`, with those of `x` and `y` at its place.
    fn update(&self, to: usize, [x, y]: [usize; 2], step: impl Fn(&mut T, T, T) + Sync) {
        self.arena.split(self.len, move |_, part| {
            // SAFETY: see `Vectors`. Each thread has its own part.
            let (x, y, to) =
                unsafe { (input(x, part.clone()), input(y, part.clone()), output(to, part)) };
            to.iter_mut().zip(x).zip(y).for_each(|((to, &x), &y)| step(to, x, y));
        });
    }
}

impl<T: Real> Vectors<T> for Loops<T> {
    fn copy(&self, from: usize, to: usize) -> Result<()> {
        self.update(to, [from; 2], |to, from, _| *to = from);
        Ok(())
    }

    fn dot(&self, x: usize, y: usize) -> Result<T> {
        // One running sum would be bound by the latency of an addition.
        const SUMS: usize = 8;
        let totals = Mutex::new(vec![T::zero(); self.arena.threads]);
        self.arena.split(self.len, |thread, part| {
            // SAFETY: see `Vectors`.
            let [x, y] = [x, y].map(|vector| unsafe { input::<T>(vector, part.clone()) });
            let ((x, x_rest), (y, y_rest)) = (x.as_chunks::<SUMS>(), y.as_chunks::<SUMS>());
            let sums = x.iter().zip(y).fold([T::zero(); SUMS], |sums, (x, y)| {
                std::array::from_fn(|lane| sums[lane] + x[lane] * y[lane])
            });
            let rest = x_rest.iter().zip(y_rest).map(|(&x, &y)| x * y);
            totals.lock().expect("no thread panics")[thread] =
                rest.chain(sums).fold(T::zero(), T::add);
        });
        Ok(totals.into_inner().expect("no thread panics").into_iter().fold(T::zero(), T::add))
    }

    fn axpy(&self, alpha: T, x: usize, y: usize) -> Result<()> {
        self.update(y, [x; 2], move |y, x, _| *y += alpha * x);
        Ok(())
    }

    fn multiply(&self, x: usize, y: usize, product: usize) -> Result<()> {
        self.update(product, [x, y], |product, x, y| *product = x * y);
        Ok(())
    }
}
