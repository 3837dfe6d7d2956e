//! Removes absolute paths and environment values from test names, which a shared case holds.
//!
//! Text that occurs in the project's code is kept: it is the same on every machine.

use std::cell::RefCell;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use faultlens_adapter::ignored_files::is_environment_file;
use faultlens_adapter::workspace::Workspace;
use regex::{Captures, Regex};

use crate::snapshot::Snapshot;

/// Shorter values occur in names by coincidence.
const MIN_VALUE_LENGTH: usize = 4;
const MIN_NUMBER_LENGTH: usize = 6;
const LITERALS: [&str; 4] = ["true", "false", "null", "none"];

/// The text before the path, the path, and its first component.
static ABSOLUTE_PATH: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(^|[^\w./]|://)((/[\w.@+-]+)(?:/[\w.@+-]+)+)"#;
    Regex::new(pattern).expect("a valid expression")
});

pub struct Redactor {
    /// The paths at which tests may see the project.
    project_paths: Vec<String>,
    home: String,
    /// Each value with its variable, longest first.
    variables: Vec<(String, String)>,
    public_texts: Vec<Arc<[u8]>>,
    is_public: RefCell<HashMap<String, bool>>,
}

impl Redactor {
    pub fn new(workspace: &Workspace, snapshot: &Snapshot) -> Self {
        let mut variables: Vec<_> = std::env::vars_os()
            .filter_map(|(name, value)| Some((value.into_string().ok()?, name.into_string().ok()?)))
            .collect();
        let files = workspace.copy.ignored_files.iter();
        for path in files.filter(|path| is_environment_file(path)) {
            let text = workspace.copy.read(path).unwrap_or_default();
            let text = String::from_utf8_lossy(&text);
            variables.extend(text.lines().filter_map(parse_assignment));
        }
        let paths = workspace
            .copy
            .files
            .iter()
            .map(|path| path.as_bytes().into());
        let code = snapshot.code.values().cloned();
        Self::from_parts(
            &[&workspace.sandbox_directory, &workspace.project_directory],
            &std::env::home_dir().unwrap_or_default(),
            variables,
            code.chain(paths).collect(),
        )
    }

    fn from_parts(
        project_paths: &[&Path],
        home: &Path,
        mut variables: Vec<(String, String)>,
        public_texts: Vec<Arc<[u8]>>,
    ) -> Self {
        variables.retain(|(value, _)| {
            let min_length = match value.parse::<f64>() {
                Ok(_) => MIN_NUMBER_LENGTH,
                Err(_) => MIN_VALUE_LENGTH,
            };
            value.len() >= min_length && !LITERALS.contains(&&*value.to_lowercase())
        });
        variables.sort_by_key(|(value, name)| (Reverse(value.len()), name.clone()));
        let to_string = |path: &&Path| path.to_string_lossy().into_owned();
        Self {
            project_paths: project_paths.iter().map(to_string).collect(),
            home: to_string(&home),
            variables,
            public_texts,
            is_public: RefCell::default(),
        }
    }

    pub fn redact(&self, name: &str) -> String {
        // Which variables hold a path, such as OLDPWD, varies between runs, so they come last.
        let mut name = self.replace_variables(name.to_owned(), false);
        for path in &self.project_paths {
            name = replace_tokens(&name, path, ".");
        }
        let name = ABSOLUTE_PATH.replace_all(&name, |parts: &Captures| {
            let (prefix, path, top) = (&parts[1], &parts[2], &parts[3]);
            match path.rsplit('/').next() {
                _ if !Path::new(top).is_dir() || self.is_public(path) => parts[0].to_owned(),
                Some(file) if path != self.home => format!("{prefix}.../{file}"),
                _ => format!("{prefix}~"),
            }
        });
        self.replace_variables(name.into_owned(), true)
    }

    fn replace_variables(&self, mut name: String, are_paths: bool) -> String {
        for (value, variable) in &self.variables {
            if value.starts_with('/') == are_paths && name.contains(value) && !self.is_public(value)
            {
                name = replace_tokens(&name, value, &format!("${variable}"));
            }
        }
        name
    }

    fn is_public(&self, text: &str) -> bool {
        let mut cache = self.is_public.borrow_mut();
        *cache.entry(text.to_owned()).or_insert_with(|| {
            let finder = memchr::memmem::Finder::new(text);
            (self.public_texts.iter()).any(|public| finder.find(public).is_some())
        })
    }
}

/// The value and the variable of a line such as `export NAME="value"`.
fn parse_assignment(line: &str) -> Option<(String, String)> {
    let (name, value) = line.split_once('=')?;
    let name = name.split_whitespace().next_back()?;
    Some((value.trim().trim_matches(['"', '\'']).into(), name.into()))
}

/// Replaces each occurrence of `token` that is not part of a longer word.
fn replace_tokens(text: &str, token: &str, replacement: &str) -> String {
    let (mut result, mut copied) = (String::new(), 0);
    for (start, _) in text.match_indices(token) {
        let end = start + token.len();
        if !text[..start].ends_with(char::is_alphanumeric)
            && !text[end..].starts_with(char::is_alphanumeric)
        {
            result.extend([&text[copied..start], replacement]);
            copied = end;
        }
    }
    result + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn machine_specific_text_is_replaced_and_text_from_the_code_is_kept() {
        let variables = [
            ("mysql://ann:hidden@db/x", "DATABASE"),
            ("staging", "TIER"),
            ("1000", "COLUMNS"),
            ("true", "CI"),
            ("/vault/key", "KEY_FILE"),
        ];
        let redactor = Redactor::from_parts(
            &["/home/ann/app".as_ref()],
            "/home/ann".as_ref(),
            variables
                .map(|(value, name)| (value.into(), name.into()))
                .into(),
            vec![b"TIERS = ['staging']; SHELL = '/usr/bin/env'"[..].into()],
        );
        for (name, expected) in [
            ("t[/home/ann/app/data/a.txt]", "t[./data/a.txt]"),
            ("t[file:///home/ann/notes/b]", "t[file://.../b]"),
            ("t[/home/ann]", "t[~]"),
            ("t[/usr/share/dict/words]", "t[.../words]"),
            ("t[mysql://ann:hidden@db/x-2]", "t[$DATABASE-2]"),
            ("t[/vault/key]", "t[$KEY_FILE]"),
        ] {
            assert_eq!(redactor.redact(name), expected);
        }
        for name in [
            "t[staging-1000-true]",
            "t[/usr/bin/env]",
            "t[/api/users]",
            "tests/usr/a.sh",
        ] {
            assert_eq!(redactor.redact(name), name);
        }
    }
}
