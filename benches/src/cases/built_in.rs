//! The cases that a prefix stands for.

use crate::{Arena, matrices};

const GPU: &str = include_str!("built_in/gpu.txt");
const ONE_THREAD: &str = include_str!("built_in/one_thread.txt");
const SEVERAL_THREADS: &str = include_str!("built_in/several_threads.txt");

/// The built-in cases under `name` if it is a prefix of some or `all`, and else `name` itself.
///
/// A CPU takes the cases for other threads if there are none for its own.
pub fn expand<'a>(arena: &Arena, name: &'a str) -> Vec<&'a str> {
    let lists = match (arena.cuda_stream(), arena.threads) {
        (Some(_), _) => [GPU, ""],
        (None, 1) => [ONE_THREAD, SEVERAL_THREADS],
        (None, _) => [SEVERAL_THREADS, ONE_THREAD],
    };
    let prefix = name.trim_end_matches('/');
    let is_under = |case: &&str| {
        prefix == "all" || case.strip_prefix(prefix).is_some_and(|rest| rest.starts_with('/'))
    };
    let found = lists.map(|list| list.lines().filter(is_under).collect::<Vec<_>>());
    match found.into_iter().find(|cases| !cases.is_empty()) {
        Some(cases) => cases.into_iter().filter(|case| has_its_file(case)).collect(),
        None => vec![name],
    }
}

/// The files are not in the repository.
fn has_its_file(case: &str) -> bool {
    let is_there =
        case.split_once("/file:").is_none_or(|(_, path)| matrices::located(path).exists());
    if !is_there {
        eprintln!("{case} is left out, because its file is missing");
    }
    is_there
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use anyhow::Result;
    use warpmath::Cpu;

    use super::*;

    #[test]
    fn a_prefix_stands_for_the_cases_of_the_arena() -> Result<()> {
        let [one, two] = [1, 2].map(|threads| Arena::new(Cpu::new().into(), Some(threads)));
        let (one, two) = (one?, two?);
        assert_eq!(expand(&one, "rand/normal"), ["rand/normal/f64/4096"]);
        assert_eq!(expand(&two, "rand/normal/f64/"), ["rand/normal/f64/16777216"]);
        assert_eq!(expand(&two, "fft/dct2/f64"), ["fft/dct2/f64/4096/1"]);
        assert_eq!(expand(&two, "fft/c2c/f64/10"), ["fft/c2c/f64/10"]);
        Ok(())
    }

    #[test]
    fn a_case_without_its_file_is_left_out() {
        assert!(!has_its_file("sparse/spmv/f64/file:absent.mtx"));
        assert!(has_its_file("sparse/spmv/f64/file:Cargo.toml"));
    }

    #[test]
    fn no_list_has_a_case_twice() {
        for list in [GPU, ONE_THREAD, SEVERAL_THREADS] {
            let mut seen = HashSet::new();
            list.lines().for_each(|case| assert!(seen.insert(case), "{case}"));
        }
    }
}
