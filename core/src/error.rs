//! The crate's error type, and helpers that format user input for messages.

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The `Display` text of every variant is ready to show to a user.
#[derive(Clone, Debug, PartialEq, thiserror::Error, Serialize, Deserialize)]
pub enum Error {
    /// Invalid input on one line of a file. `row` is the 1-based line number.
    #[error("{file}, row {row}: {message}")]
    Row {
        file: String,
        row: u64,
        #[serde(skip)]
        kind: InputErrorKind,
        #[serde(rename = "cause")]
        message: String,
    },
    /// A file that is invalid as a whole, or cannot be read or written.
    #[error("{file}: {message}")]
    File {
        file: String,
        #[serde(skip)]
        kind: InputErrorKind,
        #[serde(rename = "cause")]
        message: String,
    },
    /// The case lacks a table that the technique needs. An evaluation skips the case.
    #[error("{0}")]
    Unavailable(String),
    /// The technique has its input but gives no ranking. An evaluation counts a miss.
    #[error("{0}")]
    NoRanking(String),
    /// The request has an invalid or ambiguous argument.
    #[error("{0}")]
    Request(String),
    #[error("cancelled")]
    Cancelled,
}

impl Error {
    /// An [`Error::File`] of kind [`InputErrorKind::Other`].
    pub fn file(file: &str, message: impl ToString) -> Self {
        Self::in_file(file, InputErrorKind::Other.with_message(message))
    }

    pub(crate) fn in_file(file: &str, error: impl Into<InputError>) -> Self {
        let InputError { kind, message } = error.into();
        Self::File {
            file: file.into(),
            kind,
            message,
        }
    }

    pub(crate) fn in_row(file: &str, row: u64, error: impl Into<InputError>) -> Self {
        let InputError { kind, message } = error.into();
        Self::Row {
            file: file.into(),
            row,
            kind,
            message,
        }
    }

    /// Whether the technique gave no ranking for valid input, so that another may be tried.
    pub fn is_unavailable(&self) -> bool {
        matches!(self, Self::Unavailable(_) | Self::NoRanking(_))
    }

    /// An [`Error::Unavailable`] for the missing `file`. `remedy` says how to create it.
    pub fn missing_file(file: &str, remedy: &str) -> Self {
        Self::Unavailable(format!("the case has no {file}; {remedy}"))
    }
}

/// What is wrong with the file of an [`Error::Row`] or [`Error::File`]. It is not serialised.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum InputErrorKind {
    /// The syntax or structure is not that of the file's format.
    Malformed,
    /// The file ends before its content does.
    Truncated,
    /// The header lacks a required column.
    MissingColumn,
    /// A required value, section or companion file is absent.
    MissingData,
    /// A cell or field has a value that is not allowed there.
    InvalidValue,
    /// A key, row or file occurs twice.
    Duplicate,
    /// Files that must come from one run contradict each other.
    Inconsistent,
    /// The input exceeds a size limit; see [`limits`](crate::limits).
    LimitExceeded,
    /// This build cannot read this version of the file's format.
    UnsupportedVersion,
    /// An I/O error, or any other failure.
    #[default]
    Other,
}

impl InputErrorKind {
    pub(crate) fn with_message(self, message: impl ToString) -> InputError {
        InputError {
            kind: self,
            message: message.to_string(),
        }
    }
}

/// A parser's error, before its caller adds the file and row. A plain string converts to
/// [`InputErrorKind::Malformed`].
#[derive(Debug)]
pub(crate) struct InputError {
    pub kind: InputErrorKind,
    pub message: String,
}

impl From<String> for InputError {
    fn from(message: String) -> Self {
        InputErrorKind::Malformed.with_message(message)
    }
}

impl From<&str> for InputError {
    fn from(message: &str) -> Self {
        InputErrorKind::Malformed.with_message(message)
    }
}

/// Maps an error for which [`Error::is_unavailable`] holds to `Ok(None)`.
pub(crate) fn ignore_unavailable<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is_unavailable() => Ok(None),
        other => other.map(Some),
    }
}

/// Quotes the first 5 `names` and counts the rest: "`a`, `b`, `c`, `d`, `e` and 4 more".
pub(crate) fn format_name_list<T: AsRef<str>>(names: &[T]) -> String {
    const MAX_SHOWN_NAMES: usize = 5;
    let shown: Vec<_> = names
        .iter()
        .take(MAX_SHOWN_NAMES)
        .map(|name| quote_input(name.as_ref()))
        .collect();
    match names.len().saturating_sub(MAX_SHOWN_NAMES) {
        0 => shown.join(", "),
        omitted_count => format!("{} and {omitted_count} more", shown.join(", ")),
    }
}

/// Puts `text` in backticks, with control characters escaped, truncated to 160 bytes.
pub(crate) fn quote_input(text: &str) -> String {
    const MAX_QUOTED_BYTES: usize = 160;
    let end = text.floor_char_boundary(MAX_QUOTED_BYTES);
    let ellipsis = if end < text.len() { "…" } else { "" };
    format!(
        "`{}{ellipsis}`",
        crate::text::escape_control_characters(&text[..end])
    )
}
