//! Java, built by Maven or found on a given class path, with tests in JUnit 3 to 6.
//!
//! The project's own build runs once, on the sources as they are. The instrumented sources are then
//! compiled beside it by `javac`, so none of its plugins sees them.

mod build_time;
mod bytecode;
mod cache;
mod class_file;
mod conventions;
mod discovery;
mod jdk;
mod jvm;
mod maven;
mod module;
mod runner;
mod schema;
mod sites;
mod stacks;
mod statics;
mod test_order;
mod tool_options;
mod warm;

use std::collections::BTreeSet;
use std::fs;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use faultlens_adapter::conventions::Conventions;
use faultlens_adapter::instrumentation_map::{FunctionId, InstrumentationMap, SourceFile};
use faultlens_adapter::test_command::{TestCommandOptions, TestCommandReport};
use faultlens_adapter::workspace::Workspace;
use faultlens_adapter::{Build, Language, Project, source_filter};
use faultlens_sandbox::{Invocation, tree};

use build_time::BuildOutputs;
use discovery::JavaTest;
use module::Module;
use runner::{BuildStage, JavaBuild};

const GRADLE_FILES: [&str; 4] = [
    "build.gradle",
    "build.gradle.kts",
    "settings.gradle",
    "settings.gradle.kts",
];
const GRADLE_MESSAGE: &str = "Gradle is not supported yet: Faultlens cannot run `gradle test`, or \
                              find the libraries in Gradle's cache";

pub struct Java;

impl Language for Java {
    fn name(&self) -> &'static str {
        "java"
    }

    fn conventions(&self) -> &'static Conventions {
        &conventions::CONVENTIONS
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["java"]
    }

    fn list_functions(&self, text: &[u8]) -> Vec<(String, Range<usize>)> {
        let (source, mut instrumentation_map) = (
            SourceFile::new("", text.into()),
            InstrumentationMap::default(),
        );
        if let Ok(unit) = sites::CompilationUnit::parse(&source) {
            unit.instrument(&mut instrumentation_map);
        }
        instrumentation_map.into_function_spans()
    }

    fn open_project(&self, workspace: &Workspace) -> Result<Box<dyn Project>> {
        ensure!(
            workspace.config.tests.is_empty() && workspace.config.table.is_empty(),
            "Java is tested through JUnit, not by scripts or commands. Leave out --tests, or name another language with --language."
        );
        let sources = source_filter::read_ranked_sources(workspace, self.extensions(), |_| false)?;
        Ok(Box::new(JavaProject {
            sources,
            discovery: None,
            edited_files: BTreeSet::new(),
        }))
    }
}

struct JavaProject {
    sources: Vec<SourceFile>,
    discovery: Option<Arc<BuildDiscovery>>,
    /// Files edited since they were last compiled.
    edited_files: BTreeSet<String>,
}

impl JavaProject {
    fn get_discovery(&self) -> Result<Arc<BuildDiscovery>> {
        let discovery = self.discovery.clone();
        discovery.context("the project has not been built")
    }
}

/// The results of the project's own build, and of the first run of its tests.
struct BuildDiscovery {
    modules: Vec<Module>,
    tests: Vec<JavaTest>,
    outputs: BuildOutputs,
}

impl BuildDiscovery {
    fn new(workspace: &Workspace) -> Result<Self> {
        let sources = build_time::digest_sources(workspace);
        let uses_gradle = GRADLE_FILES
            .iter()
            .any(|file| workspace.copy.contains(file));
        let modules = match build_modules(workspace) {
            Err(error) if uses_gradle && !workspace.copy.contains("pom.xml") => {
                bail!("{GRADLE_MESSAGE}.\n{error:#}")
            }
            modules => modules?,
        };
        jdk::compile_runtime(workspace, &modules)?;
        Ok(Self {
            tests: discovery::discover_tests(workspace, &modules)?,
            outputs: BuildOutputs::scan(workspace, &modules, &sources)?,
            modules,
        })
    }
}

fn build_modules(workspace: &Workspace) -> Result<Vec<Module>> {
    let config = &workspace.config;
    if let Some(command) = &config.build {
        workspace
            .executor
            .run_build_step(&Invocation::shell(command))?
            .require_success("the build failed.")?;
    }
    if !config.class_path.is_empty() {
        return Ok(vec![Module::from_class_path(workspace)?]);
    }
    ensure!(
        workspace.copy.contains("pom.xml"),
        "a Java project without a pom.xml needs two settings in faultlens.toml: `build`, a command \
         that compiles the program and its tests, and `class-path`, which lists the directories of \
         those classes and every jar that the tests use, JUnit's included."
    );
    maven::build_modules(workspace)
}

impl Project for JavaProject {
    fn describe_toolchain(&self, workspace: &Workspace) -> Result<String> {
        let version_command =
            Invocation::new(&jdk::get_tool_command(workspace, "java"), ["-fullversion"]);
        let discovery = self.get_discovery()?;
        let libraries = discovery
            .modules
            .iter()
            .flat_map(|module| &module.test_class_path);
        let jar_contents = libraries
            .filter(|path| !path.starts_with(&workspace.sandbox_directory))
            .map(|path| fs::read(path).unwrap_or_default());
        // Maven's settings.xml, its profiles and the environment can change these without an edit.
        let settings = discovery.modules.iter().map(|module| {
            let settings = (&module.compiler_options, &module.jvm_options, &module.env);
            serde_json::json!(settings)
                .to_string()
                .replace(&*workspace.sandbox_directory.to_string_lossy(), "")
        });
        Ok(workspace.executor.run_build_step(&version_command)?.text
            + &tree::compute_digest(jar_contents)
            + &tree::compute_digest(settings)
            + &discovery.outputs.generated_digest)
    }

    fn run_test_command(
        &mut self,
        workspace: &Workspace,
        options: &TestCommandOptions,
    ) -> Result<Option<TestCommandReport>> {
        let discovery = self.get_discovery()?;
        let uses_maven = workspace.config.class_path.is_empty();
        uses_maven
            .then(|| maven::test_command::run_test_command(workspace, &discovery, options))
            .transpose()
    }

    fn build_uninstrumented(&mut self, workspace: &Workspace) -> Result<Box<dyn Build>> {
        let Some(discovery) = self.discovery.clone() else {
            let discovery = self
                .discovery
                .insert(Arc::new(BuildDiscovery::new(workspace)?))
                .clone();
            return Ok(Box::new(JavaBuild::new(
                workspace,
                discovery,
                BuildStage::Original,
            )));
        };
        // No constant is mutated, so no other class has inlined the changed code.
        for file in self.edited_files.clone() {
            let source = SourceFile::new(&file, workspace.copy.read(&file)?);
            let classes = sites::CompilationUnit::parse(&source)?.list_top_level_classes();
            let (module_index, output_directory) =
                module::find_output_directory(workspace, &discovery.modules, &file, &classes)
                    .with_context(|| format!("no module has compiled {file}"))?;
            jdk::compile_module_sources(
                workspace,
                &discovery.modules[module_index],
                &[workspace.sandbox_directory.join(&file)],
                &output_directory,
            )?
            .require_success("the build failed.")?;
            self.edited_files.remove(&file);
        }
        Ok(Box::new(JavaBuild::new(
            workspace,
            discovery,
            BuildStage::Edited,
        )))
    }

    fn build_instrumented(
        &mut self,
        workspace: &Workspace,
    ) -> Result<(InstrumentationMap, Box<dyn Build>)> {
        let discovery = self.get_discovery()?;
        let (mut instrumentation_map, classes) =
            schema::build(workspace, &discovery.modules, &self.sources)?;
        if discovery.outputs.reads_bytecode {
            let function_ids = (0..instrumentation_map.functions.len() as u32).map(FunctionId);
            instrumentation_map
                .build_time_functions
                .extend(function_ids);
        }
        let warm = warm::prepare_classes(
            workspace,
            &discovery.modules,
            &instrumentation_map,
            &classes,
        )?;
        Ok((
            instrumentation_map,
            Box::new(JavaBuild::new(
                workspace,
                discovery,
                BuildStage::Instrumented(warm),
            )),
        ))
    }

    fn edit_source(&mut self, workspace: &Workspace, file: &str, text: &[u8]) -> Result<()> {
        self.edited_files.insert(file.to_owned());
        workspace.copy.write(file, text)
    }
}
