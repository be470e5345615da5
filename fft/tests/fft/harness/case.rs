//! One call of one plan, with the data that it is given.

use warpmath_fft::{Norm, Trig};

use super::{Precision, Values, random_values};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Complex,
    Real,
    Trig(Trig),
    ComplexConvolution,
    RealConvolution,
}

impl From<Trig> for Kind {
    fn from(trig: Trig) -> Self {
        Self::Trig(trig)
    }
}

/// For a convolution, `Inverse` stands for `correlate`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Direction {
    Forward,
    Inverse,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    Dense,
    /// Every operand has a random layout.
    Strided {
        seed: u64,
    },
    /// Every operand has a random layout, and the input has stride 0 on one axis.
    Broadcast {
        seed: u64,
        axis: usize,
    },
}

#[derive(Clone, Debug)]
pub struct Case {
    pub kind: Kind,
    pub precision: Precision,
    /// The shape of the signal.
    pub shape: Vec<usize>,
    pub axes: Vec<isize>,
    pub norm: Norm,
    pub direction: Direction,
    pub in_place: bool,
    /// Words that the plan's recipe must have.
    pub route: &'static str,
    pub layout: Layout,
    /// The axes along which a convolution's filter broadcasts.
    pub shared: Vec<usize>,
}

/// A forward transform along the last axis, from one dense array to another.
pub fn case(kind: impl Into<Kind>, precision: Precision, shape: &[usize]) -> Case {
    Case {
        kind: kind.into(),
        precision,
        shape: shape.to_vec(),
        axes: vec![-1],
        norm: Norm::Backward,
        direction: Direction::Forward,
        in_place: false,
        route: "",
        layout: Layout::Dense,
        shared: Vec::new(),
    }
}

impl Case {
    pub fn axes(self, axes: &[isize]) -> Self {
        Self { axes: axes.to_vec(), ..self }
    }

    pub fn norm(self, norm: Norm) -> Self {
        Self { norm, ..self }
    }

    pub fn inverse(self) -> Self {
        Self { direction: Direction::Inverse, ..self }
    }

    pub fn correlate(self) -> Self {
        self.inverse()
    }

    pub fn both_ways(self) -> [Self; 2] {
        [self.clone(), self.inverse()]
    }

    pub fn in_place(self) -> Self {
        Self { in_place: true, ..self }
    }

    pub fn strided(self, seed: u64) -> Self {
        Self { layout: Layout::Strided { seed }, ..self }
    }

    pub fn shared(self, axes: &[usize]) -> Self {
        Self { shared: axes.to_vec(), ..self }
    }

    /// The transformed axes, counted from the front.
    pub fn axis_indices(&self) -> Vec<usize> {
        self.axes.iter().map(|axis| axis.rem_euclid(self.shape.len() as isize) as usize).collect()
    }

    pub fn spectrum_shape(&self) -> Vec<usize> {
        let mut shape = self.shape.clone();
        if matches!(self.kind, Kind::Real | Kind::RealConvolution) {
            let halved = self.axis_indices()[self.axes.len() - 1];
            shape[halved] = shape[halved] / 2 + 1;
        }
        shape
    }

    pub fn input_shape(&self) -> Vec<usize> {
        match (self.kind, self.direction) {
            (Kind::Real, Direction::Inverse) => self.spectrum_shape(),
            _ => self.shape.clone(),
        }
    }

    /// Random values that the input's type holds exactly, with length 1 on a broadcast axis.
    ///
    /// The spectrum of a real signal lacks the symmetry that a true one has.
    pub fn input(&self) -> Values {
        let mut shape = self.input_shape();
        if let Layout::Broadcast { axis, .. } = self.layout {
            shape[axis] = 1;
        }
        let complex = matches!(
            (self.kind, self.direction),
            (Kind::Complex | Kind::ComplexConvolution, _) | (Kind::Real, Direction::Inverse)
        );
        random_values(shape.iter().sum::<usize>() as u64, &shape)
            .mapv_into(|value| self.precision.round(if complex { value } else { value.re.into() }))
    }

    /// The spectrum that a convolution multiplies by, without leading axes of length 1.
    ///
    /// No bin is near 0, so that no result is much smaller than its rounding errors suggest.
    pub fn filter(&self) -> Values {
        let mut shape = self.spectrum_shape();
        self.shared.iter().for_each(|&axis| shape[axis] = 1);
        let leading = shape[..shape.len() - 1].iter().take_while(|&&len| len == 1).count();
        random_values(0, &shape[leading..]).mapv_into(|value| self.precision.round(value + 1.5))
    }
}
