//! The natives that the bridge's Ruby is built on.

use crate::call::Constant;
use crate::channel::Java;
use crate::link::{Exact, Overloads, define_linked};
use crate::protocol::*;
use crate::types::{Signature, Type};
use crate::{Bridge, construct, naming};
use jacinth_runtime::{
    Allocator, Args, Array, Backtrace, Builtin, Foreign, MethodBody, Module, Nilable, Result, Str, Symbol, Thread,
    Value, Visibility, Vm, ruby_class,
};
use std::rc::Rc;

pub fn define(vm: &Vm) {
    Natives::define(vm);
    let root = vm.define_class("JavaProxy", Builtin::Object);
    root.set_allocator(Allocator::Undefined);
    define_linked(vm, root.singleton(vm), vm.symbol("new"), Visibility::Public, construct::New);
    define_linked(vm, root, vm.symbol("initialize"), Visibility::Private, construct::Initialize);
}

fn type_of(vm: &Vm, module: Module) -> Result<Rc<Type>> {
    let found = vm.extension::<Bridge>().mirrors.nearest_type(module);
    found.ok_or_else(|| vm.type_error(format!("{} is not a Java type", module.display_name(vm))))
}

fn class_object(java: Java<'_>, class: Option<Rc<Type>>) -> Result<Value> {
    class.map_or(Ok(Value::NIL), |class| {
        java.read(&mut java.ask(CONVERT, &[u64::from(class.number) << 32 | CLASS], None)?)
    })
}

fn members(java: Java<'_>, receiver: Value, name: Symbol) -> Result<Option<Overloads>> {
    Ok(match receiver.as_module().filter(|_| name == java.vm.symbol("new")) {
        Some(mirror) => Some(java.constructors(&type_of(java.vm, mirror)?)?),
        None => java.overloads(receiver, name, None)?.map(|(_, overloads)| overloads),
    })
}

#[ruby_class("Primitive")]
impl Natives {
    /// The mirror of the class with this binary name, or nil.
    #[method]
    fn java_find(vm: &Vm, name: Str) -> Result<Option<Module>> {
        let java = Java::of(vm)?;
        java.find_type(&name.text())?.map(|found| java.mirror(&found)).transpose()
    }

    #[method]
    fn java_mirror(vm: &Vm, number: i64) -> Result<Module> {
        Java::of(vm)?.mirror(&Java::of(vm)?.type_numbered(number as u64)?)
    }

    /// The binary name, if this is a mirror.
    #[method]
    fn java_name(vm: &Vm, module: Value) -> Option<String> {
        Some(vm.extension::<Bridge>().mirrors.type_of(module.as_module()?)?.name.clone())
    }

    #[method]
    fn java_is_final(vm: &Vm, mirror: Module) -> Result<bool> {
        Ok(type_of(vm, mirror)?.flags & FINAL != 0)
    }

    #[method]
    fn java_is_public(vm: &Vm, mirror: Module) -> Result<bool> {
        Ok(type_of(vm, mirror)?.flags & PROTECTED == 0)
    }

    #[method]
    fn java_component(vm: &Vm, mirror: Module) -> Result<Option<Module>> {
        type_of(vm, mirror)?.component.as_ref().map(|component| Java::of(vm)?.mirror(component)).transpose()
    }

    /// The Class object of a mirror, or of the Java class that a Ruby class has; nil if it has none.
    #[method]
    fn java_class(vm: &Vm, module: Module) -> Result<Value> {
        let java = Java::of(vm)?;
        let own = java.bridge().mirrors.type_of(module);
        let class = if own.is_some() || !module.is_class() { own } else { java.generated_class(module)? };
        class_object(java, class)
    }

    #[method]
    fn java_base_class(vm: &Vm, class: Module) -> Result<Value> {
        class_object(Java::of(vm)?, Java::of(vm)?.base_class(class)?)
    }

    #[method]
    fn java_use_class(vm: &Vm, class: Module, number: i64) -> Result<()> {
        Java::of(vm).and_then(|java| java.use_class(class, java.type_numbered(number as u64)?))
    }

    /// A new instance that has no Java half yet.
    #[method]
    fn java_allocate(vm: &Vm, class: Module) -> Result<Value> {
        let mirrors = &vm.extension::<Bridge>().mirrors;
        if mirrors.type_of(class).is_some() {
            return Err(vm.type_error(format!("allocator undefined for {}", class.display_name(vm))));
        }
        if mirrors.nearest_type(class).is_some() { Ok(Foreign::new(vm, class, 0).into()) } else { class.allocate(vm) }
    }

    #[method]
    fn java_is_unborn(instance: Value) -> bool {
        instance.as_foreign().is_some_and(|proxy| proxy.handle().get() == 0)
    }

    /// Follows a change to the methods of a mirror, a Ruby subclass, or the singleton class of an instance.
    #[method]
    fn java_review(vm: &Vm, module: Module, name: Option<Symbol>) -> Result<()> {
        let mirrors = &vm.extension::<Bridge>().mirrors;
        match (mirrors.type_of(module.real()), module.attached().and_then(Value::as_foreign)) {
            (Some(_), Some(proxy)) => Java::of(vm)?.share_singleton(proxy),
            (Some(class), None) => {
                let code = name.and_then(|name| module.own_method(name)).map(|method| match method.body {
                    MethodBody::Writer(_) => true,
                    _ => method.code().is_some_and(|code| !code.program.is_core && !code.body().ivars.is_empty()),
                });
                if code == Some(true) { Java::of(vm)?.make_stateful(class) } else { Ok(()) }
            }
            _ if mirrors.nearest_type(module).is_some() => Java::of(vm)?.review_overrides(module),
            _ => Ok(()),
        }
    }

    /// The interfaces as which an object has been passed, beyond those that it includes; or nil.
    #[method]
    fn java_poses(vm: &Vm, object: Value) -> Value {
        vm.ivar(object, "%poses")
    }

    /// Has a thread join the JVM when it next looks up from its work.
    #[method]
    fn java_invite(thread: Thread) {
        let doorbell = std::sync::Arc::as_ptr(&thread.doorbell) as usize;
        thread.doorbell.post(Box::new(move |vm| {
            let is_own = std::sync::Arc::as_ptr(&vm.current_thread().doorbell) as usize == doorbell;
            if is_own { Java::of(vm).map(drop) } else { Ok(()) }
        }));
    }

    /// The address by which Java knows a thread that has used it, or nil.
    #[method]
    fn java_context(vm: &Vm, thread: Thread) -> Option<i64> {
        vm.extension::<Bridge>().channels.borrow().iter().find_map(|channel| channel.context_of(thread))
    }

    /// An instance without a Java half, inside a Java object that keeps it from getting one on its way.
    #[method]
    fn java_enclose(vm: &Vm, instance: Value, original: Option<Value>) -> Result<Value> {
        let java = Java::of(vm)?;
        original.inspect(|&original| vm.copy_ivars(original, instance));
        vm.init_ivar(instance, "%made_by_java", true);
        let (object, mut request) = (java.known_type("java.lang.Object")?, java.request());
        request.words.extend([1 << 32 | ARRAY, object.number.into()]);
        java.bridge().peers.write(&mut request, instance, AS_OBJECT, 0);
        java.read(&mut java.exchange(CONVERT, request)?)
    }

    /// The proxy that has the Ruby state of this one's object. With `claims`, this one becomes it if there is none.
    #[method]
    fn java_canonical(vm: &Vm, proxy: Foreign, claims: Value) -> Result<Foreign> {
        Java::of(vm)?.canonical(proxy, claims.is_truthy())
    }

    /// A proxy for a value, converted to a type.
    #[method]
    fn java_wrap(vm: &Vm, value: Value, mirror: Module) -> Result<Value> {
        let java = Java::of(vm)?;
        let mut request = java.request();
        java.write(&mut request, value, &*type_of(vm, mirror)?, 0)?;
        java.read(&mut java.exchange(WRAP, request)?)
    }

    /// What the host of an embedded runtime has set under this name.
    #[method]
    fn java_setting(vm: &Vm, name: Str) -> Result<Value> {
        let java = Java::of(vm)?;
        java.read(&mut java.ask(SETTING, &[], Some(&name.text()))?)
    }

    /// Gives the host an object to call, and waits for a thread to cancel; nil at the end.
    #[method]
    fn java_watch(vm: &Vm, host: Value) -> Result<Value> {
        let java = Java::of(vm)?;
        let mut request = java.request();
        java.bridge().peers.write(&mut request, host, AS_OBJECT, 0);
        java.read(&mut java.exchange(WATCH, request)?)
    }

    #[method]
    fn java_unwrap(vm: &Vm, proxy: Foreign) -> Result<Value> {
        Java::of(vm)?.unwrap(proxy)
    }

    #[method]
    fn java_array(vm: &Vm, values: Array, component: Module) -> Result<Value> {
        let java = Java::of(vm)?;
        let mut request = java.request();
        java.write_array(&mut request, &*type_of(vm, component)?, values.len(), &mut values.iter())?;
        let array = java.read(&mut java.exchange(CONVERT, request)?)?;
        java.tidy().map(|()| array)
    }

    #[method]
    fn java_bytes(vm: &Vm, text: Str) -> Result<Value> {
        let java = Java::of(vm)?;
        let (byte, mut request) = (java.primitive_number("byte")?, java.request());
        request.words.extend([(text.len() as u64) << 32 | ARRAY, byte]);
        request.raw(text.bytes());
        let array = java.read(&mut java.exchange(CONVERT, request)?)?;
        java.tidy().map(|()| array)
    }

    /// Defines a method that always gives `value`.
    #[method]
    fn java_define_constant(vm: &Vm, owner: Module, name: Symbol, value: Value) -> Value {
        let visibility = if owner.attached().is_some() { Visibility::Public } else { Visibility::Private };
        define_linked(vm, owner, name, visibility, Constant(value));
        value
    }

    /// Defines `name` for one member of `mirror`, of the kind `:method`, `:new`, `:reader` or `:writer`, on the class
    /// if the member is static. Gives where it went: `:instance`, `:class`, or nil; or `:final` for a final field's
    /// writer.
    #[method]
    fn java_define_member(
        vm: &Vm,
        mirror: Module,
        name: Symbol,
        kind: Symbol,
        java_name: Str,
        types: Nilable<Array>,
    ) -> Result<Option<Symbol>> {
        let (java, class) = (Java::of(vm)?, type_of(vm, mirror)?);
        let kinds: &[u64] = match &*kind.text(vm) {
            "method" => &[METHOD, STATIC_METHOD],
            "new" => &[CONSTRUCTOR],
            "reader" => &[GETTER],
            _ => &[SETTER],
        };
        let number = |mirror| Ok(type_of(vm, vm.coerce(mirror)?)?.number);
        let wanted = types.0.map(|types| types.iter().map(number).collect::<Result<Vec<_>>>()).transpose()?;
        let is_wanted = |signature: &&Signature| {
            wanted
                .as_ref()
                .is_none_or(|wanted| signature.parameters.iter().map(|parameter| &parameter.kind.number).eq(wanted))
        };
        for &kind in kinds {
            let all = java.signatures(&class, kind, &java_name.text().into())?;
            let Some(found) = all.iter().find(is_wanted) else { continue };
            if kind == SETTER && found.flags & FINAL != 0 {
                return Ok(Some(vm.symbol("final")));
            }
            let is_static = kind == CONSTRUCTOR || found.flags & STATIC != 0;
            let (owner, side) = if is_static { (mirror.singleton(vm), "class") } else { (mirror, "instance") };
            let visibility = if name.text(vm).ends_with(')') { Visibility::Private } else { Visibility::Public };
            define_linked(vm, owner, name, visibility, Exact(Overloads::new(&class, kind, Rc::new([found.clone()]))));
            return Ok(Some(vm.symbol(side)));
        }
        Ok(None)
    }

    #[method]
    fn java_explain(vm: &Vm, receiver: Value, name: Symbol, args: &Args<'_>) -> Result<Option<String>> {
        let java = Java::of(vm)?;
        members(java, receiver, name)?.map(|overloads| overloads.explain(java, args)).transpose()
    }

    #[method]
    fn java_declarations(vm: &Vm, receiver: Value, name: Symbol) -> Result<Array> {
        let java = Java::of(vm)?;
        let mut found = Vec::from_iter(members(java, receiver, name)?);
        if let Some(mirror) = receiver.as_module() {
            let class = type_of(vm, mirror)?;
            if let Some(meaning) = java.bridge().mirrors.meaning(&class, name, false) {
                found.push(Overloads::new(
                    &class,
                    meaning.kind,
                    java.signatures(&class, meaning.kind, &meaning.java_name)?,
                ));
            }
        }
        Ok(Array::collect(vm, found.iter().flat_map(Overloads::declarations).map(|line| vm.value(line))))
    }

    #[method]
    fn java_method_names(vm: &Vm, interface: Module) -> Result<Array> {
        Ok(Array::collect(vm, Java::of(vm)?.method_names_of(&type_of(vm, interface)?)?))
    }

    #[method]
    fn java_places(vm: &Vm, error: Value) -> Array {
        crate::callback::places(vm, error)
    }

    /// Gives a throwable that has never been raised the frames of its caller.
    #[method]
    fn java_note_frames(vm: &Vm, error: Value) {
        if vm.ivar(error, "%trace").is_nil() {
            vm.init_ivar(
                error,
                "%trace",
                Backtrace::capture(vm, vm.backtrace(0, usize::MAX).places[1..].iter().copied(), 0, usize::MAX),
            );
        }
    }

    #[method]
    fn java_snake_case(name: Str) -> String {
        naming::snake_case(&name.text())
    }

    #[method]
    fn java_package_name(vm: &Vm, constant: Symbol) -> String {
        naming::package_name(&constant.text(vm))
    }

    #[method]
    fn java_class_name(binary_name: Str) -> String {
        naming::class_name(&binary_name.text())
    }

    #[method]
    fn java_set_name(module: Module, name: Str) {
        module.set_name(&name.text());
    }

    /// The few `candidates` whose last part is nearest to `name`.
    #[method]
    fn java_near_names(vm: &Vm, name: Str, candidates: Array) -> Array {
        let name = name.text().to_lowercase();
        let distance = |candidate: Value| {
            let candidate = candidate.as_str()?.text().to_lowercase();
            let distance = strsim::damerau_levenshtein(&name, candidate.rsplit('.').next()?);
            (distance <= name.len().div_ceil(4).min(3)).then_some(distance)
        };
        let mut near: Vec<_> = candidates
            .iter()
            .enumerate()
            .filter_map(|(index, candidate)| Some((distance(candidate)?, index)))
            .collect();
        near.sort_unstable();
        Array::collect(vm, near.iter().take(3).map(|&(_, index)| candidates.get(index)))
    }

    /// Runs Ruby source at the top level.
    #[method]
    fn java_run_source(vm: &Vm, source: Str, path: Str) -> Result<Value> {
        vm.run_source(source.bytes(), &jacinth_runtime::CompileOptions { path: path.bytes(), ..<_>::default() })
    }

    #[method]
    fn java_handle_counts(vm: &Vm) -> Array {
        let bridge = vm.extension::<Bridge>();
        Array::collect(vm, [bridge.proxies.all().len(), bridge.peers.objects().len()].map(|count| vm.value(count)))
    }

    /// How often any thread has crossed.
    #[method]
    fn java_crossings(vm: &Vm) -> i64 {
        vm.stats.get(jacinth_runtime::Counter::Crossings) as i64
    }
}
