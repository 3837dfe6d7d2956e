//! The `mutate` command.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use faultlens_adapter::config::Sampling;
use faultlens_core::format::CasePart;
use faultlens_engine::{MutateOptions, Shard, mutate};

use super::options::to_deadline;
use super::project::ProjectOptions;
use super::slurm::{self, SlurmOptions};
use crate::host::create_host;
use crate::store;

#[derive(clap::Args)]
pub struct Args {
    /// The project's directory
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The case to write [default: faultlens-out]
    #[arg(long, value_name = "CASE")]
    out: Option<PathBuf>,
    /// Keep only this fraction of the mutants
    #[arg(long, value_name = "RATE")]
    sample: Option<f64>,
    /// How the sample is drawn [default: uniform]
    #[arg(long, value_enum, value_name = "RULE")]
    sampling: Option<SamplingArg>,
    /// Seeds the sample [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Run only the Kth of N parts of the mutants; `merge` joins the parts
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    /// Run the most useful mutants first, and start none after this long, such as 10m
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration, conflicts_with_all = ["shard", "plain"])]
    budget: Option<Duration>,
    /// Mutate the failing program, and write the change matrix for Metallaxis and MUSE
    #[arg(long)]
    faulty: bool,
    /// Mutate an earlier git revision, under today's tests
    #[arg(long, value_name = "REV", conflicts_with = "faulty")]
    revision: Option<String>,
    /// Mutate the last commit on which the failing tests pass, only where they reach
    #[arg(long, conflicts_with_all = ["faulty", "revision"])]
    last_green: bool,
    /// Edit, build and run every test for each mutant. It is slow, and gives the same matrix
    #[arg(long)]
    plain: bool,
    /// Run every cell, and reuse none from an earlier run
    #[arg(long)]
    fresh: bool,
    #[command(flatten)]
    slurm: SlurmOptions,
    #[command(flatten)]
    options: ProjectOptions,
}

pub fn run(args: Args) -> Result<()> {
    let mut target = args.options.resolve_target(&args.dir, args.out)?;
    target.config.sample = args.sample.or(target.config.sample);
    target.config.sampling = args.sampling.map(Into::into).or(target.config.sampling);
    target.config.seed = args.seed.or(target.config.seed);
    let mut options = MutateOptions {
        shard: args.shard,
        deadline: to_deadline(args.budget),
        faulty: args.faulty,
        revision: args.revision,
        last_green: args.last_green,
        rebuild_per_mutant: args.plain,
        fresh: args.fresh,
    };
    if let Some(count) = args.slurm.shards.map(usize::from) {
        let Some(index) = slurm::get_task_index() else {
            target.config.validate()?;
            store::check_replaceable(&target.case_directory, CasePart::Reference)?;
            return args
                .slurm
                .submit(&std::path::absolute(target.case_directory)?, count);
        };
        target.case_directory = slurm::get_shard_directory(&target.output_directory, index);
        options.shard = Some(Shard { index, count });
    }
    eprintln!(
        "{}",
        mutate(&create_host(options.deadline), &target, &options)?
    );
    Ok(())
}

/// The values of `--sampling`.
#[derive(Clone, Copy, clap::ValueEnum)]
enum SamplingArg {
    /// Each mutant has the same probability, and its id alone decides whether it is sampled
    Uniform,
    /// Prefer mutants that can affect few tests, which are the most informative and the cheapest
    Specific,
}

impl From<SamplingArg> for Sampling {
    fn from(value: SamplingArg) -> Self {
        match value {
            SamplingArg::Uniform => Self::Uniform,
            SamplingArg::Specific => Self::Specific,
        }
    }
}
