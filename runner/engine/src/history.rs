//! When each function of a file changed, found by following its lines back through the commits.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::path::Path;

use anyhow::Result;
use faultlens_adapter::git;

/// Older commits are not read.
const MAX_COMMITS_OPTION: &str = "--max-count=5000";

/// Ages are in commits of the first-parent history: 0 is uncommitted, and 1 the last commit.
#[derive(Debug, PartialEq)]
pub struct ChangeMetrics {
    /// The age of each of the function's lines.
    pub line_ages: Vec<u32>,
    /// The fraction of the commits that changed the function.
    pub churn: f64,
}

/// The `new_count` lines at `new_start` replace the `old_count` lines at `old_start`.
/// Starts count from 0.
#[derive(Clone, Copy, Debug)]
struct Hunk {
    old_start: u32,
    old_count: u32,
    new_start: u32,
    new_count: u32,
}

pub struct History<'a> {
    project: &'a Path,
    /// By commit hash.
    commit_ages: HashMap<String, u32>,
}

impl<'a> History<'a> {
    /// `None` without a history. A shallow clone counts as having none, since its depth is arbitrary.
    pub fn open(project: &'a Path) -> Option<Self> {
        git::find_head_commit(project)?;
        let shallow =
            git::run_git_for_text(project, &["rev-parse", "--is-shallow-repository"]).ok()?;
        let commits = git::run_git_for_text(
            project,
            &["rev-list", "--first-parent", MAX_COMMITS_OPTION, "HEAD"],
        )
        .ok()?;
        (shallow == "false").then(|| Self {
            project,
            commit_ages: commits.lines().map(str::to_owned).zip(1..).collect(),
        })
    }

    /// Returns the metrics of each range of lines, or `None` if git does not track the file.
    pub fn measure_changes(
        &self,
        file: &str,
        functions: &[RangeInclusive<u32>],
    ) -> Result<Option<Vec<ChangeMetrics>>> {
        let patch_options = [
            "-p",
            "-U0",
            "--no-color",
            "--no-ext-diff",
            "--no-textconv",
            "--inter-hunk-context=0",
        ];
        let run_git = |command: &[&str]| {
            git::run_git_for_text(
                self.project,
                &[command, &patch_options, &["HEAD", "--", file]].concat(),
            )
        };
        let log = run_git(&[
            "log",
            "--first-parent",
            "-m",
            "--follow",
            "--no-show-signature",
            MAX_COMMITS_OPTION,
            "--format=commit %H",
        ])?;
        if log.is_empty() {
            return Ok(None);
        }
        let commit_count = self.commit_ages.len() as u32;
        let mut changes = vec![(0, Vec::new())];
        for line in run_git(&["diff-index"])?.lines().chain(log.lines()) {
            if let Some(commit) = line.strip_prefix("commit ") {
                changes.push((
                    self.commit_ages
                        .get(commit)
                        .copied()
                        .unwrap_or(commit_count),
                    Vec::new(),
                ));
            } else if let (Some(hunk), Some((_, hunks))) = (Hunk::parse(line), changes.last_mut()) {
                hunks.push(hunk);
            }
        }
        Ok(Some(
            functions
                .iter()
                .map(|lines| trace_line_range(lines, &changes, commit_count))
                .collect(),
        ))
    }
}

impl Hunk {
    /// Reads `@@ -START[,COUNT] +START[,COUNT] @@`. An empty side names the line before it.
    fn parse(line: &str) -> Option<Self> {
        let mut sides = line.strip_prefix("@@ ")?.split(' ').map(|side| {
            let side = side.get(1..)?;
            let (start, count) = side.split_once(',').unwrap_or((side, "1"));
            let (start, count): (u32, u32) = (start.parse().ok()?, count.parse().ok()?);
            Some((start.saturating_sub(count.min(1)), count))
        });
        let ((old_start, old_count), (new_start, new_count)) = (sides.next()??, sides.next()??);
        Some(Self {
            old_start,
            old_count,
            new_start,
            new_count,
        })
    }
}

/// Returns the number of `line` before `hunks`, or `Err` with the hunk that added it.
fn map_to_previous_line(line: u32, hunks: &[Hunk]) -> Result<u32, Hunk> {
    match hunks[..hunks.partition_point(|hunk| hunk.new_start <= line)].last() {
        None => Ok(line),
        Some(hunk) if line < hunk.new_start + hunk.new_count => Err(*hunk),
        Some(hunk) => {
            Ok(line - (hunk.new_start + hunk.new_count) + hunk.old_start + hunk.old_count)
        }
    }
}

fn trace_line_range(
    lines: &RangeInclusive<u32>,
    changes: &[(u32, Vec<Hunk>)],
    commit_count: u32,
) -> ChangeMetrics {
    let (mut start, mut end) = (lines.start() - 1, *lines.end());
    let mut unattributed_lines: Vec<u32> = (start..end).collect();
    let (mut line_ages, mut change_count) = (Vec::new(), 0u32);
    for (age, hunks) in changes {
        if start >= end {
            break;
        }
        let overlaps =
            |hunk: &Hunk| hunk.new_start < end && hunk.new_start + hunk.new_count > start;
        change_count += u32::from(hunks.iter().any(overlaps));
        unattributed_lines.retain_mut(|line| {
            map_to_previous_line(*line, hunks)
                .map(|before| *line = before)
                .map_err(|_| line_ages.push(*age))
                .is_ok()
        });
        start = map_to_previous_line(start, hunks).unwrap_or_else(|hunk| hunk.old_start);
        end = map_to_previous_line(end - 1, hunks)
            .map_or_else(|hunk| hunk.old_start + hunk.old_count, |last| last + 1);
    }
    line_ages.extend(unattributed_lines.iter().map(|_| commit_count));
    ChangeMetrics {
        line_ages,
        churn: f64::from(change_count) / f64::from(commit_count),
    }
}
