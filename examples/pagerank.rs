//! Computes the PageRank of a graph by power iteration. An entry at `(i, j)` is a link from `i` to
//! `j`.
//!
//! `cargo run --release --example pagerank [-- GRAPH.mtx[.gz]]`

use std::process::ExitCode;

use warpmath::elementwise::{Reduce, map, reduce, sum, update};
use warpmath::prelude::*;
use warpmath::sparse::{Csr, Matrix};
use warpmath::{Error, ErrorKind, Result};

const DAMPING: f64 = 0.85;
const TOLERANCE: f64 = 1e-12;
/// The graph to rank if no file is named. Node 6 links to nothing.
const SMALL_WEB: &str = "%%MatrixMarket matrix coordinate pattern general
6 6 9\n1 2\n1 3\n2 3\n3 1\n4 3\n4 5\n5 3\n5 4\n5 6";

fn main() -> ExitCode {
    run()
        .inspect_err(|cause| eprintln!("pagerank: {cause}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run() -> Result<()> {
    let mut links = match std::env::args_os().nth(1) {
        Some(path) => Csr::<f64>::read_matrix_market(path)?,
        None => Csr::read_matrix_market_from(SMALL_WEB.as_bytes())?,
    };
    let [nodes, columns] = links.shape();
    if nodes != columns || nodes == 0 {
        let cause = format!("the matrix is {nodes} x {columns}; expected a square one with a node");
        return Err(Error::new(ErrorKind::Shape, cause));
    }
    links.values_mut().fill(1.0);
    let ranks = pagerank(&AnyDevice::auto()?, &links)?;

    let mut best = Vec::from_iter(ranks.iter().enumerate());
    best.sort_by(|a, b| b.1.total_cmp(a.1));
    best.iter().take(5).for_each(|(node, rank)| println!("node {:>8}: {rank:.6}", node + 1));
    assert!(change_on_the_host(&links, &ranks) < 10.0 * TOLERANCE);
    Ok(())
}

fn pagerank(dev: &AnyDevice, links: &Csr<f64>) -> Result<Vec<f64>> {
    let (a, nodes) = (Matrix::new(dev, links)?, links.shape()[0]);
    let [mut degrees, mut shares, mut next] =
        [dev.zeros(nodes)?, dev.zeros(nodes)?, dev.zeros(nodes)?];
    let (mut ranks, mut dangling) = (dev.full(nodes, 1.0 / nodes as f64)?, dev.zeros::<f64>([])?);
    a.spmv(1.0, &dev.full(nodes, 1.0)?, 0.0, &mut degrees)?;
    loop {
        map(dev, (&ranks, &degrees), &mut shares, |(rank, degree)| rank / degree.max(1.0))?;
        a.spmv_transposed(DAMPING, &shares, 0.0, &mut next)?;
        // A dangling node, which has no links, shares its rank among all nodes.
        reduce(dev, Reduce::Sum, &[0], (&ranks, &degrees), &mut dangling, |(rank, degree)| {
            degree.eq(0.0).select(rank, 0.0)
        })?;
        update(dev, &dangling, &mut next, |dangling, linked| {
            linked + (DAMPING * dangling + (1.0 - DAMPING)) / nodes as f64
        })?;
        std::mem::swap(&mut ranks, &mut next);
        if sum(dev, (&ranks, &next), |(new, old)| (new - old).abs())? < TOLERANCE {
            return ranks.to_vec();
        }
    }
}

/// Takes one more step in plain loops, and returns how far it moves the ranks.
fn change_on_the_host(links: &Csr<f64>, ranks: &[f64]) -> f64 {
    let degree = |node: usize| (links.row_starts()[node + 1] - links.row_starts()[node]) as f64;
    let dangling: f64 =
        (0..ranks.len()).filter(|&node| degree(node) == 0.0).map(|node| ranks[node]).sum();
    let mut next = vec![(DAMPING * dangling + 1.0 - DAMPING) / ranks.len() as f64; ranks.len()];
    links.triplets().for_each(|(from, to, _)| next[to] += DAMPING * ranks[from] / degree(from));
    next.iter().zip(ranks).map(|(new, old)| (new - old).abs()).sum()
}
