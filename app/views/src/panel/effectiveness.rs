//! The effectiveness table, by technique and project, with intervals and a paired test.

use faultlens_core::presentation::select_default_pair;
use faultlens_core::statistics::ConfidenceInterval;
use faultlens_core::study::{
    FaultRank, MetricIntervals, Metrics, Series, TOTAL_LABEL, format_project_label,
    group_by_project,
};
use faultlens_core::table::{Table, Value};
use faultlens_core::technique::TechniqueAvailability;
use faultlens_core::{Candidates, Error, Level, Query, Result, technique};

use super::context::{PanelContext, RenderTarget, build_unavailable_error};
use super::fault_ranks::{
    self, build_evaluation, build_no_faults_error, estimate_cost, with_display_names,
};
use super::{Block, Control, Grid, GridCell};

/// More columns would not fit on a screen. Each project's own table and the exports are complete.
const MAX_PROJECT_COLUMNS: usize = 20;
const FIRST_METRIC_COLUMN: usize = 1;
const NOT_RANKED_COLUMN: usize = 5;

/// Each column's header, its number of decimals, and whether a higher value is better.
const COLUMNS: [(&str, u8, bool); 11] = [
    ("Faults", 0, true),
    ("acc@1", 0, true),
    ("acc@3", 0, true),
    ("acc@5", 0, true),
    ("acc@10", 0, true),
    ("Not ranked", 0, false),
    ("wef median", 1, false),
    ("wef mean", 2, false),
    ("wef sd", 2, false),
    ("MAP", 3, true),
    ("Rank sum", 0, false),
];

type MetricValue = Option<(f64, Option<ConfidenceInterval>)>;

/// One technique's metrics: the values of [`COLUMNS`] for each project.
struct TechniqueRow {
    series: Series,
    projects: Vec<(String, [MetricValue; COLUMNS.len()])>,
}

impl TechniqueRow {
    fn new(series: Series, seed: u64) -> Self {
        let compute_metrics = |fault_ranks: &[FaultRank]| {
            let (metrics, intervals) = (
                Metrics::from_ranks(fault_ranks),
                MetricIntervals::bootstrap(fault_ranks, seed),
            );
            let without_interval = |value: f64| Some((value, None));
            let acc = |index: usize| Some((metrics.acc[index].into(), Some(intervals.acc[index])));
            [
                without_interval(metrics.faults.into()),
                acc(0),
                acc(1),
                acc(2),
                acc(3),
                without_interval(metrics.not_ranked.into()),
                without_interval(metrics.wef_median),
                Some((metrics.wef.mean, Some(intervals.wef_mean))),
                without_interval(metrics.wef.std_dev),
                metrics.map.map(|map| (map, intervals.map)),
                without_interval(metrics.rank_sum as f64),
            ]
        };
        let mut projects = Vec::new();
        for (project, group) in group_by_project(&series.fault_ranks, |(name, _)| name) {
            let fault_ranks: Vec<_> = group.iter().map(|entry| entry.1).collect();
            projects.push((project, compute_metrics(&fault_ranks)));
        }
        // A series of one project has only its total.
        if let [(_, total)] = projects[..] {
            projects.push((
                format_project_label(&series.fault_ranks[0].0.project),
                total,
            ));
        }
        Self { series, projects }
    }

    fn get_metric(&self, project: &str, column: usize) -> MetricValue {
        self.projects.iter().find(|row| row.0 == project)?.1[column]
    }
}

fn build_scope_control() -> Control {
    Control::new_select(
        "Techniques",
        "techniques",
        "usual",
        &[("usual", "From the papers"), ("all", "All")],
    )
}

fn build_metric_control() -> Control {
    let names = COLUMNS[FIRST_METRIC_COLUMN..]
        .iter()
        .map(|column| (column.0, column.0));
    Control::new_select(
        "By project",
        "measure",
        COLUMNS[FIRST_METRIC_COLUMN].0,
        &names.collect::<Vec<_>>(),
    )
}

/// The techniques in the table, and the control that selects the baseline among them.
fn select_techniques(
    context: &mut PanelContext,
    level: Level,
) -> Result<(Vec<TechniqueAvailability>, Control)> {
    let (all_techniques, is_all) = (
        context.list_techniques(level)?,
        build_scope_control().get_value(context.route) == "all",
    );
    let is_non_default = |technique: &TechniqueAvailability| {
        technique::list_builtin().iter().any(|registered| {
            !registered.is_evaluated_by_default() && registered.id() == technique.id
        })
    };
    let selected = all_techniques.iter().filter(|technique| {
        technique.unavailable_reason.is_none() && (is_all || !is_non_default(technique))
    });
    let selected: Vec<_> = selected.cloned().collect();
    let ids: Vec<_> = selected.iter().map(|technique| &*technique.id).collect();
    let default = select_default_pair(&ids).map_or("", |[_, baseline]| baseline);
    let baseline = Control::for_technique("Baseline", "baseline", default, &selected);
    Ok((selected, baseline))
}

pub(super) fn build_controls(context: &mut PanelContext) -> Result<Vec<Control>> {
    let level = Control::for_level(Level::Function);
    let (selected, baseline) = select_techniques(context, level.parse_value(context.route)?)?;
    let mut controls = vec![
        level,
        Control::for_candidates(Candidates::Common),
        build_scope_control(),
    ];
    controls.extend(
        context
            .build_project_control()?
            .into_iter()
            .flat_map(|project| [project, build_metric_control()]),
    );
    controls.extend((selected.len() > 1).then_some(baseline));
    controls.push(context.build_seed_control());
    Ok(controls)
}

pub(super) fn build_blocks(context: &mut PanelContext) -> Result<Vec<Block>> {
    let query = context.build_comparison_query()?;
    let (techniques, baseline) = select_techniques(context, query.level)?;
    if techniques.is_empty() {
        let fallback = format!("ranks.csv has no ranks at {} level", query.level);
        return Err(build_unavailable_error(
            &context.list_techniques(query.level)?,
            &["pm-add-f", "ochiai"],
            &fallback,
        ));
    }
    let mut table = EffectivenessTable {
        rows: techniques.iter().map(|_| None).collect(),
        baseline: baseline.get_value(context.route),
        project: context.get_selected_project()?,
        projects: context
            .build_project_control()?
            .map_or(Vec::new(), |control| {
                control.options[1..]
                    .iter()
                    .map(|option| format_project_label(&option.value))
                    .collect()
            }),
        skip_reasons: Vec::new(),
        techniques: &techniques,
        query: &query,
    };
    for cost in 0..=techniques.iter().map(estimate_cost).max().unwrap_or(0) {
        for (index, technique) in techniques
            .iter()
            .enumerate()
            .filter(|indexed| estimate_cost(indexed.1) == cost)
        {
            let mut on_partial = |context: &mut PanelContext, _: &Series| {
                context.send_partial(table.build_blocks(context))
            };
            if !context
                .session
                .has_result(&fault_ranks::format_ranks_key(technique, &query))
                && (cost > 0 || context.is_partial_due())
            {
                context.send_partial(table.build_blocks(context));
            }
            let series = match fault_ranks::compute_series(
                context,
                technique,
                &query,
                None,
                &mut on_partial,
            ) {
                Err(error) if error.is_unavailable() || matches!(error, Error::Request(_)) => {
                    table
                        .skip_reasons
                        .push(format!("{} gives no result: {error}.", technique.name));
                    fault_ranks::build_empty_series(technique)
                }
                other => other?,
            };
            table.rows[index] = Some(TechniqueRow::new(series, query.settings.seed));
        }
    }
    if table
        .rows
        .iter()
        .flatten()
        .all(|technique_row| technique_row.projects.is_empty())
    {
        let series: Vec<_> = table
            .rows
            .into_iter()
            .flatten()
            .map(|technique_row| technique_row.series)
            .collect();
        return Err(build_no_faults_error(&series));
    }
    Ok(table.build_blocks(context))
}

struct EffectivenessTable<'a> {
    techniques: &'a [TechniqueAvailability],
    /// One per technique; `None` until it is computed.
    rows: Vec<Option<TechniqueRow>>,
    query: &'a Query,
    baseline: String,
    project: String,
    projects: Vec<String>,
    /// Why some techniques have no result.
    skip_reasons: Vec<String>,
}

impl EffectivenessTable<'_> {
    fn build_blocks(&self, context: &PanelContext) -> Vec<Block> {
        let series = self
            .rows
            .iter()
            .flatten()
            .map(|technique_row| technique_row.series.clone());
        let mut evaluation = build_evaluation(self.query, series.collect());
        let baseline = evaluation
            .find(&self.baseline)
            .ok()
            .map(|_| &*self.baseline);
        let scope = if self.project == TOTAL_LABEL {
            "all projects"
        } else {
            &self.project
        };

        let columns = COLUMNS
            .iter()
            .enumerate()
            .map(|(index, column)| (column.0, &*self.project, index));
        let title = format!("Effectiveness at {} level, {scope}", self.query.level);
        let mut main_grid = self.build_grid(
            "effectiveness",
            title,
            &columns.collect::<Vec<_>>(),
            context,
        );
        main_grid.notes = vec![
            "A tie takes its worst rank. acc@n counts the faults within the top n, and wef (wasted effort) the elements inspected before the fault.".into(),
            "Parentheses show 95% bootstrap intervals over faults. Bold marks the best value among the techniques that were evaluated on the most faults.".into(),
        ];
        let notes = with_display_names(evaluation.clone()).list_notes();
        main_grid
            .notes
            .extend(notes.into_iter().chain(self.skip_reasons.iter().cloned()));
        main_grid.export = evaluation.to_summary_table(baseline).unwrap_or_default();
        let mut blocks = vec![Block::Grid(main_grid)];

        if !self.projects.is_empty() {
            let metric_name = build_metric_control().get_value(context.route);
            let index = COLUMNS
                .iter()
                .position(|column| column.0 == metric_name)
                .unwrap_or(FIRST_METRIC_COLUMN);
            let projects = self
                .projects
                .iter()
                .take(MAX_PROJECT_COLUMNS)
                .map(String::as_str);
            let columns: Vec<_> = projects
                .chain([TOTAL_LABEL])
                .map(|name| (name, name, index))
                .collect();
            let mut grid = self.build_grid(
                "intervals",
                format!("{metric_name} by project"),
                &columns,
                context,
            );
            if self.projects.len() > MAX_PROJECT_COLUMNS {
                grid.notes.push(format!(
                    "Only the first {MAX_PROJECT_COLUMNS} projects are shown. The export includes all of them."
                ));
            }
            if context.target == RenderTarget::Export {
                grid.export = evaluation.to_interval_table(self.query.settings.seed);
            }
            blocks.push(Block::Grid(grid));
        }

        for series in &mut evaluation.series {
            series
                .fault_ranks
                .retain(|(name, _)| name.is_in_group(&self.project));
        }
        if let Some(mut table) =
            baseline.and_then(|id| evaluation.to_comparison_table(Some(id)).ok())
        {
            table.title = format!("{}, {scope}", table.title);
            let mut grid = Grid::new("comparison", table, context.route, &mut |_, cells| {
                let ids = [cells[0].text.clone(), cells[1].text.clone()];
                cells[0].link = Some(super::scatter::build_scatter_link(&ids[0], &ids[1]));
                for (cell, id) in cells.iter_mut().zip(ids) {
                    cell.text = evaluation
                        .find(&id)
                        .map_or(id, |series| series.name.clone());
                }
            });
            grid.notes
                .retain(|note| !evaluation.list_notes().contains(note));
            blocks.push(Block::Grid(grid.with_readable_headers()));
        }
        blocks
    }

    /// Builds a grid with one row per technique. Each of `columns` is a header, a project and an
    /// index into [`COLUMNS`].
    fn build_grid(
        &self,
        name: &str,
        title: String,
        columns: &[(&str, &str, usize)],
        context: &PanelContext,
    ) -> Grid {
        let headings: Vec<_> = ["Technique"]
            .into_iter()
            .chain(columns.iter().map(|column| column.0))
            .collect();
        let mut table = Table::new(title, &headings);
        for technique in self.techniques {
            let empty_values = columns.iter().map(|_| Value::Empty);
            table.rows.push(
                [Value::from(&*technique.name)]
                    .into_iter()
                    .chain(empty_values)
                    .collect(),
            );
        }
        let mut grid = Grid::new(
            name,
            table,
            context.route,
            &mut |row, cells| match &self.rows[row] {
                None => cells[0].annotation = "computing…".into(),
                Some(technique_row) => {
                    for (cell, &(_, project, column)) in cells[1..].iter_mut().zip(columns) {
                        *cell = self
                            .build_cell(technique_row, project, column)
                            .unwrap_or_default();
                    }
                }
            },
        );
        grid.align_annotations();
        grid
    }

    fn build_cell(
        &self,
        technique_row: &TechniqueRow,
        project: &str,
        column: usize,
    ) -> Option<GridCell> {
        let (value, interval) = technique_row.get_metric(project, column)?;
        let (_, decimals, is_higher_better) = COLUMNS[column];
        let get_fault_count = |technique_row: &TechniqueRow| {
            technique_row
                .get_metric(project, 0)
                .map_or(0.0, |metric| metric.0)
        };
        // Totals over different sets of faults are not comparable, so more faults always wins.
        let is_beaten_by = |other: &TechniqueRow| {
            let other_value = other
                .get_metric(project, column)
                .map_or(value, |metric| metric.0);
            let is_better = if is_higher_better {
                other_value > value
            } else {
                other_value < value
            };
            get_fault_count(other) > get_fault_count(technique_row)
                || get_fault_count(other) == get_fault_count(technique_row) && is_better
        };
        let format_value = |value| Value::Real(value, decimals).to_string();
        let is_comparable =
            column >= FIRST_METRIC_COLUMN && column != NOT_RANKED_COLUMN && self.rows.len() > 1;
        Some(GridCell {
            annotation: interval.map_or(String::new(), |interval| {
                format!(
                    "({}–{})",
                    format_value(interval.low),
                    format_value(interval.high)
                )
            }),
            is_best: is_comparable && !self.rows.iter().flatten().any(is_beaten_by),
            ..GridCell::new(format_value(value))
        })
    }
}
