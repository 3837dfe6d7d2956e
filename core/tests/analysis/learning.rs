//! Training on a study, saved models, and never being scored on a fault that was trained on.

use faultlens_core::study::{Fault, FaultName, Series, evaluate};
use faultlens_core::technique::combined;
use faultlens_core::technique::learning::Models;
use faultlens_core::{Case, Level, Query, Silent, Study};

use crate::{build_failing_query, collect_scores, rank_case, read_case};

/// Six functions that coverage cannot tell apart. The faulty one has the most churn, or the least.
fn build_churn_case(number: usize, has_most_churn: bool) -> Case {
    let churn = |index: usize| if has_most_churn { 6 - index } else { 1 + index };
    let features: String = (0..6)
        .map(|index| format!("f{number}_{index},{}\n", churn(index)))
        .collect();
    let coverage: String = (0..6)
        .map(|index| format!("f{number}_{index},{},1,0\n", index + 1))
        .collect();
    read_case(&[
        ("features.csv", &format!("function,churn\n{features}")),
        (
            "coverage.csv",
            &format!("function,line,t,u\n{coverage}idle,9,0,1\n"),
        ),
        ("tests.csv", "test,outcome\nt,fail\nu,pass\n"),
        ("faults.csv", &format!("function\nf{number}_0\n")),
    ])
}

fn build_study(cases: impl Iterator<Item = (&'static str, usize, Case)>) -> Study {
    let fault = |(project, number, case): (&str, usize, _)| {
        Fault::new(
            FaultName {
                project: project.into(),
                fault: number.to_string(),
            },
            case,
        )
        .into()
    };
    Study {
        faults: cases.map(fault).collect(),
        supplied: Vec::new(),
    }
}

fn train_models(study: Study) -> Query {
    let models = Models::train(&[study], &Query::default(), &Silent).unwrap();
    let mut query = Query::default();
    query.settings.models = Some(Models::parse("model.toml", &models.to_toml()).unwrap());
    assert_eq!(query.settings.models, Some(models));
    query
}

fn evaluate_series(study: &Study, technique: &str, query: &Query) -> Series {
    evaluate(study, &[technique.into()], query, &Silent)
        .unwrap()
        .series
        .remove(0)
}

fn count_top_ranked(series: &Series) -> usize {
    series
        .fault_ranks
        .iter()
        .filter(|(_, fault_rank)| fault_rank.is_within(1))
        .count()
}

#[test]
fn a_saved_model_learns_its_study_and_is_never_scored_on_it() {
    let build_low_churn_cases = |project, numbers: std::ops::Range<usize>| {
        numbers.map(move |number| (project, number, build_churn_case(number, false)))
    };
    let query = train_models(build_study(build_low_churn_cases("old", 0..6)));
    for technique in ["combined", "fluccs", "fluccs-vote", "fluccs-linear"] {
        let new = evaluate_series(
            &build_study(build_low_churn_cases("new", 10..14)),
            technique,
            &query,
        );
        assert_eq!(count_top_ranked(&new), 4, "{technique}");
        assert_eq!(
            new.held_out.unwrap(),
            "its model was trained on 6 other faults"
        );
    }
    // Under another name it is still a fault that the model has seen, and there is no other.
    let seen = build_study(build_low_churn_cases("renamed", 0..1));
    assert_eq!(
        count_top_ranked(&evaluate_series(&seen, "combined", &query)),
        0
    );
    assert!(evaluate(&seen, &["fluccs".into()], &query, &Silent).is_err());
}

#[test]
fn a_project_is_ranked_by_a_model_trained_on_the_others() {
    let build_opposed_study = || {
        build_study((0..8).map(|number| {
            (
                ["a", "b"][number / 4],
                number,
                build_churn_case(number, number < 4),
            )
        }))
    };
    let mut query = Query::default();
    let model = combined::CombinedModel::train(&[build_opposed_study()], &query, &Silent).unwrap();
    query.settings.models = Some(Models {
        format: None,
        combined: Some(model.into()),
        fluccs: None,
    });
    let series = evaluate_series(&build_opposed_study(), "combined", &query);
    assert_eq!(count_top_ranked(&series), 0);
    assert!(series.held_out.unwrap().starts_with("each of 2 projects"));
}

#[test]
fn a_large_study_is_cross_validated_in_ten_folds() {
    let study = build_study((0..30).map(|number| ("p", number, build_churn_case(number, false))));
    let series = evaluate_series(&study, "fluccs-linear", &Query::default());
    assert_eq!(count_top_ranked(&series), 30);
    assert!(
        series
            .held_out
            .unwrap()
            .starts_with("10 folds over 30 faults")
    );
}

#[test]
fn the_shipped_fluccs_ranks_a_case_that_has_only_coverage() {
    let shipped = Models::get_shipped();
    assert_eq!(
        Models::parse("shipped", &shipped.to_toml()).as_ref(),
        Ok(shipped)
    );
    let coverage = "file,function,line,t,u,v,w\np.c,always,1,1,1,1,1\np.c,only,2,1,0,0,0\np.c,never,3,0,1,0,0\n";
    let case = read_case(&[("coverage.csv", coverage)]);
    for technique in ["fluccs", "fluccs-vote", "fluccs-linear"] {
        let query = build_failing_query(technique, &["t"]);
        let scores = collect_scores(&rank_case(&case, &query).unwrap());
        assert!(
            scores["only"] > scores["always"] && scores["always"] > scores["never"],
            "{technique} {scores:?}"
        );
        assert!(
            rank_case(
                &case,
                &Query {
                    level: Level::Line,
                    ..query
                }
            )
            .unwrap_err()
            .is_unavailable()
        );
    }
}

#[test]
fn formulas_in_features_csv_serve_only_the_recorded_failure() {
    let case = read_case(&[
        ("features.csv", "function,ochiai\nf,1\ng,0.5\n"),
        ("tests.csv", "test,outcome\nt,fail\nu,pass\n"),
    ]);
    let get_probability = |test| {
        collect_scores(&rank_case(&case, &build_failing_query("combined", &[test])).unwrap())["f"]
    };
    assert!(get_probability("t") > 0.6);
    // With no evidence, half goes to code that is not ranked, and `f` and `g` share the rest.
    assert_eq!(get_probability("u"), 0.25);
}

#[test]
fn a_damaged_model_is_refused_with_its_cause() {
    let ranker = |tree| {
        format!(
            "[fluccs]\ntrained_on = {{}}\n[[fluccs.rankers]]\nfeatures = ['a']\nweights = [1]\ntrees = ['{tree}']"
        )
    };
    for (text, expected_message) in [
        (String::new(), "holds no model"),
        (
            "[combined]\ntrained_on = {}\nweights.both.name = nan".into(),
            "`name` must lie",
        ),
        (ranker("+ x0"), "expected a formula"),
        (ranker("+ x0 x1"), "trees over those features"),
    ] {
        let message = Models::parse("m.toml", &text).unwrap_err().to_string();
        assert!(
            message.starts_with("m.toml") && message.contains(expected_message),
            "{message}"
        );
    }
    assert!(Models::parse("m.toml", &ranker("sqrt x0")).is_ok());
}
