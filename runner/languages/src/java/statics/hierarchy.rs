//! The project's class hierarchy, and which of its classes have static state.

use std::collections::BTreeMap;

use super::INITIALISER;
use crate::java::bytecode::{CodeAttribute, INVOKEDYNAMIC, INVOKEVIRTUAL, PUTSTATIC, RETURN};
use crate::java::class_file::{ANNOTATION, ClassFile, ENUM, INTERFACE, Member, STATIC, SYNTHETIC};

/// A summary of each class, by internal name such as `org/example/Main`.
pub(crate) struct ClassHierarchy(pub(super) BTreeMap<String, ClassSummary>);

pub(super) struct ClassSummary {
    superclass: String,
    interfaces: Vec<String>,
    fields: Vec<String>,
    pub is_interface: bool,
    pub is_enum: bool,
    /// For an annotation interface, the types of its elements.
    element_types: Vec<String>,
    /// `None` if the class has no static state.
    pub holder_id: Option<u32>,
}

impl ClassHierarchy {
    pub(crate) fn new<'a>(classes: impl IntoIterator<Item = &'a ClassFile>) -> Self {
        let mut summaries = BTreeMap::new();
        let classes = Vec::from_iter(classes);
        for class in &classes {
            let summary =
                summaries
                    .entry(class.name().to_owned())
                    .or_insert_with(|| ClassSummary {
                        superclass: class.superclass().to_owned(),
                        interfaces: class.interfaces().map(str::to_owned).collect(),
                        fields: class
                            .fields
                            .iter()
                            .map(|field| class.pool.get_utf8(field.name_index).to_owned())
                            .collect(),
                        is_interface: class.access_flags & INTERFACE != 0,
                        is_enum: class.access_flags & ENUM != 0,
                        element_types: get_element_types(class),
                        holder_id: None,
                    });
            summary.holder_id = summary.holder_id.or(has_static_state(class).then_some(0));
        }
        // The compiler's table for `switch` initialises every enum that its class switches on.
        for class in classes
            .iter()
            .filter(|class| class.access_flags & SYNTHETIC != 0)
        {
            let is_holder = |name| {
                summaries
                    .get(name)
                    .is_some_and(|summary| summary.holder_id.is_some())
            };
            let has_table = |text: &str| text.starts_with("$SwitchMap$");
            if class.pool.list_utf8().any(has_table) && class.pool.list_utf8().any(is_holder) {
                let summary = summaries.get_mut(class.name());
                summary
                    .into_iter()
                    .for_each(|summary| summary.holder_id = Some(0));
            }
        }
        let holders = summaries
            .values_mut()
            .filter_map(|summary| summary.holder_id.as_mut());
        holders
            .zip(0..)
            .for_each(|(holder, holder_id)| *holder = holder_id);
        Self(summaries)
    }

    /// The table that Statics.java reads: each holder's name, and the id of its nearest holder superclass or -1.
    pub(crate) fn format_holder_table(&self) -> String {
        let format_row = |(name, summary): (&String, &ClassSummary)| {
            format!(
                "{} {}\n",
                name.replace('/', "."),
                self.find_nearest_holder(&summary.superclass)
                    .map_or(-1, i64::from)
            )
        };
        self.0
            .iter()
            .filter(|(_, summary)| summary.holder_id.is_some())
            .map(format_row)
            .collect()
    }

    /// The classes whose annotations may cache a holder's constants: all, if an annotation can hold one.
    pub(crate) fn list_annotated_classes(&self) -> String {
        let mut element_types = self.0.values().flat_map(|summary| &summary.element_types);
        let has_holder = element_types.any(|name| self.find_nearest_holder(name).is_some());
        let names = self.0.keys().filter(|_| has_holder);
        names.map(|name| name.replace('/', ".") + "\n").collect()
    }

    /// The id of `class` if it is a holder, else that of its nearest superclass that is one.
    pub(super) fn find_nearest_holder(&self, class: &str) -> Option<u32> {
        let summary = self.0.get(class).filter(|summary| !summary.is_interface)?;
        summary
            .holder_id
            .or_else(|| self.find_nearest_holder(&summary.superclass))
    }

    /// The class that declares `field`, which `class` may inherit.
    pub(super) fn find_declaring_class(&self, class: &str, field: &str) -> Option<&ClassSummary> {
        let summary = self.0.get(class)?;
        if summary
            .fields
            .iter()
            .any(|declared_field| declared_field == field)
        {
            return Some(summary);
        }
        summary
            .interfaces
            .iter()
            .chain([&summary.superclass])
            .find_map(|ancestor| self.find_declaring_class(ancestor, field))
    }
}

fn get_element_types(class: &ClassFile) -> Vec<String> {
    let elements = class.methods.iter();
    elements
        .filter(|_| class.access_flags & ANNOTATION != 0)
        .filter_map(|element| {
            let descriptor = class.pool.get_utf8(element.descriptor_index);
            let name = descriptor.trim_start_matches(['(', ')', '[']);
            Some(name.strip_prefix('L')?.strip_suffix(';')?.to_owned())
        })
        .collect()
}

/// Whether the field is static and is not a compile-time constant.
pub(super) fn is_static_variable(class: &ClassFile, field: &Member) -> bool {
    field.access_flags & STATIC != 0
        && field
            .find_attribute_index(&class.pool, "ConstantValue")
            .is_none()
}

/// Synthetic fields, as for `assert` and `switch`, are not state. Nor are the constants of an enum
/// without fields, which must stay the same objects because libraries and annotations cache them.
fn has_static_state(class: &ClassFile) -> bool {
    let mut declared_fields = class
        .fields
        .iter()
        .filter(|field| field.access_flags & SYNTHETIC == 0);
    let initialiser = class
        .find_method_index(INITIALISER)
        .map(|index| &class.methods[index]);
    let code = initialiser.and_then(|method| {
        CodeAttribute::parse(
            &method.attributes[method.find_attribute_index(&class.pool, "Code")?].bytes,
        )
        .ok()
    });
    if class.access_flags & INTERFACE != 0 && code.as_ref().is_some_and(sets_only_lambdas) {
        return false;
    }
    let references = code
        .and_then(|code| code.list_member_references().ok())
        .unwrap_or_default();
    let has_side_effects = class.access_flags & SYNTHETIC == 0
        && references.iter().any(|&(_, opcode, pool_index)| {
            let [owner, name, _] = class.pool.get_member_reference(pool_index);
            let makes_constant = class.access_flags & ENUM != 0
                && owner.starts_with(class.name())
                && matches!(name, "<init>" | "$values");
            (INVOKEVIRTUAL..=INVOKEDYNAMIC).contains(&opcode)
                && !makes_constant
                && name != "desiredAssertionStatus"
        });
    let is_enum_with_fields = |field: &Member| {
        class.access_flags & ENUM != 0 && field.access_flags & STATIC == 0 && initialiser.is_some()
    };
    has_side_effects
        || declared_fields.any(|field| {
            field.access_flags & ENUM == 0 && is_static_variable(class, field)
                || is_enum_with_fields(field)
        })
}

/// Whether the initialiser only stores non-capturing lambdas, which have no state.
fn sets_only_lambdas(initialiser: &CodeAttribute) -> bool {
    let (chunks, remainder) = initialiser.bytes.as_chunks::<8>();
    let sets_lambda =
        |chunk: &[u8; 8]| matches!(chunk, [INVOKEDYNAMIC, _, _, _, _, PUTSTATIC, _, _]);
    remainder == [RETURN] && chunks.iter().all(sets_lambda)
}
