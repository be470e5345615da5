//! What IC(0) and ILU(0) share: the order of the unknowns, the shift, and new values.

use std::fmt;

use warpmath_device::{AnyDevice, AsView, Device, Error, ErrorKind, Result, Scalar};
use warpmath_runtime::{Backend, ErrorExt, RawView, ensure, error, for_scalar, narrow, widen};

use super::{colouring, ic, ilu};
use crate::Csr;
use crate::csr::{Pattern, collect, conjugate, push, zeros};
use crate::device_csr::raw::download;
use crate::triangular::factors::{Diagonal, Factors};
use crate::triangular::pivots::diagonal_entry;
use crate::triangular::plan::Triangle::{Lower, Upper};
use crate::triangular::plan::{Schedule, places_in};

/// The first shift to try. Each failure doubles it (Manteuffel, 1980).
const FIRST_SHIFT: f64 = 1.0 / 1024.0;
/// A matrix that fails even with this shift is nothing like definite or dominant.
const LAST_SHIFT: f64 = (1u64 << 30) as f64;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Cholesky,
    Lu,
}

pub(super) struct Incomplete {
    pub factors: Factors,
    pub shift: f64,
    analysis: Analysis,
}

struct Analysis {
    kind: Kind,
    /// The matrix in the order of elimination. For Cholesky it is only the lower triangle.
    pattern: Pattern,
    /// For each entry, the number of the user's entry, or its complement if that is conjugated.
    sources: Vec<isize>,
    /// The number of the user's entries.
    entries: usize,
    /// The user's number for each row, if they are coloured.
    names: Option<Vec<u32>>,
    schedules: [Schedule; 2],
}

impl Incomplete {
    pub fn new<T: Scalar>(
        routine: &str,
        dev: &impl Device,
        csr: &Csr<T>,
        kind: Kind,
        is_coloured: bool,
    ) -> Result<Self> {
        let values = csr.values().as_view();
        Self::analyse(
            routine,
            dev.to_any(),
            (&csr.pattern, RawView::of(&values)),
            kind,
            is_coloured,
        )
    }

    fn analyse(
        routine: &str,
        device: AnyDevice,
        (given, values): (&Pattern, &RawView),
        kind: Kind,
        is_coloured: bool,
    ) -> Result<Self> {
        let factors = Factors::new(routine, device, given.shape)?;
        let names =
            is_coloured.then(|| colouring::order(routine, given, kind == Kind::Lu)).transpose()?;
        let (pattern, sources) = reorder(routine, given, kind, names.as_deref())?;
        let backend = Backend::of(factors.device());
        let schedule =
            |pattern: &Pattern, triangle| Schedule::new(routine, backend, pattern, triangle);
        let upper = match kind {
            Kind::Cholesky => schedule(&pattern.transpose(routine)?, Upper),
            Kind::Lu => schedule(&pattern, Upper),
        };
        let (schedules, entries) = ([schedule(&pattern, Lower)?, upper?], given.columns.len());
        let analysis = Analysis { kind, pattern, sources, entries, names, schedules };
        let mut own = Self { factors, shift: 0.0, analysis };
        own.set_values(routine, values).map(|()| own)
    }

    pub fn set_values(&mut self, routine: &str, values: &RawView) -> Result<()> {
        let (device, entries) = (self.factors.device().clone(), self.analysis.entries);
        ensure!(
            values.shape() == [entries],
            Shape,
            "{routine}: the values have shape {:?}; expected [{entries}], one for each entry",
            values.shape()
        );
        (self.factors, self.shift) = for_scalar!(values.element(), S => {
            let given = download::<S>(routine, Backend::of(&device), values)?;
            self.analysis.factors(routine, device, given)
        })?;
        Ok(())
    }
}

impl Analysis {
    fn factors<T: Scalar>(
        &self,
        routine: &str,
        device: AnyDevice,
        given: Vec<T>,
    ) -> Result<(Factors, f64)> {
        let (pattern, [lower, upper], names) =
            (&self.pattern, &self.schedules, self.names.as_deref());
        let (values, shift) = self.factorise(routine, given)?;
        let mut factors = Factors::new(routine, device, pattern.shape)?;
        if self.kind == Kind::Lu {
            factors.push(routine, (pattern, &values), lower, Diagonal::Ones, names)?;
            factors.push(routine, (pattern, &values), upper, Diagonal::Stored, names)?;
        } else {
            factors.push(routine, (pattern, &values), lower, Diagonal::Stored, names)?;
            let (pattern, mut values) = pattern.transposed(routine, &values)?;
            values.iter_mut().for_each(|value| *value = conjugate(*value));
            factors.push(routine, (&pattern, &values), upper, Diagonal::Stored, names)?;
        }
        Ok((factors, shift))
    }

    /// The factors, and their shift. The first shift that works leaves pivots near zero, which make
    /// a poor preconditioner, so it takes the next.
    fn factorise<T: Scalar>(&self, routine: &str, given: Vec<T>) -> Result<(Vec<T>, f64)> {
        let (pattern, mut values) = (&self.pattern, zeros(routine, self.sources.len())?);
        let value_of = |entry: usize| match self.sources[entry] {
            source @ 0.. => given[source as usize],
            source => conjugate(given[!source as usize]),
        };
        let (mut shift, mut has_worked) = (0.0, false);
        loop {
            values.iter_mut().enumerate().for_each(|(entry, value)| *value = value_of(entry));
            if shift > 0.0 {
                for entry in (0..pattern.shape[0]).filter_map(|row| diagonal_entry(pattern, row)) {
                    values[entry] = narrow(widen(values[entry]) * (1.0 + shift));
                }
            }
            let outcome = match self.kind {
                Kind::Cholesky => ic::factorise(routine, pattern, &mut values),
                Kind::Lu => ilu::factorise(routine, pattern, &mut values),
            };
            match outcome {
                Ok(()) if shift == 0.0 || has_worked => return Ok((values, shift)),
                Ok(()) => has_worked = true,
                Err(cause) if cause.kind() != ErrorKind::Singular => return Err(cause),
                Err(cause) => self.check_shift_can_help(routine, &cause, shift, value_of)?,
            }
            shift = FIRST_SHIFT.max(2.0 * shift);
        }
    }

    fn check_shift_can_help<T: Scalar>(
        &self,
        routine: &str,
        cause: &Error,
        shift: f64,
        value_of: impl Fn(usize) -> T,
    ) -> Result<()> {
        let (pattern, failed) = (&self.pattern, cause.index().expect("a pivot has a row")[0]);
        let diagonal =
            diagonal_entry(pattern, failed).map_or(0.0.into(), |entry| widen(value_of(entry)));
        let not_finite =
            (0..pattern.starts[failed + 1]).find(|&entry| !widen(value_of(entry)).is_finite());
        let (row, fault, expected) = match not_finite {
            Some(entry) => {
                let row = pattern.starts.partition_point(|&start| start <= entry) - 1;
                (row, "has a value that is not finite", "finite ones")
            }
            None if diagonal == 0.0.into() => (
                failed,
                "has a pivot that fails, and zero on the diagonal",
                "an entry there to shift",
            ),
            None if self.kind == Kind::Cholesky && diagonal.re <= 0.0 => {
                (failed, "has a diagonal entry that is not positive", "a positive definite matrix")
            }
            None if shift >= LAST_SHIFT => {
                (failed, "has a pivot that fails with any shift", "a matrix with a larger diagonal")
            }
            None => return Ok(()),
        };
        let row = self.names.as_ref().map_or(row, |names| names[row] as usize);
        Err(error!(Singular, "{routine}: row {row} {fault}; expected {expected}")
            .with_index(&[row]))
    }
}

/// The pattern that is factorised, with its rows in the order of `names`, and its sources.
fn reorder(
    routine: &str,
    given: &Pattern,
    kind: Kind,
    names: Option<&[u32]>,
) -> Result<(Pattern, Vec<isize>)> {
    let used = |row: usize| {
        let all = given.entries(row);
        all.start..if kind == Kind::Lu { all.end } else { Upper.entries(given, row).start }
    };
    let rows = 0..given.shape[0];
    let Some(names) = names else {
        let (mut starts, mut sources) = (zeros(routine, rows.len() + 1)?, Vec::new());
        for row in rows {
            used(row).try_for_each(|entry| push(routine, &mut sources, entry as isize))?;
            starts[row + 1] = sources.len();
        }
        let columns = collect(routine, sources.iter().map(|&entry| given.columns[entry as usize]))?;
        return Ok((Pattern { shape: given.shape, starts, columns }, sources));
    };
    let places = places_in(routine, names)?;
    let moved =
        rows.flat_map(|row| used(row).map(move |entry| (row, entry))).map(|(row, entry)| {
            match [places[row], places[given.columns[entry] as usize]] {
                [row, column] if kind == Kind::Cholesky && column > row => {
                    (column, row, !(entry as isize))
                }
                [row, column] => (row, column, entry as isize),
            }
        });
    Pattern::from_places(routine, given.shape, moved)
}

impl fmt::Debug for Incomplete {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}, shifted by {}", self.factors, self.shift)
    }
}
