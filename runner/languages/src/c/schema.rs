//! Instruments the C sources, and builds them without the sites that the compiler rejects.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;
use std::sync::LazyLock;

use anyhow::Result;
use faultlens_adapter::instrumentation_map::{
    BuildStatus, InstrumentationMap, SourceFile, SourceId,
};
use faultlens_adapter::log::CommandLog;
use faultlens_adapter::source_filter::compile_regex;
use faultlens_adapter::trace_buffer::TraceLayout;
use faultlens_adapter::workspace::Workspace;
use regex::bytes::Regex;

use super::branches::{self, CompiledBranches};
use super::build::ProjectBuilder;
use super::load_detector::LoadedFiles;
use super::macros::MacroTable;
use super::sites::{self, CSite, FileContext, MutantValidity};
use super::tokens::TokenizedSource;
use super::{build_time, functions, notes, runtime};
use crate::instrumentation::{
    BuildTrace, MutantSchema, SchemaBuilder, SiteId, build_with_retries, drop_build_time_mutants,
};

static ANSI_ESCAPE: LazyLock<Regex> = LazyLock::new(|| compile_regex(r"\x1b\[[\d;]*[mK]"));
/// The groups are the path, the line number and the severity, which an include trace lacks.
static DIAGNOSTIC: LazyLock<Regex> = LazyLock::new(|| {
    compile_regex(
        r"(?m)^(?:In file included from )?(.+?):(\d+)(?::\d+)?[:,](?: (?:fatal )?(error|note|warning):|$)",
    )
});
/// A linker error. An instrumented condition keeps a call that the optimiser used to remove.
static UNDEFINED_SYMBOL: LazyLock<Regex> =
    LazyLock::new(|| compile_regex(r"undefined (?:reference to [`']|symbol: )(\w+)"));

struct CSchemaBuilder<'a> {
    workspace: &'a Workspace,
    builder: &'a mut ProjectBuilder,
    schema: MutantSchema<MutantValidity>,
    /// The `#include` directive for the runtime's header.
    runtime_include: String,
}

/// `compiled` and `loaded_files` refer to files by their index in `sources`.
pub(crate) fn build(
    workspace: &Workspace,
    builder: &mut ProjectBuilder,
    sources: &[SourceFile],
    compiled: &CompiledBranches,
    loaded_files: &LoadedFiles,
) -> Result<InstrumentationMap> {
    let reporter = &*workspace.reporter;
    let schema = instrument_sources(workspace, sources, compiled, loaded_files)?;
    let runtime_path = runtime::write_header(workspace, &schema.instrumentation_map)?;
    let build_trace = (!loaded_files.in_generators.is_empty())
        .then(|| {
            BuildTrace::start(
                workspace,
                &workspace.exchange_directory,
                TraceLayout::from_instrumentation_map(&schema.instrumentation_map),
            )
        })
        .transpose()?;
    let mut schema_builder = CSchemaBuilder {
        workspace,
        builder,
        schema,
        runtime_include: format!("#include \"{}\"", runtime_path.display()),
    };
    build_with_retries(&mut schema_builder, reporter)?;

    let schema = schema_builder.schema;
    schema.report_dropped_functions(
        reporter,
        "Not ranked, because they do not compile with probes",
    );
    let mut instrumentation_map = resolve_type_dependent_mutants(workspace, schema);
    if let Some(build_trace) = build_trace {
        let mut infected = build_trace.finish()?.infected_mutants;
        infected.retain(|&mutant| {
            let source = instrumentation_map[instrumentation_map[mutant].function].source;
            loaded_files.in_generators.contains(&source.index())
        });
        drop_build_time_mutants(reporter, &mut instrumentation_map, &infected);
    }
    // A mutant is inactive during the build, so one that only the build reaches would seem to survive.
    for mutant in &mut instrumentation_map.mutants {
        let source = instrumentation_map.functions[mutant.function.index()].source;
        if mutant.build_status == BuildStatus::Built && loaded_files.all.contains(&source.index()) {
            mutant.build_status = BuildStatus::Unconfirmed;
        }
    }
    Ok(instrumentation_map)
}

fn instrument_sources(
    workspace: &Workspace,
    sources: &[SourceFile],
    compiled: &CompiledBranches,
    loaded_files: &LoadedFiles,
) -> Result<MutantSchema<MutantValidity>> {
    let paths = workspace.copy.list_files().into_iter();
    let c_paths = paths.filter(|path| path.ends_with(".h") || path.ends_with(".c"));
    let macros =
        MacroTable::from_sources(c_paths.filter_map(|path| workspace.copy.read(&path).ok()));
    let mut schema = MutantSchema::default();
    for (index, source) in sources.iter().enumerate() {
        let mut tokens = TokenizedSource::from_source(&source.text);
        branches::retain_compiled_tokens(&mut tokens, index, compiled);
        let instrumentation_map = &mut schema.instrumentation_map;
        let file = FileContext {
            id: instrumentation_map.add_source(source.clone()),
            source,
            tokens: &tokens,
            macros: &macros,
            build_status: match branches::is_compiled(index, compiled) {
                true => BuildStatus::Built,
                false => BuildStatus::Unconfirmed,
            },
        };
        let mut definitions = functions::find_definitions(&tokens.code, &macros);
        if branches::is_compiled_as_cplusplus(index, compiled) && !definitions.is_empty() {
            workspace.reporter.report_message(&format!(
                "Left out, because it is compiled as C++: {}",
                source.path
            ));
            definitions.clear();
        }
        let mut sites = Vec::new();
        for definition in definitions {
            let is_build_time = loaded_files.all.contains(&index)
                || build_time::affects_other_code(&definition, &tokens, &macros);
            let function =
                sites::instrument_function(&file, definition, instrumentation_map, &mut sites)?;
            if is_build_time {
                instrumentation_map.build_time_functions.insert(function);
            }
        }
        schema.set_sites(file.id, sites);
    }
    Ok(schema)
}

/// Sets the build status of each type-dependent mutant from the notes in the object files.
fn resolve_type_dependent_mutants(
    workspace: &Workspace,
    schema: MutantSchema<MutantValidity>,
) -> InstrumentationMap {
    let validity_masks = notes::read_valid_mutants(workspace);
    let (mut instrumentation_map, sites) = schema.into_parts();
    for site in sites.filter(|site| site.detail == MutantValidity::TypeDependent) {
        for (bit, mutant) in site.mutants.iter().enumerate() {
            instrumentation_map.mutants[mutant.index()].build_status =
                match validity_masks.get(&site.mutants[0]) {
                    None => BuildStatus::Unconfirmed,
                    Some(mask) if mask >> bit & 1 == 1 => BuildStatus::Built,
                    Some(_) => BuildStatus::Dropped,
                };
        }
    }
    instrumentation_map
}

impl SchemaBuilder for CSchemaBuilder<'_> {
    fn build(&mut self) -> Result<CommandLog> {
        let mut files = Vec::new();
        for source in self.schema.take_modified_sources() {
            let path = self.schema.instrumentation_map[source].path.as_str();
            let prelude = match self.schema.get_sites(source) {
                [] => "",
                _ => &self.runtime_include,
            };
            let text = self.schema.render_source(source);
            files.push((path, runtime::suppress_warnings(path, prelude, &text, "")));
        }
        self.builder.write_sources(self.workspace, files)?;
        self.builder.rebuild_project(self.workspace)
    }

    fn drop_rejected_sites(&mut self, log: &str) -> bool {
        let log = ANSI_ESCAPE.replace_all(log.as_bytes(), b"");
        let mut rejected_sites = self.find_sites_with_undefined_symbols(&log);
        for (source, line) in self.parse_error_locations(&log) {
            rejected_sites.extend(self.find_sites_for_error(source, line));
        }
        let affected_functions = self.schema.drop_sites(&rejected_sites);
        // Without a site's probe, a test may enter its function unrecorded.
        (self.schema.instrumentation_map.build_time_functions).extend(affected_functions);
        !rejected_sites.is_empty()
    }
}

impl CSchemaBuilder<'_> {
    /// The sites on `line`, else those of its function, else all sites of `source`.
    fn find_sites_for_error(&self, source: SourceId, line: u32) -> Vec<SiteId> {
        let schema = &self.schema;
        let is_on_line = |site: &CSite| {
            let lines = schema.get_site_lines(site);
            !site.is_required
                && (*lines.start() == line || !site.wrap.after.is_empty() && lines.contains(&line))
        };
        let is_in_function = |site: &CSite| schema.get_function_lines(site).contains(&line);
        schema.find_narrowest_match(source, &[&is_on_line, &is_in_function, &|_| true])
    }

    /// The sites of every function that uses a symbol that the linker reports as undefined.
    fn find_sites_with_undefined_symbols(&self, log: &[u8]) -> BTreeSet<SiteId> {
        let symbols: HashSet<&[u8]> = UNDEFINED_SYMBOL
            .captures_iter(log)
            .filter_map(|captures| Some(captures.get(1)?.as_bytes()))
            .collect();
        if symbols.is_empty() {
            return BTreeSet::new();
        }
        let instrumentation_map = &self.schema.instrumentation_map;
        let find_sites = |source: SourceId| {
            let tokens = TokenizedSource::from_source(&instrumentation_map[source].text);
            self.schema.find_sites(source, |site| {
                let mut function_tokens = tokens
                    .get_tokens_in(&instrumentation_map[site.function].span)
                    .iter();
                function_tokens.any(|token| symbols.contains(token.text.as_bytes()))
            })
        };
        self.schema.iter_sources().flat_map(find_sites).collect()
    }

    /// For each error, a line of an instrumented source: the error's own, else that of a later note
    /// (a macro's use). An error in the runtime's header gives line 0 of the last including file.
    fn parse_error_locations(&self, log: &[u8]) -> BTreeSet<(SourceId, u32)> {
        let mut error_locations = BTreeSet::new();
        let (mut include_locations, mut is_unresolved) = (Vec::new(), false);
        for captures in DIAGNOSTIC.captures_iter(log) {
            let line = String::from_utf8_lossy(&captures[2]).parse().unwrap_or(0);
            let sources = self.find_sources_by_path(&String::from_utf8_lossy(&captures[1]));
            let locations: Vec<_> = sources.into_iter().map(|source| (source, line)).collect();
            match captures.get(3).map(|severity| severity.as_bytes()) {
                None => include_locations = locations,
                Some(b"error") => {
                    is_unresolved = locations.is_empty();
                    error_locations.extend(locations);
                }
                Some(b"note") if is_unresolved && !locations.is_empty() => {
                    is_unresolved = false;
                    error_locations.extend(locations);
                }
                Some(_) => {}
            }
            if is_unresolved && captures[1].ends_with(b"faultlens-runtime.h") {
                error_locations.extend(include_locations.drain(..).map(|(source, _)| (source, 0)));
            }
        }
        error_locations
    }

    /// The sources that share the most trailing components with `path`, which the compiler prints
    /// relative to an unknown directory.
    fn find_sources_by_path(&self, path: &str) -> Vec<SourceId> {
        let count_shared_components = |source: &SourceFile| {
            let components = Path::new(&source.path).components().rev();
            let pairs = components.zip(Path::new(path).components().rev());
            pairs.take_while(|(left, right)| left == right).count()
        };
        let sources = &self.schema.instrumentation_map.sources;
        let max_count = sources
            .iter()
            .map(count_shared_components)
            .max()
            .unwrap_or(0);
        let ids = (0..).map(SourceId).zip(sources);
        ids.filter(|(_, source)| max_count > 0 && count_shared_components(source) == max_count)
            .map(|(id, _)| id)
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::instrumentation::snapshots::assert_snapshots;

    #[test]
    fn sample_matches_snapshots() {
        assert_snapshots("c", "sample.c", |source| {
            let (mut schema, mut sites) = (MutantSchema::default(), Vec::new());
            let instrumentation_map = &mut schema.instrumentation_map;
            let file = FileContext {
                id: instrumentation_map.add_source(source.clone()),
                source,
                tokens: &TokenizedSource::from_source(&source.text),
                macros: &MacroTable::from_sources([source.text.to_vec()].into_iter()),
                build_status: BuildStatus::Built,
            };
            for definition in functions::find_definitions(&file.tokens.code, file.macros) {
                sites::instrument_function(&file, definition, instrumentation_map, &mut sites)
                    .unwrap();
            }
            schema.set_sites(file.id, sites);
            let text = schema.render_source(file.id);
            (schema.instrumentation_map, text)
        });
    }
}
