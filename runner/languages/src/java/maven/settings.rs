//! Converts the compiler plugin's parameters and Surefire's fork settings to `javac` and JVM options.

use std::path::PathBuf;

use faultlens_adapter::source_filter;

use super::extension::{self, CompilerParameters, ExtensionRecord, SurefireFork};
use crate::java::module::{Module, SurefireExecution};

/// Surefire's settings that the launcher reads, and the system properties that pass them.
const LAUNCHER_SETTINGS: [(&str, &str); 3] = [
    ("groups", "faultlens.groups"),
    ("excludegroups", "faultlens.excludedGroups"),
    (
        "configurationParameters",
        "faultlens.configurationParameters",
    ),
];

/// One module for each Maven project, and one more for each further execution of Surefire in it.
pub(crate) fn create_modules(records: Vec<ExtensionRecord>) -> Vec<Module> {
    let (mut compilations, mut forks) = (Vec::new(), Vec::new());
    for record in records {
        match record {
            ExtensionRecord::Compilation(compilation) => compilations.push(compilation),
            ExtensionRecord::Fork(fork) => forks.push(fork),
            ExtensionRecord::Failure { .. } => {}
        }
    }
    compilations.retain(|compilation| !compilation.skip_main && !compilation.multi_release_output);
    // An execution with `includes` may compile module-info.java alone.
    compilations.sort_by_key(|compilation| !compilation.includes.is_empty());
    let mut modules: Vec<(String, Module)> = Vec::new();
    for fork in forks {
        modules.push((fork.project.clone(), create_test_module(fork)));
    }
    for compilation in compilations {
        let is_owner = |(project, _): &(String, Module)| *project == compilation.project;
        let index = modules.iter().position(is_owner).unwrap_or_else(|| {
            modules.push((compilation.project.clone(), Module::default()));
            modules.len() - 1
        });
        let module = &mut modules[index].1;
        if module.output_directories.is_empty() {
            module.compiler_options = get_compiler_options(&compilation);
            module.source_roots = compilation.compile_source_roots;
            module.output_directories = vec![compilation.output_directory];
            module.compile_class_path = compilation.compile_path;
        }
    }
    modules.into_iter().map(|(_, module)| module).collect()
}

/// Only the options that affect whether the code compiles, or what reflection sees.
fn get_compiler_options(compilation: &CompilerParameters) -> Vec<String> {
    let mut values = match compilation.release.is_empty() {
        true => vec![
            ("-source", &compilation.source),
            ("-target", &compilation.target),
        ],
        false => vec![("--release", &compilation.release)],
    };
    values.push(("-encoding", &compilation.encoding));
    let mut options: Vec<String> = values
        .into_iter()
        .filter(|(_, value)| !value.is_empty())
        .flat_map(|(flag, value)| [flag.to_owned(), value.clone()])
        .collect();
    let arguments = compilation.compiler_args.join(" ") + " " + &compilation.compiler_argument;
    for (is_set, flag) in [
        (compilation.parameters, "-parameters"),
        (compilation.enable_preview, "--enable-preview"),
    ] {
        if is_set || arguments.split(' ').any(|argument| argument == flag) {
            options.push(flag.to_owned());
        }
    }
    for export in source_filter::compile_regex(r"--add-(exports|modules)[ =](java|jdk)\.\S+")
        .find_iter(arguments.as_bytes())
    {
        let flag = arguments[export.range()].replace(' ', "=");
        options.push(
            flag.rsplit_once('=')
                .filter(|_| flag.contains('/'))
                .map_or(flag.clone(), |(package, _)| {
                    format!("{package}=ALL-UNNAMED")
                }),
        );
    }
    options
}

fn create_test_module(fork: SurefireFork) -> Module {
    let get_setting = |name: &str| fork.settings.get(name).map_or("", String::as_str);
    let get_list = |prefix: &'static str| {
        let settings = &fork.settings;
        (0..).map_while(move |index| settings.get(&format!("{prefix}.{index}")))
    };
    let mut test_class_path: Vec<PathBuf> = get_list("classPathUrl").map(PathBuf::from).collect();
    // Surefire adds the JUnit Platform's launcher and engines if the project does not.
    let provider_class_path: Vec<PathBuf> = get_list("surefireClassPathUrl")
        .filter(|jar| !jar.contains("/org/apache/maven/surefire/"))
        .map(PathBuf::from)
        .filter(|jar| !test_class_path.contains(jar))
        .collect();
    // The launcher runs JUnit 3 and 4 directly, which is faster than through the Platform.
    if get_setting("junit4.only.detected") != "true" {
        test_class_path.extend_from_slice(&provider_class_path);
    }
    let mut test_classes: Vec<String> = get_list("tc").cloned().collect();
    test_classes.sort();

    let mut jvm_options = fork.jvm_options.clone();
    // A placeholder is one that a skipped plugin, such as JaCoCo, would have filled.
    jvm_options.retain(|option| {
        let is_placeholder = option.starts_with("@{") || option.starts_with("${");
        !(is_placeholder || option.starts_with("-javaagent:") && option.contains("jacoco"))
    });
    if get_setting("enableAssertions") == "false" {
        jvm_options.push("-da".to_owned());
    }
    for (setting, property) in LAUNCHER_SETTINGS {
        let value = fork.settings.get(setting);
        jvm_options.extend(value.map(|value| format!("-D{property}={value}")));
    }
    let properties = fork.system_properties.iter();
    jvm_options.extend(
        properties
            .filter(|(name, _)| !extension::is_extension_property(name))
            .map(|(name, value)| format!("-Dfaultlens.property.{name}={value}")),
    );
    Module {
        test_class_path,
        test_classes,
        jvm_options,
        surefire: Some(SurefireExecution {
            id: fork.id.clone(),
            provider: get_setting("providerConfiguration").to_owned(),
            provider_class_path,
            reuses_forks: fork.reuse_forks.unwrap_or(true),
        }),
        directory: fork.working_directory,
        env: fork.environment_variables.into_iter().collect(),
        excluded_env: fork.excluded_environment_variables,
        ..Module::default()
    }
}
