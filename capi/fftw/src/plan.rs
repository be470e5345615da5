//! A plan: our transform, and the copies that some of FFTW's layouts need around it.

use std::panic::{AssertUnwindSafe, catch_unwind};

use warpmath_device::{Complex, Cpu, Result, View, ViewMut};
use warpmath_fft::{Fft, Norm, RealFft};
use warpmath_runtime::{Backend, IntoTyped, Purpose, RawArray, RawView, RawViewMut, typed};

use crate::problem::{Arrays, Kind, Problem, Side};
use crate::real_to_real::RealToReal;
use crate::{Real, threads};

const ROUTINE: &str = "fftw_execute";

#[derive(Clone)]
enum Transform {
    Complex { plan: Fft<Real>, is_inverse: bool },
    Real { plan: RealFft<Real>, is_inverse: bool },
    RealToReal(RealToReal),
}

#[derive(Clone)]
pub struct Plan {
    cpu: Cpu,
    transform: Transform,
    sides: [Side; 2],
    /// The one layout of both sides, if the transform can work on them in place.
    in_place: Option<Side>,
    /// The arrays that the planner was given, which `fftw_execute` transforms.
    pub arrays: Arrays,
}

/// A new plan, or null if there is no valid `problem` or it cannot be planned.
pub fn planned(problem: Option<Problem>, arrays: Arrays) -> *mut Plan {
    let plan = catch_unwind(AssertUnwindSafe(|| Plan::new(problem?, arrays)));
    plan.ok().flatten().map_or(std::ptr::null_mut(), |plan| Box::into_raw(Box::new(plan)))
}

/// The layout of a real transform in place, if the real lines are padded to hold their spectra.
fn padded(real: &Side, complex: &Side) -> Option<Side> {
    let ((&own, others), (&last, outer)) =
        (real.strides.split_last()?, complex.strides.split_last()?);
    let mut shape = complex.shape.clone();
    *shape.last_mut()? *= 2;
    let is_padded =
        [own, last] == [1; 2] && others.iter().zip(outer).all(|(&real, &pairs)| real == 2 * pairs);
    is_padded.then(|| Side { shape, ..real.clone() })
}

impl Plan {
    fn new(mut problem: Problem, arrays: Arrays) -> Option<Self> {
        let (sides, cpu) = (problem.sides()?, threads::cpu());
        let ([input, output], first) = (&sides, problem.batch.len());
        let axes = Vec::from_iter(first as isize..input.shape.len() as isize);
        let real = |signal: &Side, is_inverse| {
            let plan = RealFft::builder(&signal.shape).axes(&axes).norm(Norm::Unscaled).build(&cpu);
            plan.map(|plan| Transform::Real { plan, is_inverse })
        };
        let same = (input.strides == output.strides).then(|| input.clone());
        let (transform, in_place) = match problem.kind {
            Kind::Complex { is_inverse } => {
                let plan = Fft::builder(&input.shape).axes(&axes).norm(Norm::Unscaled).build(&cpu);
                (plan.map(|plan| Transform::Complex { plan, is_inverse }), same)
            }
            Kind::RealToComplex => (real(input, false), padded(input, output)),
            Kind::ComplexToReal => (real(output, true), padded(output, input)),
            Kind::RealToReal(kinds) => (
                RealToReal::new(&cpu, &input.shape, &axes, &kinds).map(Transform::RealToReal),
                same,
            ),
        };
        let in_place = in_place.filter(|_| !problem.is_split);
        Some(Self { transform: transform.ok()?, cpu, sides, in_place, arrays })
    }

    /// A line for each step.
    pub fn recipe(&self) -> String {
        match &self.transform {
            Transform::Complex { plan, .. } => plan.recipe(),
            Transform::Real { plan, .. } => plan.recipe(),
            Transform::RealToReal(passes) => passes.recipe(),
        }
    }

    /// FFTW cannot report a failure here, and aborts too if its memory runs out.
    ///
    /// # Safety
    /// The arrays must have the plan's layouts, and not overlap unless they start at one address.
    #[inline]
    pub unsafe fn execute(&self, arrays: Arrays) {
        // SAFETY: the caller vouches for the arrays.
        if let Err(cause) = unsafe { self.try_execute(arrays) } {
            eprintln!("warpmath: {cause}");
            std::process::abort();
        }
    }

    /// # Safety
    /// It needs what [`execute`](Self::execute) does.
    #[inline]
    unsafe fn try_execute(&self, arrays: Arrays) -> Result<()> {
        let ([input, output], Arrays([from, to])) = (&self.sides, arrays);
        // SAFETY: the views are the caller's arrays. Where those overlap, only one view is used at a time.
        unsafe {
            match (arrays.is_in_place(), &self.in_place) {
                (true, Some(both)) => self.run(None, RawViewMut::new(both.view(to[0]))),
                (false, _) if !input.is_split && !output.is_split => {
                    self.run(Some(&input.view(from[0])), RawViewMut::new(output.view(to[0])))
                }
                _ => self
                    .run_on_copies(from.map(|own| input.view(own)), to.map(|own| output.view(own))),
            }
        }
    }

    /// Each side has two parts if it is split.
    ///
    /// # Safety
    /// The output must be writable.
    #[cold]
    unsafe fn run_on_copies(&self, from: [RawView; 2], to: [RawView; 2]) -> Result<()> {
        let ([input, output], backend) = (&self.sides, Backend::of(&self.cpu));
        let workspace = |side: &Side| {
            RawArray::new(ROUTINE, backend, side.element(), &side.shape, Purpose::Workspace)
        };
        let mut packed = workspace(input)?;
        if input.is_split {
            for (from, mut part) in from.iter().zip(packed.view_mut().into_parts()) {
                backend.copy(ROUTINE, from, &mut part)?;
            }
        } else {
            backend.copy(ROUTINE, &from[0], &mut packed.view_mut())?;
        }
        // SAFETY: the caller vouches for the output, and the input is done with.
        let writable = |to| unsafe { RawViewMut::new(to) };
        if !output.is_split {
            return self.run(Some(&packed.view()), writable(to[0]));
        }
        let mut result = workspace(output)?;
        self.run(Some(&packed.view()), result.view_mut())?;
        let parts = result.view().parts();
        parts
            .iter()
            .zip(to)
            .try_for_each(|(part, to)| backend.copy(ROUTINE, part, &mut writable(to)))
    }

    /// Without `from`, it works in place.
    #[inline]
    fn run(&self, from: Option<&RawView>, to: RawViewMut) -> Result<()> {
        match &self.transform {
            Transform::Complex { plan, is_inverse } => {
                let mut to: ViewMut<Complex<Real>> = to.into_typed();
                match (from.map(typed::<View<_>>), is_inverse) {
                    (Some(from), false) => plan.forward(&from, &mut to),
                    (Some(from), true) => plan.inverse(&from, &mut to),
                    (None, false) => plan.forward_in_place(&mut to),
                    (None, true) => plan.inverse_in_place(&mut to),
                }
            }
            Transform::Real { plan, is_inverse } => match (from, is_inverse) {
                (Some(from), false) => plan.forward(&typed::<View<_>>(from), &mut to.into_typed()),
                (Some(from), true) => plan.inverse(&typed::<View<_>>(from), &mut to.into_typed()),
                (None, false) => plan.forward_in_place(&mut to.into_typed()),
                (None, true) => plan.inverse_in_place(&mut to.into_typed()),
            },
            Transform::RealToReal(passes) => {
                passes.run(&self.cpu, from.map(typed), to.into_typed())
            }
        }
    }
}
