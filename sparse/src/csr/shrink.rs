//! Gives back the spare room of a `Vec`.

use std::alloc::{Layout, realloc};
use std::mem::ManuallyDrop;

/// `Vec::shrink_to_fit`, but it keeps the room if the allocator refuses, where that would abort.
pub(crate) fn shrink<T: Copy>(values: &mut Vec<T>) {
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
