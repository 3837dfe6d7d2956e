//! Shows the first suspects while `locate` is still running.

use faultlens_core::text::escape_control_characters;
use faultlens_core::{Analysis, Case, Level, Query, Result, Silent, technique};

const SUSPECT_COUNT: usize = 3;

/// Prints nothing if `case` cannot be ranked yet; the final ranking reports any lasting error.
pub fn print_preliminary_ranking(case: Case) {
    let evidence = match (&case.kills, &case.coverage) {
        (_, None) => "the kill matrix",
        (None, Some(_)) => "coverage",
        (Some(_), Some(_)) => "the kill matrix and coverage",
    };
    if let Ok(suspects) = list_suspects(&Analysis::new(case))
        && !suspects.is_empty()
    {
        eprintln!("First suspects, from {evidence}:");
        for suspect in suspects {
            eprintln!("    {}", escape_control_characters(&suspect));
        }
    }
}

/// Formats each of the first functions as `path:line function`. Without coverage there is no line,
/// because the kill matrix has those of the reference version.
fn list_suspects(analysis: &Analysis) -> Result<Vec<String>> {
    let rank = |level| {
        let query = Query {
            level,
            ..Query::of(technique::DEFAULT_TECHNIQUE)
        };
        analysis.rank(&query, &Silent)
    };
    let functions = rank(Level::Function)?;
    let lines = (analysis.case().coverage.is_some())
        .then(|| rank(Level::Line))
        .transpose()?;
    let entries = functions.entries.iter().take(SUSPECT_COUNT);
    let suspects = entries.filter(|entry| entry.score > 0.0).map(|entry| {
        let location = &functions.elements[entry.element];
        let line = lines
            .as_ref()
            .and_then(|lines| functions.find_best_line(entry, lines));
        let suffix = line.map_or(String::new(), |line| format!(":{line}"));
        format!("{}{suffix}  {}", location.file, location.function)
    });
    Ok(suspects.collect())
}
