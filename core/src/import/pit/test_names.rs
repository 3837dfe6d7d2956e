//! Converts PIT's test names to those that Surefire reports.

use percent_encoding::percent_decode_str;

use crate::import::java;

/// PIT joins names with `|`, and does not escape one inside a name. A separator is a `|` that
/// follows a complete name and precedes a qualified class.
pub fn split_tests(list: &str) -> Vec<&str> {
    let is_separator = |&(index, _): &(usize, &str)| {
        let after = &list[index + 1..];
        let class = &after[..after
            .find(|c: char| !(c.is_alphanumeric() || "._$".contains(c)))
            .unwrap_or(after.len())];
        let before = &list[..index];
        let follows_complete_name = before.ends_with([')', ']'])
            || !before
                .rsplit('|')
                .next()
                .unwrap_or_default()
                .contains(['[', '(']);
        follows_complete_name && class.contains('.') && class.starts_with(char::is_alphabetic)
    };
    let mut start = 0;
    let ends = list
        .match_indices('|')
        .filter(is_separator)
        .map(|(index, _)| index)
        .chain([list.len()]);
    ends.map(|end| &list[std::mem::replace(&mut start, end + 1)..end])
        .collect()
}

/// `Class::method`, from `Class.method(Class)` or a JUnit Platform id. Distinct ids may give one name.
pub fn format_test_name(name: &str) -> String {
    if let Some(start) = name.find("[engine:") {
        return format_unique_id(&name[start..]);
    }
    let shorten = |(method, class): (&str, &str)| {
        let method = method.strip_prefix(class)?.strip_prefix('.')?;
        Some(format!("{class}::{method}"))
    };
    split_parentheses(name)
        .and_then(shorten)
        .unwrap_or(name.into())
}

/// `a(b)` as `a` and `b`.
fn split_parentheses(text: &str) -> Option<(&str, &str)> {
    text.strip_suffix(')')?.rsplit_once('(')
}

/// Every segment of an unknown engine is kept, since any of them may distinguish two tests.
fn format_unique_id(id: &str) -> String {
    let (mut class, mut members, mut indices) = (String::new(), Vec::new(), String::new());
    let segments = id.trim_matches(['[', ']']).split("]/[");
    for (kind, value) in segments.filter_map(|segment| segment.split_once(':')) {
        let value = percent_decode_str(value).decode_utf8_lossy();
        match kind {
            "engine" => {}
            "class" | "class-template" | "runner" | "spec" | "suite" => class = value.into(),
            "nested-class" | "nested-class-template" => class = format!("{class}${value}"),
            // JUnit 4 nests descriptions, and the last is `method(Class)`.
            "test" if id.contains("[engine:junit-vintage]") => match split_parentheses(&value) {
                Some((method, own_class)) => {
                    (class, members) = (own_class.into(), vec![method.into()])
                }
                None => members.push(value.into()),
            },
            "method" | "test-template" | "test-factory" | "property" => {
                members.push(format_method(&value))
            }
            _ => match value.strip_prefix('#') {
                Some(index) => indices += &format!("[{index}]"),
                None => members.push(value.into()),
            },
        }
    }
    members.splice(..0, (!class.is_empty()).then_some(class));
    let name = members.join("::");
    match name.strip_suffix("()") {
        Some(name) if indices.is_empty() => name.into(),
        _ => name + &indices,
    }
}

/// `m([I, java.lang.String)` as `m(int[], String)`. An inherited method may start with `Class#`.
fn format_method(method: &str) -> String {
    let Some((name, types)) = split_parentheses(method) else {
        return method.into();
    };
    let format_type = |name: &str| {
        let descriptor = format!("({})", name.replace('.', "/"));
        let array =
            java::parse_descriptor_parameters(&descriptor).filter(|_| name.starts_with('['));
        array.map_or_else(
            || name.rsplit(['.', '$']).next().unwrap_or(name).into(),
            |parameters| parameters.concat(),
        )
    };
    let types: Vec<_> = types.split(',').map(str::trim).map(format_type).collect();
    let name = name.rsplit('#').next().unwrap_or(name);
    format!("{name}({})", types.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unique_ids_of_other_engines_keep_distinguishing_segments() {
        for (id, expected) in [
            (
                "a.T.[engine:junit-vintage]/[runner:a.T]/[test:%5B1%2F2%5D]/[test:m%5B1%2F2%5D(a.T)]",
                "a.T::m[1/2]",
            ),
            (
                "a.T.[engine:junit-vintage]/[runner:a.T]/[test:a.T$In]/[test:m(a.T$In)]",
                "a.T$In::m",
            ),
            (
                "a.S.[engine:junit-platform-suite]/[suite:a.S]/[engine:junit-jupiter]/[class:a.T]/[method:b.Base#m()]",
                "a.T::m",
            ),
            (
                "a.S.[engine:spock]/[spec:a.S]/[feature:$spock_feature_0_1]/[iteration:2]",
                "a.S::$spock_feature_0_1::2",
            ),
            (
                "a.S.[engine:kotest]/[spec:a.S]/[test:sums]/[test:of f(x)]",
                "a.S::sums::of f(x)",
            ),
            (
                "a.R.[engine:cucumber]/[feature:classpath%3Apay.feature]/[scenario:7]",
                "classpath:pay.feature::7",
            ),
        ] {
            assert_eq!(format_test_name(id), expected);
        }
    }
}
