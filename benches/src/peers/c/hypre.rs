//! hypre's conjugate gradients with BoomerAMG, in one process. It takes a build for Open MPI with
//! 32-bit indices.

use std::rc::Rc;

use anyhow::Result;
use warpmath::sparse::Csr;

use crate::peers::foreign::{Library, Owned, call, function};
use crate::peers::{Peer, Returned};

/// The levels of aggressive coarsening, with their names. All else is as hypre's defaults have it.
pub(crate) const COARSENINGS: [(&str, i32); 2] = [("HMIS", 0), ("aggressive HMIS", 1)];
const PARCSR: i32 = 5555;

pub(in crate::peers) fn open() -> Result<Library> {
    Library::open(&["libHYPRE.so"])
}

pub(crate) struct Problem<'a> {
    pub a: &'a Csr<f64>,
    pub b: &'a [f64],
    pub tolerance: f64,
    pub aggressive_levels: i32,
    pub counts_set_up: bool,
}

/// A matrix or a vector of the IJ interface, and its ParCSR object.
struct Assembled {
    ij: Owned,
    object: usize,
}

impl Assembled {
    /// `kind` is `Matrix` or `Vector`.
    ///
    /// # Safety
    /// `ij` must be a new handle of that kind, to which `fill` gives all its values.
    unsafe fn new(
        hypre: Library,
        kind: &str,
        ij: usize,
        fill: impl FnOnce() -> Result<()>,
    ) -> Result<Self> {
        let (name, mut object) = (|step: &str| format!("HYPRE_IJ{kind}{step}"), 0usize);
        // SAFETY: the signatures are those of HYPRE_IJ_mv.h.
        unsafe {
            let owned = Owned::destroyed_by(ij, hypre, &name("Destroy"))?;
            call!(hypre, name("SetObjectType"), ij, PARCSR);
            call!(hypre, name("Initialize"), ij);
            fill()?;
            call!(hypre, name("Assemble"), ij);
            call!(hypre, name("GetObject"), ij, &raw mut object);
            Ok(Self { ij: owned, object })
        }
    }
}

impl Problem<'_> {
    pub fn plan(&self, returned: Returned<Vec<f64>>) -> Result<Peer> {
        let (&Self { a: csr, tolerance, aggressive_levels, counts_set_up, .. }, hypre) =
            (self, open()?);
        let (rows, world) = (i32::try_from(self.b.len())?, start(hypre)?);
        let numbers = Rc::new(Vec::from_iter(0..rows));
        let lens =
            Vec::from_iter(csr.row_starts().windows(2).map(|ends| (ends[1] - ends[0]) as i32));
        // SAFETY: the signatures are those of HYPRE_IJ_mv.h, and the arrays have `rows` rows.
        let (a, b, x) = unsafe {
            let vector = |values: &[f64]| {
                let mut ij = 0usize;
                call!(hypre, "HYPRE_IJVectorCreate", world, 0i32, rows - 1, &raw mut ij);
                Assembled::new(hypre, "Vector", ij, || {
                    call!(
                        hypre,
                        "HYPRE_IJVectorSetValues",
                        ij,
                        rows,
                        numbers.as_ptr(),
                        values.as_ptr()
                    );
                    Ok(())
                })
            };
            let mut ij = 0usize;
            call!(
                hypre,
                "HYPRE_IJMatrixCreate",
                world,
                0i32,
                rows - 1,
                0i32,
                rows - 1,
                &raw mut ij
            );
            let a = Assembled::new(hypre, "Matrix", ij, || {
                let (columns, values) = (csr.columns().as_ptr(), csr.values().as_ptr());
                call!(
                    hypre,
                    "HYPRE_IJMatrixSetValues",
                    ij,
                    rows,
                    lens.as_ptr(),
                    numbers.as_ptr(),
                    columns,
                    values
                );
                Ok(())
            });
            (a?, vector(self.b)?, Rc::new(vector(self.b)?))
        };
        let system = [a.object, b.object, x.object];
        // SAFETY: the peer owns the three objects.
        let set_up = move || unsafe { solvers(hypre, world, system, tolerance, aggressive_levels) };
        let kept = (!counts_set_up).then(set_up).transpose()?;
        Ok(Box::new(move |_| {
            let fresh = kept.is_none().then(set_up).transpose()?;
            let [cg, _] = kept.as_ref().or(fresh.as_ref()).expect("one of them is there");
            let _owned = (&a, &b);
            // SAFETY: the signatures are those of HYPRE_parcsr_ls.h, and the solver is set up for these.
            unsafe {
                call!(hypre, "HYPRE_ParVectorSetConstantValues", x.object, 0f64);
                call!(hypre, "HYPRE_ParCSRPCGSolve", cg.get(), system[0], system[1], system[2]);
            }
            let (x, numbers) = (x.clone(), numbers.clone());
            returned.set(move || {
                let mut values = vec![0f64; numbers.len()];
                // SAFETY: the signature is that of HYPRE_IJ_mv.h, and both arrays have `rows` elements.
                unsafe {
                    call!(
                        hypre,
                        "HYPRE_IJVectorGetValues",
                        x.ij.get(),
                        rows,
                        numbers.as_ptr(),
                        values.as_mut_ptr()
                    )
                };
                Ok(values)
            });
            Ok(())
        }))
    }
}

/// Starts MPI and hypre if they have not started, and returns the communicator.
fn start(hypre: Library) -> Result<usize> {
    let mut has_started = 0i32;
    // SAFETY: the signatures are those of mpi.h and HYPRE_utilities.h. In Open MPI a communicator is
    // the address of a symbol.
    unsafe {
        call!(hypre, "MPI_Initialized", &raw mut has_started);
        if has_started == 0 {
            call!(hypre, "MPI_Init", 0usize, 0usize);
            let init = hypre.function::<unsafe extern "C" fn() -> i32>("HYPRE_Initialize");
            init.or_else(|_| hypre.function("HYPRE_Init"))?();
        }
        hypre.function("ompi_mpi_comm_world")
    }
}

/// The solver and its preconditioner, after their set-up.
///
/// # Safety
/// The three must be a ParCSR matrix and two vectors of its order, which outlive the result.
unsafe fn solvers(
    hypre: Library,
    world: usize,
    [a, b, x]: [usize; 3],
    tolerance: f64,
    aggressive_levels: i32,
) -> Result<[Owned; 2]> {
    let (mut cg, mut amg) = (0usize, 0usize);
    // SAFETY: the signatures are those of HYPRE_parcsr_ls.h.
    unsafe {
        call!(hypre, "HYPRE_ParCSRPCGCreate", world, &raw mut cg);
        call!(hypre, "HYPRE_BoomerAMGCreate", &raw mut amg);
        let owned = [
            Owned::destroyed_by(cg, hypre, "HYPRE_ParCSRPCGDestroy")?,
            Owned::destroyed_by(amg, hypre, "HYPRE_BoomerAMGDestroy")?,
        ];
        call!(hypre, "HYPRE_PCGSetTol", cg, tolerance);
        call!(hypre, "HYPRE_PCGSetTwoNorm", cg, 1i32);
        call!(hypre, "HYPRE_BoomerAMGSetTol", amg, 0f64);
        call!(hypre, "HYPRE_BoomerAMGSetMaxIter", amg, 1i32);
        call!(hypre, "HYPRE_BoomerAMGSetAggNumLevels", amg, aggressive_levels);
        let [solve, set_up] = [
            function!(hypre, "HYPRE_BoomerAMGSolve", fn()),
            function!(hypre, "HYPRE_BoomerAMGSetup", fn()),
        ];
        call!(hypre, "HYPRE_PCGSetPrecond", cg, solve, set_up, amg);
        call!(hypre, "HYPRE_ParCSRPCGSetup", cg, a, b, x);
        Ok(owned)
    }
}
