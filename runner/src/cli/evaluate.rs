//! The `evaluate` command.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use faultlens_core::presentation::{
    build_earlier_versions_table, build_flex_ablation_table, build_flex_overhead_table,
};
use faultlens_core::study::{evaluate, measure_granularity};
use faultlens_core::table::TableFormat;

use super::chart;
use super::options::RankingOptions;
use super::sample::PAPER_MODEL;
use crate::{store, terminal};

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
enum TableKind {
    /// acc@n, wasted effort, MAP and the sum of ranks, by project
    #[default]
    Summary,
    /// Each fault's rank
    PerFault,
    /// Bootstrap confidence intervals
    Intervals,
    /// A paired test against the baseline, with its effect size
    Comparison,
    /// Where ranks.csv differs from the computed ranks
    Disagreements,
    /// Each fault against the kill matrices of earlier versions
    Earlier,
    /// How many functions the failing tests reach
    Granularity,
    /// FLEX with one setting changed at a time
    Ablations,
    /// FLEX's cost in test executions
    Overhead,
}

#[derive(clap::Args)]
pub struct Args {
    /// A directory or zip of <project>/<fault>/ cases, or a ranks.csv
    study: PathBuf,
    /// May be repeated [default: the papers' techniques that the study allows, and those supplied]
    #[arg(long, value_delimiter = ',')]
    technique: Vec<String>,
    /// Which table to print
    #[arg(long, value_enum, default_value_t)]
    table: TableKind,
    /// The same as --table per-fault
    #[arg(long, conflicts_with = "table")]
    per_fault: bool,
    /// The technique that improvements and comparisons are measured against
    #[arg(long, value_name = "TECHNIQUE")]
    baseline: Option<String>,
    /// Also draw the first two techniques against each other [default: SIMFL and FLUCCS], or
    /// the box plots of --table granularity
    #[arg(long, value_name = "FILE.svg", value_parser = chart::parse_path)]
    chart: Option<PathBuf>,
    #[command(flatten)]
    options: RankingOptions,
}

pub fn run(args: Args) -> Result<()> {
    chart::check_replaceable(args.chart.as_deref())?;
    let (study, format, baseline) = (
        store::read_study(&args.study)?,
        args.options.format,
        args.baseline.as_deref(),
    );
    let progress = terminal::AnalysisProgress::start();
    let create_single_query = |default| {
        ensure!(
            args.technique.len() < 2,
            "this table takes at most one --technique"
        );
        Ok(args
            .options
            .to_query(args.technique.first().map_or(default, String::as_str)))
    };
    let has_chart = !matches!(
        args.table,
        TableKind::Earlier | TableKind::Ablations | TableKind::Overhead
    );
    ensure!(has_chart || args.chart.is_none(), "this table has no chart");
    let (mut disagreements, mut figure) = (None, None);
    let table = match if args.per_fault {
        TableKind::PerFault
    } else {
        args.table
    } {
        TableKind::Earlier => {
            build_earlier_versions_table(&study, &create_single_query(PAPER_MODEL)?, &progress)?
        }
        TableKind::Granularity => {
            let granularity =
                measure_granularity(&study, &create_single_query(PAPER_MODEL)?, &progress)?;
            let charts = granularity.to_box_plots().map(|boxes| boxes.to_chart());
            figure = Some(Ok((charts.into(), Vec::new())));
            granularity.to_table()
        }
        TableKind::Ablations => {
            build_flex_ablation_table(&study, &create_single_query("ochiai")?, &progress)?
        }
        TableKind::Overhead => {
            build_flex_overhead_table(&study, &create_single_query("ochiai")?, &progress)?
        }
        kind => {
            let mut names = args.technique.clone();
            names.extend(args.baseline.clone().filter(|_| !args.technique.is_empty()));
            let query = args.options.to_query("");
            let evaluation = evaluate(&study, &names, &query, &progress)?;
            disagreements = Some(evaluation.to_disagreement_table())
                .filter(|table| kind != TableKind::Disagreements && !table.rows.is_empty());
            figure = args
                .chart
                .is_some()
                .then(|| chart::create_scatter_charts(&evaluation, &args.technique));
            match kind {
                TableKind::PerFault => evaluation.to_per_fault_table(),
                TableKind::Intervals => evaluation.to_interval_table(query.settings.seed),
                TableKind::Comparison => evaluation.to_comparison_table(baseline)?,
                TableKind::Disagreements => evaluation.to_disagreement_table(),
                _ => evaluation.to_summary_table(baseline)?,
            }
        }
    };
    drop(progress);
    terminal::print_table(&table, format)?;
    match (disagreements, format) {
        (None, _) => {}
        // A second table would corrupt machine-readable output.
        (Some(table), TableFormat::Csv | TableFormat::Json) => {
            eprint!("{}", table.render(TableFormat::Text))
        }
        (Some(table), _) => terminal::print_output(&format!("\n{}", table.render(format)))?,
    }
    match args.chart.zip(figure) {
        Some((path, figure)) => {
            figure.and_then(|(charts, notes)| chart::write_charts(&path, &charts, &notes))
        }
        None => Ok(()),
    }
}
