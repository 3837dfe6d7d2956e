//! Panels: the views of a study, and a case's charts. Each has a row of controls and a list of
//! blocks, so one component of the page renders them all.

mod case_charts;
mod cases;
mod context;
mod control;
mod effectiveness;
mod experiments;
mod fault_ranks;
mod grid;
mod sampling;
mod scatter;
mod validation;

use faultlens_core::table::TableFormat;
use faultlens_core::{Error, Result};
use serde::{Deserialize, Serialize};

use crate::chart_view::ChartView;
use crate::rank_table::format_file_name;
use crate::{Download, Request, Route, Session};
use context::{PanelContext, RenderTarget};
pub use control::{Control, ControlOption};
pub use grid::{Grid, GridCell};
use validation::remove_invalid_values;

/// The route's parameter for the selected scatter point. Its value is the name of one item at that
/// point.
pub(crate) const POINT: &str = "point";
/// The route's parameter for the page of a long table.
pub const PAGE: &str = "page";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Block {
    Heading(String),
    Text(String),
    /// A sentence, and the label and target of a link after it.
    #[serde(rename = "Linked")]
    TextWithLink(String, String, Route),
    /// Names a missing input, and the command that creates it.
    #[serde(rename = "Lack")]
    Unavailable(String),
    /// An invalid value or setting.
    #[serde(rename = "Problem")]
    Error(String),
    Charts(Vec<ChartView>),
    Grid(Grid),
}

struct Panel {
    id: &'static str,
    build_controls: fn(&mut PanelContext) -> Result<Vec<Control>>,
    build_blocks: fn(&mut PanelContext) -> Result<Vec<Block>>,
}

const PANELS: [Panel; 6] = [
    Panel {
        id: "effectiveness",
        build_controls: effectiveness::build_controls,
        build_blocks: effectiveness::build_blocks,
    },
    Panel {
        id: "scatter",
        build_controls: scatter::build_controls,
        build_blocks: scatter::build_blocks,
    },
    Panel {
        id: "sampling",
        build_controls: sampling::build_controls,
        build_blocks: sampling::build_blocks,
    },
    Panel {
        id: "experiments",
        build_controls: experiments::build_controls,
        build_blocks: experiments::build_blocks,
    },
    Panel {
        id: "cases",
        build_controls: |_| Ok(Vec::new()),
        build_blocks: cases::build_blocks,
    },
    Panel {
        id: "charts",
        build_controls: case_charts::build_controls,
        build_blocks: case_charts::build_blocks,
    },
];

fn find_panel(route: &Route) -> Result<&'static Panel> {
    let found = PANELS.iter().find(|panel| panel.id == route.view);
    found.ok_or_else(|| Error::Request(format!("there is no view `{}`", route.view)))
}

/// Requests the controls of the route's view. They are separate from its blocks, so that they
/// remain when a slow request is cancelled.
#[derive(Serialize, Deserialize)]
pub struct GetControls(pub Route);

impl Request for GetControls {
    const NAME: &str = "panel-controls";
    type Response = Vec<Control>;

    fn handle(self, session: &mut Session) -> Result<Vec<Control>> {
        (find_panel(&self.0)?.build_controls)(&mut PanelContext::new(session, &self.0))
    }
}

#[derive(Serialize, Deserialize)]
pub struct GetBlocks(pub Route);

impl Request for GetBlocks {
    const NAME: &str = "panel-blocks";
    type Response = Vec<Block>;

    fn handle(self, session: &mut Session) -> Result<Vec<Block>> {
        let ((route, rejections), panel) = (remove_invalid_values(&self.0), find_panel(&self.0)?);
        let mut context = PanelContext::new(session, &route);
        for rejection in rejections {
            let controls = (panel.build_controls)(&mut context)?;
            if controls.iter().any(|control| control.key == rejection.key) {
                context.validation_errors.push(rejection.message);
            }
        }
        let blocks = match (panel.build_blocks)(&mut context) {
            // As a block, the message comes with the link that resets those settings.
            Err(Error::Request(message)) if context.has_hidden_settings() => {
                vec![Block::Error(message)]
            }
            result => result?,
        };
        Ok(context.prepend_notices(blocks))
    }
}

/// Exports a full table, as the command line prints it.
#[derive(Serialize, Deserialize)]
pub struct ExportGrid {
    pub route: Route,
    /// The [`Grid::name`] of the table.
    pub name: String,
    pub format: TableFormat,
}

impl Request for ExportGrid {
    const NAME: &str = "panel-export";
    type Response = Download;

    fn handle(self, session: &mut Session) -> Result<Download> {
        let (route, _) = remove_invalid_values(&self.route);
        let mut context = PanelContext::new(session, &route);
        context.target = RenderTarget::Export;
        let table = (find_panel(&self.route)?.build_blocks)(&mut context)?
            .into_iter()
            .find_map(|block| match block {
                Block::Grid(grid) if grid.name == self.name => Some(grid.export),
                _ => None,
            });
        let table = table
            .ok_or_else(|| Error::Request("The current view no longer has that table.".into()))?;
        session.create_download(
            &format_file_name(&self.name, self.format),
            table.render(self.format).as_bytes(),
        )
    }
}

/// Computes and persists the results of the route's view, for a report to embed.
pub(crate) fn prepare(session: &mut Session, route: &Route) -> Result<()> {
    let (route, _) = &remove_invalid_values(route);
    let mut context = PanelContext::new(session, route);
    context.target = RenderTarget::Report;
    let panel = find_panel(route)?;
    (panel.build_controls)(&mut context)?;
    (panel.build_blocks)(&mut context).map(drop)
}

/// Like [`prepare`], for a study's default view. It also prepares the study's charts.
pub(crate) fn prepare_study(session: &mut Session, route: &Route) -> Result<()> {
    for view in [&route.view, "scatter", "sampling", "experiments"] {
        match prepare(session, &route.clone().with_view(view)) {
            // The affected view shows this error when the report is opened.
            Err(Error::Request(_)) if view != route.view => {}
            Err(error) if !error.is_unavailable() => return Err(error),
            _ => {}
        }
    }
    Ok(())
}

/// Converts an "unavailable" error to a block, so that the rest of the view is still shown.
fn recover_unavailable(blocks: Result<Vec<Block>>) -> Result<Vec<Block>> {
    match blocks {
        Err(error) if error.is_unavailable() => Ok(vec![Block::Unavailable(error.to_string())]),
        other => other,
    }
}

#[cfg(test)]
mod tests;
