//! A digest of the settings and environment variables that can change a cell.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use faultlens_adapter::config::Config;
use faultlens_adapter::conventions::ConventionSet;
use faultlens_adapter::source_filter::compile_regex;
use faultlens_sandbox::tree;
use regex::bytes::Regex;
use xxhash_rust::xxh3::xxh3_64;

/// The sandbox sets these, or they differ between any two shells, machines or jobs.
const VOLATILE_VARIABLES: [&str; 6] = ["PWD", "OLDPWD", "TMPDIR", "SHLVL", "HOSTNAME", "RANDOM"];
const VOLATILE_PREFIXES: [&str; 4] = ["SLURM_", "GITHUB_", "RUNNER_", "SSH_"];
const MAX_SCANNED_BYTES: usize = 1 << 20;

static VARIABLE_NAME: LazyLock<Regex> =
    LazyLock::new(|| compile_regex(r#"(?-u)(?:["'$]|\$[({])([A-Z][A-Z0-9_]+)"#));

/// The names that a project's files quote or expand, and so may read from the environment.
#[derive(Default)]
pub struct MentionedVariables(BTreeSet<String>);

impl MentionedVariables {
    pub fn scan(&mut self, path: &str, text: &[u8]) {
        if text.len() <= MAX_SCANNED_BYTES && !path.starts_with('.') {
            let names = VARIABLE_NAME.captures_iter(text);
            (self.0).extend(names.map(|name| String::from_utf8_lossy(&name[1]).into_owned()));
        }
    }
}

pub fn digest_settings(
    config: &Config,
    conventions: &ConventionSet,
    mentioned: &MentionedVariables,
) -> String {
    let config = Config {
        out: None,
        jobs: None,
        sample: None,
        sampling: None,
        seed: None,
        ..config.clone()
    };
    let is_stable = |name: &&str| {
        !VOLATILE_VARIABLES.contains(name)
            && !(VOLATILE_PREFIXES.iter()).any(|prefix| name.starts_with(prefix))
    };
    let mentioned = mentioned.0.iter().map(String::as_str).filter(is_stable);
    let tool_variables = conventions.merge(|member| member.tool_variables);
    let names: BTreeSet<_> = mentioned
        .chain(tool_variables.into_iter().copied())
        .collect();
    let assignments =
        (names.iter()).filter_map(|name| Some(format!("{name}={}", std::env::var(name).ok()?)));
    // A value may be a secret. A 16-bit digest has too many collisions to confirm a guess.
    let environment = xxh3_64(tree::compute_digest(assignments).as_bytes()) as u16;
    // The keys are those of faultlens.toml, which has none for `no_sandbox`.
    let settings = serde_json::json!([config, config.no_sandbox, environment]);
    tree::compute_digest([settings.to_string()])
}
