//! The Fourier transform along an axis, or the one behind a cosine or sine transform.

use warpmath_device::Result;
use warpmath_simt::{Crew, Error, Float};

use super::complex::{ComplexFft, Footprint};
use super::folded::Folded;
use super::lines::{Job, Scaling};
use super::real::RealFft;
use crate::plan::cpu::{Machine, Recipe};
use crate::plan::{Axis, Direction, Folding, Kind};

pub(super) enum Fourier<T> {
    Complex(ComplexFft<T>),
    Real(RealFft<T>),
    Folded(Box<Folded<T>>),
}

impl<T: Float> Fourier<T> {
    pub fn new(machine: Machine, axis: &Axis) -> Result<(Self, Recipe)> {
        if let Some((folding, len)) = Folding::of(axis)
            && let ref recipe @ Recipe::Long(ref phases) = machine.recipe(len, axis.lines)
        {
            return Ok((Self::Folded(Box::new(Folded::new(phases, folding)?)), recipe.clone()));
        }
        let len = axis.complex_len();
        let recipe = match axis.kind {
            Kind::Complex if axis.stride > 1 => machine.recipe_across(len, axis.stride, axis.lines),
            _ => machine.recipe(len, axis.lines),
        };
        let fourier = match axis.real_len() {
            Some(len) => Self::Real(RealFft::new(len, &recipe)?),
            None => Self::Complex(ComplexFft::new(&recipe)?),
        };
        Ok((fourier, recipe))
    }

    /// Whether each line has a lane.
    pub fn is_in_lanes(&self) -> bool {
        match self {
            Self::Complex(complex) | Self::Real(RealFft { complex, .. }) => complex.is_in_lanes(),
            Self::Folded(_) => false,
        }
    }

    pub fn footprint(&self, direction: Direction, in_place: bool, count: usize) -> Footprint {
        match self {
            Self::Complex(complex) => complex.footprint(in_place, count),
            Self::Real(real) => real.footprint(direction, in_place, count),
            Self::Folded(folded) => folded.footprint(),
        }
    }

    /// The job's own scaling does not count.
    ///
    /// # Safety
    /// The job must be sound, for lines that the transform takes. A folded one takes no jobs.
    pub unsafe fn run(
        &self,
        crew: &mut Crew,
        job: &Job<T>,
        direction: Direction,
        scale: f64,
    ) -> Result<(), Error> {
        // SAFETY: passed on to the caller.
        unsafe {
            match self {
                Self::Complex(complex) => {
                    complex.run(crew, &Job { scaling: Scaling::new(direction, scale), ..*job })
                }
                Self::Real(real) => real.run(crew, job, direction, scale),
                Self::Folded(_) => unreachable!("it reads and writes runs of points"),
            }
        }
    }
}
