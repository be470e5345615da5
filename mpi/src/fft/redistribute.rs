//! Moves points from one kind of pencil to another, one piece of bounded size for each peer at a
//! time.

use std::ops::Range;

use warpmath_device::ndarray::s;
use warpmath_device::{AnyDevice, AsView, AsViewMut, Device, Element, Result, View, ViewMut};

use super::block::Block;
use super::route::Transfer;
use crate::comm::{Comm, Message};
use crate::consensus::DeferredError;
use crate::staging::StagingBuffers;

/// A view, and the block of the whole array that it holds.
#[derive(Clone)]
pub(super) struct LocalBlock<V>(pub V, pub Block);

impl<T: Element> LocalBlock<View<'_, T>> {
    pub fn part(&self, part: &Block) -> Result<View<'_, T>> {
        let [x, y, z] = part.within(&self.1);
        self.0.slice(s![x, y, z])
    }
}

impl<T: Element> LocalBlock<ViewMut<'_, T>> {
    pub fn reading(&self) -> LocalBlock<View<'_, T>> {
        LocalBlock(self.0.as_view(), self.1.clone())
    }

    pub fn writing(&mut self) -> LocalBlock<ViewMut<'_, T>> {
        LocalBlock(self.0.as_view_mut(), self.1.clone())
    }

    pub fn transposed(&mut self) -> Result<LocalBlock<ViewMut<'_, T>>> {
        Ok(LocalBlock(self.0.as_view_mut().permute(&[1, 0, 2])?, self.1.transposed()))
    }

    pub fn part_mut(&mut self, part: &Block) -> Result<ViewMut<'_, T>> {
        let [x, y, z] = part.within(&self.1);
        self.0.slice_mut(s![x, y, z])
    }
}

/// What the redistributions of one call share.
pub(super) struct Redistributor<'a, T> {
    pub comm: &'a Comm,
    pub dev: &'a AnyDevice,
    pub staging: &'a mut StagingBuffers<T>,
    /// The most points in a message.
    pub piece: usize,
    pub deferred: DeferredError,
}

impl<T: Element> Redistributor<'_, T> {
    pub fn run(
        &mut self,
        transfer: Transfer,
        from: LocalBlock<View<T>>,
        mut to: LocalBlock<ViewMut<T>>,
    ) {
        let Self { comm, dev, ref mut staging, piece, ref mut deferred } = *self;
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
            deferred.step(|| {
                back_to_back(&sends).try_for_each(|(piece, at)| {
                    let mut packed = staging.outgoing.slice_mut(s![at])?.reshape(piece.shape())?;
                    dev.copy(&from.part(piece)?, &mut packed)
                })
            });
            staging.exchange(
                comm,
                [&messages(&sends), &messages(&receives)],
                deferred,
                |deferred| {
                    if let Some(kept) = kept.take() {
                        deferred.step(|| dev.copy(&from.part(&kept)?, &mut to.part_mut(&kept)?));
                    }
                },
            );
            deferred.step(|| {
                back_to_back(&receives).try_for_each(|(piece, at)| {
                    let packed = staging.incoming.slice(s![at])?.reshape(piece.shape())?;
                    dev.copy(&packed, &mut to.part_mut(piece)?)
                })
            });
        }
    }
}

fn messages(pieces: &[(usize, Block)]) -> Vec<Message> {
    pieces.iter().map(|(rank, piece)| Message { rank: *rank, len: piece.count() }).collect()
}

/// Each piece, with its place in a buffer.
fn back_to_back(pieces: &[(usize, Block)]) -> impl Iterator<Item = (&Block, Range<usize>)> {
    pieces.iter().scan(0, |end, (_, piece)| {
        *end += piece.count();
        Some((piece, *end - piece.count()..*end))
    })
}
