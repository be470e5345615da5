//! One large matrix, whose reduction and whose vectors are blocked over the BLAS.

use warpmath_blas::{Side, adjoint, gemm, gemv, orgqr, ormqr};
use warpmath_device::ndarray::{Axis, s};
use warpmath_device::{Result, Scalar};
use warpmath_runtime::narrow;
use warpmath_simt::{Shared, Warp};

use super::hessenberg::make_reflector;
use super::multishift::Multishift;
use super::transfer::Transfer;
use super::{Eigenproblems, Schur, francis, vectors};
use crate::decomposition::blocked::{Dense, Threads};
use crate::decomposition::tuning::{HESSENBERG_PANEL, VECTORS_PER_PRODUCT};
use crate::number::{
    Complex, Number, One, Precision, Reals, Scratch, Square, add_multiple, bytes_for, dot,
};
use crate::scalar::conjugate;

impl<S: Scalar<Real: Precision>, const PARTS: usize> Eigenproblems<'_, S, PARTS> {
    #[inline(never)]
    pub(super) fn blocked<W: Warp>(
        &self,
        transfer: &mut Transfer<One<S::Real, W>>,
        mut schur: Schur<One<S::Real, W>, PARTS>,
        mut scratch: Scratch<One<S::Real, W>>,
    ) -> Result<()> {
        self.reduce(&mut schur, scratch.reborrow())?;
        let has_converged = Multishift::<S>::new(self.dev, schur.t.n)?.iterate(&mut schur)?;
        let values = scratch.vector(schur.t.n);
        francis::read_values(&schur.t, values);
        transfer.write_values(values, !has_converged);
        schur.z.as_ref().map_or(Ok(()), |z| self.write_vectors(transfer, [&schur.t, z], values))
    }

    /// The reduction to Hessenberg form in panels, as in LAPACK's `gehrd`. Within a panel the matrix is
    /// `Qᴴ (A - Y Vᴴ)`, where `Q` is the product of the reflectors in `V`.
    fn reduce<W: Warp>(
        &self,
        Schur { t, z }: &mut Schur<One<S::Real, W>, PARTS>,
        mut scratch: Scratch<One<S::Real, W>>,
    ) -> Result<()> {
        let (n, dev, zero, one) = (t.n, self.dev, t.zero, S::one());
        let (mut y, mut taus, own) =
            (Dense::<S>::new(n, HESSENBERG_PANEL)?, Vec::new(), scratch.vector(n));
        let mut memory = Shared::lease(bytes_for(n, size_of::<S>(), [1, 0]))?;
        let mut v = Scratch::new(&mut memory, zero).square::<PARTS>(n);
        for start in (0..n - 2).step_by(HESSENBERG_PANEL) {
            let end = (n - 2).min(start + HESSENBERG_PANEL);
            for k in start..end {
                let mut weights =
                    v.view::<S>().slice(s![k, start..k]).map(|entry| conjugate(*entry));
                let (done, mut next) = y.view_mut().split_at(Axis(1), k - start);
                gemv(dev, -one, &done, &weights, one, &mut t.view_mut::<S>().column_mut(k))?;
                let tau = zero.codelet(
                    #[inline(always)]
                    || {
                        let column = t.column_mut(k);
                        for j in start..k {
                            let (earlier, tau): (_, One<_, _>) =
                                (&v.column(j)[j + 1..], own[j].re());
                            let factor = dot(zero, earlier, &column[j + 1..]).scaled(-tau);
                            add_multiple(&mut column[j + 1..], earlier, factor);
                        }
                        let (above, below) = v.column_mut(k).split_at_mut(k + 1);
                        above.fill(Number::real(zero));
                        below.copy_from_slice(&column[k + 1..]);
                        column[k + 1..].fill(Number::real(zero));
                        let tau;
                        (tau, column[k + 1]) = make_reflector(below);
                        own[k] = Number::<_, 1>::real(tau);
                        narrow::<S>(tau.0.into().into())
                    },
                );
                taus.push(tau);
                // y = tau (A - Y Vᴴ) v
                let (all, product) = (v.view::<S>(), &mut next.column_mut(0));
                let (vector, earlier) =
                    (all.slice(s![k + 1.., k]), all.slice(s![k + 1.., start..k]));
                gemv(dev, tau, &t.view::<S>().slice(s![.., k + 1..]), &vector, S::zero(), product)?;
                gemv(dev, one, &adjoint(&earlier), &vector, S::zero(), &mut weights)?;
                gemv(dev, -tau, &done, &weights, one, product)?;
            }
            let (panel, mut rest) = (
                v.view::<S>().slice_move(s![.., start..end]),
                t.view_mut::<S>().slice_move(s![.., end..]),
            );
            let products = y.view().slice_move(s![.., ..end - start]);
            gemm(dev, -one, &products, &adjoint(&panel.slice(s![end.., ..])), one, &mut rest)?;
            let reflectors = panel.slice(s![start + 1.., ..]);
            ormqr(
                dev,
                Side::Left,
                &adjoint(&reflectors),
                &taus[start..],
                &mut rest.slice_move(s![start + 1.., ..]),
            )?;
        }
        let Some(z) = z else { return Ok(()) };
        z.set_to(1.0);
        orgqr(
            dev,
            &v.view::<S>().slice(s![1.., ..n - 2]),
            &taus,
            &mut z.view_mut::<S>().slice_move(s![1.., 1..]),
        )
    }

    /// Each thread finds a few vectors of `T` at a time, and multiplies `Z` by them.
    fn write_vectors<W: Warp>(
        &self,
        transfer: &Transfer<One<S::Real, W>>,
        [t, z]: [&Square<One<S::Real, W>, PARTS>; 2],
        values: &[Complex<One<S::Real, W>>],
    ) -> Result<()> {
        let (n, zero) = (t.n, t.zero);
        // The second vector of a real matrix's pair is the conjugate of the first, and goes with it.
        let is_mirror = |k: usize| PARTS == 1 && k < n && values[k].im().below(zero);
        let write_some = |first: usize| {
            let [first, end] =
                [first, first + VECTORS_PER_PRODUCT].map(|k| n.min(k + usize::from(is_mirror(k))));
            let own = first..end;
            let (len, width) = (n.min(own.end + 1), 2 / PARTS);
            let (mut weights, mut products) = (
                Dense::<S>::zeros(len, width * own.len())?,
                Dense::<S>::new(n, width * own.len())?,
            );
            let mut memory = Shared::lease(bytes_for(n, 2 * size_of::<S::Real>(), [0, 1]))?;
            let x = Scratch::new(&mut memory, zero).vector(n);
            // A real matrix has a column for the real parts, and one for any imaginary parts.
            let widths = |k: usize| if values[k].im().equals(zero) { 1 } else { width };
            let mut count = 0;
            for k in own.clone().filter(|&k| !is_mirror(k)) {
                let found = vectors::back_substitute(t, k, values[k], x);
                for part in 0..widths(k) {
                    for (to, entry) in weights.column_mut(count + part).iter_mut().zip(found) {
                        let [re, im] = [entry.re(), entry.im()].map(|part| part.0.into());
                        *to = narrow(warpmath_device::Complex64::new([re, im][part], im));
                    }
                }
                count += widths(k);
            }
            let (left, right) = (
                z.view::<S>().slice_move(s![.., ..len]),
                weights.view().slice_move(s![.., ..count]),
            );
            gemm(
                self.dev,
                S::one(),
                &left,
                &right,
                S::zero(),
                &mut products.view_mut().slice_move(s![.., ..count]),
            )?;
            let mut columns = 0..0;
            for k in own {
                columns = if is_mirror(k) { columns } else { columns.end..columns.end + widths(k) };
                let [first, last] = [columns.start, columns.end - 1].map(|j| products.column(j));
                for (to, (first, last)) in x.iter_mut().zip(first.iter().zip(last)) {
                    let [first, last] = [first, last].map(|entry| warpmath_runtime::widen(*entry));
                    let im = if columns.len() == 2 { last.re } else { first.im };
                    *to = Complex::new(
                        zero.like(first.re),
                        zero.like(if is_mirror(k) { -im } else { im }),
                    );
                }
                // SAFETY: each vector comes once.
                unsafe { transfer.write_vector(k, x) };
            }
            Ok(())
        };
        // The last vectors are the longest, so the groups of both ends alternate.
        let groups = n.div_ceil(VECTORS_PER_PRODUCT);
        let group = |number: usize| {
            if number.is_multiple_of(2) { number / 2 } else { groups - 1 - number / 2 }
        };
        let threads = Threads { dev: self.dev, pool: self.pool };
        threads.for_each(groups, n * n * VECTORS_PER_PRODUCT / 4, &|number| {
            write_some(group(number) * VECTORS_PER_PRODUCT)
        })
    }
}
