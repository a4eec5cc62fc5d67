//! A small matcher for the first few hundred bytes of a search of ASCII text.
//!
//! Most searches end within a line or a word, where an automaton spends more on setting out, on its second pass and on
//! groups than on the text. This matcher backtracks, but within a budget; what it cannot settle goes to the automaton.

use crate::{Direction, Search, Span, Spans};
use regex_syntax::hir::{Class, Hir, HirKind, Look};

/// How many starting places, and how many forks, one search may try. The latter also bounds the recursion.
const REACH: usize = 256;
const BUDGET: u32 = 400;
const MAX_STEPS: usize = 200;

type Set = [bool; 256];

enum Step {
    Byte(u8),
    One(Box<Set>),
    /// Greedy.
    Run {
        members: Box<Set>,
        min: usize,
        max: usize,
    },
    Look(Look),
    Open(usize),
    Close(usize),
    /// Tries the first step, and then the second.
    Fork(usize, usize),
    Jump(usize),
}

pub(crate) struct Quick {
    steps: Vec<Step>,
    /// The bytes that a match can start with, unless it can be empty.
    first: Option<Set>,
    is_anchored: bool,
    groups: usize,
}

fn members(hir: &Hir) -> Option<Box<Set>> {
    let mut set = Box::new([false; 256]);
    let class = match hir.kind() {
        HirKind::Class(Class::Bytes(class)) => class.clone(),
        HirKind::Class(Class::Unicode(class)) => class.to_byte_class()?,
        HirKind::Literal(literal) if literal.0.len() == 1 => {
            set[usize::from(literal.0[0])] = true;
            return Some(set);
        }
        _ => return None,
    };
    class.iter().for_each(|range| set[range.start().into()..=range.end().into()].fill(true));
    Some(set)
}

/// Adds the bytes that `hir` can start with, and says whether it can be empty.
fn add_first(hir: &Hir, first: &mut Set) -> bool {
    match hir.kind() {
        HirKind::Literal(literal) => first[usize::from(literal.0[0])] = true,
        HirKind::Class(_) => {
            first.iter_mut().zip(members(hir).map_or([true; 256], |set| *set)).for_each(|(old, new)| *old |= new)
        }
        HirKind::Concat(parts) => _ = parts.iter().all(|part| add_first(part, first)),
        kind => kind.subs().iter().for_each(|part| _ = add_first(part, first)),
    }
    hir.properties().minimum_len().is_none_or(|len| len == 0)
}

fn is_word(byte: Option<&u8>) -> bool {
    byte.is_some_and(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

impl Quick {
    /// `hir` has no loop that can match nothing.
    pub fn new(hir: &Hir) -> Option<Quick> {
        let (properties, mut first) = (hir.properties(), [false; 256]);
        let mut quick = Quick {
            steps: Vec::new(),
            first: (!add_first(hir, &mut first)).then_some(first),
            is_anchored: properties.look_set_prefix().contains(Look::Start),
            groups: properties.explicit_captures_len(),
        };
        quick.compile(hir).map(|()| quick)
    }

    /// Adds a step that is filled in later, and gives its index.
    fn reserve(&mut self) -> usize {
        self.steps.push(Step::Jump(0));
        self.steps.len() - 1
    }

    fn compile(&mut self, hir: &Hir) -> Option<()> {
        match hir.kind() {
            _ if self.steps.len() > MAX_STEPS => return None,
            HirKind::Empty => {}
            HirKind::Literal(literal) => self.steps.extend(literal.0.iter().copied().map(Step::Byte)),
            HirKind::Class(_) => self.steps.push(Step::One(members(hir)?)),
            HirKind::Look(look) => self.steps.push(Step::Look(*look)),
            HirKind::Concat(parts) => parts.iter().try_for_each(|part| self.compile(part))?,
            HirKind::Capture(group) => {
                self.steps.push(Step::Open(group.index as usize));
                self.compile(&group.sub)?;
                self.steps.push(Step::Close(group.index as usize));
            }
            HirKind::Alternation(choices) => {
                let (last, others) = choices.split_last()?;
                let mut exits = Vec::new();
                for choice in others {
                    let fork = self.reserve();
                    self.compile(choice)?;
                    exits.push(self.reserve());
                    self.steps[fork] = Step::Fork(fork + 1, self.steps.len());
                }
                self.compile(last)?;
                exits.into_iter().for_each(|exit| self.steps[exit] = Step::Jump(self.steps.len()));
            }
            HirKind::Repetition(repetition) => {
                let (min, max) = (repetition.min as usize, repetition.max.map(|max| max as usize));
                if let Some(members) = members(&repetition.sub).filter(|_| repetition.greedy) {
                    self.steps.push(Step::Run { members, min, max: max.unwrap_or(usize::MAX) });
                    return Some(());
                }
                (0..min).try_for_each(|_| self.compile(&repetition.sub))?;
                let mut forks = Vec::new();
                for _ in 0..max.map_or(1, |max| max - min) {
                    forks.push(self.reserve());
                    self.compile(&repetition.sub)?;
                }
                self.steps.extend(max.is_none().then(|| Step::Jump(forks[0])));
                let end = self.steps.len();
                for fork in forks {
                    self.steps[fork] =
                        if repetition.greedy { Step::Fork(fork + 1, end) } else { Step::Fork(end, fork + 1) };
                }
            }
        }
        Some(())
    }

    /// Whether there is a match, or else the place from which the search must go on.
    #[inline]
    pub fn search(&self, text: &[u8], search: Search, spans: &mut Spans) -> Result<bool, usize> {
        let last = if self.is_anchored || search.direction == Direction::Anchored { search.from } else { text.len() };
        spans.clear();
        (0..=self.groups).for_each(|_| spans.push(Span::UNSET));
        let mut attempt = Attempt { steps: &self.steps, text, spans, budget: BUDGET };
        let mut start = search.from;
        let reach = last.min(start + REACH);
        while start <= reach {
            if let Some(first) = &self.first {
                let Some(skipped) =
                    text[start..text.len().min(reach + 1)].iter().position(|&byte| first[usize::from(byte)])
                else {
                    break;
                };
                start += skipped;
            }
            match attempt.run(0, start) {
                _ if attempt.budget == 0 => return Err(start),
                Some(end) => {
                    spans[0] = Span::new(start..end);
                    return Ok(true);
                }
                None => start += 1,
            }
        }
        if reach == last { Ok(false) } else { Err(reach) }
    }
}

struct Attempt<'a> {
    steps: &'a [Step],
    text: &'a [u8],
    spans: &'a mut [Span],
    /// Once this is zero, results mean nothing.
    budget: u32,
}

impl Attempt<'_> {
    #[inline]
    fn fork(&mut self, step: usize, at: usize) -> Option<usize> {
        self.budget = self.budget.checked_sub(1)?;
        self.run(step, at)
    }

    /// The end of a match that goes on from `step`. A failure leaves the spans as they were.
    fn run(&mut self, mut step: usize, mut at: usize) -> Option<usize> {
        let text = self.text;
        while let Some(current) = self.steps.get(step) {
            step += 1;
            match *current {
                Step::Byte(byte) => at += text.get(at).filter(|&&next| next == byte).map(|_| 1)?,
                Step::One(ref members) => at += text.get(at).filter(|&&next| members[usize::from(next)]).map(|_| 1)?,
                Step::Run { ref members, min, max } => {
                    let len = text[at..].iter().take(max).take_while(|&&next| members[usize::from(next)]).count();
                    // Long runs are charged for, or a failing search might pass them again from each start.
                    self.budget = self.budget.saturating_sub((len >> 6) as u32);
                    if len < min {
                        return None;
                    } else if step == self.steps.len() {
                        return Some(at + len);
                    }
                    for end in (at + min + 1..=at + len).rev() {
                        let is_possible = !matches!(self.steps[step], Step::Byte(byte) if text.get(end) != Some(&byte));
                        if is_possible && let found @ Some(_) = self.fork(step, end) {
                            return found;
                        } else if self.budget == 0 {
                            return None;
                        }
                    }
                    at += min;
                }
                Step::Look(look) => {
                    let before = at.checked_sub(1).map(|index| &text[index]);
                    let holds = match look {
                        Look::Start => at == 0,
                        Look::End => at == text.len(),
                        Look::StartLF => at == 0 || (before == Some(&b'\n') && at < text.len()),
                        Look::EndLF => text.get(at).is_none_or(|&next| next == b'\n'),
                        _ => (is_word(before) != is_word(text.get(at))) == (look == Look::WordAscii),
                    };
                    holds.then_some(())?;
                }
                Step::Open(group) | Step::Close(group) => {
                    let former = self.spans[group];
                    self.spans[group] =
                        Span(if matches!(current, Step::Open(_)) { at as u32 } else { former.0 }, at as u32);
                    let found = self.fork(step, at);
                    if found.is_none() {
                        self.spans[group] = former;
                    }
                    return found;
                }
                Step::Fork(first, second) => match self.fork(first, at) {
                    None if self.budget > 0 => step = second,
                    found => return found,
                },
                Step::Jump(target) => step = target,
            }
        }
        Some(at)
    }
}
