//! Converts a worksheet to and from a case, and ranks it with each score's formula.

use std::sync::Arc;

use faultlens_core::analysis::ObservedOutcomes;
use faultlens_core::case::{
    Cell, CellStatus, Mutant, MutantMatrix, MutantTable, Outcome, SparseMatrixBuilder, Suite,
    TestId,
};
use faultlens_core::explain::{
    FormulaEvaluation, evaluate_model, format_mutant_term, to_rank_value,
};
use faultlens_core::format::{MatrixForm, create_zip, name};
use faultlens_core::technique::simfl::{KillMatrixQuery, MODELS, MutantDataset, SOFT, SimflModel};
use faultlens_core::{Analysis, Case, Error, Location, Observed, Query, Result, Silent};
use serde::{Deserialize, Serialize};

use super::worksheet::{MAX_MUTANTS, MAX_TESTS, MutantRow, Worksheet};
use crate::{Download, Request, Session};

/// The models that are simple enough to compute by hand.
pub const WORKSHEET_MODELS: [&str; 7] = [
    "em-f",
    "em-fp",
    "pm-add-f",
    "pm-add-fp",
    "pm-mul-f",
    "pm-mul-fp",
    "soft",
];

const ARROW: &str = " → ";

/// The model `id` if it is in [`WORKSHEET_MODELS`], else Soft.
pub fn find_model(id: &str) -> &'static SimflModel {
    MODELS
        .iter()
        .find(|model| model.id == id && WORKSHEET_MODELS.contains(&id))
        .unwrap_or(&SOFT)
}

/// The case omits a hidden fault.
fn build_case(sheet: &Worksheet) -> Case {
    let suite = |failure| -> Suite {
        sheet
            .tests
            .iter()
            .map(|(name, fails)| (name, if *fails { failure } else { Outcome::Pass }))
            .collect()
    };
    let (mut mutants, mut cells) = (
        MutantTable::default(),
        SparseMatrixBuilder::new(sheet.tests.len()),
    );
    for (number, row) in (1..).zip(&sheet.mutants) {
        let (operator, (original, replacement)) = row
            .change
            .split_once(ARROW)
            .map_or((&*row.change, ("", "")), |texts| ("", texts));
        let name = &format!("m{number}");
        mutants.push(Mutant {
            name,
            function: &row.function,
            operator,
            original,
            replacement,
            ..Mutant::default()
        });
        let killing_tests = (0..sheet.tests.len()).filter(|&test| row.is_killed_by(test));
        cells.push(
            &killing_tests
                .map(|test| Cell::new(TestId::new(test), CellStatus::Check))
                .collect::<Vec<_>>(),
            false,
        );
    }
    let is_known = !sheet.is_fault_hidden && !sheet.fault.is_empty();
    Case {
        kills: Some(Arc::new(MutantMatrix {
            tests: suite(Outcome::Pass),
            mutants,
            cells: cells.finish(),
        })),
        outcomes: Some(Arc::new(suite(Outcome::Fail))),
        faults: Vec::from_iter(is_known.then(|| Location::new("", &sheet.fault, None))),
        ..Case::default()
    }
}

/// Requests a worksheet's ranking by the model with this id.
#[derive(Serialize, Deserialize)]
pub struct RankWorksheet(pub Worksheet, pub String);

#[derive(Debug, Serialize, Deserialize)]
pub struct WorksheetRanking {
    /// What each mutant adds, if the model sums over mutants.
    pub terms: Vec<String>,
    /// Each function's rank, name and evaluated formula, best first.
    pub functions: Vec<(String, String, FormulaEvaluation)>,
}

impl Request for RankWorksheet {
    const NAME: &str = "work";
    type Response = WorksheetRanking;

    fn handle(self, _: &mut Session) -> Result<WorksheetRanking> {
        let (analysis, model) = (Analysis::new(build_case(&self.0)), find_model(&self.1));
        analysis.inquire(&Query::of(model.id), &Silent, |inquiry| {
            let (ranking, matrix_query, dataset) = (
                inquiry.rank(model)?,
                KillMatrixQuery::new(inquiry)?,
                MutantDataset::get_cached(inquiry)?,
            );
            let mut functions = Vec::new();
            for entry in &ranking.entries {
                let class = dataset
                    .elements
                    .partition_point(|&element| element < entry.element);
                let evaluation =
                    evaluate_model(model, &matrix_query, &dataset, class)?.unwrap_or_default();
                functions.push((
                    to_rank_value(entry).to_string(),
                    ranking.elements[entry.element].function.to_string(),
                    evaluation,
                ));
            }
            let terms = matrix_query
                .cells()
                .row_patterns()
                .iter()
                .filter_map(|&pattern| {
                    format_mutant_term(model, matrix_query.compute_agreement(pattern))
                });
            Ok(WorksheetRanking {
                terms: terms.collect(),
                functions,
            })
        })
    }
}

#[derive(Serialize, Deserialize)]
pub struct SaveWorksheet {
    pub sheet: Worksheet,
    /// Whether to save a zip with the outcomes and the fault, instead of only the matrix.
    #[serde(rename = "is_whole")]
    pub is_full_case: bool,
}

impl Request for SaveWorksheet {
    const NAME: &str = "save-worksheet";
    type Response = Download;

    fn handle(self, session: &mut Session) -> Result<Download> {
        let case = build_case(&self.sheet);
        let mut outputs = case.outputs(MatrixForm::Grid);
        // With a grid matrix, this file would only say that every test passed, and would need
        // updating after edits.
        outputs.retain(|output| output.path != name::KILL_TESTS);
        let (name, bytes) = match outputs
            .iter()
            .find(|output| output.path == name::KILL_MATRIX)
        {
            Some(matrix) if !self.is_full_case => (name::KILL_MATRIX, matrix.to_bytes()),
            _ => ("case.zip", create_zip(&outputs)),
        };
        session.create_download(name, &bytes.map_err(|error| Error::file(name, error))?)
    }
}

/// Converts the open case with this name to a worksheet.
#[derive(Serialize, Deserialize)]
pub struct LoadWorksheet(pub Option<String>);

impl Request for LoadWorksheet {
    const NAME: &str = "load-worksheet";
    type Response = Worksheet;

    fn handle(self, session: &mut Session) -> Result<Worksheet> {
        let analysis = session.load_analysis(self.0.as_deref())?;
        let case = analysis.case();
        let matrix = case
            .kills
            .as_ref()
            .ok_or_else(|| Error::missing_file(name::KILL_MATRIX, "`faultlens mutate` makes it"))?;
        let MutantMatrix {
            tests,
            mutants,
            cells,
        } = &**matrix;
        let is_complete = cells
            .patterns()
            .all(|pattern| cells.unknown_count(pattern) == 0 && !cells.is_partial_row(pattern));
        if tests.len() > MAX_TESTS || mutants.len() > MAX_MUTANTS || !is_complete {
            let limits =
                format!("at most {MAX_TESTS} tests and {MAX_MUTANTS} mutants, and no unknown cell");
            return Err(Error::Request(format!(
                "A worksheet has {limits}. This case has {} tests and {} mutants.",
                tests.len(),
                mutants.len()
            )));
        }
        let row = |id| {
            let Mutant {
                function,
                operator,
                original,
                replacement,
                ..
            } = mutants.get(id);
            let has_text = !original.is_empty() || !replacement.is_empty();
            MutantRow {
                function: function.into(),
                change: if has_text {
                    [original, replacement].join(ARROW)
                } else {
                    operator.into()
                },
                kills: cells
                    .get_row(matrix.get_pattern(id))
                    .iter()
                    .map(|cell| 1 << cell.test().index())
                    .sum(),
            }
        };
        let outcomes = ObservedOutcomes::new(case, &Observed::InCase)
            .and_then(|observed| observed.align_to(tests, name::KILL_MATRIX));
        let failing = outcomes
            .map(|outcomes| outcomes.failing)
            .unwrap_or_default();
        Ok(Worksheet {
            tests: tests
                .ids()
                .map(|test| (tests.name(test).into(), failing.contains(&test)))
                .collect(),
            mutants: mutants.ids().map(row).collect(),
            fault: case
                .faults
                .first()
                .map(|fault| fault.function.to_string())
                .unwrap_or_default(),
            ..Worksheet::default()
        })
    }
}
