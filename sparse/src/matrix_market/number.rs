//! Parses sizes, indices and values. Each has a fast path for the usual spelling, and a careful one
//! for other spellings and for errors.

use std::num::IntErrorKind;

use warpmath_device::{Real, Result};
use warpmath_runtime::{ElementType, ensure, error, memory};

use super::words::{Words, quoted};

/// A real type that can be parsed.
pub(super) trait Float: Real + fast_float2::FastFloat {}
impl Float for f32 {}
impl Float for f64 {}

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
#[inline(always)]
pub(super) fn index(words: &mut Words, what: &str, len: usize) -> Result<u32> {
    match words.take(|text| digits(text).filter(|&(index, _)| (1..=len as u64).contains(&index))) {
        Some(index) => Ok(index as u32 - 1),
        None => unusual_index(words.expect(what)?, what, len),
    }
}

/// The value and the number of the digits that `text` begins with, up to ten.
#[inline(always)]
fn digits(text: &[u8]) -> Option<(u64, usize)> {
    let digits = text.first_chunk::<10>()?.iter().take_while(|byte| byte.is_ascii_digit());
    Some(digits.fold((0, 0), |(sum, len), digit| (10 * sum + u64::from(digit - b'0'), len + 1)))
}

#[cold]
fn unusual_index(word: &[u8], what: &str, len: usize) -> Result<u32> {
    let index = count(what, word)?;
    ensure!(index > 0, Parse, "the {what} is 0; Matrix Market counts from 1");
    ensure!(index <= len as u64, Parse, "the {what} is {}; expected 1 to {len}", quoted(word));
    Ok(index as u32 - 1)
}

/// A number, rounded once.
#[inline(always)]
pub(super) fn real<R: Float>(words: &mut Words, what: &str) -> Result<R> {
    match words.take(
        #[inline(always)]
        |text| finite(text),
    ) {
        Some(value) => Ok(value),
        None => unusual_real(words.expect(what)?, what),
    }
}

/// The finite number that `text` begins with, if a digit comes first or after a minus sign.
#[inline(always)]
fn finite<R: Float>(text: &[u8]) -> Option<(R, usize)> {
    // The sign is taken without a branch, which would mispredict.
    let minus = usize::from(*text.first()? == b'-');
    let unsigned =
        Some(&text[minus..]).filter(|text| text.first().is_some_and(u8::is_ascii_digit))?;
    let (size, len) = fast_float2::parse_partial::<R, _>(unsigned).ok()?;
    size.is_finite().then(|| (size.copysign([R::one(), -R::one()][minus]), minus + len))
}

#[cold]
fn unusual_real<R: Float>(word: &[u8], what: &str) -> Result<R> {
    // Fortran writes the exponent of a double with a D.
    let respell = |&byte| if matches!(byte, b'd' | b'D') { b'e' } else { byte };
    let respelt = memory::collect("a number", word.iter().map(respell))?;
    let Ok(value) = fast_float2::parse::<R, _>(respelt) else {
        let hint = if word.contains(&b',') { " with a decimal point and no comma" } else { "" };
        return Err(error!(Parse, "the {what} is {}; expected a number{hint}", quoted(word)));
    };
    ensure!(
        !(value.is_infinite() && word.iter().any(u8::is_ascii_digit)),
        Parse,
        "the {what} {} is too large for {}",
        quoted(word),
        ElementType::of::<R>()
    );
    Ok(value)
}
