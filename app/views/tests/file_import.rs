//! Incremental imports, and adding cases to a study.

use faultlens_core::case::Outcome;
use faultlens_core::study::FaultName;
use faultlens_core::{Case, Files, Location, Result, import};
use faultlens_views::fault::MarkFault;
use faultlens_views::file_import::{FileAddition, ImportFiles, MergeFiles, are_junit_reports};
use faultlens_views::open::OpenFiles;
use faultlens_views::paths::{IMPORTED_DIRECTORY, SCRATCH_DIRECTORY};
use faultlens_views::study_edit::{AddCaseToStudy, ZipCase};
use faultlens_views::test_picker::{GetChoices, ReadJunitReports};
use faultlens_views::{EXAMPLES, RankingParams, Request, Route, Session};
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

type File<'a> = (&'a str, &'a str);

const MATRIX: File = (
    "kill-matrix.csv",
    "mutant,file,function,line,t-1,t-2,t-3\nm1,a.c,f,1,1,0,0\nm2,a.c,g,5,1,1,0\nm3,a.c,h,9,0,1,1\n",
);
const COVERAGE: File = (
    "coverage.csv",
    "file,function,line,t-1,t-2,t-3\na.c,f,1,1,0,0\na.c,g,5,1,1,0\n",
);
const TESTS: File = ("tests.csv", "test,outcome\nt-1,fail\nt-2,pass\nt-3,pass\n");
const FIRST_REPORT: File = (
    "TEST-a.xml",
    "<testsuite><testcase name='t-1'><failure>SECRET</failure></testcase></testsuite>",
);
const SECOND_REPORT: File = (
    "TEST-b.xml",
    "<testsuite><testcase name='t-2'/><testcase name='t-3'/></testsuite>",
);

const FILE_SETS: [&[File]; 5] = [
    // The outcomes are a row of the sheet.
    &[
        (
            "coverage.csv",
            "function,line,t-1,t-2,t-3\nf,1,1,0,0\ng,5,1,1,0\noutcome,,fail,pass,pass\n",
        ),
        MATRIX,
        ("faults.csv", "function\nf\n"),
    ],
    &[
        MATRIX,
        COVERAGE,
        ("failing.txt", "t-2\n"),
        ("src/a.c", "int f;\n"),
        ("fix.lines", "a.c:5\n"),
    ],
    // These two lists can be identified only from the matrix.
    &[
        ("kills.csv", MATRIX.1),
        ("red.txt", "t-1\n"),
        ("edited.txt", "g\n"),
    ],
    &[
        MATRIX,
        FIRST_REPORT,
        SECOND_REPORT,
        (
            "1.info",
            "TN:t_1\nSF:/src/a.c\nFN:1,f\nDA:1,1\nend_of_record\n",
        ),
        (
            "2.info",
            "TN:t_2\nSF:/src/a.c\nFN:5,g\nDA:5,1\nend_of_record\n",
        ),
    ],
    &[
        (
            "mutants.log",
            "1:LVR:0:POS:p.A@f(int):7:0 |==> 1\n2:LVR:0:POS:p.A@g():20:0 |==> 1\n",
        ),
        ("killMap.csv", "TestNo,MutantNo\n1,1,FAIL\n2,2,EXC\n"),
        (
            "testMap.csv",
            "TestNo,TestName\n1,p.ATest::one\n2,p.ATest::two\n",
        ),
        ("spectra.csv", "name\np$A#f(int):7\np$A#g():20\n"),
        ("matrix.txt", "1 0 -\n1 1 +\n"),
        (
            "tests.csv",
            "name,outcome,runtime,stacktrace\np.ATest#one,FAIL,5,x\np.ATest#two,PASS,7,\n",
        ),
        ("trigger_tests", "--- p.ATest::one\nAssertionError\n"),
    ],
];

fn upload_files(session: &mut Session, files: &[(impl AsRef<str>, impl AsRef<[u8]>)]) -> String {
    let directory = format!("{SCRATCH_DIRECTORY}/lent");
    for (path, bytes) in files {
        session
            .write(&format!("{directory}/{}", path.as_ref()), bytes.as_ref())
            .unwrap();
    }
    directory
}

/// Drops `files` as the page does. `Ok(false)` means that they are a separate case.
fn drop_files(session: &mut Session, files: &[(&str, impl AsRef<[u8]>)]) -> Result<bool> {
    let directory = upload_files(session, files);
    if session.list_cases().is_empty() {
        ImportFiles { directory }.handle(session)?;
        return OpenFiles {
            directory: IMPORTED_DIRECTORY.into(),
        }
        .handle(session)
        .map(|_| true);
    }
    let addition = FileAddition {
        case: None,
        directory,
        is_explicit: false,
    };
    Ok(MergeFiles(addition).handle(session)?.is_some())
}

fn drop_one_by_one(files: &[File]) -> Session {
    let mut session = Session::from_contents(&[("", ""); 0]);
    for file in files {
        assert_eq!(drop_files(&mut session, &[*file]), Ok(true), "{}", file.0);
    }
    session
}

fn read_case(session: &mut Session) -> Case {
    session.load_analysis(None).unwrap().case().clone()
}

fn list_tests(session: &mut Session, outcome: Outcome) -> Vec<String> {
    let outcomes = read_case(session).outcomes.unwrap();
    outcomes
        .names_with_outcome(outcome)
        .map(String::from)
        .collect()
}

#[test]
fn imported_case_is_independent_of_file_order_and_grouping() {
    let calendar = EXAMPLES[0].list_files();
    let as_bytes =
        |set: &[File<'static>]| set.iter().map(|file| (file.0, file.1.as_bytes())).collect();
    let mut sets: Vec<Vec<(&str, &[u8])>> = FILE_SETS.into_iter().map(as_bytes).collect();
    sets.push(
        calendar
            .iter()
            .map(|(path, bytes)| (&**path, *bytes))
            .collect(),
    );
    for mut set in sets {
        let mut all_files = Files::default();
        set.iter()
            .for_each(|file| all_files.add_bytes(file.0, file.1).unwrap());
        let expected = Case::read(
            &import::convert(&all_files, &|_, _| Vec::new())
                .unwrap()
                .files,
        )
        .unwrap();
        assert!(
            expected
                .outcomes
                .as_ref()
                .unwrap()
                .names_with_outcome(Outcome::Pass)
                .count()
                > 0
        );
        // The example's tables are a hundred times as large as the others.
        let seed_count = if set.len() > 10 { 4 } else { 40 };
        for seed in 0..seed_count {
            let mut rng = Pcg64Mcg::seed_from_u64(seed);
            set.shuffle(&mut rng);
            let (mut session, mut remaining, mut steps) =
                (Session::from_contents(&[("", ""); 0]), &set[..], Vec::new());
            while !remaining.is_empty() {
                let group_size = rng.random_range(1..=remaining.len().min(1 + seed as usize % 4));
                let group = remaining.split_off(..group_size).unwrap();
                let result = drop_files(&mut session, group);
                steps.push((
                    Vec::from_iter(group.iter().map(|file| file.0)),
                    result.clone(),
                ));
                assert_ne!(result, Ok(false), "seed {seed}: {steps:#?}");
            }
            let actual = session
                .load_analysis(None)
                .map(|analysis| analysis.case().clone());
            assert!(actual.as_ref() == Ok(&expected), "seed {seed}: {steps:#?}");
        }
    }
}

#[test]
fn newest_outcomes_take_precedence_in_any_format() {
    let rerun =
        "<testsuite><testcase name='t-1'/><testcase name='t-3'><error/></testcase></testsuite>";
    let mut session = drop_one_by_one(&[MATRIX]);
    for (file, expected) in [
        (TESTS, "t-1"),
        (("failing.txt", "t-2\n"), "t-2"),
        (FIRST_REPORT, "t-1"),
        (("rerun.xml", rerun), "t-3"),
        (("failing.txt", "t-2\n"), "t-2"),
        (("failing-now.txt", "t-3\n"), "t-3"),
        (TESTS, "t-1"),
    ] {
        assert_eq!(drop_files(&mut session, &[file]), Ok(true));
        assert_eq!(
            list_tests(&mut session, Outcome::Fail),
            [expected],
            "{}",
            file.0
        );
    }
}

#[test]
fn a_second_matrix_or_another_programs_coverage_is_another_case() {
    let mut session = drop_one_by_one(&[MATRIX, TESTS]);
    let before = read_case(&mut session);
    let unrelated = ("coverage.csv", "file,function,line,u\nb.c,k,1,1\n");
    let directory = [("out/coverage.csv", COVERAGE.1), ("out/tests.csv", TESTS.1)];
    for files in [&[("other.csv", MATRIX.1)][..], &[unrelated], &directory] {
        assert_eq!(drop_files(&mut session, files), Ok(false), "{files:?}");
    }
    assert!(drop_files(&mut session, &[("tests.csv", "test,outcome\nt-1,maybe\n")]).is_err());
    assert_eq!(read_case(&mut session), before);
    // The refused file does not block the next one.
    assert_eq!(drop_files(&mut session, &[COVERAGE]), Ok(true));
}

#[test]
fn marked_fault_persists_after_later_additions() {
    let mut session = drop_one_by_one(&[MATRIX, ("fix.lines", "a.c:5\n")]);
    let location = Location::new("a.c", "h", None);
    MarkFault {
        case: None,
        location: location.clone(),
        is_faulty: true,
    }
    .handle(&mut session)
    .unwrap();
    drop_files(&mut session, &[COVERAGE]).unwrap();
    assert!(read_case(&mut session).faults.contains(&location));
}

#[test]
fn a_failing_list_takes_its_passing_tests_from_a_shared_matrix() {
    let mut session = Session::from_contents(&[
        ("P/@matrices/m/kill-matrix.csv", MATRIX.1),
        ("P/1/case.toml", "format = 1\nmatrix = \"m\"\n"),
        ("P/1/tests.csv", TESTS.1),
    ]);
    assert_eq!(
        drop_files(&mut session, &[("failing.txt", "t-2\n")]),
        Ok(true)
    );
    assert_eq!(list_tests(&mut session, Outcome::Pass), ["t-1", "t-3"]);
    assert_eq!(session.files().paths().count(), 3);
}

#[test]
fn disjoint_junit_reports_merge_and_a_rerun_replaces_them() {
    assert!(are_junit_reports(&["reports/TEST-a.xml", "reports/a.txt"]));
    assert!(!are_junit_reports(&["TEST-a.xml", "coverage.info"]));
    let (mut session, mut params) = (
        drop_one_by_one(&[MATRIX, TESTS]),
        RankingParams::from_route(&Route::default()),
    );
    let rerun = (
        "r.xml",
        "<testsuite><testcase name='t-1'/><testcase name='t-2'><error/></testcase></testsuite>",
    );
    for (report, expected) in [
        (FIRST_REPORT, "t-1"),
        (SECOND_REPORT, "t-1"),
        (rerun, "t-2"),
    ] {
        let junit = ReadJunitReports {
            params: params.clone(),
            directory: upload_files(&mut session, &[report]),
        };
        params.outcomes = Some(junit.handle(&mut session).unwrap());
        assert_eq!(
            GetChoices(params.clone())
                .handle(&mut session)
                .unwrap()
                .failing,
            [expected]
        );
    }
}

#[test]
fn case_added_to_a_study_keeps_its_selected_failing_tests() {
    let mut session = Session::from_contents(&EXAMPLES[0].list_files());
    let passing = list_tests(&mut session, Outcome::Pass);
    let custom_params =
        RankingParams::from_route(&Route::default().with_failing(Some(passing[..2].to_vec())));
    let name = FaultName {
        project: "P".into(),
        fault: "1".into(),
    };
    let zip = ZipCase {
        params: custom_params.clone(),
        name,
    }
    .handle(&mut session)
    .unwrap();
    let bytes = session
        .with_temporary_files(SCRATCH_DIRECTORY, |_, uploaded_files| {
            uploaded_files.read_bytes(&zip.path[SCRATCH_DIRECTORY.len() + 1..])
        })
        .unwrap();
    let mut study = Session::from_contents(&[("", ""); 0]);
    AddCaseToStudy {
        directory: upload_files(&mut study, &[("case.zip", bytes)]),
    }
    .handle(&mut study)
    .unwrap();
    for technique in ["combined", "pm-add-fp", "ochiai", "fluccs"] {
        let rank = |session: &mut Session, params: &RankingParams| {
            let ranking = session.get_ranking(&params.with_technique(technique));
            ranking.map(|ranking| ranking.entries.clone()).ok()
        };
        let expected = rank(&mut session, &custom_params);
        // The example's coverage is of another failure, so only the kill matrix applies.
        let uses_matrix = ["combined", "pm-add-fp"].contains(&technique);
        assert_eq!(expected.is_some(), uses_matrix, "{technique}");
        let actual = rank(&mut study, &RankingParams::from_route(&Route::default()));
        assert_eq!(actual, expected, "{technique}");
    }
}
