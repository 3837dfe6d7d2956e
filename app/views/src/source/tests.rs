use super::*;
use crate::Request;

const TESTS: (&str, &str) = ("tests.csv", "test,outcome\nt,fail\nu,pass\n");
const MATRIX: (&str, &str) = (
    "kill-matrix.csv",
    "mutant,file,function,line,t,u\nm1,a.c,f,1,0,1\nm2,a.c,f,2,1,0\n",
);

fn build_params(technique: &str) -> RankingParams {
    RankingParams::from_route(&Route::default()).with_technique(technique)
}

fn format_gutter(session: &mut Session, technique: &str) -> Vec<String> {
    let lines = GetSourceLines {
        params: build_params(technique),
        file: "a.c".into(),
        start: 0,
        count: 9,
    };
    let text = |line: SourceLine| [vec![line.rank], line.badges].concat().join(" ");
    lines
        .handle(session)
        .unwrap()
        .into_iter()
        .map(text)
        .collect()
}

#[test]
fn gutter_follows_the_lines_of_the_failing_version() {
    let mut session = Session::from_contents(&[
        TESTS,
        MATRIX,
        ("reference-src/a.c", "a\nb\n"),
        ("src/a.c", "new\na\nb\n"),
        ("faults.csv", "file,function,line\na.c,,1\n"),
    ]);
    let outline = GetSourceOutline {
        params: build_params("soft"),
        focus: None,
    }
    .handle(&mut session)
    .unwrap();
    assert_eq!(
        (outline.focus.line, outline.line_count, outline.ticks),
        (Some(3), 3, vec![(Location::new("a.c", "f", Some(3)), 100)])
    );
    assert_eq!(
        format_gutter(&mut session, "soft"),
        [" fault edited", "", "1"]
    );
}

#[test]
fn a_ranking_of_functions_is_shown_on_their_lines() {
    let mut session = Session::from_contents(&[
        TESTS,
        MATRIX,
        ("src/a.c", "a\nb\nc\n"),
        ("scores.csv", "technique,file,function,score\nx,a.c,f,2\n"),
    ]);
    assert_eq!(format_gutter(&mut session, "x"), ["1", "1", ""]);
}

#[test]
fn missing_source_error_names_the_directory_and_the_command() {
    let error = GetSourceOutline {
        params: build_params("soft"),
        focus: None,
    }
    .handle(&mut Session::from_contents(&[TESTS, MATRIX]))
    .unwrap_err();
    assert!(
        error
            .to_string()
            .starts_with("the case has no src/; `faultlens locate`")
    );
}

fn open_at(session: &mut Session, focus: &Location) -> SourceOutline {
    let request = GetSourceOutline {
        params: build_params("ochiai"),
        focus: Some(focus.clone()),
    };
    request.handle(session).unwrap()
}

#[test]
fn the_focus_is_never_replaced_by_another_element() {
    let mut session = Session::from_contents(&[
        TESTS,
        ("src/a.c", "a\nb\nc\n"),
        (
            "coverage.csv",
            "file,function,line,t,u\na.c,f,1,1,0\na.c,f,9,1,1\nb.c,g,5,1,1\n",
        ),
    ]);
    let outline = open_at(&mut session, &Location::new("b.c", "g", None));
    assert_eq!(
        (outline.focus, outline.line_count),
        (Location::new("b.c", "g", Some(5)), 0)
    );
    assert_eq!(outline.files, ["b.c", "a.c"]);
    assert!(outline.notes[0].contains("`b.c` has no source"));

    for (focus, note) in [
        (Location::new("a.c", "f", Some(2)), ""),
        (Location::new("a.c", "f", Some(9)), "ends at line 3"),
        (
            Location::new("a.c", "unknown", None),
            "no line for `unknown`",
        ),
        (Location::new("", "f", None), "no file for `f`"),
    ] {
        let outline = open_at(&mut session, &focus);
        assert_eq!(outline.focus, focus);
        assert_eq!(outline.notes.is_empty(), note.is_empty());
        assert!(outline.notes.concat().contains(note), "{outline:?}");
    }
}

#[test]
fn another_failure_is_shown_on_the_reference_version() {
    let mut session = Session::from_contents(&[
        TESTS,
        MATRIX,
        ("case.toml", "[failing]\nfailed_tests = ['t']\n"),
        ("reference-src/a.c", "a\nb\n"),
        ("src/a.c", "new\na\nb\n"),
        ("faults.csv", "file,function,line\na.c,,1\n"),
    ]);
    let mut list_lines = |failing_test: &str| {
        let request = GetSourceLines {
            params: RankingParams {
                failing: Some(vec![failing_test.into()]),
                ..build_params("soft")
            },
            file: "a.c".into(),
            start: 0,
            count: 9,
        };
        let lines = request.handle(&mut session).unwrap().into_iter();
        Vec::from_iter(lines.map(|line| (line.rank, line.badges.len())))
    };
    assert_eq!(list_lines("t").len(), 3);
    assert_eq!(list_lines("u"), [("1".into(), 0), (String::new(), 0)]);
}
