//! The communicator of a plan or a matrix, with the collectives and the point-to-point exchange
//! that they use.

use std::marker::PhantomData;
use std::ops::Range;

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use mpi::collective::SystemOperation;
use mpi::environment::is_finalized;
use mpi::request::{WaitGuard, scope};
use mpi::topology::SimpleCommunicator;
use mpi::traits::{Communicator, CommunicatorCollectives, Destination, Source};
use mpi::{Rank, Tag};
use warpmath_device::{Error, Result};

use crate::consensus::{agree_on, check_usable};

/// MPI counts with 32-bit integers, so a longer message goes in several sends.
const MAX_SEND_BYTES: usize = 1 << 30;

/// This rank's part of `0..len`, when the ranks take nearly equal parts in order.
pub fn share(comm: &impl Communicator, len: usize) -> Range<usize> {
    part(len, comm.size() as usize, comm.rank() as usize)
}

/// The part `index` of `0..len` in `parts` parts. The first `len % parts` are one longer than the
/// others.
pub(crate) fn part(len: usize, parts: usize, index: usize) -> Range<usize> {
    let start = |index: usize| len / parts * index + index.min(len % parts);
    start(index)..start(index + 1)
}

/// The next `len` values of a buffer, which go to or come from `rank`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Message {
    pub rank: usize,
    pub len: usize,
}

pub(crate) fn total_len(messages: &[Message]) -> usize {
    messages.iter().map(|message| message.len).sum()
}

/// Messages with one tag keep their order between two ranks, so they need no sequence number.
#[derive(Clone, Copy)]
pub(crate) enum MessageTag {
    Values,
    Indices,
}

/// A copy of the caller's communicator, so that our messages never meet theirs.
///
/// The marker keeps it on one thread, whether this MPI's handles are pointers or integers.
pub(crate) struct Comm(Option<SimpleCommunicator>, PhantomData<*const ()>);

impl Comm {
    pub fn new(routine: &str, comm: &impl Communicator) -> Result<Self> {
        check_usable(routine, comm)?;
        Ok(Self(Some(comm.duplicate()), PhantomData))
    }

    fn raw(&self) -> &SimpleCommunicator {
        self.0.as_ref().expect("only `drop` takes it")
    }

    pub fn rank(&self) -> usize {
        self.raw().rank() as usize
    }

    pub fn size(&self) -> usize {
        self.raw().size() as usize
    }

    /// Calls [`agree_on`] with this communicator.
    pub fn agree<T>(&self, routine: &str, arguments: &str, outcome: Result<T>) -> Result<T> {
        agree_on(self.raw(), routine, arguments, outcome)
    }

    /// Ends all ranks, which would otherwise wait for this one forever.
    pub fn abort(&self, cause: &Error) -> ! {
        eprintln!("warpmath: rank {} cannot go on: {cause}", self.rank());
        self.raw().abort(1)
    }

    pub fn all_reduce_sum(&self, own: &[f64], totals: &mut [f64]) {
        self.raw().all_reduce_into(own, totals, SystemOperation::sum());
    }

    /// Every rank's value of `own`.
    pub fn all_gather(&self, own: usize) -> Vec<usize> {
        let mut all = vec![0; self.size()];
        self.raw().all_gather_into(&own, &mut all[..]);
        all
    }

    /// Sends `own[i]` to rank `i`, and returns what each rank sent to this one.
    pub fn all_to_all(&self, own: &[usize]) -> Vec<usize> {
        let mut theirs = vec![0; self.size()];
        self.raw().all_to_all_into(own, &mut theirs[..]);
        theirs
    }

    /// Sends and receives messages, and runs `meanwhile` while they are under way.
    pub fn exchange<T: Pod>(
        &self,
        tag: MessageTag,
        (mut outgoing, sends): (&[T], &[Message]),
        (mut incoming, receives): (&mut [T], &[Message]),
        meanwhile: impl FnOnce(),
    ) {
        let (process, tag) = (|rank: usize| self.raw().process_at_rank(rank as Rank), tag as Tag);
        scope(|scope| {
            let mut pending: Vec<WaitGuard<[u8], _>> = Vec::new();
            for &Message { rank, len } in receives {
                let values = incoming.split_off_mut(..len).expect("the buffer holds its messages");
                for bytes in cast_slice_mut(values).chunks_mut(MAX_SEND_BYTES) {
                    let request = process(rank).immediate_receive_into_with_tag(scope, bytes, tag);
                    pending.push(request.into());
                }
            }
            for &Message { rank, len } in sends {
                let values = outgoing.split_off(..len).expect("the buffer holds its messages");
                for bytes in cast_slice(values).chunks(MAX_SEND_BYTES) {
                    pending.push(process(rank).immediate_send_with_tag(scope, bytes, tag).into());
                }
            }
            meanwhile();
        });
    }
}

impl Drop for Comm {
    fn drop(&mut self) {
        // To free a communicator after MPI has ended would abort the process.
        if is_finalized() {
            std::mem::forget(self.0.take());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_cover_the_range_in_order() {
        assert_eq!([0, 1, 2, 3].map(|index| part(10, 4, index)), [0..3, 3..6, 6..8, 8..10]);
        assert_eq!([0, 1, 2].map(|index| part(1, 3, index)), [0..1, 1..1, 1..1]);
    }

    /// Only the marks are written, so the sender's memory stays unmapped.
    #[test]
    #[ignore = "needs MPI, and 2 GiB of memory"]
    fn a_message_of_over_two_billion_values_arrives() -> Result<()> {
        let universe = mpi::initialize().unwrap();
        let comm = Comm::new("test", &universe.world())?;
        let (len, last) = ((1 << 31) + 77, comm.size() - 1);
        let marks = [0, (1 << 30) - 1, 1 << 30, 1 << 31, len - 1];
        let (mut outgoing, mut incoming) = (vec![0u8; len], vec![0u8; len]);
        marks.into_iter().zip(1..).for_each(|(at, mark)| outgoing[at] = mark);

        let messages =
            |on, rank| Vec::from_iter((comm.rank() == on).then_some(Message { rank, len }));
        let [sends, receives] = [messages(0, last), messages(last, 0)];
        comm.exchange(MessageTag::Values, (&outgoing, &sends), (&mut incoming, &receives), || ());
        assert!(comm.rank() != last || incoming == outgoing);
        Ok(())
    }
}
