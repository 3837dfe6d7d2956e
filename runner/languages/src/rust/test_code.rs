//! Distinguishes test code from program code, and so a failed assertion from a panic in the
//! program.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use anyhow::Result;
use faultlens_adapter::instrumentation_map::SourceFile;
use faultlens_adapter::workspace::Workspace;
use faultlens_adapter::{failure, source_filter};
use tree_sitter::Node;

use super::attributes;
use super::fragment::Fragment;
use super::packages::Packages;
use super::units::CompiledFiles;
use crate::syntax::descendants;

pub(crate) struct TestCodeIndex {
    packages: Packages,
    /// The files of the program's crates, with the lines of their inline tests.
    inline_test_lines: BTreeMap<String, Vec<RangeInclusive<u32>>>,
    /// The possible paths of test modules' files, without `.rs`.
    test_module_paths: Vec<PathBuf>,
    test_libraries: BTreeSet<String>,
    /// The lines of each file on which a function or an outermost item starts.
    item_start_lines: BTreeMap<String, BTreeSet<u32>>,
}

impl TestCodeIndex {
    pub(crate) fn new(
        workspace: &Workspace,
        packages: &Packages,
        compiled: &CompiledFiles,
        sources: &[SourceFile],
    ) -> Result<Self> {
        let item_start_pattern =
            source_filter::compile_regex(r"(?-u)^[^\s]|^\s*(?:[a-z()]+ )*fn \w");
        let read_start_lines = |path: &String| {
            let text = workspace.copy.read(path).ok()?;
            let lines = (1..).zip(text.split(|&byte| byte == b'\n'));
            let start_lines = lines
                .filter_map(|(number, line)| item_start_pattern.is_match(line).then_some(number));
            Some((path.clone(), start_lines.collect()))
        };
        let files = workspace
            .copy
            .files
            .iter()
            .filter(|path| path.ends_with(".rs"));
        let program_paths = compiled
            .keys()
            .filter(|path| !source_filter::is_test_path(path));
        let mut index = Self {
            packages: packages.clone(),
            inline_test_lines: program_paths
                .map(|path| (path.clone(), Vec::new()))
                .collect(),
            test_module_paths: Vec::new(),
            test_libraries: packages.list_test_libraries(),
            item_start_lines: files.filter_map(read_start_lines).collect(),
        };
        for source in sources {
            let file = Fragment::from_file(&source.text)?;
            let mut lines = Vec::new();
            let test_attributes = descendants(file.root()).filter(|node| {
                attributes::is_attribute(node)
                    && attributes::is_test_attribute(file.get_bytes(*node))
            });
            for item in test_attributes.filter_map(find_annotated_item) {
                lines.push(source.get_line_range(&item.byte_range()));
                if item.kind() == "mod_item" && item.child_by_field_name("body").is_none() {
                    index
                        .test_module_paths
                        .extend(list_module_paths(&source.path, &file, item));
                }
            }
            index.inline_test_lines.insert(source.path.clone(), lines);
        }
        Ok(index)
    }

    pub(crate) fn is_test_module(&self, path: &str) -> bool {
        self.test_module_paths
            .iter()
            .any(|module| Path::new(path).with_extension("").starts_with(module))
    }

    pub(crate) fn get_line_offset(&self, path: &str, line: u32) -> u32 {
        let starts = self
            .packages
            .to_project_path(path)
            .and_then(|file| self.item_start_lines.get(&file));
        starts.map_or(line, |starts| failure::get_line_offset(line, starts))
    }

    /// Whether `line` of `path`, as the compiler prints it, belongs to a test or a test library.
    pub(crate) fn is_test_line(&self, path: &str, line: u32) -> bool {
        let Some(file) = self.packages.to_project_path(path) else {
            let is_library_directory = |directory: &str, library: &str| {
                let version = directory
                    .strip_prefix(library)
                    .and_then(|rest| rest.strip_prefix('-'));
                version.is_some_and(|version| {
                    version.starts_with(|first_character: char| first_character.is_ascii_digit())
                })
            };
            return path.split('/').any(|directory| {
                self.test_libraries
                    .iter()
                    .any(|library| is_library_directory(directory, library))
            });
        };
        self.is_test_module(&file)
            || self
                .inline_test_lines
                .get(&file)
                .is_none_or(|tests| tests.iter().any(|lines| lines.contains(&line)))
    }
}

fn find_annotated_item(attribute: Node) -> Option<Node> {
    if attributes::is_inner(&attribute) {
        return attribute.parent();
    }
    std::iter::successors(Some(attribute), Node::next_named_sibling)
        .find(|node| !node.is_extra() && !attributes::is_attribute(node))
}

/// The possible paths of the file of `mod name;`, without `.rs`.
fn list_module_paths(path: &str, file: &Fragment, module: Node) -> Vec<PathBuf> {
    let path = Path::new(path);
    let directory = path.parent().unwrap_or(path);
    let explicit_path = attributes::list_attributes(module)
        .into_iter()
        .map(|attribute| file.get_text(attribute))
        .find(|text| text.starts_with("#[path"));
    if let Some(explicit_path) = explicit_path.and_then(|text| text.split('"').nth(1)) {
        return vec![directory.join(explicit_path).with_extension("")];
    }
    let enclosing_modules =
        std::iter::successors(Some(module), Node::parent).filter(|node| node.kind() == "mod_item");
    let mut names: Vec<&str> = enclosing_modules
        .filter_map(|node| Some(file.get_text(node.child_by_field_name("name")?)))
        .collect();
    names.reverse();
    let is_directory_module = ["lib.rs", "main.rs", "mod.rs"]
        .iter()
        .any(|name| path.ends_with(name));
    let base_directory = if is_directory_module {
        directory.to_owned()
    } else {
        path.with_extension("")
    };
    vec![base_directory.join(names.join("/"))]
}
