//! The reductions of `reduce.cuh` keep their stated orders of summation.

use warpmath_device::{AnyDevice, AsView, AsViewMut, Device, Result};
use warpmath_runtime::cuda::{
    Kernel, Parameters, REDUCE, SCALAR, Source, WARP, compile_for_every_architecture, source,
};
use warpmath_runtime::{Backend, ElementType, RawView, RawViewMut};
use warpmath_test_support::{RngExt, real_gpu, seeded};

const THREADS: usize = 256;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Sums(ElementType);

impl Kernel for Sums {
    type Arguments = [u64; 2];
    const SOURCES: &[Source] = &[SCALAR, REDUCE, source!("reduce.cu")];
    const CONTRACTS: bool = false;

    fn name(&self) -> String {
        format!("sums_{}", self.0.short_name())
    }

    fn parameters(&self) -> Parameters {
        Parameters::new().scalar(self.0)
    }

    fn shared_bytes(&self) -> usize {
        2 * THREADS / WARP * self.0.size()
    }
}

/// At each distance, every value gains the one whose index differs by that bit.
fn butterfly(values: &[f32], distances: &[usize]) -> Vec<f32> {
    distances.iter().fold(values.to_vec(), |sums, distance| {
        (0..THREADS).map(|i| sums[i] + sums[i ^ distance]).collect()
    })
}

fn check_orders(dev: &AnyDevice) -> Result<()> {
    let mut random = seeded(1);
    // Values of many sizes make each order round differently.
    let mut draw = || random.random_range(-1.0..1.0f32) * random.random_range(1.0..30.0f32).powi(3);
    let values = Vec::from_iter((0..THREADS).map(|_| draw()));

    let Backend::Cuda(stream) = Backend::of(dev) else { unreachable!() };
    let (from, mut sums) = (dev.upload(&values)?, dev.zeros::<f32>([6, THREADS])?);
    let (from, to) = (&from.as_view(), &mut sums.as_view_mut());
    let (from, to) = (RawView::of(from), &RawViewMut::of(to));
    let arguments = [from.address(), to.address()];
    // SAFETY: each thread reads one value, and writes one in each of six rows.
    unsafe { stream.launch(&Sums(ElementType::F32), 1, &arguments, &[from], &[to]) }?;

    let sums = sums.to_vec()?;
    let rows = Vec::from_iter(sums.chunks(THREADS));
    let whole_block = [1, 2, 4, 8, 16, 32, 64, 128];
    let norms = Vec::from_iter(values.iter().map(|value| value * value + value.abs()));
    assert_eq!(rows[0], butterfly(&values, &[1, 2, 4]));
    assert_eq!(rows[1], butterfly(&values, &[16, 8, 4, 2, 1]));
    assert_eq!(rows[2], butterfly(&values, &[8, 4, 2]));
    assert_eq!(rows[3], butterfly(&values, &whole_block));
    assert_eq!(rows[4], butterfly(&norms, &whole_block));
    assert_eq!(rows[5][0], values.iter().step_by(WARP).sum::<f32>());
    Ok(())
}

#[test]
#[ignore = "needs GCC"]
fn sums_keep_their_orders_on_the_emulator() -> Result<()> {
    check_orders(&"emulator:2".parse()?)
}

#[test]
#[ignore = "needs a GPU"]
fn sums_keep_their_orders_on_a_gpu() -> Result<()> {
    check_orders(&real_gpu())
}

#[test]
#[ignore = "needs NVRTC"]
fn sums_compile_for_real_and_complex_scalars() -> Result<()> {
    compile_for_every_architecture(&Sums(ElementType::F32))?;
    compile_for_every_architecture(&Sums(ElementType::ComplexF64))
}
