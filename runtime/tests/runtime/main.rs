//! The parts of the runtime that need no device. The others are tested in `device/tests`.

use std::error::Error as _;
use std::io;

use warpmath_runtime::{
    Backend, ElementType, Error, ErrorExt, ErrorKind, RawView, Result, broadcasts_to, common_shape,
    error, error_kind, for_scalar, memory,
};

#[test]
fn context_goes_before_the_message_and_keeps_the_rest() {
    let error = error!(Singular, "no pivot").with_index(&[2, 0]);
    let error = error.context(format_args!("solve: ")).context(format_args!("on rank {}, ", 3));
    assert_eq!(error.to_string(), "on rank 3, solve: no pivot");
    assert_eq!(format!("{error:?}"), "Singular: on rank 3, solve: no pivot");
    assert_eq!((error.kind(), error.index()), (ErrorKind::Singular, Some(&[2, 0][..])));
    assert!(error.source().is_none());
}

#[test]
fn a_detail_is_found_only_by_its_own_type() {
    let error = error!(NotConverged, "stopped").with_detail(7u8).context(format_args!("cg: "));
    assert_eq!((error.detail::<u8>(), error.detail::<u16>()), (Some(&7), None));
    assert_eq!(error.index(), None);
}

#[test]
fn an_io_error_is_the_source() {
    let cause = io::Error::new(io::ErrorKind::StorageFull, "no room");
    let error = Error::new(ErrorKind::Io, cause).context(format_args!("a.mtx: "));
    assert_eq!(error.to_string(), "a.mtx: no room");
    let source = error.source().and_then(|source| source.downcast_ref::<io::Error>());
    assert_eq!(source.map(io::Error::kind), Some(io::ErrorKind::StorageFull));
}

#[test]
fn the_numbers_of_the_kinds_never_change() {
    let kinds = (1..).map_while(error_kind).map(|kind| format!("{}={kind:?}", kind as u32));
    assert_eq!(
        Vec::from_iter(kinds).join(" "),
        "1=Shape 2=InvalidArgument 3=WrongDevice 4=Unavailable 5=OutOfMemory 6=TooLarge \
         7=Singular 8=NotConverged 9=Parse 10=Io 11=Backend 12=DeviceLost"
    );
    assert_eq!(error_kind(0), None);
}

#[test]
fn shapes_broadcast_by_numpys_rules() {
    assert_eq!(common_shape([&[8, 1, 6, 1][..], &[7, 1, 5], &[]]), [8, 7, 6, 5]);
    assert_eq!(common_shape([&[1, 0][..], &[0, 1]]), [0, 0]);
    assert_eq!(common_shape([&[3][..], &[2, 4]]), [2, 3]);
    assert!(broadcasts_to(&[1, 3], &[4, 2, 3]) && broadcasts_to(&[], &[0]));
    assert!(!broadcasts_to(&[2, 4], &[2, 3]) && !broadcasts_to(&[1, 3], &[3]));
}

#[test]
fn for_scalar_names_the_type_that_a_value_stands_for() {
    use ElementType::*;
    for element in [F32, F64, ComplexF32, ComplexF64] {
        assert_eq!(for_scalar!(element, S => ElementType::of::<S>()), element);
        let parts = for_scalar!(element, T, COMPLEX => (ElementType::of::<T>(), COMPLEX));
        assert_eq!(parts, (element.real(), element.parts() == 2));
    }
}

#[test]
fn one_result_is_fetched_or_its_error_returned() -> Result<()> {
    let (host, seven) = (Backend::host(), RawView::of_slice(&[7i64]).reshape(&[])?);
    assert_eq!(host.fetch_one::<i64>("test", |mut to| host.copy("test", &seven, &mut to))?, 7);
    let failed = host.fetch_one::<i64>("test", |_| Err(error!(Shape, "planted")));
    assert_eq!(failed.unwrap_err().to_string(), "planted");
    Ok(())
}

#[test]
fn shrinking_keeps_the_values_and_no_spare_room() {
    for len in [0, 1, 1000] {
        let mut values = Vec::with_capacity(5000);
        values.extend(0..len);
        memory::shrink(&mut values);
        assert_eq!((values.capacity(), values), (len, Vec::from_iter(0..len)));
    }
}
