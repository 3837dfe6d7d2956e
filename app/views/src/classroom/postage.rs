//! The FLEX lesson's executable program. Each line pairs the displayed Python with its effect in
//! Rust, and a test checks that the two agree.

/// One-based. Line 1 is the signature.
pub const FAULTY_LINE: u32 = 7;

#[derive(Clone, Copy)]
pub struct Test {
    pub name: &'static str,
    pub grams: u32,
    pub fragile: bool,
    pub tracked: bool,
    pub price: u32,
}

const fn new_test(
    name: &'static str,
    grams: u32,
    fragile: bool,
    tracked: bool,
    price: u32,
) -> Test {
    Test {
        name,
        grams,
        fragile,
        tracked,
        price,
    }
}

/// The price should round up to whole kilograms, so `vase` fails.
pub const TESTS: [Test; 5] = [
    new_test("vase", 2500, true, true, 9),
    new_test("letter", 20, false, false, 2),
    new_test("scarf", 300, false, false, 2),
    new_test("books", 2000, false, false, 7),
    new_test("boots", 3000, false, true, 9),
];

/// One execution of one test.
#[derive(Default)]
pub struct Execution {
    pub price: u32,
    kilos: u32,
    pub lines: Vec<u32>,
    pub calls: Vec<&'static str>,
}

pub enum Action {
    Signature,
    Statement(fn(&Test, &mut Execution)),
    /// Guards the following lines that are indented further.
    If(fn(&Test) -> bool),
}

pub const PROGRAM: [(&str, Action); 12] = [
    ("def postage(grams, fragile, tracked):", Action::Signature),
    (
        "    price = 2",
        Action::Statement(|_, execution| execution.price = 2),
    ),
    ("    label = \"standard\"", Action::Statement(|_, _| {})),
    ("    if fragile:", Action::If(|test| test.fragile)),
    (
        "        label = \"handle with care\"",
        Action::Statement(|_, _| {}),
    ),
    ("    if grams > 1000:", Action::If(|test| test.grams > 1000)),
    (
        "        kilos = grams // 1000",
        Action::Statement(|test, execution| execution.kilos = test.grams / 1000),
    ),
    (
        "        price = parcel_rate(kilos)",
        Action::Statement(apply_parcel_rate),
    ),
    ("    if tracked:", Action::If(|test| test.tracked)),
    (
        "        send_tracking_link()",
        Action::Statement(|_, execution| execution.calls.push("send_tracking_link")),
    ),
    (
        "    print_label(label)",
        Action::Statement(|_, execution| execution.calls.push("print_label")),
    ),
    ("    return price", Action::Statement(|_, _| {})),
];

fn apply_parcel_rate(_: &Test, execution: &mut Execution) {
    execution.calls.push("parcel_rate");
    execution.price = 3 + 2 * execution.kilos;
}

/// A branch's line, and the value that its condition is given.
pub type ForcedBranch = (u32, bool);

pub fn run_test(test: &Test, forced: Option<ForcedBranch>) -> Execution {
    let (mut execution, mut is_skipping) = (Execution::default(), false);
    for (line, (text, action)) in (1..).zip(&PROGRAM) {
        is_skipping &= text.starts_with("        ");
        match action {
            _ if is_skipping => continue,
            Action::Signature => continue,
            Action::Statement(step) => step(test, &mut execution),
            Action::If(condition) => {
                is_skipping = !forced
                    .filter(|forced| forced.0 == line)
                    .map_or(condition(test), |forced| forced.1);
            }
        }
        execution.lines.push(line);
    }
    execution
}
