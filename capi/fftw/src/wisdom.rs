//! Wisdom, which changes no plan. The last that was imported is exported again, so a program that
//! loads and saves its file keeps what FFTW has measured.

use std::ffi::{CStr, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::{Mutex, PoisonError};

use crate::memory::{c_string, write};

static IMPORTED: Mutex<Option<Vec<u8>>> = Mutex::new(None);

fn imported() -> std::sync::MutexGuard<'static, Option<Vec<u8>>> {
    IMPORTED.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn forget() {
    *imported() = None;
}

fn exported() -> Vec<u8> {
    imported().clone().unwrap_or_else(|| b"(warpmath fftw_wisdom)\n".to_vec())
}

/// Reads one list in parentheses and nothing after it, and returns 1 if there is one.
fn import(bytes: impl Iterator<Item = u8>) -> c_int {
    let (mut text, mut depth) = (Vec::new(), 0usize);
    for byte in bytes.skip_while(u8::is_ascii_whitespace) {
        if (depth == 0 && byte != b'(') || text.try_reserve(2).is_err() {
            break;
        }
        text.push(byte);
        depth = depth + usize::from(byte == b'(') - usize::from(byte == b')');
        if depth == 0 {
            text.push(b'\n');
            *imported() = Some(text);
            return 1;
        }
    }
    0
}

/// Calls `next` until it gives C's `EOF`.
fn bytes_of(mut next: impl FnMut() -> c_int) -> impl Iterator<Item = u8> {
    std::iter::from_fn(move || Some(next()).filter(|&own| own != libc::EOF).map(|own| own as u8))
}

export! {
    fn forget_wisdom() {
        forget();
    }

    fn export_wisdom(put: unsafe extern "C" fn(c_char, *mut c_void), data: *mut c_void) {
        exported().into_iter().for_each(|byte| put(byte as c_char, data));
    }

    fn export_wisdom_to_string() -> *mut c_char {
        c_string(&exported())
    }

    fn export_wisdom_to_file(file: *mut libc::FILE) {
        write(&exported(), file);
    }

    fn export_wisdom_to_filename(path: *const c_char) -> c_int {
        std::fs::write(OsStr::from_bytes(CStr::from_ptr(path).to_bytes()), exported()).is_ok().into()
    }

    fn import_wisdom(next: unsafe extern "C" fn(*mut c_void) -> c_int, data: *mut c_void) -> c_int {
        import(bytes_of(|| next(data)))
    }

    fn import_wisdom_from_string(text: *const c_char) -> c_int {
        import(CStr::from_ptr(text).to_bytes().iter().copied())
    }

    fn import_wisdom_from_file(file: *mut libc::FILE) -> c_int {
        import(bytes_of(|| libc::fgetc(file)))
    }

    fn import_wisdom_from_filename(path: *const c_char) -> c_int {
        let file = libc::fopen(path, c"r".as_ptr());
        if file.is_null() {
            return 0;
        }
        let status = import_wisdom_from_file(file);
        libc::fclose(file);
        status
    }

    /// There is none, as on most systems.
    fn import_system_wisdom() -> c_int {
        0
    }
}
