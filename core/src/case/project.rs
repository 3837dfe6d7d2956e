//! Checks whether a case was recorded from a given project.

use foldhash::HashSet;

use super::{Case, NameMatch, Outcome, Sources, Suite};
use crate::text::get_file_name;

impl Case {
    /// Whether `sources` hold at least half of the distinct code lines of one recorded version, in
    /// any file. That identifies a project across edits, renames, moves and clones.
    pub fn shares_code_with(&self, sources: &Sources) -> bool {
        let current_lines = collect_code_lines(sources);
        [&self.reference_sources, &self.sources]
            .map(collect_code_lines)
            .iter()
            .any(|lines| {
                !lines.is_empty() && 2 * lines.intersection(&current_lines).count() >= lines.len()
            })
    }

    /// Whether the case is of the project that has these `sources` and `tests`. An empty case is.
    pub fn belongs_to_project(&self, sources: &Sources, tests: &Suite) -> bool {
        let matrices = [&self.kills, &self.changes].into_iter().flatten();
        let suites: Vec<_> = (matrices.clone().map(|matrix| &matrix.tests))
            .chain(self.coverage.as_ref().map(|coverage| &coverage.tests))
            .collect();
        let count_shared = |suite: &Suite| {
            let is_shared = |(name, _): &(&str, Outcome)| tests.find(name) != NameMatch::NotFound;
            suite.iter().filter(is_shared).count()
        };
        let mut paths = self.reference_sources.keys().chain(self.sources.keys());
        if paths.clone().next().is_some() {
            // A rewrite can replace most lines, but it keeps the tests and some file.
            let keeps_tests = |suite: &&Suite| 2 * count_shared(suite) >= suite.len();
            return self.shares_code_with(sources)
                || paths.any(|path| sources.contains_key(path)) && suites.iter().any(keeps_tests);
        }
        // Another tool's report may spell paths and test names in its own way.
        let file_names: HashSet<_> = sources.keys().map(|path| get_file_name(path)).collect();
        let mut locations = (matrices.flat_map(|matrix| matrix.mutants.locations().as_slice()))
            .chain(self.coverage.iter().flat_map(|coverage| &coverage.lines));
        suites.is_empty()
            || suites.iter().any(|suite| count_shared(suite) > 0)
            || locations.any(|location| file_names.contains(get_file_name(&location.file)))
    }
}

/// Omits comments, preprocessor directives and punctuation, which unrelated projects share.
fn collect_code_lines(sources: &Sources) -> HashSet<&[u8]> {
    let is_code = |line: &&[u8]| {
        !matches!(line.first(), Some(b'#' | b'/' | b'*'))
            && line.iter().any(u8::is_ascii_alphanumeric)
    };
    let lines = (sources.values()).flat_map(|text| text.split(|&byte| byte == b'\n'));
    lines.map(<[u8]>::trim_ascii).filter(is_code).collect()
}
