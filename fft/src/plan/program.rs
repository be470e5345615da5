//! A transform as a series of steps, each along one axis.

use std::fmt;

use warpmath_runtime::ElementType;

use super::{Family, Problem};
use crate::{Norm, Trig};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Direction {
    Forward,
    Inverse,
}

/// What is done to each line along an axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Complex,
    /// Between a real line and the first half of its spectrum.
    Real,
    /// `orthogonal` weighs the end points so that the matrix is.
    Trig {
        trig: Trig,
        orthogonal: bool,
    },
}

/// An axis that is transformed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Axis {
    pub index: usize,
    /// Of the signal.
    pub len: usize,
    pub kind: Kind,
    /// The elements of the working array between two points of a line, if it is contiguous.
    pub stride: usize,
    pub lines: usize,
}

impl Axis {
    /// The length of the real transform behind a line, if there is one.
    pub fn real_len(&self) -> Option<usize> {
        match self.kind {
            Kind::Complex => None,
            Kind::Real => Some(self.len),
            Kind::Trig { trig: Trig::Dct4 | Trig::Dst4, .. } => {
                Some(self.len).filter(|len| len % 2 == 1)
            }
            Kind::Trig { trig: Trig::Dct1 | Trig::Dst1, .. } => Some(self.period()),
            Kind::Trig { .. } => Some(self.len),
        }
    }

    /// The length of the complex transform behind a line. Even real lines are packed into half.
    pub fn complex_len(&self) -> usize {
        match self.real_len() {
            None if self.kind == Kind::Complex => self.len,
            None => self.len / 2,
            Some(len) if len % 2 == 0 => len / 2,
            Some(len) => len,
        }
    }

    /// What a transform and its unscaled inverse multiply a line by.
    fn period(&self) -> usize {
        match self.kind {
            Kind::Complex | Kind::Real => self.len,
            Kind::Trig { trig: Trig::Dct1, .. } => 2 * (self.len - 1),
            Kind::Trig { trig: Trig::Dst1, .. } => 2 * (self.len + 1),
            Kind::Trig { .. } => 2 * self.len,
        }
    }
}

/// The arrays of a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Place {
    Input,
    Output,
    /// Holds what lies between two steps, where the output cannot.
    Work,
    /// A convolution's spectrum.
    Weights,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Step {
    pub axis: Axis,
    pub direction: Direction,
    pub scale: f64,
    /// Whether its input is first multiplied by the weights.
    pub weighted: bool,
    pub from: Place,
    pub to: Place,
}

impl Step {
    /// The axes of `steps`, one bit for each.
    pub fn axes(steps: &[Self]) -> u8 {
        steps.iter().fold(0, |axes, step| axes | 1 << step.axis.index)
    }

    /// The elements of an input line and of an output line.
    pub fn lens(&self) -> [usize; 2] {
        let Axis { len, kind, .. } = self.axis;
        match (kind, self.direction) {
            (Kind::Real, Direction::Forward) => [len, len / 2 + 1],
            (Kind::Real, Direction::Inverse) => [len / 2 + 1, len],
            _ => [len, len],
        }
    }
}

#[derive(Debug)]
pub(crate) struct Program {
    /// Among those of its plan.
    pub number: usize,
    pub steps: Vec<Step>,
    /// By [`Place`].
    pub elements: [ElementType; 4],
    /// Of the spectrum.
    pub shape: Vec<usize>,
    /// About what it reads and writes.
    pub traffic_bytes: usize,
}

impl Program {
    /// A convolution goes both ways, whatever the `direction`.
    pub fn new(problem: &Problem, direction: Direction) -> Self {
        let (shape, working) = (problem.spectrum_shape(), problem.working_element());
        let axes = axes(problem, &shape);
        let (signal, spectrum) = (problem.element, problem.spectrum_element());
        let (directions, input, output) = match (problem.family, direction) {
            (Family::Convolution, _) => {
                (&[Direction::Forward, Direction::Inverse][..], signal, signal)
            }
            (_, Direction::Forward) => (&[Direction::Forward][..], signal, spectrum),
            (_, Direction::Inverse) => (&[Direction::Inverse][..], spectrum, signal),
        };
        let between = if output == working { Place::Output } else { Place::Work };

        let mut steps = Vec::new();
        for &direction in directions {
            let mut order = axes.clone();
            // A real signal must be the last thing made; the others start where memory is dense.
            if direction == Direction::Inverse && (directions.len() > 1 || input != output) {
                order.reverse();
            }
            let (from, to) = (between, between);
            let step = |axis| Step { axis, direction, scale: 1.0, weighted: false, from, to };
            steps.extend(order.into_iter().map(step));
        }
        if let Some(first_inverse) = steps.get_mut(axes.len()) {
            first_inverse.weighted = true;
        }
        let points = axes.iter().map(|axis| axis.period() as f64).product();
        let last = steps.len() - 1;
        steps[last].scale = directions.iter().map(|&way| problem.norm.scale(way, points)).product();
        (steps[0].from, steps[last].to) = (Place::Input, Place::Output);
        let traffic_bytes = shape.iter().product::<usize>().saturating_mul(2 * spectrum.size());
        let elements = [input, output, working, working];
        Self { number: direction as usize, steps, elements, shape, traffic_bytes }
    }

    /// Whether the batch is.
    pub fn is_empty(&self) -> bool {
        self.shape.contains(&0)
    }

    #[inline(always)]
    pub fn element(&self, place: Place) -> ElementType {
        self.elements[place as usize]
    }

    /// The type of the arithmetic.
    pub fn real(&self) -> ElementType {
        self.element(Place::Work).real()
    }

    /// The size of the workspace for a slab of `points`.
    pub fn work_bytes(&self, points: usize) -> usize {
        let uses_work = self.steps[0].to == Place::Work;
        if uses_work { points.saturating_mul(self.element(Place::Work).size()) } else { 0 }
    }
}

/// In the order of a forward transform: the halved axis, and then from the innermost out.
fn axes(problem: &Problem, spectrum_shape: &[usize]) -> Vec<Axis> {
    let axis = |&index: &usize| Axis {
        index,
        len: problem.shape[index],
        kind: match problem.family {
            Family::Trig(trig) => Kind::Trig { trig, orthogonal: problem.norm == Norm::Ortho },
            _ if problem.halved_axis() == Some(index) => Kind::Real,
            _ => Kind::Complex,
        },
        stride: spectrum_shape[index + 1..].iter().product(),
        lines: spectrum_shape.iter().product::<usize>() / spectrum_shape[index],
    };
    let is_idle = |axis: &Axis| axis.kind == Kind::Complex && axis.len == 1;
    let mut axes: Vec<_> = problem.axes.iter().map(axis).collect();
    axes.sort_by_key(|axis| (is_idle(axis), axis.kind != Kind::Real, !axis.index));
    axes.truncate(axes.iter().position(is_idle).unwrap_or(axes.len()).max(1));
    axes
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Axis { index, len, kind, .. } = self.axis;
        let weighted = if self.weighted { "multiply, " } else { "" };
        let inverse = if self.direction == Direction::Inverse { "inverse " } else { "" };
        let kind = match kind {
            Kind::Complex => "complex".into(),
            Kind::Real => "real".into(),
            Kind::Trig { trig, .. } => format!("{trig:?}"),
        };
        write!(f, "{weighted}{inverse}{kind} {len} along axis {index}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn outline(family: Family, element: ElementType, axes: &[isize], way: Direction) -> String {
        let problem = Problem::new(family, element, &[4, 1, 6, 8], axes, Norm::Backward).unwrap();
        let step = |step: &Step| format!("{}>{:?} ", step.axis.index, step.to);
        Program::new(&problem, way).steps.iter().map(step).collect()
    }

    #[test]
    fn only_what_the_output_cannot_hold_goes_to_the_workspace() {
        use {Direction::*, ElementType::*, Family::*};
        assert_eq!(outline(Fourier, ComplexF64, &[0, 1, 3], Inverse), "3>Output 0>Output ");
        assert_eq!(outline(Fourier, ComplexF16, &[0, 3], Forward), "3>Work 0>Output ");
        assert_eq!(outline(Fourier, F32, &[3, 2], Forward), "2>Output 3>Output ");
        assert_eq!(outline(Fourier, F32, &[3, 2], Inverse), "3>Work 2>Output ");
        assert_eq!(outline(Convolution, F64, &[2, 3], Forward), "3>Work 2>Work 2>Work 3>Output ");
        assert_eq!(outline(Fourier, ComplexF32, &[1], Forward), "1>Output ");
    }
}
