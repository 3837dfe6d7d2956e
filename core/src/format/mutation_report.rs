//! The kill matrix in the mutation-testing report schema, version 2, for Stryker's viewer and others.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::source_text::{Position, SourceText, count_utf16_units};
use super::{GeneratedFile, name};
use crate::case::{CellStatus, MutantId, MutantMatrix, PatternId, RowMajorCells, SparseMatrix};
use crate::{Case, Error, Result};

impl Case {
    /// The schema has no functions, and no unknown cells: a mutant with any is `Pending` if nothing
    /// killed it. If something did, `disableBail` is false, and the extension `unknownTests` lists
    /// the unknown cells of each row in which any others are known.
    pub fn to_mutation_report(&self) -> Result<GeneratedFile<'_>> {
        let matrix = self
            .kills
            .as_ref()
            .ok_or_else(|| Error::missing_file(name::KILL_MATRIX, "`faultlens mutate` makes it"))?;
        Ok(GeneratedFile::new("mutation-report.json", move |out| {
            let mut by_file = BTreeMap::<_, Vec<_>>::new();
            matrix.mutants.ids().for_each(|id| {
                by_file
                    .entry(matrix.mutants.get(id).file)
                    .or_default()
                    .push(id)
            });
            let rows = matrix.cells.to_row_major();
            let is_bail_disabled = matrix.cells.patterns().all(|pattern| {
                is_complete(&matrix.cells, pattern) || matrix.cells.kill_count(pattern) == 0
            });
            let format_file = |(path, mutants): (&str, Vec<MutantId>)| {
                let source = self
                    .reference_sources
                    .get(path)
                    .map(|bytes| String::from_utf8_lossy(bytes))
                    .unwrap_or_default();
                let text = SourceText::new(&source);
                let mutants: Vec<_> = mutants
                    .into_iter()
                    .map(|id| format_mutant(matrix, &rows, id, &text, is_bail_disabled))
                    .collect();
                let language = path
                    .rsplit_once('.')
                    .map_or("text", |(_, extension)| extension);
                (
                    path.to_owned(),
                    json!({ "language": language, "source": source, "mutants": mutants }),
                )
            };
            let tests: Vec<_> = (1u32..)
                .zip(matrix.tests.iter())
                .map(|(id, (name, _))| json!({ "id": id.to_string(), "name": name }))
                .collect();
            let report = json!({
                "schemaVersion": "2",
                "thresholds": { "high": 80, "low": 60 },
                "framework": { "name": "Faultlens", "version": env!("CARGO_PKG_VERSION") },
                "config": { "disableBail": is_bail_disabled },
                "files": by_file.into_iter().map(format_file).collect::<serde_json::Map<_, _>>(),
                "testFiles": { "": { "tests": tests } },
            });
            Ok(serde_json::to_writer(out, &report)?)
        }))
    }
}

fn is_complete(cells: &SparseMatrix, pattern: PatternId) -> bool {
    !cells.is_partial_row(pattern) && cells.unknown_count(pattern) == 0
}

fn format_mutant(
    matrix: &MutantMatrix,
    rows: &RowMajorCells,
    id: MutantId,
    source: &SourceText,
    is_bail_disabled: bool,
) -> Value {
    let (mutant, pattern) = (matrix.mutants.get(id), matrix.get_pattern(id));
    let list_kills = || {
        rows.get(pattern)
            .iter()
            .filter(|cell| cell.status().is_kill())
    };
    let is_row_complete = is_complete(&matrix.cells, pattern);
    let status = match (list_kills().next(), is_row_complete) {
        (None, true) => "Survived",
        (None, false) => "Pending",
        (Some(_), false) if list_kills().all(|cell| cell.status() == CellStatus::Limit) => {
            "Timeout"
        }
        (Some(_), _) => "Killed",
    };
    let start = source.get_position(mutant.line.unwrap_or(1).max(1), mutant.column.unwrap_or(1));
    let end = match mutant.original.rsplit_once('\n') {
        Some((_, last)) => Position {
            line: start
                .line
                .saturating_add(mutant.original.matches('\n').count() as u32),
            column: count_utf16_units(last) + 1,
        },
        None => Position {
            column: start
                .column
                .saturating_add(count_utf16_units(mutant.original)),
            ..start
        },
    };
    let list_ids = |is_kill: bool| -> Vec<_> {
        let cells = rows
            .get(pattern)
            .iter()
            .filter(|cell| cell.status().is_kill() == is_kill);
        cells
            .map(|cell| (cell.test().index() + 1).to_string())
            .collect()
    };
    let mut json = json!({
        "id": mutant.name,
        "mutatorName": mutant.operator,
        "replacement": mutant.replacement,
        "description": mutant.function,
        "location": { "start": start, "end": end },
        "status": status,
        "killedBy": list_ids(true),
    });
    let is_implied = is_row_complete && (is_bail_disabled || status == "Survived");
    if !is_implied && !matrix.cells.is_partial_row(pattern) {
        json["unknownTests"] = list_ids(false).into();
    }
    json
}
