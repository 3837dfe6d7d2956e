use std::sync::Arc;

use faultlens_core::InputErrorKind::{
    self, Duplicate, Inconsistent, InvalidValue, Malformed, MissingColumn, MissingData, Truncated,
    UnsupportedVersion,
};
use faultlens_core::case::{
    Cell, CellStatus, Mutant, MutantMatrix, MutantTable, Outcome, SparseMatrixBuilder, Suite,
    TestId,
};
use faultlens_core::format::{self, GeneratedFile, MatrixForm, junit};
use faultlens_core::{Case, Error, Files, Query};
use rand::RngExt;
use rand::seq::IndexedRandom;

use crate::random::{DenseMatrix, create_rng};
use crate::{build_files, rank_case, read_case};

const SPECIAL_STRINGS: [&str; 8] = [
    " lead",
    "a,b",
    "say \"hi\"",
    "two\nlines\r\n",
    "=1+1",
    "</script>",
    "é→",
    "x|y[0] ",
];

/// An input error's kind, file and row, and the offending values that its message must contain.
pub type ExpectedError<'a> = (InputErrorKind, &'a str, Option<u64>, &'a [&'a str]);

#[track_caller]
pub fn assert_input_error(error: &Error, expected: ExpectedError) {
    let (actual, message) = match error {
        Error::Row {
            file,
            row,
            kind,
            message,
        } => ((*kind, &**file, Some(*row)), message),
        Error::File {
            file,
            kind,
            message,
        } => ((*kind, &**file, None), message),
        _ => panic!("not an input error: {error:?}"),
    };
    let (kind, file, row, values) = expected;
    assert_eq!(actual, (kind, file, row), "{error}");
    assert!(
        values.iter().all(|value| message.contains(value)),
        "{error}"
    );
}

fn create_random_matrix(seed: u64, row_count: usize, test_count: usize) -> MutantMatrix {
    let mut random = create_rng(seed);
    let outcome = |test| {
        if test == 1 {
            Outcome::Fail
        } else {
            Outcome::Pass
        }
    };
    let suite: Suite = (0..test_count)
        .map(|test| (SPECIAL_STRINGS[test % SPECIAL_STRINGS.len()], outcome(test)))
        .collect();
    let (mut mutants, mut cells) = (MutantTable::default(), SparseMatrixBuilder::new(test_count));
    for index in 0..row_count {
        let [original, replacement] =
            [(); 2].map(|()| *SPECIAL_STRINGS.choose(&mut random).unwrap());
        let (name, line) = (&format!("m{index}"), Some(random.random_range(1..9)));
        mutants.push(Mutant {
            name,
            file: "a b.c",
            function: "a",
            line,
            column: line,
            operator: "ROR",
            original,
            replacement,
        });
        let statuses = [
            CellStatus::Check,
            CellStatus::Crash,
            CellStatus::Limit,
            CellStatus::Unknown,
        ];
        let mut cell = || {
            Cell::new(
                TestId::new(random.random_range(0..test_count)),
                *statuses.choose(&mut random).unwrap(),
            )
        };
        cells.push(
            &(0..index % 7).map(|_| cell()).collect::<Vec<_>>(),
            index % 11 == 0,
        );
    }
    MutantMatrix {
        tests: suite,
        mutants,
        cells: cells.finish(),
    }
}

fn read_back(outputs: &[GeneratedFile]) -> Case {
    let mut files = Files::default();
    outputs.iter().for_each(|output| {
        files
            .add_bytes(&output.path, output.to_bytes().unwrap())
            .unwrap()
    });
    Case::read(&files).unwrap()
}

#[test]
fn case_round_trips_in_every_form_and_compression() {
    for seed in 0..20 {
        let tables = read_case(&[
            (
                "case.toml",
                "format = 1\n[reference]\nrevision = 'abc'\nsample = 0.5\n",
            ),
            (
                "features.csv",
                "file,function,loc,age\na.c,f,3,\na.c,g,0.1,7\n",
            ),
            (
                "scores.csv",
                "technique,file,function,line,score\ntool,a.c,f,2,-1.5\n",
            ),
            ("stacks.csv", "test,depth,file,function,line\nt,0,a.c,f,2\n"),
            ("faults.csv", "function\nf\n"),
            ("src/dir/a.c", "int f;\r\n"),
        ]);
        let Case {
            coverage, outcomes, ..
        } = DenseMatrix::new(seed, true).to_case();
        let [kills, changes] =
            [seed, seed + 99].map(|seed| Some(Arc::new(create_random_matrix(seed, 40, 12))));
        let case = Case {
            kills,
            changes,
            coverage,
            outcomes,
            ..tables
        };
        for form in [MatrixForm::List, MatrixForm::Grid] {
            assert_eq!(read_back(&case.outputs(form)), case);
            let gzipped: Vec<_> = case
                .outputs(form)
                .into_iter()
                .map(|file| file.into_gzipped().into_directory("top"))
                .collect();
            let zip = format::create_zip(&gzipped).unwrap();
            assert_eq!(
                read_back(&[GeneratedFile::new("case.zip", |out| out.write_all(&zip))]),
                case
            );
        }
    }
}

#[test]
fn rows_and_columns_agree_across_blocks() {
    let cells = create_random_matrix(1, 40_000, 300).cells;
    assert!(cells.patterns().len() > 1 << 14);
    let rows = cells.to_row_major();
    for pattern in cells.patterns().step_by(97) {
        assert_eq!(cells.get_row(pattern), rows.get(pattern));
    }
    let test = TestId::new(7);
    let in_rows = cells.patterns().filter_map(|pattern| {
        Some((
            pattern,
            rows.get(pattern)
                .iter()
                .find(|cell| cell.test() == test)?
                .status(),
        ))
    });
    assert!(cells.column(test).eq(in_rows));
}

#[test]
fn spreadsheet_csv_dialects_parse_to_the_same_grid() {
    let clean = read_case(&[(
        "kill-matrix.csv",
        "mutant,function,t1,t2\nm1,f,1,0\nm2,g,0,1\n",
    )]);
    for saved in [
        "\u{feff}mutant,function,t1,t2\r\nm1,f,1,0\r\nm2,g,0,1",
        "My matrix;;;\n\nMutant;Method;t1;t2\nm1; f ;TRUE;FALSE\n;;;\nm2;g;;x\n",
        "t1\tfunction\t@why\tt2\tmutant\t\n1\tf\tnote\t0\tm1\t\n0\tg\t\t1\tm2\t\n",
        "mutant,function,t1,t2\rm1,f,1,0\rm2,g,0,1\r",
    ] {
        assert_eq!(read_case(&[("Kill-Matrix.CSV", saved)]), clean, "{saved:?}");
    }
}

#[test]
fn invalid_file_reports_its_name_row_and_error_kind() {
    let ids = ("kill-tests.csv", "id,test\n1,t\n");
    for (file, text, (kind, row, values)) in [
        ("kill-matrix.csv", "", (MissingData, 1, &[][..])),
        (
            "kill-matrix.csv",
            "mutant,t\nm,1\n",
            (MissingColumn, 1, &["`function`"]),
        ),
        (
            "kill-matrix.csv",
            "mutant,function,t\nm,f,1\n\n\nn,f,2\n",
            (InvalidValue, 5, &["`2`", "`t`"]),
        ),
        (
            "kill-matrix.csv",
            "mutant,function,t\r\nm,\"f\r\ng\",1\r\nn,f,2\r\n",
            (InvalidValue, 4, &["`2`", "`t`"]),
        ),
        (
            "kill-matrix.csv",
            "mutant,function,t\nm,f,1\nn,f",
            (Malformed, 3, &["2 cells", "header 3"]),
        ),
        (
            "kill-matrix.csv",
            "mutant,function,t\nm,\"f,1\nn,f,1\n",
            (Malformed, 2, &["not closed"]),
        ),
        (
            "kill-matrix.csv",
            "mutant,function,t,t\nm,f,1,1\n",
            (Duplicate, 1, &["`t`"]),
        ),
        (
            "kill-matrix.csv",
            "mutant,function,t\nm,f,1\nm,f,1\n",
            (Duplicate, 3, &["`m`", "`mutant`"]),
        ),
        (
            "kill-matrix.csv",
            "mutant,function,killed_by\nm,f,1 2c\n",
            (Inconsistent, 2, &["`2c`"]),
        ),
        (
            "kill-matrix.csv",
            "mutant,function,line,t\nm,f,-3,1\n",
            (InvalidValue, 2, &["`-3`", "`line`"]),
        ),
        (
            "coverage.csv",
            "line,covered_by\n1,1\n",
            (MissingData, 1, &["`covered_by`", "coverage-tests.csv"]),
        ),
        (
            "tests.csv",
            "test,outcome\nt,maybe\n",
            (InvalidValue, 2, &["`maybe`", "`outcome`"]),
        ),
        (
            "tests.csv",
            "test,outcome\nt,pass\nt,fail\n",
            (Duplicate, 3, &["`t`", "`test`"]),
        ),
        (
            "scores.csv",
            "technique,function,score\nx,f,NaN\n",
            (InvalidValue, 2, &["`NaN`", "`score`"]),
        ),
        (
            "scores.csv",
            "technique;function;score\nx;f;1,234\n",
            (InvalidValue, 2, &["`1,234`", "`score`"]),
        ),
        (
            "case.toml",
            "format = 1\nreference = 3\n",
            (Malformed, 2, &["`3`"]),
        ),
    ] {
        let error = Case::read(&build_files(&[(file, text), ids])).unwrap_err();
        assert_input_error(&error, (kind, file, Some(row), values));
    }
}

#[test]
fn newer_format_version_is_rejected() {
    let error = Case::read(&build_files(&[
        ("case.toml", "format = 2\nreference = 3"),
        ("faults.csv", "function\nf"),
    ]))
    .unwrap_err();
    assert_input_error(
        &error,
        (UnsupportedVersion, "case.toml", None, &["format 2"]),
    );
}

#[test]
fn corrupted_files_never_panic() {
    let mut random = create_rng(0);
    let mut rejected_count = 0;
    for seed in 0..600 {
        let case = DenseMatrix::new(seed, true).to_case();
        let mut files = Files::default();
        for output in case.outputs(
            *[MatrixForm::List, MatrixForm::Grid]
                .choose(&mut random)
                .unwrap(),
        ) {
            let output = if seed % 10 == 0 {
                output.into_gzipped()
            } else {
                output
            };
            let mut bytes = output.to_bytes().unwrap();
            if random.random_ratio(1, 3) {
                let index = random.random_range(0..bytes.len());
                bytes[index] = *b",\"\n 0?*c9\xff".choose(&mut random).unwrap();
                bytes.truncate(if random.random_ratio(1, 4) {
                    index
                } else {
                    usize::MAX
                });
            }
            files.add_bytes(&output.path, bytes).unwrap();
        }
        let ranked = Case::read(&files).and_then(|case| rank_case(&case, &Query::default()));
        rejected_count += usize::from(ranked.is_err());
    }
    assert!((100..550).contains(&rejected_count), "{rejected_count}");
}

#[test]
fn zip_entries_cannot_escape_the_case_directory() {
    let entry = |path| GeneratedFile::new(path, |out| out.write_all(b"function\nf\n"));
    let mut files = Files::default();
    let zip = format::create_zip(
        &[
            "faults.csv",
            "src/../../x.c",
            "__MACOSX/faults.csv",
            "/src/a.c",
        ]
        .map(entry),
    )
    .unwrap();
    files.add_bytes("case.zip", zip).unwrap();
    assert_eq!(files.paths().collect::<Vec<_>>(), ["faults.csv", "src/a.c"]);
}

#[test]
fn junit_report_parses_to_test_outcomes() {
    let report = r#"<testsuites><testsuite>
        <testcase classname="a.B" name="ok&amp;"/>
        <testcase classname="a.B" name="flaky"><flakyFailure/></testcase>
        <testsuite><testcase classname="a.B" name="broken"><error>x</error></testcase></testsuite>
        <testcase name="off"><skipped/></testcase>
    </testsuite></testsuites>"#;
    let mut tests = Suite::default();
    junit::read("r.xml", &mut report.as_bytes(), &mut tests).unwrap();
    let expected = [
        ("a.B::ok&", Outcome::Pass),
        ("a.B::flaky", Outcome::Pass),
        ("a.B::broken", Outcome::Fail),
        ("off", Outcome::Skip),
    ];
    assert_eq!(tests.iter().collect::<Vec<_>>(), expected);
    let cut = junit::read(
        "r.xml",
        &mut &report.as_bytes()[..report.find("<testcase name").unwrap()],
        &mut tests,
    );
    let error = cut.unwrap_err();
    assert_input_error(&error, (Truncated, "r.xml", Some(5), &[]));
    assert!(error.to_string().starts_with("r.xml, row 5: "), "{error}");
}

#[test]
fn multi_batch_matrix_round_trips_and_reports_an_invalid_last_row() {
    let case = Case {
        kills: Some(Arc::new(create_random_matrix(2, 90_000, 30))),
        ..Case::default()
    };
    let outputs = case.outputs(MatrixForm::List);
    assert_eq!(read_back(&outputs), case);
    let [matrix, tests] =
        [0, 1].map(|index| String::from_utf8(outputs[index].to_bytes().unwrap()).unwrap());
    assert!(matrix.len() > 1 << 22);
    let damaged = build_files(&[
        ("kill-matrix.csv", &format!("{matrix}late,,f,,,,,,,99\n")),
        ("kill-tests.csv", &tests),
    ]);
    let row = Some(matrix.lines().count() as u64 + 1);
    assert_input_error(
        &Case::read(&damaged).unwrap_err(),
        (Inconsistent, "kill-matrix.csv", row, &["`99`"]),
    );
}

#[test]
fn any_cells_that_the_csv_crate_writes_are_read_back() {
    let mut random = create_rng(3);
    for round in 0..300 {
        let mut text = || {
            (0..random.random_range(0..5))
                .map(|_| {
                    *["\"", ",", "\n", "\r\n", "\r", " ", "é", "a"]
                        .choose(&mut random)
                        .unwrap()
                })
                .collect::<String>()
        };
        let rows: Vec<_> = (0..5)
            .map(|index| [index.to_string(), "f".into(), "1".into(), text(), text()])
            .collect();
        let terminator = if round % 2 == 0 {
            csv::Terminator::CRLF
        } else {
            csv::Terminator::Any(b'\n')
        };
        let mut writer = csv::WriterBuilder::new()
            .terminator(terminator)
            .from_writer(Vec::new());
        writer
            .write_record(["mutant", "function", "t", "original", "replacement"])
            .unwrap();
        rows.iter()
            .for_each(|row| writer.write_record(row).unwrap());
        let case = read_case(&[(
            "kill-matrix.csv",
            &String::from_utf8(writer.into_inner().unwrap()).unwrap(),
        )]);
        let mutants = &case.kills.unwrap().mutants;
        let read = mutants
            .ids()
            .map(|id| mutants.get(id))
            .map(|mutant| [mutant.original, mutant.replacement]);
        assert!(
            read.eq(rows.iter().map(|row| [&*row[3], &*row[4]])),
            "{rows:?}"
        );
    }
}

#[test]
fn row_wider_than_the_header_is_rejected() {
    let tests = build_files(&[("tests.csv", "test,outcome\nt,fail\nu,pass,fail\n")]);
    let error = Case::read(&tests).unwrap_err();
    assert_input_error(
        &error,
        (Malformed, "tests.csv", Some(3), &["3 cells", "header 2"]),
    );
}

#[test]
fn an_input_error_is_serialised_without_its_kind() {
    let json = r#"{"File":{"file":"a.csv","cause":"unreadable"}}"#;
    let error = Error::file("a.csv", "unreadable");
    assert_eq!(serde_json::to_string(&error).unwrap(), json);
    assert_eq!(serde_json::from_str::<Error>(json).unwrap(), error);
}
