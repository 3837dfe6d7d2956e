use std::process::Command;

use faultlens_core::study::{
    PairedComparison, SamplingPlan, SamplingSetting, Study, evaluate, run_sampling,
};
use faultlens_core::{Query, Silent};

use super::flex_lesson::{RunFlexLesson, build_case};
use super::postage::{PROGRAM, TESTS, run_test};
use super::scoring::{LoadWorksheet, RankWorksheet, SaveWorksheet};
use super::worksheet::{Edit, SHOP_SOURCE, Worksheet};
use super::{LESSONS, param};
use crate::{Example, Request, Route, Session, flex};

fn run_python(script: &str) -> String {
    let output = Command::new("python3")
        .args(["-c", script])
        .output()
        .expect("python3 is installed");
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}

fn create_empty_session() -> Session {
    Session::from_contents(&[("", ""); 0])
}

/// The route at each step of a lesson, for a class that does every task.
fn list_step_routes(lesson: usize) -> Vec<Route> {
    let mut route = LESSONS[lesson].build_start_route(Route::default());
    let step = |step: &super::LessonStep| {
        route = step
            .task
            .map_or(route.clone(), |(_, change)| change(route.clone()));
        route.clone()
    };
    LESSONS[lesson].steps.iter().map(step).collect()
}

#[test]
fn shop_matrix_matches_python() {
    let sheet = Worksheet::new_shop();
    let calls: Vec<_> = sheet.tests.iter().map(|test| &*test.0).collect();
    let results = |source: &str| run_python(&format!("{source}\nprint({})", calls.join(", ")));
    let before = results(SHOP_SOURCE);
    let find_changed_results = |original: &str, replacement: &str| -> Vec<bool> {
        assert_eq!(SHOP_SOURCE.matches(original).count(), 1, "{original}");
        let after = results(&SHOP_SOURCE.replace(original, replacement));
        before
            .split(' ')
            .zip(after.split(' '))
            .map(|(a, b)| a != b)
            .collect()
    };
    for row in &sheet.mutants {
        let (original, replacement) = row.change.split_once(" → ").unwrap();
        assert!(
            (0..5)
                .map(|test| row.is_killed_by(test))
                .eq(find_changed_results(original, replacement)),
            "{row:?}"
        );
    }
    assert!(
        sheet
            .tests
            .iter()
            .map(|test| test.1)
            .eq(find_changed_results("// 10", "// 20"))
    );
}

#[test]
fn postage_program_matches_python() {
    const HARNESS: &str = "
import sys
def parcel_rate(kilos): return 3 + 2 * kilos
def send_tracking_link(): pass
def print_label(label): pass
def trace(frame, event, _):
    if event == 'line' and frame.f_code is postage.__code__: seen.append(frame.f_lineno)
    if event == 'call' and frame.f_code is not postage.__code__: calls.append(frame.f_code.co_name)
    return trace
sys.settrace(trace)
";
    for forced in [None].into_iter().chain(
        [4, 6, 9]
            .into_iter()
            .flat_map(|line| [Some((line, true)), Some((line, false))]),
    ) {
        let line = |(line, (text, _)): (u32, &(&str, _))| match forced {
            Some((forced_line, value)) if forced_line == line => {
                format!("    if bool({}):\n", u8::from(value))
            }
            _ => format!("{text}\n"),
        };
        let mut script = (1..).zip(&PROGRAM).map(line).collect::<String>() + HARNESS;
        let mut expected = String::new();
        for test in &TESTS {
            let arguments = format!(
                "{}, {}, {}",
                test.grams,
                u8::from(test.fragile),
                u8::from(test.tracked)
            );
            script += &format!("seen, calls = [], []\nprint(postage({arguments}), seen, *calls)\n");
            let run = run_test(test, forced);
            expected += &format!("{} {:?} {}\n", run.price, run.lines, run.calls.join(" "));
        }
        assert_eq!(run_python(&script), expected);
    }
}

#[test]
fn the_simfl_lesson_ranks_as_its_text_says() {
    let first = |route: &Route| {
        let request = RankWorksheet(
            Worksheet::from_route(route, param::SHOP),
            route.get(param::MODEL).unwrap().into(),
        );
        let (rank, function, _) = request
            .handle(&mut create_empty_session())
            .unwrap()
            .functions
            .remove(0);
        format!("{rank} {function}")
    };
    let top_functions: Vec<_> = list_step_routes(0).iter().map(first).collect();
    assert_eq!(
        top_functions,
        [
            "1 subtotal",
            "1 subtotal",
            "1 discount",
            "1–3 discount",
            "1 discount",
            "1 shipping"
        ]
    );
}

#[test]
fn the_flex_lesson_ranks_as_its_text_says() {
    let ranks = |route: Route| {
        let lines = RunFlexLesson(route)
            .handle(&mut create_empty_session())
            .unwrap()
            .lines;
        [5, 7, 10]
            .map(|line| lines[line - 1].score_and_ranks[1].clone())
            .join(" ")
    };
    let ranks: Vec<_> = list_step_routes(1).into_iter().map(ranks).collect();
    assert_eq!(
        ranks,
        [
            "1 3–4 2",
            "11 2–3 1",
            "11 2–3 1",
            "11 1–2 3–10",
            "11 1–2 3",
            "11 2–3 1"
        ]
    );
}

#[test]
fn the_example_study_shows_what_its_lesson_says() {
    let example = Example::find(list_step_routes(2)[0].get(crate::param::OPEN).unwrap()).unwrap();
    let study = Study::read(Session::from_contents(&example.list_files()).files()).unwrap();
    assert_eq!(study.faults.len(), 9);
    let techniques = ["pm-add-f", "soft", "ochiai"].map(String::from);
    let series = evaluate(&study, &techniques, &Query::default(), &Silent)
        .unwrap()
        .series;
    let [counting, soft] = [0, 1].map(|index| PairedComparison::new(&series[index], &series[2]));
    assert!(counting.worse >= 5 && soft.better > soft.worse && soft.p > 0.05);

    let sampling = run_sampling(
        &study,
        &Query::of("pm-add-f"),
        &SamplingPlan::default(),
        &Silent,
    )
    .unwrap();
    let points = sampling.compute_points(&sampling.faults);
    let (tenth, full) = (&points[0], points.last().unwrap());
    let mut capped = points
        .iter()
        .filter(|point| matches!(point.setting, SamplingSetting::Stratified(_)));
    assert!(
        tenth.not_ranked.mean > 0.0 && capped.clone().all(|point| point.not_ranked.mean == 0.0)
    );
    assert!(capped.any(|point| point.acc[0].mean > full.acc[0].mean));
}

#[test]
fn the_flex_view_tabulates_the_lessons_variants() {
    let case = build_case(&[(4, false), (4, true), (6, true), (9, true)]);
    let files: Vec<_> = case
        .outputs(Default::default())
        .iter()
        .map(|output| (output.path.clone(), output.to_bytes().unwrap()))
        .collect();
    let tables = flex::GetFlexTables(Route::parse("?lines=moved"))
        .handle(&mut Session::from_contents(&files))
        .unwrap();
    let text = |row: &flex::FlexRow| {
        row.cells
            .iter()
            .map(|cell| &*cell.0)
            .collect::<Vec<_>>()
            .join(" | ")
    };
    assert_eq!(
        tables.lines.rows.iter().map(text).collect::<Vec<_>>(),
        [
            "postage.py:5 | 11 | 1 | postage | (0, 1) | (4, –) | (0, –) | (–, 0) | (2, 0) | 1 → 0 | cleared",
            "postage.py:10 | 3 | 2 | postage | (1, 1) | (1, –) | (4, –) | (–, 1) | (2.5, 1) | 0.7071 → 0.5345 | lowered",
        ]
    );
    assert_eq!(tables.statistics[0].0, "4 → 2");
    assert!(text(&tables.variants.rows[2]).ends_with("dropped: 2 of 4 passing tests still pass"));
}

#[test]
fn removing_a_test_keeps_the_other_columns() {
    for removed_test in 0..5 {
        let (before, after) = (
            Worksheet::new_shop(),
            Worksheet::new_shop()
                .with_edit(Edit::RemoveTest(removed_test))
                .with_edit(Edit::AddTest),
        );
        for (old, new) in before.mutants.iter().zip(&after.mutants) {
            let kept = (0..5)
                .filter(|&test| test != removed_test)
                .map(|test| old.is_killed_by(test));
            assert!(
                kept.chain([false])
                    .eq((0..5).map(|test| new.is_killed_by(test)))
            );
        }
    }
}

#[test]
fn saved_worksheet_round_trips_except_a_hidden_fault() {
    let edits = [
        Edit::RenameTest(0, "=1+1, \"x\"".into()),
        Edit::RenameFunction(0, "</script>".into()),
        Edit::SetChange(1, "no call".into()),
        Edit::SetTitle(String::new()),
    ];
    let sheet = edits
        .into_iter()
        .fold(Worksheet::new_shop(), Worksheet::with_edit);
    let save_and_load = |sheet: Worksheet| {
        let mut session = create_empty_session();
        let saved = SaveWorksheet {
            sheet,
            is_full_case: true,
        }
        .handle(&mut session)
        .unwrap();
        let files = session
            .file_store()
            .get_internal_file_as(&saved.path, &saved.name)
            .unwrap()
            .unwrap();
        let files: Vec<_> = files
            .paths()
            .map(|path| (path, files.read_bytes(path).unwrap()))
            .collect();
        LoadWorksheet(None)
            .handle(&mut Session::from_contents(&files))
            .unwrap()
    };
    assert_eq!(save_and_load(sheet.clone()), sheet);
    assert_eq!(
        save_and_load(sheet.with_edit(Edit::SetFaultHidden(true))).fault,
        ""
    );
}
