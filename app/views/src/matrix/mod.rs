//! The kill matrix view: its size, its tiles, and the details of one cell.

mod camera;

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use faultlens_core::case::{CellStatus, Mutant};
use faultlens_core::explain::heatmap::{BinRange, FunctionRows, MatrixHeatmap};
use faultlens_core::explain::{MutantDiff, to_rank_value};
use faultlens_core::text::format_count;
use faultlens_core::{Error, Level, Location, Result};
use serde::{Deserialize, Serialize};

pub use camera::{Camera, MAX_CELL_PIXELS};

use crate::{RankingParams, Request, Session, to_json};

const MAX_LABEL_CHARS: usize = 60;

/// How rows and columns are ordered.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct MatrixOrder {
    #[serde(rename = "subject")]
    pub params: RankingParams,
    pub by_rank: bool,
}

impl MatrixOrder {
    fn get_heatmap(&self, session: &mut Session) -> Result<Arc<MatrixHeatmap>> {
        session.get_or_compute_cached(&format!("heatmap {}", to_json(self)), |session| {
            let params = RankingParams {
                level: Level::Function,
                ..self.params.clone()
            };
            let analysis = session.select_analysis(&params)?;
            let ranking = match session.get_ranking(&params) {
                Err(error)
                    if error.is_unavailable()
                        || matches!(error, faultlens_core::Error::Request(_)) =>
                {
                    None
                }
                ranking => Some(ranking?),
            };
            let entries = ranking.as_ref().map_or(&[][..], |ranking| &ranking.entries);
            MatrixHeatmap::new(
                &analysis,
                &session.build_query(&params)?,
                entries,
                self.by_rank,
            )
        })
    }
}

/// Requests the size of the matrix, and the rows of the focused function.
#[derive(Serialize, Deserialize)]
pub struct GetMatrixExtent(pub MatrixOrder, pub Option<Location>);

#[derive(Debug, Serialize, Deserialize)]
pub struct MatrixExtent {
    /// The numbers of non-failing tests and of mutants.
    #[serde(rename = "cells")]
    pub cell_counts: [u32; 2],
    #[serde(rename = "failing")]
    pub failing_count: u32,
    pub summary: String,
    /// The focused function's name and row range.
    pub focus: Option<(String, [u32; 2])>,
}

impl Request for GetMatrixExtent {
    const NAME: &str = "matrix";
    type Response = MatrixExtent;

    fn handle(self, session: &mut Session) -> Result<MatrixExtent> {
        let heatmap = self.0.get_heatmap(session)?;
        let MatrixHeatmap {
            mutants,
            groups,
            failing,
            other_tests,
            ..
        } = &*heatmap;
        let focus = self.1.and_then(|focus| {
            let function = Location {
                line: None,
                ..focus
            };
            let index = groups.iter().position(|group| group.location == function)?;
            let end = groups
                .get(index + 1)
                .map_or(mutants.len() as u32, |next| next.start);
            Some((function.function.to_string(), [groups[index].start, end]))
        });
        let summary = format!(
            "{} in {}; {}, {} failing",
            format_count(mutants.len(), "mutant"),
            format_count(groups.len(), "function"),
            format_count(failing.len() + other_tests.len(), "test"),
            failing.len()
        );
        Ok(MatrixExtent {
            cell_counts: [other_tests.len() as u32, mutants.len() as u32],
            failing_count: failing.len() as u32,
            summary,
            focus,
        })
    }
}

/// Requests the tile of these columns and rows.
#[derive(Serialize, Deserialize)]
pub struct GetTile(pub MatrixOrder, pub [BinRange; 2]);

/// A row or column index, and its label.
pub type AxisLabel = (u32, String);

#[derive(Debug, Serialize, Deserialize)]
pub struct Tile {
    pub spans: [BinRange; 2],
    /// The number of failing-test bins at the start of every row.
    pub failing_bins: u32,
    shades: String,
    /// At most one per bin.
    pub functions: Vec<AxisLabel>,
    /// This list and the next two are empty if a bin contains several rows or columns.
    pub mutants: Vec<AxisLabel>,
    pub tests: Vec<AxisLabel>,
    pub failing: Vec<AxisLabel>,
}

impl Tile {
    /// A [`BinShade`](faultlens_core::explain::heatmap::BinShade) for each bin, row by row.
    pub fn decode_shades(&self) -> Vec<u8> {
        STANDARD.decode(&self.shades).unwrap_or_default()
    }
}

impl Request for GetTile {
    const NAME: &str = "tile";
    type Response = Tile;

    fn handle(self, session: &mut Session) -> Result<Tile> {
        let (heatmap, [columns, rows]) = (self.0.get_heatmap(session)?, self.1);
        let shades = STANDARD.encode(heatmap.render_tile(rows, columns)?);
        let MatrixHeatmap {
            matrix,
            mutants,
            failing,
            other_tests,
            groups,
            ..
        } = &*heatmap;
        let build_labels =
            |span: BinRange, get_text: &dyn Fn(usize) -> Option<String>| -> Vec<AxisLabel> {
                let items = (span.start..span.end()).take_while(|_| span.step == 1);
                items
                    .filter_map(|index| {
                        Some((
                            index,
                            get_text(index as usize)?
                                .chars()
                                .take(MAX_LABEL_CHARS)
                                .collect(),
                        ))
                    })
                    .collect()
            };
        let mut functions: Vec<_> = (0..rows.bins)
            .map(|bin| heatmap.find_group(rows.start + bin * rows.step))
            .collect();
        functions.dedup();
        Ok(Tile {
            spans: self.1,
            failing_bins: heatmap.get_failing_bins().bins,
            shades,
            functions: functions
                .iter()
                .filter_map(|&index| groups.get(index))
                .map(|group| (group.start, format_function_label(group)))
                .collect(),
            mutants: build_labels(rows, &|row| {
                Some(format_mutant_label(matrix.mutants.get(*mutants.get(row)?)))
            }),
            tests: build_labels(columns, &|column| {
                Some(shorten_test_name(matrix.tests.name(*other_tests.get(column)?)).into())
            }),
            failing: build_labels(heatmap.get_failing_bins(), &|column| {
                Some(shorten_test_name(matrix.tests.name(*failing.get(column)?)).into())
            }),
        })
    }
}

fn format_function_label(
    FunctionRows {
        location, entry, ..
    }: &FunctionRows,
) -> String {
    let name = if location.function.is_empty() {
        "in no function"
    } else {
        &location.function
    };
    entry.map_or(name.into(), |entry| {
        format!("{}  {name}", to_rank_value(&entry))
    })
}

/// `test` without its directory, module or class, which adjacent tests usually share.
fn shorten_test_name(test: &str) -> &str {
    let path = test.split(['[', '(', ' ']).next().unwrap_or(test);
    let is_separator = |(index, _): &(usize, &str)| {
        path[..*index].ends_with(|c: char| c.is_alphanumeric() || c == ':')
    };
    path.rmatch_indices([':', '#', '/'])
        .find(is_separator)
        .map_or(test, |(index, _)| &test[index + 1..])
}

/// A short label such as `12: < → <=`.
fn format_mutant_label(mutant: Mutant) -> String {
    let line = mutant
        .line
        .map_or(String::new(), |line| format!("{line}: "));
    match (mutant.original, mutant.replacement) {
        ("", "") => format!("{line}{} {}", mutant.name, mutant.operator),
        (original, replacement) => format!("{line}{original} → {replacement}"),
    }
}

/// Requests the details of the cell `[column, row]`. The failing tests are the first columns.
#[derive(Serialize, Deserialize)]
pub struct GetCellDetails(pub MatrixOrder, pub [u32; 2]);

#[derive(Debug, Serialize, Deserialize)]
pub struct CellDetails {
    pub location: Location,
    #[serde(rename = "sentence")]
    pub description: String,
    pub diff: Option<MutantDiff>,
}

impl Request for GetCellDetails {
    const NAME: &str = "spot";
    type Response = CellDetails;

    fn handle(self, session: &mut Session) -> Result<CellDetails> {
        let (heatmap, [column, row]) = (
            self.0.get_heatmap(session)?,
            self.1.map(|index| index as usize),
        );
        let analysis = session.select_analysis(&self.0.params)?;
        let MatrixHeatmap {
            matrix,
            mutants,
            failing,
            other_tests,
            ..
        } = &*heatmap;
        let cell = mutants
            .get(row)
            .zip(failing.iter().chain(other_tests).nth(column));
        let (&id, &test) =
            cell.ok_or_else(|| Error::Request("the matrix has no such cell".into()))?;
        let (mutant, location) = (
            matrix.mutants.get(id),
            &analysis.get_mutant_locations()[matrix.mutants.location_id(id).index()],
        );
        let (verb, kill_reason) = match heatmap.get_status(id, test) {
            None => ("misses", ""),
            Some(CellStatus::Check) => ("kills", ""),
            Some(CellStatus::Crash) => ("kills", ", by a crash"),
            Some(CellStatus::Limit) => ("kills", ", by a time or memory limit"),
            Some(CellStatus::Unknown) => ("was not run on", ""),
        };
        let kind = if column < failing.len() {
            "Failing test"
        } else {
            "Test"
        };
        Ok(CellDetails {
            description: format!(
                "{kind} “{}” {verb} mutant {} of {}{kill_reason}",
                matrix.tests.name(test),
                mutant.name,
                location
            ),
            location: location.clone(),
            diff: MutantDiff::from_mutant(&mutant, analysis.case().get_mutated_sources()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::shorten_test_name;

    #[test]
    fn test_labels_omit_the_directory_module_and_class() {
        let names = [
            "a.B::run",
            "tests/x.sh",
            "t.py::test[a/b]",
            "one / two #2",
            "</script>",
        ];
        assert_eq!(
            names.map(shorten_test_name),
            ["run", "x.sh", "test[a/b]", "one / two #2", "</script>"]
        );
    }
}
