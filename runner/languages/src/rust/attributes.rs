//! Classifies the attributes of items and statements.

use std::sync::LazyLock;

use faultlens_adapter::source_filter::compile_regex;
use regex::bytes::Regex;
use tree_sitter::Node;

use crate::syntax::list_children;

/// `#[test]` and similar attributes, `#[cfg(test)]`, and `#[cfg(all(test, …))]`.
static TEST_ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| {
    compile_regex(concat!(
        r"^#!?\[\s*((\w+::)*(test|\w+_test|test_\w+|bench|rstest|quickcheck|proptest|proof)\s*[(\]]|",
        r#"cfg\s*\(\s*(test\s*\)|all\s*\(([^()]|\w+\([^()]*\))*?([\s,]|\b)test\s*[,)]))"#,
    ))
});
static CFG_ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| compile_regex(r"^#!?\[\s*cfg\s*\("));
/// Group 1 is the first segment of an attribute's path.
static ATTRIBUTE_NAME: LazyLock<Regex> =
    LazyLock::new(|| compile_regex(r"(?-u)#!?\[\s*(?:::)?(\$?\w+)"));

/// Built-in and tool attributes that have no effect outside the item.
const INERT_NAMES: &str = "allow cfg clippy cold deny deprecated diagnostic doc expect forbid inline \
    must_use repr rustfmt target_feature track_caller warn";
/// Built-in attributes that make the item visible elsewhere.
const EXPORTING_NAMES: &str =
    "export_name link_section macro_export macro_use no_mangle unsafe used";

/// The outer attributes of `node`, then the inner attributes of its body.
pub(crate) fn list_attributes(node: Node) -> Vec<Node> {
    let previous_siblings =
        std::iter::successors(node.prev_named_sibling(), Node::prev_named_sibling);
    let mut attributes: Vec<Node> = previous_siblings
        .filter(|node| !node.is_extra())
        .take_while(|node| node.kind() == "attribute_item")
        .collect();
    attributes.reverse();
    match node.kind() {
        "source_file" | "match_arm" => attributes.extend(
            list_children(node)
                .into_iter()
                .take_while(is_attribute)
                .filter(|child| node.kind() == "match_arm" || is_inner(child)),
        ),
        "mod_item" => attributes.extend(
            node.child_by_field_name("body")
                .into_iter()
                .flat_map(list_children)
                .take_while(is_inner),
        ),
        _ => {}
    }
    attributes
}

pub(crate) fn is_attribute(node: &Node) -> bool {
    node.kind().ends_with("attribute_item")
}

pub(crate) fn is_inner(node: &Node) -> bool {
    node.kind() == "inner_attribute_item"
}

pub(crate) fn is_test_attribute(attribute: &[u8]) -> bool {
    TEST_ATTRIBUTE.is_match(attribute)
}

pub(crate) fn is_cfg_attribute(attribute: &[u8]) -> bool {
    CFG_ATTRIBUTE.is_match(attribute)
}

/// Whether no attribute in `text` has an effect outside its item.
pub(crate) fn are_inert(text: &[u8]) -> bool {
    have_names_in(text, &[INERT_NAMES])
}

/// Whether the attribute may be a procedural macro, which reads its item's tokens.
pub(crate) fn may_be_macro(attribute: &[u8]) -> bool {
    !have_names_in(attribute, &[INERT_NAMES, EXPORTING_NAMES])
}

fn have_names_in(text: &[u8], lists: &[&str]) -> bool {
    ATTRIBUTE_NAME.captures_iter(text).all(|attribute| {
        let mut names = lists.iter().flat_map(|list| list.split(' '));
        names.any(|name| name.as_bytes() == &attribute[1])
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_test_only_attributes_mark_test_code() {
        for attribute in [
            "#[test]",
            "#[tokio::test(flavor = \"x\")]",
            "#![cfg(test)]",
            "#[cfg(all(not(miri), test))]",
            "#[cfg(all(test, unix))]",
        ] {
            assert!(is_test_attribute(attribute.as_bytes()), "{attribute}");
        }
        for attribute in [
            "#[cfg(not(test))]",
            "#[cfg(any(test, unix))]",
            "#[cfg(all(unix, not(test)))]",
            "#[cfg(all(any(test, unix), windows))]",
            "#[cfg_attr(test, inline)]",
        ] {
            assert!(!is_test_attribute(attribute.as_bytes()), "{attribute}");
        }
    }
}
