//! Asks each peer for its version, and for what holds it back.

use std::ffi::{CStr, c_char};

use anyhow::Result;

use super::foreign::{Library, call, function};
use super::{fftw, fortran, hypre, mkl, nvidia};
use crate::Arena;

/// There is none for the peers that are a part of this crate.
pub(crate) fn version(arena: &Arena, peer: &str) -> Result<Option<String>> {
    // SAFETY: each signature is that of the library's header, and each text ends in a zero.
    let text = unsafe {
        let owned = |text: *const c_char| CStr::from_ptr(text).to_string_lossy().into_owned();
        match peer {
            "fftw" => return fftw::build().map(Some),
            "openblas" => {
                let openblas = Library::open(fortran::OPENBLAS)?;
                owned(function!(openblas, "openblas_get_config", fn() -> *const c_char)())
            }
            "mkl" => {
                let (mkl, mut text) = (mkl::open(arena)?, [0; 256]);
                function!(mkl, "MKL_Get_Version_String", fn(*mut c_char, i32))(
                    text.as_mut_ptr(),
                    255,
                );
                owned(text.as_ptr())
            }
            "cublas" | "cufft" | "curand" | "cusolver" | "cusparse" => {
                let (library, mut parts) = (nvidia::open(peer)?, [0i32; 3]);
                for (property, part) in (0i32..).zip(&mut parts) {
                    call!(library, format!("{peer}GetProperty"), property, &raw mut *part);
                }
                parts.map(|part| part.to_string()).join(".")
            }
            "hypre" => {
                let mut text = std::ptr::null::<c_char>();
                call!(hypre::open()?, "HYPRE_Version", &raw mut text);
                owned(text)
            }
            "libxsmm" => option_env!("LIBXSMM_VERSION").unwrap_or_default().into(),
            _ => locked(peer).unwrap_or_default().into(),
        }
    };
    Ok(dotted_number(&text).map(String::from))
}

/// What holds a peer back on this machine, if anything is known to.
pub(crate) fn caveat(arena: &Arena, peer: &str) -> Result<Option<String>> {
    Ok(match peer {
        "mkl" => {
            mkl::runs_fallback(arena)?.then(|| "it runs its fallback code on this processor".into())
        }
        "fftw" => fftw::unused_instructions()?.map(|set| format!("it was built without {set}")),
        _ => None,
    })
}

fn locked(name: &str) -> Option<&'static str> {
    let (_, rest) =
        include_str!("../../../Cargo.lock").split_once(&format!("name = \"{name}\"\n"))?;
    rest.lines().next()
}

fn dotted_number(text: &str) -> Option<&str> {
    text.split(|c: char| !c.is_ascii_digit() && c != '.').find(|word| word.contains('.'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_found_in_its_text() {
        assert_eq!(dotted_number("fftw-3.3.10-sse2-avx"), Some("3.3.10"));
        assert_eq!(locked("warpmath").and_then(dotted_number), Some("0.1.0"));
        assert_eq!(locked("csr"), None);
    }
}
