//! A ranking as SARIF 2.1.0, which code hosts and editors show beside the source.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value, json};

use crate::Ranking;
use crate::analysis::RankingEntry;
use crate::text::format_percentage;

const RULE_ID: &str = "suspect";
const PATH_ENCODE_SET: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'-')
    .remove(b'_');

impl Ranking {
    /// The first `count` entries. A function or a file is shown at its best line in `lines`.
    ///
    /// `resolve_path` maps a case's path to the repository's. Code hosts reject a result without a
    /// file, so it also gets the empty path, and returns the file at which to show such a result.
    pub fn to_sarif(
        &self,
        count: usize,
        lines: Option<&Self>,
        resolve_path: &dyn Fn(&str) -> String,
    ) -> String {
        let entries = self.entries.iter().take(count);
        let log = json!({
            "version": "2.1.0",
            "runs": [{
                "tool": { "driver": {
                    "name": "Faultlens",
                    "version": env!("CARGO_PKG_VERSION"),
                    "rules": [{
                        "id": RULE_ID,
                        "shortDescription": { "text": "Likely cause of the failing tests" },
                    }],
                }},
                "results": entries.map(|entry| self.format_sarif_result(entry, lines, resolve_path)).collect::<Vec<_>>(),
            }],
        });
        format!("{log:#}\n")
    }

    fn format_sarif_result(
        &self,
        entry: &RankingEntry,
        lines: Option<&Self>,
        resolve_path: &dyn Fn(&str) -> String,
    ) -> Value {
        let location = &self.elements[entry.element];
        let find_best_line = || self.find_best_line(entry, lines?);
        let probability_text = match self.explanation.is_probability {
            true => format!(", with a probability of {}", format_percentage(entry.score)),
            false => String::new(),
        };
        let text = format!(
            "{location} has rank {} by {}{probability_text}.",
            entry.rank, self.name
        );
        let line = location
            .line
            .or_else(find_best_line)
            .filter(|_| !location.file.is_empty());
        let path = resolve_path(&location.file);
        let mut sarif_location = json!({ "physicalLocation": {
            "artifactLocation": { "uri": utf8_percent_encode(&path, PATH_ENCODE_SET).to_string() },
            "region": { "startLine": line.unwrap_or(1).max(1) },
        }});
        if !location.function.is_empty() {
            sarif_location["logicalLocations"] =
                json!([{ "fullyQualifiedName": location.function, "kind": "function" }]);
        }
        json!({
            "ruleId": RULE_ID,
            "level": if entry.best_rank == 1 { "warning" } else { "note" },
            "message": { "text": escape_message(&text) },
            "locations": [sarif_location],
        })
    }
}

/// Escapes `text` for a SARIF message, in which brackets mark a link and braces a placeholder.
fn escape_message(text: &str) -> String {
    let escaped = text
        .replace('\\', r"\\")
        .replace('[', r"\[")
        .replace(']', r"\]");
    escaped.replace('{', "{{").replace('}', "}}")
}
