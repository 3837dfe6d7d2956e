//! The rank table: search, sorting, columns of compared techniques, and windows of rows.

use std::collections::BTreeMap;
use std::sync::Arc;

use faultlens_core::analysis::{RankingEntry, RankingExplanation};
use faultlens_core::table::{TableFormat, Value};
use faultlens_core::text::format_percentage;
use faultlens_core::{Error, Level, Location, Ranking, Result};
use serde::{Deserialize, Serialize};

use crate::{Download, RankingParams, Request, Route, Session, param};

/// The route's parameter for a technique to compare with the main one. It may repeat.
pub const COMPARED_TECHNIQUE: &str = "beside";
/// The column to sort by: [`SORT_BY_NAME`], a technique's id, or empty for the rank. `-` in front
/// reverses it.
pub const SORT: &str = "sort";
pub const SORT_BY_NAME: &str = "name";

/// The longest line of source that a row shows, in bytes.
const MAX_CODE_BYTES: usize = 200;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableParams {
    #[serde(rename = "subject")]
    pub params: RankingParams,
    #[serde(rename = "beside")]
    pub compared: Vec<String>,
    pub search: String,
    pub sort: String,
}

impl TableParams {
    pub fn from_route(route: &Route) -> Self {
        let get_text = |key| route.get(key).unwrap_or_default().to_owned();
        Self {
            params: RankingParams::from_route(route),
            compared: route.get_all(COMPARED_TECHNIQUE),
            search: get_text(param::SEARCH),
            sort: get_text(SORT),
        }
    }

    fn sort_rows(&self, session: &mut Session) -> Result<SortedRows> {
        let ranking = session.get_ranking(&self.params)?;
        let mut notes = ranking.notes.clone();
        let mut columns = Vec::new();
        for id in &self.compared {
            match session.get_ranking(&self.params.with_technique(id)) {
                Ok(other) => columns.push(ComparedColumn::new(id, &other)),
                Err(
                    Error::Unavailable(reason) | Error::NoRanking(reason) | Error::Request(reason),
                ) => notes.push(format!("{id} is not shown: {reason}")),
                Err(error) => return Err(error),
            }
        }
        let words: Vec<_> = self
            .search
            .split_whitespace()
            .map(str::to_lowercase)
            .collect();
        let is_match = |entry: &&RankingEntry| {
            words.is_empty() || matches_search(&ranking.elements[entry.element], &words)
        };
        let mut entries: Vec<RankingEntry> =
            ranking.entries.iter().filter(is_match).copied().collect();
        let sort_column = self.sort.trim_start_matches('-');
        if sort_column == SORT_BY_NAME {
            // Elements are numbered in order of location.
            let name = |entry: &RankingEntry| {
                (self.params.level == Level::Function)
                    .then(|| &ranking.elements[entry.element].function)
            };
            entries.sort_unstable_by_key(|entry| (name(entry), entry.element));
        } else if let Some(column) = columns.iter().find(|column| column.id == sort_column) {
            entries.sort_by_key(|entry| {
                column.ranks[entry.element.index()].map_or(u32::MAX, |ranks| ranks.1)
            });
        }
        if sort_column != self.sort {
            entries.reverse();
        }
        Ok(SortedRows {
            ranking,
            columns,
            entries,
            notes,
        })
    }
}

fn matches_search(location: &Location, words: &[String]) -> bool {
    let line = location
        .line
        .map_or(String::new(), |line| format!(":{line}"));
    let text = format!("{} {}{line}", location.function, location.file).to_lowercase();
    words.iter().all(|word| text.contains(word))
}

struct SortedRows {
    ranking: Arc<Ranking>,
    columns: Vec<ComparedColumn>,
    entries: Vec<RankingEntry>,
    notes: Vec<String>,
}

struct ComparedColumn {
    id: String,
    name: String,
    /// Each element's best and worst rank, if it is a candidate.
    ranks: Vec<Option<(u32, u32)>>,
}

impl ComparedColumn {
    fn new(id: &str, ranking: &Ranking) -> Self {
        let mut ranks = vec![None; ranking.elements.len()];
        ranking
            .entries
            .iter()
            .for_each(|entry| ranks[entry.element.index()] = Some((entry.best_rank, entry.rank)));
        Self {
            id: id.into(),
            name: ranking.name.clone(),
            ranks,
        }
    }

    fn get_rank(&self, entry: &RankingEntry) -> Value {
        self.ranks[entry.element.index()]
            .map_or(Value::Empty, |(best, worst)| Value::Rank { best, worst })
    }
}

/// Returns a function that maps a score to 0..=1 within the score range of `ranking`.
pub(crate) fn build_heat_scale(ranking: &Ranking) -> impl Fn(f64) -> f64 + use<> {
    let mut finite = ranking
        .entries
        .iter()
        .map(|entry| entry.score)
        .filter(|score| score.is_finite());
    let highest = finite.next().unwrap_or(0.0);
    let lowest = finite.next_back().unwrap_or(highest).min(0.0);
    move |score| ((score - lowest) / (highest - lowest).max(f64::MIN_POSITIVE)).clamp(0.0, 1.0)
}

#[derive(Serialize, Deserialize)]
pub struct GetRows {
    #[serde(rename = "listing")]
    pub table_params: TableParams,
    pub start: usize,
    pub count: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct RowWindow {
    #[serde(rename = "heading")]
    pub header: TableHeader,
    pub start: usize,
    pub rows: Vec<RankRow>,
}

/// The data that does not change while the table scrolls.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableHeader {
    pub name: String,
    pub level: Level,
    /// The id and name of each compared technique.
    #[serde(rename = "beside")]
    pub compared: Vec<(String, String)>,
    #[serde(rename = "is_chance")]
    pub is_probability: bool,
    pub has_evidence: bool,
    /// The number of candidates that match the search.
    #[serde(rename = "found")]
    pub match_count: usize,
    pub summary: Vec<String>,
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct RankRow {
    /// A range, for a tie.
    pub rank: String,
    pub location: Location,
    /// The line's text, where the case has it.
    pub code: Option<String>,
    /// A percentage if the score is a probability.
    pub score: String,
    /// The main reasons for the rank, if the technique gives any.
    pub evidence: Option<String>,
    /// In percent.
    pub heat: u8,
    pub is_faulty: bool,
    #[serde(rename = "beside")]
    pub compared: Vec<String>,
}

impl Request for GetRows {
    const NAME: &str = "rows";
    type Response = RowWindow;

    fn handle(self, session: &mut Session) -> Result<RowWindow> {
        let SortedRows {
            ranking,
            columns,
            entries,
            notes,
        } = self.table_params.sort_rows(session)?;
        let analysis = (ranking.level() == Level::Line)
            .then(|| session.select_analysis(&self.table_params.params))
            .transpose()?;
        let mut lines = BTreeMap::new();
        let mut get_code = |location: &Location| {
            let (case, number) = (analysis.as_ref()?.case(), location.line?.checked_sub(1)?);
            let source = case
                .sources
                .get(&*location.file)
                .or(case.reference_sources.get(&*location.file))?;
            let lines: &Vec<_> = lines
                .entry(location.file.clone())
                .or_insert_with(|| source.split(|&byte| byte == b'\n').collect());
            let line: &[u8] = lines.get(number as usize)?;
            let line = line.trim_ascii();
            Some(String::from_utf8_lossy(&line[..line.len().min(MAX_CODE_BYTES)]).into_owned())
        };
        let RankingExplanation {
            is_probability,
            support,
            failure_groups,
            ..
        } = &ranking.explanation;
        let (is_probability, has_evidence) = (
            *is_probability,
            !support.is_empty() || !failure_groups.is_empty(),
        );
        let heat_scale = build_heat_scale(&ranking);
        let row = |entry: &RankingEntry| RankRow {
            rank: Value::Rank {
                best: entry.best_rank,
                worst: entry.rank,
            }
            .to_string(),
            location: ranking.elements[entry.element].clone(),
            code: get_code(&ranking.elements[entry.element]),
            score: if is_probability {
                format_percentage(entry.score)
            } else {
                Value::Real(entry.score, 4).to_string()
            },
            evidence: has_evidence.then(|| format_evidence(&ranking.explanation, entry)),
            heat: (100.0 * heat_scale(entry.score)).round() as u8,
            is_faulty: ranking.is_faulty(entry.element),
            compared: columns
                .iter()
                .map(|column| column.get_rank(entry).to_string())
                .collect(),
        };
        let start = self.start.min(entries.len().saturating_sub(self.count));
        let rows = entries[start..].iter().take(self.count).map(row).collect();
        let header = TableHeader {
            name: ranking.name.clone(),
            level: ranking.level(),
            compared: columns
                .into_iter()
                .map(|column| (column.id, column.name))
                .collect(),
            is_probability,
            has_evidence,
            match_count: entries.len(),
            summary: format_summary(&ranking, entries.len()),
            notes,
        };
        Ok(RowWindow {
            header,
            start,
            rows,
        })
    }
}

fn format_evidence(explanation: &RankingExplanation, entry: &RankingEntry) -> String {
    let reasons = explanation
        .list_supporting_evidence(entry.element)
        .into_iter()
        .map(|reason| reason.evidence.to_string());
    let tests = explanation.list_explained_tests(entry.element);
    let explains = (!tests.is_empty()).then(|| format!("explains {}", tests.join(", ")));
    reasons.chain(explains).collect::<Vec<_>>().join(" · ")
}

fn format_summary(ranking: &Ranking, match_count: usize) -> Vec<String> {
    let (total_count, level) = (ranking.entries.len(), ranking.level());
    let prefix = if match_count < total_count {
        format!("{match_count} of ")
    } else {
        String::new()
    };
    let mut parts = vec![format!(
        "{prefix}{total_count} {level}{} ranked by {}",
        if total_count == 1 { "" } else { "s" },
        ranking.name
    )];
    if !ranking.faults.is_empty() {
        parts.push(
            match ranking.find_fault_ranks().into_iter().flatten().min() {
                Some(rank) => format!("The known fault has rank {rank}"),
                None => "The known fault is not among the candidates".into(),
            },
        );
    }
    parts.extend(ranking.explanation.describe_unranked_share());
    parts
}

/// Exports all rows in the current search and order, with the columns of `faultlens rank`.
#[derive(Serialize, Deserialize)]
pub struct ExportRanking {
    #[serde(rename = "listing")]
    pub table_params: TableParams,
    pub format: TableFormat,
}

impl Request for ExportRanking {
    const NAME: &str = "export-rows";
    type Response = Download;

    fn handle(self, session: &mut Session) -> Result<Download> {
        let SortedRows {
            ranking,
            columns,
            entries,
            ..
        } = self.table_params.sort_rows(session)?;
        let sorted_ranking = Ranking {
            entries,
            ..Ranking::clone(&ranking)
        };
        let mut table = sorted_ranking.to_table(usize::MAX);
        table
            .columns
            .extend(columns.iter().map(|column| column.id.clone()));
        for (row, entry) in table.rows.iter_mut().zip(&sorted_ranking.entries) {
            row.extend(columns.iter().map(|column| column.get_rank(entry)));
        }
        session.create_download(
            &format_file_name("ranking", self.format),
            table.render(self.format).as_bytes(),
        )
    }
}

pub(crate) fn format_file_name(stem: &str, format: TableFormat) -> String {
    let extension = match format {
        TableFormat::Text => "txt",
        TableFormat::Csv => "csv",
        TableFormat::Json => "json",
        TableFormat::Markdown => "md",
        TableFormat::Latex => "tex",
    };
    format!("{stem}.{extension}")
}

/// Persists the rankings that `route` shows. It serves any view of one case.
pub(crate) fn prepare(session: &mut Session, route: &Route) -> Result<()> {
    let TableParams {
        params, compared, ..
    } = TableParams::from_route(route);
    session.persist_ranking(&params)?;
    compared
        .iter()
        .try_for_each(|id| session.persist_ranking(&params.with_technique(id)))
}
