//! Makes an error of the first failure among the statuses of a batch.

use warpmath_device::{Error, Result};
use warpmath_runtime::{Backend, ElementType, ErrorExt, Purpose, RawArray, RawViewMut, host_vec};

/// Lends `work` a status for each member of `batch`, and waits for it.
///
/// If one is not zero, `refusal` makes the error. It gets that status, and words such as
/// "system [2, 0]" that name the member, or "the system" if there is no batch.
pub(crate) fn check_statuses(
    routine: &str,
    backend: Backend,
    batch: &[usize],
    work: impl FnOnce(&RawViewMut) -> Result<()>,
    refusal: impl FnOnce(u32, &str) -> Error,
) -> Result<()> {
    let mut statuses =
        RawArray::new(routine, backend, ElementType::U32, batch, Purpose::Workspace)?;
    work(&statuses.view_mut())?;
    let statuses: Vec<u32> =
        host_vec(routine, batch, |to| backend.copy(routine, &statuses.view(), to))?;
    let Some(member) = statuses.iter().position(|&status| status != 0) else { return Ok(()) };
    let along = |axis: usize| member / batch[axis + 1..].iter().product::<usize>() % batch[axis];
    let index = Vec::from_iter((0..batch.len()).map(along));
    let name = if batch.is_empty() { "the system".into() } else { format!("system {index:?}") };
    Err(refusal(statuses[member], &name).with_index(&index))
}
