//! Excel workbooks, each sheet as a CSV file.

use std::io::{Cursor, Read};
use std::sync::Arc;

use calamine::{Data, Dimensions, Reader, SheetType, Xlsx, XlsxError};

use crate::error::InputErrorKind::{LimitExceeded, Malformed, UnsupportedVersion};
use crate::format::csv_reader::write_row;
use crate::{Error, Files, Result, limits};

/// Bounds the text that merged ranges add to one sheet.
const MAX_MERGED_BYTES: usize = 1 << 24;

/// A non-empty cell's row and column, and its text.
type WorkbookCell = ((u32, u32), String);

/// Replaces a workbook with one CSV file per sheet, and returns their paths. For any other file,
/// returns `path`.
pub fn unpack(files: &mut Files, path: String) -> Result<Vec<String>> {
    let mut magic = Vec::new();
    files.read(&path, |stream| {
        Ok(stream.take(4).read_to_end(&mut magic).ok())
    })?;
    let display_path = files.get_display_path(&path);
    if magic == b"\xd0\xcf\x11\xe0" && path.to_ascii_lowercase().contains(".xls") {
        return Err(Error::in_file(
            &display_path,
            UnsupportedVersion.with_message(
                "this is an old or encrypted Excel file; save it as .xlsx or CSV, with no password",
            ),
        ));
    }
    if magic != b"PK\x03\x04" {
        return Ok(vec![path]);
    }
    let bytes = files.read_bytes(&path)?;
    let Ok(archive) = zip::ZipArchive::new(Cursor::new(&bytes)) else {
        return if path.to_ascii_lowercase().ends_with(".xlsx") {
            Err(Error::in_file(
                &display_path,
                Malformed.with_message("the workbook is damaged or truncated"),
            ))
        } else {
            Ok(vec![path])
        };
    };
    if archive.index_for_name("xl/workbook.xml").is_none() {
        return Ok(vec![path]);
    }
    if archive
        .decompressed_size()
        .is_none_or(|size| size > limits::MAX_IN_MEMORY_FILE_BYTES.into())
    {
        return Err(Error::in_file(
            &display_path,
            LimitExceeded.with_message(format!(
                "unpacked, the workbook exceeds the limit of {} MiB",
                limits::MAX_IN_MEMORY_FILE_BYTES >> 20
            )),
        ));
    }
    let to_file_error = |error: XlsxError| Error::file(&display_path, error);
    let mut workbook = Xlsx::new(Cursor::new(&bytes)).map_err(to_file_error)?;
    let sheets = workbook.sheets_metadata().iter();
    let names: Vec<_> = sheets
        .filter(|sheet| sheet.typ == SheetType::WorkSheet)
        .map(|sheet| sheet.name.clone())
        .collect();
    let mut paths = Vec::new();
    files.set(&path, None);
    for name in &names {
        let sheet = format!("{path} {}", name.replace(['/', '\\'], " "));
        files.set(
            &sheet,
            Some(Arc::new(
                convert_sheet_to_csv(&mut workbook, name).map_err(to_file_error)?,
            )),
        );
        paths.push(sheet);
    }
    Ok(paths)
}

/// Rows keep their numbers, and each is as wide as the widest.
fn convert_sheet_to_csv(
    workbook: &mut Xlsx<Cursor<&Vec<u8>>>,
    sheet: &str,
) -> Result<Vec<u8>, XlsxError> {
    let mut cells = Vec::new();
    let mut reader = workbook.worksheet_cells_reader(sheet)?;
    while let Some(cell) = reader.next_cell()? {
        let text = Data::from(cell.get_value().clone()).to_string();
        cells.extend((!text.is_empty()).then_some((cell.get_position(), text)));
    }
    drop(reader);
    cells.sort_by_key(|&(position, _)| position);
    fill_merged_ranges(&mut cells, &workbook.merge_cells_by_sheet_name(sheet)?)?;
    let width = cells
        .iter()
        .map(|&((_, column), _)| column as usize + 1)
        .max()
        .unwrap_or(0);
    let (mut text, mut row_count) = (Vec::new(), 0);
    for row in cells.chunk_by(|a, b| a.0.0 == b.0.0) {
        let blank_row_count = (row[0].0.0 as usize).saturating_sub(row_count);
        if (text.len() + blank_row_count + width) as u64 > limits::MAX_IN_MEMORY_FILE_BYTES {
            return Err(XlsxError::Unexpected("a sheet exceeds the file size limit"));
        }
        text.extend(std::iter::repeat_n(b'\n', blank_row_count));
        row_count += blank_row_count + 1;
        let mut fields = vec![""; width];
        row.iter()
            .for_each(|((_, column), text)| fields[*column as usize] = text);
        write_row(&mut text, &fields, b',');
    }
    Ok(text)
}

/// Copies each range's text, which the file holds only in its first cell, to the others. A range
/// that is alone in its row is a title, and stays one cell. `cells` is sorted before and after.
fn fill_merged_ranges(
    cells: &mut Vec<WorkbookCell>,
    ranges: &[Dimensions],
) -> Result<(), XlsxError> {
    let last_row = cells.last().map_or(0, |&((row, _), _)| row);
    let last_column = cells.iter().map(|&((_, column), _)| column).max();
    let (mut copies, mut byte_count) = (Vec::new(), 0);
    for Dimensions { start, end } in ranges {
        let Ok(index) = cells.binary_search_by_key(start, |&(position, _)| position) else {
            continue;
        };
        let is_in_row = |other: usize| cells.get(other).is_some_and(|cell| cell.0.0 == start.0);
        if end.1 > start.1 && !is_in_row(index + 1) && !is_in_row(index.wrapping_sub(1)) {
            continue;
        }
        let text = &cells[index].1;
        for row in start.0..=end.0.min(last_row) {
            for column in start.1..=end.1.min(last_column.unwrap_or(0)) {
                byte_count += size_of::<WorkbookCell>() + text.len();
                if byte_count > MAX_MERGED_BYTES {
                    return Err(XlsxError::Unexpected(
                        "a sheet's merged cells exceed the limit of 16 MiB",
                    ));
                }
                copies.push(((row, column), text.clone()));
            }
        }
    }
    cells.append(&mut copies);
    cells.sort_by_key(|&(position, _)| position);
    cells.dedup_by_key(|(position, _)| *position);
    Ok(())
}
