//! Matches test names across the spellings that different tools use.

use foldhash::HashMap;

use super::{Suite, TestId};

/// The result of looking up a test by name.
#[derive(Clone, Debug, PartialEq)]
pub enum NameMatch {
    Unique(TestId),
    Ambiguous(Vec<TestId>),
    NotFound,
}

/// Indexes a suite's tests by folded name, and by each suffix that starts after a separator.
#[derive(Clone, Debug)]
pub(super) struct TestNameIndex {
    by_full_name: HashMap<String, Vec<TestId>>,
    by_suffix: HashMap<String, Vec<TestId>>,
    /// The names that have a space, by [`join_with_spaces`].
    by_phrase: HashMap<String, Vec<TestId>>,
}

impl TestNameIndex {
    pub fn new(suite: &Suite) -> Self {
        let mut index = Self {
            by_full_name: HashMap::default(),
            by_suffix: HashMap::default(),
            by_phrase: HashMap::default(),
        };
        for test in suite.ids() {
            let name = fold_name(suite.name(test));
            for suffix in list_suffixes(&name) {
                index.by_suffix.entry(suffix.into()).or_default().push(test);
            }
            if name.contains(' ') {
                let tests = index.by_phrase.entry(join_with_spaces(&name));
                tests.or_default().push(test);
            }
            index.by_full_name.entry(name).or_default().push(test);
        }
        index
    }

    /// Either `name` or the indexed name may omit leading packages, classes or directories.
    pub fn find(&self, name: &str) -> NameMatch {
        let name = fold_name(name);
        let tests = (self.by_full_name.get(&name))
            .or_else(|| self.by_suffix.get(&name))
            .or_else(|| self.by_phrase.get(&join_with_spaces(&name)))
            .or_else(|| list_suffixes(&name).find_map(|suffix| self.by_full_name.get(suffix)));
        match tests.map(Vec::as_slice) {
            Some(&[test]) => NameMatch::Unique(test),
            Some(matches) => NameMatch::Ambiguous(matches.to_vec()),
            None => NameMatch::NotFound,
        }
    }
}

/// Stryker and TAP join a JavaScript suite and its test with a space, and JUnit reports do not.
fn join_with_spaces(folded_name: &str) -> String {
    folded_name.replace(" > ", " ").replace('.', " ")
}

/// `Class#m`, `Class::m`, `m(Class)`, `Class.m()` and `dir/Class.py::m` all end in `Class.m`.
fn normalize_name(name: &str) -> String {
    let name = name.trim().trim_start_matches("./");
    let name = name.strip_suffix("()").unwrap_or(name);
    if let Some((method, class)) = name
        .strip_suffix(')')
        .and_then(|name| name.rsplit_once('('))
        && is_class_name(class)
        && !method
            .split('[')
            .next()
            .is_some_and(|method| method.contains(['.', ':', '#']))
    {
        return normalize_name(&format!("{class}.{}", method.trim_end()));
    }
    let (path, parameters) = name.split_at(find_parameters_start(name));
    path.replace(".py::", ".")
        .replace("::", ".")
        .replace(['#', '/', '\\'], ".")
        // Surefire 2 writes `m{int}[1]` and `m[1]` for JUnit 5's `m(int)[1]` and `m()[1]`.
        + &parameters.trim_start_matches("()").replace('{', "(").replace('}', ")")
}

/// [`normalize_name`], made insensitive to letter case and to Unicode normalisation form.
fn fold_name(name: &str) -> String {
    let mut folded_name = String::new();
    for c in normalize_name(name).chars() {
        // macOS decomposes accented letters, so every accented letter folds to `?`.
        match c {
            '\u{300}'..='\u{36f}' => {
                folded_name.pop();
                folded_name.push('?');
            }
            '\u{c0}'..='\u{24f}' | '\u{1e00}'..='\u{1eff}' => folded_name.push('?'),
            _ => folded_name.push(c.to_ascii_lowercase()),
        }
    }
    folded_name
}

/// Splits a test's name into directories, packages, classes and method, without parameters.
pub(crate) fn split_test_name(name: &str) -> Vec<String> {
    let name = normalize_name(name);
    name[..find_parameters_start(&name)]
        .split('.')
        .map(String::from)
        .collect()
}

fn is_class_name(text: &str) -> bool {
    text.starts_with(char::is_alphabetic)
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || "._$".contains(c))
}

/// The offset at which the free-text part of `name` starts: its parameters or its ` #2` suffix.
fn find_parameters_start(name: &str) -> usize {
    [name.find(['[', '(', '{']), name.find(" #")]
        .into_iter()
        .flatten()
        .min()
        .unwrap_or(name.len())
}

fn list_suffixes(name: &str) -> impl Iterator<Item = &str> {
    const MAX_SUFFIXES: usize = 16;
    name[..find_parameters_start(name)]
        .match_indices('.')
        .take(MAX_SUFFIXES)
        .map(|(dot, _)| &name[dot + 1..])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::case::Outcome;

    fn find(names: &[&str], name: &str) -> NameMatch {
        names
            .iter()
            .map(|name| (name, Outcome::Pass))
            .collect::<Suite>()
            .find(name)
    }

    #[test]
    fn finds_a_test_by_each_common_spelling() {
        let names = [
            "a.Other::run",
            "a.Foo::run",
            "tests/test_x.py::Case::test_y[1.5]",
        ];
        for name in [
            "a.Foo#run",
            "run(a.Foo)",
            "a.Foo.run()",
            "Foo::run",
            " a.Foo::run ",
        ] {
            assert_eq!(
                find(&names, name),
                NameMatch::Unique(TestId::new(1)),
                "{name}"
            );
        }
        assert_eq!(
            find(&names, "tests.test_x.Case::test_y[1.5]"),
            NameMatch::Unique(TestId::new(2))
        );
    }

    #[test]
    fn surefire_2_names_match_junit_5_tests() {
        let names = ["A::m(int)[1]", "A::m()[1]"];
        assert_eq!(
            find(&names, "A::m{int}[1]"),
            NameMatch::Unique(TestId::new(0))
        );
        assert_eq!(find(&names, "A::m[1]"), NameMatch::Unique(TestId::new(1)));
    }

    #[test]
    fn junit_class_name_matches_a_space_joined_suite() {
        let names = ["is empty", "cart is empty", "full cart is empty"];
        assert_eq!(
            find(&names, "cart::is empty"),
            NameMatch::Unique(TestId::new(1))
        );
    }

    #[test]
    fn ignores_letter_case_and_unicode_normalization() {
        assert_eq!(
            find(&["T_One", "t_é"], "t_one"),
            NameMatch::Unique(TestId::new(0))
        );
        assert_eq!(
            find(&["t_e", "t_é"], "t_e\u{301}"),
            NameMatch::Unique(TestId::new(1))
        );
    }

    #[test]
    fn exact_name_takes_precedence() {
        assert_eq!(
            find(&["A#m", "A::m"], "A::m"),
            NameMatch::Unique(TestId::new(1))
        );
    }

    #[test]
    fn suffix_of_two_tests_is_ambiguous() {
        assert!(
            matches!(find(&["A::m", "B::m"], "m"), NameMatch::Ambiguous(tests) if tests.len() == 2)
        );
    }

    #[test]
    fn method_of_another_class_does_not_match() {
        assert_eq!(find(&["A::m", "t[1.5]"], "B::m"), NameMatch::NotFound);
        assert_eq!(find(&["A::m", "t[1.5]"], "5]"), NameMatch::NotFound);
    }
}
