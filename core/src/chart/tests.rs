use quick_xml::Reader;
use quick_xml::events::Event;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use super::*;

const MARKUP_INJECTION: &str = "</svg><script>&\"=1+1\u{0}\u{ffff}";

fn build_scatter(ranks: &[(Option<u32>, Option<u32>)]) -> Scatter {
    let pair = |(index, &(x, y))| RankPair {
        name: format!("fault {index}"),
        x,
        y,
        is_faulty: false,
    };
    Scatter {
        x_name: "A".into(),
        y_name: "B".into(),
        noun: "fault".into(),
        pairs: ranks.iter().enumerate().map(pair).collect(),
    }
}

fn find_region(chart: &Chart, item: usize) -> Option<&ChartRegion> {
    chart
        .regions
        .iter()
        .find(|region| region.items.contains(&item))
}

fn build_curves(name: &str) -> CurvePlot {
    let point = |ratio, mean: f64| CurvePoint {
        setting: name.into(),
        ratio,
        mean,
        low: mean - 1.0,
        high: mean + 1.0,
    };
    let curve = |points| Curve {
        name: name.into(),
        points,
    };
    CurvePlot {
        title: name.into(),
        measure: name.into(),
        spread: name.into(),
        full: 40.0,
        curves: vec![
            curve(vec![point(0.5, 30.0), point(0.1, 20.0)]),
            curve(vec![point(0.5, 10.0)]),
        ],
    }
}

fn build_boxes(name: &str, values: &[u32]) -> BoxPlot {
    let values = values.iter().map(|&value| (name.into(), value)).collect();
    BoxPlot {
        title: name.into(),
        measure: name.into(),
        noun: "fault".into(),
        min_axis_end: 0,
        groups: vec![BoxGroup {
            name: name.into(),
            values,
        }],
    }
}

#[test]
fn unranked_counts_as_worse_than_any_rank() {
    let ranks = [
        (Some(1), Some(2)),
        (Some(9000), None),
        (None, None),
        (None, Some(3)),
        (Some(4), Some(4)),
    ];
    let DiagonalCounts { above, on, below } = build_scatter(&ranks).count_by_side();
    assert_eq!((above, on, below), (2, 2, 1));
}

#[test]
fn both_axes_have_the_same_logarithmic_scale() {
    let chart = build_scatter(&[1, 10, 100].map(|rank| (Some(rank), Some(rank)))).to_chart();
    let [one, ten, hundred] = [0, 1, 2].map(|item| find_region(&chart, item).unwrap());
    assert!((2 * ten.x - one.x - hundred.x).abs() <= 2);
    assert!(hundred.x - one.x > 250);
    assert!((hundred.x - one.x - (one.y - hundred.y)).abs() <= 1);
}

#[test]
fn equal_ranks_share_one_larger_point() {
    let mut ranks = vec![(Some(1), Some(1)); 9];
    ranks.push((Some(2), Some(7)));
    let chart = build_scatter(&ranks).to_chart();
    let [many, one] = &chart.regions[..] else {
        panic!("{:?}", chart.regions)
    };
    assert_eq!((many.radius, one.radius), (12, 4));
    assert!(many.label.contains("fault 5 and 3 more"));
    assert_eq!(one.label, "fault 9\nA: 2\nB: 7");
}

#[test]
fn a_zoom_holds_what_its_technique_puts_in_the_top_twenty() {
    let ranks = [
        (Some(20), Some(21)),
        (Some(21), Some(20)),
        (Some(1), None),
        (Some(3), Some(3)),
    ];
    let [_, by_x, by_y] = build_scatter(&ranks).to_charts();
    let is_shown = |chart| [0, 1, 2, 3].map(|item| find_region(chart, item).is_some());
    assert_eq!(is_shown(&by_x), [true, false, true, true]);
    assert_eq!(is_shown(&by_y), [false, true, false, true]);
    assert!(
        by_x.description
            .contains("1 also in the top 20 of B. 2 outside")
    );
}

#[test]
fn many_pairs_make_few_points_each_on_one_side_of_the_diagonal() {
    let mut rng = Pcg64Mcg::seed_from_u64(1);
    let mut rank = || rng.random_bool(0.98).then(|| rng.random_range(1..20_000));
    let scatter = build_scatter(&(0..20_000).map(|_| (rank(), rank())).collect::<Vec<_>>());
    let chart = scatter.to_chart();
    assert!(chart.regions.len() <= 300);
    let mut items: Vec<_> = chart
        .regions
        .iter()
        .flat_map(|region| region.items.clone())
        .collect();
    items.sort();
    assert!(items.into_iter().eq(0..20_000));
    for ChartRegion { x, y, items, .. } in &chart.regions {
        assert!((0..chart.width as i32).contains(x) && (0..chart.height as i32).contains(y));
        let side = |item: &usize| scatter.pairs[*item].compare_ranks();
        assert!(items.iter().all(|item| side(item) == side(&items[0])));
    }
}

#[test]
fn curves_share_the_axis_of_mutants_kept() {
    let chart = build_curves("c").to_chart();
    let [tenth, half, other_half, full] = &chart.regions[..] else {
        panic!("{:?}", chart.regions)
    };
    assert_eq!(half.x, other_half.x);
    assert!(((full.x - half.x) * 4 - (half.x - tenth.x) * 5).abs() <= 9);
    assert!(full.y < half.y && half.y < tenth.y && tenth.y < other_half.y);
    assert!(half.label.ends_with("50% of the mutants\nc: 30 (29 to 31)"));
}

#[test]
fn a_box_has_numpys_quartiles_and_shows_outliers_apart() {
    let chart = build_boxes("p", &[7, 15, 36, 39, 40, 41, 400, 0]).to_chart();
    let labels: Vec<_> = chart.regions.iter().map(|region| &region.label).collect();
    assert_eq!(
        labels,
        ["p: 8 faults, median 37.5, quartiles 13 and 40.25", "p: 400"]
    );
    assert_eq!(chart.regions[1].items, [6]);
}

#[test]
fn names_stay_text_and_empty_charts_are_well_formed() {
    let mut named = build_scatter(&[(Some(1), None)]);
    (named.x_name, named.y_name) = (MARKUP_INJECTION.into(), MARKUP_INJECTION.into());
    let mut charts = vec![
        build_curves(MARKUP_INJECTION).to_chart(),
        build_boxes(MARKUP_INJECTION, &[1]).to_chart(),
    ];
    charts.extend([
        CurvePlot::default().to_chart(),
        BoxPlot::default().to_chart(),
        build_boxes("", &[]).to_chart(),
    ]);
    charts.extend(
        [named, Scatter::default()]
            .iter()
            .flat_map(Scatter::to_charts),
    );
    let svg = render_figure(&charts, &[MARKUP_INJECTION.into()]);
    assert!(!svg.contains(['\0', '\u{ffff}']) && !svg.contains("NaN"));
    assert!(svg.contains("Rank by &lt;/svg&gt;&lt;script&gt;&amp;&quot;=1+1"));

    let allowed_tags = [
        "svg", "g", "desc", "style", "text", "circle", "polygon", "polyline",
    ];
    let (mut reader, mut documents) = (Reader::from_str(&svg), 0);
    loop {
        match reader.read_event().unwrap() {
            Event::Start(tag) | Event::Empty(tag) => {
                let name = tag.name().0.to_owned();
                assert!(allowed_tags.contains(&&*name), "{name}");
                documents += usize::from(name == "svg");
            }
            Event::Eof => break,
            _ => {}
        }
    }
    assert_eq!(documents, charts.len() + 1);
}
