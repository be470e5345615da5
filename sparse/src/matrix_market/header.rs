//! Parses the banner and the size line.

use warpmath_device::Result;
use warpmath_runtime::{ElementType, ensure, error};

use super::lines::Lines;
use super::number;
use super::words::{Words, quoted};
use crate::csr::MAX_DIMENSION;

/// Even an empty row takes 8 bytes, so a file of two lines can ask for 2 GiB. The SuiteSparse
/// collection's largest matrix has 226 million rows.
const MAX_ROWS: usize = 1 << 28;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum FileFormat {
    Coordinate,
    Array,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    /// Real numbers or integers.
    Real,
    Complex,
    Pattern,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Symmetry {
    General,
    Symmetric,
    Skew,
    Hermitian,
}

const FORMATS: &[(&str, FileFormat)] =
    &[("coordinate", FileFormat::Coordinate), ("array", FileFormat::Array)];
const FIELDS: &[(&str, Field)] = &[
    ("real", Field::Real),
    ("double", Field::Real),
    ("integer", Field::Real),
    ("unsigned-integer", Field::Real),
    ("complex", Field::Complex),
    ("pattern", Field::Pattern),
];
const SYMMETRIES: &[(&str, Symmetry)] = &[
    ("general", Symmetry::General),
    ("symmetric", Symmetry::Symmetric),
    ("skew-symmetric", Symmetry::Skew),
    ("hermitian", Symmetry::Hermitian),
];

#[derive(Clone, Copy)]
pub(super) struct Header {
    pub format: FileFormat,
    pub field: Field,
    pub symmetry: Symmetry,
    pub shape: [usize; 2],
    /// The number of lines of data.
    pub entries: u64,
}

impl Header {
    /// Reads the header, and checks that values of `element` can hold the file.
    pub fn read(lines: &mut Lines, element: ElementType) -> Result<Self> {
        let mut words = lines
            .find(|line| line.has_text())?
            .ok_or_else(|| error!(Parse, "the file is empty; expected %%MatrixMarket"))?;
        keyword(&mut words, "banner", &[("%%MatrixMarket", ()), ("%MatrixMarket", ())])?;
        keyword(&mut words, "object", &[("matrix", ())])?;
        let format = keyword(&mut words, "format", FORMATS)?;
        let field = keyword(&mut words, "field", FIELDS)?;
        let symmetry = keyword(&mut words, "symmetry", SYMMETRIES)?;
        words.expect_end("banner")?;
        if field == Field::Pattern {
            ensure!(
                format == FileFormat::Coordinate,
                Parse,
                "an array cannot be a pattern; expected a field with values"
            );
            ensure!(
                symmetry != Symmetry::Hermitian,
                Parse,
                "a pattern cannot be hermitian; expected symmetric"
            );
        }
        let real = matches!(element, ElementType::F32 | ElementType::F64);
        ensure!(
            !(real && field == Field::Complex),
            Parse,
            "the file is complex, but it is being read as {element}; read it as Complex<{element}>"
        );

        let mut words = lines
            .find(|line| line.has_data())?
            .ok_or_else(|| error!(Parse, "the file ends before its size line"))?;
        let rows = dimension(&mut words, "number of rows", MAX_ROWS)?;
        let columns = dimension(&mut words, "number of columns", MAX_DIMENSION)?;
        ensure!(
            symmetry == Symmetry::General || rows == columns,
            Parse,
            "the size is {rows} x {columns}; a matrix with symmetry must be square"
        );
        let entries = match (format, symmetry) {
            (FileFormat::Coordinate, _) => {
                number::count("number of entries", words.expect("number of entries")?)?
            }
            (FileFormat::Array, Symmetry::General) => rows * columns,
            (FileFormat::Array, Symmetry::Skew) => rows * rows.saturating_sub(1) / 2,
            (FileFormat::Array, _) => rows * (rows + 1) / 2,
        };
        words.expect_end("size")?;
        Ok(Self { format, field, symmetry, shape: [rows as usize, columns as usize], entries })
    }

    /// The row and column of each entry of an array: by columns, and one triangle if it has
    /// symmetry.
    pub fn array_places(self) -> impl Iterator<Item = (u32, u32)> {
        (0..self.shape[1] as u32).flat_map(move |column| {
            let top = match self.symmetry {
                Symmetry::General => 0,
                Symmetry::Symmetric | Symmetry::Hermitian => column,
                Symmetry::Skew => column + 1,
            };
            (top..self.shape[0] as u32).map(move |row| (row, column))
        })
    }
}

fn keyword<T: Copy>(words: &mut Words, what: &str, choices: &[(&str, T)]) -> Result<T> {
    let word = words.expect(what)?;
    let found = choices.iter().find(|(name, _)| word.eq_ignore_ascii_case(name.as_bytes()));
    found.map(|&(_, choice)| choice).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|&(name, _)| name).collect();
        error!(Parse, "the {what} is {}; expected {}", quoted(word), names.join(" or "))
    })
}

fn dimension(words: &mut Words, what: &str, limit: usize) -> Result<u64> {
    let word = words.expect(what)?;
    let len = number::count(what, word)?;
    ensure!(len <= limit as u64, TooLarge, "the {what} is {}; the limit is {limit}", quoted(word));
    Ok(len)
}
