use std::io::{self, Read};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use faultlens_core::Progress;
use faultlens_core::format::Source;

mod consistency;

use super::*;
use crate::{Host, InMemoryHost, from_json};

/// `t1` kills two mutants of `f` and one of `g`. Only the last is killed by no other test.
const MATRIX: &str = "mutant,function,t1,t2\nm1,f,1,1\nm2,f,1,1\nm3,g,1,0\nm4,h,0,1\n";

/// By PM+(F) the faults rank 1, 2, 2 and nowhere; by EM(F+P), 3, 1, 1 and nowhere.
fn build_study_files() -> Vec<(String, String)> {
    let case = |(directory, function): (&str, &str)| {
        [
            ("kill-matrix.csv", MATRIX.into()),
            ("tests.csv", "test,outcome\nt1,fail\nt2,pass\n".into()),
            ("faults.csv", format!("function\n{function}\n")),
        ]
        .map(|(name, text)| (format!("{directory}/{name}"), text))
    };
    let faults = [
        ("A/1", "f"),
        ("A/2", "g"),
        ("B/1", "g"),
        ("B/2", "unmutated"),
    ];
    faults.into_iter().flat_map(case).collect()
}

fn request_blocks(session: &mut Session, route: &str) -> Result<Vec<Block>> {
    GetBlocks(Route::parse(route)).handle(session)
}

fn find_grid<'a>(blocks: &'a [Block], name: &str) -> &'a Grid {
    let found = blocks.iter().find_map(|block| match block {
        Block::Grid(grid) if grid.name == name => Some(grid),
        _ => None,
    });
    found.unwrap()
}

fn format_rows(grid: &Grid) -> Vec<String> {
    let row = |row: &Vec<GridCell>| {
        row.iter()
            .map(|cell| &*cell.text)
            .collect::<Vec<_>>()
            .join("|")
    };
    grid.rows.iter().map(row).collect()
}

fn list_charts(blocks: &[Block]) -> Vec<&ChartView> {
    let charts = blocks.iter().flat_map(|block| match block {
        Block::Charts(charts) => &charts[..],
        _ => &[],
    });
    charts.collect()
}

/// Its clock advances by a second per call, so every step sends a partial response. It cancels
/// ranking after `max_fault_count` faults.
#[derive(Default)]
struct SlowHost {
    now_seconds: AtomicUsize,
    max_fault_count: AtomicUsize,
    partial_responses: Mutex<Vec<Vec<Block>>>,
    /// Each stage, with the count of its steps.
    stages: Mutex<Vec<(String, usize)>>,
}

impl Progress for SlowHost {
    fn report(&self, stage: &str, done: usize, total: usize) -> Result<()> {
        self.stages.lock().unwrap().push((stage.into(), total));
        let is_cancelled =
            stage.starts_with("Ranking") && done >= self.max_fault_count.load(Relaxed);
        if is_cancelled {
            Err(Error::Cancelled)
        } else {
            Ok(())
        }
    }
}

impl Host for SlowHost {
    fn store(&self, path: &str, bytes: &mut dyn Read) -> io::Result<Arc<dyn Source>> {
        InMemoryHost(faultlens_core::Silent).store(path, bytes)
    }

    fn send_partial(&self, json: String) {
        self.partial_responses
            .lock()
            .unwrap()
            .push(from_json(&json).unwrap());
    }

    fn now_ms(&self) -> f64 {
        1000.0 * self.now_seconds.fetch_add(1, Relaxed) as f64
    }
}

fn create_slow_session(max_fault_count: usize) -> (Session, Arc<SlowHost>) {
    let host = Arc::new(SlowHost {
        max_fault_count: max_fault_count.into(),
        ..SlowHost::default()
    });
    let mut session = Session::new(host.clone());
    for (path, text) in build_study_files() {
        session.set_file(&path, Some(Arc::new(text.into_bytes())));
    }
    (session, host)
}

const SCATTER: &str = "#/scatter?x=pm-add-f&y=em-fp";
const RANKS: [&str; 4] = [
    "A/1|1|3|PM+(F)",
    "A/2|2|1|EM(F+P)",
    "B/1|2|1|EM(F+P)",
    "B/2|||",
];

#[test]
fn effectiveness_table_counts_each_project_and_marks_the_best_value() {
    let blocks = request_blocks(
        &mut Session::from_contents(&build_study_files()),
        "#/effectiveness?project=B",
    )
    .unwrap();
    let row = |name, technique: &str| {
        let rows = &find_grid(&blocks, name).rows;
        rows.iter().find(|row| row[0].text == technique).unwrap()
    };
    let (counting, exact) = (
        row("effectiveness", "PM+(F)"),
        row("effectiveness", "EM(F+P)"),
    );
    let first = |row: &[GridCell]| {
        row[1..5]
            .iter()
            .map(|cell| cell.text.clone())
            .collect::<Vec<_>>()
    };
    assert_eq!(first(counting), ["2", "0", "1", "1"]);
    assert_eq!((counting[2].is_best, exact[2].is_best), (false, true));
    assert_eq!(exact[2].annotation, "(0–2)");
    assert!(format_rows(find_grid(&blocks, "intervals")).contains(&"EM(F+P)|1|1|2".into()));
}

#[test]
fn scatter_point_links_to_its_only_fault_or_lists_its_faults() {
    let mut session = Session::from_contents(&build_study_files());
    let blocks = request_blocks(&mut session, SCATTER).unwrap();
    assert_eq!(format_rows(find_grid(&blocks, "ranks")), RANKS);
    let markers = &list_charts(&blocks)[0].markers;
    let [one, two] = [0, 1].map(|index| markers[index].link.as_ref().unwrap());
    assert_eq!((&*one.view, one.get("case")), ("rank", Some("A/1")));
    assert_eq!(one.get_settings().candidates.word(), "common");

    let selection = request_blocks(
        &mut session,
        &Route::parse(SCATTER).follow_link(two).to_string(),
    )
    .unwrap();
    assert_eq!(format_rows(find_grid(&selection, "ranks")), RANKS[1..3]);
}

#[test]
fn axis_order_does_not_depend_on_computation_order() {
    for (x, y) in [("lr-f", "em-f"), ("em-f", "lr-f")] {
        let blocks = request_blocks(
            &mut Session::from_contents(&build_study_files()),
            &format!("#/scatter?x={x}&y={y}"),
        )
        .unwrap();
        assert!(
            list_charts(&blocks)[0]
                .title
                .to_lowercase()
                .starts_with(&x[..2])
        );
    }
}

#[test]
fn cancelled_ranks_are_not_computed_again() {
    let (mut session, host) = create_slow_session(3);
    assert_eq!(request_blocks(&mut session, SCATTER), Err(Error::Cancelled));
    host.max_fault_count.store(usize::MAX, Relaxed);
    host.stages.lock().unwrap().clear();
    let blocks = request_blocks(&mut session, SCATTER).unwrap();
    assert_eq!(format_rows(find_grid(&blocks, "ranks")), RANKS);
    assert_eq!(
        host.stages.lock().unwrap()[0],
        ("Ranking with PM+(F)".into(), 1)
    );
}

#[test]
fn sampling_sends_partial_responses_and_the_same_final_one() {
    let (mut session, host) = create_slow_session(usize::MAX);
    let blocks = request_blocks(&mut session, "#/sampling").unwrap();
    assert_eq!(
        blocks,
        request_blocks(
            &mut Session::from_contents(&build_study_files()),
            "#/sampling"
        )
        .unwrap()
    );
    let partial_responses = host.partial_responses.lock().unwrap();
    let titles: Vec<_> = partial_responses
        .iter()
        .map(|blocks| &list_charts(blocks)[0].title)
        .collect();
    assert_eq!(
        titles,
        [2, 3, 4]
            .map(|n| format!("Faults ranked first, of {n}"))
            .each_ref()
    );
}

#[test]
fn prepared_study_needs_no_further_computation() {
    let (mut session, host) = create_slow_session(usize::MAX);
    prepare_study(&mut session, &Route::parse("#/effectiveness")).unwrap();
    host.stages.lock().unwrap().clear();
    for view in ["effectiveness", "scatter", "sampling", "experiments"] {
        assert!(!request_blocks(&mut session, view).unwrap().is_empty());
    }
    assert_eq!(*host.stages.lock().unwrap(), []);
}

#[test]
fn supplied_ranks_that_differ_are_listed() {
    let mut files = build_study_files();
    let ranks = "project,fault,technique,rank\nA,1,PM+(F),1\nA,2,PM+(F),1\nA,1,theirs,4\n";
    files.push(("ranks.csv".into(), ranks.into()));
    let blocks = request_blocks(
        &mut Session::from_contents(&files),
        "#/experiments?experiment=supplied",
    )
    .unwrap();
    assert_eq!(
        format_rows(find_grid(&blocks, "disagreements")),
        ["A|2|PM+(F)|1|2"]
    );
    assert!(matches!(&blocks[1], Block::Text(text) if text.contains("“theirs”")));
}

#[test]
fn long_grid_is_paginated_and_exported_in_full() {
    let rows = (1..=70).map(|fault| format!("P,{fault},a,{fault}\nP,{fault},b,1\n"));
    let ranks = format!("project,fault,technique,rank\n{}", rows.collect::<String>());
    let blocks = request_blocks(
        &mut Session::from_contents(&[("ranks.csv", ranks)]),
        "#/scatter?page=ranks.2",
    )
    .unwrap();
    let list = find_grid(&blocks, "ranks");
    assert_eq!((list.rows.len(), list.export.rows.len()), (10, 70));
    assert_eq!(
        (&*list.rows[0][0].text, &list.rows[0][0].link),
        ("P/61", &None)
    );
}

#[test]
fn a_view_that_lacks_data_names_the_file_and_the_command() {
    let mut session = Session::from_contents(&build_study_files());
    let mut get_error_message =
        |route| request_blocks(&mut session, route).unwrap_err().to_string();
    assert!(get_error_message("#/experiments?experiment=flex").contains("`faultlens locate`"));
    assert!(
        get_error_message("#/experiments?experiment=earlier")
            .contains("`faultlens mutate --revision")
    );
    assert!(get_error_message("#/experiments?experiment=supplied").contains("ranks.csv"));

    let coverage = [
        ("coverage.csv", "function,line,t1\nf,1,1\n"),
        ("tests.csv", "test,outcome\nt1,fail\n"),
    ];
    let blocks = request_blocks(&mut Session::from_contents(&coverage), "#/charts").unwrap();
    let is_named =
        |text: &str| text.contains("kill-matrix.csv") && text.contains("`faultlens mutate`");
    assert!(matches!(blocks.last(), Some(Block::Grid(_))));
    assert!(
        blocks
            .iter()
            .any(|block| matches!(block, Block::Unavailable(text) if is_named(text)))
    );
}
