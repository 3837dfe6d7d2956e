//! The small tables: features, stacks, signatures, moved lines, scores and faults.

use std::io;

use foldhash::HashSet;

use super::csv_reader::CsvReader;
use super::output::{CsvWriter, OptionalCell};
use crate::case::{
    FeatureColumn, Features, LineMove, Signature, Signatures, SuppliedScore, TestStackFrame,
};
use crate::error::InputErrorKind::Duplicate;
use crate::{Location, Result};

pub fn read_features(mut csv: CsvReader) -> Result<Features> {
    let location = csv.claim_location_columns()?;
    let (columns, names): (Vec<_>, Vec<_>) = csv.list_unclaimed_columns().into_iter().unzip();
    let feature = |name: String| FeatureColumn {
        name: name.trim().into(),
        values: Vec::new(),
    };
    let mut features = Features {
        functions: Vec::new(),
        columns: names.into_iter().map(feature).collect(),
    };
    csv.for_each_row(|row| {
        features.functions.push(row.parse_location(location)?);
        for (feature, &column) in features.columns.iter_mut().zip(&columns) {
            feature.values.push(row.parse_float(column)?);
        }
        Ok(())
    })?;
    Ok(features)
}

pub fn write_features(out: &mut CsvWriter, features: &Features) -> io::Result<()> {
    out.write_cells(&[&"file", &"function"])?;
    features
        .columns
        .iter()
        .try_for_each(|feature| out.write_cell(&feature.name))?;
    out.end_row()?;
    features
        .functions
        .iter()
        .enumerate()
        .try_for_each(|(index, location)| {
            out.write_cells(&[&location.file, &location.function])?;
            features
                .columns
                .iter()
                .try_for_each(|feature| out.write_cell(OptionalCell(feature.values[index])))?;
            out.end_row()
        })
}

pub fn read_stacks(mut csv: CsvReader) -> Result<Vec<TestStackFrame>> {
    let (test, depth, location) = (
        csv.claim_required_column("test")?,
        csv.claim_required_column("depth")?,
        csv.claim_location_columns()?,
    );
    csv.map_rows(|row| {
        Ok(TestStackFrame {
            test: row.get_required_text(test)?.into(),
            depth: row.require_value(depth, row.parse_integer(depth))?,
            location: row.parse_location(location)?,
        })
    })
}

pub fn write_stacks(out: &mut CsvWriter, frames: &[TestStackFrame]) -> io::Result<()> {
    out.write_row(&[&"test", &"depth", &"file", &"function", &"line"])?;
    frames.iter().try_for_each(|frame| {
        out.write_cells(&[&frame.test, &frame.depth])?;
        out.write_location(&frame.location)?;
        out.end_row()
    })
}

pub fn read_signatures(mut csv: CsvReader, key: &'static str) -> Result<Signatures> {
    let (key, list) = (
        csv.claim_required_column(key)?,
        csv.claim_required_column("signatures")?,
    );
    let rows = csv.map_rows(|row| {
        let signatures: Option<_> = row
            .get_text(list)
            .split_whitespace()
            .map(Signature::parse)
            .collect();
        let create_list_error =
            || row.create_value_error(list, "is not a list of signatures, such as #03f9a1c27e");
        Ok((
            row.get_required_text(key)?.into(),
            signatures.ok_or_else(create_list_error)?,
        ))
    })?;
    Ok(rows.into_iter().collect())
}

pub fn write_signatures(out: &mut CsvWriter, key: &str, signatures: &Signatures) -> io::Result<()> {
    out.write_row(&[&key, &"signatures"])?;
    signatures.iter().try_for_each(|(name, list)| {
        let list: Vec<_> = list.iter().map(Signature::to_string).collect();
        out.write_row(&[name, &list.join(" ")])
    })
}

pub fn read_moves(mut csv: CsvReader) -> Result<Vec<LineMove>> {
    let (file, reference_line, line) = (
        csv.claim_required_column("file")?,
        csv.claim_required_column("reference_line")?,
        csv.claim_required_column("line")?,
    );
    csv.map_rows(|row| {
        Ok(LineMove {
            file: row.get_required_text(file)?.trim().replace('\\', "/"),
            reference_line: row.require_value(reference_line, row.parse_integer(reference_line))?,
            line: row.require_value(line, row.parse_integer(line))?,
        })
    })
}

pub fn write_moves(out: &mut CsvWriter, moves: &[LineMove]) -> io::Result<()> {
    out.write_row(&[&"file", &"reference_line", &"line"])?;
    moves.iter().try_for_each(|line_move| {
        out.write_row(&[&line_move.file, &line_move.reference_line, &line_move.line])
    })
}

pub fn read_scores(mut csv: CsvReader) -> Result<Vec<SuppliedScore>> {
    let (technique, score, location) = (
        csv.claim_required_column("technique")?,
        csv.claim_required_column("score")?,
        csv.claim_location_columns()?,
    );
    let mut seen = HashSet::default();
    csv.map_rows(|row| {
        let score = SuppliedScore {
            technique: row.get_required_text(technique)?.trim().into(),
            location: row.parse_location(location)?,
            score: row.require_value(score, row.parse_float(score))?,
        };
        if !seen.insert((score.technique.clone(), score.location.clone())) {
            return Err(row.create_error(
                Duplicate
                    .with_message("an earlier row scores the same location for this technique"),
            ));
        }
        Ok(score)
    })
}

pub fn write_scores(out: &mut CsvWriter, scores: &[SuppliedScore]) -> io::Result<()> {
    out.write_row(&[&"technique", &"file", &"function", &"line", &"score"])?;
    scores.iter().try_for_each(|score| {
        out.write_cell(&score.technique)?;
        out.write_location(&score.location)?;
        out.write_row(&[&score.score])
    })
}

pub fn read_faults(mut csv: CsvReader) -> Result<Vec<Location>> {
    let location = csv.claim_location_columns()?;
    csv.map_rows(|row| row.parse_location(location))
}

pub fn write_faults(out: &mut CsvWriter, faults: &[Location]) -> io::Result<()> {
    out.write_location_header()?;
    out.end_row()?;
    faults.iter().try_for_each(|fault| {
        out.write_location(fault)?;
        out.end_row()
    })
}
