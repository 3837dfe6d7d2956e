//! Normalises the spellings of a Java method to `Outer$Inner.name(SimpleType,int[])`, in the file
//! `package/path/Outer.java`.

use crate::Location;

/// `class` is a binary name, such as `a.b.Outer$Inner`. `parameters` is `None` if they are not known.
pub fn create_method_location(
    class: &str,
    name: &str,
    parameters: Option<Vec<String>>,
    line: Option<u32>,
) -> Location {
    let (package, simple_name) = class
        .rsplit_once('.')
        .map_or((String::new(), class), |(package, simple_name)| {
            (package.replace('.', "/") + "/", simple_name)
        });
    let file = format!(
        "{package}{}.java",
        simple_name
            .split('$')
            .find(|outer| !outer.is_empty())
            .unwrap_or(simple_name)
    );
    let is_constructor = name == simple_name || simple_name.rsplit('$').next() == Some(name);
    let function = match (name, parameters) {
        ("", _) => String::new(),
        (_, None) => format!("{simple_name}.{name}"),
        (_, Some(parameters)) => format!(
            "{simple_name}.{}({})",
            if is_constructor { "<init>" } else { name },
            parameters.join(",")
        ),
    };
    Location::new(&file, &function, line)
}

/// Parses source-level types, such as `java.util.Map<K,V>,a.Outer$Inner...`, into simple names.
fn parse_source_parameters(list: &str) -> Vec<String> {
    let mut depth = 0i32;
    let is_outside_generics = |c: &char| {
        depth += i32::from(*c == '<') - i32::from(*c == '>');
        depth <= 0 && *c != '>'
    };
    let erased = list
        .chars()
        .filter(is_outside_generics)
        .collect::<String>()
        .replace("...", "[]");
    let get_simple_name = |type_name: &str| {
        type_name
            .trim()
            .rsplit(['.', '$'])
            .next()
            .unwrap_or_default()
            .to_owned()
    };
    erased
        .split(',')
        .map(get_simple_name)
        .filter(|type_name| !type_name.is_empty())
        .collect()
}

/// Parses a JVM descriptor, such as `(I[Ljava/lang/String;)V`, into simple type names.
pub fn parse_descriptor_parameters(descriptor: &str) -> Option<Vec<String>> {
    let (mut rest, _) = descriptor.strip_prefix('(')?.split_once(')')?;
    let mut parameters = Vec::new();
    while !rest.is_empty() {
        let element = rest.trim_start_matches('[');
        let dimensions = rest.len() - element.len();
        let (code, after) = element.split_at_checked(1)?;
        let type_name;
        (type_name, rest) = match code {
            "L" => after
                .split_once(';')
                .and_then(|(class, after)| Some((class.rsplit(['/', '$']).next()?, after)))?,
            _ => (
                [
                    "byte", "char", "double", "float", "int", "long", "short", "boolean",
                ]["BCDFIJSZ".find(code)?],
                after,
            ),
        };
        parameters.push(format!("{type_name}{}", "[]".repeat(dimensions)));
    }
    Some(parameters)
}

pub fn is_qualified_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphabetic() || "$_".contains(c))
        && text
            .chars()
            .all(|c| c.is_alphanumeric() || "._$".contains(c))
}

/// Reads a class, method or line as the tools spell it: `a.B@m(int)` (Major), `a$B#m(int):7` and
/// `a.B#7` (GZoltar), `a.B:m(I)V`, `a.B::m`, `a.B.m(int)`.
pub fn parse_location(text: &str) -> Option<Location> {
    let numbered = text
        .rsplit_once([':', '#'])
        .and_then(|(rest, line)| Some((rest, Some(line.parse().ok()?))));
    let (text, line) = numbered.unwrap_or((text, None));
    let (name, parameters) = match text.find('(').map(|open| text.split_at(open)) {
        None => (text, None),
        Some((name, list)) => match list.strip_suffix(')') {
            Some(list) => (name, Some(parse_source_parameters(&list[1..]))),
            None => (name, Some(parse_descriptor_parameters(list)?)),
        },
    };
    let (class, member) = match name.split_once(['@', '#', ':']) {
        Some((class, member)) => (class, member.trim_start_matches(':')),
        None if parameters.is_some() => name.rsplit_once('.')?,
        None => (name, ""),
    };
    // GZoltar puts `$` between the package and the class. Only a class starts with a capital.
    let class = match class.split_once('$') {
        Some((package, class)) if !package.rsplit('.').next()?.starts_with(char::is_uppercase) => {
            format!("{package}.{class}")
        }
        _ => class.into(),
    };
    let class = class.trim_start_matches('.');
    let is_class = class.rsplit('.').next()?.starts_with(char::is_uppercase) || !member.is_empty();
    (is_class && is_qualified_name(class))
        .then(|| create_method_location(class, member, parameters, line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_tool_spelling_parses_to_the_same_location() {
        for text in [
            "a.b.Out$In@run(java.util.Map<K,java.util.List<V>>,int...)",
            "a.b$Out$In#run(java.util.Map,int[])",
            "a.b.Out$In:run(Ljava/util/Map;[I)V",
            "a.b.Out$In.run(Map, int[])",
        ] {
            assert_eq!(
                parse_location(text),
                Some(Location::new("a/b/Out.java", "Out$In.run(Map,int[])", None)),
                "{text}"
            );
        }
        assert_eq!(
            parse_location("p$App#App():3"),
            Some(Location::new("p/App.java", "App.<init>()", Some(3)))
        );
        assert_eq!(
            parse_location("p.App#12"),
            Some(Location::new("p/App.java", "", Some(12)))
        );
        assert_eq!(parse_location("main.c:12"), None);
    }
}
