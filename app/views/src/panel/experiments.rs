//! The papers' other experiments, and the check of supplied ranks.

use faultlens_core::chart::ChartRegion;
use faultlens_core::format::name;
use faultlens_core::study::{
    self, FaultName, Granularity, REFERENCE_MATRIX, Series, Study, TOTAL_LABEL,
};
use faultlens_core::table::Table;
use faultlens_core::technique::TechniqueAvailability;
use faultlens_core::technique::{SUPPLIED_PREFIX, TechniqueCategory};
use faultlens_core::{Candidates, Error, Level, Progress, Query, Result};

use super::context::{PanelContext, build_unavailable_error, format_result_key};
use super::fault_ranks::{self, build_evaluation, with_display_names};
use super::sampling::{build_model_control, get_selected_model};
use super::{Block, Control, Grid, GridCell};
use crate::chart_view::ChartView;

const DEFAULT_FORMULA: &str = "flex-ochiai";

fn build_experiment_control() -> Control {
    let options = [
        ("granularity", "Test granularity"),
        ("earlier", "Earlier versions"),
        ("flex", "FLEX's ablations"),
        ("supplied", "Supplied and computed ranks"),
    ];
    Control::new_select("Experiment", "experiment", options[0].0, &options)
}

fn build_formula_control(techniques: &[TechniqueAvailability]) -> Control {
    let formulas: Vec<_> = techniques
        .iter()
        .filter(|technique| technique.category == TechniqueCategory::Flex)
        .cloned()
        .collect();
    Control::for_technique("Formula", "formula", DEFAULT_FORMULA, &formulas)
}

pub(super) fn build_controls(context: &mut PanelContext) -> Result<Vec<Control>> {
    let (level, line) = (
        Control::for_level(Level::Function),
        Control::for_level(Level::Line),
    );
    let extra_controls = match &*build_experiment_control().get_value(context.route) {
        "granularity" => vec![build_model_control(
            &context.list_techniques(Level::Function)?,
        )],
        "earlier" => vec![
            build_model_control(&context.list_techniques(level.parse_value(context.route)?)?),
            level,
        ],
        "flex" => [
            build_formula_control(&context.list_techniques(line.parse_value(context.route)?)?),
            line,
        ]
        .into_iter()
        .chain(context.build_project_control()?)
        .collect(),
        _ => {
            return Ok(vec![
                build_experiment_control(),
                level,
                Control::for_candidates(Candidates::Own),
                context.build_seed_control(),
            ]);
        }
    };
    Ok([build_experiment_control()]
        .into_iter()
        .chain(extra_controls)
        .filter(|control| !control.options.is_empty())
        .collect())
}

pub(super) fn build_blocks(context: &mut PanelContext) -> Result<Vec<Block>> {
    match &*build_experiment_control().get_value(context.route) {
        "granularity" => build_granularity_blocks(context),
        "earlier" => build_earlier_blocks(context),
        "flex" => build_flex_blocks(context),
        _ => build_supplied_blocks(context),
    }
}

fn with_selected_model(context: &mut PanelContext, query: Query) -> Result<Query> {
    let technique = get_selected_model(&context.list_techniques(query.level)?, context.route)?.id;
    Ok(Query { technique, ..query })
}

type TableBuilder = fn(&Study, &Query, &dyn Progress) -> Result<Table>;

fn get_or_build_table(
    context: &mut PanelContext,
    kind: &str,
    query: &Query,
    build_table: TableBuilder,
) -> Result<Table> {
    context
        .session
        .get_or_resume(&format_result_key(kind, query), |session, progress| {
            build_table(&*session.load_study()?, query, progress)
        })
}

/// A grid of a `table` whose first columns are project and fault. Each fault links to its ranking
/// under `query`. `get_technique_id` returns a row's technique, or `None` if no view shows that
/// ranking.
fn build_fault_grid<'a>(
    context: &mut PanelContext,
    name: &str,
    table: Table,
    query: &Query,
    get_technique_id: &dyn Fn(&[GridCell]) -> Option<&'a str>,
) -> Block {
    let grid = Grid::new(name, table, context.route, &mut |_, cells| {
        let fault = FaultName {
            project: cells[0].text.clone(),
            fault: cells[1].text.clone(),
        };
        cells[1].link =
            get_technique_id(cells).and_then(|id| context.build_fault_link(&fault, query, &[id]));
    });
    Block::Grid(grid.with_readable_headers())
}

fn build_granularity_blocks(context: &mut PanelContext) -> Result<Vec<Block>> {
    let query = Query {
        level: Level::Function,
        ..context.build_query(Level::Function, Candidates::Own)?
    };
    let query = &with_selected_model(context, query)?;
    let granularity: Granularity = context.session.get_or_resume(
        &format_result_key("granularity", query),
        |session, progress| study::measure_granularity(&*session.load_study()?, query, progress),
    )?;
    let links: Vec<_> = granularity
        .faults
        .iter()
        .map(|fault| {
            (
                fault.fault.to_string(),
                context.build_fault_link(&fault.fault, query, &[&query.technique]),
            )
        })
        .collect();
    let charts = granularity.to_box_plots().map(|boxes| {
        let names: Vec<_> = boxes
            .groups
            .iter()
            .flat_map(|group| &group.values)
            .map(|value| &value.0)
            .collect();
        let get_link = |region: &ChartRegion| match region.items[..] {
            [item] => links.iter().find(|link| link.0 == *names[item])?.1.clone(),
            _ => None,
        };
        ChartView::new(boxes.to_chart(), &get_link)
    });
    let text = "A failing test that kills mutants in few functions narrows down the fault's location. If this explains the better ranks, the second chart's boxes are further left than the first's. A box spans the middle half of the faults, around their median.";
    let grid = Grid::new(
        "granularity",
        granularity.to_table(),
        context.route,
        &mut |_, _| {},
    );
    Ok(vec![
        Block::Text(text.into()),
        Block::Charts(charts.into()),
        Block::Grid(grid.with_readable_headers()),
    ])
}

fn build_earlier_blocks(context: &mut PanelContext) -> Result<Vec<Block>> {
    let query = &with_selected_model(
        context,
        context.build_query(Level::Function, Candidates::Own)?,
    )?;
    let table = get_or_build_table(
        context,
        "earlier",
        query,
        faultlens_core::presentation::build_earlier_versions_table,
    )?;
    let text = "Each fault, ranked with its own kill matrix and with those of earlier versions. An unchanged rank means that the older matrix was still good enough.";
    Ok(vec![
        Block::Text(text.into()),
        build_fault_grid(context, "earlier-versions", table, query, &|row| {
            (row[2].text == REFERENCE_MATRIX).then_some(&query.technique)
        }),
    ])
}

fn build_flex_blocks(context: &mut PanelContext) -> Result<Vec<Block>> {
    let (query, project) = (
        context.build_query(Level::Line, Candidates::Own)?,
        context.get_selected_project()?,
    );
    let technique =
        build_formula_control(&context.list_techniques(query.level)?).get_value(context.route);
    let query = &Query { technique, ..query };
    let full_table = get_or_build_table(
        context,
        "ablations",
        query,
        faultlens_core::presentation::build_flex_ablation_table,
    )?;
    let mut table = full_table.clone();
    let has_project = table.rows.iter().any(|row| row[1] == (*project).into());
    table
        .rows
        .retain(|row| row[1] == if has_project { &project } else { TOTAL_LABEL }.into());
    let mut ablations = Grid::new("flex-ablations", table, context.route, &mut |_, _| {});
    ablations.export = full_table;
    let overhead = get_or_build_table(
        context,
        "overhead",
        query,
        faultlens_core::presentation::build_flex_overhead_table,
    )?;
    let overhead = Grid::new("flex-overhead", overhead, context.route, &mut |_, _| {});
    let text = "FLEX with one setting changed at a time, recomputed from the recorded variants. Vanilla is the formula alone, and a lower sum of ranks is better.";
    Ok(vec![
        Block::Text(text.into()),
        Block::Grid(ablations.with_readable_headers()),
        Block::Grid(overhead.with_readable_headers()),
    ])
}

fn build_supplied_blocks(context: &mut PanelContext) -> Result<Vec<Block>> {
    let query = &context.build_query(
        Level::Function,
        Control::for_candidates(Candidates::Own).parse_value(context.route)?,
    )?;
    let techniques = context.list_techniques(query.level)?;
    let (supplied_techniques, builtin_techniques): (Vec<_>, Vec<_>) = techniques
        .iter()
        .partition(|technique| technique.category == TechniqueCategory::Supplied);
    if supplied_techniques.is_empty() {
        return Err(Error::Unavailable(format!(
            "the study has no {} at {} level. Put one next to its project directories, with the columns `project,fault,technique,rank`",
            name::RANKS,
            query.level
        )));
    }
    let (mut series, mut blocks) = (Vec::new(), Vec::new());
    for supplied in supplied_techniques {
        let bare_id = supplied.id.trim_start_matches(SUPPLIED_PREFIX);
        let is_same = |technique: &&&TechniqueAvailability| {
            [&technique.id, &technique.name]
                .iter()
                .any(|name| name.eq_ignore_ascii_case(bare_id))
        };
        match builtin_techniques.iter().find(is_same) {
            Some(computed) if computed.unavailable_reason.is_none() => {
                let mut supplied_series =
                    fault_ranks::compute_series(context, supplied, query, None, &mut |_, _| {})?;
                supplied_series.id = format!("{SUPPLIED_PREFIX}{}", computed.name);
                let on_partial = &mut |context: &mut PanelContext, partial: &Series| {
                    context.send_partial(vec![fault_ranks::build_progress_heading(partial)])
                };
                series.extend([
                    fault_ranks::compute_series(
                        context,
                        computed,
                        query,
                        Some(&supplied_series),
                        on_partial,
                    )?,
                    supplied_series,
                ]);
            }
            Some(computed) => blocks.push(Block::Unavailable(
                build_unavailable_error(&techniques, &[&computed.id], "").to_string(),
            )),
            None if builtin_techniques.is_empty() => {
                return Err(Error::Unavailable("checking ranks needs the study's cases, in `<project>/<fault>/` directories next to ranks.csv".into()));
            }
            None => blocks.push(Block::Text(format!(
                "Faultlens has no technique called “{bare_id}” to check those ranks against."
            ))),
        }
    }
    if !series.is_empty() {
        let mut table = with_display_names(build_evaluation(query, series)).to_disagreement_table();
        if table.rows.is_empty() {
            table.title =
                "Every supplied rank that could be checked equals the computed rank".into();
        }
        blocks.insert(
            0,
            build_fault_grid(context, "disagreements", table, query, &|row| {
                Some(
                    &builtin_techniques
                        .iter()
                        .find(|technique| technique.name == row[2].text)?
                        .id,
                )
            }),
        );
    }
    Ok(blocks)
}
