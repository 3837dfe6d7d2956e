//! What the runner must get right in every language. A language gets these tests from
//! `conformance_tests!`, and brings three projects in `tests/fixtures/<language>/`:
//!
//! - `basic`: functions named like `clamp`, `passes` and `total`, each with a test named after it;
//!   a pass mark of `50`, set at load time; and all ranked code in one file.
//! - `hostile`: for each of [`HOSTILE_BEHAVIOURS`], a function that performs it if its argument `angry` is
//!   true, and a test of that name that passes false. Its limits are low.
//! - `unsteady`: a test named like `flaky`, one like `broken`, and one whose name holds a comma, a
//!   pipe, a quote and a bracket.

use std::collections::BTreeSet;
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use faultlens_core::case::{CellStatus, MutantMatrix, Outcome};
use faultlens_tests::{Project, get_binary_path, list_kills, read_case};

pub struct Fixtures {
    pub language: &'static str,
    /// The ranked file of `basic`.
    pub source: &'static str,
    /// An edit to it that breaks the function `passes`.
    pub fault: (&'static str, &'static str),
    /// An edit to it that rewrites the body of `total`, and breaks nothing.
    pub rewrite: (&'static str, &'static str),
    /// A file, and an edit to it that adds a test named like `edge`, which the fault fails.
    pub new_test: [&'static str; 3],
}

macro_rules! conformance_tests {
    ($fixtures:expr) => {
        conformance_tests!(refresh, $fixtures;
            a_refreshed_matrix_equals_a_new_one,
            a_new_failing_test_gets_its_column
        );
        conformance_tests!(conformance, $fixtures;
            every_cell_equals_a_rebuild,
            a_case_is_independent_of_the_job_count_and_the_machine,
            a_fault_is_ranked_first_and_the_matrix_is_unchanged,
            a_failed_build_or_a_passing_suite_is_reported,
            flaky_and_broken_tests_are_reported_and_special_characters_kept,
            a_hostile_mutant_affects_only_its_cell,
            a_killed_run_leaves_no_process_and_no_file
        );
    };
    ($module:ident, $fixtures:expr; $($test:ident),*) => {$(
        #[test]
        fn $test() {
            crate::$module::$test(&$fixtures);
        }
    )*};
}

/// Each behaviour, and whether it must end at a limit. `vandalise` overwrites the file `$CANARY` and
/// deletes what is in `$PROJECT` and the working directory; `linger` starts `sleep 86399`, detached.
/// `multiply` starts 500 processes and no more, so that a broken guard cannot stall the machine.
const HOSTILE_BEHAVIOURS: [(&str, bool); 11] = [
    ("spin", true),
    ("doze", true),
    ("hoard", true),
    ("multiply", true),
    ("flood", true),
    ("await_input", true),
    ("crash", false),
    ("quit_early", false),
    ("vandalise", false),
    ("signal_all", false),
    ("linger", false),
];
const NON_KILLING_BEHAVIOURS: [&str; 3] = ["vandalise", "signal_all", "linger"];

impl Fixtures {
    pub fn create_project(&self, name: &str) -> Project {
        Project::from_fixture(&format!("{}/{name}", self.language))
    }
}

/// Compares the mutants, their order and their killers. `--plain` does not record a kill's reason.
pub fn assert_same_kills(fast: &MutantMatrix, plain: &MutantMatrix) {
    let [fast_names, plain_names] = [fast, plain]
        .map(|matrix| Vec::from_iter(list_kills(matrix).iter().map(|(mutant, _)| mutant.name)));
    assert_eq!(fast_names, plain_names);
    assert_sample_has_same_kills(fast, plain);
}

/// As [`assert_same_kills`], for a `plain` matrix that holds a sample of the mutants.
pub fn assert_sample_has_same_kills(fast: &MutantMatrix, plain: &MutantMatrix) {
    assert!(plain.mutants.len() > 3);
    let (rows, mut differences) = (list_kills(fast), Vec::new());
    for (mutant, plain) in list_kills(plain) {
        let (_, fast) = rows.iter().find(|row| row.0.name == mutant.name).unwrap();
        if !fast.keys().eq(plain.keys())
            || plain
                .values()
                .chain(fast.values())
                .any(|mark| !mark.is_kill())
        {
            differences.push(format!("{mutant:?}: {fast:?}, but rebuilt {plain:?}"));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

pub fn every_cell_equals_a_rebuild(fixtures: &Fixtures) {
    let project = fixtures.create_project("basic");
    let fast = project
        .run_and_read_case("fast", &["mutate"])
        .kills
        .unwrap();
    assert_same_kills(
        &fast,
        &project
            .run_and_read_case("plain", &["mutate", "--plain"])
            .kills
            .unwrap(),
    );

    let rows = list_kills(&fast);
    assert!(
        rows.iter()
            .all(|(mutant, _)| mutant.file == fixtures.source)
    );
    let at_load_time: Vec<_> = rows
        .iter()
        .filter(|(mutant, _)| mutant.original == "50")
        .collect();
    assert!(!at_load_time.is_empty() && at_load_time.iter().all(|(_, cells)| !cells.is_empty()));
    assert!(
        rows.iter()
            .any(|(_, cells)| cells.values().any(|&mark| mark == CellStatus::Check))
    );
    assert!(rows.iter().any(|(_, cells)| cells.is_empty()));
}

pub fn a_case_is_independent_of_the_job_count_and_the_machine(fixtures: &Fixtures) {
    let [one, three] = ["1", "3"].map(|jobs| {
        let project = fixtures.create_project("basic");
        let before = project.read_files("project");
        project.run_and_read_case("case", &["mutate", "--jobs", jobs]);
        assert_eq!(project.read_files("project"), before);
        project.edit(fixtures.source, fixtures.fault.0, fixtures.fault.1);
        project.run_and_read_case("case", &["locate", "--jobs", jobs]);
        assert!(project.read_files("tmp").is_empty());
        project.read_files("case")
    });
    // The two projects lie in different directories, so a path in either case would show here.
    assert_eq!(one, three);
}

pub fn a_fault_is_ranked_first_and_the_matrix_is_unchanged(fixtures: &Fixtures) {
    let project = fixtures.create_project("basic");
    let reference = project
        .run_and_read_case("case", &["mutate"])
        .kills
        .unwrap();
    project.edit(fixtures.source, fixtures.fault.0, fixtures.fault.1);
    assert!(
        project
            .run_expecting_failure(&["mutate", "--out", "../case"])
            .contains("newly failed")
    );
    assert!(
        project
            .run(&["locate", "--out", "../case"])
            .0
            .contains("passes")
    );
    let case = project.run_and_read_case("case", &["mutate", "--faulty"]);
    assert_eq!(case.kills.as_ref(), Some(&reference));
    for technique in ["soft", "flex-ochiai", "metallaxis"] {
        let ranking = project
            .run(&[
                "rank",
                "../case",
                "--technique",
                technique,
                "--format",
                "csv",
            ])
            .0;
        let best_rank = ranking.lines().nth(1).unwrap().split(',').next().unwrap();
        let mut best = ranking
            .lines()
            .filter(|row| row.starts_with(&format!("{best_rank},")));
        assert!(
            best.any(|row| row.contains("passes")),
            "{technique}: {ranking}"
        );
    }

    let (mutant, cells) = list_kills(&reference)
        .into_iter()
        .find(|(_, cells)| cells.len() == 1)
        .unwrap();
    let replayed = project.run(&["replay", mutant.name, "--case", "../case"]).0;
    let killers: Vec<_> = replayed
        .lines()
        .filter(|line| line.starts_with("killed"))
        .collect();
    assert!(
        matches!(killers[..], [line] if cells.keys().all(|test| line.contains(test))),
        "{replayed}"
    );
}

pub fn a_failed_build_or_a_passing_suite_is_reported(fixtures: &Fixtures) {
    let project = fixtures.create_project("basic");
    assert!(
        project
            .run_expecting_failure(&["locate"])
            .contains("no test fails")
    );
    project.edit(fixtures.source, fixtures.fault.0, ") this is no code (");
    let message = project.run_expecting_failure(&["mutate"]);
    let file_name = fixtures.source.rsplit('/').next().unwrap();
    assert!(
        message.contains("error") && message.contains(file_name),
        "{message}"
    );
    assert!(!project.root().join("faultlens-out").exists());
}

pub fn flaky_and_broken_tests_are_reported_and_special_characters_kept(fixtures: &Fixtures) {
    let project = fixtures.create_project("unsteady");
    // The flaky test can give equal outcomes throughout one run, but hardly in each of eight.
    let run = |attempt| {
        let messages = project
            .run(&["mutate", "--out", &format!("../{attempt}")])
            .1;
        let (_, left_out) = messages.split_once("flaky or changes")?;
        assert!(
            left_out.contains("flaky") && messages.contains("broken"),
            "{messages}"
        );
        read_case(&project.get_sibling_path(&format!("{attempt}"))).kills
    };
    let matrix = (0..8).find_map(run).expect("the flaky test is detected");
    assert!(matrix.tests.iter().all(|(name, _)| !name.contains("flaky")));
    assert!(
        matrix
            .tests
            .names_with_outcome(Outcome::Fail)
            .all(|name| name.contains("broken"))
    );
    let killers: BTreeSet<&str> = list_kills(&matrix)
        .into_iter()
        .flat_map(|(_, cells)| cells.into_keys())
        .collect();
    assert!(
        killers
            .iter()
            .any(|name| [',', '|', '"', '['].iter().all(|&odd| name.contains(odd)))
    );
    assert!(killers.iter().all(|name| !name.contains("broken")));
}

/// Runs `script` as process 1 of new namespaces, so that a broken guard can reach no other process.
/// `$0` is the binary.
pub fn create_namespace_command(project: &Project, user: &str, script: &str) -> Command {
    let mut command = project.create_command("unshare");
    // Java takes the home directory from the user's id, which is about to change.
    let home = std::env::var("HOME").unwrap_or_default();
    command.env("JAVA_TOOL_OPTIONS", format!("-Duser.home={home}"));
    command.args(["--user", "--map-user", user, "--map-group", user]);
    command
        .args([
            "--pid",
            "--fork",
            "--kill-child",
            "--mount-proc",
            "sh",
            "-ec",
            script,
        ])
        .arg(get_binary_path());
    command
}

pub fn a_hostile_mutant_affects_only_its_cell(fixtures: &Fixtures) {
    check_hostile_mutants(fixtures, "1000");
}

pub fn check_hostile_mutants(fixtures: &Fixtures, user: &str) {
    let project = fixtures.create_project("hostile");
    let (before, canary) = (
        project.read_files("project"),
        project.get_sibling_path("canary"),
    );
    fs::write(&canary, "alive").unwrap();
    let script = r#"sleep 1000 & bystander=$!
        "$0" mutate --out ../case
        grep -q sleeping /proc/$bystander/status
        test -z "$(grep -l '8639[9]' /proc/[0-9]*/cmdline)""#;
    let mut command = create_namespace_command(&project, user, script);
    project.run_command(
        true,
        command
            .env("CANARY", &canary)
            .env("PROJECT", project.root()),
    );
    assert_eq!(fs::read_to_string(canary).unwrap(), "alive");
    assert_eq!(project.read_files("project"), before);

    let matrix = read_case(&project.get_sibling_path("case")).kills.unwrap();
    let rows = list_kills(&matrix);
    let normalize = |name: &str| name.to_lowercase().replace('_', "");
    for (behaviour, ends_at_limit) in HOSTILE_BEHAVIOURS {
        let function_rows = rows
            .iter()
            .filter(|(mutant, _)| normalize(mutant.function).contains(&normalize(behaviour)));
        let cells: Vec<_> = function_rows.flat_map(|(_, cells)| cells).collect();
        assert!(
            cells
                .iter()
                .all(|(test, _)| normalize(test).contains(&normalize(behaviour))),
            "{behaviour}: {cells:?}"
        );
        assert!(
            cells.iter().any(|(_, mark)| mark.is_kill())
                || NON_KILLING_BEHAVIOURS.contains(&behaviour),
            "{behaviour}"
        );
        assert!(
            !ends_at_limit || cells.iter().any(|(_, mark)| **mark == CellStatus::Limit),
            "{behaviour}: {cells:?}"
        );
    }
}

pub fn a_killed_run_leaves_no_process_and_no_file(fixtures: &Fixtures) {
    for signal in ["INT", "KILL"] {
        let project = fixtures.create_project("basic");
        let before = project.read_files("project");
        // A shell's background job inherits an ignored SIGINT.
        let mut command = project.create_command("env");
        let mut run = command
            .arg("--default-signal=INT")
            .arg(get_binary_path())
            .args(["mutate", "--plain"])
            .env("MARK", project.root())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut messages = BufReader::new(run.stderr.take().unwrap()).lines();
        assert!(messages.any(|line| line.unwrap().contains("with probes")));
        std::thread::sleep(Duration::from_millis(100));
        project.run_command(
            true,
            project
                .create_command("sh")
                .args(["-c", &format!("kill -{signal} {}", run.id())]),
        );
        assert!(!run.wait().unwrap().success());

        let marker = format!("MARK={}", project.root().display());
        let is_marked = |process: fs::DirEntry| {
            fs::read(process.path().join("environ"))
                .is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains(&marker))
        };
        let start = Instant::now();
        while fs::read_dir("/proc").unwrap().flatten().any(is_marked) {
            assert!(
                start.elapsed() < Duration::from_secs(30),
                "a process outlives the run"
            );
            std::thread::sleep(Duration::from_millis(20));
        }
        assert_eq!(project.read_files("project"), before);
        assert_eq!(
            fs::read_dir(project.get_sibling_path("tmp"))
                .unwrap()
                .count(),
            0
        );
    }
}
