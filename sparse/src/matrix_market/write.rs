//! Writes each value with the fewest digits that read back as the same bits.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use flate2::Compression;
use flate2::write::GzEncoder;
use warpmath_device::Scalar;
use warpmath_runtime::ElementType;
use warpmath_runtime::file::replace;

use super::tuning::BUFFER_BYTES;
use crate::csr::{Csr, Pattern};

/// A `Csr` or a vector without its type, so that the writer is compiled only here.
pub(super) struct Contents<'a> {
    /// A vector has none.
    pattern: Option<&'a Pattern>,
    element: ElementType,
    values: &'a [u8],
}

impl<'a> Contents<'a> {
    pub fn of<T: Scalar>(csr: &'a Csr<T>) -> Self {
        let values = bytemuck::cast_slice(csr.values());
        Self { pattern: Some(&csr.pattern), element: ElementType::of::<T>(), values }
    }

    pub fn of_vector<T: Scalar>(values: &'a [T]) -> Self {
        Self {
            pattern: None,
            element: ElementType::of::<T>(),
            values: bytemuck::cast_slice(values),
        }
    }

    pub fn save(&self, path: &Path) -> io::Result<()> {
        replace(path, |file| {
            if !path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("gz")) {
                return self.write(file);
            }
            let mut encoder = GzEncoder::new(file, Compression::default());
            self.write(&mut encoder)?;
            encoder.try_finish()
        })
    }

    pub fn write(&self, writer: &mut dyn Write) -> io::Result<()> {
        let mut text = BufWriter::with_capacity(BUFFER_BYTES, writer);
        let real = self.element.real();
        let (field, parts) = if self.element == real { ("real", 1) } else { ("complex", 2) };
        let format = if self.pattern.is_some() { "coordinate" } else { "array" };
        writeln!(text, "%%MatrixMarket matrix {format} {field} general")?;
        match self.pattern {
            Some(Pattern { shape: [rows, columns], columns: entries, .. }) => {
                writeln!(text, "{rows} {columns} {}", entries.len())?
            }
            None => writeln!(text, "{} 1", self.values.len() / self.element.size())?,
        }
        match real {
            ElementType::F32 => self.entries::<f32>(&mut text, parts)?,
            _ => self.entries::<f64>(&mut text, parts)?,
        }
        text.flush()
    }

    /// Writes a line for each entry, whose value has `parts` numbers. These formatters are several
    /// times as fast as `write!`.
    fn entries<R: Scalar + zmij::Float>(
        &self,
        text: &mut impl Write,
        parts: usize,
    ) -> io::Result<()> {
        let values: &[R] = bytemuck::cast_slice(self.values);
        let (mut whole, mut real) = ([itoa::Buffer::new(); 2], zmij::Buffer::new());
        let Some(pattern) = self.pattern else {
            return values.iter().zip(1..).try_for_each(|(&part, count): (_, usize)| {
                text.write_all(real.format(part).as_bytes())?;
                text.write_all(if count.is_multiple_of(parts) { b"\n" } else { b" " })
            });
        };
        for row in 0..pattern.shape[0] {
            let [for_row, for_column] = &mut whole;
            let row_word = for_row.format(row + 1);
            for entry in pattern.entries(row) {
                text.write_all(row_word.as_bytes())?;
                text.write_all(b" ")?;
                text.write_all(for_column.format(pattern.columns[entry] + 1).as_bytes())?;
                for &part in &values[entry * parts..][..parts] {
                    text.write_all(b" ")?;
                    text.write_all(real.format(part).as_bytes())?;
                }
                text.write_all(b"\n")?;
            }
        }
        Ok(())
    }
}
