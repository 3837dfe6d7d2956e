//! A panel agrees with the views that it links to, and with the other panels.

use super::*;
use crate::RankingParams;

/// A project of the real regressions, which the shipped models were trained on.
fn open_unifdef() -> Session {
    let root = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../public/examples/real-regressions"
    );
    let (mut pending_paths, mut files) = (vec![String::from("unifdef")], Vec::new());
    while let Some(path) = pending_paths.pop() {
        let full_path = std::path::Path::new(root).join(&path);
        if full_path.is_file() {
            files.push((path, std::fs::read(full_path).unwrap()));
            continue;
        }
        for entry in full_path.read_dir().unwrap() {
            pending_paths.push(format!("{path}/{}", entry.unwrap().file_name().display()));
        }
    }
    Session::from_contents(&files)
}

fn get_fault_rank(session: &mut Session, params: &RankingParams) -> String {
    let ranks = session.get_ranking(params).unwrap().find_fault_ranks();
    let best_rank = ranks.into_iter().flatten().min();
    best_rank.map_or(String::new(), |rank| rank.to_string())
}

#[test]
fn each_point_of_the_scatter_opens_the_ranking_that_it_plots() {
    let (mut session, mut differs_from_shipped_model) = (open_unifdef(), false);
    let other_settings = r#"&level=line&candidates=own&settings={"without":["coverage"]}"#;
    for (x, y, parameters) in [
        ("fluccs", "combined", ""),
        ("combined", "soft", other_settings),
    ] {
        // These remain from an earlier visit to one of the cases.
        let stale = "case=unifdef/2.12-defundef&failing=none&beside=em-f&search=x";
        let route = format!("#/scatter?x={x}&y={y}&{stale}{parameters}");
        let blocks = request_blocks(&mut session, &route).unwrap();
        assert_eq!(find_grid(&blocks, "ranks").rows.len(), 8);
        for row in &find_grid(&blocks, "ranks").rows {
            let target = Route::parse(&route).follow_link(row[0].link.as_ref().unwrap());
            assert_eq!(
                (target.get_all("beside"), target.get("search")),
                (vec![y.into()], None)
            );
            let mut params = RankingParams::from_route(&target);
            assert_eq!(
                get_fault_rank(&mut session, &params),
                row[1].text,
                "{target}"
            );
            assert_eq!(
                get_fault_rank(&mut session, &params.with_technique(y)),
                row[2].text,
                "{target}"
            );
            params.is_held_out = false;
            differs_from_shipped_model |= get_fault_rank(&mut session, &params) != row[1].text;
        }
    }
    assert!(differs_from_shipped_model);
}

#[test]
fn a_point_of_one_case_opens_its_element_among_the_plotted_candidates() {
    let route = Route::parse("#/charts?case=A/1&x=pm-add-f&y=em-fp&file=a.c&function=h&line=9");
    let blocks = request_blocks(
        &mut Session::from_contents(&build_study_files()),
        &route.to_string(),
    )
    .unwrap();
    let target = route.follow_link(
        find_grid(&blocks, "ranks").rows[0][0]
            .link
            .as_ref()
            .unwrap(),
    );
    assert_eq!(
        target.get_focus(),
        Some(faultlens_core::Location::new("", "f", None))
    );
    assert_eq!(target.get_settings().candidates.word(), "common");
}

#[test]
fn an_invalid_value_is_reported_beside_its_control_and_blocks_nothing() {
    let mut session = Session::from_contents(&build_study_files());
    for (parameter, message, views) in [
        (
            "rates=half",
            "Rates cannot be “half”",
            &["sampling", "charts"][..],
        ),
        ("rates=7", "at most 1", &["sampling", "charts"]),
        ("per-function=0", "at least 1", &["sampling", "charts"]),
        (
            "repeats=0",
            "Repeats cannot be “0”",
            &["sampling", "charts"],
        ),
        ("seed=-1", "Seed cannot be “-1”", &["sampling", "scatter"]),
    ] {
        for view in ["scatter", "sampling", "experiments", "charts"] {
            let route = format!("#/{view}?x=pm-add-f&y=em-fp");
            let expected = request_blocks(&mut session, &route).unwrap();
            let route = format!("{route}&{parameter}");
            let mut actual = request_blocks(&mut session, &route).unwrap();
            if views.contains(&view) {
                assert!(matches!(actual.remove(0), Block::Error(text) if text.contains(message)));
            }
            assert_eq!(actual, expected, "{route}");
            prepare_study(&mut session, &Route::parse(&route)).unwrap();
        }
    }
}

#[test]
fn project_named_total_is_distinct_from_the_total() {
    let rename = |(path, text): (String, String)| (path.replacen("B/", "Total/", 1), text);
    let mut session =
        Session::from_contents(&Vec::from_iter(build_study_files().into_iter().map(rename)));
    for (project, fault_count) in [("", 4), ("Total", 2)] {
        let mut show_view = |view| {
            let route = format!("#/{view}?x=pm-add-f&y=em-fp&project={project}");
            request_blocks(&mut session, &route).unwrap()
        };
        assert_eq!(
            find_grid(&show_view("scatter"), "ranks").rows.len(),
            fault_count
        );
        let title = format!("Faults ranked first, of {fault_count}");
        assert_eq!(list_charts(&show_view("sampling"))[0].title, title);

        let blocks = show_view("effectiveness");
        assert_eq!(
            find_grid(&blocks, "effectiveness").rows[0][1].text,
            fault_count.to_string()
        );
        let by_project = find_grid(&blocks, "intervals");
        assert!(by_project.columns.iter().map(|column| &column.0).eq([
            "Technique",
            "A",
            "Total (project)",
            "Total"
        ]));
        assert!(format_rows(by_project).contains(&"PM+(F)|1|0|1".into()));
    }
}
