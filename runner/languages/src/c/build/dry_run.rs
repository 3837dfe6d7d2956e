//! How a makefile's test target starts each test, from the commands that `make -n` prints.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use faultlens_adapter::source_filter::compile_regex;
use faultlens_sandbox::Invocation;
use regex::bytes::Regex;

use super::normalize_path;
use super::recipe_environment::RecipeEnvironment;

/// Commands that name a file without running it.
const FILE_UTILITIES: &[&str] = &[
    "chmod", "cp", "echo", "ln", "mv", "printf", "rm", "strip", "touch",
];
const SHELL_METACHARACTERS: &str = "|&;<>()$`*?[~#\n";
pub(crate) static BUILD_TOOL: LazyLock<Regex> = LazyLock::new(|| {
    compile_regex(
        r"(^|[-/])(g?cc|c99|clang|(c|g|clang)\+\+|ccache|ld|ar|ranlib|g?make|mkdir|cd)(-\d+)?$",
    )
});

struct RecipeLine {
    /// Relative to the project.
    directory: PathBuf,
    text: String,
}

pub(crate) struct DryRun(Vec<RecipeLine>);

impl DryRun {
    /// `output` is that of `make -n -w` in `root`, in English.
    pub(crate) fn parse(output: &str, root: &Path) -> Self {
        let (mut directories, mut lines) = (Vec::new(), Vec::new());
        for text in output.replace("\\\n", "").lines() {
            if let Some((_, path)) = text.split_once(": Entering directory ") {
                let path = Path::new(path.trim_matches(['\'', '`']));
                directories.push(path.strip_prefix(root).unwrap_or(path).to_owned());
            } else if text.contains(": Leaving directory ") {
                directories.pop();
            } else if !text.starts_with("make: ") && !text.starts_with("make[") {
                lines.push(RecipeLine {
                    directory: directories.last().cloned().unwrap_or_default(),
                    text: text.to_owned(),
                });
            }
        }
        Self(lines)
    }

    pub(crate) fn mentions(&self, test_path: &str) -> bool {
        self.0.iter().any(|line| line.mentions(test_path))
    }

    /// False for a target that only builds, such as `test: test.c`.
    pub(crate) fn runs_programs(&self) -> bool {
        let mut commands = self.0.iter().flat_map(RecipeLine::list_simple_commands);
        commands.any(|words| !BUILD_TOOL.is_match(words[0].as_bytes()))
    }

    /// Whether a command may start tests that no command names.
    pub(crate) fn has_wildcard(&self) -> bool {
        self.0.iter().any(|line| {
            let mut words = line.list_words();
            words.any(|word| word.contains(['*', '$', '`']))
        })
    }

    /// The commands that start `test_path`, if none of them starts another of `all_test_paths`.
    pub(crate) fn find_command(
        &self,
        test_path: &str,
        all_test_paths: &[&str],
        environment: &RecipeEnvironment,
    ) -> Option<Invocation> {
        let lines: Vec<_> = (self.0.iter())
            .filter(|line| line.mentions(test_path))
            .collect();
        let is_shared = |line: &&RecipeLine| {
            let mut other_paths = all_test_paths.iter().filter(|path| **path != test_path);
            other_paths.any(|path| line.mentions(path))
        };
        if lines.is_empty() || lines.iter().any(is_shared) {
            return None;
        }
        if let [line] = lines[..]
            && let Some(command) = line.parse_simple_command()
        {
            return Some(environment.apply_to(command));
        }
        let format_line = |line: &&RecipeLine| {
            let directory = Path::new(".").join(&line.directory);
            let directory = shlex::try_quote(directory.to_str()?).ok()?;
            Some(format!("(cd {directory} && {{ {}\n}})", line.text))
        };
        let commands: Vec<_> = lines.iter().map(format_line).collect::<Option<_>>()?;
        Some(environment.create_shell_command(&commands.join(" && ")))
    }
}

impl RecipeLine {
    /// The words of each command between the line's operators, except for [`FILE_UTILITIES`].
    fn list_simple_commands(&self) -> impl Iterator<Item = Vec<&str>> {
        (self.text.split([';', '&', '|', '(', ')']))
            .map(|command| command.split_whitespace().collect::<Vec<_>>())
            .filter(|words| {
                words
                    .first()
                    .is_some_and(|program| !FILE_UTILITIES.contains(program))
            })
    }

    /// The words that may name a program to run.
    fn list_words(&self) -> impl Iterator<Item = &str> {
        self.list_simple_commands().flat_map(|words| {
            (0..words.len())
                .filter(|&index| index == 0 || words[index - 1] != "-o")
                .map(|index| words[index].trim_matches(['"', '\'']))
                .collect::<Vec<_>>()
        })
    }

    fn mentions(&self, test_path: &str) -> bool {
        let (mut directory, mut previous_word) = (self.directory.clone(), "");
        self.list_words().any(|word| {
            let path = normalize_path(&directory.join(word));
            if std::mem::replace(&mut previous_word, word) == "cd" {
                directory = path;
                return false;
            }
            path == Path::new(test_path)
        })
    }

    /// A program and its arguments, if the line needs no shell.
    fn parse_simple_command(&self) -> Option<Invocation> {
        let words = shlex::split(&self.text)?;
        let (program, arguments) = words.split_first()?;
        let needs_shell = program.contains('=')
            || program.ends_with(".sh")
            || !program.contains('/')
            || (self.text).contains(|character| SHELL_METACHARACTERS.contains(character));
        (!needs_shell).then(|| Invocation::new(program, arguments).with_directory(&self.directory))
    }
}
