//! Makes an error of the first failure among the statuses of a batch.

use warpmath_device::{Error, Result};
use warpmath_runtime::{Backend, ElementType, ErrorExt, Purpose, RawArray, RawViewMut, host_vec};

/// Lends `work` a status for each member of `batch`, and waits for it.
///
/// `refusal` makes the error of the first status that is at least `least_failure`. It gets that status,
/// and words that name the member: "system [2, 0]" for the `noun` "system", or "the system" if there is
/// no batch.
pub(crate) fn check_statuses(
    routine: &str,
    backend: Backend,
    (noun, batch): (&str, &[usize]),
    least_failure: u32,
    work: impl FnOnce(&RawViewMut) -> Result<()>,
    refusal: impl FnOnce(u32, &str) -> Error,
) -> Result<()> {
    let mut statuses =
        RawArray::new(routine, backend, ElementType::U32, batch, Purpose::Workspace)?;
    work(&statuses.view_mut())?;
    let statuses: Vec<u32> =
        host_vec(routine, batch, |to| backend.copy(routine, &statuses.view(), to))?;
    let Some(member) = statuses.iter().position(|&status| status >= least_failure) else {
        return Ok(());
    };
    let along = |axis: usize| member / batch[axis + 1..].iter().product::<usize>() % batch[axis];
    let index = Vec::from_iter((0..batch.len()).map(along));
    let name = if batch.is_empty() { format!("the {noun}") } else { format!("{noun} {index:?}") };
    Err(refusal(statuses[member], &name).with_index(&index))
}
