//! Locates a table's header row, and normalises its headings.

const DELIMITERS: [char; 3] = [';', ',', '\t'];

/// Pairs of an accepted alias and the canonical heading.
const HEADING_ALIASES: [(&str, &str); 13] = [
    ("method", "function"),
    ("result", "outcome"),
    ("status", "outcome"),
    ("test_name", "test"),
    ("mutant_id", "mutant"),
    ("test_id", "id"),
    ("line_number", "line"),
    ("file_name", "file"),
    ("filename", "file"),
    ("killedby", "killed_by"),
    ("coveredby", "covered_by"),
    ("suspiciousness", "score"),
    ("suspiciousness_value", "score"),
];

/// Lower-cases `text`, replaces spaces and hyphens with `_`, and resolves aliases.
pub fn normalize_heading(text: &str) -> String {
    let text = text.trim().to_lowercase().replace([' ', '-'], "_");
    HEADING_ALIASES
        .iter()
        .find(|(alias, _)| *alias == text)
        .map_or(text, |(_, canonical)| (*canonical).into())
}

/// Whether a column of this name would be read as something other than data.
pub fn is_reserved(name: &str, headings: &[&str]) -> bool {
    let name = normalize_heading(name);
    name.is_empty() || name.starts_with('@') || headings.contains(&name.as_str())
}

pub struct CsvHeader {
    /// The byte offset of the header row.
    pub offset: usize,
    pub preceding_line_count: u64,
    pub delimiter: u8,
    pub headings: Vec<String>,
}

impl CsvHeader {
    /// Finds the first line of `prefix` that has one of `keys` as a cell. A title may equal a key,
    /// so a line with several cells takes precedence.
    pub fn find(prefix: &[u8], keys: &[&str]) -> Option<Self> {
        const MAX_TITLE_LINES: usize = 30;
        let (mut offset, mut preceding_line_count, mut single_column_header) = (0, 0, None);
        for line in prefix
            .split_inclusive(|byte| b"\r\n".contains(byte))
            .take(2 * MAX_TITLE_LINES)
        {
            let text = String::from_utf8_lossy(line);
            let parse_with_delimiter = |delimiter: char| {
                let headings: Vec<_> = text
                    .split(delimiter)
                    .map(|cell| normalize_heading(cell.trim().trim_matches('"')))
                    .collect();
                let has_key = headings
                    .iter()
                    .any(|heading| keys.contains(&heading.as_str()));
                has_key.then_some(Self {
                    offset,
                    preceding_line_count,
                    delimiter: delimiter as u8,
                    headings,
                })
            };
            // A tie selects the tab, so the cells of a single-column table may contain commas.
            match DELIMITERS
                .into_iter()
                .filter_map(parse_with_delimiter)
                .max_by_key(|header| header.headings.len())
            {
                Some(header)
                    if header
                        .headings
                        .iter()
                        .filter(|heading| !heading.is_empty())
                        .count()
                        > 1 =>
                {
                    return Some(header);
                }
                candidate => single_column_header = single_column_header.or(candidate),
            }
            offset += line.len();
            preceding_line_count +=
                u64::from(line.ends_with(b"\n") || prefix.get(offset) != Some(&b'\n'));
        }
        single_column_header
    }
}
