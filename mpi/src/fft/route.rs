//! Works out which points go between which ranks when one kind of pencil becomes another: the
//! global transpose of a parallel FFT.

use super::block::Block;

/// A redistribution between two kinds of pencil. At one end each rank has a window of its pencil at
/// a time, and at the other it has all of it.
#[derive(Debug)]
pub(super) struct Redistribution {
    rank: usize,
    windowed: End,
    whole: End,
}

#[derive(Debug)]
struct End {
    own: Block,
    /// The pencils that it overlaps at the other end, with their ranks.
    peers: Vec<(usize, Block)>,
}

/// What a rank does in one exchange. No block for another rank is empty.
pub(super) struct Transfer {
    pub sends: Vec<(usize, Block)>,
    pub receives: Vec<(usize, Block)>,
    pub kept: Block,
}

impl Transfer {
    pub fn reversed(self) -> Self {
        Self { sends: self.receives, receives: self.sends, ..self }
    }
}

/// The pencil of each rank.
type Pencils<'a> = &'a dyn Fn(usize) -> Block;

impl Redistribution {
    pub fn new([rank, ranks]: [usize; 2], windowed: Pencils, whole: Pencils) -> Self {
        let end = |here: Pencils, there: Pencils| {
            let own = here(rank);
            let others = (rank + 1..ranks).chain(0..rank).map(|other| (other, there(other)));
            End { peers: others.filter(|(_, it)| own.overlap(it).count() > 0).collect(), own }
        };
        Self { rank, windowed: end(windowed, whole), whole: end(whole, windowed) }
    }

    /// The transfer from the windows to the whole pencils, given the window of each rank.
    pub fn transfer(&self, window_of: impl Fn(usize) -> Block) -> Transfer {
        let Self { rank, windowed, whole } = self;
        let own = windowed.own.window(&window_of(*rank));
        let sends = windowed.peers.iter().map(|(other, pencil)| (*other, own.overlap(pencil)));
        let receives = (whole.peers.iter())
            .map(|(other, pencil)| (*other, pencil.window(&window_of(*other)).overlap(&whole.own)));
        let has_points = |(_, part): &(usize, Block)| part.count() > 0;
        Transfer {
            sends: sends.filter(has_points).collect(),
            receives: receives.filter(has_points).collect(),
            kept: own.overlap(&whole.own),
        }
    }
}
