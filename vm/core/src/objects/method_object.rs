//! Method and UnboundMethod.

use super::closure;
use jacinth_runtime::{
    Args, Array, Builtin, Data, Method, MethodBody, MethodData, Missing, Module, Proc, ProcBody, Result, Symbol, Trace,
    Tracer, Unwind, Value, Visibility, Vm, ruby_class,
};
use std::rc::Rc;

pub(super) fn define(vm: &Vm) {
    [Builtin::Method, Builtin::UnboundMethod]
        .iter()
        .for_each(|&class| vm.class(class).define_natives(vm, Both::METHODS));
    Bound::define(vm);
    Unbound::define(vm);
    OfObjects::define(vm);
    OfModules::define(vm);
}

#[derive(Clone, Copy)]
struct MethodObject {
    method: Method,
    /// Where the search began.
    class: Module,
    receiver: Option<Value>,
}

impl Trace for MethodObject {
    const NAME: &'static str = "method";
    const MUTABLE: bool = false;

    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark_all(&[self.method.into(), self.class.into(), Value::from(self.receiver)]);
    }
}

type Handle = Data<MethodObject>;

impl MethodObject {
    fn into_object(self, vm: &Vm) -> Handle {
        Data::new(vm, vm.class(if self.receiver.is_some() { Builtin::Method } else { Builtin::UnboundMethod }), self)
    }

    fn call(&self, vm: &Vm, args: &Args<'_>) -> Result<Value> {
        vm.invoke(self.method, self.receiver.into(), args)
    }

    fn bind(self, vm: &Vm, receiver: Value) -> Result<MethodObject> {
        let owner = self.method.owner;
        if owner.is_class() && !vm.is_a(receiver, owner) {
            return Err(vm.type_error(match owner.attached() {
                Some(_) => "singleton method called for a different object".into(),
                None => format!("bind argument must be an instance of {}", owner.display_name(vm)),
            }));
        }
        Ok(MethodObject { receiver: Some(receiver), class: vm.class_of(receiver), ..self })
    }
}

/// The method that a Method or UnboundMethod stands for.
pub(super) fn definition(object: Value) -> Option<Method> {
    object.as_data::<MethodObject>().map(|object| object.method)
}

/// The receiver of a Method.
pub(super) fn receiver(object: Value) -> Option<Value> {
    object.as_data::<MethodObject>()?.receiver
}

/// The method that `Method#to_proc` made this from.
pub(super) fn behind(block: Proc) -> Option<Method> {
    if let ProcBody::Native(native) = block.body() { definition(native.state) } else { None }
}

pub(super) fn copy(vm: &Vm, object: Value) -> Option<Value> {
    object.as_data::<MethodObject>().map(|object| object.into_object(vm).into())
}

/// Core Ruby shows as native methods do.
fn arity(method: Method) -> i64 {
    if method.is_builtin() { method.arity().max(-1) } else { method.arity() }
}

pub(super) fn parameters(vm: &Vm, method: Method) -> Array {
    match method.code().filter(|_| !method.is_builtin()) {
        Some(code) => closure::parameters(vm, code, true),
        None => closure::unnamed_parameters(vm, arity(method)),
    }
}

/// What aliases of one method have in common.
fn identity(method: Method) -> [usize; 2] {
    match (&method.body, method.code()) {
        (MethodBody::Proc(block), Some(code)) => [std::ptr::from_ref(code.body()).addr(), block.env().bits() as usize],
        (_, Some(code)) => [std::ptr::from_ref(code.body()).addr(), 0],
        (MethodBody::Native(native), _) => [native.function as usize, 0],
        (MethodBody::Reader(cache), _) => [1, Value::from(cache.name).bits() as usize],
        (MethodBody::Writer(cache), _) => [2, Value::from(cache.name).bits() as usize],
        (MethodBody::Closure { state, .. }, _) if state.as_symbol().is_some() => [3, state.bits() as usize],
        (MethodBody::Closure { function, state, .. }, _) => [Rc::as_ptr(function).addr(), state.bits() as usize],
        (MethodBody::Proc(block), _) => [4, block.value().bits() as usize],
        (MethodBody::Linked(linked), _) => [5, linked.value().bits() as usize],
        (MethodBody::Ruby(_) | MethodBody::Undefined, _) => [0, 0],
    }
}

/// Whether this is one of the names that a native method declares.
pub(super) fn is_own_alias(vm: &Vm, method: Method) -> bool {
    matches!(method.body, MethodBody::Native(native) if native.aliases.contains(&&*method.name.text(vm)))
}

fn describe_parameter(vm: &Vm, parameter: Value) -> String {
    let part = |index| parameter.as_array()?.get(index)?.as_symbol().map(|part| part.text(vm));
    let name = part(1).unwrap_or_default();
    let bare = name.trim_start_matches(['*', '&']);
    match &*part(0).unwrap_or_default() {
        "req" if name.is_empty() => "_".into(),
        "opt" => format!("{name}=..."),
        "rest" => format!("*{bare}"),
        "keyreq" => format!("{name}:"),
        "key" => format!("{name}: ..."),
        "keyrest" => format!("**{bare}"),
        "nokey" => "**nil".into(),
        "block" => format!("&{bare}"),
        _ => name.into(),
    }
}

#[ruby_class("Method")]
impl Both {
    #[method]
    fn name(this: Handle) -> Symbol {
        this.method.name
    }

    #[method]
    fn original_name(vm: &Vm, this: Handle) -> Symbol {
        if is_own_alias(vm, this.method) { this.method.name } else { this.method.original_name }
    }

    #[method]
    fn owner(this: Handle) -> Module {
        this.method.owner
    }

    #[method]
    fn arity(this: Handle) -> i64 {
        arity(this.method)
    }

    #[method]
    fn parameters(vm: &Vm, this: Handle) -> Array {
        parameters(vm, this.method)
    }

    #[method]
    fn source_location(vm: &Vm, this: Handle) -> Option<Array> {
        closure::source_location(vm, this.method.code())
    }

    #[method]
    fn super_method(vm: &Vm, this: Handle) -> Option<Handle> {
        let home = this.method.code().and_then(|code| code.home);
        let (owner, repeat) = home.map_or((this.method.owner, 0), |home| (home.owner, home.repeat));
        let method = vm.find_super_method(this.class, owner, repeat, this.method.original_name)?;
        Some(MethodObject { method, ..*this }.into_object(vm))
    }

    #[method("==", alias = "eql?")]
    fn equals(this: Handle, other: Value) -> bool {
        other
            .as_data::<MethodObject>()
            .is_some_and(|other| this.receiver == other.receiver && identity(this.method) == identity(other.method))
    }

    #[method]
    fn hash(vm: &Vm, this: Handle) -> i64 {
        let seed = Value::from(this.receiver).bits();
        identity(this.method).iter().fold(seed, |hash, &part| vm.hash_word(hash ^ part as u64)) as i64 >> 1
    }

    #[method(alias = "inspect")]
    fn to_s(vm: &Vm, this: Handle) -> Result<String> {
        let (method, owner) = (this.method, this.method.owner);
        let place = match (this.receiver, owner.attached()) {
            (Some(receiver), Some(object)) if receiver == object => format!("{}.", vm.inspect(object)?),
            (Some(receiver), Some(object)) => format!("{}({}).", vm.inspect(receiver)?, vm.inspect(object)?),
            (Some(receiver), None) => match if receiver.as_module().is_some() { this.class } else { this.class.real() }
            {
                class if class == owner => format!("{}#", owner.display_name(vm)),
                class => format!("{}({})#", class.display_name(vm), owner.display_name(vm)),
            },
            (None, _) => format!("{}#", owner.display_name(vm)),
        };
        let mut text = format!("#<{}: {place}{}", vm.class_name_of(this.into()), method.name.text(vm));
        text.extend(
            (method.name != method.original_name && !is_own_alias(vm, method))
                .then(|| format!("({})", method.original_name.text(vm))),
        );
        let shown: Vec<_> = parameters(vm, method).iter().map(|one| describe_parameter(vm, one)).collect();
        text += &format!("({})", shown.join(", "));
        let code = method.code().filter(|_| !method.is_builtin());
        text.extend(code.map(|code| format!(" {}:{}", code.path(), code.body().line)));
        Ok(text + ">")
    }
}

#[ruby_class("Method")]
impl Bound {
    #[method(alias = "[]", alias = "===")]
    fn call(vm: &Vm, this: Handle, args: &Args<'_>) -> Result<Value> {
        this.call(vm, args)
    }

    #[method]
    fn receiver(this: Handle) -> Option<Value> {
        this.receiver
    }

    #[method]
    fn unbind(vm: &Vm, this: Handle) -> Handle {
        MethodObject { receiver: None, ..*this }.into_object(vm)
    }

    #[method]
    fn to_proc(vm: &Vm, this: Handle) -> Proc {
        Proc::from_fn(vm, this.into(), arity(this.method), true, |vm, this, args| {
            vm.coerce::<Handle>(this)?.call(vm, args)
        })
    }
}

#[ruby_class("UnboundMethod")]
impl Unbound {
    #[method]
    fn bind(vm: &Vm, this: Handle, receiver: Value) -> Result<Handle> {
        Ok(this.bind(vm, receiver)?.into_object(vm))
    }

    #[method]
    fn bind_call(vm: &Vm, this: Handle, receiver: Value, args: &Args<'_>) -> Result<Value> {
        this.bind(vm, receiver)?.call(vm, args)
    }
}

fn not_public(vm: &Vm, method: Method, class: Module) -> Unwind {
    let visibility = if method.visibility == Visibility::Private { "private" } else { "protected" };
    let (name, noun, shown) = (method.name.text(vm), class.noun(), class.display_name(vm));
    vm.name_error(format!("method '{name}' for {noun} '{shown}' is {visibility}"), method.name, class)
}

fn method_of(vm: &Vm, receiver: Value, name: Symbol, include_private: bool) -> Result<Handle> {
    let class = vm.class_of(receiver);
    let method = match vm.find_method_for_caller(class, name) {
        Some(method) if include_private || method.visibility == Visibility::Public => method,
        Some(method) => return Err(not_public(vm, method, class)),
        None if vm.has_method(receiver, name, include_private)? => {
            let function =
                Rc::new(move |vm: &Vm, _, this, args: &Args<'_>| vm.call_missing(this, name, args, Missing::Method));
            let body = MethodBody::Closure { function, state: name.into(), arity: -1 };
            Data::internal(
                vm,
                MethodData {
                    name,
                    original_name: name,
                    owner: class,
                    visibility: <_>::default(),
                    body,
                    inherited: None,
                    is_aliased: false.into(),
                },
            )
        }
        None => {
            let message = format!("undefined method '{}' for {}", name.text(vm), vm.describe_receiver(receiver));
            return Err(vm.name_error(message, name, receiver));
        }
    };
    Ok(MethodObject { method, class, receiver: Some(receiver) }.into_object(vm))
}

#[ruby_class("Kernel")]
impl OfObjects {
    #[method]
    fn method(vm: &Vm, this: Value, name: Symbol) -> Result<Handle> {
        method_of(vm, this, name, true)
    }

    #[method]
    fn public_method(vm: &Vm, this: Value, name: Symbol) -> Result<Handle> {
        method_of(vm, this, name, false)
    }

    #[method]
    fn singleton_method(vm: &Vm, this: Value, name: Symbol) -> Result<Handle> {
        let class = vm.class_of(this);
        let is_own = |method: &Method| class.attached() == Some(this) && class.chain().contains(&method.owner);
        match vm.find_method(class, name).filter(is_own) {
            Some(method) => Ok(MethodObject { method, class, receiver: Some(this) }.into_object(vm)),
            None => {
                let message = format!("undefined singleton method '{}' for {}", name.text(vm), vm.inspect(this)?);
                Err(vm.name_error(message, name, this))
            }
        }
    }
}

#[ruby_class("Module")]
impl OfModules {
    #[method]
    fn instance_method(vm: &Vm, this: Module, name: Symbol) -> Result<Handle> {
        let method = vm.find_method_for_caller(this, name).ok_or_else(|| {
            let (text, noun, shown) = (name.text(vm), this.noun(), this.display_name(vm));
            vm.name_error(format!("undefined method '{text}' for {noun} '{shown}'"), name, this)
        })?;
        Ok(MethodObject { method, class: this, receiver: None }.into_object(vm))
    }

    #[method]
    fn public_instance_method(vm: &Vm, this: Module, name: Symbol) -> Result<Handle> {
        let found = OfModules::instance_method(vm, this, name)?;
        if found.method.visibility == Visibility::Public { Ok(found) } else { Err(not_public(vm, found.method, this)) }
    }
}
