//! Completes a file with symmetry that has entries on both sides of the diagonal.
//!
//! Each pair of places is judged alone, once its duplicates are summed. If one place is listed, the
//! other is its mirror image. If both are, they must agree, and neither is added to the other.

use warpmath_device::{Result, Scalar};
use warpmath_runtime::{error, widen};

use super::Fault;
use crate::csr::{Csr, Triplet, Triplets, reserve};

#[derive(Default)]
pub(super) struct Triangles {
    /// True if the first entry off the diagonal was below it.
    lower: Option<bool>,
    /// The place and the line of each entry on the other side. Most files have none.
    strays: Vec<((u32, u32), u64)>,
}

impl Triangles {
    /// Records the `entries` that lie on the other side of the diagonal. `lines` has the line of
    /// each entry.
    pub fn note<T>(
        &mut self,
        routine: &str,
        entries: &[Triplet<T>],
        lines: impl Iterator<Item = u64>,
    ) -> Result<()> {
        let Some((row, column, _)) = entries.iter().find(|(row, column, _)| row != column) else {
            return Ok(());
        };
        let lower = *self.lower.get_or_insert(row > column);
        let strays =
            |(row, column, _): &Triplet<T>| if lower { row < column } else { row > column };
        let count = entries.iter().filter(|entry| strays(entry)).count();
        reserve(routine, &mut self.strays, count)?;
        let found = entries.iter().zip(lines).filter(|(entry, _)| strays(entry)).take(count);
        self.strays.extend(found.map(|(&(row, column, _), line)| ((row, column), line)));
        Ok(())
    }

    /// True if all entries off the diagonal lie on one side of it.
    pub fn is_one_sided(&self) -> bool {
        self.strays.is_empty()
    }

    /// Adds to the `listed` entries the mirror images that they lack. The first stray that differs
    /// from its listed image is an error.
    pub fn complete<T: Scalar>(
        self,
        name: &str,
        listed: Csr<T>,
        mirror: fn(T) -> T,
    ) -> Result<Csr<T>> {
        for ((row, column), line) in self.strays {
            let (row, column) = (row as usize, column as usize);
            if let Some((own, image)) = listed.get(row, column).zip(listed.get(column, row))
                && !agree(own, mirror(image))
            {
                let (row, column) = (row + 1, column + 1);
                let cause = error!(
                    Parse,
                    "the entry ({row}, {column}) is {}, but ({column}, {row}) is {}; expected {} \
                     by the file's symmetry, or \"general\" in the banner",
                    shown(own),
                    shown(image),
                    shown(mirror(image))
                );
                return Err(Fault { line, cause }.named(name));
            }
        }
        let lacks_image = |row, column| listed.get(column, row).is_none();
        let missing =
            listed.triplets().filter(|&(row, column, _)| lacks_image(row, column)).count();
        if missing == 0 {
            return Ok(listed);
        }
        let (shape, mut whole) = (listed.shape(), Triplets::new(name));
        whole.reserve(listed.nnz() + missing)?;
        for (row, column, value) in listed.triplets() {
            whole.push((row as u32, column as u32, value))?;
            if lacks_image(row, column) {
                whole.push((column as u32, row as u32, mirror(value)))?;
            }
        }
        drop(listed);
        whole.compress(shape)
    }
}

/// Equality, under which NaN agrees with NaN.
fn agree<T: Scalar>(a: T, b: T) -> bool {
    let (a, b) = (widen(a), widen(b));
    [(a.re, b.re), (a.im, b.im)].into_iter().all(|(a, b)| a == b || a.is_nan() && b.is_nan())
}

/// The parts of `value`, as a file lists them.
fn shown<T: Scalar>(value: T) -> String {
    let parts: &[T::Real] = bytemuck::cast_slice(std::slice::from_ref(&value));
    Vec::from_iter(parts.iter().map(|part| format!("{part:?}"))).join(" ")
}
