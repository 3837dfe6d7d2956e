//! Merges the inline tests of a source file into an earlier version of that file.

use std::ops::Range;

use anyhow::Result;
use tree_sitter::Node;

use super::attributes;
use super::fragment::Fragment;
use crate::syntax::list_children;

/// Replaces the tests of `earlier_text` by those of `current_text`. They are appended, so the
/// program's line numbers are preserved.
pub(crate) fn merge_inline_tests(earlier_text: &[u8], current_text: &[u8]) -> Result<Vec<u8>> {
    let (earlier_spans, current_spans) = (
        find_test_spans(earlier_text)?,
        find_test_spans(current_text)?,
    );
    let current_tests: Vec<_> = current_spans
        .into_iter()
        .map(|span| &current_text[span])
        .collect();
    let mut text = earlier_text.to_vec();
    if earlier_spans
        .iter()
        .map(|span| &earlier_text[span.clone()])
        .eq(current_tests.iter().copied())
    {
        return Ok(text);
    }
    for span in earlier_spans.into_iter().rev() {
        let line_breaks = earlier_text[span.clone()]
            .iter()
            .filter(|&&byte| byte == b'\n');
        text.splice(span, line_breaks.copied());
    }
    let parts = [&[text.trim_ascii_end()], &*current_tests].concat();
    Ok([&*parts.join(&b"\n\n"[..]), b"\n"].concat())
}

/// The spans of the top-level test-only items, with their attributes. A `mod name;` is excluded,
/// because it depends on a separate file.
fn find_test_spans(text: &[u8]) -> Result<Vec<Range<usize>>> {
    let file = Fragment::from_file(text)?;
    let get_test_span = |item: Node| {
        let item_attributes = attributes::list_attributes(item);
        item.child_by_field_name("body")?;
        let is_test = item_attributes
            .iter()
            .any(|attribute| attributes::is_test_attribute(file.get_bytes(*attribute)));
        is_test.then(|| item_attributes[0].start_byte().min(item.start_byte())..item.end_byte())
    };
    Ok(list_children(file.root())
        .into_iter()
        .filter_map(get_test_span)
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merging_tests_preserves_the_program_line_numbers() {
        let earlier_text = "fn a() {}\n#[test]\nfn old() {}\nfn b() {}\n";
        let tests = "#[allow(unused)]\n#[cfg(test)]\nmod tests {}\n";
        let current_text = format!("{tests}fn c() {{}}\n");
        let merge = |current_text: &str| {
            merge_inline_tests(earlier_text.as_bytes(), current_text.as_bytes()).unwrap()
        };
        let expected = format!("fn a() {{}}\n\n\nfn b() {{}}\n\n{tests}");
        assert_eq!(merge(&current_text), expected.as_bytes());
        assert_eq!(merge("#[test]\nfn old() {}"), earlier_text.as_bytes());
    }
}
