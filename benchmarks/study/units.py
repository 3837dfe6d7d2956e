"""A source file's functions and load-time definitions, as lines of tokens."""

import importlib
from collections.abc import Iterator
from dataclasses import dataclass

from tree_sitter import Language, Node, Parser

FUNCTION_NODE_TYPES = {
    "function_definition",
    "function_item",
    "method_declaration",
    "constructor_declaration",
}
SCOPE_NODE_TYPES = {
    "class_definition",
    "class_declaration",
    "enum_declaration",
    "impl_item",
    "trait_item",
}
# C's and Rust's constants and macros are never run, so no technique has them as candidates.
DATA_NODE_TYPES = {"python": "assignment", "java": "variable_declarator"}
LITERAL_NODE_TYPES = {
    "string",
    "string_literal",
    "raw_string_literal",
    "char_literal",
    "character_literal",
}


@dataclass
class Line:
    # 0-based line range. A multi-line token belongs to its first line, so `end` may exceed `start +
    # 1`.
    start: int
    end: int
    indent: int
    tokens: list[str]


def create_parser(language: str) -> Parser:
    return Parser(Language(importlib.import_module(f"tree_sitter_{language}").language()))


def get_text(node: Node | None) -> str:
    return (node.text or b"").decode("latin-1") if node else ""


def iter_leaves(node: Node) -> Iterator[Node]:
    """Yields leaf nodes except comments, docstrings and Java's `final`, which change in bulk."""
    is_docstring = node.type == "expression_statement" and node.children[0].type == "string"
    if "comment" in node.type or node.type == "final" or is_docstring:
        return
    if node.type in LITERAL_NODE_TYPES or not node.children:
        yield node
    else:
        for child in node.children:
            yield from iter_leaves(child)


def tokenize_lines(node: Node, language: str) -> list[Line]:
    lines: list[Line] = []
    for leaf in iter_leaves(node):
        (row, column), token = leaf.start_point, get_text(leaf)
        if not lines or row >= lines[-1].end:
            lines.append(Line(row, row, column if language == "python" else 0, []))
        lines[-1].end = leaf.end_point[0] + 1
        lines[-1].tokens.append(token.replace("'", '"') if language == "python" else token)
    return lines


def get_function_name(node: Node) -> str:
    name = node.child_by_field_name("name") or node
    while inner := name.child_by_field_name("declarator"):
        name = inner
    parameters = node.child_by_field_name("parameters")
    if node.type.endswith("_declaration") and parameters:
        types = (
            get_text(parameter.child_by_field_name("type"))
            for parameter in parameters.named_children
        )
        return f"{get_text(name)}({','.join(types)})"
    return get_text(name)


def iter_definitions(node: Node, language: str, scope: str = "") -> Iterator[tuple[str, Node]]:
    """Yields (qualified name, node) for each function body and load-time value.

    A function's signature is excluded, since changing it also changes the callers.
    """
    for child in node.named_children:
        get_field = child.child_by_field_name
        if child.type in FUNCTION_NODE_TYPES:
            if body := get_field("body"):
                yield scope + get_function_name(child), body
        elif child.type == DATA_NODE_TYPES.get(language):
            if value := get_field("right") or get_field("value"):
                yield scope + get_text(get_field("left") or get_field("name")), value
        elif child.type in SCOPE_NODE_TYPES:
            name = get_text(get_field("name") or get_field("type")) + get_text(get_field("trait"))
            yield from iter_definitions(child, language, f"{scope}{name}.")
        elif not (child.type == "mod_item" and "test" in get_text(get_field("name"))):
            yield from iter_definitions(child, language, scope)


def parse_units(source: bytes, language: str) -> dict[str, list[Line]]:
    """Each unit's lines, by qualified name. A repeated name gets a `'` suffix."""
    units: dict[str, list[Line]] = {}
    for name, node in iter_definitions(create_parser(language).parse(source).root_node, language):
        while name in units:
            name += "'"
        units[name] = tokenize_lines(node, language)
    return units
