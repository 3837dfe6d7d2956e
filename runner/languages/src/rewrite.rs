//! Edits a source file by wrapping and replacing spans. All spans refer to the original text.

use std::cmp::Reverse;
use std::ops::Range;

/// Text to insert around a span, and replacements inside it. The spans of different wraps must
/// nest.
#[derive(Clone, Debug, Default)]
pub(crate) struct Wrap {
    pub span: Range<usize>,
    pub before: String,
    pub after: String,
    /// Spans to replace, such as an operator. They must contain no other wrap.
    pub replacements: Vec<(Range<usize>, String)>,
}

impl Wrap {
    pub(crate) fn new(
        span: Range<usize>,
        before: impl Into<String>,
        after: impl Into<String>,
    ) -> Self {
        Self {
            span,
            before: before.into(),
            after: after.into(),
            replacements: Vec::new(),
        }
    }

    pub(crate) fn with_replacement(mut self, token: Range<usize>, text: impl Into<String>) -> Self {
        self.replacements.push((token, text.into()));
        self
    }
}

/// The spans of a wrap's `before` and `after` in the rewritten text.
#[derive(Clone, Debug, Default)]
pub(crate) struct WrapLocation {
    pub before: Range<usize>,
    pub after: Range<usize>,
}

#[derive(Clone, Copy)]
enum EditKind {
    Before(usize),
    After(usize),
    Replacement,
}

/// Applies `wraps` to `text`. Of two wraps with the same span, the earlier encloses the later.
pub(crate) fn rewrite<'a>(text: &[u8], wraps: impl IntoIterator<Item = &'a Wrap>) -> Vec<u8> {
    rewrite_with_locations(text, wraps).0
}

/// As [`rewrite`], but also returns each wrap's location, for mapping compiler errors to wraps.
pub(crate) fn rewrite_with_locations<'a>(
    text: &[u8],
    wraps: impl IntoIterator<Item = &'a Wrap>,
) -> (Vec<u8>, Vec<WrapLocation>) {
    let mut wraps: Vec<(usize, &Wrap)> = wraps.into_iter().enumerate().collect();
    let mut locations = vec![WrapLocation::default(); wraps.len()];
    wraps.sort_by_key(|(_, wrap)| (wrap.span.start, Reverse(wrap.span.end)));
    // At one offset, inner wraps close first, then outer ones open, and a replaced token comes last.
    let mut edits = Vec::new();
    for (order, (index, wrap)) in (0i64..).zip(wraps) {
        let Range { start, end } = wrap.span;
        let closing_order = if start == end {
            (1, order)
        } else {
            (0, -order)
        };
        edits.push((
            start..start,
            (1, order),
            &wrap.before,
            EditKind::Before(index),
        ));
        edits.push((end..end, closing_order, &wrap.after, EditKind::After(index)));
        for (token, text) in &wrap.replacements {
            edits.push((token.clone(), (2, 0), text, EditKind::Replacement));
        }
    }
    edits.sort_by_key(|edit| (edit.0.start, edit.1));
    let mut result = Vec::with_capacity(2 * text.len());
    let mut copied_length = 0;
    for (span, _, inserted_text, edit_kind) in edits {
        result.extend_from_slice(&text[copied_length..span.start.max(copied_length)]);
        let output_span = result.len()..result.len() + inserted_text.len();
        match edit_kind {
            EditKind::Before(index) => locations[index].before = output_span,
            EditKind::After(index) => locations[index].after = output_span,
            EditKind::Replacement => {}
        }
        result.extend_from_slice(inserted_text.as_bytes());
        copied_length = copied_length.max(span.end);
    }
    result.extend_from_slice(&text[copied_length..]);
    (result, locations)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wraps_nest_regardless_of_input_order() {
        let wraps = [
            Wrap::new(0..1, "[", "]"),
            Wrap::new(0..3, "f(", ")").with_replacement(1..2, ","),
            Wrap::new(0..3, "g(", ")"),
            Wrap::new(2..3, "<", ">"),
        ];
        assert_eq!(rewrite(b"a+b;", &wraps), b"f(g([a],<b>));");
        let locations = rewrite_with_locations(b"a+b;", &wraps).1;
        assert_eq!(
            (&locations[2].before, &locations[2].after),
            (&(2..4), &(11..12))
        );
    }
}
