//! Another tool's results for one fault: a score or a rank for each location.

use foldhash::HashMap;

use super::{ImportFormat, java};
use crate::case::SuppliedScore;
use crate::format::csv_reader::{CsvReader, normalize_separators};
use crate::format::name;
use crate::{Location, Result};

const VALUE_HEADINGS: [&str; 2] = ["score", "rank"];
/// Headings of a column that holds a whole location in one cell.
const LOCATION_HEADINGS: [&str; 5] = ["name", "statement", "element", "location", "component"];

pub const FORMAT: ImportFormat = ImportFormat {
    name: "a table of scores",
    provided_table: name::SCORES,
    is_one_per_case: false,
    detect: |file_prefix| {
        let has_location_column = |headings: Vec<String>| {
            headings.iter().any(|heading| {
                LOCATION_HEADINGS.contains(&&**heading)
                    || ["function", "line", "file"].contains(&&**heading)
            })
        };
        file_prefix
            .find_headings(&VALUE_HEADINGS)
            .is_some_and(has_location_column)
            && !file_prefix.has_headings(&["technique", "score"])
            && !file_prefix.has_headings(&["mutant"])
            && !file_prefix.stem().contains("features")
    },
    read: |importer, file_prefixes| {
        for file_prefix in file_prefixes {
            let scores =
                importer
                    .files
                    .read_table_at_path(&file_prefix.path, &VALUE_HEADINGS, |csv| {
                        read_scores(csv, file_prefix.stem())
                    })?;
            importer.case.scores.extend(scores);
        }
        Ok(())
    },
};

/// A Java class or method in any tool's spelling, `file:line`, `file:function:line`, or else a name.
pub fn parse_location(text: &str) -> Location {
    let is_java = text.contains(['#', '@']) || text.contains('.') && text.contains('(');
    java::parse_location(text)
        .filter(|_| is_java && !text.contains(".java"))
        .unwrap_or_else(|| {
            match text
                .rsplit_once([':', '#'])
                .and_then(|(rest, line)| Some((rest, line.parse().ok()?)))
            {
                Some((rest, line)) => {
                    let (file, function) = rest
                        .split_once(':')
                        .filter(|(file, _)| file.len() > 1)
                        .unwrap_or((rest, ""));
                    Location::new(&normalize_separators(file), function, Some(line))
                }
                None => Location::new("", text, None),
            }
        })
}

/// Without a `technique` column, the technique is the file's `stem`, as for GZoltar's
/// ochiai.ranking.csv.
fn read_scores(mut csv: CsvReader, stem: &str) -> Result<Vec<SuppliedScore>> {
    let [technique, score, rank] =
        ["technique", "score", "rank"].map(|name| csv.claim_optional_column(name));
    let location_column = LOCATION_HEADINGS
        .into_iter()
        .map(|name| csv.claim_optional_column(name))
        .find(|column| column.exists());
    let columns = if location_column.is_some() {
        None
    } else {
        Some(csv.claim_location_columns()?)
    };
    let mut indices = HashMap::default();
    let mut scores = Vec::<SuppliedScore>::new();
    csv.for_each_row(|row| {
        let location = match (columns, location_column) {
            (Some(columns), _) => row.parse_location(columns)?,
            (None, column) => {
                parse_location(row.get_required_text(column.unwrap_or_default())?.trim())
            }
        };
        let score = if score.exists() {
            row.require_value(score, row.parse_float(score))?
        } else {
            -row.require_value(rank, row.parse_float(rank))?
        };
        let technique = if technique.exists() {
            row.get_required_text(technique)?.trim()
        } else {
            stem
        };
        // Tools that score statements may give a line twice. It takes the higher score.
        let index = *indices
            .entry((technique.to_owned(), location.clone()))
            .or_insert(scores.len());
        match scores.get_mut(index) {
            Some(earlier) => earlier.score = earlier.score.max(score),
            None => scores.push(SuppliedScore {
                technique: technique.into(),
                location,
                score,
            }),
        }
        Ok(())
    })?;
    Ok(scores)
}
