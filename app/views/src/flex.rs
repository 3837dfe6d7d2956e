//! The FLEX view: whether each variant is kept, and each line's counts and rank with and without
//! FLEX.

use faultlens_core::analysis::RankingEntry;
use faultlens_core::case::{Observation, Variant};
use faultlens_core::explain::profile::{
    FlexEffect, FlexProfile, RankChanges, describe_forced_condition, describe_variant_status,
};
use faultlens_core::explain::{argsort_descending, format_number, get_formula, to_rank_value};
use faultlens_core::table::TableFormat;
use faultlens_core::technique::flex::VariantStatus;
use faultlens_core::technique::spectrum::SpectrumCounts;
use faultlens_core::text::format_count;
use faultlens_core::{Level, Location, Ranking, Result, Silent};
use serde::{Deserialize, Serialize};

use crate::rank_table::format_file_name;
use crate::why::format_short_name;
use crate::{Download, RankingParams, Request, Route, Session};

/// The route's parameters: which lines to list (`ranked`, `moved` or `all`), which variants (`all`,
/// `kept` or `dropped`), and the page of each list.
pub const LINES: &str = "lines";
pub const VARIANTS: &str = "variants";
pub const LINES_PAGE: &str = "lines-page";
pub const VARIANTS_PAGE: &str = "variants-page";

const ROWS_PER_PAGE: usize = 25;
/// The maximum number of kept variants that get a column.
const MAX_VARIANT_COLUMNS: usize = 6;
/// The column of a line's code, which holds its function's name where the case has no source.
const CODE_COLUMN: usize = 3;
const MAX_CODE_CHARS: usize = 80;

/// One page of a table.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FlexTablePage {
    /// Each column's header and subtitle.
    pub columns: Vec<(String, String)>,
    pub rows: Vec<FlexRow>,
    /// The zero-based page index, and the page count.
    pub page: [usize; 2],
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct FlexRow {
    pub location: Location,
    pub is_faulty: bool,
    /// Each cell's text, and whether it is highlighted. The first cell is the row's header.
    pub cells: Vec<(String, bool)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct FlexTables {
    /// Each summary statistic's value and label.
    #[serde(rename = "figures")]
    pub statistics: Vec<(String, String)>,
    pub lines: FlexTablePage,
    pub variants: FlexTablePage,
}

/// Requests the FLEX view's tables for a route.
#[derive(Serialize, Deserialize)]
pub struct GetFlexTables(pub Route);

fn compute_profile(
    session: &mut Session,
    params: &RankingParams,
) -> Result<(FlexProfile, RankChanges)> {
    let (analysis, query) = (
        session.load_analysis(params.case.as_deref())?,
        session.build_query(params)?,
    );
    analysis.inquire(&query, &Silent, |inquiry| {
        let profile = FlexProfile::new(inquiry, get_formula(&params.technique))?;
        let rank_changes = profile.compute_rank_changes(inquiry)?;
        Ok((profile, rank_changes))
    })
}

impl Request for GetFlexTables {
    const NAME: &str = "flex";
    type Response = FlexTables;

    fn handle(self, session: &mut Session) -> Result<FlexTables> {
        let (route, params) = (&self.0, RankingParams::from_route(&self.0));
        let (profile, rank_changes) = compute_profile(session, &params)?;
        let mut lines = build_lines_table(&profile, &rank_changes, route);
        for FlexRow {
            location, cells, ..
        } in &mut lines.rows
        {
            let tokens = crate::source::get_tokens(session, &params, &location.file).ok();
            let line = tokens
                .as_ref()
                .and_then(|lines| lines.get(location.line?.checked_sub(1)? as usize));
            if let Some(tokens) = line {
                let code: String = tokens.iter().map(|token| &*token.1).collect();
                cells[CODE_COLUMN].0 = code.trim().chars().take(MAX_CODE_CHARS).collect();
            }
        }
        Ok(FlexTables {
            statistics: compute_statistics(&profile, &rank_changes),
            lines,
            variants: build_variants_table(&profile, route),
        })
    }
}

fn compute_statistics(
    profile: &FlexProfile,
    RankChanges { before, after, .. }: &RankChanges,
) -> Vec<(String, String)> {
    let count_variants = |status| {
        profile
            .statuses()
            .iter()
            .filter(|&&other| other == status)
            .count()
    };
    let count_lines = |effect| {
        (0..profile.original_counts().len())
            .filter(|&row| profile.classify_effect(row) == effect)
            .count()
    };
    let reached_count = profile
        .original_counts()
        .iter()
        .filter(|counts| counts.ef > 0.0)
        .count();
    let mut statistics = vec![
        (
            format!(
                "{} of {}",
                count_variants(VariantStatus::Kept),
                profile.statuses().len()
            ),
            "variants kept".into(),
        ),
        (
            format!("{} of {reached_count}", count_lines(FlexEffect::Cleared)),
            "lines on the failing path cleared".into(),
        ),
        (
            count_lines(FlexEffect::Lowered).to_string(),
            "lowered".into(),
        ),
    ];
    if count_variants(VariantStatus::Repairs) > 0 {
        statistics.push((
            format_count(count_variants(VariantStatus::Repairs), "flip"),
            "making the failing tests pass".into(),
        ));
    }
    let get_fault_rank = |ranking: &Ranking| ranking.find_fault_ranks().into_iter().flatten().min();
    if let Some((old, new)) = get_fault_rank(before).zip(get_fault_rank(after)) {
        statistics.insert(
            0,
            (
                format!("{old} → {new}"),
                format!(
                    "the faulty line's rank by {}, without and with FLEX",
                    before.name
                ),
            ),
        );
    }
    statistics
}

/// The page of `items` that the route's parameter `key` selects, with its index and the page count.
fn select_page<'a>(items: &'a [usize], route: &Route, key: &str) -> (&'a [usize], [usize; 2]) {
    let page_count = items.len().div_ceil(ROWS_PER_PAGE).max(1);
    let page = route
        .get(key)
        .and_then(|page| page.parse().ok())
        .unwrap_or(0)
        .min(page_count - 1);
    (
        items.chunks(ROWS_PER_PAGE).nth(page).unwrap_or_default(),
        [page, page_count],
    )
}

fn is_passing_side(variant: &Variant) -> bool {
    matches!(variant.observation, Observation::Passing(_))
}

fn build_lines_table(
    profile: &FlexProfile,
    rank_changes: &RankChanges,
    route: &Route,
) -> FlexTablePage {
    let listing_mode = route.get(LINES).unwrap_or("ranked");
    let sort_key = |entries: &Option<[RankingEntry; 2]>| {
        entries.map_or(0.0, |[old, new]| match listing_mode {
            "all" => -(new.element.index() as f64),
            "moved" => -f64::from(old.rank),
            // Break ties by the rank without FLEX, so that cleared lines precede uncovered ones.
            _ => -f64::from(new.rank) - f64::from(old.rank) / f64::from(u32::MAX),
        })
    };
    let mut rows = argsort_descending(
        &rank_changes
            .entries
            .iter()
            .map(sort_key)
            .collect::<Vec<_>>(),
    );
    rows.retain(|&row| {
        listing_mode != "moved" || profile.classify_effect(row) != FlexEffect::Unchanged
    });
    let (rows, page) = select_page(&rows, route, LINES_PAGE);

    let variant_columns = select_variant_columns(profile, rows);
    let make_header = |name: &str, detail: &str| (name.to_owned(), detail.to_owned());
    let mut columns = vec![
        make_header("Line", ""),
        make_header("Rank", "with FLEX"),
        make_header("Was", ""),
        make_header("Code", ""),
        make_header("Original", "(ep, ef)"),
    ];
    for &index in &variant_columns {
        let variant = &profile.variants.variants[index];
        let line = variant.location.line.unwrap_or_default();
        columns.push((
            format!("V{}", index + 1),
            format!("{line}: {}", variant.forced),
        ));
    }
    columns.extend([
        make_header("Together", "(ep, ef)"),
        make_header(profile.formula.name, "before → after"),
        make_header("Effect", ""),
    ]);

    let format_rounded = |count: f64| format_number((100.0 * count).round() / 100.0);
    let format_counts = |counts: SpectrumCounts| {
        format!(
            "({}, {})",
            format_rounded(counts.ep),
            format_rounded(counts.ef)
        )
    };
    let row = |&row: &usize| {
        let ([old, new], location) = (rank_changes.entries[row]?, profile.get_line(row));
        let (before, after, effect) = (
            profile.original_counts()[row],
            profile.collaborative_counts()[row],
            profile.classify_effect(row),
        );
        let score = match [old.score, new.score].map(format_number) {
            [old, new] if old != new => (format!("{old} → {new}"), true),
            [_, new] => (new, false),
        };
        let mut cells = vec![
            (format_short_name(Level::Line, location), false),
            (to_rank_value(&new).to_string(), false),
            (to_rank_value(&old).to_string(), false),
            (location.function.to_string(), false),
            (format_counts(before), false),
        ];
        cells.extend(variant_columns.iter().map(|&variant| {
            match profile.get_variant_counts(variant, row) {
                ("ep", old, new) => (format!("({new}, –)"), old != new),
                (_, old, new) => (format!("(–, {new})"), old != new),
            }
        }));
        cells.extend([
            (format_counts(after), before != after),
            score,
            (
                if effect == FlexEffect::Unchanged {
                    String::new()
                } else {
                    effect.to_string()
                },
                true,
            ),
        ]);
        Some(FlexRow {
            location: location.clone(),
            is_faulty: rank_changes.after.is_faulty(new.element),
            cells,
        })
    };
    FlexTablePage {
        columns,
        rows: rows.iter().filter_map(row).collect(),
        page,
    }
}

/// The kept variants that change the largest number of `rows`, with passing-side variants first.
fn select_variant_columns(profile: &FlexProfile, rows: &[usize]) -> Vec<usize> {
    let mut change_counts = vec![0.0; profile.statuses().len()];
    rows.iter()
        .flat_map(|&row| profile.changing_variants(row))
        .for_each(|&variant| change_counts[variant] += 1.0);
    let mut selected = argsort_descending(&change_counts);
    selected.retain(|&variant| profile.statuses()[variant] == VariantStatus::Kept);
    selected.truncate(MAX_VARIANT_COLUMNS);
    let variant_count = change_counts.len();
    let list_side = |is_passing| {
        (0..variant_count)
            .filter(move |&index| is_passing_side(&profile.variants.variants[index]) == is_passing)
    };
    list_side(true)
        .chain(list_side(false))
        .filter(|index| selected.contains(index))
        .collect()
}

fn build_variants_table(profile: &FlexProfile, route: &Route) -> FlexTablePage {
    let statuses = profile.statuses();
    let mut indices = argsort_descending(
        &statuses
            .iter()
            .map(|&status| f64::from(status == VariantStatus::Repairs))
            .collect::<Vec<_>>(),
    );
    indices.retain(|&index| {
        route.get(VARIANTS)
            != Some(if statuses[index] == VariantStatus::Kept {
                "dropped"
            } else {
                "kept"
            })
    });
    let (indices, page) = select_page(&indices, route, VARIANTS_PAGE);
    let row = |&index: &usize| {
        let (variant, status) = (&profile.variants.variants[index], statuses[index]);
        let side = if is_passing_side(variant) {
            "passing tests"
        } else {
            "failing tests"
        };
        let cells = vec![
            (
                format!(
                    "V{}  {}",
                    index + 1,
                    format_short_name(Level::Line, &variant.location)
                ),
                false,
            ),
            (describe_forced_condition(variant), false),
            (side.into(), false),
            (
                describe_variant_status(variant, status, profile.count_passing_tests()),
                matches!(status, VariantStatus::Kept | VariantStatus::Repairs),
            ),
        ];
        FlexRow {
            location: variant.location.clone(),
            is_faulty: false,
            cells,
        }
    };
    let columns = ["Variant", "Forced condition", "Run on", "Result"]
        .map(|name| (name.into(), String::new()));
    FlexTablePage {
        columns: columns.into(),
        rows: indices.iter().map(row).collect(),
        page,
    }
}

/// Exports every line's counts and rank, with and without FLEX.
#[derive(Serialize, Deserialize)]
pub struct ExportFlexTable(pub RankingParams, pub TableFormat);

impl Request for ExportFlexTable {
    const NAME: &str = "export-flex";
    type Response = Download;

    fn handle(self, session: &mut Session) -> Result<Download> {
        let (profile, rank_changes) = compute_profile(session, &self.0)?;
        session.create_download(
            &format_file_name("flex", self.1),
            profile.to_table(&rank_changes).render(self.1).as_bytes(),
        )
    }
}
