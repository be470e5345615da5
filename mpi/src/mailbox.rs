//! Pinned buffers, through which a device's data reaches MPI.

use warpmath_device::{Array, Device, Element, Result};
use warpmath_runtime::memory::zeros;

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
        // The buffers serve after an earlier failure too, which may have been a lack of memory.
        let mut blanks;
        let buffers = self.outgoing.host().and_then(|out| Ok((out, self.incoming.host_mut()?)));
        let (outgoing, incoming) = match buffers {
            Ok(buffers) => buffers,
            Err(cause) => {
                attempt.step(|| Err::<(), _>(cause));
                // With neither its device nor memory, a rank has no way to take the others' messages.
                blanks = [sends, receives].map(|parcels| {
                    zeros::<T>("exchange", total_len(parcels))
                        .unwrap_or_else(|cause| team.abort(&cause))
                });
                let [outgoing, incoming] = &mut blanks;
                (&outgoing[..], &mut incoming[..])
            }
        };
        team.exchange(Topic::Values, (outgoing, sends), (incoming, receives), || {
            meanwhile(attempt)
        });
    }
}

pub(crate) fn total_len(parcels: &[Parcel]) -> usize {
    parcels.iter().map(|parcel| parcel.len).sum()
}
