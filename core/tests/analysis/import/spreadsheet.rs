//! Hand-typed spreadsheets import to the same case as their canonical equivalent.

use faultlens_core::InputErrorKind::{InvalidValue, Malformed, MissingColumn};
use faultlens_core::format::{self, GeneratedFile};
use faultlens_core::{Case, Error, Files};
use rand::RngExt;
use rand::seq::IndexedRandom;

use super::{convert_files, get_import_error, import_case, list_failing_tests, list_grid_rows};
use crate::format::assert_input_error;
use crate::random::create_rng;
use crate::{build_files, read_case};

const KILLS: &str =
    "mutant,function,a,b,c\nm1,push,1,0,0\nm2,push,1,1,0\nm3,pop,0,0,0\nm4,pop,0,1,1\n";
const COVERAGE: &str = "function,line,a,b,c\npush,4,1,1,0\npush,5,1,0,0\npop,9,0,1,1\n";
const OUTCOMES: &str = "test,outcome\na,pass\nb,fail\nc,fail\n";

fn get_notes(contents: &[(&str, &str)]) -> String {
    convert_files(&build_files(contents))
        .unwrap()
        .notes
        .join("\n")
}

#[test]
fn hand_typed_kill_matrices_equal_the_canonical_one() {
    let clean = read_case(&[("kill-matrix.csv", KILLS)]);
    let with_header = |header| KILLS.replace("mutant,function", header);
    let texts = [
        with_header(",Function"),
        with_header("ID,Method name"),
        with_header("Mutant #,Fucntion"),
        with_header("Mutants \\ Tests,Functions"),
        format!("Name:,Kim\n\n{}", with_header("Mutation,Func")),
        format!("{KILLS}Total,,2,2,1\n"),
        format!("{KILLS},Sum,2,2,1\n\n1 means killed\n"),
        KILLS.replace("m3", "mutant,function,a,b,c\nm3"),
        KILLS.replace("m2,push", "m2,").replace("m4,pop", "m4,"),
        KILLS.replace("m2,push", "m2,〃"),
        KILLS.replace("mutant,function,a,b,c", "Mutant,Function,Tests,,\n,,a,b,c"),
        ",,Function,a,b,c\n,m1,push,x,,\n,m2,,x,x,\n,m3,pop,,,\n,m4,,,x,x\n".into(),
        "Mutant;Function;a;b;c;Total;Killed?;Notes\nm1;push;1;0;0;1;yes;\nm2;push;1;1;0;2;yes;hard, this\nm3;pop;0;0;0;0;no;\nm4;pop;0;1;1;2;yes;\n".into(),
        ",m1,m2,m3,m4\nFunction,push,,pop,\na,1,1,0,0\nb,0,1,0,1\nc,0,0,0,1\nTotal,1,2,0,2\n".into(),
        "Mutant,m1,m2,m3,m4,Sum\nMethods,push,push,pop,pop,\na,1,1,0,0,2\nb,0,1,0,1,2\nc,0,0,0,1,1\n".into(),
    ];
    for text in &texts {
        for name in ["sheet.csv", "kill-matrix.csv"] {
            assert_eq!(import_case(&[(name, text)]), clean, "{name}: {text}");
        }
    }
}

#[test]
fn totals_of_0_and_1_are_not_read_as_a_mutant_or_a_test() {
    let typed = "mutant,function,a,b,Total\nm1,f,1,0,1\nm2,g,0,0,0\nTotal,,1,0,1\n";
    let clean = "mutant,function,a,b\nm1,f,1,0\nm2,g,0,0\n";
    assert_eq!(
        import_case(&[("s.csv", typed)]),
        read_case(&[("kill-matrix.csv", clean)])
    );
    let with_lines = "mutant,function,line,a\nm1,f,3,1\n";
    assert_eq!(
        import_case(&[("s.csv", &format!("{with_lines}Total,,3,1\n"))]),
        read_case(&[("kill-matrix.csv", with_lines)])
    );
    let notes = get_notes(&[("s.csv", typed)]);
    assert!(
        notes.contains("s.csv: the row `Total`") && notes.contains("s.csv: the column `Total`"),
        "{notes}"
    );
}

#[test]
fn tests_and_functions_may_be_named_like_headings() {
    for (name, text) in [
        (
            "kill-matrix.csv",
            "mutant,function,lines,comment,total,status\nm1,total,1,0,0,1\nm2,result,0,1,1,0\nm3,f,0,0,1,1\n",
        ),
        (
            "kill-matrix.csv",
            "mutant,function,a\nm1,f,1\nm2,f,0\nm3,,1\n",
        ),
        (
            "kill-matrix.csv",
            "mutant,file,function,a\nm1,x.c,f,1\nm2,x.c,,1\n",
        ),
        (
            "coverage.csv",
            "function,a,b\nf,1,0\ng,1,0\nsum,0,1\nstatus,1,1\n",
        ),
    ] {
        assert_eq!(
            import_case(&[(name, text)]),
            read_case(&[(name, text)]),
            "{text}"
        );
    }
}

#[test]
fn a_row_of_outcomes_gives_the_failing_tests() {
    for (name, grid) in [("kill-matrix.csv", KILLS), ("coverage.csv", COVERAGE)] {
        let clean = read_case(&[(name, grid), ("tests.csv", OUTCOMES)]);
        for text in [
            format!("{grid}Outcome,,pass,fail,fail\n"),
            format!("{grid}\n,Pass/Fail,P,F,F\n"),
            format!("{grid},,PASSED,FAILED,FAILED\n"),
            format!("{grid}Result,,,fail,fail\n"),
            format!("{grid}Ergebnis,,pass,fail,fail\n"),
            format!("Result,,pass,fail,fail\n{grid}"),
        ] {
            assert_eq!(import_case(&[("sheet.csv", &text)]), clean, "{text}");
        }
    }
    let reordered = "a,b,line,mutant,function\n1,0,3,m1,f\n0,1,4,m2,g\npass,fail,,Outcome,\n";
    assert_eq!(
        list_failing_tests(&import_case(&[("sheet.csv", reordered)])),
        ["b"]
    );
    let flags = format!("{KILLS}Fails?,,0,1,1\n");
    assert_eq!(
        list_failing_tests(&import_case(&[("sheet.csv", &flags)])),
        ["b", "c"]
    );
    let both = [
        ("sheet.csv", &*flags),
        ("run.csv", "test,outcome\na,fail\n"),
    ];
    assert_eq!(list_failing_tests(&import_case(&both)), ["a"]);
    assert_eq!(
        get_notes(&both),
        "sheet.csv: `run.csv` takes precedence over its outcomes"
    );
}

#[test]
fn hand_typed_outcome_tables_equal_the_canonical_one() {
    let clean = read_case(&[("tests.csv", OUTCOMES)]);
    for text in [
        "Test case,Pass/Fail\na,P\nb,F\nc,F\n",
        ",Results\na,pass\nb,fail\nc,fail\nTotal,3\n",
        "Name,Passed?\na,yes\nb,no\nc,no\n",
        "Tests,Failed\na,\nb,x\nc,x\n",
    ] {
        assert_eq!(import_case(&[("run.csv", text)]), clean, "{text}");
    }
}

#[test]
fn typed_coverage_keeps_its_statements() {
    let labels = [",s1,,1,0", ",s2,,1,1"];
    let lines = [",f,1,1,0", ",f,2,1,1"];
    for (text, expected) in [
        ("Statement,a,b\ns1,1,0\ns2,1,1\n", labels),
        (",a,b\ns1,●,\ns2,●,●\n", labels),
        ("Line,a,b,Suspiciousness\ns1,1,0,0\ns2,1,1,0.7\n", labels),
        ("Test,s1,s2,Outcome\na,1,1,pass\nb,0,1,fail\n", labels),
        ("Stmt,a,b\n1,1,0\n2,1,1\n", [",,1,1,0", ",,2,1,1"]),
        ("Function,Statement,a,b\nf,s1,1,0\n,s2,1,1\n", lines),
        (
            "Function,Line no.,Code,a,b\nf,1,x = 1,1,0\nf,2,return x,1,1\n",
            lines,
        ),
        (",function,line,a,b\n0,f,1,1,0\n1,f,2,1,1\n", lines),
        ("Function,a,b\nf,1,0\ng,1,1\n", [",f,,1,0", ",g,,1,1"]),
    ] {
        assert_eq!(
            list_grid_rows(&import_case(&[("sheet.csv", text)]), "coverage.csv"),
            expected,
            "{text}"
        );
    }
}

fn build_workbook(cells: &[&[&str]], merged_ranges: &[&str]) -> Vec<u8> {
    let mut sheet = String::from("<worksheet><sheetData>");
    for (row, texts) in (1..).zip(cells) {
        sheet += &format!("<row r='{row}'>");
        for (column, text) in ('A'..).zip(*texts) {
            sheet += &format!("<c r='{column}{row}' t='inlineStr'><is><t>{text}</t></is></c>");
        }
        sheet += "</row>";
    }
    sheet += "</sheetData><mergeCells>";
    for range in merged_ranges {
        sheet += &format!("<mergeCell ref='{range}'/>");
    }
    sheet += "</mergeCells></worksheet>";
    let relationship = |kind, target| {
        format!(
            "<Relationships><Relationship Id='r1' Type='http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}' Target='{target}'/></Relationships>"
        )
    };
    let parts = [
        ("_rels/.rels", relationship("officeDocument", "xl/workbook.xml")),
        ("xl/_rels/workbook.xml.rels", relationship("worksheet", "worksheets/sheet1.xml")),
        ("xl/workbook.xml", "<workbook xmlns:r='http://schemas.openxmlformats.org/officeDocument/2006/relationships'><sheets><sheet name='One' sheetId='1' r:id='r1'/></sheets></workbook>".into()),
        ("xl/worksheets/sheet1.xml", sheet),
    ];
    let outputs = parts
        .each_ref()
        .map(|(path, text)| GeneratedFile::new(*path, move |out| out.write_all(text.as_bytes())));
    format::create_zip(&outputs).unwrap()
}

#[test]
fn merged_workbook_cells_apply_to_their_whole_range() {
    let cells: &[&[&str]] = &[
        &["Mutant"],
        &["Mutant", "Function", "Tests"],
        &["", "", "a", "b", "c"],
        &["m1", "push", "1", "0", "0"],
        &["m2", "push", "1", "", "0"],
        &["m3", "pop", "0", "0", "0"],
        &["m4", "", "0", "1", ""],
    ];
    let ranges = [
        "A1:E1",
        "A2:A3",
        "B2:B3",
        "C2:E2",
        "C5:D5",
        "B6:B7",
        "D7:XFD1048576",
    ];
    let mut files = Files::default();
    files
        .add_bytes("lab.xlsx", build_workbook(cells, &ranges))
        .unwrap();
    assert_eq!(
        Case::read(&convert_files(&files).unwrap().files).unwrap(),
        read_case(&[("kill-matrix.csv", KILLS)])
    );
}

#[test]
fn invalid_sheet_is_rejected_with_its_name_and_error_kind() {
    let blank_corner = KILLS.replace("mutant", "");
    for (text, (kind, row, values)) in [
        (
            format!("{KILLS}Outcome,,0,1,1\n"),
            (InvalidValue, None, &["`0`", "`a`"][..]),
        ),
        (
            format!("{KILLS}\nTest,Outcome,,,\na,pass,,,\n"),
            (Malformed, None, &["`Test`"]),
        ),
        (
            format!("Lab 3\n\n{blank_corner}m5,top,0,2,0\n"),
            (InvalidValue, Some(8), &["`2`", "`b`"]),
        ),
        (
            format!("{blank_corner}m5,top,0\n"),
            (Malformed, Some(6), &["3 cells"]),
        ),
        (
            ",a,b\nm1,1,0\nm2,0,1\n".into(),
            (MissingColumn, Some(1), &["`function`"]),
        ),
    ] {
        assert_input_error(
            &get_import_error(&[("lab.csv", &text)]),
            (kind, "lab.csv", row, values),
        );
    }
    let unconverted = build_files(&[(
        "kill-matrix.csv",
        &format!("{KILLS}Outcome,,pass,fail,fail\n"),
    )]);
    assert_input_error(
        &Case::read(&unconverted).unwrap_err(),
        (
            InvalidValue,
            "kill-matrix.csv",
            Some(6),
            &["`Outcome`", "`mutant`"],
        ),
    );
}

#[test]
fn no_table_is_ignored_without_a_note() {
    for (name, text, expected) in [
        (
            "marks.csv",
            "Student,Grade\nKim,7\n",
            "not used: `marks.csv`; a kill matrix needs",
        ),
        (
            "marks.tsv",
            "Student\tGrade\nKim\t7\n",
            "not used: `marks.tsv`; a kill matrix needs",
        ),
        ("lab.ods", "PK\x03\x04", "not used: `lab.ods`; save it as"),
        ("red.txt", "d\ne\n", "not used: `red.txt`; a list must"),
        (
            "sizes.csv",
            "function,loc\npush,12\npop,30\n",
            "`sizes.csv` is read as features.csv",
        ),
        (
            "run.csv",
            "test,push,pop,outcome\na,1,0,fail\n",
            "run.csv: only its outcomes are read",
        ),
    ] {
        let notes = get_notes(&[("kill-matrix.csv", KILLS), (name, text)]);
        assert!(notes.starts_with(expected), "{notes}");
    }
    let error = get_import_error(&[("marks.csv", "Student,Grade\nKim,7\n")]);
    assert!(
        matches!(&error, Error::Request(message) if message.ends_with("`marks.csv`")),
        "{error}"
    );
    let study = [
        ("p/1/kills.csv", KILLS),
        ("p/2/kills.csv", KILLS),
        ("run.csv", OUTCOMES),
    ];
    assert!(get_notes(&study).starts_with("not used: `run.csv`"));
}

#[test]
fn tool_caches_are_ignored() {
    for path in [
        ".pytest_cache/v/cache/lastfailed",
        "project/.pytest_cache/v/cache/failed.txt",
        "project/node_modules/x/tests.csv",
        "project/.tox/report.txt",
    ] {
        for text in ["a\n", OUTCOMES] {
            let contents = [("project/kills.csv", KILLS), (path, text)];
            assert_eq!(
                import_case(&contents),
                read_case(&[("kill-matrix.csv", KILLS)]),
                "{path}"
            );
        }
    }
    let opened_inside = [
        ("kills.csv", KILLS),
        ("v/cache/lastfailed", "{\n  \"a\": true\n}"),
    ];
    assert!(import_case(&opened_inside).outcomes.is_none());
}

#[test]
fn corrupted_sheets_never_panic() {
    let words = "||Mutant|Function|Line|Statement|Test|Outcome|Total|Failed|ID|s1|s2|pass|fail|1|0|é x|〃|\"a\nb\"";
    let words: Vec<_> = words.split('|').collect();
    let transposed = "Test,s1,s2,Outcome\nFunction,f,g,\na,1,0,pass\nb,0,1,fail\n";
    let (mut random, mut read_count) = (create_rng(0), 0);
    for _ in 0..600 {
        let clean = *[KILLS, COVERAGE, OUTCOMES, transposed]
            .choose(&mut random)
            .unwrap();
        let mut rows: Vec<Vec<_>> = clean
            .lines()
            .map(|line| line.split(',').collect())
            .collect();
        for _ in 0..random.random_range(1..6) {
            let index = random.random_range(0..rows.len());
            let column = random.random_range(0..=rows[index].len());
            let word = *words.choose(&mut random).unwrap();
            match (random.random_range(0..10), rows[index].get_mut(column)) {
                (0, _) => rows[index].truncate(column),
                (1, _) => rows.insert(index, vec![word]),
                (_, Some(cell)) => *cell = word,
                (_, None) => rows[index].push(word),
            }
        }
        let text: String = rows.iter().map(|row| row.join(",") + "\n").collect();
        let result = convert_files(&build_files(&[("sheet.csv", &text)]));
        read_count += usize::from(
            result
                .and_then(|imported| Case::read(&imported.files))
                .is_ok(),
        );
    }
    assert!((30..570).contains(&read_count), "{read_count}");
}
