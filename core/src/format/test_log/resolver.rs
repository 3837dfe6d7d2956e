//! Resolves the test names in a log to the tests of a suite.

use super::syntax::TestReference;
use crate::case::{NameMatch, Suite, TestId, split_test_name};

/// A test binary that Cargo runs.
#[derive(Clone, Copy)]
pub(super) struct CargoBinary<'a> {
    name: &'a str,
    /// Whether it holds a crate's unit tests, whose names start with the package's and not `name`.
    is_unit_tests: bool,
}

/// Parses `Running tests/api.rs (target/debug/deps/api-0123abcd)`.
pub(super) fn parse_cargo_binary(line: &str) -> Option<CargoBinary<'_>> {
    let target = line.strip_prefix("Running ")?.strip_suffix(')')?;
    Some(CargoBinary {
        name: target.rsplit(['/', '\\']).next()?.rsplit_once('-')?.0,
        is_unit_tests: target.starts_with("unittests "),
    })
}

/// Whether `text` could be a word of prose, unlike `test_add` or `testAdd`.
fn is_plain_word(text: &str) -> bool {
    text.chars().all(char::is_uppercase)
        || text.chars().all(char::is_alphabetic) && text.chars().skip(1).all(char::is_lowercase)
}

pub(super) struct TestNameResolver<'a> {
    pub tests: &'a Suite,
    /// The Cargo test binary whose output is being read.
    pub binary: Option<CargoBinary<'a>>,
}

impl TestNameResolver<'_> {
    /// `following_lines` are the lines after the one that has `reference`.
    pub(super) fn resolve(
        &self,
        reference: &TestReference,
        following_lines: &[&str],
    ) -> Option<TestId> {
        match *reference {
            TestReference::Spellings(ref names) => names.iter().find_map(|name| self.find(name)),
            TestReference::Libtest(path) => match self.binary {
                Some(binary) => self.find_in_binary(binary, path),
                None => self.find(path),
            },
            TestReference::Unity { program, case } => self
                .find_in_program(program, case)
                .or_else(|| self.tests.get(program)),
            TestReference::Program(name) => (self.tests.get(name))
                .or_else(|| self.find(name).filter(|_| !self.is_container(name))),
            TestReference::Surefire(name) => self.find_in_nested_classes(name, following_lines),
            TestReference::Unstructured(text) => self.find_identifier(text),
        }
    }

    /// The one test that `name` spells. [`Suite::find`] drops leading qualifiers, which must not
    /// be words of the line: `at shop.total` does not name `total`.
    pub(super) fn find(&self, name: &str) -> Option<TestId> {
        let count_spaces = |name: &str| split_test_name(name).concat().matches(' ').count();
        match self.tests.find(name) {
            NameMatch::Unique(test)
                if count_spaces(name) <= count_spaces(self.tests.name(test)) =>
            {
                Some(test)
            }
            _ => None,
        }
    }

    /// Like `find`, but a plain word must be a test's exact name.
    fn find_identifier(&self, text: &str) -> Option<TestId> {
        match is_plain_word(text) {
            true => self.tests.get(text),
            false => self.find(text),
        }
    }

    /// Whether `name` is a program, module or class that holds tests.
    fn is_container(&self, name: &str) -> bool {
        let contains_test = |test: &str| {
            let parts = split_test_name(test);
            parts[..parts.len() - 1].iter().any(|part| part == name)
        };
        self.tests.iter().any(|(test, _)| contains_test(test))
    }

    fn find_in_binary(&self, binary: CargoBinary, path: &str) -> Option<TestId> {
        // Cargo replaces the hyphens in a target's name.
        let spellings = [binary.name, &binary.name.replace('_', "-")];
        let find_qualified = |name| self.find(&format!("{name}::{path}"));
        let max_parts = split_test_name(path).len() + usize::from(binary.is_unit_tests);
        let is_in_no_other_binary =
            |&test: &TestId| split_test_name(self.tests.name(test)).len() <= max_parts;
        (spellings.iter().find_map(find_qualified))
            .or_else(|| self.find(path).filter(is_in_no_other_binary))
    }

    /// A program's name may differ from its source file's. So if the suite has no test under
    /// `program`, `case` is looked up in all programs.
    fn find_in_program(&self, program: &str, case: &str) -> Option<TestId> {
        (self.find(&format!("{program}::{case}")))
            .or_else(|| self.find(case).filter(|_| !self.is_container(program)))
    }

    /// The test that Surefire calls `name`. The stack trace decides between tests of the same
    /// name in a class and in its nested classes.
    fn find_in_nested_classes(&self, name: &str, following_lines: &[&str]) -> Option<TestId> {
        let split_name = |test| self.tests.name(test).split_once("::");
        let is_nested_match = |&test: &TestId| {
            let outer = split_name(test).and_then(|(class, method)| {
                Some(format!(".{}.{method}", class.split_once('$')?.0))
            });
            outer.is_some_and(|outer| outer.ends_with(&format!(".{name}")))
        };
        let nested = self.tests.ids().filter(is_nested_match);
        let candidates: Vec<_> = self.find(name).into_iter().chain(nested).collect();
        let stack_trace = || {
            following_lines
                .iter()
                .take_while(|line| !line.contains("[ERROR]"))
        };
        let format_frame = |class: &str, method: &str| {
            format!(
                "{class}.{}(",
                method.split(['(', '[']).next().unwrap_or(method)
            )
        };
        let traced_test = stack_trace().find_map(|frame| {
            candidates.iter().copied().find(|&test| {
                split_name(test)
                    .is_some_and(|(class, method)| frame.contains(&format_frame(class, method)))
            })
        });
        let outer_frame = format!("{}(", name.split(['(', '[']).next().unwrap_or(name));
        let is_in_outer_class = stack_trace().any(|frame| frame.contains(&outer_frame));
        match candidates[..] {
            _ if traced_test.is_some() => traced_test,
            _ if is_in_outer_class => self.find(name),
            [only] => Some(only),
            _ => None,
        }
    }

    /// The tests of a line that is one name or a list of names; none if any item is unknown.
    pub(super) fn resolve_list(&self, line: &str) -> Vec<TestId> {
        let items = || {
            line.split([',', ';'])
                .map(str::trim)
                .filter(|item| !item.is_empty())
        };
        let words = || items().flat_map(str::split_whitespace);
        (self.find(line).map(|test| vec![test]))
            .or_else(|| items().map(|item| self.find(item)).collect())
            .or_else(|| words().map(|word| self.find_identifier(word)).collect())
            .unwrap_or_default()
    }
}
