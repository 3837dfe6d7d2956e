//! Real files by other tools.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use faultlens_core::case::Outcome;
use faultlens_core::{Analysis, Case, Files, Level, Query, Silent};
use faultlens_tests::{Project, list_kills, read_case};

use crate::get_shared_path;

/// The case that `faultlens import` creates from `sample`, or its stderr if it fails.
fn import_sample(sample: &Path) -> Result<Case, String> {
    let project = Project::create_empty();
    let output = project
        .create_command(faultlens_tests::get_binary_path())
        .arg("import")
        .arg(sample)
        .output()
        .unwrap();
    match output.status.code() {
        Some(0) => Ok(read_case(&project.root().join("faultlens-out"))),
        code => {
            assert_eq!(code, Some(1));
            Err(String::from_utf8_lossy(&output.stderr).into())
        }
    }
}

#[test]
#[ignore = "reads ../shared"]
fn every_sample_imports_or_fails_with_the_expected_error() {
    let expected_errors = BTreeMap::from([
        ("newer-log", "killMap.csv"),
        ("Lang.2f.big.all.Matrix.csv", "`function`"),
        ("csharp.json", "`killedBy`"),
        ("infection-php.json", "`killedBy`"),
        ("scala.json", "`killedBy`"),
        ("mutation-testing-report-schema.json", "kill-matrix.csv"),
        ("corrupt-xml.xml", "truncated"),
        ("no-attributes.xml", "<testcase>"),
    ]);
    let mut sample_count = 0;
    for directory in [
        "major",
        "tests-as-rows",
        "pit",
        "stryker",
        "gzoltar",
        "tcm",
        "coveragepy",
        "junit/a",
        "junit/b",
    ] {
        for sample in get_shared_path("imports")
            .join(directory)
            .read_dir()
            .unwrap()
            .map(|entry| entry.unwrap().path())
        {
            let name = sample.file_name().unwrap().to_str().unwrap();
            if name != "LICENSE" {
                sample_count += 1;
                match (import_sample(&sample), expected_errors.get(name)) {
                    (Ok(_), None) => {}
                    (Err(message), Some(expected_value)) if message.contains(expected_value) => {}
                    (result, _) => panic!("{name}: {:?}", result.err()),
                }
            }
        }
    }
    assert!(sample_count > 30);
}

#[test]
#[ignore = "reads ../shared"]
fn major_samples_import_to_the_study_matrices() {
    for fault in ["Chart-11", "Lang-1", "Math-34", "Time-11"] {
        let actual = import_sample(&get_shared_path("imports/major").join(fault)).unwrap();
        let expected = read_case(&get_shared_path("defects4j").join(fault.replace('-', "/")));
        let [actual_kills, expected_kills] =
            [&actual, &expected].map(|case| list_kills(case.kills.as_ref().unwrap()));
        assert_eq!(actual_kills.len(), expected_kills.len());
        actual_kills
            .iter()
            .zip(&expected_kills)
            .for_each(|(actual, expected)| assert_eq!(actual, expected));
        let list_failing_tests = |case: &Case| {
            case.outcomes
                .as_ref()
                .unwrap()
                .names_with_outcome(Outcome::Fail)
                .map(String::from)
                .collect::<BTreeSet<_>>()
        };
        assert_eq!(list_failing_tests(&actual), list_failing_tests(&expected));
    }
}

/// The score of each (file, line).
fn compute_line_scores(case: &Case, technique: &str) -> BTreeMap<(String, u32), f64> {
    let ranking = Analysis::new(case.clone())
        .rank(
            &Query {
                level: Level::Line,
                ..Query::of(technique)
            },
            &Silent,
        )
        .unwrap();
    let rows = ranking.entries.iter().map(|entry| ranking.row(entry));
    rows.map(|row| {
        (
            (row.location.file.to_string(), row.location.line.unwrap()),
            row.score,
        )
    })
    .collect()
}

#[test]
#[ignore = "reads ../shared"]
fn ochiai_matches_the_gzoltar_ranking() {
    for sample in ["example", "action"] {
        let case = import_sample(&get_shared_path("imports/gzoltar").join(sample)).unwrap();
        let (actual, reference) = (
            compute_line_scores(&case, "ochiai"),
            compute_line_scores(&case, "supplied:ochiai"),
        );
        assert!(actual.keys().eq(reference.keys()));
        assert!(
            actual
                .values()
                .zip(reference.values())
                .all(|(a, b)| (a - b).abs() < 1e-12)
        );
    }
}

#[test]
#[ignore = "reads ../shared"]
fn ochiai_matches_the_scores_in_coverage_py_samples() {
    for sample in ["black-22", "cookiecutter-1"] {
        let path = get_shared_path("imports/coveragepy")
            .join(sample)
            .join("report.json.gz");
        let actual = compute_line_scores(&import_sample(&path).unwrap(), "ochiai");
        let mut files = Files::default();
        files
            .add_bytes("report", std::fs::read(path).unwrap())
            .unwrap();
        let report: serde_json::Value =
            serde_json::from_slice(&files.read_bytes("report").unwrap()).unwrap();
        let mut suspicious_count = 0;
        for ((file, line), score) in &actual {
            let reference = report["files"][file]["suspiciousness"][line.to_string()]["ochiai"]
                .as_f64()
                .unwrap_or(0.0);
            assert!(
                (score - reference).abs() < 1e-9,
                "{file}:{line}: {score} and {reference}"
            );
            suspicious_count += usize::from(reference > 0.0);
        }
        assert!(suspicious_count > 0);
    }
}

#[test]
#[ignore = "reads ../shared"]
fn an_exported_report_is_valid_against_the_schema() {
    let project = Project::create_empty();
    let schema = get_shared_path("imports/stryker/mutation-testing-report-schema.json");
    for (index, case) in [
        "defects4j/Time/11",
        "imports/stryker/rust.json.gz",
        "imports/pit/mutations.xml",
    ]
    .into_iter()
    .enumerate()
    {
        project.run(&[
            "export",
            get_shared_path(case).to_str().unwrap(),
            "--out",
            &format!("{index}.json"),
        ]);
        project.run_command(
            true,
            project
                .create_command("check-jsonschema")
                .arg("--schemafile")
                .arg(&schema)
                .arg(format!("{index}.json")),
        );
    }
}
