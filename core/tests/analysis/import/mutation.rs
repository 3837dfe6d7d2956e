//! Mutation tools' reports: which tests they name, and which cells they prove.

use faultlens_core::Case;
use serde_json::{Value, json};

use super::{MUTANTS_LOG, convert_files, format_pit_mutation, import_case, list_grid_rows};
use crate::{build_files, read_case};

/// Each mutant's cells in the grid form.
fn list_cells(case: &Case) -> Vec<String> {
    let test_count = case.kills.as_ref().unwrap().tests.len();
    let get_cells = |row: &String| {
        let cells: Vec<_> = row.split(',').collect();
        cells[cells.len() - test_count..].join(" ")
    };
    list_grid_rows(case, "kill-matrix.csv")
        .iter()
        .map(get_cells)
        .collect()
}

#[test]
fn major_test_names_match_defects4j_names() {
    for test_map in [
        "TestNo,TestName,Runtime\n1,p.ATest[one],12\n2,p.ATest[two[1, 2]],0\n",
        "TestNo,TestName\n1,p.ATest[one]\n2,p.ATest[two[1, 2]]\n",
    ] {
        let case = import_case(&[
            ("mutants.log", MUTANTS_LOG),
            ("testMap.csv", test_map),
            (
                "killMap.csv",
                "TestNo,MutantNo,[FAIL | TIME | EXC]\n2,1,FAIL\n",
            ),
            ("covMap.csv", "TestNo,MutantNo\n1,1\n2,1\n"),
            ("trigger_tests", "--- p.ATest::two[1, 2]\n"),
        ]);
        assert_eq!(
            list_grid_rows(&case, "tests.csv"),
            ["\"p.ATest::two[1, 2]\",fail", "p.ATest::one,pass"]
        );
        assert_eq!(list_cells(&case)[0], "0 1");
    }
}

#[test]
fn pit_overloaded_tests_stay_distinct_and_reused_kills_leave_other_cells_unknown() {
    let [first, second] = ["a.X", "b.X"]
        .map(|class| format!("p.T.[engine:junit-jupiter]/[class:p.T]/[method:m({class})]"));
    let tests = format!(
        "<killingTests>{first}</killingTests><coveringTests>{first}|{second}</coveringTests>"
    );
    let reused = format_pit_mutation("KILLED' numberOfTestsRun='0", "f", 1, &tests);
    let executed = format_pit_mutation(
        "KILLED",
        "f",
        2,
        &format!("<killingTests>{second}</killingTests>"),
    );
    let case = import_case(&[(
        "r.xml",
        &format!("<mutations>{reused}{executed}</mutations>"),
    )]);
    assert_eq!(list_cells(&case), ["1 ?", "0 1"]);
}

fn build_report(mutant: &Value, top_level: &Value) -> String {
    let position = json!({ "line": 1, "column": 1 });
    let mut full_mutant = json!({ "id": "1", "status": "Killed", "killedBy": ["1", "2"], "location": { "start": position, "end": position } });
    let merge = |target: &mut Value, source: &Value| {
        target
            .as_object_mut()
            .unwrap()
            .extend(source.as_object().unwrap().clone())
    };
    merge(&mut full_mutant, mutant);
    let mut report = json!({
        "schemaVersion": "2",
        "files": { "A.cs": { "language": "cs", "mutants": [full_mutant] } },
        "testFiles": {
            "t/One.cs": { "tests": [{ "id": "1", "name": "a" }, { "id": "2", "name": "b" }] },
            "t/Two.cs": { "tests": [{ "id": "3", "name": "b" }, { "id": "4", "name": "c" }] },
        },
    });
    merge(&mut report, top_level);
    report.to_string()
}

#[test]
fn mutation_report_cells_are_unknown_unless_the_test_ran() {
    let covered = json!({ "coveredBy": ["1", "2", "3"], "testsCompleted": 3 });
    let javascript = json!({ "framework": { "name": "StrykerJS" } });
    for (mutant, top_level, expected, remedy) in [
        (
            &covered,
            json!({}),
            "1 1 ? 0",
            "`dotnet stryker --disable-bail`",
        ),
        (
            &covered,
            javascript,
            "1 1 ? 0",
            "`stryker run --disableBail`",
        ),
        (&json!({}), json!({}), "1 1 ? ?", "disable-bail"),
        (
            &json!({ "coveredBy": [] }),
            json!({}),
            "1 1 ? ?",
            "disable-bail",
        ),
        (
            &json!({ "coveredBy": ["1", "2"], "static": true }),
            json!({}),
            "1 1 ? ?",
            "disable-bail",
        ),
        (
            &json!({ "coveredBy": ["1", "2"] }),
            json!({}),
            "1 1 0 0",
            "",
        ),
        (
            &covered,
            json!({ "config": { "disableBail": true } }),
            "1 1 0 0",
            "",
        ),
    ] {
        let report = build_report(mutant, &top_level);
        let contents = [("r.json", &*report)];
        assert_eq!(list_cells(&import_case(&contents)), [expected], "{report}");
        let notes = convert_files(&build_files(&contents))
            .unwrap()
            .notes
            .concat();
        assert!(
            notes.contains(remedy) && notes.is_empty() == remedy.is_empty(),
            "{notes}"
        );
    }
    let case = import_case(&[("r.json", &build_report(&covered, &json!({})))]);
    assert_eq!(
        list_grid_rows(&case, "kill-tests.csv"),
        [
            "1,a,pass",
            "2,One.cs::b,pass",
            "3,Two.cs::b,pass",
            "4,c,pass"
        ]
    );
}

#[test]
fn exported_report_has_correct_statuses_and_round_trips_unknown_cells() {
    let matrix = "mutant,file,function,unknown,t,u,v\n1,a.c,,*,1,?,?\n2,a.c,,,1,0,?\n3,a.c,,,1,0,0\n4,a.c,,,0,0,0\n5,a.c,,,0,?,0\n6,a.c,,*,1t,?,?\n";
    let original = read_case(&[("kill-matrix.csv", matrix)]);
    let report =
        String::from_utf8(original.to_mutation_report().unwrap().to_bytes().unwrap()).unwrap();
    let json: Value = serde_json::from_str(&report).unwrap();
    let mutants = json["files"]["a.c"]["mutants"].as_array().unwrap();
    let statuses: Vec<_> = mutants.iter().map(|mutant| &mutant["status"]).collect();
    assert_eq!(
        statuses,
        [
            "Killed", "Killed", "Killed", "Survived", "Pending", "Timeout"
        ]
    );
    assert_eq!(json["config"]["disableBail"], false);
    assert_eq!(
        list_cells(&import_case(&[("r.json", &report)])),
        list_cells(&original)
    );
}
