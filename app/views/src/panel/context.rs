//! The context of a panel: the session, the route and the open study.

use std::sync::Arc;

use faultlens_core::study::{FaultName, Study, TOTAL_LABEL, format_project_label};
use faultlens_core::technique;
use faultlens_core::technique::TechniqueAvailability;
use faultlens_core::{Candidates, Error, Level, Query, Result, Settings};

use super::{Block, Control};
use crate::layout::parse_fault_name;
use crate::rank_table::{COMPARED_TECHNIQUE, SORT};
use crate::{Route, Session, param, to_json};

/// The minimum milliseconds between two partial responses.
const PARTIAL_INTERVAL_MS: f64 = 500.0;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum RenderTarget {
    View,
    Export,
    Report,
}

pub(super) struct PanelContext<'a> {
    pub session: &'a mut Session,
    pub route: &'a Route,
    pub target: RenderTarget,
    /// Error messages for the invalid values in this view's controls.
    pub validation_errors: Vec<String>,
    last_partial_ms: f64,
}

impl<'a> PanelContext<'a> {
    pub fn new(session: &'a mut Session, route: &'a Route) -> Self {
        let last_partial_ms = session.now_ms();
        Self {
            session,
            route,
            target: RenderTarget::View,
            validation_errors: Vec::new(),
            last_partial_ms,
        }
    }

    pub fn load_study(&mut self) -> Result<Arc<Study>> {
        self.session.load_study()
    }

    pub fn build_seed_control(&self) -> Control {
        Control::for_seed(self.route)
    }

    /// A query with the route's settings and no technique. `level` is the default level.
    pub fn build_query(&self, level: Level, candidates: Candidates) -> Result<Query> {
        let settings = Settings {
            seed: self.build_seed_control().parse_value(self.route)?,
            candidates,
            ..self.route.get_settings()
        };
        Ok(Query {
            level: Control::for_level(level).parse_value(self.route)?,
            settings,
            ..Query::of("")
        })
    }

    /// The query for comparing techniques. It defaults to common candidates, which a fair
    /// comparison needs.
    pub fn build_comparison_query(&self) -> Result<Query> {
        self.build_query(
            Level::Function,
            Control::for_candidates(Candidates::Common).parse_value(self.route)?,
        )
    }

    pub fn list_techniques(&mut self, level: Level) -> Result<Vec<TechniqueAvailability>> {
        let settings = Settings {
            candidates: Candidates::Own,
            ..self.route.get_settings()
        };
        let query = Query {
            level,
            settings,
            ..Query::of("")
        };
        self.session
            .get_or_resume(&format_result_key("offers", &query), |session, progress| {
                session.load_study()?.list_techniques(&query, progress)
            })
    }

    /// `None` for a study of one project.
    pub fn build_project_control(&mut self) -> Result<Option<Control>> {
        let study = self.load_study()?;
        let names = study.faults.iter().map(|fault| &fault.name);
        let names = names.chain(study.supplied.iter().map(|row| &row.fault));
        let mut options = Vec::new();
        for option in names
            .map(|name| (&*name.project, &*name.project))
            .filter(|option| !option.0.is_empty())
        {
            if let Err(index) = options.binary_search(&option) {
                options.insert(index, option);
            }
        }
        // The empty value and the option group keep this choice apart from any project's name.
        options.insert(0, ("", "All"));
        let mut control = Control::new_select("Project", "project", "", &options);
        for option in &mut control.options[1..] {
            option.group = "Projects".into();
        }
        Ok((options.len() > 2).then_some(control))
    }

    /// The group label of the chosen project, or [`TOTAL_LABEL`].
    pub fn get_selected_project(&mut self) -> Result<String> {
        let project = self
            .build_project_control()?
            .map(|control| control.get_value(self.route));
        Ok(match project.as_deref() {
            None | Some("") => TOTAL_LABEL.into(),
            Some(project) => format_project_label(project),
        })
    }

    /// A link to the ranking that the study evaluated for `fault`: the case's own failing tests,
    /// `query`'s level and settings, and the held-out model. The first of `technique_ids` ranks,
    /// and the others are compared with it. `None` if the fault is only in ranks.csv.
    pub fn build_fault_link(
        &mut self,
        fault: &FaultName,
        query: &Query,
        technique_ids: &[&str],
    ) -> Option<Route> {
        let cases = self.session.list_cases();
        let case_index = cases
            .binary_search_by_key(fault, |case| parse_fault_name(case))
            .ok()?;
        let is_held_out = technique::list_builtin().iter().any(|technique| {
            technique.category().learns_from_faults() && technique_ids.contains(&&*technique.id())
        });
        let mut ids = technique_ids.iter().map(|&id| id.to_owned());
        let link = Route::default()
            .with_view("rank")
            .with(param::CASE, &cases[case_index])
            .with(param::LEVEL, query.level.word())
            .with_settings(|settings| *settings = query.settings.clone())
            .with_all(param::TECHNIQUE, Vec::from_iter(ids.next()))
            .with_all(COMPARED_TECHNIQUE, ids.collect())
            .with_all(
                param::HELD_OUT,
                Vec::from_iter(is_held_out.then(|| "true".into())),
            )
            .with_reset(&param::CASE_SPECIFIC)
            .with_reset(&[
                param::SETTINGS,
                param::TECHNIQUE,
                param::HELD_OUT,
                COMPARED_TECHNIQUE,
                SORT,
            ]);
        Some(link)
    }

    /// Whether [`PARTIAL_INTERVAL_MS`] has passed since the last partial response.
    pub fn is_partial_due(&self) -> bool {
        self.session.now_ms() - self.last_partial_ms >= PARTIAL_INTERVAL_MS
    }

    /// Sends `blocks` as a partial response, if the target is a view.
    pub fn send_partial(&mut self, blocks: Vec<Block>) {
        if self.target == RenderTarget::View {
            self.session.send_partial(&self.prepend_notices(blocks));
        }
        self.last_partial_ms = self.session.now_ms();
    }

    /// Whether a setting that no panel has a control for differs from its default.
    pub fn has_hidden_settings(&self) -> bool {
        let hidden_settings = Settings {
            seed: 0,
            candidates: Candidates::Own,
            ..self.route.get_settings()
        };
        hidden_settings != Settings::default()
    }

    /// Prepends the validation errors to `blocks`, and a notice if settings from another view
    /// affect the results.
    pub fn prepend_notices(&self, mut blocks: Vec<Block>) -> Vec<Block> {
        blocks.splice(
            0..0,
            self.validation_errors.iter().cloned().map(Block::Error),
        );
        if self.has_hidden_settings() {
            let text = "The settings that were changed in a case's views apply here too.";
            let reset = Route::default().with_reset(&[param::SETTINGS]);
            blocks.insert(
                0,
                Block::TextWithLink(text.into(), "Use the defaults".into(), reset),
            );
        }
        blocks
    }
}

/// The key of a persisted result. Changing its format invalidates stored results.
pub(super) fn format_result_key(kind: &str, query: &Query) -> String {
    let Query {
        technique,
        level,
        settings,
        ..
    } = query;
    format!("{kind} {technique} {level} {}", to_json(settings))
}

/// An error that says why the techniques `ids` are unavailable, or `fallback` if all are available.
pub(super) fn build_unavailable_error(
    techniques: &[TechniqueAvailability],
    ids: &[&str],
    fallback: &str,
) -> Error {
    let requested = techniques
        .iter()
        .filter(|technique| ids.contains(&&*technique.id));
    let reasons = requested.filter_map(|technique| {
        Some(format!(
            "{} is unavailable: {}",
            technique.name,
            technique.unavailable_reason.as_ref()?
        ))
    });
    let reasons: Vec<_> = reasons.collect();
    Error::Unavailable(if reasons.is_empty() {
        fallback.into()
    } else {
        reasons.join(". ")
    })
}
