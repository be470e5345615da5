//! Sorting, searching, histograms and scattering on every backend, against the standard library and plain loops.

mod errors;
mod gathering;
mod histograms;
mod quantiles;
mod scattering;
mod sorting;

use std::cmp::Ordering;

use warpmath_primitives::device::ndarray::ArrayD;
use warpmath_primitives::device::{AnyDevice, Element};
use warpmath_test_support::{Random, RngExt, Target, cpu_with_threads, devices, same_bits};

#[global_allocator]
static ALLOCATOR: warpmath_test_support::Allocator = warpmath_test_support::Allocator;

/// The usual devices, and a CPU with more threads.
fn all_devices() -> Vec<AnyDevice> {
    devices().into_iter().chain([cpu_with_threads(5).into()]).collect()
}

/// The `small` cases, and unless `dev` is the emulator also the `large` ones.
fn affordable<T: Clone>(dev: &AnyDevice, small: &[T], large: &[T]) -> Vec<T> {
    [small, if Target::of(dev) == Target::Emulator { &[] } else { large }].concat()
}

/// NumPy's order, in which NaN is last.
fn compare<T: PartialOrd>(a: &T, b: &T) -> Ordering {
    let is_nan = |own: &T| own.partial_cmp(own).is_none();
    a.partial_cmp(b).unwrap_or_else(|| is_nan(a).cmp(&is_nan(b)))
}

/// Any bits, and among them many ties, both zeros, NaNs of both signs, and the ends of the range.
fn awkward<T: Element>(random: &mut Random, shape: &[usize]) -> ArrayD<T> {
    ArrayD::from_shape_simple_fn(shape, || {
        let (bits, top) = (random.random::<u64>(), 1u64 << (8 * size_of::<T>() - 1));
        let bits = match random.random_range(0..8) {
            0 => [0, top, top - 1, u64::MAX][bits as usize % 4],
            1 | 2 => bits % 5 * (top / 7),
            _ => bits,
        };
        bytemuck::pod_read_unaligned(&bits.to_le_bytes()[..size_of::<T>()])
    })
}

#[track_caller]
fn assert_same<T: Element>(got: &ArrayD<T>, expected: &ArrayD<T>) {
    assert_eq!(got.shape(), expected.shape());
    for (place, (&got, &own)) in got.iter().zip(expected).enumerate() {
        assert!(
            same_bits(&[got], &[own]),
            "{got:?} is not {own:?}, at {place} of {:?}",
            expected.shape()
        );
    }
}
