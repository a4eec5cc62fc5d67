//! Searching in time that grows no faster than the text.

use crate::{Direction, Search, Span, Spans, Want, translate};
use regex_automata::util::primitives::NonMaxUsize;
use regex_automata::{Anchored, Input, meta};
use regex_syntax::hir::{Hir, HirKind, Look};
use std::cell::{OnceCell, RefCell};

pub(crate) struct Linear {
    hir: Hir,
    /// Whether the pattern may have `\Z`.
    has_loose_end: bool,
    /// Built when it is first needed.
    automaton: OnceCell<Option<Automaton>>,
}

struct Automaton {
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

impl Linear {
    pub fn new(source: &[u8], options: u32, has_names: bool, groups: usize, for_ascii: bool) -> Option<Linear> {
        let pattern = translate::for_linear(std::str::from_utf8(source).ok()?, options, has_names, for_ascii)?;
        let mut parser =
            regex_syntax::ParserBuilder::new().unicode(!for_ascii).utf8(!for_ascii).multi_line(true).build();
        let hir = parser.parse(&pattern).ok()?;
        let is_faithful = !has_empty_loop(&hir) && hir.properties().explicit_captures_len() == groups;
        is_faithful.then(|| Linear {
            has_loose_end: source.windows(2).any(|pair| pair == br"\Z"),
            hir,
            automaton: OnceCell::new(),
        })
    }

    /// `None` where the answer might not be Ruby's.
    #[inline]
    pub fn search(&self, text: &[u8], search: Search, spans: &mut Spans) -> Option<bool> {
        if self.has_loose_end && text.last() == Some(&b'\n') {
            return None;
        }
        self.automaton.get_or_init(|| Automaton::new(&self.hir)).as_ref()?.search(text, search, spans)
    }
}

impl Automaton {
    fn new(hir: &Hir) -> Option<Automaton> {
        let config = meta::Config::new().utf8_empty(hir.properties().is_utf8()).dfa(false);
        let regex = meta::Builder::new().configure(config).build_from_hir(hir).ok()?;
        let scratch = RefCell::new((regex.create_cache(), vec![None; regex.group_info().slot_len()].into()));
        Some(Automaton { regex, scratch, has_line_start: hir.properties().look_set().contains(Look::StartLF) })
    }

    #[inline(never)]
    fn search(&self, text: &[u8], search: Search, spans: &mut Spans) -> Option<bool> {
        spans.clear();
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
