//! The owner's side of the halo exchange, for the ranks whose lists of ghosts it has no room to
//! keep.
//!
//! Those ranks send their lists with every product. The owner answers in rounds, each with at most
//! as many elements as it has rows.

use warpmath_device::{AnyDevice, Array, Device, Result, Scalar, View};
use warpmath_runtime::memory::zeros;

use crate::comm::{Comm, Message, MessageTag, total_len};
use crate::consensus::DeferredError;

pub(super) struct OnDemandHalo<T> {
    rounds: Vec<Vec<Message>>,
    /// A copy of this rank's part of `x` on the host.
    x: Array<T>,
    indices: Vec<u32>,
    values: Vec<T>,
}

impl<T: Scalar> OnDemandHalo<T> {
    /// Prepares to answer `requests`, none of which is for more elements than this rank has `rows`.
    pub fn new(routine: &str, dev: &AnyDevice, rows: usize, requests: &[Message]) -> Result<Self> {
        let rounds = rounds(requests, rows);
        let len = rounds.iter().map(|round| total_len(round)).fold(0, usize::max);
        Ok(Self {
            rounds,
            x: dev.pinned(rows)?,
            indices: zeros(routine, len)?,
            values: zeros(routine, len)?,
        })
    }

    pub fn bytes(&self) -> usize {
        self.x.shape()[0] * size_of::<T>()
            + size_of_val(&*self.indices)
            + size_of_val(&*self.values)
    }

    /// Starts to copy the vector that the next answers come from.
    pub fn stage(&mut self, dev: &AnyDevice, x: &View<T>) -> Result<()> {
        dev.copy(x, &mut self.x)
    }

    /// Receives the lists and sends the values. Every rank has posted its own lists and receives
    /// before it answers, so this cannot deadlock.
    pub fn answer(&mut self, comm: &Comm, deferred: &mut DeferredError) {
        let Self { rounds, x, indices, values } = self;
        let x = deferred.step(|| x.host());
        for round in rounds {
            comm.exchange(MessageTag::Indices, (&[], &[]), (indices, round), || ());
            if let Some(x) = x {
                let wanted = values.iter_mut().zip(&indices[..total_len(round)]);
                wanted.for_each(|(value, &index)| *value = x[index as usize]);
            }
            comm.exchange(MessageTag::Values, (values, round), (&mut [], &[]), || ());
        }
    }
}

/// Groups `requests` into rounds of at most `limit` elements each.
fn rounds(requests: &[Message], limit: usize) -> Vec<Vec<Message>> {
    let (mut rounds, mut room) = (Vec::<Vec<Message>>::new(), 0);
    for &request in requests {
        match rounds.last_mut() {
            Some(round) if request.len <= room => round.push(request),
            _ => {
                rounds.push(vec![request]);
                room = limit;
            }
        }
        room -= request.len;
    }
    rounds
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_round_takes_requests_while_they_fit() {
        let requests = [4, 6, 1, 10, 3, 3, 5].map(|len| Message { rank: len, len });
        let lens = rounds(&requests, 10).into_iter().map(|round| total_len(&round));
        assert_eq!(Vec::from_iter(lens), [10, 1, 10, 6, 5]);
    }
}
