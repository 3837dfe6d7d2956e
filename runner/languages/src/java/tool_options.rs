//! JVM options that shorten the start of Maven and `javac`. The JVMs that Surefire forks get none.

use faultlens_adapter::workspace::Workspace;

use super::cache::SharedArchive;
use super::jdk::SHORT_LIVED_JVM_OPTIONS;

/// The environment variables from which a JVM or its launcher reads options.
const OPTION_VARIABLES: [&str; 3] = ["JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"];
/// Parts of the options that select a JIT compiler.
const COMPILER_OPTIONS: [&str; 4] = ["Tiered", "JVMCI", "CompilationMode", "-Xint"];
/// Parts of the options that conflict with those of a [`SharedArchive`].
const ARCHIVE_OPTIONS: [&str; 6] = ["-Xshare", "Archive", "AOT", "agent", "-Xlog", "-verbose"];

pub(crate) struct ToolOptions {
    pub jvm_options: Vec<String>,
    archive: Option<SharedArchive>,
}

impl ToolOptions {
    /// Leaves out each option that conflicts with `user_options` or with [`OPTION_VARIABLES`].
    /// `may_create_archive` must be false if the JVM may run the project's tests.
    pub(crate) fn new(
        workspace: &Workspace,
        tool_name: &str,
        user_options: &str,
        may_create_archive: bool,
    ) -> Self {
        let user_options = format!("{} {user_options}", read_environment_options(workspace));
        let user_options: Vec<&str> = user_options.split_whitespace().collect();
        let archive = (!has_conflict(&user_options, &ARCHIVE_OPTIONS))
            .then(|| SharedArchive::restore(workspace, tool_name))
            .flatten();
        let may_create = may_create_archive && !workspace.executor.is_build_sandboxed();
        let mut jvm_options = list_tuning_options(&user_options);
        jvm_options
            .extend((archive.iter()).flat_map(|archive| archive.list_jvm_options(may_create)));
        Self {
            jvm_options,
            archive: archive.filter(|_| may_create),
        }
    }

    /// Call it after the tool has exited successfully.
    pub(crate) fn save_archive(&self) {
        if let Some(archive) = &self.archive {
            archive.save();
        }
    }
}

/// The JVM options in [`OPTION_VARIABLES`], separated by spaces.
pub(crate) fn read_environment_options(workspace: &Workspace) -> String {
    let values = OPTION_VARIABLES.map(|name| workspace.config.get_variable(name));
    Vec::from_iter(values.into_iter().flatten()).join(" ")
}

fn list_tuning_options(user_options: &[&str]) -> Vec<String> {
    let mut options = Vec::new();
    if !has_conflict(user_options, &COMPILER_OPTIONS) {
        options.extend(SHORT_LIVED_JVM_OPTIONS);
    }
    // A JVM with two garbage collectors refuses to start.
    if !has_conflict(user_options, &["GC", "AggressiveHeap"]) {
        options.push("-XX:+UseSerialGC");
    }
    options.into_iter().map(str::to_owned).collect()
}

/// Whether an option contains one of `fragments`, or names a file of options, which might.
fn has_conflict(user_options: &[&str], fragments: &[&str]) -> bool {
    let mut options = (user_options.iter()).filter(|option| !option.starts_with("-D"));
    options.any(|option| {
        option.starts_with('@')
            || (fragments.iter().chain(&["VMOptionsFile", "-XX:Flags"]))
                .any(|fragment| option.contains(fragment))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tuning_options_exclude_those_that_conflict_with_user_options() {
        let has_option = |user_option: &str, fragment: &str| {
            let options = list_tuning_options(&[user_option]);
            options.iter().any(|option| option.contains(fragment))
        };
        assert!(has_option("-Xmx1g", "SerialGC") && has_option("-Xmx1g", "Tiered"));
        assert!(has_option("-Dname=GC", "SerialGC"));
        assert!(!has_option("-XX:+UseG1GC", "SerialGC") && has_option("-XX:+UseG1GC", "Tiered"));
        assert!(!has_option("-XX:-TieredCompilation", "Tiered"));
        assert!(!has_option("@options.txt", "SerialGC"));
    }
}
