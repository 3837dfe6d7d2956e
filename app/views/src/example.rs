//! The bundled examples. They are compiled in, so that they work in a report too.

use std::ops::Range;

use crate::paths::compute_digest;

static BYTES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/examples.bin"));
/// Each file's path under public/examples, and its range in [`BYTES`].
static INDEX: &[(&str, Range<usize>)] = include!(concat!(env!("OUT_DIR"), "/examples.rs"));

pub struct Example {
    /// The example's directory under public/examples.
    pub name: &'static str,
    pub title: &'static str,
    pub summary: &'static str,
}

pub const EXAMPLES: &[Example] = &[
    Example {
        name: "calendar",
        title: "Calendar, with a leap-year bug",
        summary: "A small C program that computes wrong dates in 1900 and 2100, with its mutants, coverage, forced conditions and source.",
    },
    Example {
        name: "abacus",
        title: "Abacus, a study of nine faults",
        summary: "A C calculator for fractions, with nine seeded faults. Compare the techniques, and see how many mutants they need.",
    },
];

impl Example {
    pub fn find(id: &str) -> Option<&'static Self> {
        EXAMPLES.iter().find(|example| example.id() == id)
    }

    /// The example's workspace id, which is the same in every browser.
    pub fn id(&self) -> String {
        format!("example-{}", self.name)
    }

    /// The revision of every example file. It changes when a build has different examples.
    pub fn get_revision() -> String {
        compute_digest(BYTES)
    }

    pub fn list_files(&self) -> Vec<(String, &'static [u8])> {
        let to_example_file = |(path, range): &(&str, Range<usize>)| {
            let path = path.strip_prefix(self.name)?.strip_prefix('/')?;
            Some((path.into(), &BYTES[range.clone()]))
        };
        INDEX.iter().filter_map(to_example_file).collect()
    }
}
