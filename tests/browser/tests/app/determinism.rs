//! The browser and the command line give the same bytes. CSV has every digit of a score.

use std::fs;
use std::path::{Path, PathBuf};

use faultlens_browser_tests::{Page, get_repository_root, run_faultlens};
use serde_json::{Value, json};

/// The real regressions' projects of at most 900 mutants.
const SMALL_PROJECTS: [&str; 5] = ["httparse", "jsonpatch", "rust-ini", "w3lib", "xmlparser"];

/// Starts a worker on the files in `arguments[0]`. `lastFile` is the last one that it wrote.
const START_WORKER: &str = "await faultlens.ready;
    const worker = faultlens.startWorker();
    window.sendRequest = (name, request) => new Promise((resolve, reject) => {
        worker.onmessage = ({ data }) => {
            window.lastFile = data.files?.findLast(file => file.blob)?.blob ?? window.lastFile;
            if (data.answer) resolve(JSON.parse(data.answer));
            if (data.error || data.crashed) reject(new Error(JSON.stringify(data)));
        };
        worker.postMessage({ ask: { name, json: JSON.stringify(request) } });
    });
    const files = arguments[0].map(([path, bytes]) => ({ path, blob: new Blob([new Uint8Array(bytes)]) }));
    worker.postMessage({ files });";

/// Some projects of the real regressions, in a temporary directory and in a browser's worker.
struct Fixture {
    page: Page,
    study_directory: tempfile::TempDir,
}

fn list_files(directory: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(directory)
        .unwrap()
        .map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| {
            if path.is_dir() {
                list_files(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

impl Fixture {
    fn new(projects: &[&str]) -> Self {
        let source_directory = get_repository_root().join("public/examples/real-regressions");
        let (study_directory, mut files) = (tempfile::tempdir().unwrap(), Vec::new());
        for path in projects
            .iter()
            .flat_map(|project| list_files(&source_directory.join(project)))
        {
            let (relative_path, bytes) = (
                path.strip_prefix(&source_directory).unwrap(),
                fs::read(&path).unwrap(),
            );
            let copy_path = study_directory.path().join(relative_path);
            fs::create_dir_all(copy_path.parent().unwrap()).unwrap();
            fs::write(copy_path, &bytes).unwrap();
            files.push(json!([relative_path, bytes]));
        }
        let page = Page::open_app("");
        page.run_script(START_WORKER, &[files.into()]);
        Self {
            page,
            study_directory,
        }
    }

    fn send_request(&self, name: &str, request: Value) -> Value {
        self.page
            .run_script("return sendRequest(...arguments)", &[name.into(), request])
    }

    /// Compares the file that the worker exports for `request` with the CSV that `command` prints.
    fn assert_same_csv(&self, name: &str, request: Value, command: &str) {
        let script = "await sendRequest(...arguments); return lastFile.text()";
        let exported = self.page.run_script(script, &[name.into(), request]);
        let command = format!("{command} --format csv");
        let printed = run_faultlens(
            self.study_directory.path(),
            &Vec::from_iter(command.split(' ')),
        );
        assert!(printed.lines().count() > 1, "{command}");
        assert_eq!(exported.as_str().unwrap(), printed, "{command}");
    }

    fn assert_same_table(&self, route: &str, name: &str, command: &str) {
        let request = json!({ "route": route, "name": name, "format": "csv" });
        self.assert_same_csv("panel-export", request, command);
    }

    /// The ids of the techniques that can rank `case` at `level`.
    fn list_techniques(&self, case: &str, level: &str) -> Vec<String> {
        let choices = self.send_request("choices", build_subject(case, "", level));
        let techniques = choices["techniques"].as_array().unwrap().iter();
        let available = techniques.filter(|technique| technique["obstacle"].is_null());
        available
            .map(|technique| technique["id"].as_str().unwrap().into())
            .collect()
    }

    fn assert_same_scores(&self, case: &str, technique: &str, level: &str) {
        let subject = build_subject(case, technique, level);
        let listing = json!({ "subject": subject, "beside": [], "search": "", "sort": "" });
        let command = format!("rank {case} --technique {technique} --level {level}");
        self.assert_same_csv(
            "export-rows",
            json!({ "listing": listing, "format": "csv" }),
            &command,
        );
    }

    fn find_first_case(&self, project: &str) -> String {
        let entries = fs::read_dir(self.study_directory.path().join(project)).unwrap();
        let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
        format!(
            "{project}/{}",
            names.filter(|name| name != "@matrices").min().unwrap()
        )
    }
}

fn build_subject(case: &str, technique: &str, level: &str) -> Value {
    json!({ "case": case, "technique": technique, "level": level, "settings": {} })
}

#[test]
fn every_technique_gives_the_same_scores_and_tables() {
    let fixture = Fixture::new(&SMALL_PROJECTS);
    let mut technique_ids = Vec::new();
    let function_levels = SMALL_PROJECTS.map(|project| (project, "function"));
    for (project, level) in [("rust-ini", "line")].into_iter().chain(function_levels) {
        let case = fixture.find_first_case(project);
        technique_ids = fixture.list_techniques(&case, level);
        assert!(technique_ids.contains(&"mlp-fp".into()), "{case}");
        for technique in &technique_ids {
            fixture.assert_same_scores(&case, technique, level);
        }
    }

    // These cover every fault, and the models that are trained on the study.
    let command = format!(
        "evaluate . --common-candidates --baseline fluccs --technique {}",
        technique_ids.join(",")
    );
    fixture.assert_same_table("#/effectiveness?techniques=all", "effectiveness", &command);
    fixture.assert_same_table("#/sampling", "sampling", "sample .");
}

#[test]
fn mlp_with_close_scores_ranks_identically() {
    Fixture::new(&["nameparser"]).assert_same_scores(
        "nameparser/1.0.1-REGEXES",
        "mlp-fp",
        "function",
    );
}
