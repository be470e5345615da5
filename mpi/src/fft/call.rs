//! The two halves of a transform, which meet in the `y` pencil.
//!
//! Whatever a device can refuse goes through the attempt. The `?`s are on views that the plan vouches
//! for.

use warpmath_device::ndarray::s;
use warpmath_device::{Array, AsView, Complex, Element, Real, Result, View, ViewMut};

use super::block::Block;
use super::plan::{Plan, Planes, XRound, ZRound};
use super::shuffle::{Held, Shuffler};
use super::stages::{First, Stages};

pub(super) struct Call<'a, T, F> {
    pub plan: &'a Plan,
    pub stages: &'a Stages<T, F>,
    pub y: Held<ViewMut<'a, Complex<T>>>,
    /// Room for the lines of one round along `z` or `x`.
    pub window: &'a mut Array<Complex<T>>,
    pub shuffler: Shuffler<'a, Complex<T>>,
}

impl<T: Real, F: First<T>> Call<'_, T, F> {
    /// Transforms along `z` and `y`.
    pub fn read_signal(&mut self, signal: View<F::Signal>) -> Result<()> {
        let Self { plan, stages, y, window, shuffler } = self;
        for Planes { along_z, along_y } in plan.planes() {
            for ZRound { lines, to_y } in along_z {
                let [planes, rows, _] = lines.within(&plan.signal);
                let (fft, from) = (stages.along_z.of(&lines), signal.slice(s![planes, rows, ..])?);
                if let Some(to_y) = to_y {
                    let mut z = hold(window, lines)?;
                    shuffler.attempt.step(|| fft.forward(&from, &mut z.0));
                    shuffler.run(to_y, z.reading(), y.writing());
                } else {
                    shuffler.attempt.step(|| fft.forward(&from, &mut y.part_mut(&lines)?));
                }
            }
            for lines in along_y.tiles() {
                let fft = stages.along_y.of(&lines);
                shuffler.attempt.step(|| fft.forward_in_place(&mut y.part_mut(&lines)?));
            }
        }
        Ok(())
    }

    /// Transforms along `x`.
    pub fn write_spectrum(&mut self, spectrum: ViewMut<Complex<T>>) -> Result<()> {
        let Self { plan, stages, y, window, shuffler } = self;
        let mut spectrum = Held(spectrum, plan.spectrum.clone());
        for XRound { lines, to_y, to_z } in plan.x_rounds() {
            let (fft, mut x) = (stages.along_x.of(&lines), hold(window, lines.transposed())?);
            shuffler.run(to_y.reversed(), y.reading(), x.transposed()?);
            if let Some(to_z) = to_z {
                shuffler.attempt.step(|| fft.forward_in_place(&mut x.0));
                shuffler.run(to_z, x.transposed()?.reading(), spectrum.writing());
            } else {
                shuffler.attempt.step(|| fft.forward(&x.0, &mut spectrum.part_mut(&x.1)?));
            }
        }
        Ok(())
    }

    /// Undoes [`write_spectrum`](Self::write_spectrum).
    pub fn read_spectrum(&mut self, spectrum: View<Complex<T>>) -> Result<()> {
        let Self { plan, stages, y, window, shuffler } = self;
        let spectrum = Held(spectrum, plan.spectrum.clone());
        for XRound { lines, to_y, to_z } in plan.x_rounds() {
            let (fft, mut x) = (stages.along_x.of(&lines), hold(window, lines.transposed())?);
            if let Some(to_z) = to_z {
                shuffler.run(to_z.reversed(), spectrum.clone(), x.transposed()?);
                shuffler.attempt.step(|| fft.inverse_in_place(&mut x.0));
            } else {
                shuffler.attempt.step(|| fft.inverse(&spectrum.part(&x.1)?, &mut x.0));
            }
            shuffler.run(to_y, x.transposed()?.reading(), y.writing());
        }
        Ok(())
    }

    /// Undoes [`read_signal`](Self::read_signal).
    pub fn write_signal(&mut self, mut signal: ViewMut<F::Signal>) -> Result<()> {
        let Self { plan, stages, y, window, shuffler } = self;
        for Planes { along_z, along_y } in plan.planes() {
            for lines in along_y.tiles() {
                let fft = stages.along_y.of(&lines);
                shuffler.attempt.step(|| fft.inverse_in_place(&mut y.part_mut(&lines)?));
            }
            for ZRound { lines, to_y } in along_z {
                let [planes, rows, _] = lines.within(&plan.signal);
                let fft = stages.along_z.of(&lines);
                let mut to = signal.slice_mut(s![planes, rows, ..])?;
                if let Some(to_y) = to_y {
                    let mut z = hold(window, lines)?;
                    shuffler.run(to_y.reversed(), y.reading(), z.writing());
                    shuffler.attempt.step(|| fft.inverse(&z.0.as_view(), &mut to));
                } else {
                    shuffler.attempt.step(|| fft.inverse(&y.reading().part(&lines)?, &mut to));
                }
            }
        }
        Ok(())
    }
}

/// The start of `room`, as a contiguous array for `block`.
fn hold<T: Element>(room: &mut Array<T>, block: Block) -> Result<Held<ViewMut<'_, T>>> {
    Ok(Held(room.slice_mut(s![..block.count()])?.reshape(block.shape())?, block))
}
