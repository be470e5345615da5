//! The steps of the set-up on a GPU.

mod launch;

use std::sync::Arc;

use warpmath_device::Result;
use warpmath_runtime::ElementType::{self, F32, F64, U32, U64};
use warpmath_runtime::cuda::Stream;
use warpmath_runtime::{Backend, RawArray, RawView};
use warpmath_sparse::internal::{
    DevicePattern, RawCsr, Rows, download, exclusive_scan, vector, zeroed,
};

use super::steps::{Pivots, Steps, Strength};
use launch::{Launch, Step};

pub(super) struct Gpu<'a> {
    pub routine: &'a str,
    pub stream: &'a Stream,
    pub scalar: ElementType,
}

impl Gpu<'_> {
    fn vector(&self, element: ElementType, len: usize) -> Result<RawArray> {
        vector(self.routine, Backend::Cuda(self.stream), element, len)
    }

    fn zeroed(&self, element: ElementType, len: usize) -> Result<RawArray> {
        zeroed(self.routine, Backend::Cuda(self.stream), element, len)
    }

    fn fetch(&self, counters: &RawArray) -> Result<Vec<u64>> {
        download(self.routine, Backend::Cuda(self.stream), &counters.view())
    }

    /// A launch with a thread for each of `rows`.
    fn launch<'a>(&'a self, step: Step, rows: &Rows<'a>) -> Launch<'a> {
        Launch::new(self.stream, step, self.scalar, rows)
    }

    fn launch_on<'a>(&'a self, step: Step, a: &'a RawCsr) -> Launch<'a> {
        self.launch(step, &a.pattern().rows()).reads(|args| &mut args.values, a.values().view())
    }

    /// Makes roots of a maximal set of free nodes, no two of which are within two strong couplings
    /// among the free nodes, and gives each its neighbours.
    fn choose_roots(&self, strong: &Rows, roots: &mut RawArray) -> Result<()> {
        let nodes = strong.range.len();
        let (mut keys, mut best) = (self.vector(U32, nodes)?, self.vector(U32, nodes)?);
        // SAFETY: each array has an element for each node, and each step has those that it names.
        unsafe {
            let seed = self.launch(Step::Seed, strong);
            seed.reads(|args| &mut args.roots, roots.view())
                .writes(|args| &mut args.keys, &mut keys)
                .run()?;
            // The free node with the highest key becomes a root in every round, so the rounds end.
            loop {
                let mut undecided = self.zeroed(U64, 1)?;
                self.launch(Step::Spread, strong)
                    .reads(|args| &mut args.roots, roots.view())
                    .reads(|args| &mut args.keys, keys.view())
                    .writes(|args| &mut args.best, &mut best)
                    .run()?;
                self.launch(Step::Decide, strong)
                    .reads(|args| &mut args.best, best.view())
                    .writes(|args| &mut args.keys, &mut keys)
                    .writes(|args| &mut args.findings, &mut undecided)
                    .run()?;
                if self.fetch(&undecided)? == [0] {
                    break;
                }
            }
            let gather =
                self.launch(Step::Gather, strong).reads(|args| &mut args.keys, keys.view());
            gather.writes(|args| &mut args.roots, roots).run()
        }
    }
}

impl Steps for Gpu<'_> {
    fn pivots(&self, a: &RawCsr, sizes: Option<RawArray>) -> Result<Pivots> {
        let (rows, step) =
            (a.shape()[0], if sizes.is_some() { Step::CoarsePivots } else { Step::FinePivots });
        let mut sizes = sizes.map_or_else(|| self.vector(F64, rows), Ok)?;
        let (mut inverse, mut start) =
            (self.vector(self.scalar, rows)?, self.vector(self.scalar, rows)?);
        let mut findings = self.zeroed(U64, 2)?;
        let launch = self
            .launch_on(step, a)
            .writes(|args| &mut args.sizes, &mut sizes)
            .writes(|args| &mut args.inverse, &mut inverse)
            .writes(|args| &mut args.result, &mut start)
            .writes(|args| &mut args.findings, &mut findings);
        // SAFETY: each vector has an element for each row.
        unsafe { launch.run() }?;
        let findings = self.fetch(&findings)?;
        let bad_row = (findings[1] > 0).then(|| rows - findings[1] as usize);
        Ok(Pivots { inverse, start, sizes, bound: f64::from_bits(findings[0]), bad_row })
    }

    fn coarse_sizes(&self, restrictor: &RawCsr, sizes: RawArray) -> Result<RawArray> {
        let mut coarse = self.vector(F64, restrictor.shape()[0])?;
        let launch = self
            .launch_on(Step::CoarseSizes, restrictor)
            .reads(|args| &mut args.sizes, sizes.view());
        // SAFETY: `sizes` has an element for each column, and `coarse` one for each row.
        unsafe { launch.writes(|args| &mut args.coarse_sizes, &mut coarse).run() }.map(|()| coarse)
    }

    fn weights(&self, a: &RawCsr, inverse: &RawView) -> Result<RawArray> {
        let mut weights = self.vector(F32, a.nnz())?;
        let launch = self.launch_on(Step::Weights, a).reads(|args| &mut args.inverse, *inverse);
        // SAFETY: `inverse` has an element for each row, and `weights` one for each entry.
        unsafe { launch.writes(|args| &mut args.weights, &mut weights).run() }.map(|()| weights)
    }

    fn strength<'a>(&self, weights: &'a RawCsr) -> Result<Strength<'a>> {
        let (mut largest, mut neighbours) =
            (self.vector(F32, weights.shape()[0])?, self.vector(U32, weights.nnz())?);
        for step in [Step::Largest, Step::Neighbours] {
            let launch = self
                .launch(step, &weights.pattern().rows())
                .reads(|args| &mut args.weights, weights.values().view())
                .writes(|args| &mut args.largest, &mut largest)
                .writes(|args| &mut args.columns, &mut neighbours);
            // SAFETY: `largest` has an element for each row, and `neighbours` one for each entry.
            unsafe { launch.run() }?;
        }
        Ok(Strength { weights, largest, neighbours })
    }

    /// Two rounds of MIS-2 (Kelley and Rajamanickam, 2022). The second fills the gaps of the first.
    fn aggregate(&self, strength: &Strength, like: &RawCsr) -> Result<RawCsr> {
        let (all, backend) = (&strength.weights.pattern().rows(), like.backend());
        let (strong, nodes) =
            (&Rows { columns: &strength.neighbours, ..all.clone() }, all.range.len());
        let mut roots = self.zeroed(U32, nodes)?;
        self.choose_roots(strong, &mut roots)?;
        self.choose_roots(strong, &mut roots)?;

        let (mut starts, mut numbers) =
            (self.zeroed(U64, nodes + 1)?, self.zeroed(U64, nodes + 1)?);
        let mut joined = self.vector(U32, nodes)?;
        let join = self
            .launch(Step::Join, all)
            .reads(|args| &mut args.weights, strength.weights.values().view())
            .reads(|args| &mut args.largest, strength.largest.view())
            .reads(|args| &mut args.roots, roots.view())
            .writes(|args| &mut args.best, &mut joined)
            .writes(|args| &mut args.starts, &mut starts)
            .writes(|args| &mut args.numbers, &mut numbers);
        // SAFETY: each array has an element for each node.
        unsafe { join.run() }?;
        let entries = exclusive_scan(self.routine, backend, &mut starts)?;
        let count = exclusive_scan(self.routine, backend, &mut numbers)?;
        let (mut columns, mut ones) =
            (self.vector(U32, entries)?, self.vector(self.scalar, entries)?);
        let number = self
            .launch(Step::Number, all)
            .reads(|args| &mut args.best, joined.view())
            .reads(|args| &mut args.starts, starts.view())
            .reads(|args| &mut args.numbers, numbers.view())
            .writes(|args| &mut args.columns, &mut columns)
            .writes(|args| &mut args.result, &mut ones);
        // SAFETY: a node that has joined has one entry, and its root has a number below `count`.
        unsafe {
            number.run()?;
            let pattern = DevicePattern::new([nodes, count], starts, columns);
            Ok(RawCsr::new(like.device().clone(), Arc::new(pattern), ones))
        }
    }

    fn jacobi(&self, a: &RawCsr, inverse: &RawView, omega: f64) -> Result<RawArray> {
        let mut values = self.vector(self.scalar, a.nnz())?;
        let launch = self.launch_on(Step::Jacobi, a).reads(|args| &mut args.inverse, *inverse);
        let launch =
            launch.with(|args| args.omega = omega).writes(|args| &mut args.result, &mut values);
        // SAFETY: `inverse` has an element for each row, and `values` one for each entry.
        unsafe { launch.run() }.map(|()| values)
    }

    fn fit(
        &self,
        aggregates: &RawCsr,
        members: &RawCsr,
        vectors: &RawArray,
    ) -> Result<(RawCsr, RawArray)> {
        let ([nodes, count], &[rows, width]) = (aggregates.shape(), vectors.shape()) else {
            unreachable!()
        };
        let (size, mut starts) = (rows / nodes, self.vector(U64, rows + 1)?);
        let entries = aggregates.nnz() * size * width;
        let (mut columns, mut values) =
            (self.vector(U32, entries)?, self.vector(self.scalar, entries)?);
        let mut triangles = self.zeroed(self.scalar, count * width * width)?;
        for (step, matrix) in [(Step::Expand, aggregates), (Step::Orthonormalise, members)] {
            let launch = self
                .launch(step, &matrix.pattern().rows())
                .with(|args| (args.block_size, args.width) = (size as u32, width as u32))
                .reads(|args| &mut args.values, vectors.view())
                .writes(|args| &mut args.starts, &mut starts)
                .writes(|args| &mut args.columns, &mut columns)
                .writes(|args| &mut args.result, &mut values)
                .writes(|args| &mut args.triangles, &mut triangles);
            // SAFETY: each row of a node in an aggregate has `width` entries, and each aggregate a
            // triangle.
            unsafe { launch.run() }?;
        }
        // SAFETY: each row has the consecutive columns of one aggregate, or none.
        let tentative = unsafe {
            let pattern = DevicePattern::new([rows, count * width], starts, columns);
            RawCsr::new(aggregates.device().clone(), Arc::new(pattern), values)
        };
        Ok((tentative, triangles.into_shape(&[count * width, width])?))
    }
}
