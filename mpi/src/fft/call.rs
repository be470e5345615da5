//! The two halves of a transform, which meet in the `x` pencil.
//!
//! Whatever a device can refuse goes through the attempt. The `?`s are on views that the plan vouches
//! for.

use warpmath_device::ndarray::s;
use warpmath_device::{
    AnyDevice, Array, AsView, AsViewMut, Complex, Device, Real, Result, View, ViewMut,
};

use super::block::Block;
use super::plan::Plan;
use super::shuffle::{Held, Shuffler};
use super::stages::{First, Round, Stages};

const TRANSPOSED: &[usize] = &[1, 0, 2];
const ALL_PLANES: &std::ops::Range<usize> = &(0..usize::MAX);

pub(super) struct Pencils<T> {
    /// One round of each. Slabs have no use for `z`.
    pub z: Array<Complex<T>>,
    pub y: Array<Complex<T>>,
    /// Whole, and transposed.
    pub x: Array<Complex<T>>,
}

impl<T: Real> Pencils<T> {
    pub fn new(dev: &AnyDevice, plan: &Plan) -> Result<Self> {
        let round = |pencil: &Block| pencil.planes(&(0..plan.planes_at_once)).shape();
        Ok(Self {
            x: dev.zeros(plan.y_to_x[1].own.transposed().shape())?,
            y: dev.zeros(round(&plan.y_to_x[0].own))?,
            z: dev.zeros(plan.z_to_y.as_ref().map_or([0; 3], |[z, _]| round(&z.own)))?,
        })
    }
}

pub(super) struct Call<'a, T, F> {
    pub plan: &'a Plan,
    pub stages: &'a Stages<T, F>,
    pub pencils: &'a mut Pencils<T>,
    pub shuffler: Shuffler<'a, Complex<T>>,
}

impl<T: Real, F: First<T>> Call<'_, T, F> {
    /// Transforms along `z` and `y`.
    pub fn read_signal(&mut self, signal: &View<F::Signal>) -> Result<()> {
        let Self { plan, stages, pencils, shuffler } = self;
        let [y_end, x_end] = &plan.y_to_x;
        for planes in plan.rounds() {
            let [own, ..] = plan.signal.planes(&planes).within(&plan.signal);
            let Round { first, along_y, .. } = stages.round(own.len());
            let mut y =
                Held(pencils.y.slice_mut(s![..own.len(), .., ..])?, y_end.own.planes(&planes));
            let signal = signal.slice(s![own.clone(), .., ..])?;
            if let (Some([z_end, y_end]), Some(along_y)) = (&plan.z_to_y, along_y) {
                let mut z = pencils.z.slice_mut(s![..own.len(), .., ..])?;
                shuffler.attempt.step(|| first.forward(&signal, &mut z));
                let z = Held(z.as_view(), z_end.own.planes(&planes));
                shuffler.run([z_end, y_end], &planes, z, y.writing());
                shuffler.attempt.step(|| along_y.forward_in_place(&mut y.0));
            } else {
                shuffler.attempt.step(|| first.forward(&signal, &mut y.0));
            }
            let x = Held(pencils.x.as_view_mut().permute(TRANSPOSED)?, x_end.own.clone());
            shuffler.run([y_end, x_end], &planes, y.reading(), x);
        }
        Ok(())
    }

    /// Transforms along `x`.
    pub fn write_spectrum(&mut self, mut spectrum: ViewMut<Complex<T>>) -> Result<()> {
        let Self { plan, stages: Stages { along_x, .. }, pencils: Pencils { x, .. }, shuffler } =
            self;
        if let Some([x_end, z_end]) = &plan.x_to_z {
            shuffler.attempt.step(|| along_x.forward_in_place(x));
            let x = Held(x.as_view().permute(TRANSPOSED)?, x_end.own.clone());
            shuffler.run([x_end, z_end], ALL_PLANES, x, Held(spectrum, z_end.own.clone()));
        } else {
            shuffler.attempt.step(|| along_x.forward(x, &mut spectrum));
        }
        Ok(())
    }

    /// Undoes [`write_spectrum`](Self::write_spectrum).
    pub fn read_spectrum(&mut self, spectrum: &View<Complex<T>>) -> Result<()> {
        let Self { plan, stages: Stages { along_x, .. }, pencils: Pencils { x, .. }, shuffler } =
            self;
        if let Some([x_end, z_end]) = &plan.x_to_z {
            let to = Held(x.as_view_mut().permute(TRANSPOSED)?, x_end.own.clone());
            shuffler.run([z_end, x_end], ALL_PLANES, Held(spectrum.clone(), z_end.own.clone()), to);
            shuffler.attempt.step(|| along_x.inverse_in_place(x));
        } else {
            shuffler.attempt.step(|| along_x.inverse(spectrum, x));
        }
        Ok(())
    }

    /// Undoes [`read_signal`](Self::read_signal).
    pub fn write_signal(&mut self, mut signal: ViewMut<F::Signal>) -> Result<()> {
        let Self { plan, stages, pencils, shuffler } = self;
        let [y_end, x_end] = &plan.y_to_x;
        for planes in plan.rounds() {
            let [own, ..] = plan.signal.planes(&planes).within(&plan.signal);
            let Round { first, along_y, .. } = stages.round(own.len());
            let mut y =
                Held(pencils.y.slice_mut(s![..own.len(), .., ..])?, y_end.own.planes(&planes));
            let mut signal = signal.slice_mut(s![own.clone(), .., ..])?;
            let x = Held(pencils.x.as_view().permute(TRANSPOSED)?, x_end.own.clone());
            shuffler.run([x_end, y_end], &planes, x, y.writing());
            if let (Some([z_end, y_end]), Some(along_y)) = (&plan.z_to_y, along_y) {
                shuffler.attempt.step(|| along_y.inverse_in_place(&mut y.0));
                let z = pencils.z.slice_mut(s![..own.len(), .., ..])?;
                let mut z = Held(z, z_end.own.planes(&planes));
                shuffler.run([y_end, z_end], &planes, y.reading(), z.writing());
                shuffler.attempt.step(|| first.inverse(&z.0.as_view(), &mut signal));
            } else {
                shuffler.attempt.step(|| first.inverse(&y.0.as_view(), &mut signal));
            }
        }
        Ok(())
    }
}
