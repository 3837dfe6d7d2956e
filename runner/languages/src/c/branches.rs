//! Detects, in the uninstrumented build, which files, and which branches of their `#if`s, are compiled.
//!
//! Each branch defines a macro, and the end of the file turns those into comments in the object
//! file. The program's code is as the user wrote it.

use std::collections::HashSet;
use std::fmt::Write;
use std::ops::Range;

use faultlens_adapter::instrumentation_map::SourceFile;

use super::tokens::{Directive, TokenizedSource};
use super::{notes, runtime};
use crate::rewrite::{Wrap, rewrite};

/// The branch number for a whole file. Real branches have their directive's 1-based index.
const WHOLE_FILE: usize = 0;
/// The branch number for a file's inclusion in a C++ translation unit.
const CPLUSPLUS: usize = u32::MAX as usize;

/// The branches that were compiled, as (file index, branch number).
pub(crate) type CompiledBranches = HashSet<(usize, usize)>;

fn opens_branch(directive: &Directive) -> bool {
    directive.name().starts_with("if") || directive.name().starts_with("el")
}

/// The text of `source` with a note for each branch, followed by the C code `epilogue`.
pub(crate) fn annotate_branches(file_index: usize, source: &SourceFile, epilogue: &str) -> Vec<u8> {
    let format_note = |branch| notes::format_note(&format!("{file_index} {branch}"));
    let (mut wraps, mut suffix) = (Vec::new(), format_note(WHOLE_FILE) + epilogue);
    write!(
        suffix,
        "#ifdef __cplusplus\n{}#endif\n",
        format_note(CPLUSPLUS)
    )
    .ok();
    for (branch, directive) in (1..).zip(&TokenizedSource::from_source(&source.text).directives) {
        let (end, name) = (
            directive.span.end,
            format!("FLENS_BRANCH_{file_index}_{branch}"),
        );
        let line_directive = format!("\n#line {}", source.get_position(end).0 + 1);
        if opens_branch(directive) {
            wraps.push(Wrap::new(
                end..end,
                format!("\n#define {name}"),
                line_directive,
            ));
            write!(suffix, "#ifdef {name}\n{}#endif\n", format_note(branch)).ok();
        } else if directive.name() == "endif" {
            wraps.push(Wrap::new(end..end, "", line_directive));
        }
    }
    runtime::suppress_warnings(&source.path, "", &rewrite(&source.text, &wraps), &suffix)
}

pub(crate) fn is_compiled(file_index: usize, compiled: &CompiledBranches) -> bool {
    compiled.contains(&(file_index, WHOLE_FILE))
}

pub(crate) fn is_compiled_as_cplusplus(file_index: usize, compiled: &CompiledBranches) -> bool {
    compiled.contains(&(file_index, CPLUSPLUS))
}

/// Removes the tokens of the branches that were not compiled. If the build did not compile the file,
/// as when tests compile it themselves, removes only `#if 0` and `#ifdef __cplusplus` branches.
pub(crate) fn retain_compiled_tokens(
    tokens: &mut TokenizedSource,
    file_index: usize,
    compiled: &CompiledBranches,
) {
    let mut skipped_spans: Vec<Range<usize>> = Vec::new();
    // For each enclosing `#if`, the start offset of its current branch if that branch is skipped.
    let mut open_branches: Vec<Option<usize>> = Vec::new();
    for (branch, directive) in (1..).zip(&tokens.directives) {
        if directive.name().starts_with("el") || directive.name() == "endif" {
            skipped_spans.extend(
                open_branches
                    .pop()
                    .flatten()
                    .map(|start| start..directive.span.start),
            );
        }
        if opens_branch(directive) {
            let words: Vec<&str> = directive.tokens.iter().map(|token| token.text).collect();
            let is_active = match is_compiled(file_index, compiled) {
                true => compiled.contains(&(file_index, branch)),
                false => !matches!(words[..], ["if", "0"] | ["ifdef", "__cplusplus"]),
            };
            open_branches.push((!is_active).then_some(directive.span.end));
        }
    }
    skipped_spans.sort_by_key(|span| span.start);
    let (mut spans, mut skipped_end) = (skipped_spans.iter().peekable(), 0);
    tokens.code.retain(|token| {
        while let Some(span) = spans.next_if(|span| span.start <= token.start) {
            skipped_end = skipped_end.max(span.end);
        }
        token.start >= skipped_end
    });
}
