//! Concatenates the files of the small examples into one byte array, and generates its index.

use std::fmt::Write;
use std::path::Path;
use std::{env, fs, io};

const EXAMPLES_DIRECTORY: &str = "../../public/examples";

fn main() -> io::Result<()> {
    let mut directories = ["abacus", "calendar"]
        .map(|name| Path::new(EXAMPLES_DIRECTORY).join(name))
        .to_vec();
    let mut files = Vec::new();
    while let Some(directory) = directories.pop() {
        println!("cargo::rerun-if-changed={}", directory.display());
        for entry in fs::read_dir(directory)? {
            let path = entry?.path();
            if path.is_dir() {
                &mut directories
            } else {
                &mut files
            }
            .push(path);
        }
    }
    // Files with the same name are similar across a study's cases, so gzip compresses them better
    // when they are adjacent.
    files.sort_by(|a, b| (a.file_name(), a).cmp(&(b.file_name(), b)));

    let (mut bytes, mut index) = (Vec::new(), String::new());
    for file in &files {
        let start = bytes.len();
        bytes.extend(fs::read(file)?);
        let path = file.to_string_lossy()[EXAMPLES_DIRECTORY.len() + 1..].replace('\\', "/");
        writeln!(index, "({path:?}, {start}..{}),", bytes.len()).map_err(io::Error::other)?;
    }
    let output_directory = env::var("OUT_DIR").map_err(io::Error::other)?;
    fs::write(Path::new(&output_directory).join("examples.bin"), bytes)?;
    fs::write(
        Path::new(&output_directory).join("examples.rs"),
        format!("&[{index}]"),
    )
}
