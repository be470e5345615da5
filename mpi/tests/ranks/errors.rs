//! The last rank is the odd one. After each error, the next call shows that all are still in step.

use warpmath_mpi::device::ErrorKind::{
    InvalidArgument, Io, OutOfMemory, Shape, Singular, TooLarge, WrongDevice,
};
use warpmath_mpi::device::{
    AnyDevice, AsView, AsViewMut, Complex64, Device, Error, Result, View, ViewMut,
};
use warpmath_mpi::sparse::{Csr, LinearOperator, Solver};
use warpmath_mpi::{DistributedFft, DistributedMatrix, DistributedRealFft, Norm, agree, share};
use warpmath_test_support::assert_error;

use crate::Setting;
use crate::sparse::{around_hubs, definite, spread, with_hubs};

fn culprit(setting: &Setting) -> String {
    format!("rank {}", setting.ranks - 1)
}

pub fn a_bad_plan_fails_on_every_rank(setting: &Setting) -> Result<()> {
    let (Setting { comm, dev, ranks, .. }, culprit) = (setting, &*culprit(setting));
    let builder = DistributedFft::<f64>::builder;
    let plan = |shape| builder(setting.on_last(shape, [4; 3])).build(comm, dev);
    assert_error(plan([4, 0, 4]), InvalidArgument, &[culprit, "[4, 0, 4]"]);
    assert_error(plan([1 << 40; 3]), TooLarge, &[culprit]);
    // In the second, only rank 0 has anything to allocate.
    for shape in [[1 << 55, 1, 1], [1, 1 << 27, 1 << 28]] {
        assert_error(builder(shape).build(comm, dev), OutOfMemory, &["rank 0"]);
    }
    for grid in [[0, 1], [ranks + 1, 1], [usize::MAX; 2]] {
        let plan = builder([4; 3]).grid(setting.on_last(grid, [*ranks, 1])).build(comm, dev);
        assert_error(plan, InvalidArgument, &[culprit, "grid", "the number of ranks"]);
    }
    let own = setting.on_last(Err(Error::new(Io, "no such file")), Ok(()));
    assert_error(agree(comm, own), Io, &[culprit, "no such file"]);
    for kind in (1..).map_while(warpmath_runtime::error_kind) {
        let cause = agree(comm, setting.on_last(Err(Error::new(kind, "")), Ok(()))).unwrap_err();
        assert_eq!((cause.kind(), cause.index()), (kind, None));
    }
    assert_eq!(agree(comm, Ok(setting.rank))?, setting.rank);
    if *ranks == 1 {
        return Ok(());
    }

    assert_error(plan([4, 4, 2]), InvalidArgument, &["rank 0 has [4, 4, 4]", culprit, "[4, 4, 2]"]);
    let usual = || builder([4; 3]);
    for odd in [usual().transposed(), usual().norm(Norm::Ortho), usual().grid([1, *ranks])] {
        assert_error(setting.on_last(odd, usual()).build(comm, dev), InvalidArgument, &[culprit]);
    }
    let other_type = match setting.on_last(true, false) {
        true => DistributedRealFft::<f64>::new(comm, dev, [4; 3]).map(drop),
        false => usual().build(comm, dev).map(drop),
    };
    assert_error(other_type, InvalidArgument, &["of f64"]);
    Ok(())
}

pub fn a_bad_transform_fails_on_every_rank(setting: &Setting) -> Result<()> {
    let (Setting { comm, dev, .. }, culprit) = (setting, &*culprit(setting));
    let plan = DistributedFft::<f64>::new(comm, dev, [4; 3])?;
    let shape = plan.signal_shape();
    let (signal, mut spectrum) = (dev.zeros(shape)?, dev.full(shape, Complex64::I)?);
    let mut odd = dev.zeros(setting.on_last([9, 4, 4], shape))?;
    assert_error(plan.forward(&odd, &mut spectrum), Shape, &[culprit, "`signal`", "[9, 4, 4]"]);
    assert_error(plan.inverse(&signal, &mut odd), Shape, &[culprit, "`signal`"]);
    assert_error(plan.forward_in_place(&mut odd), Shape, &[culprit, "`data`"]);
    if warpmath_test_support::gpu().is_some() {
        let outcome = plan.forward(&signal.to_ndarray()?, &mut spectrum);
        assert_error(outcome, WrongDevice, &["rank 0", "`signal`"]);
    }
    if setting.ranks > 1 {
        let outcome = match setting.on_last(true, false) {
            true => plan.inverse(&signal, &mut spectrum),
            false => plan.forward(&signal, &mut spectrum),
        };
        assert_error(outcome, InvalidArgument, &["`forward`", culprit, "`inverse`"]);
    }
    assert!(spectrum.to_vec()?.iter().all(|&x| x == Complex64::I));
    plan.forward(&signal, &mut spectrum)?;

    let transposed = DistributedFft::<f64>::builder([4; 3]).transposed().build(comm, dev)?;
    assert_error(transposed.inverse_in_place(&mut spectrum), InvalidArgument, &["transposed"]);
    Ok(())
}

pub fn a_bad_matrix_fails_on_every_rank(setting: &Setting) -> Result<()> {
    let (Setting { comm, dev, rank, ranks }, culprit) = (setting, &*culprit(setting));
    let own = Csr::<f64>::from_triplets([1, setting.on_last(ranks + 1, *ranks)], [])?;
    assert_error(DistributedMatrix::new(comm, dev, &own), Shape, &[culprit, "columns"]);

    let with = |rows, entry| DistributedMatrix::<f64>::from_triplets(comm, dev, rows, [entry]);
    let usual = (*rank, *rank, 1.0);
    for stray in [(*rank, *ranks, 1.0), (rank + 1, 0, 1.0), (usize::MAX, usize::MAX, 1.0)] {
        assert_error(with(1, setting.on_last(stray, usual)), Shape, &[culprit, "an entry"]);
    }
    assert_error(with(setting.on_last(usize::MAX, 1), usual), TooLarge, &[culprit]);
    let singular = with(1, setting.on_last((*rank, *rank, 0.0), usual))?;
    assert_eq!(singular.jacobi().unwrap_err().index(), Some(&[ranks - 1][..]));
    assert_error(singular.jacobi(), Singular, &[culprit, "diagonal"]);
    if *ranks > 1 {
        let outcome = match setting.on_last(true, false) {
            true => DistributedMatrix::<f32>::from_triplets(comm, dev, 1, []).map(drop),
            false => with(1, usual).map(drop),
        };
        assert_error(outcome, InvalidArgument, &["f64", culprit, "f32"]);
    }
    Ok(())
}

/// The identity, until it has been applied so many times.
struct Fragile(usize, usize);

impl LinearOperator<f64> for Fragile {
    fn shape(&self) -> [usize; 2] {
        [self.0; 2]
    }

    fn apply(&mut self, dev: &AnyDevice, x: View<f64>, mut y: ViewMut<f64>) -> Result<()> {
        self.1 = self.1.checked_sub(1).ok_or_else(|| Error::new(Io, "worn out"))?;
        dev.copy(&x, &mut y)
    }
}

pub fn a_bad_product_or_solve_fails_on_every_rank(setting: &Setting) -> Result<()> {
    let (dev, culprit, rows) = (&setting.dev, &*culprit(setting), share(&setting.comm, 200));
    let (a, len) = (spread(setting, &definite::<f64>(200, 40)?, &rows)?, rows.len());
    let (b, mut x) = (dev.full(len, 1.0)?, dev.full(len, 7.0)?);
    let odd = dev.zeros(setting.on_last(len + 1, len))?;
    assert_error(a.spmv(1.0, &odd, 0.0, &mut x), Shape, &[culprit, "`x`"]);
    assert_error(Solver::cg().with(&a).solve(dev, &odd, &mut x), Shape, &[culprit, "`b`"]);
    let mut solve =
        |odd: Solver<f64>| setting.on_last(odd, Solver::cg()).with(&a).solve(dev, &b, &mut x);
    assert_error(solve(Solver::cg().tolerance(-1.0)), InvalidArgument, &[culprit, "tolerance"]);
    if setting.ranks > 1 {
        for odd in [Solver::gmres(5), Solver::cg().tolerance(0.1), Solver::cg().max_iterations(9)] {
            assert_error(solve(odd), InvalidArgument, &["rank 0 has Cg", culprit]);
        }
        let outcome = a.spmv(setting.on_last(2.0, 1.0), &b, 0.0, &mut x);
        assert_error(outcome, InvalidArgument, &[culprit, "alpha 2.0"]);
        let (mut solver, jacobi) = (Solver::cg(), a.jacobi()?);
        let run = solver.with(&a);
        let run = if setting.on_last(true, false) { run.preconditioner(&jacobi) } else { run };
        assert_error(run.solve(dev, &b, &mut x), InvalidArgument, &["no preconditioner", "Jacobi"]);
    }
    assert!(x.to_vec()?.iter().all(|&x| x == 7.0));

    for mut solver in [Solver::cg(), Solver::bicgstab(), Solver::gmres(3)] {
        for uses in 0..5 {
            let run =
                solver.with(&a).preconditioner(Fragile(len, setting.on_last(uses, usize::MAX)));
            assert_error(run.solve(dev, &b, &mut dev.zeros(len)?), Io, &[culprit, "worn out"]);
        }
    }
    Solver::cg().with(&a).solve(dev, &b, &mut x).map(drop)
}

pub fn a_failure_within_a_product_leaves_nobody_waiting(setting: &Setting) -> Result<()> {
    let dev = &setting.dev;
    let banded = spread(setting, &definite::<f64>(200, 40)?, &share(&setting.comm, 200))?;
    let hubs = spread(setting, &with_hubs(200, 20)?, &around_hubs(setting, 200, 20))?;
    for (a, culprit) in [(&banded, setting.ranks - 1), (&hubs, setting.ranks - 1), (&hubs, 0)] {
        let (len, fails) = (a.rows().len(), setting.rank == culprit);
        let (odd, mut y) = (dev.zeros(len + usize::from(fails))?, dev.zeros(len)?);
        let outcome = { a }.apply(dev, odd.as_view(), y.as_view_mut());
        assert_eq!(outcome.err().map(|cause| cause.kind()), fails.then_some(Shape));
        a.spmv(1.0, &dev.zeros(len)?, 0.0, &mut y)?;
    }
    Ok(())
}
