//! String utilities that every layer may use.

use std::borrow::Cow;

/// Escapes control characters, so that `text` stays on one line and cannot control a terminal.
pub fn escape_control_characters(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    text.chars()
        .map(|c| {
            if c.is_control() {
                c.escape_default().to_string()
            } else {
                c.into()
            }
        })
        .collect()
}

/// The last component of a `/`-separated path.
pub(crate) fn get_file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// Whether `text` equals one of `words`, ignoring ASCII case.
pub(crate) fn is_one_of(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Formats `count` with the singular or plural of `noun`: "1 fault", "2 faults".
pub fn format_count(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Formats a probability from 0 to 1 as a percentage that never rounds to 0% or 100%.
pub fn format_percentage(probability: f64) -> String {
    match 100.0 * probability {
        ..0.05 => "<0.1%".into(),
        99.95.. => ">99.9%".into(),
        percent => format!("{percent:.1}%"),
    }
}
