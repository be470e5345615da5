//! The constants that the kernels read.

use std::collections::HashMap;

use warpmath_device::{AsView, Complex32, Complex64, Element, Result};
use warpmath_runtime::cuda::Stream;
use warpmath_runtime::{Backend, ElementType, Purpose, RawArray, RawView};

use crate::plan::cuda::{Algorithm, Long, Method};
use crate::plan::prime::{Bluestein, Rader};
use crate::plan::roots::Roots;
use crate::plan::{Axis, Kind, trig, try_table};

/// Those of one plan, whose two directions share most.
pub(super) struct Tables {
    real: ElementType,
    arrays: Vec<RawArray>,
    known: HashMap<Key, [u64; 4]>,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Tile(Algorithm),
    Step { axis: usize, factored: bool },
    Long { axis: usize },
}

impl Tables {
    pub fn new(real: ElementType) -> Self {
        Self { real, arrays: Vec::new(), known: HashMap::new() }
    }

    pub fn views(&self) -> impl Iterator<Item = RawView<'_>> {
        self.arrays.iter().map(RawArray::view)
    }

    /// The addresses of `TileTables` in `tile.cuh`.
    pub fn of_tile(&mut self, stream: &Stream, algorithm: &Algorithm) -> Result<[u64; 4]> {
        self.once(Key::Tile(algorithm.clone()), |tables| {
            let (len, twiddles) = (algorithm.len, tables.complex(stream, &algorithm.twiddles()?)?);
            Ok(match algorithm.method {
                Method::Direct => [twiddles, 0, 0, 0],
                Method::Rader => {
                    let Rader { logarithms, weights, .. } = Rader::new(len)?;
                    [
                        twiddles,
                        tables.complex(stream, &weights)?,
                        0,
                        tables.upload(stream, &logarithms)?,
                    ]
                }
                Method::Bluestein => {
                    let Bluestein { chirp, weights } = Bluestein::new(len, algorithm.points())?;
                    [
                        twiddles,
                        tables.complex(stream, &weights)?,
                        tables.complex(stream, &chirp)?,
                        0,
                    ]
                }
            })
        })
    }

    /// The mixing twiddles and the trigonometric ones, whole or as factors.
    pub fn of_step(&mut self, stream: &Stream, axis: &Axis, factored: bool) -> Result<[u64; 2]> {
        let [mixing, trig, ..] = self.once(Key::Step { axis: axis.index, factored }, |tables| {
            let mixing = axis.real_len().filter(|len| len % 2 == 0).map(trig::Progression::mixing);
            let trig = match axis.kind {
                Kind::Trig { trig, .. } => trig::twiddles(trig, axis.len),
                _ => None,
            };
            let mut upload = |twiddles: Option<trig::Progression>| match twiddles {
                Some(twiddles) if factored => {
                    tables.complex(stream, &Roots::new(twiddles.order)?.factors()?)
                }
                Some(twiddles) => tables.complex(stream, &twiddles.table(|root| root)?),
                None => Ok(0),
            };
            Ok([upload(mixing)?, upload(trig)?, 0, 0])
        })?;
        Ok([mixing, trig])
    }

    /// The twist, and Bluestein's chirp and weights. The weights lie as the spectrum does.
    pub fn of_long(&mut self, stream: &Stream, axis: &Axis, long: &Long) -> Result<[u64; 3]> {
        let [twist, chirp, weights, _] = self.once(Key::Long { axis: axis.index }, |tables| {
            let twist = tables.complex(stream, &Roots::new(long.points())?.factors()?)?;
            if !long.chirped {
                return Ok([twist, 0, 0, 0]);
            }
            let Bluestein { chirp, weights } = Bluestein::new(axis.complex_len(), long.points())?;
            let weights = try_table(weights.len(), |position| {
                let reversed = |(k, rest), &factor| (k * factor + rest % factor, rest / factor);
                weights[long.factors.iter().rev().fold((0, position), reversed).0]
            })?;
            Ok([twist, tables.complex(stream, &chirp)?, tables.complex(stream, &weights)?, 0])
        })?;
        Ok([twist, chirp, weights])
    }

    fn once(
        &mut self,
        key: Key,
        make: impl FnOnce(&mut Self) -> Result<[u64; 4]>,
    ) -> Result<[u64; 4]> {
        if let Some(&addresses) = self.known.get(&key) {
            return Ok(addresses);
        }
        let addresses = make(self)?;
        Ok(*self.known.entry(key).or_insert(addresses))
    }

    fn complex(&mut self, stream: &Stream, values: &[Complex64]) -> Result<u64> {
        if self.real == ElementType::F64 {
            return self.upload(stream, values);
        }
        let rounded = |i: usize| Complex32::new(values[i].re as f32, values[i].im as f32);
        self.upload(stream, &try_table(values.len(), rounded)?)
    }

    fn upload<T: Element>(&mut self, stream: &Stream, values: &[T]) -> Result<u64> {
        let (backend, values) = (Backend::Cuda(stream), values.as_view());
        let array = RawArray::copy_of("fft", backend, RawView::of(&values), Purpose::Output)?;
        let address = array.view().address();
        self.arrays.push(array);
        Ok(address)
    }
}
