//! The structure of a pattern that Oniguruma has accepted. Anything unusual gives `None`, and stays with that engine.
//!
//! Only the extent of a class or an escape is found here. What it means is asked of Oniguruma, so the two agree.

use super::Set;
use crate::translate::{ASCII, UNICODE, posix_class, read_options};
use crate::{EXTENDED, IGNORE_CASE, MULTILINE};

/// Deeper patterns could overflow a fiber's stack.
const MAX_DEPTH: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Anchor {
    Start,
    End,
    /// Also before a final newline.
    LooseEnd,
    LineStart,
    LineEnd,
    SearchStart,
    Boundary(bool),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Greed {
    Greedy,
    Lazy,
    Possessive,
}

pub(super) enum Node {
    Literal(char),
    /// An index of the sets.
    Set(usize),
    Anchor(Anchor),
    Sequence(Vec<Node>),
    Choice(Vec<Node>),
    Group(usize, Box<Node>),
    Repeat {
        body: Box<Node>,
        min: usize,
        max: Option<usize>,
        greed: Greed,
    },
    Around {
        body: Box<Node>,
        is_behind: bool,
        is_negated: bool,
    },
    Atomic(Box<Node>),
    Reference(usize),
}

pub(super) struct Parser<'a> {
    rest: &'a str,
    names: &'a [(Box<[u8]>, Vec<usize>)],
    pub sets: Vec<Set>,
    /// The text and options of each set.
    known: Vec<(&'a str, u32)>,
    pub groups: usize,
    closed: Vec<usize>,
    depth: usize,
    /// Whether it does so anywhere; beyond ASCII one character may then match two.
    pub ignores_case: bool,
}

impl<'a> Parser<'a> {
    pub fn parse(source: &'a str, options: u32, names: &'a [(Box<[u8]>, Vec<usize>)]) -> Option<(Node, Parser<'a>)> {
        let (sets, known, groups, closed, depth, ignores_case) = Default::default();
        let mut parser = Parser { rest: source, names, sets, known, groups, closed, depth, ignores_case };
        let root = parser.choice(options & (IGNORE_CASE | EXTENDED | MULTILINE))?;
        parser.rest.is_empty().then_some((root, parser))
    }

    fn skip(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn take(&mut self, len: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(len)?;
        self.rest = rest;
        Some(taken)
    }

    fn skip_comments(&mut self, options: u32) {
        while options & EXTENDED != 0 && self.rest.starts_with([' ', '\t', '\n', '\r', '\x0c', '#']) {
            let is_comment = self.rest.starts_with('#');
            self.rest =
                if is_comment { self.rest.split_once('\n').map_or("", |(_, rest)| rest) } else { &self.rest[1..] };
        }
    }

    fn choice(&mut self, options: u32) -> Option<Node> {
        self.depth += 1;
        (self.depth <= MAX_DEPTH && options & (ASCII | UNICODE) == 0).then_some(())?;
        self.ignores_case |= options & IGNORE_CASE != 0;
        let mut choices = vec![self.sequence(options)?];
        while self.skip("|") {
            choices.push(self.sequence(options)?);
        }
        self.depth -= 1;
        if choices.len() == 1 { choices.pop() } else { Some(Node::Choice(choices)) }
    }

    fn sequence(&mut self, options: u32) -> Option<Node> {
        let mut parts = Vec::new();
        loop {
            self.skip_comments(options);
            if self.rest.is_empty() || self.rest.starts_with(['|', ')']) {
                return if parts.len() == 1 { parts.pop() } else { Some(Node::Sequence(parts)) };
            }
            let atom = self.atom(options)?;
            self.skip_comments(options);
            parts.push(self.repetition(atom)?);
        }
    }

    /// The bounds in `{1,2}`, and its length. Other braces are literal.
    fn interval(&self) -> Option<(usize, Option<usize>, usize)> {
        let inner = self.rest.strip_prefix('{')?.split_once('}')?.0;
        (inner != "," && inner.bytes().all(|byte| byte.is_ascii_digit() || byte == b',')).then_some(())?;
        let (min, max) = match inner.split_once(',') {
            None => (inner.parse().ok()?, inner.parse().ok()),
            Some((min, "")) => (min.parse().ok()?, None),
            Some((min, max)) => (if min.is_empty() { 0 } else { min.parse().ok()? }, Some(max.parse().ok()?)),
        };
        Some((min, max, inner.len() + 2))
    }

    fn repetition(&mut self, body: Node) -> Option<Node> {
        let (min, max, len) = match self.rest.bytes().next() {
            Some(b'*') => (0, None, 1),
            Some(b'+') => (1, None, 1),
            Some(b'?') => (0, Some(1), 1),
            _ => match self.interval() {
                Some(interval) => interval,
                None => return Some(body),
            },
        };
        // `x{2}?` is an optional pair, and `x{1,2}+` a repetition of a repetition; either is left for `atom` to refuse.
        let is_exact = self.take(len)?.strip_prefix('{').is_some_and(|inner| !inner.contains(','));
        let greed = match () {
            () if !is_exact && self.skip("?") => Greed::Lazy,
            () if len == 1 && self.skip("+") => Greed::Possessive,
            () => Greed::Greedy,
        };
        max.is_none_or(|max| min <= max).then(|| Node::Repeat { body: body.into(), min, max, greed })
    }

    fn set(&mut self, len: usize, options: u32) -> Option<Node> {
        let key = (self.take(len)?, options & !EXTENDED);
        let index = self.known.iter().position(|known| *known == key).unwrap_or(self.sets.len());
        if index == self.sets.len() {
            self.sets.push(Set::new(key.0, key.1)?);
            self.known.push(key);
        }
        Some(Node::Set(index))
    }

    fn class_len(&self) -> Option<usize> {
        let (bytes, mut at, mut depth) = (self.rest.as_bytes(), 0, 0);
        loop {
            at += match *bytes.get(at..)? {
                [b'\\', b'c' | b'C' | b'M', ..] | [b'[', b']', ..] | [b'[', b'^', b']', ..] | [] => return None,
                [b'\\', ..] => 2,
                [b'[', ..] => posix_class(&bytes[at..]).filter(|_| depth > 0).unwrap_or_else(|| {
                    depth += 1;
                    1
                }),
                [b']', ..] if depth == 1 => return Some(at + 1),
                [byte, ..] => {
                    depth -= usize::from(byte == b']');
                    1
                }
            };
        }
    }

    fn atom(&mut self, options: u32) -> Option<Node> {
        let (first, ignores_case) = (self.rest.chars().next()?, options & IGNORE_CASE != 0);
        let plain = match first {
            '*' | '+' | '?' => return None,
            '{' if self.interval().is_some() => return None,
            '(' => return self.group(options),
            '[' => return self.set(self.class_len()?, options),
            '\\' => return self.escape(options),
            '.' => return self.set(1, options),
            '^' => Node::Anchor(Anchor::LineStart),
            '$' => Node::Anchor(Anchor::LineEnd),
            _ if ignores_case && !first.is_ascii() => return None,
            _ if ignores_case && first.is_ascii_alphabetic() => return self.set(1, options),
            _ => Node::Literal(first),
        };
        self.take(first.len_utf8()).map(|_| plain)
    }

    fn reference(&self, group: usize, options: u32) -> Option<Node> {
        (self.closed.contains(&group) && options & IGNORE_CASE == 0).then_some(Node::Reference(group))
    }

    fn escape(&mut self, options: u32) -> Option<Node> {
        let (len, node) = match self.rest.as_bytes()[1..] {
            [b'd' | b'D' | b's' | b'S' | b'w' | b'W' | b'h' | b'H', ..] => return self.set(2, options),
            [b'p' | b'P', b'{', ..] => return self.set(self.rest.find('}')? + 1, options),
            [b'u', b'0'..=b'9' | b'a'..=b'f' | b'A'..=b'F', ..] if options & IGNORE_CASE == 0 => {
                return self.set(6, options);
            }
            [b'x', b'0'..=b'7', digit, ..] if digit.is_ascii_hexdigit() => return self.set(4, options),
            [b'A', ..] => (2, Node::Anchor(Anchor::Start)),
            [b'z', ..] => (2, Node::Anchor(Anchor::End)),
            [b'Z', ..] => (2, Node::Anchor(Anchor::LooseEnd)),
            [b'G', ..] => (2, Node::Anchor(Anchor::SearchStart)),
            [letter @ (b'b' | b'B'), ..] => (2, Node::Anchor(Anchor::Boundary(letter == b'b'))),
            [b'1'..=b'9', b'0'..=b'9', ..] => return None,
            [digit @ b'1'..=b'9', ..] => (2, self.reference((digit - b'0').into(), options)?),
            [b'k', b'<', ..] => {
                let name = self.rest[3..].split_once('>')?.0;
                let &[group] = &self.names.iter().find(|known| *known.0 == *name.as_bytes())?.1[..] else {
                    return None;
                };
                (name.len() + 4, self.reference(group, options)?)
            }
            [letter, ..] if letter.is_ascii_alphanumeric() => (
                2,
                Node::Literal(b"\t\n\r\x0c\x0b\x07\x1b"[b"tnrfvae".iter().position(|&known| known == letter)?].into()),
            ),
            [byte @ ..0x80, ..] => (2, Node::Literal(byte.into())),
            _ => return None,
        };
        self.take(len).map(|_| node)
    }

    fn capture(&mut self, options: u32) -> Option<Node> {
        self.groups += 1;
        let (group, body) = (self.groups, self.choice(options)?);
        self.closed.push(group);
        Some(Node::Group(group, body.into()))
    }

    fn group(&mut self, options: u32) -> Option<Node> {
        let around = ["(?=", "(?!", "(?<=", "(?<!"].iter().position(|opening| self.skip(opening));
        let node = if let Some(kind) = around {
            Node::Around { body: self.choice(options)?.into(), is_behind: kind >= 2, is_negated: kind % 2 == 1 }
        } else if self.skip("(?>") {
            Node::Atomic(self.choice(options)?.into())
        } else if self.skip("(?<") {
            self.rest = self.rest.split_once('>')?.1;
            self.capture(options)?
        } else if self.skip("(?") {
            let (inner, len) = read_options(self.rest.as_bytes(), options)?;
            self.rest = self.rest[len..].strip_prefix(':')?;
            self.choice(inner)?
        } else {
            self.take(1)?;
            if self.names.is_empty() { self.capture(options)? } else { self.choice(options)? }
        };
        self.skip(")").then_some(node)
    }
}

impl Node {
    /// The number of characters that it always matches.
    pub fn width(&self) -> Option<usize> {
        match self {
            Node::Literal(_) | Node::Set(_) => Some(1),
            Node::Anchor(_) | Node::Around { .. } => Some(0),
            Node::Sequence(parts) => parts.iter().map(Node::width).sum(),
            Node::Choice(choices) => {
                choices[0].width().filter(|&width| choices.iter().all(|other| other.width() == Some(width)))
            }
            Node::Group(_, body) | Node::Atomic(body) => body.width(),
            Node::Repeat { body, min, max, .. } => body.width().filter(|_| Some(*min) == *max)?.checked_mul(*min),
            Node::Reference(_) => None,
        }
    }

    pub fn may_be_empty(&self) -> bool {
        match self {
            Node::Literal(_) | Node::Set(_) => false,
            Node::Anchor(_) | Node::Around { .. } | Node::Reference(_) => true,
            Node::Sequence(parts) => parts.iter().all(Node::may_be_empty),
            Node::Choice(choices) => choices.iter().any(Node::may_be_empty),
            Node::Group(_, body) | Node::Atomic(body) => body.may_be_empty(),
            Node::Repeat { body, min, .. } => *min == 0 || body.may_be_empty(),
        }
    }

    /// Whether every match begins at `anchor`.
    pub fn starts_at(&self, anchor: Anchor) -> bool {
        match self {
            Node::Anchor(own) => *own == anchor,
            Node::Sequence(parts) => parts.first().is_some_and(|first| first.starts_at(anchor)),
            Node::Choice(choices) => choices.iter().all(|choice| choice.starts_at(anchor)),
            Node::Group(_, body) | Node::Atomic(body) => body.starts_at(anchor),
            _ => false,
        }
    }

    /// A punctuation mark that every match contains. Most text lacks any given one.
    pub fn required(&self) -> Option<u8> {
        match self {
            Node::Literal(character) => character.is_ascii_punctuation().then_some(*character as u8),
            Node::Sequence(parts) => parts.iter().find_map(Node::required),
            Node::Group(_, body) | Node::Atomic(body) | Node::Repeat { body, min: 1.., .. } => body.required(),
            _ => None,
        }
    }
}
