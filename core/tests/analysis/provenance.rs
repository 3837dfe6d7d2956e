//! Tables that were recorded for one failure are excluded when another is ranked.

use std::sync::Arc;

use faultlens_core::case::{AnnotationRecord, FailureIdentity, Outcome, Sources, Suite};
use faultlens_core::{Case, Error, Level, Observed, Query, Ranking};

use crate::{build_failing_query, collect_scores, rank_case, read_case};

const MATRIX: (&str, &str) = (
    "kill-matrix.csv",
    "mutant,file,function,line,a,b,c\n1,p.c,old,1,1,1,0\n2,p.c,new,2,1,0,1\n3,p.c,new,2,1,0,0\n",
);
const REFERENCE_SOURCE: (&str, &str) = ("reference-src/p.c", "x\ny\n");
const OUTCOMES: &str = "test,outcome\na,fail\nb,fail\nc,pass\n";
const MANIFEST: &str = "[failing]\nhash = '1'\nfailed_tests = ['a', 'b']\n";

/// A case in which `a` and `b` fail because of `old`, with `replacements` for some of its files.
fn create_case(replacements: &[(&str, &str)]) -> Case {
    let files = [
        MATRIX,
        REFERENCE_SOURCE,
        ("case.toml", MANIFEST),
        ("tests.csv", OUTCOMES),
        ("src/p.c", "\nX\ny\n"),
        (
            "coverage.csv",
            "file,function,line,a,b,c\np.c,old,2,1,1,1\np.c,new,3,1,0,1\n",
        ),
        (
            "stacks.csv",
            "test,depth,file,function,line\na,0,p.c,old,2\n",
        ),
        (
            "signatures.csv",
            "test,signatures\na,#00000a0001\nb,#00000b0001\n",
        ),
        (
            "features.csv",
            "file,function,churn\np.c,old,9\np.c,new,0\n",
        ),
        (
            "change-matrix.csv",
            "mutant,file,function,line,killed_by\n1,p.c,old,2,1 2\n",
        ),
        (
            "change-tests.csv",
            "id,test,outcome\n1,a,fail\n2,b,fail\n3,c,pass\n",
        ),
        (
            "variants.csv",
            "variant,file,function,line,condition,forced,runs,side,repaired,same_end\n1,p.c,old,2,x,true,1,failing,2,false\n",
        ),
        ("variants-tests.csv", OUTCOMES),
        ("variants-lines.csv", "file,function,line,changes\n"),
        ("faults.csv", "function\nold\n"),
    ];
    read_case(&[&files, replacements].concat())
}

fn create_report_query(technique: &str, outcomes: &[(&str, Outcome)]) -> Query {
    Query {
        observed: Observed::Run(Arc::new(outcomes.iter().copied().collect())),
        ..Query::of(technique)
    }
}

fn list_rows(ranking: &Ranking) -> Vec<faultlens_core::analysis::RankingRow> {
    ranking
        .entries
        .iter()
        .map(|entry| ranking.row(entry))
        .collect()
}

#[track_caller]
fn assert_unavailable(error: &Error, expected_values: &[&str]) {
    let Error::Unavailable(message) = error else {
        panic!("expected Error::Unavailable: {error:?}");
    };
    assert!(
        expected_values.iter().all(|value| message.contains(value)),
        "{message}"
    );
}

fn assert_ranks_as_the_matrix_alone(stored: &Case, query: &Query, outcomes: &str) {
    let matrix_only = read_case(&[MATRIX, REFERENCE_SOURCE, ("tests.csv", outcomes)]);
    for level in [Level::Function, Level::Line] {
        let query = Query {
            level,
            ..query.clone()
        };
        let [actual, expected] =
            [stored, &matrix_only].map(|case| rank_case(case, &query).unwrap());
        assert_eq!(list_rows(&actual), list_rows(&expected), "{query:?}");
        assert!(
            actual.notes[0].contains("another failure"),
            "{:?}",
            actual.notes
        );
    }
}

#[test]
fn another_failure_is_ranked_from_the_kill_matrix_alone() {
    use Outcome::{Fail, Pass};
    let queries = [
        build_failing_query("combined", &["a", "c"]),
        build_failing_query("combined", &["c"]),
        create_report_query("combined", &[("a", Fail), ("b", Pass), ("c", Pass)]),
        create_report_query("combined", &[("a", Fail), ("b", Fail), ("c", Fail)]),
    ];
    // The second manifest does not list the failing tests.
    for manifest in [MANIFEST, "format = 1\n[failing]\nhash = '1'\n"] {
        let stored = create_case(&[("case.toml", manifest)]);
        for query in &queries {
            assert_ranks_as_the_matrix_alone(&stored, query, OUTCOMES);
        }
        let replaced = "test,outcome\na,fail\nb,pass\nc,fail\n";
        let stored = create_case(&[
            ("case.toml", manifest),
            ("tests.csv", replaced),
            ("faults.csv", "function\n"),
        ]);
        assert_ranks_as_the_matrix_alone(&stored, &Query::default(), replaced);
    }
    for technique in ["ochiai", "flex-ochiai", "metallaxis"] {
        let error =
            rank_case(&create_case(&[]), &build_failing_query(technique, &["c"])).unwrap_err();
        assert_unavailable(&error, &["not used"]);
    }
}

#[test]
fn the_same_failing_tests_after_a_fix_are_another_failure() {
    let stored = create_case(&[("case.toml", &format!("{MANIFEST}stale = 'passed'\n"))]);
    assert_ranks_as_the_matrix_alone(
        &stored,
        &build_failing_query("combined", &["a", "b"]),
        OUTCOMES,
    );
    let recorded = rank_case(&stored, &Query::default()).unwrap();
    assert!(recorded.notes[0].contains("found it fixed"));
    assert_eq!(recorded.find_fault_ranks(), [Some(1)]);
}

#[test]
fn recorded_failure_keeps_its_tables_under_any_test_name_spelling() {
    use Outcome::{Fail, Pass};
    let stored = create_case(&[]);
    let expected = list_rows(&rank_case(&stored, &Query::default()).unwrap());
    let report = [("T::a", Fail), ("T::b", Fail), ("T::c", Pass)];
    for query in [
        build_failing_query("combined", &["b", "A"]),
        create_report_query("combined", &report),
    ] {
        assert_eq!(list_rows(&rank_case(&stored, &query).unwrap()), expected);
    }
    let narrowed = rank_case(&stored, &build_failing_query("ochiai", &["b"])).unwrap();
    assert_eq!(collect_scores(&narrowed)["new"], 0.0);
}

#[test]
fn flex_rejects_a_report_that_lacks_a_recorded_passing_test() {
    let stored = create_case(&[]);
    let partial = [("a", Outcome::Fail), ("b", Outcome::Fail)];
    assert!(rank_case(&stored, &create_report_query("ochiai", &partial)).is_ok());
    let error = rank_case(&stored, &create_report_query("flex-ochiai", &partial)).unwrap_err();
    assert_unavailable(&error, &["`c`"]);
}

#[test]
fn a_change_matrix_of_other_sources_is_excluded() {
    let manifest = format!("{MANIFEST}[changes]\nhash = '0'\n");
    let matrix = "mutant,file,function,line,column,original,killed_by\n1,p.c,old,2,1,Z,1 2\n";
    for replacement in [("case.toml", &*manifest), ("change-matrix.csv", matrix)] {
        let error = rank_case(&create_case(&[replacement]), &Query::of("muse")).unwrap_err();
        assert_unavailable(&error, &["not used", "change-matrix.csv"]);
    }
    assert!(rank_case(&create_case(&[]), &Query::of("muse")).is_ok());
}

#[test]
fn faults_of_an_earlier_failure_are_excluded_until_they_are_edited() {
    let mut stored = create_case(&[]);
    let (table, digest) = stored.digest_annotations().remove(0);
    let failure = FailureIdentity {
        hash: Some("0".into()),
        ..FailureIdentity::default()
    };
    let annotations = &mut stored.manifest.as_mut().unwrap().annotations;
    annotations.insert(table.into(), AnnotationRecord { digest, failure });
    assert_eq!(
        rank_case(&stored, &Query::default())
            .unwrap()
            .find_fault_ranks(),
        []
    );
    stored.faults[0].function = "new".into();
    assert_eq!(
        rank_case(&stored, &Query::default())
            .unwrap()
            .find_fault_ranks(),
        [Some(2)]
    );
}

#[test]
fn a_project_is_recognised_by_its_code_or_by_its_tests_and_paths() {
    let source = "// Licence\n#include <a.h>\nint f() {\n  return 1;\n}\n";
    let stored = read_case(&[MATRIX, ("reference-src/p.c", source)]);
    let other_source = "// Licence\n#include <a.h>\nint g() {\n  return 2;\n}\n";
    for (path, text, tests, expected) in [
        ("lib/renamed.c", source, &["z"][..], true),
        ("p.c", other_source, &["a", "b"], true),
        ("p.c", other_source, &["a", "z"], false),
        ("q.c", other_source, &["a", "b", "c"], false),
    ] {
        let sources = Sources::from([(path.into(), text.as_bytes().into())]);
        let tests: Suite = tests.iter().map(|name| (name, Outcome::Pass)).collect();
        assert_eq!(
            stored.belongs_to_project(&sources, &tests),
            expected,
            "{path} {tests:?}"
        );
    }
}
