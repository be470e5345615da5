//! FFTW's distributed transforms.

use anyhow::{Result, ensure};
use warpmath::{Array, Complex64, Cpu, Device};
use warpmath_mpi::mpi::ffi::MPI_Comm;
use warpmath_mpi::mpi::raw::AsRaw;
use warpmath_mpi::mpi::topology::SimpleCommunicator;

use crate::contest::address;
use crate::peers::fftw::{DESTROY_INPUT, FORWARD, MEASURE};
use crate::peers::foreign::{Library, Owned, function};

const TRANSPOSED_OUT: u32 = 1 << 30;

/// A measured forward plan for a cube, out of place, with arrays of its own.
pub(crate) struct Transform {
    plan: Owned,
    execute: unsafe extern "C" fn(usize),
    pub signal: Array<Complex64>,
    pub spectrum: Array<Complex64>,
}

impl Transform {
    /// It may overwrite its signal, which can only make it faster.
    pub fn new(comm: &SimpleCommunicator, side: usize, is_transposed: bool) -> Result<Self> {
        let (fftw, n) = (Library::open(&["libfftw3_mpi.so.3"])?, side as isize);
        let flags = MEASURE | DESTROY_INPUT | if is_transposed { TRANSPOSED_OUT } else { 0 };
        // SAFETY: the signatures are those of fftw3-mpi.h, and the arrays have the length that FFTW
        // asks for.
        unsafe {
            function!(fftw, "fftw_mpi_init", fn())();
            let (mut planes, mut first) = (0, 0);
            let len = function!(
                fftw,
                "fftw_mpi_local_size_3d",
                fn(isize, isize, isize, MPI_Comm, *mut isize, *mut isize) -> usize
            )(n, n, n, comm.as_raw(), &mut planes, &mut first);
            let (signal, spectrum) = (Cpu::new().zeros(len)?, Cpu::new().zeros(len)?);
            let plan =
                function!(
                    fftw,
                    "fftw_mpi_plan_dft_3d",
                    fn(isize, isize, isize, usize, usize, MPI_Comm, i32, u32) -> usize
                )(
                    n, n, n, address(&signal), address(&spectrum), comm.as_raw(), FORWARD, flags
                );
            ensure!(plan != 0, "FFTW has no plan");
            let plan = Owned::destroyed_by(plan, fftw, "fftw_destroy_plan")?;
            Ok(Self { plan, execute: function!(fftw, "fftw_execute", fn(usize)), signal, spectrum })
        }
    }

    pub fn run(&mut self) {
        // SAFETY: the plan's arrays live as long as it does.
        unsafe { (self.execute)(self.plan.get()) }
    }
}
