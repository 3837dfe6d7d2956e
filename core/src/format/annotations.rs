//! Digests that tie faults.csv and scores.csv to the failure that they describe.

use xxhash_rust::xxh3::Xxh3Default;

use super::name;
use crate::case::{Case, FailureIdentity, Location};

impl Case {
    /// The file name and row digest of each annotation table that has rows. A digest does not
    /// depend on the file's layout, so an exported copy has the same one.
    pub fn digest_annotations(&self) -> Vec<(&'static str, String)> {
        fn digest_rows<'a>(rows: impl Iterator<Item = (&'a Location, &'a str, f64)>) -> String {
            let mut digest = Xxh3Default::new();
            for (location, technique, score) in rows {
                let (file, function) = (&location.file, &location.function);
                let (line, score) = (location.line.unwrap_or(0), score.to_bits());
                digest.update(
                    format!("{file}\0{function}\0{line}\0{technique}\0{score}\0").as_bytes(),
                );
            }
            format!("{:016x}", digest.digest())
        }
        let faults = self.faults.iter().map(|fault| (fault, "", 0.0));
        let scores = (self.scores.iter()).map(|row| (&row.location, &*row.technique, row.score));
        let digests = [
            (!self.faults.is_empty()).then(|| (name::FAULTS, digest_rows(faults))),
            (!self.scores.is_empty()).then(|| (name::SCORES, digest_rows(scores))),
        ];
        digests.into_iter().flatten().collect()
    }

    /// Each annotation table that is unchanged since the manifest tied it to a failure.
    pub fn list_annotation_failures(&self) -> Vec<(&'static str, &FailureIdentity)> {
        let records = self.manifest.as_ref().map(|manifest| &manifest.annotations);
        let Some(records) = records.filter(|records| !records.is_empty()) else {
            return Vec::new();
        };
        let find_failure = |(table, digest): (&'static str, String)| {
            let record = records
                .get(table)
                .filter(|record| record.digest == digest)?;
            Some((table, &record.failure))
        };
        let digests = self.digest_annotations().into_iter();
        digests.filter_map(find_failure).collect()
    }
}
