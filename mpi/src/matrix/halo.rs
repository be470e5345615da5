//! The halo exchange, which brings each rank the elements of `x` that its rows need from others:
//! its ghosts.
//!
//! An owner keeps the lists of what others need while it has room. The remaining ranks send their
//! lists with each product, and its [`OnDemandHalo`] answers them.

use warpmath_device::{AnyDevice, Array, Device, Result, Scalar, View};
use warpmath_runtime::memory::{reserve_exact, zeros};
use warpmath_sparse::{Csr, Matrix};

use super::on_demand::OnDemandHalo;
use crate::comm::{Comm, Message, MessageTag, total_len};
use crate::consensus::DeferredError;
use crate::staging::StagingBuffers;

pub(super) struct Halo<T> {
    /// The messages to the ranks whose lists this one keeps.
    sends: Vec<Message>,
    receives: Vec<Message>,
    /// A matrix of ones, whose product with `x` packs the elements to send.
    selection: Matrix<T>,
    staging: StagingBuffers<T>,
    ghosts: Array<T>,
    /// This rank's lists for the owners that do not keep them.
    requests: GhostLists,
    on_demand: Option<OnDemandHalo<T>>,
}

/// GhostLists of ghosts, each counted from its owner's first row.
struct GhostLists {
    owners: Vec<Message>,
    indices: Vec<u32>,
}

impl GhostLists {
    fn new(
        routine: &str,
        owners: Vec<Message>,
        starts: &[usize],
        ghosts: &[usize],
    ) -> Result<Self> {
        let mut indices = Vec::new();
        reserve_exact(routine, &mut indices, total_len(&owners))?;
        for owner in &owners {
            let first = starts[owner.rank];
            let own = &ghosts[ghosts.partition_point(|&ghost| ghost < first)..][..owner.len];
            indices.extend(own.iter().map(|ghost| (ghost - first) as u32));
        }
        Ok(Self { owners, indices })
    }
}

impl<T: Scalar> Halo<T> {
    /// `starts` has the first row of each rank, and then the number of all. `ghosts` are in order.
    /// The lists that it keeps have at most `room` elements.
    pub fn new(
        routine: &str,
        comm: &Comm,
        dev: &AnyDevice,
        starts: &[usize],
        ghosts: Vec<usize>,
        room: usize,
    ) -> Result<Self> {
        let before = |row: usize| ghosts.partition_point(|&ghost| ghost < row);
        let needs = Vec::from_iter(starts.windows(2).map(|rows| before(rows[1]) - before(rows[0])));
        let demands = comm.all_to_all(&needs);
        let kept_here = shortest(&demands, room);
        let kept_there = comm.all_to_all(&kept_here);

        let (sends, receives) = (messages(&kept_here), messages(&needs));
        let prepare = || {
            let lists = |are_kept: bool| {
                let owners = receives.iter().filter(|it| (kept_there[it.rank] > 0) == are_kept);
                GhostLists::new(routine, owners.copied().collect(), starts, &ghosts)
            };
            let (handed_over, requests) = (lists(true)?, lists(false)?);
            drop(ghosts);
            Ok((handed_over, requests, zeros::<u32>(routine, total_len(&sends))?))
        };
        // A rank without room for the lists could not take part in their exchange.
        let (handed_over, requests, mut wanted) = comm.agree(routine, "", prepare())?;
        let outgoing = (&*handed_over.indices, &*handed_over.owners);
        comm.exchange(MessageTag::Indices, outgoing, (&mut wanted, &sends), || ());

        let rows = starts[comm.rank() + 1] - starts[comm.rank()];
        let ones = wanted.iter().enumerate().map(|(at, &row)| (at, row as usize, T::one()));
        let mut askers = messages(&demands);
        askers.retain(|asker| kept_here[asker.rank] == 0);
        Ok(Self {
            selection: Matrix::new(dev, &Csr::from_triplets([wanted.len(), rows], ones)?)?,
            staging: StagingBuffers::new(dev, wanted.len(), total_len(&receives))?,
            ghosts: dev.zeros(total_len(&receives))?,
            on_demand: (!askers.is_empty())
                .then(|| OnDemandHalo::new(routine, dev, rows, &askers))
                .transpose()?,
            sends,
            receives,
            requests,
        })
    }

    pub fn bytes(&self) -> usize {
        let values = total_len(&self.sends) + 2 * total_len(&self.receives);
        let asking = size_of_val(&*self.requests.indices)
            + self.on_demand.as_ref().map_or(0, OnDemandHalo::bytes);
        self.selection.bytes() + values * size_of::<T>() + asking
    }

    /// Runs `meanwhile` while the ghosts are under way, and returns them.
    pub fn exchange(
        &mut self,
        comm: &Comm,
        dev: &AnyDevice,
        x: &View<T>,
        deferred: &mut DeferredError,
        meanwhile: impl FnOnce() -> Result<()>,
    ) -> &Array<T> {
        let Self { sends, receives, selection, staging, ghosts, requests, on_demand } = self;
        deferred.step(|| selection.spmv(T::one(), x, T::zero(), &mut staging.outgoing));
        if let Some(on_demand) = on_demand {
            deferred.step(|| on_demand.stage(dev, x));
        }
        comm.exchange(
            MessageTag::Indices,
            (&requests.indices, &requests.owners),
            (&mut [], &[]),
            || {
                staging.exchange(comm, [sends, receives], deferred, |deferred| {
                    deferred.step(meanwhile);
                    if let Some(on_demand) = on_demand {
                        on_demand.answer(comm, deferred);
                    }
                });
            },
        );
        deferred.step(|| dev.copy(&staging.incoming, ghosts));
        ghosts
    }
}

/// The shortest of `lens` that together fit in `room`, and 0 for the others.
fn shortest(lens: &[usize], mut room: usize) -> Vec<usize> {
    let (mut order, mut kept) = (Vec::from_iter(0..lens.len()), vec![0; lens.len()]);
    order.sort_by_key(|&rank| lens[rank]);
    for rank in order {
        let Some(left) = room.checked_sub(lens[rank]) else { break };
        (kept[rank], room) = (lens[rank], left);
    }
    kept
}

fn messages(len_by_rank: &[usize]) -> Vec<Message> {
    let all = len_by_rank.iter().enumerate().map(|(rank, &len)| Message { rank, len });
    all.filter(|message| message.len > 0).collect()
}
