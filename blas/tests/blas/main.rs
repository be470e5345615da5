//! Every routine on every backend, against plain loops in double precision.

mod checks;
mod harness;
mod reference;

mod edge_cases;
mod errors;
mod extremes;
mod factorisations;
mod gemm;
mod gpu_paths;
mod levels;
mod one_call;
mod pivots;
mod status;
mod threads;
