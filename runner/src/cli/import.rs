//! The `import` command.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use faultlens_core::format::{GeneratedFile, MatrixForm, name};
use faultlens_core::{Case, Study};

use crate::{store, terminal};

#[derive(clap::Args)]
pub struct Args {
    /// Files, directories or zips by other tools, or spreadsheets. A tree of many faults makes a study
    #[arg(required = true)]
    path: Vec<PathBuf>,
    /// A new or empty directory
    #[arg(long, value_name = "CASE", default_value = "faultlens-out")]
    out: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    let is_empty = !args.out.exists()
        || args
            .out
            .read_dir()
            .is_ok_and(|mut entries| entries.next().is_none());
    ensure!(
        is_empty,
        "{} is not empty; give --out a new directory, and name the old one as a PATH to add to it",
        args.out.display()
    );
    let files = store::list_study_files(&args.path)?;
    let write_outputs = |outputs: &[GeneratedFile], description: String| -> Result<()> {
        store::replace_files(&args.out, outputs, &[])
            .with_context(|| format!("cannot write {}", args.out.display()))?;
        terminal::print_note(&format!("wrote {description} to {}", args.out.display()));
        Ok(())
    };
    if !Study::is_study(&files) {
        let case = store::read_case_from_files(&files, &args.path)?;
        let earlier_versions = store::read_earlier_versions(&files)?;
        let outputs = list_outputs(&case, &earlier_versions);
        return write_outputs(&outputs, describe_contents(&case));
    }
    let study = Study::read(&files)?;
    let cases = study.map_faults(
        "reading",
        &terminal::AnalysisProgress::start(),
        |_, fault, _| fault.load_case(),
    )?;
    let earlier_versions = (study.faults.iter())
        .map(|fault| store::list_earlier_versions(fault))
        .collect::<Result<Vec<_>>>()?;
    let mut outputs = Vec::from_iter(study.write_ranks());
    for ((fault, case), earlier_versions) in study.faults.iter().zip(&cases).zip(&earlier_versions)
    {
        let project = Some(fault.name.project.as_str())
            .filter(|project_name| !project_name.is_empty())
            .unwrap_or("project");
        outputs.extend(
            list_outputs(case, earlier_versions)
                .into_iter()
                .map(|output| output.into_directory(&format!("{project}/{}", fault.name.fault))),
        );
    }
    write_outputs(
        &outputs,
        format!(
            "a study of {} faults and {} supplied ranks",
            cases.len(),
            study.supplied.len()
        ),
    )
}

fn list_outputs<'a>(
    case: &'a Case,
    earlier_versions: &'a [(String, Case)],
) -> Vec<GeneratedFile<'a>> {
    let mut outputs = case.outputs(MatrixForm::List);
    for (directory, version) in earlier_versions {
        let version_outputs = version.outputs(MatrixForm::List).into_iter();
        outputs.extend(version_outputs.map(|output| output.into_directory(directory)));
    }
    outputs
}

fn describe_contents(case: &Case) -> String {
    let mut parts = Vec::new();
    parts.extend(case.kills.iter().map(|kills| {
        format!(
            "{} mutants by {} tests",
            kills.mutants.len(),
            kills.tests.len()
        )
    }));
    parts.extend(case.coverage.iter().map(|coverage| {
        format!(
            "coverage of {} lines by {} tests",
            coverage.lines.len(),
            coverage.tests.len()
        )
    }));
    parts.extend(
        case.outcomes
            .iter()
            .map(|tests| format!("{} outcomes", tests.len())),
    );
    parts.extend((!case.scores.is_empty()).then(|| format!("{} scores", case.scores.len())));
    parts.extend((!case.faults.is_empty()).then(|| name::FAULTS.into()));
    format!("a case ({})", parts.join(", "))
}
