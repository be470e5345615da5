//! `.npy` files, against the bytes that NumPy writes.

use std::fs;

use warpmath::ndarray::array;
use warpmath::{Array, AsView, Complex32, Cpu, Device, Element, ErrorKind, Result, bf16, npy};
use warpmath_test_support::{RngExt, assert_error, devices, seeded};

/// A file of version 1, padded as NumPy pads it.
fn file(header: &str, data: &[u8]) -> Vec<u8> {
    let len = (header.len() + 11).next_multiple_of(64) - 11;
    let padded = format!("{header:len$}\n");
    [
        b"\x93NUMPY\x01\x00",
        &(padded.len() as u16).to_le_bytes()[..],
        padded.as_bytes(),
        data,
    ]
    .concat()
}

fn header(code: &str, is_fortran: &str, shape: &str) -> String {
    format!("{{'descr': '{code}', 'fortran_order': {is_fortran}, 'shape': {shape}, }}")
}

fn load<T: Element>(dev: &impl Device, bytes: &[u8]) -> Result<Array<T>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, bytes).unwrap();
    npy::load(dev, &file)
}

#[test]
fn both_memory_orders_and_both_byte_orders_read_alike() -> Result<()> {
    for dev in &devices() {
        for (is_fortran, stored) in [
            ("False", [1, 2, 3, 4, 5, 600]),
            ("True", [1, 4, 2, 5, 3, 600]),
        ] {
            for (code, bytes) in [
                ("<i2", stored.map(i16::to_le_bytes)),
                (">i2", stored.map(i16::to_be_bytes)),
            ] {
                let read = load::<i16>(
                    dev,
                    &file(&header(code, is_fortran, "(2, 3)"), bytes.as_flattened()),
                )?;
                assert_eq!(
                    read.to_ndarray()?,
                    array![[1, 2, 3], [4, 5, 600]].into_dyn()
                );
            }
        }
        let parts = [1.5, -2.0].map(f32::to_be_bytes);
        assert_eq!(
            load::<Complex32>(
                dev,
                &file(&header(">c8", "False", "()"), parts.as_flattened())
            )?
            .item()?,
            Complex32::new(1.5, -2.0)
        );
        assert_eq!(
            load::<u8>(dev, &file(&header("|b1", "False", "(2,)"), &[1, 0]))?.to_vec()?,
            [1, 0]
        );
        assert_eq!(
            load::<f64>(dev, &file(&header("<f8", "True", "(0, 3)"), &[]))?.shape(),
            [0, 3]
        );
    }
    Ok(())
}

#[test]
fn a_saved_view_has_numpys_bytes_and_a_failure_keeps_the_old_file() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("a.npy");
    let expected = file(
        "{'descr': '<u2', 'fortran_order': False, 'shape': (2, 2)}",
        &[1, 0, 3, 0, 2, 0, 4, 0],
    );
    for dev in &devices() {
        let long = dev.upload(&Vec::from_iter((0..700_000).map(f64::from)))?;
        npy::save(path, &long)?;
        assert!(npy::load::<f64>(dev, path)?.to_vec()? == long.to_vec()?);
        npy::save(
            path,
            &dev.upload(&array![[1u16, 2], [3, 4]])?
                .as_view()
                .permute(&[1, 0])?,
        )?;
        assert_eq!(fs::read(path).unwrap(), expected);
    }
    assert_error(
        npy::save(path, &[bf16::ONE]),
        ErrorKind::InvalidArgument,
        &["a.npy", "bf16"],
    );
    assert_error(
        npy::save(path.join("b.npy"), &[1.0]),
        ErrorKind::Io,
        &["b.npy"],
    );
    assert_eq!(
        (
            fs::read(path).unwrap(),
            fs::read_dir(&folder).unwrap().count()
        ),
        (expected, 1)
    );
    Ok(())
}

#[test]
fn a_bad_file_gets_an_error_that_names_the_cause() {
    let plain = |code, shape| file(&header(code, "False", shape), &[0; 16]);
    let nested = format!("{}{}", "(".repeat(4000), ")".repeat(4000));
    for (bytes, kind, cause) in [
        (
            plain("<f4", "(4,)"),
            ErrorKind::InvalidArgument,
            "holds f32",
        ),
        (plain("|O", "(2,)"), ErrorKind::Parse, "its type"),
        (plain("<f8", "(3,)"), ErrorKind::Parse, "cut short"),
        (
            plain("<f8", "(1000000, 1000000)"),
            ErrorKind::Parse,
            "cut short",
        ),
        (plain("<f8", "(-1,)"), ErrorKind::Parse, "damaged"),
        (
            plain("<f8", "(4294967296, 4294967296)"),
            ErrorKind::TooLarge,
            "npy::load",
        ),
        (plain("<f8", &nested), ErrorKind::Parse, "brackets"),
        (
            b"\x93NUMPY\x02\x00\xff\xff\xff\xff{".to_vec(),
            ErrorKind::Parse,
            "header is cut short",
        ),
        (b"PK\x03\x04".to_vec(), ErrorKind::Parse, ".npz"),
        (Vec::new(), ErrorKind::Parse, "does not start"),
    ] {
        assert_error(load::<f64>(&Cpu::new(), &bytes), kind, &[cause]);
    }
}

#[test]
fn a_damaged_header_is_an_error_or_reads_the_stored_values() {
    let (random, clean) = (
        &mut seeded(1),
        file(&header("|u1", "False", "(2, 3)"), &[7; 6]),
    );
    for _ in 0..2000 {
        let mut bytes = clean.clone();
        bytes[random.random_range(0..72)] = random.random_range(0..140);
        if let Ok(read) = load::<u8>(&Cpu::new(), &bytes) {
            assert!(
                read.len() <= 6 && read.to_vec().unwrap().iter().all(|&value| value == 7),
                "{}",
                bytes.escape_ascii()
            );
        }
    }
}
