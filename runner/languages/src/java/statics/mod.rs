//! Patching class files so that a reused JVM can initialise them again (see Statics.java).
//!
//! A *holder* is a class with static state. Its initialiser is moved to an ordinary method, and it
//! gets a method that clears its static fields. A guard, which initialises it on first use, starts
//! each of its static methods and constructors, and precedes other code's accesses to those fields.
//!
//! Initialising an enum again creates new constants, but the JVM caches the old ones in annotations
//! and at pattern switches, and so may a library. The runtime clears the annotations, and reloads the
//! classes for a cell that reaches such a switch or calls a method of an old constant.

mod hierarchy;

use std::collections::HashMap;

use anyhow::Result;

use super::bytecode::{
    ALOAD_0, CodeAttribute, GETSTATIC, INVOKEDYNAMIC, INVOKESTATIC, LDC_W, PUTSTATIC, RETURN,
    encode_instruction, get_typed_opcodes,
};
use super::class_file::{
    Attribute, ClassFile, ENUM, FINAL, INTERFACE, Member, PRIVATE, ReferenceKind, STATIC, SYNTHETIC,
};
use hierarchy::is_static_variable;

pub(crate) use hierarchy::ClassHierarchy;

const STATICS_CLASS: &str = "faultlens/Statics";
const INITIALISER: &str = "<clinit>";
/// The first class file version whose interfaces can have static methods.
const JAVA_8_MAJOR_VERSION: u16 = 52;

impl ClassHierarchy {
    /// Whether the code has a pattern switch whose call site caches a holder's constants.
    fn caches_enum_constants(&self, class: &ClassFile, code: &CodeAttribute) -> Result<bool> {
        let is_enum_holder = |text: &str| {
            let summary = self.0.get(&text.replace('.', "/"));
            summary.is_some_and(|summary| summary.is_enum && summary.holder_id.is_some())
        };
        let is_caching = |&(_, opcode, pool_index): &(usize, u8, u16)| match class
            .pool
            .get_member_reference(pool_index)
        {
            _ if opcode != INVOKEDYNAMIC => false,
            [_, "enumSwitch", descriptor] => {
                is_enum_holder(descriptor.trim_start_matches("(L").trim_end_matches(";I)I"))
            }
            [_, "typeSwitch", _] => {
                class
                    .pool
                    .list_utf8()
                    .any(|text| text == "java/lang/Enum$EnumDesc")
                    && class.pool.list_utf8().any(is_enum_holder)
            }
            _ => false,
        };
        Ok(code.list_member_references()?.iter().any(is_caching))
    }

    pub(crate) fn patch_class(&self, mut class: ClassFile) -> Result<Vec<u8>> {
        if class.access_flags & INTERFACE != 0 && class.major_version < JAVA_8_MAJOR_VERSION {
            return class.to_bytes();
        }
        let nearest_holder = self.find_nearest_holder(class.name());
        let own_holder = self.0[class.name()]
            .holder_id
            .filter(|_| nearest_holder.is_some());
        let class_guard = nearest_holder.map(|holder| create_guard(&mut class, holder, "use"));
        let constant_check = nearest_holder
            .filter(|_| class.access_flags & ENUM != 0)
            .map(|holder| create_constant_check(&mut class, holder));
        let mut accessors = HashMap::new();
        for index in 0..class.methods.len() {
            let method = &class.methods[index];
            let Some(attribute_index) = method.find_attribute_index(&class.pool, "Code") else {
                continue;
            };
            let mut code = CodeAttribute::parse(&method.attributes[attribute_index].bytes)?;
            let name = class.pool.get_utf8(method.name_index);
            let is_initialiser = name == INITIALISER;
            let has_guard = method.access_flags & STATIC != 0 || name == "<init>";
            for (offset, opcode, field) in code
                .list_member_references()?
                .into_iter()
                .filter(|&(_, opcode, _)| opcode <= PUTSTATIC)
            {
                let [owner, name, _] = class.pool.get_member_reference(field);
                let Some(declaring_class) = self.find_declaring_class(owner, name) else {
                    continue;
                };
                let is_own_field = std::ptr::eq(declaring_class, &self.0[class.name()]);
                // An interface's initialiser sets final fields, which an accessor may not do.
                let is_initialised = is_own_field
                    && if declaring_class.is_interface {
                        is_initialiser
                    } else {
                        has_guard
                    };
                if let Some(holder) = declaring_class.holder_id.filter(|_| !is_initialised) {
                    let guard_method = if declaring_class.is_interface {
                        "useFixed"
                    } else {
                        "use"
                    };
                    let accessor = accessors.entry((opcode, field)).or_insert_with(|| {
                        add_accessor(&mut class, opcode, field, holder, guard_method)
                    });
                    // Both instructions have the same length and stack effect.
                    code.bytes[offset..offset + 3]
                        .copy_from_slice(&encode_instruction(INVOKESTATIC, *accessor));
                }
            }
            if let Some(guard) = class_guard.filter(|_| has_guard && !is_initialiser) {
                code.prepend(guard.as_flattened(), &class.pool)?;
            }
            if let Some(check) = constant_check.as_ref().filter(|_| !has_guard) {
                code.prepend(check, &class.pool)?;
            }
            if self.caches_enum_constants(&class, &code)? {
                let method =
                    class
                        .pool
                        .add_method_reference(STATICS_CLASS, "requireNewClasses", "()V");
                code.prepend(&encode_instruction(INVOKESTATIC, method), &class.pool)?;
            }
            class.methods[index].attributes[attribute_index].bytes = code.to_bytes();
        }
        own_holder
            .into_iter()
            .for_each(|holder| make_reinitialisable(&mut class, holder));
        class.to_bytes()
    }
}

/// The call of `Statics.checkConstant(this, holder)` that starts an enum's instance method.
fn create_constant_check(class: &mut ClassFile, holder: u32) -> Vec<u8> {
    let holder_index = class.pool.add_integer(holder);
    let method =
        class
            .pool
            .add_method_reference(STATICS_CLASS, "checkConstant", "(Ljava/lang/Enum;I)V");
    let call = [
        encode_instruction(LDC_W, holder_index),
        encode_instruction(INVOKESTATIC, method),
    ];
    [&[ALOAD_0], call.as_flattened()].concat()
}

/// The instructions that call the `Statics` method `guard_method` with the id of `holder`.
fn create_guard(class: &mut ClassFile, holder: u32, guard_method: &str) -> [[u8; 3]; 2] {
    let (holder_index, method) = (
        class.pool.add_integer(holder),
        class
            .pool
            .add_method_reference(STATICS_CLASS, guard_method, "(I)V"),
    );
    [
        encode_instruction(LDC_W, holder_index),
        encode_instruction(INVOKESTATIC, method),
    ]
}

/// Adds a method that runs a guard and then accesses `field`, and returns its constant pool index.
/// It is added to the accessing class, so that it has the same access rights.
fn add_accessor(
    class: &mut ClassFile,
    opcode: u8,
    field: u16,
    holder: u32,
    guard_method: &str,
) -> u16 {
    let field_type = class.pool.get_member_reference(field)[2].to_owned();
    let [load_opcode, return_opcode, _] = get_typed_opcodes(&field_type);
    let mut code = create_guard(class, holder, guard_method).concat();
    let descriptor = if opcode == GETSTATIC {
        code.extend(
            encode_instruction(opcode, field)
                .into_iter()
                .chain([return_opcode]),
        );
        format!("(){field_type}")
    } else {
        code.extend(
            [load_opcode]
                .into_iter()
                .chain(encode_instruction(opcode, field))
                .chain([RETURN]),
        );
        format!("({field_type})V")
    };
    let [name, descriptor] = add_method(class, &format!("$faultlens${field}"), &descriptor, code);
    let kind = if class.access_flags & INTERFACE == 0 {
        ReferenceKind::Method
    } else {
        ReferenceKind::InterfaceMethod
    };
    class.add_member_reference(kind, name, descriptor)
}

/// Adds the methods that clear and initialise the static fields, and a `<clinit>` that registers them.
fn make_reinitialisable(class: &mut ClassFile, holder: u32) {
    let mut clear_code = Vec::new();
    for index in 0..class.fields.len() {
        if is_static_variable(class, &class.fields[index]) {
            class.fields[index].access_flags &= !FINAL;
            let Member {
                name_index: name,
                descriptor_index: descriptor,
                ..
            } = class.fields[index];
            let [_, _, zero_opcode] = get_typed_opcodes(class.pool.get_utf8(descriptor));
            clear_code.extend([zero_opcode].into_iter().chain(encode_instruction(
                PUTSTATIC,
                class.add_member_reference(ReferenceKind::Field, name, descriptor),
            )));
        }
    }
    clear_code.push(RETURN);
    add_method(class, "$faultlens$clear", "()V", clear_code);

    let initialiser_name = "$faultlens$initialise";
    if let Some(index) = class.find_method_index(INITIALISER) {
        class.methods[index].name_index = class.pool.add_utf8(initialiser_name);
        class.methods[index].access_flags = PRIVATE | STATIC | SYNTHETIC;
    } else {
        add_method(class, initialiser_name, "()V", vec![RETURN]);
    }
    let lookup_descriptor = "Ljava/lang/invoke/MethodHandles$Lookup;";
    let register_code = [
        encode_instruction(
            INVOKESTATIC,
            class.pool.add_method_reference(
                "java/lang/invoke/MethodHandles",
                "lookup",
                &format!("(){lookup_descriptor}"),
            ),
        ),
        encode_instruction(LDC_W, class.pool.add_integer(holder)),
        encode_instruction(
            INVOKESTATIC,
            class.pool.add_method_reference(
                STATICS_CLASS,
                "register",
                &format!("({lookup_descriptor}I)V"),
            ),
        ),
    ];
    add_method(
        class,
        INITIALISER,
        "()V",
        [register_code.as_flattened(), &[RETURN]].concat(),
    );
}

/// Returns the constant pool indices of the method's name and descriptor.
fn add_method(class: &mut ClassFile, name: &str, descriptor: &str, code: Vec<u8>) -> [u16; 2] {
    let access = if name == INITIALISER {
        STATIC
    } else {
        PRIVATE | STATIC | SYNTHETIC
    };
    let [name, descriptor, attribute] =
        [name, descriptor, "Code"].map(|text| class.pool.add_utf8(text));
    let attributes = vec![Attribute {
        name_index: attribute,
        bytes: CodeAttribute::from_instructions(code).to_bytes(),
    }];
    class.methods.push(Member {
        access_flags: access,
        name_index: name,
        descriptor_index: descriptor,
        attributes,
    });
    [name, descriptor]
}
