//! The command line: one module for each command.

mod chart;
mod ci;
mod evaluate;
mod export;
mod import;
mod learn;
mod locate;
mod merge;
mod mutate;
mod options;
mod project;
mod rank;
mod replay;
mod report;
mod repository_paths;
mod sample;
mod slurm;
mod study;
mod train;
mod why;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use crate::terminal;

#[derive(Parser)]
#[command(version, about)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Record which tests kill which mutants, ahead of any failure
    Mutate(mutate::Args),
    /// Run the tests, record coverage and FLEX's variants, and print the most suspicious functions
    Locate(locate::Args),
    /// Run one mutant without instrumentation: edit the source, build, and test
    Replay(replay::Args),
    /// Join the shards of a kill matrix
    Merge(merge::Args),
    /// Rank a case's functions, lines or files
    Rank(rank::Args),
    /// Show why a function or line ranks where it does
    Why(why::Args),
    /// Build a study from a project's own fixes
    #[command(subcommand)]
    Study(study::Command),
    /// Measure how well techniques find a study's known faults
    Evaluate(evaluate::Args),
    /// Measure how a technique holds up with only some of the mutants
    Sample(sample::Args),
    /// Fit `combined` and FLUCCS to a study's known faults, and save them for --model
    Learn(learn::Args),
    /// Train LR(F+P) and MLP(F+P) now, and save them with the case for later failures
    Train(train::Args),
    /// Show a case or a study in the browser
    Open(report::ContentArgs),
    /// Write a case or a study, with the app, as one HTML file or a static site
    Report(report::Args),
    /// Make a case or a study from other tools' files and spreadsheets
    Import(import::Args),
    /// Copy a case or a study as a grid, a zip or a mutation-testing report
    Export(export::Args),
    /// Print a shell's completion script
    Completions { shell: clap_complete::Shell },
}

/// Exits 0 if the command did its job, even when the program's tests fail; 1 if it could not;
/// and 2 if the command line is wrong.
pub fn run() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Mutate(args) => mutate::run(args),
        Command::Locate(args) => locate::run(args),
        Command::Replay(args) => replay::run(args),
        Command::Rank(args) => rank::run(args),
        Command::Why(args) => why::run(args),
        Command::Evaluate(args) => evaluate::run(args),
        Command::Learn(args) => learn::run(args),
        Command::Sample(args) => sample::run(args),
        Command::Study(command) => study::run(command),
        Command::Train(args) => train::run(args),
        Command::Report(args) => report::run(args),
        Command::Import(args) => import::run(args),
        Command::Merge(args) => merge::run(args),
        Command::Export(args) => export::run(args),
        Command::Open(contents) => report::open_in_browser(contents),
        Command::Completions { shell } => print_completions(shell),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn print_completions(shell: clap_complete::Shell) -> anyhow::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "faultlens", &mut script);
    Ok(terminal::print_output(&String::from_utf8(script)?)?)
}
