//! The `locate` command.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use faultlens_adapter::git;
use faultlens_core::table::TableFormat;
use faultlens_core::{Analysis, Level, Query, technique};
use faultlens_engine::{FlexOptions, locate};

use super::options::{create_keyword_parser, to_deadline};
use super::project::ProjectOptions;
use super::{ci, rank};
use crate::host::create_host;
use crate::terminal;

const PRINTED_ROW_COUNT: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// The project's directory
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The case to write, or add to [default: faultlens-out]
    #[arg(long, value_name = "CASE")]
    out: Option<PathBuf>,
    /// Start no variant after this long, such as 30s. Coverage is always recorded
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration, conflicts_with = "record_all")]
    budget: Option<Duration>,
    /// What to rank
    #[arg(long, default_value_t, value_parser = create_keyword_parser::<Level>(Level::WORDS))]
    level: Level,
    /// How to print the ranking
    #[arg(long, default_value_t, value_parser = create_keyword_parser::<TableFormat>(TableFormat::WORDS))]
    format: TableFormat,
    #[command(flatten)]
    flex: FlexArgs,
    #[command(flatten)]
    files: ci::CiOutputs,
    #[command(flatten)]
    options: ProjectOptions,
}

#[derive(clap::Args, Clone, Copy)]
pub struct FlexArgs {
    /// Stop no variant early and compare whole traces, so that every FLEX setting can be tried later
    #[arg(long)]
    record_all: bool,
    /// Record coverage, but force no conditions
    #[arg(long, conflicts_with = "record_all")]
    no_flex: bool,
}

impl From<FlexArgs> for FlexOptions {
    fn from(
        FlexArgs {
            record_all,
            no_flex,
        }: FlexArgs,
    ) -> Self {
        Self {
            record_all,
            no_flex,
            deadline: None,
        }
    }
}

pub fn run(args: Args) -> Result<()> {
    let target = args.options.resolve_target(&args.dir, args.out)?;
    (args.files).check_writable(std::slice::from_ref(&target.case_directory))?;
    let deadline = to_deadline(args.budget);
    let options = FlexOptions {
        deadline,
        ..args.flex.into()
    };
    let case = locate(
        &create_host(deadline),
        &target,
        options,
        terminal::print_preliminary_ranking,
    )?;
    eprintln!("Wrote {}", target.case_directory.display());
    if case.kills.is_none() && git::find_head_commit(&target.project_directory).is_some() {
        terminal::print_note(
            "there is no kill matrix, so SIMFL is not used. `faultlens mutate --last-green` makes one \
             from the last commit on which these tests pass; then run `faultlens rank`.",
        );
    }
    rank::print_ranking(
        &Analysis::new(case),
        &Query {
            level: args.level,
            ..Query::of(technique::DEFAULT_TECHNIQUE)
        },
        PRINTED_ROW_COUNT,
        args.format,
        &args.files.with_origin(&args.dir),
    )
}
