//! Tables of results, and their rendering in every export format.

mod render;

use serde::{Deserialize, Serialize};

keywords!(
    #[derive(Default)]
    TableFormat {
        /// Aligned text for a terminal.
        #[default]
        Text = "table",
        Csv = "csv",
        Json = "json",
        Markdown = "markdown",
        Latex = "latex",
    }
);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub title: String,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
    /// Notes on how to read the table. CSV and JSON omit them.
    pub notes: Vec<String>,
}

impl Table {
    pub fn new(title: impl Into<String>, columns: &[&str]) -> Self {
        Self {
            title: title.into(),
            columns: columns.iter().map(|&column| column.into()).collect(),
            ..Self::default()
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Value {
    Empty,
    Text(String),
    Count(u64),
    /// A number and how many decimals to display. CSV and JSON hold every digit.
    Real(f64, u8),
    /// Displayed as a range if tied. CSV and JSON hold `worst`.
    Rank {
        best: u32,
        worst: u32,
    },
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        if text.is_empty() {
            Self::Empty
        } else {
            Self::Text(text.into())
        }
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<u32> for Value {
    fn from(count: u32) -> Self {
        Self::Count(count.into())
    }
}

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Count(count as u64)
    }
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, Into::into)
    }
}

/// The form in text, Markdown and LaTeX.
impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match *self {
            Self::Empty => Ok(()),
            Self::Text(ref text) => f.write_str(text),
            Self::Count(count) => write!(f, "{count}"),
            Self::Real(real, _) if real.is_infinite() => {
                f.write_str(if real > 0.0 { "∞" } else { "-∞" })
            }
            // Scores have four decimals. Small ones use scientific notation, so that their order
            // stays visible.
            Self::Real(real, 4..) if real != 0.0 && real.abs() < 1e-3 => write!(f, "{real:.1e}"),
            Self::Real(real, decimals) => write!(f, "{real:.*}", decimals.into()),
            Self::Rank { best, worst } if best == worst => write!(f, "{worst}"),
            Self::Rank { best, worst } => write!(f, "{best}–{worst}"),
        }
    }
}
