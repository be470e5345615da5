//! Links LIBXSMM if it is installed, since Debian ships it only as a static library, and notes the
//! versions that only a build knows.

use std::error::Error;
use std::path::Path;
use std::process::Command;

fn main() -> Result<(), Box<dyn Error>> {
    let rustc =
        String::from_utf8(Command::new(std::env::var("RUSTC")?).arg("-V").output()?.stdout)?;
    println!("cargo::rustc-env=RUSTC_VERSION={}", rustc.split(' ').nth(1).unwrap_or_default());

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
        let header =
            std::fs::read_to_string(Path::new(&folder).join("../include/libxsmm_version.h"));
        let version = header.iter().find_map(|header| header.split('"').nth(1));
        println!("cargo::rustc-env=LIBXSMM_VERSION={}", version.unwrap_or_default());
    }
    Ok(())
}
