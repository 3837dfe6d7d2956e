//! The header of the trace buffer: its fields and flag values, and their source code for each runtime.
//!
//! This is the only definition of the layout. All numbers are in the machine's byte order.

/// A field of the header.
#[derive(Clone, Copy)]
pub(crate) struct Field {
    name: &'static str,
    pub offset: usize,
    /// The size of one element in bytes: 4 or 8.
    pub size: usize,
    element_count: usize,
    writer: Writer,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Writer {
    Engine,
    Program,
}

/// Defines a constant for each field, `FIELDS` and `HEADER_SIZE`. Fields are contiguous.
macro_rules! define_fields {
    ($($(#[$doc:meta])* $name:ident: [$type:ty; $count:expr], $writer:ident;)*) => {
        #[repr(C)]
        #[expect(non_snake_case)]
        struct Header { $($name: [$type; $count]),* }

        $($(#[$doc])* pub(crate) const $name: Field = Field {
            name: stringify!($name),
            offset: std::mem::offset_of!(Header, $name),
            size: size_of::<$type>(),
            element_count: $count,
            writer: Writer::$writer,
        };)*
        const FIELDS: &[Field] = &[$($name),*];
        pub(crate) const HEADER_SIZE: usize = size_of::<Header>();
    };
}

/// Defines each constant, and lists them in `CONSTANTS` with their Rust types.
macro_rules! define_constants {
    ($($(#[$doc:meta])* $name:ident: $type:ty = $value:expr;)*) => {
        $($(#[$doc])* pub(crate) const $name: $type = $value;)*
        const CONSTANTS: &[(&str, &str, usize)] =
            &[$((stringify!($name), stringify!($type), $name as usize)),*];
    };
}

define_fields! {
    /// The active mutant's id + 1, or 0.
    ACTIVE_MUTANT: [u32; 1], Engine;
    /// 2 × the forced predicate's id + its value + 1, or 0.
    FORCED_PREDICATE: [u32; 1], Engine;
    /// One of the `LEVEL_` constants.
    TRACE_LEVEL: [u32; 1], Engine;
    /// 1 to record reached and infected mutants.
    TRACES_MUTANTS: [u32; 1], Engine;
    STEP_LIMIT: [u64; 1], Engine;
    STEP_COUNT: [u64; 1], Program;
    CALL_DIGEST: [u64; 1], Program;
    /// The capacity of the array of calls.
    CALL_CAPACITY: [u32; 1], Engine;
    /// Greater than `CALL_CAPACITY` if calls were lost.
    CALL_COUNT: [u32; 1], Program;
    /// 1 if `STEP_COUNT` exceeded `STEP_LIMIT`.
    STEP_LIMIT_EXCEEDED: [u32; 1], Program;
    /// One of the `CRASH_` constants, or 0.
    CRASH_KIND: [u32; 1], Program;
    /// The number of valid elements of `STACK`.
    FRAME_COUNT: [u32; 1], Program;
    /// 1 if the values of predicates are not needed.
    TRACES_ONLY_LINES: [u32; 1], Engine;
    /// The line id of each frame at the crash, innermost first.
    STACK: [u32; MAX_FRAMES], Program;
}

define_constants! {
    MAX_FRAMES: usize = 64;
    LEVEL_NONE: u32 = 0;
    /// Record lines and the values of predicates.
    LEVEL_COVERAGE: u32 = 1;
    /// Record coverage, calls and the stack.
    LEVEL_CALLS: u32 = 2;
    CRASH_IN_PROGRAM: u32 = 1;
    /// Test code called `abort`, as a failed `assert` does.
    CRASH_TEST_ABORTED: u32 = 2;
    /// This and the following constants are the flags in the arrays after the header.
    LINE_COVERED: u8 = 1;
    PREDICATE_FALSE: u8 = 1;
    PREDICATE_TRUE: u8 = 2;
    MUTANT_REACHED: u8 = 1;
    /// Implies that the mutant was reached.
    MUTANT_INFECTED: u8 = 2;
}

fn format_constants(format: impl Fn(&str, &str, usize) -> String) -> String {
    let constants = CONSTANTS.iter();
    constants
        .map(|&(name, rust_type, value)| format(name, rust_type, value))
        .collect()
}

fn format_fields(format: impl Fn(&Field) -> String) -> String {
    FIELDS.iter().map(format).collect()
}

/// `FLENS_` macros and `struct flens_header`, whose member names end in an underscore.
pub fn generate_c_source() -> String {
    let constants = format_constants(|name, _, value| format!("#define FLENS_{name} {value}\n"));
    let members = format_fields(|field| {
        let c_type = if field.size == 8 {
            "unsigned long long"
        } else {
            "unsigned"
        };
        let name = field.name.to_lowercase();
        match field.element_count {
            1 => format!("    {c_type} {name}_;\n"),
            count => format!("    {c_type} {name}_[{count}];\n"),
        }
    });
    format!("{constants}struct flens_header {{\n{members}}};\n")
}

/// A module with the constants and `struct Header`. The fields that the program writes are atomic.
pub fn generate_rust_source() -> String {
    let constants = format_constants(|name, rust_type, value| {
        format!("pub const {name}: {rust_type} = {value};\n")
    });
    let members = format_fields(|field| {
        let (name, bits) = (field.name.to_lowercase(), 8 * field.size);
        let rust_type = match field.writer {
            Writer::Engine => format!("u{bits}"),
            Writer::Program => format!("std::sync::atomic::AtomicU{bits}"),
        };
        match field.element_count {
            1 => format!("    pub {name}: {rust_type},\n"),
            count => format!("    pub {name}: [{rust_type}; {count}],\n"),
        }
    });
    format!("{constants}#[repr(C)]\npub struct Header {{\n{members}}}\n")
}

/// The class `faultlens.TraceHeader`, with the constants and each field's offset in bytes. `javac`
/// inlines them, so the class is not needed at run time.
pub fn generate_java_source() -> String {
    let declare = |name: &str, value| format!("    static final int {name} = {value};\n");
    let constants = format_constants(|name, _, value| declare(name, value));
    let offsets = format_fields(|field| declare(field.name, field.offset));
    format!("package faultlens;\nfinal class TraceHeader {{\n{constants}{offsets}}}\n")
}

/// A module with the constants, `HEADER_SIZE`, and each field's index in an array of its own type.
pub fn generate_python_source() -> String {
    let constants = format_constants(|name, _, value| format!("{name} = {value}\n"));
    let indices =
        format_fields(|field| format!("{} = {}\n", field.name, field.offset / field.size));
    format!("{constants}{indices}HEADER_SIZE = {HEADER_SIZE}\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Padding could differ between the generated C and Rust structs on a 32-bit target.
    #[test]
    fn fields_are_aligned_and_contiguous() {
        let mut expected_offset = 0;
        for field in FIELDS {
            assert_eq!(field.offset, expected_offset, "{}", field.name);
            assert_eq!(field.offset % field.size, 0, "{}", field.name);
            expected_offset += field.size * field.element_count;
        }
        assert_eq!(expected_offset, HEADER_SIZE);
    }
}
