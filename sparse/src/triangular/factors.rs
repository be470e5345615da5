//! A product of triangles in a device's memory, with their rows in the order of the solve.

use std::fmt;
use std::iter::repeat_n;

use warpmath_device::{AnyDevice, Device, Result, Scalar};
use warpmath_runtime::{Backend, RawView, RawViewMut};

use super::pivots::{Pivot, Reciprocal, shifted};
use super::plan::{Levels, Stage, Triangle};
use super::tuning::{GPU_THREADS, MIN_THREADS_FOR_LEVELS, NARROW_ON_CPU};
use super::{cpu, cuda};
use crate::common::arguments::{Signature, square};
use crate::common::tables::{Packer, Table, Tables, host_of};
use crate::csr::{Pattern, collect, zeros};

/// The factors, in the order in which a solve applies their inverses.
pub(crate) struct Factors {
    device: AnyDevice,
    pub shape: [usize; 2],
    factors: Vec<Factor>,
}

/// Where a triangle takes its diagonal from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Diagonal {
    Stored,
    Ones,
}

/// One triangle as CSR, with its rows in the order of the schedule.
pub(crate) struct Factor {
    pub tables: Tables,
    pub stages: Vec<Stage>,
    pub level_starts: Table<u32>,
    /// The row of the matrix at each position of the schedule.
    pub order: Table<u32>,
    /// Where the entries of each scheduled row start.
    pub starts: Table<usize>,
    /// The reciprocal of the diagonal entry of each scheduled row.
    pub reciprocals: Table<u8>,
    /// Empty, unless a diagonal entry is near an end of the range. Then each row was multiplied by
    /// a power of two, and its element of `b` must be too.
    pub scales: Table<u8>,
    /// The columns and the values of the entries off the diagonal.
    pub columns: Table<u32>,
    pub values: Table<u8>,
}

impl Factors {
    pub fn new(routine: &str, device: AnyDevice, shape: [usize; 2]) -> Result<Self> {
        square(routine, "the matrix", shape)?;
        Ok(Self { device, shape, factors: Vec::new() })
    }

    /// Appends the `triangle` of a matrix as the rightmost factor.
    pub fn push<T: Scalar>(
        &mut self,
        routine: &str,
        pattern: &Pattern,
        values: &[T],
        triangle: Triangle,
        diagonal: Diagonal,
    ) -> Result<()> {
        let (backend, rows) = (Backend::of(&self.device), self.shape[0]);
        let (levels, stages) = schedule(routine, backend, pattern, triangle)?;
        let mut starts = zeros(routine, rows + 1)?;
        for (at, &row) in levels.order.iter().enumerate() {
            starts[at + 1] = starts[at] + triangle.entries(pattern, row as usize).len();
        }
        let (mut columns, mut inside) =
            (zeros(routine, starts[rows])?, zeros(routine, starts[rows])?);
        let (mut reciprocals, mut scales) = (zeros(routine, rows)?, Vec::new());
        for (at, row) in levels.order.iter().map(|&row| row as usize).enumerate() {
            let (from, to) = (triangle.entries(pattern, row), starts[at]..starts[at + 1]);
            columns[to.clone()].copy_from_slice(&pattern.columns[from.clone()]);
            let own = &mut inside[to];
            own.copy_from_slice(&values[from]);
            let Reciprocal { shift, inverse } = match diagonal {
                Diagonal::Stored => {
                    Pivot::new([routine, "diagonal"], pattern, values, row)?.reciprocal(own)?
                }
                Diagonal::Ones => Reciprocal { shift: 0, inverse: T::one() },
            };
            reciprocals[at] = inverse;
            if shift != 0 {
                if scales.is_empty() {
                    scales = collect(routine, repeat_n(T::one(), rows))?;
                }
                scales[at] = shifted(T::one(), shift);
                own.iter_mut().for_each(|value| *value = shifted(*value, shift));
            }
        }
        let mut packer = Packer::new(routine);
        self.factors.push(Factor {
            stages,
            level_starts: packer.add([&levels.starts[..]])?,
            order: packer.add([&levels.order[..]])?,
            starts: packer.add([&starts[..]])?,
            reciprocals: packer.add([bytemuck::cast_slice(&reciprocals)])?,
            scales: packer.add([bytemuck::cast_slice(&scales)])?,
            columns: packer.add([&columns[..]])?,
            values: packer.add([bytemuck::cast_slice(&inside)])?,
            tables: packer.finish(host_of(backend))?.upload(routine, backend)?,
        });
        Ok(())
    }

    /// Applies the inverse of the product. `b` and `x` have the type of its values.
    pub fn solve(
        &self,
        routine: &'static str,
        names: [&'static str; 2],
        b: &RawView,
        x: &mut RawViewMut,
    ) -> Result<()> {
        let (backend, shape) = (Backend::of(&self.device), self.shape);
        let signature = Signature { routine, names, shape, reads_output: false };
        signature.call(backend, (b, x), [&shape[..1]; 2], |b, x| {
            self.factors.iter().enumerate().try_for_each(|(number, factor)| {
                let b = if number == 0 { b } else { x.view() };
                // SAFETY: the signature has checked and acquired both.
                unsafe {
                    match backend {
                        Backend::Cpu(pool) => cpu::run(pool, factor, b, x),
                        Backend::Cuda(stream) => cuda::run(stream, factor, b, x),
                    }
                }
            })
        })
    }
}

/// Chooses between level scheduling and plain substitution.
fn schedule(
    routine: &str,
    backend: Backend,
    pattern: &Pattern,
    triangle: Triangle,
) -> Result<(Levels, Vec<Stage>)> {
    let rows = pattern.shape[0];
    let narrow = match backend {
        Backend::Cuda(_) => GPU_THREADS,
        Backend::Cpu(pool) if pool.threads() >= MIN_THREADS_FOR_LEVELS => NARROW_ON_CPU,
        Backend::Cpu(_) => return Levels::sequential(routine, rows, triangle),
    };
    let levels = Levels::new(routine, pattern, triangle)?;
    let stages = levels.stages(routine, narrow)?;
    let wide: usize =
        stages.iter().filter(|stage| stage.is_wide).map(|stage| stage.rows.len()).sum();
    let pays = matches!(backend, Backend::Cuda(_)) || 2 * wide > rows;
    if pays { Ok((levels, stages)) } else { Levels::sequential(routine, rows, triangle) }
}

impl fmt::Debug for Factors {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?} on {}", self.shape, self.device.info().name)
    }
}
