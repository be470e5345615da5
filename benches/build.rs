//! Links LIBXSMM if it is installed. Debian ships it only as a static library.

use std::path::Path;

fn main() {
    println!("cargo::rustc-check-cfg=cfg(libxsmm)");
    println!("cargo::rerun-if-env-changed=LIBXSMM_DIR");
    let folder = std::env::var("LIBXSMM_DIR").unwrap_or_else(|_| "/usr/lib".into());
    let archive = Path::new(&folder).join("libxsmm.a");
    // While the archive is absent this runs at every build, and so notices when it arrives.
    println!("cargo::rerun-if-changed={}", archive.display());
    if archive.exists() {
        println!("cargo::rustc-cfg=libxsmm");
        println!("cargo::rustc-link-search=native={folder}");
        println!("cargo::rustc-link-lib=static=xsmm");
        println!("cargo::rustc-link-lib=static=xsmmnoblas");
    }
}
