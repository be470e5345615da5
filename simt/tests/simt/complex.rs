//! Complex lanes against `num-complex`, on small whole numbers, whose products are exact.

use std::ops::Range;

use num_complex::Complex64;
use warpmath_simt::complex::{Interleaved, ProductSums, Split};
use warpmath_simt::{Float, Kernel, Lanes, Level, Shared, Stores, Warp};

fn points(count: usize, seed: usize) -> Vec<Complex64> {
    let part = |i: usize| ((7 * i + seed).pow(2) % 19) as f64 - 9.5;
    (0..count).map(|i| 2.0 * Complex64::new(part(2 * i), part(2 * i + 1))).collect()
}

fn reals<T: Float>(points: impl IntoIterator<Item = Complex64>) -> Vec<T> {
    points.into_iter().flat_map(|point| [point.re, point.im].map(T::nearest)).collect()
}

fn check_split<T: Float, W: Warp>(warp: W) {
    let count = Split::<T, W>::POINTS;
    let [a, b, c] = [1, 2, 3].map(|seed| points(count, seed));
    let [x, y, z] = [&a, &b, &c].map(|points| {
        // SAFETY: there is a point for each lane.
        unsafe { Split::read(warp, reals::<T>(points.clone()).as_ptr()) }
    });
    let check = |got: Split<T, W>, expected: &dyn Fn(usize) -> Complex64| {
        let mut stored = vec![T::ZERO; 2 * count];
        // SAFETY: there is room for a point of each lane.
        unsafe { got.write(stored.as_mut_ptr(), Stores::Cached) };
        assert_eq!(stored, reals::<T>((0..count).map(expected)));
    };
    check(x + y - -z, &|i| a[i] + b[i] + c[i]);
    check(x * y.conjugate(), &|i| a[i] * b[i].conj());
    check(x.mul_add(y, z), &|i| a[i] * b[i] + c[i]);
    check(x.plus_scaled(T::nearest(3.0), y), &|i| a[i] + 3.0 * b[i]);
    check(x.all_sum(), &|_| a.iter().sum());
    check(Split::real(x.add_norm_sqr(y.l1_norm())), &|i| (a[i].norm_sqr() + b[i].l1_norm()).into());
    let power_of_two = Split::splat(warp, [T::ONE, T::ONE]);
    check(power_of_two.unscaled_reciprocal(), &|_| Complex64::new(1.0, 1.0).inv());

    let [u, v] = [x, y].map(|Split { re, im }| Split::<T, W, false> { re, im });
    check(Split::real((u * v).mul_add(u, v).re), &|i| (a[i].re.powi(2) * b[i].re + b[i].re).into());

    for len in 0..=count {
        let (source, mut target) = (reals::<T>(a[..len].to_vec()), vec![T::ONE; 2 * count]);
        // SAFETY: both have `len` points.
        let first = unsafe {
            x.write_first(target.as_mut_ptr(), len);
            Split::read_first(warp, source.as_ptr(), len)
        };
        check(first, &|i| if i < len { a[i] } else { Complex64::ZERO });
        assert_eq!(target, [source, vec![T::ONE; 2 * (count - len)]].concat());
    }
}

fn check_interleaved<T: Float, W: Warp>(warp: W) {
    let count = Lanes::<T, W>::COUNT / 2;
    let [a, b] = [1, 2].map(|seed| points(count, seed));
    let [x, y] = [&a, &b].map(|points| Interleaved(Lanes::read(warp, &reals::<T>(points.clone()))));
    let check = |got: Interleaved<T, W>, expected: &dyn Fn(usize) -> Complex64| {
        assert_eq!(got.0.as_slice(), reals::<T>((0..count).map(expected)));
    };
    let (factor, parts) = (Complex64::new(3.0, -5.0), [3.0, -5.0].map(T::nearest));
    check(x.times_fusing_re(parts) + y, &|i| a[i] * factor + b[i]);
    check(x.times_fusing_im(parts) - y, &|i| a[i] * factor - b[i]);
    check(Interleaved(x.l1_norm()), &|i| a[i].l1_norm() * Complex64::new(1.0, 1.0));
    let sums = ProductSums::zero(warp).plus(x, y).plus(y, y);
    check(sums.total(false), &|i| (a[i] + b[i]) * b[i]);
    check(sums.total(true), &|i| (a[i] + b[i]).conj() * b[i]);
}

on_every_level!(split_lanes_do_complex_arithmetic, |warp: W| {
    check_split::<f32, W>(warp);
    check_split::<f64, W>(warp);
});

on_every_level!(interleaved_lanes_do_complex_arithmetic, |warp: W| {
    check_interleaved::<f32, W>(warp);
    check_interleaved::<f64, W>(warp);
});
