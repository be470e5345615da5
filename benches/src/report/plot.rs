//! Speed against size, as SVG. A plot has a panel for the GPU and one for a single CPU thread.

use std::collections::BTreeSet;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::prelude::*;

use super::Run;
use crate::Measurement;

pub(super) struct Plot {
    name: &'static str,
    pub title: &'static str,
    /// The part of a case's name that comes before the size.
    pub prefix: &'static str,
    size: &'static str,
    /// Which sizes lie on one curve.
    takes: fn(u64) -> bool,
}

pub(super) const PLOTS: [Plot; 5] = [
    Plot {
        name: "fft",
        title: "Complex f64 FFT",
        prefix: "fft/c2c/f64/",
        size: "length, a power of two",
        takes: u64::is_power_of_two,
    },
    Plot {
        name: "fft-primes",
        title: "Complex f64 FFT of a prime",
        prefix: "fft/c2c/f64/",
        size: "length",
        takes: |len| (2..=len.isqrt()).all(|factor| !len.is_multiple_of(factor)),
    },
    Plot {
        name: "gemm",
        title: "Batched f64 gemm",
        prefix: "blas/gemm/f64/",
        size: "matrix size",
        takes: |_| true,
    },
    Plot {
        name: "lu",
        title: "Batched f64 LU",
        prefix: "blas/getrf/f64/",
        size: "matrix size",
        takes: |_| true,
    },
    Plot {
        name: "spmv",
        title: "f64 SpMV, 7-point stencil",
        prefix: "sparse/spmv/f64/stencil7:",
        size: "side of the cubic grid",
        takes: |_| true,
    },
];

const PANEL: (u32, u32) = (480, 360);
/// Okabe and Ito's colours, which colour-blind readers can tell apart.
const OURS: RGBColor = RGBColor(0, 114, 178);
const PEERS: [RGBColor; 5] = [
    RGBColor(230, 159, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(213, 94, 0),
    RGBColor(0, 0, 0),
];

/// Cases in the order of their sizes.
type Points<'a> = Vec<(f64, &'a Measurement)>;

impl Plot {
    pub fn path(&self) -> String {
        format!("plots/{}.svg", self.name)
    }

    pub fn has_points(&self, runs: &[Run]) -> bool {
        !self.panels(runs).is_empty()
    }

    pub fn draw(&self, runs: &[Run]) -> Result<String> {
        let (panels, mut svg) = (self.panels(runs), String::new());
        let size = (PANEL.0 * panels.len() as u32, PANEL.1);
        let whole = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        whole.fill(&WHITE)?;
        for (area, (title, points)) in
            whole.split_evenly((1, panels.len())).into_iter().zip(&panels)
        {
            self.draw_panel(&area, title, points)?;
        }
        whole.present()?;
        drop(whole);
        Ok(svg)
    }

    fn panels<'a>(&self, runs: &'a [Run]) -> Vec<(&'a str, Points<'a>)> {
        let size = |result: &Measurement| {
            let size = result.case.strip_prefix(self.prefix)?.split('/').next()?.parse().ok()?;
            (self.takes)(size).then_some(size as f64)
        };
        let panel = |Run { title, results }: &'a Run| {
            let plotted =
                results.iter().filter(|result| result.device == "cuda" || result.threads == 1);
            let mut points =
                Points::from_iter(plotted.filter_map(|result| Some((size(result)?, result))));
            points.retain(|(_, result)| result.operations > 0.0);
            points.sort_by(|a, b| a.0.total_cmp(&b.0));
            (points.len() > 1).then_some((title.as_str(), points))
        };
        runs.iter().filter_map(panel).collect()
    }

    fn draw_panel(
        &self,
        area: &DrawingArea<SVGBackend, Shift>,
        run: &str,
        points: &Points,
    ) -> Result<()> {
        let line = |seconds: &dyn Fn(&Measurement) -> Option<f64>| {
            let speed = |result| Some(seconds(result)?.recip() * result.operations / 1e9);
            Vec::from_iter(points.iter().filter_map(|&(size, result)| Some((size, speed(result)?))))
        };
        let peers = BTreeSet::from_iter(points.iter().flat_map(|(_, result)| result.peers.keys()));
        let peers = peers.into_iter().zip(PEERS.into_iter().cycle()).map(|(peer, colour)| {
            (peer.as_str(), colour.stroke_width(1), line(&|result| result.peers.get(peer).copied()))
        });
        let ours = ("warpmath", OURS.stroke_width(3), line(&|result| Some(result.seconds)));
        let lines = Vec::from_iter([ours].into_iter().chain(peers));
        let fastest =
            lines.iter().flat_map(|line| &line.2).map(|point| point.1).fold(0.0, f64::max);
        let sizes = points[0].0 / 1.1..points[points.len() - 1].0 * 1.1;

        let mut chart = ChartBuilder::on(area)
            .caption(format!("{}: {run}", self.title), ("sans-serif", 18))
            .margin(12)
            .x_label_area_size(40)
            .y_label_area_size(56)
            .build_cartesian_2d(sizes.log_scale().base(2.0), 0.0..1.5 * fastest)?;
        let whole = |value: &f64| match value.log2().round() {
            power @ 17.0.. => format!("2^{power}"),
            _ => format!("{}", (value * 10.0).round() / 10.0),
        };
        (chart.configure_mesh().max_light_lines(0).bold_line_style(BLACK.mix(0.1)))
            .label_style(("sans-serif", 13))
            .x_label_formatter(&whole)
            .y_label_formatter(&whole)
            .x_desc(self.size)
            .y_desc("GFLOP/s")
            .draw()?;
        for (name, style, line) in lines {
            (chart.draw_series(LineSeries::new(line, style.filled()).point_size(2))?.label(name))
                .legend(move |(x, y)| PathElement::new([(x, y), (x + 18, y)], style));
        }
        (chart.configure_series_labels().position(SeriesLabelPosition::UpperLeft))
            .label_font(("sans-serif", 13))
            .draw()?;
        Ok(())
    }
}
