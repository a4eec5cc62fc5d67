//! Guesses at what a misspelt method, constant or key was meant to be.

use jacinth_runtime::{Builtin, Hash, Module, Result, Symbol, Value, Visibility, Vm};

const MOST: usize = 3;

fn method_names(vm: &Vm, receiver: Value, include_private: bool) -> Vec<Symbol> {
    let methods =
        vm.class_of(receiver).ancestors(vm).iter().flat_map(|module| module.own_methods()).collect::<Vec<_>>();
    let found = methods.into_iter().filter_map(|method| vm.find_method(vm.class_of(receiver), method.name));
    found
        .filter(|method| include_private || method.visibility == Visibility::Public)
        .map(|method| method.name)
        .collect()
}

/// The names in reach that are a typing slip away from the one that `error` complains of, the nearest first.
pub(super) fn near_names(vm: &Vm, error: Value) -> Result<Vec<String>> {
    let Some(receiver) = vm.ivar_if_set(error, "%receiver") else { return Ok(Vec::new()) };
    let texts = |names: Vec<Symbol>| names.into_iter().map(|name| name.text(vm).into_owned()).collect::<Vec<_>>();
    let (wrong, mut known) = match (vm.ivar(error, "%name").as_symbol(), vm.ivar_if_set(error, "%key")) {
        (Some(name), _) if super::is_constant(name.bytes(vm)) && !vm.is_a(error, Builtin::NoMethodError) => {
            let scopes = receiver.as_module().into_iter().chain([vm.class(Builtin::Object)]);
            (name.text(vm).into_owned(), texts(scopes.flat_map(Module::constant_names).collect()))
        }
        (Some(name), _) => {
            let is_bare = !vm.is_a(error, Builtin::NoMethodError) || receiver == vm.main();
            (name.text(vm).into_owned(), texts(method_names(vm, receiver, is_bare)))
        }
        (_, Some(key)) => {
            let is_name = |key: &Value| key.as_symbol().is_some() || key.as_str().is_some();
            let keys = receiver.as_hash().into_iter().flat_map(Hash::iter).map(|(key, _)| key).filter(is_name);
            (vm.inspect(key)?, keys.map(|key| vm.inspect(key)).collect::<Result<_>>()?)
        }
        _ => return Ok(Vec::new()),
    };
    let distance = |name: &String| strsim::osa_distance(&name.to_lowercase(), &wrong.to_lowercase());
    let limit = (wrong.chars().count() + 1) / 4;
    known.retain(|name| {
        *name != wrong
            && !name.starts_with("__")
            && name.len().abs_diff(wrong.len()) <= limit
            && wrong.len() < 80
            && distance(name) <= limit
    });
    known.sort_by_cached_key(|name| (distance(name), name.clone()));
    known.dedup();
    known.truncate(MOST);
    Ok(known)
}
