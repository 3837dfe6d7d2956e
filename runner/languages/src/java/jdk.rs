//! The JDK's tools, and the runtime that they compile.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use faultlens_adapter::log::CommandLog;
use faultlens_adapter::trace_header;
use faultlens_adapter::workspace::Workspace;
use faultlens_sandbox::{Invocation, tree};

use super::cache::CacheEntry;
use super::module::{self, Module};
use super::sites;
use super::tool_options::ToolOptions;

/// Options for a JVM that exits too soon to benefit from the optimising JIT compiler.
pub(crate) const SHORT_LIVED_JVM_OPTIONS: [&str; 2] =
    ["-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"];

const SUPPORT_COMPILATION_TIMEOUT: Duration = Duration::from_secs(600);

macro_rules! runtime {
    ($($class:literal),*) => {
        [$(($class, include_str!(concat!("runtime/", $class, ".java")))),*]
    };
}

const RUNTIME_SOURCES: [(&str, &str); 10] = runtime!(
    "Framework",
    "Groups",
    "Internals",
    "Launcher",
    "ReloadingClassLoader",
    "Probe",
    "Report",
    "Resources",
    "Statics",
    "JvmState"
);
/// Each compiles only against its framework.
const FRAMEWORK_SOURCES: [(&str, &str); 3] = runtime!("JUnit3", "JUnit4", "JUnit5");
/// These compile only against the JUnit Platform's launcher.
const PLATFORM_SOURCES: [(&str, &str); 2] = runtime!("SurefireListener", "TestNames");
/// The classes that instrumented code needs.
const PROBE_CLASSES: [&str; 4] = ["Probe", "Resources", "Shortcuts", "Statics"];

fn get_java_home(workspace: &Workspace) -> Option<String> {
    let home = workspace.config.get_variable("JAVA_HOME");
    home.filter(|home| !home.is_empty())
}

/// The command for a JDK tool. As in Maven, `JAVA_HOME` takes precedence over `PATH`.
pub(crate) fn get_tool_command(workspace: &Workspace, name: &str) -> String {
    get_java_home(workspace).map_or(name.to_owned(), |home| format!("{home}/bin/{name}"))
}

/// The first file named `name` in a directory of the builds' `PATH`.
pub(crate) fn find_program(workspace: &Workspace, name: &str) -> Option<PathBuf> {
    std::env::split_paths(&workspace.config.get_variable("PATH")?)
        .map(|directory| directory.join(name))
        .find(|path| path.exists())
}

/// The directory two levels above the `javac` that [`get_tool_command`] names, with symbolic links resolved.
pub(crate) fn find_home(workspace: &Workspace) -> Option<PathBuf> {
    let javac_path = find_program(workspace, &get_tool_command(workspace, "javac"))?;
    Some(
        javac_path
            .canonicalize()
            .ok()?
            .ancestors()
            .nth(2)?
            .to_owned(),
    )
}

pub(crate) fn get_runtime_directory(workspace: &Workspace) -> PathBuf {
    workspace.support_directory.join("runtime")
}

pub(crate) fn format_class_path<'a>(entries: impl IntoIterator<Item = &'a PathBuf>) -> String {
    entries
        .into_iter()
        .map(|entry| entry.to_string_lossy())
        .collect::<Vec<_>>()
        .join(":")
}

pub(crate) fn compile_runtime(workspace: &Workspace, modules: &[Module]) -> Result<()> {
    let output_directory = get_runtime_directory(workspace);
    let used_frameworks: BTreeSet<&str> =
        modules.iter().flat_map(Module::list_frameworks).collect();
    let mut files = Vec::new();
    let shortcuts = sites::generate_shortcuts_source();
    let header_source = trace_header::generate_java_source();
    let frameworks = FRAMEWORK_SOURCES
        .into_iter()
        .filter(|(class, _)| used_frameworks.contains(class));
    let executions = || modules.iter().filter_map(|module| module.surefire.as_ref());
    let uses_platform = used_frameworks.contains("JUnit5")
        || executions().any(|execution| execution.uses_platform());
    for (class, text) in RUNTIME_SOURCES
        .into_iter()
        .chain(frameworks)
        .chain(PLATFORM_SOURCES.into_iter().filter(|_| uses_platform))
        .chain([("Shortcuts", &*shortcuts), ("TraceHeader", &*header_source)])
    {
        let file = workspace
            .support_directory
            .join(format!("runtime-sources/{class}.java"));
        write_support_file(&file, text)?;
        files.push(file);
    }
    let mut jars: Vec<&PathBuf> = modules
        .iter()
        .flat_map(|module| &module.test_class_path)
        .chain(executions().flat_map(|execution| &execution.provider_class_path))
        .collect();
    jars.retain(|jar| {
        jar.extension().is_some_and(|extension| extension == "jar")
            && jar
                .file_name()
                .is_some_and(|name| name.to_string_lossy().starts_with("junit"))
    });
    let options = ["-cp", &format_class_path(jars.iter().copied())];
    let jar_paths: Vec<_> = jars
        .iter()
        .map(|jar| module::to_host_path(workspace, jar))
        .collect();
    compile_support_classes(workspace, &options, &files, &jar_paths, &output_directory)?.require_success(
        "the test launcher does not compile. It needs a JDK of version 8 or later, and JUnit 3.8, \
         4.12, 5.1 or later.",
    )?;
    Ok(())
}

/// Compiles Faultlens's own sources for Java 8, because Surefire may fork an older JDK than Maven's.
/// The classes are cached by the contents of `files` and of the `dependencies` that `options` name.
pub(crate) fn compile_support_classes(
    workspace: &Workspace,
    options: &[&str],
    files: &[PathBuf],
    dependencies: &[PathBuf],
    output_directory: &Path,
) -> Result<CommandLog> {
    const FIXED_OPTIONS: [&str; 5] = ["-proc:none", "-source", "8", "-target", "8"];
    let contents = files.iter().chain(dependencies).map(fs::read);
    let mut inputs: Vec<_> = contents.map(Result::unwrap_or_default).collect();
    inputs.push(FIXED_OPTIONS.concat().into_bytes());
    let entry = CacheEntry::find(workspace, "classes", inputs);
    let parse_entry = |entry: &CacheEntry| serde_json::from_slice(&entry.read()?).ok();
    if let Some::<Vec<(String, Vec<u8>)>>(classes) = entry.as_ref().and_then(parse_entry) {
        for (path, bytes) in classes {
            write_support_file(&output_directory.join(path), bytes)?;
        }
        return Ok(CommandLog {
            success: true,
            text: String::new(),
        });
    }

    fs::create_dir_all(output_directory)?;
    let options = FIXED_OPTIONS.iter().chain(options);
    let options: Vec<String> = options.map(|&option| option.to_owned()).collect();
    // Unlike a build step, this is not traced, so a cache miss adds nothing to the journal's inputs.
    let log = run_javac(workspace, &options, files, output_directory, |command| {
        let executor = &workspace.executor;
        Ok(executor
            .run_test_command(command, SUPPORT_COMPILATION_TIMEOUT, &[])?
            .log)
    })?;
    if let Some(entry) = entry.filter(|_| log.success) {
        let read_class = |path: String| Ok((path.clone(), fs::read(output_directory.join(path))?));
        let paths = tree::list_files(output_directory).into_iter();
        let classes: Vec<_> = paths.map(read_class).collect::<Result<_>>()?;
        entry.write(&serde_json::to_vec(&classes)?);
    }
    Ok(log)
}

/// Writes a file of Faultlens's own, creating its directory.
pub(crate) fn write_support_file(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    Ok(fs::write(path, contents)?)
}

/// The name and contents of each compiled class file that instrumented code needs.
pub(crate) fn read_probe_classes(workspace: &Workspace) -> Result<Vec<(String, Vec<u8>)>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(get_runtime_directory(workspace).join("faultlens"))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if PROBE_CLASSES.iter().any(|class| name.starts_with(class)) {
            files.push((name, fs::read(entry.path())?));
        }
    }
    Ok(files)
}

/// Compiles `files` against the module's built classes, which include the output of its annotation
/// processors. Only Lombok, which modifies the classes being compiled, runs again.
pub(crate) fn compile_module_sources(
    workspace: &Workspace,
    module: &Module,
    files: &[PathBuf],
    output_directory: &Path,
) -> Result<CommandLog> {
    let runtime_directory = get_runtime_directory(workspace);
    let class_path = format_class_path(
        module
            .output_directories
            .iter()
            .chain(&module.compile_class_path)
            .chain([&runtime_directory]),
    );
    let mut options = module.compiler_options.clone();
    match module::find_jar(&module.compile_class_path, "lombok") {
        Some(jar) => options.extend(["-processorpath".to_owned(), jar.display().to_string()]),
        None => options.push("-proc:none".to_owned()),
    }
    options.extend(
        [
            "-g",
            "-implicit:none",
            "-sourcepath",
            "",
            "-Xmaxerrs",
            "5000",
            "-XDshould-stop.ifError=FLOW",
            "-cp",
            &class_path,
        ]
        .map(str::to_owned),
    );
    // With module-info.class, javac compiles a named module, which cannot read the runtime. Tests use the class path.
    if let Ok(relative_directory) = output_directory.strip_prefix(&workspace.sandbox_directory) {
        workspace.copy.remove(
            &relative_directory
                .join("module-info.class")
                .to_string_lossy(),
        )?;
    }
    run_javac(workspace, &options, files, output_directory, |command| {
        workspace.executor.run_build_step(command)
    })
}

/// Passes the `javac` command to `execute`.
fn run_javac(
    workspace: &Workspace,
    options: &[String],
    files: &[PathBuf],
    output_directory: &Path,
    execute: impl FnOnce(&Invocation) -> Result<CommandLog>,
) -> Result<CommandLog> {
    let paths = [output_directory]
        .into_iter()
        .chain(files.iter().map(PathBuf::as_path))
        .map(|path| path.to_string_lossy().into_owned());
    let arguments = options
        .iter()
        .cloned()
        .chain(["-nowarn".to_owned(), "-d".to_owned()])
        .chain(paths);
    // A long class path does not fit on a command line.
    let argument_file = workspace.support_directory.join("javac-arguments");
    let quote_argument = |argument: String| {
        format!(
            "\"{}\"\n",
            argument.replace('\\', "\\\\").replace('"', "\\\"")
        )
    };
    fs::write(
        &argument_file,
        arguments.map(quote_argument).collect::<String>(),
    )?;
    let tool_options = ToolOptions::new(workspace, "javac", "", true);
    let jvm_options = (tool_options.jvm_options.iter().map(String::as_str))
        .chain(["-Xss64m", "-Duser.language=en"])
        .map(|option| format!("-J{option}"));
    let log = execute(&Invocation::new(
        &get_tool_command(workspace, "javac"),
        jvm_options.chain([format!("@{}", argument_file.display())]),
    ))?;
    if log.success {
        tool_options.save_archive();
    }
    Ok(log)
}
