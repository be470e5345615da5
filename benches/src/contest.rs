//! One case, ready to be timed: its operands, our routine and the peers, all checked.

mod check;
mod field;
#[cfg(test)]
pub(crate) mod planted;
mod sample;

use std::fmt;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use warpmath::{Array, AsView, Device, Element};
use warpmath_runtime::RawView;
use warpmath_simt::trace::{Cores, Trace};

pub(crate) use self::check::{Check, Expected, Value, relative_error, unwritten};
use self::field::{Field, Ours, Timed};
pub(crate) use self::sample::{Sample, on_host};
use crate::Arena;
use crate::ceiling::Work;
use crate::peers::{Label, Missing, Order, PEERS, Peer, Refused};

/// The arrays of one call. Every entrant gets the same ones.
pub(crate) struct Operands<I, O> {
    pub inputs: Vec<Array<I>>,
    pub output: Array<O>,
}

/// Collects the entrants of a [`Contest`], and checks each one's output.
pub(crate) struct Entries<I, O> {
    field: Field<I, O>,
    check: Check<O>,
    work: Work,
    error: f64,
    first_call: Duration,
    entrants: Vec<Entrant>,
    missing: Vec<String>,
    refusals: Vec<(&'static str, String)>,
}

/// One way to do the work. A peer may enter several under its name.
#[derive(Clone, Debug)]
pub(crate) struct Entrant {
    pub label: Label,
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

    /// A contest of routines that overwrite their operand, which is the output. It is restored
    /// from `originals`, off the clock, before every call.
    pub fn in_place(
        arena: &Arena,
        operands: Operands<I, O>,
        originals: Vec<Array<O>>,
        check: Check<O>,
        work: Work,
        (ours, planning): (
            impl FnMut(&mut Operands<I, O>) -> warpmath::Result<()> + 'static,
            Duration,
        ),
    ) -> Result<Self> {
        Self::open(arena, operands, Some(originals), check, work, (Box::new(ours), planning))
    }

    fn open(
        arena: &Arena,
        operands: Operands<I, O>,
        originals: Option<Vec<Array<O>>>,
        check: Check<O>,
        work: Work,
        (ours, planning): (Ours<I, O>, Duration),
    ) -> Result<Self> {
        let field = Field::new(arena, operands, originals, work, ours)?;
        let entrants = vec![Entrant { label: "warpmath".into(), planning }];
        let (first_call, missing, refusals) = (Duration::ZERO, Vec::new(), Vec::new());
        let mut entries =
            Self { field, check, work, error: 0.0, first_call, entrants, missing, refusals };
        if arena.checks {
            entries.error = entries.check_last(None)?;
        } else {
            entries.field.rewind(0)?;
            entries.first_call = arena.time_planning(|| entries.field.run(0, 1))?.1;
        }
        Ok(entries)
    }

    /// Lets the peers overwrite the inputs. These are then restored, off the clock, before each
    /// check and before they have been through more than `lifetime` calls.
    pub fn allow_overwriting(&mut self, lifetime: u64) -> Result<()> {
        self.field.keep_spares(lifetime)
    }

    /// Lets work in place run `calls` times on its own result before that is restored.
    pub fn allow_repeating(&mut self, calls: u64) {
        self.field.repeats = calls;
    }

    /// Enters a peer whose output must match ours. One that is not installed is only named.
    pub fn peer(
        &mut self,
        label: impl Into<Label>,
        plan: impl FnOnce(&Arena) -> Result<Peer>,
    ) -> Result<()> {
        self.peer_in_order(label, Order::RowMajor, plan)
    }

    /// Enters a peer whose output has its matrices stored in `order`.
    pub fn peer_in_order(
        &mut self,
        label: impl Into<Label>,
        order: Order,
        plan: impl FnOnce(&Arena) -> Result<Peer>,
    ) -> Result<()> {
        if self.peer_with_other_output(label, plan)? {
            self.field.orders[self.entrants.len() - 1] = order;
            self.check_last(None)?;
        }
        Ok(())
    }

    /// Enters a peer whose right output is not ours, and must pass `check`.
    pub fn peer_with_check(
        &mut self,
        label: impl Into<Label>,
        check: &Check<O>,
        plan: impl FnOnce(&Arena) -> Result<Peer>,
    ) -> Result<()> {
        if self.peer_with_other_output(label, plan)? {
            self.check_last(Some(check))?;
        }
        Ok(())
    }

    /// Enters a peer that does as much work, with another result. Tells whether it has entered.
    pub fn peer_with_other_output(
        &mut self,
        label: impl Into<Label>,
        plan: impl FnOnce(&Arena) -> Result<Peer>,
    ) -> Result<bool> {
        let (arena, label) = (&self.field.arena, label.into());
        let name = label.name;
        assert!(PEERS.contains(&name), "{name} is not among the peers");
        if !arena.rivals.include(name) {
            return Ok(false);
        }
        match arena.time_planning(|| plan(arena)) {
            Ok((peer, planning)) => {
                self.field.add(peer);
                self.entrants.push(Entrant { label, planning });
                Ok(true)
            }
            Err(cause) if cause.is::<Missing>() => {
                self.missing.push(format!("{name} ({cause})"));
                self.missing.dedup();
                Ok(false)
            }
            Err(cause) if cause.is::<Refused>() => {
                self.refusals.push((name, cause.to_string()));
                self.refusals.dedup();
                Ok(false)
            }
            Err(cause) => Err(cause.context(name)),
        }
    }

    /// Runs the newest entrant on a spoilt or restored output, and returns its error.
    fn check_last(&mut self, own: Option<&Check<O>>) -> Result<f64> {
        let (field, entrant) = (&mut self.field, self.entrants.len() - 1);
        let (name, check) = (self.entrants[entrant].label.name, own.unwrap_or(&self.check));
        let (order, calls) = (field.orders[entrant], field.first_calls(entrant));
        field.arena.device.clone().copy(&[unwritten::<O>()], field.output())?;
        field.rewind(entrant)?;
        #[cfg(test)]
        let fault = field.arena.planted.and_then(|planted| planted.fault_of(entrant));
        #[cfg(test)]
        let calls = if fault == Some(planted::Fault::DoesNothing) { 0 } else { calls };
        field.run(entrant, calls).context(name)?;
        let mut measure = || {
            check.collect.iter().try_for_each(|collect| collect(field.output()))?;
            #[cfg(test)]
            fault.iter().try_for_each(|fault| fault.spoil(field.output()))?;
            (check.error)(field.output(), order)
        };
        let error = measure().with_context(|| format!("{name} is wrong"))?;
        ensure!(error <= check.tolerance, "{name} is wrong: its relative error is {error:.1e}");
        Ok(error)
    }

    pub fn close(self) -> Contest {
        let Self { field, work, error, first_call, entrants, missing, refusals, .. } = self;
        Contest {
            arena: field.arena.clone(),
            field: Box::new(field),
            work,
            error,
            first_call,
            entrants,
            missing,
            refusals,
            note: None,
        }
    }
}

pub(crate) fn address<T: Element>(array: &Array<T>) -> usize {
    RawView::of(&array.as_view()).address() as usize
}

/// A case whose entrants have given the right output. Entrant 0 is warpmath.
pub struct Contest {
    pub(crate) arena: Arena,
    field: Box<dyn Timed>,
    pub(crate) work: Work,
    pub(crate) error: f64,
    /// How long the host waited for our first call, in an arena that does not check outputs.
    pub(crate) first_call: Duration,
    pub(crate) entrants: Vec<Entrant>,
    pub(crate) missing: Vec<String>,
    /// The peers that would not do the case in one of their ways, each with the cause.
    pub(crate) refusals: Vec<(&'static str, String)>,
    /// What else is worth knowing about our entrant.
    pub(crate) note: Option<String>,
}

impl Contest {
    pub(crate) fn with_note(self, note: String) -> Self {
        Self { note: Some(note), ..self }
    }

    /// The name of each entrant.
    pub fn names(&self) -> Vec<&'static str> {
        self.entrants.iter().map(|entrant| entrant.label.name).collect()
    }

    /// Runs one of our calls on so many `cores`, and times each piece.
    pub(crate) fn trace(&mut self, cores: Cores) -> Result<Trace> {
        self.field.trace(cores)
    }

    /// How long `calls` calls of an entrant take. With `warm_up`, one more comes before them.
    pub fn time(&mut self, entrant: usize, calls: u64, warm_up: bool) -> Result<Duration> {
        /// A turn that another thread runs.
        struct Lent<'a>(&'a mut dyn Timed, Result<Duration>);
        // SAFETY: the thread that owns the field waits for the turn, and no entrant is tied to a
        // thread.
        unsafe impl Send for Lent<'_> {}

        let Some(setting) = self.entrants[entrant].label.setting else {
            return self.field.time(entrant, calls, warm_up);
        };
        let mut turn = Lent(&mut *self.field, Ok(Duration::ZERO));
        setting(&self.arena, &mut || {
            // This captures the whole wrapper, and not its fields.
            let turn = &mut turn;
            turn.1 = turn.0.time(entrant, calls, warm_up);
        });
        turn.1
    }
}

impl fmt::Debug for Contest {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(&self.entrants).finish()
    }
}
