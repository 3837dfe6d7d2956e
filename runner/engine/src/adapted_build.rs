//! A language's build as the engine uses it: test names are redacted, a test runs after its
//! prerequisites, and probes in unranked files are removed from traces.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use faultlens_adapter::instrumentation_map::{
    BuildStatus, FunctionId, InstrumentationMap, SourceId,
};
use faultlens_adapter::run::{RunOptions, RunResult};
use faultlens_adapter::{Build, TestRunner};
use faultlens_core::case::{Outcome, Suite, TestId};
use faultlens_sandbox::Sandbox;

use crate::redaction::Redactor;

/// By test name: the tests that must run before it, in order, for it to have its true outcome.
pub type Prerequisites = BTreeMap<String, Vec<String>>;

pub struct AdaptedBuild {
    inner: Box<dyn Build>,
    /// Redacted and unique.
    names: Suite,
    prerequisites: HashMap<usize, Vec<usize>>,
    hidden: Option<HiddenSites>,
}

/// By id: the unranked file that holds each line, and whether each predicate and mutant is in one.
struct HiddenSites {
    lines: Vec<Option<SourceId>>,
    predicates: Vec<bool>,
    mutants: Vec<bool>,
}

impl AdaptedBuild {
    pub fn new(inner: Box<dyn Build>, redactor: &Redactor, prerequisites: &Prerequisites) -> Self {
        let names: Suite = (inner.list_tests().iter())
            .map(|name| (redactor.redact(name), Outcome::Pass))
            .collect();
        let find_index = |name: &String| names.get(name).map(TestId::index);
        let prerequisites = prerequisites.iter().filter_map(|(test, preceding)| {
            let preceding = preceding.iter().filter_map(find_index).collect();
            Some((find_index(test)?, preceding))
        });
        Self {
            prerequisites: prerequisites.collect(),
            inner,
            names,
            hidden: None,
        }
    }

    /// The names that the language and the test tool use.
    pub fn get_original_names(&self) -> Vec<String> {
        self.inner.list_tests()
    }

    /// Leaves the functions and mutants of the files `paths` out of the case.
    pub fn hide_sources(
        &mut self,
        instrumentation_map: &mut InstrumentationMap,
        paths: &BTreeSet<String>,
    ) {
        if paths.is_empty() {
            return;
        }
        let sources: Vec<_> = (instrumentation_map.functions.iter())
            .map(|function| function.source)
            .map(|source| {
                paths
                    .contains(&instrumentation_map[source].path)
                    .then_some(source)
            })
            .collect();
        let get_source = |function: FunctionId| sources[function.index()];
        for (function, source) in instrumentation_map.functions.iter_mut().zip(&sources) {
            if source.is_some() {
                function.build_status = BuildStatus::Dropped;
            }
        }
        let is_hidden = |function| get_source(function).is_some();
        for mutant in &mut instrumentation_map.mutants {
            if is_hidden(mutant.function) {
                mutant.build_status = BuildStatus::Dropped;
            }
        }
        self.hidden = Some(HiddenSites {
            lines: (instrumentation_map
                .lines
                .iter()
                .map(|line| get_source(line.function)))
            .collect(),
            predicates: (instrumentation_map
                .predicates
                .iter()
                .map(|site| is_hidden(site.function)))
            .collect(),
            mutants: (instrumentation_map
                .mutants
                .iter()
                .map(|site| is_hidden(site.function)))
            .collect(),
        });
    }

    fn hide_sites(&self, mut run: RunResult) -> RunResult {
        if let Some(hidden) = &self.hidden {
            let trace = &mut run.trace;
            let sources = trace
                .lines
                .iter()
                .filter_map(|line| hidden.lines[line.index()]);
            trace.unranked_sources = Vec::from_iter(sources.collect::<BTreeSet<_>>());
            for lines in [&mut trace.lines, &mut trace.stack] {
                lines.retain(|line| hidden.lines[line.index()].is_none());
            }
            for mutants in [&mut trace.reached_mutants, &mut trace.infected_mutants] {
                mutants.retain(|mutant| !hidden.mutants[mutant.index()]);
            }
            (trace.predicate_values).retain(|(predicate, _)| !hidden.predicates[predicate.index()]);
        }
        run
    }
}

impl Build for AdaptedBuild {
    fn list_tests(&self) -> Vec<String> {
        self.names.iter().map(|(name, _)| name.into()).collect()
    }

    fn create_test_runner(&self, sandbox: Sandbox) -> Result<Box<dyn TestRunner + '_>> {
        Ok(Box::new(AdaptedTestRunner {
            build: self,
            inner: self.inner.create_test_runner(sandbox)?,
        }))
    }
}

struct AdaptedTestRunner<'a> {
    build: &'a AdaptedBuild,
    inner: Box<dyn TestRunner + 'a>,
}

impl TestRunner for AdaptedTestRunner<'_> {
    fn run_test(&mut self, options: &RunOptions) -> Result<RunResult> {
        match self.build.prerequisites.get(&options.test_index) {
            Some(preceding_tests) => self.run_after(preceding_tests, options),
            None => Ok(self.build.hide_sites(self.inner.run_test(options)?)),
        }
    }

    fn run_batch(&mut self, batch: &[RunOptions]) -> Result<Vec<RunResult>> {
        let is_dependent =
            |options: &RunOptions| self.build.prerequisites.contains_key(&options.test_index);
        let independent_count = match self.build.prerequisites.is_empty() {
            true => batch.len(),
            false => batch.iter().position(is_dependent).unwrap_or(batch.len()),
        };
        if independent_count == 0 {
            return Ok(vec![self.run_test(&batch[0])?]);
        }
        let runs = self.inner.run_batch(&batch[..independent_count])?;
        Ok((runs.into_iter().map(|run| self.build.hide_sites(run))).collect())
    }

    fn run_after(&mut self, preceding_tests: &[usize], options: &RunOptions) -> Result<RunResult> {
        let run = self.inner.run_after(preceding_tests, options)?;
        Ok(self.build.hide_sites(run))
    }
}
