//! Maps line numbers from the reference version to the failing version.

use std::collections::BTreeMap;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::Case;
use crate::case::LineMove;

/// The diff of one file. Lines count from 1.
#[derive(Debug, Default)]
pub struct LineMap {
    /// Sorted pairs of a reference line and its line in the failing version. Each pair's offset
    /// applies until the next pair.
    runs: Vec<(u32, u32)>,
    /// The failing version's lines that are new or edited, or that follow a deletion.
    pub changed_lines: Vec<u32>,
}

impl LineMap {
    pub fn new(reference: &[u8], failing: &[u8]) -> Self {
        // A change of line endings or indentation moves no line.
        let [old, new] = [reference, failing].map(|text| {
            text.split(|&byte| byte == b'\n')
                .map(<[u8]>::trim_ascii)
                .collect::<Vec<_>>()
        });
        let to_line_number = |index: usize| index.min(new.len() - 1) as u32 + 1;
        let mut map = Self::default();
        let mut start = 0;
        for operation in capture_diff_slices(Algorithm::Patience, &old, &new) {
            let (tag, old_range, new_range) = operation.as_tag_tuple();
            // An edited line maps to its counterpart in the hunk, and a deleted line to the next
            // line.
            let last = start + new_range.len().saturating_sub(1);
            for (offset, index) in old_range.enumerate() {
                let (old_line, new_line) =
                    (index as u32 + 1, to_line_number((start + offset).min(last)));
                if map.map_line(old_line) != new_line {
                    map.runs.push((old_line, new_line));
                }
            }
            if tag != DiffTag::Equal {
                map.changed_lines.extend((start..=last).map(to_line_number));
            }
            start += new_range.len();
        }
        map
    }

    /// A map for each file that differs between the case's versions: from their sources, or else
    /// from the recorded moves.
    pub(crate) fn diff_files(case: &Case) -> BTreeMap<String, Self> {
        let mut maps = BTreeMap::<String, Self>::new();
        for (path, reference) in &case.reference_sources {
            if let Some(failing) = case.sources.get(path).filter(|text| *text != reference) {
                maps.insert(path.clone(), Self::new(reference, failing));
            }
        }
        for moved in (case.moves.iter()).filter(|_| case.reference_sources.is_empty()) {
            let map = maps.entry(moved.file.clone()).or_default();
            map.runs.push((moved.reference_line, moved.line));
        }
        maps.values_mut().for_each(|map| map.runs.sort_unstable());
        maps
    }

    pub fn map_line(&self, reference_line: u32) -> u32 {
        let run_count = self.runs.partition_point(|run| run.0 <= reference_line);
        let (old_line, new_line) = self.runs[..run_count].last().copied().unwrap_or_default();
        new_line.saturating_add(reference_line - old_line)
    }

    pub(super) fn iter_moves<'a>(&'a self, file: &'a str) -> impl Iterator<Item = LineMove> + 'a {
        self.runs.iter().map(|&(reference_line, line)| LineMove {
            file: file.into(),
            reference_line,
            line,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_follow_insertions_edits_and_deletions() {
        let map = LineMap::new(b"a\nb\nc\nd\ne\n", b"new\r\na\r\nB\r\nc\r\ne\r\n");
        assert_eq!(
            [1, 2, 3, 4, 5].map(|line| map.map_line(line)),
            [2, 3, 4, 5, 5]
        );
        assert_eq!(map.changed_lines, [1, 3, 5]);
    }
}
