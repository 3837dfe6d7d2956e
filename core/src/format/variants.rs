//! FLEX's three files: the variants, the tests that they were run for, and their changes to coverage.

use std::io;

use foldhash::HashMap;

use super::csv_reader::CsvReader;
use super::output::{CsvWriter, OptionalCell};
use super::{Files, name, suite};
use crate::case::{
    FailingRuns, LocationTable, Observation, Oracle, PassingRuns, Variant, Variants,
};
use crate::error::InputErrorKind::{Duplicate, MissingData};
use crate::{Error, Result};

keywords!(Side {
    Passing = "passing",
    Failing = "failing",
});

/// Maps a variant's id in the file to its index.
type VariantIndices = HashMap<String, usize>;

pub fn read(files: &Files) -> Result<Option<Variants>> {
    let Some((mut variants, indices)) =
        files.read_table(name::VARIANTS, &["variant"], read_variants)?
    else {
        return Ok(None);
    };
    let create_missing_error = |file| {
        Error::in_file(
            &files.get_display_path(name::VARIANTS),
            MissingData.with_message(format!("it needs {file}, which is missing")),
        )
    };
    variants.tests = (files.read_table(name::VARIANTS_TESTS, &["test"], suite::read_outcomes)?)
        .ok_or_else(|| create_missing_error(name::VARIANTS_TESTS))?;
    (files.read_table(name::VARIANTS_LINES, &["changes"], |csv| {
        read_lines(csv, &mut variants, &indices)
    })?)
    .ok_or_else(|| create_missing_error(name::VARIANTS_LINES))?;
    Ok(Some(variants))
}

fn read_variants(mut csv: CsvReader) -> Result<(Variants, VariantIndices)> {
    let (id, side, forced) = (
        csv.claim_required_column("variant")?,
        csv.claim_required_column("side")?,
        csv.claim_required_column("forced")?,
    );
    let location = csv.claim_location_columns()?;
    let [column, condition, runs, broken, unrun] =
        ["column", "condition", "runs", "broken", "unrun"]
            .map(|name| csv.claim_optional_column(name));
    let [
        repaired,
        same_end,
        same_calls,
        same_stack,
        same_message,
        similarity,
        default_oracle,
    ] = [
        "repaired",
        "same_end",
        "same_calls",
        "same_stack",
        "same_message",
        "similarity",
        "oracle",
    ]
    .map(|name| csv.claim_optional_column(name));
    let (mut oracle, mut indices) = (Oracle::default(), VariantIndices::default());
    let variants = csv.map_rows(|row| {
        if indices
            .insert(row.get_required_text(id)?.trim().into(), indices.len())
            .is_some()
        {
            return Err(row.create_cell_error(Duplicate, id, "is given twice"));
        }
        if !row.get_text(default_oracle).is_empty() {
            oracle = row.parse_keyword(default_oracle)?;
        }
        let parse_count = |column| row.parse_integer(column).map(Option::unwrap_or_default);
        let observation = match row.parse_keyword(side)? {
            Side::Passing => Observation::Passing(PassingRuns {
                broken_count: row.require_value(broken, row.parse_integer(broken))?,
                unrun_count: parse_count(unrun)?,
            }),
            Side::Failing => Observation::Failing(FailingRuns {
                repaired_count: parse_count(repaired)?,
                same_end: row.parse_flag(same_end)?,
                same_calls: row.parse_flag(same_calls)?,
                same_stack: row.parse_flag(same_stack)?,
                same_message: row.parse_flag(same_message)?,
                similarity: row.parse_float(similarity)?,
            }),
        };
        Ok(Variant {
            location: row.parse_location(location)?,
            column: parse_count(column)?,
            condition: row.get_raw_text(condition).into(),
            forced: row.require_value(forced, row.parse_flag(forced))?,
            run_count: parse_count(runs)?,
            observation,
            coverage: Vec::new(),
        })
    })?;
    Ok((
        Variants {
            oracle,
            variants,
            ..Variants::default()
        },
        indices,
    ))
}

fn read_lines(mut csv: CsvReader, variants: &mut Variants, indices: &VariantIndices) -> Result<()> {
    let (location, changes) = (
        csv.claim_location_columns()?,
        csv.claim_required_column("changes")?,
    );
    let mut locations = LocationTable::default();
    csv.for_each_row(|row| {
        let (file, function, line) = row.parse_location_parts(location)?;
        let known_count = locations.as_slice().len();
        let location_id = locations.intern(&file, function, line);
        if location_id.index() < known_count {
            return Err(row.create_error(
                Duplicate.with_message("an earlier row has the same file, function and line"),
            ));
        }
        for change in row.get_text(changes).split_whitespace() {
            let parsed = change
                .split_once('=')
                .and_then(|(id, change)| Some((indices.get(id)?, change.parse().ok()?)));
            let (&variant, change) = parsed.ok_or_else(|| {
                row.create_value_error(
                    changes,
                    "is not a list of `variant=change` over the ids of variants.csv",
                )
            })?;
            variants.variants[variant]
                .coverage
                .push((location_id, change));
        }
        Ok(())
    })?;
    variants.locations = locations;
    Ok(())
}

pub fn write_variants(out: &mut CsvWriter, variants: &Variants) -> io::Result<()> {
    out.write_cell("variant")?;
    out.write_location_header()?;
    out.write_cells(&[
        &"column",
        &"condition",
        &"forced",
        &"runs",
        &"side",
        &"broken",
        &"unrun",
    ])?;
    out.write_row(&[
        &"repaired",
        &"same_end",
        &"same_calls",
        &"same_stack",
        &"same_message",
        &"similarity",
        &"oracle",
    ])?;
    (1..).zip(&variants.variants).try_for_each(|(id, variant)| {
        out.write_cell(id)?;
        out.write_location(&variant.location)?;
        out.write_cells(&[
            &variant.column,
            &variant.condition,
            &variant.forced,
            &variant.run_count,
        ])?;
        match variant.observation {
            Observation::Passing(runs) => out.write_cells(&[
                &Side::Passing,
                &runs.broken_count,
                &runs.unrun_count,
                &"",
                &"",
                &"",
                &"",
                &"",
                &"",
            ])?,
            Observation::Failing(runs) => {
                out.write_cells(&[&Side::Failing, &"", &"", &runs.repaired_count])?;
                let [end, calls, stack, message] = [
                    runs.same_end,
                    runs.same_calls,
                    runs.same_stack,
                    runs.same_message,
                ]
                .map(OptionalCell);
                out.write_cells(&[
                    &end,
                    &calls,
                    &stack,
                    &message,
                    &OptionalCell(runs.similarity),
                ])?;
            }
        }
        out.write_row(&[&variants.oracle])
    })
}

pub fn write_lines(out: &mut CsvWriter, variants: &Variants) -> io::Result<()> {
    let mut changes = vec![Vec::new(); variants.locations.as_slice().len()];
    for (id, variant) in (1..).zip(&variants.variants) {
        for (location_id, change) in &variant.coverage {
            changes[location_id.index()].push(format!("{id}={change:+}"));
        }
    }
    out.write_location_header()?;
    out.write_row(&[&"changes"])?;
    variants
        .locations
        .as_slice()
        .iter()
        .zip(changes)
        .try_for_each(|(location, changes)| {
            out.write_location(location)?;
            out.write_row(&[&changes.join(" ")])
        })
}
