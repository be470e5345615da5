//! Brings each rank the elements of `x` that its rows need from others: its ghosts.
//!
//! An owner keeps the lists of what others need while it has room. The rest ask at its [`Desk`].

use warpmath_device::{AnyDevice, Array, Device, Result, Scalar, View};
use warpmath_runtime::memory::{reserve_exact, zeros};
use warpmath_sparse::{Csr, Matrix};

use super::desk::Desk;
use crate::consensus::Attempt;
use crate::mailbox::{Mailbox, total_len};
use crate::team::{Parcel, Team, Topic};

pub(super) struct Halo<T> {
    /// To the ranks whose lists it keeps.
    sends: Vec<Parcel>,
    receives: Vec<Parcel>,
    /// Its product picks the elements to send.
    selection: Matrix<T>,
    mailbox: Mailbox<T>,
    ghosts: Array<T>,
    /// For the owners that do not keep this rank's list.
    requests: Lists,
    desk: Option<Desk<T>>,
}

/// Lists of ghosts, each counted from its owner's first row.
struct Lists {
    owners: Vec<Parcel>,
    indices: Vec<u32>,
}

impl Lists {
    fn new(routine: &str, owners: Vec<Parcel>, starts: &[usize], ghosts: &[usize]) -> Result<Self> {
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
        team: &Team,
        dev: &AnyDevice,
        starts: &[usize],
        ghosts: Vec<usize>,
        room: usize,
    ) -> Result<Self> {
        let before = |row: usize| ghosts.partition_point(|&ghost| ghost < row);
        let needs = Vec::from_iter(starts.windows(2).map(|rows| before(rows[1]) - before(rows[0])));
        let demands = team.transpose(&needs);
        let kept_here = shortest(&demands, room);
        let kept_there = team.transpose(&kept_here);

        let (sends, receives) = (parcels(&kept_here), parcels(&needs));
        let prepare = || {
            let lists = |are_kept: bool| {
                let owners = receives.iter().filter(|it| (kept_there[it.rank] > 0) == are_kept);
                Lists::new(routine, owners.copied().collect(), starts, &ghosts)
            };
            let (handed_over, requests) = (lists(true)?, lists(false)?);
            drop(ghosts);
            Ok((handed_over, requests, zeros::<u32>(routine, total_len(&sends))?))
        };
        // A rank without room for the lists could not take part in their exchange.
        let (handed_over, requests, mut wanted) = team.agree(routine, "", prepare())?;
        let outgoing = (&*handed_over.indices, &*handed_over.owners);
        team.exchange(Topic::Indices, outgoing, (&mut wanted, &sends), || ());

        let rows = starts[team.rank() + 1] - starts[team.rank()];
        let ones = wanted.iter().enumerate().map(|(at, &row)| (at, row as usize, T::one()));
        let mut askers = parcels(&demands);
        askers.retain(|asker| kept_here[asker.rank] == 0);
        Ok(Self {
            selection: Matrix::new(dev, &Csr::from_triplets([wanted.len(), rows], ones)?)?,
            mailbox: Mailbox::new(dev, wanted.len(), total_len(&receives))?,
            ghosts: dev.zeros(total_len(&receives))?,
            desk: (!askers.is_empty())
                .then(|| Desk::new(routine, dev, rows, &askers))
                .transpose()?,
            sends,
            receives,
            requests,
        })
    }

    pub fn bytes(&self) -> usize {
        let values = total_len(&self.sends) + 2 * total_len(&self.receives);
        let asking =
            size_of_val(&*self.requests.indices) + self.desk.as_ref().map_or(0, Desk::bytes);
        self.selection.bytes() + values * size_of::<T>() + asking
    }

    /// Runs `meanwhile` while the ghosts are under way, and returns them.
    pub fn exchange(
        &mut self,
        team: &Team,
        dev: &AnyDevice,
        x: &View<T>,
        attempt: &mut Attempt,
        meanwhile: impl FnOnce() -> Result<()>,
    ) -> &Array<T> {
        let Self { sends, receives, selection, mailbox, ghosts, requests, desk } = self;
        attempt.step(|| selection.spmv(T::one(), x, T::zero(), &mut mailbox.outgoing));
        if let Some(desk) = desk {
            attempt.step(|| desk.stock(dev, x));
        }
        team.exchange(
            Topic::Indices,
            (&requests.indices, &requests.owners),
            (&mut [], &[]),
            || {
                mailbox.exchange(team, [sends, receives], attempt, |attempt| {
                    attempt.step(meanwhile);
                    if let Some(desk) = desk {
                        desk.answer(team, attempt);
                    }
                });
            },
        );
        attempt.step(|| dev.copy(&mailbox.incoming, ghosts));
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

fn parcels(len_by_rank: &[usize]) -> Vec<Parcel> {
    let all = len_by_rank.iter().enumerate().map(|(rank, &len)| Parcel { rank, len });
    all.filter(|parcel| parcel.len > 0).collect()
}
