//! The `study add` command.

use std::path::PathBuf;

use anyhow::Result;
use faultlens_engine::{AddFaultOptions, add_fault};

use super::locate::FlexArgs;
use super::project::ProjectOptions;
use crate::host::create_host;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Revert a fix, and add the resulting fault to a study
    Add(Args),
}

#[derive(clap::Args)]
pub struct Args {
    /// The study's directory
    study: PathBuf,
    /// The commit that fixed the fault, or a file with that patch. The checkout must have the fix
    #[arg(long, value_name = "REV|PATCH")]
    fix: String,
    /// The project's directory
    #[arg(long, default_value = ".")]
    dir: PathBuf,
    /// The project's name in the study [default: its directory's]
    #[arg(long, value_name = "NAME")]
    project: Option<String>,
    /// The fault's name [default: the commit's or the patch's]
    #[arg(long, value_name = "NAME")]
    name: Option<String>,
    /// Keep only this fraction of the mutants
    #[arg(long, value_name = "RATE")]
    sample: Option<f64>,
    #[command(flatten)]
    flex: FlexArgs,
    #[command(flatten)]
    options: ProjectOptions,
}

pub fn run(Command::Add(args): Command) -> Result<()> {
    let mut target = args.options.resolve_target(&args.dir, Some(args.study))?;
    target.config.sample = args.sample.or(target.config.sample);
    let options = AddFaultOptions {
        fix: args.fix,
        project_name: args.project,
        fault_name: args.name,
        flex: args.flex.into(),
    };
    let fault = add_fault(&create_host(None), &target, &options)?;
    for location in &fault.locations {
        eprintln!("Faulty: {location}");
    }
    eprintln!("Wrote {}", fault.case_directory.display());
    Ok(())
}
