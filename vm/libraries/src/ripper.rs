//! What Prism makes of a source, from which core Ruby derives Ripper's events.

use crate::support::{binary, c_text};
use jacinth_runtime::{Array, Result, Str, Value, Vm, ruby_class};
use ruby_prism_sys as prism;
use std::ffi::{CStr, c_char, c_int, c_void};

pub(crate) fn define(vm: &Vm) -> Result<()> {
    Parsing::define(vm);
    run_ruby!(vm, "ripper/ripper")?;
    run_ruby!(vm, "ripper/tokens")?;
    run_ruby!(vm, "ripper/walker")?;
    run_ruby!(vm, "ripper/literals")?;
    run_ruby!(vm, "ripper/calls")?;
    run_ruby!(vm, "ripper/control")?;
    run_ruby!(vm, "ripper/definitions")
}

/// `pm_token_t`
#[repr(C)]
struct RawToken {
    kind: c_int,
    start: *const u8,
    end: *const u8,
}

type Parser = prism::pm_parser_t;
type OnToken = unsafe extern "C" fn(*mut Parser, *mut RawToken, *mut c_void);

// Prism's public functions that its bindings leave out.
unsafe extern "C" {
    fn pm_parser_lex_callback_set(parser: *mut Parser, callback: OnToken, data: *mut c_void);
    fn pm_parser_lex_state(parser: *const Parser) -> c_int;
    fn pm_token_type(kind: c_int) -> *const c_char;
    fn pm_buffer_new() -> *mut c_void;
    fn pm_buffer_free(buffer: *mut c_void);
    fn pm_buffer_value(buffer: *const c_void) -> *const u8;
    fn pm_buffer_length(buffer: *const c_void) -> usize;
    fn pm_dump_json(buffer: *mut c_void, parser: *const Parser, node: *const prism::pm_node_t);
}

#[derive(Default)]
struct Parsed {
    /// Each token's kind, the addresses of its start and end, and the lexer's state after it.
    tokens: Vec<(c_int, usize, usize, c_int)>,
    errors: Vec<(String, u32, u32)>,
    /// As JSON, where there are no errors.
    tree: Option<String>,
}

unsafe extern "C" fn note_token(parser: *mut Parser, token: *mut RawToken, parsed: *mut c_void) {
    // SAFETY: Prism passes itself, a token, and what `parse` gave it.
    unsafe {
        let RawToken { kind, start, end } = *token;
        (*parsed.cast::<Parsed>()).tokens.push((kind, start.addr(), end.addr(), pm_parser_lex_state(parser)));
    }
}

fn parse(source: &[u8]) -> Parsed {
    let mut parsed = Parsed::default();
    // SAFETY: the source outlives the parser, whose tree and errors are read before it and its arena are freed.
    unsafe {
        let (arena, options) = (prism::pm_arena_new(), prism::pm_options_new());
        prism::pm_options_partial_script_set(options, true);
        let parser = prism::pm_parser_new(arena, source.as_ptr(), source.len(), options);
        pm_parser_lex_callback_set(parser, note_token, (&raw mut parsed).cast());
        let root = prism::pm_parse(parser);
        let mut error = prism::pm_parser_errors_first(parser);
        while !error.is_null() {
            let place = prism::pm_diagnostic_location(error);
            let message = CStr::from_ptr(prism::pm_diagnostic_message(error)).to_string_lossy();
            parsed.errors.push((message.into(), place.start, place.length));
            error = prism::pm_diagnostic_next(error);
        }
        if parsed.errors.is_empty() {
            let buffer = pm_buffer_new();
            pm_dump_json(buffer, parser, root);
            let text =
                String::from_utf8_lossy(std::slice::from_raw_parts(pm_buffer_value(buffer), pm_buffer_length(buffer)));
            // Prism writes a float that is too large as C does.
            parsed.tree =
                Some(text.replace("\"value\":inf", "\"value\":null").replace("\"value\":-inf", "\"value\":null"));
            pm_buffer_free(buffer);
        }
        prism::pm_parser_free(parser);
        prism::pm_options_free(options);
        prism::pm_arena_free(arena);
    }
    parsed
}

#[ruby_class("Primitive")]
impl Parsing {
    /// The tokens (kind, start, end, state), the errors (message, start, end), and the tree if there are none.
    #[method(hidden)]
    fn prism_parse(vm: &Vm, source: Str) -> Result<Array> {
        let source = source.bytes().to_vec();
        let (base, parsed) = (source.as_ptr().addr(), vm.blocking(|| parse(&source)));
        let tokens = parsed.tokens.iter().map(|&(kind, start, end, state)| {
            // SAFETY: the name of a kind that Prism gave is a static C string.
            let name = unsafe { c_text(vm, pm_token_type(kind)) };
            Array::from_slice(vm, &[name, vm.value(start - base), vm.value(end - base), state.into()])
        });
        let errors = parsed.errors.iter().map(|(message, start, len)| {
            Array::from_slice(vm, &[vm.value(&**message), vm.value(*start), vm.value(start + len)])
        });
        let tree =
            parsed.tree.as_ref().map_or(Ok(Value::NIL), |text| crate::json::read(vm, binary(vm, text.as_bytes())))?;
        Ok(Array::from_slice(vm, &[Array::collect(vm, tokens).into(), Array::collect(vm, errors).into(), tree]))
    }
}
