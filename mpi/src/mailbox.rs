//! Pinned buffers, through which a device's data reaches MPI.

use warpmath_device::{Array, Device, Element, Result};

use crate::consensus::Attempt;
use crate::team::{Parcel, Team, Topic};

pub(crate) struct Mailbox<T> {
    pub outgoing: Array<T>,
    pub incoming: Array<T>,
}

impl<T: Element> Mailbox<T> {
    pub fn new(dev: &impl Device, outgoing: usize, incoming: usize) -> Result<Self> {
        Ok(Self { outgoing: dev.pinned(outgoing)?, incoming: dev.pinned(incoming)? })
    }

    /// See [`Team::exchange`]. It waits for the work on the two buffers, and for no other.
    pub fn exchange(
        &mut self,
        team: &Team,
        [sends, receives]: [&[Parcel]; 2],
        attempt: &mut Attempt,
        meanwhile: impl FnOnce(&mut Attempt),
    ) {
        let blank = |parcels: &[Parcel]| vec![T::default(); total_len(parcels)];
        match attempt.step(|| Ok((self.outgoing.host()?, self.incoming.host_mut()?))) {
            Some((outgoing, incoming)) => {
                team.exchange(Topic::Values, (outgoing, sends), (incoming, receives), || {
                    meanwhile(attempt)
                });
            }
            None => {
                let (outgoing, incoming) = (&blank(sends), &mut blank(receives));
                team.exchange(Topic::Values, (outgoing, sends), (incoming, receives), || {
                    meanwhile(attempt)
                });
            }
        }
    }
}

pub(crate) fn total_len(parcels: &[Parcel]) -> usize {
    parcels.iter().map(|parcel| parcel.len).sum()
}
