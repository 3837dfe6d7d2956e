//! The similarity of test and function names: `testParseHeader` probably tests `parse_header`.

use std::collections::BTreeSet;

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64;

use super::Signal;
use super::signal::SignalColumn;
use super::units::UnitIndex;
use crate::analysis::Inquiry;
use crate::case::split_test_name;
use crate::{Location, Result};

/// At most this many failing tests are compared, so that a set of them fits in a `u64`.
const MAX_SAMPLED_TESTS: usize = 64;

/// The hashes of an identifier's distinct words.
type WordHashes = Vec<u64>;

/// Splits at punctuation, digits and case changes, so that `parseHTTPHeaders2` is parse, http,
/// header.
fn hash_words(identifier: &str) -> WordHashes {
    let letters: Vec<_> = identifier.chars().collect();
    let mut spaced = String::new();
    for (index, &letter) in letters.iter().enumerate() {
        let follows_lower = index > 0 && letters[index - 1].is_lowercase();
        if letter.is_uppercase()
            && (follows_lower
                || letters
                    .get(index + 1)
                    .is_some_and(|next| next.is_lowercase()))
        {
            spaced.push(' ');
        }
        spaced.extend(letter.to_lowercase());
    }
    let stems = spaced
        .split(|letter: char| !letter.is_alphabetic())
        .map(|word| {
            word.strip_suffix('s')
                .filter(|stem| stem.len() > 2)
                .unwrap_or(word)
        });
    let stems: BTreeSet<_> = stems.filter(|stem| !["", "test"].contains(stem)).collect();
    stems
        .into_iter()
        .map(|stem| xxh3_64(stem.as_bytes()))
        .collect()
}

/// The words of the first of `parts` that is not generic. So a constructor gets its class's name,
/// and `mod.rs` its directory's.
fn hash_distinctive_name<'a>(parts: impl Iterator<Item = &'a str>) -> WordHashes {
    const GENERIC_NAMES: [&str; 6] = ["", "<init>", "__init__", "new", "mod", "lib"];
    parts
        .into_iter()
        .find(|part| !GENERIC_NAMES.contains(part))
        .map(hash_words)
        .unwrap_or_default()
}

fn hash_function_name(location: &Location) -> WordHashes {
    let name = location.function.split('(').next().unwrap_or_default();
    hash_distinctive_name(name.rsplit(['.', ':', '$']))
}

fn hash_file_name(location: &Location) -> WordHashes {
    hash_distinctive_name(
        location
            .file
            .rsplit('/')
            .map(|part| part.split('.').next().unwrap_or(part)),
    )
}

/// The words of each function's name, and of its file's.
struct Vocabulary([Vec<WordHashes>; 2]);

/// An inverted index of one component of each test's name.
#[derive(Default)]
struct TestWordIndex {
    /// For each word, a bit for each test that has it.
    test_masks: HashMap<u64, u64>,
    word_counts: Vec<usize>,
}

impl TestWordIndex {
    fn push(&mut self, word_hashes: WordHashes) {
        for &word in &word_hashes {
            *self.test_masks.entry(word).or_default() |= 1 << self.word_counts.len();
        }
        self.word_counts.push(word_hashes.len());
    }

    /// The mean over the tests of Dice's coefficient.
    fn compute_similarity(&self, word_hashes: &WordHashes) -> f64 {
        let masks: Vec<_> = word_hashes
            .iter()
            .filter_map(|word| self.test_masks.get(word))
            .collect();
        if masks.is_empty() {
            return 0.0;
        }
        let compute_dice = |(test, length): (usize, &usize)| {
            let shared = masks.iter().filter(|&&mask| mask >> test & 1 == 1).count();
            2.0 * shared as f64 / (length + word_hashes.len()) as f64
        };
        self.word_counts
            .iter()
            .enumerate()
            .map(compute_dice)
            .sum::<f64>()
            / self.word_counts.len() as f64
    }
}

/// `failing` is in order of name.
pub(crate) fn compute_columns(
    inquiry: &Inquiry,
    units: &UnitIndex,
    failing: &[&str],
) -> Result<Vec<SignalColumn>> {
    const SCRIPT_EXTENSIONS: [&str; 7] = ["sh", "bash", "py", "c", "rs", "t", "test"];
    let vocabulary = inquiry.analysis.cache.get_or_try_insert_with((), || {
        Ok(Vocabulary([hash_function_name, hash_file_name].map(
            |hash_name| units.iter_locations().map(hash_name).collect(),
        )))
    })?;
    let (mut test_names, mut test_scopes) = (TestWordIndex::default(), TestWordIndex::default());
    for test in failing
        .iter()
        .step_by(failing.len().div_ceil(MAX_SAMPLED_TESTS).max(1))
    {
        let parts = split_test_name(test);
        let parts = parts
            .iter()
            .rev()
            .filter(|part| !SCRIPT_EXTENSIONS.contains(&part.as_str()));
        let mut parts = parts.map(|part| hash_words(part));
        let name = parts.next().unwrap_or_default();
        // A script has no enclosing scope but a generic directory such as `tests`, so its own name
        // is its scope.
        test_scopes.push(
            parts
                .find(|word_hashes| !word_hashes.is_empty())
                .unwrap_or_else(|| name.clone()),
        );
        test_names.push(name);
    }
    let [functions, files] = &vocabulary.0;
    let compute_column = |word_index: &TestWordIndex, names: &[WordHashes]| {
        names
            .iter()
            .map(|word_hashes| Some(word_index.compute_similarity(word_hashes)))
            .collect()
    };
    Ok(vec![
        (Signal::FunctionName, compute_column(&test_names, functions)),
        (Signal::FileName, compute_column(&test_scopes, files)),
    ])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_has_the_same_words_in_every_style() {
        for style in [
            "testParseHTTPHeaders2",
            "test_parse_http_header",
            "parse-HTTP-header",
        ] {
            assert_eq!(
                hash_words(style),
                hash_words("header http parse"),
                "{style}"
            );
        }
    }

    #[test]
    fn a_constructor_has_the_words_of_its_class() {
        for name in [
            "Outer$Range.<init>(int,a.B)",
            "Range.__init__",
            "Range::new",
        ] {
            assert_eq!(
                hash_function_name(&Location::new("", name, None)),
                hash_words("range"),
                "{name}"
            );
        }
    }
}
