//! The engine's entry points, one for each command that builds a project or writes a matrix.

pub mod add_fault;
pub mod locate;
pub mod merge;
pub mod mutate;
pub mod replay;
