//! A backtracking matcher for ASCII and UTF-8 text, which works within a budget.
//!
//! Most searches end within a line or a word, where other engines spend more on setting out than on the text. Each step
//! knows the bytes that can come next, so most forks are decided without trying them. What this matcher cannot settle
//! goes to another engine.

mod program;
mod syntax;

use crate::backtracking::Backtracking;
use crate::{Direction, IGNORE_CASE, MULTILINE, Search, Span, Spans, Want};
use jacinth_text::Encoding;
use program::Step;
use std::cell::{OnceCell, RefCell};
use syntax::{Anchor, Parser};

const UNSET: u32 = u32::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Bytes([u64; 4]);

impl Bytes {
    const NONE: Bytes = Bytes([0; 4]);
    const ALL: Bytes = Bytes([!0; 4]);

    fn with(mut self, byte: u8) -> Bytes {
        self.0[usize::from(byte >> 6)] |= 1 << (byte & 63);
        self
    }

    fn union(self, other: Bytes) -> Bytes {
        Bytes(std::array::from_fn(|index| self.0[index] | other.0[index]))
    }

    fn intersection(self, other: Bytes) -> Bytes {
        Bytes(std::array::from_fn(|index| self.0[index] & other.0[index]))
    }

    #[inline(always)]
    fn has(&self, byte: u8) -> bool {
        self.0[usize::from(byte >> 6)] >> (byte & 63) & 1 != 0
    }
}

/// Which characters beyond ASCII a set has.
enum Wide {
    None,
    All,
    Ask(Backtracking),
}

/// Something that matches one character.
struct Set {
    /// False beyond ASCII.
    members: [bool; 256],
    leads: Bytes,
    wide: Wide,
}

fn matches_at(program: &Backtracking, text: &[u8], from: usize) -> bool {
    let search = Search { from, direction: Direction::Anchored, want: Want::Nothing, attempt: 0 };
    program.search(text, search, &mut Spans::new()) == Ok(true)
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_'
}

#[inline(always)]
fn is_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

impl Set {
    fn from_test(test: impl Fn(u8) -> bool, wide: Wide) -> Set {
        let members = std::array::from_fn(|byte| byte < 0x80 && test(byte as u8));
        let beyond = Bytes([0, 0, 0, if matches!(wide, Wide::None) { 0 } else { !0 }]);
        Set { leads: (0..0x80).filter(|&byte| members[usize::from(byte)]).fold(beyond, Bytes::with), members, wide }
    }

    fn of_byte(byte: u8) -> Set {
        Set::from_test(|other| other == byte, Wide::None)
    }

    fn new(source: &str, options: u32) -> Option<Set> {
        match *source.as_bytes() {
            [b'.'] => return Some(Set::from_test(|byte| byte != b'\n' || options & MULTILINE != 0, Wide::All)),
            [letter] => return Some(Set::from_test(|byte| byte.eq_ignore_ascii_case(&letter), Wide::None)),
            _ => {}
        }
        let program = Backtracking::new(format!(r"{source}\z").as_bytes(), options, Encoding::UTF_8).ok()?;
        let has = |text: &[u8]| matches_at(&program, text, 0);
        // A class that has "ß" or a ligature matches the letters that they fold to.
        (options & IGNORE_CASE == 0 || !["ss", "ff", "st"].iter().any(|folded| has(folded.as_bytes()))).then_some(())?;
        let is_uniform = source.is_ascii()
            && ![r"\p", r"\P", "[:", r"\u", r"\x", r"\2", r"\3"].iter().any(|mark| source.contains(mark));
        let set = Set::from_test(
            |byte| has(&[byte]),
            if is_uniform && !has("é".as_bytes()) { Wide::None } else { Wide::All },
        );
        Some(if is_uniform { set } else { Set { wide: Wide::Ask(program), ..set } })
    }

    /// The position behind the character at `at`, if that is a member.
    #[inline(always)]
    fn pass(&self, text: &[u8], at: usize) -> Option<usize> {
        let byte = *text.get(at)?;
        if self.members[usize::from(byte)] {
            return Some(at + 1);
        }
        let end = at + byte.leading_ones() as usize;
        match &self.wide {
            _ if byte < 0x80 => None,
            Wide::None => None,
            Wide::All => Some(end),
            Wide::Ask(program) => matches_at(program, text.get(at..end)?, 0).then_some(end),
        }
    }
}

/// What to do when a match fails.
#[derive(Clone, Copy)]
enum Frame {
    Resume {
        step: u32,
        at: u32,
    },
    /// A run that may give back characters, down to `least`.
    Shorten {
        step: u32,
        at: u32,
        least: u32,
    },
    Restore {
        slot: u32,
        former: u32,
    },
    /// A lazy run, which may take one more character.
    Lengthen {
        step: u32,
        at: u32,
    },
}

pub(crate) struct Matcher {
    steps: Vec<Step>,
    outlooks: Vec<Bytes>,
    sets: Vec<Set>,
    /// The bytes that a match can start with.
    first: [bool; 256],
    only_first: Option<u8>,
    required: Option<u8>,
    is_anchored: bool,
    starts_lines: bool,
    pub needs_ascii: bool,
    /// For a word boundary beside a character beyond ASCII.
    boundary: OnceCell<Option<Backtracking>>,
    /// The frames and the slots.
    scratch: RefCell<(Vec<Frame>, Box<[u32]>)>,
}

impl Matcher {
    pub fn new(source: &[u8], options: u32, names: &[(Box<[u8]>, Vec<usize>)], groups: usize) -> Option<Matcher> {
        let (root, mut parser) = Parser::parse(std::str::from_utf8(source).ok()?, options, names)?;
        let steps = program::compile(&root, &mut parser.sets).filter(|_| parser.groups == groups)?;
        let outlooks = program::outlooks(&steps, &parser.sets);
        let firsts: Vec<u8> = (0..=255).filter(|&byte| outlooks[0].has(byte) && !is_continuation(byte)).collect();
        Some(Matcher {
            first: std::array::from_fn(|byte| firsts.binary_search(&(byte as u8)).is_ok()),
            only_first: firsts.first().copied().filter(|_| firsts.len() == 1),
            required: root.required().filter(|&required| firsts != [required]),
            is_anchored: root.starts_at(Anchor::Start) || root.starts_at(Anchor::SearchStart),
            starts_lines: root.starts_at(Anchor::LineStart),
            needs_ascii: parser.ignores_case,
            boundary: OnceCell::new(),
            scratch: RefCell::new((Vec::new(), vec![UNSET; 2 * groups + 2].into())),
            sets: parser.sets,
            steps,
            outlooks,
        })
    }

    /// The first place from `from` on where a match might start, which may be the end.
    #[inline(always)]
    fn candidate(&self, text: &[u8], from: usize) -> usize {
        let rest = &text[from..];
        let skipped = match self.only_first {
            _ if self.starts_lines && from > 0 => memchr::memchr(b'\n', &text[from - 1..]),
            Some(byte) if rest.len() > 16 => memchr::memchr(byte, rest),
            _ => rest.iter().position(|&byte| self.first[usize::from(byte)]),
        };
        from + skipped.unwrap_or(rest.len())
    }

    /// Whether there is a match, or else the place where the `budget` of failures ran out.
    #[inline]
    pub fn search(&self, text: &[u8], search: Search, budget: usize, spans: &mut Spans) -> Result<bool, usize> {
        let is_anchored = self.is_anchored || search.direction == Direction::Anchored;
        if !is_anchored && self.required.is_some_and(|byte| memchr::memchr(byte, &text[search.from..]).is_none()) {
            return Ok(false);
        }
        let (frames, slots) = &mut *self.scratch.borrow_mut();
        let mut attempt = Attempt { matcher: self, text, from: search.from, frames, slots, budget };
        let mut start = search.from;
        loop {
            start = if is_anchored { start } else { self.candidate(text, start) };
            if let Some(end) =
                attempt.can_go_on(0, start).then(|| attempt.run(0, start)).flatten().filter(|_| attempt.budget > 0)
            {
                spans.clear();
                spans.push(Span::new(start..end));
                for pair in &mut attempt.slots.as_chunks_mut().0[1..] {
                    let [start, end] = std::mem::replace(pair, [UNSET; 2]);
                    spans.push(if end == UNSET { Span::UNSET } else { Span(start, end) });
                }
                attempt.frames.clear();
                return Ok(true);
            } else if attempt.budget == 0 {
                attempt.slots.fill(UNSET);
                *attempt.frames = Vec::new();
                return Err(start);
            } else if is_anchored || start == text.len() {
                return Ok(false);
            }
            start += 1;
        }
    }
}

struct Attempt<'a> {
    matcher: &'a Matcher,
    text: &'a [u8],
    from: usize,
    frames: &'a mut Vec<Frame>,
    slots: &'a mut [u32],
    /// Once this is zero, results mean nothing.
    budget: usize,
}

impl Attempt<'_> {
    #[inline(always)]
    fn can_go_on(&self, step: usize, at: usize) -> bool {
        self.text.get(at).is_none_or(|&byte| self.matcher.outlooks[step].has(byte) && !is_continuation(byte))
    }

    #[inline]
    fn holds(&self, anchor: Anchor, at: usize) -> bool {
        let text = self.text;
        match anchor {
            Anchor::Start => at == 0,
            Anchor::End => at == text.len(),
            Anchor::LooseEnd => matches!(text[at..], [] | [b'\n']),
            Anchor::LineStart => at == 0 || (text[at - 1] == b'\n' && at < text.len()),
            Anchor::LineEnd => text.get(at).is_none_or(|&next| next == b'\n'),
            Anchor::SearchStart => at == self.from,
            Anchor::Boundary(is_wanted) => {
                let [before, after] = [at.wrapping_sub(1), at].map(|index| text.get(index).copied().unwrap_or(b' '));
                if (before | after).is_ascii() {
                    return (is_word(before) != is_word(after)) == is_wanted;
                }
                let program = self.matcher.boundary.get_or_init(|| Backtracking::new(br"\b", 0, Encoding::UTF_8).ok());
                program.as_ref().is_some_and(|program| matches_at(program, text, at)) == is_wanted
            }
        }
    }

    /// Long runs are charged for, or a failing search might pass them again from each start.
    #[inline(always)]
    fn charge(&mut self, len: usize) {
        self.budget = self.budget.saturating_sub(len >> 4);
    }

    /// The last place in `least..=at` from which `step` can go on. A frame notes any others.
    #[inline(always)]
    fn shorten(&mut self, step: usize, least: usize, at: usize) -> Option<usize> {
        let end = (least..=at).rfind(|&end| self.can_go_on(step, end));
        self.charge(at - end.unwrap_or(least));
        if end? > least {
            self.frames.push(Frame::Shorten { step: step as u32, at: end? as u32, least: least as u32 });
        }
        end
    }

    /// The first place from `start` on where the lazy run at `step` can end.
    #[inline]
    fn lengthen(&mut self, step: usize, start: usize, set: &Set) -> Option<usize> {
        let mut at = Some(start);
        let mut reached = start;
        while let Some(here) = at.filter(|&here| !self.can_go_on(step + 1, here)) {
            (at, reached) = (set.pass(self.text, here), here);
        }
        self.charge(reached - start);
        at.inspect(|&at| self.frames.push(Frame::Lengthen { step: step as u32, at: at as u32 }))
    }

    #[inline(always)]
    fn run_of(&mut self, set: &Set, mut at: usize, min: usize, max: usize) -> Option<(usize, usize)> {
        let text = self.text;
        for _ in 0..min {
            at = set.pass(text, at)?;
        }
        let (least, mut left) = (at, max - min);
        loop {
            let len = text[at..].iter().take(left).take_while(|&&byte| set.members[usize::from(byte)]).count();
            (at, left) = (at + len, left - len);
            let Some(next) = set.pass(text, at).filter(|_| left > 0) else { break };
            (at, left) = (next, left - 1);
        }
        self.charge(at - least + min);
        Some((least, at))
    }

    /// The steps of a look-around or an atomic group. Its forks are forgotten, but what it has captured can be undone.
    #[inline(never)]
    fn nested(&mut self, step: usize, at: usize) -> Option<usize> {
        let base = self.frames.len();
        let end = self.can_go_on(step, at).then(|| self.run(step, at))??;
        if self.frames.len() > base {
            self.frames.extract_if(base.., |frame| !matches!(frame, Frame::Restore { .. })).for_each(drop);
        }
        Some(end)
    }

    /// The end of a match that goes on from `step`. A failure leaves the frames and slots as they were.
    fn run(&mut self, mut step: usize, mut at: usize) -> Option<usize> {
        let (Matcher { steps, sets, .. }, text, base) = (self.matcher, self.text, self.frames.len());
        loop {
            let current = &steps[step];
            step += 1;
            let reached = match *current {
                Step::Byte(byte) => (text.get(at) == Some(&byte)).then_some(at + 1),
                Step::One(set) => sets[set].pass(text, at),
                Step::Run { set, min, max, is_possessive } => match self.run_of(&sets[set], at, min, max) {
                    // Where no member can come next, nothing is gained by giving one back.
                    Some((least, end)) if !is_possessive && least < end && self.overlaps(step, set) => {
                        self.shorten(step, least, end)
                    }
                    found => found.map(|(_, end)| end),
                },
                Step::LazyRun(set) => self.lengthen(step - 1, at, &sets[set]),
                Step::Anchor(anchor) => self.holds(anchor, at).then_some(at),
                Step::Save(slot) => {
                    let former = std::mem::replace(&mut self.slots[slot], at as u32);
                    self.frames.push(Frame::Restore { slot: slot as u32, former });
                    Some(at)
                }
                Step::Fork(first, second) => {
                    let is_possible = self.can_go_on(first, at);
                    if is_possible && self.can_go_on(second, at) {
                        self.frames.push(Frame::Resume { step: second as u32, at: at as u32 });
                    }
                    step = if is_possible { first } else { second };
                    Some(at)
                }
                Step::Jump(target) => {
                    // Turns of a loop are charged for too, which bounds the frames.
                    self.budget = self.budget.checked_sub(usize::from(target < step))?;
                    step = target;
                    Some(at)
                }
                Step::Nested { next, is_negated, advances } => {
                    match (self.nested(std::mem::replace(&mut step, next), at), is_negated) {
                        (Some(end), false) => Some(if advances { end } else { at }),
                        (None, true) => Some(at),
                        _ => None,
                    }
                }
                Step::Back(count) => {
                    (0..count).try_fold(at, |at, _| text[..at].iter().rposition(|&byte| !is_continuation(byte)))
                }
                Step::Reference(group) => {
                    let captured = text.get(self.slots[2 * group] as usize..self.slots[2 * group + 1] as usize);
                    self.charge(captured.map_or(0, <[u8]>::len));
                    captured.filter(|captured| text[at..].starts_with(captured)).map(|captured| at + captured.len())
                }
                Step::Done => return Some(at),
            };
            (step, at) = match reached {
                Some(reached) => (step, reached),
                None => self.backtrack(base)?,
            };
        }
    }

    #[inline(always)]
    fn overlaps(&self, step: usize, set: usize) -> bool {
        self.matcher.outlooks[step].intersection(self.matcher.sets[set].leads) != Bytes::NONE
    }

    /// The step and the position of the latest choice that is left.
    #[inline]
    fn backtrack(&mut self, base: usize) -> Option<(usize, usize)> {
        self.budget = self.budget.checked_sub(1)?;
        while self.frames.len() > base {
            let resumed = match self.frames.pop()? {
                Frame::Resume { step, at } => Some((step as usize, at as usize)),
                Frame::Restore { slot, former } => {
                    self.slots[slot as usize] = former;
                    None
                }
                Frame::Shorten { step, at, least } => {
                    self.shorten(step as usize, least as usize, at as usize - 1).map(|at| (step as usize, at))
                }
                Frame::Lengthen { step, at } => {
                    let (matcher, step) = (self.matcher, step as usize);
                    let Step::LazyRun(set) = matcher.steps[step] else { continue };
                    let next = matcher.sets[set].pass(self.text, at as usize);
                    next.and_then(|next| self.lengthen(step, next, &matcher.sets[set])).map(|at| (step + 1, at))
                }
            };
            if resumed.is_some() {
                return resumed;
            }
        }
        None
    }
}
