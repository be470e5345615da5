//! Parses a chunk of whole lines, independently of the chunks before it.

use warpmath_device::{Error, Result, Scalar};

use super::header::{Field, FileFormat, Header};
use super::lines::Lines;
use super::number::{self, Float};
use super::words::Words;
use crate::csr::{Triplet, push};

#[derive(Default)]
pub(super) struct Chunk<T> {
    text: Vec<u8>,
    /// The entries in the file's order. In an array file their rows and columns are filled in
    /// later.
    pub entries: Vec<Triplet<T>>,
    /// The number of good lines.
    pub lines: u64,
    /// What is wrong with the line after them.
    pub fault: Option<Error>,
}

impl<T: Scalar<Real: Float>> Chunk<T> {
    pub fn fill(&mut self, lines: &mut Lines) {
        self.fault = lines.next_chunk(&mut self.text).err();
    }

    pub fn parse(&mut self, header: &Header) {
        // The entries are moved out of `self` meanwhile, which shares cache lines with the chunks
        // of other threads.
        let (mut entries, mut lines) = (std::mem::take(&mut self.entries), 0);
        entries.clear();
        let mut words = Words::new(&self.text);
        while !words.ended() {
            if let Err(fault) = parse_line(&mut words, header, &mut entries) {
                self.fault = Some(fault);
                break;
            }
            lines += 1;
        }
        (self.entries, self.lines) = (entries, lines);
    }

    /// The line of each entry, counted from 1 in this chunk.
    pub fn entry_lines(&self) -> impl Iterator<Item = u64> {
        let lines = (1..).zip(self.text.split(|&byte| byte == b'\n'));
        lines.filter_map(|(number, line)| Words::new(line).has_data().then_some(number))
    }
}

#[inline(always)]
fn parse_line<T: Scalar<Real: Float>>(
    words: &mut Words,
    header: &Header,
    entries: &mut Vec<Triplet<T>>,
) -> Result<()> {
    if words.has_data() {
        let (row, column) = match header.format {
            FileFormat::Coordinate => (
                number::index(words, "row", header.shape[0])?,
                number::index(words, "column", header.shape[1])?,
            ),
            FileFormat::Array => (0, 0),
        };
        let value = value(words, header.field)?;
        words.expect_end("entry")?;
        push("a chunk of entries", entries, (row, column, value))?;
    }
    words.next_line();
    Ok(())
}

#[inline(always)]
fn value<T: Scalar<Real: Float>>(words: &mut Words, field: Field) -> Result<T> {
    let mut value = [T::zero()];
    let parts: &mut [T::Real] = bytemuck::cast_slice_mut(&mut value);
    match field {
        Field::Pattern => return Ok(T::one()),
        Field::Real => parts[0] = number::real(words, "value")?,
        Field::Complex => {
            parts[0] = number::real(words, "real part")?;
            parts[1] = number::real(words, "imaginary part")?;
        }
    }
    Ok(value[0])
}
