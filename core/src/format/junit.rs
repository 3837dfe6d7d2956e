//! Test outcomes from JUnit XML.

use std::io::Read;

use super::test_results::{TestResults, combine_runs, split_into_scope};
use super::xml::{self, XmlElement, XmlNode};
use crate::case::{Outcome, Suite};
use crate::error::InputError;
use crate::error::InputErrorKind::{Malformed, MissingData};
use crate::{Error, Result};

/// The names that JavaScript's runners give to a whole run.
const JAVASCRIPT_RUN_NAMES: [&str; 3] = ["jest tests", "vitest tests", "mocha tests"];
const JAVASCRIPT_EXTENSIONS: [&str; 8] = ["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"];

struct TestCase {
    scope: Vec<String>,
    name: String,
    outcome: Outcome,
    /// Node reports a `todo` test as skipped, and also as failed if it did fail.
    is_todo: bool,
    /// Whether its name is free text, which distinct tests may share. Otherwise a repeated name is
    /// a rerun.
    has_free_name: bool,
}

/// Adds a report's tests to `tests`, each named `classname::name`. Surefire's `flakyFailure`
/// belongs to a test that passed in the end.
pub fn read(file: &str, stream: &mut dyn Read, tests: &mut Suite) -> Result<()> {
    let (mut results, mut current, mut is_report) = (TestResults::default(), None, false);
    let mut suites = Vec::new();
    xml::visit(file, stream, |node| {
        match node {
            XmlNode::Start(element) => match (element.name(), &mut current) {
                ("testsuite" | "testsuites", _) => {
                    is_report = true;
                    suites.push(element.get_attribute("name")?);
                }
                ("testcase", _) => current = Some(TestCase::new(&element, &suites)?),
                ("failure" | "error", Some(test)) => test.outcome = Outcome::Fail,
                ("skipped", Some(test)) => {
                    test.is_todo |= element.get_attribute("type")? == "todo";
                    if test.outcome == Outcome::Pass {
                        test.outcome = Outcome::Skip;
                    }
                }
                _ => {}
            },
            XmlNode::End("testsuite" | "testsuites") => drop(suites.pop()),
            XmlNode::End("testcase") => {
                if let Some(test) = current.take() {
                    test.add_to(&mut results);
                }
            }
            XmlNode::End(_) | XmlNode::Text(_) => {}
        }
        Ok(())
    })?;
    if !is_report {
        return Err(Error::in_file(
            file,
            Malformed.with_message("this is not a JUnit report: it has no <testsuite>"),
        ));
    }
    add_runs(tests, &results.into_suite());
    Ok(())
}

/// Adds the tests of `report`. A test that is already in `tests` fails if either run failed.
pub(crate) fn add_runs(tests: &mut Suite, report: &Suite) {
    for (name, outcome) in report.iter() {
        let test = tests.get(name).unwrap_or_else(|| tests.push(name, outcome));
        tests.set_outcome(test, combine_runs(tests.outcome(test), outcome));
    }
}

impl TestCase {
    fn new(element: &XmlElement, suites: &[String]) -> Result<Self, InputError> {
        let (class, own_name) = (
            element.get_attribute("classname")?,
            element.get_attribute("name")?,
        );
        let name = match (&*class, &*own_name) {
            (class, name) if class.trim().is_empty() && name.trim().is_empty() => {
                return Err(MissingData.with_message("a <testcase> has no name"));
            }
            (class, "") => class.into(),
            (class, name) if class.is_empty() || class == name => name.into(),
            (class, name) => format!("{class}::{name}"),
        };
        let file = element.get_attribute("file")?;
        let mut scope = split_into_scope(&file);
        // A qualified class identifies its tests, whichever suite runs them.
        if !class.contains('.') {
            scope.extend(suites.iter().filter(|name| !name.is_empty()).cloned());
        }
        let is_javascript_run =
            |suite: &String| JAVASCRIPT_RUN_NAMES.contains(&&*suite.to_lowercase());
        let extension = file.rsplit('.').next().unwrap_or_default();
        // GoogleTest and CTest give a disabled test no child element.
        let is_disabled = ["notrun", "disabled"].contains(&&*element.get_attribute("status")?);
        Ok(Self {
            scope,
            name,
            outcome: if is_disabled {
                Outcome::Skip
            } else {
                Outcome::Pass
            },
            is_todo: false,
            // Gradle names the invocations of all of a class's parameterised methods `[1] argument`.
            has_free_name: JAVASCRIPT_EXTENSIONS.contains(&extension)
                || suites.iter().any(is_javascript_run)
                || own_name.starts_with('['),
        })
    }

    fn add_to(self, results: &mut TestResults) {
        let outcome = if self.is_todo {
            Outcome::Skip
        } else {
            self.outcome
        };
        if self.has_free_name {
            results.push(&self.scope, &self.name, outcome);
        } else {
            results.push_run(&self.scope, &self.name, outcome);
        }
    }
}

/// A JUnit report that holds only the names and outcomes of `tests`.
pub(crate) fn format_report(tests: &Suite) -> String {
    let format_test = |(name, outcome): (&str, _)| {
        let child = match outcome {
            Outcome::Pass => "",
            Outcome::Fail => "<failure/>",
            Outcome::Skip => "<skipped/>",
        };
        let name = quick_xml::escape::escape(name);
        // An XML parser turns literal whitespace in an attribute into spaces.
        let name = ['\t', '\n', '\r']
            .iter()
            .fold(name.into_owned(), |name, &c| {
                name.replace(c, &format!("&#{};", u32::from(c)))
            });
        format!("<testcase name=\"{name}\">{child}</testcase>\n")
    };
    let elements: String = tests.iter().map(format_test).collect();
    format!("<testsuite>\n{elements}</testsuite>\n")
}
