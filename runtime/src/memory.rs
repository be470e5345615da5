//! Host allocations that fail with an error, where `Vec`'s own would abort.
//!
//! Whatever grows with the input is allocated here. Each error names `routine`.

use std::alloc::{Layout, realloc};
use std::mem::ManuallyDrop;

use bytemuck::Zeroable;
use warpmath_simt::advise_huge_pages;

use crate::{Error, Result, error};

/// A `Vec` of `len` zeros.
pub fn zeros<T: Zeroable>(routine: &str, len: usize) -> Result<Vec<T>> {
    let mut zeros =
        bytemuck::try_zeroed_vec(len).map_err(|()| refusal(routine, len, size_of::<T>()))?;
    advise_huge_pages(zeros.as_mut_slice());
    Ok(zeros)
}

/// Makes room for `more` values, with amortised growth.
#[inline]
pub fn reserve<T>(routine: &str, values: &mut Vec<T>, more: usize) -> Result<()> {
    values
        .try_reserve(more)
        .map_err(|_| refusal(routine, values.len().saturating_add(more), size_of::<T>()))
}

/// Makes room for `more` values and no others.
pub fn reserve_exact<T>(routine: &str, values: &mut Vec<T>, more: usize) -> Result<()> {
    if more > values.capacity() - values.len() {
        values
            .try_reserve_exact(more)
            .map_err(|_| refusal(routine, values.len().saturating_add(more), size_of::<T>()))?;
        advise_huge_pages(values.spare_capacity_mut());
    }
    Ok(())
}

/// Appends `value`.
#[inline(always)]
pub fn push<T>(routine: &str, values: &mut Vec<T>, value: T) -> Result<()> {
    if values.len() == values.capacity() {
        reserve(routine, values, 1)?;
    }
    values.push(value);
    Ok(())
}

/// A `Vec` of `items`, with no room to spare.
pub fn collect<T>(routine: &str, items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>> {
    let mut values = Vec::new();
    reserve_exact(routine, &mut values, items.len())?;
    values.extend(items);
    Ok(values)
}

/// Appends a copy of `more`, with no room to spare.
pub fn extend<T: Copy>(routine: &str, values: &mut Vec<T>, more: &[T]) -> Result<()> {
    reserve_exact(routine, values, more.len())?;
    values.extend_from_slice(more);
    Ok(())
}

/// Gives back the spare room of `values`, or keeps it if the allocator refuses. `Vec::shrink_to_fit`
/// would abort then.
pub fn shrink<T: Copy>(values: &mut Vec<T>) {
    let (len, bytes) = (values.len(), size_of_val(&values[..]));
    if len == 0 {
        *values = Vec::new();
    } else if bytes > 0 && len < values.capacity() {
        let layout = Layout::array::<T>(values.capacity()).expect("it has been allocated");
        let mut old = ManuallyDrop::new(std::mem::take(values));
        // SAFETY: a `Vec` has this layout from the global allocator. `realloc` keeps its first `len`
        // values, and leaves the old memory alone if it fails.
        *values = unsafe {
            match realloc(old.as_mut_ptr().cast(), layout, bytes) {
                refused if refused.is_null() => ManuallyDrop::into_inner(old),
                moved => Vec::from_raw_parts(moved.cast(), len, len),
            }
        };
    }
}

#[cold]
fn refusal(routine: &str, len: usize, size: usize) -> Error {
    error!(OutOfMemory, "{routine}: cannot allocate {len} values of {size} bytes on the host")
}
