//! The public generator of Sobol points. `plan/sobol.rs` builds its table.

use std::sync::Arc;

use warpmath_device::{AsView, AsViewMut, Device, Element, Result};
use warpmath_runtime::{Backend, Purpose, RawArray, RawView, RawViewMut, ensure};

use super::checked_fill;
use super::saved::Format;
use crate::plan::sobol::{self, MAX_DIMENSIONS, MAX_POINTS, RowLayout};
use crate::plan::{IntegerRange, Mapping, RetryStream};
use crate::{Distribution, cpu, cuda};

const SAVED: Format<4> = Format { routine: "Sobol::from_bytes", tag: b"Sobol         v1" };

/// Sobol's quasi-random points, with Joe and Kuo's direction numbers. There are 2^32 of them.
///
/// They are those of SciPy's `qmc.Sobol(d, scramble=False)`, and start with the origin. Their
/// balance needs a power of two of them, from a position that is a multiple of it.
#[derive(Clone, Debug)]
pub struct Sobol {
    dimensions: usize,
    seed: Option<u64>,
    position: u64,
    /// The table of `plan/sobol.rs`, on the device of the last fill.
    table: Option<Arc<RawArray>>,
}

impl Sobol {
    /// The sequence at its first point, with 1 to 21,201 dimensions.
    pub fn new(dimensions: usize) -> Result<Self> {
        Self::checked("Sobol::new", dimensions as u64)
    }

    fn checked(routine: &str, dimensions: u64) -> Result<Self> {
        ensure!(
            (1..=MAX_DIMENSIONS as u64).contains(&dimensions),
            InvalidArgument,
            "{routine}: `dimensions` is {dimensions}; expected 1 to {MAX_DIMENSIONS}"
        );
        Ok(Self { dimensions: dimensions as usize, seed: None, position: 0, table: None })
    }

    /// Applies a hashed form of Owen's scrambling: each point is uniform, and together they keep
    /// their balance. Several seeds give an estimate its error.
    #[must_use]
    pub fn scrambled(self, seed: u64) -> Self {
        Self { seed: Some(seed), table: None, ..self }
    }

    /// The number of coordinates of a point.
    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    /// The number of the next point.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Moves to point number `position`, in constant time.
    pub fn seek(&mut self, position: u64) {
        self.position = position;
    }

    /// Fills `out`, which is `[points, dimensions]`, through the inverse of the distribution
    /// function, and moves past those points. An error leaves the position as it was.
    ///
    /// [`Gamma`](crate::Gamma), [`Poisson`](crate::Poisson) and [`Binomial`](crate::Binomial) are
    /// refused: they may draw by rejection, which would spoil the balance.
    ///
    /// [`Normal`](crate::Normal) and [`LogNormal`](crate::LogNormal) refuse the origin, whose
    /// normal quantile is minus infinity. Use [`scrambled`](Self::scrambled) points, or
    /// [`seek`](Self::seek) past it.
    pub fn fill<T: Element>(
        &mut self,
        dev: &impl Device,
        from: &impl Distribution<T>,
        out: &mut (impl AsViewMut<Elem = T> + ?Sized),
    ) -> Result<()> {
        self.fill_raw(Backend::of(dev), from.mapping(), &mut RawViewMut::of(&mut out.as_view_mut()))
    }

    fn fill_raw(&mut self, backend: Backend, mapping: Mapping, out: &mut RawViewMut) -> Result<()> {
        ensure!(
            !matches!(mapping, Mapping::Gamma(_) | Mapping::Counts(_)),
            InvalidArgument,
            "fill: `from` is gamma, Poisson or binomial; Sobol points take any other distribution"
        );
        let mapping = match mapping {
            Mapping::Integers(range) => Mapping::Integers(IntegerRange { threshold: 0, ..range }),
            _ => mapping,
        };
        let fill = checked_fill(backend, mapping, out, RetryStream::default())?;
        let (dimensions, scrambles, position) =
            (self.dimensions, self.seed.is_some(), self.position);
        let out = fill.out();
        ensure!(
            matches!(out.shape(), &[_, columns] if columns == dimensions),
            Shape,
            "fill: `out` has shape {:?}; expected [points, {dimensions}]",
            out.shape()
        );
        let points = out.shape()[0] as u64;
        ensure!(
            position.saturating_add(points) <= MAX_POINTS,
            TooLarge,
            "fill: `out` has {points} points from position {position}; expected to end within 2^32"
        );
        let has_origin = !scrambles && position == 0 && points > 0;
        ensure!(
            !(has_origin && matches!(mapping, Mapping::Normal(_) | Mapping::LogNormal(_))),
            InvalidArgument,
            "fill: `from` is normal or log-normal, and plain Sobol points start with the origin, \
             whose normal quantile is minus infinity; expected points that are `scrambled(seed)`, \
             or that skip it with `seek(1)`"
        );
        let (table, rows) = (self.table_on(backend)?, RowLayout::new(dimensions, position));
        match backend {
            Backend::Cpu(pool) => {
                let words_per_value = fill.words_per_value();
                let source =
                    cpu::SobolPoints { table: table.on_cpu(), rows, scrambles, words_per_value };
                cpu::fill(pool, &source, &fill)?;
            }
            // SAFETY: the table and `rows` are for the same dimensions, and the points end within
            // 2^32.
            Backend::Cuda(stream) => unsafe {
                cuda::fill_points(stream, &table.view(), rows, scrambles, &fill)?
            },
        }
        self.position += points;
        Ok(())
    }

    fn table_on(&mut self, backend: Backend) -> Result<&RawArray> {
        let table = match self.table.take() {
            Some(table) if backend.acquire_read("fill", "table", &table.view()).is_ok() => table,
            _ => {
                let words = sobol::table(self.dimensions, self.seed)?;
                Arc::new(RawArray::copy_of(
                    "fill",
                    backend,
                    RawView::of(&words.as_view()),
                    Purpose::Output,
                )?)
            }
        };
        Ok(self.table.insert(table))
    }

    /// The whole state, in a form that every later release reads.
    pub fn to_bytes(&self) -> Vec<u8> {
        SAVED.write([
            self.dimensions as u64,
            self.seed.is_some().into(),
            self.seed.unwrap_or(0),
            self.position,
        ])
    }

    /// Undoes [`to_bytes`](Self::to_bytes).
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let [dimensions, scrambles, seed, position] = SAVED.read(bytes)?;
        ensure!(
            scrambles <= 1,
            Parse,
            "{}: the flag for scrambling is {scrambles}; expected 0 or 1",
            SAVED.routine
        );
        Ok(Self {
            seed: (scrambles == 1).then_some(seed),
            position,
            ..Self::checked(SAVED.routine, dimensions)?
        })
    }
}
