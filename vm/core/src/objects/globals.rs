//! Listing and tracing global variables, and the switches of Warning.

use super::hidden_list;
use jacinth_runtime::{Array, Block, Builtin, Result, Symbol, Value, Vm, WARNING_CATEGORIES, ruby_class};
use std::cell::Cell;

pub(super) fn define(vm: &Vm) {
    Globals::define(vm);
    Categories::define(vm);
    let obsolete = vm.global("$=");
    obsolete
        .getter
        .set(Some(|vm| vm.warn_in("deprecated", "variable $= is no longer effective").map(|()| false.into())));
    obsolete.setter.set(Some(|vm, _, _| {
        vm.warn_in("deprecated", "variable $= is no longer effective; ignored").map(|()| false.into())
    }));
}

/// Names and commands, which alternate.
fn traces(vm: &Vm) -> Array {
    hidden_list(vm, vm.class(Builtin::Kernel).into(), "%traces")
}

fn run_traces(vm: &Vm, name: Symbol, value: Value) -> Result<Value> {
    let run = |command: Value| match command.as_str() {
        Some(source) => vm.run_source(source.bytes(), &jacinth_runtime::CompileOptions::default()),
        None => vm.call(command, "call", &[value]),
    };
    let all = traces(vm).dup(vm);
    let mut own = all.as_slice().rchunks(2).filter(|trace| trace[0] == name.into());
    vm.guard_recursion("trace_var", name.into(), Value::NIL, || own.try_for_each(|trace| run(trace[1]).map(drop)))?;
    Ok(value)
}

#[ruby_class("Kernel")]
impl Globals {
    #[method(module_function)]
    fn global_variables(vm: &Vm) -> Array {
        let groups = (1..=9).map(|number| vm.intern(&format!("${number}")));
        Array::collect(vm, vm.global_names().into_iter().chain(groups))
    }

    #[method(module_function)]
    fn trace_var(vm: &Vm, name: Symbol, command: Option<Value>, block: Block) -> Result<Option<Array>> {
        let command = command.or(block.map(Value::from));
        match command.ok_or_else(|| vm.argument_error("tried to create Proc object without a block"))? {
            Value::NIL => Globals::untrace_var(vm, name, None).map(Some),
            command => {
                traces(vm).extend(vm, &[name.into(), command]);
                vm.global(name).observer.set(Some(run_traces));
                vm.global(name).assumption.changed(vm);
                Ok(None)
            }
        }
    }

    #[method(module_function)]
    fn untrace_var(vm: &Vm, name: Symbol, command: Option<Value>) -> Result<Array> {
        if !vm.global_names().contains(&name) {
            return Err(vm.name_error(format!("undefined global variable {}", name.text(vm)), name, Value::NIL));
        }
        let (all, removed) = (traces(vm), Array::new(vm));
        for start in (0..all.len()).step_by(2).rev() {
            let (traced, known) = (all.as_slice()[start], all.as_slice()[start + 1]);
            if traced == name.into() && command.and_then(Value::non_nil).is_none_or(|command| command == known) {
                removed.push(vm, known);
                all.splice(vm, start..start + 2, &[]);
            }
        }
        Ok(removed)
    }
}

fn switch(vm: &Vm, category: Value) -> Result<&Cell<bool>> {
    let name = category.as_symbol().ok_or_else(|| vm.wrong_type(category, "Symbol"))?.text(vm);
    vm.warning_category(&name).ok_or_else(|| vm.argument_error(format!("unknown category: {name}")))
}

#[ruby_class("Warning")]
impl Categories {
    #[method(singleton)]
    fn categories(vm: &Vm) -> Array {
        Array::collect(vm, WARNING_CATEGORIES.map(|name| vm.symbol(name)))
    }

    #[method("[]", singleton)]
    fn is_enabled(vm: &Vm, category: Value) -> Result<bool> {
        switch(vm, category).map(Cell::get)
    }

    #[method("[]=", singleton)]
    fn enable(vm: &Vm, category: Value, enabled: bool) -> Result<()> {
        switch(vm, category).map(|switch| switch.set(enabled))
    }
}
