//! Each foreign format imports to the same case as its native equivalent.

mod coverage;
mod mutation;
mod outcomes;
mod spreadsheet;

use faultlens_core::InputErrorKind::{
    Inconsistent, InvalidValue, LimitExceeded, MissingData, Truncated,
};
use faultlens_core::case::Outcome;
use faultlens_core::format::MatrixForm;
use faultlens_core::import::{ImportResult, convert};
use faultlens_core::{Case, Error, Files, Location, Result, Study};

use crate::format::assert_input_error;
use crate::random::DenseMatrix;
use crate::{build_files, read_case};

fn convert_files(files: &Files) -> Result<ImportResult> {
    convert(files, &|_, _| Vec::new())
}

fn import_case(contents: &[(&str, &str)]) -> Case {
    Case::read(&convert_files(&build_files(contents)).unwrap().files).unwrap()
}

fn get_import_error(contents: &[(&str, &str)]) -> Error {
    convert_files(&build_files(contents))
        .and_then(|imported| Case::read(&imported.files))
        .unwrap_err()
}

/// The rows of one of the case's files in the grid form, without the header.
fn list_grid_rows(case: &Case, file: &str) -> Vec<String> {
    let bytes = case
        .outputs(MatrixForm::Grid)
        .iter()
        .find(|output| output.path == file)
        .unwrap()
        .to_bytes()
        .unwrap();
    String::from_utf8(bytes)
        .unwrap()
        .lines()
        .skip(1)
        .map(Into::into)
        .collect()
}

fn list_failing_tests(case: &Case) -> Vec<&str> {
    case.outcomes
        .as_ref()
        .unwrap()
        .names_with_outcome(Outcome::Fail)
        .collect()
}

const MUTANTS_LOG: &str =
    "1:ROR:<(int,int):<=(int,int):p.A@f(java.util.List<T>,T):7:i < n |==> i <= n
2:STD:<CALL>:<NO-OP>:p.A$B@<init>():20:512:log(\"a:b\") |==> <NO-OP>
3:LVR:0:POS:p.A:3:0 |==> 1
4:COR:is(\"1:2\"):TRUE:p.A@f(java.util.List<T>,T):9:0 |==> 1
";
const MAJOR_FILES: [(&str, &str); 3] = [
    ("mutants.log", MUTANTS_LOG),
    (
        "killMap.csv",
        "TestNo,MutantNo\n1,1,FAIL\n\n2,1,TIME\n3,2,EXC\n",
    ),
    (
        "testMap.csv",
        "TestNo,TestName\n1,p.ATest::one\n2,p.ATest::two[1, 2]\n3,p.ATest::one\n",
    ),
];
const GZOLTAR_FILES: [(&str, &str); 3] = [
    (
        "spectra.csv",
        "name\np$A#f(java.util.List,java.lang.Object):8\np$A$B#A$B(p.A):20\n",
    ),
    ("matrix.txt", "1 0 -\n1 1 +\n"),
    (
        "tests.csv",
        "name,outcome,runtime,stacktrace\np.ATest#one,FAIL,5,x, y\np.ATest#two[1, 2],PASS,7,\n",
    ),
];

#[test]
fn major_files_import_mutants_kill_reasons_and_failing_tests() {
    let case = import_case(
        &[
            &MAJOR_FILES[..],
            &[(
                "trigger_tests",
                "--- p.ATest::one\nAssertionError\n\tat x\n",
            )],
        ]
        .concat(),
    );
    let expected = [
        "1,p/A.java,\"A.f(List,T)\",7,,ROR,i < n,i <= n,1,1t",
        "2,p/A.java,A$B.<init>(),20,,STD,\"log(\"\"a:b\"\")\",<NO-OP>,1c,0",
        "3,p/A.java,,3,,LVR,0,1,0,0",
    ];
    assert_eq!(list_grid_rows(&case, "kill-matrix.csv")[..3], expected);
    assert_eq!(
        list_grid_rows(&case, "tests.csv"),
        ["p.ATest::one,fail", "\"p.ATest::two[1, 2]\",pass"]
    );
}

#[test]
fn gzoltar_methods_and_tests_match_those_of_major() {
    let case = import_case(&[MAJOR_FILES, GZOLTAR_FILES].concat());
    assert_eq!(
        list_grid_rows(&case, "coverage.csv"),
        [
            "p/A.java,\"A.f(List,T)\",8,1,1",
            "p/A.java,A$B.<init>(),20,0,1"
        ]
    );
    let ranking = crate::rank_case(&case, &faultlens_core::Query::of("em-f")).unwrap();
    assert_eq!((ranking.entries[1].score, ranking.notes.len()), (1.0, 0));
}

#[test]
fn functions_that_match_nothing_are_listed() {
    let spectra = [("spectra.csv", "name\np$A#g():8\np$A$B#A$B(p.A):20\n")];
    let notes = convert_files(&build_files(
        &[&MAJOR_FILES[..], &GZOLTAR_FILES, &spectra].concat(),
    ))
    .unwrap()
    .notes;
    assert_eq!(
        notes,
        ["mutated functions that match no function in the coverage: `A.f(List,T)`"]
    );
}

#[test]
fn artifact_imports_as_a_study_with_fault_locations() {
    let patch = "--- a/src/p/A.java\n+++ b/src/p/A.java\n@@ -7,3 +7,2 @@\n a\n--- b\n c\n";
    let mut tree = vec![
        ("patches/Lang/1.src.patch".to_owned(), patch),
        (
            "lines/Lang-2.buggy.lines".into(),
            "p/A.java#8#FAULT_OF_OMISSION\n",
        ),
        ("methods/Math_3.txt".into(), "p.A$B@<init>()\n"),
        ("patches/Lang/99.src.patch".into(), patch),
    ];
    for fault in ["Lang/1", "Lang/2f", "Math/3"] {
        tree.extend(MAJOR_FILES.map(|(name, text)| (format!("kills/{fault}/major/{name}"), text)));
    }
    let tree: Vec<_> = tree
        .iter()
        .map(|(path, text)| (path.as_str(), *text))
        .collect();
    let study = Study::read(&convert_files(&build_files(&tree)).unwrap().files).unwrap();
    let faults: Vec<_> = study
        .faults
        .iter()
        .map(|fault| format!("{}: {}", fault.name, fault.load_case().unwrap().faults[0]))
        .collect();
    assert_eq!(
        faults,
        [
            "Lang/1: A.f(List,T) (p/A.java:8)",
            "Lang/2: A.f(List,T) (p/A.java:8)",
            "Math/3: A$B.<init>() (p/A.java)"
        ]
    );
}

fn format_pit_mutation(status: &str, method: &str, line: u32, tests: &str) -> String {
    format!(
        "<mutation status='{status}'><sourceFile>A.java</sourceFile><mutatedClass>p.A</mutatedClass><mutatedMethod>{method}</mutatedMethod>\
         <methodDescription>([I)V</methodDescription><lineNumber>{line}</lineNumber><mutator>x.MathMutator</mutator>{tests}</mutation>"
    )
}

#[test]
fn pit_first_killers_and_timeouts_give_partial_rows() {
    let platform = "p.T.[engine:junit-jupiter]/[class:p.T]/[nested-class:N]/[test-template:m(java.lang.String)]/[test-template-invocation:#2]";
    let mutations = [
        format_pit_mutation(
            "KILLED",
            "&lt;init&gt;",
            1,
            &format!("<killingTest>{platform}</killingTest>"),
        ),
        format_pit_mutation("KILLED", "f", 5, "<killingTest>p.T.old(p.T)</killingTest>"),
        format_pit_mutation("TIMED_OUT", "lambda$f$0", 6, "<killingTest/>"),
        format_pit_mutation("SURVIVED", "f", 7, "<killingTest/>"),
    ];
    let report = [(
        "report",
        &*format!("<mutations>{}</mutations>", mutations.concat()),
    )];
    let case = import_case(&report);
    let expected = [
        "1,p/A.java,A.<init>(int[]),1,,Math,,,*,1,?",
        "2,p/A.java,A.f(int[]),5,,Math,,,*,?,1",
        "3,p/A.java,A.f(int[]),6,,Math,,,*,?,?",
        "4,p/A.java,A.f(int[]),7,,Math,,,,0,0",
    ];
    assert_eq!(list_grid_rows(&case, "kill-matrix.csv"), expected);
    assert_eq!(
        list_grid_rows(&case, "kill-tests.csv"),
        ["1,p.T$N::m(String)[2],pass", "2,p.T::old,pass"]
    );
    assert!(convert_files(&build_files(&report)).unwrap().notes[0].contains("fullMutationMatrix"));
}

#[test]
fn mutation_report_round_trips_kills_and_source_text() {
    let source = ("reference-src/a.c", "x\n/* é😀 */ a +\n b\n");
    let matrix = "mutant,file,function,line,column,operator,original,replacement,t,u\nm1,a.c,,2,14,AOR,\"a +\n b\",a - b,1,1\nm2,a.c,,1,1,LVR,x,y,0,0\n";
    let cases = (0..30).map(|seed| DenseMatrix::new(seed, false).to_case());
    for (index, original) in std::iter::once(read_case(&[("kill-matrix.csv", matrix), source]))
        .chain(cases)
        .enumerate()
    {
        let report =
            String::from_utf8(original.to_mutation_report().unwrap().to_bytes().unwrap()).unwrap();
        let reimported = import_case(&[("r.json", &report)]);
        let list_killers = |case: &Case| {
            let (cells, rows) = (
                &case.kills.as_ref().unwrap().cells,
                case.kills.as_ref().unwrap().cells.to_row_major(),
            );
            cells
                .row_patterns()
                .iter()
                .map(|&pattern| rows.get(pattern).iter().map(|cell| cell.test()).collect())
                .collect::<Vec<Vec<_>>>()
        };
        assert_eq!(list_killers(&reimported), list_killers(&original));
        assert!(index > 0 || reimported == original, "{reimported:?}");
    }
}

#[test]
fn each_coverage_format_gives_the_same_coverage() {
    let python = r#"{"meta": {"show_contexts": true}, "files": {"a.py": {"executed_lines": [2, 3], "missing_lines": [],
        "contexts": {"2": ["", "t|run", "u|run"], "3": ["t|setup", "u|run"]}, "functions": {"f": {"executed_lines": [2, 3], "missing_lines": []}}}}}"#;
    let lcov = |counts: [u8; 2]| {
        format!(
            "TN:\nSF:/home/a.py\nFN:1,f\nDA:2,{}\nDA:3,{}\nend_of_record\n",
            counts[0], counts[1]
        )
    };
    let newer_lcov = "TN:t\nSF:a.py\nFNL:0,1,3\nFNA:0,1,f\nDA:2,1\nDA:3,0\nend_of_record\nTN:u\nSF:a.py\nFN:1,3,f\nDA:2,1\nDA:3,1\nend_of_record\n";
    let expected = read_case(&[(
        "coverage.csv",
        "file,function,line,t,u\na.py,f,2,1,1\na.py,f,3,0,1\n",
    )])
    .coverage;
    for contents in [
        &[("report.json", python)][..],
        &[(
            "x",
            "#tests\nt FAILED oops\nu PASSED\n\n#uuts\na.py:f:2 | 0\na.py:f:3\n\n#matrix\n0 1\n0 4 1 1\n",
        )],
        &[
            ("t/lcov.info", &lcov([5, 0])),
            ("u/lcov.info", &lcov([1, 1])),
        ],
        &[("t.info", &lcov([5, 0])), ("u.info", &lcov([1, 1]))],
        &[("all.info", newer_lcov)],
    ] {
        assert_eq!(import_case(contents).coverage, expected, "{contents:?}");
    }
}

const GRID: (&str, &str) = (
    "kill-matrix.csv",
    "mutant,function,a.T::one,a.T::two,suite inner\nm1,f,1,0,0\nm2,g,0,1,1\n",
);

#[test]
fn each_outcome_format_gives_the_failing_tests() {
    let tap = "TAP version 14\n1..3\nok 1 - a.T::one\n  ---\n  not ok: no\n  ...\nnot ok 2 - a.T::two # TODO later\n    not ok 1 - inner\nnot ok 3 - suite\n";
    assert_eq!(
        list_failing_tests(&import_case(&[GRID, ("run.log", &tap.replace('\n', "\r"))])),
        ["suite inner"]
    );
    assert_eq!(
        list_failing_tests(&import_case(&[
            GRID,
            ("red.txt", "two(a.T)\n"),
            ("notes.txt", "Ask about this.\n")
        ])),
        ["two(a.T)"]
    );
    let junit = "<?xml version='1.0'?>\n<testsuite><testcase classname='a.T' name='one'><failure/></testcase></testsuite>";
    assert_eq!(
        list_failing_tests(&import_case(&[GRID, ("reports/TEST-a.xml", junit)])),
        ["a.T::one"]
    );
    assert_eq!(
        list_failing_tests(&import_case(&[
            GRID,
            (
                "Sheet 2.tsv",
                "Test name\tStatus\na.T::one\t✓\na.T::two\t✗\n"
            )
        ])),
        ["a.T::two"]
    );
}

#[test]
fn grid_may_be_renamed_transposed_ticked_or_in_another_encoding() {
    let clean = read_case(&[(
        "kill-matrix.csv",
        "mutant,function,t,u\n1,café,1,0\n2,g,0,1\n",
    )]);
    for contents in [
        (
            "my matrix (1).txt",
            "mutant;method;t;u\n1;café;✓;\n2;g;;✓\n",
        ),
        (
            "kill-matrix.csv",
            "test,1,2\nfunction,café,g\nt,1,0\nu,0,1\n",
        ),
        (
            "m.csv",
            "mutant,function,t,u\n1,café,FAILED,PASSED\n2,g,passed,failed\n",
        ),
    ] {
        assert_eq!(import_case(&[contents]), clean, "{contents:?}");
    }
    let text = "mutant,function,t,u\r\n1,café,1,0\r\n2,g,0,1\r\n";
    let utf_16 = format!("\u{feff}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for bytes in [utf_16, text.chars().map(|c| c as u8).collect::<Vec<u8>>()] {
        let mut files = Files::default();
        files.add_bytes("saved.csv", bytes).unwrap();
        assert_eq!(
            Case::read(&convert_files(&files).unwrap().files).unwrap(),
            clean
        );
    }
}

#[test]
fn table_with_the_canonical_name_takes_precedence() {
    let contents = [
        GRID,
        ("tests.csv", "test,outcome\na.T::one,fail\n"),
        ("tests-old.csv", "test,outcome\na.T::two,fail\n"),
    ];
    let ImportResult { files, notes, .. } = convert_files(&build_files(&contents)).unwrap();
    assert_eq!(
        list_failing_tests(&Case::read(&files).unwrap()),
        ["a.T::one"]
    );
    assert_eq!(notes, ["tests.csv takes precedence over `tests-old.csv`"]);
}

#[test]
fn score_and_rank_tables_are_taken_as_supplied_results() {
    let case = import_case(&[
        (
            "dstar.ranking.csv",
            "name;suspiciousness_value\np$A#f(int):3;0,5\n",
        ),
        ("mine.csv", "rank,file,line\n2,a.c,9\n"),
    ]);
    let scores: Vec<_> = case
        .scores
        .iter()
        .map(|score| (&*score.technique, score.location.clone(), score.score))
        .collect();
    assert_eq!(
        scores,
        [
            ("dstar", Location::new("p/A.java", "A.f(int)", Some(3)), 0.5),
            ("mine", Location::new("a.c", "", Some(9)), -2.0)
        ]
    );
    let wide = convert_files(&build_files(&[(
        "results.csv",
        "Project,Bug,SIMFL,FLUCCS\nLang,1,3,\n",
    )]))
    .unwrap();
    let ranks: Vec<_> = Study::read(&wide.files)
        .unwrap()
        .supplied
        .into_iter()
        .map(|row| (row.technique, row.rank))
        .collect();
    assert_eq!(ranks, [("SIMFL".into(), Some(3)), ("FLUCCS".into(), None)]);
}

#[test]
fn unusable_input_is_rejected_with_its_error_kind() {
    let no_killers = r#"{"schemaVersion": "1", "files": {}}"#;
    let deep = format!("<testsuite>{}", "<a>".repeat(200));
    for (contents, expected) in [
        (
            &[
                MAJOR_FILES[0],
                ("kill.csv", "MutantNo,[FAIL | LIVE]\n1,FAIL\n"),
            ][..],
            (
                MissingData,
                "kill.csv",
                None,
                &["killMap.csv", "exportKillMap"][..],
            ),
        ),
        (
            &[
                MAJOR_FILES[0],
                MAJOR_FILES[2],
                ("killMap.csv", "TestNo,MutantNo\n1,99\n"),
            ],
            (
                Inconsistent,
                "killMap.csv",
                Some(2),
                &["`99`", "mutants.log"],
            ),
        ),
        (
            &[
                GZOLTAR_FILES[0],
                GZOLTAR_FILES[2],
                ("matrix.txt", "1 0 1 -\n"),
            ],
            (Inconsistent, "matrix.txt", Some(1), &["spectra"]),
        ),
        (
            &[("r.json", no_killers)],
            (MissingData, "r.json", None, &["`killedBy`"]),
        ),
        (
            &[(
                "c.json",
                r#"{"files": {"a": {"executed_lines": [1], "missing_lines": []}}}"#,
            )],
            (MissingData, "c.json", None, &["--show-contexts"]),
        ),
        (
            &[("l.info", "SF:a.c\nDA:1,1\nend_of_record\n")],
            (MissingData, "l.info", None, &["--test-name"]),
        ),
        (
            &[("g.csv", "test,1,2,3\nt,0,1,0\n")],
            (MissingData, "g.csv", Some(1), &["`function`"]),
        ),
        (
            &[GRID, ("t.tap", "1..3\nok 1\n")],
            (Truncated, "t.tap", None, &["3 tests", "holds 1"]),
        ),
        (
            &[GRID, ("r.xml", &deep)],
            (LimitExceeded, "r.xml", Some(1), &["128"]),
        ),
        (
            &[("m.csv", "mutant,function,t,u\nm,f,✓,✗\n")],
            (InvalidValue, "m.csv", Some(2), &["`✗`", "`u`", "ambiguous"]),
        ),
        (
            &[GRID, ("coverage.csv", "function,line,t\nother,1,1\n")],
            (Inconsistent, "kill-matrix.csv", None, &["coverage.csv"]),
        ),
        (
            &[GRID, ("case.toml", "[reference]\ntests = '00'")],
            (Inconsistent, "kill-tests.csv", None, &["case.toml"]),
        ),
        (
            &[
                (
                    "kill-matrix.csv",
                    "mutant,file,function,line,column,original,t\nm,a.c,f,1,1,x,1\n",
                ),
                ("reference-src/a.c", "y"),
            ],
            (Inconsistent, "kill-matrix.csv", None, &["reference-src"]),
        ),
    ] {
        assert_input_error(&get_import_error(contents), expected);
    }
    let error = get_import_error(&[("a.csv", GRID.1), ("b.csv", GRID.1)]);
    assert!(
        matches!(&error, Error::Request(message) if message.contains("`a.csv`, `b.csv`")),
        "{error}"
    );
}
