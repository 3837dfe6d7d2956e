//! SIMFL's learned models against scikit-learn's ranks for the Defects4J study.

use std::fs;

use faultlens_core::{Analysis, Query, Ranking, Silent};
use faultlens_tests::read_case;

use crate::get_shared_path;

/// For each fault that scikit-learn ranks: its name, that rank, and our ranking.
fn rank_with_reference_ranks(technique: &str) -> Vec<(String, u32, Ranking)> {
    let expected = fs::read_to_string(get_shared_path("expected/defects4j-ranks.csv")).unwrap();
    let pair = |row: &str| {
        let [project, fault, id, rank, _] = Vec::from_iter(row.split(','))[..] else {
            panic!("{row}");
        };
        let rank = rank.parse().ok().filter(|_| id == technique)?;
        let name = format!("{project}/{fault}");
        let analysis = Analysis::new(read_case(&get_shared_path("defects4j").join(&name)));
        Some((name, rank, analysis.rank(&Query::of(id), &Silent).unwrap()))
    };
    let pairs: Vec<_> = expected.lines().filter_map(pair).collect();
    assert!(pairs.len() > 190, "{technique}: {} faults", pairs.len());
    pairs
}

fn get_fault_rank(ranking: &Ranking) -> u32 {
    ranking
        .find_fault_ranks()
        .into_iter()
        .flatten()
        .min()
        .unwrap()
}

fn assert_as_accurate(technique: &str, pairs: &[(String, u32, Ranking)]) {
    for n in [1, 5] {
        let reference = pairs.iter().filter(|pair| pair.1 <= n).count();
        let actual = pairs
            .iter()
            .filter(|pair| get_fault_rank(&pair.2) <= n)
            .count();
        assert!(
            actual + 4 >= reference,
            "{technique} acc@{n}: {actual} for {reference}"
        );
    }
}

#[test]
#[ignore = "reads ../shared"]
fn logistic_regression_matches_liblinear_except_for_near_ties() {
    for technique in ["lr-f", "lr-fp"] {
        let pairs = rank_with_reference_ranks(technique);
        for (name, reference, ranking) in &pairs {
            let [a, b] = [*reference, get_fault_rank(ranking)]
                .map(|rank| ranking.entries[rank as usize - 1]);
            assert!(
                (a.score / b.score - 1.0).abs() < 1e-3,
                "{technique} on {name}: {a:?}, {b:?}"
            );
        }
        assert_as_accurate(technique, &pairs);
    }
}

#[test]
#[ignore = "reads ../shared"]
fn mlp_is_as_accurate_as_scikit_learn() {
    for technique in ["mlp-f", "mlp-fp"] {
        assert_as_accurate(technique, &rank_with_reference_ranks(technique));
    }
}
