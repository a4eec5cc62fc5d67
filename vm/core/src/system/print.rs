//! `puts`, `print`, `p` and `warn`, for any object that has `write`.

use jacinth_runtime::{
    Args, Array, Builtin, Encoding, Global, Hash, Keywords, Rest, Result, Str, Symbol, Value, Vm, ruby_class,
};

pub(super) fn define(vm: &Vm) {
    Printing::define(vm);
    Functions::define(vm);
    vm.global("$/").store(vm, Str::from_bytes(vm, b"\n", Encoding::US_ASCII).value().freeze());
    vm.alias_global("$-0", "$/");
    vm.global("$;").setter.set(Some(check_field_separator));
    ["$,", "$;", "$\\"].into_iter().for_each(|name| vm.global(name).store(vm, Value::NIL));
    vm.global("$.").store(vm, 0);
    vm.global("$<").getter.set(Some(|vm| vm.call(vm.class(Builtin::Object), "const_get", &[vm.symbol("ARGF").into()])));
    vm.global("$FILENAME").getter.set(Some(|vm| vm.call(vm.global("$<").get(vm)?, "filename", &[])));
    ["$<", "$FILENAME"].into_iter().for_each(|name| vm.global(name).setter.set(Some(Global::read_only)));
    ["$/", "$,", "$\\"].into_iter().for_each(|name| vm.global(name).setter.set(Some(check_separator)));
    vm.global("$.").setter.set(Some(|vm, _, number| Ok(vm.integer(vm.coerce(number)?))));
}

fn check_separator(vm: &Vm, name: Symbol, separator: Value) -> Result<Value> {
    let Some(text) = separator.as_str() else {
        return if separator.is_nil() {
            Ok(separator)
        } else {
            Err(vm.type_error(format!("value of {} must be String", name.text(vm))))
        };
    };
    vm.warn_in("deprecated", format!("non-nil '{}' is deprecated", name.text(vm)))?;
    let is_settled =
        separator.is_frozen() && separator.is_exactly(Builtin::String) && vm.ivar_names(separator).is_empty();
    Ok(if is_settled || !matches!(name.bytes(vm), b"$/" | b"$-0") { separator } else { text.dup(vm).value().freeze() })
}

fn check_field_separator(vm: &Vm, name: Symbol, separator: Value) -> Result<Value> {
    if separator.is_nil() {
        return Ok(separator);
    }
    let pattern =
        if vm.is_a(separator, Builtin::Regexp) { Some(separator) } else { vm.try_str(separator)?.map(Value::from) };
    let pattern =
        pattern.ok_or_else(|| vm.type_error(format!("value of {} must be String or Regexp", name.text(vm))))?;
    vm.warn_in("deprecated", format!("non-nil '{}' is deprecated", name.text(vm))).map(|()| pattern)
}

/// Adds what `puts` shows for `object` to `out`.
fn add_lines(vm: &Vm, out: Str, object: Value) -> Result<()> {
    // A Java list is shown whole, although it has `to_ary`.
    let is_single = object.as_str().is_some() || !object.is_heap() || object.as_foreign().is_some();
    let list = if is_single { None } else { vm.try_array(object)? };
    let text = match list {
        None => vm.to_s(object)?,
        Some(list) => {
            let each = || list.iter().try_for_each(|item| add_lines(vm, out, item));
            if vm.guard_recursion("puts", list.into(), Value::NIL, each)?.is_some() {
                return Ok(());
            }
            Str::new(vm, "[...]")
        }
    };
    Str::check_len(vm, out.len() + text.len() + 1)?;
    if !text.is_ascii() && text.encoding().is_ascii_compatible() {
        out.set_encoding(text.encoding());
    }
    out.append_bytes(vm, text.bytes());
    if text.bytes().last() != Some(&b'\n') {
        out.append_bytes(vm, b"\n");
    }
    Ok(())
}

fn lines(vm: &Vm, objects: Rest<'_>) -> Result<Str> {
    let out = Str::with_capacity(
        vm,
        objects.first().and_then(|first| first.as_str()).map_or(31, Str::len) + 1,
        Encoding::UTF_8,
    );
    objects.iter().try_for_each(|&object| add_lines(vm, out, object)).map(|()| out)
}

fn write(vm: &Vm, target: Value, text: impl Into<Value>) -> Result<()> {
    vm.call(target, "write", &[text.into()]).map(drop)
}

fn stdout(vm: &Vm) -> Value {
    vm.global("$stdout").value.get()
}

#[ruby_class("IO")]
impl Printing {
    #[method]
    fn puts(vm: &Vm, this: Value, objects: Rest<'_>) -> Result<()> {
        let out = if objects.is_empty() { Str::new(vm, "\n") } else { lines(vm, objects)? };
        if out.is_empty() { Ok(()) } else { write(vm, this, out) }
    }

    #[method]
    fn print(vm: &Vm, this: Value, objects: Rest<'_>) -> Result<()> {
        let (between, after) = (vm.global("$,").value.get().non_nil(), vm.global("$\\").value.get().non_nil());
        let last_line = objects.is_empty().then(|| vm.last_line());
        if between.is_some() && objects.len() > 1 {
            vm.warn_in("deprecated", "$, is set to non-nil value")?;
        }
        for (index, object) in objects.iter().copied().chain(last_line).enumerate() {
            between.filter(|_| index > 0).map_or(Ok(()), |between| write(vm, this, between))?;
            write(vm, this, vm.to_s(object)?)?;
        }
        after.map_or(Ok(()), |after| write(vm, this, after))
    }

    #[method("<<")]
    fn append(vm: &Vm, this: Value, object: Value) -> Result<Value> {
        write(vm, this, object).map(|()| this)
    }

    #[method]
    fn putc(vm: &Vm, this: Value, character: Value) -> Result<Value> {
        let text = match character.as_str() {
            Some(text) => text.substring(vm, 0..text.encoding().char_len(text.bytes())),
            None => Str::from_bytes(vm, &[vm.coerce::<i64>(character)? as u8], Encoding::BINARY),
        };
        write(vm, this, text).map(|()| character)
    }
}

#[ruby_class("Kernel")]
impl Functions {
    #[method(module_function)]
    fn puts(vm: &Vm, this: Value, objects: Rest<'_>) -> Result<Value> {
        let target = stdout(vm);
        // A replacement for `$stdout` may have no `puts` but this one.
        if target == this {
            Printing::puts(vm, target, objects).map(|()| Value::NIL)
        } else {
            vm.call(target, "puts", objects)
        }
    }

    #[method(module_function)]
    fn print(vm: &Vm, objects: Rest<'_>) -> Result<()> {
        Printing::print(vm, stdout(vm), objects)
    }

    #[method(module_function)]
    fn putc(vm: &Vm, character: Value) -> Result<Value> {
        Printing::putc(vm, stdout(vm), character)
    }

    #[method(module_function)]
    fn p(vm: &Vm, objects: Rest<'_>) -> Result<Value> {
        for &object in objects {
            let line = vm.to_s(vm.call(object, "inspect", &[])?)?.dup(vm);
            line.append_bytes(vm, b"\n");
            write(vm, stdout(vm), line)?;
        }
        Ok(if objects.len() > 1 { Array::from_slice(vm, objects).into() } else { objects.first().copied().into() })
    }

    #[method(module_function)]
    fn warn(vm: &Vm, this: Value, objects: Rest<'_>, keywords: Keywords) -> Result<()> {
        let [level, category] = keywords.only(vm, ["uplevel", "category"])?.map(|value| value.and_then(Value::non_nil));
        let (text, warning) = (lines(vm, objects)?, vm.class(Builtin::Warning).value());
        let category = category.map(|given| vm.convert(given, "Symbol", "to_sym", Value::as_symbol)).transpose()?;
        if let Some(name) = category.map(|name| name.text(vm)) {
            let switch =
                vm.warning_category(&name).ok_or_else(|| vm.argument_error(format!("unknown category: {name}")))?;
            if !switch.get() {
                return Ok(());
            }
        }
        if text.is_empty() || vm.global("$VERBOSE").get(vm)?.is_nil() {
            return Ok(());
        }
        if let Some(level) = level {
            let level = usize::try_from(vm.coerce::<i64>(level)?)
                .map_err(|_| vm.argument_error("negative level for uplevel option"))?;
            let place = vm.places().filter_map(|place| place.position()).nth(level);
            let place = place.map(|(path, line)| format!("{path}:{line}: ")).unwrap_or_default();
            text.splice(vm, 0..0, format!("{place}warning: ").as_bytes());
        }
        let hook = vm.find_method(vm.class_of(warning), "warn").filter(|_| this != warning);
        match hook {
            None => write(vm, vm.global("$stderr").value.get(), text),
            Some(hook) if hook.arity() == 1 => vm.invoke(hook, warning, &Args::new(&[text.into()])).map(drop),
            Some(hook) => {
                let options = Hash::from_pairs(vm, &[vm.symbol("category").into(), category.into()])?;
                vm.invoke(hook, warning, &Args::new(&[text.into(), options.into()]).with_keywords(true)).map(drop)
            }
        }
    }
}
