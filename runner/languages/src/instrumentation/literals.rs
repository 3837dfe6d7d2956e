//! Formats the replacements of literals.

/// `value` as a floating-point literal, with a decimal point or an exponent. Mutant ids hash this
/// text, so the format must not change.
pub(crate) fn format_float(value: f64) -> String {
    if value != 0.0 && !(1e-4..1e16).contains(&value.abs()) {
        format!("{value:e}")
    } else if value.fract() == 0.0 {
        format!("{value}.0")
    } else {
        value.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_have_a_decimal_point_or_an_exponent() {
        let texts = [0.0, -1.0, 3.5, 1e15, 1e16, 2.5e-5].map(format_float);
        assert_eq!(
            texts,
            ["0.0", "-1.0", "3.5", "1000000000000000.0", "1e16", "2.5e-5"]
        );
    }
}
