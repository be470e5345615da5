//! Pinned buffers, through which a device's data reaches MPI.

use warpmath_device::{Array, Device, Element, Result};
use warpmath_runtime::memory::zeros;

use crate::comm::{Comm, Message, MessageTag, total_len};
use crate::consensus::DeferredError;

pub(crate) struct StagingBuffers<T> {
    pub outgoing: Array<T>,
    pub incoming: Array<T>,
}

impl<T: Element> StagingBuffers<T> {
    pub fn new(dev: &impl Device, outgoing: usize, incoming: usize) -> Result<Self> {
        Ok(Self { outgoing: dev.pinned(outgoing)?, incoming: dev.pinned(incoming)? })
    }

    /// Calls [`Comm::exchange`] with these buffers. It waits for the work on the two buffers, and
    /// for no other.
    pub fn exchange(
        &mut self,
        comm: &Comm,
        [sends, receives]: [&[Message]; 2],
        deferred: &mut DeferredError,
        meanwhile: impl FnOnce(&mut DeferredError),
    ) {
        // The buffers serve after an earlier failure too, which may have been a lack of memory.
        let mut blanks;
        let buffers = self.outgoing.host().and_then(|out| Ok((out, self.incoming.host_mut()?)));
        let (outgoing, incoming) = match buffers {
            Ok(buffers) => buffers,
            Err(cause) => {
                deferred.step(|| Err::<(), _>(cause));
                // With neither its device nor memory, a rank has no way to take the others'
                // messages.
                blanks = [sends, receives].map(|messages| {
                    zeros::<T>("exchange", total_len(messages))
                        .unwrap_or_else(|cause| comm.abort(&cause))
                });
                let [outgoing, incoming] = &mut blanks;
                (&outgoing[..], &mut incoming[..])
            }
        };
        comm.exchange(MessageTag::Values, (outgoing, sends), (incoming, receives), || {
            meanwhile(deferred)
        });
    }
}
