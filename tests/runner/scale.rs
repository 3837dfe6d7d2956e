//! Long runs: resuming, time budgets, and shards on a cluster.

use std::fs;
use std::process::Stdio;
use std::time::Duration;

use faultlens_tests::{Project, get_binary_path, get_repository_root, list_kills};

/// The C fixture, with tests that take long enough for a run to be interrupted.
fn create_slow_project() -> Project {
    let project = Project::from_fixture("c/basic");
    project.write(
        "tests/slow.sh",
        "sleep 0.1; tests/check total && tests/check passes",
    );
    project
}

#[test]
fn a_killed_run_resumes_and_writes_the_files_of_an_uninterrupted_run() {
    let project = create_slow_project();
    project.run_and_read_case("whole", &["mutate"]);
    let journal = project.get_sibling_path("case/.journal");
    let interrupt = || {
        let _ = fs::remove_file(&journal);
        let mut command = project.create_command(get_binary_path());
        command.args(["mutate", "--jobs", "1", "--out", "../case"]);
        let mut run = command.stderr(Stdio::null()).spawn().unwrap();
        while fs::read_to_string(&journal).map_or(0, |text| text.lines().count()) < 4 {
            assert!(run.try_wait().unwrap().is_none());
            std::thread::sleep(Duration::from_millis(5));
        }
        run.kill().unwrap();
        run.wait().unwrap();
    };
    let finish = || project.run(&["mutate", "--out", "../case"]).1;

    interrupt();
    // Truncate the last entry, as a full disk would.
    let text = fs::read(&journal).unwrap();
    fs::write(&journal, &text[..text.len() - 3]).unwrap();
    assert!(finish().contains("Carrying on"));
    assert_eq!(project.read_files("case"), project.read_files("whole"));

    interrupt();
    project.edit("tests/slow.sh", "tests/check total && ", "");
    assert!(!finish().contains("Carrying on"));
    assert_ne!(project.read_files("case"), project.read_files("whole"));
}

#[test]
fn a_half_replaced_case_is_refused_until_the_next_run_completes_it() {
    let project = Project::from_fixture("c/basic");
    project.run_and_read_case("case", &["mutate"]);
    let whole = project.read_files("case");
    let (ready, matrix) = (
        project.get_sibling_path("case/.ready/new"),
        project.get_sibling_path("case/kill-matrix.csv"),
    );
    fs::create_dir_all(&ready).unwrap();
    fs::rename(&matrix, ready.join("kill-matrix.csv")).unwrap();
    fs::write(&matrix, "of an earlier run").unwrap();
    assert!(
        project
            .run_expecting_failure(&["rank", "../case"])
            .contains("interrupted")
    );
    assert!(
        project
            .run_expecting_failure(&["locate", "--out", "../case"])
            .contains("no test fails")
    );
    assert_eq!(project.read_files("case"), whole);
}

#[test]
fn rows_finished_within_a_budget_equal_the_full_matrix() {
    let project = create_slow_project();
    let whole = project
        .run_and_read_case("whole", &["mutate"])
        .kills
        .unwrap();
    assert!(
        project
            .run_expecting_failure(&["mutate", "--budget", "1ms"])
            .contains("budget ran out")
    );
    // The number of rows depends on the machine, so the budget grows until eight are finished.
    let attempt = |step: i32| {
        let budget = format!("{:.0}ms", 700.0 * 1.3_f64.powi(step));
        let mut command = project.create_command(get_binary_path());
        command.args([
            "mutate", "--jobs", "1", "--out", "../case", "--budget", &budget,
        ]);
        command.output().unwrap().status.success().then_some(())?;
        let case = faultlens_tests::read_case(&project.get_sibling_path("case"));
        (case.kills.as_ref()?.mutants.len() >= 8).then_some(case)
    };
    let case = (0..20).find_map(attempt).unwrap();
    let (all, matrix) = (list_kills(&whole), case.kills.unwrap());
    let kept = list_kills(&matrix);
    assert!(kept.iter().all(|row| all.contains(row)));
    let sample_rate = (kept.len() < all.len()).then(|| kept.len() as f64 / all.len() as f64);
    assert_eq!(
        case.manifest.unwrap().reference.unwrap().sample,
        sample_rate
    );
}

#[test]
fn a_specific_sample_prefers_mutants_that_few_tests_reach() {
    let project = Project::from_fixture("c/basic");
    // Every test runs `load`, three run `clamp`, and no more than two the others.
    let options = ["mutate", "--sample", "0.1", "--sampling", "specific"];
    let whole = project
        .run_and_read_case("whole", &["mutate"])
        .kills
        .unwrap();
    let matrix = project.run_and_read_case("case", &options).kills.unwrap();
    let (all, kept) = (list_kills(&whole), list_kills(&matrix));
    assert_eq!(kept.len(), (all.len() + 5) / 10);
    assert!(kept.iter().all(|row| all.contains(row) && row.1.len() <= 1));
    assert!(kept.iter().all(|row| row.0.function != "load"));
}

#[test]
fn slurm_runs_the_shards_retries_one_that_fails_and_merges_them() {
    let project = Project::from_fixture("c/basic");
    // Of a build's writes, only those to a package cache outlast its run.
    let cache = project.get_sibling_path("cache");
    fs::create_dir(&cache).unwrap();
    let settings = format!("env = {{ CCACHE_DIR = '{}' }}", cache.display());
    project.write("faultlens.toml", settings);
    let marker = cache.join("failed-once");
    let build = format!("! mkdir '{}' && make", marker.display());
    let mut command = project.create_command(get_repository_root().join("tests/runner/with-slurm"));
    command.arg(get_binary_path()).args([
        "mutate",
        "--slurm",
        "3",
        "--out",
        "../100% a case",
        "--build",
        &build,
    ]);
    project.run_command(true, &mut command);
    assert!(marker.exists());
    project.run_and_read_case("whole", &["mutate", "--build", &build]);
    assert_eq!(
        project.read_files("100% a case"),
        project.read_files("whole")
    );
}
