//! The guard pages that the suites run with catch a planted overrun of every kind of memory.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use warpmath_runtime::{Backend, ElementType, Purpose, RawArray};

const SEGMENTATION_FAULT: i32 = 11;

/// Reads entry `index` of so many values of `f32`, in a `Vec`, an array or a workspace.
fn read(kind: &str, len: usize, index: isize) {
    let purpose = if kind == "workspace" { Purpose::Workspace } else { Purpose::Zeros };
    let array = RawArray::new("read", Backend::host(), ElementType::F32, &[len], purpose).unwrap();
    let values = vec![0f32; len];
    let first = if kind == "vec" { values.as_ptr() } else { array.view().origin::<f32>().add(0) };
    // SAFETY: none if the index is outside. That is the planted fault, in a process of its own.
    unsafe { first.wrapping_offset(index).read_volatile() };
}

#[test]
fn one_entry_beyond_either_end_is_a_fault() {
    if let Ok(case) = std::env::var("WARPMATH_TEST_OVERRUN") {
        let words = Vec::from_iter(case.split(' '));
        return read(words[0], words[1].parse().unwrap(), words[2].parse().unwrap());
    }
    // Workspaces are whole cache lines.
    for (kind, len) in [("vec", 3), ("array", 3), ("array", 1_000_001), ("workspace", 48)] {
        for (side, inside, outside) in [("start", 0, -1), ("end", len - 1, len)] {
            let [inside, outside] = [inside, outside].map(|index| {
                Command::new(std::env::current_exe().unwrap())
                    .args(["--exact", "guard_pages::one_entry_beyond_either_end_is_a_fault"])
                    .env("WARPMATH_GUARD_PAGES", side)
                    .env("WARPMATH_TEST_OVERRUN", format!("{kind} {len} {index}"))
                    .output()
                    .unwrap()
                    .status
            });
            assert!(inside.success(), "{kind} of {len}, at its {side}");
            assert_eq!(
                outside.signal(),
                Some(SEGMENTATION_FAULT),
                "{kind} of {len}, at its {side}"
            );
        }
    }
}
