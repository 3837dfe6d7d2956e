//! `mutate --slurm`: the shards as a job array, and a job that merges them.

use std::ffi::OsString;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::terminal;

/// Inside the case. Readers ignore it, as it starts with a dot.
const SHARDS_DIRECTORY: &str = ".shards";
/// Holds an array task's index. The task runs the submitter's command line, passed as arguments
/// and never as script text.
const TASK_VARIABLE: &str = "FAULTLENS_SLURM_TASK";

/// A task that fails is requeued at most twice, and resumes from its journal.
const SHARD_SCRIPT: &str = r#"#!/bin/sh
FAULTLENS_SLURM_TASK=$SLURM_ARRAY_TASK_ID "$@" && exit
[ "${SLURM_RESTART_COUNT:-0}" -ge 2 ] || scontrol requeue "${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID"
exit 1
"#;
const MERGE_SCRIPT: &str = r#"#!/bin/sh
directory=$1
shift
"$@" && rm -r "$directory"
"#;

#[derive(clap::Args)]
pub struct SlurmOptions {
    /// Submit N shards to Slurm, and a job that merges them
    #[arg(long = "slurm", value_name = "N", help_heading = "Slurm", conflicts_with_all = ["shard", "budget", "faulty"], value_parser = clap::value_parser!(u16).range(1..))]
    pub shards: Option<u16>,
    /// An option for sbatch, such as --sbatch=--time=2:00:00; may be repeated
    #[arg(
        long,
        value_name = "OPTION",
        help_heading = "Slurm",
        requires = "shards",
        allow_hyphen_values = true
    )]
    sbatch: Vec<String>,
}

/// The shard that this process is to run, if it is a task of the array.
pub fn get_task_index() -> Option<usize> {
    std::env::var(TASK_VARIABLE).ok()?.parse().ok()
}

pub fn get_shard_directory(case: &Path, shard: usize) -> PathBuf {
    case.join(SHARDS_DIRECTORY).join(shard.to_string())
}

impl SlurmOptions {
    pub fn submit(&self, case: &Path, shard_count: usize) -> Result<()> {
        let directory = case.join(SHARDS_DIRECTORY);
        fs::create_dir_all(&directory)
            .with_context(|| format!("cannot create {}", directory.display()))?;
        // The merge job removes this directory.
        for entry in fs::read_dir(&directory)? {
            let path = entry?.path();
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            ensure!(
                name == "merge.log" || name.trim_end_matches(".log").parse::<u16>().is_ok(),
                "{} was not written by Faultlens, and would be removed; move it",
                path.display()
            );
        }
        // In the name of a job's log, % starts a placeholder.
        let format_log_option = |name| {
            format!(
                "--output={}/{name}.log",
                directory.to_string_lossy().replace('%', "%%")
            )
        };
        let program = OsString::from(std::env::current_exe()?);

        let options = [
            format!("--array=1-{shard_count}"),
            "--requeue".into(),
            "--open-mode=append".into(),
            format_log_option("%a"),
        ];
        let command = [program.clone()]
            .into_iter()
            .chain(std::env::args_os().skip(1));
        let array = self.run_sbatch(&options, SHARD_SCRIPT, command)?;

        let options = [
            format!("--dependency=afterok:{array}"),
            "--kill-on-invalid-dep=yes".into(),
            format_log_option("merge"),
        ];
        let command = [
            directory.clone().into(),
            program,
            "merge".into(),
            "--out".into(),
            case.into(),
            "--".into(),
        ];
        let shard_directories =
            (1..=shard_count).map(|shard| get_shard_directory(case, shard).into());
        let merge = self.run_sbatch(
            &options,
            MERGE_SCRIPT,
            command.into_iter().chain(shard_directories),
        )?;
        eprintln!(
            "Job {array} runs the shards, and then job {merge} writes {}. Until then, leave the project as it is; the logs are in {}",
            case.display(),
            directory.display()
        );
        Ok(terminal::print_output(&format!("{merge}\n"))?)
    }

    /// Returns the job's id.
    fn run_sbatch(
        &self,
        options: &[String],
        script: &str,
        arguments: impl Iterator<Item = OsString>,
    ) -> Result<String> {
        let mut file = tempfile::NamedTempFile::new()?;
        file.write_all(script.as_bytes())?;
        let output = Command::new("sbatch")
            .args(["--parsable", "--job-name=faultlens"])
            .args(&self.sbatch)
            .args(options)
            .arg(file.path())
            .args(arguments)
            .stderr(Stdio::inherit())
            .output()
            .context("cannot start sbatch. Run this on a machine that can submit to Slurm")?;
        ensure!(output.status.success(), "Slurm refused the job");
        // With several clusters, the cluster's name follows.
        let stdout = String::from_utf8_lossy(&output.stdout);
        Ok(stdout.trim().split(';').next().unwrap_or_default().into())
    }
}
