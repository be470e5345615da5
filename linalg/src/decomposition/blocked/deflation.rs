//! Finds the vectors of two halves that are also vectors of the whole, as they are or after a rotation.
//!
//! That leaves a secular equation whose poles are well apart and whose weights are not negligible.

/// It moved all the weight of vector `from` to vector `to`.
#[derive(Clone, Copy)]
pub(super) struct Rotation {
    pub to: usize,
    pub from: usize,
    pub cosine: f64,
    pub sine: f64,
    /// False if the left vectors of an SVD stay as they are.
    pub is_two_sided: bool,
}

/// Each of the halves' vectors is in `plain` or in `kept`, or is the `from` of a rotation.
#[derive(Default)]
pub(super) struct Deflation {
    pub poles: Vec<f64>,
    pub z: Vec<f64>,
    /// The vectors that stay as they are.
    pub plain: Vec<usize>,
    /// The vectors of the secular equation, in the order of their poles.
    pub kept: Vec<usize>,
    pub rotations: Vec<Rotation>,
}

impl Deflation {
    /// Deflates `diag(poles) + z zᵀ`, with changes of at most `tolerance`.
    pub fn of_eigenproblem(poles: Vec<f64>, z: Vec<f64>, tolerance: f64) -> Self {
        let least_z = tolerance / z.iter().map(|z| z * z).sum::<f64>().sqrt();
        Self { poles, z, ..Self::default() }.deflate(None, least_z, tolerance)
    }

    /// Deflates `diag(poles)` with `z` in its row `joint`, whose pole is zero.
    ///
    /// `z` may have one more entry, for a column beyond the square. That column's rotation comes first, and
    /// makes it a null vector. The entry of the joint is raised to `floor`, since it cannot be deflated.
    pub fn of_svd(
        poles: Vec<f64>,
        z: Vec<f64>,
        joint: usize,
        [tolerance, floor]: [f64; 2],
    ) -> Self {
        let mut deflation = Self { poles, z, kept: vec![joint], ..Self::default() };
        if deflation.z[joint].abs() < floor {
            deflation.z[joint] = floor;
        }
        if deflation.z.len() > deflation.poles.len() {
            deflation.rotate(deflation.rotation(joint, deflation.poles.len(), false));
        }
        deflation.deflate(Some(joint), tolerance, tolerance)
    }

    fn deflate(mut self, joint: Option<usize>, least_z: f64, tolerance: f64) -> Self {
        let mut order = Vec::from_iter((0..self.poles.len()).filter(|j| Some(*j) != joint));
        order.sort_by(|&i, &j| self.poles[i].total_cmp(&self.poles[j]));
        for j in order {
            if self.z[j].abs() <= least_z {
                self.plain.push(j);
            } else if let Some(joint) = joint.filter(|_| self.poles[j] <= tolerance) {
                self.rotate(self.rotation(joint, j, false));
            } else {
                if let Some(&last) = self.kept.last().filter(|last| Some(**last) != joint) {
                    self.join_if_close(last, j, tolerance);
                }
                self.kept.push(j);
            }
        }
        self
    }

    /// Moves the weight of the `last` kept vector to vector `j`, if that couples them by at most `tolerance`.
    fn join_if_close(&mut self, last: usize, j: usize, tolerance: f64) {
        let (rotation, gap) = (self.rotation(j, last, true), self.poles[j] - self.poles[last]);
        if (gap * rotation.cosine * rotation.sine).abs() <= tolerance {
            let shift = gap * rotation.sine * rotation.sine;
            // Rounding must not take the kept pole below the ones before it.
            let kept = (self.poles[j] - shift).max(self.poles[last]);
            (self.poles[last], self.poles[j]) = (self.poles[last] + shift, kept);
            self.kept.pop();
            self.rotate(rotation);
        }
    }

    fn rotation(&self, to: usize, from: usize, is_two_sided: bool) -> Rotation {
        let length = (self.z[to] * self.z[to] + self.z[from] * self.z[from]).sqrt();
        Rotation {
            to,
            from,
            cosine: self.z[to] / length,
            sine: self.z[from] / length,
            is_two_sided,
        }
    }

    fn rotate(&mut self, rotation @ Rotation { to, from, cosine, sine, .. }: Rotation) {
        self.z[to] = cosine * self.z[to] + sine * self.z[from];
        self.rotations.push(rotation);
    }
}
