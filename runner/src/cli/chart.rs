//! The `--chart` option of `evaluate` and `sample`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use faultlens_core::chart::{Chart, render_figure};
use faultlens_core::presentation::select_default_pair;
use faultlens_core::study::Evaluation;

use crate::store::file::FileKind;

/// Requires the .svg extension, so that a mistyped argument cannot name a study's own file.
pub fn parse_path(text: &str) -> Result<PathBuf, &'static str> {
    let is_svg = text.to_ascii_lowercase().ends_with(".svg");
    is_svg
        .then(|| text.into())
        .ok_or("a chart is an SVG file, so its name must end in .svg")
}

/// The charts and their notes, for the first two techniques in `requested`, or the default two.
pub fn create_scatter_charts(
    evaluation: &Evaluation,
    requested: &[String],
) -> Result<(Vec<Chart>, Vec<String>)> {
    let ranked = evaluation
        .series
        .iter()
        .filter(|series| !series.fault_ranks.is_empty());
    let ids: Vec<_> = ranked.map(|series| series.id.as_str()).collect();
    let [x, y] = match requested {
        [x, y, ..] => [x.as_str(), y],
        _ => select_default_pair(&ids)
            .context("a chart needs two techniques; give --technique twice")?,
    };
    let (x, y) = (evaluation.find(x)?, evaluation.find(y)?);
    let scatter = x.to_scatter(y);
    ensure!(
        !scatter.pairs.is_empty(),
        "there is no chart: {} and {} have no fault in common",
        x.id,
        y.id
    );
    Ok((
        scatter.to_charts().into(),
        vec![evaluation.describe_comparison(x, y)],
    ))
}

pub fn check_replaceable(path: Option<&Path>) -> Result<()> {
    path.map_or(Ok(()), |path| FileKind::Chart.check_replaceable(path))
}

pub fn write_charts(path: &Path, charts: &[Chart], notes: &[String]) -> Result<()> {
    FileKind::Chart.write(path, render_figure(charts, notes).as_bytes())
}
