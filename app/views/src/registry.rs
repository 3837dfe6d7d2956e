//! The list of views.

use faultlens_core::Result;

use crate::open::WorkspaceOverview;
use crate::{Route, Session, panel, rank_table, source};

/// In the order of their tabs, within each scope. The first of a scope is its default.
pub const VIEWS: &[View] = &[
    View {
        id: "effectiveness",
        title: "Effectiveness",
        scope: Scope::Study,
        prepare: panel::prepare_study,
    },
    View {
        id: "scatter",
        title: "Scatter",
        scope: Scope::Study,
        prepare: panel::prepare,
    },
    View {
        id: "sampling",
        title: "Sampling",
        scope: Scope::Study,
        prepare: panel::prepare,
    },
    View {
        id: "experiments",
        title: "Experiments",
        scope: Scope::Study,
        prepare: panel::prepare,
    },
    View {
        id: "cases",
        title: "Cases",
        scope: Scope::Study,
        prepare: panel::prepare,
    },
    View {
        id: "rank",
        title: "Ranking",
        scope: Scope::Case,
        prepare: rank_table::prepare,
    },
    View {
        id: "why",
        title: "Why here?",
        scope: Scope::Case,
        prepare: rank_table::prepare,
    },
    View {
        id: "source",
        title: "Source",
        scope: Scope::Case,
        prepare: source::prepare,
    },
    View {
        id: "matrix",
        title: "Kill matrix",
        scope: Scope::Case,
        prepare: rank_table::prepare,
    },
    View {
        id: "flex",
        title: "FLEX",
        scope: Scope::Case,
        prepare: prepare_nothing,
    },
    View {
        id: "charts",
        title: "Charts",
        scope: Scope::Case,
        prepare: panel::prepare,
    },
    View {
        id: "classroom",
        title: "Classroom",
        scope: Scope::Always,
        prepare: prepare_nothing,
    },
];

pub const HOME: &str = "home";

pub struct View {
    /// The view's name in the route.
    pub id: &'static str,
    pub title: &'static str,
    pub scope: Scope,
    /// Computes and persists the view's initial results, for a report to embed.
    pub prepare: fn(&mut Session, &Route) -> Result<()>,
}

/// What must be open for a view to be available.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scope {
    Study,
    Case,
    Always,
}

/// The `prepare` of a view that has no slow results.
fn prepare_nothing(_: &mut Session, _: &Route) -> Result<()> {
    Ok(())
}

impl View {
    pub fn find(id: &str) -> Option<&'static Self> {
        VIEWS.iter().find(|view| view.id == id)
    }

    pub fn list_available(overview: Option<&WorkspaceOverview>) -> Vec<&'static Self> {
        let scopes = [
            (
                Scope::Study,
                overview.is_some_and(|overview| overview.is_study),
            ),
            (
                Scope::Case,
                overview.is_some_and(|overview| !overview.cases.is_empty()),
            ),
            (Scope::Always, true),
        ];
        let scopes = scopes.into_iter().filter(|scope| scope.1);
        scopes
            .flat_map(|(scope, _)| VIEWS.iter().filter(move |view| view.scope == scope))
            .collect()
    }

    /// The view that `route` names or, if that is unavailable, the default for the open workspace.
    pub fn select(route: &Route, overview: Option<&WorkspaceOverview>) -> &'static Self {
        static HOME_VIEW: View = View {
            id: HOME,
            title: "Home",
            scope: Scope::Always,
            prepare: prepare_nothing,
        };
        let available = Self::list_available(overview);
        let requested = available.iter().find(|view| view.id == route.view);
        let default = available
            .first()
            .filter(|view| view.scope != Scope::Always && route.view != HOME);
        requested.or(default).copied().unwrap_or(&HOME_VIEW)
    }
}
