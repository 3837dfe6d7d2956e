//! The `sample` command.

use std::path::PathBuf;

use anyhow::Result;
use faultlens_core::study::{SamplingPlan, SamplingPoint, run_sampling};

use super::chart;
use super::options::{RankingOptions, parse_fraction};
use crate::{store, terminal};

/// The model of the SIMFL paper's own studies.
pub const PAPER_MODEL: &str = "pm-add-f";

#[derive(clap::Args)]
pub struct Args {
    /// A study, or one case
    #[arg(default_value = "faultlens-out")]
    study: PathBuf,
    /// A SIMFL model, or combined
    #[arg(long, default_value = PAPER_MODEL)]
    technique: String,
    /// Shares of all mutants to sample
    #[arg(long, value_delimiter = ',', value_parser = parse_fraction, default_values_t = SamplingPlan::default().rates)]
    rates: Vec<f64>,
    /// Numbers of mutants to sample from each function
    #[arg(long, value_delimiter = ',', value_name = "COUNTS", default_values_t = SamplingPlan::default().per_function)]
    per_function: Vec<u32>,
    /// Samples for each setting
    #[arg(long, value_name = "N", default_value_t = SamplingPlan::default().repeats)]
    repeats: u32,
    /// Also draw the curves of all faults together
    #[arg(long, value_name = "FILE.svg", value_parser = chart::parse_path)]
    chart: Option<PathBuf>,
    #[command(flatten)]
    options: RankingOptions,
}

pub fn run(args: Args) -> Result<()> {
    chart::check_replaceable(args.chart.as_deref())?;
    // Freeing the study would take 10% of the run time, and the process is about to end.
    let study = std::mem::ManuallyDrop::new(store::read_study(&args.study)?);
    let plan = SamplingPlan {
        rates: args.rates,
        per_function: args.per_function,
        repeats: args.repeats,
    };
    let sampling = run_sampling(
        &study,
        &args.options.to_query(&args.technique),
        &plan,
        &terminal::AnalysisProgress::start(),
    )?;
    let table = sampling.to_table();
    terminal::print_table(&table, args.options.format)?;
    let Some(path) = args.chart else {
        return Ok(());
    };
    let points = sampling.compute_points(&sampling.faults);
    let charts = SamplingPoint::to_charts(&points, sampling.faults.len(), plan.repeats);
    let notes = [vec![format!("{}.", table.title)], table.notes].concat();
    chart::write_charts(&path, &charts, &notes)
}
