//! Joins the entries of the chunks in the file's order, and checks their number against the header.

use warpmath_device::{Result, Scalar};
use warpmath_runtime::error;

use super::Fault;
use super::chunk::Chunk;
use super::header::{FileFormat, Header, Symmetry};
use super::number::Float;
use super::triangles::Triangles;
use crate::csr::{Csr, Triplets, conjugate};

pub(super) struct Listing<'a, T> {
    name: &'a str,
    header: Header,
    /// The number of lines so far.
    lines: u64,
    triplets: Triplets<'a, T>,
    array_places: Box<dyn Iterator<Item = (u32, u32)>>,
    triangles: Triangles,
}

impl<'a, T: Scalar<Real: Float>> Listing<'a, T> {
    /// Starts after a header of `lines` lines.
    pub fn new(name: &'a str, header: Header, lines: u64) -> Self {
        let (triplets, array_places) = (Triplets::new(name), Box::new(header.array_places()));
        Self { name, header, lines, triplets, array_places, triangles: Triangles::default() }
    }

    pub fn append(&mut self, chunks: &mut [Chunk<T>]) -> Result<()> {
        for chunk in chunks {
            self.check(chunk).map_err(|fault| fault.named(self.name))?;
            if self.header.format == FileFormat::Array {
                for (entry, place) in chunk.entries.iter_mut().zip(&mut self.array_places) {
                    (entry.0, entry.1) = place;
                }
            } else if self.header.symmetry != Symmetry::General {
                let lines = chunk.entry_lines().map(|line| self.lines + line);
                self.triangles.note(self.name, &chunk.entries, lines)?;
            }
            self.make_room(chunk.entries.len())?;
            self.triplets.extend(&chunk.entries)?;
            self.lines += chunk.lines;
        }
        Ok(())
    }

    fn check(&self, chunk: &mut Chunk<T>) -> Result<(), Fault> {
        let promised = self.header.entries;
        let missing = promised - self.triplets.len() as u64;
        if chunk.entries.len() as u64 > missing {
            let line = chunk.entry_lines().nth(missing as usize).expect("each entry has a line");
            let cause = error!(
                Parse,
                "there are more entries than the {promised} that the size line promises"
            );
            return Err(Fault { line: self.lines + line, cause });
        }
        let line = self.lines + chunk.lines + 1;
        chunk.fault.take().map_or(Ok(()), |cause| Err(Fault { line, cause }))
    }

    /// Grows in a few long steps that end at the promised number, so that little is ever moved. The
    /// promise alone never gets more than one step ahead of the entries that really came.
    fn make_room(&mut self, more: usize) -> Result<()> {
        const STEP: usize = 8;
        let needed = self.triplets.len() + more;
        let mut room = usize::try_from(self.header.entries).unwrap_or(usize::MAX);
        while room / STEP >= needed.max(1) {
            room /= STEP;
        }
        self.triplets.reserve(room - self.triplets.len())
    }

    pub fn finish(self) -> Result<Csr<T>> {
        let Self { name, header, lines, mut triplets, triangles, .. } = self;
        let (count, Header { entries, shape, .. }) = (triplets.len() as u64, header);
        if count < entries {
            let cause = error!(
                Parse,
                "the file ends after {count} entries; the size line promises {entries}"
            );
            return Err(Fault { line: lines, cause }.named(name));
        }
        if (header.format, header.symmetry) == (FileFormat::Array, Symmetry::Skew) {
            // An array stores every place, and a skew-symmetric one does not list its zero
            // diagonal.
            (0..shape[0] as u32).try_for_each(|i| triplets.push((i, i, T::zero())))?;
        }
        let mirror: fn(T) -> T = match header.symmetry {
            Symmetry::General => return triplets.compress(shape),
            Symmetry::Symmetric => |value| value,
            Symmetry::Skew => T::neg,
            Symmetry::Hermitian => conjugate,
        };
        if triangles.is_one_sided() {
            return triplets.compress_mirrored(shape, mirror);
        }
        triangles.complete(name, triplets.compress(shape)?, mirror)
    }
}
