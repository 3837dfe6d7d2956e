//! The papers' experiments as tables.

use crate::statistics::{MeanStdDev, Quartiles};
use crate::study::{
    ACC_THRESHOLDS, FlexAblations, FlexOverhead, Granularity, SamplingPoint, SamplingResults,
    SamplingSetting, VersionRank, compute_improvement, group_by_project, measure_flex_ablations,
    measure_flex_overhead, rank_earlier_versions,
};
use crate::table::{Table, Value};
use crate::{Progress, Query, Result, Study};

/// SIMFL's Table 5: each fault's rank with its own kill matrix, and with those of earlier versions.
pub fn build_earlier_versions_table(
    study: &Study,
    query: &Query,
    progress: &dyn Progress,
) -> Result<Table> {
    let (technique_name, ranks) = rank_earlier_versions(study, query, progress)?;
    let columns = [
        "project",
        "fault",
        "matrix",
        "revision",
        "behind",
        "rank",
        "candidates",
    ];
    let mut table = Table::new(
        format!("{technique_name} with matrices of earlier versions"),
        &columns,
    );
    let build_row = |row: VersionRank| {
        vec![
            row.fault.project.into(),
            row.fault.fault.into(),
            row.matrix.into(),
            row.revision.into(),
            row.commits_behind.into(),
            row.fault_rank.rank.into(),
            row.fault_rank.candidates.into(),
        ]
    };
    table.rows = ranks.into_iter().map(build_row).collect();
    Ok(table)
}

/// FLEX's ablation tables, which change one of `query`'s FLEX settings at a time. `query.technique`
/// is a spectrum formula, with or without `flex-`. A setting for which some fault's variants lack
/// the recorded data gets a note instead of rows.
pub fn build_flex_ablation_table(
    study: &Study,
    query: &Query,
    progress: &dyn Progress,
) -> Result<Table> {
    let FlexAblations {
        technique_name,
        labels,
        faults,
    } = measure_flex_ablations(study, query, progress)?;
    let columns = [
        "setting",
        "project",
        "faults",
        "vanilla",
        "flex",
        "improvement_%",
        "kept_passing",
        "kept_failing",
    ];
    let mut table = Table::new(
        format!("Sum of {} ranks under {technique_name}", query.level),
        &columns,
    );
    for (index, label) in labels.into_iter().enumerate() {
        let first_error = (faults.iter())
            .find_map(|fault| Some((&fault.name, fault.results[index].as_ref().err()?)));
        if let Some((name, error)) = first_error {
            table
                .notes
                .push(format!("`{label}` is refused. For {name}, {error}."));
            continue;
        }
        for (project, group) in group_by_project(&faults, |fault| &fault.name) {
            let results = || group.iter().flat_map(|fault| &fault.results[index]);
            let vanilla_sum = group.iter().map(|fault| fault.vanilla_rank).sum();
            let flex_sum = results().map(|result| result.rank).sum();
            table.rows.push(vec![
                label.into(),
                project.into(),
                group.len().into(),
                Value::Count(vanilla_sum),
                Value::Count(flex_sum),
                Value::Real(compute_improvement(vanilla_sum, flex_sum), 1),
                Value::Count(results().map(|result| result.kept_passing).sum()),
                Value::Count(results().map(|result| result.kept_failing).sum()),
            ]);
        }
    }
    Ok(table)
}

/// The number of test executions by the FLEX paper's formula, and the number that the runner made.
pub fn build_flex_overhead_table(
    study: &Study,
    query: &Query,
    progress: &dyn Progress,
) -> Result<Table> {
    const COLUMNS: [&str; 8] = [
        "project",
        "faults",
        "passing",
        "failing",
        "pred_f",
        "pred_pf",
        "paper_overhead",
        "actual_overhead",
    ];
    let faults = measure_flex_overhead(study, query, progress)?;
    let mut table = Table::new(
        "FLEX's test executions, as a multiple of one run of the suite",
        &COLUMNS,
    );
    for (project, group) in group_by_project(&faults, |(name, _)| name) {
        let compute_mean = |get_value: fn(&FlexOverhead) -> f64| {
            let values: Vec<_> = group
                .iter()
                .map(|(_, overhead)| get_value(overhead))
                .collect();
            Value::Real(MeanStdDev::from_values(&values).mean, 1)
        };
        table.rows.push(vec![
            project.into(),
            group.len().into(),
            compute_mean(|overhead| overhead.passing_count),
            compute_mean(|overhead| overhead.failing_count),
            compute_mean(|overhead| overhead.pred_f),
            compute_mean(|overhead| overhead.pred_pf),
            compute_mean(|overhead| overhead.paper_factor),
            compute_mean(|overhead| overhead.actual_factor),
        ]);
    }
    table.notes.push("Means over faults. pred_f counts the candidate conditions, and pred_pf those on a line that a passing test covers too.".into());
    Ok(table)
}

impl Granularity {
    pub fn to_table(&self) -> Table {
        let columns = [
            "project",
            "group",
            "faults",
            "least",
            "lower_quartile",
            "median",
            "upper_quartile",
            "most",
        ];
        let mut table = Table::new("Functions in which a failing test kills a mutant", &columns);
        for (project, groups) in self.group_counts() {
            for (group, function_counts) in ["all", "top 3"]
                .into_iter()
                .zip(groups)
                .filter(|(_, function_counts)| !function_counts.is_empty())
            {
                let mut row = vec![
                    project.as_str().into(),
                    group.into(),
                    function_counts.len().into(),
                ];
                let Quartiles {
                    min,
                    lower,
                    median,
                    upper,
                    max,
                } = Quartiles::from_values(function_counts);
                row.extend([min, lower, median, upper, max].map(|real| Value::Real(real, 1)));
                table.rows.push(row);
            }
        }
        table.notes.push(format!(
            "`top 3` holds the faults that {} ranks in the top three.",
            self.technique
        ));
        table
    }
}

impl SamplingResults {
    pub fn to_table(&self) -> Table {
        let columns = [
            "sampling",
            "setting",
            "project",
            "faults",
            "ratio",
            "not_ranked",
        ];
        let mut table = Table::new(
            format!(
                "{} on samples of the mutants, at {} level",
                self.technique, self.level
            ),
            &columns,
        );
        table
            .columns
            .extend(ACC_THRESHOLDS.map(|n| format!("acc@{n}")));
        table
            .columns
            .extend(["acc@1_sd", "wef_mean", "wef_mean_sd", "map"].map(String::from));
        let groups = group_by_project(&self.faults, |samples| &samples.fault);
        let points: Vec<_> = groups
            .iter()
            .map(|(_, faults)| self.compute_points(faults))
            .collect();
        for (index, setting) in self.plan.list_settings().into_iter().enumerate() {
            let (sampling, setting) = match setting {
                SamplingSetting::Uniform(rate) => ("uniform", Value::Real(rate, 2)),
                SamplingSetting::Stratified(count) => ("stratified", count.into()),
                SamplingSetting::Full => ("full", Value::Empty),
            };
            for ((project, faults), points) in groups.iter().zip(&points) {
                let SamplingPoint {
                    ratio,
                    not_ranked,
                    acc,
                    wef_mean,
                    map,
                    ..
                } = points[index];
                let mut row = vec![
                    sampling.into(),
                    setting.clone(),
                    project.as_str().into(),
                    faults.len().into(),
                ];
                let reals = [ratio, not_ranked.mean]
                    .into_iter()
                    .chain(acc.map(|acc| acc.mean));
                row.extend(
                    reals
                        .chain([acc[0].std_dev, wef_mean.mean, wef_mean.std_dev])
                        .map(|real| Value::Real(real, 2)),
                );
                row.push(Value::Real(map.mean, 3));
                table.rows.push(row);
            }
        }
        table.notes.push(format!(
            "Means and deviations over {} repeats, seed {}.",
            self.plan.repeats, self.seed
        ));
        let tracked_elements = self
            .faults
            .iter()
            .flat_map(|samples| &samples.tracked_element);
        table.notes.extend(tracked_elements.map(|location| {
            format!(
                "No fault is known, so the ranks are those of {location}, which ranks first with all mutants."
            )
        }));
        table
    }
}
