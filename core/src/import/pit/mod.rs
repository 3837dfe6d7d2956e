//! PIT's mutations.xml. Several, as from a build's modules, make one matrix.

mod test_names;

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::builders::{KillMatrixBuilder, add_test};
use super::{CaseImporter, FilePrefix, ImportFormat, java};
use crate::case::{CellStatus, Mutant, Outcome, TestId};
use crate::error::InputError;
use crate::error::InputErrorKind::{InvalidValue, MissingData};
use crate::format::name;
use crate::format::xml::{self, XmlNode};
use crate::{Location, Result};
use test_names::{format_test_name, split_tests};

pub const FORMAT: ImportFormat = ImportFormat {
    name: "PIT",
    provided_table: name::KILL_MATRIX,
    is_one_per_case: true,
    detect: |file_prefix| {
        file_prefix.first_line().starts_with('<') && file_prefix.text.contains("<mutations")
    },
    read,
};

struct Mutation {
    location: Location,
    operator: String,
    description: String,
    killers: Vec<TestId>,
    /// Tests that cover it, and have no result.
    unrun_tests: Vec<TestId>,
    is_partial: bool,
}

#[derive(Default)]
struct PitReport {
    kills: KillMatrixBuilder,
    /// Keyed by PIT's name, to avoid parsing that long name again in every row.
    tests: HashMap<String, TestId>,
    mutations: Vec<Mutation>,
    has_first_killers: bool,
}

fn read(importer: &mut CaseImporter, file_prefixes: &[&FilePrefix]) -> Result<()> {
    let mut report = PitReport::default();
    for file_prefix in file_prefixes {
        let (mut fields, mut current) = (BTreeMap::<String, String>::new(), String::new());
        importer.files.read(&file_prefix.path, |stream| {
            xml::visit(
                &importer.files.get_display_path(&file_prefix.path),
                stream,
                |node| {
                    match node {
                        XmlNode::Start(element) if element.name() == "mutation" => {
                            fields.clear();
                            for name in ["status", "numberOfTestsRun"] {
                                fields.insert(name.into(), element.get_attribute(name)?);
                            }
                        }
                        XmlNode::Start(element) => {
                            current = element.name().into();
                            fields.entry(current.clone()).or_default();
                        }
                        XmlNode::Text(text) => fields
                            .get_mut(&current)
                            .into_iter()
                            .for_each(|field| field.push_str(text)),
                        XmlNode::End("mutation") => report.add(&fields)?,
                        XmlNode::End(_) => current.clear(),
                    }
                    Ok(())
                },
            )
        })?;
    }
    if report.has_first_killers {
        importer.note_first_killers("run PIT with -DfullMutationMatrix=true -DoutputFormats=XML");
    }
    let PitReport {
        mut kills,
        mut mutations,
        ..
    } = report;
    attribute_lambdas(&mut mutations);
    // PIT gives its mutants no ids, so they are numbered.
    for (
        number,
        Mutation {
            location,
            operator,
            description,
            killers,
            unrun_tests,
            is_partial,
        },
    ) in (1u32..).zip(&mutations)
    {
        let (name, file, function) = (&number.to_string(), &*location.file, &*location.function);
        let mutant = kills.add_mutant(Mutant {
            name,
            file,
            function,
            line: location.line,
            operator,
            replacement: description,
            ..Mutant::default()
        });
        killers
            .iter()
            .for_each(|&test| kills.set_cell(mutant, test, CellStatus::Check));
        for &test in unrun_tests {
            kills.set_cell(mutant, test, CellStatus::Unknown);
        }
        if *is_partial {
            kills.mark_row_partial(mutant);
        }
    }
    importer.set_kills(file_prefixes[0], kills.finish())
}

impl PitReport {
    fn add(&mut self, fields: &BTreeMap<String, String>) -> Result<(), InputError> {
        let get_optional_field = |name: &str| fields.get(name).map_or("", |text| text.trim());
        let get_required_field = |name: &str| {
            Some(get_optional_field(name))
                .filter(|text| !text.is_empty())
                .ok_or_else(|| MissingData.with_message(format!("a <mutation> has no <{name}>")))
        };
        let parameters =
            java::parse_descriptor_parameters(get_required_field("methodDescription")?)
                .ok_or_else(|| {
                    InvalidValue.with_message("a <methodDescription> is not a JVM descriptor")
                })?;
        let line = get_required_field("lineNumber")?
            .parse()
            .map_err(|_| InvalidValue.with_message("a <lineNumber> is not a whole number"))?;
        let mut location = java::create_method_location(
            get_required_field("mutatedClass")?,
            get_required_field("mutatedMethod")?,
            Some(parameters),
            Some(line),
        );
        if let Ok(source) = get_required_field("sourceFile") {
            location.file =
                format!("{}{source}", location.file.trim_end_matches(|c| c != '/')).into();
        }
        let is_full = fields.contains_key("killingTests");
        let killers = self.parse_tests(
            get_optional_field(if is_full {
                "killingTests"
            } else {
                "killingTest"
            }),
            is_full,
        )?;
        let passing = self.parse_tests(get_optional_field("succeedingTests"), true)?;
        // A kill that is taken from PIT's history file has run no test.
        let is_reused = get_optional_field("status") == "KILLED"
            && get_optional_field("numberOfTestsRun") == "0";
        let mut unrun_tests = Vec::new();
        if is_reused {
            unrun_tests = self.parse_tests(get_optional_field("coveringTests"), true)?;
            unrun_tests.retain(|test| !passing.contains(test));
        }
        let is_partial = match get_optional_field("status") {
            "SURVIVED" | "NO_COVERAGE" | "EQUIVALENT" => false,
            "KILLED" => !is_full || is_reused && get_optional_field("coveringTests").is_empty(),
            // A timeout or a crash of the JVM ends the row early, also in a full matrix.
            _ => true,
        };
        self.has_first_killers |= !is_full && !killers.is_empty();
        let operator = get_optional_field("mutator")
            .rsplit('.')
            .next()
            .unwrap_or_default()
            .trim_end_matches("Mutator")
            .into();
        self.mutations.push(Mutation {
            location,
            operator,
            description: get_optional_field("description").into(),
            killers,
            unrun_tests,
            is_partial,
        });
        Ok(())
    }

    fn parse_tests(&mut self, text: &str, is_list: bool) -> Result<Vec<TestId>, InputError> {
        let names = if is_list {
            split_tests(text)
        } else {
            vec![text]
        };
        let test = |name: &str| {
            if !self.tests.contains_key(name) {
                self.tests.insert(
                    name.into(),
                    add_test(
                        &mut self.kills.tests,
                        &format_test_name(name),
                        Outcome::Pass,
                    )?,
                );
            }
            Ok(self.tests[name])
        };
        names
            .into_iter()
            .filter(|name| !name.is_empty())
            .map(test)
            .collect()
    }
}

/// Attributes `lambda$run$0` to the overload of `run` in its class that has the nearest mutant.
fn attribute_lambdas(mutations: &mut [Mutation]) {
    let mut methods = HashMap::<_, Vec<Location>>::default();
    for Mutation { location, .. } in mutations.iter() {
        let stem = location.function.split('(').next().unwrap_or_default();
        methods
            .entry((location.file.clone(), stem.to_owned()))
            .or_default()
            .push(location.clone());
    }
    for Mutation { location, .. } in mutations {
        let enclosing_method =
            location
                .function
                .split_once(".lambda$")
                .and_then(|(class, rest)| {
                    let name = rest
                        .split('$')
                        .next()
                        .map(|name| if name == "new" { "<init>" } else { name })?;
                    let distance = |other: &&Location| {
                        other.line.unwrap_or(0).abs_diff(location.line.unwrap_or(0))
                    };
                    methods
                        .get(&(location.file.clone(), format!("{class}.{name}")))?
                        .iter()
                        .min_by_key(distance)
                });
        if let Some(enclosing_method) = enclosing_method {
            location.function = enclosing_method.function.clone();
        }
    }
}
