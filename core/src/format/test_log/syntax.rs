//! The lines in which test runners report a test's outcome.

/// A test as one line names it.
#[derive(Debug, PartialEq)]
pub(super) enum TestReference<'a> {
    /// Spellings of the name, in order of preference.
    Spellings(Vec<String>),
    /// A libtest path, which lacks the package and the test binary.
    Libtest(&'a str),
    /// `Class.method`. Surefire 3.6 prints the outer class for a test of a nested class.
    Surefire(&'a str),
    /// A Unity case, with the stem of its source file.
    Unity { program: &'a str, case: &'a str },
    /// A whole test program or script.
    Program(&'a str),
    /// Text beside a word such as `FAILED`, which may be prose: `BUILD FAILED`.
    Unstructured(&'a str),
}

#[derive(Debug, PartialEq)]
pub(super) enum LogLine<'a> {
    Failed(TestReference<'a>),
    /// The test passed or was skipped.
    NotFailed,
    /// A heading or summary that names a test, less reliably than the line of its outcome.
    Mention(TestReference<'a>),
    /// Syntax that names no test.
    Ignored,
}

use LogLine::{Failed, Ignored, Mention, NotFailed};

/// `None` if the trimmed `line` has no known runner's syntax.
pub(super) fn parse_line(line: &str) -> Option<LogLine<'_>> {
    let parsers: [fn(&str) -> Option<LogLine>; 9] = [
        parse_ctest,
        parse_unity,
        parse_surefire,
        parse_nextest,
        parse_pytest,
        parse_unittest,
        parse_libtest,
        parse_gradle,
        parse_generic,
    ];
    parsers.iter().find_map(|parse| parse(line))
}

fn create_reference(name: impl Into<String>) -> TestReference<'static> {
    TestReference::Spellings(vec![name.into()])
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn starts_with_any(text: &str, prefixes: &[&str]) -> bool {
    prefixes.iter().any(|prefix| text.starts_with(prefix))
}

/// Removes a progress counter such as `3/8 ` or `(3/8) `.
fn strip_counter(text: &str) -> Option<&str> {
    let (counter, rest) = text.trim_start_matches(['(', ' ']).split_once(' ')?;
    let (done, total) = counter.trim_end_matches(')').split_once('/')?;
    (is_number(done) && is_number(total)).then(|| rest.trim_start())
}

/// `text`, then each prefix of it that a message or a duration may follow, longest first.
fn strip_message(text: &str) -> TestReference<'static> {
    let is_boundary = |&index: &usize| {
        let rest = &text[index..];
        let duration = rest.strip_prefix(" (");
        starts_with_any(rest, &[" - ", ": ", ", where "])
            || duration.is_some_and(|text| text.starts_with(|c: char| c.is_ascii_digit()))
    };
    const MAX_BOUNDARIES: usize = 16;
    let boundaries = text.char_indices().map(|(index, _)| index);
    let mut prefixes: Vec<_> = (boundaries.filter(is_boundary).take(MAX_BOUNDARIES))
        .chain([text.len()])
        .map(|end| text[..end].to_owned())
        .collect();
    prefixes.reverse();
    TestReference::Spellings(prefixes)
}

/// `3/8 Test #3: name ....***Failed  0.01 sec`, and `3 - name (Failed)` in the summary.
fn parse_ctest(line: &str) -> Option<LogLine<'_>> {
    let (name, status) = match strip_counter(line) {
        Some(rest) => {
            let rest = rest.strip_prefix("Test ")?.trim_start().strip_prefix('#')?;
            let (name, status) = rest.split_once(": ")?.1.rsplit_once(" .")?;
            (name, status.trim_start_matches(['.', '*', ' ']))
        }
        None => {
            let (_, rest) = line
                .split_once(" - ")
                .filter(|(number, _)| is_number(number))?;
            rest.rsplit_once(" (")
                .filter(|(_, status)| status.contains(')'))?
        }
    };
    let not_failed = ["Passed", "Skipped", "Disabled", "Not Run (Disabled)"];
    Some(match starts_with_any(status, &not_failed) {
        true => NotFailed,
        false => Failed(TestReference::Program(name)),
    })
}

/// `test/test_parse.c:12:test_empty:FAIL: message`. A fixture's case is `TEST(group, case)`.
fn parse_unity(line: &str) -> Option<LogLine<'_>> {
    let statuses = [":FAIL", ":PASS", ":IGNORE"].into_iter();
    let (end, status) = statuses
        .filter_map(|status| Some((line.find(status)?, status)))
        .min()?;
    let (location, case) = line[..end].rsplit_once(':')?;
    let (path, _) = location
        .rsplit_once(':')
        .filter(|(_, number)| is_number(number))?;
    if status != ":FAIL" {
        return Some(NotFailed);
    }
    // In verbose mode a fixture prints its case before the path.
    let fixture = [case, path].into_iter().find_map(|text| {
        let (_, arguments) = text.split_once("TEST(")?;
        arguments.split_once(')')?.0.split_once(", ")
    });
    Some(Failed(match fixture {
        Some((group, case)) => TestReference::Spellings(vec![
            format!("TEST({group}, {case})"),
            format!("{group}::{case}"),
        ]),
        None => TestReference::Unity {
            program: path.rsplit(['/', '\\']).next()?.split('.').next()?,
            case,
        },
    }))
}

/// `[ERROR] a.Class.method -- Time elapsed: 0.1 s <<< FAILURE!`, and `[ERROR]   Class.method:12
/// message` in the summary.
fn parse_surefire(line: &str) -> Option<LogLine<'_>> {
    let logged = line.strip_prefix("[ERROR]");
    let text = logged.unwrap_or(line).trim_start();
    if text.starts_with("Tests run:") {
        return Some(Ignored);
    }
    if let Some((name, status)) = text.split_once(" Time elapsed: ") {
        let is_failure = status.contains("<<< FAILURE!") || status.contains("<<< ERROR!");
        let name = name.trim_end_matches("--").trim_end();
        return Some(match is_failure {
            true => Failed(TestReference::Surefire(name)),
            false => NotFailed,
        });
    }
    let name = logged?.strip_prefix("  ")?.trim_start();
    let name = name.split([':', ' ']).next()?;
    let (class, method) = name.split("->").next()?.rsplit_once('.')?;
    // `Subclass>Base.method` is an inherited test.
    Some(Mention(match class.split_once('>') {
        Some((subclass, _)) => create_reference(format!("{subclass}.{method}")),
        // A line number means that the failure's stack has a frame in this very class.
        None if text[name.len()..].starts_with(':') => create_reference(name),
        None => TestReference::Surefire(name),
    }))
}

/// `FAIL [   0.004s] (2/7) package::binary path`.
fn parse_nextest(line: &str) -> Option<LogLine<'_>> {
    let (status, rest) = line.split_once(" [")?;
    let (duration, rest) = rest.split_once("s] ")?;
    duration.trim().parse::<f64>().ok()?;
    let (binary, path) = strip_counter(rest).unwrap_or(rest).split_once(' ')?;
    Some(
        match starts_with_any(status, &["FAIL", "SIG", "TIMEOUT", "ABORT"]) {
            true => Failed(create_reference(format!("{binary}::{}", path.trim()))),
            false => NotFailed,
        },
    )
}

/// `FAILED id - message`, `id FAILED [ 50%]`, and the heading `___ name ___`.
fn parse_pytest(line: &str) -> Option<LogLine<'_>> {
    const FAILED: [&str; 3] = ["FAILED", "ERROR", "SUBFAILED"];
    const NOT_FAILED: [&str; 5] = ["PASSED", "SKIPPED", "XFAIL", "XPASS", "SUBPASSED"];
    if let Some(heading) = line.strip_prefix("__").filter(|_| line.ends_with("__")) {
        let name = heading.trim_matches('_').strip_prefix(' ')?.trim_end();
        let phase = name.strip_prefix("ERROR at ");
        let name = phase.map_or(Some(name), |phase| Some(phase.split_once(" of ")?.1))?;
        return Some(Mention(create_reference(name)));
    }
    let separator = line.find(".py::")?;
    let start = line[..separator].rfind(' ').map_or(0, |space| space + 1);
    let (prefix, rest) = line.split_at(start);
    // xdist puts `[gw0] [ 50%] ` before the status.
    let status = prefix.trim_start_matches(|c: char| !c.is_ascii_uppercase());
    if starts_with_any(status, &FAILED) {
        return Some(Failed(strip_message(rest)));
    }
    if starts_with_any(status, &NOT_FAILED) {
        return Some(NotFailed);
    }
    // The id's parameters and a skip's reason may both hold a status word.
    let (end, _) = rest.match_indices(' ').find(|&(end, _)| {
        let (id, status) = (&rest[..end], &rest[end + 1..]);
        (id.ends_with(']') || !id.contains('['))
            && (starts_with_any(status, &FAILED) || starts_with_any(status, &NOT_FAILED))
    })?;
    Some(match starts_with_any(&rest[end + 1..], &FAILED) {
        true => Failed(create_reference(&rest[..end])),
        false => NotFailed,
    })
}

/// `FAIL: method (module.Class.method)`, and `method (module.Class.method) ... FAIL`. Before
/// Python 3.11 the parentheses hold only the class.
fn parse_unittest(line: &str) -> Option<LogLine<'_>> {
    let headings = ["FAIL: ", "ERROR: ", "UNEXPECTED SUCCESS: "];
    let heading = headings.iter().find_map(|prefix| line.strip_prefix(prefix));
    let (method, rest) = heading.unwrap_or(line).split_once(" (")?;
    let (path, rest) = rest.split_once(')')?;
    let is_dotted_name = |text: &str| {
        text.chars()
            .all(|c| c.is_alphanumeric() || "_.".contains(c))
    };
    if !(is_dotted_name(method) && is_dotted_name(path) && path.contains('.')) {
        return None;
    }
    let class = path.strip_suffix(&format!(".{method}")).unwrap_or(path);
    let test = create_reference(format!(
        "{}::{method}",
        class.trim_start_matches("__main__.")
    ));
    Some(
        match rest.rsplit_once(" ...").map(|(_, status)| status.trim()) {
            _ if heading.is_some() => Failed(test),
            Some("FAIL" | "ERROR" | "unexpected success") => Failed(test),
            Some(_) => NotFailed,
            None => Mention(test),
        },
    )
}

/// `test path ... FAILED`, `path --- FAILED`, and the heading `---- path stdout ----`.
fn parse_libtest(line: &str) -> Option<LogLine<'_>> {
    if line.starts_with("test result: ") {
        return Some(Ignored);
    }
    if let Some(heading) = line.strip_prefix("---- ") {
        let path = heading.strip_suffix(" stdout ----")?;
        return Some(Mention(TestReference::Libtest(path)));
    }
    let (path, status) = match line.strip_prefix("test ") {
        Some(rest) if rest.contains(" ...") => rest.split_once(" ...")?,
        _ => line
            .split_once(" --- ")
            .filter(|&(_, status)| status == "FAILED")?,
    };
    let modes = [" - should panic", " - compile fail", " - compile"];
    let path = modes
        .iter()
        .fold(path, |path, mode| path.trim_end_matches(mode));
    Some(match status.trim_start().starts_with("FAILED") {
        true => Failed(TestReference::Libtest(path.trim_end())),
        false => NotFailed,
    })
}

/// `Class > Nested > method() FAILED`, and `Class > method(int) > [2] arguments FAILED`.
fn parse_gradle(line: &str) -> Option<LogLine<'_>> {
    if line.starts_with("> Task ") {
        return Some(Ignored);
    }
    let (path, status) = line.rsplit_once(' ')?;
    let parts = path
        .split(" > ")
        .skip_while(|part| part.starts_with("Gradle Test "));
    let parts: Vec<_> = parts.collect();
    let (name, containers) = parts.split_last().filter(|_| parts.len() > 1)?;
    if status != "FAILED" {
        return matches!(status, "PASSED" | "SKIPPED").then_some(NotFailed);
    }
    let (classes, method) = match containers.split_last() {
        Some((method, classes)) if method.ends_with(')') => (classes, Some(method)),
        _ => (containers, None),
    };
    let class = classes.join("$");
    let index = name
        .split_inclusive(']')
        .next()
        .filter(|_| name.starts_with('['));
    let invocation = method
        .zip(index)
        .map(|(method, index)| format!("{class}::{method}{index}"));
    let spellings = invocation.into_iter().chain([format!("{class}::{name}")]);
    Some(Failed(TestReference::Spellings(spellings.collect())))
}

/// A status word before or after a name, as GoogleTest, Automake, Meson, Go and greatest print it.
fn parse_generic(line: &str) -> Option<LogLine<'_>> {
    let is_decoration = |c: char| matches!(c, '[' | ']' | '-' | ':' | ' ');
    let text = line.trim_start_matches(is_decoration);
    let (status, rest) = text.split_at(text.find(is_decoration).unwrap_or(text.len()));
    let rest = rest.trim_start_matches([']', ':', ' ']);
    match status {
        "FAIL" | "FAILED" if rest.is_empty() || rest.starts_with('(') => return Some(Ignored),
        "FAIL" | "FAILED" => return Some(Failed(strip_message(rest))),
        "ERROR" => return Some(Failed(TestReference::Unstructured(rest))),
        "PASS" | "PASSED" | "OK" | "SKIP" | "SKIPPED" | "XFAIL" => return Some(NotFailed),
        _ => {}
    }
    // Meson numbers its lines, and ends them with a duration.
    let numbered = strip_counter(line).and_then(|rest| rest.split_once("  "));
    let (name, status) = numbered.or_else(|| line.rsplit_once(' '))?;
    let name = name.trim_end_matches([' ', ':', '.']);
    match status.split_whitespace().next()?.trim_matches(['[', ']']) {
        "FAIL" | "FAILED" | "ERROR" | "TIMEOUT" => Some(Failed(TestReference::Unstructured(name))),
        "PASS" | "PASSED" | "OK" | "SKIP" | "SKIPPED" => Some(NotFailed),
        _ => line.ends_with(" ... ok").then_some(NotFailed),
    }
}
