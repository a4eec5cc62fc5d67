//! Regular expressions with Ruby's meaning. Nothing here knows the VM.
//!
//! Oniguruma checks every pattern and can run any. Once a pattern has done enough work to repay a second compilation,
//! our own matcher runs it. A search that takes either of them long moves to the linear engine, if the pattern needs no
//! backtracking.

mod backtracking;
mod linear;
mod matcher;
mod translate;

use backtracking::Backtracking;
use jacinth_text::Encoding;
use linear::Linear;
use matcher::Matcher;
use smallvec::SmallVec;
use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;

pub const IGNORE_CASE: u32 = 1;
pub const EXTENDED: u32 = 2;
/// The dot matches a newline.
pub const MULTILINE: u32 = 4;

/// A search counts as one unit of work, and so does each 32 bytes that it may pass.
const HOT: usize = 100;
/// The failures that the matcher may meet before an automaton takes over, and before Oniguruma does where there is none.
const BUDGETS: [usize; 2] = [200, 1 << 20];

/// Text to search, which must be valid in its encoding.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub bytes: &'a [u8],
    pub encoding: Encoding,
    pub is_ascii: bool,
}

/// The bytes that a group matched, if it took part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span(u32, u32);

impl Span {
    pub const UNSET: Span = Span(u32::MAX, u32::MAX);

    #[inline]
    pub fn new(range: Range<usize>) -> Span {
        Span(range.start as u32, range.end as u32)
    }

    #[inline]
    pub fn range(self) -> Option<Range<usize>> {
        (self != Span::UNSET).then_some(self.0 as usize..self.1 as usize)
    }
}

/// The whole match, then each group.
pub type Spans = SmallVec<Span, 8>;

/// How much of the [`Spans`] a search must fill in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Want {
    Nothing,
    Whole,
    Groups,
}

#[derive(Clone, Copy, Debug)]
pub struct Search {
    /// A character boundary.
    pub from: usize,
    pub direction: Direction,
    pub want: Want,
    /// How often this search has [stalled](Error::Stalled) before.
    pub attempt: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Forward,
    Backward,
    /// The match must start at `from`.
    Anchored,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Error {
    /// The search is taking long. The caller may look at its interrupts, and then make the next attempt.
    Stalled,
    Invalid(String),
}

pub struct Regexp {
    source: Box<[u8]>,
    options: u32,
    encoding: Encoding,
    primary: Backtracking,
    /// For subjects in other encodings.
    others: RefCell<Vec<(Encoding, Backtracking)>>,
    names: Vec<(Box<[u8]>, Vec<usize>)>,
    groups: usize,
    work: Cell<usize>,
    matcher: OnceCell<Option<Box<Matcher>>>,
    /// For UTF-8 subjects, and for ASCII ones.
    linear: [OnceCell<Option<Box<Linear>>>; 2],
}

impl Regexp {
    /// `source` is valid in `encoding`.
    pub fn new(source: &[u8], options: u32, encoding: Encoding) -> Result<Regexp, Error> {
        let encoding = if encoding == Encoding::US_ASCII { Encoding::UTF_8 } else { encoding };
        let primary = Backtracking::new(source, options, encoding)?;
        Ok(Regexp {
            source: source.into(),
            options,
            encoding,
            names: primary.names(),
            groups: primary.groups(),
            primary,
            others: RefCell::default(),
            work: Cell::new(0),
            matcher: OnceCell::new(),
            linear: Default::default(),
        })
    }

    /// The number of capturing groups.
    pub fn groups(&self) -> usize {
        self.groups
    }

    /// Each name with the numbers of its groups, in order of appearance.
    pub fn names(&self) -> &[(Box<[u8]>, Vec<usize>)] {
        &self.names
    }

    /// Whether searches of ASCII text take time in proportion to its length.
    pub fn is_linear(&self) -> bool {
        self.compile_linear(true).is_some()
    }

    fn compile_linear(&self, for_ascii: bool) -> Option<&Linear> {
        let compile = || Linear::new(&self.source, self.options, !self.names.is_empty(), self.groups, for_ascii);
        self.linear[usize::from(for_ascii)].get_or_init(|| compile().map(Box::new)).as_deref()
    }

    /// Says whether there is a match, and leaves in `spans` at least what the search wants.
    #[inline]
    pub fn search(&self, subject: Subject<'_>, search: Search, spans: &mut Spans) -> Result<bool, Error> {
        let is_suitable =
            search.direction != Direction::Backward && (subject.is_ascii || subject.encoding == Encoding::UTF_8);
        if !is_suitable || (self.work.get() < HOT && search.attempt == 0) {
            return self.backtrack(subject, search, spans);
        }
        let is_known_hard = self.linear[usize::from(subject.is_ascii)].get().is_some_and(Option::is_none);
        match self
            .matcher(subject)
            .map(|matcher| matcher.search(subject.bytes, search, BUDGETS[usize::from(is_known_hard)], spans))
        {
            Some(Ok(found)) => Ok(found),
            outcome => {
                self.search_further(subject, search, outcome.and_then(Result::err).unwrap_or(search.from), spans)
            }
        }
    }

    #[inline]
    fn matcher(&self, subject: Subject<'_>) -> Option<&Matcher> {
        let is_unicode = self.encoding == Encoding::UTF_8;
        let compile =
            || is_unicode.then(|| Matcher::new(&self.source, self.options, &self.names, self.groups))?.map(Box::new);
        self.matcher.get_or_init(compile).as_deref().filter(|matcher| subject.is_ascii || !matcher.needs_ascii)
    }

    /// No match starts before `from`.
    #[inline(never)]
    fn search_further(
        &self,
        subject: Subject<'_>,
        search: Search,
        from: usize,
        spans: &mut Spans,
    ) -> Result<bool, Error> {
        let linear = self.compile_linear(subject.is_ascii);
        let found = linear.and_then(|linear| linear.search(subject.bytes, Search { from, ..search }, spans));
        found.map_or_else(|| self.backtrack(subject, search, spans), Ok)
    }

    #[inline(never)]
    fn backtrack(&self, subject: Subject<'_>, search: Search, spans: &mut Spans) -> Result<bool, Error> {
        if search.direction == Direction::Backward {
            // Oniguruma's own backward search lets no match reach past the place where it starts.
            let starts = (0..=search.from).rev().filter(|&at| subject.encoding.is_boundary(subject.bytes, at));
            let attempt = |from| self.search(subject, Search { from, direction: Direction::Anchored, ..search }, spans);
            return starts.map(attempt).find(|outcome| *outcome != Ok(false)).unwrap_or(Ok(false));
        }
        self.work.update(|work| work.saturating_add(1 + (subject.bytes.len() - search.from).min(4096) / 32));
        if subject.is_ascii || subject.encoding == self.encoding {
            return self.primary.search(subject.bytes, search, spans);
        }
        let mut others = self.others.borrow_mut();
        let index = others.iter().position(|other| other.0 == subject.encoding).unwrap_or(others.len());
        if index == others.len() {
            others.push((subject.encoding, Backtracking::new(&self.source, self.options, subject.encoding)?));
        }
        others[index].1.search(subject.bytes, search, spans)
    }
}

#[cfg(test)]
mod tests;
