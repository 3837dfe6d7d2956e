//! A paginated table with links and intervals.

use faultlens_core::table::Table;
use serde::{Deserialize, Serialize};

use super::PAGE;
use crate::Route;

const ROWS_PER_PAGE: usize = 60;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Grid {
    /// Unique in its view, and the stem of the exported file's name.
    pub name: String,
    pub title: String,
    /// Each column's header, and whether the column is numeric.
    pub columns: Vec<(String, bool)>,
    pub rows: Vec<Vec<GridCell>>,
    pub notes: Vec<String>,
    /// Navigation links, such as to the next page.
    pub links: Vec<(String, Route)>,
    /// Whether the rows are the user's selection in a chart.
    #[serde(rename = "is_picked")]
    pub is_selection: bool,
    /// The full table that "Export" saves. It is not sent to the page.
    #[serde(skip)]
    pub(super) export: Table,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct GridCell {
    pub text: String,
    /// Secondary text, such as an interval.
    #[serde(rename = "aside", skip_serializing_if = "String::is_empty")]
    pub annotation: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub link: Option<Route>,
    /// If set, the cell is a button that removes this case.
    #[serde(rename = "removes", skip_serializing_if = "Option::is_none")]
    pub removable_case: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_best: bool,
}

impl GridCell {
    pub(super) fn new(text: impl ToString) -> Self {
        Self {
            text: text.to_string(),
            ..Self::default()
        }
    }
}

impl Grid {
    /// Builds the page of `table` that `route` selects. `decorate_row` gets each row's index in
    /// `table`, and its cells.
    pub(super) fn new(
        name: &str,
        table: Table,
        route: &Route,
        decorate_row: &mut dyn FnMut(usize, &mut Vec<GridCell>),
    ) -> Self {
        // The parameter names its table, as a view may have several.
        let requested_page = route
            .get(PAGE)
            .and_then(|page| page.strip_prefix(name)?.strip_prefix('.'));
        let row_count = table.rows.len();
        let page_count = row_count.div_ceil(ROWS_PER_PAGE).max(1);
        let page = requested_page
            .and_then(|page| page.parse().ok())
            .unwrap_or(1)
            .clamp(1, page_count);
        let row_range = (page - 1) * ROWS_PER_PAGE..row_count.min(page * ROWS_PER_PAGE);
        let build_page_link = |text: &str, page: usize| {
            (
                text.into(),
                Route::default().with(PAGE, &format!("{name}.{page}")),
            )
        };
        let links = [
            (page > 1).then(|| build_page_link("Previous", page - 1)),
            (page < page_count).then(|| build_page_link("Next", page + 1)),
        ];
        let title = match page_count {
            1 => table.title.clone(),
            _ => format!(
                "{} ({} to {} of {row_count})",
                table.title,
                row_range.start + 1,
                row_range.end
            ),
        };
        let row = |index: usize| {
            let mut cells = table.rows[index].iter().map(GridCell::new).collect();
            decorate_row(index, &mut cells);
            cells
        };
        let column =
            |(index, heading): (usize, &String)| (heading.clone(), table.is_numeric(index));
        Self {
            name: name.into(),
            title,
            columns: table.columns.iter().enumerate().map(column).collect(),
            rows: row_range.map(row).collect(),
            notes: table.notes.clone(),
            links: links.into_iter().flatten().collect(),
            is_selection: false,
            export: table,
        }
    }

    /// Pads each column's annotations to one width, so that the numbers before them align.
    pub(super) fn align_annotations(&mut self) {
        const FIGURE_SPACE: &str = "\u{2007}";
        let width = |cell: &GridCell| cell.annotation.chars().count();
        for column in 1..self.columns.len() {
            let max_width = self
                .rows
                .iter()
                .map(|row| width(&row[column]))
                .max()
                .unwrap_or(0);
            for cell in self.rows.iter_mut().map(|row| &mut row[column]) {
                cell.annotation += &FIGURE_SPACE.repeat(max_width - width(cell));
            }
        }
    }

    /// Converts command-line headers, such as `not_ranked`, to display text.
    pub(super) fn with_readable_headers(mut self) -> Self {
        for (heading, _) in &mut self.columns {
            *heading = match &**heading {
                "map" => "MAP".into(),
                term if ["acc@", "wef", "pred_"]
                    .iter()
                    .any(|prefix| term.starts_with(prefix))
                    || term == "p" =>
                {
                    term.replace('_', " ")
                }
                words => {
                    let mut words = words.replace('_', " ").replace("flex", "FLEX");
                    words.get_mut(..1).map(str::make_ascii_uppercase);
                    words
                }
            };
        }
        self
    }
}
