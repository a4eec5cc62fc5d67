//! Searching without backtracking.

use crate::{Direction, Search, Span, Spans, Want, translate};
use regex_automata::util::primitives::NonMaxUsize;
use regex_automata::{Anchored, Input, meta};
use regex_syntax::hir::{Hir, HirKind, Look};
use std::cell::RefCell;

pub(crate) enum Linear {
    /// One byte of a set, or a run of them. An automaton's set-up costs more than such a search.
    Set {
        members: [bool; 256],
        repeats: bool,
    },
    Automaton(Box<Automaton>),
}

pub(crate) struct Automaton {
    regex: meta::Regex,
    scratch: RefCell<(meta::Cache, Box<[Option<NonMaxUsize>]>)>,
    has_line_start: bool,
}

/// Engines differ on when to leave a loop whose body has matched nothing.
fn has_empty_loop(hir: &Hir) -> bool {
    let is_one = matches!(hir.kind(), HirKind::Repetition(repetition)
        if repetition.max != Some(1) && repetition.sub.properties().minimum_len() == Some(0));
    is_one || hir.kind().subs().iter().any(has_empty_loop)
}

fn as_set(hir: &Hir) -> Option<Linear> {
    let (item, repeats) = match hir.kind() {
        HirKind::Repetition(run) if run.min == 1 && run.max.is_none() && run.greedy => (run.sub.kind(), true),
        item => (item, false),
    };
    let class = match item {
        HirKind::Class(regex_syntax::hir::Class::Bytes(class)) => class.clone(),
        HirKind::Class(regex_syntax::hir::Class::Unicode(class)) => class.to_byte_class()?,
        _ => return None,
    };
    let mut members = [false; 256];
    class.iter().for_each(|range| members[range.start().into()..=range.end().into()].fill(true));
    Some(Linear::Set { members, repeats })
}

impl Linear {
    pub fn new(source: &[u8], options: u32, has_names: bool, groups: usize, for_ascii: bool) -> Option<Linear> {
        let pattern = translate::for_linear(std::str::from_utf8(source).ok()?, options, has_names, for_ascii)?;
        let mut parser =
            regex_syntax::ParserBuilder::new().unicode(!for_ascii).utf8(!for_ascii).multi_line(true).build();
        let hir = parser.parse(&pattern).ok()?;
        if has_empty_loop(&hir) || hir.properties().explicit_captures_len() != groups {
            return None;
        }
        as_set(&hir).or_else(|| {
            let config = meta::Config::new().utf8_empty(!for_ascii).dfa(false);
            let regex = meta::Builder::new().configure(config).build_from_hir(&hir).ok()?;
            let scratch = RefCell::new((regex.create_cache(), vec![None; 2 * (groups + 1)].into()));
            let has_line_start = hir.properties().look_set().contains(Look::StartLF);
            Some(Linear::Automaton(Box::new(Automaton { regex, scratch, has_line_start })))
        })
    }

    /// `None` where the answer might not be Ruby's.
    #[inline]
    pub fn search(&self, text: &[u8], search: Search, spans: &mut Spans) -> Option<bool> {
        spans.clear();
        let (members, repeats) = match self {
            Linear::Automaton(automaton) => return automaton.search(text, search, spans),
            Linear::Set { members, repeats } => (members, *repeats),
        };
        let is_member = |byte: &u8| members[usize::from(*byte)];
        let reach = if search.direction == Direction::Anchored { text.len().min(search.from + 1) } else { text.len() };
        let Some(skipped) = text[search.from..reach].iter().position(is_member) else { return Some(false) };
        let start = search.from + skipped;
        let len = if repeats { text[start..].iter().take_while(|byte| is_member(byte)).count() } else { 1 };
        spans.push(Span::new(start..start + len));
        Some(true)
    }
}

impl Automaton {
    fn search(&self, text: &[u8], search: Search, spans: &mut Spans) -> Option<bool> {
        let anchored = if search.direction == Direction::Anchored { Anchored::Yes } else { Anchored::No };
        let input = Input::new(text).range(search.from..).anchored(anchored);
        let (cache, slots) = &mut *self.scratch.borrow_mut();
        // In Ruby no line starts behind a final newline.
        let is_doubtful = self.has_line_start && text.last() == Some(&b'\n');
        match search.want {
            Want::Nothing if !is_doubtful => {
                return Some(self.regex.search_half_with(cache, &input.earliest(true)).is_some());
            }
            Want::Groups if slots.len() > 2 => {
                if self.regex.search_slots_with(cache, &input, slots).is_some() {
                    spans.extend(slots.as_chunks().0.iter().map(|pair| match *pair {
                        [Some(start), Some(end)] => Span::new(start.get()..end.get()),
                        _ => Span::UNSET,
                    }));
                }
            }
            _ => spans.extend(self.regex.search_with(cache, &input).map(|found| Span::new(found.range()))),
        }
        match spans.first() {
            Some(whole) if is_doubtful && whole.1 as usize == text.len() => None,
            whole => Some(whole.is_some()),
        }
    }
}
