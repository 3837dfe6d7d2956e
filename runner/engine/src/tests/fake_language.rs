//! An interpreted language that needs no compiler, file or sandbox.
//!
//! ```text
//! offset 1              is added to every test's input
//! def f(x):
//!     add 2             x += 2
//!     mul 3             x *= 3
//!     above 4 g         if x > 4 { x = g(x) }
//! def test_f():
//!     check f 5 24      f(5 + offset) == 24
//! ```
//!
//! The number in each statement has two mutants, and `above` is a predicate.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::Result;
use faultlens_adapter::TestRunner;
use faultlens_adapter::conventions::Conventions;
use faultlens_adapter::instrumentation_map::{
    BuildStatus, CodeMetrics, Function, FunctionId, InstrumentationMap, LineId, Mutant, MutantId,
    PredicateId, SourceFile,
};
use faultlens_adapter::operators::{Operator, get_literal_replacements};
use faultlens_adapter::run::{ProgramChange, RunOptions, RunResult, TestStatus, Trace};

pub const SOURCE_PATH: &str = "program.fake";

pub static CONVENTIONS: Conventions = Conventions {
    function_keywords: &["def"],
    attribute_prefixes: &["@"],
    global_declaration_patterns: &["global"],
    ..Conventions::EMPTY
};

enum Operation {
    Add,
    Multiply,
    CallIfAbove(PredicateId, String),
}

struct Statement {
    line: LineId,
    operation: Operation,
    operand: i128,
    mutants: [(MutantId, i128); 2],
}

pub struct FakeTest {
    pub name: String,
    function: String,
    input: i128,
    expected: i128,
}

#[derive(Default)]
pub struct FakeProgram {
    pub instrumentation_map: InstrumentationMap,
    pub tests: Vec<FakeTest>,
    offset: i128,
    functions: HashMap<String, Vec<Statement>>,
}

impl FakeProgram {
    pub fn parse(text: &str) -> Self {
        let mut program = Self::default();
        let source = program
            .instrumentation_map
            .add_source(SourceFile::new(SOURCE_PATH, text.into()));
        let get_span = |part: &str| Range::from(text.substr_range(part).unwrap());
        let (mut name, mut function) = ("", FunctionId(0));
        for line in text.lines() {
            match line.split_whitespace().collect::<Vec<_>>()[..] {
                [] => {}
                ["offset", offset] => program.offset = offset.parse().unwrap(),
                ["def", head] => {
                    name = head.split('(').next().unwrap();
                    if !name.starts_with("test") {
                        function = program.instrumentation_map.add_function(Function {
                            source,
                            name: name.into(),
                            span: get_span(line),
                            metrics: CodeMetrics::default(),
                            build_status: BuildStatus::Built,
                        });
                    }
                }
                ["check", function, input, expected] => program.tests.push(FakeTest {
                    name: name.into(),
                    function: function.into(),
                    input: input.parse().unwrap(),
                    expected: expected.parse().unwrap(),
                }),
                [keyword, operand, ref callee @ ..] => {
                    program.instrumentation_map.functions[function.index()]
                        .span
                        .end = get_span(line).end;
                    let operation = match keyword {
                        "add" => Operation::Add,
                        "mul" => Operation::Multiply,
                        _ => {
                            let predicate = program
                                .instrumentation_map
                                .add_predicate(function, get_span(operand));
                            Operation::CallIfAbove(predicate, callee[0].into())
                        }
                    };
                    program.add_statement(
                        function,
                        operation,
                        operand.parse().unwrap(),
                        get_span(operand),
                    );
                }
                _ => panic!("invalid line: {line}"),
            }
        }
        program
    }

    fn add_statement(
        &mut self,
        function: FunctionId,
        operation: Operation,
        operand: i128,
        span: Range<usize>,
    ) {
        let instrumentation_map = &mut self.instrumentation_map;
        let mutants = get_literal_replacements(operand).map(|replacement| {
            let mutant = Mutant {
                function,
                span: span.clone(),
                operator: Operator::Lvr,
                replacement: replacement.to_string(),
                build_status: BuildStatus::Built,
            };
            (instrumentation_map.add_mutant(mutant), replacement)
        });
        let line = instrumentation_map.add_line(function, span.start);
        let statements = self
            .functions
            .entry(instrumentation_map[function].name.clone())
            .or_default();
        statements.push(Statement {
            line,
            operation,
            operand,
            mutants,
        });
    }

    /// Returns the value of `function` at `input` in the unchanged program.
    pub fn evaluate(&self, function: &str, input: i128) -> i128 {
        self.call(
            function,
            input + self.offset,
            ProgramChange::None,
            &mut Trace::default(),
        )
    }

    pub fn run_test(&self, test: usize, change: ProgramChange) -> RunResult {
        let (test, mut trace) = (&self.tests[test], Trace::default());
        let actual = self.call(&test.function, test.input + self.offset, change, &mut trace);
        sort_and_deduplicate(&mut trace.lines);
        sort_and_deduplicate(&mut trace.predicate_values);
        sort_and_deduplicate(&mut trace.reached_mutants);
        sort_and_deduplicate(&mut trace.infected_mutants);
        trace.message_digest = actual as u64;
        let status = if actual == test.expected {
            TestStatus::Pass
        } else {
            TestStatus::Fail
        };
        RunResult {
            status,
            trace,
            ..RunResult::not_run()
        }
    }

    fn call(
        &self,
        function: &str,
        mut value: i128,
        change: ProgramChange,
        trace: &mut Trace,
    ) -> i128 {
        for statement in &self.functions[function] {
            let apply_operation = |operand: i128| match statement.operation {
                Operation::Add => value + operand,
                Operation::Multiply => value * operand,
                Operation::CallIfAbove(..) => i128::from(value > operand),
            };
            let original_result = apply_operation(statement.operand);
            let mut result = original_result;
            trace.lines.push(statement.line);
            for (mutant, operand) in statement.mutants {
                trace.reached_mutants.push(mutant);
                if apply_operation(operand) != original_result {
                    trace.infected_mutants.push(mutant);
                }
                if change == ProgramChange::Mutant(mutant) {
                    result = apply_operation(operand);
                }
            }
            let Operation::CallIfAbove(predicate, callee) = &statement.operation else {
                value = result;
                continue;
            };
            trace.predicate_values.push((*predicate, result == 1));
            let condition = match change {
                ProgramChange::Force(forced, condition) if forced == *predicate => condition,
                _ => result == 1,
            };
            if condition {
                value = self.call(callee, value, change, trace);
            }
        }
        value
    }
}

fn sort_and_deduplicate<T: Ord>(items: &mut Vec<T>) {
    items.sort_unstable();
    items.dedup();
}

pub struct FakeTestRunner<'a>(pub &'a FakeProgram);

impl TestRunner for FakeTestRunner<'_> {
    fn run_test(&mut self, options: &RunOptions) -> Result<RunResult> {
        Ok(self.0.run_test(options.test_index, options.change))
    }
}
