//! The `export` command.

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use faultlens_core::format::{self, MatrixForm};
use faultlens_core::study::Study;
use faultlens_views::layout;

use super::options::create_keyword_parser;
use crate::store;

#[derive(clap::Args)]
pub struct Args {
    /// A case or a study: a directory, a zip, or loose files
    #[arg(default_value = "faultlens-out", value_name = "CASE|STUDY")]
    case: Vec<PathBuf>,
    /// A new directory; or a new .zip; or a new .json, for the mutation-testing report schema
    #[arg(long)]
    out: PathBuf,
    /// How kills and coverage are laid out
    #[arg(long, default_value_t, value_parser = create_keyword_parser::<MatrixForm>(MatrixForm::WORDS))]
    form: MatrixForm,
    /// Gzip each table
    #[arg(long)]
    gzip: bool,
    /// Leave out all source text: files, mutants' snippets and conditions
    #[arg(long)]
    no_source: bool,
}

pub fn run(args: Args) -> Result<()> {
    ensure!(
        !args.out.exists(),
        "{} exists already; give --out a new name",
        args.out.display()
    );
    let files = store::import_files(&args.case)?;
    let (mut cases, mut study) = (Vec::new(), Study::default());
    let is_study = Study::is_study(&files);
    if is_study {
        let files = files.get_subtree(&layout::find_root(&files)?);
        study = Study::read(&files)?;
        for directory in files.find_case_directories() {
            cases.extend(layout::read_versions(&files, directory, !args.no_source)?);
        }
    } else {
        let case = store::read_case_from_files(&files, &args.case)?;
        cases.push((String::new(), case));
        cases.extend(store::read_earlier_versions(&files)?);
        for (_, case) in cases.iter_mut().filter(|_| args.no_source) {
            *case = std::mem::take(case).without_source();
        }
    }
    let outputs = cases.iter().flat_map(|(directory, case)| {
        let outputs = case.outputs(args.form).into_iter();
        outputs.map(|output| output.into_directory(directory))
    });
    let outputs: Vec<_> = outputs
        .chain(study.write_ranks())
        .map(|file| {
            if args.gzip && file.path.ends_with(".csv") {
                file.into_gzipped()
            } else {
                file
            }
        })
        .collect();
    let create_file = |bytes: Vec<u8>| store::file::create_file(&args.out, &bytes);
    let extension = args
        .out
        .extension()
        .map(|text| text.to_string_lossy().to_lowercase());
    let write_result = match extension.as_deref() {
        Some("zip") => format::create_zip(&outputs)
            .and_then(create_file)
            .map_err(Into::into),
        Some("json") => match &cases[..] {
            [(_, case), others @ ..] if others.is_empty() || !is_study => {
                (case.to_mutation_report()?.to_bytes().and_then(create_file)).map_err(Into::into)
            }
            _ => bail!("a mutation-testing report holds one case; name one of the study's"),
        },
        _ => store::replace_files(&args.out, &outputs, &[]),
    };
    write_result.with_context(|| format!("cannot write {}", args.out.display()))
}
