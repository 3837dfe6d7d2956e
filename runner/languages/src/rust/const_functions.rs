//! Finds the `const fn`s that must stay `const`, because the compiler evaluates them.
//!
//! The compiler reports only those that a constant calls directly. Following their calls by name
//! saves one build per call level.

use std::collections::BTreeSet;

use faultlens_adapter::instrumentation_map::FunctionId;
use tree_sitter::Node;

use super::fragment::Fragment;
use super::units::CompilerError;
use crate::syntax::descendants;

/// The code of the error for a call, in a constant, of a function that is not `const`.
const NON_CONST_CALL_CODE: &str = "E0015";

/// A function's name, and that of its type if known.
#[derive(Clone, Debug)]
struct FunctionName {
    type_name: Option<String>,
    simple_name: String,
}

#[derive(Default)]
pub(crate) struct ConstFunctions(Vec<(FunctionId, FunctionName, Vec<FunctionName>)>);

impl FunctionName {
    /// Parses a path or a method call, such as `a::Type::<T>::new` or `x.len`.
    fn from_path(path: &str) -> Self {
        let mut depth = 0;
        let is_outside_brackets = |&character: &char| {
            depth += i32::from(character == '<') - i32::from(character == '>');
            depth == 0 && character != '>'
        };
        let path: String = path
            .rsplit('.')
            .next()
            .unwrap_or(path)
            .chars()
            .filter(is_outside_brackets)
            .collect();
        let mut segments = path
            .rsplit("::")
            .map(str::trim)
            .filter(|segment| !segment.is_empty());
        let simple_name = segments.next().unwrap_or_default().to_owned();
        let type_name = segments
            .next()
            .filter(|type_name| type_name.starts_with(char::is_uppercase) && *type_name != "Self");
        Self {
            type_name: type_name.map(str::to_owned),
            simple_name,
        }
    }

    fn from_error(error: &CompilerError) -> Option<Self> {
        let path = error.message.split('`').nth(1);
        path.filter(|path| error.code == NON_CONST_CALL_CODE && !path.contains("__faultlens"))
            .map(Self::from_path)
    }

    fn may_match(&self, other: &Self) -> bool {
        let has_unknown_type =
            |name: &Self| name.type_name.is_none() || name.simple_name.starts_with('$');
        (self.simple_name == other.simple_name || self.simple_name.starts_with('$'))
            && (self.type_name == other.type_name
                || has_unknown_type(self)
                || has_unknown_type(other))
    }
}

impl ConstFunctions {
    pub(crate) fn add_function(
        &mut self,
        function: FunctionId,
        name: &str,
        fragment: &Fragment,
        body: Node,
    ) {
        let callees = descendants(body)
            .filter(|node| node.kind() == "call_expression")
            .filter_map(|call| call.child_by_field_name("function"));
        self.0.push((
            function,
            FunctionName::from_path(name),
            callees
                .map(|callee| FunctionName::from_path(fragment.get_text(callee)))
                .collect(),
        ));
    }

    pub(crate) fn is_cause_of(&self, error: &CompilerError) -> bool {
        FunctionName::from_error(error).is_some_and(|name| {
            self.0
                .iter()
                .any(|(_, function_name, _)| function_name.may_match(&name))
        })
    }

    /// Removes and returns the functions that `errors` name, and their transitive callees.
    pub(crate) fn take_evaluated(&mut self, errors: &[&CompilerError]) -> BTreeSet<FunctionId> {
        let mut pending_names: Vec<FunctionName> = errors
            .iter()
            .filter_map(|error| FunctionName::from_error(error))
            .collect();
        let mut evaluated_functions = BTreeSet::new();
        while let Some(name) = pending_names.pop() {
            for (function, _, callees) in self
                .0
                .extract_if(.., |(_, function_name, _)| function_name.may_match(&name))
            {
                evaluated_functions.insert(function);
                pending_names.extend(callees);
            }
        }
        evaluated_functions
    }

    pub(crate) fn take_all(&mut self) -> BTreeSet<FunctionId> {
        self.0.drain(..).map(|(function, ..)| function).collect()
    }
}
