//! An evaluation as tables: SIMFL's Table 4, FLEX's Tables 5 to 7, and their statistics.

use crate::statistics::{ConfidenceInterval, RESAMPLE_COUNT};
use crate::study::{
    ACC_THRESHOLDS, Evaluation, FaultName, FaultRank, MetricIntervals, Metrics, PairedComparison,
    Series, compute_improvement,
};
use crate::table::{Table, Value};
use crate::technique::SUPPLIED_PREFIX;
use crate::{Candidates, Error, Result};

impl Evaluation {
    /// The notes that every table of this evaluation carries.
    pub fn list_notes(&self) -> Vec<String> {
        let mut notes = vec![match self.candidates {
            Candidates::Own => "Each technique ranks its own candidates.".into(),
            Candidates::Common => "Candidates are the elements of the files that every input covers; supplied ranks are as given.".into(),
        }];
        for series in &self.series {
            notes.extend(
                series
                    .held_out
                    .iter()
                    .map(|method| format!("{} is held out: {method}.", series.id)),
            );
            notes.extend(
                series
                    .left_out
                    .iter()
                    .map(|(reason, count)| format!("{} leaves out {count}: {reason}.", series.id)),
            );
        }
        notes
    }

    pub fn to_per_fault_table(&self) -> Table {
        let columns = [
            "project",
            "fault",
            "technique",
            "rank",
            "candidates",
            "source",
        ];
        let mut table = Table::new(format!("Rank of each faulty {}", self.level), &columns);
        let mut rows: Vec<_> = self
            .series
            .iter()
            .flat_map(|series| series.fault_ranks.iter().map(move |entry| (entry, series)))
            .collect();
        rows.sort_by(|a, b| a.0.0.cmp(&b.0.0));
        let values = |((name, fault_rank), series): (&(FaultName, FaultRank), &Series)| {
            let source = if series.supplied {
                "supplied"
            } else {
                "computed"
            };
            vec![
                (*name.project).into(),
                (*name.fault).into(),
                (*series.id).into(),
                fault_rank.rank.into(),
                fault_rank.candidates.into(),
                source.into(),
            ]
        };
        table.rows = rows.into_iter().map(values).collect();
        Table {
            notes: self.list_notes(),
            ..table
        }
    }

    /// Each fault whose rank in ranks.csv differs from the rank computed with the same technique.
    pub fn to_disagreement_table(&self) -> Table {
        let mut table = Table::new(
            "Supplied ranks that differ from the computed ones",
            &["project", "fault", "technique", "supplied", "computed"],
        );
        for supplied in self.series.iter().filter(|series| series.supplied) {
            let Some(computed) = self
                .find(supplied.id.trim_start_matches(SUPPLIED_PREFIX))
                .ok()
                .filter(|series| !series.supplied)
            else {
                continue;
            };
            let pairs = supplied.pair_with(computed);
            let previous_row_count = table.rows.len();
            for (name, supplied_rank, computed_rank) in
                pairs.iter().filter(|(_, supplied_rank, computed_rank)| {
                    supplied_rank.rank != computed_rank.rank
                })
            {
                table.rows.push(vec![
                    (*name.project).into(),
                    (*name.fault).into(),
                    (*computed.id).into(),
                    supplied_rank.rank.into(),
                    computed_rank.rank.into(),
                ]);
            }
            table.notes.push(format!(
                "{}: {} of {} differ.",
                computed.id,
                table.rows.len() - previous_row_count,
                pairs.len()
            ));
        }
        table
    }

    /// The effectiveness table. The improvement is over `baseline` or, with `None`, that of FLEX
    /// over its own formula.
    pub fn to_summary_table(&self, baseline: Option<&str>) -> Result<Table> {
        let baseline = baseline.map(|name| self.find(name)).transpose()?;
        let columns = [
            "technique",
            "project",
            "faults",
            "not_ranked",
            "acc@1",
            "acc@3",
            "acc@5",
            "acc@10",
            "wef_median",
            "wef_mean",
            "wef_sd",
            "map",
            "rank_sum",
            "baseline",
            "improvement_%",
            "held_out",
        ];
        let mut table = Table::new(format!("Effectiveness at {} level", self.level), &columns);
        for (series, project, group) in self.iter_groups() {
            let metrics = Metrics::from_ranks(&collect_ranks(group));
            let baseline = baseline
                .or_else(|| self.find(series.id.strip_prefix("flex-")?).ok())
                .filter(|other| other.id != series.id);
            // Only the faults that both have can be compared.
            let improvement = baseline.and_then(|baseline| {
                let pairs = group.iter().filter_map(|(name, own_rank)| {
                    Some((
                        u64::from(baseline.get(name)?.penalised_rank),
                        u64::from(own_rank.penalised_rank),
                    ))
                });
                pairs
                    .reduce(|a, b| (a.0 + b.0, a.1 + b.1))
                    .map(|(baseline_sum, own_sum)| {
                        Value::Real(compute_improvement(baseline_sum, own_sum), 1)
                    })
            });
            let mut row = vec![
                (*series.id).into(),
                project.into(),
                metrics.faults.into(),
                metrics.not_ranked.into(),
            ];
            row.extend(metrics.acc.map(Value::from));
            row.extend([
                Value::Real(metrics.wef_median, 1),
                Value::Real(metrics.wef.mean, 2),
                Value::Real(metrics.wef.std_dev, 2),
                metrics.map.map(|map| Value::Real(map, 3)).into(),
                Value::Count(metrics.rank_sum),
                baseline.map(|baseline| baseline.id.as_str()).into(),
                improvement.into(),
                series.held_out.as_ref().map(|_| "yes").into(),
            ]);
            table.rows.push(row);
        }
        Ok(Table {
            notes: self.list_notes(),
            ..table
        })
    }

    pub fn to_interval_table(&self, seed: u64) -> Table {
        let mut table = Table::new(
            format!("95% intervals at {} level", self.level),
            &["technique", "project", "faults"],
        );
        let measures = ACC_THRESHOLDS
            .map(|n| format!("acc@{n}"))
            .into_iter()
            .chain(["wef_mean".into(), "map".into()]);
        table.columns.extend(
            measures.flat_map(|measure| ["", "_low", "_high"].map(|end| format!("{measure}{end}"))),
        );
        for (series, project, group) in self.iter_groups() {
            let MetricIntervals { acc, wef_mean, map } =
                MetricIntervals::bootstrap(&collect_ranks(group), seed);
            let mut row = vec![(*series.id).into(), project.into(), group.len().into()];
            for (interval, decimals) in acc
                .map(|interval| (Some(interval), 0))
                .into_iter()
                .chain([(Some(wef_mean), 2), (map, 3)])
            {
                let values = interval.map(|ConfidenceInterval { value, low, high }| {
                    [value, low, high].map(|real| Value::Real(real, decimals))
                });
                row.extend(values.unwrap_or([const { Value::Empty }; 3]));
            }
            table.rows.push(row);
        }
        table.notes = self.list_notes();
        table.notes.push(format!(
            "Percentile bootstrap over faults: {RESAMPLE_COUNT} resamples, seed {seed}."
        ));
        table
    }

    /// Every technique against `baseline` or, with none, against the first.
    pub fn to_comparison_table(&self, baseline: Option<&str>) -> Result<Table> {
        if self.series.len() < 2 {
            return Err(Error::Request("a comparison needs two techniques".into()));
        }
        let baseline = baseline.map_or(Ok(&self.series[0]), |name| self.find(name))?;
        let columns = [
            "technique",
            "baseline",
            "faults",
            "better",
            "same",
            "worse",
            "p",
            "effect",
        ];
        let mut table = Table::new(
            format!("Paired comparison at {} level", self.level),
            &columns,
        );
        for series in self.series.iter().filter(|series| series.id != baseline.id) {
            let PairedComparison {
                better,
                same,
                worse,
                p,
                effect,
            } = PairedComparison::new(series, baseline);
            let mut row = vec![(*series.id).into(), (*baseline.id).into()];
            row.extend([better + same + worse, better, same, worse].map(Value::from));
            row.extend([Value::Real(p, 4), Value::Real(effect, 2)]);
            table.rows.push(row);
        }
        table.notes = self.list_notes();
        table.notes.push(
            "p is Wilcoxon's signed-rank test, two-sided and not corrected for many comparisons."
                .into(),
        );
        table.notes.push("effect is the rank-biserial correlation; above 0, the technique ranks better than the baseline.".into());
        Ok(table)
    }
}

fn collect_ranks(group: &[(FaultName, FaultRank)]) -> Vec<FaultRank> {
    group.iter().map(|&(_, fault_rank)| fault_rank).collect()
}
