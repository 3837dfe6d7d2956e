//! SIMD arithmetic that `fearless_simd` lacks.
//!
//! Training must give bit-identical weights at every SIMD level. So it never calls `mul_add`, which
//! is fused on only some processors, and the order of no sum depends on the native vector width.

use fearless_simd::f32x16;
use fearless_simd::prelude::*;

/// One register with AVX-512, and several elsewhere.
pub(crate) type Lanes<S> = f32x16<S>;
pub(crate) const LANES: usize = 16;

/// Unrolls `for index in 0..count`, for a constant count of at most 16. Only then do vectors stay
/// in registers, and the app is optimised for size, so the compiler unrolls nothing itself.
macro_rules! unrolled {
    (for $variable:ident in 0..$count:expr => $body:expr) => {
        unrolled!($variable, $count, $body, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)
    };
    ($variable:ident, $count:expr, $body:expr, $($index:literal)+) => {
        $(if const { $index < $count } {
            let $variable = std::convert::identity::<usize>($index);
            $body;
        })+
    };
}
pub(super) use unrolled;

/// Unlike `max`, this is one instruction in WASM.
#[inline(always)]
pub(crate) fn max_lanes<S: Simd, V: SimdFloat<S>>(a: V, b: V) -> V {
    a.simd_lt(b).select(b, a)
}

/// eˣ for x ≤ 0, to a few parts in 10⁷. It is clamped below at e⁻⁴⁰, because subnormal numbers are
/// slow.
#[inline(always)]
pub(crate) fn exp<S: Simd, V: SimdFloat<S, Element = f32>>(x: V) -> V {
    /// Adding this rounds to an integer, and leaves it in the low bits with the exponent's bias.
    const ROUNDING_OFFSET: f32 = 12_582_912.0 + 127.0;
    /// A fit of (2ᶠ − 1) / f on [−½, ½], highest power first.
    const COEFFICIENTS: [f32; 5] = [
        1.326_474_2e-3,
        9.671_518e-3,
        5.550_733_6e-2,
        2.402_224_2e-1,
        std::f32::consts::LN_2,
    ];
    let simd = x.token();
    let power = max_lanes(x, V::splat(simd, -40.0)) * std::f32::consts::LOG2_E;
    let integer_part = power + ROUNDING_OFFSET;
    let fraction = power - (integer_part - ROUNDING_OFFSET);
    let mut sum = V::splat(simd, COEFFICIENTS[0]);
    unrolled!(for index in 0..4 => sum = sum * fraction + COEFFICIENTS[index + 1]);
    (sum * fraction + 1.0) * V::from_bits(integer_part.to_bits() << 23)
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch, f32x4};

    use super::*;

    #[test]
    fn exp_is_as_exact_as_its_argument() {
        for step in 0..4000 {
            let x = step as f32 / -100.0;
            let actual = dispatch!(Level::new(), simd => exp(f32x4::splat(simd, x))[0]);
            let error = (f64::from(actual) / f64::from(x).exp() - 1.0).abs();
            assert!(error < 3e-7 + 1e-7 * f64::from(-x), "{x}: {error}");
        }
    }
}
