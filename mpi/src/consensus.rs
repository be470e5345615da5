//! Makes one rank's error everyone's, so that no rank waits for another that has given up.

use std::hash::{DefaultHasher, Hasher};

use mpi::Rank;
use mpi::collective::SystemOperation;
use mpi::environment::is_finalized;
use mpi::traits::{Communicator, CommunicatorCollectives, Equivalence, Root};
use warpmath_device::{Error, ErrorKind, Result};
use warpmath_runtime::{ErrorExt, ensure, error, error_kind};

/// Returns `outcome` if it is `Ok` on every rank, and else the error of the lowest rank that
/// failed.
///
/// Pass a step of your own through it, such as reading a file, before the next collective call.
pub fn agree<T>(comm: &impl Communicator, outcome: Result<T>) -> Result<T> {
    agree_on(comm, "agree", "", outcome)
}

pub(crate) fn check_usable(routine: &str, comm: &impl Communicator) -> Result<()> {
    ensure!(!is_finalized(), Unavailable, "{routine}: MPI has ended; expected it to be running");
    ensure!(
        !comm.test_inter(),
        InvalidArgument,
        "{routine}: `comm` joins two groups; expected a communicator within one"
    );
    Ok(())
}

/// Like [`agree`], but it is also an error unless `arguments` is the same text on every rank.
pub(crate) fn agree_on<T>(
    comm: &impl Communicator,
    routine: &str,
    arguments: &str,
    outcome: Result<T>,
) -> Result<T> {
    check_usable(routine, comm)?;
    let mut hasher = DefaultHasher::new();
    hasher.write(arguments.as_bytes());
    let hash = hasher.finish().cast_signed();
    let vote = |is_raised| if is_raised { comm.rank().into() } else { i64::MAX };
    // The minimum of the inverted hashes gives their maximum, so one reduction compares them all.
    let [failed, lowest, inverse_of_highest] =
        all_reduce_min(comm, [vote(outcome.is_err()), hash, !hash]);

    if let Ok(rank) = Rank::try_from(failed) {
        return Err(broadcast_error(comm, rank, outcome.err()));
    }
    if lowest != !inverse_of_highest {
        let first = broadcast_text(comm, 0, arguments);
        let [rank] = all_reduce_min(comm, [vote(arguments != first)]);
        let other = broadcast_text(comm, rank as Rank, arguments);
        return Err(error!(
            InvalidArgument,
            "{routine}: rank 0 has {first}, and rank {rank} has {other}; expected the same on all"
        ));
    }
    outcome
}

fn all_reduce_min<const N: usize>(comm: &impl Communicator, own: [i64; N]) -> [i64; N] {
    let mut least = [0; N];
    comm.all_reduce_into(&own[..], &mut least[..], SystemOperation::min());
    least
}

/// The `values` of the rank `from`, on every rank.
fn broadcast<T: Equivalence + Copy + Default>(
    comm: &impl Communicator,
    from: Rank,
    values: &[T],
) -> Vec<T> {
    let (root, mut len, mut values) = (comm.process_at_rank(from), values.len(), values.to_vec());
    root.broadcast_into(&mut len);
    values.resize(len, T::default());
    // An empty `Vec` of bytes has the address 1, which Open MPI takes for `MPI_IN_PLACE`.
    if len > 0 {
        root.broadcast_into(&mut values[..]);
    }
    values
}

fn broadcast_text(comm: &impl Communicator, from: Rank, text: &str) -> String {
    String::from_utf8_lossy(&broadcast(comm, from, text.as_bytes())).into_owned()
}

/// Gives every rank the kind, the index and the message of the error that the rank `from` has.
/// That rank keeps its own error, with any source and detail.
fn broadcast_error(comm: &impl Communicator, from: Rank, own: Option<Error>) -> Error {
    let own = own.filter(|_| comm.rank() == from);
    let index = own.as_ref().and_then(Error::index);
    let mut header = [own.as_ref().map_or(0, |cause| cause.kind() as u32), index.is_some().into()];
    comm.process_at_rank(from).broadcast_into(&mut header[..]);
    let [code, has_index] = header;
    let index = broadcast(comm, from, index.unwrap_or_default());
    let message =
        broadcast_text(comm, from, &own.as_ref().map(Error::to_string).unwrap_or_default());
    let cause = own.unwrap_or_else(|| {
        let cause = Error::new(error_kind(code).unwrap_or(ErrorKind::Backend), message);
        if has_index != 0 { cause.with_index(&index) } else { cause }
    });
    cause.context(format_args!("on rank {from}, "))
}

/// The first error among the local steps of a collective call. Later steps are skipped, while the
/// messages that other ranks wait for still go out.
#[derive(Default)]
pub(crate) struct DeferredError(Option<Error>);

impl DeferredError {
    /// Runs `step` unless an earlier one has failed, and keeps its error.
    pub fn step<T>(&mut self, step: impl FnOnce() -> Result<T>) -> Option<T> {
        if self.0.is_some() {
            return None;
        }
        step().map_err(|cause| self.0 = Some(cause)).ok()
    }

    pub fn outcome(self) -> Result<()> {
        self.0.map_or(Ok(()), Err)
    }
}
