//! Traces a closure: records what it does to its `Expr`s, and merges equal steps by value
//! numbering.
//!
//! Operators cannot fail, so the first error is noted and comes back as the error of the call.

use std::cell::RefCell;
use std::collections::hash_map::Entry;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use rustc_hash::FxHashMap;
use warpmath_device::{Error, ErrorKind, Result};
use warpmath_runtime::ElementType;

use crate::ShortVec;
use crate::lower::Word;
use crate::program::{Op, Program, Step, StepId};

/// The most that the steps of a closure may [cost](Op::cost).
const MAX_COST: usize = 10_000;
/// A recording starts with room for so many steps, since growing is much of a short call.
const USUAL_STEPS: usize = 14;
/// No recording has this number.
const NO_TRACE: u64 = 0;

thread_local! {
    static CURRENT: RefCell<Option<Recording>> = const { RefCell::new(None) };
}

/// What a closure did.
pub(crate) struct Trace {
    pub program: Program,
    /// The bits of each scalar.
    pub scalars: ShortVec<u64>,
    /// What each operand after the arrays counts.
    pub counters: Vec<Counter>,
}

/// An operand whose offset is its value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Counter {
    Axis(usize),
    /// The row-major position among the axes that are reduced.
    Position,
}

#[derive(Default)]
struct Recording {
    number: u64,
    arrays: usize,
    steps: Vec<Step>,
    /// The number of each distinct step.
    known: FxHashMap<Step, StepId>,
    cost: usize,
    scalars: ShortVec<u64>,
    counters: Vec<Counter>,
    error: Option<(ErrorKind, String)>,
}

/// A step of one recording.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Handle {
    recording: u64,
    id: StepId,
}

impl Handle {
    const STRAY: Self = Self { recording: NO_TRACE, id: 0 };
}

impl Recording {
    fn refuse(&mut self, kind: ErrorKind, message: impl FnOnce() -> String) {
        self.error.get_or_insert_with(|| (kind, message()));
    }

    fn check(&mut self, words: &[Word]) {
        if words.iter().any(|word| word.handle.recording != self.number) {
            self.refuse(ErrorKind::InvalidArgument, || {
                "`f` uses an `Expr` from outside itself; expected only its arguments, and what it \
                 makes of them and of plain numbers"
                    .into()
            });
        }
    }

    fn push(&mut self, op: Op, ty: ElementType, arguments: &[Word]) -> Handle {
        self.check(arguments);
        if self.error.is_some() {
            return Handle::STRAY;
        }
        let step = Step::new(op, ty, arguments.iter().map(|word| word.handle.id));
        let id = match self.known.entry(step) {
            Entry::Occupied(same) => *same.get(),
            Entry::Vacant(new) => {
                self.cost += op.cost();
                self.steps.push(step);
                *new.insert((self.steps.len() - 1) as StepId)
            }
        };
        if self.cost > MAX_COST {
            self.refuse(ErrorKind::TooLarge, || {
                format!("`f` takes more than {MAX_COST} steps; expected at most that many")
            });
        }
        Handle { recording: self.number, id }
    }
}

/// Puts back the recording of an enclosing closure, after a panic too.
struct Suspended(Option<Recording>);

impl Drop for Suspended {
    fn drop(&mut self) {
        CURRENT.set(self.0.take());
    }
}

/// Runs `body`, which may load from so many `arrays`, and returns the words of its results.
pub(crate) fn trace(
    routine: &str,
    arrays: usize,
    body: impl FnOnce() -> Vec<Word>,
) -> Result<Trace> {
    static NEXT_NUMBER: AtomicU64 = AtomicU64::new(NO_TRACE + 1);
    let number = NEXT_NUMBER.fetch_add(1, Relaxed);
    let steps = Vec::with_capacity(USUAL_STEPS);
    let known = FxHashMap::with_capacity_and_hasher(USUAL_STEPS, Default::default());
    let recording = Recording { number, arrays, steps, known, ..Recording::default() };
    let _outer = Suspended(CURRENT.replace(Some(recording)));
    let results = body();
    let mut recording = CURRENT.take().expect("inner recordings have put this one back");
    recording.check(&results);
    let Recording { steps, scalars, counters, error, .. } = recording;
    if let Some((kind, message)) = error {
        return Err(Error::new(kind, format!("{routine}: {message}")));
    }
    let results = results.iter().map(|word| word.handle.id.into()).collect();
    Ok(Trace { program: Program::new(steps, results), scalars, counters })
}

fn with_recording(ty: ElementType, push: impl FnOnce(&mut Recording) -> Handle) -> Word {
    let handle = CURRENT.with_borrow_mut(|current| {
        current.as_mut().filter(|recording| recording.error.is_none()).map(push)
    });
    Word { handle: handle.unwrap_or(Handle::STRAY), ty }
}

pub(crate) fn record(op: Op, ty: ElementType, arguments: &[Word]) -> Word {
    with_recording(ty, |recording| recording.push(op, ty, arguments))
}

/// Records a number that the closure captured. Equal ones are not merged, or the program would
/// depend on their values.
pub(crate) fn scalar(ty: ElementType, bits: u64) -> Word {
    with_recording(ty, |recording| {
        recording.scalars.push(bits);
        recording.push(Op::Scalar(recording.scalars.len() - 1), ty, &[])
    })
}

/// Records a read of a counter.
pub(crate) fn count(counter: Counter) -> Word {
    with_recording(ElementType::I64, |recording| {
        let counters = &mut recording.counters;
        let place = counters.iter().position(|known| *known == counter).unwrap_or_else(|| {
            counters.push(counter);
            counters.len() - 1
        });
        recording.push(Op::Offset(recording.arrays + place), ElementType::I64, &[])
    })
}

/// Makes the call fail, and returns a word that stands for nothing.
pub(crate) fn refuse(ty: ElementType, kind: ErrorKind, message: impl FnOnce() -> String) -> Word {
    with_recording(ty, |recording| {
        recording.refuse(kind, message);
        Handle::STRAY
    })
}
