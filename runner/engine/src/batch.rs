//! Runs several tests with the same mutant or forced condition.

use anyhow::Result;
use faultlens_adapter::TestRunner;
use faultlens_adapter::run::{RunOptions, RunResult, TestStatus};

/// Runs tests in order. All elements of `batch` must have the same change.
pub(crate) fn run_all(
    runner: &mut dyn TestRunner,
    mut batch: Vec<RunOptions>,
) -> Result<Vec<RunResult>> {
    let (mut results, mut has_exceeded_limit) = (Vec::new(), false);
    while results.len() < batch.len() {
        results.extend(runner.run_batch(&batch[results.len()..])?);
        if !has_exceeded_limit
            && results
                .last()
                .is_some_and(|run| run.status == TestStatus::LimitExceeded)
        {
            has_exceeded_limit = true;
            for options in &mut batch {
                options.limits.reduce_step_allowance();
            }
        }
    }
    Ok(results)
}
