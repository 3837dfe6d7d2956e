//! Two techniques against each other, with a point for each fault.

use faultlens_core::chart::{ChartRegion, Scatter};
use faultlens_core::presentation::select_default_pair;
use faultlens_core::study::{FaultRank, PairedComparison, Series};
use faultlens_core::table::{Table, Value};
use faultlens_core::technique::TechniqueAvailability;
use faultlens_core::technique::TechniqueCategory;
use faultlens_core::{Candidates, Error, Level, Query, Result};

use super::context::{PanelContext, build_unavailable_error};
use super::fault_ranks::{self, build_evaluation, build_no_faults_error, estimate_cost};
use super::{Block, Control, Grid, PAGE, POINT};
use crate::Route;
use crate::chart_view::ChartView;

const AXES: [(&str, &str); 2] = [("X axis", "x"), ("Y axis", "y")];
const DEFAULT_TECHNIQUES: [&str; 2] = ["mlp-fp", "fluccs"];

/// A link to the scatter of the techniques `x` and `y`.
pub(super) fn build_scatter_link(x: &str, y: &str) -> Route {
    Route::default()
        .with_view("scatter")
        .with(AXES[0].1, x)
        .with(AXES[1].1, y)
        .with(POINT, "")
}

/// The techniques that may be chosen for the two axes.
pub(super) struct AxisTechniques {
    techniques: Vec<TechniqueAvailability>,
    pub controls: [Control; 2],
}

impl AxisTechniques {
    /// A technique for which `is_too_slow` holds is never a default.
    pub fn new(
        techniques: Vec<TechniqueAvailability>,
        is_too_slow: &dyn Fn(&TechniqueAvailability) -> bool,
    ) -> Self {
        let available = techniques
            .iter()
            .filter(|technique| technique.unavailable_reason.is_none() && !is_too_slow(technique));
        let ids: Vec<_> = available.map(|technique| &*technique.id).collect();
        let defaults = select_default_pair(&ids).unwrap_or_default();
        let control = |axis: usize| {
            Control::for_technique(AXES[axis].0, AXES[axis].1, defaults[axis], &techniques)
        };
        Self {
            controls: [control(0), control(1)],
            techniques,
        }
    }

    pub fn get_selected(&self, route: &Route) -> Result<[&TechniqueAvailability; 2]> {
        let [x, y] = self.controls.each_ref().map(|control| {
            let id = control.get_value(route);
            self.techniques.iter().find(|technique| technique.id == id)
        });
        let fallback = "a scatter needs the ranks of two techniques at this level";
        x.zip(y)
            .map(Into::into)
            .ok_or_else(|| build_unavailable_error(&self.techniques, &DEFAULT_TECHNIQUES, fallback))
    }

    /// Explains why [`DEFAULT_TECHNIQUES`] are unavailable, if others replaced them as the
    /// defaults.
    pub fn describe_fallback(&self, route: &Route) -> Option<Block> {
        let uses_defaults = AXES.iter().all(|axis| route.get(axis.1).is_none());
        let is_supplied = self
            .get_selected(route)
            .ok()?
            .iter()
            .any(|technique| technique.category == TechniqueCategory::Supplied);
        let reason = build_unavailable_error(&self.techniques, &DEFAULT_TECHNIQUES, "").to_string();
        (uses_defaults && !is_supplied && !reason.is_empty()).then_some(Block::Unavailable(reason))
    }
}

pub(super) fn build_controls(context: &mut PanelContext) -> Result<Vec<Control>> {
    let level = Control::for_level(Level::Function);
    let techniques = context.list_techniques(level.parse_value(context.route)?)?;
    let mut controls = Vec::from(AxisTechniques::new(techniques, &|_| false).controls);
    controls.retain(|control| !control.default.is_empty());
    controls.extend([level, Control::for_candidates(Candidates::Common)]);
    controls.extend(context.build_project_control()?);
    controls.push(context.build_seed_control());
    Ok(controls)
}

pub(super) fn build_blocks(context: &mut PanelContext) -> Result<Vec<Block>> {
    let (query, project) = (
        context.build_comparison_query()?,
        context.get_selected_project()?,
    );
    let axes = AxisTechniques::new(context.list_techniques(query.level)?, &|_| false);
    let techniques = axes.get_selected(context.route)?;
    // The slower technique ranks only the faults that the faster one ranked, and sends partial
    // charts.
    let slow_axis = usize::from(estimate_cost(techniques[0]) <= estimate_cost(techniques[1]));
    let first = fault_ranks::compute_series(
        context,
        techniques[1 - slow_axis],
        &query,
        None,
        &mut |context, partial| {
            context.send_partial(vec![fault_ranks::build_progress_heading(partial)])
        },
    )?;
    let render_series = |context: &mut PanelContext, second: &Series| {
        let mut series = [first.clone(), second.clone()];
        series.rotate_left(1 - slow_axis);
        series[0]
            .fault_ranks
            .retain(|(name, _)| name.is_in_group(&project));
        let mut blocks = Vec::from_iter(axes.describe_fallback(context.route));
        blocks.extend(build_comparison_blocks(context, &series, &query));
        blocks
    };
    let second = fault_ranks::compute_series(
        context,
        techniques[slow_axis],
        &query,
        Some(&first),
        &mut |context, partial| {
            let mut blocks = render_series(context, partial);
            blocks.insert(0, fault_ranks::build_progress_heading(partial));
            context.send_partial(blocks);
        },
    )?;
    if first.fault_ranks.is_empty() {
        return Err(build_no_faults_error(&[first]));
    }
    if first.pair_with(&second).is_empty() {
        let (first, second) = (&first.name, &second.name);
        return Err(Error::Unavailable(format!(
            "{first} and {second} have no fault in common"
        )));
    }
    Ok(render_series(context, &second))
}

fn build_comparison_blocks(
    context: &mut PanelContext,
    [x, y]: &[Series; 2],
    query: &Query,
) -> Vec<Block> {
    let mut description = build_evaluation(query, Vec::new()).describe_comparison(x, y);
    for series in [x, y] {
        description.extend(
            series
                .held_out
                .iter()
                .map(|method| format!(" {} is held out: {method}.", series.name)),
        );
    }
    let PairedComparison { p, effect, .. } = PairedComparison::new(x, y);
    let (p, effect) = (Value::Real(p, 4), Value::Real(effect, 2));
    let test = format!(
        "Wilcoxon's signed-rank test gives p = {p}. The rank-biserial effect is {effect}; above 0, {} ranks better.",
        x.name
    );

    let build_link = |(fault, x_rank, y_rank): (_, FaultRank, FaultRank)| {
        // A rank from ranks.csv has no average precision, and no ranking to link to.
        let technique_ids: Vec<_> = [(x, x_rank), (y, y_rank)]
            .into_iter()
            .filter(|(_, fault_rank)| fault_rank.average_precision.is_some())
            .map(|(series, _)| &*series.id)
            .collect();
        context.build_fault_link(fault, query, &technique_ids)
    };
    let links: Vec<_> = x.pair_with(y).into_iter().map(build_link).collect();
    let (charts, mut list) =
        build_charts_and_list(&x.to_scatter(y), context.route, &|item| links[item].clone());
    list.export.notes.push(description.clone());
    vec![
        Block::Text(description),
        charts,
        Block::Text(test),
        Block::Grid(list),
    ]
}

/// Builds the three charts, and the list of all pairs or of the selected point's. A point with one
/// pair links to `link(pair)`; any other point selects itself.
pub(super) fn build_charts_and_list(
    scatter: &Scatter,
    route: &Route,
    link: &dyn Fn(usize) -> Option<Route>,
) -> (Block, Grid) {
    let Scatter {
        x_name,
        y_name,
        noun,
        pairs,
    } = scatter;
    let select_point = |name: &str| Route::default().with(POINT, name).with(PAGE, "");
    let get_link = |region: &ChartRegion| {
        let item_link = (region.items.len() == 1).then(|| link(region.items[0]));
        Some(
            item_link
                .flatten()
                .unwrap_or_else(|| select_point(&pairs[region.items[0]].name)),
        )
    };
    let charts = scatter.to_charts();
    let is_selected = |region: &&ChartRegion| {
        region
            .items
            .iter()
            .any(|&item| Some(&*pairs[item].name) == route.get(POINT))
    };
    let selected_items = charts[0]
        .regions
        .iter()
        .find(is_selected)
        .map(|region| region.items.clone());
    let items = selected_items
        .clone()
        .unwrap_or_else(|| (0..pairs.len()).collect());

    let title = if selected_items.is_some() {
        format!("The {noun}s at that point")
    } else {
        format!("Each {noun}'s ranks")
    };
    let mut table = Table::new(title, &[noun, x_name, y_name, "better"]);
    for pair in items.iter().map(|&item| &pairs[item]) {
        let better = [x_name, "", y_name][(pair.compare_ranks() as i8 + 1) as usize];
        table.rows.push(vec![
            (*pair.name).into(),
            pair.x.into(),
            pair.y.into(),
            better.into(),
        ]);
    }
    let mut grid = Grid::new("ranks", table, route, &mut |row, cells| {
        cells[0].link = link(items[row]);
        cells[0].annotation = if pairs[items[row]].is_faulty {
            "faulty"
        } else {
            ""
        }
        .into();
        for cell in cells[1..3].iter_mut().filter(|cell| cell.text.is_empty()) {
            cell.annotation = "not ranked".into();
        }
    })
    .with_readable_headers();
    (grid.columns[1].0, grid.columns[2].0, grid.columns[3].1) =
        (x_name.clone(), y_name.clone(), false);
    grid.is_selection = selected_items.is_some();
    grid.links
        .extend(selected_items.map(|_| ("Show all".into(), select_point(""))));
    (
        Block::Charts(charts.map(|chart| ChartView::new(chart, &get_link)).into()),
        grid,
    )
}
