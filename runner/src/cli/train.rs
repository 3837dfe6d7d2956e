//! The `train` command.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::builder::PossibleValuesParser;
use faultlens_core::format::{CasePart, name};
use faultlens_core::technique::simfl::{self, Filters};
use faultlens_core::{Analysis, Case, Level, Query, Settings, limits};

use super::options::create_keyword_parser;
use crate::{store, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// A case's directory
    #[arg(default_value = "faultlens-out")]
    case: PathBuf,
    /// A model to train; may be repeated
    #[arg(long, value_name = "T", value_delimiter = ',', default_values = simfl::SAVEABLE_MODELS, value_parser = PossibleValuesParser::new(simfl::SAVEABLE_MODELS))]
    technique: Vec<String>,
    /// What it will rank
    #[arg(long, default_value_t, value_parser = create_keyword_parser::<Level>(Level::WORDS))]
    level: Level,
    /// Seeds the MLP
    #[arg(long, default_value_t, value_name = "N")]
    seed: u64,
    /// Count only kills by a failed check
    #[arg(long)]
    checks_only: bool,
    /// Drop mutants that another mutant subsumes
    #[arg(long)]
    subsumption: bool,
}

pub fn run(args: Args) -> Result<()> {
    let directory = &args.case;
    let files = store::list_files(&[directory])?;
    ensure!(
        directory.is_dir() && files.find_case_directories() == [""],
        "{} is not a case's directory, which models are saved in; `faultlens export` makes one",
        directory.display()
    );
    // The previous file is only a cache, so one that cannot be read is replaced.
    let previous = Case::read_parts(&files, &[CasePart::Models]);
    let mut models = previous.map_or(Vec::new(), |previous| previous.models);
    let analysis = Analysis::new(Case {
        models: models.clone(),
        ..Case::read_parts(&files, &[CasePart::Reference, CasePart::Failing])?
    });
    let filters = Filters {
        checks_only: args.checks_only,
        subsumption: args.subsumption,
    };
    let query = Query {
        level: args.level,
        settings: Settings {
            seed: args.seed,
            filters,
            ..Settings::default()
        },
        ..Query::default()
    };
    for technique in &args.technique {
        let trained =
            analysis.inquire(&query, &terminal::AnalysisProgress::start(), |inquiry| {
                simfl::train_saved_models(inquiry, technique)
            })?;
        models.retain(|previous| (&previous.technique, previous.level) != (technique, args.level));
        models.extend(trained);
    }
    let weight_count: u64 = models.iter().map(|model| model.weights.len() as u64).sum();
    ensure!(
        weight_count <= limits::MAX_MODEL_WEIGHTS,
        "the models have {weight_count} weights in all, and {} holds up to {}",
        name::MODELS,
        limits::MAX_MODEL_WEIGHTS
    );
    let case = Case {
        models,
        ..Case::default()
    };
    store::write_part(directory, &case, CasePart::Models)?;
    Ok(terminal::print_output(&format!(
        "Saved {} at {} level in {}\n",
        args.technique.join(" and "),
        args.level,
        directory.join(name::MODELS).display()
    ))?)
}
