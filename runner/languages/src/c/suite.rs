//! A project's tests: the programs that its build system lists, each split into its cases.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use faultlens_adapter::run::{RunLimits, RunOptions, RunResult};
use faultlens_adapter::test_command::{TestCommandOptions, TestCommandReport, TestResult};
use faultlens_adapter::trace_buffer::TraceLayout;
use faultlens_adapter::workspace::Workspace;
use faultlens_adapter::{Build, TestRunner};
use faultlens_core::case::Outcome;
use faultlens_sandbox::Sandbox;

use super::build::{Harness, TestListing};
use super::cases;
use crate::commands::{CommandBuild, CommandRunner, CommandTest};

#[derive(Default)]
pub(crate) struct ProgramSuite {
    programs: Arc<[TestProgram]>,
    tests: Vec<CommandTest>,
    harness: Option<Box<dyn Harness>>,
}

/// One test as the build system lists it.
struct TestProgram {
    command: CommandTest,
    /// In source order. Empty if the program is not split.
    case_names: Vec<String>,
    /// The test indices of its cases or, if it is not split, its own.
    test_indices: Range<usize>,
}

impl TestProgram {
    /// The command that runs the tests at `test_indices` in one process.
    fn select_tests(&self, test_indices: &[usize]) -> CommandTest {
        if self.case_names.is_empty() {
            return self.command.clone();
        }
        let get_name = |index: &usize| &*self.case_names[index - self.test_indices.start];
        cases::select_cases(&self.command, test_indices.iter().map(get_name))
    }
}

impl ProgramSuite {
    pub(crate) fn new(workspace: &Workspace, listing: TestListing) -> Self {
        let (mut programs, mut tests) = (Vec::new(), Vec::new());
        for command in listing.tests {
            let case_names = cases::list_cases(workspace, &command);
            let first_index = tests.len();
            tests.extend(case_names.iter().map(|name| CommandTest {
                name: format!("{}::{name}", command.name),
                ..cases::select_cases(&command, [&**name])
            }));
            tests.extend(case_names.is_empty().then(|| command.clone()));
            programs.push(TestProgram {
                command,
                case_names,
                test_indices: first_index..tests.len(),
            });
        }
        Self {
            programs: programs.into(),
            tests,
            harness: listing.harness,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.tests.is_empty()
    }

    /// `trace_layout` is `None` for an uninstrumented build.
    pub(crate) fn create_build(&self, trace_layout: Option<TraceLayout>) -> SuiteBuild {
        SuiteBuild {
            commands: CommandBuild {
                tests: self.tests.clone(),
                trace_layout,
            },
            programs: self.programs.clone(),
        }
    }

    /// The harness reports on whole programs. If one passes or is skipped, so are all its cases.
    /// Otherwise its cases are run here, with the network as under the harness, to find those that
    /// make it fail.
    pub(crate) fn run_test_command(
        &self,
        workspace: &Workspace,
        options: &TestCommandOptions,
    ) -> Result<Option<TestCommandReport>> {
        let Some(harness) = &self.harness else {
            return Ok(None);
        };
        let excluded_tests: HashSet<_> = options.excluded_tests.iter().collect();
        let list_included = |program: &TestProgram| -> Vec<usize> {
            let is_included = |&index: &usize| !excluded_tests.contains(&self.tests[index].name);
            program.test_indices.clone().filter(is_included).collect()
        };
        let excluded_programs: Vec<&str> = (self.programs.iter())
            .filter(|program| list_included(program).len() < program.test_indices.len())
            .map(|program| &*program.command.name)
            .collect();
        let excluded_names = excluded_programs.iter().copied().collect();
        let Some(mut report) = harness.run_tests(workspace, &excluded_names, options.timeout)?
        else {
            return Ok(None);
        };
        let unreported = excluded_programs.iter().map(|&name| (name.into(), None));
        report
            .outcomes
            .retain(|(name, _)| !excluded_names.contains(&**name));
        report.outcomes.extend(unreported);

        let programs: HashMap<_, _> = (self.programs.iter())
            .map(|program| (&program.command.name, program))
            .collect();
        let build = self.create_build(None);
        let mut runner = SuiteRunner::new(&build, workspace.executor.start_permissive_sandbox()?)?;
        let run_options =
            RunOptions::unchanged(0, RunLimits::from_timeout(workspace.config.timeout()));
        let mut results = Vec::new();
        for (name, program_outcome) in report.outcomes {
            let Some(program) = programs.get(&name) else {
                results.extend(program_outcome.map(|outcome| TestResult::new(name, outcome)));
                continue;
            };
            let test_indices = list_included(program);
            let outcomes = match program_outcome {
                Some(outcome) if outcome != Outcome::Fail || program.case_names.is_empty() => {
                    vec![outcome; test_indices.len()]
                }
                _ => runner.run_cumulatively(&[], &test_indices, &run_options)?,
            };
            if program_outcome == Some(Outcome::Fail) && !outcomes.contains(&Outcome::Fail) {
                results.push(TestResult {
                    unsupported_reason: Some(
                        "none of the program's cases fails under Faultlens; `whole-programs = true` \
                         in faultlens.toml keeps it as one test"
                            .into(),
                    ),
                    ..TestResult::new(name, Outcome::Fail)
                });
            }
            let create_result =
                |(&index, outcome): (&usize, _)| TestResult::new(&self.tests[index].name, outcome);
            results.extend(test_indices.iter().zip(outcomes).map(create_result));
        }
        Ok(Some(TestCommandReport {
            command: report.command,
            log: report.log,
            results,
        }))
    }
}

pub(crate) struct SuiteBuild {
    commands: CommandBuild,
    programs: Arc<[TestProgram]>,
}

impl Build for SuiteBuild {
    fn list_tests(&self) -> Vec<String> {
        self.commands.list_tests()
    }

    fn create_test_runner(&self, sandbox: Sandbox) -> Result<Box<dyn TestRunner + '_>> {
        Ok(Box::new(SuiteRunner::new(self, sandbox)?))
    }
}

struct SuiteRunner<'a> {
    commands: CommandRunner<'a>,
    programs: &'a [TestProgram],
}

impl<'a> SuiteRunner<'a> {
    fn new(build: &'a SuiteBuild, sandbox: Sandbox) -> Result<Self> {
        Ok(Self {
            commands: CommandRunner::new(&build.commands, sandbox)?,
            programs: &build.programs,
        })
    }

    fn find_program_index(&self, test_index: usize) -> usize {
        self.programs
            .partition_point(|program| program.test_indices.end <= test_index)
    }

    /// Runs adjacent cases of one program in one process. The status is that of the last process.
    fn run_grouped(
        &mut self,
        test_indices: &[usize],
        run_options: &RunOptions,
    ) -> Result<RunResult> {
        let commands: Vec<_> = test_indices
            .chunk_by(|&left, &right| {
                self.find_program_index(left) == self.find_program_index(right)
            })
            .map(|group| self.programs[self.find_program_index(group[0])].select_tests(group))
            .collect();
        let Some((last_command, preceding_commands)) = commands.split_last() else {
            return Ok(RunResult::not_run());
        };
        let preceding_commands: Vec<_> = preceding_commands.iter().collect();
        self.commands
            .run_sequence(&preceding_commands, last_command, run_options)
    }

    /// The outcome of each of one program's `cases`, run after `preceding_tests` and after the
    /// earlier cases that passed. A failing case is omitted from the later runs, because the exit
    /// status cannot tell its failure from theirs.
    fn run_cumulatively(
        &mut self,
        preceding_tests: &[usize],
        cases: &[usize],
        run_options: &RunOptions,
    ) -> Result<Vec<Outcome>> {
        let (mut sequence, mut outcomes) = (preceding_tests.to_vec(), Vec::new());
        for &case in cases {
            sequence.push(case);
            let outcome = self
                .run_grouped(&sequence, run_options)?
                .status
                .to_outcome();
            if outcome != Outcome::Pass {
                sequence.pop();
            }
            outcomes.push(outcome);
        }
        Ok(outcomes)
    }
}

impl TestRunner for SuiteRunner<'_> {
    fn run_test(&mut self, run_options: &RunOptions) -> Result<RunResult> {
        self.commands.run_test(run_options)
    }

    fn run_after(
        &mut self,
        preceding_tests: &[usize],
        run_options: &RunOptions,
    ) -> Result<RunResult> {
        let program = &self.programs[self.find_program_index(run_options.test_index)];
        let (sibling_cases, mut sequence): (Vec<usize>, Vec<usize>) = preceding_tests
            .iter()
            .partition(|index| program.test_indices.contains(index));
        let run = self.run_grouped(
            &[&sequence, &sibling_cases, &[run_options.test_index][..]].concat(),
            run_options,
        )?;
        if run.status.to_outcome() != Outcome::Fail {
            return Ok(run);
        }
        let outcomes = self.run_cumulatively(&sequence, &sibling_cases, run_options)?;
        if outcomes.iter().all(|&outcome| outcome == Outcome::Pass) {
            return Ok(run);
        }
        let passing_cases = (sibling_cases.into_iter().zip(outcomes))
            .filter_map(|(case, outcome)| (outcome == Outcome::Pass).then_some(case));
        sequence.extend(passing_cases.chain([run_options.test_index]));
        self.run_grouped(&sequence, run_options)
    }
}
