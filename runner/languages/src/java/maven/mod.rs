//! Building with Maven, and reading each module's settings from the same run.

mod extension;
mod reports;
mod results;
mod settings;
pub(crate) mod test_command;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use faultlens_adapter::log::CommandLog;
use faultlens_adapter::workspace::Workspace;
use faultlens_sandbox::Invocation;

use super::jdk;
use super::module::Module;
use super::tool_options::ToolOptions;

/// Plugins that only check or report. Some need `.git`, or reject the files of a case in the project.
const SKIP_PROPERTIES: [&str; 16] = [
    "rat.skip",
    "enforcer.skip",
    "animal.sniffer.skip",
    "jacoco.skip",
    "checkstyle.skip",
    "pmd.skip",
    "spotbugs.skip",
    "spotless.apply.skip",
    "spotless.check.skip",
    "license.skip",
    "formatter.skip",
    "impsort.skip",
    "forbiddenapis.skip",
    "maven.buildNumber.skip",
    "maven.gitcommitid.skip",
    "maven.javadoc.skip",
];

/// Options for a read-only local repository, in which Maven would otherwise create lock files.
const READ_ONLY_ARGUMENTS: [&str; 2] = [
    "--offline",
    "-Daether.syncContext.named.factory=rwlock-local",
];

/// Runs the lifecycle up to `test`, in which the extension keeps the tests from running.
pub(crate) fn build_modules(workspace: &Workspace) -> Result<Vec<Module>> {
    extension::compile_extension(workspace)?;
    let output_directory = extension::create_output_directory(workspace)?;
    let tool_options = create_tool_options(workspace, true);
    let invocation = create_invocation(workspace, &output_directory, &tool_options);
    let mut log = workspace.executor.run_build_step(&invocation)?;
    retain_error_lines(&mut log);
    log.require_success("the build failed. Check that `mvn test-compile` works in the project.")?;
    tool_options.save_archive();
    let records = extension::read_records(&output_directory)?;
    Ok(settings::create_modules(records))
}

fn get_program(workspace: &Workspace) -> &'static str {
    if jdk::find_program(workspace, "mvn").is_none() && workspace.copy.contains("mvnw") {
        "./mvnw"
    } else {
        "mvn"
    }
}

fn create_tool_options(workspace: &Workspace, may_create_archive: bool) -> ToolOptions {
    let home = workspace.config.get_variable("HOME").unwrap_or_default();
    let startup_scripts = [
        "/etc/mavenrc",
        "/usr/local/etc/mavenrc",
        &format!("{home}/.mavenrc"),
    ];
    // Maven takes jvm.config from the nearest ancestor that has a .mvn directory.
    let directories = workspace.project_directory.ancestors().skip(1);
    let user_options: Vec<String> = (directories.chain([workspace.copy.host_directory.as_path()]))
        .map(|directory| directory.join(".mvn/jvm.config"))
        .chain(startup_scripts.map(PathBuf::from))
        .filter_map(|path| fs::read(path).ok())
        .map(String::from_utf8_lossy_owned)
        .chain(
            ["MAVEN_OPTS", "MAVEN_DEBUG_OPTS"]
                .into_iter()
                .filter_map(|name| workspace.config.get_variable(name)),
        )
        .collect();
    ToolOptions::new(
        workspace,
        "maven",
        &user_options.join(" "),
        may_create_archive,
    )
}

/// `mvn test`, with the extension writing to `output_directory`.
fn create_invocation(
    workspace: &Workspace,
    output_directory: &Path,
    tool_options: &ToolOptions,
) -> Invocation {
    let mut jvm_options = tool_options.jvm_options.clone();
    jvm_options.extend(workspace.config.get_variable("MAVEN_OPTS"));
    let arguments = ["-B", "-Dstyle.color=never", "-T1", "test"]
        .into_iter()
        .chain(
            READ_ONLY_ARGUMENTS
                .into_iter()
                .filter(|_| workspace.executor.is_build_sandboxed()),
        )
        .map(str::to_owned)
        .chain(SKIP_PROPERTIES.map(|property| format!("-D{property}=true")))
        .chain(extension::get_arguments(workspace, output_directory));
    Invocation::new(get_program(workspace), arguments).with_env("MAVEN_OPTS", jvm_options.join(" "))
}

/// Reduces the log of a failed run to its final error messages.
fn retain_error_lines(log: &mut CommandLog) {
    let start = log.text.rfind("BUILD FAILURE").or(log.text.find("[ERROR]"));
    let Some(start) = start.filter(|_| !log.success) else {
        return;
    };
    let errors: Vec<&str> = log.text[start..]
        .lines()
        .filter_map(|line| Some(&line[line.find("[ERROR]")?..]))
        .take_while(|line| !line.contains("To see the full") && !line.contains("For more info"))
        .filter(|line| !matches!(line.trim_end(), "[ERROR]" | "[ERROR] -> [Help 1]"))
        .take(20)
        .collect();
    if !errors.is_empty() {
        log.text = errors.join("\n");
    }
}
