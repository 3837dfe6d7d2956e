//! Tokenises C source before preprocessing. Directives are kept apart from the code.

use std::ops::Range;
use std::sync::LazyLock;

use faultlens_adapter::source_filter::compile_regex;
use regex::bytes::Regex;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    compile_regex(concat!(
        r"(?s-u)\A\xef\xbb\xbf|\\\r?\n|\n|//(?:\\\r?\n|[^\n])*|/\*.*?\*/",
        r#"|(?:u8|[uUL])?(?:"(?:\\\r\n|\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])+')"#,
        r"|\.?\d(?:[eEpP][+-]|'?[\w.])*|[\w$\x80-\xff]+",
        r"|\.\.\.|<<=?|>>=?|\+\+|--|->|&&|\|\||##|[-+*/%&|^<>=!]=|\S",
    ))
});

pub(crate) const TYPE_KEYWORDS: &[&str] = &[
    "void", "char", "short", "int", "long", "float", "double", "signed", "unsigned", "_Bool",
    "bool", "struct", "union", "enum", "const", "volatile",
];
pub(crate) const STATEMENT_KEYWORDS: &[&str] = &[
    "if", "else", "while", "do", "for", "switch", "case", "default", "return", "goto", "break",
    "continue",
];

#[derive(Clone, Copy, Debug)]
pub(crate) struct Token<'a> {
    pub start: usize,
    pub end: usize,
    /// An empty string literal if the token is not UTF-8.
    pub text: &'a str,
}

#[derive(Clone, Debug)]
pub(crate) struct Directive<'a> {
    /// From the `#` to the end of its last line.
    pub span: Range<usize>,
    /// After the `#`.
    pub tokens: Vec<Token<'a>>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct TokenizedSource<'a> {
    pub code: Vec<Token<'a>>,
    pub directives: Vec<Directive<'a>>,
}

impl Token<'_> {
    pub(crate) fn is_word(&self) -> bool {
        self.text.starts_with(|first_character: char| {
            first_character.is_alphabetic() || matches!(first_character, '_' | '$')
        }) && !self.is_literal()
    }

    pub(crate) fn is_literal(&self) -> bool {
        self.text
            .trim_start_matches('.')
            .starts_with(|first_character: char| first_character.is_ascii_digit())
            || self.text.len() > 1 && self.text.ends_with(['"', '\''])
    }

    /// Whether it could name a variable, a function or a macro.
    pub(crate) fn is_name(&self) -> bool {
        self.is_word()
            && self.text != "sizeof"
            && !TYPE_KEYWORDS.contains(&self.text)
            && !STATEMENT_KEYWORDS.contains(&self.text)
    }

    /// Whether it assigns, increments or decrements.
    pub(crate) fn is_write_operator(&self) -> bool {
        let is_assignment =
            self.text.ends_with('=') && !matches!(self.text, "==" | "!=" | "<=" | ">=");
        is_assignment || matches!(self.text, "++" | "--")
    }
}

impl Directive<'_> {
    pub(crate) fn name(&self) -> &str {
        self.tokens.first().map_or("", |token| token.text)
    }
}

impl<'a> TokenizedSource<'a> {
    pub(crate) fn from_source(source: &'a [u8]) -> Self {
        let mut tokens = Self::default();
        let (mut is_line_start, mut directive) = (true, None::<Directive>);
        for token_match in TOKEN.find_iter(source) {
            let text = str::from_utf8(token_match.as_bytes()).unwrap_or("\"\"");
            let token = Token {
                start: token_match.start(),
                end: token_match.end(),
                text,
            };
            match (token_match.as_bytes(), &mut directive) {
                ([b'\n'], _) => {
                    let finished_directive = directive.take().map(|open_directive| Directive {
                        span: open_directive.span.start..token.start,
                        ..open_directive
                    });
                    tokens.directives.extend(finished_directive);
                    is_line_start = true;
                }
                ([b'\\', _, ..] | [b'/', b'/' | b'*', ..] | [0xef, 0xbb, 0xbf], _) => {}
                (_, Some(open_directive)) => open_directive.tokens.push(token),
                ([b'#'], None) if is_line_start => {
                    directive = Some(Directive {
                        span: token.start..source.len(),
                        tokens: Vec::new(),
                    });
                }
                _ => {
                    tokens.code.push(token);
                    is_line_start = false;
                }
            }
        }
        tokens.directives.extend(directive);
        tokens
    }

    pub(crate) fn get_tokens_in(&self, span: &Range<usize>) -> &[Token<'a>] {
        let find_index = |offset| self.code.partition_point(|token| token.start < offset);
        &self.code[find_index(span.start)..find_index(span.end)]
    }

    /// The text of the token before `offset`.
    pub(crate) fn get_text_before(&self, offset: usize) -> &'a str {
        self.get_tokens_in(&(0..offset))
            .last()
            .map_or("", |token| token.text)
    }

    pub(crate) fn get_directives_in(&self, span: &Range<usize>) -> &[Directive<'a>] {
        let find_index = |offset| {
            self.directives
                .partition_point(|directive| directive.span.start < offset)
        };
        &self.directives[find_index(span.start)..find_index(span.end)]
    }
}

/// The index of the bracket that closes the one at `open_index`.
pub(crate) fn find_closing_bracket(tokens: &[Token], open_index: usize) -> Option<usize> {
    let mut depth = 0;
    (open_index..tokens.len()).find(|&index| {
        depth += get_depth_change(&tokens[index]);
        depth == 0
    })
}

/// Splits `tokens` at the commas outside brackets, and omits empty parts.
pub(crate) fn split_at_commas<'a, 'b>(tokens: &'b [Token<'a>]) -> Vec<&'b [Token<'a>]> {
    let mut depth = 0;
    let parts = tokens.split(|token| {
        depth += get_depth_change(token);
        depth == 0 && token.text == ","
    });
    parts.filter(|part| !part.is_empty()).collect()
}

pub(crate) fn get_depth_change(token: &Token) -> i32 {
    match token.text {
        "(" | "[" | "{" => 1,
        ")" | "]" | "}" => -1,
        _ => 0,
    }
}

pub(crate) fn get_text_at<'a>(tokens: &[Token<'a>], index: usize) -> &'a str {
    tokens.get(index).map_or("", |token| token.text)
}
