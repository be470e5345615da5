//! Draws lists of cases, and checks them on the devices that can afford them.

use warpmath_blas::device::AnyDevice;
use warpmath_test_support::{
    Random, RngExt, Target, assert_none_fails, catch_panic, hardware, seeded,
};

use super::{Case, Choice, Options, Routine, Trial, pick};

/// Sizes on both sides of each limit of a kernel that keeps a matrix in registers or in one block.
const SIZES: [usize; 21] =
    [0, 1, 2, 3, 4, 5, 7, 8, 12, 16, 17, 31, 32, 33, 40, 47, 64, 65, 100, 130, 301];

/// Checks every type with every option, and with every size, in random batches and layouts. A GPU
/// takes only `on_gpu` of these cases.
pub fn sweep(types: [Routine; 4], choices: &[Choice], on_gpu: usize) {
    let seed = format!("{:?}", types[0]).bytes().map(u64::from).sum();
    let (random, options, mut cases) = (&mut seeded(seed), Options::all(choices), vec![]);
    for (turn, routine) in types.into_iter().enumerate() {
        for &options in &options {
            let sizes = [(); 3].map(|()| random.random_range(2..14));
            cases.push(routine.case(&batch_for(random, 13), sizes).with(options).anyhow());
        }
        for size in SIZES.into_iter().filter(|&size| size <= 130 || turn % 3 == 0) {
            let mut other = || pick(random, &[size, size, 1, 3, size * 2 / 3, (size + 3).min(70)]);
            let sizes = [size, other(), other()];
            let case = routine.case(&batch_for(random, size), sizes).with(pick(random, &options));
            cases.push(if random.random_bool(0.3) { case } else { case.anyhow() });
        }
        // Dense batches that end within a warp, and within a block.
        let (count, size) = [(1003, 2), (1003, 3), (37, 8), (37, 5)][(turn + seed as usize) % 4];
        cases.push(routine.case(&[count], [size; 3]).with(pick(random, &options)));
        for sizes in [[3, 0, 2], [3, 2, 0]] {
            cases.push(routine.case(&[2], sizes).with(pick(random, &options)).anyhow());
        }
    }
    sample(cases, on_gpu);
}

/// A batch of up to two axes, with few matrices if they are large.
fn batch_for(random: &mut Random, size: usize) -> Vec<usize> {
    let batches: [&[usize]; 7] = [&[], &[1], &[3], &[2, 3], &[3, 1], &[37], &[5, 7]];
    let fits =
        |batch: &&[usize]| batch.iter().product::<usize>() <= (13_000 / (size + 8).pow(2)).max(1);
    pick(random, &Vec::from_iter(batches.into_iter().filter(fits))).to_vec()
}

/// Checks all `cases` on the CPU, and `on_gpu` of them, evenly spread, on a real GPU.
pub fn sample(cases: Vec<Case>, on_gpu: usize) {
    let cases =
        Vec::from_iter(cases.into_iter().zip(0..).map(|(case, seed)| Case { seed, ..case }));
    for dev in hardware() {
        if Target::of(&dev) == Target::Cpu || on_gpu >= cases.len() {
            check_on(&dev, &cases);
        } else {
            // Steps of the golden ratio fall in with no period of the list.
            let place = |turn| (turn as f64 * 0.618_034).fract() * cases.len() as f64;
            check_on(
                &dev,
                &Vec::from_iter((1..=on_gpu).map(|turn| cases[place(turn) as usize].clone())),
            );
        }
    }
}

/// Checks all `cases` on all hardware.
pub fn check(cases: impl IntoIterator<Item = Case>) {
    sample(cases.into_iter().collect(), usize::MAX);
}

/// Checks each case, and panics with those that fail.
pub fn check_on(dev: &AnyDevice, cases: &[Case]) {
    assert_none_fails(dev, 4, cases, |case| failure(dev, case));
}

fn failure(dev: &AnyDevice, case: &Case) -> Option<String> {
    let mut trial = Trial::new(dev, case);
    let problem = catch_panic(|| (case.routine.check)(&mut trial)).err()?;
    Some(format!("{problem}\n    {case:?}\n    {}", trial.drawn.join("; ")))
}
