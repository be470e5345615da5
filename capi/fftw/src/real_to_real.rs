//! The real-to-real transforms, which are separable and may have another kind along each axis.

use std::ffi::c_int;

use warpmath_device::ndarray::{Slice, SliceInfoElem};
use warpmath_device::{Array, AsView, AsViewMut, Complex, Cpu, Device, Result, View, ViewMut};
use warpmath_fft::{Norm, RealFft, Trig, TrigFft};
use warpmath_runtime::{Backend, Purpose, RawView, RawViewMut, error};

use crate::Real;

const ROUTINE: &str = "fftw_execute";
// The values of `fftw_r2r_kind`.
const R2HC: c_int = 0;
const HC2R: c_int = 1;
const DHT: c_int = 2;
/// The kinds from `FFTW_REDFT00` on.
const TRIGS: [Trig; 8] = [
    Trig::Dct1,
    Trig::Dct3,
    Trig::Dct2,
    Trig::Dct4,
    Trig::Dst1,
    Trig::Dst3,
    Trig::Dst2,
    Trig::Dst4,
];

#[derive(Clone)]
enum Pass {
    Trig(TrigFft<Real>),
    HalfComplex(HalfComplex),
}

#[derive(Clone)]
pub struct RealToReal(Vec<Pass>);

impl RealToReal {
    pub fn new(cpu: &Cpu, shape: &[usize], axes: &[isize], kinds: &[c_int]) -> Result<Self> {
        let mut passes = Vec::new();
        for (at, (&axis, &kind)) in axes.iter().zip(kinds).enumerate() {
            if (R2HC..=DHT).contains(&kind) {
                let plan = RealFft::builder(shape).axes(&[axis]).norm(Norm::Unscaled).build(cpu)?;
                passes.push(Pass::HalfComplex(HalfComplex { plan, axis: axis as usize, kind }));
            } else if !kinds[..at].contains(&kind) {
                let trig = (DHT + 1..).zip(TRIGS).find(|own| own.0 == kind);
                let (_, trig) =
                    trig.ok_or_else(|| error!(InvalidArgument, "there is no kind {kind}"))?;
                let alike = axes.iter().zip(kinds).filter(|own| *own.1 == kind).map(|own| *own.0);
                let builder = TrigFft::builder(trig, shape).axes(&Vec::from_iter(alike));
                passes.push(Pass::Trig(builder.norm(Norm::Unscaled).build(cpu)?));
            }
        }
        Ok(Self(passes))
    }

    pub fn recipe(&self) -> String {
        let recipes = self.0.iter().map(|pass| match pass {
            Pass::Trig(plan) => plan.recipe(),
            Pass::HalfComplex(own) => own.plan.recipe(),
        });
        Vec::from_iter(recipes).join("\n")
    }

    /// Without `from`, it works in place, as each pass after the first does.
    pub fn run(
        &self,
        cpu: &Cpu,
        mut from: Option<View<Real>>,
        mut to: ViewMut<Real>,
    ) -> Result<()> {
        for pass in &self.0 {
            match (pass, from.take()) {
                (Pass::Trig(plan), Some(from)) => plan.forward(&from, &mut to),
                (Pass::Trig(plan), None) => plan.forward_in_place(&mut to),
                (Pass::HalfComplex(own), from) => own.run(cpu, from, &mut to),
            }?;
        }
        // A transform of rank 0 is a copy.
        from.map_or(Ok(()), |from| cpu.copy(&from, &mut to))
    }
}

/// A real FFT whose spectrum is stored as `n` reals: the real parts, and then in reverse the imaginary
/// parts that need not be zero.
#[derive(Clone)]
struct HalfComplex {
    plan: RealFft<Real>,
    axis: usize,
    kind: c_int,
}

impl HalfComplex {
    fn run(&self, cpu: &Cpu, from: Option<View<Real>>, to: &mut ViewMut<Real>) -> Result<()> {
        let (backend, rank, n) = (Backend::of(cpu), to.shape().len(), to.shape()[self.axis]);
        let along = |slice: Slice| {
            let mut all = vec![SliceInfoElem::from(..); rank];
            all[self.axis] = slice.into();
            all
        };
        // Where the real and the imaginary parts are in the spectrum, and where among the reals.
        let places = [
            (Slice::from(..), Slice::from(..=n / 2)),
            (Slice::from(1..n.div_ceil(2)), Slice::from(n / 2 + 1..).step_by(-1)),
        ]
        .map(|(in_spectrum, in_reals)| (along(in_spectrum), along(in_reals)));
        let mut spectrum: Array<Complex<Real>> =
            backend.array(ROUTINE, self.plan.spectrum_shape(), Purpose::Workspace)?;
        let from = from.unwrap_or(to.as_view());
        if self.kind == HC2R {
            spectrum.host_mut()?.fill(Complex::ZERO);
            for (part, (in_spectrum, in_reals)) in
                RawViewMut::inside(spectrum.as_view_mut()).into_parts().into_iter().zip(&places)
            {
                backend.copy(
                    ROUTINE,
                    &RawView::of(&from).slice(in_reals)?,
                    &mut part.into_sliced(in_spectrum)?,
                )?;
            }
            return self.plan.inverse(&spectrum, to);
        }
        self.plan.forward(&from, &mut spectrum)?;
        if self.kind == DHT {
            // Hartley's points `k` and `n - k` are the difference and the sum of the parts of point `k`.
            spectrum
                .host_mut()?
                .iter_mut()
                .for_each(|z| *z = Complex::new(z.re - z.im, z.re + z.im));
        }
        for (part, (in_spectrum, in_reals)) in
            RawView::of(&spectrum.as_view()).parts().iter().zip(&places)
        {
            backend.copy(
                ROUTINE,
                &part.slice(in_spectrum)?,
                &mut RawViewMut::of(to).into_sliced(in_reals)?,
            )?;
        }
        Ok(())
    }
}
