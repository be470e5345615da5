//! Wrong calls are clear errors, and write nothing.

mod signatures;

use signatures::{BATCH, Placement, Signature};
use warpmath_blas::device::{AnyDevice, Cpu, Device, ErrorKind, Result};
use warpmath_blas::{Group, axpy, dot, gels, gemm, gemm_grouped, getrf, nrm2, orgqr};
use warpmath_test_support::{assert_error, devices, gpu};

impl Signature {
    fn on<'a>(&self, dev: &'a AnyDevice) -> Vec<Placement<'a>> {
        self.arguments.iter().map(|(_, shape)| (dev, shape.clone())).collect()
    }

    /// `shape` without its axes, and with each axis that must match another made longer or 1.
    fn wrong_versions_of(&self, shape: &[usize]) -> Vec<Vec<usize>> {
        let lengths = Vec::from_iter(self.arguments.iter().flat_map(|(_, shape)| shape));
        let mut versions = vec![vec![]];
        for (axis, len) in shape.iter().enumerate() {
            if lengths.iter().filter(|&&other| other == len).count() > 1 {
                let wrong: &[usize] = if *len == BATCH { &[7] } else { &[7, 1] };
                versions.extend(
                    wrong.iter().map(|&len| [&shape[..axis], &[len], &shape[axis + 1..]].concat()),
                );
            }
        }
        versions
    }

    /// Checks that the call is refused with a message that names one of the `suspects`.
    fn assert_refused(
        &self,
        dev: &AnyDevice,
        placements: &[Placement],
        kind: ErrorKind,
        suspects: &[&str],
    ) {
        let shapes = Vec::from_iter(placements.iter().map(|(_, shape)| shape));
        let call = format!("{} of {shapes:?} on {}", self.routine, dev.info().name);
        let (Err(error), is_untouched) = (self.call)(dev, placements) else {
            panic!("{call} succeeded")
        };
        let message = error.to_string();
        assert_eq!(error.kind(), kind, "{call}: {message}");
        assert!(message.starts_with(&format!("{}: ", self.routine)), "{call}: {message}");
        assert!(
            suspects.iter().any(|name| message.contains(&format!("`{name}`"))),
            "{call}: {message}"
        );
        assert!(message.contains("expected"), "{call}: {message}");
        assert!(is_untouched, "{call} wrote before it failed");
    }
}

#[test]
fn the_calls_that_the_wrong_ones_are_made_from_are_right() {
    let cpu = &Cpu::new().to_any();
    for signature in signatures::all() {
        (signature.call)(cpu, &signature.on(cpu)).0.unwrap();
    }
}

#[test]
fn every_routine_refuses_each_mismatched_axis() {
    for dev in &devices() {
        for signature in signatures::all() {
            // If two shapes disagree, either may be blamed.
            let names = Vec::from_iter(signature.arguments.iter().map(|(name, _)| *name));
            for (place, (_, shape)) in signature.arguments.iter().enumerate() {
                for wrong in signature.wrong_versions_of(shape) {
                    let mut placements = signature.on(dev);
                    placements[place].1 = wrong;
                    signature.assert_refused(dev, &placements, ErrorKind::Shape, &names);
                }
            }
        }
    }
}

#[test]
#[ignore = "needs the emulator, or a GPU"]
fn every_routine_refuses_each_argument_on_another_device() {
    let gpu = &gpu().expect("set WARPMATH_DEVICE=emulator");
    let cpu = &Cpu::new().to_any();
    for (dev, other) in [(cpu, gpu), (gpu, cpu)] {
        for signature in signatures::all() {
            for (place, (name, _)) in signature.arguments.iter().enumerate() {
                let mut placements = signature.on(dev);
                placements[place].0 = other;
                signature.assert_refused(dev, &placements, ErrorKind::WrongDevice, &[name]);
            }
        }
    }
}

#[test]
fn every_routine_takes_an_empty_batch() {
    for dev in &devices() {
        for signature in
            signatures::all().iter().filter(|signature| signature.arguments[0].1[0] == BATCH)
        {
            let mut placements = signature.on(dev);
            placements.iter_mut().for_each(|(_, shape)| shape[0] = 0);
            (signature.call)(dev, &placements).0.unwrap();
        }
    }
}

#[test]
fn a_message_gives_the_shape_and_what_was_expected() -> Result<()> {
    for dev in &devices() {
        let mut c = dev.full([2, 3, 4], 7.0)?;
        let mut refused = |a: &[usize], b: &[usize], words| {
            let [a, b] = [a, b].map(|shape| dev.zeros::<f64>(shape).unwrap());
            assert_error(gemm(dev, 1.0, &a, &b, 0.0, &mut c), ErrorKind::Shape, words);
        };
        refused(&[3, 5], &[6, 4], &["gemm", "`b`", "[6, 4]", "[.., 5, _]"]);
        refused(&[3, 5], &[5, 5], &["`c`", "[2, 3, 4]", "[.., 3, 5]"]);
        refused(&[3, 3, 5], &[5, 4], &["`a`", "[3]", "[2]"]);
        refused(&[5], &[5, 4], &["`a`", "[5]"]);
        assert_eq!(c.to_vec()?, [7.0; 24]);
    }
    Ok(())
}

#[test]
fn shapes_that_agree_may_still_be_wrong() -> Result<()> {
    for dev in &devices() {
        let zeros = |shape: &[usize]| dev.zeros::<f64>(shape).unwrap();
        let refused =
            |outcome: Result<()>, words: &[&str]| assert_error(outcome, ErrorKind::Shape, words);
        // Outputs do not broadcast.
        refused(axpy(dev, 1.0, &zeros(&[2, 3]), &mut zeros(&[1, 3])), &["axpy: "]);
        refused(
            getrf(dev, &mut zeros(&[2, 3, 3]), &mut dev.zeros([1, 3])?, &mut dev.zeros(2)?),
            &["getrf: ", "`pivots`"],
        );
        // A returned value has no room for a batch.
        refused(dot(dev, &zeros(&[2, 3]), &zeros(&[2, 3])).map(drop), &["dot: ", "`x`", "[2, 3]"]);
        refused(nrm2(dev, &zeros(&[2, 3])).map(drop), &["nrm2: ", "`x`", "[2, 3]"]);
        // Neither may be wide.
        refused(
            gels(dev, &mut zeros(&[3, 5]), &mut zeros(&[3, 1]), &mut dev.zeros([])?),
            &["gels: ", "`a`", "[3, 5]"],
        );
        refused(
            orgqr(dev, &zeros(&[3, 3]), &zeros(&[3]), &mut zeros(&[3, 4])),
            &["orgqr: ", "`q`", "[3, 4]"],
        );
    }
    Ok(())
}

#[test]
fn one_wrong_group_stops_them_all() -> Result<()> {
    for dev in &devices() {
        let (a, mut first, mut second) =
            (dev.full([3, 3], 1.0)?, dev.full([3, 3], 7.0)?, dev.full([3, 3], 7.0)?);
        let mut wrong = vec![(dev.full([4, 3], 1.0)?, ErrorKind::Shape)];
        if let Some(gpu) = gpu() {
            let other = if dev.as_cuda().is_some() { Cpu::new().to_any() } else { gpu };
            wrong.push((other.full([3, 3], 1.0)?, ErrorKind::WrongDevice));
        }
        for (b, kind) in wrong {
            let groups = &mut [
                Group::<f64, f64>::new(1.0, &a, &a, 0.0, &mut first),
                Group::new(1.0, &a, &b, 0.0, &mut second),
            ];
            assert_error(gemm_grouped(dev, groups), kind, &["gemm_grouped, group 1: ", "`b`"]);
        }
        assert_eq!([first.to_vec()?, second.to_vec()?], [[7.0; 9]; 2]);
    }
    Ok(())
}
