//! Tests of the engine's stages together, on an interpreted language.

mod fake_language;
mod fake_project;
mod fingerprint;
mod flex;
mod journal;
mod matrix;
mod open_tracing;
mod selection;

/// Only `test_large` enters `double`; `test_small` enters it under a mutant of `above 5`.
const PROGRAM: &str = "\
offset 0
def scale(x):
    add 1
    above 5 double
def double(x):
    mul 2
def shift(x):
    add 7
def unused(x):
    add 9
def test_small():
    check scale 1 2
def test_large():
    check scale 9 20
def test_shift():
    check shift 1 8
";

/// Returns [`PROGRAM`] with `old` replaced by `new`.
fn edit_program(old: &str, new: &str) -> String {
    assert!(PROGRAM.contains(old), "{old}");
    PROGRAM.replace(old, new)
}
