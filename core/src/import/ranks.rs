//! Other tools' results for a study: a rank for each fault.

use super::{CaseImporter, FilePrefix, ImportFormat};
use crate::format::{GeneratedFile, name};
use crate::{Error, Result};

const FAULT_HEADINGS: [&str; 4] = ["fault", "bug", "bug_id", "version"];

/// A study's ranks, with a row for each technique or a column for each.
pub const FORMAT: ImportFormat = ImportFormat {
    name: "a table of ranks",
    provided_table: name::RANKS,
    is_one_per_case: false,
    detect: |file_prefix| {
        file_prefix
            .find_headings(&FAULT_HEADINGS)
            .is_some_and(|headings| {
                headings
                    .iter()
                    .any(|heading| ["project", "technique"].contains(&&**heading))
                    && !headings
                        .iter()
                        .any(|heading| ["function", "line"].contains(&&**heading))
            })
    },
    read: read_ranks,
};

fn read_ranks(importer: &mut CaseImporter, file_prefixes: &[&FilePrefix]) -> Result<()> {
    if file_prefixes
        .iter()
        .any(|file_prefix| file_prefix.has_headings(&["fault", "technique", "rank"]))
    {
        return importer.add_native_table(name::RANKS, file_prefixes);
    }
    let rows = importer.files.read_table_at_path(
        &importer
            .require_single_file(file_prefixes, name::RANKS)?
            .path,
        &FAULT_HEADINGS,
        |mut csv| {
            let fault = FAULT_HEADINGS
                .into_iter()
                .map(|name| csv.claim_optional_column(name))
                .find(|column| column.exists())
                .unwrap_or_default();
            let [project, technique] =
                ["project", "technique"].map(|name| csv.claim_optional_column(name));
            let ranks = if technique.exists() {
                vec![(csv.claim_required_column("rank")?, String::new())]
            } else {
                csv.list_unclaimed_columns()
            };
            csv.map_rows(|row| {
                let format_row = |(column, heading): &(_, String)| {
                    let rank = row
                        .parse_integer(*column)?
                        .map_or(String::new(), |rank| rank.to_string());
                    Ok([
                        row.get_text(project),
                        row.get_text(fault),
                        if technique.exists() {
                            row.get_text(technique)
                        } else {
                            heading.trim()
                        },
                        &rank,
                    ]
                    .map(String::from))
                };
                ranks.iter().map(format_row).collect::<Result<Vec<_>>>()
            })
        },
    )?;
    let table = GeneratedFile::from_csv_rows(name::RANKS, |out| {
        out.write_row(&[&"project", &"fault", &"technique", &"rank"])?;
        rows.iter()
            .flatten()
            .try_for_each(|[project, fault, technique, rank]| {
                out.write_row(&[project, fault, technique, rank])
            })
    });
    importer.native_files.add_bytes(
        name::RANKS,
        table
            .to_bytes()
            .map_err(|error| Error::file(name::RANKS, error))?,
    )
}
