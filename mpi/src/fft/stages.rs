//! The local transforms.

use warpmath_device::{AnyDevice, Complex, Element, Real, Result, View, ViewMut};
use warpmath_fft::{Builder, Fft, Norm, RealFft};

use super::plan::Plan;

/// The plan that meets the signal, and so makes a transform complex or real.
pub(super) trait First<T: Real>: Sized {
    type Signal: Element;

    fn spectrum_len(signal_len: usize) -> usize;
    fn builder(shape: [usize; 3]) -> Builder<Self>;
    fn workspace_bytes(&self) -> usize;
    fn forward(&self, from: &View<Self::Signal>, to: &mut ViewMut<Complex<T>>) -> Result<()>;
    fn inverse(&self, from: &View<Complex<T>>, to: &mut ViewMut<Self::Signal>) -> Result<()>;
}

macro_rules! firsts {
    ($($plan:ident of $signal:ty: |$len:ident| $spectrum_len:expr;)*) => {$(
        impl<T: Real> First<T> for $plan<T> {
            type Signal = $signal;

            fn spectrum_len($len: usize) -> usize {
                $spectrum_len
            }

            fn builder(shape: [usize; 3]) -> Builder<Self> {
                Self::builder(shape)
            }

            fn workspace_bytes(&self) -> usize {
                self.workspace_bytes()
            }

            fn forward(&self, from: &View<$signal>, to: &mut ViewMut<Complex<T>>) -> Result<()> {
                self.forward(from, to)
            }

            fn inverse(&self, from: &View<Complex<T>>, to: &mut ViewMut<$signal>) -> Result<()> {
                self.inverse(from, to)
            }
        }
    )*};
}
firsts! {
    Fft of Complex<T>: |len| len;
    RealFft of T: |len| len / 2 + 1;
}

/// The transforms of a round with this many planes.
pub(super) struct Round<T, F> {
    planes: usize,
    /// Along `z`, and in slabs along `y` too.
    pub first: F,
    pub along_y: Option<Fft<T>>,
}

pub(super) struct Stages<T, F> {
    rounds: Vec<Round<T, F>>,
    /// Of a transposed pencil, in which the lines of one `y` lie close together.
    pub along_x: Fft<T>,
}

impl<T: Real, F: First<T>> Stages<T, F> {
    /// Each stage scales by its own lengths, which together gives `norm`.
    pub fn new(dev: &AnyDevice, plan: &Plan, norm: Norm) -> Result<Self> {
        let along_middle = |shape| Fft::<T>::builder(shape).axes(&[1]).norm(norm).build(dev);
        let axes: &[isize] = if plan.z_to_y.is_some() { &[2] } else { &[1, 2] };
        let round = |planes: usize| {
            let shape = plan.signal.planes(&(0..planes)).shape();
            let pencil = plan.z_to_y.as_ref().map(|[_, y]| y.own.planes(&(0..planes)).shape());
            let first = F::builder(shape).axes(axes).norm(norm).build(dev)?;
            Ok(Round { planes, first, along_y: pencil.map(along_middle).transpose()? })
        };
        // Rounds are full, then one may be short, and then they are empty while others finish.
        let own = plan.signal.shape()[0];
        let mut sizes = vec![own.min(plan.planes_at_once), own % plan.planes_at_once, 0];
        sizes.dedup();
        let rounds = sizes.into_iter().map(round).collect::<Result<_>>()?;
        Ok(Self { rounds, along_x: along_middle(plan.y_to_x[1].own.transposed().shape())? })
    }

    pub fn round(&self, planes: usize) -> &Round<T, F> {
        self.rounds.iter().find(|round| round.planes == planes).expect("every round was planned")
    }

    pub fn workspace_bytes(&self) -> usize {
        let Round { first, along_y, .. } = &self.rounds[0];
        let others = along_y.iter().chain([&self.along_x]).map(Fft::workspace_bytes);
        others.fold(first.workspace_bytes(), usize::max)
    }
}
