//! Major: mutants.log, killMap.csv and testMap.csv.

use foldhash::HashMap;

use super::builders::{KillMatrixBuilder, get_or_add_test};
use super::{CaseImporter, FilePrefix, ImportFormat, java};
use crate::Result;
use crate::case::{CellStatus, Mutant, MutantId};
use crate::error::InputErrorKind::{Duplicate, Inconsistent, InvalidValue, MissingData};
use crate::error::{InputError, quote_input};
use crate::format::name;

pub const FORMAT: ImportFormat = ImportFormat {
    name: "Major",
    provided_table: name::KILL_MATRIX,
    is_one_per_case: true,
    detect: |file_prefix| {
        is_log(file_prefix)
            || ["testno", "mutantno"]
                .iter()
                .any(|key| file_prefix.has_headings(&[key]))
    },
    read,
};

const ARROW: &str = " |==> ";

fn is_log(file_prefix: &FilePrefix) -> bool {
    file_prefix
        .first_line()
        .starts_with(|c: char| c.is_ascii_digit())
        && file_prefix.first_line().contains(ARROW.trim_end())
}

fn read(importer: &mut CaseImporter, file_prefixes: &[&FilePrefix]) -> Result<()> {
    let find_file = |description: &str, remedy: &str, is_match: &dyn Fn(&FilePrefix) -> bool| {
        match &file_prefixes
            .iter()
            .copied()
            .filter(|file_prefix| is_match(file_prefix))
            .collect::<Vec<_>>()[..]
        {
            [] => Err(importer.create_file_error(
                file_prefixes[0],
                MissingData.with_message(format!("Major's {description} is missing; {remedy}")),
            )),
            matches => importer.require_single_file(matches, description),
        }
    };
    let export_remedy =
        "kill.csv does not say which tests kill a mutant, so run Major with exportKillMap=\"true\"";
    let log = find_file("mutants.log", "it says where each mutant is", &is_log)?;
    let kill_map = find_file("killMap.csv", export_remedy, &|file_prefix| {
        // covMap.csv, which says what each test covers, has the same two headings.
        file_prefix.has_headings(&["testno", "mutantno"])
            && !file_prefix.stem().to_lowercase().contains("covmap")
    })?;
    let test_map = find_file("testMap.csv", "it names the tests", &|file_prefix| {
        file_prefix.has_headings(&["testno", "testname"])
    })?;

    let mut kills = KillMatrixBuilder::default();
    let mut mutants = HashMap::default();
    importer.files.for_each_line(&log.path, |line| {
        if line.trim().is_empty() {
            return Ok(());
        }
        let (number, mutant) =
            read_mutant(line, &mut kills).ok_or("this is not a line of Major's mutants.log")?;
        mutants.insert(number, mutant).map_or(Ok(()), |_| {
            Err(Duplicate.with_message(format!("mutant {number} is given twice")))
        })
    })?;

    // A test that is listed twice becomes one test, with the kills of both runs.
    let mut tests = HashMap::default();
    let has_runtime = test_map.has_headings(&["testno", "runtime"]);
    for_each_row(importer, test_map, |number, rest| {
        let name = match rest.rsplit_once([',', ';', '\t']) {
            Some((name, _)) if has_runtime => name,
            _ => rest,
        };
        let name = format_test_name(name.trim().trim_matches('"'));
        tests.insert(number, get_or_add_test(&mut kills.tests, &name)?);
        Ok(())
    })?;
    for_each_row(importer, kill_map, |test, rest| {
        let (mutant, reason) = rest.split_once([',', ';', '\t']).unwrap_or((rest, "FAIL"));
        let status = match reason.trim() {
            "FAIL" | "" => CellStatus::Check,
            "EXC" => CellStatus::Crash,
            "TIME" => CellStatus::Limit,
            other => {
                return Err(InvalidValue
                    .with_message(format!("{} is not FAIL, EXC or TIME", quote_input(other))));
            }
        };
        let create_mismatch_error = |description: &str, file| {
            Inconsistent.with_message(format!(
                "{description} is not in {file}; are the files from one run?"
            ))
        };
        let mutant = mutant
            .trim()
            .parse()
            .ok()
            .and_then(|number: u32| mutants.get(&number))
            .ok_or_else(|| {
                create_mismatch_error(&format!("mutant {}", quote_input(mutant)), "mutants.log")
            })?;
        kills.set_cell(
            *mutant,
            *tests
                .get(&test)
                .ok_or_else(|| create_mismatch_error(&format!("test {test}"), "testMap.csv"))?,
            status,
        );
        Ok(())
    })?;
    importer.set_kills(log, kills.finish())
}

/// Major's own `Class[method]` as `Class::method`. Any other name stays as it is.
fn format_test_name(name: &str) -> String {
    match name.strip_suffix(']').and_then(|name| name.split_once('[')) {
        Some((class, method))
            if java::is_qualified_name(class)
                && !method.starts_with(|c: char| c.is_ascii_digit()) =>
        {
            format!("{class}::{method}")
        }
        _ => name.into(),
    }
}

/// Visits a test number and the rest of its row. These are not CSV: Major does not quote a name
/// that holds a comma, and its header leaves out the column of reasons.
fn for_each_row(
    importer: &CaseImporter,
    file_prefix: &FilePrefix,
    mut visit: impl FnMut(u32, &str) -> Result<(), InputError>,
) -> Result<()> {
    let mut is_after_header = false;
    importer.files.for_each_line(&file_prefix.path, |line| {
        let row = line
            .split_once([',', ';', '\t'])
            .and_then(|(number, rest)| Some((number.trim().parse().ok()?, rest)));
        is_after_header |= row.is_some();
        match row {
            Some((number, rest)) => visit(number, rest),
            None if is_after_header && line.contains(char::is_alphanumeric) => {
                Err("the row does not start with a test number".into())
            }
            None => Ok(()),
        }
    })
}

/// `id:operator:from:to:method:line:[offset:]original |==> replacement`. Every field that quotes
/// code may hold colons.
fn read_mutant(line: &str, kills: &mut KillMatrixBuilder) -> Option<(u32, MutantId)> {
    let (before, replacement) = line
        .split_once(ARROW)
        .or_else(|| line.split_once(ARROW.trim_end()))?;
    let fields: Vec<_> = before.split(':').collect();
    let parse_location_field = |index: usize| {
        Some((
            index,
            java::parse_location(fields[index])?,
            fields[index + 1].parse().ok()?,
        ))
    };
    let (index, location, line) =
        (4..fields.len().saturating_sub(2)).find_map(parse_location_field)?;
    let (name, operator, code) = (fields[0], fields[1], &*fields[index + 2..].join(":"));
    let original = code
        .split_once(':')
        .filter(|(offset, _)| offset.parse::<u64>().is_ok())
        .map_or(code, |(_, code)| code);
    let (number, line) = (name.trim().parse().ok()?, Some(line));
    let (file, function) = (&*location.file, &*location.function);
    Some((
        number,
        kills.add_mutant(Mutant {
            name: name.trim(),
            file,
            function,
            line,
            column: None,
            operator,
            original,
            replacement,
        }),
    ))
}
