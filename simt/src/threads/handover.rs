//! Hands a caller's launch to helpers without a lock.
//!
//! Rayon's scopes wait for every task that was spawned, even one that a busy pool never starts,
//! and a waiting worker runs the program's other jobs. Both can deadlock the caller. Here the caller
//! opens an offer, does whatever work nobody else takes, and waits only for the helpers that came.
//!
//! There are two races, and each is settled as in Dekker's algorithm: both sides write their own
//! flag, pass a fence, and read the other's, so that at least one of them sees the other.
//!
//! | The caller | A helper | So that |
//! |---|---|---|
//! | closes the offer | says that it is working | no helper uses a launch that has returned |
//! | opens an offer | vacates its seat | no seat stays empty without the caller's knowing |

use super::sync::Ordering::{AcqRel, Acquire, Relaxed, Release, SeqCst};
use super::sync::{AtomicBool, AtomicU64, UnsafeCell, fence};

/// A helper's part in a launch, given the number of its seat.
pub(super) type Help<'a> = &'a (dyn Fn(usize) + Sync);

/// The low bits of an offer count the seats that it is open to. The others count the offers.
const SEAT_BITS: u32 = 16;
pub(super) const MAX_SEATS: usize = (1 << SEAT_BITS) - 1;

/// A value that shares its cache line with no other, even where lines are fetched in pairs.
#[derive(Default)]
#[repr(align(128))]
pub(super) struct CachePadded<T>(pub T);

/// The state between one caller at a time and a helper in each seat.
pub(super) struct Handover {
    offer: CachePadded<Offer>,
    /// True for a seat whose task is queued or running. That bounds the queue of a busy pool.
    is_taken: Box<[AtomicBool]>,
    is_working: Box<[CachePadded<AtomicBool>]>,
}

#[derive(Default)]
struct Offer {
    word: AtomicU64,
    /// The lifetime is erased: it is borrowed from the launch, which outlives the offer.
    help: UnsafeCell<Option<Help<'static>>>,
}

// SAFETY: `help` is written only while no offer is open and no helper is working on one.
unsafe impl Sync for Offer {}

/// A helper's memory of the last offer that it served.
#[derive(Default)]
pub(super) struct Served(u64);

impl Handover {
    pub fn new(seats: usize) -> Self {
        assert!(seats <= MAX_SEATS);
        Self {
            offer: CachePadded::default(),
            is_taken: (0..seats).map(|_| AtomicBool::default()).collect(),
            is_working: (0..seats).map(|_| CachePadded::default()).collect(),
        }
    }

    pub fn seats(&self) -> usize {
        self.is_taken.len()
    }

    pub fn is_taken(&self, seat: usize) -> bool {
        self.is_taken[seat].load(Relaxed)
    }

    /// Takes a seat for a helper that is yet to come. Returns false if it has one.
    pub fn reserve(&self, seat: usize) -> bool {
        !self.is_taken(seat) && !self.is_taken[seat].swap(true, AcqRel)
    }

    /// Lets the helpers in the first `seats` run `help`.
    ///
    /// # Safety
    /// No other offer may be open. [`close`](Self::close) must be called before `help` ends.
    pub unsafe fn open(&self, seats: usize, help: Help) {
        assert!(seats <= self.seats());
        let Offer { word, help: own } = &self.offer.0;
        // SAFETY: the last offer is closed, so nobody reads the cell. Nor does anybody once this
        // one is.
        own.with_mut(|own| unsafe {
            *own = Some(std::mem::transmute::<Help, Help<'static>>(help))
        });
        let number = (word.load(Relaxed) >> SEAT_BITS) + 1;
        word.store(number << SEAT_BITS | seats as u64, Release);
        fence(SeqCst);
    }

    /// Closes the offer, and calls `pause` until the helpers that took it are done.
    pub fn close(&self, mut pause: impl FnMut()) {
        let open = self.offer.0.word.load(Relaxed);
        self.offer.0.word.store(open >> SEAT_BITS << SEAT_BITS, Relaxed);
        fence(SeqCst);
        for is_working in &self.is_working[..open as usize & MAX_SEATS] {
            while is_working.0.load(Acquire) {
                pause();
            }
        }
    }

    /// The offer that is open to `seat`, unless it has served that one.
    fn pending(&self, seat: usize, served: &Served) -> Option<u64> {
        let word = self.offer.0.word.load(Acquire);
        (word != served.0 && seat < word as usize & MAX_SEATS).then_some(word)
    }

    /// Runs the pending offer. Returns false if there is none.
    ///
    /// # Safety
    /// The seat must have been reserved for this helper, which has not left it.
    pub unsafe fn serve(&self, seat: usize, served: &mut Served) -> bool {
        let Some(word) = self.pending(seat, served) else { return false };
        served.0 = word;
        self.is_working[seat].0.store(true, Relaxed);
        fence(SeqCst);
        if self.offer.0.word.load(Relaxed) == word {
            // SAFETY: the offer is still open, so its caller will wait for this seat.
            let help = self.offer.0.help.with(|help| unsafe { *help });
            help.expect("an open offer has work")(seat);
        }
        self.is_working[seat].0.store(false, Release);
        true
    }

    /// Gives up a seat. Returns false if the helper must stay, since an offer counts on it.
    pub fn leave(&self, seat: usize, served: &Served) -> bool {
        self.is_taken[seat].store(false, Release);
        fence(SeqCst);
        self.pending(seat, served).is_none() || !self.reserve(seat)
    }
}
