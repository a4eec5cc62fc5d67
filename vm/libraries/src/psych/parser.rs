//! Reading YAML, as events for a handler.

use super::DEEPEST;
use crate::support::c_text;
use jacinth_core::text::{default_internal, transcode};
use jacinth_runtime::{Array, Encoding, Result, Str, Unwind, Value, Vm, ruby_class};
use std::mem::MaybeUninit;
use unsafe_libyaml::*;

/// Reads from a copy of the text, which the handler cannot change.
struct Parser {
    raw: Box<MaybeUninit<yaml_parser_t>>,
    _text: Box<[u8]>,
}

struct Event(yaml_event_t);

impl Parser {
    fn new(text: Box<[u8]>) -> Parser {
        let mut raw = Box::<yaml_parser_t>::new_uninit();
        // SAFETY: neither the parser nor the text moves, since both are boxed, and they are dropped together.
        unsafe {
            _ = yaml_parser_initialize(raw.as_mut_ptr());
            yaml_parser_set_input_string(raw.as_mut_ptr(), text.as_ptr(), text.len() as u64);
        }
        Parser { raw, _text: text }
    }

    fn next(&mut self, vm: &Vm, path: Value) -> Result<Event> {
        let mut event = MaybeUninit::uninit();
        // SAFETY: the parser is set up, and fills in the event, or else its own problem, whose texts are static.
        unsafe {
            if yaml_parser_parse(self.raw.as_mut_ptr(), event.as_mut_ptr()).ok {
                return Ok(Event(event.assume_init()));
            }
            let raw = self.raw.assume_init_ref();
            let [problem, context] = [raw.problem, raw.context].map(|words| c_text(vm, words.cast()));
            let has_context = !context.is_nil() || raw.error == YAML_READER_ERROR;
            let mark = if has_context { raw.context_mark } else { raw.problem_mark };
            Err(syntax_error(vm, path, mark, raw.problem_offset, problem, context))
        }
    }
}

impl Drop for Parser {
    fn drop(&mut self) {
        // SAFETY: the parser is set up, and not used again.
        unsafe { yaml_parser_delete(self.raw.as_mut_ptr()) }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the event is a parser's, and not used again.
        unsafe { yaml_event_delete(&mut self.0) }
    }
}

fn syntax_error(vm: &Vm, path: Value, mark: yaml_mark_t, offset: u64, problem: Value, context: Value) -> Unwind {
    let details = [path, vm.value(mark.line + 1), vm.value(mark.column + 1), vm.value(offset), problem, context];
    vm.call(vm.module_at("Psych::SyntaxError"), "new", &details).map_or_else(|unwind| unwind, |error| vm.raise(error))
}

/// Calls the handler's method for the event.
fn deliver(vm: &Vm, handler: Value, Event(event): &Event) -> Result<Value> {
    let data = &event.data;
    // SAFETY: each arm reads the member of the union that the type names, whose texts are null or C strings, but for a
    // scalar's value, which has a length.
    unsafe {
        match event.type_ {
            YAML_STREAM_START_EVENT => vm.call(handler, "start_stream", &[(data.stream_start.encoding as i32).into()]),
            YAML_DOCUMENT_START_EVENT => {
                let (start, tags) = (data.document_start, Array::new(vm));
                let version = start.version_directive.as_ref().map(|version| [version.major, version.minor]);
                let mut tag = start.tag_directives.start;
                while tag != start.tag_directives.end {
                    tags.push(
                        vm,
                        Array::from_slice(vm, &[c_text(vm, (*tag).handle.cast()), c_text(vm, (*tag).prefix.cast())]),
                    );
                    tag = tag.add(1);
                }
                let version = Array::collect(vm, version.into_iter().flatten());
                vm.call(handler, "start_document", &[version.into(), tags.into(), start.implicit.into()])
            }
            YAML_DOCUMENT_END_EVENT => vm.call(handler, "end_document", &[data.document_end.implicit.into()]),
            YAML_ALIAS_EVENT => vm.call(handler, "alias", &[c_text(vm, data.alias.anchor.cast())]),
            YAML_SCALAR_EVENT => {
                let scalar = data.scalar;
                let text = Str::from_bytes(
                    vm,
                    std::slice::from_raw_parts(scalar.value, scalar.length as usize),
                    Encoding::UTF_8,
                );
                let text = default_internal(vm).map_or(Ok(text), |internal| transcode(vm, text, internal))?;
                let (anchor, tag) = (c_text(vm, scalar.anchor.cast()), c_text(vm, scalar.tag.cast()));
                let (plain, quoted) = (scalar.plain_implicit.into(), scalar.quoted_implicit.into());
                vm.call(handler, "scalar", &[text.into(), anchor, tag, plain, quoted, (scalar.style as i32).into()])
            }
            YAML_SEQUENCE_START_EVENT => {
                let start = data.sequence_start;
                let (anchor, tag) = (c_text(vm, start.anchor.cast()), c_text(vm, start.tag.cast()));
                vm.call(handler, "start_sequence", &[anchor, tag, start.implicit.into(), (start.style as i32).into()])
            }
            YAML_MAPPING_START_EVENT => {
                let start = data.mapping_start;
                let (anchor, tag) = (c_text(vm, start.anchor.cast()), c_text(vm, start.tag.cast()));
                vm.call(handler, "start_mapping", &[anchor, tag, start.implicit.into(), (start.style as i32).into()])
            }
            YAML_SEQUENCE_END_EVENT => vm.call(handler, "end_sequence", &[]),
            YAML_MAPPING_END_EVENT => vm.call(handler, "end_mapping", &[]),
            _ => vm.call(handler, "end_stream", &[]),
        }
    }
}

#[ruby_class("Psych::Parser")]
impl Parsing {
    #[method(private)]
    fn _native_parse(vm: &Vm, this: Value, handler: Value, source: Value, path: Value) -> Result<Value> {
        let text: Str =
            vm.coerce(if vm.responds_to(source, "read", false)? { vm.call(source, "read", &[])? } else { source })?;
        let mut parser = match text.encoding() {
            Encoding::BINARY | Encoding::US_ASCII | Encoding::UTF_8 => Parser::new(text.bytes().into()),
            _ => Parser::new(transcode(vm, text, Encoding::UTF_8)?.bytes().into()),
        };
        let (mark, mut depth) = (Array::collect(vm, [0, 0, 0]), 0);
        vm.init_ivar(this, "%mark", mark);
        loop {
            let event = parser.next(vm, path)?;
            let (start, end) = (event.0.start_mark, event.0.end_mark);
            match event.0.type_ {
                YAML_SEQUENCE_START_EVENT | YAML_MAPPING_START_EVENT => depth += 1,
                YAML_SEQUENCE_END_EVENT | YAML_MAPPING_END_EVENT => depth -= 1,
                _ => {}
            }
            if depth > DEEPEST {
                let problem = vm.value(format!("collections nest more than {DEEPEST} deep"));
                return Err(syntax_error(vm, path, start, 0, problem, Value::NIL));
            }
            mark.modify(vm).copy_from_slice(&[end.index, end.line, end.column].map(|count| vm.value(count)));
            vm.call(
                handler,
                "event_location",
                &[start.line, start.column, end.line, end.column].map(|count| vm.value(count)),
            )?;
            deliver(vm, handler, &event)?;
            if event.0.type_ == YAML_STREAM_END_EVENT {
                return Ok(this);
            }
        }
    }
}
