//! The harness of every fuzz target: import a set of files, then rank and write each case that
//! loads.

use faultlens_core::format::MatrixForm;
use faultlens_core::{Analysis, Case, Files, Level, Query, Result, Silent, Study, import};

/// A file's name and text.
pub type FixedFile = (&'static str, &'static str);

pub const MATRIX: FixedFile = (
    "kill-matrix.csv",
    "mutant,file,function,line,a.T::one,two\nm1,p/A.java,A.f(int),3,1,0\nm2,p/A.java,A.f(int),5,?,1c\n",
);
pub const TESTS: FixedFile = ("tests.csv", "test,outcome\na.T::one,fail\ntwo,pass\n");

/// `input` holds the files of `names`, separated by form feeds. An empty file is omitted.
pub fn fuzz_import(input: &[u8], names: &[&str], fixed_files: &[FixedFile]) {
    let read_study = || -> Result<Study> {
        let mut files = Files::default();
        let fuzzed = names
            .iter()
            .copied()
            .zip(input.splitn(names.len(), |&byte| byte == 0x0c));
        let fixed = fixed_files
            .iter()
            .map(|(name, text)| (*name, text.as_bytes()));
        for (name, bytes) in fuzzed.chain(fixed).filter(|(_, bytes)| !bytes.is_empty()) {
            files.add_bytes(name, bytes)?;
        }
        Study::read(&import::convert(&files, &|_, _| Vec::new())?.files)
    };
    if let Ok(study) = read_study() {
        study
            .faults
            .iter()
            .flat_map(|fault| fault.load_case())
            .for_each(write_and_rank);
    }
}

fn write_and_rank(case: Case) {
    for output in case
        .outputs(MatrixForm::List)
        .into_iter()
        .chain(case.to_mutation_report())
    {
        output.to_bytes().expect("what was read can be written");
    }
    let analysis = Analysis::new(case);
    for technique in ["combined", "pm-mul-fp", "flex-dstar"] {
        for level in [Level::Line, Level::Function] {
            if let Ok(ranking) = analysis.rank(
                &Query {
                    level,
                    ..Query::of(technique)
                },
                &Silent,
            ) {
                assert!(ranking.entries.iter().all(|entry| !entry.score.is_nan()));
            }
        }
    }
}
