//! The statistics of a set of ratios.

/// At least one ratio, in increasing order.
#[derive(Debug)]
pub struct Ratios(Vec<f64>);

impl Ratios {
    /// Returns `None` if there is no ratio.
    pub fn of(ratios: impl IntoIterator<Item = f64>) -> Option<Self> {
        let mut ratios = Vec::from_iter(ratios);
        ratios.sort_by(f64::total_cmp);
        (!ratios.is_empty()).then_some(Self(ratios))
    }

    /// How many ratios there are.
    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The mean in which a win and a loss by the same factor cancel.
    pub fn geometric_mean(&self) -> f64 {
        (self.0.iter().map(|ratio| ratio.ln()).sum::<f64>() / self.count() as f64).exp()
    }

    pub(super) fn median(&self) -> f64 {
        self.0[(self.count() - 1) / 2].midpoint(self.0[self.count() / 2])
    }

    pub(super) fn worst(&self) -> f64 {
        self.0[0]
    }

    pub(super) fn best(&self) -> f64 {
        self.0[self.count() - 1]
    }

    pub(super) fn losses(&self) -> usize {
        self.0.partition_point(|&ratio| is_loss(ratio))
    }
}

/// True if the ratio is printed as less than 1.
pub(super) fn is_loss(ratio: f64) -> bool {
    ratio < 0.995
}
