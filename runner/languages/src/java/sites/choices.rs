//! Encodes the behaviour of a site's original and of each mutant as one integer for Probe.java.

const BITS_PER_CHOICE: u32 = 5;
/// Distinguishes an all-zero truth table from the end of the list.
const TRUTH_TABLE_FLAG: u32 = 0b10000;
const OPERATIONS: [&str; 14] = [
    "+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", ">>>", "negate", "invert", "keep",
];

/// Truth tables over a value: bit 0 applies if it is false, and bit 1 if it is true.
pub(crate) const IDENTITY_TABLE: u32 = 0b10;
pub(crate) const NEGATION_TABLE: u32 = 0b01;

pub(crate) fn get_constant_table(value: bool) -> u32 {
    if value { 0b1111 } else { 0 }
}

pub(crate) fn encode_truth_tables(truth_tables: impl IntoIterator<Item = u32>) -> u32 {
    pack_choices(
        truth_tables
            .into_iter()
            .map(|table| table | TRUTH_TABLE_FLAG),
    )
}

pub(crate) fn encode_operations<'a>(symbols: impl IntoIterator<Item = &'a str>) -> u32 {
    let get_operation_code = |symbol| {
        OPERATIONS
            .iter()
            .position(|candidate| *candidate == symbol)
            .map_or(0, |index| index as u32 + 1)
    };
    pack_choices(symbols.into_iter().map(get_operation_code))
}

fn pack_choices(choices: impl Iterator<Item = u32>) -> u32 {
    (0..)
        .zip(choices)
        .map(|(index, choice)| choice << (BITS_PER_CHOICE * index))
        .sum()
}

/// A binary operator's symbol, its method in [`generate_shortcuts_source`], and the kind of `Probe`
/// method that this calls.
const SHORTCUTS: [(&str, &str, &str); 17] = [
    ("+", "add", "operate"),
    ("-", "subtract", "operate"),
    ("*", "multiply", "operate"),
    ("/", "divide", "operate"),
    ("%", "remainder", "operate"),
    ("&", "and", "combine"),
    ("|", "or", "combine"),
    ("^", "xor", "combine"),
    ("<<", "left", "shift"),
    (">>", "right", "shift"),
    (">>>", "unsignedRight", "shift"),
    ("<", "less", "compare"),
    ("<=", "atMost", "compare"),
    (">", "greater", "compare"),
    (">=", "atLeast", "compare"),
    ("==", "equal", "compare"),
    ("!=", "unequal", "compare"),
];

/// The qualified name of the method that replaces the binary operator `symbol`.
pub(crate) fn get_shortcut_method(symbol: &str) -> String {
    let entry = SHORTCUTS
        .iter()
        .find(|(candidate, _, _)| *candidate == symbol);
    format!(
        "faultlens.Shortcuts.{}",
        entry.map_or("", |(_, name, _)| name)
    )
}

/// The source of a class with a method for each operator and type. The JIT can inline each, so a
/// site whose mutants are neither active nor traced costs little more than its operator.
pub(crate) fn generate_shortcuts_source() -> String {
    let mut methods = String::new();
    for (symbol, name, probe_method) in SHORTCUTS {
        let operand_types: &[&str] = match probe_method {
            "combine" => &["boolean", "int", "long"],
            "shift" => &["int", "long"],
            _ => &["int", "long", "float", "double"],
        };
        for &operand_type in operand_types {
            let result_type = if probe_method == "compare" {
                "boolean"
            } else {
                operand_type
            };
            let (right_type, probe_method) = match probe_method {
                "shift" => ("long", probe_method),
                "combine" => (operand_type, "operate"),
                _ => (operand_type, probe_method),
            };
            methods += &format!(
                "public static {result_type} {name}(int first, int choices, {operand_type} a, {right_type} b) {{\
                 return Probe.isArmed(first) ? Probe.{probe_method}(first, choices, a, b) : a {symbol} b; }}\n"
            );
        }
    }
    // A `+` that concatenates strings has no mutants, so it reports none as reached.
    for (left_type, right_type) in [
        ("String", "String"),
        ("String", "Object"),
        ("Object", "String"),
    ] {
        methods += &format!(
            "public static String add(int first, int choices, {left_type} a, {right_type} b) {{ return a + b; }}\n"
        );
    }
    format!("package faultlens;\npublic final class Shortcuts {{\n{methods}}}\n")
}
