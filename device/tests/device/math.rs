//! The elementary functions: their accuracy, and the same bits on every level and on a GPU.

use std::f64::consts::{FRAC_PI_2, SQRT_2, TAU};
use std::ops::Range;
use std::sync::OnceLock;

use warpmath_device::{AsView, AsViewMut, Device, Real, Result};
use warpmath_runtime::cuda::{
    Kernel, Parameters, Source, VECTOR_MATH, compile_for_every_architecture, source,
};
use warpmath_runtime::{Backend, ElementType, RawView, RawViewMut};
use warpmath_simt::math::{Format, exp, inverse_normal, ln, sin_cos};
use warpmath_simt::{self as simt, LanesArray, Level, Shared, Warp};
use warpmath_test_support::{RngExt, gpu, seeded};

const COUNT: usize = 1 << 17;

fn smallest_tail<T: Format>() -> f64 {
    0.5f64.powi(T::BITS.min(53).cast_signed())
}

fn inputs<T: Real + Format>() -> Vec<T> {
    let random = &mut seeded(1);
    let special = [
        0.0,
        1.0,
        f64::INFINITY,
        f64::NAN,
        6_381_956_970_095_103.0 * 2f64.powi(797),
        smallest_tail::<T>(),
    ];
    let special = special.map(T::of).into_iter().chain([T::max_value(), T::min_positive_value()]);
    let rest = (0..).map(|index| match index % 8 {
        0 => bytemuck::pod_read_unaligned(&random.random::<[u8; 8]>()[..size_of::<T>()]),
        1 => T::of(random.random_range(-0.75..0.75) * T::BIAS as f64),
        2 => T::of(random.random_range(-4.0..4.0)),
        3 => T::of(FRAC_PI_2 * random.random_range(0.0..32.0f64).exp2().round()),
        4 => T::of(smallest_tail::<T>().powf(random.random())),
        5 => T::of(random.random::<f64>().powi(6)),
        6 => T::of(1.0 + random.random_range(-0.5..0.5f64).powi(5)),
        _ => T::of(random.random()),
    });
    special.flat_map(|x| [x, -x]).chain(rest).take(COUNT).collect()
}

/// A row for each function, as in `math.cu`.
fn on_cpu<T: simt::Float>(level: Level, inputs: &[T]) -> Vec<T> {
    struct Evaluate<'a, T>(&'a [T], OnceLock<Vec<T>>);
    impl<T: simt::Float> simt::Kernel for Evaluate<'_, T> {
        #[inline(always)]
        fn run<W: Warp>(&self, warp: W, _: Range<usize>, _: &mut Shared) {
            let (mut rows, lanes) = (vec![T::ZERO; 5 * COUNT], LanesArray::<T, W, 1>::COUNT);
            for first in (0..COUNT).step_by(lanes) {
                let x = LanesArray::<T, W, 1>::read(warp, &self.0[first..]);
                let [sine, cosine] = sin_cos(x);
                // It takes no NaN, nor what would make one, beside a lane that needs the tail.
                let p =
                    x.below(1.0).select(x.below(smallest_tail::<T>()).select(0.5, x), x.like(0.5));
                for (row, results) in
                    [ln(x), exp(x), sine, cosine, inverse_normal(p)].iter().enumerate()
                {
                    rows[row * COUNT + first..][..lanes].copy_from_slice(results.0[0].as_slice());
                }
            }
            self.1.set(rows).unwrap();
        }
    }
    let kernel = Evaluate(inputs, OnceLock::new());
    level.run(&kernel, 0..1, &mut Shared::lease(0).unwrap());
    kernel.1.into_inner().unwrap()
}

fn is_probability<T: Format>(x: T) -> bool {
    (smallest_tail::<T>()..1.0).contains(&x.into())
}

fn check_accuracy<T: Real + Format>(normal_tolerance: f64) {
    let inputs = inputs::<T>();
    let results = on_cpu(Level::active().unwrap(), &inputs);
    // In f64 the reference itself is half an ulp off, and errors are whole numbers.
    let tolerance = if T::BITS == 32 { 2.0 } else { 1.5 };
    for (name, (reference, row)) in ["ln", "exp", "sin", "cos"]
        .into_iter()
        .zip([f64::ln, f64::exp, libm::sin, libm::cos].into_iter().zip(results.chunks(COUNT)))
    {
        for (&x, &got) in inputs.iter().zip(row) {
            let expected = reference(x.into());
            let binade =
                T::of(expected).abs().max(T::min_positive_value()).into().to_bits() >> 52 << 52;
            let error = (got.into() - expected).abs() / f64::from_bits(binade) * T::WHOLE;
            let is_same = got == T::of(expected) || got.is_nan() && expected.is_nan();
            assert!(is_same || error <= tolerance, "{name}({x:?}) is {got:?}: {error} ulp");
        }
    }
    for (&p, &x) in inputs.iter().zip(&results[4 * COUNT..]).filter(|(p, _)| is_probability(**p)) {
        let (p, x): (f64, f64) = (p.into(), x.into());
        let residual = match p {
            ..0.25 => libm::erfc(-x / SQRT_2) / 2.0 - p,
            ..0.75 => libm::erf(x / SQRT_2) / 2.0 - (p - 0.5),
            _ => libm::erfc(x / SQRT_2) / 2.0 - (1.0 - p),
        };
        let error = residual * TAU.sqrt() * (x * x / 2.0).exp();
        let is_close = error.abs() <= normal_tolerance * x.abs();
        assert!(is_close, "inverse_normal({p}) is {x}: {:e}", error / x);
    }
}

#[test]
fn each_function_is_accurate() {
    check_accuracy::<f32>(4e-7);
    check_accuracy::<f64>(1e-15);
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Functions(ElementType);

impl Kernel for Functions {
    type Arguments = [u64; 3];
    const SOURCES: &[Source] = &[VECTOR_MATH, source!("math.cu")];
    const CONTRACTS: bool = false;

    fn name(&self) -> String {
        "functions".into()
    }

    fn parameters(&self) -> Parameters {
        Parameters::new().vector_math().element("Real", self.0)
    }
}

fn check_bits<T: Real + Format>() -> Result<()> {
    let inputs = inputs::<T>();
    let mut all = Vec::from_iter(
        Level::available().map(|level| (format!("{level:?}"), on_cpu(level, &inputs))),
    );
    if let Some(dev) = gpu() {
        let Backend::Cuda(stream) = Backend::of(&dev) else { unreachable!() };
        let (from, mut results) = (dev.upload(&inputs)?, dev.zeros::<T>(5 * COUNT)?);
        let (from, to) = (&from.as_view(), &mut results.as_view_mut());
        let (from, to) = (RawView::of(from), &mut RawViewMut::of(to));
        let arguments = [from.address(), to.address(), COUNT as u64];
        // SAFETY: the arrays have the sizes that the kernel expects.
        unsafe {
            stream.launch(
                &Functions(ElementType::of::<T>()),
                COUNT / 256,
                &arguments,
                &[from],
                &[to],
            )
        }?;
        all.push(("the GPU".into(), results.to_vec()?));
    }
    for (name, results) in &all[1..] {
        for (index, (&a, &b)) in all[0].1.iter().zip(results).enumerate() {
            let (row, x) = (index / COUNT, inputs[index % COUNT]);
            let is_same = a.into().to_bits() == b.into().to_bits() || a.is_nan() && b.is_nan();
            assert!(
                is_same || row == 4 && !is_probability(x),
                "function {row} of {x:?} on {name}: {b:?}, not {a:?}"
            );
        }
    }
    Ok(())
}

#[test]
fn every_level_and_a_gpu_have_the_same_bits() -> Result<()> {
    check_bits::<f32>()?;
    check_bits::<f64>()
}

#[test]
#[ignore = "needs NVRTC"]
fn the_functions_compile() -> Result<()> {
    [ElementType::F32, ElementType::F64]
        .into_iter()
        .try_for_each(|real| compile_for_every_architecture(&Functions(real)))
}
