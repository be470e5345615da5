//! Shares out host work on items that each have their own memory.

use std::sync::{Mutex, PoisonError};

use warpmath_device::Result;
use warpmath_simt::{Executor, ThreadPool};

use crate::csr::collect;

/// Runs `work` on each of `items` in parallel. `cycles` is the estimated cost of one item.
pub(crate) fn for_each<T: Send>(
    routine: &str,
    pool: &ThreadPool,
    items: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    cycles: usize,
    work: impl Fn(&mut T) + Sync,
) -> Result<()> {
    let items = collect(routine, items.into_iter().map(Mutex::new))?;
    Ok(Executor::Parallel(pool).parallel_for(items.len(), cycles, &|_, numbers| {
        for item in &items[numbers] {
            work(&mut item.lock().unwrap_or_else(PoisonError::into_inner));
        }
        Ok(())
    })?)
}
