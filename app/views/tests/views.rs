//! Tests of the view models, through the page's requests.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine;
use faultlens_core::format::{GeneratedFile, create_zip};
use faultlens_core::{Analysis, Case, Files, Query, Silent};
use faultlens_views::open::{GetOverview, OpenFiles};
use faultlens_views::paths::SCRATCH_DIRECTORY;
use faultlens_views::rank_table::{GetRows, RowWindow, TableParams};
use faultlens_views::report::{AppAssets, Report, WorkspaceMetadata};
use faultlens_views::test_picker::{GetChoices, ParseFailingTests};
use faultlens_views::{EXAMPLES, RankingParams, Request, Route, Session};

const MATRIX: &str = "mutant,file,function,line,original,replacement,@note,a::one,a::two\n\
    m1,x.c,f,1,SECRET,0,SECRET,1,0\nm2,x.c,g,2,1,SECRET,,1,1\nm3,x.c,h,3,+,-,,0,1\n";
const TESTS: &str = "test,outcome\na::one,fail\na::two,pass\n";
const OLD_SOURCE: &str = "f SECRET\ng\nh\n";
const NEW_SOURCE: &str = "// two new\n// lines\nf SECRET\ng\nh\n";

fn open_sample_case() -> Session {
    Session::from_contents(&[("kill-matrix.csv", MATRIX), ("tests.csv", TESTS)])
}

fn request_rows(session: &mut Session, route: &str) -> RowWindow {
    GetRows {
        table_params: TableParams::from_route(&Route::parse(route)),
        start: 0,
        count: 1000,
    }
    .handle(session)
    .unwrap()
}

fn open_uploads(files: &[(&str, &[u8])]) -> Session {
    let uploaded_files: Vec<_> = files
        .iter()
        .map(|(path, bytes)| (format!("{SCRATCH_DIRECTORY}/1/{path}"), bytes))
        .collect();
    let mut session = Session::from_contents(&uploaded_files);
    OpenFiles {
        directory: format!("{SCRATCH_DIRECTORY}/1"),
    }
    .handle(&mut session)
    .unwrap();
    session
}

/// Builds a report, and extracts its files from the HTML as the page does.
fn extract_report_files(
    session: &mut Session,
    route: &str,
    has_source: bool,
) -> Vec<(String, Vec<u8>)> {
    let report = Report::new(
        session,
        WorkspaceMetadata::default(),
        Route::parse(route),
        has_source,
    )
    .unwrap();
    let page = report.render_page(&AppAssets {
        style: "",
        glue: "",
        boot: "",
        wasm: &[],
    });
    let mut packs = BTreeMap::<_, Vec<u8>>::new();
    for part in page.split("data-pack=\"").skip(1) {
        let (id, rest) = part.split_once("\">").unwrap();
        let chunk =
            base64::engine::general_purpose::STANDARD.decode(rest.split_once('<').unwrap().0);
        packs.entry(id).or_default().extend(chunk.unwrap());
    }
    let files = report.manifest.files.iter();
    files
        .map(|(path, span)| {
            (
                path.clone(),
                packs[&*span.pack][span.start..span.end].to_vec(),
            )
        })
        .collect()
}

fn contains_secret(files: &[(String, Vec<u8>)]) -> bool {
    files.iter().any(|(_, bytes)| {
        let mut file = Files::default();
        file.add_bytes("file", bytes.clone()).unwrap();
        String::from_utf8_lossy(&file.read_bytes("file").unwrap()).contains("SECRET")
    })
}

#[test]
fn table_rows_match_the_core_ranking() {
    let files = EXAMPLES[0].list_files();
    let mut session = Session::from_contents(&files);
    let ranking = Analysis::new(Case::read(session.files()).unwrap())
        .rank(&Query::of("ochiai"), &Silent)
        .unwrap();
    let expected: Vec<_> = ranking
        .entries
        .iter()
        .map(|entry| ranking.row(entry).location)
        .collect();
    let actual = request_rows(&mut session, "?technique=ochiai")
        .rows
        .into_iter()
        .map(|row| row.location);
    assert_eq!(actual.collect::<Vec<_>>(), expected);
}

#[test]
fn search_and_sort_do_not_change_ranks() {
    let mut session = open_sample_case();
    let mut list_rows = |route| -> Vec<String> {
        let rows = request_rows(&mut session, route).rows;
        rows.iter()
            .map(|row| {
                format!(
                    "{} {}{}",
                    row.location.function,
                    row.rank,
                    row.compared.concat()
                )
            })
            .collect()
    };
    assert_eq!(list_rows("?technique=em-f&search=G"), ["g 1–2"]);
    assert_eq!(
        list_rows("?technique=em-f&sort=-name"),
        ["h 3", "g 1–2", "f 1–2"]
    );
}

#[test]
fn unavailable_compared_technique_becomes_a_note() {
    let header = request_rows(
        &mut open_sample_case(),
        "?technique=em-f&beside=ochiai&beside=soft",
    )
    .header;
    assert_eq!(header.compared.len(), 1);
    assert!(
        header.notes[0].contains("coverage.csv"),
        "{:?}",
        header.notes
    );
}

#[test]
fn pasted_text_yields_only_the_tests_that_it_says_fail() {
    let parse_failing = |text: &str| {
        let pasted = ParseFailingTests {
            params: RankingParams::from_route(&Route::default()),
            text: text.into(),
        };
        pasted.handle(&mut open_sample_case()).unwrap().names
    };
    assert_eq!(parse_failing(" a::two \r\n\r\n"), ["a::two"]);
    assert_eq!(parse_failing("a::one, a::two"), ["a::one", "a::two"]);
    assert_eq!(parse_failing("FAILED a::one - assert 1 == 2"), ["a::one"]);
    assert_eq!(
        parse_failing("test a::one ... ok\ntest a::two ... FAILED"),
        ["a::two"]
    );
}

#[test]
fn empty_selection_differs_from_no_selection() {
    let failing = |route: Route| {
        GetChoices(RankingParams::from_route(&Route::parse(&route.to_string())))
            .handle(&mut open_sample_case())
            .unwrap()
            .failing
    };
    assert_eq!(failing(Route::default().with_failing(None)), ["a::one"]);
    assert!(failing(Route::default().with_failing(Some(Vec::new()))).is_empty());
}

#[test]
fn opening_a_whole_project_keeps_only_its_case() {
    let session = open_uploads(&[
        ("project/.env", b"SECRET"),
        ("project/src/main.c", b"SECRET"),
        ("project/fixtures/broken.zip", b"no zip"),
        ("project/out/notes.txt", b"SECRET"),
        ("project/out/kill-matrix.csv", MATRIX.as_bytes()),
        ("project/out/src/x.c", b"f"),
    ]);
    assert_eq!(
        session.files().paths().collect::<Vec<_>>(),
        ["kill-matrix.csv", "src/x.c"]
    );
}

#[test]
fn a_zipped_study_opens_at_its_projects() {
    let paths = [
        "deep/study/P/10/kill-matrix.csv",
        "deep/study/P/9/kill-matrix.csv",
        "deep/study/P/@matrices/m/kill-matrix.csv",
    ];
    let outputs =
        paths.map(|path| GeneratedFile::new(path, |out| out.write_all(MATRIX.as_bytes())));
    let overview = GetOverview::default()
        .handle(&mut open_uploads(&[(
            "s.zip",
            &create_zip(&outputs).unwrap(),
        )]))
        .unwrap();
    assert!(overview.is_study);
    assert_eq!(overview.cases, ["P/9", "P/10"]);
}

#[test]
fn a_result_is_computed_once_until_an_edit() {
    let (mut session, mut run_count) = (open_sample_case(), 0);
    let mut get_result = |session: &mut Session| {
        session.get_or_compute_persisted("key", |_| {
            run_count += 1;
            Ok(run_count)
        })
    };
    assert_eq!(
        (get_result(&mut session), get_result(&mut session)),
        (Ok(1), Ok(1))
    );
    let mut report = Session::from_contents(&extract_report_files(&mut session, "", true));
    assert_eq!(get_result(&mut report), Ok(1));
    report.write("faults.csv", b"function\nf\n").unwrap();
    assert_eq!(get_result(&mut report), Ok(2));
}

#[test]
fn request_with_a_missing_lazy_file_persists_nothing_and_succeeds_on_retry() {
    let mut session = open_sample_case();
    session.register_lazy_file("kill-matrix.csv");
    let count = |session: &mut Session| {
        session.get_or_compute_persisted("key", |session| {
            Ok(session.load_analysis(None).into_iter().count())
        })
    };
    assert!(count(&mut session).is_err());
    assert_eq!(session.take_missing_files(), ["kill-matrix.csv"]);
    session.set_file(
        "kill-matrix.csv",
        Some(Arc::new(MATRIX.as_bytes().to_vec())),
    );
    assert_eq!(count(&mut session), Ok(1));
}

#[test]
fn a_report_without_source_holds_none_and_ranks_the_same_lines() {
    let standalone = [
        ("kill-matrix.csv", MATRIX),
        ("reference-src/x.c", OLD_SOURCE),
        ("tests.csv", TESTS),
        ("src/x.c", NEW_SOURCE),
    ];
    let shared = [
        ("P/@matrices/m/kill-matrix.csv", MATRIX),
        ("P/@matrices/m/reference-src/x.c", OLD_SOURCE),
        ("P/1/case.toml", "format = 1\nmatrix = \"m\"\n"),
        ("P/1/tests.csv", TESTS),
        ("P/1/src/x.c", NEW_SOURCE),
        ("P/1/earlier/v1/kill-matrix.csv", MATRIX),
        ("P/1/earlier/v1/reference-src/x.c", OLD_SOURCE),
    ];
    for files in [&standalone[..], &shared] {
        let mut session = Session::from_contents(files);
        assert!(contains_secret(&extract_report_files(
            &mut session,
            "rank",
            true
        )));
        let redacted = extract_report_files(&mut session, "rank", false);
        assert!(!contains_secret(&redacted));
        let matrices = |paths: Vec<&str>| {
            paths
                .iter()
                .filter(|path| path.contains("earlier/v1/kill-matrix"))
                .count()
        };
        assert_eq!(
            matrices(redacted.iter().map(|file| &*file.0).collect()),
            matrices(files.iter().map(|file| file.0).collect())
        );
        let rows = request_rows(
            &mut Session::from_contents(&redacted),
            "?level=line&technique=em-fp",
        )
        .rows;
        assert_eq!((rows[0].location.line, &rows[0].code), (Some(3), &None));
    }
}
