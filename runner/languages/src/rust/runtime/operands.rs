//! Determines whether a mutated operator would change a value, without calling the program's code.

use std::any::type_name;
use std::cmp::Ordering;

/// As [`super::pick`], at a binary operator. `symbols` holds the original's and then each mutant's,
/// two characters each. It has no bounds, so that it leaves type inference as it was.
pub fn operands<L: ?Sized, R: ?Sized>(first: u32, symbols: &str, left: &L, right: &R) -> u32 {
    visit_operator(
        first,
        symbols,
        type_name::<L>,
        left as *const L as _,
        type_name::<R>,
        right as *const R as _,
    )
}

type GetTypeName = fn() -> &'static str;

#[inline(never)]
fn visit_operator(
    first: u32,
    symbols: &str,
    left_type: GetTypeName,
    left: *const u8,
    right_type: GetTypeName,
    right: *const u8,
) -> u32 {
    let count = symbols.len() as u32 / 2 - 1;
    if super::get_state().traces_mutants && !(first..first + count).all(super::is_infected) {
        let numbers =
            unsafe { read_number(left_type(), left).zip(read_number(right_type(), right)) };
        let mut values = symbols
            .as_bytes()
            .chunks(2)
            .map(|symbol| apply_operator(symbol, numbers?));
        let original = values.next().flatten();
        for (mutant, value) in (first..).zip(values) {
            super::record_mutant(mutant, value.is_none() || value != original);
        }
    }
    super::get_active_index(first, count)
}

#[derive(Clone, Copy)]
enum Number {
    /// The value, and the minimum and maximum of its type.
    Integer(i128, i128, i128),
    Float(f64),
}

/// Only primitive types have names with no path.
unsafe fn read_number(name: &str, pointer: *const u8) -> Option<Number> {
    macro_rules! match_primitive {
        ($($name:pat => $type:ty),*) => {
            match name {
                $($name => Number::Integer(*(pointer as *const $type) as i128, <$type>::MIN as i128, <$type>::MAX as i128),)*
                "f64" => Number::Float(*(pointer as *const f64)),
                "f32" => Number::Float(f64::from(*(pointer as *const f32))),
                _ => return None,
            }
        };
    }
    Some(match_primitive!(
        "usize" => usize, "u8" | "bool" => u8, "u16" => u16, "u32" | "char" => u32, "u64" => u64,
        "isize" => isize, "i8" => i8, "i16" => i16, "i32" => i32, "i64" => i64
    ))
}

/// `None` if the operation may overflow or panic, or is not supported here.
fn apply_operator(symbol: &[u8], numbers: (Number, Number)) -> Option<i128> {
    let order = match numbers {
        (Number::Integer(left, ..), Number::Integer(right, ..)) => Some(left.cmp(&right)),
        (Number::Float(left), Number::Float(right)) => left.partial_cmp(&right),
        _ => return None,
    };
    let [less, equal, greater] = [Ordering::Less, Ordering::Equal, Ordering::Greater]
        .map(|ordering| order == Some(ordering));
    Some(match (symbol, numbers) {
        (b"< ", _) => less.into(),
        (b"<=", _) => (less || equal).into(),
        (b"==", _) => equal.into(),
        (b"!=", _) => (!equal).into(),
        (b">=", _) => (greater || equal).into(),
        (b"> ", _) => greater.into(),
        (_, (Number::Integer(left, min, max), Number::Integer(right, ..))) => {
            let value = match symbol {
                b"+ " => left + right,
                b"- " => left - right,
                b"* " => left.checked_mul(right)?,
                b"/ " if right != 0 => left / right,
                b"% " if right != 0 && right != -1 => left % right,
                b"& " => left & right,
                b"| " => left | right,
                b"^ " => left ^ right,
                _ => return None,
            };
            return (min..=max).contains(&value).then(|| value);
        }
        _ => return None,
    })
}
