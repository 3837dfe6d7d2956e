//! Checks that each crate and module imports only from earlier layers, and that no imports form a cycle.

mod crate_index;

use std::fs;

use crate_index::{CrateIndex, Layers};
use faultlens_tests::get_repository_root;

/// Each crate's directory, and the workspace crates that it may depend on.
const CRATE_DEPENDENCIES: &[(&str, &[&str])] = &[
    ("core", &[]),
    ("app/views", &["core"]),
    ("runner/sandbox", &[]),
    ("runner/adapter", &["core", "sandbox"]),
    ("runner/engine", &["core", "sandbox", "adapter"]),
    ("runner/languages", &["core", "sandbox", "adapter"]),
];

/// Core's top-level modules, lowest layer first. `table` is a base type, not presentation, because an
/// explanation holds tables.
#[rustfmt::skip]
const CORE_LAYERS: Layers = &[
    &["macros", "text", "statistics", "error", "limits", "parallel", "progress", "checkpoint", "table"],
    &["case"],
    &["format"],
    &["import", "model", "analysis"],
    &["technique"],
    &["study", "explain"],
    &["chart", "presentation", "sarif"],
];

/// The modules of `technique`: the trait, its implementations, and the code that uses all of them.
#[rustfmt::skip]
const TECHNIQUE_LAYERS: Layers = &[
    &["api"],
    &["learning", "spectrum", "flitsr", "change", "simfl", "flex", "fluccs", "combined", "supplied"],
    &["registry", "training", "observed"],
];

#[rustfmt::skip]
const PAGE_LAYERS: Layers = &[
    &["boot", "preferences", "route", "storage", "files"],
    &["client"],
    &["notice", "workspace", "response", "file_input"],
    &["components"],
    &["views"],
    &["shell"],
];

fn index_crate(directory: &str) -> CrateIndex {
    let source_directory = get_repository_root().join(directory).join("src");
    CrateIndex::new(&|file| fs::read_to_string(source_directory.join(file)).ok())
}

#[track_caller]
fn assert_no_violations(violations: &[String]) {
    assert!(violations.is_empty(), "\n{}", violations.join("\n"));
}

#[test]
fn crates_depend_only_on_earlier_layers() {
    for (directory, allowed_crates) in CRATE_DEPENDENCIES {
        let path = get_repository_root().join(directory).join("Cargo.toml");
        let manifest: toml::Table = fs::read_to_string(path).unwrap().parse().unwrap();
        let tables = ["dependencies", "dev-dependencies"].map(|key| manifest.get(key));
        let names =
            (tables.into_iter().flatten()).flat_map(|table| table.as_table().unwrap().keys());
        for name in names.filter_map(|name| name.strip_prefix("faultlens-")) {
            assert!(
                allowed_crates.contains(&name),
                "{directory} depends on {name}"
            );
        }
    }
}

#[test]
fn core_modules_follow_the_layers() {
    let index = index_crate("core");
    assert_no_violations(&index.find_violations(&[], CORE_LAYERS));
    assert_no_violations(&index.find_violations(&["technique"], TECHNIQUE_LAYERS));
}

#[test]
fn page_modules_follow_the_layers() {
    assert_no_violations(&index_crate("app").find_violations(&["page"], PAGE_LAYERS));
}

#[test]
fn top_level_modules_form_no_cycle() {
    let directories = CRATE_DEPENDENCIES.iter().map(|(directory, _)| *directory);
    let find_cycles = |directory| {
        let cycles = index_crate(directory).find_cycles().into_iter();
        cycles.map(move |cycle| format!("{directory}: {cycle}"))
    };
    let cycles = directories.chain(["app", "runner"]).flat_map(find_cycles);
    assert_no_violations(&Vec::from_iter(cycles));
}
