//! The errors of the CPU runtime.

use std::fmt;

/// Why the runtime could not do what was asked.
#[derive(Debug)]
pub enum Error {
    /// `WARPMATH_SIMD` names a level that this processor lacks.
    Level {
        /// The value of the variable.
        asked: String,
        /// The levels that would do.
        available: String,
    },
    /// The system refused this many bytes.
    OutOfMemory(usize),
    /// The system refused to start threads.
    Threads(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Level { asked, available } => write!(
                f,
                "WARPMATH_SIMD is {asked:?}; expected one that this processor has: {available}"
            ),
            Self::OutOfMemory(bytes) => write!(f, "cannot allocate {bytes} bytes of host memory"),
            Self::Threads(cause) => write!(f, "cannot start the threads: {cause}"),
        }
    }
}

impl std::error::Error for Error {}
