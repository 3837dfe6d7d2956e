//! Finds function definitions, and prepares each body for the parser.
//!
//! A function's header is read from tokens alone. Headers often contain macros, and a header that
//! the parser misreads can make it skip the functions after it.

use std::ops::Range;

use super::macros::MacroTable;
use super::tokens::{self, STATEMENT_KEYWORDS, TYPE_KEYWORDS, Token, get_text_at};

/// Compared without leading and trailing underscores.
const TYPE_OPERATORS: [&str; 3] = ["typeof", "typeof_unqual", "BitInt"];

pub(crate) struct FunctionDefinition<'a, 'b> {
    pub name: String,
    pub span: Range<usize>,
    pub argument_count: u32,
    pub returns_void: bool,
    /// Includes the braces.
    pub body: &'b [Token<'a>],
}

pub(crate) fn find_definitions<'a, 'b>(
    code: &'b [Token<'a>],
    macros: &MacroTable,
) -> Vec<FunctionDefinition<'a, 'b>> {
    let mut definitions = Vec::new();
    // The token indices at which the current declaration and the last possible K&R header start.
    let (mut start, mut knr_header_start, mut index) = (0, None, 0);
    while index < code.len() {
        match code[index].text {
            ";" => {
                if is_knr_header(&code[start..index]) {
                    knr_header_start = Some(start);
                }
                start = index + 1;
            }
            "}" => start = index + 1,
            "{" if index > 0 && code[index - 1].is_literal() => start = index + 1,
            "{" => {
                let Some(close_index) = tokens::find_closing_bracket(code, index) else {
                    break;
                };
                let header_start = if start == index {
                    knr_header_start.unwrap_or(index)
                } else {
                    start
                };
                if let Some(definition) = parse_definition(
                    &code[header_start..index],
                    &code[index..=close_index],
                    macros,
                ) {
                    definitions.push(definition);
                    start = close_index + 1;
                }
                (index, knr_header_start) = (close_index, None);
            }
            _ => {}
        }
        index += 1;
    }
    definitions
}

/// Whether `header` is a K&R one, such as `int add(a, b) int a`: a list of names, then a
/// declaration of one.
fn is_knr_header(header: &[Token]) -> bool {
    iter_parameter_lists(header).any(|parentheses| {
        let parameters = tokens::split_at_commas(&header[parentheses.start + 1..parentheses.end]);
        let declares = |name: &Token| {
            header[parentheses.end..]
                .iter()
                .any(|token| token.text == name.text)
        };
        parameters.iter().all(|parameter| parameter.len() == 1)
            && parameters.iter().any(|parameter| declares(&parameter[0]))
    })
}

/// The token indices of the parentheses of each outermost `name(...)`.
fn iter_parameter_lists(header: &[Token]) -> impl Iterator<Item = Range<usize>> {
    let mut search_start = 1;
    std::iter::from_fn(move || {
        // In `int (*choose(void))(int)`, the name is inside parentheses that follow no name.
        let follows_name = |index: usize| {
            header[index - 1].is_name()
                || index > 2
                    && header[index - 1].text == ")"
                    && header[index - 3].text == "("
                    && header[index - 2].is_name()
        };
        let open_index = (search_start..header.len()).find(|&index| {
            header[index].text == "("
                && follows_name(index)
                && get_text_at(header, index + 1) != "*"
        })?;
        search_start = tokens::find_closing_bracket(header, open_index)?;
        Some(open_index..search_start)
    })
}

fn parse_definition<'a, 'b>(
    header: &[Token],
    body: &'b [Token<'a>],
    macros: &MacroTable,
) -> Option<FunctionDefinition<'a, 'b>> {
    let get_name_index = |parentheses: &Range<usize>| {
        parentheses.start
            - if header[parentheses.start - 1].text == ")" {
                2
            } else {
                1
            }
    };
    let header_end = header
        .iter()
        .position(|token| token.text == ";")
        .unwrap_or(header.len());
    let candidates: Vec<_> = iter_parameter_lists(&header[..header_end])
        .filter(|parentheses| {
            !header[get_name_index(parentheses)]
                .text
                .starts_with("__attribute")
        })
        .collect();
    let is_non_macro =
        |parentheses: &&Range<usize>| !macros.is_defined(header[get_name_index(parentheses)].text);
    let parentheses = candidates
        .iter()
        .rfind(is_non_macro)
        .or(candidates.last())?;
    let is_type_or_value = |token: &Token| matches!(token.text, "=" | "struct" | "union" | "enum");
    if header[parentheses.end..header_end]
        .iter()
        .any(|token| token.text == "=")
        || header_end == header.len()
            && (header[parentheses.end..].iter().any(is_type_or_value)
                || !body_has_statements(body))
        || header[..parentheses.start]
            .iter()
            .any(|token| matches!(token.text, "=" | "typedef"))
        || header.len() > 1
            && matches!(
                header[parentheses.start.saturating_sub(2)].text,
                "struct" | "union" | "enum"
            )
    {
        return None;
    }
    let name_index = get_name_index(parentheses);
    let parameters = tokens::split_at_commas(&header[parentheses.start + 1..parentheses.end]);
    // `COMMAND(quit) { ... }` has no return type, and its argument is part of the function's name.
    let is_macro_generated = macros.is_defined(header[name_index].text)
        && parameters
            .iter()
            .all(|parameter| parameter.len() == 1 && parameter[0].text != "void")
        && header_end == header.len();
    let name_tokens = if is_macro_generated {
        &header[name_index..=parentheses.end]
    } else {
        &header[name_index..=name_index]
    };
    let return_type_tokens = header[..name_index]
        .iter()
        .rev()
        .take_while(|token| token.text != "*");
    Some(FunctionDefinition {
        name: name_tokens.iter().map(|token| token.text).collect(),
        span: header[0].start..body[body.len() - 1].end,
        argument_count: parameters
            .iter()
            .filter(|parameter| !matches!(parameter, [sole_token] if matches!(sole_token.text, "void" | "...")))
            .count() as u32,
        returns_void: return_type_tokens
            .into_iter()
            .any(|token| token.text.eq_ignore_ascii_case("void")),
        body,
    })
}

/// Braces after a macro may also enclose an initialiser list or an enumerator list.
fn body_has_statements(body: &[Token]) -> bool {
    let is_statement =
        |token: &Token| token.text == ";" || STATEMENT_KEYWORDS.contains(&token.text);
    body.len() == 2 || body.iter().any(is_statement) || body[body.len() - 2].text == ")"
}

/// The text of `body` for the parser, starting at offset 0. It has only compiled code, and blanks
/// for opaque arguments and for macros that are used like keywords.
pub(crate) fn prepare_body_text(body: &[Token], source: &[u8], macros: &MacroTable) -> Vec<u8> {
    let base_offset = body[0].start;
    let mut text = vec![b' '; body[body.len() - 1].end - base_offset];
    let mut copy_token = |token: &Token| {
        text[token.start - base_offset..token.end - base_offset]
            .copy_from_slice(&source[token.start..token.end])
    };
    let mut index = 0;
    while index < body.len() {
        let token = &body[index];
        let close_index = (token.is_name() && get_text_at(body, index + 1) == "(")
            .then(|| tokens::find_closing_bracket(body, index + 1))
            .flatten();
        let end = close_index.unwrap_or(index);
        let starts_statement =
            index > 0 && matches!(body[index - 1].text, ";" | "{" | "}" | "else" | ")" | ":");
        let next = body.get(end + 1);
        let precedes_statement = |next: &Token| {
            next.text == "{" || STATEMENT_KEYWORDS.contains(&next.text) && next.text != "else"
        };
        let precedes_expression = |next: &Token| {
            close_index.is_some()
                && next.is_name()
                && !matches!(get_text_at(body, end + 2), ";" | ",")
        };
        let is_complete_statement = |next: &Token| {
            macros.is_whole_statement(token.text) && !matches!(next.text, ";" | "," | "else")
        };
        let is_keyword_macro = next.is_some_and(|next| {
            precedes_statement(next) || precedes_expression(next) || is_complete_statement(next)
        });
        if close_index.is_some() && TYPE_OPERATORS.contains(&token.text.trim_matches('_')) {
            // Without its argument, the operator parses as a type name.
            copy_token(token);
            index = end + 1;
            continue;
        }
        if token.is_name() && starts_statement && is_keyword_macro {
            index = end + 1;
            continue;
        }
        copy_token(token);
        if let Some(close_index) = close_index.filter(|&close_index| {
            macros.is_opaque(token.text) || has_type_argument(&body[index + 2..close_index])
        }) {
            copy_token(&body[index + 1]);
            index = close_index;
        } else {
            index += 1;
        }
    }
    for window in body.windows(3) {
        if window[0].text == "auto" && window[2].text == "=" {
            text[window[0].start - base_offset..window[0].end - base_offset]
                .copy_from_slice(b"long");
        }
    }
    text
}

fn has_type_argument(arguments: &[Token]) -> bool {
    let is_type = |argument: &&[Token]| {
        TYPE_KEYWORDS.contains(&argument[0].text) || argument[argument.len() - 1].text == "*"
    };
    tokens::split_at_commas(arguments).iter().any(is_type)
}

#[cfg(test)]
mod tests {
    use super::super::tokens::TokenizedSource;
    use super::*;

    #[test]
    fn definitions_with_unusual_headers_are_found() {
        let source = b"#define API(t) t\n#define COMMAND(n) void do_##n(void)\n\
            struct s { int (*f)(void); }; int table[] = {1, 2}; int declared(int);\n\
            API(char *) wrapped(int a, int b) { return 0; }\n\
            static int old(a, b) int a; char *b; { return a; }\n\
            __attribute__((cold)) int (*choose(void))(int) { return 0; }\n\
            typedef struct __attribute__((packed)) { int a; } packed;\n\
            struct s make(void) { struct s made; return made; }\n\
            int (shielded)(int a) { return a; }\n\
            COMMAND(quit) { exit(0); }";
        let macros = MacroTable::from_sources([source.to_vec()].into_iter());
        let tokens = TokenizedSource::from_source(source);
        let definitions: Vec<_> = find_definitions(&tokens.code, &macros)
            .into_iter()
            .map(|definition| (definition.name, definition.argument_count))
            .collect();
        let expected = [
            ("wrapped", 2),
            ("old", 2),
            ("choose", 0),
            ("make", 0),
            ("shielded", 1),
            ("COMMAND(quit)", 1),
        ];
        assert_eq!(
            definitions,
            expected.map(|(name, arguments)| (name.to_owned(), arguments))
        );
    }
}
