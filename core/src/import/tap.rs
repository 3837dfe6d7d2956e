//! The Test Anything Protocol, to version 14, alone or in the output of `prove --verbose`.

use super::{CaseImporter, FilePrefix, ImportFormat};
use crate::Result;
use crate::case::Outcome;
use crate::error::InputErrorKind::Truncated;
use crate::error::{InputError, quote_input};
use crate::format::test_results::{TestResults, split_into_scope};
use crate::format::{junit, name};

pub const FORMAT: ImportFormat = ImportFormat {
    name: "TAP",
    provided_table: name::TESTS,
    is_one_per_case: false,
    detect: |file_prefix| {
        // npm echoes the script after `> `.
        let is_banner =
            |line: &&str| line.starts_with(['#', '>']) || parse_script_name(line).is_some();
        let line = file_prefix
            .lines()
            .find(|line| !is_banner(line))
            .unwrap_or_default();
        line.starts_with("TAP version")
            || parse_plan(line).is_some()
            || TestPoint::parse(line, 0).is_some()
    },
    read,
};

fn read(importer: &mut CaseImporter, file_prefixes: &[&FilePrefix]) -> Result<()> {
    let mut results = TestResults::default();
    for file_prefix in file_prefixes {
        let mut parser = TapParser::new(split_into_scope(&file_prefix.path), false);
        importer.files.for_each_line(&file_prefix.path, |line| {
            parser.read_line(line, &mut results)
        })?;
        parser
            .finish(&mut results)
            .map_err(|error| importer.create_file_error(file_prefix, error))?;
    }
    junit::add_runs(
        importer.reported_outcomes.get_or_insert_default(),
        &results.into_suite(),
    );
    Ok(())
}

fn parse_plan(line: &str) -> Option<usize> {
    line.strip_prefix("1..")?
        .split([' ', '#'])
        .next()?
        .parse()
        .ok()
}

/// prove starts each script's output with a line such as `t/a.t ...`.
fn parse_script_name(line: &str) -> Option<&str> {
    let (script, dots) = line.split_once(' ')?;
    (script.contains('.') && dots.len() > 1 && dots.bytes().all(|byte| byte == b'.'))
        .then_some(script)
}

struct TestPoint {
    indent: usize,
    /// The description, else the number. Empty if the line has neither.
    name: String,
    outcome: Outcome,
}

impl TestPoint {
    /// A failure marked TODO is expected, so it counts as skipped.
    fn parse(line: &str, indent: usize) -> Option<Self> {
        let (rest, outcome) = match line.strip_prefix("not ok") {
            Some(rest) => (rest, Outcome::Fail),
            None => (line.strip_prefix("ok")?, Outcome::Pass),
        };
        if !(rest.is_empty() || rest.starts_with([' ', '\t'])) {
            return None;
        }
        let (text, comment) = rest.split_once(" #").unwrap_or((rest, ""));
        let comment = comment.trim_start().to_ascii_lowercase();
        let (text, outcome) = if comment.starts_with("skip") || comment.starts_with("todo") {
            (text.trim(), Outcome::Skip)
        } else if comment.starts_with("time=") {
            (text.trim(), outcome)
        } else {
            (rest.trim(), outcome)
        };
        let (number, description) = match text.split_once([' ', '\t']).unwrap_or((text, "")) {
            (number, description) if number.parse::<u32>().is_ok() => (number, description.trim()),
            _ => ("", text),
        };
        let name = match description.strip_prefix("- ").unwrap_or(description) {
            "" | "-" => number.into(),
            description => {
                let parts = description
                    .split("\\\\")
                    .map(|part| part.replace("\\#", "#"));
                parts.collect::<Vec<_>>().join("\\")
            }
        };
        Some(Self {
            indent,
            name,
            outcome,
        })
    }
}

/// One test script's output.
struct TapParser {
    scope: Vec<String>,
    is_from_prove: bool,
    /// Each finished test under its full name, and the subtests whose parent is yet to come.
    points: Vec<TestPoint>,
    planned_count: Option<usize>,
    top_level_count: usize,
    /// The indentation of the test point on the previous line, if there is one.
    previous_point_indent: Option<usize>,
    yaml_indent: Option<usize>,
}

impl TapParser {
    fn new(scope: Vec<String>, is_from_prove: bool) -> Self {
        Self {
            scope,
            is_from_prove,
            points: Vec::new(),
            planned_count: None,
            top_level_count: 0,
            previous_point_indent: None,
            yaml_indent: None,
        }
    }

    fn read_line(&mut self, line: &str, results: &mut TestResults) -> Result<(), InputError> {
        let (indent, line) = (line.len() - line.trim_start().len(), line.trim());
        if line.is_empty() || line.starts_with('#') {
            return Ok(());
        }
        // A YAML block is indented under its test point, so a line outside it ends it too.
        if let Some(start) = self.yaml_indent.take().filter(|&start| indent >= start) {
            self.yaml_indent = (line != "..." || indent > start).then_some(start);
            return Ok(());
        }
        let previous_point_indent = self.previous_point_indent.take();
        if line == "---" {
            let is_block = previous_point_indent.is_some_and(|previous| indent > previous);
            self.yaml_indent = is_block.then_some(indent);
        } else if line.starts_with("Bail out!") {
            return Err(
                Truncated.with_message("the run bailed out, so the outcomes are not complete")
            );
        } else if let Some(script) = parse_script_name(line).filter(|_| indent == 0) {
            std::mem::replace(self, Self::new(split_into_scope(script), true)).finish(results)?;
        } else if indent == 0 && line.starts_with("TAP version") && self.top_level_count > 0 {
            std::mem::replace(self, Self::new(self.scope.clone(), false)).finish(results)?;
        } else if let Some(count) = parse_plan(line).filter(|_| indent == 0) {
            self.planned_count = Some(count);
        } else if line == "}" {
            self.close_buffered_subtest(indent);
        } else if let Some(mut point) = TestPoint::parse(line, indent)
            && !(self.is_from_prove && line == "ok")
        {
            self.top_level_count += usize::from(indent == 0);
            self.previous_point_indent = Some(indent);
            if point.name.is_empty() {
                point.name = self.top_level_count.to_string();
            }
            self.push(point);
        }
        Ok(())
    }

    fn find_first_subtest(&self, indent: usize) -> usize {
        let sibling = self.points.iter().rposition(|point| point.indent <= indent);
        sibling.map_or(0, |index| index + 1)
    }

    /// Subtests are indented and precede their parent. They are prefixed with its name and replace
    /// it, and fail only if it does.
    fn push(&mut self, parent: TestPoint) {
        let first = self.find_first_subtest(parent.indent);
        let subtests = &mut self.points[first..];
        for subtest in subtests.iter_mut() {
            subtest.indent = parent.indent;
            subtest.name = format!("{} {}", parent.name, subtest.name);
            if subtest.outcome == Outcome::Fail && parent.outcome != Outcome::Fail {
                subtest.outcome = Outcome::Skip;
            }
        }
        let is_explained = |subtest: &TestPoint| {
            parent.outcome != Outcome::Fail || subtest.outcome == Outcome::Fail
        };
        if !subtests.iter().any(is_explained) {
            self.points.push(parent);
        }
    }

    /// Test2 and node-tap may put the parent first, ending in `{`, and `}` after the subtests.
    fn close_buffered_subtest(&mut self, indent: usize) {
        let parent_index = self.find_first_subtest(indent).checked_sub(1);
        if let Some(index) = parent_index.filter(|&index| self.points[index].name.ends_with(" {")) {
            let mut parent = self.points.remove(index);
            parent.name.truncate(parent.name.len() - " {".len());
            self.push(parent);
        }
    }

    fn finish(self, results: &mut TestResults) -> Result<(), InputError> {
        if let Some(planned) = self
            .planned_count
            .filter(|&count| count > self.top_level_count)
        {
            let subject = match self.is_from_prove {
                true => quote_input(&self.scope.join("/")),
                false => "it".into(),
            };
            return Err(Truncated.with_message(format!(
                "{subject} plans {planned} tests and holds {}, so it is truncated",
                self.top_level_count
            )));
        }
        for point in &self.points {
            results.push(&self.scope, &point.name, point.outcome);
        }
        Ok(())
    }
}
