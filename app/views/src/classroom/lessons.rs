//! The lessons' text, and the route changes of each step. The tests check the text's claims.

use super::flex_lesson::force_branch;
use super::param::{FORCED, LESSON, MODEL, PRESENTING, SHEET, SHOP, SIGMA, STEP, TRIED};
use super::worksheet::{Edit, Worksheet};
use crate::{Route, param};

pub struct Lesson {
    pub id: &'static str,
    pub title: &'static str,
    pub summary: &'static str,
    pub steps: &'static [LessonStep],
}

pub struct LessonStep {
    pub title: &'static str,
    /// Text in backticks is rendered as code.
    pub text: &'static str,
    pub stage: LessonStage,
    pub task: Option<Task>,
}

/// An instruction, and the route change that performs it.
type Task = (&'static str, fn(Route) -> Route);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LessonStage {
    Shop,
    Postage,
    /// A view of the example study, by its id.
    Study(&'static str),
}

const STUDY_WORKSPACE: &str = "example-abacus";

impl Lesson {
    pub fn from_route(route: &Route) -> Option<(&'static Self, usize)> {
        let lesson = LESSONS
            .iter()
            .find(|lesson| Some(lesson.id) == route.get(LESSON))?;
        let step = route
            .get(STEP)
            .and_then(|step| step.parse().ok())
            .unwrap_or(0);
        Some((lesson, step.min(lesson.steps.len() - 1)))
    }

    /// The route of the first step, with the lesson's example reset.
    pub fn build_start_route(&self, route: Route) -> Route {
        let route = [STEP, SHOP, TRIED, FORCED, SIGMA]
            .into_iter()
            .fold(route, Route::without);
        match self.steps[0].stage {
            LessonStage::Shop => route.with(MODEL, "em-f"),
            LessonStage::Postage => route,
            // Parameters that were set for other files must not affect the example.
            LessonStage::Study(_) => {
                let new_route = Route::default()
                    .with_view(&route.view)
                    .with(param::OPEN, STUDY_WORKSPACE)
                    .with("x", "pm-add-f")
                    .with("y", "ochiai");
                [PRESENTING, SHEET]
                    .into_iter()
                    .fold(new_route, |new_route, key| {
                        new_route.with_all(key, route.get_all(key))
                    })
            }
        }
        .with(LESSON, self.id)
    }
}

/// The shop's worksheet after these edits, ranked by `model`.
fn with_shop_edits(route: Route, model: &str, edits: &[Edit]) -> Route {
    edits
        .iter()
        .cloned()
        .fold(Worksheet::new_shop(), Worksheet::with_edit)
        .write_to_route(route, SHOP)
        .with(MODEL, model)
}

const EXTRA_KILL: Edit = Edit::ToggleKill { mutant: 3, test: 0 };

/// Resets the lesson, and forces the first `branch_count` branches in order.
fn with_forced_branches(route: Route, branch_count: usize) -> Route {
    const ORDER: [(u32, bool); 6] = [
        (4, false),
        (9, false),
        (9, true),
        (4, true),
        (6, false),
        (6, true),
    ];
    ORDER[..branch_count]
        .iter()
        .fold(route.without(TRIED).without(SIGMA), |route, &branch| {
            force_branch(route, Some(branch))
        })
}

pub const LESSONS: &[Lesson] = &[
    Lesson {
        id: "simfl",
        title: "SIMFL: faults that fail like this one",
        summary: "Mutants are faults with known locations. See how a precomputed kill matrix turns failing tests into a ranking.",
        steps: &[
            LessonStep {
                title: "A precomputed kill matrix",
                text: "Each row is a mutant: a small change to the program, tested while all tests still passed. A filled cell is a kill: that test failed on that mutant. Now two tests fail because of a fault in `discount`. Can the matrix locate it?",
                stage: LessonStage::Shop,
                task: None,
            },
            LessonStep {
                title: "Look at the failing tests only",
                text: "EM(F) counts each function's mutants that both failing tests kill. `subtotal` wrongly ranks first: every test calls it, so its mutants fail nearly every test.",
                stage: LessonStage::Shop,
                task: None,
            },
            LessonStep {
                title: "Passing tests are evidence too",
                text: "Three tests still pass, but some of them kill the mutants of `subtotal`. EM(F+P) counts only the mutants whose whole row equals the current outcomes. There is one, and it is in `discount`.",
                stage: LessonStage::Shop,
                task: Some(("Rank by EM(F+P).", |route| {
                    with_shop_edits(route, "em-fp", &[])
                })),
            },
            LessonStep {
                title: "An exact match is brittle",
                text: "Real faults seldom equal a mutant. With one cell different, no row matches and every score is 0. All three functions then tie, and a tie counts as its worst rank.",
                stage: LessonStage::Shop,
                task: Some(("Let the first test kill m4 too.", |route| {
                    with_shop_edits(route, "em-fp", &[EXTRA_KILL])
                })),
            },
            LessonStep {
                title: "Give credit for a near match",
                text: "PM+(F+P) gives a mutant a point for each test that agrees with its current outcome. The changed row loses one point, not all of them, and `discount` ranks first again.",
                stage: LessonStage::Shop,
                task: Some(("Keep that cell, and rank by PM+(F+P).", |route| {
                    with_shop_edits(route, "pm-add-fp", &[EXTRA_KILL])
                })),
            },
            LessonStep {
                title: "Another failure, with nothing rerun",
                text: "One matrix serves every later failure. If only the order of exactly 50 fails, the same rows point to `shipping`. The expensive step, mutation testing, is done before any test fails.",
                stage: LessonStage::Shop,
                task: Some(("Make the third test the only one that fails.", |route| {
                    with_shop_edits(
                        route,
                        "pm-add-fp",
                        &[
                            Edit::ToggleOutcome(2),
                            Edit::ToggleOutcome(3),
                            Edit::ToggleOutcome(4),
                            Edit::SetFault("shipping".into()),
                        ],
                    )
                })),
            },
        ],
    },
    Lesson {
        id: "flex",
        title: "FLEX: what if it had gone the other way?",
        summary: "Coverage ranks correct lines high when a failing test happens to run them. Force a branch to rule them out.",
        steps: &[
            LessonStep {
                title: "Coverage ranks a correct line first",
                text: "Line 7 should round up, so the vase is undercharged. Ochiai ranks a line by the failing tests (`ef`) and passing tests (`ep`) that run it. Only the vase is fragile, so line 5 comes first, though a label cannot change a price.",
                stage: LessonStage::Postage,
                task: None,
            },
            LessonStep {
                title: "Make the failing test skip the line",
                text: "With `fragile` forced to false, the vase skips line 5, makes the same calls and still fails. The failure does not need that line. FLEX keeps the variant and takes the minimum `ef` over the kept variants, which is 0.",
                stage: LessonStage::Postage,
                task: Some(("Force line 4 to false.", |route| {
                    with_forced_branches(route, 1)
                })),
            },
            LessonStep {
                title: "Some variants are dropped",
                text: "With `tracked` forced to false the vase fails too, but it makes other calls. It might now be failing for a new reason, so FLEX drops this variant, and line 10 keeps its score.",
                stage: LessonStage::Postage,
                task: Some(("Force line 9 to false.", |route| {
                    with_forced_branches(route, 2)
                })),
            },
            LessonStep {
                title: "Make the passing tests run the line",
                text: "With `tracked` forced to true, all four passing tests run line 10, and all still pass. That is evidence that the line is correct: its `ep` becomes the mean over such variants, and it now ranks below the fault.",
                stage: LessonStage::Postage,
                task: Some(("Force line 9 to true.", |route| {
                    with_forced_branches(route, 3)
                })),
            },
            LessonStep {
                title: "Try every branch both ways",
                text: "FLEX does this for every branch. Forcing `grams > 1000` to true breaks two of the four passing tests, so that variant is dropped: at least a fraction σ of them must still pass. The fault has risen from rank 4 to rank 2.",
                stage: LessonStage::Postage,
                task: Some(("Force the remaining three variants.", |route| {
                    with_forced_branches(route, 6)
                })),
            },
            LessonStep {
                title: "Why σ matters",
                text: "At σ = 0.5 the variant that broke two tests is kept. Its runs of line 7 count as passing, and the fault falls behind line 10 again.",
                stage: LessonStage::Postage,
                task: Some(("Lower σ to 0.5.", |route| {
                    with_forced_branches(route, 6).with(SIGMA, "50")
                })),
            },
        ],
    },
    Lesson {
        id: "study",
        title: "Comparing and sampling",
        summary: "Nine faults in one calculator. Which technique is better, how sure can we be, and how many mutants does it need?",
        steps: &[
            LessonStep {
                title: "One fault proves nothing",
                text: "Nine faults were put into a small calculator, one at a time. Each point is one fault, plotted at its function's rank under two techniques. Points near the origin are better. Here Ochiai beats PM+(F) on most. Click a point to open that fault and its source, and use Back to return.",
                stage: LessonStage::Study("scatter"),
                task: None,
            },
            LessonStep {
                title: "The model matters",
                text: "PM+(F) ignores the passing tests, so a function with many mutants can rank first for that reason alone. Soft uses the same matrix, and discounts a mutant for each passing test that kills it. It beats Ochiai on more faults than it loses.",
                stage: LessonStage::Study("scatter"),
                task: Some(("Put Soft on the X axis.", |route| {
                    route.with("x", "soft").with("y", "ochiai")
                })),
            },
            LessonStep {
                title: "How sure can we be?",
                text: "acc@1 counts the faults that are ranked first, and wef (wasted effort) the functions inspected before the fault. With nine faults the intervals are wide, and the paired test finds no significant difference between Soft and Ochiai. That is why studies use hundreds.",
                stage: LessonStage::Study("effectiveness"),
                task: Some(("Test each technique against Ochiai.", |route| {
                    route.with("baseline", "ochiai")
                })),
            },
            LessonStep {
                title: "Fewer mutants, less cost",
                text: "The matrix is the expensive part, so what if only some mutants are run? Uniform sampling keeps a fraction of all mutants. At 10%, a small faulty function may get none, and then cannot be ranked at all.",
                stage: LessonStage::Study("sampling"),
                task: Some(("Sample for Soft.", |route| route.with("model", "soft"))),
            },
            LessonStep {
                title: "Sample each function evenly",
                text: "Stratified sampling keeps up to a fixed number of mutants per function, so every function stays rankable. For PM+(F) a cap can even beat the full matrix, because large functions no longer score higher just by having more mutants.",
                stage: LessonStage::Study("sampling"),
                task: Some(("Sample for PM+(F).", |route| {
                    route.with("model", "pm-add-f")
                })),
            },
        ],
    },
];
