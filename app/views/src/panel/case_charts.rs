//! One case's charts: its elements under two techniques, and its ranking on samples of the mutants.

use faultlens_core::analysis::RankingEntry;
use faultlens_core::chart::{RankPair, Scatter};
use faultlens_core::study::{Fault, FaultName, Study, TOTAL_LABEL, run_sampling};
use faultlens_core::technique::TechniqueAvailability;
use faultlens_core::text::format_count;
use faultlens_core::{Candidates, Query, Ranking, Result};

use super::context::{PanelContext, RenderTarget};
use super::fault_ranks::estimate_cost;
use super::sampling::{self, SamplingSummary};
use super::scatter::{AxisTechniques, build_charts_and_list};
use super::{Block, Control, recover_unavailable};
use crate::{RankingParams, Route, param, to_json};

/// Above this many mutants, a classifier on all tests trains too slowly to be a default.
const MAX_AUTO_TRAINING_MUTANTS: usize = 10_000;

fn build_params(context: &mut PanelContext, candidates: Candidates) -> Result<RankingParams> {
    let mut params = RankingParams::from_route(context.route).with_technique("");
    params.case = Some(
        context
            .session
            .find_case_directory(params.case.as_deref())?,
    );
    params.settings.candidates = candidates;
    Ok(params)
}

fn list_techniques(
    context: &mut PanelContext,
) -> Result<(Vec<TechniqueAvailability>, AxisTechniques)> {
    let params = build_params(context, Candidates::Own)?;
    let analysis = context.session.load_analysis(params.case.as_deref())?;
    let techniques = analysis.list_techniques(&context.session.build_query(&params)?);
    let mutant_count = analysis
        .case()
        .kills
        .as_ref()
        .map_or(0, |kills| kills.mutants.len());
    let is_too_slow = |technique: &TechniqueAvailability| {
        mutant_count > MAX_AUTO_TRAINING_MUTANTS
            && technique.id.ends_with("-fp")
            && estimate_cost(technique) > 0
    };
    Ok((
        techniques.clone(),
        AxisTechniques::new(techniques, &is_too_slow),
    ))
}

pub(super) fn build_controls(context: &mut PanelContext) -> Result<Vec<Control>> {
    let (techniques, axes) = list_techniques(context)?;
    let model = Control {
        label: "Sampled model".into(),
        ..sampling::build_model_control(&techniques)
    };
    let other_controls = [Control::for_candidates(Candidates::Common), model];
    Ok(axes
        .controls
        .into_iter()
        .chain(other_controls)
        .chain(sampling::build_plan_controls())
        .filter(|control| !control.default.is_empty())
        .collect())
}

pub(super) fn build_blocks(context: &mut PanelContext) -> Result<Vec<Block>> {
    let (techniques, axes) = list_techniques(context)?;
    let mut blocks = recover_unavailable(build_scatter_blocks(context, &axes))?;
    let element_grid = blocks.pop_if(|block| matches!(block, Block::Grid(_)));
    let mut on_start = |context: &mut PanelContext| context.send_partial(blocks.clone());
    let mut sampling_blocks =
        recover_unavailable(build_sampling_blocks(context, &techniques, &mut on_start))?;
    let sampling_grid = sampling_blocks.pop_if(|block| matches!(block, Block::Grid(_)));
    blocks.push(Block::Heading("With fewer mutants".into()));
    Ok(blocks
        .into_iter()
        .chain(sampling_blocks)
        .chain(element_grid)
        .chain(sampling_grid)
        .collect())
}

fn build_scatter_blocks(context: &mut PanelContext, axes: &AxisTechniques) -> Result<Vec<Block>> {
    let candidates = Control::for_candidates(Candidates::Common).parse_value(context.route)?;
    let params = build_params(context, candidates)?;
    let [x, y] = axes
        .get_selected(context.route)?
        .map(|technique| params.with_technique(&technique.id));
    if context.target == RenderTarget::Report {
        [&x, &y]
            .into_iter()
            .try_for_each(|params| context.session.persist_ranking(params))?;
    }
    let (x, y) = (
        context.session.get_ranking(&x)?,
        context.session.get_ranking(&y)?,
    );

    let ranks = |ranking: &Ranking| {
        let mut ranks = vec![None; ranking.elements.len()];
        ranking
            .entries
            .iter()
            .for_each(|entry| ranks[entry.element.index()] = Some(entry.rank));
        ranks
    };
    let (x_ranks, y_ranks) = (ranks(&x), ranks(&y));
    let only_y = y
        .entries
        .iter()
        .filter(|entry| x_ranks[entry.element.index()].is_none());
    let entries: Vec<&RankingEntry> = x.entries.iter().chain(only_y).collect();
    let pair = |entry: &&RankingEntry| RankPair {
        name: x.elements[entry.element].to_string(),
        x: x_ranks[entry.element.index()],
        y: y_ranks[entry.element.index()],
        is_faulty: x.is_faulty(entry.element),
    };
    let element_noun = params.level.word();
    let scatter = Scatter {
        x_name: x.name.clone(),
        y_name: y.name.clone(),
        noun: element_noun.into(),
        pairs: entries.iter().map(pair).collect(),
    };
    let link = |item: usize| {
        let ranking = if item < x.entries.len() { &x } else { &y };
        let link = Route::default()
            .with_view("why")
            .with(param::TECHNIQUE, &ranking.technique)
            .with_settings(|settings| *settings = params.settings.clone())
            .with_reset(&[param::SETTINGS]);
        Some(link.with_focus(&x.elements[entries[item].element]))
    };
    let (charts, element_grid) = build_charts_and_list(&scatter, context.route, &link);

    let [x_count, y_count] =
        [&x, &y].map(|ranking| format_count(ranking.entries.len(), element_noun));
    let description = match candidates {
        Candidates::Common => format!(
            "Both rank the same {x_count}: those of the files that all the case's inputs cover."
        ),
        Candidates::Own => format!(
            "{} ranks the {x_count} that it can score, and {} {y_count}.",
            x.name, y.name
        ),
    };
    let description = Block::Text(format!("{description} A tie takes its worst rank."));
    Ok(axes
        .describe_fallback(context.route)
        .into_iter()
        .chain([description, charts, Block::Grid(element_grid)])
        .collect())
}

fn build_sampling_blocks(
    context: &mut PanelContext,
    techniques: &[TechniqueAvailability],
    on_start: &mut dyn FnMut(&mut PanelContext),
) -> Result<Vec<Block>> {
    let (model, plan) = (
        sampling::get_selected_model(techniques, context.route)?,
        sampling::parse_plan(context.route)?,
    );
    let params = build_params(context, Candidates::Own)?.with_technique(&model.id);
    let key = format!("case sampling {} {}", to_json(&params), to_json(&plan));
    if !context.session.has_result(&key) {
        on_start(context);
    }
    let summary: SamplingSummary = context.session.get_or_resume(&key, |session, progress| {
        let directory = params.case.as_deref().unwrap_or_default();
        let (project, fault) = directory.rsplit_once('/').unwrap_or(("", directory));
        let name = FaultName {
            project: project.into(),
            fault: fault.into(),
        };
        let case = session.load_analysis(Some(directory))?.case().clone();
        let study = Study {
            faults: vec![Fault::new(name, case).into()],
            supplied: Vec::new(),
        };
        let query: Query = session.build_query(&params)?;
        Ok(SamplingSummary::new(&run_sampling(
            &study, &query, &plan, progress,
        )?))
    })?;
    let tracked_element = match &summary.tracked_element {
        Some(first) => format!("{first}, the element that it ranks first with all mutants"),
        None => "the known fault".into(),
    };
    let text = format!(
        "The charts show, for samples of the mutants, how {} ranks {tracked_element}.",
        model.name
    );
    Ok([
        vec![Block::Text(text)],
        summary.build_blocks(TOTAL_LABEL, context.route),
    ]
    .concat())
}
