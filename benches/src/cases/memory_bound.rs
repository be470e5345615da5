//! The contest of a routine that reads its inputs and writes its output, and has no peer on a GPU.

use std::time::Duration;

use anyhow::Result;
use warpmath::Element;

use crate::ceiling::Work;
use crate::contest::{Check, Entries, Operands, Value};
use crate::peers::{Peer, rust};
use crate::{Arena, Contest};

/// The named peer is for the CPU. On a GPU the peer is a copy of as many bytes.
pub(super) fn contest<I: Element, O: Value>(
    arena: &Arena,
    operands: Operands<I, O>,
    check: Check<O>,
    ours: impl FnMut(&mut Operands<I, O>) -> warpmath::Result<()> + 'static,
    (name, peer): (&'static str, impl FnOnce(&Arena) -> Result<Peer>),
) -> Result<Contest> {
    let read: usize = operands.inputs.iter().map(|input| input.len() * size_of::<I>()).sum();
    let work = Work::moving(read + operands.output.len() * size_of::<O>());
    let mut entries = Entries::new(arena, operands, check, work, (ours, Duration::ZERO))?;
    if arena.cuda_stream().is_some() {
        entries.peer_with_other_output("copy", |arena| rust::device_copy(arena, work.bytes))?;
    } else {
        entries.peer(name, peer)?;
    }
    Ok(entries.close())
}
