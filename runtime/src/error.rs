use std::fmt;

use warpmath_simt as simt;

/// The result of every fallible call in warpmath.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, as a program can match on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Shapes do not fit each other or the plan, or an index is outside its axis.
    Shape,
    /// An argument has a value that the routine does not take.
    InvalidArgument,
    /// Data lives on another device than the one that was asked to use it.
    WrongDevice,
    /// The device, its driver or its compiler is absent.
    Unavailable,
    /// An allocation failed. The device stays usable.
    OutOfMemory,
    /// A size is past a stated limit, or past what can be addressed.
    TooLarge,
    /// A matrix has no inverse.
    Singular,
    /// An iteration stopped short of its tolerance.
    NotConverged,
    /// A file is not in the expected format.
    Parse,
    /// A file could not be read or written.
    Io,
    /// The driver or the compiler failed.
    Backend,
    /// The GPU has faulted, and stays unusable until the process ends.
    DeviceLost,
}

/// An [`ErrorKind`], and a message that names the routine and the cause.
pub struct Error(Box<Details>);

struct Details {
    kind: ErrorKind,
    cause: Box<dyn std::error::Error + Send + Sync>,
}

impl Error {
    /// An error that displays as `cause`, which may be a string.
    #[cold]
    pub fn new(
        kind: ErrorKind,
        cause: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        Self(Box::new(Details { kind, cause: cause.into() }))
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}: {}", self.0.kind, self.0.cause)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.cause.fmt(f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.cause.source()
    }
}

#[doc(hidden)]
impl From<simt::Error> for Error {
    fn from(cause: simt::Error) -> Self {
        let kind = match cause {
            simt::Error::Level { .. } | simt::Error::Threads(_) => ErrorKind::Unavailable,
            simt::Error::OutOfMemory(_) => ErrorKind::OutOfMemory,
        };
        Self::new(kind, cause)
    }
}

/// An [`Error`] of the named kind, with a formatted message.
#[doc(hidden)]
#[macro_export]
macro_rules! __error {
    ($kind:ident, $($message:tt)+) => {
        $crate::Error::new($crate::ErrorKind::$kind, ::std::format!($($message)+))
    };
}

/// Returns an [`Error`] of the named kind unless the condition holds.
#[doc(hidden)]
#[macro_export]
macro_rules! __ensure {
    ($condition:expr, $($error:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::error!($($error)+));
        }
    };
}
