//! Options that `mutate`, `locate` and `replay` share.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use faultlens_adapter::config::Config;
use faultlens_engine::Target;

const DEFAULT_CASE_DIRECTORY: &str = "faultlens-out";

#[derive(clap::Args)]
pub struct ProjectOptions {
    /// A shell command that builds the project [default: found from its build files]
    #[arg(long, value_name = "CMD")]
    build: Option<String>,
    /// Test scripts, relative to the project; exit 0 passes. May be repeated
    #[arg(long, value_name = "GLOB")]
    tests: Vec<String>,
    /// Names of tests not to run, such as very slow ones. May be repeated
    #[arg(long, value_name = "GLOB")]
    skip_tests: Vec<String>,
    /// The project's language [default: found from its files]
    #[arg(long)]
    language: Option<String>,
    /// Tests to run at a time [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<usize>,
    /// How long one test may take on the unchanged program [default: 60]
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<f64>,
    /// Run mutants unconfined. They can then harm any file or process that you can
    #[arg(long)]
    no_sandbox: bool,
}

impl ProjectOptions {
    /// Combines these options with the faultlens.toml of the project in `directory`.
    pub fn resolve_target(
        self,
        directory: &Path,
        case_directory: Option<PathBuf>,
    ) -> Result<Target> {
        let project = directory
            .canonicalize()
            .with_context(|| format!("cannot open {}", directory.display()))?;
        ensure!(
            project.is_dir(),
            "{} is not a directory; name the project's directory",
            directory.display()
        );
        let file_config = Config::load(&project)?;
        let case_directory = case_directory
            .or(file_config.out.as_ref().map(|out| directory.join(out)))
            .unwrap_or(DEFAULT_CASE_DIRECTORY.into());
        let config = Config {
            build: self.build.or(file_config.build),
            tests: if self.tests.is_empty() {
                file_config.tests
            } else {
                self.tests
            },
            skip_tests: [file_config.skip_tests, self.skip_tests].concat(),
            language: self.language.or(file_config.language),
            jobs: self.jobs.or(file_config.jobs),
            timeout: self.timeout.or(file_config.timeout),
            no_sandbox: self.no_sandbox,
            ..file_config
        };
        Ok(Target {
            project_directory: project,
            config,
            output_directory: case_directory.clone(),
            case_directory,
        })
    }
}
