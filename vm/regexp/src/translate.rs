//! Rewrites Ruby's patterns in the dialects of the two engines.

use crate::{EXTENDED, Error, IGNORE_CASE, MULTILINE};
use jacinth_text::Encoding;
use std::fmt::Write;

/// The options `(?a)` and `(?u)`, which Oniguruma lacks.
pub(crate) const ASCII: u32 = 8;
pub(crate) const UNICODE: u32 = 16;

/// The ASCII class that a letter stands for after a backslash.
fn shorthand(letter: u8) -> Option<String> {
    let members = match letter.to_ascii_lowercase() {
        b'd' => "0-9",
        b'h' => "0-9A-Fa-f",
        b's' => r"\x09-\x0d\x20",
        b'w' => "0-9A-Z_a-z",
        _ => return None,
    };
    Some(format!("[{}{members}]", if letter.is_ascii_uppercase() { "^" } else { "" }))
}

/// Reads the `im-x:` or `im-x)` behind `(?`, and gives the options then in force, with the length before the last mark.
pub(crate) fn read_options(text: &[u8], mut options: u32) -> Option<(u32, usize)> {
    let mut is_on = true;
    for (index, &letter) in text.iter().enumerate() {
        let bit = match letter {
            b':' | b')' => return Some((options, index)),
            b'-' => {
                is_on = false;
                0
            }
            b'i' => IGNORE_CASE,
            b'x' => EXTENDED,
            b'm' => MULTILINE,
            b'a' | b'u' | b'd' if is_on => {
                options &= !(ASCII | UNICODE);
                u32::from(letter == b'a') * ASCII + u32::from(letter == b'u') * UNICODE
            }
            _ => return None,
        };
        options = if is_on { options | bit } else { options & !bit };
    }
    None
}

/// The length of `text` up to and with `last`, or all of it.
fn through(text: &[u8], last: u8) -> usize {
    text.iter().position(|&byte| byte == last).map_or(text.len(), |index| index + 1)
}

/// The length of a leading class such as `[:alpha:]`.
pub(crate) fn posix_class(text: &[u8]) -> Option<usize> {
    let name = text.strip_prefix(b"[:")?;
    let len = name.iter().take_while(|&&byte| byte.is_ascii_lowercase() || byte == b'^').count();
    name[len..].starts_with(b":]").then_some(len + 4)
}

fn is_assertion(text: &[u8]) -> bool {
    matches!(
        text,
        [b'^' | b'$', ..]
            | [b'\\', b'A' | b'b' | b'B' | b'G' | b'K' | b'z' | b'Z', ..]
            | [b'(', b'?', b'=' | b'!', ..]
            | [b'(', b'?', b'<', b'=' | b'!', ..]
    )
}

/// The option that leaves the treatment of letter case as it is.
fn case_option(options: u32) -> &'static str {
    if options & IGNORE_CASE != 0 { "i" } else { "-i" }
}

/// Oniguruma's `\w`, `\d` and `\s` reach beyond ASCII, and it knows neither `\u{...}` nor `(?a)` and `(?u)`.
pub(crate) fn for_backtracking(source: &[u8], mut options: u32, encoding: Encoding) -> Result<Vec<u8>, Error> {
    let (mut out, mut rest) = (Vec::with_capacity(source.len() + 16), source);
    // For each open group, the options around it, and where it starts in the output.
    let (mut outer, mut depth) = (Vec::new(), 0usize);
    // Where the latest assertion starts in the output, and where the latest item does.
    let (mut assertion, mut item) = (None, 0);
    let invalid = |problem: &str| Err(Error::Invalid(problem.into()));
    let hex_digits = |text: &[u8]| text.iter().take_while(|byte| byte.is_ascii_hexdigit()).count();
    while !rest.is_empty() {
        let (mut rewritten, mut start) = (None, out.len());
        if depth == 0 && is_assertion(rest) {
            assertion = Some(start);
        }
        let len = match *rest {
            [b'\\'] => return invalid("too short escape sequence"),
            [b'\\', b'x', ref digits @ ..] if hex_digits(digits) == 0 => return invalid("invalid hex escape"),
            [b'\\', b'u', b'{', ref digits @ ..] if hex_digits(digits) > 6 => return invalid("invalid Unicode range"),
            [b'\\', b'u', ref digits @ ..] if hex_digits(digits) < 4 && !digits.starts_with(b"{") => {
                return invalid("invalid Unicode escape");
            }
            [b'\\', b'u', b'{', ..] => {
                let list = String::from_utf8_lossy(&rest[3..through(rest, b'}')]);
                let code = |digits| u32::from_str_radix(digits, 16).ok().and_then(char::from_u32);
                let escape = |digits| code(digits).map(|code| format!("\\x{{{:x}}}", u32::from(code)));
                rewritten = list.strip_suffix('}').and_then(|list| list.split_whitespace().map(escape).collect());
                if rewritten.as_ref().is_none_or(String::is_empty) {
                    return Err(Error::Invalid("invalid Unicode list".into()));
                }
                through(rest, b'}')
            }
            // Oniguruma reads these as the boundaries of graphemes.
            [b'\\', letter @ (b'y' | b'Y'), ..] => {
                rewritten = Some(char::from(letter).into());
                2
            }
            [b'\\', letter, ..] => {
                rewritten = match shorthand(letter).filter(|_| options & UNICODE == 0) {
                    Some(class) if depth == 0 && options & IGNORE_CASE != 0 => Some(format!("(?-i:{class})")),
                    // Oniguruma would read this hyphen as a range that has no start.
                    Some(class) if depth > 0 && rest.get(2) == Some(&b'-') => Some(class + "\\"),
                    class => class,
                };
                1 + encoding.char_len(&rest[1..])
            }
            [b'[', ..] => match posix_class(rest).filter(|_| depth > 0) {
                Some(len) => {
                    let class = String::from_utf8_lossy(&rest[..len]);
                    rewritten = (options & ASCII != 0).then(|| match class.strip_prefix("[:^") {
                        Some(name) => format!("[^[:{name}&&[:ascii:]]"),
                        None => format!("[{class}&&[:ascii:]]"),
                    });
                    len
                }
                None => {
                    depth += 1;
                    let len = 1 + usize::from(rest.get(1) == Some(&b'^'));
                    len + usize::from(rest.get(len) == Some(&b']'))
                }
            },
            [byte, ..] if depth > 0 => {
                depth -= usize::from(byte == b']');
                encoding.char_len(rest)
            }
            [byte, ..] if options & EXTENDED != 0 && (byte == b'#' || byte.is_ascii_whitespace()) => {
                start = item;
                if byte == b'#' { through(rest, b'\n') } else { 1 }
            }
            [b'(', b'?', b'#', ..] => {
                start = item;
                through(rest, b')')
            }
            // Oniguruma repeats an assertion, or a choice that has one, only inside a group that sets options.
            [b'*' | b'+' | b'?' | b'{', ..] if assertion >= Some(item) => {
                out.splice(item..item, format!("(?{}:", case_option(options)).into_bytes());
                out.push(b')');
                start = out.len();
                1
            }
            [b'(', ..] => match rest[1..].strip_prefix(b"?").and_then(|text| read_options(text, options)) {
                Some((inner, len)) => {
                    outer.extend((rest[2 + len] == b':').then_some((options, start)));
                    options = inner;
                    let letters = String::from_utf8_lossy(&rest[2..2 + len]).replace(['a', 'u', 'd'], "");
                    let letters = if letters.is_empty() && len > 0 { case_option(options) } else { &letters };
                    rewritten = Some(format!("(?{letters}{}", char::from(rest[2 + len])));
                    len + 3
                }
                None => {
                    outer.push((options, start));
                    1 + usize::from(rest.get(1) == Some(&b'?'))
                }
            },
            [b')', ..] => {
                (options, start) = outer.pop().unwrap_or((options, start));
                1
            }
            _ => encoding.char_len(rest),
        };
        out.extend(rewritten.as_ref().map_or(&rest[..len], String::as_bytes));
        (rest, item) = (&rest[len..], start);
    }
    Ok(out)
}

/// The same pattern for `regex-syntax`, unless it uses something whose meaning there might differ. `source` has been
/// accepted by Oniguruma.
pub(crate) fn for_linear(source: &str, options: u32, has_names: bool, for_ascii: bool) -> Option<String> {
    let mut translator = Translator { rest: source, out: String::new(), has_names, for_ascii };
    translator.group("(?:", options)?;
    translator.rest.is_empty().then_some(translator.out)
}

struct Translator<'a> {
    rest: &'a str,
    out: String,
    has_names: bool,
    /// Word boundaries, case and named classes agree between the engines only on ASCII.
    for_ascii: bool,
}

impl Translator<'_> {
    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn skip(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn literal(&mut self, character: char) -> Option<()> {
        (character.is_ascii() || !self.for_ascii).then_some(())?;
        write!(self.out, "\\x{{{:x}}}", u32::from(character)).ok()
    }

    /// Everything up to the closing parenthesis, or the end.
    fn group(&mut self, opening: &str, options: u32) -> Option<()> {
        let ignores_case = options & IGNORE_CASE != 0;
        (options & (ASCII | UNICODE) == 0 && (self.for_ascii || !ignores_case)).then_some(())?;
        self.out += opening;
        self.out += if ignores_case { "(?i)" } else { "(?-i)" };
        let mut may_repeat = false;
        while let Some(next) = self.next() {
            match next {
                ')' => break,
                ' ' | '\t' | '\n' | '\r' | '\x0c' if options & EXTENDED != 0 => continue,
                '#' if options & EXTENDED != 0 => {
                    self.rest = self.rest.split_once('\n').map_or("", |(_, rest)| rest);
                    continue;
                }
                '*' | '+' | '?' | '{' => may_repeat.then(|| self.repetition(next))??,
                '|' | '^' | '$' => self.out.push(next),
                '.' => self.out += if options & MULTILINE != 0 { "(?s:.)" } else { "." },
                '(' => self.subgroup(options)?,
                '[' => self.class(ignores_case)?,
                '\\' if self.rest.starts_with(['A', 'z']) || (self.for_ascii && self.rest.starts_with(['b', 'B'])) => {
                    let anchor = self.next()?;
                    self.out.extend(['\\', anchor]);
                }
                // The two differ only before a final newline, and such text is left to the other engine.
                '\\' if self.skip("Z") => self.out += r"\z",
                '\\' => self.escape()?,
                _ => self.literal(next)?,
            }
            may_repeat = !"*+?{|^$".contains(next);
        }
        self.out.push(')');
        Some(())
    }

    fn repetition(&mut self, mark: char) -> Option<()> {
        self.out.push(mark);
        if mark == '{' {
            let (counts, rest) = self.rest.split_once('}')?;
            let is_interval = counts.bytes().all(|byte| byte.is_ascii_digit() || byte == b',') && counts != ",";
            // `x{2}?` is an optional pair in Ruby.
            (is_interval && (counts.contains(',') || !rest.starts_with('?'))).then_some(())?;
            write!(self.out, "{}{counts}}}", if counts.starts_with(',') { "0" } else { "" }).ok()?;
            self.rest = rest;
        }
        if self.skip("?") {
            self.out.push('?');
        }
        Some(())
    }

    fn subgroup(&mut self, options: u32) -> Option<()> {
        if !self.skip("?") {
            return self.group(if self.has_names { "(?:" } else { "(" }, options);
        }
        if self.skip("<") {
            self.rest = self.rest.split_once('>').filter(|_| !self.rest.starts_with(['=', '!']))?.1;
            return self.group("(", options);
        }
        let (inner, len) = read_options(self.rest.as_bytes(), options)?;
        self.rest = self.rest[len..].strip_prefix(':')?;
        self.group("(?:", inner)
    }

    fn class(&mut self, ignores_case: bool) -> Option<()> {
        let opening = if self.skip("^") { "[^" } else { "[" };
        self.out += opening;
        (!self.rest.starts_with(']')).then_some(())?;
        let mut may_span = false;
        loop {
            if let Some(len) = posix_class(self.rest.as_bytes()) {
                let (class, rest) = self.rest.split_at(len);
                (self.for_ascii && !ignores_case && !class.contains("punct")).then_some(())?;
                self.out += class;
                (self.rest, may_span) = (rest, false);
                continue;
            }
            let next = self.next()?;
            match next {
                ']' => break,
                '[' => return None,
                '&' if self.rest.starts_with('&') => return None,
                '-' if may_span && !self.rest.starts_with(']') => {
                    self.out.push('-');
                    match self.next()? {
                        '\\' => self.escape()?,
                        '[' => return None,
                        last => self.literal(last)?,
                    }
                }
                '\\' => self.escape()?,
                _ => self.literal(next)?,
            }
            may_span = !(self.out.ends_with(']') || (next == '-' && may_span));
        }
        self.out.push(']');
        Some(())
    }

    /// An escape that stands for a character or a class.
    fn escape(&mut self) -> Option<()> {
        let letter = self.next()?;
        if let Some(class) = u8::try_from(letter).ok().and_then(shorthand) {
            self.out += &class;
            return Some(());
        }
        let character = match letter {
            't' => '\t',
            'n' => '\n',
            'r' => '\r',
            'f' => '\x0c',
            'v' => '\x0b',
            'a' => '\x07',
            'e' => '\x1b',
            'x' | 'u' => {
                let (digits, rest) = self.rest.split_at_checked(if letter == 'x' { 2 } else { 4 })?;
                self.rest = rest;
                let code = u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))?;
                char::from_u32(code).filter(|character| letter == 'u' || character.is_ascii())?
            }
            _ if letter.is_ascii_alphanumeric() => return None,
            _ => letter,
        };
        self.literal(character)
    }
}
