//! Embeds the browser app for `faultlens report`: the one that scripts/build-app has left in
//! embedded/, or else, as under `cargo install`, one that is built here.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

const WASM: &str = "wasm32-unknown-unknown";
const WITHOUT_APP: &str = "FAULTLENS_WITHOUT_APP";
const ASSET_NAMES: [&str; 4] = ["style.css", "glue.js", "boot.js", "app.wasm"];

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=embedded");
    let out_directory = PathBuf::from(env::var("OUT_DIR")?);
    let assets = match ASSET_NAMES.map(|name| fs::read(Path::new("embedded").join(name))) {
        [Ok(style), Ok(glue), Ok(boot), Ok(wasm)] => [style, glue, boot, wasm],
        _ => {
            println!("cargo::rerun-if-env-changed={WITHOUT_APP}");
            match env::var_os(WITHOUT_APP) {
                Some(_) => Default::default(),
                None => build_app(&out_directory.join("app"))?,
            }
        }
    };
    for (name, bytes) in ASSET_NAMES.iter().zip(assets) {
        fs::write(out_directory.join(name), bytes)?;
    }
    Ok(())
}

fn build_app(output_directory: &Path) -> Result<[Vec<u8>; 4]> {
    for input in ["../app", "../core", "../public"] {
        println!("cargo::rerun-if-changed={input}");
    }
    let mut rustc = Command::new(env::var("RUSTC")?);
    let libraries = rustc.args(["--print", "target-libdir", "--target", WASM]);
    ensure!(
        Path::new(String::from_utf8(libraries.output()?.stdout)?.trim_end()).exists(),
        "the app inside Faultlens needs Rust's WebAssembly target. Add it, and try again:\n\n    \
         rustup target add {WASM}\n\nOr set {WITHOUT_APP}=1, for all commands but `report` and `open`."
    );

    // Panic messages name their source files. A report must not name its builder's home directory.
    let crates = home::cargo_home()?.join("registry/src");
    let crates = fs::read_dir(crates).into_iter().flatten().flatten();
    let remap = |crates: fs::DirEntry| format!("--remap-path-prefix={}/=", crates.path().display());
    let flags: Vec<_> = crates.map(remap).collect();
    let status = Command::new(env::var("CARGO")?)
        .args(["build", "--locked", "--profile=web", "--target", WASM])
        .args([
            "--package=faultlens-app",
            "--bin=faultlens-app",
            "--target-dir",
        ])
        .arg(output_directory)
        .arg(format!("--config=target.{WASM}.rustflags={flags:?}"))
        .current_dir("..")
        .env("CARGO_BUILD_BUILD_DIR", output_directory)
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env_remove("RUSTFLAGS")
        .env_remove("RUSTC_WORKSPACE_WRAPPER")
        .status()?;
    ensure!(status.success(), "cannot build the app");
    wasm_bindgen_cli_support::Bindgen::new()
        .input_path(output_directory.join(WASM).join("web/faultlens-app.wasm"))
        .no_modules(true)?
        .remove_name_section(true)
        .generate(output_directory)
        .context("cannot make the app's JavaScript")?;

    let stylesheets =
        fs::read_dir("../public/styles")?.map(|result| result.map(|entry| entry.path()));
    let mut stylesheets = stylesheets.collect::<Result<Vec<_>, _>>()?;
    stylesheets.sort();
    let stylesheets = stylesheets
        .iter()
        .map(fs::read)
        .collect::<Result<Vec<_>, _>>()?;
    Ok([
        stylesheets.concat(),
        fs::read(output_directory.join("faultlens-app.js"))?,
        fs::read("../public/boot.js")?,
        fs::read(output_directory.join("faultlens-app_bg.wasm"))?,
    ])
}
