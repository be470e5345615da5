//! One execution of a transform, as two halves that meet in the `y` pencil.
//!
//! Every step that a device can refuse defers its error, so that this rank still sends its
//! messages. The `?`s are on views whose ranges come from the plan, and cannot fail.

use warpmath_device::ndarray::s;
use warpmath_device::{Array, AsView, Complex, Element, Real, Result, View, ViewMut};

use super::block::Block;
use super::plan::{Decomposition, Planes, XRound, ZRound};
use super::redistribute::{LocalBlock, Redistributor};
use super::stages::{SignalFft, Stages};

pub(super) struct Execution<'a, T, F> {
    pub plan: &'a Decomposition,
    pub stages: &'a Stages<T, F>,
    pub y: LocalBlock<ViewMut<'a, Complex<T>>>,
    /// Room for the lines of one round along `z` or `x`.
    pub window: &'a mut Array<Complex<T>>,
    pub redistributor: Redistributor<'a, Complex<T>>,
}

impl<T: Real, F: SignalFft<T>> Execution<'_, T, F> {
    /// Transforms along `z` and `y`.
    pub fn read_signal(&mut self, signal: View<F::Signal>) -> Result<()> {
        let Self { plan, stages, y, window, redistributor } = self;
        for Planes { along_z, along_y } in plan.planes() {
            for ZRound { lines, to_y } in along_z {
                let [planes, rows, _] = lines.within(&plan.signal);
                let (fft, from) = (stages.along_z.of(&lines), signal.slice(s![planes, rows, ..])?);
                if let Some(to_y) = to_y {
                    let mut z = local_block(window, lines)?;
                    redistributor.deferred.step(|| fft.forward(&from, &mut z.0));
                    redistributor.run(to_y, z.reading(), y.writing());
                } else {
                    redistributor.deferred.step(|| fft.forward(&from, &mut y.part_mut(&lines)?));
                }
            }
            for lines in along_y.tiles() {
                let fft = stages.along_y.of(&lines);
                redistributor.deferred.step(|| fft.forward_in_place(&mut y.part_mut(&lines)?));
            }
        }
        Ok(())
    }

    /// Transforms along `x`.
    pub fn write_spectrum(&mut self, spectrum: ViewMut<Complex<T>>) -> Result<()> {
        let Self { plan, stages, y, window, redistributor } = self;
        let mut spectrum = LocalBlock(spectrum, plan.spectrum.clone());
        for XRound { lines, to_y, to_z } in plan.x_rounds() {
            let (fft, mut x) =
                (stages.along_x.of(&lines), local_block(window, lines.transposed())?);
            redistributor.run(to_y.reversed(), y.reading(), x.transposed()?);
            if let Some(to_z) = to_z {
                redistributor.deferred.step(|| fft.forward_in_place(&mut x.0));
                redistributor.run(to_z, x.transposed()?.reading(), spectrum.writing());
            } else {
                redistributor.deferred.step(|| fft.forward(&x.0, &mut spectrum.part_mut(&x.1)?));
            }
        }
        Ok(())
    }

    /// Undoes [`write_spectrum`](Self::write_spectrum).
    pub fn read_spectrum(&mut self, spectrum: View<Complex<T>>) -> Result<()> {
        let Self { plan, stages, y, window, redistributor } = self;
        let spectrum = LocalBlock(spectrum, plan.spectrum.clone());
        for XRound { lines, to_y, to_z } in plan.x_rounds() {
            let (fft, mut x) =
                (stages.along_x.of(&lines), local_block(window, lines.transposed())?);
            if let Some(to_z) = to_z {
                redistributor.run(to_z.reversed(), spectrum.clone(), x.transposed()?);
                redistributor.deferred.step(|| fft.inverse_in_place(&mut x.0));
            } else {
                redistributor.deferred.step(|| fft.inverse(&spectrum.part(&x.1)?, &mut x.0));
            }
            redistributor.run(to_y, x.transposed()?.reading(), y.writing());
        }
        Ok(())
    }

    /// Undoes [`read_signal`](Self::read_signal).
    pub fn write_signal(&mut self, mut signal: ViewMut<F::Signal>) -> Result<()> {
        let Self { plan, stages, y, window, redistributor } = self;
        for Planes { along_z, along_y } in plan.planes() {
            for lines in along_y.tiles() {
                let fft = stages.along_y.of(&lines);
                redistributor.deferred.step(|| fft.inverse_in_place(&mut y.part_mut(&lines)?));
            }
            for ZRound { lines, to_y } in along_z {
                let [planes, rows, _] = lines.within(&plan.signal);
                let fft = stages.along_z.of(&lines);
                let mut to = signal.slice_mut(s![planes, rows, ..])?;
                if let Some(to_y) = to_y {
                    let mut z = local_block(window, lines)?;
                    redistributor.run(to_y.reversed(), y.reading(), z.writing());
                    redistributor.deferred.step(|| fft.inverse(&z.0.as_view(), &mut to));
                } else {
                    redistributor
                        .deferred
                        .step(|| fft.inverse(&y.reading().part(&lines)?, &mut to));
                }
            }
        }
        Ok(())
    }
}

/// The start of `room`, as a contiguous array for `block`.
fn local_block<T: Element>(
    room: &mut Array<T>,
    block: Block,
) -> Result<LocalBlock<ViewMut<'_, T>>> {
    Ok(LocalBlock(room.slice_mut(s![..block.count()])?.reshape(block.shape())?, block))
}
