//! Syntax colours for C, Java, Rust and Python: comments, strings, numbers and keywords. A
//! grammar-based highlighter would be larger than the rest of the app.

/// The token's class letter (a space for plain text), and its text.
pub type Token = (char, String);

const PLAIN: char = ' ';
/// Longer lines are truncated, and further tokens are left plain, so that generated code renders
/// quickly.
const MAX_LINE_BYTES: usize = 1000;
const MAX_TOKENS_PER_LINE: usize = 40;

const C_KEYWORDS: &str = "auto bool break case char const continue default do double else enum extern false float for goto if \
    inline int long NULL register return short signed sizeof static struct switch true typedef union unsigned void volatile while";
const JAVA_KEYWORDS: &str = "abstract assert boolean break byte case catch char class continue default do double else enum extends \
    false final finally float for if implements import instanceof int interface long new null package private protected public \
    record return short static super switch synchronized this throw throws true try var void volatile while";
const RUST_KEYWORDS: &str = "as async await break const continue crate dyn else enum extern false fn for if impl in let loop match \
    mod move mut pub ref return self Self static struct super trait true type unsafe use where while";
const PYTHON_KEYWORDS: &str = "and as assert async await break class continue def del elif else except False finally for from global \
    if import in is lambda None nonlocal not or pass raise return True try while with yield";

#[derive(Clone, Copy, PartialEq)]
enum Language {
    C,
    Java,
    Rust,
    Python,
}

impl Language {
    fn from_path(path: &str) -> Option<Self> {
        Some(match path.rsplit_once('.')?.1 {
            "c" | "h" | "cc" | "cpp" | "hpp" => Self::C,
            "java" => Self::Java,
            "rs" => Self::Rust,
            "py" | "pyi" => Self::Python,
            _ => return None,
        })
    }

    /// The class and length of the token that `text` starts with.
    fn scan_token(self, text: &str, first: char) -> (char, usize) {
        let find_end = |start: usize, end: &str| {
            text[start..]
                .find(end)
                .map_or(text.len(), |offset| start + offset + end.len())
        };
        let find_word_end = |start: usize| {
            text.len()
                - text[start..]
                    .trim_start_matches(|c: char| c.is_alphanumeric() || c == '_')
                    .len()
        };
        let is_python = self == Self::Python;
        match first {
            '#' if is_python => ('c', find_end(1, "\n")),
            '#' if self == Self::C => ('k', find_word_end(1)),
            '/' if !is_python && text.starts_with("//") => ('c', find_end(2, "\n")),
            '/' if !is_python && text.starts_with("/*") => ('c', find_end(2, "*/")),
            '"' if text.starts_with(r#"""""#) => ('s', measure_string(text, r#"""""#, true)),
            '\'' if is_python && text.starts_with("'''") => {
                ('s', measure_string(text, "'''", true))
            }
            // A lifetime, unless the quote closes at once.
            '\'' if self == Self::Rust
                && find_word_end(1) > 1
                && !text[find_word_end(1)..].starts_with('\'') =>
            {
                (PLAIN, find_word_end(1))
            }
            '"' | '\'' => ('s', measure_string(text, &text[..1], self == Self::Rust)),
            'r' if self == Self::Rust && text[1..].trim_start_matches('#').starts_with('"') => {
                let opening = find_end(1, "\"");
                (
                    's',
                    find_end(opening, &format!("\"{}", &text[1..opening - 1])),
                )
            }
            '0'..='9' => ('n', find_word_end(0)),
            _ if find_word_end(0) == 0 => (PLAIN, first.len_utf8()),
            _ => {
                let (word, rest) = text.split_at(find_word_end(0));
                let is_keyword = [C_KEYWORDS, JAVA_KEYWORDS, RUST_KEYWORDS, PYTHON_KEYWORDS]
                    [self as usize]
                    .split(' ')
                    .any(|keyword| keyword == word);
                (
                    if is_keyword {
                        'k'
                    } else if rest.starts_with('(') {
                        'f'
                    } else {
                        PLAIN
                    },
                    word.len(),
                )
            }
        }
    }
}

/// The byte length of the string literal that starts `text`. Unless `spans_lines`, it ends at a
/// newline even if it is unclosed.
fn measure_string(text: &str, quote: &str, spans_lines: bool) -> usize {
    let mut characters = text.char_indices().skip(quote.len());
    while let Some((offset, character)) = characters.next() {
        match character {
            '\\' => drop(characters.next()),
            '\n' if !spans_lines => return offset,
            _ if text[offset..].starts_with(quote) => return offset + quote.len(),
            _ => {}
        }
    }
    text.len()
}

/// The tokens of each line. A file of another language is plain.
pub fn highlight(path: &str, source: &[u8]) -> Vec<Vec<Token>> {
    let (language, source) = (
        Language::from_path(path),
        String::from_utf8_lossy(source).replace("\r\n", "\n"),
    );
    let mut rest = source.trim_start_matches('\u{feff}');
    rest = rest.strip_suffix('\n').unwrap_or(rest);
    let (mut lines, mut line, mut remaining_bytes) =
        (Vec::new(), Vec::<Token>::new(), MAX_LINE_BYTES);
    while let Some(first) = rest.chars().next() {
        let (class, length) = language.map_or((PLAIN, rest.len()), |language| {
            language.scan_token(rest, first)
        });
        let token;
        (token, rest) = rest.split_at(length);
        for (index, part) in token.split('\n').enumerate() {
            if index > 0 {
                lines.push(std::mem::take(&mut line));
                remaining_bytes = MAX_LINE_BYTES;
            }
            if remaining_bytes == 0 || part.is_empty() {
                continue;
            }
            let ellipsis = if part.len() >= remaining_bytes {
                "…"
            } else {
                ""
            };
            let text = format!(
                "{}{ellipsis}",
                &part[..part.floor_char_boundary(remaining_bytes)]
            );
            remaining_bytes = remaining_bytes.saturating_sub(part.len());
            let class = if line.len() < MAX_TOKENS_PER_LINE {
                class
            } else {
                PLAIN
            };
            match line.last_mut() {
                Some(last) if last.0 == class => last.1 += &text,
                _ => line.push((class, text)),
            }
        }
    }
    lines.push(line);
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each coloured token as `class‹text›`.
    fn annotate_tokens(path: &str, source: &str) -> String {
        let token = |(class, text): Token| {
            if class == PLAIN {
                text
            } else {
                format!("{class}‹{text}›")
            }
        };
        let lines = highlight(path, source.as_bytes()).into_iter();
        lines
            .map(|line| line.into_iter().map(token).collect())
            .collect::<Vec<String>>()
            .join("\n")
    }

    #[test]
    fn comments_and_strings_do_not_nest_and_may_span_lines() {
        assert_eq!(
            annotate_tokens("a.c", "if (f(\"/*\\\"\")) /* \"\r\nif */ x1 = 2;\r\n"),
            "k‹if› (f‹f›(s‹\"/*\\\"\"›)) c‹/* \"›\nc‹if */› x1 = n‹2›;"
        );
        assert_eq!(
            annotate_tokens("a.py", "a // 2 # it's\n'''x\n\"''' or é"),
            "a // n‹2› c‹# it's›\ns‹'''x›\ns‹\"'''› k‹or› é"
        );
    }

    #[test]
    fn rust_lifetime_is_not_a_string() {
        assert_eq!(
            annotate_tokens("a.rs", r###"&'a str, 'b', '"', r#"a"\"# as"###),
            r###"&'a str, s‹'b'›, s‹'"'›, s‹r#"a"\"#› k‹as›"###
        );
    }

    #[test]
    fn tokens_concatenate_to_the_source() {
        let pieces = ["\"", "'", "\\", "/", "*", "#", "r", "é", "\n", "\"\"", "1"];
        for number in 0..pieces.len().pow(4) {
            let source: String = (0..4)
                .map(|digit| pieces[number / pieces.len().pow(digit) % pieces.len()])
                .collect();
            for path in ["a.c", "a.rs", "a.py", "a.txt"] {
                let lines = highlight(path, format!("{source}\n").as_bytes()).into_iter();
                let lines: Vec<String> = lines
                    .map(|line| line.into_iter().map(|token| token.1).collect())
                    .collect();
                assert_eq!(lines.join("\n"), source);
            }
        }
    }
}
