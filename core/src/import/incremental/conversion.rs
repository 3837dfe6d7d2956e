//! Converts a case's stored inputs together with newly added ones.

use super::input::{ADDED, DEFERRED, InputFile, STORED};
use super::{CaseInputs, PRIMARY_TABLES};
use crate::case::Suite;
use crate::error::format_name_list;
use crate::format::{CasePart, junit, matches_file_name, name, split_path};
use crate::import::tables::find_part_name;
use crate::import::{CaseImporter, FilePrefix, ImportResult, convert, outcomes};
use crate::{Case, Error, Files, Result};

/// A case made from [`CaseInputs`].
pub struct Conversion {
    pub files: Files,
    /// The paths in `files` that the newer inputs gave as they are.
    pub copied_paths: Vec<String>,
    /// The paths in `files` that were converted from `foreign_inputs`.
    pub generated_paths: Vec<String>,
    /// To pass to [`CaseInputs::from_case`] for the next addition. JUnit reports hold only names
    /// and outcomes.
    pub foreign_inputs: Files,
    /// The display paths of the newer inputs that were used.
    pub added_labels: Vec<String>,
    pub has_new_outcomes: bool,
    pub notes: Vec<String>,
}

impl CaseInputs {
    /// Converts these inputs with `added`, and with as many of `deferred` as give a valid case.
    /// `deferred` is left with the new inputs that were not used, such as half of a tool's files.
    /// Unless `must_be_valid`, the case may have a table that cannot be read.
    pub fn convert_with(
        &self,
        added: &Self,
        deferred: &mut Self,
        must_be_valid: bool,
    ) -> Result<Conversion> {
        let mut new = Self::default();
        new.append(deferred, DEFERRED);
        new.append(added, ADDED);
        new.remove_superseded()?;
        let is_related = |input: &InputFile| {
            input.generation == ADDED
                || added
                    .0
                    .iter()
                    .any(|other| other.kind == input.kind && !other.is_list())
        };
        let (related, unrelated): (Vec<_>, Vec<_>) = new.0.iter().cloned().partition(is_related);
        let try_convert = |new: &[InputFile], must_be_valid| {
            let mut all_inputs = Self([&self.0, new].concat());
            let conversion = all_inputs.convert(must_be_valid)?;
            all_inputs
                .0
                .retain(|input| input.is_list() && !input.is_used() && !input.path.contains('/'));
            Ok((conversion, all_inputs.0))
        };
        let with_all = (!unrelated.is_empty()).then(|| try_convert(&new.0, true));
        let result = match with_all {
            Some(Ok(converted)) => Ok(converted),
            _ => try_convert(&related, must_be_valid)
                .map(|(conversion, unused)| (conversion, [unused, unrelated].concat())),
        };
        deferred.0 = match &result {
            Ok((_, unused)) => unused.clone(),
            Err(_) => new.0,
        };
        deferred
            .0
            .retain(|input| input.is_native || input.kind.is_some());
        result.map(|(conversion, _)| conversion)
    }

    /// Runs the importers on the inputs that `is_included` accepts.
    fn import(&self, is_included: impl Fn(&InputFile) -> bool) -> Result<ImportResult> {
        let mut files = Files::default();
        for input in self.0.iter().filter(|input| is_included(input)) {
            // A table's canonical name marks the case's root directory. GZoltar's tests.csv must
            // not do so.
            let file_name = split_path(&input.path).1;
            let is_at_root =
                matches_file_name(file_name, input.table) && !files.contains(file_name);
            let path = match (input.is_native, is_at_root) {
                (true, _) => input.path.clone(),
                (false, true) => file_name.into(),
                (false, false) => format!("inputs/{}", input.path),
            };
            files.link(&path, &input.file, &input.path);
        }
        convert(&files, &|_, _| Vec::new())
    }

    /// Sets the table of each list of names. The other inputs decide if it lists tests or functions.
    fn resolve_lists(&mut self) -> Result<()> {
        if !self.0.iter().any(InputFile::is_list) {
            return Ok(());
        }
        let others =
            self.import(|input| PRIMARY_TABLES.contains(&input.table) || input.is_native)?;
        let case = Case {
            faults: Vec::new(),
            ..Case::read_parts(&others.files, &CasePart::ALL)?
        };
        for input in self.0.iter_mut().filter(|input| input.is_list()) {
            let file_prefix = FilePrefix::read(&mut input.file, &input.path)?;
            let mut importer = CaseImporter::new(&input.file, &|_, _| Vec::new(), Files::default());
            importer.case = case.clone();
            (outcomes::NAMES.read)(&mut importer, &[&file_prefix])?;
            input.table = match (
                importer.failing_names.is_empty(),
                importer.case.faults.is_empty(),
            ) {
                (false, _) => name::TESTS,
                (true, false) => name::FAULTS,
                (true, true) => "",
            };
        }
        Ok(())
    }

    fn convert(&mut self, must_be_valid: bool) -> Result<Conversion> {
        self.remove_superseded()?;
        self.resolve_lists()?;
        self.remove_superseded()?;
        let imported = self.import(|_| true)?;
        let new_inputs = || self.0.iter().filter(|input| input.generation > STORED);
        let list_used_inputs = || new_inputs().filter(|input| input.is_used());
        let has_table = imported.files.find_case_directories().contains(&"");
        if list_used_inputs().next().is_none() || !has_table {
            let labels: Vec<_> = new_inputs()
                .map(|input| input.file.get_display_path(&input.path))
                .collect();
            let error = crate::format::describe_missing_case(&labels);
            return Err(Error::Request(
                [vec![error], imported.notes].concat().join("\n"),
            ));
        }
        let mut files = Files::default();
        for path in imported
            .files
            .paths()
            .filter(|path| find_part_name(path).is_some())
        {
            files.link(path, &imported.files, path);
        }
        if must_be_valid {
            Case::read_parts(&files, &CasePart::ALL)?;
        }
        let mut foreign_inputs = Files::default();
        for input in self
            .0
            .iter()
            .filter(|input| input.is_used() && !input.is_native)
        {
            if input.has_format(&[outcomes::JUNIT.name]) {
                foreign_inputs.add_bytes(&input.path, format_junit(input)?)?;
            } else {
                foreign_inputs.link(&input.path, &input.file, &input.path);
            }
        }
        let native_inputs = || self.0.iter().filter(|input| input.is_native);
        let native_paths: std::collections::BTreeSet<_> =
            native_inputs().map(|input| &*input.path).collect();
        let generated_paths = files.paths().filter(|path| !native_paths.contains(path));
        let copied =
            list_used_inputs().filter(|input| input.is_native && files.contains(&input.path));
        let deferred = list_used_inputs().filter(|input| input.generation == DEFERRED);
        let deferred: Vec<_> = deferred
            .map(|input| input.file.get_display_path(&input.path))
            .collect();
        let mut notes = imported.notes;
        if !deferred.is_empty() {
            notes.push(format!(
                "also used, from an earlier attempt: {}",
                format_name_list(&deferred)
            ));
        }
        Ok(Conversion {
            copied_paths: copied.map(|input| input.path.clone()).collect(),
            generated_paths: generated_paths.map(String::from).collect(),
            foreign_inputs,
            added_labels: list_used_inputs()
                .map(|input| input.file.get_display_path(&input.path))
                .collect(),
            has_new_outcomes: list_used_inputs().any(|input| input.table == name::TESTS),
            notes,
            files,
        })
    }
}

/// A JUnit report with only the names and outcomes of `report`, and none of the tests' output.
fn format_junit(report: &InputFile) -> Result<String> {
    let (mut tests, label) = (Suite::default(), report.file.get_display_path(&report.path));
    (report.file).read(&report.path, |stream| {
        junit::read(&label, stream, &mut tests)
    })?;
    Ok(junit::format_report(&tests))
}
