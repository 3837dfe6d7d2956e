//! Instruments the Java sources, and compiles them without the sites that javac rejects.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use faultlens_adapter::instrumentation_map::{InstrumentationMap, SourceFile, SourceId};
use faultlens_adapter::log::CommandLog;
use faultlens_adapter::workspace::Workspace;

use super::jdk;
use super::module::{self, Module};
use super::sites::CompilationUnit;
use crate::instrumentation::{MutantSchema, SchemaBuilder, Site, SiteId, build_with_retries};

/// An instrumented source file that has not compiled yet.
struct PendingFile {
    /// The path of the instrumented text.
    path: PathBuf,
    /// The index of its module, and the output directory of its classes.
    target: (usize, PathBuf),
}

struct JavaSchemaBuilder<'a> {
    workspace: &'a Workspace,
    modules: &'a [Module],
    schema: MutantSchema,
    pending_files: BTreeMap<SourceId, PendingFile>,
}

/// Replaces the built classes of `sources` by instrumented ones. Also returns the source of each
/// top-level class.
pub(crate) fn build(
    workspace: &Workspace,
    modules: &[Module],
    sources: &[SourceFile],
) -> Result<(InstrumentationMap, HashMap<String, SourceId>)> {
    let reporter = &*workspace.reporter;
    let (mut schema, mut pending_files) = (MutantSchema::default(), BTreeMap::new());
    let (mut sources_by_class, mut unparsed_paths) = (HashMap::new(), Vec::new());
    for source in sources {
        let unit = CompilationUnit::parse(source)?;
        let classes = unit.list_top_level_classes();
        let Some(target) =
            module::find_output_directory(workspace, modules, &source.path, &classes)
        else {
            continue;
        };
        let test_classes = &modules[target.0].test_classes;
        let is_test = |class: &String| test_classes.contains(&class.replace('/', "."));
        // With a configured class path, nothing else distinguishes tests from the program.
        if !workspace.config.class_path.is_empty() && classes.iter().any(is_test) {
            continue;
        }
        let (id, sites) = unit.instrument(&mut schema.instrumentation_map);
        schema.set_sites(id, sites);
        unparsed_paths.extend(unit.has_unknown_syntax().then_some(source.path.as_str()));
        sources_by_class.extend(classes.into_iter().map(|class| (class, id)));
        let path = workspace
            .support_directory
            .join("sources")
            .join(&source.path);
        pending_files.insert(id, PendingFile { path, target });
    }
    reporter.report_list(
        "Parts of these files are not ranked, because their syntax is unknown",
        unparsed_paths,
    );
    let mut builder = JavaSchemaBuilder {
        workspace,
        modules,
        schema,
        pending_files,
    };
    build_with_retries(&mut builder, reporter)?;
    let schema = builder.schema;
    schema.report_dropped_functions(
        reporter,
        "Not ranked, because they do not compile with probes",
    );
    Ok((schema.instrumentation_map, sources_by_class))
}

impl SchemaBuilder for JavaSchemaBuilder<'_> {
    fn build(&mut self) -> Result<CommandLog> {
        let modified_sources = self.schema.take_modified_sources();
        // A file without sites keeps the classes of the project's own build.
        (self.pending_files).retain(|&source, _| !self.schema.get_sites(source).is_empty());
        let mut batches: BTreeMap<_, Vec<PathBuf>> = BTreeMap::new();
        for (source, file) in &self.pending_files {
            if modified_sources.contains(source) {
                fs::create_dir_all(file.path.parent().unwrap_or(&file.path))?;
                fs::write(&file.path, self.schema.render_source(*source))?;
            }
            let batch = batches.entry(file.target.clone()).or_default();
            batch.push(file.path.clone());
        }
        let mut combined_log = CommandLog {
            success: true,
            text: String::new(),
        };
        for (target, paths) in batches {
            let (module_index, output_directory) = &target;
            let module = &self.modules[*module_index];
            let log =
                jdk::compile_module_sources(self.workspace, module, &paths, output_directory)?;
            if log.success {
                self.pending_files.retain(|_, file| file.target != target);
            }
            combined_log.success &= log.success;
            combined_log.text += &log.text;
        }
        Ok(combined_log)
    }

    fn drop_rejected_sites(&mut self, log: &str) -> bool {
        let errors: BTreeSet<_> = log.lines().filter_map(parse_error_location).collect();
        let mut rejected_sites = BTreeSet::new();
        for (&source, file) in &self.pending_files {
            for &(_, line) in errors.iter().filter(|(path, _)| file.path == *path) {
                rejected_sites.extend(find_sites_for_error(&self.schema, source, line));
            }
        }
        self.schema.drop_sites(&rejected_sites);
        !rejected_sites.is_empty()
    }
}

/// The path and line number in a line of javac's output, if it reports an error.
fn parse_error_location(log_line: &str) -> Option<(&Path, u32)> {
    let (path, line_number) = log_line.split_once(": error: ")?.0.rsplit_once(':')?;
    Some((Path::new(path), line_number.parse().ok()?))
}

/// Mutants are dropped before probes. A persistent error, such as "code too large", widens the
/// match from `line` to its function, and then to the file.
fn find_sites_for_error(schema: &MutantSchema, source: SourceId, line: u32) -> Vec<SiteId> {
    let has_mutants = |site: &Site| !site.mutants.is_empty();
    let is_in_function = |site: &Site| schema.get_function_lines(site).contains(&line);
    schema.find_narrowest_match(
        source,
        &[
            &|site| has_mutants(site) && schema.get_site_lines(site).contains(&line),
            &|site| has_mutants(site) && is_in_function(site),
            &is_in_function,
            &has_mutants,
            &|_| true,
        ],
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::instrumentation::snapshots::assert_snapshots;

    #[test]
    fn sample_matches_snapshots() {
        assert_snapshots("java", "Sample.java", |source| {
            let mut schema = MutantSchema::default();
            let (id, sites) = CompilationUnit::parse(source)
                .unwrap()
                .instrument(&mut schema.instrumentation_map);
            schema.set_sites(id, sites);
            let text = schema.render_source(id);
            (schema.instrumentation_map, text)
        });
    }
}
