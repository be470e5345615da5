//! The QR iteration on one large matrix, by the two ideas of Braman, Byers and Mathias (2002).
//!
//! Aggressive early deflation takes a window at the bottom to its Schur form, which finds values long before
//! an entry below the diagonal is small. Its other values are the shifts of a chain of small bulges. Both work
//! near the diagonal, and gather their reflectors in a small matrix that the BLAS applies to the rest.

use std::ops::Range;

use warpmath_blas::{adjoint, gemm};
use warpmath_device::ndarray::{ArrayView2, ArrayViewMut2, s};
use warpmath_device::{AnyDevice, Result, Scalar};
use warpmath_simt::{Shared, Warp};

use super::francis::{self, Reach};
use super::{Schur, hessenberg};
use crate::decomposition::blocked::Dense;
use crate::decomposition::tuning::{
    MAX_SWEEPS_PER_VALUE, MULTISHIFT_STALLS_TO_SHIFT, SKIPPING_PERCENT, bulges_and_window,
};
use crate::number::{Complex, Number, One, Precision, Reals, Scratch, bytes_for};

type Large<'a, S, W, const PARTS: usize> = Schur<'a, One<<S as Scalar>::Real, W>, PARTS>;
type Shift<S, W> = Complex<One<<S as Scalar>::Real, W>>;

pub(super) struct Multishift<'a, S> {
    dev: &'a AnyDevice,
    /// The most bulges in a chain, and the order of the window.
    bulges: usize,
    window: usize,
    /// Room for a product before it replaces its factor.
    product: Dense<S>,
    /// The rows of the unreduced block that is being worked on.
    active: Range<usize>,
}

impl<'a, S: Scalar<Real: Precision>> Multishift<'a, S> {
    pub fn new(dev: &'a AnyDevice, n: usize) -> Result<Self> {
        let [bulges, window] = bulges_and_window(n);
        Ok(Self {
            dev,
            bulges,
            window,
            product: Dense::new(n, window.max(6 * bulges) + 1)?,
            active: 0..n,
        })
    }

    /// Takes a Hessenberg matrix to its Schur form, and returns false if it did not converge.
    pub fn iterate<W: Warp, const PARTS: usize>(
        mut self,
        schur: &mut Large<S, W, PARTS>,
    ) -> Result<bool> {
        let (zero, mut stalls) = (schur.t.zero, 0);
        let mut memory =
            Shared::lease(bytes_for(self.product.sizes()[1], 2 * size_of::<S::Real>(), [2, 4]))?;
        for _ in 0..MAX_SWEEPS_PER_VALUE * schur.t.n {
            let (end, mut scratch) = (self.active.end, Scratch::new(&mut memory, zero));
            if end == 0 {
                return Ok(true);
            }
            let split = (1..end)
                .rev()
                .find(|&i| !francis::deflate(&mut schur.t, i, zero.like(stalls as f64)));
            self.active.start = split.unwrap_or(0);
            if self.active.len() <= 2 {
                (self.active.end, stalls) = (self.active.start, 0);
                continue;
            }
            let Some(mut values) = self.deflate_early(schur, scratch.reborrow())? else {
                return Ok(false);
            };
            let found = end - self.active.end;
            stalls = if found == 0 { stalls + 1 } else { 0 };
            if 100 * found > SKIPPING_PERCENT * self.window || self.active.len() <= self.window {
                continue;
            }
            if stalls > 0 && stalls % MULTISHIFT_STALLS_TO_SHIFT == 0 {
                let t = &schur.t;
                let near = |i: usize| {
                    francis::exceptional_shift(
                        t[[i, i]],
                        t[[i, i - 1]].l1_norm() + t[[i - 1, i - 2]].l1_norm(),
                    )
                };
                let rows =
                    (self.active.start + 2..self.active.end).rev().step_by(2).take(self.bulges);
                values =
                    Vec::from_iter(rows.map(near).flat_map(|shift| [shift, shift.conjugate()]));
            }
            self.sweep(schur, &self.pairs::<W, PARTS>(&values), scratch)?;
        }
        Ok(self.active.end == 0)
    }

    /// Shortens the active block by the values that its window shows to be found, and returns the others of
    /// the window. There are none if the window did not converge.
    fn deflate_early<W: Warp, const PARTS: usize>(
        &mut self,
        schur: &mut Large<S, W, PARTS>,
        mut scratch: Scratch<One<S::Real, W>>,
    ) -> Result<Option<Vec<Shift<S, W>>>> {
        let (zero, rows) =
            (schur.t.zero, self.active.end - self.window.min(self.active.len())..self.active.end);
        // The window gets a first row and column, for the spike that couples it to the block above.
        let (order, top) = (rows.len() + 1, rows.start);
        let mut window =
            Schur { t: scratch.square::<PARTS>(order), z: Some(scratch.square(order)) };
        window.t.set_to(0.0);
        window.z.iter_mut().for_each(|z| z.set_to(1.0));
        for j in 1..order {
            window.t.column_mut(j)[1..].copy_from_slice(&schur.t.column(top + j - 1)[rows.clone()]);
        }
        if francis::iterate(&mut window) {
            return Ok(None);
        }
        let (Schur { t, z: Some(z) }, values) = (&mut window, scratch.vector(order)) else {
            unreachable!()
        };
        francis::read_values(t, values);
        let coupling =
            if top > self.active.start { schur.t[[top, top - 1]] } else { Number::real(zero) };
        let spike = |i: usize| z[[1, i]].conjugate() * coupling;
        let mut kept = order;
        while kept > 1 {
            let block = kept - 1 - usize::from(t[[kept - 1, kept - 2]].is_nonzero())..kept;
            let size = block.clone().map(|i| values[i].l1_norm()).fold(zero, Reals::max);
            if block.clone().any(|i| francis::tolerance(size, zero).below(spike(i).l1_norm())) {
                break;
            }
            kept = block.start;
        }
        if kept < order {
            (1..kept).for_each(|i| t[[i, 0]] = spike(i));
            hessenberg::reduce(&mut window, scratch);
            for j in usize::from(top == 0)..order {
                schur.t.column_mut(top + j - 1)[rows.clone()]
                    .copy_from_slice(&window.t.column(j)[1..]);
            }
            let z = window.z.as_ref().expect("it was made above").view();
            self.apply_outside(schur, rows, z.slice(s![1.., 1..]))?;
            self.active.end = top + kept - 1;
        }
        Ok(Some(values[1..kept].to_vec()))
    }

    /// The shifts of each bulge, from the last `values`. Those of a real matrix are real or conjugates.
    fn pairs<W: Warp, const PARTS: usize>(&self, values: &[Shift<S, W>]) -> Vec<[Shift<S, W>; 2]> {
        let (mut pairs, mut single) = (Vec::new(), None);
        for &value in values.iter().rev() {
            let zero = value.re().like(0.0);
            if PARTS == 2 || value.im().equals(zero) {
                pairs.extend(single.map(|other| [value, other]));
                single = single.xor(Some(value));
            } else if zero.below(value.im()) {
                pairs.push([value, value.conjugate()]);
            }
        }
        pairs.truncate(self.bulges);
        pairs
    }

    /// Chases a chain of bulges, three rows apart, down the active block.
    fn sweep<W: Warp, const PARTS: usize>(
        &mut self,
        schur: &mut Large<S, W, PARTS>,
        shifts: &[[Shift<S, W>; 2]],
        mut scratch: Scratch<One<S::Real, W>>,
    ) -> Result<()> {
        let (Range { start: top, end }, length) = (self.active.clone(), 3 * shifts.len());
        // The first bulge is at row `lead`. The chain moves by its own length within each window.
        for first in (top..end + length - 4).step_by(length) {
            let (rows, t) = (
                (first + 3).saturating_sub(length).max(top)..end.min(first + length + 2),
                &mut schur.t,
            );
            let mut scratch = scratch.reborrow();
            let mut gathered = scratch.square(rows.len());
            gathered.set_to(1.0);
            let reach =
                &mut Reach { part: rows.clone(), product: Some((&mut gathered, rows.start)) };
            t.zero.codelet(
                #[inline(always)]
                || {
                    for lead in first..first + length {
                        for (k, &pair) in (top..=lead).rev().step_by(3).zip(shifts) {
                            let mut start = [Number::real(t.zero); 3];
                            if k == top {
                                start = francis::first_column(
                                    francis::block_at(t, k),
                                    t[[k + 2, k + 1]],
                                    pair,
                                );
                            }
                            match end.saturating_sub(k) {
                                3.. => {
                                    francis::chase::<_, PARTS, 3>(t, k, (k == top, start), reach)
                                }
                                2 => francis::chase::<_, PARTS, 2>(t, k, (false, start), reach),
                                _ => (),
                            }
                        }
                    }
                },
            );
            self.apply_outside(schur, rows, gathered.view())?;
        }
        Ok(())
    }

    /// Completes the similarity by `u` on these `rows` and columns, which has been done where they cross.
    fn apply_outside<W: Warp, const PARTS: usize>(
        &mut self,
        Schur { t, z }: &mut Large<S, W, PARTS>,
        rows: Range<usize>,
        u: ArrayView2<S>,
    ) -> Result<()> {
        let whole = if z.is_some() { 0..t.n } else { self.active.clone() };
        let mut right = t.view_mut::<S>().slice_move(s![rows.clone(), rows.end..whole.end]);
        let mut product =
            ArrayViewMut2::from_shape([right.ncols(), rows.len()], self.product.entries_mut())
                .expect("the room is for any window")
                .reversed_axes();
        gemm(self.dev, S::one(), &adjoint(&u), &right, S::zero(), &mut product)?;
        right.assign(&product);
        let above = t.view_mut::<S>().slice_move(s![whole.start..rows.start, rows.clone()]);
        for mut columns in
            z.iter_mut().map(|z| z.view_mut().slice_move(s![.., rows.clone()])).chain([above])
        {
            let mut product =
                self.product.view_mut().slice_move(s![..columns.nrows(), ..rows.len()]);
            gemm(self.dev, S::one(), &columns, &u, S::zero(), &mut product)?;
            columns.assign(&product);
        }
        Ok(())
    }
}
