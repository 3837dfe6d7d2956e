//! After any edit, `mutate` equals `mutate --fresh`.
//!
//! Each test of an `edits` fixture checks `increment` within a tolerance that it takes from another
//! kind of input. An edit changes one tolerance: every test still passes, runs the same lines and
//! is infected by the same mutants of `increment`, but kills others of them.

use std::fs;
use std::os::unix::fs::symlink;

use faultlens_tests::{Project, list_kills, read_case};
use rand::seq::{IndexedRandom, SliceRandom};
use rand_pcg::Pcg64;
use rand_pcg::rand_core::SeedableRng;

use crate::refresh::refresh_and_compare;

const TOLERANCES: [u32; 3] = [0, 1, 100];

/// An input that holds a tolerance, which `{}` stands for.
#[derive(Clone, Copy, Debug)]
enum Input {
    /// A file of the fixture, and a unique piece of its text.
    Text(&'static str, &'static str),
    /// A file that the test writes, and its whole text.
    File(&'static str, &'static str),
    /// A symbolic link to one of several files that hold the tolerances.
    Link(&'static str),
}

use Input::{File, Link, Text};

impl Input {
    fn set_tolerance(self, project: &Project, old: u32, new: u32) {
        let format = |template: &str, value: u32| template.replace("{}", &value.to_string());
        match self {
            Text(file, text) => project.edit(file, &format(text, old), &format(text, new)),
            File(file, text) => project.write(file, format(text, new)),
            Link(link) => {
                for value in TOLERANCES {
                    project.write(&format!("{value}.txt"), value.to_string());
                }
                fs::remove_file(project.root().join(link)).ok();
                symlink(format!("{new}.txt"), project.root().join(link)).unwrap();
            }
        }
    }
}

/// Edits each input once, in random order. `FAULTLENS_TEST_SEED` selects another order and values.
fn check_random_edits(project: &Project, inputs: &[Input]) {
    let seed = std::env::var("FAULTLENS_TEST_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = Pcg64::seed_from_u64(seed);
    let mut choose_tolerance = |excluded| loop {
        let value = *TOLERANCES.choose(&mut random).unwrap();
        if Some(value) != excluded {
            break value;
        }
    };
    let mut edits = Vec::new();
    for &input in inputs {
        let initial = choose_tolerance(None);
        input.set_tolerance(project, 0, initial);
        edits.push((input, initial, choose_tolerance(Some(initial))));
    }
    edits.shuffle(&mut random);

    let read_kills = || {
        let matrix = read_case(&project.get_sibling_path("case")).kills.unwrap();
        let mut rows = list_kills(&matrix);
        rows.retain(|(mutant, _)| mutant.function.contains("increment"));
        format!(
            "{:?}",
            Vec::from_iter(rows.into_iter().map(|(_, cells)| cells))
        )
    };
    project.run_and_read_case("case", &["mutate"]);
    let mut reuse_count = 0;
    for (input, old, new) in edits {
        println!("seed {seed}: {input:?} from {old} to {new}");
        let before = read_kills();
        input.set_tolerance(project, old, new);
        let [executed_count, total_count] = refresh_and_compare(project);
        assert_ne!(read_kills(), before, "the edit must change a cell");
        reuse_count += u32::from(executed_count < total_count);
    }
    assert!(reuse_count > 0, "an edit to a body must keep some cells");
}

#[test]
fn c_refreshes_equal_fresh_runs() {
    let project = Project::from_fixture("c/edits");
    project.write(".gitignore", "ignored.txt");
    let inputs = [
        Text("body.c", "{}; /* body"),
        Text("counter.c", "{}; /* generator"),
        Text("counter.c", "{} /* macro"),
        Text("notes.c", "tolerance={} "),
        File("../outside/tolerance.h", "#define HEADER_TOLERANCE {}\n"),
        File("../outside/tolerance.txt", "{}"),
        File("data.txt", "{}"),
        File("README", "{}"),
        File("ignored.txt", "{}"),
        Link("link.txt"),
    ];
    check_random_edits(&project, &inputs);
}

#[test]
fn java_refreshes_equal_fresh_runs() {
    let inputs = [
        Text("src/main/java/Counter.java", "{}; // body"),
        Text("src/main/java/Counter.java", "{}; // constant"),
        Text("src/test/java/CounterTest.java", "({}); // test"),
        File("../outside/tolerance.txt", "{}"),
    ];
    check_random_edits(&Project::from_fixture("java/edits"), &inputs);
}

#[test]
fn python_refreshes_equal_fresh_runs() {
    let inputs = [
        Text("counter.py", "{}  # body"),
        Text("counter.py", "{}  # constant"),
        Text("counter.py", r#""""{}""""#),
        Text("counter.py", "{}  # generator"),
        Text("test_counter.py", "({})  # test"),
        File("../outside/tolerance.py", "VALUE = {}\n"),
        File("data.txt", "{}"),
    ];
    check_random_edits(&Project::from_fixture("python/edits"), &inputs);
}

#[test]
fn rust_refreshes_equal_fresh_runs() {
    let project = Project::from_fixture("rust/edits");
    let manifest = "[package]\nname = 'tolerance'\nedition = '2024'\n";
    project.write("../outside/Cargo.toml", manifest);
    let inputs = [
        Text("src/lib.rs", "{} // body"),
        Text("src/lib.rs", "{} // const fn"),
        Text("src/lib.rs", "{}; // nested item"),
        Text("src/lib.rs", "({}); // test"),
        File("../outside/src/lib.rs", "pub const VALUE: u32 = {};\n"),
        File("data.txt", "{}"),
    ];
    check_random_edits(&project, &inputs);
}
