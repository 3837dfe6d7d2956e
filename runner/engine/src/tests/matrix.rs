//! Seeded property tests on random programs.

use std::fmt::Write;

use faultlens_adapter::run::{ProgramChange, TestStatus};
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64;

use super::fake_language::FakeProgram;
use super::fake_project::{FakeProject, Kills};
use crate::selection::Selection;

const FUNCTION_COUNT: usize = 5;
const TEST_COUNT: usize = 6;

/// A function calls only later ones, so every run terminates.
fn generate_function(random: &mut Pcg64, index: usize) -> String {
    let mut text = format!("def f{index}(x):\n");
    for _ in 0..random.random_range(1..4) {
        let operand = random.random_range(-2..8);
        text += &match random.random_range(0..4) {
            0 => format!("    mul {operand}\n"),
            1 | 2 if index + 1 < FUNCTION_COUNT => {
                format!(
                    "    above {operand} f{}\n",
                    random.random_range(index + 1..FUNCTION_COUNT)
                )
            }
            _ => format!("    add {operand}\n"),
        };
    }
    text
}

/// Returns a test's function index, its input, and the error in its expected value.
fn generate_test(random: &mut Pcg64) -> (usize, i128, i128) {
    let error = i128::from(random.random_range(0..6) == 0);
    (
        random.random_range(0..FUNCTION_COUNT),
        random.random_range(-3..10),
        error,
    )
}

struct RandomProgram {
    random: Pcg64,
    offset: i128,
    functions: Vec<String>,
    tests: Vec<(usize, i128, i128)>,
}

impl RandomProgram {
    fn new(seed: u64) -> Self {
        let mut random = Pcg64::seed_from_u64(seed);
        Self {
            functions: (0..FUNCTION_COUNT)
                .map(|index| generate_function(&mut random, index))
                .collect(),
            tests: (0..TEST_COUNT)
                .map(|_| generate_test(&mut random))
                .collect(),
            offset: 0,
            random,
        }
    }

    fn apply_random_edit(&mut self) {
        let random = &mut self.random;
        match random.random_range(0..8) {
            0 => self.offset += 1,
            1 => self.tests.push(generate_test(random)),
            2 => self.tests[random.random_range(0..TEST_COUNT)] = generate_test(random),
            _ => {
                let index = random.random_range(0..FUNCTION_COUNT);
                self.functions[index] = generate_function(random, index);
            }
        }
    }

    fn to_text(&self) -> String {
        let mut text = format!("offset {}\n{}", self.offset, self.functions.concat());
        let program = FakeProgram::parse(&text);
        for (index, (function, input, error)) in self.tests.iter().enumerate() {
            let expected = program.evaluate(&format!("f{function}"), *input) + error;
            writeln!(
                text,
                "def test_{index}():\n    check f{function} {input} {expected}"
            )
            .unwrap();
        }
        text
    }
}

/// Edits the text for each mutant, parses it again, and runs every test.
fn compute_kills_by_editing(text: &str, includes_failing_tests: bool) -> Kills {
    let original = FakeProgram::parse(text);
    let mut kills = Kills::new();
    for (mutant, name) in original
        .instrumentation_map
        .mutants
        .iter()
        .zip(original.instrumentation_map.compute_mutant_names())
    {
        let mut edited_text = text.to_owned();
        edited_text.replace_range(mutant.span.clone(), &mutant.replacement);
        let edited = FakeProgram::parse(&edited_text);
        let is_killed_by = |&test: &usize| {
            let [before, after] = [&original, &edited]
                .map(|program| program.run_test(test, ProgramChange::None).status);
            before != after && (includes_failing_tests || before == TestStatus::Pass)
        };
        let tests = (0..original.tests.len()).filter(is_killed_by);
        kills.insert(
            name,
            tests
                .map(|test| original.tests[test].name.clone())
                .collect(),
        );
    }
    kills
}

#[test]
fn matrix_equals_editing_and_running_every_test() {
    let directory = tempfile::tempdir().unwrap();
    for seed in 0..40 {
        let (text, faulty) = (RandomProgram::new(seed).to_text(), seed % 2 == 1);
        let selection = Selection {
            faulty,
            ..Selection::default()
        };
        let result = FakeProject::new(&text)
            .run_selection(&directory.path().join(seed.to_string()), &selection);
        assert_eq!(
            result.kills,
            compute_kills_by_editing(&text, faulty),
            "seed {seed}:\n{text}"
        );
    }
}

#[test]
fn incremental_run_equals_a_fresh_run_after_random_edits() {
    let directory = tempfile::tempdir().unwrap();
    let (mut incremental_cell_count, mut fresh_cell_count) = (0, 0);
    for seed in 0..10 {
        let (mut program, path) = (
            RandomProgram::new(seed),
            directory.path().join(seed.to_string()),
        );
        for step in 0..8 {
            let text = program.to_text();
            let project = FakeProject::new(&text);
            let incremental = project.run_matrix(&path);
            let fresh = project.run_matrix(&directory.path().join(format!("{seed}-{step}")));
            assert_eq!(incremental.kills, fresh.kills, "seed {seed}:\n{text}");
            assert_eq!(
                incremental.signatures, fresh.signatures,
                "seed {seed}:\n{text}"
            );
            incremental_cell_count += incremental.executed_cell_count;
            fresh_cell_count += fresh.executed_cell_count;
            program.apply_random_edit();
        }
    }
    assert!(
        incremental_cell_count < fresh_cell_count * 3 / 4,
        "{incremental_cell_count} of {fresh_cell_count}"
    );
}
