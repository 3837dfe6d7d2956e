//! Writes a case as files.

use std::io;

use super::cells::MatrixLayout;
use super::{GeneratedFile, MatrixForm, coverage, matrix, models, name, suite, tables, variants};
use crate::Case;
use crate::case::{MutantMatrix, Sources};

impl Case {
    /// One output file for each table and source file of the case.
    pub fn outputs(&self, form: MatrixForm) -> Vec<GeneratedFile<'_>> {
        let mut files = Vec::new();
        if let Some(manifest) = &self.manifest {
            files.push(GeneratedFile::new(name::MANIFEST, move |out| {
                out.write_all(
                    toml::to_string(manifest)
                        .map_err(io::Error::other)?
                        .as_bytes(),
                )
            }));
        }
        for (matrix, layout) in [
            (&self.kills, &matrix::KILLS),
            (&self.new_kills, &matrix::NEW_KILLS),
            (&self.changes, &matrix::CHANGES),
        ] {
            files.extend(
                matrix
                    .iter()
                    .flat_map(|matrix| create_matrix_files(matrix, layout, form)),
            );
        }
        if !self.models.is_empty() {
            files.push(GeneratedFile::new(name::MODELS, |out| {
                models::write(out, &self.models)
            }));
        }
        if let Some(outcomes) = &self.outcomes {
            files.push(GeneratedFile::from_csv_rows(name::TESTS, |out| {
                suite::write_outcomes(out, outcomes)
            }));
        }
        if let Some(coverage) = &self.coverage {
            files.push(GeneratedFile::from_csv_rows(name::COVERAGE, move |out| {
                coverage::write(out, coverage, form)
            }));
            if form == MatrixForm::List {
                files.push(GeneratedFile::from_csv_rows(name::COVERAGE_TESTS, |out| {
                    suite::write_ids(out, &coverage.tests, false)
                }));
            }
        }
        if let Some(variants) = &self.variants {
            files.push(GeneratedFile::from_csv_rows(name::VARIANTS, |out| {
                variants::write_variants(out, variants)
            }));
            files.push(GeneratedFile::from_csv_rows(name::VARIANTS_TESTS, |out| {
                suite::write_outcomes(out, &variants.tests)
            }));
            files.push(GeneratedFile::from_csv_rows(name::VARIANTS_LINES, |out| {
                variants::write_lines(out, variants)
            }));
        }
        if let Some(features) = &self.features {
            files.push(GeneratedFile::from_csv_rows(name::FEATURES, |out| {
                tables::write_features(out, features)
            }));
        }
        if !self.stacks.is_empty() {
            files.push(GeneratedFile::from_csv_rows(name::STACKS, |out| {
                tables::write_stacks(out, &self.stacks)
            }));
        }
        for (file, key, signatures) in [
            (name::KILL_SIGNATURES, "mutant", &*self.kill_signatures),
            (name::SIGNATURES, "test", &self.signatures),
        ] {
            let output = GeneratedFile::from_csv_rows(file, move |out| {
                tables::write_signatures(out, key, signatures)
            });
            files.extend((!signatures.is_empty()).then_some(output));
        }
        if !self.moves.is_empty() {
            files.push(GeneratedFile::from_csv_rows(name::MOVES, |out| {
                tables::write_moves(out, &self.moves)
            }));
        }
        if !self.scores.is_empty() {
            files.push(GeneratedFile::from_csv_rows(name::SCORES, |out| {
                tables::write_scores(out, &self.scores)
            }));
        }
        if !self.faults.is_empty() {
            files.push(GeneratedFile::from_csv_rows(name::FAULTS, |out| {
                tables::write_faults(out, &self.faults)
            }));
        }
        files.extend(create_source_files(
            name::REFERENCE_SOURCES,
            &self.reference_sources,
        ));
        files.extend(create_source_files(name::SOURCES, &self.sources));
        files
    }
}

/// The grid form also needs the table of tests, because that holds the outcomes.
fn create_matrix_files<'a>(
    matrix: &'a MutantMatrix,
    layout: &'static MatrixLayout,
    form: MatrixForm,
) -> [GeneratedFile<'a>; 2] {
    [
        GeneratedFile::from_csv_rows(layout.matrix_file, move |out| {
            matrix::write(out, matrix, layout, form)
        }),
        GeneratedFile::from_csv_rows(layout.tests_file, |out| {
            suite::write_ids(out, &matrix.tests, true)
        }),
    ]
}

fn create_source_files<'a>(
    directory: &'a str,
    sources: &'a Sources,
) -> impl Iterator<Item = GeneratedFile<'a>> {
    sources.iter().map(move |(path, text)| {
        GeneratedFile::new(path, |out| out.write_all(text)).into_directory(directory)
    })
}
