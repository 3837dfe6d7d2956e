//! Files for a CI job, which `rank` and `locate` write beside what they print.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use faultlens_core::table::TableFormat;
use faultlens_core::{Analysis, Level, Query, Ranking, Silent};

use super::repository_paths::RepositoryPaths;
use crate::store::file::{self, FileKind};

/// Code hosts limit the size of both files.
const MAX_ROWS: usize = 100;

#[derive(clap::Args)]
#[group(id = "ci")]
pub struct CiOutputs {
    /// Write the printed rows as SARIF too
    #[arg(long, value_name = "FILE", help_heading = "CI")]
    sarif: Option<PathBuf>,
    /// Append them as Markdown, such as to $GITHUB_STEP_SUMMARY
    #[arg(long, value_name = "FILE", help_heading = "CI")]
    summary: Option<PathBuf>,
    /// The project's directory, or the case's first path.
    #[arg(skip)]
    origin: PathBuf,
}

impl CiOutputs {
    pub fn with_origin(self, origin: &Path) -> Self {
        Self {
            origin: origin.into(),
            ..self
        }
    }

    /// Refuses paths that would damage one of `inputs`, or another file of the user's.
    pub fn check_writable(&self, inputs: &[PathBuf]) -> Result<()> {
        if let Some(path) = &self.sarif {
            FileKind::Sarif.check_replaceable(path)?;
        }
        (self.summary.iter()).try_for_each(|path| file::check_appendable(path, inputs))
    }

    pub fn write(
        &self,
        analysis: &Analysis,
        query: &Query,
        ranking: &Ranking,
        count: usize,
    ) -> Result<()> {
        let count = count.min(MAX_ROWS);
        if let Some(path) = &self.sarif {
            ensure!(
                (analysis.case().failing_version()).is_none_or(|version| version.stale.is_none()),
                "the project's sources have changed since this failure was recorded, so SARIF would mark the wrong lines; run `faultlens locate`, or give --recorded"
            );
            let by_line = Query {
                level: Level::Line,
                ..query.clone()
            };
            let lines =
                (ranking.level() != Level::Line).then(|| analysis.rank(&by_line, &Silent).ok());
            let paths = RepositoryPaths::new(&self.origin);
            let resolve_path = |path: &str| paths.resolve(analysis.case(), path);
            let log = ranking.to_sarif(count, lines.flatten().as_ref(), &resolve_path);
            FileKind::Sarif.write(path, log.as_bytes())?;
        }
        if let Some(path) = &self.summary {
            let mut table = ranking.to_explained_table(count, true);
            table.notes.extend(ranking.notes.iter().cloned());
            let text = table.render(TableFormat::Markdown) + "\n";
            file::append_to_file(path, text.as_bytes())
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(())
    }
}
