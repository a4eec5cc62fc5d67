//! The text that reports an exception. It asks the exception through method calls, so a foreign one can answer too.

use jacinth_runtime::{Args, Array, Builtin, Hash, Result, Value, Vm};
use std::io::Write;

#[derive(Clone, Copy, Default)]
pub(super) struct Style {
    pub highlight: bool,
    pub innermost_last: bool,
    /// Lists the names that a misspelt one may stand for.
    pub suggests: bool,
    /// Passed on to `detailed_message`.
    pub options: Option<Hash>,
}

const BOLD: &str = "\x1b[1m";
const UNDERLINED: &str = "\x1b[1;4m";
const PLAIN: &str = "\x1b[m";
/// How many of its first and last levels the report of a stack overflow shows.
const OVERFLOW_LEVELS: (usize, usize) = (8, 4);

pub(super) fn goes_to_terminal(vm: &Vm) -> Result<bool> {
    Ok(vm.try_call(vm.global("$stderr").get(vm)?, "tty?", &[])?.is_some_and(Value::is_truthy))
}

pub(super) fn detailed_message(vm: &Vm, error: Value, highlight: bool) -> Result<String> {
    let message = vm.try_call(error, "message", &[])?.and_then(Value::non_nil).map(|text| vm.to_s(text)).transpose()?;
    let (message, class) = (message.map(|text| text.text()).unwrap_or_default(), vm.real_class_of(error));
    let (bold, underlined, plain) = if highlight { (BOLD, UNDERLINED, PLAIN) } else { ("", "", "") };
    if message.is_empty() {
        let is_bare = class == vm.class(Builtin::RuntimeError);
        return Ok(format!(
            "{underlined}{}{plain}",
            if is_bare { "unhandled exception".into() } else { class.display_name(vm) }
        ));
    }
    let mut lines = message.split('\n');
    let mut text = format!("{bold}{}", lines.next().unwrap_or_default());
    text.extend(class.permanent_name().map(|name| format!(" ({underlined}{name}{plain}{bold})")));
    text += plain;
    text.extend(lines.map(|line| if line.is_empty() { "\n".into() } else { format!("\n{bold}{line}{plain}") }));
    Ok(text)
}

fn headline(vm: &Vm, error: Value, style: Style) -> Result<String> {
    if !vm.responds_to(error, "detailed_message", false)? {
        return detailed_message(vm, error, style.highlight);
    }
    let options = style.options.map_or_else(|| Hash::new(vm), |options| options.dup(vm));
    options.insert(vm, vm.symbol("highlight"), style.highlight)?;
    let text = vm.send(error, vm.symbol("detailed_message"), &Args::new(&[options.into()]).with_keywords(true))?;
    let (underlined, plain) = if style.highlight { (UNDERLINED, PLAIN) } else { ("", "") };
    let class = || format!("{underlined}{}{plain}", vm.class_name_of(error));
    Ok(vm.try_str(text)?.map_or_else(class, |text| text.text().into()))
}

fn section(vm: &Vm, error: Value, style: Style) -> Result<Vec<String>> {
    let backtrace = vm.try_call(error, "backtrace", &[])?.and_then(Value::as_array).unwrap_or_else(|| Array::new(vm));
    let levels = backtrace.iter().map(|level| Ok(vm.to_s(level)?.text().into())).collect::<Result<Vec<String>>>()?;
    let place = match levels.first() {
        Some(level) => level.clone(),
        None => match vm.backtrace(0, 1).locations(vm).first() {
            Some(caller) => caller.to_string(),
            None => vm.to_s(vm.global("$0").get(vm)?)?.text().into(),
        },
    };
    let mut headline = format!("{place}: {}", headline(vm, error, style)?);
    if style.suggests && !headline.contains("Did you mean?") {
        let names = super::suggestions::near_names(vm, error)?;
        headline.extend((!names.is_empty()).then(|| format!("\nDid you mean?  {}", names.join("\n               "))));
    }
    let mut lines = vec![headline];
    let width = levels.len().to_string().len();
    lines.extend(levels.iter().enumerate().skip(1).map(|(index, level)| match style.innermost_last {
        true => format!("\t{index:>width$}: from {level}"),
        false => format!("\tfrom {level}"),
    }));
    let (head, tail) = OVERFLOW_LEVELS;
    let omitted = match super::backtrace::limit(vm) {
        Some(limit) if lines.len() > limit + 2 => limit + 1..lines.len(),
        _ if vm.is_a(error, Builtin::SystemStackError) && lines.len() > head + tail + 6 => head + 1..lines.len() - tail,
        _ => 0..0,
    };
    if !omitted.is_empty() {
        lines.splice(omitted.clone(), [format!("\t ... {} levels...", omitted.len())]);
    }
    Ok(lines)
}

pub(super) fn full_message(vm: &Vm, error: Value, style: Style) -> Result<String> {
    let (shown, mut lines, mut next) = (Array::new(vm), Vec::new(), Some(error));
    while let Some(error) = next.filter(|error| !shown.as_slice().contains(error)) {
        shown.push(vm, error);
        lines.extend(section(vm, error, style)?);
        next = vm.try_call(error, "cause", &[])?.and_then(Value::non_nil);
    }
    if style.innermost_last {
        let (bold, plain) = if style.highlight { (BOLD, PLAIN) } else { ("", "") };
        lines.push(format!("{bold}Traceback{plain} (most recent call last):"));
        lines.reverse();
    }
    Ok(lines.into_iter().map(end_line).collect())
}

fn end_line(text: String) -> String {
    if text.ends_with('\n') { text } else { text + "\n" }
}

/// Writes to `$stderr`, or to the process's own if that fails.
pub(super) fn complain(vm: &Vm, text: &str) {
    if let Err(unwind) = vm.global("$stderr").get(vm).and_then(|stream| vm.call(stream, "write", &[vm.value(text)])) {
        vm.take_thrown(unwind);
        // There is nowhere left to report a failure.
        let _ = std::io::stderr().write_all(text.as_bytes());
    }
}

/// Prints an exception that nothing has rescued, after `preface`.
pub fn report_error(vm: &Vm, preface: &str, error: Value) {
    let text = goes_to_terminal(vm)
        .and_then(|highlight| full_message(vm, error, Style { highlight, suggests: true, ..<_>::default() }));
    let text = text.unwrap_or_else(|unwind| {
        vm.take_thrown(unwind);
        let message = vm.ivar(error, "%message").as_str().map(|text| text.text()).unwrap_or_default();
        format!("jacinth: {message} ({})", vm.class_name_of(error))
    });
    complain(vm, &format!("{preface}{}", end_line(text)));
}
