//! Instruments the Rust sources, and builds them without the sites that the compiler rejects.

use anyhow::Result;
use faultlens_adapter::instrumentation_map::{
    BuildStatus, InstrumentationMap, MutantId, SourceFile, SourceId,
};
use faultlens_adapter::log::CommandLog;
use faultlens_adapter::operators::Operator;
use faultlens_adapter::workspace::Workspace;

use super::build_time::BuildTimeCode;
use super::build_trace::CargoBuildTrace;
use super::cargo::Cargo;
use super::const_functions::ConstFunctions;
use super::diagnostics::{DiagnosticMapper, SiteLocation};
use super::fragment::Fragment;
use super::sites::{self, RustSite, SiteDetail};
use super::{items, units};
use crate::instrumentation::{MutantSchema, SchemaBuilder, build_with_retries};
use crate::rewrite::rewrite_with_locations;

struct RustSchemaBuilder<'a> {
    workspace: &'a Workspace,
    cargo: &'a Cargo,
    build_trace: &'a CargoBuildTrace,
    schema: MutantSchema<SiteDetail>,
    const_functions: ConstFunctions,
    diagnostic_mapper: DiagnosticMapper,
    /// The errors of the last build.
    errors: Vec<units::CompilerError>,
}

/// A mutant that is kept only if all of `preferred_mutants` are dropped.
struct FallbackMutant {
    mutant: MutantId,
    preferred_mutants: Vec<MutantId>,
}

/// `sources` pairs each file with its edition.
pub(crate) fn build(
    workspace: &Workspace,
    cargo: &Cargo,
    sources: &[(SourceFile, u32)],
    build_time_code: &BuildTimeCode,
) -> Result<InstrumentationMap> {
    let reporter = &*workspace.reporter;
    let (schema, const_functions) = instrument_sources(sources, build_time_code)?;
    let fallbacks = list_fallback_mutants(&schema);
    let build_trace = CargoBuildTrace::start(workspace, &schema.instrumentation_map)?;
    let mut builder = RustSchemaBuilder {
        workspace,
        cargo,
        build_trace: &build_trace,
        diagnostic_mapper: DiagnosticMapper::new(&schema),
        schema,
        const_functions,
        errors: Vec::new(),
    };
    build_with_retries(&mut builder, reporter)?;

    let mut schema = builder.schema;
    for fallback in fallbacks {
        let is_kept = |&mutant: &MutantId| {
            schema.instrumentation_map[mutant].build_status != BuildStatus::Dropped
        };
        if fallback.preferred_mutants.iter().any(is_kept) {
            schema.drop_mutant(fallback.mutant);
        }
    }
    schema.report_dropped_functions(
        reporter,
        "Left out, because the compiler evaluates them or rejects their probes",
    );
    let mut instrumentation_map = schema.instrumentation_map;
    let may_run_tests = cargo.command.shell_command.is_some();
    build_trace.update_instrumentation_map(workspace, &mut instrumentation_map, may_run_tests)?;
    Ok(instrumentation_map)
}

fn instrument_sources(
    sources: &[(SourceFile, u32)],
    build_time_code: &BuildTimeCode,
) -> Result<(MutantSchema<SiteDetail>, ConstFunctions)> {
    let (mut schema, mut const_functions) = (MutantSchema::default(), ConstFunctions::default());
    for (source, edition) in sources {
        let (instrumentation_map, mut sites) = (&mut schema.instrumentation_map, Vec::new());
        let id = instrumentation_map.add_source(source.clone());
        let file = Fragment::from_file(&source.text)?;
        items::visit_definitions(&file, &mut |fragment, definition| {
            let (item, body) = (definition.item, definition.body);
            let is_build_time = build_time_code.contains(&source.path, fragment, &definition);
            let function = sites::instrument_function(
                fragment,
                id,
                *edition,
                definition,
                instrumentation_map,
                &mut sites,
            );
            if is_build_time {
                instrumentation_map.build_time_functions.insert(function);
            }
            if sites::find_modifier(item, "const").is_some() {
                const_functions.add_function(
                    function,
                    &instrumentation_map[function].name,
                    fragment,
                    body,
                );
            }
        })?;
        schema.set_sites(id, sites);
    }
    Ok((schema, const_functions))
}

/// A fallback that replaces a function's body yields to all other mutants of that function. Any
/// other fallback yields to the other mutants of its site.
fn list_fallback_mutants(schema: &MutantSchema<SiteDetail>) -> Vec<FallbackMutant> {
    let is_same_function = |left: &RustSite, right: &RustSite| left.function == right.function;
    let file_sites = schema.iter_sources().map(|source| schema.get_sites(source));
    let mut fallbacks = Vec::new();
    for function_sites in file_sites.flat_map(|sites| sites.chunk_by(is_same_function)) {
        for site in function_sites
            .iter()
            .filter(|site| site.detail.has_fallback)
        {
            let Some(&mutant) = site.mutants.last() else {
                continue;
            };
            let preferred_sites = match schema.instrumentation_map[mutant].operator {
                Operator::Rvr => function_sites,
                _ => std::slice::from_ref(site),
            };
            let mutants = preferred_sites.iter().flat_map(|site| &site.mutants);
            fallbacks.push(FallbackMutant {
                mutant,
                preferred_mutants: mutants.copied().filter(|&id| id != mutant).collect(),
            });
        }
    }
    fallbacks
}

/// The instrumented text of `source`, with an arm for each mutant that is not dropped. Updates the
/// location of each site.
fn render_with_arms(schema: &mut MutantSchema<SiteDetail>, source: SourceId) -> Vec<u8> {
    let (mut wraps, mut arm_spans_by_site) = (Vec::new(), Vec::new());
    for site in schema.get_sites(source) {
        let (mut wrap, mut arm_spans) = (site.wrap.clone(), Vec::new());
        for (index, (arm, &mutant)) in site.detail.arms.iter().zip(&site.mutants).enumerate() {
            if schema.instrumentation_map[mutant].build_status != BuildStatus::Dropped {
                let start = wrap.after.len();
                wrap.after += &format!("{}=>{arm},", index + 1);
                arm_spans.push((mutant, start..wrap.after.len()));
            }
        }
        if !site.detail.arms.is_empty() {
            wrap.after += &format!("_=>loop{{}}{}", site.detail.suffix);
        }
        wraps.push(wrap);
        arm_spans_by_site.push(arm_spans);
    }
    let (text, wrap_locations) =
        rewrite_with_locations(&schema.instrumentation_map[source].text, &wraps);
    let locations = wrap_locations.into_iter().zip(arm_spans_by_site);
    for (detail, (wrap, arms)) in schema.iter_details_mut(source).zip(locations) {
        detail.location = SiteLocation { wrap, arms };
    }
    text
}

impl SchemaBuilder for RustSchemaBuilder<'_> {
    fn build(&mut self) -> Result<CommandLog> {
        for source in self.schema.take_modified_sources() {
            let text = render_with_arms(&mut self.schema, source);
            let path = &self.schema.instrumentation_map[source].path;
            self.workspace.copy.write(path, &text)?;
        }
        let log = self
            .cargo
            .build(self.workspace, Some(self.build_trace.get_variable()))?;
        self.errors = units::read_compiler_errors(self.workspace, &self.cargo.packages)?;
        Ok(log)
    }

    /// A function that must be `const` again loses all its sites. Each wider step applies only if
    /// the earlier ones found nothing to drop.
    fn drop_rejected_sites(&mut self, _log: &str) -> bool {
        let (schema, mapper) = (&mut self.schema, &mut self.diagnostic_mapper);
        let (const_errors, other_errors): (Vec<_>, Vec<_>) =
            (self.errors.iter()).partition(|error| self.const_functions.is_cause_of(error));
        let mut restored_functions = self.const_functions.take_evaluated(&const_errors);
        let mut rejected = mapper.map_function_errors(schema, &other_errors);
        if restored_functions.is_empty() && rejected.is_empty() {
            rejected = mapper.map_file_errors(schema, &self.errors, |site_span, error_span| {
                error_span.contains(&site_span.start)
            });
        }
        if restored_functions.is_empty() && rejected.is_empty() {
            restored_functions = self.const_functions.take_all();
        }
        if restored_functions.is_empty() && rejected.is_empty() {
            rejected = mapper.map_file_errors(schema, &self.errors, |_, _| true);
        }
        for source in schema.iter_sources() {
            let is_restored = |site: &RustSite| restored_functions.contains(&site.function);
            rejected
                .sites
                .extend(schema.find_sites(source, is_restored));
        }
        for &mutant in &rejected.mutants {
            schema.drop_mutant(mutant);
        }
        schema.drop_sites(&rejected.sites);
        !rejected.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::instrumentation::snapshots::assert_snapshots;

    /// `if let` is instrumented differently from edition 2024 on.
    #[test]
    fn sample_matches_snapshots() {
        for edition in [2021, 2024] {
            assert_snapshots(&format!("rust_{edition}"), "sample.rs", |source| {
                let (mut schema, mut sites) = (MutantSchema::default(), Vec::new());
                let instrumentation_map = &mut schema.instrumentation_map;
                let id = instrumentation_map.add_source(source.clone());
                let file = Fragment::from_file(&source.text).unwrap();
                items::visit_definitions(&file, &mut |fragment, definition| {
                    sites::instrument_function(
                        fragment,
                        id,
                        edition,
                        definition,
                        instrumentation_map,
                        &mut sites,
                    );
                })
                .unwrap();
                schema.set_sites(id, sites);
                let text = render_with_arms(&mut schema, id);
                (schema.instrumentation_map, text)
            });
        }
    }
}
