//! The Fourier transform along an axis, or the one behind a cosine or sine transform.

use warpmath_device::Result;
use warpmath_simt::{Error, Executor, Float};

use super::complex::{ComplexFft, Footprint};
use super::folded::Folded;
use super::lines::{Job, Scaling};
use super::real::RealFft;
use crate::plan::cpu::{Machine, Recipe};
use crate::plan::{Axis, Direction, Folding, Kind};

pub(super) enum Fourier<T> {
    Whole(Whole<T>),
    /// It reads and writes runs of points.
    Folded(Box<Folded<T>>),
}

/// A transform that takes whole lines.
pub(super) enum Whole<T> {
    Complex(ComplexFft<T>),
    Real(RealFft<T>),
}

impl<T: Float> Fourier<T> {
    pub fn new(machine: Machine, axis: &Axis) -> Result<(Self, Recipe)> {
        let len = axis.complex_len();
        let recipe = match axis.kind {
            Kind::Complex if axis.stride > 1 => machine.recipe_across(len, axis.stride, axis.lines),
            _ => machine.recipe(len, axis.lines),
        };
        if let Some((folding, real_len)) = Folding::of(axis) {
            let unpacked =
                if real_len == len { recipe.clone() } else { machine.recipe(real_len, axis.lines) };
            if let Recipe::Long(phases) = &unpacked {
                return Ok((Self::Folded(Box::new(Folded::new(phases, folding)?)), unpacked));
            }
        }
        let whole = match axis.real_len() {
            Some(len) => Whole::Real(RealFft::new(len, &recipe)?),
            None => Whole::Complex(ComplexFft::new(&recipe)?),
        };
        Ok((Self::Whole(whole), recipe))
    }

    /// Whether each line has a lane.
    pub fn is_in_lanes(&self) -> bool {
        match self {
            Self::Whole(Whole::Complex(complex) | Whole::Real(RealFft { complex, .. })) => {
                complex.is_in_lanes()
            }
            Self::Folded(_) => false,
        }
    }

    pub fn footprint(&self, direction: Direction, in_place: bool, count: usize) -> Footprint {
        match self {
            Self::Whole(Whole::Complex(complex)) => complex.footprint(in_place, count),
            Self::Whole(Whole::Real(real)) => real.footprint(direction, in_place, count),
            Self::Folded(folded) => folded.footprint(),
        }
    }
}

impl<T: Float> Whole<T> {
    /// The job's own scaling does not count.
    ///
    /// # Safety
    /// The job must be sound, for lines that the transform takes.
    pub unsafe fn run(
        &self,
        executor: &mut Executor,
        job: &Job<T>,
        direction: Direction,
        scale: f64,
    ) -> Result<(), Error> {
        // SAFETY: passed on to the caller.
        unsafe {
            match self {
                Self::Complex(complex) => {
                    complex.run(executor, &Job { scaling: Scaling::new(direction, scale), ..*job })
                }
                Self::Real(real) => real.run(executor, job, direction, scale),
            }
        }
    }
}
