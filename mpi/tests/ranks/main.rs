//! Runs on any number of ranks, against the results of a single process. `mpi/test` starts it.

mod errors;
mod fft;
mod memory;
mod sparse;

use mpi::topology::SimpleCommunicator;
use mpi::traits::Communicator;
use warpmath_mpi::device::{AnyDevice, Cpu, Device, ErrorKind, Result};
use warpmath_test_support::assert_error;

#[global_allocator]
static ALLOCATOR: warpmath_test_support::Allocator = warpmath_test_support::Allocator;

/// What every test runs on.
struct Setting {
    comm: SimpleCommunicator,
    dev: AnyDevice,
    rank: usize,
    ranks: usize,
}

impl Setting {
    /// `odd` on the last rank, and `usual` on the others.
    fn on_last<T>(&self, odd: T, usual: T) -> T {
        if self.rank + 1 == self.ranks { odd } else { usual }
    }
}

type Test = fn(&Setting) -> Result<()>;

macro_rules! tests {
    ($($test:path),* $(,)?) => { &[$((stringify!($test), $test)),*] };
}

const TESTS: &[(&str, Test)] = tests![
    fft::every_decomposition_matches_one_process,
    fft::several_rounds_and_pieces_match_one_process,
    fft::every_norm_in_place_and_in_single_precision,
    fft::a_part_of_the_ranks_can_have_a_plan,
    fft::a_rank_holds_at_most_four_shares,
    sparse::products_match_one_process,
    sparse::products_with_hubs_match_one_process,
    sparse::each_solver_matches_one_process,
    sparse::an_operator_of_the_callers_can_be_distributed,
    sparse::a_solve_takes_any_scale,
    sparse::every_rank_stops_together,
    sparse::a_rank_holds_at_most_four_shares,
    errors::a_bad_plan_fails_on_every_rank,
    errors::a_bad_transform_fails_on_every_rank,
    errors::a_bad_matrix_fails_on_every_rank,
    errors::a_bad_product_or_solve_fails_on_every_rank,
    errors::a_failure_within_a_product_leaves_nobody_waiting,
    memory::a_refusal_on_one_rank_is_an_error_on_all,
];

fn main() -> Result<()> {
    let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
    // To unwind would wait for the other ranks, which wait for this one.
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        SimpleCommunicator::world().abort(101);
    }));
    let comm = universe.world();
    let (rank, ranks) = (comm.rank() as usize, comm.size() as usize);
    let mut setting = Setting { comm, dev: AnyDevice::auto()?, rank, ranks };
    run_all(&setting, &setting.dev.info().name);
    if setting.dev.as_cuda().is_some() && ranks > 1 {
        setting.dev = setting.on_last(Cpu::new().into(), setting.dev.clone());
        run_all(&setting, "a GPU and the CPU");
    }

    // A plan may outlive MPI.
    let plan = warpmath_mpi::DistributedFft::<f64>::new(&setting.comm, &setting.dev, [4; 3])?;
    let mut data = setting.dev.zeros(plan.signal_shape())?;
    drop(universe);
    assert_error(plan.forward_in_place(&mut data), ErrorKind::Unavailable, &["MPI has ended"]);
    Ok(())
}

fn run_all(setting: &Setting, devices: &str) {
    for (name, test) in TESTS {
        test(setting).unwrap_or_else(|cause| panic!("{name}: {cause:?}"));
        if setting.rank == 0 {
            println!("test {name} on {} ranks with {devices} ... ok", setting.ranks);
        }
    }
}
