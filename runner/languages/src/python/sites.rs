//! Instruments one Python source file. No line is added, so tracebacks keep their line numbers.

use std::collections::BTreeMap;
use std::ops::Range;

use faultlens_adapter::instrumentation_map::{
    CodeMetrics, InstrumentationMap, LineId, MutantId, SourceFile,
};
use faultlens_adapter::operators::Operator;
use serde_json::{Value, json};
use tree_sitter::Node;

use super::grammar;
use crate::instrumentation::SiteCollector;
use crate::rewrite::Wrap;
use crate::syntax;

/// Python rejects more than 200 nested brackets, and each site adds two.
const MAX_EXPRESSION_DEPTH: u32 = 60;

/// The data that the runtime and the test runner need about the sites of all files.
#[derive(Default)]
pub(crate) struct SiteTable {
    /// Starts the runtime in a process that has not run our sitecustomize.
    pub bootstrap_expression: String,
    /// The entries of `_fl_at`.
    pub entries: Vec<Value>,
    /// For each operator mutant: the index of its table entry, and the replacement operator.
    pub replacements: BTreeMap<u32, (usize, String)>,
    /// The mutants that count as reached when their statement is.
    pub mutants_by_line: BTreeMap<LineId, Vec<MutantId>>,
}

/// Walks one file. Its methods are in `statements.rs` and `expressions.rs` too.
pub(crate) struct Instrumenter<'a> {
    pub source_text: &'a [u8],
    pub collector: SiteCollector<'a>,
    pub site_table: &'a mut SiteTable,
    /// The names of the enclosing classes and functions, each followed by a dot.
    pub name_prefix: String,
    pub is_in_function: bool,
    /// Mutants of the current statement, which the next line probe adds to `mutants_by_line`.
    pub pending_mutants: Vec<MutantId>,

    /// Whether a module-level statement before this point starts the runtime.
    is_bootstrapped: bool,
}

impl SiteTable {
    /// Returns the edits that instrument `source`, or `None` if it cannot be parsed.
    pub(crate) fn instrument_source(
        &mut self,
        source: &SourceFile,
        instrumentation_map: &mut InstrumentationMap,
    ) -> Option<Vec<Wrap>> {
        let tree = grammar::parse(&source.text)?;
        let (text, source) = (
            &*source.text,
            instrumentation_map.add_source(source.clone()),
        );
        let mut file_sites = Vec::new();
        let mut collector = SiteCollector::new(
            instrumentation_map,
            source,
            &mut file_sites,
            MAX_EXPRESSION_DEPTH,
        );
        collector.begin_function("<module>".into(), 0..text.len(), CodeMetrics::default());
        let mut instrumenter = Instrumenter {
            source_text: text,
            collector,
            site_table: self,
            name_prefix: String::new(),
            is_in_function: false,
            pending_mutants: Vec::new(),
            is_bootstrapped: false,
        };
        instrumenter.instrument_module(tree.root_node());
        Some(file_sites.into_iter().map(|site| site.wrap).collect())
    }
}

impl<'a> Instrumenter<'a> {
    /// No line may be added, so the bootstrap expression is appended to the first simple statement
    /// that allows it. Each earlier probe evaluates the expression itself.
    fn instrument_module(&mut self, module: Node) {
        let statements = syntax::list_children(module);
        let last_future_import = statements
            .iter()
            .rposition(|statement| statement.kind() == "future_import_statement");
        for (index, &statement) in statements.iter().enumerate() {
            let first_site_index = self.collector.site_count();
            self.instrument_statement(statement);
            let is_simple =
                statement.kind() == "expression_statement" || statement.kind().contains("import");
            if !self.is_bootstrapped && is_simple && Some(index) >= last_future_import {
                let after = format!(";{}", self.site_table.bootstrap_expression);
                let wrap = Wrap::new(statement.byte_range(), "", after);
                self.insert_site(first_site_index, wrap);
                self.is_bootstrapped = true;
            }
        }
    }

    pub(crate) fn get_text(&self, node: Node) -> &'a str {
        syntax::get_text(node, self.source_text)
    }

    /// Python sites list no mutants, because only whole files are dropped.
    pub(crate) fn add_site(&mut self, wrap: Wrap) {
        self.collector.add_site(wrap, Vec::new());
    }

    /// Adds a site that encloses those from `index` on.
    pub(crate) fn insert_site(&mut self, index: usize, wrap: Wrap) {
        self.collector.insert_site(index, wrap, Vec::new());
    }

    /// `None` if the text of `span` is not UTF-8.
    pub(crate) fn add_mutant(
        &mut self,
        span: Range<usize>,
        operator: Operator,
        replacement: &str,
    ) -> Option<MutantId> {
        str::from_utf8(&self.source_text[span.clone()]).ok()?;
        Some(
            self.collector
                .add_unpadded_mutant(span, operator, replacement.into()),
        )
    }

    /// Adds mutants that replace `node` by each of `constants`, without evaluating it.
    pub(crate) fn add_constant_mutants(
        &mut self,
        node: Node,
        operator: Operator,
        constants: &[&str],
    ) {
        if binds_or_yields(node) || self.get_text(node).starts_with('*') {
            return;
        }
        let mut before = String::from("(");
        for constant in constants {
            // Parentheses separate a constant from an adjacent keyword, and keep the grouping of
            // `-1 ** 2`.
            let is_word_byte_at = |offset: Option<usize>| {
                offset
                    .and_then(|offset| self.source_text.get(offset))
                    .is_some_and(|byte| byte.is_ascii_alphanumeric() || *byte == b'_')
            };
            let needs_parentheses = is_word_byte_at(node.start_byte().checked_sub(1))
                || is_word_byte_at(Some(node.end_byte()))
                || constant.starts_with('-') && self.is_power_base_or_receiver(node);
            let replacement = if needs_parentheses {
                format!("({constant})")
            } else {
                (*constant).into()
            };
            if let Some(mutant) = self.add_mutant(node.byte_range(), operator, &replacement) {
                before += &format!("{constant} if _fl_mutant=={mutant} else ");
                self.pending_mutants.push(mutant);
            }
        }
        self.add_site(Wrap::new(node.byte_range(), before + "(", "))"));
    }

    fn is_power_base_or_receiver(&self, node: Node) -> bool {
        let following_text = self.source_text[node.end_byte()..].trim_ascii_start();
        following_text.starts_with(b"**") || following_text.starts_with(b".")
    }

    /// Adds `entry` to `_fl_at`, and returns the start of a call to it.
    pub(crate) fn add_table_entry(&mut self, entry: Value) -> String {
        self.site_table.entries.push(entry);
        format!(" _fl_at[{}]((", self.site_table.entries.len() - 1)
    }

    /// Adds an operator's table entry. `mutants` holds the runtime's symbol and the source text of
    /// each mutant.
    pub(crate) fn add_operator_entry(
        &mut self,
        node: Node,
        symbol: &str,
        operator: Operator,
        mutants: Vec<(String, String)>,
    ) -> String {
        let mut entry_mutants = Vec::new();
        for (new_symbol, text) in mutants {
            if let Some(mutant) = self.add_mutant(node.byte_range(), operator, &text) {
                self.site_table.replacements.insert(
                    mutant.0,
                    (self.site_table.entries.len(), new_symbol.clone()),
                );
                entry_mutants.push((mutant.0, new_symbol));
            }
        }
        self.add_table_entry(json!({ "symbol": symbol, "mutants": entry_mutants }))
    }

    /// The probe for the line of `node`. Assigns the pending mutants to that line.
    pub(crate) fn create_line_probe(&mut self, node: Node) -> String {
        let line = self.collector.add_line(node.start_byte());
        self.site_table
            .mutants_by_line
            .entry(line)
            .or_default()
            .append(&mut self.pending_mutants);
        match self.is_bootstrapped {
            true => format!("_fl_line({line})"),
            false => format!(
                "({} and _fl_line({line}))",
                self.site_table.bootstrap_expression
            ),
        }
    }
}

/// Removing such code would change which names are local, or whether the function is a generator.
pub(crate) fn binds_or_yields(node: Node) -> bool {
    syntax::descendants(node).any(|node| matches!(node.kind(), "yield" | "named_expression"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::instrumentation::snapshots::assert_snapshots;
    use crate::rewrite::rewrite;

    #[test]
    fn sample_matches_snapshots() {
        assert_snapshots("python", "sample.py", |source| {
            let mut instrumentation_map = InstrumentationMap::default();
            let mut sites = SiteTable {
                bootstrap_expression: "bootstrap()".to_owned(),
                ..SiteTable::default()
            };
            let wraps = sites
                .instrument_source(source, &mut instrumentation_map)
                .unwrap_or_default();
            (instrumentation_map, rewrite(&source.text, &wraps))
        });
    }
}
