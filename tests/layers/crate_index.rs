//! Finds a crate's modules and imports, and checks them against a list of layers.
//!
//! It follows `crate::` and `super::` paths, in `use` items, code and macro arguments. It cannot see
//! a call to a method that a later layer defines on an earlier layer's type.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// Module names, lowest layer first.
pub type Layers<'a> = &'a [&'a [&'a str]];

/// The segments of a path from the crate root.
type ModulePath = Vec<String>;

struct Import {
    file: String,
    /// The module that holds the import.
    module: ModulePath,
    target: ModulePath,
}

/// The modules and imports of a crate, without its `#[cfg(test)]` code.
#[derive(Default)]
pub struct CrateIndex {
    modules: BTreeSet<ModulePath>,
    imports: Vec<Import>,
    /// The target of each `use`, by the path under which it is visible.
    aliases: BTreeMap<ModulePath, ModulePath>,
}

/// Returns the text of a file under src/, if it exists.
pub type ReadFile<'a> = &'a dyn Fn(&str) -> Option<String>;

impl CrateIndex {
    pub fn new(read_file: ReadFile) -> Self {
        let mut index = Self::default();
        index.scan_file(&[], read_file);
        index
    }

    fn scan_file(&mut self, module: &[String], read_file: ReadFile) {
        let stem = module.join("/");
        let candidates = match module {
            [] => ["lib.rs".into(), "main.rs".into()],
            _ => [format!("{stem}.rs"), format!("{stem}/mod.rs")],
        };
        let (file, text) = candidates
            .into_iter()
            .find_map(|file| read_file(&file).map(|text| (file, text)))
            .unwrap_or_else(|| panic!("module {stem} has no file"));
        self.scan_tokens(text.parse().unwrap(), &file, module, read_file);
    }

    fn scan_tokens(
        &mut self,
        stream: TokenStream,
        file: &str,
        module: &[String],
        read_file: ReadFile,
    ) {
        let tokens = Vec::from_iter(stream);
        let mut rest = &tokens[..];
        while let Some((first, tail)) = rest.split_first() {
            rest = match (first, tail) {
                (TokenTree::Punct(hash), [TokenTree::Group(attribute), item @ ..])
                    if hash.as_char() == '#'
                        && attribute.to_string().replace(' ', "") == "[cfg(test)]" =>
                {
                    skip_item(item)
                }
                (TokenTree::Ident(keyword), [TokenTree::Ident(name), body, after @ ..])
                    if keyword == "mod" =>
                {
                    let child = [module, &[name.to_string()]].concat();
                    match body {
                        TokenTree::Group(body) => {
                            self.scan_tokens(body.stream(), file, &child, read_file)
                        }
                        _ => self.scan_file(&child, read_file),
                    }
                    self.modules.insert(child);
                    after
                }
                (TokenTree::Ident(keyword), _) if keyword == "use" => {
                    let (paths, after) = parse_path_tree(tail, &[]);
                    for (path, alias) in paths {
                        let target = to_absolute(module, &path);
                        self.aliases
                            .insert([module, &[alias]].concat(), target.clone());
                        self.add_import(file, module, target);
                    }
                    after
                }
                (TokenTree::Ident(keyword), [TokenTree::Punct(colon), ..])
                    if (keyword == "crate" || keyword == "super") && colon.as_char() == ':' =>
                {
                    let (paths, after) = parse_path_tree(rest, &[]);
                    for (path, _) in paths {
                        self.add_import(file, module, to_absolute(module, &path));
                    }
                    after
                }
                (TokenTree::Group(group), _) => {
                    self.scan_tokens(group.stream(), file, module, read_file);
                    tail
                }
                _ => tail,
            };
        }
    }

    fn add_import(&mut self, file: &str, module: &[String], target: ModulePath) {
        let (file, module) = (file.into(), module.into());
        self.imports.push(Import {
            file,
            module,
            target,
        });
    }

    /// The name of the child of `parent` that `path` refers to, after `parent`'s re-exports.
    fn resolve_child<'a>(&'a self, parent: &[String], path: &'a [String]) -> Option<&'a str> {
        let name = path.strip_prefix(parent)?.first()?;
        let child = &path[..=parent.len()];
        match self
            .aliases
            .get(child)
            .filter(|_| !self.modules.contains(child))
        {
            Some(target) => Some(target.strip_prefix(parent)?.first()?),
            None => Some(name),
        }
    }

    /// Lists the imports that form a cycle among the top-level modules.
    pub fn find_cycles(&self) -> Vec<String> {
        let top_level_modules = self.modules.iter().filter(|module| module.len() == 1);
        let names = Vec::from_iter(top_level_modules.map(|module| module[0].as_str()));
        self.find_violations(&[], &[&names])
    }

    /// Lists what violates `layers` among the children of the module `parent`.
    pub fn find_violations(&self, parent: &[&str], layers: Layers) -> Vec<String> {
        let parent: ModulePath = parent.iter().map(|&name| name.into()).collect();
        let find_layer = |name: &str| layers.iter().position(|layer| layer.contains(&name));
        let mut violations = Vec::new();
        for module in &self.modules {
            if let Some([name]) = module.strip_prefix(&parent[..])
                && find_layer(name).is_none()
            {
                violations.push(format!("module `{name}` is in no layer"));
            }
        }
        // The first import from each child to each other child of the same layer.
        let mut sibling_imports = BTreeMap::new();
        for import in &self.imports {
            let source = self.resolve_child(&parent, &import.module);
            let Some((source, target)) = source.zip(self.resolve_child(&parent, &import.target))
            else {
                continue;
            };
            let description = format!(
                "{} imports crate::{}",
                import.file,
                import.target.join("::")
            );
            match (find_layer(source), find_layer(target)) {
                _ if source == target => {}
                (None, _) => {}
                (_, None) => violations.push(format!("{description}, which is in no layer")),
                (Some(source_layer), Some(target_layer)) if target_layer > source_layer => {
                    violations.push(format!("{description}, but `{target}` is above `{source}`"));
                }
                (source_layer, target_layer) if source_layer == target_layer => {
                    sibling_imports
                        .entry((source, target))
                        .or_insert(description);
                }
                _ => {}
            }
        }
        for (&(source, target), description) in &sibling_imports {
            if is_reachable(&sibling_imports, target, source) {
                violations.push(format!(
                    "{description}, and `{target}` depends on `{source}`"
                ));
            }
        }
        violations
    }
}

fn is_reachable(edges: &BTreeMap<(&str, &str), String>, start: &str, goal: &str) -> bool {
    let (mut visited, mut pending) = (BTreeSet::new(), vec![start]);
    while let Some(module) = pending.pop() {
        if visited.insert(module) {
            pending.extend(
                edges
                    .keys()
                    .filter(|edge| edge.0 == module)
                    .map(|edge| edge.1),
            );
        }
    }
    visited.contains(goal)
}

/// The tokens after the item or statement that `tokens` starts with.
fn skip_item(tokens: &[TokenTree]) -> &[TokenTree] {
    let is_item_end = |token: &TokenTree| match token {
        TokenTree::Punct(punct) => punct.as_char() == ';',
        TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
        _ => false,
    };
    tokens
        .iter()
        .position(is_item_end)
        .map_or(&[], |end| &tokens[end + 1..])
}

/// Expands a path with nested `{}` groups, such as `a::{b, c as d}`. Returns each path with the
/// name that it binds, and the remaining tokens.
fn parse_path_tree<'a>(
    mut tokens: &'a [TokenTree],
    prefix: &[String],
) -> (Vec<(Vec<String>, String)>, &'a [TokenTree]) {
    let is_punct = |token: &TokenTree, symbol| matches!(token, TokenTree::Punct(punct) if punct.as_char() == symbol);
    let mut path = prefix.to_vec();
    while let Some((first, tail)) = tokens.split_first() {
        match first {
            TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
                let members = Vec::from_iter(group.stream());
                let members = members
                    .split(|token| is_punct(token, ','))
                    .filter(|member| !member.is_empty());
                return (
                    members
                        .flat_map(|member| parse_path_tree(member, &path).0)
                        .collect(),
                    tail,
                );
            }
            TokenTree::Ident(name) if name == "self" => {}
            TokenTree::Ident(name) => path.push(name.to_string()),
            _ if is_punct(first, '*') => path.push("*".into()),
            _ => break,
        }
        tokens = tail;
        match tokens {
            [first, second, after @ ..] if is_punct(first, ':') && is_punct(second, ':') => {
                tokens = after
            }
            _ => break,
        }
    }
    let alias = match tokens {
        [TokenTree::Ident(keyword), alias, ..] if keyword == "as" => alias.to_string(),
        _ => path.last().cloned().unwrap_or_default(),
    };
    (vec![(path, alias)], tokens)
}

/// Resolves `path` as written in `module`. A path into another crate becomes one below `module`.
fn to_absolute(module: &[String], path: &[String]) -> ModulePath {
    let mut absolute = module.to_vec();
    for segment in path {
        match segment.as_str() {
            "crate" => absolute.clear(),
            "super" => drop(absolute.pop()),
            _ => absolute.push(segment.clone()),
        }
    }
    absolute
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks a crate with the layers `low < left, right < high`, whose files are empty but for `files`.
    fn check_example(files: &[(&str, &str)]) -> Vec<String> {
        const ROOT: &str =
            "mod low; mod left; mod right; mod high; pub use high::{Top, inner::Deep as Renamed};";
        let read_file = |path: &str| {
            let default = if path == "lib.rs" { ROOT } else { "" };
            let file = files.iter().find(|file| file.0 == path);
            Some(file.map_or(default, |file| file.1).to_owned())
        };
        CrateIndex::new(&read_file).find_violations(&[], &[&["low"], &["left", "right"], &["high"]])
    }

    #[test]
    fn upward_imports_are_reported_in_every_syntax() {
        for (source, path) in [
            ("use crate::high::Top;", "high::Top"),
            (
                "use crate::{low::A, high::{inner::{Deep}}};",
                "high::inner::Deep",
            ),
            ("use crate::Top;", "Top"),
            ("use crate::Renamed as Other;", "Renamed"),
            ("use super::high::{self};", "high"),
            (
                "mod inner { fn f() { super::super::high::run() } }",
                "high::run",
            ),
            (
                "fn f() { println!(\"{}\", crate::high::run::<u8>()) }",
                "high::run",
            ),
            ("#[cfg(test)] mod tests {} use crate::Top;", "Top"),
        ] {
            let expected = format!("low.rs imports crate::{path}, but `high` is above `low`");
            assert_eq!(check_example(&[("low.rs", source)]), [expected]);
        }
    }

    #[test]
    fn downward_imports_doc_links_and_test_code_are_allowed() {
        let low = "/// See [`crate::high::Top`].
        pub(crate) struct A;
        #[cfg(test)] use crate::high::Top;
        #[cfg(test)] mod tests { use crate::Top; }
        mod inner { use super::A; }";
        let left = "use std::fmt; use crate::{low::A, right::B};";
        assert_eq!(
            check_example(&[("low.rs", low), ("left.rs", left)]),
            [""; 0]
        );
    }

    #[test]
    fn a_cycle_within_a_layer_is_reported() {
        let files = [
            ("left.rs", "mod child;"),
            ("left/child.rs", "use crate::right::B;"),
            ("right.rs", "use super::left::A;"),
        ];
        let expected = [
            "left/child.rs imports crate::right::B, and `right` depends on `left`",
            "right.rs imports crate::left::A, and `left` depends on `right`",
        ];
        assert_eq!(check_example(&files), expected);
    }

    #[test]
    fn a_module_in_no_layer_and_a_glob_of_the_root_are_reported() {
        let files = [
            ("lib.rs", "mod low; mod extra;"),
            ("low.rs", "use crate::*;"),
        ];
        let expected = [
            "module `extra` is in no layer",
            "low.rs imports crate::*, which is in no layer",
        ];
        assert_eq!(check_example(&files), expected);
    }
}
