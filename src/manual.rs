//! Makes a doctest of every Rust block in the manual. tests/manual checks that no page is missing.
//!
//! Two pages need more than the facade: tests/manual includes docs/arrays.md, and `warpmath-mpi`
//! includes docs/mpi.md.

macro_rules! pages {
    ($($(#[$condition:meta])? $name:ident: $path:literal,)*) => {$(
        $(#[$condition])?
        #[doc = include_str!($path)]
        mod $name {}
    )*};
}

pages! {
    readme: "../README.md",
    contributing: "../CONTRIBUTING.md",
    accuracy: "../docs/accuracy.md",
    architecture: "../docs/architecture.md",
    blas: "../docs/blas.md",
    debug_builds: "../docs/debug-builds.md",
    devices: "../docs/devices.md",
    recordings: "../docs/recordings.md",
    elementwise: "../docs/elementwise.md",
    fft: "../docs/fft.md",
    gpu_setup: "../docs/gpu-setup.md",
    half_float: "../docs/half-float.md",
    #[cfg(feature = "linalg")]
    linalg: "../docs/linalg.md",
    matrix_market: "../docs/matrix-market.md",
    measuring: "../docs/measuring.md",
    #[cfg(feature = "primitives")]
    primitives: "../docs/primitives.md",
    rand: "../docs/rand.md",
    sparse: "../docs/sparse.md",
    #[cfg(feature = "sparse-linalg")]
    sparse_linalg: "../docs/sparse-linalg.md",
    architecture_blas: "../docs/architecture/blas.md",
    architecture_elementwise: "../docs/architecture/elementwise.md",
    architecture_fft: "../docs/architecture/fft.md",
    architecture_half_float: "../docs/architecture/half-float.md",
    architecture_mpi: "../docs/architecture/mpi.md",
    architecture_rand: "../docs/architecture/rand.md",
    architecture_sparse: "../docs/architecture/sparse.md",
}
