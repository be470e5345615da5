//! One case, ready to be timed: its operands, our routine and the peers, all checked.

use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use warpmath::{Array, AsView, Complex, Complex64, Device, Element, Real, bf16, f16};
use warpmath_runtime::RawView;

use crate::Arena;
use crate::ceiling::Work;
use crate::peers::{Addresses, Missing, Order, Peer};
use crate::sample::Sample;

/// An element that can be compared with a reference.
pub(crate) trait Value: Element {
    fn exact(self) -> Complex64;
}

macro_rules! values {
    ($([$($generics:tt)*] $value:ty: $exact:expr;)*) => {$(
        impl<$($generics)*> Value for $value {
            fn exact(self) -> Complex64 {
                $exact(self)
            }
        }
    )*};
}
values! {
    [] u32: |x| f64::from(x).into();
    [] f16: |x| f64::from(x).into();
    [] bf16: |x| f64::from(x).into();
    [] f32: |x| f64::from(x).into();
    [] f64: Complex64::from;
    [T: Real] Complex<T>: warpmath_runtime::widen;
}

/// The arrays of one call. Every entrant gets the same ones.
pub(crate) struct Operands<I, O> {
    pub inputs: Vec<Array<I>>,
    pub output: Array<O>,
}

/// What a right output is.
pub(crate) struct Expected<O> {
    /// The part of the output that `values` is.
    pub sample: Sample,
    pub values: Vec<O>,
    /// The largest relative L2 error that is allowed.
    pub tolerance: f64,
}

/// Tells a right output from a wrong one.
pub(crate) struct Check<O> {
    pub error: Error<O>,
    pub tolerance: f64,
}

/// The relative error of an output, whose matrices have the given order.
type Error<O> = Box<dyn Fn(&Array<O>, Order) -> Result<f64>>;

impl<O: Value> From<Expected<O>> for Check<O> {
    fn from(Expected { sample, values, tolerance }: Expected<O>) -> Self {
        let error = move |output: &Array<O>, _| {
            let got = sample.download(output)?;
            let squares = got.par_iter().zip(&values).map(|(got, expected)| {
                [(got.exact() - expected.exact()).norm_sqr(), expected.exact().norm_sqr()]
            });
            let [difference, size] = squares.reduce(|| [0.0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]);
            Ok(if difference == 0.0 { 0.0 } else { (difference / size).sqrt() })
        };
        Self { error: Box::new(error), tolerance }
    }
}

type Ours<I, O> = Box<dyn FnMut(&mut Operands<I, O>) -> warpmath::Result<()>>;

/// Collects the entrants of a [`Contest`], and checks each one's output.
pub(crate) struct Entries<I, O> {
    field: Field<I, O>,
    work: Work,
    error: f64,
    entrants: Vec<Entrant>,
    missing: Vec<String>,
}

struct Field<I, O> {
    arena: Arena,
    copies: Vec<(Operands<I, O>, Addresses)>,
    ours: Ours<I, O>,
    peers: Vec<Peer>,
    turn: usize,
    spares: Option<Spares<I>>,
    check: Check<O>,
    /// For work in place, what the output must hold before each call, in each [`Order`].
    originals: Option<[Array<O>; 2]>,
    /// The order in which each entrant takes them.
    orders: Vec<Order>,
}

/// Intact inputs, for a case in which an entrant may overwrite them.
struct Spares<I> {
    inputs: Vec<Array<I>>,
    /// How many calls an overwritten input can take and still hold ordinary numbers.
    lifetime: u64,
}

/// One way to do the work. A peer may enter several under its name.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entrant {
    pub name: &'static str,
    pub planning: Duration,
}

impl<I: Element, O: Value> Entries<I, O> {
    /// `plan` makes our routine.
    pub fn new<R: FnMut(&mut Operands<I, O>) -> warpmath::Result<()> + 'static>(
        arena: &Arena,
        operands: Operands<I, O>,
        check: impl Into<Check<O>>,
        work: Work,
        (ours, planning): (R, Duration),
    ) -> Result<Self> {
        Self::open(arena, operands, None, check.into(), work, (Box::new(ours), planning))
    }

    /// A contest of routines that overwrite their matrices, which are the output. They are restored
    /// from `originals`, off the clock, before every call.
    pub fn in_place(
        arena: &Arena,
        operands: Operands<I, O>,
        originals: [Array<O>; 2],
        check: Check<O>,
        work: Work,
        ours: impl FnMut(&mut Operands<I, O>) -> warpmath::Result<()> + 'static,
    ) -> Result<Self> {
        Self::open(arena, operands, Some(originals), check, work, (Box::new(ours), Duration::ZERO))
    }

    fn open(
        arena: &Arena,
        operands: Operands<I, O>,
        originals: Option<[Array<O>; 2]>,
        check: Check<O>,
        work: Work,
        (ours, planning): (Ours<I, O>, Duration),
    ) -> Result<Self> {
        let dev = &arena.device;
        let count = arena.copies(work.bytes);
        let mut copies = vec![operands];
        while copies.len() < count {
            let inputs = duplicate(arena, &copies[0].inputs)?;
            copies.push(Operands { inputs, output: dev.upload(&copies[0].output)? });
        }
        let located = |operands: Operands<I, O>| {
            let input = |index: usize| operands.inputs.get(index).map_or(0, address);
            let addresses =
                Addresses { inputs: [input(0), input(1)], output: address(&operands.output) };
            (operands, addresses)
        };
        let copies = copies.into_iter().map(located).collect();
        let field = Field {
            arena: arena.clone(),
            copies,
            ours,
            peers: Vec::new(),
            turn: 0,
            spares: None,
            check,
            originals,
            orders: vec![Order::RowMajor],
        };
        let entrants = vec![Entrant { name: "warpmath", planning }];
        let mut entries = Self { field, work, error: 0.0, entrants, missing: Vec::new() };
        entries.error = entries.check_last()?;
        Ok(entries)
    }

    /// Lets the peers overwrite the inputs. These are then restored, off the clock, before each
    /// check and before they have been through more than `lifetime` calls.
    pub fn allow_overwriting(&mut self, lifetime: u64) -> Result<()> {
        let inputs = duplicate(&self.field.arena, &self.field.copies[0].0.inputs)?;
        self.field.spares = Some(Spares { inputs, lifetime });
        Ok(())
    }

    /// Enters a peer whose output must match ours. One that is not installed is only named.
    pub fn peer(
        &mut self,
        name: &'static str,
        plan: impl FnOnce(&Arena) -> Result<Peer>,
    ) -> Result<()> {
        self.peer_in_order(name, Order::RowMajor, plan)
    }

    /// Enters a peer whose output has its matrices stored in `order`.
    pub fn peer_in_order(
        &mut self,
        name: &'static str,
        order: Order,
        plan: impl FnOnce(&Arena) -> Result<Peer>,
    ) -> Result<()> {
        if self.peer_with_other_output(name, plan)? {
            self.field.orders[self.entrants.len() - 1] = order;
            self.check_last()?;
        }
        Ok(())
    }

    /// Enters a peer that does as much work, with another result. Tells whether it has entered.
    pub fn peer_with_other_output(
        &mut self,
        name: &'static str,
        plan: impl FnOnce(&Arena) -> Result<Peer>,
    ) -> Result<bool> {
        let arena = &self.field.arena;
        if arena.rival.as_ref().is_some_and(|rival| rival != name) {
            return Ok(false);
        }
        match arena.time_planning(|| plan(arena)) {
            Ok((peer, planning)) => {
                self.field.peers.push(peer);
                self.field.orders.push(Order::RowMajor);
                self.entrants.push(Entrant { name, planning });
                Ok(true)
            }
            Err(cause) if cause.is::<Missing>() => {
                self.missing.push(format!("{name} ({cause})"));
                self.missing.dedup();
                Ok(false)
            }
            Err(cause) => Err(cause.context(name)),
        }
    }

    /// Runs the newest entrant on a cleared or restored output, and returns its error.
    fn check_last(&mut self) -> Result<f64> {
        let (field, entrant) = (&mut self.field, self.entrants.len() - 1);
        field.arena.device.copy(&[O::default()], &mut field.copies[0].0.output)?;
        field.restore(entrant)?;
        field.turn = 0;
        // In place, a peer makes its pointers to each copy when it first meets it.
        let calls = if field.originals.is_some() { field.copies.len() } else { 1 };
        let name = self.entrants[entrant].name;
        field.run(entrant, calls as u64).context(name)?;
        let error = (field.check.error)(&field.copies[0].0.output, field.orders[entrant])
            .with_context(|| format!("{name} is wrong"))?;
        ensure!(
            error <= field.check.tolerance,
            "{name} is wrong: its relative error is {error:.1e}"
        );
        Ok(error)
    }

    pub fn close(self) -> Contest {
        let Self { field, work, error, entrants, missing, .. } = self;
        Contest {
            arena: field.arena.clone(),
            field: Box::new(field),
            work,
            error,
            entrants,
            missing,
            note: None,
        }
    }
}

pub(crate) fn address<T: Element>(array: &Array<T>) -> usize {
    RawView::of(&array.as_view()).address() as usize
}

fn duplicate<T: Element>(arena: &Arena, arrays: &[Array<T>]) -> warpmath::Result<Vec<Array<T>>> {
    arrays.iter().map(|array| arena.device.upload(array)).collect()
}

trait Timed {
    fn time(&mut self, entrant: usize, calls: u64) -> Result<Duration>;
}

impl<I: Element, O: Element> Timed for Field<I, O> {
    fn time(&mut self, entrant: usize, mut calls: u64) -> Result<Duration> {
        if self.originals.is_some() {
            return self.time_in_place(entrant, calls);
        }
        let (arena, mut total) = (self.arena.clone(), Duration::ZERO);
        let lifetime = self.spares.as_ref().map_or(u64::MAX, |spares| spares.lifetime);
        let longest_burst = (lifetime - 1).saturating_mul(self.copies.len() as u64);
        while calls > 0 {
            let burst = calls.min(longest_burst);
            self.restore(entrant)?;
            self.run(entrant, 1)?;
            total += arena.time(|| self.run(entrant, burst))?;
            calls -= burst;
        }
        Ok(total)
    }
}

impl<I: Element, O: Element> Field<I, O> {
    /// Each copy takes one call after it is restored, and the one restored longest ago goes first.
    fn time_in_place(&mut self, entrant: usize, mut calls: u64) -> Result<Duration> {
        let (arena, mut total) = (self.arena.clone(), Duration::ZERO);
        self.restore(entrant)?;
        self.run(entrant, 1)?;
        while calls > 0 {
            let burst = calls.min(self.copies.len() as u64);
            self.restore(entrant)?;
            self.turn = 0;
            total += arena.time(|| self.run(entrant, burst))?;
            calls -= burst;
        }
        Ok(total)
    }

    fn restore(&mut self, entrant: usize) -> Result<()> {
        if let Some(originals) = &self.originals {
            let original = &originals[self.orders[entrant] as usize];
            for (Operands { output, .. }, _) in &mut self.copies {
                if self.arena.cuda_stream().is_some() {
                    self.arena.device.copy(original, output)?;
                } else {
                    // Our own copy would wake our threads, and leave them spinning beside a peer's.
                    output.host_mut()?.copy_from_slice(original.host()?);
                }
            }
        }
        let Some(spares) = &self.spares else { return Ok(()) };
        for (operands, _) in &mut self.copies {
            for (spare, input) in spares.inputs.iter().zip(&mut operands.inputs) {
                self.arena.device.copy(spare, input)?;
            }
        }
        Ok(())
    }

    fn run(&mut self, entrant: usize, calls: u64) -> Result<()> {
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

/// A case whose entrants have given the right output. Entrant 0 is warpmath.
pub struct Contest {
    pub(crate) arena: Arena,
    field: Box<dyn Timed>,
    pub(crate) work: Work,
    pub(crate) error: f64,
    pub(crate) entrants: Vec<Entrant>,
    pub(crate) missing: Vec<String>,
    /// What else is worth knowing about our entrant.
    pub(crate) note: Option<String>,
}

impl Contest {
    pub(crate) fn with_note(self, note: String) -> Self {
        Self { note: Some(note), ..self }
    }

    /// The name of each entrant.
    pub fn names(&self) -> Vec<&'static str> {
        self.entrants.iter().map(|entrant| entrant.name).collect()
    }

    /// How long `calls` calls of an entrant take, after one to warm up.
    pub fn time(&mut self, entrant: usize, calls: u64) -> Result<Duration> {
        self.field.time(entrant, calls)
    }
}

impl fmt::Debug for Contest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(&self.entrants).finish()
    }
}
