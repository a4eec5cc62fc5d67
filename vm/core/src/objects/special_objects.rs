//! nil, true, false, and the top-level object.

use super::method_table::{Definitions, set_visibility};
use super::plain_str;
use jacinth_runtime::bytecode::BodyKind;
use jacinth_runtime::{Block, Builtin, Rest, Result, Str, Symbol, Value, Visibility, Vm, ruby_class};

pub(super) fn define(vm: &Vm) {
    for (class, text) in [(Builtin::NilClass, ""), (Builtin::TrueClass, "true"), (Builtin::FalseClass, "false")] {
        vm.init_ivar(vm.class(class), "%text", plain_str(vm, text).value().freeze());
        vm.class(class).define_natives(vm, Constants::METHODS);
    }
    Nil::define(vm);
    let same = [(Builtin::TrueClass, "inspect", "to_s"), (Builtin::FalseClass, "inspect", "to_s")];
    for (class, name, original) in
        same.into_iter().chain([(Builtin::FalseClass, "^", "|"), (Builtin::NilClass, "^", "|")])
    {
        let body = vm.find_method(vm.class(class), original).map(|method| method.body.clone());
        body.into_iter().for_each(|body| _ = vm.class(class).add_method(vm, name, Visibility::Public, body));
    }
    vm.singleton_class(vm.main()).into_iter().for_each(|singleton| singleton.define_natives(vm, Main::METHODS));
}

#[ruby_class("NilClass")]
impl Constants {
    #[method]
    fn to_s(vm: &Vm, this: Value) -> Value {
        vm.ivar(vm.class_of(this), "%text")
    }

    #[method("&")]
    fn and(this: bool, other: bool) -> bool {
        this && other
    }

    #[method("|")]
    fn or(this: bool, other: bool) -> bool {
        this || other
    }

    #[method("^")]
    fn xor(this: bool, other: bool) -> bool {
        this != other
    }

    #[method("===", intrinsic = Identical)]
    fn case_equal(this: Value, other: Value) -> bool {
        this == other
    }
}

#[ruby_class("NilClass")]
impl Nil {
    #[method("nil?", intrinsic = IsNil)]
    fn is_nil() -> bool {
        true
    }

    #[method]
    fn inspect(vm: &Vm) -> Str {
        plain_str(vm, "nil")
    }

    #[method("=~")]
    fn matches(_other: Value) {}
}

#[ruby_class("Object")]
impl Main {
    #[method(alias = "inspect")]
    fn to_s() -> &'static str {
        "main"
    }

    #[method(private)]
    fn include(vm: &Vm, modules: Rest<'_>) -> Result<Value> {
        // A file that `load` has wrapped has a module of its own for this.
        let wrapper = vm.caller().filter(|caller| caller.code.body().kind == BodyKind::File);
        vm.call(wrapper.map_or(vm.class(Builtin::Object), |file| file.scope.lexical_module()), "include", modules)
    }

    #[method(private)]
    fn using(vm: &Vm, this: Value, module: Value) -> Result<Value> {
        if vm.caller().is_some_and(|caller| caller.code.body().kind == BodyKind::Class) {
            return Err(vm.runtime_error("main.using is permitted only at toplevel"));
        }
        super::refinement::using(vm, module, "main.").map(|()| this)
    }

    #[method(private)]
    fn public(vm: &Vm, names: Rest<'_>) -> Result<Value> {
        set_visibility(vm, vm.class(Builtin::Object), names, Visibility::Public)
    }

    #[method(private)]
    fn private(vm: &Vm, names: Rest<'_>) -> Result<Value> {
        set_visibility(vm, vm.class(Builtin::Object), names, Visibility::Private)
    }

    #[method(private)]
    fn define_method(vm: &Vm, name: Symbol, body: Option<Value>, block: Block) -> Result<Symbol> {
        super::method_table::define_from(vm, vm.class(Builtin::Object), name, Visibility::Public, body, block)
    }

    #[method(private)]
    fn ruby2_keywords(vm: &Vm, names: Rest<'_>) -> Result<()> {
        Definitions::ruby2_keywords(vm, vm.class(Builtin::Object), names)
    }
}
