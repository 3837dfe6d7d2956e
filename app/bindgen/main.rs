//! The part of wasm-bindgen's command that Trunk calls. The whole command, with its test runner,
//! takes about twice as long to build.

use std::path::PathBuf;

use clap::Parser;

#[derive(Parser)]
#[command(name = "wasm-bindgen", version = &*wasm_bindgen_shared::version().leak())]
struct Options {
    input: PathBuf,
    #[arg(long, value_parser = ["no-modules"])]
    target: String,
    #[arg(long)]
    out_dir: PathBuf,
    #[arg(long)]
    out_name: String,
    #[arg(long)]
    no_typescript: bool,
}

fn main() -> anyhow::Result<()> {
    let options = Options::parse();
    wasm_bindgen_cli_support::Bindgen::new()
        .input_path(options.input)
        .out_name(&options.out_name)
        .no_modules(true)?
        .typescript(!options.no_typescript)
        .omit_default_module_path(false)
        .generate(options.out_dir)
}
