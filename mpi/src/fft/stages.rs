//! The local transforms along each axis.

use std::collections::BTreeSet;

use warpmath_device::{AnyDevice, Complex, Element, Real, Result, View, ViewMut};
use warpmath_fft::{Builder, Fft, Norm, RealFft};

use super::block::Block;
use super::plan::Decomposition;

/// The transform along `z`, which reads the signal, and so makes the whole transform complex or
/// real.
pub(super) trait SignalFft<T: Real>: Sized {
    type Signal: Element;

    fn spectrum_len(signal_len: usize) -> usize;
    fn builder(shape: [usize; 3]) -> Builder<Self>;
    fn workspace_bytes(&self) -> usize;
    fn forward(&self, from: &View<Self::Signal>, to: &mut ViewMut<Complex<T>>) -> Result<()>;
    fn inverse(&self, from: &View<Complex<T>>, to: &mut ViewMut<Self::Signal>) -> Result<()>;
}

macro_rules! signal_ffts {
    ($($plan:ident of $signal:ty: |$len:ident| $spectrum_len:expr;)*) => {$(
        impl<T: Real> SignalFft<T> for $plan<T> {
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
signal_ffts! {
    Fft of Complex<T>: |len| len;
    RealFft of T: |len| len / 2 + 1;
}

/// A plan for each shape of lines that comes up, since the windows at a pencil's edges are short.
pub(super) struct Stage<F>(Vec<([usize; 3], F)>);

impl<F> Stage<F> {
    fn new(
        all_lines: impl Iterator<Item = Block>,
        build: impl Fn([usize; 3]) -> Result<F>,
    ) -> Result<Self> {
        // The shapes are few, but `from_iter` would first list one for every round.
        let mut shapes = BTreeSet::new();
        shapes.extend(all_lines.map(|lines| lines.shape()));
        shapes.into_iter().map(|shape| Ok((shape, build(shape)?))).collect::<Result<_>>().map(Self)
    }

    pub fn of(&self, lines: &Block) -> &F {
        let planned = self.0.iter().find(|(shape, _)| *shape == lines.shape());
        &planned.expect("every round was planned").1
    }

    fn most(&self, measure: fn(&F) -> usize) -> usize {
        self.0.iter().map(|(_, plan)| measure(plan)).fold(0, usize::max)
    }
}

pub(super) struct Stages<T, F> {
    pub along_z: Stage<F>,
    pub along_y: Stage<Fft<T>>,
    /// This stage works on a transposed window, in which the lines of one `y` lie close together.
    pub along_x: Stage<Fft<T>>,
}

impl<T: Real, F: SignalFft<T>> Stages<T, F> {
    /// Each stage scales by its own length, which together gives `norm`.
    pub fn new(dev: &AnyDevice, plan: &Decomposition, norm: Norm) -> Result<Self> {
        let [.., signal_len] = plan.signal.shape();
        let along_middle = |shape| Fft::<T>::builder(shape).axes(&[1]).norm(norm).build(dev);
        let along_z = plan.planes().flat_map(|planes| planes.along_z).map(|round| round.lines);
        let along_y = plan.planes().flat_map(|planes| planes.along_y.tiles());
        let along_x = plan.x_rounds().map(|round| round.lines);
        Ok(Self {
            along_z: Stage::new(along_z, |[x, y, _]| {
                F::builder([x, y, signal_len]).axes(&[2]).norm(norm).build(dev)
            })?,
            along_y: Stage::new(along_y, along_middle)?,
            along_x: Stage::new(along_x, |[x, y, z]| along_middle([y, x, z]))?,
        })
    }

    pub fn workspace_bytes(&self) -> usize {
        let [y, x] = [&self.along_y, &self.along_x].map(|stage| stage.most(Fft::workspace_bytes));
        self.along_z.most(F::workspace_bytes).max(y).max(x)
    }
}
