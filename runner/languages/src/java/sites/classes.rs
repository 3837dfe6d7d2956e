//! Instruments classes. Each member is a function, or part of an initialiser.

use std::collections::{HashMap, HashSet};

use faultlens_adapter::instrumentation_map::{CodeMetrics, FunctionId};
use tree_sitter::Node;

use super::types::{TypeKind, Variable};
use super::{
    Instrumenter, PROBE_CLASS, WalkContext, get_field, get_first_child, has_modifier, names,
};
use crate::rewrite::Wrap;
use crate::syntax;

#[derive(Default)]
pub(crate) struct ClassContext<'a> {
    name: String,
    /// The simple name, which is empty for an anonymous class.
    simple_name: &'a str,
    /// The class whose instance an inner class's constructor takes first.
    outer_name: Option<&'a str>,
    is_interface: bool,
    record_components: Option<Node<'a>>,
    /// The number of local classes so far with each name, by which javac numbers them.
    local_class_counts: HashMap<&'a str, u32>,
    signatures: HashSet<String>,
    /// The functions that represent its instance initialiser and its static initialiser.
    initialisers: [Option<FunctionId>; 2],
}

pub(crate) fn is_class(node: Node) -> bool {
    matches!(
        node.kind(),
        "class_declaration"
            | "interface_declaration"
            | "enum_declaration"
            | "record_declaration"
            | "annotation_type_declaration"
    )
}

impl<'a> Instrumenter<'a> {
    pub(super) fn instrument_named_class(&mut self, node: Node<'a>) {
        let Some((name, body)) = get_field(node, "name").zip(get_field(node, "body")) else {
            return;
        };
        let simple_name = self.get_text(name);
        let is_inner = node.kind() == "class_declaration"
            && !has_modifier(node, "static")
            && self.collector.function.is_none();
        let outer = self
            .enclosing_classes
            .last()
            .filter(|outer| is_inner && !outer.is_interface && !outer.simple_name.is_empty());
        let class = ClassContext {
            simple_name,
            outer_name: outer.map(|outer| outer.simple_name),
            is_interface: matches!(
                node.kind(),
                "interface_declaration" | "annotation_type_declaration"
            ),
            record_components: get_field(node, "parameters"),
            ..ClassContext::default()
        };
        self.instrument_class(class, body);
    }

    pub(super) fn instrument_anonymous_class(&mut self, body: Node<'a>) {
        self.instrument_class(ClassContext::default(), body);
    }

    fn instrument_class(&mut self, mut class: ClassContext<'a>, body: Node<'a>) {
        // Reflection and deserialisation can reach a local class without entering its method.
        self.collector.mark_build_time_function();
        class.name = match self.enclosing_classes.last_mut() {
            None => class.simple_name.to_owned(),
            Some(outer) if self.collector.function.is_none() => {
                format!("{}${}", outer.name, class.simple_name)
            }
            Some(outer) => {
                let ordinal = outer
                    .local_class_counts
                    .entry(class.simple_name)
                    .and_modify(|count| *count += 1)
                    .or_insert(1);
                format!("{}${ordinal}{}", outer.name, class.simple_name)
            }
        };
        let flatten = |member: Node<'a>| {
            if member.kind() == "enum_body_declarations" {
                syntax::list_children(member)
            } else {
                vec![member]
            }
        };
        let members: Vec<Node> = syntax::list_children(body)
            .into_iter()
            .flat_map(flatten)
            .collect();
        let method_count = self.scope.methods.len();
        self.walk_nested(|instrumenter| {
            instrumenter.context = WalkContext::default();
            instrumenter.collector.function = None;
            class
                .record_components
                .into_iter()
                .for_each(|parameter_list| instrumenter.declare_parameters(parameter_list, true));
            instrumenter.enclosing_classes.push(class);
            members
                .iter()
                .for_each(|&member| instrumenter.declare_member(member));
            for member in members
                .into_iter()
                .filter(|member| is_class(*member) || !member.has_error())
            {
                instrumenter.walk_nested(|instrumenter| instrumenter.instrument_member(member));
            }
            instrumenter.enclosing_classes.pop();
        });
        self.scope.methods.truncate(method_count);
    }

    fn get_current_class(&mut self) -> &mut ClassContext<'a> {
        self.enclosing_classes
            .last_mut()
            .expect("members are walked only inside a class")
    }

    fn declare_member(&mut self, member: Node<'a>) {
        match member.kind() {
            "field_declaration" | "constant_declaration" => {
                list_declarators(member)
                    .into_iter()
                    .for_each(|declarator| self.declare_variable(member, declarator));
            }
            "method_declaration" => {
                let name = get_field(member, "name").map_or("", |name| self.get_text(name));
                self.scope
                    .methods
                    .push((name, self.get_declared_type(member, member)));
            }
            _ => {}
        }
    }

    /// The type name, or `[]` if brackets follow the name: the element type is not needed then.
    pub(super) fn get_declared_type(&self, declaration: Node, declarator: Node) -> &'a str {
        match get_field(declarator, "dimensions") {
            Some(_) => "[]",
            None => get_field(declaration, "type").map_or("", |node| self.get_text(node)),
        }
    }

    pub(super) fn declare_variable(&mut self, declaration: Node, declarator: Node) {
        let is_field = matches!(
            declaration.kind(),
            "field_declaration" | "constant_declaration"
        );
        let is_local = declaration.kind() == "local_variable_declaration";
        let value = get_field(declarator, "value");
        let is_final =
            has_modifier(declaration, "final") || declaration.kind() == "constant_declaration";
        let type_name = self.get_declared_type(declaration, declarator);
        let can_be_constant = (is_field || is_local)
            && is_final
            && TypeKind::from_type_name(type_name) != TypeKind::Reference;
        let variable = Variable {
            name: get_field(declarator, "name").map_or("", |name| self.get_text(name)),
            type_name,
            is_field,
            is_blank: value.is_none() && (is_local || is_field && is_final),
            is_constant: can_be_constant
                && value.is_some_and(|value| self.scope.may_be_constant(value)),
        };
        self.scope.variables.push(variable);
        if self.collector.function.is_some() {
            self.collector.get_function_mut().metrics.variable_count += 1;
        }
    }

    /// `are_fields` is set for a record's components, which are also its final fields.
    pub(super) fn declare_parameters(&mut self, parameter_list: Node, are_fields: bool) {
        for parameter in names::list_parameters(parameter_list) {
            self.scope.variables.push(Variable {
                name: parameter.name.map_or("", |name| self.get_text(name)),
                type_name: if parameter.extra_dimension_count == 0 {
                    self.get_text(parameter.type_node)
                } else {
                    "[]"
                },
                is_field: are_fields,
                is_blank: are_fields,
                is_constant: false,
            });
        }
    }

    fn instrument_member(&mut self, member: Node<'a>) {
        match member.kind() {
            "method_declaration"
            | "constructor_declaration"
            | "compact_constructor_declaration" => self.instrument_method(member),
            "field_declaration" | "constant_declaration" => self.instrument_field(member),
            "block" | "static_initializer" => {
                self.enter_initialiser(member, member.kind() != "block");
                let block = if member.kind() == "block" {
                    Some(member)
                } else {
                    get_first_child(member)
                };
                block
                    .into_iter()
                    .for_each(|block| self.instrument_statement(block));
            }
            "enum_constant"
                if get_field(member, "arguments")
                    .or(get_field(member, "body"))
                    .is_some() =>
            {
                self.enter_initialiser(member, true);
                get_field(member, "arguments")
                    .into_iter()
                    .for_each(|arguments| self.instrument_expression(arguments));
                get_field(member, "body")
                    .into_iter()
                    .for_each(|body| self.instrument_anonymous_class(body));
            }
            _ if is_class(member) => self.instrument_named_class(member),
            _ => {}
        }
    }

    fn instrument_field(&mut self, member: Node<'a>) {
        for declarator in list_declarators(member) {
            let variable =
                get_field(declarator, "name").and_then(|name| self.scope.find_variable(name));
            let Some((value, variable)) = get_field(declarator, "value")
                .zip(variable)
                .filter(|(_, variable)| !variable.is_constant)
            else {
                continue;
            };
            let is_interface = self.get_current_class().is_interface;
            let is_static = is_interface || has_modifier(member, "static");
            self.enter_initialiser(member, is_static);
            if !is_interface {
                let block = format!(
                    "{}{{{};}}",
                    if is_static { "static" } else { "" },
                    self.create_line_probe(declarator)
                );
                self.wrap_node(member, block, "", Vec::new());
            }
            self.instrument_value(value, variable.type_name);
        }
    }

    fn enter_initialiser(&mut self, member: Node, is_static: bool) {
        let function = self.get_current_class().initialisers[usize::from(is_static)]
            .unwrap_or_else(|| {
                let name = format!(
                    "{}.{}",
                    self.get_current_class().name,
                    if is_static { "<clinit>()" } else { "<init>" }
                );
                self.collector
                    .begin_function(name, member.byte_range(), CodeMetrics::default())
            });
        self.get_current_class().initialisers[usize::from(is_static)] = Some(function);
        self.collector.function = Some(function);
        let initialiser = self.collector.get_function_mut();
        initialiser.span.end = member.end_byte();
        initialiser.metrics.token_count += syntax::count_tokens(member);
    }

    fn instrument_method(&mut self, member: Node<'a>) {
        let Some(body) = get_field(member, "body") else {
            return;
        };
        let parameter_list =
            get_field(member, "parameters").or(self.get_current_class().record_components);
        let parameters = parameter_list
            .map(names::list_parameters)
            .unwrap_or_default();
        let is_method = member.kind() == "method_declaration";
        let simple_name = get_field(member, "name")
            .filter(|_| is_method)
            .map_or("<init>", |name| self.get_text(name));
        let text = &self.source.text;
        let class = self.get_current_class();
        let format_signature = |is_qualified| {
            let outer = class.outer_name.filter(|_| !is_method).map(str::to_owned);
            let types = outer.into_iter().chain(
                parameters
                    .iter()
                    .map(|parameter| parameter.format_erased_type(text, is_qualified)),
            );
            format!(
                "{}.{simple_name}({})",
                class.name,
                types.collect::<Vec<_>>().join(",")
            )
        };
        // Two overloads may differ only in the packages of their parameter types.
        let name = Some(format_signature(false))
            .filter(|name| !class.signatures.contains(name))
            .unwrap_or_else(|| format_signature(true));
        class.signatures.insert(name.clone());

        let metrics = CodeMetrics {
            argument_count: parameters.len() as u32,
            variable_count: 0,
            token_count: syntax::count_tokens(body),
        };
        let function = self
            .collector
            .begin_function(name, member.byte_range(), metrics);
        self.context.return_type = Some(if is_method {
            self.get_declared_type(member, member)
        } else {
            "void"
        });
        parameter_list
            .into_iter()
            .for_each(|parameter_list| self.declare_parameters(parameter_list, false));

        // No statement may precede an explicit constructor invocation.
        let constructor_call =
            get_first_child(body).filter(|first| first.kind() == "explicit_constructor_invocation");
        let probe_anchor = constructor_call
            .map_or(body.start_byte()..body.start_byte() + 1, |call| {
                call.byte_range()
            });
        self.add_site(
            Wrap::new(
                probe_anchor,
                "",
                format!("{PROBE_CLASS}.enter({function});"),
            ),
            Vec::new(),
        );
        self.instrument_statement(body);
    }
}

pub(crate) fn list_declarators(declaration: Node) -> Vec<Node> {
    declaration
        .children_by_field_name("declarator", &mut declaration.walk())
        .collect()
}
