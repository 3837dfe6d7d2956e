//! The table of a study's cases and their inputs. It reads only file names.

use faultlens_core::format::name;
use faultlens_core::table::{Table, Value};
use faultlens_core::{Error, Result};

use super::context::PanelContext;
use super::{Block, Grid, GridCell};
use crate::{Route, param};

const PARTS: [(&str, &str); 6] = [
    ("Known fault", name::FAULTS),
    ("Own matrix", name::KILL_MATRIX),
    ("Coverage", name::COVERAGE),
    ("FLEX's variants", name::VARIANTS),
    ("Features", name::FEATURES),
    ("Source", name::SOURCES),
];

pub(super) fn build_blocks(context: &mut PanelContext) -> Result<Vec<Block>> {
    let cases = context.session.list_cases();
    if cases.is_empty() {
        let message = "this study has only supplied ranks. To add cases, put `<project>/<fault>/` directories next to ranks.csv";
        return Err(Error::Unavailable(message.into()));
    }
    let headings: Vec<_> = ["Case"]
        .into_iter()
        .chain(PARTS.map(|part| part.0))
        .collect();
    let mut table = Table::new("Cases", &headings);
    for case in cases.iter() {
        let files = context.session.files().get_subtree(case);
        let has_part = |name| {
            matches!(files.find(name), Ok(Some(_)))
                || files.get_subtree(name).paths().next().is_some()
        };
        let parts = PARTS.map(|(_, name)| Value::from(if has_part(name) { "yes" } else { "" }));
        table
            .rows
            .push([Value::from(&**case)].into_iter().chain(parts).collect());
    }
    let mut grid = Grid::new("cases", table, context.route, &mut |row, cells| {
        cells[0].link = Some(
            Route::default()
                .with_view("rank")
                .with(param::CASE, &cases[row]),
        );
        // The last case cannot be removed.
        cells.push(GridCell {
            removable_case: (cases.len() > 1).then(|| cases[row].clone()),
            ..GridCell::default()
        });
    });
    grid.columns.push(("Edit".into(), false));
    grid.columns.iter_mut().for_each(|column| column.1 = false);
    let text = "To add a case, open it, mark its fault, and choose “Add this case to a study” under Open. A case with no known fault is excluded from the tables. Share saves the study's files.";
    Ok(vec![Block::Text(text.into()), Block::Grid(grid)])
}
