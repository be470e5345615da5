//! Makes one rank's error everyone's, so that no rank waits for another that has given up.

use std::hash::{DefaultHasher, Hasher};

use mpi::Rank;
use mpi::collective::SystemOperation;
use mpi::environment::is_finalized;
use mpi::traits::{Communicator, CommunicatorCollectives, Root};
use warpmath_device::{Error, ErrorKind, Result};
use warpmath_runtime::{ensure, error};

/// Returns `outcome` if it is `Ok` on every rank, and else the error of the lowest that failed.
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

/// As [`agree`], and an error too unless `arguments` is the same text on every rank.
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
    let [failed, lowest, inverse_of_highest] = least(comm, [vote(outcome.is_err()), hash, !hash]);

    if let Ok(rank) = Rank::try_from(failed) {
        let own = outcome.err().map(|cause| format!("{:?} {cause}", cause.kind()));
        let report = broadcast(comm, rank, &own.unwrap_or_default());
        let (kind, message) = report.split_once(' ').expect("it has both");
        return Err(Error::new(kind_named(kind), format!("on rank {rank}, {message}")));
    }
    if lowest != !inverse_of_highest {
        let first = broadcast(comm, 0, arguments);
        let [rank] = least(comm, [vote(arguments != first)]);
        let other = broadcast(comm, rank as Rank, arguments);
        return Err(error!(
            InvalidArgument,
            "{routine}: rank 0 has {first}, and rank {rank} has {other}; expected the same on all"
        ));
    }
    outcome
}

fn least<const N: usize>(comm: &impl Communicator, own: [i64; N]) -> [i64; N] {
    let mut least = [0; N];
    comm.all_reduce_into(&own[..], &mut least[..], SystemOperation::min());
    least
}

fn broadcast(comm: &impl Communicator, from: Rank, text: &str) -> String {
    let (root, mut len, mut bytes) = (comm.process_at_rank(from), text.len(), Vec::from(text));
    root.broadcast_into(&mut len);
    bytes.resize(len, 0);
    root.broadcast_into(&mut bytes[..]);
    String::from_utf8_lossy(&bytes).into_owned()
}

fn kind_named(name: &str) -> ErrorKind {
    use ErrorKind::*;
    let arguments = [Shape, InvalidArgument, WrongDevice, TooLarge, Singular, NotConverged];
    let mut kinds = arguments.into_iter().chain([Unavailable, OutOfMemory, Parse, Io, DeviceLost]);
    kinds.find(|kind| format!("{kind:?}") == name).unwrap_or(Backend)
}

/// The local steps of a collective call. After a failure they are skipped, while the messages that
/// other ranks wait for still go out.
#[derive(Default)]
pub(crate) struct Attempt(Option<Error>);

impl Attempt {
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
