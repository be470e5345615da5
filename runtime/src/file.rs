//! Writes a file whole or not at all, and reports what the system refuses.

use std::fmt::Display;
use std::fs::{self, File};
use std::io;
use std::path::Path;

use crate::{Error, ErrorExt, ErrorKind};

/// An `Io` error of the routine or file `name`, whose source is `cause`.
pub fn io_error(name: &dyn Display, cause: io::Error) -> Error {
    Error::new(ErrorKind::Io, cause).context(format_args!("{name}: "))
}

/// Lets `write` fill a file beside `path`, which then takes its place.
pub fn replace(path: &Path, write: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    // Opening it refuses a file that may not be written, which renaming would not.
    let (target, permissions) = match File::options().write(true).open(path) {
        Ok(mut old) => match old.metadata()? {
            // A link stays a link.
            metadata if metadata.is_file() => {
                (fs::canonicalize(path)?, Some(metadata.permissions()))
            }
            // A pipe or a device must stay what it is.
            _ => return write(&mut old),
        },
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => (path.to_owned(), None),
        Err(cause) => return Err(cause),
    };
    let folder = target.parent().unwrap_or(&target);
    // With the permissions of any new file, where a temporary one would be private.
    let mut new = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    if let Some(permissions) = permissions {
        new.as_file().set_permissions(permissions)?;
    }
    write(new.as_file_mut())?;
    new.as_file().sync_all()?;
    new.persist(&target)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn a_failed_write_leaves_the_folder_as_it_was() -> io::Result<()> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join("old"), "kept")?;
        for name in ["old", "new"] {
            let outcome = replace(&folder.path().join(name), |file| {
                file.write_all(b"half")?;
                Err(io::ErrorKind::StorageFull.into())
            });
            assert_eq!(outcome.unwrap_err().kind(), io::ErrorKind::StorageFull);
        }
        assert_eq!(fs::read(folder.path().join("old"))?, b"kept");
        assert_eq!(fs::read_dir(folder.path())?.count(), 1);
        Ok(())
    }
}
