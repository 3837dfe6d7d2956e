//! The seconds to train and rank, once the files are read, and how many faults then rank first:
//! `cargo bench -p faultlens-core --bench training -- CASE|STUDY TECHNIQUE`.

use std::error::Error;
use std::time::Instant;

use faultlens_core::study::Study;
use faultlens_core::{Files, Query, Silent};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments = std::env::args().skip(1);
    let arguments: Vec<_> = arguments.filter(|text| !text.starts_with('-')).collect();
    let [directory, technique] = &arguments[..] else {
        return Ok(());
    };
    let mut files = Files::default();
    for entry in walkdir::WalkDir::new(directory) {
        let path = entry?.into_path();
        if path.is_file() {
            let name = path.strip_prefix(directory)?.to_string_lossy();
            files.add_bytes(&name, std::fs::read(&path)?)?;
        }
    }
    let study = Study::read(&files)?;
    let analyses = study.map_faults("reading", &Silent, |_, fault, _| fault.build_analysis(&[]))?;
    let start = Instant::now();
    let top_ranked = study.map_faults("ranking", &Silent, |index, _, progress| {
        match analyses[index].rank(&Query::of(technique), progress) {
            Err(error) if error.is_unavailable() => Ok(0),
            ranking => Ok(u32::from(ranking?.find_fault_ranks().contains(&Some(1)))),
        }
    })?;
    let seconds = start.elapsed().as_secs_f64();
    println!("{seconds} {}", top_ranked.iter().sum::<u32>());
    Ok(())
}
