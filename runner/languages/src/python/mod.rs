//! Python: pytest and unittest suites, in forks of a process that has loaded them.

mod build_time;
mod conventions;
mod environment;
mod expressions;
mod grammar;
mod listing;
mod probes;
mod regex_variants;
mod runner;
mod sites;
mod statements;
mod suite;
mod test_command;

use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use faultlens_adapter::conventions::Conventions;
use faultlens_adapter::instrumentation_map::{FunctionId, InstrumentationMap, SourceFile};
use faultlens_adapter::test_command::{TestCommandOptions, TestCommandReport};
use faultlens_adapter::trace_buffer::{self, TraceLayout};
use faultlens_adapter::workspace::Workspace;
use faultlens_adapter::{Build, Language, Project, source_filter};
use faultlens_sandbox::Invocation;
use serde_json::json;

use crate::{commands, rewrite};
use environment::PythonEnvironment;
use listing::PythonTestListing;
use probes::{FunctionIndex, ProbeMap};
use sites::SiteTable;
use suite::PythonSuite;

const PROJECT_FILES: [&str; 5] = [
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "pytest.ini",
    "tox.ini",
];
const TOOL_FILES: [&str; 6] = [
    "setup.py",
    "conftest.py",
    "noxfile.py",
    "fabfile.py",
    "versioneer.py",
    "_version.py",
];
const PYTEST_FILES: [&str; 3] = [".pytest.ini", "pytest.toml", ".pytest.toml"];
const TOOL_DIRECTORIES: [&str; 5] = ["build/", "dist/", "scripts/", "tools/", "testing/"];

pub struct Python;

impl Language for Python {
    fn name(&self) -> &'static str {
        "python"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["py"]
    }

    fn conventions(&self) -> &'static Conventions {
        &conventions::CONVENTIONS
    }

    fn excluded_paths(&self) -> &'static [&'static str] {
        &[
            ".tox",
            ".nox",
            ".mypy_cache",
            ".ruff_cache",
            ".pytest_cache",
            "node_modules",
        ]
    }

    fn list_functions(&self, text: &[u8]) -> Vec<(String, Range<usize>)> {
        let mut instrumentation_map = InstrumentationMap::default();
        SiteTable::default()
            .instrument_source(&SourceFile::new("", text.into()), &mut instrumentation_map);
        instrumentation_map.into_function_spans()
    }

    fn open_project(&self, workspace: &Workspace) -> Result<Box<dyn Project>> {
        let environments: Vec<_> = workspace
            .copy
            .files
            .iter()
            .filter_map(|path| path.strip_suffix("pyvenv.cfg"))
            .collect();
        let is_tool_or_dependency = |path: &str| {
            let name = path.rsplit('/').next().unwrap_or(path);
            TOOL_FILES.contains(&name)
                || TOOL_DIRECTORIES
                    .iter()
                    .chain(&environments)
                    .any(|directory| path.starts_with(directory))
        };
        let sources = source_filter::read_ranked_sources(
            workspace,
            self.extensions(),
            is_tool_or_dependency,
        )?;
        let is_code_or_settings = |path: &&String| {
            let is_settings = PROJECT_FILES
                .iter()
                .chain(&PYTEST_FILES)
                .any(|name| name == path);
            (is_settings || self.is_source_file(path))
                && !environments.iter().any(|prefix| path.starts_with(prefix))
        };
        Ok(Box::new(PythonProject {
            environment: PythonEnvironment::prepare(workspace, &sources)?,
            sources,
            files: workspace
                .copy
                .files
                .iter()
                .filter(is_code_or_settings)
                .cloned()
                .collect(),
            listing: None,
        }))
    }
}

struct PythonProject {
    /// The files to rank.
    sources: Vec<SourceFile>,
    /// All Python files and settings files outside virtual environments.
    files: Vec<String>,
    environment: PythonEnvironment,
    /// Collected once, so that a mutant that breaks an import fails the tests instead of removing them.
    /// `None` if the tests are scripts.
    listing: Option<PythonTestListing>,
}

impl PythonProject {
    /// Gives each frame of a failed import a line, since imports and definitions have no probe.
    fn add_load_failure_lines(
        &self,
        root: &Path,
        functions: &FunctionIndex,
        instrumentation_map: &mut InstrumentationMap,
    ) {
        let listings = self.listing.iter();
        let failures = listings.flat_map(|listing| listing.load_failures.values());
        for (path, line_number) in failures.flat_map(|failure| &failure.frames) {
            if let Some(function) = functions.find_function(&root.join(path), *line_number)
                && let Some(offset) = instrumentation_map
                    .get_source(function)
                    .get_offset(*line_number, 1)
            {
                instrumentation_map.add_line(function, offset);
            }
        }
    }

    fn has_code_inspection(&self, workspace: &Workspace) -> bool {
        let mut texts = self.files.iter().flat_map(|path| workspace.copy.read(path));
        texts.any(|text| build_time::inspects_code(&text))
    }

    /// Writes the table that runtime/_faultlens_sources.py reads.
    fn write_mutant_table(
        &self,
        root: &Path,
        instrumentation_map: &InstrumentationMap,
    ) -> Result<()> {
        let rows = instrumentation_map.mutants.iter().map(|mutant| {
            let source = instrumentation_map.get_source(mutant.function);
            json!({
                "path": root.join(&source.path),
                "line": source.get_position(mutant.span.start).0,
                "start": mutant.span.start,
                "end": mutant.span.end,
                "text": mutant.replacement,
            })
        });
        (self.environment).write_json("mutants.json", &rows.collect::<Vec<_>>())
    }

    fn create_build(
        &mut self,
        workspace: &Workspace,
        probes: Option<ProbeMap>,
    ) -> Result<Box<dyn Build>> {
        if let Some(mut tests) = commands::list_configured_tests(workspace)? {
            tests
                .iter_mut()
                .for_each(|test| test.command.env.extend(self.environment.variables.clone()));
            return Ok(suite::create_script_build(tests, probes));
        }
        let listing = match self.listing.take() {
            Some(listing) => listing,
            None => PythonTestListing::collect(
                workspace,
                &self.environment,
                &self.files,
                &self.sources,
            )?,
        };
        Ok(Box::new(PythonSuite::new(
            workspace,
            self.environment.clone(),
            self.listing.insert(listing).clone(),
            probes,
        )?))
    }
}

impl Project for PythonProject {
    fn describe_toolchain(&self, workspace: &Workspace) -> Result<String> {
        self.environment.describe_toolchain(workspace)
    }

    fn build_uninstrumented(&mut self, workspace: &Workspace) -> Result<Box<dyn Build>> {
        self.environment.write_probe_configuration(None)?;
        if let Some(command) = &workspace.config.build {
            workspace
                .executor
                .run_build_step(&Invocation::shell(command))?
                .require_success("the build failed.")?;
        }
        self.environment
            .redirect_installed_copies(workspace, &self.sources)?;
        self.environment.compile_sources(workspace, &self.sources)?;
        self.create_build(workspace, None)
    }

    fn run_test_command(
        &mut self,
        workspace: &Workspace,
        options: &TestCommandOptions,
    ) -> Result<Option<TestCommandReport>> {
        let run = |listing| {
            test_command::run_test_command(workspace, &self.environment, listing, options)
        };
        self.listing.as_ref().map(run).transpose()
    }

    fn build_instrumented(
        &mut self,
        workspace: &Workspace,
    ) -> Result<(InstrumentationMap, Box<dyn Build>)> {
        let mut excluded_paths = Vec::new();
        let (mut instrumentation_map, sites) = loop {
            let (mut instrumentation_map, mut sites) =
                (InstrumentationMap::default(), SiteTable::default());
            sites.bootstrap_expression = self.environment.format_bootstrap_expression();
            for source in &self.sources {
                let wraps = (!excluded_paths.contains(&source.path))
                    .then(|| sites.instrument_source(source, &mut instrumentation_map));
                excluded_paths.extend(matches!(wraps, Some(None)).then(|| source.path.clone()));
                workspace.copy.write(
                    &source.path,
                    &rewrite::rewrite(&source.text, &wraps.flatten().unwrap_or_default()),
                )?;
            }
            let mut rejected_paths = self.environment.compile_sources(workspace, &self.sources)?;
            rejected_paths.retain(|path| !excluded_paths.contains(path));
            if rejected_paths.is_empty() {
                break (instrumentation_map, sites);
            }
            excluded_paths.extend(rejected_paths);
        };
        workspace.reporter.report_list(
            "Not ranked, because they cannot be instrumented",
            excluded_paths.iter().map(String::as_str),
        );
        let functions = FunctionIndex::new(&workspace.sandbox_directory, &instrumentation_map);
        self.add_load_failure_lines(
            &workspace.sandbox_directory,
            &functions,
            &mut instrumentation_map,
        );
        if self.has_code_inspection(workspace) {
            let function_count = instrumentation_map.functions.len() as u32;
            instrumentation_map.build_time_functions =
                (0..function_count).map(FunctionId).collect();
        }
        self.write_mutant_table(&workspace.sandbox_directory, &instrumentation_map)?;
        let layout = TraceLayout::from_instrumentation_map(&instrumentation_map);
        self.environment.write_probe_configuration(Some(&json!({
            "root": workspace.sandbox_directory,
            "record": workspace.exchange_directory.join(trace_buffer::FILE_NAME),
            "files": instrumentation_map.sources.iter().map(|source| &source.path).collect::<Vec<_>>(),
            "lines": layout.lines_offset,
            "predicates": layout.predicates_offset,
            "mutants": layout.mutants_offset,
            "calls": layout.calls_offset,
            "sites": sites.entries,
            "replacements": sites.replacements,
        })))?;
        let probes = ProbeMap::new(&instrumentation_map, functions, sites.mutants_by_line);
        Ok((
            instrumentation_map,
            self.create_build(workspace, Some(probes))?,
        ))
    }
}
