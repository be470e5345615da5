//! Quantiles and medians, from sorted lines.

use bytemuck::{Pod, Zeroable};
use warpmath_device::{Array, AsView, AsViewMut, Device, Real, Result};
use warpmath_runtime::cuda::{Kernel, Parameters, Source, cuda_struct, source};
use warpmath_runtime::{
    Backend, ElementType, FROM, Loop, LoopNest, Loops, RawView, RawViewMut, TO, ensure,
};

use crate::call::{Call, Nesting};
use crate::sort;

/// Returns the quantiles `q` of each line along `axis`, by NumPy's default method, which is linear.
///
/// The first axis of the result runs over `q`, whose values are from 0 to 1, and the others are those
/// of `a` without `axis`. A line that has a NaN gives NaN, and an empty one is a `Shape` error.
#[doc(alias = "percentile")]
pub fn quantile<T: Real>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
    q: &[f64],
    axis: isize,
) -> Result<Array<T>> {
    let a = a.as_view();
    Quantiles::new(Call::new("quantile", dev), RawView::of(&a), Some(q), axis)?.into_array()
}

/// Writes the result of [`quantile`] to `out`.
pub fn quantile_into<T: Real>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
    q: &[f64],
    axis: isize,
    out: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    let a = a.as_view();
    Quantiles::new(Call::new("quantile_into", dev), RawView::of(&a), Some(q), axis)?
        .run(&mut RawViewMut::of(&mut out.as_view_mut()))
}

/// Returns the median of each line along `axis`. A line that is empty or has a NaN gives NaN.
pub fn median<T: Real>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
    axis: isize,
) -> Result<Array<T>> {
    let a = a.as_view();
    Quantiles::new(Call::new("median", dev), RawView::of(&a), None, axis)?.into_array()
}

/// Writes the result of [`median`] to `out`.
pub fn median_into<T: Real>(
    dev: &impl Device,
    a: &(impl AsView<Elem = T> + ?Sized),
    axis: isize,
    out: &mut (impl AsViewMut<Elem = T> + ?Sized),
) -> Result<()> {
    let a = a.as_view();
    Quantiles::new(Call::new("median_into", dev), RawView::of(&a), None, axis)?
        .run(&mut RawViewMut::of(&mut out.as_view_mut()))
}

/// The quantiles of one launch, whose arguments hold them.
const PER_LAUNCH: usize = 32;

struct Quantiles<'a> {
    call: Call<'a>,
    a: &'a RawView<'a>,
    /// There are none for the median.
    q: Option<&'a [f64]>,
    axis: usize,
}

impl<'a> Quantiles<'a> {
    fn new(call: Call<'a>, a: &'a RawView<'a>, q: Option<&'a [f64]>, axis: isize) -> Result<Self> {
        call.reads("a", a)?;
        let (routine, shape, axis) = (call.routine, a.shape(), call.axis(axis, a)?);
        for q in q.unwrap_or_default() {
            ensure!(
                (0.0..=1.0).contains(q),
                InvalidArgument,
                "{routine}: `q` has {q}; expected values from 0 to 1"
            );
        }
        ensure!(
            q.is_none() || shape[axis] > 0,
            Shape,
            "{routine}: `a` has shape {shape:?}; expected at least one value along axis {axis}"
        );
        Ok(Self { call, a, q, axis })
    }

    fn other_axes(&self) -> impl Iterator<Item = usize> {
        (0..self.a.shape().len()).filter(|&other| other != self.axis)
    }

    fn shape(&self) -> Vec<usize> {
        self.q
            .map(<[f64]>::len)
            .into_iter()
            .chain(self.other_axes().map(|axis| self.a.shape()[axis]))
            .collect()
    }

    fn into_array<T: Real>(self) -> Result<Array<T>> {
        let mut out: Array<T> = self.call.backend.output(self.call.routine, self.shape())?;
        self.run(&mut RawViewMut::of(&mut out.as_view_mut()))?;
        Ok(out)
    }

    fn run(&self, out: &mut RawViewMut) -> Result<()> {
        let (&Self { call, a, q, axis }, is_double) = (self, out.element() == ElementType::F64);
        call.writes("out", out, &self.shape())?;
        let len = a.shape()[axis];
        if len == 0 {
            return if is_double { call.fill(out, f64::NAN) } else { call.fill(out, f32::NAN) };
        }
        let lines = &a.permute(&Vec::from_iter(self.other_axes().chain([axis])))?;
        let mut sorted = call.workspace(a.element(), lines.shape())?;
        sort::keys(call, lines, -1, &sorted.view_mut())?;

        let (sorted, skipped) = (&sorted.view(), usize::from(q.is_some()));
        let nest = &LoopNest::new(lines.shape().len() - 1, |axis| Loop {
            len: lines.shape()[axis],
            strides: [out.layout().strides()[skipped + axis], sorted.layout().strides()[axis]],
        });
        let stride = if q.is_some() { out.layout().strides()[0] } else { 0 };
        for (launch, some) in q.unwrap_or(&[0.5]).chunks(PER_LAUNCH).enumerate() {
            let mut arguments = Arguments {
                sorted: sorted.address(),
                out: out.address(),
                len,
                lines: nest.count(),
                first: launch * PER_LAUNCH,
                quantiles: Loop { len: some.len(), strides: [stride] },
                places: [0.0; PER_LAUNCH],
                nest: nest.loops(),
            };
            arguments
                .places
                .iter_mut()
                .zip(some)
                .for_each(|(place, q)| *place = (len - 1) as f64 * q);
            let kernel = Interpolate {
                real: a.element(),
                is_median: q.is_none(),
                nesting: Nesting::counting(nest, nest.count() * PER_LAUNCH),
            };
            let blocks = (nest.count() * some.len()).div_ceil(kernel.threads());
            // SAFETY: the nest was made from the views, and each place is within a line.
            unsafe {
                match call.backend {
                    Backend::Cpu(_) if is_double => {
                        kernel.on_cpu::<f64>(&arguments, nest, sorted, out)
                    }
                    Backend::Cpu(_) => kernel.on_cpu::<f32>(&arguments, nest, sorted, out),
                    Backend::Cuda(stream) => {
                        stream.launch(&kernel, blocks, &arguments, &[sorted], &[out])?
                    }
                }
            }
        }
        Ok(())
    }
}

/// The arguments that `quantile.cu` describes.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Arguments {
    sorted: u64,
    out: u64,
    len: usize,
    lines: usize,
    first: usize,
    quantiles: Loop<1>,
    places: [f64; PER_LAUNCH],
    nest: Loops<2>,
}
cuda_struct!(Arguments { sorted, out, len, lines, first, quantiles, places, nest });

#[derive(Clone, PartialEq, Eq, Hash)]
struct Interpolate {
    real: ElementType,
    is_median: bool,
    nesting: Nesting,
}

impl Interpolate {
    /// The value at a `fraction` of the way from `a` to `b`, with NumPy's roundings. `quantile.cu` has the same.
    fn between(&self, a: f64, b: f64, fraction: f64) -> f64 {
        match b - a {
            _ if fraction == 0.0 || a == b => a,
            _ if self.is_median && (a + b).is_finite() => (a + b) / 2.0,
            step if !step.is_finite() => a * (1.0 - fraction) + b * fraction,
            step if fraction < 0.5 => a + step * fraction,
            step => b - step * (1.0 - fraction),
        }
    }

    /// # Safety
    /// The views must be on the host, have the type `T`, and be those that the arguments were made from.
    unsafe fn on_cpu<T: Real + Into<f64>>(
        &self,
        arguments: &Arguments,
        nest: &LoopNest<2>,
        sorted: &RawView,
        out: &RawViewMut,
    ) {
        let &Arguments { len, first, quantiles, ref places, .. } = arguments;
        for offsets in nest.iterations(0..nest.count()) {
            // SAFETY: the sorted lines are dense.
            let line = unsafe {
                std::slice::from_raw_parts(sorted.origin::<T>().offset(offsets[FROM]), len)
            };
            for (number, &place) in (first..).zip(&places[..quantiles.len]) {
                let [a, b] = [place as usize, place as usize + 1]
                    .map(|index| line[index.min(len - 1)].into());
                let value = T::of(self.between(a, b, place - place as usize as f64));
                let to =
                    out.origin::<T>().offset(offsets[TO] + number as isize * quantiles.strides[0]);
                // SAFETY: the output has this quantile of this line.
                unsafe { *to = if line[len - 1].is_nan() { T::nan() } else { value } };
            }
        }
    }
}

impl Kernel for Interpolate {
    type Arguments = Arguments;
    const SOURCES: &[Source] = &[source!("quantile.cu")];
    const CONTRACTS: bool = false;

    fn name(&self) -> String {
        "quantile".into()
    }

    fn parameters(&self) -> Parameters {
        (self.nesting.parameters().element("Real", self.real))
            .flag("IS_MEDIAN", self.is_median)
            .int("PER_LAUNCH", PER_LAUNCH)
            .layout::<Arguments>("Arguments")
    }
}

#[test]
#[ignore = "needs NVRTC"]
fn kernels_compile() -> Result<()> {
    warpmath_runtime::cuda::compile_for_every_architecture(&Interpolate {
        real: ElementType::F32,
        is_median: true,
        nesting: Nesting::EXAMPLE,
    })
}
