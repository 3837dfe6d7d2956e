use faultlens_core::presentation::build_earlier_versions_table;
use faultlens_core::study::{
    Evaluation, Fault, FaultName, FaultRank, Metrics, PairedComparison, SamplingPlan,
    SamplingSetting, evaluate, measure_granularity, run_sampling,
};
use faultlens_core::table::{Table, TableFormat};
use faultlens_core::{Case, Error, Location, Progress, Query, Result, Silent, Study};

use crate::random::DenseMatrix;
use crate::{build_files, is_close};

/// Under PM+(F), with `t` failing: a, then b and c tied, then d.
const MATRIX: &str = "mutant,function,t,u\n1,a,1,0\n2,a,1,0\n3,b,1,0\n4,c,1,1\n5,d,0,1\n";
const OUTCOMES: &str = "test,outcome\nt,fail\nu,pass\n";

fn build_study(extra: &[(&str, &str)]) -> Study {
    let mut contents = vec![("top/P/@matrices/v1/kill-matrix.csv".to_owned(), MATRIX)];
    for (fault, faults, tests) in [
        ("P/1", "function\na\n", OUTCOMES),
        ("P/2", "function\nb\nd\nunmutated\n", OUTCOMES),
        ("P/10", "function\nunmutated\n", OUTCOMES),
        ("P/11", "function\na\n", "test,outcome\nnew,fail\n"),
    ] {
        contents.extend(
            [
                ("faults.csv", faults),
                ("tests.csv", tests),
                ("case.toml", "matrix = 'v1'"),
            ]
            .map(|(name, text)| (format!("top/{fault}/{name}"), text)),
        );
    }
    let mut contents: Vec<_> = contents
        .iter()
        .map(|(path, text)| (path.as_str(), *text))
        .collect();
    contents.extend([
        ("top/Q/1/faults.csv", "function\na\n"),
        ("top/Q/1/tests.csv", OUTCOMES),
    ]);
    Study::read(&build_files(&[&contents, extra].concat())).unwrap()
}

fn evaluate_techniques(study: &Study, techniques: &[&str]) -> Evaluation {
    evaluate(
        study,
        &techniques
            .iter()
            .map(|&name| name.into())
            .collect::<Vec<_>>(),
        &Query::default(),
        &Silent,
    )
    .unwrap()
}

fn render_rows(table: &Table) -> Vec<String> {
    table
        .render(TableFormat::Csv)
        .lines()
        .skip(1)
        .map(Into::into)
        .collect()
}

#[test]
fn an_unranked_fault_counts_and_a_case_without_the_input_does_not() {
    let evaluation = evaluate_techniques(&build_study(&[]), &["pm-add-f"]);
    let expected = [
        "P,1,pm-add-f,1,4,computed",
        "P,2,pm-add-f,3,4,computed",
        "P,10,pm-add-f,,4,computed",
        "P,11,pm-add-f,,0,computed",
    ];
    assert_eq!(render_rows(&evaluation.to_per_fault_table()), expected);
    assert_eq!(evaluation.series[0].left_out.values().sum::<u32>(), 1);

    let metrics = Metrics::from_ranks(
        &evaluation.series[0]
            .fault_ranks
            .iter()
            .map(|entry| entry.1)
            .collect::<Vec<_>>(),
    );
    assert_eq!(
        (metrics.not_ranked, metrics.acc, metrics.rank_sum),
        (2, [1, 2, 2, 2], 1 + 3 + 4 + 4)
    );
    assert_eq!(
        (metrics.wef_median, metrics.wef.mean, metrics.wef.std_dev),
        (2.5, 2.0, 1.5f64.sqrt())
    );
    assert!(is_close(
        metrics.map.unwrap(),
        (1.0 + (1.0 / 3.0 + 2.0 / 4.0) / 3.0) / 4.0
    ));
}

const RANKS: (&str, &str) = (
    "top/ranks.csv",
    "project,fault,technique,rank\nP,1,PM-ADD-F,1\nP,2,PM-ADD-F,2\nP,10,PM-ADD-F,\nP,1,theirs,4\n",
);

#[test]
fn supplied_ranks_stay_apart_and_their_disagreements_are_listed() {
    let evaluation = evaluate_techniques(&build_study(&[RANKS]), &["pm-add-f", "theirs"]);
    let ids: Vec<_> = evaluation
        .series
        .iter()
        .map(|series| series.id.as_str())
        .collect();
    assert_eq!(ids, ["pm-add-f", "supplied:PM-ADD-F", "supplied:theirs"]);
    assert_eq!(
        render_rows(&evaluation.to_disagreement_table()),
        ["P,2,pm-add-f,2,3"]
    );
    assert!(
        render_rows(&evaluation.to_summary_table(Some("theirs")).unwrap())[0]
            .contains("supplied:theirs,75")
    );
}

#[test]
fn a_study_may_be_ranks_alone() {
    let evaluation = evaluate_techniques(&Study::read(&build_files(&[RANKS])).unwrap(), &[]);
    assert_eq!(
        render_rows(&evaluation.to_comparison_table(Some("theirs")).unwrap()),
        ["supplied:PM-ADD-F,supplied:theirs,1,1,0,0,1,1"]
    );
}

#[test]
fn a_fault_is_ranked_against_each_earlier_matrix() {
    let earlier = [
        (
            "top/P/1/earlier/old/kill-matrix.csv",
            "mutant,function,t\n1,a,0\n2,b,1\n",
        ),
        (
            "top/P/1/earlier/old/case.toml",
            "[reference]\nrevision = 'abc'\nbehind = 3",
        ),
    ];
    let table =
        build_earlier_versions_table(&build_study(&earlier), &Query::of("pm-add-f"), &Silent)
            .unwrap();
    assert_eq!(
        render_rows(&table),
        ["P,1,reference,,,1,4", "P,1,old,abc,3,2,2"]
    );
}

#[test]
fn granularity_counts_the_functions_that_failing_tests_kill_in() {
    let entries = measure_granularity(&build_study(&[]), &Query::of("pm-add-f"), &Silent)
        .unwrap()
        .faults;
    assert_eq!(
        entries
            .iter()
            .map(|entry| (entry.functions, entry.in_top_three))
            .collect::<Vec<_>>(),
        [(3, true), (3, true), (3, false)]
    );
}

fn build_single_fault_study(case: Case) -> Study {
    Study {
        faults: vec![Fault::new(Default::default(), case).into()],
        ..Study::default()
    }
}

#[test]
fn samples_rank_the_fault_first_at_the_expected_rate() {
    // Only the last of the faulty function's four mutants is killed.
    let rows: String = (0..20)
        .map(|index| {
            format!(
                "{index},{},{}\n",
                if index < 4 { "faulty" } else { "other" },
                u8::from(index == 3)
            )
        })
        .collect();
    let matrix = format!("mutant,function,t\n{rows}");
    let study = build_single_fault_study(crate::read_case(&[
        ("kill-matrix.csv", &matrix),
        ("tests.csv", OUTCOMES),
        ("faults.csv", "function\nfaulty"),
    ]));
    let plan = SamplingPlan {
        rates: vec![0.3],
        per_function: vec![2],
        repeats: 4000,
    };
    let sampling = run_sampling(&study, &Query::of("pm-add-f"), &plan, &Silent).unwrap();
    let expected = [
        (SamplingSetting::Uniform(0.3), 0.3, 0.3),
        (SamplingSetting::Stratified(2), 0.2, 0.5),
        (SamplingSetting::Full, 1.0, 1.0),
    ];
    for (point, (setting, ratio, first)) in sampling
        .compute_points(&sampling.faults)
        .into_iter()
        .zip(expected)
    {
        assert_eq!((point.setting, point.ratio), (setting, ratio));
        assert!((point.acc[0].mean - first).abs() < 0.025, "{point:?}");
    }
}

#[test]
fn direct_sample_scoring_equals_ranking_the_sampled_case() {
    for seed in 0..30 {
        let mut dense = DenseMatrix::new(seed, false);
        // With one killer in each row nothing is subsumed, so that filter changes only the code
        // path.
        for (index, (_, cells)) in dense.rows.iter_mut().enumerate() {
            let killer = index * index % (cells.len() + 1);
            cells
                .iter_mut()
                .enumerate()
                .for_each(|(test, cell)| *cell = if test == killer { "1" } else { "0" });
        }
        let faults = ["a", "c"]
            .map(|function| Location::new("", function, None))
            .into();
        let study = build_single_fault_study(Case {
            faults,
            ..dense.to_case()
        });
        for model in ["soft", "pm-add-fp", "pm-mul-f", "pm-mul-fp"] {
            let (plan, mut query) = (
                SamplingPlan {
                    repeats: 3,
                    ..SamplingPlan::default()
                },
                Query::of(model),
            );
            let direct = run_sampling(&study, &query, &plan, &Silent).unwrap();
            query.settings.filters.subsumption = true;
            assert_eq!(
                direct,
                run_sampling(&study, &query, &plan, &Silent).unwrap(),
                "{model}, seed {seed}"
            );
        }
    }
}

#[test]
fn long_work_can_be_cancelled() {
    struct CancelImmediately;
    impl Progress for CancelImmediately {
        fn report(&self, _: &str, _: usize, _: usize) -> Result<()> {
            Err(Error::Cancelled)
        }
    }
    assert_eq!(
        run_sampling(
            &build_study(&[]),
            &Query::of("soft"),
            &SamplingPlan::default(),
            &CancelImmediately
        ),
        Err(Error::Cancelled)
    );
    assert_eq!(
        evaluate(
            &build_study(&[]),
            &["soft".into()],
            &Query::default(),
            &CancelImmediately
        ),
        Err(Error::Cancelled)
    );
}

#[test]
fn a_fault_has_the_rank_of_its_best_element_in_any_order() {
    let fault_rank = FaultRank::new(vec![Some(8), None, Some(2)], 10, 10);
    assert_eq!(fault_rank.rank, Some(2));
    assert!(is_close(
        fault_rank.average_precision.unwrap(),
        (1.0 / 2.0 + 2.0 / 8.0) / 3.0
    ));
}

#[test]
fn samples_do_not_depend_on_directory_names() {
    let case = Case {
        faults: vec![Location::new("", "a", None)],
        ..crate::read_case(&[("kill-matrix.csv", MATRIX), ("tests.csv", OUTCOMES)])
    };
    let sample_case = |(project, fault): (&str, &str)| {
        let name = FaultName {
            project: project.into(),
            fault: fault.into(),
        };
        let study = Study {
            faults: vec![Fault::new(name, case.clone()).into()],
            ..Study::default()
        };
        let sampling = run_sampling(
            &study,
            &Query::of("pm-add-f"),
            &SamplingPlan::default(),
            &Silent,
        )
        .unwrap();
        sampling.faults[0].fault_ranks.clone()
    };
    let [unnamed, named, renamed] = [("", ""), ("P", "1"), ("tmp", "copy")].map(sample_case);
    assert!(
        unnamed[2]
            .iter()
            .any(|fault_rank| *fault_rank != unnamed[2][0])
    );
    assert_eq!((&unnamed, &unnamed), (&named, &renamed));
}

#[test]
fn the_paired_test_and_the_scatter_count_unranked_faults_alike() {
    // The unranked side's penalised rank equals the other's rank, is better, or differs.
    let ranks = "project,fault,technique,rank,candidates\n\
        P,1,a,,5\nP,1,b,5,5\nP,2,a,,3\nP,2,b,9,20\nP,3,a,,4\nP,3,b,,30\nP,4,a,7,7\nP,4,b,,7\n";
    let evaluation = evaluate_techniques(
        &Study::read(&build_files(&[("ranks.csv", ranks)])).unwrap(),
        &[],
    );
    let [a, b] = &evaluation.series[..] else {
        panic!("expected two series")
    };
    let (comparison, counts) = (PairedComparison::new(a, b), a.to_scatter(b).count_by_side());
    assert_eq!(
        (comparison.better, comparison.same, comparison.worse),
        (1, 1, 2)
    );
    assert_eq!((counts.above, counts.on, counts.below), (1, 1, 2));
}

#[test]
fn a_project_named_total_is_distinct_from_the_total() {
    let ranks = "project,fault,technique,rank\nA,1,x,1\nTotal,1,x,2\nTotal (project),1,x,4\n";
    let evaluation = evaluate_techniques(
        &Study::read(&build_files(&[("ranks.csv", ranks)])).unwrap(),
        &[],
    );
    let expected = [
        "A,1",
        "Total (project),1",
        "Total (project) (project),1",
        "Total,3",
    ];
    for table in [
        evaluation.to_summary_table(None).unwrap(),
        evaluation.to_interval_table(0),
    ] {
        let groups = table
            .rows
            .iter()
            .map(|row| format!("{},{}", row[1], row[2]));
        assert_eq!(Vec::from_iter(groups), expected);
    }
}

#[test]
fn an_earlier_matrix_named_reference_is_distinct_from_the_reference_matrix() {
    let earlier = (
        "top/P/1/earlier/reference/kill-matrix.csv",
        "mutant,function,t\n1,a,0\n2,b,1\n",
    );
    let table =
        build_earlier_versions_table(&build_study(&[earlier]), &Query::of("pm-add-f"), &Silent)
            .unwrap();
    assert_eq!(
        render_rows(&table),
        ["P,1,reference,,,1,4", "P,1,earlier/reference,,,2,2"]
    );
}
