//! A product of triangles in a device's memory, with their rows in the order of the solve.

use std::fmt;
use std::iter::repeat_n;
use std::ops::Range;

use warpmath_device::{AnyDevice, Device, Result, Scalar};
use warpmath_runtime::{Backend, RawView, RawViewMut};

use super::pivots::{Pivot, Reciprocal, shifted};
use super::plan::{Schedule, Task, Triangle, places_in};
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
    pub tasks: Table<Task>,
    /// As in a [`Schedule`].
    pub launches: Vec<Range<usize>>,
    pub width: usize,
    /// The row of the matrix at each position of the schedule.
    pub order: Table<u32>,
    /// The number of entries of each scheduled row.
    pub lens: Table<u32>,
    /// The reciprocal of the diagonal entry of each scheduled row.
    pub reciprocals: Table<u8>,
    /// Empty, unless a diagonal entry is near an end of the range. Then each row was multiplied by
    /// a power of two, and its element of `b` must be too.
    pub scales: Table<u8>,
    /// The columns and the values of the entries off the diagonal, the farthest first since it is
    /// known soonest. On a GPU a column is a position in the schedule.
    pub columns: Table<u32>,
    pub values: Table<u8>,
}

impl Factors {
    pub fn new(routine: &str, device: AnyDevice, shape: [usize; 2]) -> Result<Self> {
        square(routine, "the matrix", shape)?;
        Ok(Self { device, shape, factors: Vec::new() })
    }

    pub fn device(&self) -> &AnyDevice {
        &self.device
    }

    /// Appends a triangle of a matrix as the rightmost factor. If the matrix is a permutation of
    /// the user's, `names` has the user's number for each row.
    pub fn push<T: Scalar>(
        &mut self,
        routine: &str,
        (pattern, values): (&Pattern, &[T]),
        schedule: &Schedule,
        diagonal: Diagonal,
        names: Option<&[u32]>,
    ) -> Result<()> {
        let (backend, rows, triangle) =
            (Backend::of(&self.device), self.shape[0], schedule.triangle);
        let name = |names: Option<&[u32]>, row: u32| names.map_or(row, |names| names[row as usize]);
        let order = collect(routine, schedule.order.iter().map(|&row| name(names, row)))?;
        let places =
            matches!(backend, Backend::Cuda(_)).then(|| places_in(routine, &schedule.order));
        let places = places.transpose()?;
        let len_of = |&row: &u32| triangle.entries(pattern, row as usize).len() as u32;
        let lens = collect(routine, schedule.order.iter().map(len_of))?;
        let (entries, mut first) = (lens.iter().map(|&len| len as usize).sum(), 0);
        let (mut columns, mut inside) = (zeros(routine, entries)?, zeros(routine, entries)?);
        let (mut reciprocals, mut scales) = (zeros(routine, rows)?, Vec::new());
        for (at, row) in schedule.order.iter().map(|&row| row as usize).enumerate() {
            let from = triangle.entries(pattern, row);
            let to = first..first + from.len();
            first = to.end;
            let (own_columns, own) = (&mut columns[to.clone()], &mut inside[to]);
            for ((column, value), entry) in own_columns.iter_mut().zip(&mut *own).zip(from) {
                *column = name(places.as_deref().or(names), pattern.columns[entry]);
                *value = values[entry];
            }
            if triangle == Triangle::Upper {
                own_columns.reverse();
                own.reverse();
            }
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
            tasks: packer.add([&schedule.tasks[..]])?,
            launches: schedule.launches.clone(),
            width: schedule.width,
            order: packer.add([&order[..]])?,
            lens: packer.add([&lens[..]])?,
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
                        Backend::Cuda(stream) => cuda::run(routine, stream, factor, b, x),
                    }
                }
            })
        })
    }
}

impl fmt::Debug for Factors {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?} on {}", self.shape, self.device.info().name)
    }
}
