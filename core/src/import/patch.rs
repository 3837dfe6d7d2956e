//! Fault locations from a unified diff of the fix.

use super::functions::FunctionIndex;
use super::{CaseImporter, FilePrefix, ImportFormat, faults};
use crate::format::name;
use crate::{Location, Result};

pub const FORMAT: ImportFormat = ImportFormat {
    name: "a patch",
    provided_table: name::FAULTS,
    is_one_per_case: false,
    // Defects4J's N.test.patch changes only tests.
    detect: |file_prefix| {
        !file_prefix.path.contains(".test.")
            && ["--- ", "+++ ", "@@ -"]
                .iter()
                .all(|start| file_prefix.lines().any(|line| line.starts_with(start)))
    },
    read,
};

/// Consecutive changed lines. `sides` has the first line and the line count, for the old and the
/// new file.
struct ChangedRange {
    file: String,
    sides: [(u32, u32); 2],
}

fn read(importer: &mut CaseImporter, file_prefixes: &[&FilePrefix]) -> Result<()> {
    let mut locations = Vec::new();
    for file_prefix in file_prefixes {
        let changes = read_changes(importer, file_prefix)?;
        let functions = FunctionIndex::new(&importer.case);
        for ChangedRange { file, mut sides } in changes {
            // Defects4J's N.src.patch leads from the fixed version to the faulty one.
            if file_prefix.path.contains(".src.patch") {
                sides.reverse();
            }
            let [(faulty, count), (fixed, _)] = sides;
            // For an omission, the faulty line is the one at the insertion point.
            let lines = (faulty..faulty.saturating_add(count.max(1)))
                .map(|line| Location::new(&file, "", Some(line)));
            locations.extend(lines.map(|line| functions.resolve_line(&line, Some(fixed))));
        }
    }
    // Changes outside functions, such as imports and comments, count only if there are no others.
    if locations.iter().any(|fault| !fault.function.is_empty()) {
        locations.retain(|fault| !fault.function.is_empty());
    }
    faults::add_faults(importer, locations);
    Ok(())
}

fn read_changes(importer: &CaseImporter, file_prefix: &FilePrefix) -> Result<Vec<ChangedRange>> {
    let mut changes = Vec::<ChangedRange>::new();
    // For each side: the next line number, and the number of lines that remain in the hunk.
    let (mut file, mut next_lines, mut remaining_counts, mut is_in_change) =
        (String::new(), [0u32; 2], [0u32; 2], false);
    importer.files.for_each_line(&file_prefix.path, |line| {
        if remaining_counts == [0, 0] {
            is_in_change = false;
            if let Some(path) = line
                .strip_prefix("--- ")
                .or_else(|| line.strip_prefix("+++ "))
            {
                let path = path.split('\t').next().unwrap_or(path).trim();
                if path != "/dev/null" {
                    file = path
                        .strip_prefix("a/")
                        .or_else(|| path.strip_prefix("b/"))
                        .unwrap_or(path)
                        .into();
                }
            } else if let Some(ranges) = line.strip_prefix("@@ ") {
                let sides: Option<Vec<_>> = ranges.split(' ').take(2).map(parse_range).collect();
                let [old, new] = sides
                    .and_then(|sides| sides.try_into().ok())
                    .ok_or("this is not a valid hunk header")?;
                (next_lines, remaining_counts) = ([old.0, new.0], [old.1, new.1]);
            }
            return Ok(());
        }
        let sides: &[usize] = match line.chars().next() {
            Some('\\') => return Ok(()),
            Some('-') => &[0],
            Some('+') => &[1],
            _ => &[0, 1],
        };
        if sides.len() == 1 && !is_in_change {
            changes.push(ChangedRange {
                file: file.clone(),
                sides: next_lines.map(|line| (line, 0)),
            });
        }
        is_in_change = sides.len() == 1;
        for &side in sides {
            remaining_counts[side] = remaining_counts[side]
                .checked_sub(1)
                .ok_or("the hunk is longer than its header says")?;
            next_lines[side] = next_lines[side].saturating_add(1);
            changes
                .last_mut()
                .filter(|_| is_in_change)
                .into_iter()
                .for_each(|change| change.sides[side].1 += 1);
        }
        Ok(())
    })?;
    Ok(changes)
}

/// Parses `-12,3` into its first line and line count. A diff numbers an empty range by the line
/// before it.
fn parse_range(text: &str) -> Option<(u32, u32)> {
    let text = text.get(1..)?;
    let (first, count) = text.split_once(',').unwrap_or((text, "1"));
    let (first, count): (u32, u32) = (first.parse().ok()?, count.parse().ok()?);
    Some((first.saturating_add(u32::from(count == 0)), count))
}
