//! Escaping for HTML and URLs: the native halves of `cgi/escape` and `erb/escape`.

use jacinth_core::objects::require;
use jacinth_runtime::{Builtin, Result, Str, Value, Vm, ruby_class};

pub(crate) fn define_cgi(vm: &Vm) -> Result<()> {
    if !vm.call(vm.class(Builtin::Object), "const_defined?", &[vm.value("CGI::EscapeExt")])?.is_truthy() {
        require(vm, "cgi/escape".as_ref())?;
    }
    Cgi::define(vm);
    let (escape, native) = (vm.module_at("CGI::Escape"), vm.module_at("CGI::EscapeExt"));
    escape.prepend(vm, native);
    vm.singleton_class(vm.module_at("CGI"))?.include(vm, native);
    Ok(())
}

pub(crate) fn define_erb(vm: &Vm) -> Result<()> {
    if vm.class(Builtin::Object).own_constant(vm.symbol("ERB")).is_none_or(|known| known.value.defined().is_none()) {
        vm.define_class("ERB", Builtin::Object);
    }
    vm.define_module("ERB::Escape");
    Erb::define(vm);
    Ok(())
}

/// A copy of `text`, in which `replace` has written in place of each byte that is not `plain`. `None` if none is.
#[inline(always)]
fn rewrite(vm: &Vm, text: Str, plain: impl Fn(u8) -> bool, replace: impl Fn(u8, &mut Vec<u8>)) -> Result<Option<Str>> {
    let Some(first) = text.bytes().iter().position(|&byte| !plain(byte)) else { return Ok(None) };
    let mut out = Vec::with_capacity(text.len() + text.len() / 2 + 16);
    out.extend(&text.bytes()[..first]);
    text.bytes()[first..].iter().for_each(|&byte| if plain(byte) { out.push(byte) } else { replace(byte, &mut out) });
    Str::check_len(vm, out.len()).map(|()| Some(Str::from_bytes(vm, &out, text.encoding())))
}

fn escape_html(vm: &Vm, text: Str) -> Result<Option<Str>> {
    rewrite(
        vm,
        text,
        |byte| !matches!(byte, b'&' | b'<' | b'>' | b'"' | b'\''),
        |byte, out| match byte {
            b'&' => out.extend(b"&amp;"),
            b'<' => out.extend(b"&lt;"),
            b'>' => out.extend(b"&gt;"),
            b'"' => out.extend(b"&quot;"),
            _ => out.extend(b"&#39;"),
        },
    )
}

fn escape_url(vm: &Vm, text: Str, is_form: bool) -> Result<Option<Str>> {
    let hex = |half: u8| b"0123456789ABCDEF"[usize::from(half)];
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~".contains(&byte);
    rewrite(vm, text, is_plain, |byte, out| match byte {
        b' ' if is_form => out.push(b'+'),
        _ => out.extend([b'%', hex(byte >> 4), hex(byte & 15)]),
    })
}

/// Text in an encoding such as UTF-16 is left to the Ruby half.
fn escape_or_defer(
    vm: &Vm,
    this: Value,
    name: &'static str,
    text: Str,
    escape: impl Fn() -> Result<Option<Str>>,
) -> Result<Value> {
    let general = || vm.module_at("CGI::Escape").own_method(vm.symbol(name));
    match (!text.encoding().is_ascii_compatible()).then(general).flatten() {
        Some(general) => vm.invoke(general, this, &jacinth_runtime::Args::new(&[text.into()])),
        None => Ok(escape()?.unwrap_or_else(|| text.dup(vm)).into()),
    }
}

#[ruby_class("CGI::EscapeExt")]
impl Cgi {
    #[method("escapeHTML", alias = "escape_html", alias = "h")]
    fn escape_html(vm: &Vm, this: Value, text: Str) -> Result<Value> {
        escape_or_defer(vm, this, "escapeHTML", text, || escape_html(vm, text))
    }

    #[method]
    fn escape(vm: &Vm, this: Value, text: Str) -> Result<Value> {
        escape_or_defer(vm, this, "escape", text, || escape_url(vm, text, true))
    }

    #[method("escapeURIComponent", alias = "escape_uri_component")]
    fn escape_component(vm: &Vm, this: Value, text: Str) -> Result<Value> {
        escape_or_defer(vm, this, "escapeURIComponent", text, || escape_url(vm, text, false))
    }
}

#[ruby_class("ERB::Escape")]
impl Erb {
    #[method(module_function)]
    fn html_escape(vm: &Vm, object: Value) -> Result<Value> {
        let text = vm.to_s(object)?;
        if text.encoding().is_ascii_compatible() {
            return Ok(escape_html(vm, text)?.unwrap_or(text).into());
        }
        require(vm, "cgi/escape".as_ref())?;
        vm.call(vm.module_at("CGI"), "escapeHTML", &[text.into()])
    }
}
