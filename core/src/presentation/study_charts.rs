//! A study's results as charts.

use crate::Candidates;
use crate::chart::{BoxGroup, BoxPlot, Chart, Curve, CurvePlot, CurvePoint, RankPair, Scatter};
use crate::statistics::{MeanStdDev, Quartiles};
use crate::study::{
    ACC_THRESHOLDS, Evaluation, FaultGranularity, FaultRank, Granularity, SamplingPoint,
    SamplingSetting, Series, group_by_project,
};
use crate::technique::SUPPLIED_PREFIX;
use crate::text::format_count;

/// The preferred techniques for a scatter's x and y axes, best first. The SIMFL paper's Figure 4
/// compares its best model with FLUCCS.
const PREFERRED_TECHNIQUES: [&[&str]; 2] = [
    &["mlp-fp", "simfl", "mlp(f+p)", "pm-add-f", "flex-ochiai"],
    &["fluccs", "ochiai", "soft"],
];

/// The two of `ids` that a scatter compares by default.
pub fn select_default_pair<'a>(ids: &[&'a str]) -> Option<[&'a str; 2]> {
    let select_best = |preferred: &[&str], excluded: Option<&str>| {
        let get_priority = |id: &&str| {
            let bare = id.trim_start_matches(SUPPLIED_PREFIX).to_lowercase();
            let preference_index = preferred.iter().position(|name| bare.starts_with(name));
            (
                preference_index.unwrap_or(preferred.len()),
                id.starts_with(SUPPLIED_PREFIX),
            )
        };
        let remaining = ids.iter().copied().filter(|id| Some(*id) != excluded);
        remaining.min_by_key(get_priority)
    };
    // Chosen first, so that FLUCCS keeps its axis when the other technique is unknown.
    let y = select_best(
        PREFERRED_TECHNIQUES[1],
        select_best(
            PREFERRED_TECHNIQUES[0],
            select_best(PREFERRED_TECHNIQUES[1], None),
        ),
    )?;
    Some([select_best(PREFERRED_TECHNIQUES[0], Some(y))?, y])
}

impl Series {
    /// A scatter of the faults that both series have.
    pub fn to_scatter(&self, other: &Self) -> Scatter {
        let pairs = self
            .pair_with(other)
            .into_iter()
            .map(|(name, x, y)| RankPair {
                name: name.to_string(),
                x: x.rank,
                y: y.rank,
                is_faulty: false,
            });
        Scatter {
            x_name: self.name.clone(),
            y_name: other.name.clone(),
            noun: "fault".into(),
            pairs: pairs.collect(),
        }
    }
}

impl Evaluation {
    /// Describes which faults and candidates a scatter of `x` and `y` compares.
    pub fn describe_comparison(&self, x: &Series, y: &Series) -> String {
        let (pairs, level) = (x.pair_with(y), self.level);
        let sides: [Vec<FaultRank>; 2] = [
            pairs.iter().map(|pair| pair.1).collect(),
            pairs.iter().map(|pair| pair.2).collect(),
        ];
        // Only a row of ranks.csv comes without a precision.
        let is_supplied =
            |side: &[FaultRank]| side.iter().any(|item| item.average_precision.is_none());
        let describe_median = |side: &[FaultRank]| {
            let counts: Vec<_> = side
                .iter()
                .flat_map(|item| item.candidates)
                .map(f64::from)
                .collect();
            match counts.len() {
                0 => String::new(),
                _ => format!(
                    " (a median of {} for a fault)",
                    Quartiles::from_values(counts).median
                ),
            }
        };
        let common = format!("the {level}s of the files that all of a case's inputs cover");
        let describe_side = |series: &Series, side: &[FaultRank]| {
            let description = match self.candidates {
                _ if is_supplied(side) => "is as given in ranks.csv".into(),
                Candidates::Common => format!("ranks {common}"),
                Candidates::Own => format!("ranks the {level}s that it can score"),
            };
            format!("{} {description}{}", series.name, describe_median(side))
        };
        let has_same_candidates =
            self.candidates == Candidates::Common && !sides.iter().any(|item| is_supplied(item));
        let candidates = if has_same_candidates {
            format!(
                "Both rank the same candidates: {common}{}.",
                describe_median(&sides[0])
            )
        } else {
            let (x, y) = (describe_side(x, &sides[0]), describe_side(y, &sides[1]));
            format!("Their candidates may differ: {x}, and {y}.")
        };
        format!(
            "The two techniques have {} in common. {candidates}",
            format_count(pairs.len(), "fault")
        )
    }
}

impl SamplingPoint {
    /// Charts the result of
    /// [`SamplingResults::compute_points`](crate::study::SamplingResults::compute_points) for
    /// `fault_count` faults. For one fault it shows the rank, and for several the accuracy.
    pub fn to_charts(points: &[Self], fault_count: usize, repeats: u32) -> Vec<Chart> {
        let build_chart =
            |title: &str, measure: &str, limits, value: &dyn Fn(&Self) -> MeanStdDev| {
                let spread = format!(
                    "deviation over {}",
                    format_count(repeats as usize, "repeat")
                );
                let (title, measure) = (title.into(), measure.into());
                let plot = CurvePlot {
                    title,
                    measure,
                    spread,
                    ..CurvePlot::default()
                };
                add_points(plot, points, limits, value).to_chart()
            };
        let [first, _, fifth, _] = ACC_THRESHOLDS;
        if fault_count == 1 {
            let rank = |point: &Self| MeanStdDev {
                mean: point.wef_mean.mean + 1.0,
                ..point.wef_mean
            };
            let get_percentage = |index: usize| {
                move |point: &Self| MeanStdDev {
                    mean: 100.0 * point.acc[index].mean,
                    std_dev: 100.0 * point.acc[index].std_dev,
                }
            };
            return vec![
                build_chart("Its rank on a sample", "Rank", (1.0, f64::MAX), &rank),
                build_chart(
                    "How often it is first",
                    "Samples (%)",
                    (0.0, 100.0),
                    &get_percentage(0),
                ),
                build_chart(
                    &format!("How often it is in the top {fifth}"),
                    "Samples (%)",
                    (0.0, 100.0),
                    &get_percentage(2),
                ),
            ];
        }
        let accuracy_limits = (0.0, fault_count as f64);
        let format_title = |description: &str| format!("Faults {description}, of {fault_count}");
        vec![
            build_chart(
                &format_title("ranked first"),
                &format!("acc@{first}"),
                accuracy_limits,
                &|point| point.acc[0],
            ),
            build_chart(
                &format_title(&format!("in the top {fifth}")),
                &format!("acc@{fifth}"),
                accuracy_limits,
                &|point| point.acc[2],
            ),
            build_chart(
                "Wasted effort",
                "Mean wef (lower is better)",
                (0.0, f64::MAX),
                &|point| point.wef_mean,
            ),
        ]
    }
}

/// Adds each point's mean and deviation to `plot`, with the band clamped to `min..=max`.
fn add_points(
    mut plot: CurvePlot,
    points: &[SamplingPoint],
    (min, max): (f64, f64),
    value: &dyn Fn(&SamplingPoint) -> MeanStdDev,
) -> CurvePlot {
    let mut curves = ["Uniform", "Stratified"].map(|name| Curve {
        name: name.into(),
        points: Vec::new(),
    });
    for point in points {
        let MeanStdDev { mean, std_dev } = value(point);
        let (curve, setting) = match point.setting {
            SamplingSetting::Uniform(rate) => (&mut curves[0], format!("rate {rate}")),
            SamplingSetting::Stratified(count) => {
                (&mut curves[1], format!("{count} for each function"))
            }
            SamplingSetting::Full => {
                plot.full = mean;
                continue;
            }
        };
        curve.points.push(CurvePoint {
            setting,
            ratio: point.ratio,
            mean,
            low: min.max(mean - std_dev),
            high: max.min(mean + std_dev),
        });
    }
    plot.curves = curves
        .into_iter()
        .filter(|sampled_curve| !sampled_curve.points.is_empty())
        .collect();
    plot
}

impl Granularity {
    /// All faults, and those ranked in the top three, on one scale.
    pub fn to_box_plots(&self) -> [BoxPlot; 2] {
        let top_three_title = format!("Faults that {} ranks in the top 3", self.technique);
        [("All faults".into(), false), (top_three_title, true)].map(|(title, only_top)| {
            let group = |(project, faults): (String, &[FaultGranularity])| BoxGroup {
                name: project,
                values: (faults
                    .iter()
                    .filter(|entry| entry.in_top_three || !only_top))
                .map(|entry| (entry.fault.to_string(), entry.functions))
                .collect(),
            };
            let groups = group_by_project(&self.faults, |entry| &entry.fault);
            BoxPlot {
                title,
                measure: "Functions in which a failing test kills a mutant".into(),
                noun: "fault".into(),
                min_axis_end: self
                    .faults
                    .iter()
                    .map(|entry| entry.functions)
                    .max()
                    .unwrap_or(0),
                groups: groups.into_iter().map(group).collect(),
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::select_default_pair;

    #[test]
    fn the_default_pair_is_simfl_and_fluccs_whether_computed_or_supplied() {
        let select_pair = |ids| select_default_pair(ids).map(|pair| pair.join(" "));
        let expect = |ids, pair: &str| assert_eq!(select_pair(ids).as_deref(), Some(pair));
        expect(&["combined", "fluccs", "ochiai", "mlp-fp"], "mlp-fp fluccs");
        expect(
            &["supplied:FLUCCS", "supplied:SIMFL"],
            "supplied:SIMFL supplied:FLUCCS",
        );
        expect(
            &["ochiai", "mlp-fp", "supplied:FLUCCS"],
            "mlp-fp supplied:FLUCCS",
        );
        expect(
            &["supplied:fluccs", "fluccs", "pm-add-f"],
            "pm-add-f fluccs",
        );
        expect(
            &["supplied:FLUCCS", "supplied:mine"],
            "supplied:mine supplied:FLUCCS",
        );
        expect(&["em-f", "mlp-fp"], "mlp-fp em-f");
        assert_eq!(select_pair(&["ochiai"]), None);
    }
}
