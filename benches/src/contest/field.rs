//! The operands and the entrants of a contest: runs the calls, and restores what they overwrite.

use std::time::Duration;

use anyhow::Result;
use warpmath::{Array, Device, Element};
use warpmath_simt::trace::{Cores, Trace, record};

use super::{Operands, address};
use crate::Arena;
use crate::ceiling::Work;
use crate::peers::{Addresses, Order, Peer};

/// On the CPU, small work in place rotates over copies that fit in the first cache. Then the clock
/// is not read around every call.
const IN_PLACE_BYTES: usize = 16 << 10;
const MAX_IN_PLACE_COPIES: usize = 16;

pub(super) type Ours<I, O> = Box<dyn FnMut(&mut Operands<I, O>) -> warpmath::Result<()>>;

/// Entrant 0 is ours, and the peers follow.
pub(super) struct Field<I, O> {
    pub arena: Arena,
    copies: Vec<(Operands<I, O>, Addresses)>,
    ours: Ours<I, O>,
    peers: Vec<Peer>,
    /// The order in which each entrant stores its matrices.
    pub orders: Vec<Order>,
    turn: usize,
    spares: Option<Spares<I>>,
    /// For work in place, what the output must hold before each call, in each [`Order`].
    originals: Option<Vec<Array<O>>>,
    /// How many calls in place an output can take before it must be restored.
    pub repeats: u64,
}

/// Intact inputs, for a case in which an entrant may overwrite them.
struct Spares<I> {
    inputs: Vec<Array<I>>,
    /// How many calls an overwritten input can take and still hold ordinary numbers.
    lifetime: u64,
}

/// A [`Field`] of any types.
pub(super) trait Timed {
    fn time(&mut self, entrant: usize, calls: u64, warm_up: bool) -> Result<Duration>;

    /// Traces one of our calls.
    fn trace(&mut self, cores: Cores) -> Result<Trace>;
}

impl<I: Element, O: Element> Timed for Field<I, O> {
    fn time(&mut self, entrant: usize, mut calls: u64, warm_up: bool) -> Result<Duration> {
        if self.originals.is_some() {
            if warm_up {
                self.restore(entrant)?;
                self.run(entrant, 1)?;
            }
            return self.time_in_place(entrant, calls);
        }
        let (arena, mut total) = (self.arena.clone(), Duration::ZERO);
        let lifetime = self.spares.as_ref().map_or(u64::MAX, |spares| spares.lifetime);
        let longest_burst = (lifetime - 1).saturating_mul(self.copies.len() as u64);
        while calls > 0 {
            let burst = calls.min(longest_burst);
            self.restore(entrant)?;
            self.run(entrant, warm_up.into())?;
            total += arena.time(|| self.run(entrant, burst))?;
            calls -= burst;
        }
        Ok(total)
    }

    fn trace(&mut self, cores: Cores) -> Result<Trace> {
        self.rewind(0)?;
        let mut outcome = Ok(());
        let trace = record(cores, || outcome = self.run(0, 1));
        outcome.map(|()| trace)
    }
}

impl<I: Element, O: Element> Field<I, O> {
    pub fn new(
        arena: &Arena,
        operands: Operands<I, O>,
        originals: Option<Vec<Array<O>>>,
        work: Work,
        ours: Ours<I, O>,
    ) -> Result<Self> {
        let count = match (&originals, arena.cuda_stream()) {
            (Some(_), None) => (IN_PLACE_BYTES / work.footprint).min(MAX_IN_PLACE_COPIES),
            _ => arena.copies(work.bytes),
        };
        let mut copies = vec![operands];
        while copies.len() < count {
            let inputs = duplicate(arena, &copies[0].inputs)?;
            copies.push(Operands { inputs, output: arena.device.upload(&copies[0].output)? });
        }
        let located = |operands: Operands<I, O>| {
            let input = |index: usize| operands.inputs.get(index).map_or(0, address);
            let addresses =
                Addresses { inputs: [input(0), input(1)], output: address(&operands.output) };
            (operands, addresses)
        };
        let copies = copies.into_iter().map(located).collect();
        Ok(Self {
            arena: arena.clone(),
            copies,
            ours,
            peers: Vec::new(),
            orders: vec![Order::RowMajor],
            turn: 0,
            spares: None,
            originals,
            repeats: 1,
        })
    }

    pub fn add(&mut self, peer: Peer) {
        self.peers.push(peer);
        self.orders.push(Order::RowMajor);
    }

    /// Keeps the inputs, to restore them before they have been through more than `lifetime` calls.
    pub fn keep_spares(&mut self, lifetime: u64) -> Result<()> {
        let inputs = duplicate(&self.arena, &self.copies[0].0.inputs)?;
        self.spares = Some(Spares { inputs, lifetime });
        Ok(())
    }

    /// The output that is checked, which is that of the first copy.
    pub fn output(&mut self) -> &mut Array<O> {
        &mut self.copies[0].0.output
    }

    /// How many calls an entrant makes before its check. A peer meets every copy, since that is
    /// when it makes its pointers to it.
    pub fn first_calls(&self, entrant: usize) -> u64 {
        if entrant > 0 { self.copies.len() as u64 } else { 1 }
    }

    /// Each restored copy takes `repeats` calls, and the one restored longest ago goes first.
    fn time_in_place(&mut self, entrant: usize, mut calls: u64) -> Result<Duration> {
        let (arena, mut total) = (self.arena.clone(), Duration::ZERO);
        while calls > 0 {
            let burst = calls.min(self.repeats * self.copies.len() as u64);
            self.rewind(entrant)?;
            total += arena.time(|| self.run(entrant, burst))?;
            calls -= burst;
        }
        Ok(total)
    }

    /// Restores every copy, and makes the first one the next to be used.
    pub fn rewind(&mut self, entrant: usize) -> Result<()> {
        self.turn = 0;
        self.restore(entrant)
    }

    /// Undoes what calls have overwritten.
    fn restore(&mut self, entrant: usize) -> Result<()> {
        for (Operands { inputs, output }, _) in &mut self.copies {
            if let Some(originals) = &self.originals {
                copy(&self.arena, &originals[self.orders[entrant] as usize], output)?;
            }
            for (spare, input) in self.spares.iter().flat_map(|spares| &spares.inputs).zip(inputs) {
                copy(&self.arena, spare, input)?;
            }
        }
        Ok(())
    }

    pub fn run(&mut self, entrant: usize, calls: u64) -> Result<()> {
        for _ in 0..calls {
            let (operands, addresses) = &mut self.copies[self.turn];
            match entrant.checked_sub(1) {
                None => (self.ours)(operands)?,
                Some(peer) => self.peers[peer](*addresses)?,
            }
            self.turn = if self.turn + 1 < self.copies.len() { self.turn + 1 } else { 0 };
        }
        Ok(())
    }
}

fn duplicate<T: Element>(arena: &Arena, arrays: &[Array<T>]) -> warpmath::Result<Vec<Array<T>>> {
    arrays.iter().map(|array| arena.device.upload(array)).collect()
}

fn copy<T: Element>(arena: &Arena, from: &Array<T>, to: &mut Array<T>) -> Result<()> {
    if arena.cuda_stream().is_some() {
        return Ok(arena.device.copy(from, to)?);
    }
    // Our own copy would wake our threads, and leave them spinning beside a peer's.
    to.host_mut()?.copy_from_slice(from.host()?);
    Ok(())
}
