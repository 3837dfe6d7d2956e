//! What a typed heading or row label denotes.

use crate::format::csv_reader::normalize_heading;

/// The purpose of a column, or of a row that is not data.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum HeadingRole {
    Mutant,
    File,
    Function,
    Line,
    /// A line number, a label such as `s3`, or source text.
    Statement,
    Test,
    Outcome,
    /// An outcome as a flag that is set for passing tests.
    Passed,
    /// An outcome as a flag that is set for failing tests.
    Failed,
    /// An identifier that does not say what it identifies: `id`, `#`, or an empty heading.
    Index,
    Total,
    /// A suspiciousness score, or a count from which one is computed.
    Score,
    Comment,
    /// An optional column of the case format, or one that starts with `@`.
    Reserved,
    /// In a grid, the name of a test.
    Other,
}

const SYNONYMS: [(HeadingRole, &str); 12] = [
    (HeadingRole::Mutant, "mutant mutation"),
    (HeadingRole::File, "file filename path filepath"),
    (
        HeadingRole::Function,
        "function func fn method procedure routine",
    ),
    (HeadingRole::Line, "line lineno"),
    (
        HeadingRole::Statement,
        "statement stmt element component block",
    ),
    (HeadingRole::Test, "test testcase"),
    (
        HeadingRole::Outcome,
        "outcome result status verdict passfail passedfailed pf testoutcome testresult teststatus",
    ),
    (HeadingRole::Passed, "pass passed passes passing"),
    (HeadingRole::Failed, "fail failed failing"),
    (HeadingRole::Total, "total sum count kill killed detected"),
    (
        HeadingRole::Score,
        "score rank suspiciousness susp ochiai tarantula dstar jaccard ef ep nf np",
    ),
    (
        HeadingRole::Comment,
        "note comment remark description code change",
    ),
];

/// Words that do not change a heading's role, as in `Test case no.` or `Mutated function`.
const QUALIFIERS: [&str; 12] = [
    "id", "no", "nr", "num", "number", "name", "case", "cases", "mutated", "source", "of", "or",
];

/// A single edit turns a shorter word into an unrelated one.
const MIN_MISSPELLED_LENGTH: usize = 6;

impl HeadingRole {
    pub fn from_heading(heading: &str) -> Self {
        let heading = heading.trim().to_lowercase();
        if heading.starts_with('@')
            || ["column", "operator", "original", "replacement", "unknown"].contains(&&*heading)
        {
            return Self::Reserved;
        }
        // A corner cell such as `Mutant \ Test` names the rows first.
        let heading = heading.split('\\').next().unwrap_or_default();
        let words: Vec<_> = heading
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !word.is_empty() && !QUALIFIERS.contains(word))
            .collect();
        match words[..] {
            [] => Self::Index,
            ["total", ..] => Self::Total,
            _ => Self::from_word(&words.concat()),
        }
    }

    fn from_word(word: &str) -> Self {
        let is_match = |synonym: &str| {
            word == synonym
                || word.strip_suffix('s') == Some(synonym)
                || synonym.len() >= MIN_MISSPELLED_LENGTH
                    && word.len().abs_diff(synonym.len()) <= 1
                    && word.chars().all(char::is_alphabetic)
                    && strsim::osa_distance(word, synonym) == 1
        };
        SYNONYMS
            .iter()
            .find(|(_, synonyms)| synonyms.split(' ').any(is_match))
            .map_or(Self::Other, |&(role, _)| role)
    }

    /// The case format's heading for this role, if it has one.
    pub fn get_heading(self) -> Option<&'static str> {
        match self {
            Self::Mutant => Some("mutant"),
            Self::File => Some("file"),
            Self::Function => Some("function"),
            Self::Line => Some("line"),
            _ => None,
        }
    }

    /// Whether a column with this role says what a grid's row describes.
    pub fn is_row_key(self) -> bool {
        self == Self::Statement || self.get_heading().is_some()
    }

    pub fn is_outcome(self) -> bool {
        matches!(self, Self::Outcome | Self::Passed | Self::Failed)
    }
}

/// Replaces `text` unless the format's readers already take it for `name`.
pub fn rename_heading(text: &mut String, name: &str) {
    if normalize_heading(text) != name {
        *text = name.into();
    }
}

/// The number of a label such as `s3` or `Line 12`, if its text is one of `prefixes`.
pub fn parse_numbered_label(label: &str, prefixes: &[&str]) -> Option<u32> {
    let (prefix, number) = label.split_at(label.find(|c: char| c.is_ascii_digit())?);
    let prefix = prefix.trim_matches([' ', '_', '-', '#']);
    let is_known = prefixes
        .iter()
        .any(|known| known.eq_ignore_ascii_case(prefix));
    number.trim().parse().ok().filter(|_| is_known)
}

pub const MUTANT_PREFIXES: &[&str] = &["m", "mut", "mutant"];
pub const STATEMENT_PREFIXES: &[&str] = &["s", "stmt", "statement", "l", "line"];

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn misspelled_headings_have_a_role_and_test_names_do_not() {
        for (heading, expected) in [
            ("Mutant #", HeadingRole::Mutant),
            ("Mutants \\ Tests", HeadingRole::Mutant),
            ("Fucntion", HeadingRole::Function),
            ("Mutated method name", HeadingRole::Function),
            ("Line No.", HeadingRole::Line),
            ("Test cases", HeadingRole::Test),
            ("Pass or fail?", HeadingRole::Outcome),
            ("Total kills", HeadingRole::Total),
            (" ", HeadingRole::Index),
            ("mutant1", HeadingRole::Other),
            ("test_lines", HeadingRole::Other),
            ("Test 2", HeadingRole::Other),
        ] {
            assert_eq!(HeadingRole::from_heading(heading), expected, "{heading}");
        }
    }
}
