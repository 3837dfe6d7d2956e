//! Dispatches the worker's requests by name.

use faultlens_core::{Error, Result};

use crate::request::handle_json;
use crate::{
    Request, Session, classroom, fault, file_import, flex, matrix, open, panel, rank_table, report,
    source, study_edit, test_picker, why,
};

/// Takes a request's JSON, and returns the response's JSON.
type JsonHandler = fn(&mut Session, &str) -> Result<String>;

const HANDLERS: &[(&str, JsonHandler)] = &[
    register::<study_edit::ZipCase>(),
    register::<study_edit::AddCaseToStudy>(),
    register::<study_edit::RemoveCase>(),
    register::<open::OpenFiles>(),
    register::<open::ValidateFiles>(),
    register::<file_import::AddNativeFiles>(),
    register::<file_import::HasNativeOutcomes>(),
    register::<open::GetOverview>(),
    register::<open::ClearResults>(),
    register::<panel::GetControls>(),
    register::<panel::GetBlocks>(),
    register::<panel::ExportGrid>(),
    register::<rank_table::GetRows>(),
    register::<rank_table::ExportRanking>(),
    register::<report::ExportReport>(),
    register::<test_picker::GetChoices>(),
    register::<test_picker::SearchTests>(),
    register::<test_picker::ParseFailingTests>(),
    register::<test_picker::ReadJunitReports>(),
    register::<classroom::flex_lesson::RunFlexLesson>(),
    register::<classroom::scoring::LoadWorksheet>(),
    register::<classroom::scoring::SaveWorksheet>(),
    register::<classroom::scoring::RankWorksheet>(),
    register::<fault::MarkFault>(),
    register::<flex::ExportFlexTable>(),
    register::<flex::GetFlexTables>(),
    register::<matrix::GetMatrixExtent>(),
    register::<matrix::GetTile>(),
    register::<matrix::GetCellDetails>(),
    register::<source::GetSourceLines>(),
    register::<source::GetSourceOutline>(),
    register::<why::ExplainElement>(),
];

const fn register<R: Request>() -> (&'static str, JsonHandler) {
    (R::NAME, handle_json::<R>)
}

/// Handles the request `name` with the body `json`, and returns the response's JSON.
pub fn handle_request(session: &mut Session, name: &str, json: &str) -> Result<String> {
    let (_, handler) = (HANDLERS.iter().find(|handler| handler.0 == name))
        .ok_or_else(|| Error::Request(format!("unknown request `{name}`")))?;
    handler(session, json)
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn request_names_are_unique() {
        let names: BTreeSet<_> = HANDLERS.iter().map(|handler| handler.0).collect();
        assert_eq!(names.len(), HANDLERS.len());
    }
}
