//! A mutant as an edit to its line.

use serde::{Deserialize, Serialize};

use crate::case::{Mutant, Sources};

/// The maximum length of each part, since a generated line can be very long.
const MAX_PART_CHARS: usize = 400;

/// The original is `before + removed + after`, and the mutant `before + added + after`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct MutantDiff {
    pub before: String,
    pub removed: String,
    pub added: String,
    pub after: String,
}

impl MutantDiff {
    /// `None` if the mutant has no source text. The rest of the line is shown only if the source
    /// holds `original` at the mutant's position.
    pub fn from_mutant(mutant: &Mutant, sources: &Sources) -> Option<Self> {
        if mutant.original.is_empty() && mutant.replacement.is_empty() {
            return None;
        }
        let (before, after) = find_line_context(mutant, sources).unwrap_or_default();
        let [before, after] = [before, after].map(String::from_utf8_lossy);
        let code = before.trim_start();
        let indent = format!("\n{}", &before[..before.len() - code.len()]);
        let remove_indent =
            |text: &str| truncate_end(&text.replace('\r', "").replace(&indent, "\n"));
        Some(Self {
            before: truncate_start(code),
            removed: remove_indent(mutant.original),
            added: remove_indent(mutant.replacement),
            after: truncate_end(after.trim_end()),
        })
    }
}

/// The text before the mutated text on its first line, and after it on its last.
fn find_line_context<'a>(mutant: &Mutant, sources: &'a Sources) -> Option<(&'a [u8], &'a [u8])> {
    let source = sources.get(mutant.file)?;
    let is_newline = |byte: &u8| *byte == b'\n';
    let earlier_lines = source
        .split_inclusive(is_newline)
        .take(mutant.line?.checked_sub(1)? as usize);
    let from_line = &source[earlier_lines.map(<[u8]>::len).sum()..];
    let (before, rest) = from_line.split_at_checked(mutant.column? as usize - 1)?;
    let after = rest
        .strip_prefix(mutant.original.as_bytes())?
        .split(is_newline)
        .next()?;
    (!before.contains(&b'\n')).then_some((before, after))
}

pub(super) fn truncate_end(text: &str) -> String {
    match text.char_indices().nth(MAX_PART_CHARS) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.into(),
    }
}

fn truncate_start(text: &str) -> String {
    match text.char_indices().nth_back(MAX_PART_CHARS) {
        Some((start, _)) => format!("…{}", &text[start..]),
        None => text.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build_diff(source: &str, line: u32, column: u32, original: &str) -> [String; 3] {
        let sources = Sources::from([("a.c".into(), source.as_bytes().into())]);
        let (line, column) = (Some(line), Some(column));
        let mutant = Mutant {
            file: "a.c",
            line,
            column,
            original,
            replacement: "0",
            ..Mutant::default()
        };
        let diff = MutantDiff::from_mutant(&mutant, &sources).unwrap();
        [diff.before, diff.removed, diff.after]
    }

    #[test]
    fn columns_count_bytes() {
        assert_eq!(
            build_diff("\r\n  é = a + b;\r\n", 2, 8, "a + b"),
            ["é = ", "a + b", ";"]
        );
    }

    #[test]
    fn text_over_several_lines_loses_the_first_lines_indent() {
        assert_eq!(
            build_diff("  f(a,\n    b); // c\n", 1, 3, "f(a,\n    b)"),
            ["", "f(a,\n  b)", "; // c"]
        );
    }

    #[test]
    fn a_source_that_does_not_hold_the_original_is_not_quoted() {
        for (line, column) in [(1, 1), (1, 7), (1, 99), (9, 1)] {
            assert_eq!(build_diff("x = y\nz\n", line, column, "z"), ["", "z", ""]);
        }
    }
}
