//! Sizes, indices and values.

use std::num::IntErrorKind;

use warpmath_device::backend::{ElementType, ensure, error};
use warpmath_device::{Error, Result};

use super::lines::quoted;

/// A whole number, which saturates.
pub(super) fn count(what: &str, word: &[u8]) -> Result<u64> {
    match str::from_utf8(word).map(str::parse::<u64>) {
        Ok(Ok(count)) => Ok(count),
        Ok(Err(cause)) if *cause.kind() == IntErrorKind::PosOverflow => Ok(u64::MAX),
        _ => Err(error!(
            Parse,
            "the {what} is {}; expected a whole number, with no sign or separator",
            quoted(word)
        )),
    }
}

/// An index from 1 to `len` in the file, counted from 0.
pub(super) fn index(what: &str, word: &[u8], len: usize) -> Result<u32> {
    let index = count(what, word)?;
    ensure!(index > 0, Parse, "the {what} is 0; Matrix Market counts from 1");
    ensure!(index <= len as u64, Parse, "the {what} is {}; expected 1 to {len}", quoted(word));
    Ok(index as u32 - 1)
}

/// A number rounded once to the precision of `element`.
pub(super) fn real(word: &[u8], element: ElementType) -> Result<f64> {
    let single = matches!(element, ElementType::F32 | ElementType::ComplexF32);
    let parse = |text: &str| if single { text.parse::<f32>().map(f64::from) } else { text.parse() };
    let text = str::from_utf8(word).map_err(|_| not_a_number(word))?;
    // Fortran writes the exponent of a double with a D.
    let value = parse(text)
        .or_else(|_| parse(&text.replace(['d', 'D'], "e")))
        .map_err(|_| not_a_number(word))?;
    let overflowed = value.is_infinite() && word.iter().any(u8::is_ascii_digit);
    ensure!(!overflowed, Parse, "the value {} is too large for {element}", quoted(word));
    Ok(value)
}

fn not_a_number(word: &[u8]) -> Error {
    let expected = if word.contains(&b',') {
        "a number with a decimal point and no comma"
    } else {
        "a number"
    };
    error!(Parse, "the value is {}; expected {expected}", quoted(word))
}
