//! The classroom: guided lessons and their editable examples.
//!
//! All of its state is in the route, so Back undoes an edit, a reload keeps it, and a link shares
//! it.

pub mod flex_lesson;
mod lessons;
mod postage;
pub mod scoring;
#[cfg(test)]
mod tests;
pub mod worksheet;

pub use lessons::{LESSONS, Lesson, LessonStage, LessonStep};

/// The route's parameters.
pub mod param {
    pub use crate::param::SHEET;

    pub const LESSON: &str = "lesson";
    /// The zero-based step index.
    pub const STEP: &str = "step";
    pub const PRESENTING: &str = "presenting";
    /// The SIMFL lesson's worksheet, once it has been edited.
    pub const SHOP: &str = "shop";
    /// The model that ranks a worksheet.
    pub const MODEL: &str = "ranked-by";
    /// Each branch that has been forced, as in `4-true`. It may repeat.
    pub const TRIED: &str = "tried";
    /// The branch that is forced now.
    pub const FORCED: &str = "forced";
    /// σ, in percent.
    pub const SIGMA: &str = "sigma";
}
