//! The native core of StringScanner. Patterns see only the text from the position on.

use super::match_data::{group_number, whole};
use super::regexp::Regexp;
use super::string::find_bytes;
use jacinth_regexp::{Direction, Span, Spans};
use jacinth_runtime::{Data, Result, Str, Trace, Tracer, Value, Vm, ruby_class};
use std::cell::{Cell, RefCell};

struct Scanner {
    text: Str,
    position: Cell<usize>,
    /// Where the last match was tried, from which its spans count.
    origin: Cell<usize>,
    pattern: Cell<Value>,
    /// Empty unless that attempt succeeded.
    spans: RefCell<Spans>,
}

impl Trace for Scanner {
    const MUTABLE: bool = false;

    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark_all(&[self.text.into(), self.pattern.get()]);
    }
}

type Handle = Data<Scanner>;

#[ruby_class("Primitive")]
impl Scanning {
    #[method(hidden)]
    fn scanner_new(vm: &Vm, text: Str) -> Handle {
        let (position, origin, pattern, spans) = Default::default();
        Data::internal(vm, Scanner { text, position, origin, pattern, spans })
    }

    #[method(hidden)]
    fn scanner_position(scanner: Handle, before_match: bool) -> usize {
        if before_match { scanner.origin.get() } else { scanner.position.get() }
    }

    /// With `forget`, the last match is dropped.
    #[method(hidden)]
    fn scanner_move(scanner: Handle, position: i64, forget: bool) {
        scanner.position.set(position.max(0) as usize);
        if forget {
            scanner.spans.borrow_mut().clear();
        }
    }

    /// Gives the text from the position to the match's end, or its length.
    #[method(hidden)]
    fn scanner_match(
        vm: &Vm,
        scanner: Handle,
        pattern: Value,
        is_anchored: bool,
        advances: bool,
        wants_text: bool,
    ) -> Result<Value> {
        let (text, mut spans) = (scanner.text, Spans::new());
        let literal = Regexp::of(pattern).is_none().then(|| vm.coerce::<Str>(pattern)).transpose()?;
        let origin = scanner.position.get();
        let found = match (text.bytes().get(origin..), Regexp::of(pattern), literal) {
            (Some(_), Some(regexp), _) => regexp.search_tail(
                vm,
                text,
                origin,
                if is_anchored { Direction::Anchored } else { Direction::Forward },
                &mut spans,
            )?,
            (Some(rest), _, Some(part)) => {
                let start = if is_anchored {
                    rest.starts_with(part.bytes()).then_some(0)
                } else {
                    find_bytes(rest, part.bytes())
                };
                start.map(|start| spans.push(Span::new(start..start + part.len()))).is_some()
            }
            _ => false,
        };
        let len = found.then(|| whole(&spans).end);
        scanner.spans.replace(if found { spans } else { Spans::new() });
        scanner.origin.set(origin);
        scanner.pattern.set(pattern);
        scanner.barrier(vm);
        let Some(len) = len else { return Ok(Value::NIL) };
        scanner.position.set(origin + if advances { len } else { 0 });
        Ok(if wants_text { text.substring(vm, origin..origin + len).into() } else { vm.value(len) })
    }

    /// The number of spans in the last match; zero if it failed.
    #[method(hidden)]
    fn scanner_groups(scanner: Handle) -> usize {
        scanner.spans.borrow().len()
    }

    /// The offset at which a group of the last match starts or ends.
    #[method(hidden)]
    fn scanner_offset(vm: &Vm, scanner: Handle, group: Value, is_end: bool) -> Result<Option<usize>> {
        let spans = scanner.spans.borrow().clone();
        if spans.is_empty() {
            return Ok(None);
        }
        let number =
            group_number(vm, scanner.pattern.get(), group, spans.len(), |group| spans[group].range().is_some())?;
        Ok(number
            .and_then(|number| spans[number].range())
            .map(|range| scanner.origin.get() + if is_end { range.end } else { range.start }))
    }

    #[method(hidden)]
    fn scanner_pattern(scanner: Handle) -> Value {
        scanner.pattern.get()
    }
}
