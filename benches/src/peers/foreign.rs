//! Opens C libraries and calls their functions.

use std::fmt;

use anyhow::Result;

/// The error for a peer that is not installed, or that has no such routine.
#[derive(Debug)]
pub(crate) struct Missing(pub String);

impl fmt::Display for Missing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Missing {}

/// The error for an installed peer that will not do a case in one of its ways.
#[derive(Debug)]
pub(crate) struct Refused(pub String);

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Refused {}

/// A library that stays open, since it may have started threads.
#[derive(Clone, Copy)]
pub(super) struct Library(&'static libloading::Library);

impl Library {
    /// The first of `files` that the loader finds.
    pub fn open(files: &[&str]) -> Result<Self> {
        // SAFETY: opening a peer has no precondition.
        let found = files.iter().find_map(|&file| unsafe { libloading::Library::new(file) }.ok());
        let library =
            found.ok_or_else(|| Missing(format!("{} is not on the loader's path", files[0])))?;
        Ok(Self(Box::leak(Box::new(library))))
    }

    /// # Safety
    /// `F` must be the type of the function.
    pub unsafe fn function<F: Copy>(self, name: &str) -> Result<F> {
        // SAFETY: the caller vouches that `F` is the type of the symbol.
        Ok(*unsafe { self.0.get::<F>(name) }?)
    }
}

/// Looks up a C function whose parameters have the types of the arguments that it is called with.
/// Handles and addresses are `usize`, and enumerations `i32`.
macro_rules! function {
    ($library:expr, $name:expr, fn($($parameter:ty),* $(,)?) $(-> $result:ty)?) => {
        $library.function::<unsafe extern "C" fn($($parameter),*) $(-> $result)?>(&*$name)?
    };
}

/// Calls a function that returns a status, and returns an error unless that is 0.
macro_rules! call {
    ($library:expr, $name:expr, $($argument:expr),*) => {{
        use $crate::peers::foreign::{check, function, inferred};
        let function = function!($library, $name, fn($(inferred!($argument)),*) -> i32);
        check(&*$name, function($($argument),*))?
    }};
}

macro_rules! inferred {
    ($argument:expr) => {
        _
    };
}

pub(super) use {call, function, inferred};

pub(super) fn check(function: &str, status: i32) -> Result<()> {
    anyhow::ensure!(status == 0, "{function} failed with status {status}");
    Ok(())
}

/// A handle of a C library, and the function that releases it.
pub(super) struct Owned {
    handle: usize,
    release: Box<dyn Fn(usize) + Send + Sync>,
}

impl Owned {
    pub fn new(handle: usize, release: impl Fn(usize) + Send + Sync + 'static) -> Self {
        Self { handle, release: Box::new(release) }
    }

    /// Owns a handle that the function `destroy` takes as its one argument.
    ///
    /// # Safety
    /// `destroy` must have that signature, and must release this handle.
    pub unsafe fn destroyed_by(handle: usize, library: Library, destroy: &str) -> Result<Self> {
        // SAFETY: the caller vouches for the signature of `destroy`, and for the handle.
        unsafe {
            let destroy = function!(library, destroy, fn(usize));
            Ok(Self::new(handle, move |handle| destroy(handle)))
        }
    }

    pub fn get(&self) -> usize {
        self.handle
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        (self.release)(self.handle);
    }
}
