//! The `merge` command.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use faultlens_core::Case;
use faultlens_engine::merge_shards;

use crate::host::create_host;
use crate::store;

#[derive(clap::Args)]
pub struct Args {
    /// The cases that `mutate --shard` wrote, one for each shard
    #[arg(required = true)]
    case: Vec<PathBuf>,
    /// The case to put the whole matrix in
    #[arg(long, value_name = "CASE", default_value = "faultlens-out")]
    out: PathBuf,
}

pub fn run(args: Args) -> Result<()> {
    if let Ok(output_directory) = args.out.canonicalize() {
        let is_output = |path: &PathBuf| {
            path.canonicalize()
                .is_ok_and(|path| path == output_directory)
        };
        ensure!(
            !args.case.iter().any(is_output),
            "{} is one of the shards, and would be replaced; give --out another directory",
            args.out.display()
        );
    }
    let read_shard = |path: &PathBuf| Ok((path.display().to_string(), store::read_case(&[path])?));
    let shards = args
        .case
        .iter()
        .map(read_shard)
        .collect::<Result<Vec<_>>>()?;
    let case = Case::merge(&shards)?;
    merge_shards(&create_host(None), &case, &args.case, &args.out)
}
