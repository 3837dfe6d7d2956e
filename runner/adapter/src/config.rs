//! faultlens.toml: how to build and test a project. Options on the command line override it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use faultlens_sandbox::Quota;
use serde::{Deserialize, Deserializer, Serialize};

pub const FILE_NAME: &str = "faultlens.toml";

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Config {
    pub language: Option<String>,
    /// A shell command, run from the root of the copy.
    pub build: Option<String>,
    /// Globs of test scripts.
    #[serde(deserialize_with = "deserialize_one_or_many")]
    pub tests: Vec<String>,
    #[serde(rename = "test")]
    pub table: Vec<ConfiguredTest>,
    /// Globs of the names of tests not to run.
    #[serde(deserialize_with = "deserialize_one_or_many")]
    pub skip_tests: Vec<String>,
    /// Treat each of a C project's test programs as one test, even if its cases can be run separately.
    pub whole_programs: bool,
    /// Globs of the files to rank. They override the heuristics for what is test, vendored or generated code.
    #[serde(deserialize_with = "deserialize_one_or_many")]
    pub include: Vec<String>,
    #[serde(deserialize_with = "deserialize_one_or_many")]
    pub exclude: Vec<String>,
    /// The class path of a Java project's tests, in place of Maven's.
    #[serde(deserialize_with = "deserialize_one_or_many")]
    pub class_path: Vec<String>,
    /// Added to the environment of builds and tests.
    pub env: BTreeMap<String, String>,
    pub out: Option<PathBuf>,
    pub jobs: Option<usize>,
    pub sample: Option<f64>,
    pub sampling: Option<Sampling>,
    pub seed: Option<u64>,
    /// Seconds that one test may take on the unchanged program.
    pub timeout: Option<f64>,
    pub limits: Quota,
    /// Set only on the command line, so that an untrusted project cannot disable the sandbox.
    #[serde(skip)]
    pub no_sandbox: bool,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Sampling {
    /// Each mutant has the same probability, and its id alone decides whether it is sampled.
    #[default]
    Uniform,
    /// Prefer mutants that can affect few tests, which are the most informative and the cheapest.
    Specific,
}

/// A test given as a command, its input, and what is expected of it.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ConfiguredTest {
    pub name: Option<String>,
    /// A shell command.
    pub run: String,
    pub input: Option<String>,
    pub output: Option<String>,
    #[serde(default)]
    pub exit: i32,
}

impl Config {
    pub fn load(project: &Path) -> Result<Self> {
        let path = project.join(FILE_NAME);
        if !path.exists() {
            return Ok(Self::default());
        }
        let describe_error = || format!("cannot read {}", path.display());
        toml::from_str(&fs::read_to_string(&path).with_context(describe_error)?)
            .with_context(describe_error)
    }

    pub fn validate(&self) -> Result<()> {
        ensure!(
            self.jobs.is_none_or(|jobs| (1..=1024).contains(&jobs)),
            "jobs must be from 1 to 1024"
        );
        ensure!(
            self.sample.is_none_or(|rate| rate > 0.0 && rate <= 1.0),
            "the sample rate must be above 0 and at most 1, such as 0.25"
        );
        ensure!(
            self.timeout
                .is_none_or(|seconds| seconds > 0.0 && seconds <= 86_400.0),
            "the timeout must be above 0 and at most 86400 seconds"
        );
        Ok(())
    }

    /// An environment variable as builds and tests see it.
    pub fn get_variable(&self, name: &str) -> Option<String> {
        let configured = self.env.get(name).cloned();
        configured.or_else(|| std::env::var(name).ok())
    }

    pub fn get_core_count(&self) -> usize {
        self.jobs
            .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, usize::from))
    }

    /// Without a sandbox all tests share one copy of the project, so they run sequentially.
    pub fn jobs(&self) -> usize {
        if self.no_sandbox {
            1
        } else {
            self.get_core_count()
        }
    }

    pub fn timeout(&self) -> Duration {
        Duration::from_secs_f64(self.timeout.unwrap_or(60.0))
    }
}

fn deserialize_one_or_many<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a glob or a list of globs")]
    enum Globs {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Globs::deserialize(input)? {
        Globs::One(glob) => vec![glob],
        Globs::Many(globs) => globs,
    })
}
