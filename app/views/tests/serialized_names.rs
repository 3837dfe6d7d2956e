//! Pins the names that are stored or exchanged, and that a Rust rename would change silently: the
//! worker's requests and responses, the URL, stored results and a report's manifest.
//!
//! `UPDATE_SNAPSHOTS=1` rewrites the files in snapshots/. A changed line there can break links,
//! browser storage or scripts that drive the worker.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::io::{self, Read};
use std::path::Path;
use std::sync::{Arc, Mutex};

use faultlens_core::format::Source;
use faultlens_core::{Candidates, Progress, Result, Settings};
use faultlens_views::classroom::worksheet::Worksheet;
use faultlens_views::dispatch::handle_request;
use faultlens_views::file_import::{IMPORTER_REQUESTS, handle_importer_request};
use faultlens_views::registry::VIEWS;
use faultlens_views::report::{Report, WorkspaceMetadata};
use faultlens_views::{EXAMPLES, Host, RankingParams, Route, Session, to_json};
use serde_json::{Value, json};

const MATRIX: &str = "mutant,file,function,line,t,u\nm1,a.c,f,1,1,0\nm2,a.c,g,2,1,1\n";

/// Records the bytes of every stored file by path.
#[derive(Default)]
struct RecordingHost(Mutex<BTreeMap<String, Vec<u8>>>);

impl Progress for RecordingHost {
    fn report(&self, _: &str, _: usize, _: usize) -> Result<()> {
        Ok(())
    }
}

impl Host for RecordingHost {
    fn store(&self, path: &str, stream: &mut dyn Read) -> io::Result<Arc<dyn Source>> {
        let mut bytes = Vec::new();
        stream.read_to_end(&mut bytes)?;
        self.0.lock().unwrap().insert(path.into(), bytes.clone());
        Ok(Arc::new(bytes))
    }
}

fn assert_snapshot(name: &str, actual: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/snapshots/{name}.txt"));
    if std::env::var_os("UPDATE_SNAPSHOTS").is_some() {
        std::fs::write(&path, actual).unwrap();
    }
    let expected = std::fs::read_to_string(&path).unwrap();
    for (actual_line, expected_line) in actual.lines().zip(expected.lines()) {
        assert_eq!(actual_line, expected_line, "{name}");
    }
    assert_eq!(actual.lines().count(), expected.lines().count(), "{name}");
}

/// The object keys at any depth of `json`, sorted and without duplicates.
fn list_keys(json: &[u8]) -> String {
    let mut pending_values = vec![serde_json::from_slice::<Value>(json).unwrap()];
    let mut keys = BTreeSet::new();
    while let Some(value) = pending_values.pop() {
        match value {
            Value::Array(items) => pending_values.extend(items),
            Value::Object(fields) => {
                for (key, field) in fields {
                    keys.insert(key);
                    pending_values.push(field);
                }
            }
            _ => {}
        }
    }
    format!("{{{}}}", Vec::from_iter(keys).join(" "))
}

fn open_example(example_index: usize) -> (Session, Arc<RecordingHost>) {
    let host = Arc::new(RecordingHost::default());
    let mut session = Session::new(host.clone());
    for (path, bytes) in EXAMPLES[example_index].list_files() {
        session.set_file(&path, Some(Arc::new(bytes.to_vec())));
    }
    (session, host)
}

#[test]
fn worker_requests_and_responses_keep_their_names() {
    let params = json!({
        "case": null, "technique": "soft", "level": "function", "failing": null, "outcomes": null,
        "settings": {}, "is_held_out": false
    });
    let listing = json!({ "subject": params, "beside": ["em-f"], "search": "", "sort": "" });
    let order = json!({ "subject": params, "by_rank": true });
    let location = json!({ "file": "calendar.c", "function": "is_leap", "line": null });
    let span = json!({ "start": 0, "step": 1, "bins": 2 });
    let sheet = json!({
        "title": "", "tests": [["t", true]], "fault": "f", "is_hidden": false,
        "mutants": [{ "function": "f", "change": "", "kills": 1 }]
    });
    let addition = json!({ "case": null, "folder": ".scratch/case", "is_explicit": true });
    let report = |shape| {
        json!({
            "shape": shape, "app": ".scratch/app", "about": { "title": "", "notes": "" },
            "route": "#/flex", "has_source": true
        })
    };
    let charts = "#/charts?x=ochiai&y=soft&repeats=1";
    #[rustfmt::skip]
    let requests = [
        ("open", json!({ "folder": ".scratch/case" })),
        ("import", json!({ "folder": ".scratch/case" })),
        ("merge", addition.clone()),
        ("add", addition),
        ("read", Value::Null),
        ("survey", json!({ "workspace": "" })),
        ("forget", Value::Null),
        ("has-native-outcomes", json!({ "case": null })),
        ("wrap-case", json!({ "subject": params, "name": { "project": "P", "fault": "1" } })),
        ("enrol-case", json!({ "folder": ".scratch/case" })),
        ("remove-case", json!({ "case": "" })),
        ("mark-fault", json!({ "case": null, "location": location, "is_faulty": true })),
        ("rows", json!({ "listing": listing, "start": 0, "count": 1 })),
        ("export-rows", json!({ "listing": listing, "format": "csv" })),
        ("choices", params.clone()),
        ("tests", json!({ "subject": params, "search": "" })),
        ("pasted", json!({ "subject": params, "text": "" })),
        ("junit", json!({ "subject": params, "folder": ".scratch/junit" })),
        ("explain", json!({ "subject": params, "focus": location, "shown": 1 })),
        ("outline", json!({ "subject": params, "focus": location })),
        ("lines", json!({ "subject": params, "file": "calendar.c", "start": 0, "count": 1 })),
        ("matrix", json!([order, location])),
        ("tile", json!([order, [span, span]])),
        ("spot", json!([order, [0, 0]])),
        ("flex", json!("#/flex")),
        ("export-flex", json!([params, "csv"])),
        ("panel-controls", json!(charts)),
        ("panel-blocks", json!(charts)),
        ("panel-export", json!({ "route": charts, "name": "ranks", "format": "csv" })),
        ("experiment", json!("#/classroom?tried=4-false")),
        ("work", json!([sheet, "soft"])),
        ("save-worksheet", json!({ "sheet": sheet, "is_whole": true })),
        ("load-worksheet", Value::Null),
        ("report", report("Page")),
        ("report", report("Bare")),
        ("report", report("Site")),
        ("report", report("Files")),
    ];
    let mut actual = String::new();
    for (name, request) in requests {
        let mut session = match name {
            "enrol-case" => Session::from_contents(&[("", ""); 0]),
            "load-worksheet" | "merge" => Session::from_contents(&[("kill-matrix.csv", MATRIX)]),
            _ => open_example(0).0,
        };
        for (path, text) in [
            ("case/kill-matrix.csv", MATRIX),
            ("junit/a.xml", "<testsuite><testcase name='t'/></testsuite>"),
            ("app/style.css", ""),
            ("app/glue.js", ""),
            ("app/boot.js", ""),
            ("app/app.wasm", ""),
        ] {
            let path = format!(".scratch/{path}");
            session.write(&path, text.as_bytes()).unwrap();
        }
        let handle = match IMPORTER_REQUESTS.contains(&name) {
            true => handle_importer_request,
            false => handle_request,
        };
        let response = handle(&mut session, name, &request.to_string());
        let response = response.unwrap_or_else(|error| panic!("{name}: {error}"));
        writeln!(actual, "{name} {}", list_keys(response.as_bytes())).unwrap();
    }
    assert_snapshot("responses", &actual);
}

#[test]
fn urls_keep_their_views_parameters_and_settings() {
    let route = Route::parse(
        "#/rank?case=P/1&technique=soft&level=line&failing=t&outcomes=1&held-out=true\
         &file=a.c&function=f&line=2&settings={\"seed\":7}",
    );
    let worksheet = Worksheet::new_blank().write_to_route(Route::default(), "sheet");
    let lines = [
        Vec::from_iter(VIEWS.iter().map(|view| view.id)).join(" "),
        to_json(&RankingParams::from_route(&route)),
        to_json(&route.get_focus()),
        worksheet.to_workspace(Some("files-1")).to_string(),
    ];
    assert_snapshot("url", &(lines.join("\n") + "\n"));
}

#[test]
fn stored_results_keep_their_keys_and_fields() {
    let (mut session, host) = open_example(1);
    let case = session.list_cases()[0].clone();
    let mut manifest = String::new();
    for route in [
        "scatter?x=ochiai&y=pm-add-f",
        "sampling?rates=0.5&per-function=1&repeats=1",
        "charts?x=ochiai&y=soft&rates=0.5&per-function=1&repeats=1",
        "experiments?experiment=granularity",
        "experiments?experiment=flex",
        "rank?technique=fluccs&held-out=true",
        "rank?technique=soft&level=line",
    ] {
        let report = Report::new(
            &mut session,
            WorkspaceMetadata::default(),
            Route::parse(route),
            true,
        );
        manifest = to_json(&report.unwrap().manifest);
    }
    assert!(manifest.contains("\".carried/") && manifest.contains(".quoting\""));
    let mut actual = format!("manifest {}\n", list_keys(manifest.as_bytes()));

    let own = to_json(&Settings::default());
    let common = to_json(&Settings {
        candidates: Candidates::Common,
        ..Settings::default()
    });
    let plan = r#"{"rates":[0.5],"per_function":[1],"repeats":1}"#;
    let format_subject = |technique: &str, level: &str, settings: &str| {
        format!(
            r#"{{"case":"{case}","technique":"{technique}","level":"{level}","failing":null,"outcomes":null,"settings":{settings}}}"#
        )
    };
    let sampled = format_subject("pm-add-f", "function", &own);
    let stored_files = host.0.lock().unwrap();
    for (label, key) in [
        ("techniques", format!("offers  function {own}")),
        ("ranks", format!("ranks pm-add-f  function {common}")),
        ("fold models", format!("fold models fluccs {own}")),
        (
            "sampling",
            format!("sampling {plan} pm-add-f function {own}"),
        ),
        ("case sampling", format!("case sampling {sampled} {plan}")),
        (
            "granularity",
            format!("granularity pm-add-f function {own}"),
        ),
        ("ablations", format!("ablations flex-ochiai line {own}")),
        ("overhead", format!("overhead flex-ochiai line {own}")),
        (
            "function ranking",
            format_subject("soft", "function", &common),
        ),
        ("line ranking", format_subject("soft", "line", &own)),
    ] {
        let versioned_key = format!("{} {key}", env!("CARGO_PKG_VERSION"));
        let hash = xxhash_rust::xxh3::xxh3_64(versioned_key.as_bytes());
        let file_name = format!("/{hash:016x}");
        let (_, json) = stored_files
            .iter()
            .find(|(path, _)| path.starts_with(".results/") && path.ends_with(&file_name))
            .unwrap_or_else(|| panic!("no stored result has the key {key}"));
        writeln!(actual, "{label} {}", list_keys(json)).unwrap();
    }
    assert_snapshot("stored_results", &actual);
}
