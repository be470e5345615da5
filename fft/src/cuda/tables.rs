//! Uploads the constants that the kernels read: twiddles, and the tables of Rader's and Bluestein's
//! algorithms. The CPU backend computes the transforms in those tables.

use std::collections::HashMap;

use warpmath_device::{AsView, Complex32, Complex64, Element, Result};
use warpmath_runtime::cuda::Stream;
use warpmath_runtime::{Backend, ElementType, Purpose, RawArray, RawView};

use super::kernel::TileTables;
use crate::cpu::host_transform;
use crate::plan::bluestein::BluesteinTables;
use crate::plan::cuda::{Algorithm, FourStep, Method};
use crate::plan::rader::RaderTables;
use crate::plan::roots::Roots;
use crate::plan::{Axis, AxisKind, trig, try_table};

/// The tables of one plan. Its two directions share most of them.
pub(super) struct Tables {
    real: ElementType,
    arrays: Vec<RawArray>,
    /// The addresses of the tables that have been uploaded.
    known: HashMap<Key, [u64; 4]>,
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Tile(Algorithm),
    Step { axis: usize, factored: bool },
    FourStep { axis: usize },
}

impl Tables {
    pub fn new(real: ElementType) -> Self {
        Self { real, arrays: Vec::new(), known: HashMap::new() }
    }

    pub fn views(&self) -> impl Iterator<Item = RawView<'_>> {
        self.arrays.iter().map(RawArray::view)
    }

    /// The addresses of a tile's tables. Those that its algorithm does not use are 0.
    pub fn of_tile(&mut self, stream: &Stream, algorithm: &Algorithm) -> Result<TileTables> {
        let [twiddles, weights, chirp, logarithms] =
            self.once(Key::Tile(algorithm.clone()), |tables| {
                let (len, twiddles) =
                    (algorithm.len, tables.complex(stream, &pass_twiddles(algorithm)?)?);
                Ok(match algorithm.method {
                    Method::CooleyTukey => [twiddles, 0, 0, 0],
                    Method::Rader => {
                        let RaderTables { logarithms, weights, .. } =
                            RaderTables::new(len, host_transform)?;
                        [
                            twiddles,
                            tables.complex(stream, &weights)?,
                            0,
                            tables.upload(stream, &logarithms)?,
                        ]
                    }
                    Method::Bluestein => {
                        let BluesteinTables { chirp, weights } =
                            BluesteinTables::new(len, algorithm.points(), host_transform)?;
                        [
                            twiddles,
                            tables.complex(stream, &weights)?,
                            tables.complex(stream, &chirp)?,
                            0,
                        ]
                    }
                })
            })?;
        Ok(TileTables { twiddles, weights, chirp, logarithms })
    }

    /// The addresses of a step's real and trigonometric twiddles. If `factored`, each table holds
    /// only the [factors](Roots::factors) of its roots.
    pub fn of_step(&mut self, stream: &Stream, axis: &Axis, factored: bool) -> Result<[u64; 2]> {
        let [real_twiddles, trig, ..] =
            self.once(Key::Step { axis: axis.index, factored }, |tables| {
                let real_twiddles = axis
                    .real_len()
                    .filter(|len| len % 2 == 0)
                    .map(trig::Progression::real_twiddles);
                let trig = match axis.kind {
                    AxisKind::Trig { trig, .. } => trig::twiddles(trig, axis.len),
                    _ => None,
                };
                let mut upload = |twiddles: Option<trig::Progression>| match twiddles {
                    Some(twiddles) if factored => {
                        tables.complex(stream, &Roots::new(twiddles.order)?.factors()?)
                    }
                    Some(twiddles) => tables.complex(stream, &twiddles.table(|root| root)?),
                    None => Ok(0),
                };
                Ok([upload(real_twiddles)?, upload(trig)?, 0, 0])
            })?;
        Ok([real_twiddles, trig])
    }

    /// The addresses of the four-step twiddles, and of Bluestein's chirp and weights. The weights
    /// are in the digit-reversed order in which the passes leave the spectrum.
    pub fn of_four_step(
        &mut self,
        stream: &Stream,
        axis: &Axis,
        four_step: &FourStep,
    ) -> Result<[u64; 3]> {
        let [four_step_twiddles, chirp, weights, _] =
            self.once(Key::FourStep { axis: axis.index }, |tables| {
                let four_step_twiddles =
                    tables.complex(stream, &Roots::new(four_step.points())?.factors()?)?;
                if !four_step.bluestein {
                    return Ok([four_step_twiddles, 0, 0, 0]);
                }
                let BluesteinTables { chirp, weights } =
                    BluesteinTables::new(axis.complex_len(), four_step.points(), host_transform)?;
                let weights = try_table(weights.len(), |position| {
                    let reversed = |(k, rest), &factor| (k * factor + rest % factor, rest / factor);
                    weights[four_step.factors.iter().rev().fold((0, position), reversed).0]
                })?;
                Ok([
                    four_step_twiddles,
                    tables.complex(stream, &chirp)?,
                    tables.complex(stream, &weights)?,
                    0,
                ])
            })?;
        Ok([four_step_twiddles, chirp, weights])
    }

    /// Returns the addresses for `key`, and calls `make` only the first time.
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

    /// Uploads `values` in the type of the arithmetic.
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

/// The twiddles of the Cooley-Tukey passes: for each pass and each output after the first, a factor
/// for each point of the axes below.
fn pass_twiddles(algorithm: &Algorithm) -> Result<Vec<Complex64>> {
    let (roots, mut table, mut above) = (Roots::new(algorithm.points())?, Vec::new(), 1);
    for &radix in &algorithm.radices {
        let below = algorithm.points() / above / radix;
        let exponents = (1..radix).flat_map(|k| (0..below).map(move |rest| k * rest * above));
        table.extend(exponents.map(|exponent| roots.at(exponent)));
        above *= radix;
    }
    Ok(table)
}
