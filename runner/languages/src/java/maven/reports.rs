//! Reading what one execution of Surefire reported.
//!
//! Surefire's XML names the JUnit Platform's tests differently in each version, and not uniquely. So
//! under that provider SurefireListener.java logs the same results by unique id.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use anyhow::Result;
use faultlens_core::case::{Outcome, Suite};
use faultlens_core::format::junit;

use crate::java::jvm::unescape_field;
use crate::java::module::SurefireExecution;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum EntryScope {
    Test,
    /// A class, or a method that generates tests. Only its failures are entries.
    Container,
}

#[derive(Clone, Debug)]
pub(crate) struct ReportEntry {
    pub scope: EntryScope,
    /// Empty unless the entry comes from the JUnit Platform.
    pub unique_id: String,
    /// `class::method`, or a class.
    pub name: String,
    pub outcome: Outcome,
    pub unsupported_reason: Option<String>,
}

impl ReportEntry {
    pub(crate) fn new(scope: EntryScope, name: &str, outcome: Outcome) -> Self {
        Self {
            scope,
            unique_id: String::new(),
            name: name.to_owned(),
            outcome,
            unsupported_reason: None,
        }
    }
}

/// The entries in execution order. `failure_message` is that of Surefire's exception, if it threw one.
pub(crate) fn read_entries(
    execution: &SurefireExecution,
    reports_directory: &Path,
    failure_message: Option<&str>,
) -> Result<Vec<ReportEntry>> {
    let events = reports_directory.join("events");
    let mut entries;
    if events.exists() {
        entries = parse_events(&String::from_utf8_lossy(&fs::read(events)?));
        let has_failure = entries.iter().any(|entry| entry.outcome == Outcome::Fail);
        if failure_message.is_some() && !has_failure {
            let reported = read_xml_reports(reports_directory)?.into_iter();
            entries.extend(reported.filter(|entry| entry.outcome == Outcome::Fail));
        }
    } else {
        entries = read_xml_reports(reports_directory)?;
        let crashed_classes = parse_crashed_classes(failure_message.unwrap_or_default());
        let to_entry = |class| ReportEntry::new(EntryScope::Container, class, Outcome::Fail);
        entries.extend(crashed_classes.into_iter().map(to_entry));
    }
    if let Some(reason) = execution.get_unsupported_reason() {
        for entry in &mut entries {
            entry.unsupported_reason = Some(reason.clone());
        }
    }
    Ok(entries)
}

fn read_xml_reports(reports_directory: &Path) -> Result<Vec<ReportEntry>> {
    let mut files = Vec::new();
    for file in fs::read_dir(reports_directory)? {
        let (file, metadata) = file.and_then(|file| Ok((file.path(), file.metadata()?)))?;
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        if name.starts_with("TEST-") && name.ends_with(".xml") {
            files.push((metadata.modified()?, file));
        }
    }
    // Surefire writes a class's report when the class has finished.
    files.sort();
    let mut suite = Suite::default();
    for (_, file) in files {
        junit::read(
            &file.file_name().unwrap_or_default().to_string_lossy(),
            &mut fs::File::open(&file)?,
            &mut suite,
        )?;
    }
    let entries = suite.iter().filter_map(|(name, outcome)| {
        let is_test = name.contains("::");
        let scope = if is_test {
            EntryScope::Test
        } else {
            EntryScope::Container
        };
        (is_test || outcome == Outcome::Fail).then(|| ReportEntry::new(scope, name, outcome))
    });
    Ok(entries.collect())
}

/// The classes that were running when a fork exited, which get no XML report.
fn parse_crashed_classes(failure_message: &str) -> Vec<&str> {
    let lists = failure_message.split("Crashed tests:\n").skip(1);
    let mut classes: Vec<&str> = lists
        .flat_map(|list| {
            let is_class = |line: &&str| !line.is_empty() && !line.contains(char::is_whitespace);
            list.lines().take_while(is_class)
        })
        .collect();
    classes.sort_unstable();
    classes.dedup();
    classes
}

/// Each line is an event (`started`, `pass`, `fail` or `skip`), a scope, a unique id and a name.
fn parse_events(events: &str) -> Vec<ReportEntry> {
    let (mut entries, mut running) = (Vec::new(), Vec::<ReportEntry>::new());
    for line in events.lines() {
        let fields: Vec<String> = line.split('\t').map(unescape_field).collect();
        let [event, scope, unique_id, name] = &fields[..] else {
            continue;
        };
        let scope = match scope.as_str() {
            "test" => EntryScope::Test,
            _ => EntryScope::Container,
        };
        let outcome = match event.as_str() {
            "pass" => Outcome::Pass,
            "skip" => Outcome::Skip,
            _ => Outcome::Fail,
        };
        let entry = ReportEntry {
            unique_id: unique_id.clone(),
            unsupported_reason: unique_id
                .contains("[engine:testng]")
                .then(|| SurefireExecution::TESTNG_REASON.to_owned()),
            ..ReportEntry::new(scope, name, outcome)
        };
        if event == "started" {
            running.push(entry);
        } else {
            let index = running
                .iter()
                .rposition(|other| other.unique_id == *unique_id);
            index.map(|index| running.remove(index));
            entries.push(entry);
        }
    }
    // A test that passes when Surefire reruns it counts as passing.
    let passing = entries
        .iter()
        .filter(|entry| entry.outcome == Outcome::Pass);
    let passing_ids: HashSet<String> = passing.map(|entry| entry.unique_id.clone()).collect();
    entries.retain(|entry| match entry.outcome {
        Outcome::Fail => !passing_ids.contains(&entry.unique_id),
        _ => entry.scope == EntryScope::Test,
    });
    // The innermost nodes that never finished were running when their fork exited.
    let is_innermost = |entry: &&ReportEntry| {
        let prefix = format!("{}/", entry.unique_id);
        !running
            .iter()
            .any(|other| other.unique_id.starts_with(&prefix))
    };
    entries.extend(running.iter().filter(is_innermost).cloned());
    entries
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_give_reruns_container_failures_and_the_test_that_crashed() {
        let events = "started\tcontainer\t[a]\tA\n\
            started\ttest\t[a]/[x]\tA::x\nfail\ttest\t[a]/[x]\tA::x\n\
            skip\ttest\t[a]/[y]\tA::y\n\
            fail\tcontainer\t[a]\tA\n\
            started\ttest\t[a]/[x]\tA::x\npass\ttest\t[a]/[x]\tA::x\n\
            started\tcontainer\t[b]\tB\nstarted\ttest\t[b]/[z]\tB::z\\t\n";
        let entries = parse_events(events);
        let entries = entries.iter().map(|entry| (&*entry.name, entry.outcome));
        let expected = [
            ("A::y", Outcome::Skip),
            ("A", Outcome::Fail),
            ("A::x", Outcome::Pass),
            ("B::z\t", Outcome::Fail),
        ];
        assert_eq!(Vec::from_iter(entries), expected);
    }
}
