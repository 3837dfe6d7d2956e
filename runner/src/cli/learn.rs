//! The `learn` command.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use faultlens_core::technique::learning::Models;
use faultlens_core::{Evidence, Query, Settings};

use super::options::create_keyword_parser;
use crate::store::file::FileKind;
use crate::{store, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Directories or zips of <project>/<fault>/ cases, each with its faults.csv
    #[arg(required = true)]
    study: Vec<PathBuf>,
    /// The file to write, for --model
    #[arg(long, value_name = "FILE", default_value = "faultlens-model.toml")]
    out: PathBuf,
    /// Seeds the genetic programming
    #[arg(long, default_value_t, value_name = "N")]
    seed: u64,
    /// Evidence not to learn from; may be repeated
    #[arg(long, value_name = "EVIDENCE", value_delimiter = ',', value_parser = create_keyword_parser::<Evidence>(Evidence::WORDS))]
    without: Vec<Evidence>,
}

pub fn read_models(path: &str) -> Result<Models> {
    Ok(Models::parse(path, &fs::read_to_string(path)?)?)
}

pub fn run(
    Args {
        study,
        out,
        seed,
        without,
    }: Args,
) -> Result<()> {
    FileKind::Model.check_replaceable(&out)?;
    let studies = study
        .iter()
        .map(|path| store::read_study(path))
        .collect::<Result<Vec<_>>>()?;
    let query = Query {
        settings: Settings {
            seed,
            without,
            ..Settings::default()
        },
        ..Query::default()
    };
    let models = Models::train(&studies, &query, &terminal::AnalysisProgress::start())?;
    FileKind::Model.write(&out, models.to_toml().as_bytes())?;
    let counts = [
        (
            "combined",
            models.combined.map(|model| model.trained_on.count_faults()),
        ),
        (
            "fluccs",
            models.fluccs.map(|model| model.trained_on.count_faults()),
        ),
    ];
    for (technique, count) in counts {
        terminal::print_note(&match count {
            Some(count) => format!("trained {technique} on {count} faults"),
            None => format!("{technique} keeps its shipped model, since no fault has its input"),
        });
    }
    terminal::print_note(&format!("use it with --model {}", out.display()));
    Ok(())
}
