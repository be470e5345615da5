//! The steps of the set-up on the CPU.

mod aggregation;
mod tentative;

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use warpmath_device::{Element, Result, Scalar};
use warpmath_runtime::{Backend, ElementType, RawArray, RawView, narrow, widen};
use warpmath_simt::{Global, Grid, ThreadPool};
use warpmath_sparse::internal::{HostRows, Precision, RawCsr, start_sign, vector};

use super::steps::{Pivots, Steps, Strength};
use super::tuning::{DOMINANCE, NOISE, STRENGTH};

pub(super) struct Cpu<'a, S> {
    routine: &'a str,
    pool: &'a ThreadPool,
    scalar: PhantomData<S>,
}

impl<'a, S: Scalar> Cpu<'a, S> {
    pub fn new(routine: &'a str, pool: &'a ThreadPool) -> Self {
        Self { routine, pool, scalar: PhantomData }
    }

    /// An array of which `fill` writes a part for each of `count` items, in parallel. Each part ends
    /// where the next starts. The items have so many `entries` together.
    fn build<U: Element>(
        &self,
        [count, entries]: [usize; 2],
        start_of: impl Fn(usize) -> usize + Sync,
        fill: impl Fn(usize, &mut [U]) + Sync,
    ) -> Result<RawArray> {
        let (backend, len) = (Backend::Cpu(self.pool), start_of(count));
        let mut array = vector(self.routine, backend, ElementType::of::<U>(), len)?;
        let all = Global::new(array.on_cpu_mut::<U>().as_mut_ptr());
        self.pool.launch_scalar(
            Grid::new(count, 8 + 4 * entries / count.max(1)),
            &|items, _| {
                for item in items {
                    let Range { start, end } = start_of(item)..start_of(item + 1);
                    // SAFETY: the starts ascend to `len`, and each item belongs to one thread.
                    fill(item, unsafe {
                        std::slice::from_raw_parts_mut(all.add(start), end - start)
                    });
                }
            },
        )?;
        Ok(array)
    }

    fn per_row<U: Element>(
        &self,
        rows: HostRows,
        value_of: impl Fn(usize) -> U + Sync,
    ) -> Result<RawArray> {
        self.build([rows.count(), rows.columns.len()], |row| row, |row, own| own[0] = value_of(row))
    }

    fn per_entry<U: Element>(
        &self,
        rows: HostRows,
        fill: impl Fn(usize, &mut [U]) + Sync,
    ) -> Result<RawArray> {
        self.build([rows.count(), rows.columns.len()], |row| rows.starts[row], fill)
    }
}

/// The rows of a matrix with their values.
#[derive(Clone, Copy)]
struct Entries<'a, S> {
    rows: HostRows<'a>,
    values: &'a [S],
}

impl<'a, S: Scalar> Entries<'a, S> {
    fn of(a: &'a RawCsr) -> Self {
        Self { rows: a.pattern().rows().on_cpu(), values: a.values().on_cpu() }
    }

    #[inline(always)]
    fn row(self, row: usize) -> impl Iterator<Item = (usize, S)> + Clone {
        let columns = self.rows.row(row).iter().map(|&column| column as usize);
        columns.zip(self.values[self.rows.entries(row)].iter().copied())
    }

    /// The real part of the diagonal entry, and the sum of `|re| + |im|` over the whole row.
    #[inline(always)]
    fn sums(self, row: usize) -> [f64; 2] {
        self.row(row).fold([0.0; 2], |[diagonal, sum], (column, value)| {
            [if column == row { widen(value).re } else { diagonal }, sum + widen(value).l1_norm()]
        })
    }
}

/// The real parts of a vector that a kernel on the CPU has made.
fn real_parts<'a, S: Scalar>(view: &'a RawView) -> impl Fn(usize) -> f64 + Sync + 'a {
    assert!(view.is_whole_array() && view.element() == ElementType::of::<S>());
    // SAFETY: it is a whole array of `S` on the host, which is borrowed for `'a`.
    let values: &'a [S] =
        unsafe { std::slice::from_raw_parts(view.origin().add(0), view.layout().count()) };
    move |row| widen(values[row]).re
}

impl<S: Scalar> Steps for Cpu<'_, S> {
    fn pivots(&self, a: &RawCsr, sizes: Option<RawArray>) -> Result<Pivots> {
        let (a, noise) =
            (Entries::<S>::of(a), NOISE * Precision::of(ElementType::of::<S>()).epsilon());
        let (given, bound, bad_row) = (
            sizes.as_ref().map(RawArray::on_cpu::<f64>),
            AtomicU64::new(0),
            AtomicUsize::new(usize::MAX),
        );
        let pivots = self.per_row(a.rows, |row| {
            let [diagonal, sum] = a.sums(row);
            let size = given.map_or(diagonal, |sizes| sizes[row]);
            let pivot = if diagonal > noise * size { diagonal } else { size };
            let ratio = if sum == 0.0 { 0.0 } else { sum / pivot };
            let is_usable =
                pivot == 0.0 || pivot > 0.0 && widen(narrow::<S>(pivot.recip().into())).is_finite();
            if !(is_usable && ratio.is_finite()) {
                bad_row.fetch_min(row, Relaxed);
            } else if ratio.to_bits() > bound.load(Relaxed) {
                bound.fetch_max(ratio.to_bits(), Relaxed);
            }
            pivot
        })?;
        let of_pivots = |value_of: fn(usize, f64) -> f64| {
            let pivots = pivots.on_cpu::<f64>();
            self.build(
                [pivots.len(), 0],
                |row| row,
                |row, own| own[0] = narrow::<S>(value_of(row, pivots[row]).into()),
            )
        };
        Ok(Pivots {
            inverse: of_pivots(|_, pivot| if pivot > 0.0 { pivot.recip() } else { 0.0 })?,
            start: of_pivots(|row, pivot| start_sign(row) * pivot.sqrt())?,
            bound: f64::from_bits(bound.into_inner()),
            bad_row: Some(bad_row.into_inner()).filter(|&row| row != usize::MAX),
            sizes: sizes.unwrap_or(pivots),
        })
    }

    fn coarse_sizes(&self, restrictor: &RawCsr, sizes: RawArray) -> Result<RawArray> {
        let (r, sizes) = (Entries::<S>::of(restrictor), sizes.on_cpu::<f64>());
        self.per_row(r.rows, |row| {
            r.row(row).map(|(column, value)| widen(value).norm_sqr() * sizes[column]).sum::<f64>()
        })
    }

    fn weights(&self, a: &RawCsr, inverse: &RawView) -> Result<RawArray> {
        let (a, inverse) = (Entries::<S>::of(a), real_parts::<S>(inverse));
        self.per_entry(a.rows, |row, weights: &mut [f32]| {
            let [diagonal, sum] = a.sums(row);
            let own =
                if (sum - diagonal.abs()) * inverse(row) > DOMINANCE { inverse(row) } else { 0.0 };
            for (weight, (column, value)) in weights.iter_mut().zip(a.row(row)) {
                let (left, right) = (widen(value) * own, widen(value) * inverse(column));
                *weight = (left.re * right.re + left.im * right.im) as f32;
            }
        })
    }

    fn strength<'a>(&self, weights: &'a RawCsr) -> Result<Strength<'a>> {
        let w = Entries::<f32>::of(weights);
        let largest = self.per_row(w.rows, |row| {
            w.row(row).fold(
                0f32,
                |most, (column, weight)| if column != row && weight > most { weight } else { most },
            )
        })?;
        let most = largest.on_cpu::<f32>();
        let neighbours = self.per_entry(w.rows, |row, neighbours: &mut [u32]| {
            for (neighbour, (column, weight)) in neighbours.iter_mut().zip(w.row(row)) {
                let least = STRENGTH.powi(4) * f64::from(most[row]) * f64::from(most[column]);
                *neighbour =
                    if least > 0.0 && f64::from(weight).powi(2) >= least { column } else { row }
                        as u32;
            }
        })?;
        Ok(Strength { weights, largest, neighbours })
    }

    fn aggregate(&self, strength: &Strength, like: &RawCsr) -> Result<RawCsr> {
        aggregation::greedy(self, strength, like)
    }

    fn jacobi(&self, a: &RawCsr, inverse: &RawView, omega: f64) -> Result<RawArray> {
        let (a, inverse) = (Entries::<S>::of(a), real_parts::<S>(inverse));
        self.per_entry(a.rows, |row, values: &mut [S]| {
            let own = inverse(row);
            for (to, (column, value)) in values.iter_mut().zip(a.row(row)) {
                *to = narrow(f64::from(column == row) - widen(value) * own * omega);
            }
        })
    }

    fn fit(
        &self,
        aggregates: &RawCsr,
        members: &RawCsr,
        vectors: &RawArray,
    ) -> Result<(RawCsr, RawArray)> {
        tentative::fit(self, aggregates, members, vectors)
    }
}
