/// Why the runtime could not do what was asked.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// `WARPMATH_SIMD` names a level that this processor lacks.
    #[error("WARPMATH_SIMD is {asked:?}; expected one that this processor has: {available}")]
    Level {
        /// The value of the variable.
        asked: String,
        /// The levels that would do.
        available: String,
    },
    /// The system refused this many bytes.
    #[error("cannot allocate {0} bytes of host memory")]
    OutOfMemory(usize),
    /// The system refused to start threads.
    #[error("cannot start the threads: {0}")]
    Threads(String),
}
