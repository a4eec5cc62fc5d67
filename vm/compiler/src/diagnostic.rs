//! What prism says about a source as a whole: its errors, its warnings, and its encoding.

use ruby_prism::ParseResult;
use std::fmt::Write;

const MAX_ERRORS: usize = 20;
/// How much of a long line is shown on each side of an error.
const MARGIN: usize = 60;

/// Shows each error under its line, as CRuby does.
pub(crate) fn render(parsed: &ParseResult<'_>, path: &str, first_line: i32) -> String {
    let lines: Vec<_> = parsed.source().split(|&byte| byte == b'\n').collect();
    let mut errors: Vec<_> = parsed.errors().take(MAX_ERRORS).collect();
    errors.sort_by_key(|error| error.location().start());
    let number = |index: usize| errors[index].location().start_line();
    let width = (number(errors.len() - 1) + 1).to_string().len();
    let mut text = format!("{path}:{}: syntax error{} found\n", number(0), if errors.len() > 1 { "s" } else { "" });
    let mut shown = None;
    for (index, error) in errors.iter().enumerate() {
        let line = lines.get((number(index) - first_line) as usize).copied().unwrap_or_default();
        let column = (error.location().start_column() as usize).min(line.len());
        let start = column.saturating_sub(MARGIN);
        let part = |from: usize, to: usize| String::from_utf8_lossy(&line[from..to.min(line.len())]);
        if shown.replace((number(index), start)) != Some((number(index), start)) {
            let _ = writeln!(text, "> {:width$} | {}", number(index), part(start, column + MARGIN).trim_end());
        }
        let indent: String =
            part(start, column).chars().map(|letter| if letter == '\t' { letter } else { ' ' }).collect();
        let length = part(column, column + error.location().as_slice().len().min(MARGIN)).chars().count();
        let message = String::from_utf8_lossy(error.message());
        let _ = writeln!(text, "  {:width$} | {indent}^{} {message}", "", "~".repeat(length.saturating_sub(1)));
    }
    text
}

/// Words that only the warnings which need no `-w` have. Prism's Rust interface does not give a warning's level.
const ALWAYS_WARNED: [&str; 11] = [
    "at EOL",
    "is duplicated and overwritten",
    "= literal' in conditional",
    "END in method",
    "integer literal in flip-flop",
    "invalid character syntax",
    "too big for a number variable",
    "string literal in",
    "regex literal in",
    "shebang line ending",
    "in middle of line",
];

pub(crate) fn warnings(parsed: &ParseResult<'_>, verbose: bool) -> Vec<(i32, String)> {
    let shown = parsed.warnings().filter_map(|warning| {
        let message = String::from_utf8_lossy(warning.message());
        let is_shown = verbose || ALWAYS_WARNED.iter().any(|words| message.contains(words));
        is_shown.then(|| (warning.location().start_line(), message.into()))
    });
    shown.collect()
}

/// The encoding that a magic comment on the first line, or after a shebang, names. Prism has checked it.
pub(crate) fn declared_encoding(source: &[u8]) -> Option<&str> {
    let line = source.split(|&byte| byte == b'\n').nth(usize::from(source.starts_with(b"#!")))?;
    let comment = line.trim_ascii_start().strip_prefix(b"#")?;
    let at = comment.windows(6).position(|word| word.eq_ignore_ascii_case(b"coding"))?;
    let (b':' | b'=', rest) = comment[at + 6..].trim_ascii_start().split_first()? else { return None };
    let name = rest.trim_ascii_start().split(|&byte| !byte.is_ascii_alphanumeric() && !b"-_".contains(&byte)).next()?;
    std::str::from_utf8(name).ok().filter(|name| !name.is_empty())
}
