//! The error type of every library, and the ways in which the libraries build one.

use std::any::Any;
use std::{fmt, io};

use warpmath_simt as simt;

/// The result of every fallible call in warpmath.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, as a program can match on it.
///
/// `kind as u32` is a number that is never 0, and stays the same in later releases.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// Shapes do not fit each other or the plan, or an index is outside its axis.
    Shape = 1,
    /// An argument has a value that the routine does not take.
    InvalidArgument = 2,
    /// Data lives on another device than the one that was asked to use it.
    WrongDevice = 3,
    /// The device, its driver or its compiler is absent.
    Unavailable = 4,
    /// An allocation failed. The device stays usable.
    OutOfMemory = 5,
    /// A size is past a stated limit, or past what can be addressed.
    TooLarge = 6,
    /// A matrix has no inverse. [`Error::index`] tells where.
    Singular = 7,
    /// An iteration stopped short of its tolerance. Its report is the [`Error::detail`].
    NotConverged = 8,
    /// A file is not in the expected format.
    Parse = 9,
    /// A file could not be read or written. The error's `source` is the [`io::Error`].
    Io = 10,
    /// The driver or the compiler failed.
    Backend = 11,
    /// The GPU has faulted, and stays unusable until the process ends.
    DeviceLost = 12,
}

/// An [`ErrorKind`], and a message that names the routine and the cause.
pub struct Error(Box<Contents>);

struct Contents {
    kind: ErrorKind,
    /// Text that is displayed before the cause.
    context: String,
    cause: Box<dyn std::error::Error + Send + Sync>,
    detail: Option<Box<dyn Any + Send + Sync>>,
}

/// The detail behind [`Error::index`].
struct Index(Vec<usize>);

impl Error {
    /// An error that displays as `cause`, which may be a string.
    #[cold]
    pub fn new(
        kind: ErrorKind,
        cause: impl Into<Box<dyn std::error::Error + Send + Sync>>,
    ) -> Self {
        Self::boxed(kind, cause.into())
    }

    #[cold]
    fn boxed(kind: ErrorKind, cause: Box<dyn std::error::Error + Send + Sync>) -> Self {
        Self(Box::new(Contents { kind, context: String::new(), cause, detail: None }))
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Where a [`Singular`](ErrorKind::Singular) error arose.
    ///
    /// For dense matrices it is the index of the first singular one in the batch, and so is empty
    /// for a single matrix. For a sparse matrix it is the row of the failing pivot.
    pub fn index(&self) -> Option<&[usize]> {
        self.detail().map(|Index(index)| &index[..])
    }

    /// The value of type `T` that comes with this error, if there is one.
    ///
    /// A sparse solver's [`NotConverged`](ErrorKind::NotConverged) comes with its `Report`.
    pub fn detail<T: Any>(&self) -> Option<&T> {
        self.0.detail.as_ref()?.downcast_ref()
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:?}: {self}", self.0.kind)
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0.context)?;
        self.0.cause.fmt(f)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        match self.0.cause.downcast_ref::<io::Error>() {
            Some(cause) => Some(cause),
            None => self.0.cause.source(),
        }
    }
}

/// How the libraries add to an [`Error`]. It is a trait so that users do not see these methods.
pub trait ErrorExt {
    /// Puts `context`, which ends with its own punctuation, before the message. The kind, the
    /// detail and the source stay.
    #[must_use]
    fn context(self, context: fmt::Arguments) -> Self;

    /// Sets the value of [`Error::detail`]. An error has one detail or one index.
    #[must_use]
    fn with_detail(self, detail: impl Any + Send + Sync) -> Self;

    /// Sets the value of [`Error::index`].
    #[must_use]
    fn with_index(self, index: &[usize]) -> Self;
}

#[doc(hidden)]
impl ErrorExt for Error {
    #[cold]
    fn context(mut self, context: fmt::Arguments) -> Self {
        self.0.context.insert_str(0, &context.to_string());
        self
    }

    #[cold]
    fn with_detail(mut self, detail: impl Any + Send + Sync) -> Self {
        self.0.detail = Some(Box::new(detail));
        self
    }

    #[cold]
    fn with_index(self, index: &[usize]) -> Self {
        self.with_detail(Index(index.to_vec()))
    }
}

/// The kind for which `kind as u32` is `code`, if there is one.
pub fn error_kind(code: u32) -> Option<ErrorKind> {
    use ErrorKind::*;
    let kinds = [
        Shape,
        InvalidArgument,
        WrongDevice,
        Unavailable,
        OutOfMemory,
        TooLarge,
        Singular,
        NotConverged,
        Parse,
        Io,
        Backend,
        DeviceLost,
    ];
    kinds.into_iter().find(|&kind| kind as u32 == code)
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
