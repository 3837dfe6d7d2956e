//! Rebuilds a mutant schema without the sites that the compiler rejects, until it compiles.

use anyhow::Result;
use faultlens_adapter::Reporter;
use faultlens_adapter::log::CommandLog;

/// Each retry drops at least one site. Libraries that depend on each other fail to compile one
/// after another, so each needs its own retries.
const MAX_BUILD_COUNT: usize = 60;

/// A language's way to compile a [`super::MutantSchema`], and to map errors to its sites.
pub(crate) trait SchemaBuilder {
    /// Writes the modified sources, and builds.
    fn build(&mut self) -> Result<CommandLog>;

    /// Drops the sites or mutants that caused the errors in `log`. Returns whether there were any.
    fn drop_rejected_sites(&mut self, log: &str) -> bool;
}

pub(crate) fn build_with_retries(
    builder: &mut impl SchemaBuilder,
    reporter: &dyn Reporter,
) -> Result<()> {
    let mut log = builder.build()?;
    for _ in 1..MAX_BUILD_COUNT {
        if log.success || !builder.drop_rejected_sites(&log.text) {
            break;
        }
        reporter.report_message("Building again without the changes that the compiler rejects");
        let is_error = |line: &&str| line.contains("error") && line.contains(": ");
        if let Some(first_error) = log.text.lines().find(is_error) {
            reporter.report_message(&format!("    such as: {first_error:.200}"));
        }
        log = builder.build()?;
    }
    log.require_success(
        "the project builds, but not once it is instrumented. List the files that fail to compile \
         under `exclude` in faultlens.toml.",
    )?;
    Ok(())
}
