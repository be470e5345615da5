//! Answers the ranks whose lists of ghosts this one has no room to keep.
//!
//! They send their lists with every product, and it answers as many at a time as its rows allow.

use warpmath_device::{AnyDevice, Array, Device, Result, Scalar, View};
use warpmath_runtime::memory::zeros;

use crate::consensus::Attempt;
use crate::mailbox::total_len;
use crate::team::{Parcel, Team, Topic};

pub(super) struct Desk<T> {
    turns: Vec<Vec<Parcel>>,
    /// A copy on the host.
    x: Array<T>,
    indices: Vec<u32>,
    values: Vec<T>,
}

impl<T: Scalar> Desk<T> {
    /// No request is for more elements than this rank has `rows`.
    pub fn new(routine: &str, dev: &AnyDevice, rows: usize, requests: &[Parcel]) -> Result<Self> {
        let turns = turns(requests, rows);
        let len = turns.iter().map(|turn| total_len(turn)).fold(0, usize::max);
        Ok(Self {
            turns,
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
    pub fn stock(&mut self, dev: &AnyDevice, x: &View<T>) -> Result<()> {
        dev.copy(x, &mut self.x)
    }

    /// Every rank has sent its lists and awaits its values before it answers, so none waits on
    /// another that waits for it.
    pub fn answer(&mut self, team: &Team, attempt: &mut Attempt) {
        let Self { turns, x, indices, values } = self;
        let x = attempt.step(|| x.host());
        for turn in turns {
            team.exchange(Topic::Indices, (&[], &[]), (indices, turn), || ());
            if let Some(x) = x {
                let wanted = values.iter_mut().zip(&indices[..total_len(turn)]);
                wanted.for_each(|(value, &index)| *value = x[index as usize]);
            }
            team.exchange(Topic::Values, (values, turn), (&mut [], &[]), || ());
        }
    }
}

/// Runs of `requests` with at most `limit` elements each.
fn turns(requests: &[Parcel], limit: usize) -> Vec<Vec<Parcel>> {
    let (mut turns, mut room) = (Vec::<Vec<Parcel>>::new(), 0);
    for &request in requests {
        match turns.last_mut() {
            Some(turn) if request.len <= room => turn.push(request),
            _ => {
                turns.push(vec![request]);
                room = limit;
            }
        }
        room -= request.len;
    }
    turns
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_turn_takes_requests_while_they_fit() {
        let requests = [4, 6, 1, 10, 3, 3, 5].map(|len| Parcel { rank: len, len });
        let lens = turns(&requests, 10).into_iter().map(|turn| total_len(&turn));
        assert_eq!(Vec::from_iter(lens), [10, 1, 10, 6, 5]);
    }
}
