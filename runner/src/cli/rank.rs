//! The `rank` command.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use faultlens_core::case::{Staleness, Suite};
use faultlens_core::format::junit;
use faultlens_core::table::TableFormat;
use faultlens_core::{Analysis, Observed, Query, technique};

use super::ci;
use super::options::RankingOptions;
use crate::{store, terminal};

/// As many rows as fit on a screen.
const DEFAULT_ROW_COUNT: usize = 20;

/// The arguments that select a case and a ranking of it.
#[derive(clap::Args)]
pub struct RankingArgs {
    /// A directory, a zip, or loose files
    #[arg(default_value = "faultlens-out")]
    case: Vec<PathBuf>,
    /// Such as soft, pm-add-f, ochiai or flex-ochiai
    #[arg(long, default_value = technique::DEFAULT_TECHNIQUE)]
    technique: String,
    /// A failing test, in place of tests.csv; may be repeated. All other tests pass
    #[arg(long, value_name = "TEST", allow_hyphen_values = true)]
    failing: Vec<String>,
    /// JUnit XML reports, in place of tests.csv
    #[arg(long, value_name = "FILE", num_args = 1.., conflicts_with = "failing")]
    junit: Vec<PathBuf>,
    /// Use the failure that the case records, even if it has been fixed or its sources have changed
    #[arg(long)]
    recorded: bool,
    #[command(flatten)]
    pub options: RankingOptions,
}

#[derive(clap::Args)]
pub struct Args {
    /// Print only the first N candidates [default: 20 in a table, otherwise all]
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    #[command(flatten)]
    subject: RankingArgs,
    #[command(flatten)]
    files: ci::CiOutputs,
}

impl RankingArgs {
    pub fn load_analysis(&self) -> Result<(Arc<Analysis>, Query)> {
        let observed = read_observed_outcomes(self)?;
        let mut case = store::read_case(&self.case)?;
        if self.recorded {
            let versions = case
                .manifest
                .iter_mut()
                .flat_map(|manifest| &mut manifest.failing);
            versions.for_each(|version| version.stale = None);
        } else {
            store::project::update_staleness(&mut case, &self.case);
        }
        let analysis = Arc::new(Analysis::new(case)).select_evidence(&observed);
        let staleness = analysis
            .case()
            .failing_version()
            .and_then(|version| version.stale);
        ensure!(
            matches!(staleness, None | Some(Staleness::Edited)),
            "the failure that the case records has been fixed: its tests no longer failed in a later run. Run `faultlens locate` when a test fails, or give --recorded to rank the earlier failure."
        );
        let level = self
            .options
            .level
            .unwrap_or_else(|| analysis.get_default_level());
        let query = Query {
            observed,
            level,
            ..self.options.to_query(&self.technique)
        };
        Ok((analysis, query))
    }
}

pub fn run(args: Args) -> Result<()> {
    let inputs = [&args.subject.case[..], &args.subject.junit].concat();
    args.files.check_writable(&inputs)?;
    let (analysis, query) = args.subject.load_analysis()?;
    // Freeing a large case takes 5% of the run time, and the process is about to end.
    let analysis = std::mem::ManuallyDrop::new(analysis);
    let format = args.subject.options.format;
    print_ranking(
        &analysis,
        &query,
        args.top.unwrap_or(if format == TableFormat::Text {
            DEFAULT_ROW_COUNT
        } else {
            usize::MAX
        }),
        format,
        &args.files.with_origin(&args.subject.case[0]),
    )
}

/// Prints the first `row_count` rows of a ranking, and its notes.
pub fn print_ranking(
    analysis: &Analysis,
    query: &Query,
    row_count: usize,
    format: TableFormat,
    files: &ci::CiOutputs,
) -> Result<()> {
    let mut ranking = analysis.rank(query, &terminal::AnalysisProgress::start())?;
    if let Some(commits @ 1..) = analysis
        .case()
        .failing_version()
        .and_then(|version| version.ahead)
    {
        let plural = if commits == 1 { "" } else { "s" };
        ranking.notes.push(format!(
            "The kill matrix is {commits} commit{plural} old. Line numbers are those of the current sources."
        ));
    }
    files.write(analysis, query, &ranking, row_count)?;
    ranking
        .notes
        .iter()
        .for_each(|text| terminal::print_note(text));
    // Other programs rely on the CSV's columns.
    let mut table = match format {
        TableFormat::Csv => ranking.to_table(row_count),
        _ => ranking.to_explained_table(row_count, format != TableFormat::Json),
    };
    if (analysis.case().failing_version()).is_some_and(|version| version.stale.is_some()) {
        table.title += ", for an earlier version of the sources";
    }
    Ok(terminal::print_table(&table, format)?)
}

fn read_observed_outcomes(args: &RankingArgs) -> Result<Observed> {
    if !args.failing.is_empty() {
        return Ok(Observed::Failing(args.failing.clone()));
    }
    let mut tests = Suite::default();
    for path in &args.junit {
        let name = path.display().to_string();
        junit::read(
            &name,
            &mut File::open(path).context(name.clone())?,
            &mut tests,
        )?;
    }
    Ok(if args.junit.is_empty() {
        Observed::InCase
    } else {
        Observed::Run(tests.into())
    })
}
