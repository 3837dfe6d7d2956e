//! Mutates anchors and quantifiers in regular expressions, where the empty string resembles no real
//! fault.

use std::sync::LazyLock;

use regex::Regex;

/// Each variant costs a run of every test, if the pattern is compiled at import time.
const MAX_VARIANT_COUNT: usize = 4;
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\\.|\[\^?\]?(?:\\.|[^\]])*\]|\(\?|[*+?]\??|[$^]")
        .expect("TOKEN is a valid regular expression")
});

/// `literals` are the implicitly concatenated parts of one string. Raw literals count as patterns.
pub(crate) fn list_regex_variants(literals: &[&str]) -> Vec<String> {
    if literals.iter().any(|literal| literal.contains('\n')) {
        return Vec::new();
    }
    let mut variants = Vec::new();
    for (index, literal) in literals.iter().enumerate() {
        let prefix = literal.split(['"', '\'']).next().unwrap_or_default();
        if !matches!(&*prefix.to_ascii_lowercase(), "r" | "rb" | "br") {
            continue;
        }
        for token in TOKEN.find_iter(literal) {
            let replacement = match token.as_str() {
                "*" => "+",
                "+" => "*",
                "*?" => "*",
                "+?" => "+",
                "?" | "^" | "$" | r"\A" | r"\Z" | r"\b" => "",
                _ => continue,
            };
            let mutated_literal = [
                &literal[..token.start()],
                replacement,
                &literal[token.end()..],
            ]
            .concat();
            let mut literals = literals.to_vec();
            literals[index] = &mutated_literal;
            variants.push(literals.join(" "));
        }
    }
    let step = variants.len().div_ceil(MAX_VARIANT_COUNT).max(1);
    variants.into_iter().step_by(step).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_anchors_and_quantifiers_in_raw_strings_are_mutated() {
        assert_eq!(
            list_regex_variants(&[r"r'^(?:[*+]\+)+'", "'a*'"]),
            [r"r'(?:[*+]\+)+' 'a*'", r"r'^(?:[*+]\+)*' 'a*'"]
        );
    }
}
