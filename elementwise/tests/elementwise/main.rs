//! Expressions on every backend, against Rust's own arithmetic, libm and plain loops.

mod casts;
mod complex;
mod errors;
mod everyday;
mod folds;
mod forms;
mod functions;
mod integers;
mod layouts;
mod monotonic;
mod overflow;
mod rounding;
mod short_axes;
mod tables;
mod whole_powers;

use warpmath_elementwise::device::{Device, Element};
use warpmath_elementwise::{Expr, index, map};
use warpmath_test_support::{devices, same_bits_or_nan};

#[global_allocator]
static ALLOCATOR: warpmath_test_support::Allocator = warpmath_test_support::Allocator;

/// The `N` results of `f` for each case, which must be the same on every device. It takes one
/// kernel.
fn evaluate<A: Element, R: Element, const N: usize>(
    cases: &[[A; 3]],
    f: impl Fn([Expr<A>; 3]) -> [Expr<R>; N],
) -> Vec<[R; N]> {
    let on_each = devices().into_iter().map(|dev| {
        let column = |i: usize| Vec::from_iter(cases.iter().map(|case| case[i]));
        let [a, b, c] = [0, 1, 2].map(|i| dev.upload(&column(i)).unwrap());
        let mut out = dev.zeros::<R>([N, cases.len()]).unwrap();
        map(&dev, (&a, &b, &c), &mut out, |arguments| {
            let results = (0..).zip(f(arguments.into()));
            results.fold(R::default().into(), |rest: Expr<R>, (row, result)| {
                index(0).eq(row).select(result, rest)
            })
        })
        .unwrap();
        let rows = out.to_vec().unwrap();
        Vec::from_iter(
            (0..cases.len()).map(|case| std::array::from_fn(|row| rows[row * cases.len() + case])),
        )
    });
    let agreed = on_each.reduce(|cpu: Vec<[R; N]>, gpu| {
        for (case, (a, b)) in cases.iter().zip(cpu.iter().zip(&gpu)) {
            assert!(
                (0..N).all(|i| same_bits_or_nan(a[i], b[i])),
                "{case:?} gives {a:?} and on a GPU {b:?}"
            );
        }
        cpu
    });
    agreed.unwrap()
}

#[track_caller]
fn assert_exact<A: Element, R: Element, const N: usize>(
    cases: &[[A; 3]],
    f: impl Fn([Expr<A>; 3]) -> [Expr<R>; N],
    reference: impl Fn([A; 3]) -> [R; N],
) {
    for (&case, results) in cases.iter().zip(evaluate(cases, f)) {
        for (i, (got, expected)) in results.into_iter().zip(reference(case)).enumerate() {
            assert!(
                same_bits_or_nan(got, expected),
                "result {i} of {case:?} is {got:?}, not {expected:?}"
            );
        }
    }
}

/// Every pair of `special` values, and then `count` cases of `draw`.
fn cases<T: Copy>(special: &[T], count: usize, mut draw: impl FnMut() -> T) -> Vec<[T; 3]> {
    let mut cases = Vec::new();
    for (i, &a) in special.iter().enumerate() {
        cases.extend(
            special.iter().enumerate().map(|(j, &b)| [a, b, special[(i + j) % special.len()]]),
        );
    }
    cases.extend((0..count).map(|_| [draw(), draw(), draw()]));
    cases
}

fn random_bits<T: Element>(random: &mut warpmath_test_support::Random) -> T {
    let bytes: [u8; 16] = warpmath_test_support::RngExt::random(random);
    bytemuck::pod_read_unaligned(&bytes[..size_of::<T>()])
}

/// Both signs of the values at which floating-point functions have cases of their own.
fn special<T: warpmath_elementwise::device::Real>() -> Vec<T> {
    let (tiny, plain) =
        (T::min_positive_value(), [0.0, 0.5, 1.0, 2.0, 3.0, f64::INFINITY, f64::NAN]);
    let ends = [tiny, tiny * T::epsilon(), T::max_value(), T::one() + T::epsilon()];
    plain.map(T::of).into_iter().chain(ends).flat_map(|x| [x, -x]).collect()
}
