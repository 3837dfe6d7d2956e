//! The `faultlens` command.

mod cli;
mod host;
mod languages;
mod store;
mod terminal;

fn main() -> std::process::ExitCode {
    faultlens_sandbox::run_internal_mode().unwrap_or_else(cli::run)
}
