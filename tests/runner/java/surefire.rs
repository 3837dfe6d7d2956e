//! Faultlens's outcomes against those in the XML reports of an independent `mvn test`.

use std::collections::BTreeMap;
use std::fs;

use faultlens_core::case::{Outcome, Suite};
use faultlens_core::format::junit;
use faultlens_tests::{Project, read_case};

pub fn get_outcomes(tests: &Suite) -> BTreeMap<String, Outcome> {
    let outcomes = tests.iter().map(|(name, outcome)| (name.into(), outcome));
    outcomes.collect()
}

/// Runs `mvn test` in the project, and reads the reports of `modules`.
pub fn run_maven(project: &Project, modules: &[&str]) -> BTreeMap<String, Outcome> {
    let arguments = ["-B", "test", "--fail-never", "-Dmaven.test.failure.ignore"];
    project.run_command(true, project.create_command("mvn").args(arguments));
    let mut tests = Suite::default();
    for module in modules {
        let directory = project.root().join(module).join("target/surefire-reports");
        for entry in fs::read_dir(directory).unwrap() {
            let path = entry.unwrap().path();
            if path.extension().is_some_and(|extension| extension == "xml") {
                junit::read(module, &mut fs::File::open(path).unwrap(), &mut tests).unwrap();
            }
        }
    }
    get_outcomes(&tests)
}

#[test]
fn every_kind_of_test_and_failure_has_surefire_s_outcome() {
    let project = Project::from_fixture("java/surefire");
    let source = "jupiter/src/main/java/stock/Stock.java";
    project.edit(source, "* 10", "* 11");
    project.edit(source, "reservedCount = 0", "reservedCount *= 1");
    let mut expected = run_maven(&project, &["jupiter", "junit4"]);

    let mut replace = |reported: &str, outcome, tests: &[(&str, Outcome)]| {
        let name = expected.keys().find(|name| name.starts_with(reported));
        let name = name.expect(reported).clone();
        assert_eq!(expected.remove(&name), Some(outcome), "{name}");
        expected.extend(tests.iter().map(|&(name, outcome)| (name.into(), outcome)));
    };
    use Outcome::{Fail, Pass, Skip};
    // Surefire reports a failed set-up once for its class.
    let set_up_tests = [
        ("stock.BeforeAllTest::first", Fail),
        ("stock.BeforeAllTest::second", Fail),
    ];
    replace("stock.BeforeAllTest", Fail, &set_up_tests);
    let set_up_tests = [("legacy.BeforeClassTest::runs", Fail)];
    replace("legacy.BeforeClassTest", Fail, &set_up_tests);
    // It gives two classes' inherited nested tests one name.
    let nested = "stock.ShelfContract$Inner::inheritedNested";
    replace(
        nested,
        Fail,
        &[(nested, Pass), (&format!("{nested} #2"), Fail)],
    );
    for (index, outcome) in [Pass, Fail].into_iter().enumerate() {
        let prefix = format!("legacy.RandomNameTest::scales[{index}");
        let stable_name = format!("{prefix}]");
        replace(&format!("{prefix} "), outcome, &[(&stable_name, outcome)]);
    }
    let rerun = "stock.RerunTest::passesOnRerun";
    replace(rerun, Pass, &[(rerun, Skip)]);
    replace("stock.TestNgTest", Pass, &[]);
    // A crashed fork writes no report.
    expected.insert("legacy.SystemExitTest::exits".into(), Fail);

    // These would end each module's fork before any other test, unless `skip-tests` reaches Surefire.
    for (module, package, annotation) in [
        ("jupiter", "stock", "org.junit.jupiter.api.Test"),
        ("junit4", "legacy", "org.junit.Test"),
    ] {
        project.write(
            &format!("{module}/src/test/java/{package}/AbortTest.java"),
            format!(
                "package {package};
                 public class AbortTest {{ @{annotation} public void exits() {{ System.exit(1); }} }}"
            ),
        );
        expected.insert(format!("{package}.AbortTest::exits"), Skip);
    }
    project.write("faultlens.toml", "skip-tests = ['*.AbortTest::*']");

    let (ranking, messages) = project.run(&["locate", "--no-flex", "--out", "../case"]);
    let outcomes = read_case(&project.get_sibling_path("case"))
        .outcomes
        .unwrap();
    assert_eq!(get_outcomes(&outcomes), expected, "{messages}");
    for message in [
        "legacy.OrderTest::second fails only after legacy.OrderTest::first",
        "1 more pass under `mvn test`, and are not measured: TestNG tests are not supported",
    ] {
        assert!(messages.contains(message), "{messages}");
    }
    assert!(!messages.contains("cannot reproduce"), "{messages}");
    let first_row = ranking.lines().find(|line| line.contains("Stock.java"));
    assert!(first_row.unwrap().contains("getCapacity"), "{ranking}");
}
