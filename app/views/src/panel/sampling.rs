//! A SIMFL model's effectiveness on samples of the mutants.

use faultlens_core::checkpoint::load_or_compute;
use faultlens_core::study::{
    SamplingExperiment, SamplingPlan, SamplingPoint, SamplingResults, format_project_label,
    group_by_project,
};
use faultlens_core::table::Table;
use faultlens_core::technique::TechniqueAvailability;
use faultlens_core::technique::TechniqueCategory;
use faultlens_core::text::format_count;
use faultlens_core::{Candidates, Error, Level, Progress, Query, Result};
use serde::{Deserialize, Serialize};

use super::context::{PanelContext, build_unavailable_error, format_result_key};
use super::fault_ranks::FaultProgress;
use super::{Block, Control, Grid};
use crate::chart_view::ChartView;
use crate::{Route, to_json};

/// The model that the SIMFL paper's sampling studies use.
const DEFAULT_MODEL: &str = "pm-add-f";

/// The displayed part of a [`SamplingResults`], about a thousandth of its size.
#[derive(Serialize, Deserialize)]
pub(super) struct SamplingSummary {
    /// Each project and the total, with its count of faults.
    groups: Vec<(String, usize, Vec<SamplingPoint>)>,
    only_project: Option<String>,
    table: Table,
    repeats: u32,
    /// The element whose rank is plotted if the fault is unknown.
    #[serde(rename = "follows")]
    pub tracked_element: Option<String>,
}

impl SamplingSummary {
    pub fn new(sampling: &SamplingResults) -> Self {
        let groups = group_by_project(&sampling.faults, |samples| &samples.fault).into_iter();
        let tracked_element = sampling
            .faults
            .first()
            .and_then(|samples| samples.tracked_element.as_ref());
        Self {
            only_project: (groups.len() == 1)
                .then(|| format_project_label(&sampling.faults[0].fault.project)),
            groups: groups
                .map(|(name, faults)| (name, faults.len(), sampling.compute_points(faults)))
                .collect(),
            table: sampling.to_table(),
            repeats: sampling.plan.repeats,
            tracked_element: tracked_element.map(ToString::to_string),
        }
    }

    fn find_group(&self, project: &str) -> Option<&(String, usize, Vec<SamplingPoint>)> {
        // Faults of one project have only their total.
        let is_match =
            |name: &str| name == project || self.only_project.as_deref() == Some(project);
        self.groups.iter().find(|group| is_match(&group.0))
    }

    pub fn build_blocks(&self, project: &str, route: &Route) -> Vec<Block> {
        let Some((project, fault_count, points)) = self.find_group(project) else {
            return Vec::new();
        };
        let charts = SamplingPoint::to_charts(points, *fault_count, self.repeats).into_iter();
        let mut table = self.table.clone();
        let column = table.columns.iter().position(|name| name == "project");
        table
            .rows
            .retain(|row| column.is_none_or(|index| row[index] == (**project).into()));
        let mut grid = Grid::new("sampling", table, route, &mut |_, _| {}).with_readable_headers();
        grid.export = self.table.clone();
        vec![
            Block::Charts(
                charts
                    .map(|chart| ChartView::new(chart, &|_| None))
                    .collect(),
            ),
            Block::Grid(grid),
        ]
    }
}

pub(super) fn build_model_control(techniques: &[TechniqueAvailability]) -> Control {
    let models: Vec<_> = techniques
        .iter()
        .filter(|technique| technique.category == TechniqueCategory::Simfl)
        .cloned()
        .collect();
    Control::for_technique("Model", "model", DEFAULT_MODEL, &models)
}

/// The selected model, or an error that names its missing input.
pub(super) fn get_selected_model(
    techniques: &[TechniqueAvailability],
    route: &Route,
) -> Result<TechniqueAvailability> {
    let id = build_model_control(techniques).get_value(route);
    let found = techniques
        .iter()
        .find(|technique| technique.id == id && technique.unavailable_reason.is_none())
        .cloned();
    let fallback = "this needs cases with a kill-matrix.csv; `faultlens mutate` makes one";
    found.ok_or_else(|| build_unavailable_error(techniques, &[DEFAULT_MODEL], fallback))
}

pub(super) fn build_plan_controls() -> [Control; 3] {
    let SamplingPlan {
        rates,
        per_function,
        repeats,
    } = SamplingPlan::default();
    [
        Control::new_number_input("Rates", "rates", &rates),
        Control::new_number_input("Per function", "per-function", &per_function),
        Control::new_number_input("Repeats", "repeats", &[repeats]),
    ]
}

pub(super) fn parse_plan(route: &Route) -> Result<SamplingPlan> {
    let [rates, per_function, repeats] = build_plan_controls();
    Ok(SamplingPlan {
        rates: rates.parse_values(route)?,
        per_function: per_function.parse_values(route)?,
        repeats: repeats.parse_value(route)?,
    })
}

pub(super) fn build_controls(context: &mut PanelContext) -> Result<Vec<Control>> {
    let level = Control::for_level(Level::Function);
    let model = build_model_control(&context.list_techniques(level.parse_value(context.route)?)?);
    if model.options.is_empty() {
        return Ok(Vec::new());
    }
    let controls = [model, level]
        .into_iter()
        .chain(context.build_project_control()?)
        .chain(build_plan_controls());
    Ok(controls.chain([context.build_seed_control()]).collect())
}

pub(super) fn build_blocks(context: &mut PanelContext) -> Result<Vec<Block>> {
    let (query, project) = (
        context.build_query(Level::Function, Candidates::Own)?,
        context.get_selected_project()?,
    );
    let model = get_selected_model(&context.list_techniques(query.level)?, context.route)?;
    let (query, plan) = (
        Query {
            technique: model.id,
            ..query
        },
        parse_plan(context.route)?,
    );
    let render_summary = |context: &PanelContext, summary: &SamplingSummary| {
        let faults = format_count(
            summary.find_group(&project).map_or(0, |group| group.1),
            "fault",
        );
        let text = format!(
            "{} on {faults}, with only some of the mutants. Uniform sampling keeps a fraction of all mutants. Stratified sampling keeps up to a fixed number per function.",
            model.name
        );
        [
            vec![Block::Text(text)],
            summary.build_blocks(&project, context.route),
        ]
        .concat()
    };

    let key = format_result_key(&format!("sampling {}", to_json(&plan)), &query);
    if let Some(summary) = context.session.load_result(&key)? {
        return Ok(render_summary(context, &summary));
    }
    let computation = context.session.start_resumable(&key)?;
    let result = sample_study(
        context,
        &query,
        &plan,
        computation.progress(),
        &render_summary,
    );
    let summary = context.session.finish_resumable(computation, result)?;
    context.session.persist_result(&key, &summary)?;
    Ok(render_summary(context, &summary))
}

/// Samples one fault at a time, and sends partial responses built by `render_summary`.
fn sample_study(
    context: &mut PanelContext,
    query: &Query,
    plan: &SamplingPlan,
    progress: &dyn Progress,
    render_summary: &dyn Fn(&PanelContext, &SamplingSummary) -> Vec<Block>,
) -> Result<SamplingSummary> {
    let study = context.load_study()?;
    let sampler = SamplingExperiment::new(&study, query, plan, progress)?;
    let (mut sampling, total) = (sampler.create_empty_results(), study.faults.len());
    let mut last_error = Error::Unavailable("the study has no cases".into());
    for (done, fault) in study.faults.iter().enumerate() {
        let fault_progress = FaultProgress {
            inner: progress,
            stage: "Sampling",
            done,
            total,
        };
        fault_progress.report(fault_progress.stage, done, total)?;
        let sample = || sampler.sample_fault(done, fault, &fault_progress);
        match load_or_compute(progress, &format!("fault {done}"), sample) {
            Ok(samples) => sampling.faults.push(samples),
            Err(error) if error.is_unavailable() => last_error = error,
            Err(error) => return Err(error),
        }
        if context.is_partial_due() && sampling.faults.len() > 1 {
            let heading = Block::Heading(format!("So far: {} of {total} cases", done + 1));
            context.send_partial(
                [
                    vec![heading],
                    render_summary(context, &SamplingSummary::new(&sampling)),
                ]
                .concat(),
            );
        }
    }
    if sampling.faults.is_empty() {
        return Err(last_error);
    }
    Ok(SamplingSummary::new(&sampling))
}
