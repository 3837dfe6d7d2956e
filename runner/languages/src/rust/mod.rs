//! Rust, with Cargo and the project's own stable toolchain.
//!
//! A site holds each of its mutants as an arm of a `match`, in ordinary safe Rust. The runner knows
//! no types: it removes the arms that the compiler's errors point at.

mod attributes;
mod binaries;
mod build_time;
mod build_trace;
mod cargo;
mod conditions;
mod const_functions;
mod conventions;
mod dependencies;
mod diagnostics;
mod expressions;
mod fragment;
mod harness;
mod inline_tests;
mod items;
mod libtest_output;
mod operations;
mod options;
mod packages;
mod returns;
mod runner;
mod runtime;
mod schema;
mod sites;
mod statements;
mod termination;
mod test_code;
mod test_command;
mod units;

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use faultlens_adapter::conventions::Conventions;
use faultlens_adapter::instrumentation_map::{InstrumentationMap, SourceFile};
use faultlens_adapter::test_command::{TestCommandOptions, TestCommandReport};
use faultlens_adapter::workspace::Workspace;
use faultlens_adapter::{Build, Language, Project, source_filter};
use faultlens_sandbox::Invocation;

use crate::commands::{self, CommandBuild};
use build_time::BuildTimeCode;
use cargo::Cargo;
use harness::TestSuite;
use runner::HarnessBuild;
use test_code::TestCodeIndex;

pub struct Rust;

impl Language for Rust {
    fn name(&self) -> &'static str {
        "rust"
    }

    fn extensions(&self) -> &'static [&'static str] {
        &["rs"]
    }

    fn conventions(&self) -> &'static Conventions {
        &conventions::CONVENTIONS
    }

    fn excluded_paths(&self) -> &'static [&'static str] {
        &["target"]
    }

    fn list_functions(&self, text: &[u8]) -> Vec<(String, Range<usize>)> {
        let mut functions = Vec::new();
        let result = fragment::Fragment::from_file(text).and_then(|file| {
            items::visit_definitions(&file, &mut |fragment, definition| {
                functions.push((definition.name, fragment.get_span(definition.item)))
            })
        });
        result.map(|()| functions).unwrap_or_default()
    }

    fn merge_inline_tests(&self, earlier_text: &[u8], current_text: &[u8]) -> Result<Vec<u8>> {
        inline_tests::merge_inline_tests(earlier_text, current_text)
    }

    fn open_project(&self, workspace: &Workspace) -> Result<Box<dyn Project>> {
        let sources = source_filter::read_ranked_sources(workspace, self.extensions(), |_| false)?;
        let cargo = Cargo::new(workspace)?;
        Ok(Box::new(RustProject {
            cargo,
            sources,
            discovery: None,
        }))
    }
}

struct RustProject {
    cargo: Cargo,
    sources: Vec<SourceFile>,
    discovery: Option<BuildDiscovery>,
}

/// The results of the first build.
struct BuildDiscovery {
    /// The ranked files that it compiled, each with its edition.
    sources: Vec<(SourceFile, u32)>,
    build_time_code: BuildTimeCode,
    suite: Arc<TestSuite>,
    test_code: Arc<TestCodeIndex>,
}

impl RustProject {
    fn discover_build(&mut self, workspace: &Workspace) -> Result<BuildDiscovery> {
        let binaries = self.cargo.build_first(workspace)?;
        let compiled = units::list_compiled_files(workspace, &self.cargo.packages)?;
        let mut sources = self.sources.clone();
        sources.retain(|source| compiled.contains_key(&source.path));
        let test_code = TestCodeIndex::new(workspace, &self.cargo.packages, &compiled, &sources)?;
        sources.retain(|source| !test_code.is_test_module(&source.path));
        let build_files = units::list_build_files(workspace, &self.cargo.packages)?;
        let build_time_code = BuildTimeCode::find(workspace, &sources, &build_files)?;
        let suite = TestSuite::from_binaries(workspace, binaries)?;
        ensure!(
            self.cargo.has_command_tests || !suite.tests.is_empty(),
            "no tests were found. Examples in doc comments are not run: write #[test] functions, turn \
             on their features with --build 'cargo test --features LIST', or name test scripts with \
             --tests 'GLOB'."
        );
        let sources = sources
            .into_iter()
            .map(|source| (compiled[&source.path], source));
        Ok(BuildDiscovery {
            sources: sources.map(|(edition, source)| (source, edition)).collect(),
            build_time_code,
            suite: suite.into(),
            test_code: test_code.into(),
        })
    }

    fn create_build(
        &self,
        workspace: &Workspace,
        instrumentation_map: &InstrumentationMap,
    ) -> Result<Box<dyn Build>> {
        let layout = runtime::write_layout(workspace, instrumentation_map)?;
        let BuildDiscovery {
            suite, test_code, ..
        } = self
            .discovery
            .as_ref()
            .context("the project has not been built")?;
        let Some(mut tests) = commands::list_configured_tests(workspace)? else {
            return Ok(Box::new(HarnessBuild {
                suite: suite.clone(),
                test_code: test_code.clone(),
                layout,
            }));
        };
        for test in &mut tests {
            // A script may say `cargo run`, which must find the build up to date.
            test.command = self
                .cargo
                .configure_environment(workspace, test.command.clone())
                .with_env("RUST_BACKTRACE", "0");
        }
        Ok(Box::new(CommandBuild {
            tests,
            trace_layout: Some(layout),
        }))
    }
}

impl Project for RustProject {
    fn describe_toolchain(&self, workspace: &Workspace) -> Result<String> {
        let cargo = &self.cargo;
        let script = r#"${RUSTC:-rustc} --version --verbose; cat "$0""#;
        let lockfile = cargo.packages.get_lockfile_path();
        let step = Invocation::new("/bin/sh", ["-c", script, &lockfile.to_string_lossy()]);
        Ok(workspace
            .executor
            .run_build_step(&cargo.command.apply_env(step))?
            .text)
    }

    fn run_test_command(
        &mut self,
        workspace: &Workspace,
        options: &TestCommandOptions,
    ) -> Result<Option<TestCommandReport>> {
        let suite = &self
            .discovery
            .as_ref()
            .context("the project has not been built")?
            .suite;
        let cargo = &self.cargo;
        (!cargo.has_command_tests)
            .then(|| test_command::run(workspace, cargo, suite, options))
            .transpose()
    }

    fn build_uninstrumented(&mut self, workspace: &Workspace) -> Result<Box<dyn Build>> {
        match self.discovery {
            None => self.discovery = Some(self.discover_build(workspace)?),
            Some(_) => drop(
                self.cargo
                    .build(workspace, None)?
                    .require_success("the build failed.")?,
            ),
        }
        self.cargo.restore_crate_roots(workspace)?;
        self.create_build(workspace, &InstrumentationMap::default())
    }

    fn build_instrumented(
        &mut self,
        workspace: &Workspace,
    ) -> Result<(InstrumentationMap, Box<dyn Build>)> {
        let discovery = self
            .discovery
            .as_ref()
            .context("the project has not been built")?;
        let instrumentation_map = schema::build(
            workspace,
            &self.cargo,
            &discovery.sources,
            &discovery.build_time_code,
        )?;
        let build = self.create_build(workspace, &instrumentation_map)?;
        Ok((instrumentation_map, build))
    }
}
