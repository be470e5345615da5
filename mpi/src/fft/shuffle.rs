//! Moves points from one kind of pencil to another, a bounded piece for each partner at a time.

use std::ops::Range;

use warpmath_device::ndarray::s;
use warpmath_device::{AnyDevice, AsView, AsViewMut, Device, Element, Result, View, ViewMut};

use super::block::Block;
use super::route::Transfer;
use crate::consensus::Attempt;
use crate::mailbox::Mailbox;
use crate::team::{Parcel, Team};

/// A view, and the block of the whole array that it holds.
#[derive(Clone)]
pub(super) struct Held<V>(pub V, pub Block);

impl<T: Element> Held<View<'_, T>> {
    pub fn part(&self, part: &Block) -> Result<View<'_, T>> {
        let [x, y, z] = part.within(&self.1);
        self.0.slice(s![x, y, z])
    }
}

impl<T: Element> Held<ViewMut<'_, T>> {
    pub fn reading(&self) -> Held<View<'_, T>> {
        Held(self.0.as_view(), self.1.clone())
    }

    pub fn writing(&mut self) -> Held<ViewMut<'_, T>> {
        Held(self.0.as_view_mut(), self.1.clone())
    }

    pub fn transposed(&mut self) -> Result<Held<ViewMut<'_, T>>> {
        Ok(Held(self.0.as_view_mut().permute(&[1, 0, 2])?, self.1.transposed()))
    }

    pub fn part_mut(&mut self, part: &Block) -> Result<ViewMut<'_, T>> {
        let [x, y, z] = part.within(&self.1);
        self.0.slice_mut(s![x, y, z])
    }
}

/// What the shuffles of one call share.
pub(super) struct Shuffler<'a, T> {
    pub team: &'a Team,
    pub dev: &'a AnyDevice,
    pub mailbox: &'a mut Mailbox<T>,
    /// The most points in a message.
    pub piece: usize,
    pub attempt: Attempt,
}

impl<T: Element> Shuffler<'_, T> {
    pub fn run(&mut self, transfer: Transfer, from: Held<View<T>>, mut to: Held<ViewMut<T>>) {
        let Self { team, dev, ref mut mailbox, piece, ref mut attempt } = *self;
        let mut queues = [transfer.sends, transfer.receives].map(|parts| {
            Vec::from_iter(parts.into_iter().map(|(rank, part)| (rank, part.pieces(piece).tiles())))
        });
        let mut kept = Some(transfer.kept).filter(|kept| kept.count() > 0);
        loop {
            let [sends, receives] = queues.each_mut().map(|queues| {
                let next =
                    queues.iter_mut().filter_map(|(rank, queue)| Some((*rank, queue.next()?)));
                Vec::from_iter(next)
            });
            if sends.is_empty() && receives.is_empty() && kept.is_none() {
                return;
            }
            attempt.step(|| {
                back_to_back(&sends).try_for_each(|(piece, at)| {
                    let mut packed = mailbox.outgoing.slice_mut(s![at])?.reshape(piece.shape())?;
                    dev.copy(&from.part(piece)?, &mut packed)
                })
            });
            mailbox.exchange(team, [&parcels(&sends), &parcels(&receives)], attempt, |attempt| {
                if let Some(kept) = kept.take() {
                    attempt.step(|| dev.copy(&from.part(&kept)?, &mut to.part_mut(&kept)?));
                }
            });
            attempt.step(|| {
                back_to_back(&receives).try_for_each(|(piece, at)| {
                    let packed = mailbox.incoming.slice(s![at])?.reshape(piece.shape())?;
                    dev.copy(&packed, &mut to.part_mut(piece)?)
                })
            });
        }
    }
}

fn parcels(pieces: &[(usize, Block)]) -> Vec<Parcel> {
    pieces.iter().map(|(rank, piece)| Parcel { rank: *rank, len: piece.count() }).collect()
}

/// Each piece, with its place in a buffer.
fn back_to_back(pieces: &[(usize, Block)]) -> impl Iterator<Item = (&Block, Range<usize>)> {
    pieces.iter().scan(0, |end, (_, piece)| {
        *end += piece.count();
        Some((piece, *end - piece.count()..*end))
    })
}
