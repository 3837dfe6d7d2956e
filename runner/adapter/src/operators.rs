//! The mutation operators, and what each puts in place of an operator in the source.
//!
//! The tables use C's spelling, which Java and Rust share.

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Operator {
    /// Arithmetic operator replacement.
    Aor,
    /// Bitwise ("logical") operator replacement.
    Lor,
    /// Shift operator replacement.
    Sor,
    /// Conditional operator replacement: `&&`, `||`, and a condition by a constant.
    Cor,
    /// Relational operator replacement.
    Ror,
    /// Literal value replacement.
    Lvr,
    /// Unary operator replacement.
    Oru,
    /// Statement deletion.
    Std,
    /// Return value replacement.
    Rvr,
}

impl Operator {
    pub const NAMES: [&str; 9] = [
        "AOR", "LOR", "SOR", "COR", "ROR", "LVR", "ORU", "STD", "RVR",
    ];

    pub fn as_str(self) -> &'static str {
        Self::NAMES[self as usize]
    }
}

/// The operators that may replace a binary one.
///
/// A comparison gets two, and [`get_comparison_constant`]: any test that kills those three kills the
/// other replacements too (Kaminski, Ammann and Offutt, 2011).
pub fn get_binary_replacements(symbol: &str) -> Option<(Operator, &'static [&'static str])> {
    Some(match symbol {
        "+" => (Operator::Aor, &["-", "*", "/", "%"]),
        "-" => (Operator::Aor, &["+", "*", "/", "%"]),
        "*" => (Operator::Aor, &["+", "-", "/", "%"]),
        "/" => (Operator::Aor, &["+", "-", "*", "%"]),
        "%" => (Operator::Aor, &["+", "-", "*", "/"]),
        "&" => (Operator::Lor, &["|", "^"]),
        "|" => (Operator::Lor, &["&", "^"]),
        "^" => (Operator::Lor, &["&", "|"]),
        "<<" => (Operator::Sor, &[">>"]),
        ">>" | ">>>" => (Operator::Sor, &["<<"]),
        "&&" => (Operator::Cor, &["||"]),
        "||" => (Operator::Cor, &["&&"]),
        "<" => (Operator::Ror, &["<=", "!="]),
        ">" => (Operator::Ror, &[">=", "!="]),
        "<=" => (Operator::Ror, &["<", "=="]),
        ">=" => (Operator::Ror, &[">", "=="]),
        "==" => (Operator::Ror, &["<=", ">="]),
        "!=" => (Operator::Ror, &["<", ">"]),
        _ => return None,
    })
}

/// The truth value that replaces a whole comparison.
pub fn get_comparison_constant(symbol: &str) -> Option<bool> {
    match symbol {
        "<" | ">" | "==" => Some(false),
        "<=" | ">=" | "!=" => Some(true),
        _ => None,
    }
}

/// The opposite of an operator that updates a variable. It fits every type that the original does.
pub fn get_update_replacement(symbol: &str) -> Option<(Operator, &'static str)> {
    Some(match symbol {
        "+=" => (Operator::Aor, "-="),
        "-=" => (Operator::Aor, "+="),
        "*=" => (Operator::Aor, "/="),
        "/=" | "%=" => (Operator::Aor, "*="),
        "&=" | "^=" => (Operator::Lor, "|="),
        "|=" => (Operator::Lor, "&="),
        "<<=" => (Operator::Sor, ">>="),
        ">>=" | ">>>=" => (Operator::Sor, "<<="),
        "++" => (Operator::Oru, "--"),
        "--" => (Operator::Oru, "++"),
        _ => return None,
    })
}

/// The numbers that replace a literal: 0 becomes 1 and -1, any other value 0 and its neighbour away from 0.
pub fn get_literal_replacements(value: i128) -> [i128; 2] {
    if value == 0 {
        [1, -1]
    } else {
        [0, value + value.signum()]
    }
}

/// The value of `digits`, with the sign that the literal `text` starts with.
pub fn parse_literal_value(text: &str, digits: &str, radix: u32) -> Option<i128> {
    let value = i128::from_str_radix(digits, radix).ok()?;
    Some(if text.starts_with('-') { -value } else { value })
}
