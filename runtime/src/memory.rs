//! Host allocations that fail with an error, where `Vec`'s own would abort.
//!
//! Whatever grows with the input is allocated here. Each error names `routine`.

use bytemuck::Zeroable;

use crate::backend::error;
use crate::{Error, Result};

/// A `Vec` of `len` zeros.
pub fn zeros<T: Zeroable>(routine: &str, len: usize) -> Result<Vec<T>> {
    let mut zeros =
        bytemuck::try_zeroed_vec(len).map_err(|()| refusal(routine, len, size_of::<T>()))?;
    ask_for_huge_pages(zeros.as_mut_slice());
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
        ask_for_huge_pages(values.spare_capacity_mut());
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

/// Faults on small pages would take longer than filling the memory does.
fn ask_for_huge_pages<T>(values: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let first = values.as_mut_ptr().cast::<u8>();
    let skipped = first.align_offset(HUGE_PAGE);
    let len = size_of_val(values).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if len > 0 {
        #[cfg(target_os = "linux")]
        // SAFETY: the range is inside `values`, and this advice changes none of its bytes.
        unsafe {
            libc::madvise(first.add(skipped).cast(), len, libc::MADV_HUGEPAGE)
        };
    }
}

#[cold]
fn refusal(routine: &str, len: usize, size: usize) -> Error {
    error!(OutOfMemory, "{routine}: cannot allocate {len} values of {size} bytes on the host")
}
