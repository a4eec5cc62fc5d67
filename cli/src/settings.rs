//! What the options change in a runtime before the script runs.

use crate::options::Options;
use jacinth_core::objects;
use jacinth_runtime::{Builtin, Encoding, Global, Result, Str, Value, Vm};
use std::os::unix::ffi::OsStrExt;

fn string(vm: &Vm, bytes: &[u8]) -> Value {
    Str::from_bytes(vm, bytes, Encoding::UTF_8).into()
}

fn set_warnings(vm: &Vm, options: &Options) {
    vm.global("$VERBOSE").store(vm, options.verbose);
    vm.global("$DEBUG").store(vm, options.debug);
    let implied = (options.verbose == Some(true)).then(|| ("deprecated".into(), true));
    for (category, on) in implied.iter().chain(&options.warning_categories) {
        match vm.warning_category(category) {
            Some(switch) => switch.set(*on),
            None => eprintln!("jacinth: warning: unknown warning category: '{category}'"),
        }
    }
    options.backtrace_limit.inspect(|&limit| objects::set_backtrace_limit(vm, limit));
}

fn set_line_handling(vm: &Vm, options: &Options) -> Result<()> {
    let switches = options.switches;
    for (name, on) in [("$-a", switches.split), ("$-l", switches.chomp), ("$-p", switches.print)] {
        vm.global(name).store(vm, on);
        vm.global(name).setter.set(Some(Global::read_only));
    }
    if let Some(separator) = &options.line_separator {
        vm.global("$/").store(vm, separator.as_ref().map(|bytes| string(vm, bytes).freeze()));
    }
    for (name, bytes) in [("$\\", &options.print_terminator), ("$-i", &options.backup_suffix)] {
        bytes.iter().for_each(|bytes| vm.global(name).store(vm, string(vm, bytes)));
    }
    if let Some(pattern) = &options.field_separator {
        vm.global("$;").store(vm, vm.call(vm.class(Builtin::Regexp), "new", &[string(vm, pattern)])?);
    }
    if switches.each_line {
        objects::define_line_editing(vm);
    }
    Ok(())
}

/// `-s`: gives the arguments that are left.
fn set_script_switches<'a>(vm: &Vm, mut arguments: &'a [&'a [u8]]) -> &'a [&'a [u8]] {
    while let [[b'-', switch @ ..], rest @ ..] = arguments
        && !switch.is_empty()
    {
        arguments = rest;
        if switch == b"-" {
            break;
        }
        let mut parts = switch.splitn(2, |&byte| byte == b'=');
        let name = format!("${}", String::from_utf8_lossy(parts.next().unwrap_or_default()).replace('-', "_"));
        vm.global(vm.intern(&name)).store(vm, parts.next().map_or(Value::TRUE, |value| string(vm, value)));
    }
    arguments
}

pub fn apply(vm: &Vm, options: &Options, script_name: &[u8]) -> Result<()> {
    let arguments: Vec<_> = options.arguments.iter().map(|argument| argument.as_bytes()).collect();
    let arguments = if options.script_switches { set_script_switches(vm, &arguments) } else { &arguments };
    objects::set_script(vm, script_name, arguments.iter().copied());
    options.load_path.iter().for_each(|directory| objects::add_load_path(vm, directory));
    for (name, is_off) in
        [("Gem", options.without_gems), ("DidYouMean", options.without_gems || options.without_suggestions)]
    {
        if is_off {
            vm.class(Builtin::Object).put_constant(vm, vm.symbol(name), None);
        }
    }
    if options.frozen_strings {
        vm.freeze_string_literals();
    }
    for (setter, name) in
        [("default_external=", &options.external_encoding), ("default_internal=", &options.internal_encoding)]
    {
        if let Some(name) = name {
            vm.call(vm.class(Builtin::Encoding), setter, &[string(vm, name.as_bytes())])?;
        }
    }
    set_warnings(vm, options);
    set_line_handling(vm, options)
}
