//! The properties of the project's macros that restrict how their uses can be instrumented.
//!
//! A macro has a property if any of its definitions, in any file, has it. System macros are assumed
//! to have none.

use std::collections::{HashMap, HashSet};

use super::tokens::{self, Directive, STATEMENT_KEYWORDS, Token, TokenizedSource, get_text_at};

/// Compiler built-ins and system macros whose arguments are not ordinary expressions.
const BUILTIN_NAMES: &[&str] = &[
    "assert",
    "static_assert",
    "_Static_assert",
    "offsetof",
    "va_arg",
    "va_start",
    "_Generic",
    "_Pragma",
    "typeof",
    "__typeof__",
    "__typeof",
    "__attribute__",
    "alignof",
    "_Alignof",
    "_Alignas",
];
const BUILTIN_PREFIXES: &[&str] = &["__builtin_", "__atomic_", "_mm"];
/// Tokens with which a function's body can affect other code, without leading and trailing
/// underscores.
const GLOBAL_EFFECT_TOKENS: &[&str] = &["asm", "Pragma", "COUNTER", "section", "weak"];

/// A macro has a property directly, or inherits it from a macro that it uses.
#[derive(Default)]
pub(crate) struct MacroTable {
    defined_names: HashSet<String>,
    regrouping: MacroProperty,
    opaque: MacroProperty,
    impure: MacroProperty,
    non_constant: MacroProperty,
    compound: MacroProperty,
    global_effect: MacroProperty,
    whole_statements: HashSet<String>,
    type_names: HashSet<String>,
}

#[derive(Default)]
struct MacroProperty {
    members: HashSet<String>,
    /// For each name, the macros that would inherit the property from it.
    dependents: HashMap<String, Vec<String>>,
}

impl MacroProperty {
    fn add_definition<'a>(
        &mut self,
        name: &str,
        has_property: bool,
        dependencies: impl Iterator<Item = &'a Token<'a>>,
    ) {
        if has_property {
            self.members.insert(name.to_owned());
        }
        for token in dependencies.filter(|token| token.is_name()) {
            self.dependents
                .entry(token.text.to_owned())
                .or_default()
                .push(name.to_owned());
        }
    }

    /// Propagates the property from its members, and from the names that `is_external_member`
    /// accepts.
    fn propagate(&mut self, is_external_member: impl Fn(&str) -> bool) {
        let mut pending_names: Vec<String> = self
            .dependents
            .keys()
            .filter(|name| self.members.contains(*name) || is_external_member(name))
            .cloned()
            .collect();
        while let Some(member) = pending_names.pop() {
            let dependents = self.dependents.remove(&member).unwrap_or_default();
            pending_names.extend(
                dependents
                    .into_iter()
                    .filter(|dependent| self.members.insert(dependent.clone())),
            );
        }
    }
}

impl MacroTable {
    pub(crate) fn from_sources(files: impl Iterator<Item = Vec<u8>>) -> Self {
        let mut macros = Self::default();
        for text in files {
            let tokens = TokenizedSource::from_source(&text);
            tokens
                .directives
                .iter()
                .filter(|directive| directive.name() == "define")
                .for_each(|directive| macros.add_definition(directive));
            macros.add_typedef_names(&tokens.code);
        }
        let Self {
            defined_names,
            regrouping,
            opaque,
            impure,
            non_constant,
            compound,
            global_effect,
            ..
        } = &mut macros;
        [regrouping, impure, compound]
            .into_iter()
            .for_each(|property| property.propagate(|_| false));
        opaque.propagate(|name| is_builtin(name) && name != "__builtin_expect");
        global_effect.propagate(is_global_effect_token);
        non_constant.propagate(|name| !defined_names.contains(name) && !is_upper_case(name));
        macros
    }

    fn add_definition(&mut self, directive: &Directive) {
        let [_, name, rest @ ..] = &directive.tokens[..] else {
            return;
        };
        let takes_arguments = rest
            .first()
            .is_some_and(|open_token| open_token.text == "(" && open_token.start == name.end);
        let (parameters, body) =
            match tokens::find_closing_bracket(rest, 0).filter(|_| takes_arguments) {
                Some(close_index) => (&rest[1..close_index], &rest[close_index + 1..]),
                None => (&[][..], rest),
            };
        let is_parameter = |token: &Token| {
            token.text == "__VA_ARGS__"
                || token.is_word()
                    && parameters
                        .iter()
                        .any(|parameter| parameter.text == token.text)
        };
        let mut depth = 0;
        let mut top_level_tokens = body.iter().enumerate().collect::<Vec<_>>();
        top_level_tokens.retain(|(_, token)| {
            let was_top_level = depth == 0;
            depth += tokens::get_depth_change(token);
            was_top_level || depth == 0
        });
        let iter_top_level = || top_level_tokens.iter().map(|(_, token)| *token);
        let is_call = |index: usize| body[index].is_name() && get_text_at(body, index + 1) == "(";
        let iter_calls = || {
            (0..body.len())
                .filter(|&index| is_call(index))
                .map(|index| &body[index])
        };

        let is_infix = |&(index, token): &(usize, &Token)| {
            let binds_tightly = matches!(token.text, "." | "->" | "++" | "--" | "!" | "~")
                || tokens::get_depth_change(token) != 0;
            index > 0 && !token.is_word() && !token.is_literal() && !binds_tightly
        };
        let may_regroup = depth != 0
            || body.is_empty()
            || top_level_tokens.iter().any(is_infix)
            || iter_top_level().any(is_parameter);
        self.regrouping
            .add_definition(name.text, may_regroup, iter_top_level());

        let is_delimited = |index: usize| {
            index > 0
                && matches!(body[index - 1].text, "(" | "," | "[")
                && matches!(get_text_at(body, index + 1), ")" | "," | "]")
        };
        let has_undelimited_parameter =
            (0..body.len()).any(|index| is_parameter(&body[index]) && !is_delimited(index));
        let needs_exact_arguments = body
            .iter()
            .any(|token| matches!(token.text, "#" | "##" | "sizeof" | "static" | "case"));
        let argument_receivers = if takes_arguments {
            iter_calls().collect()
        } else {
            body.iter().collect::<Vec<_>>()
        };
        self.opaque.add_definition(
            name.text,
            takes_arguments && (has_undelimited_parameter || needs_exact_arguments),
            argument_receivers.into_iter(),
        );

        let has_side_effect = body
            .iter()
            .any(|token| token.is_write_operator() || token.text == "{")
            || iter_calls().next().is_some();
        self.impure
            .add_definition(name.text, has_side_effect, body.iter());
        self.global_effect
            .add_definition(name.text, false, body.iter());
        self.non_constant.add_definition(
            name.text,
            false,
            body.iter().filter(|token| !is_parameter(token)),
        );

        let last = body.last().map_or("", |last| last.text);
        let is_one_block = get_text_at(body, 0) == "{"
            && tokens::find_closing_bracket(body, 0) == Some(body.len() - 1);
        let is_one_statement = is_one_block || get_text_at(body, 0) == "do" && last == ")";
        if takes_arguments && matches!(last, "}" | ";") {
            self.whole_statements.insert(name.text.to_owned());
        }
        let is_statement_token = |token: &Token| {
            token.text == ";" || token.text == "{" || STATEMENT_KEYWORDS.contains(&token.text)
        };
        let is_declaration = top_level_tokens
            .windows(2)
            .any(|pair| pair[0].1.is_word() && pair[1].1.is_word());
        self.compound.add_definition(
            name.text,
            !is_one_statement
                && (depth != 0 || is_declaration || iter_top_level().any(is_statement_token)),
            iter_top_level(),
        );
        self.defined_names.insert(name.text.to_owned());
    }

    /// Records the type names declared in the common form `typedef ... NAME;`.
    fn add_typedef_names(&mut self, code: &[Token]) {
        for start in (0..code.len()).filter(|&index| code[index].text == "typedef") {
            let mut depth = 0;
            let end = (start..code.len()).find(|&index| {
                depth += tokens::get_depth_change(&code[index]);
                depth <= 0 && code[index].text == ";"
            });
            self.type_names.extend(
                end.map(|end| code[end - 1])
                    .filter(Token::is_name)
                    .map(|name| name.text.to_owned()),
            );
        }
    }

    pub(crate) fn is_defined(&self, name: &str) -> bool {
        self.defined_names.contains(name)
    }

    /// Whether the expansion of `name` may regroup with adjacent operators, as that of
    /// `#define N 1 + 2` does.
    pub(crate) fn may_regroup(&self, name: &str) -> bool {
        self.regrouping.members.contains(name)
    }

    /// Whether the arguments of `name` must not be instrumented.
    pub(crate) fn is_opaque(&self, name: &str) -> bool {
        let is_unknown_macro = is_upper_case(name) && !self.is_defined(name);
        self.opaque.members.contains(name)
            || is_unknown_macro
            || is_builtin(name) && name != "__builtin_expect"
    }

    pub(crate) fn is_impure(&self, name: &str) -> bool {
        self.impure.members.contains(name)
    }

    /// Whether `name` defines a symbol, a section entry or compiler state that outlasts the
    /// enclosing function.
    pub(crate) fn has_global_effect(&self, name: &str) -> bool {
        self.global_effect.members.contains(name) || is_global_effect_token(name)
    }

    pub(crate) fn is_constant(&self, name: &str) -> bool {
        let is_macro = self.is_defined(name) || is_upper_case(name);
        is_macro && !self.non_constant.members.contains(name) || matches!(name, "true" | "false")
    }

    /// Whether `name` may expand to a declaration, several statements or part of one.
    pub(crate) fn is_compound(&self, name: &str) -> bool {
        self.compound.members.contains(name)
    }

    /// Whether `name` expands to a statement that needs no semicolon.
    pub(crate) fn is_whole_statement(&self, name: &str) -> bool {
        self.whole_statements.contains(name)
    }

    pub(crate) fn is_type(&self, name: &str) -> bool {
        self.type_names.contains(name) || name.ends_with("_t")
    }
}

fn is_global_effect_token(name: &str) -> bool {
    GLOBAL_EFFECT_TOKENS.contains(&name.trim_matches('_'))
}

fn is_builtin(name: &str) -> bool {
    BUILTIN_NAMES.contains(&name)
        || BUILTIN_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix))
}

fn is_upper_case(name: &str) -> bool {
    name.len() > 1 && !name.contains(char::is_lowercase)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse_macros(text: &str) -> MacroTable {
        MacroTable::from_sources([text.as_bytes().to_vec()].into_iter())
    }

    #[test]
    fn a_macro_with_an_unbracketed_operator_or_parameter_may_regroup() {
        let macros = parse_macros(
            "#define A 1 + 2\n#define B (1 + 2)\n#define C A\n#define D(x) -x\n#define E(x) f(x)->y\n",
        );
        assert_eq!(
            ["A", "B", "C", "D", "E"].map(|name| macros.may_regroup(name)),
            [true, false, true, true, false]
        );
    }

    #[test]
    fn a_macro_is_opaque_if_it_or_a_callee_stringifies_a_parameter() {
        let macros = parse_macros(
            "#define S(x) #x\n#define T(x) S(x)\n#define MAX(a, b) ((a) > (b) ? (a) : (b))\n",
        );
        assert_eq!(
            ["S", "T", "MAX"].map(|name| macros.is_opaque(name)),
            [true, true, false]
        );
    }
}
