//! Properties of a failure that are stable between runs and edits.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::bytes::Regex;
use xxhash_rust::xxh3::xxh3_64;

use crate::source_filter::compile_regex;

/// Addresses, hash codes, times and absolute paths, which differ from run to run.
static VOLATILE_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    compile_regex(
        r#"(?-u)0x[0-9a-f]{6,}|@[0-9a-f]{5,}|\d{10,}|\d\d:\d\d:\d\d\S*|\B/[\w.-]+/[^\s'"]*"#,
    )
});

pub fn compute_message_digest(message: &[u8]) -> u64 {
    xxh3_64(&VOLATILE_TEXT.replace_all(message, b""))
}

/// The text of a stack from which stored signatures are hashed: `[("name", 12), ("other", 3)]`.
pub fn format_frames(frames: impl IntoIterator<Item = (impl AsRef<str>, u32)>) -> String {
    format_list(frames.into_iter().map(|(name, line)| {
        let escape = |character: char| match character {
            '\'' => character.to_string(),
            _ => character.escape_debug().to_string(),
        };
        let escaped_name: String = name.as_ref().chars().map(escape).collect();
        format!("(\"{escaped_name}\", {line})")
    }))
}

/// The text of a list from which stored signatures are hashed: `[1, 2]`.
pub fn format_list(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<_> = items.into_iter().map(|item| item.to_string()).collect();
    format!("[{}]", items.join(", "))
}

/// The offset of `line` from the nearest of `function_starts` at or before it. Edits to other
/// functions do not change it.
pub fn get_line_offset(line: u32, function_starts: &BTreeSet<u32>) -> u32 {
    line - function_starts.range(..=line).next_back().unwrap_or(&0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashed_text_matches_format_1() {
        let frames = [("a/B$1", 12), ("it's \"é\"\\", 3)];
        assert_eq!(
            format_frames(frames),
            r#"[("a/B$1", 12), ("it's \"é\"\\", 3)]"#
        );
        assert_eq!(format_list([-1, 2]), "[-1, 2]");
        assert_eq!(format_list([0; 0]), "[]");
    }
}
