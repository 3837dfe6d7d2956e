//! The FLEX lesson: forces branches of its program, and ranks with the variants tried so far.

use std::sync::Arc;

use faultlens_core::case::{
    Cell, CellStatus, Coverage, FailingRuns, LocationId, Observation, Outcome, PassingRuns,
    SparseMatrixBuilder, Suite, TestId, Variant, Variants,
};
use faultlens_core::explain::profile::{
    FlexProfile, describe_forced_condition, describe_variant_status,
};
use faultlens_core::explain::{FormulaEvaluation, to_rank_value};
use faultlens_core::technique::spectrum::OCHIAI;
use faultlens_core::{Analysis, Case, Location, Query, Result, Silent};
use serde::{Deserialize, Serialize};

use super::param;
use super::postage::{Action, FAULTY_LINE, ForcedBranch, PROGRAM, TESTS, Test, run_test};
use crate::source::{Token, highlight};
use crate::{Request, Route, Session};

const FILE: &str = "postage.py";

/// Sets or clears the forced branch in `route`. Every variant that was tried remains part of the
/// evidence.
pub fn force_branch(route: Route, forced: Option<ForcedBranch>) -> Route {
    let forced = Vec::from_iter(forced.map(|(line, value)| format!("{line}-{value}")));
    let mut tried = route.get_all(param::TRIED);
    if !forced.iter().all(|branch| tried.contains(branch)) {
        tried.extend_from_slice(&forced);
    }
    route
        .with_all(param::TRIED, tried)
        .with_all(param::FORCED, forced)
}

/// σ in percent.
pub fn get_sigma_percent(route: &Route) -> u32 {
    route
        .get(param::SIGMA)
        .and_then(|sigma| sigma.parse().ok())
        .unwrap_or(90)
        .min(100)
}

fn parse_forced_branch(text: &str) -> Option<ForcedBranch> {
    let (line, value) = text.split_once('-')?;
    Some((line.parse().ok()?, value == "true"))
}

fn get_location(line: u32) -> Location {
    Location::new(FILE, "postage", Some(line))
}

/// The executable lines, in the order of the coverage's rows.
fn list_statement_lines() -> impl Iterator<Item = u32> {
    2..=PROGRAM.len() as u32
}

fn is_passing(test: &Test, forced: Option<ForcedBranch>) -> bool {
    run_test(test, forced).price == test.price
}

/// The variant as the runner would record it. `None` if the line is not a branch.
fn record_variant((line, value): ForcedBranch) -> Option<Variant> {
    let (text, Action::If(condition)) = PROGRAM.get(line.checked_sub(1)? as usize)? else {
        return None;
    };
    let forced = Some((line, value));
    let is_passing_side = TESTS
        .iter()
        .all(|test| is_passing(test, None) || condition(test) == value);
    let side_tests: Vec<_> = TESTS
        .iter()
        .filter(|test| is_passing(test, None) == is_passing_side)
        .collect();
    let count = |predicate: &dyn Fn(&Test) -> bool| {
        side_tests.iter().filter(|test| predicate(test)).count() as u32
    };
    let observation = if is_passing_side {
        Observation::Passing(PassingRuns {
            broken_count: count(&|test| !is_passing(test, forced)),
            unrun_count: 0,
        })
    } else {
        Observation::Failing(FailingRuns {
            repaired_count: count(&|test| is_passing(test, forced)),
            same_end: Some(true),
            same_calls: Some(
                count(&|test| run_test(test, forced).calls != run_test(test, None).calls) == 0,
            ),
            ..FailingRuns::default()
        })
    };
    let covering =
        |line, forced| count(&|test| run_test(test, forced).lines.contains(&line)) as i32;
    let changes = list_statement_lines().enumerate().map(|(row, line)| {
        (
            LocationId::new(row),
            covering(line, forced) - covering(line, None),
        )
    });
    Some(Variant {
        location: get_location(line),
        column: 8,
        condition: text
            .trim()
            .trim_start_matches("if ")
            .trim_end_matches(':')
            .into(),
        forced: value,
        run_count: side_tests.len() as u32,
        observation,
        coverage: changes.filter(|change| change.1 != 0).collect(),
    })
}

/// The program as a case, with these variants recorded.
pub(crate) fn build_case(tried: &[ForcedBranch]) -> Case {
    let outcome = |test| {
        if is_passing(test, None) {
            Outcome::Pass
        } else {
            Outcome::Fail
        }
    };
    let tests: Suite = TESTS
        .iter()
        .map(|test| (test.name, outcome(test)))
        .collect();
    let variants = tried.iter().copied().filter_map(record_variant).collect();
    let mut variants = Variants {
        tests: tests.clone(),
        variants,
        ..Variants::default()
    };
    let mut cells = SparseMatrixBuilder::new(TESTS.len());
    for line in list_statement_lines() {
        let covering =
            (0..TESTS.len()).filter(|&test| run_test(&TESTS[test], None).lines.contains(&line));
        cells.push(
            &covering
                .map(|test| Cell::new(TestId::new(test), CellStatus::Check))
                .collect::<Vec<_>>(),
            false,
        );
        variants.locations.intern(FILE, "postage", Some(line));
    }
    let coverage = Coverage {
        tests: tests.clone(),
        lines: list_statement_lines().map(get_location).collect(),
        cells: cells.finish(),
    };
    Case {
        outcomes: Some(Arc::new(tests)),
        coverage: Some(Arc::new(coverage)),
        variants: Some(Arc::new(variants)),
        faults: vec![get_location(FAULTY_LINE)],
        ..Case::default()
    }
}

/// Requests the lesson's state for a route.
#[derive(Serialize, Deserialize)]
pub struct RunFlexLesson(pub Route);

#[derive(Debug, Serialize, Deserialize)]
pub struct FlexLessonView {
    /// Each test's name, its weight, and its result with the branch forced.
    pub tests: Vec<[String; 3]>,
    pub lines: Vec<LessonLine>,
    /// Each tried variant, and why it is kept or dropped.
    pub variants: Vec<(String, String)>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct LessonLine {
    pub tokens: Vec<Token>,
    pub is_faulty: bool,
    pub is_branch: bool,
    pub forced: Option<bool>,
    /// Whether each test runs it as written, and with the branch forced.
    pub runs: Vec<[bool; 2]>,
    /// The score's formula with values, the rank, and the rank without FLEX if that differs.
    #[serde(rename = "standing")]
    pub score_and_ranks: [String; 3],
}

impl Request for RunFlexLesson {
    const NAME: &str = "experiment";
    type Response = FlexLessonView;

    fn handle(self, _: &mut Session) -> Result<FlexLessonView> {
        let forced = self.0.get(param::FORCED).and_then(parse_forced_branch);
        let tried: Vec<_> = self
            .0
            .get_all(param::TRIED)
            .iter()
            .filter_map(|text| parse_forced_branch(text))
            .collect();
        let mut query = Query::default();
        query.settings.flex.sigma = f64::from(get_sigma_percent(&self.0)) / 100.0;
        Analysis::new(build_case(&tried)).inquire(&query, &Silent, |inquiry| {
            let profile = FlexProfile::new(inquiry, OCHIAI)?;
            let entries = profile.compute_rank_changes(inquiry)?.entries;
            let score_and_ranks = |line: u32| {
                let row = line.checked_sub(2)? as usize;
                let [old_rank, new_rank] =
                    entries[row]?.map(|entry| to_rank_value(&entry).to_string());
                let FormulaEvaluation {
                    numbers, result, ..
                } = FormulaEvaluation::from_spectrum(OCHIAI, profile.collaborative_counts()[row]);
                Some([
                    format!("{numbers} = {result}"),
                    new_rank.clone(),
                    if old_rank == new_rank {
                        String::new()
                    } else {
                        old_rank
                    },
                ])
            };
            let line = |(line, (text, action)): (u32, &(&str, Action))| LessonLine {
                tokens: highlight(FILE, text.as_bytes()).concat(),
                is_faulty: line == FAULTY_LINE,
                is_branch: matches!(action, Action::If(_)),
                forced: forced
                    .filter(|forced| forced.0 == line)
                    .map(|forced| forced.1),
                runs: TESTS
                    .iter()
                    .map(|test| {
                        [None, forced].map(|forced| run_test(test, forced).lines.contains(&line))
                    })
                    .collect(),
                score_and_ranks: score_and_ranks(line).unwrap_or_default(),
            };
            let test = |test: &Test| {
                let Test {
                    name, grams, price, ..
                } = *test;
                let result = match run_test(test, forced).price {
                    actual if actual == price => "passes".into(),
                    actual => format!("✗ {actual} ≠ {price}"),
                };
                [name.into(), format!("{grams} g"), result]
            };
            let variants_with_status = profile.variants.variants.iter().zip(profile.statuses());
            Ok(FlexLessonView {
                tests: TESTS.iter().map(test).collect(),
                lines: (1..).zip(&PROGRAM).map(line).collect(),
                variants: variants_with_status
                    .map(|(variant, &status)| {
                        (
                            describe_forced_condition(variant),
                            describe_variant_status(variant, status, profile.count_passing_tests()),
                        )
                    })
                    .collect(),
            })
        })
    }
}
