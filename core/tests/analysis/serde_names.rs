//! Pins the serialised names of `why --format json`, the app's settings, and model.toml.
//!
//! Each test deserialises a document and serialises it again, so a renamed key is lost or refused.

use faultlens_core::explain::ElementExplanation;
use faultlens_core::technique::combined::{Signal, WeightSet};
use faultlens_core::technique::learning::Models;
use faultlens_core::{Evidence, Level, Query, Settings, Silent, Study};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::build_files;

fn assert_round_trip<T: Serialize + DeserializeOwned>(expected: Value) {
    let parsed: T = serde_json::from_value(expected.clone()).unwrap();
    assert_eq!(serde_json::to_value(parsed).unwrap(), expected);
}

#[test]
fn explanation_keys_are_stable() {
    let location = json!({ "file": "a.c", "function": "f", "line": 3 });
    let row = json!(["Empty", { "Text": "t" }, { "Count": 1 }, { "Real": [0.5, 2] }, { "Rank": { "best": 1, "worst": 2 } }]);
    assert_round_trip::<ElementExplanation>(json!({
        "location": location,
        "standing": "Rank 1",
        "is_faulty": true,
        "sections": [{ "title": "Coverage", "blocks": [
            { "Text": "text" },
            { "Missing": "reason" },
            { "Working": { "name": "n", "formula": "ef", "numbers": "1", "result": "1" } },
            { "Table": { "title": "t", "columns": ["a", "b", "c", "d", "e"], "rows": [row], "notes": [] } },
            { "Mutant": {
                "name": "m1",
                "operator": "AOR",
                "location": location,
                "diff": { "before": "a", "removed": "+", "added": "-", "after": "b" },
                "adds": "1",
                "tests": [{ "agrees": true, "summary": "s", "names": ["t1"], "more": 0 }],
            } },
        ] }],
    }));
}

#[test]
fn settings_keys_and_values_are_stable() {
    for [candidates, from_lines, oracle, sides, ep, ef] in [
        ["own", "best", "calls", "both", "mean", "min"],
        [
            "common",
            "lowest-non-zero",
            "stack",
            "passing",
            "max",
            "mean",
        ],
        ["own", "best", "message", "failing", "mean", "min"],
    ] {
        assert_round_trip::<Settings>(json!({
            "seed": 7,
            "without": ["kills"],
            "candidates": candidates,
            "from_lines": from_lines,
            "filters": { "checks_only": true, "subsumption": true },
            "flex": { "sigma": 0.8, "similarity": 0.5, "oracle": oracle, "sides": sides, "ep": ep, "ef": ef },
        }));
    }
}

#[test]
fn keywords_are_stable() {
    let assert_keywords = |actual: Value, expected: &str| {
        assert_eq!(actual, json!(Vec::from_iter(expected.split_whitespace())))
    };
    assert_keywords(json!(Level::ALL), "line function file");
    assert_keywords(
        json!(Evidence::ALL),
        "kills reasons coverage flex repairs change-matrix features stack names changes",
    );
    assert_keywords(json!(WeightSet::ALL), "kills coverage both messages lines");
    assert_keywords(
        json!(Signal::ALL),
        "match only-failing same-way same-message ochiai flex repair metallaxis length churn \
         name file-name stack edited supplied function rivals",
    );
}

#[test]
fn model_keys_are_stable() {
    assert_round_trip::<Models>(json!({
        "format": 1,
        "combined": { "weights": { "both": { "match": 0.5 } }, "trained_on": { "p": "1=0000abcd" } },
        "fluccs": { "trained_on": {}, "rankers": [{
            "features": ["ochiai"],
            "weights": [0.5],
            "trees": ["+ - x0 1 * neg x0 / sqrt x0 1"],
        }] },
    }));
}

/// A model recognises a fault that it was trained on by this digest.
#[test]
fn the_digest_of_a_training_fault_is_stable() {
    let files = build_files(&[
        (
            "coverage.csv",
            "file,function,line,t,u\na.c,f,1,1,0\na.c,g,2,1,1\n",
        ),
        ("tests.csv", "test,outcome\nt,fail\nu,pass\n"),
        ("faults.csv", "file,function,line\na.c,f,\na.c,,1\nb.c,,\n"),
    ]);
    let studies = [Study::read(&files).unwrap()];
    let model = faultlens_core::technique::combined::CombinedModel::train(
        &studies,
        &Query::default(),
        &Silent,
    );
    let digest = xxhash_rust::xxh3::xxh3_64(b"a.c:Some(1)\nb.c:None\nf\nt") as u32;
    assert_eq!(
        json!(model.unwrap())["trained_on"],
        json!({ "": format!("={digest:08x}") })
    );
}
