//! Brings each rank the elements of `x` that its rows need from others: its ghosts.

use warpmath_device::{AnyDevice, Array, Device, Result, Scalar, View};
use warpmath_sparse::{Csr, Matrix};

use crate::consensus::Attempt;
use crate::mailbox::{Mailbox, total_len};
use crate::team::{Parcel, Team};

pub(super) struct Halo<T> {
    sends: Vec<Parcel>,
    receives: Vec<Parcel>,
    /// Its product picks the elements to send.
    selection: Matrix<T>,
    mailbox: Mailbox<T>,
    ghosts: Array<T>,
}

impl<T: Scalar> Halo<T> {
    /// `starts` has the first row of each rank, and then the number of all. `ghosts` are in order.
    pub fn new(team: &Team, dev: &AnyDevice, starts: &[usize], ghosts: &[usize]) -> Result<Self> {
        let before = |row: usize| ghosts.partition_point(|&ghost| ghost < row);
        let needs = Vec::from_iter(starts.windows(2).map(|rows| before(rows[1]) - before(rows[0])));
        let (sends, receives) = (parcels(&team.transpose(&needs)), parcels(&needs));
        let mut wanted = vec![0; total_len(&sends)];
        team.exchange((ghosts, &receives), (&mut wanted, &sends), || ());

        let rows = starts[team.rank()]..starts[team.rank() + 1];
        let ones = wanted.iter().enumerate().map(|(at, row)| (at, row - rows.start, T::one()));
        Ok(Self {
            sends,
            receives,
            selection: Matrix::new(dev, &Csr::from_triplets([wanted.len(), rows.len()], ones)?)?,
            mailbox: Mailbox::new(dev, wanted.len(), ghosts.len())?,
            ghosts: dev.zeros(ghosts.len())?,
        })
    }

    pub fn bytes(&self) -> usize {
        let values = total_len(&self.sends) + 2 * total_len(&self.receives);
        self.selection.bytes() + values * size_of::<T>()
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
        let Self { sends, receives, selection, mailbox, ghosts } = self;
        attempt.step(|| selection.spmv(T::one(), x, T::zero(), &mut mailbox.outgoing));
        mailbox.exchange(team, [sends, receives], attempt, meanwhile);
        attempt.step(|| dev.copy(&mailbox.incoming, ghosts));
        ghosts
    }
}

fn parcels(len_by_rank: &[usize]) -> Vec<Parcel> {
    let all = len_by_rank.iter().enumerate().map(|(rank, &len)| Parcel { rank, len });
    all.filter(|parcel| parcel.len > 0).collect()
}
