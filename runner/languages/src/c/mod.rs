//! C, with the project's own compiler (gcc or clang) and build.
//!
//! Sources are rewritten before preprocessing, so a build needs no wrapper, flag or library. What
//! only the compiler knows, such as active `#if` branches and operand types, is read from notes
//! that the rewritten sources embed in object files.

mod branches;
mod build;
mod build_time;
mod cases;
mod conventions;
mod expressions;
mod functions;
mod load_detector;
mod macros;
mod notes;
mod operations;
mod runtime;
mod schema;
mod sites;
mod statements;
mod suite;
mod tokens;

use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use faultlens_adapter::conventions::Conventions;
use faultlens_adapter::instrumentation_map::{InstrumentationMap, SourceFile};
use faultlens_adapter::test_command::{TestCommandOptions, TestCommandReport};
use faultlens_adapter::trace_buffer::TraceLayout;
use faultlens_adapter::workspace::Workspace;
use faultlens_adapter::{Build, Language, Project, source_filter};
use faultlens_sandbox::Invocation;

use build::{BuildStrategy, ProjectBuilder};
use load_detector::{LoadDetector, LoadedFiles};
use suite::ProgramSuite;

/// Test frameworks that projects vendor next to their own sources.
const FRAMEWORKS: &[&str] = &[
    "unity", "minunit", "munit", "greatest", "acutest", "utest", "cutest", "cmocka",
];

pub struct C;

impl Language for C {
    fn name(&self) -> &'static str {
        "c"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["c", "h"]
    }

    fn conventions(&self) -> &'static Conventions {
        &conventions::CONVENTIONS
    }

    fn list_functions(&self, text: &[u8]) -> Vec<(String, Range<usize>)> {
        let (tokens, macros) = (
            tokens::TokenizedSource::from_source(text),
            macros::MacroTable::from_sources(std::iter::once(text.to_vec())),
        );
        functions::find_definitions(&tokens.code, &macros)
            .into_iter()
            .map(|function| (function.name, function.span))
            .collect()
    }

    fn open_project(&self, workspace: &Workspace) -> Result<Box<dyn Project>> {
        let gnulib_directories = workspace.copy.files.iter().filter_map(|path| {
            path.strip_suffix("gnulib.mk")
                .or(path.strip_suffix("Makefile.gnulib"))
        });
        let gnulib_directories: Vec<&str> = gnulib_directories
            .filter(|directory| !directory.is_empty())
            .collect();
        let is_vendored = |path: &str| {
            let stem = Path::new(path)
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .to_lowercase();
            FRAMEWORKS.contains(&&*stem)
                || gnulib_directories
                    .iter()
                    .any(|directory| path.starts_with(directory))
        };
        let mut sources =
            source_filter::read_ranked_sources(workspace, self.extensions(), is_vendored)?;
        sources.retain(has_block);
        build::remove_copied_configuration(workspace)?;
        if !workspace.config.whole_programs {
            cases::insert_case_guards(workspace, &sources)?;
        }
        Ok(Box::new(CProject {
            sources,
            builder: ProjectBuilder::default(),
            discovery: None,
        }))
    }
}

/// A file with no block of statements defines no function, and is not instrumented.
fn has_block(source: &SourceFile) -> bool {
    let code = tokens::TokenizedSource::from_source(&source.text).code;
    code.windows(2)
        .any(|pair| matches!(pair[0].text, ")" | ";") && pair[1].text == "{")
}

struct CProject {
    sources: Vec<SourceFile>,
    builder: ProjectBuilder,
    discovery: Option<BuildDiscovery>,
}

/// The results of the first build.
#[derive(Default)]
struct BuildDiscovery {
    compiled_branches: branches::CompiledBranches,
    /// The indices of the sources whose code may have run during the build.
    loaded_files: LoadedFiles,
    tests: ProgramSuite,
}

impl CProject {
    /// Tries each build strategy until one gives tests. If none does, returns the first one's result.
    fn discover_build(&mut self, workspace: &Workspace) -> Result<BuildDiscovery> {
        let mut first_result = None;
        for strategy in BuildStrategy::list_candidates(workspace)? {
            if first_result.is_some() {
                workspace.reporter.report_message(
                    "The build failed or gave no tests; trying the project's other build files",
                );
                build::clean_build_output(workspace)?;
            }
            match self.try_strategy(workspace, strategy) {
                Ok(discovery) if !discovery.tests.is_empty() => return Ok(discovery),
                other => first_result = first_result.or(Some(other)),
            }
        }
        first_result.unwrap_or_else(|| Ok(BuildDiscovery::default()))
    }

    fn try_strategy(
        &mut self,
        workspace: &Workspace,
        strategy: BuildStrategy,
    ) -> Result<BuildDiscovery> {
        self.builder = ProjectBuilder::new(workspace, strategy);
        let mut detector = LoadDetector::new(workspace)?;
        let annotated_sources = self.sources.iter().enumerate().map(|(file_index, source)| {
            let constructor = detector.create_constructor(file_index, source);
            (
                &*source.path,
                branches::annotate_branches(file_index, source, &constructor),
            )
        });
        self.builder
            .write_sources(workspace, annotated_sources.collect())?;
        self.builder.build_first(workspace)?;
        let listing = self.builder.list_tests(workspace)?;
        Ok(BuildDiscovery {
            compiled_branches: notes::read_compiled_branches(workspace),
            loaded_files: detector.collect_loaded_files(workspace, &listing.tests)?,
            tests: ProgramSuite::new(workspace, listing),
        })
    }
}

impl Project for CProject {
    fn build_uninstrumented(&mut self, workspace: &Workspace) -> Result<Box<dyn Build>> {
        let BuildDiscovery { tests, .. } = match &self.discovery {
            Some(discovery) => {
                self.builder
                    .rebuild_project(workspace)?
                    .require_success("the build failed.")?;
                discovery
            }
            None => {
                let discovery = self.discover_build(workspace)?;
                self.discovery.insert(discovery)
            }
        };
        Ok(Box::new(tests.create_build(None)))
    }

    fn run_test_command(
        &mut self,
        workspace: &Workspace,
        options: &TestCommandOptions,
    ) -> Result<Option<TestCommandReport>> {
        let discovery = self.discovery.get_or_insert_default();
        discovery.tests.run_test_command(workspace, options)
    }

    fn build_instrumented(
        &mut self,
        workspace: &Workspace,
    ) -> Result<(InstrumentationMap, Box<dyn Build>)> {
        let discovery = self.discovery.get_or_insert_default();
        let instrumentation_map = schema::build(
            workspace,
            &mut self.builder,
            &self.sources,
            &discovery.compiled_branches,
            &discovery.loaded_files,
        )?;
        let build = discovery
            .tests
            .create_build(Some(TraceLayout::from_instrumentation_map(
                &instrumentation_map,
            )));
        Ok((instrumentation_map, Box::new(build)))
    }

    fn describe_toolchain(&self, workspace: &Workspace) -> Result<String> {
        let versions = "${CC:-cc} --version; ldd --version; dpkg-query --show || rpm -qa | sort";
        let versions = workspace
            .executor
            .run_build_step(&Invocation::shell(versions))?
            .text;
        let configuration = self.builder.describe_configuration(workspace);
        Ok(versions + &configuration + &build_time::describe_generated_sources(workspace))
    }

    /// A mutant may cause a warning, such as for an unused variable, that `-Werror` would make fatal.
    fn edit_source(&mut self, workspace: &Workspace, file: &str, text: &[u8]) -> Result<()> {
        self.builder.write_sources(
            workspace,
            vec![(file, runtime::suppress_warnings(file, "", text, ""))],
        )
    }
}
