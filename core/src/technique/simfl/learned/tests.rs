use std::sync::Mutex;

use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::training_set::TrainingSet;
use super::{SAVEABLE_MODELS, logistic, perceptron, train_saved_models};
use crate::case::{Outcome, Suite};
use crate::format::{MatrixForm, name};
use crate::technique::simfl::MutantDataset;
use crate::{Analysis, Case, Error, Files, Level, Observed, Progress, Query, Result, Silent};

const LEARNED_MODELS: [&str; 4] = ["lr-f", "lr-fp", "mlp-f", "mlp-fp"];

/// Each mutant's function, and a cell for each of t1, t2 and so on.
type MatrixRows = Vec<(String, String)>;

fn build_small_rows() -> MatrixRows {
    let rows = "a:11000 a:10000 a:11100 a:00000 a:11000 b:01100 b:00111 b:00100 b:00000 \
                c:00011 c:10011 c:00011 d:00000 d:11111";
    parse_rows(rows)
}

fn parse_rows(text: &str) -> MatrixRows {
    let rows = text.split(' ').filter_map(|row| row.split_once(':'));
    rows.map(|(name, cells)| (name.into(), cells.into()))
        .collect()
}

/// Each function is reached by a few neighbouring tests, and by the first.
pub fn generate_rows(
    seed: u64,
    mutant_count: usize,
    function_count: usize,
    test_count: usize,
) -> MatrixRows {
    let mut rng = Pcg64Mcg::seed_from_u64(seed);
    let row = |mutant| {
        let function = mutant % function_count;
        let reaches =
            |test: usize| test == 0 || test.abs_diff(function * test_count / function_count) < 3;
        let cell = |test| {
            if reaches(test) && rng.random() {
                '1'
            } else {
                '0'
            }
        };
        (
            format!("f{function:03}"),
            (0..test_count).map(cell).collect(),
        )
    };
    (0..mutant_count).map(row).collect()
}

pub fn build_case(rows: &MatrixRows) -> Case {
    let tests = (1..=rows[0].1.len()).map(|test| format!(",t{test}"));
    let mut text = format!("mutant,function,line{}\n", tests.collect::<String>());
    for (index, (function, cells)) in rows.iter().enumerate() {
        let cells: String = cells.chars().flat_map(|cell| [',', cell]).collect();
        text += &format!("{index},{function},{}{cells}\n", index + 1);
    }
    let mut files = Files::default();
    files.add_bytes(name::KILL_MATRIX, text).unwrap();
    Case::read(&files).unwrap()
}

pub fn build_training_set(case: Case) -> TrainingSet {
    Analysis::new(case).inquire(&Query::default(), &Silent, |inquiry| {
        let (matrix, dataset) = (
            inquiry.get_kill_matrix().unwrap(),
            MutantDataset::get_cached(inquiry).unwrap(),
        );
        let tests = matrix.tests.ids().collect();
        TrainingSet::new(&matrix.tests, &matrix.cells, &dataset, tests)
    })
}

fn build_query(technique: &str, failing: &[&str]) -> Query {
    Query {
        observed: Observed::Failing(failing.iter().map(|&test| test.into()).collect()),
        ..Query::of(technique)
    }
}

/// In order of function.
fn compute_scores(case: &Case, query: &Query) -> Vec<f64> {
    let ranking = Analysis::new(case.clone()).rank(query, &Silent);
    let mut entries = ranking.unwrap().entries;
    entries.sort_by_key(|entry| entry.element);
    entries.iter().map(|entry| entry.score).collect()
}

/// Cancels any training, so a ranking that succeeds needed none.
struct CancelTraining;

impl Progress for CancelTraining {
    fn report(&self, _: &str, _: usize, _: usize) -> Result<()> {
        Err(Error::Cancelled)
    }
}

fn needs_training(case: &Case, query: &Query) -> bool {
    let ranking = Analysis::new(case.clone()).rank(query, &CancelTraining);
    ranking
        .inspect_err(|error| assert_eq!(*error, Error::Cancelled))
        .is_err()
}

fn write_files(case: &Case) -> Files {
    let mut files = Files::default();
    for output in case.outputs(MatrixForm::List) {
        files
            .add_bytes(&output.path, output.to_bytes().unwrap())
            .unwrap();
    }
    files
}

/// The case with both models, written to files and read back.
fn add_saved_models(case: &Case) -> Case {
    let analysis = Analysis::new(case.clone());
    let models = SAVEABLE_MODELS.map(|technique| {
        analysis.inquire(&Query::default(), &Silent, |inquiry| {
            train_saved_models(inquiry, technique).unwrap()
        })
    });
    Case::read(&write_files(&Case {
        models: models.concat(),
        ..case.clone()
    }))
    .unwrap()
}

fn build_run_without_t5() -> Suite {
    use Outcome::{Fail, Pass, Skip};
    ["t1", "t2", "t3", "t4", "t5"]
        .into_iter()
        .zip([Fail, Pass, Pass, Pass, Skip])
        .collect()
}

#[test]
fn lr_gives_the_probabilities_of_liblinear() {
    // From scikit-learn 1.9: OneVsRestClassifier(LogisticRegression(solver="liblinear", tol=1e-10)).
    let expected = [
        (
            "lr-f",
            &["t1"][..],
            [0.459531, 0.161624, 0.201320, 0.177526],
        ),
        (
            "lr-fp",
            &["t1"][..],
            [0.501685, 0.148310, 0.179864, 0.170141],
        ),
        (
            "lr-f",
            &["t2", "t3"][..],
            [0.360377, 0.346668, 0.100587, 0.192368],
        ),
        (
            "lr-fp",
            &["t2", "t3"][..],
            [0.304033, 0.441411, 0.065688, 0.188868],
        ),
        (
            "lr-f",
            &["t4"][..],
            [0.192556, 0.242876, 0.372565, 0.192003],
        ),
        (
            "lr-fp",
            &["t4"][..],
            [0.193335, 0.264473, 0.349357, 0.192835],
        ),
        (
            "lr-f",
            &["t1", "t4", "t5"][..],
            [0.252980, 0.139899, 0.413277, 0.193844],
        ),
        (
            "lr-fp",
            &["t1", "t4", "t5"][..],
            [0.232841, 0.102265, 0.485693, 0.179201],
        ),
    ];
    for (technique, failing, expected_scores) in expected {
        let actual_scores = compute_scores(
            &build_case(&build_small_rows()),
            &build_query(technique, failing),
        );
        let is_near = actual_scores
            .iter()
            .zip(expected_scores)
            .all(|(a, b)| (a - b).abs() < 1e-4);
        assert!(is_near, "{technique} {failing:?}: {actual_scores:?}");
    }
}

#[test]
fn lr_converges_to_a_zero_gradient_in_every_class() {
    for seed in 0..4 {
        let rows = generate_rows(seed, 200, 21, 6 + 10 * seed as usize);
        let training_set = build_training_set(build_case(&rows));
        let weights = logistic::train(fearless_simd::Level::new(), &training_set, &Silent).unwrap();
        for (class, weights) in weights.chunks(training_set.inputs.len() + 1).enumerate() {
            let mut gradient: Vec<_> = weights.iter().map(|&weight| f64::from(weight)).collect();
            for (function, cells) in &rows {
                let is_active = |&index: &usize| {
                    (training_set.inputs.get(index))
                        .is_none_or(|input| cells.as_bytes()[input.test.index()] == b'1')
                };
                let iter_active = || (0..weights.len()).filter(is_active);
                let odds: f64 = iter_active().map(|index| f64::from(weights[index])).sum();
                let error =
                    1.0 / (1.0 + (-odds).exp()) - f64::from(*function == format!("f{class:03}"));
                iter_active().for_each(|index| gradient[index] += error);
            }
            assert!(gradient.iter().all(|x| x.abs() < 1e-3), "{gradient:?}");
        }
    }
}

#[test]
fn symmetric_functions_tie_under_lr() {
    let rows = parse_rows("a:10000 a:11000 a:11000 b:00010 b:00110 b:00110 c:00001 c:00000");
    let scores = compute_scores(&build_case(&rows), &build_query("lr-fp", &["t5"]));
    assert!(
        scores[0] == scores[1] && scores[1] < scores[2],
        "{scores:?}"
    );
}

#[test]
fn every_model_finds_the_function_that_only_the_failing_test_reaches() {
    let case = build_case(&parse_rows(
        "a:100 a:110 a:100 b:010 b:010 b:000 c:001 c:011 c:001",
    ));
    for technique in LEARNED_MODELS {
        let scores = compute_scores(&case, &build_query(technique, &["t3"]));
        assert!(
            scores[2] > scores[0].max(scores[1]),
            "{technique}: {scores:?}"
        );
        assert!((scores.iter().sum::<f64>() - 1.0).abs() < 1e-12);
    }
}

#[test]
fn training_repeats_at_any_thread_count_and_in_any_order_of_rows() {
    let mut rows = generate_rows(1, 80, 40, 12);
    for technique in LEARNED_MODELS {
        let query = build_query(technique, &["t2", "t3"]);
        let [one, three] = [1, 3].map(|threads| {
            rows.shuffle(&mut Pcg64Mcg::seed_from_u64(0));
            let thread_pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build();
            thread_pool
                .unwrap()
                .install(|| compute_scores(&build_case(&rows), &query))
        });
        assert_eq!(one, three, "{technique}");
    }
}

/// Every SIMD level that this processor supports.
fn list_simd_levels() -> Vec<fearless_simd::Level> {
    let highest = fearless_simd::Level::new();
    let mut levels = vec![fearless_simd::Level::baseline(), highest];
    #[cfg(target_arch = "x86_64")]
    {
        levels.extend(highest.as_sse4_2().map(fearless_simd::Level::Sse4_2));
        levels.extend(highest.as_avx2().map(fearless_simd::Level::Avx2));
    }
    levels
}

#[test]
fn training_gives_bit_identical_weights_at_every_simd_level() {
    // 135 classes fill more than one tile at every vector width, and leave the last one padded.
    let training_set = build_training_set(build_case(&generate_rows(4, 210, 135, 5)));
    let hash_weights = |level| {
        let weights = [
            logistic::train(level, &training_set, &Silent),
            perceptron::train(level, &training_set, 0, &Silent),
        ];
        weights.map(|weights| {
            let bytes = weights.unwrap().into_iter().flat_map(f32::to_le_bytes);
            xxhash_rust::xxh3::xxh3_64(&Vec::from_iter(bytes))
        })
    };
    let hashes: Vec<_> = list_simd_levels().into_iter().map(hash_weights).collect();
    assert!(hashes.iter().all(|hash| *hash == hashes[0]), "{hashes:x?}");
}

#[test]
fn the_seed_changes_the_mlp_and_not_lr() {
    for technique in LEARNED_MODELS {
        let (case, first) = (
            build_case(&build_small_rows()),
            build_query(technique, &["t1"]),
        );
        let mut second = first.clone();
        second.settings.seed = 1;
        let is_same = compute_scores(&case, &first) == compute_scores(&case, &second);
        assert_eq!(is_same, technique.starts_with("lr"), "{technique}");
    }
}

#[test]
fn a_row_with_an_unknown_input_is_left_out() {
    let with = |row| build_case(&[build_small_rows(), parse_rows(row)].concat());
    for technique in LEARNED_MODELS {
        let query = build_query(technique, &["t1"]);
        let without = compute_scores(&build_case(&build_small_rows()), &query);
        assert_eq!(
            compute_scores(&with("b:?1000"), &query),
            without,
            "{technique}"
        );
        let expected = if technique.ends_with("-f") {
            compute_scores(&with("b:10000"), &query)
        } else {
            without
        };
        assert_eq!(
            compute_scores(&with("b:1?000"), &query),
            expected,
            "{technique}"
        );
        let ranking = Analysis::new(with("b:?1000"))
            .rank(&query, &Silent)
            .unwrap();
        assert!(ranking.notes[0].ends_with("left out of training: 1"));
    }
}

#[test]
fn a_matrix_of_first_kills_supports_no_learned_model() {
    let analysis = Analysis::new(build_case(&parse_rows(
        "a:1?? a:1?? b:01? b:1?? c:001 c:000",
    )));
    for technique in LEARNED_MODELS {
        let result = analysis.rank(&build_query(technique, &["t1", "t2"]), &Silent);
        assert!(matches!(result, Err(Error::NoRanking(_))));
    }
    let result = analysis.inquire(&Query::default(), &Silent, |inquiry| {
        train_saved_models(inquiry, "lr-fp")
    });
    assert!(matches!(result, Err(Error::NoRanking(_))));
}

#[test]
fn a_skipped_test_equals_a_missing_column() {
    let mut narrow = build_small_rows();
    narrow.iter_mut().for_each(|(_, cells)| cells.truncate(4));
    for technique in SAVEABLE_MODELS {
        let all_ran = build_query(technique, &["t1"]);
        let skipped = Query {
            observed: Observed::Run(build_run_without_t5().into()),
            ..all_ran.clone()
        };
        let actual = compute_scores(&build_case(&build_small_rows()), &skipped);
        assert_eq!(actual, compute_scores(&build_case(&narrow), &all_ran));
        assert_ne!(
            actual,
            compute_scores(&build_case(&build_small_rows()), &all_ran)
        );
    }
}

#[test]
fn a_single_candidate_has_probability_1() {
    for technique in LEARNED_MODELS {
        assert_eq!(
            compute_scores(
                &build_case(&parse_rows("a:10 a:00")),
                &build_query(technique, &["t1"])
            ),
            [1.0]
        );
    }
}

#[test]
fn training_reports_its_progress_and_can_be_cancelled() {
    struct ProgressLog(Mutex<Vec<(usize, usize)>>);
    impl Progress for ProgressLog {
        fn report(&self, _: &str, done: usize, total: usize) -> Result<()> {
            self.0.lock().unwrap().push((done, total));
            Ok(())
        }
    }
    let case = build_case(&generate_rows(2, 40, 20, 5));
    for technique in LEARNED_MODELS {
        let (analysis, query) = (Analysis::new(case.clone()), build_query(technique, &["t1"]));
        assert_eq!(
            analysis.rank(&query, &CancelTraining).err(),
            Some(Error::Cancelled)
        );
        let log = ProgressLog(Mutex::default());
        analysis.rank(&query, &log).unwrap();
        let log = log.0.into_inner().unwrap();
        assert!(log.len() > 1 && log.iter().all(|(done, total)| done < total));
    }
}

#[test]
fn only_f_models_train_again_for_the_next_failure() {
    for technique in LEARNED_MODELS {
        let analysis = Analysis::new(build_case(&build_small_rows()));
        analysis
            .rank(&build_query(technique, &["t1"]), &Silent)
            .unwrap();
        let next = analysis.rank(&build_query(technique, &["t2"]), &CancelTraining);
        assert_eq!(next.is_ok(), SAVEABLE_MODELS.contains(&technique));
    }
}

#[test]
fn a_saved_model_gives_the_same_scores_without_training() {
    let case = Case {
        outcomes: Some(build_run_without_t5().into()),
        ..build_case(&build_small_rows())
    };
    let saved = add_saved_models(&case);
    for technique in SAVEABLE_MODELS {
        for query in [build_query(technique, &["t2", "t3"]), Query::of(technique)] {
            assert!(!needs_training(&saved, &query));
            assert_eq!(
                compute_scores(&saved, &query),
                compute_scores(&case, &query)
            );
        }
    }
}

#[test]
fn a_saved_model_with_another_fingerprint_is_not_used() {
    let saved = add_saved_models(&build_case(&build_small_rows()));
    for technique in SAVEABLE_MODELS {
        let default_query = build_query(technique, &["t1"]);
        for row in parse_rows("a:11001 b:11000 e:11000 a:1100?") {
            let mut rows = build_small_rows();
            rows[0] = row;
            let edited = Case {
                kills: build_case(&rows).kills,
                ..saved.clone()
            };
            assert!(needs_training(&edited, &default_query), "{:?}", rows[0]);
            assert_eq!(
                compute_scores(&edited, &default_query),
                compute_scores(&build_case(&rows), &default_query)
            );
            let ranking = Analysis::new(edited).rank(&default_query, &Silent).unwrap();
            assert!(ranking.notes[0].contains("trained anew"));
        }
        let changed = |change: fn(&mut Query)| {
            let mut query = default_query.clone();
            change(&mut query);
            needs_training(&saved, &query)
        };
        assert!(!changed(|_| {}));
        assert!(changed(|query| query.level = Level::Line));
        assert!(changed(|query| query.settings.filters.subsumption = true));
        assert!(changed(
            |query| query.observed = Observed::Run(build_run_without_t5().into())
        ));
        assert_eq!(
            changed(|query| query.settings.seed = 1),
            technique == "mlp-fp"
        );
    }
}

#[test]
fn a_damaged_file_of_models_is_refused_by_name() {
    let mut files = write_files(&add_saved_models(&build_case(&build_small_rows())));
    let original = files.read_bytes(name::MODELS).unwrap();
    for index in (0..original.len()).step_by(17) {
        let mut flipped = original.clone();
        flipped[index] ^= 4;
        for bytes in [flipped, original[..index].to_vec()] {
            files.add_bytes(name::MODELS, bytes).unwrap();
            let error = Case::read(&files).unwrap_err();
            assert!(
                matches!(&error, Error::File { file, .. } if file == name::MODELS),
                "{error}"
            );
        }
    }
}
