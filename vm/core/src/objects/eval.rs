//! Binding, and the methods that run a string or a block in another setting.

use super::{names, needed};
use jacinth_runtime::bytecode::{BLOCK_SLOT, BodyKind};
use jacinth_runtime::{
    Args, Array, Binding, Block, CompileOptions, Data, Env, MAIN_BLOCK, Module, Nilable, Rest, Result, Scope,
    ScopeKind, Str, Symbol, Value, Vm, ruby_class,
};

pub(super) fn define(vm: &Vm) {
    Bindings::define(vm);
    InKernel::define(vm);
    InObjects::define(vm);
    InModules::define(vm);
    Support::define(vm);
}

pub(super) fn copy_binding(vm: &Vm, binding: Value) -> Result<Value> {
    Ok(Binding::clone(&*vm.coerce::<Data<Binding>>(binding)?).into_object(vm).into())
}

/// A binding at the top level, with no variables.
fn empty_binding(vm: &Vm) -> Result<Data<Binding>> {
    vm.coerce(vm.run_source(b"::Kernel.binding", &CompileOptions { path: b"main", ..CompileOptions::default() })?)
}

/// Has `TOPLEVEL_BINDING`, which the global variable `holder` keeps, see the variables around `block`.
fn adopt_script_locals(vm: &Vm, holder: Symbol, block: Value) -> Result<Value> {
    let binding: Data<Binding> = vm.coerce(vm.global(holder).value.get())?;
    if let Some(script) = block.as_proc().and_then(Binding::of_proc) {
        // Variables that a library has put in the binding stay, inside the script's own.
        let former = local_variables(vm, &binding);
        let values = Array::try_collect(
            vm,
            former.iter().map(|name| Bindings::local_variable_get(vm, binding, vm.coerce(name)?)),
        )?;
        binding.env.set(script.env.get());
        for (name, value) in former.iter().zip(values.iter()) {
            Bindings::local_variable_set(vm, binding, vm.coerce(name)?, value)?;
        }
        binding.barrier(vm);
    }
    Ok(binding.into())
}

fn evaluate(vm: &Vm, binding: &Binding, source: Str, path: Option<Nilable<Str>>, line: Option<i64>) -> Result<Value> {
    let path = path.and_then(|path| path.0).map(|path| path.bytes().to_vec()).unwrap_or_else(|| {
        vm.caller_position().map_or("(eval)".into(), |(path, line)| format!("(eval at {path}:{line})")).into_bytes()
    });
    let line = i32::try_from(line.unwrap_or(1)).map_err(|_| vm.range_error("line number out of range"))?;
    binding.eval(vm, source, &path, line)
}

/// `instance_eval` or `class_eval`. A string, unlike a block, finds constants in the receiver too.
fn evaluate_under(vm: &Vm, this: Value, kind: ScopeKind, args: &[Value], block: Block) -> Result<Value> {
    if let Some(block) = block {
        vm.check_arity(args.len(), 0, 0)?;
        return vm.exec_block(block, this, kind, &Args::new(&[this]));
    }
    vm.check_arity(args.len(), 1, 3)?;
    let has_frame = vm.caller().is_some_and(|caller| caller.code.body().flags.needs_frame);
    let outer = if has_frame { Binding::of_caller(vm)? } else { Binding::clone(&*empty_binding(vm)?) };
    let scope = match kind {
        ScopeKind::InstanceEval if !this.is_heap() || this.is_frozen() => {
            Scope::open(vm, kind, this, Some(outer.scope))
        }
        ScopeKind::InstanceEval => {
            let class = this.as_module().is_none().then(|| vm.real_class_of(this));
            let around =
                class.map_or(outer.scope, |class| Scope::open(vm, ScopeKind::Receiver, class, Some(outer.scope)));
            Scope::open(vm, ScopeKind::Lexical, vm.singleton_class(this)?, Some(around))
        }
        _ => Scope::open(vm, ScopeKind::Lexical, this, Some(outer.scope)),
    };
    let optional = |index: usize| args.get(index).copied();
    let path = optional(1).map(|path| vm.coerce(path)).transpose()?;
    let line = optional(2).map(|line| vm.coerce(line)).transpose()?;
    evaluate(vm, &Binding { this, scope, ..outer }, vm.coerce(args[0])?, path, line)
}

fn is_numbered(name: &[u8]) -> bool {
    matches!(name, [b'_', b'1'..=b'9'])
}

fn local_variables(vm: &Vm, binding: &Binding) -> Array {
    let found = Array::new(vm);
    for code in binding.env.get().chain().map(Env::code) {
        for name in code.body().locals.iter().filter(|name| names::is_local(name) && !is_numbered(name)) {
            let name = Value::from(vm.intern_bytes(name, code.encoding()));
            if !found.as_slice().contains(&name) {
                found.push(vm, name);
            }
        }
    }
    found
}

/// The names and values of `it`, or of the numbered parameters, of the block that the binding was taken in.
fn implicit_parameters(vm: &Vm, binding: &Binding) -> Vec<(Symbol, Value)> {
    let Some(env) = binding.env.get().chain().find(|env| env.code().body().kind != BodyKind::Eval) else {
        return Vec::new();
    };
    let names = env.code().body().locals.iter().enumerate().filter(|(_, name)| is_numbered(name) || ***name == *b"%it");
    names
        .map(|(slot, name)| (vm.intern(String::from_utf8_lossy(name).trim_start_matches('%')), env.get(slot)))
        .collect()
}

fn find_implicit(vm: &Vm, binding: Data<Binding>, name: Symbol) -> Result<Option<Value>> {
    if !is_numbered(name.bytes(vm)) && name.bytes(vm) != b"it" {
        return Err(vm.name_error(format!("'{}' is not an implicit parameter", name.text(vm)), name, binding));
    }
    Ok(implicit_parameters(vm, &binding).into_iter().find_map(|(known, value)| (known == name).then_some(value)))
}

fn find_local(vm: &Vm, binding: Data<Binding>, name: Symbol) -> Result<Option<(Env, usize)>> {
    if is_numbered(name.bytes(vm)) {
        return Err(vm.name_error(
            format!("numbered parameter '{}' is not a local variable", name.text(vm)),
            name,
            binding,
        ));
    }
    if names::is_local(name.bytes(vm)) {
        return Ok(binding.env.get().find(name.bytes(vm)));
    }
    let message = format!("'{}' is not allowed as a local variable name", name.text(vm));
    Err(vm.name_error(message, name, binding))
}

#[ruby_class("Binding")]
impl Bindings {
    #[method]
    fn eval(vm: &Vm, this: Data<Binding>, source: Str, path: Option<Nilable<Str>>, line: Option<i64>) -> Result<Value> {
        evaluate(vm, &this, source, path, line)
    }

    #[method]
    fn receiver(this: Data<Binding>) -> Value {
        this.this
    }

    #[method]
    fn source_location(vm: &Vm, this: Data<Binding>) -> Array {
        Array::from_slice(vm, &[Str::new(vm, &this.code.path()).into(), this.line.into()])
    }

    #[method]
    fn local_variables(vm: &Vm, this: Data<Binding>) -> Array {
        local_variables(vm, &this)
    }

    #[method]
    fn implicit_parameters(vm: &Vm, this: Data<Binding>) -> Array {
        Array::collect(vm, implicit_parameters(vm, &this).into_iter().map(|(name, _)| name))
    }

    #[method("implicit_parameter_defined?")]
    fn has_implicit_parameter(vm: &Vm, this: Data<Binding>, name: Symbol) -> Result<bool> {
        Ok(find_implicit(vm, this, name)?.is_some())
    }

    #[method]
    fn implicit_parameter_get(vm: &Vm, this: Data<Binding>, name: Symbol) -> Result<Value> {
        let Some(value) = find_implicit(vm, this, name)? else {
            let message =
                format!("implicit parameter '{}' is not defined for {}", name.text(vm), vm.inspect(this.into())?);
            return Err(vm.name_error(message, name, this));
        };
        Ok(value)
    }

    #[method]
    fn irb(vm: &Vm, this: Value, args: &Args<'_>) -> Result<Value> {
        // The library's own `irb` replaces this one.
        vm.call(vm.main(), "require", &[vm.value("irb")])?;
        vm.send(this, vm.symbol("irb"), args)
    }

    #[method("local_variable_defined?")]
    fn has_local_variable(vm: &Vm, this: Data<Binding>, name: Symbol) -> Result<bool> {
        Ok(find_local(vm, this, name)?.is_some())
    }

    #[method]
    fn local_variable_get(vm: &Vm, this: Data<Binding>, name: Symbol) -> Result<Value> {
        let Some((env, slot)) = find_local(vm, this, name)? else {
            let message = format!("local variable '{}' is not defined for {}", name.text(vm), vm.inspect(this.into())?);
            return Err(vm.name_error(message, name, this));
        };
        Ok(env.get(slot).defined().into())
    }

    #[method]
    fn local_variable_set(vm: &Vm, this: Data<Binding>, name: Symbol, value: Value) -> Result<Value> {
        if find_local(vm, this, name)?.is_none() {
            vm.check_frozen(this)?;
            this.declare(vm, name.bytes(vm))?;
            this.barrier(vm);
        }
        let refusal = || vm.name_error(format!("'{}' can't be a new local variable", name.text(vm)), name, this);
        let (env, slot) = find_local(vm, this, name)?.ok_or_else(refusal)?;
        env.set(vm, slot, value);
        Ok(value)
    }
}

#[ruby_class("Kernel")]
impl InKernel {
    #[method(module_function)]
    fn binding(vm: &Vm) -> Result<Data<Binding>> {
        Ok(Binding::of_caller(vm)?.into_object(vm))
    }

    #[method(module_function)]
    fn eval(
        vm: &Vm,
        this: Value,
        source: Str,
        binding: Option<Nilable<Data<Binding>>>,
        path: Option<Nilable<Str>>,
        line: Option<i64>,
    ) -> Result<Value> {
        match binding.and_then(|binding| binding.0) {
            Some(binding) => evaluate(vm, &binding, source, path, line),
            None => evaluate(vm, &Binding { this, ..Binding::of_caller(vm)? }, source, path, line),
        }
    }

    /// The compiler answers this itself, unless it is sent or aliased.
    #[method("block_given?", module_function)]
    fn has_block(vm: &Vm) -> Result<bool> {
        Ok(!Binding::of_caller(vm)?.env.get().home().get(BLOCK_SLOT.into()).is_nil())
    }

    #[method(module_function)]
    fn local_variables(vm: &Vm) -> Result<Array> {
        Ok(local_variables(vm, &Binding::of_caller(vm)?))
    }
}

#[ruby_class("BasicObject")]
impl InObjects {
    #[method]
    fn instance_eval(vm: &Vm, this: Value, args: Rest<'_>, block: Block) -> Result<Value> {
        evaluate_under(vm, this, ScopeKind::InstanceEval, args, block)
    }

    #[method]
    fn instance_exec(vm: &Vm, this: Value, args: &Args<'_>) -> Result<Value> {
        vm.exec_block(needed(vm, args.block)?, this, ScopeKind::InstanceEval, &args.with_block(None))
    }
}

#[ruby_class("Module")]
impl InModules {
    #[method(alias = "module_eval")]
    fn class_eval(vm: &Vm, this: Module, args: Rest<'_>, block: Block) -> Result<Value> {
        evaluate_under(vm, this.into(), ScopeKind::ClassEval, args, block)
    }

    #[method(alias = "module_exec")]
    fn class_exec(vm: &Vm, this: Module, args: &Args<'_>) -> Result<Value> {
        vm.exec_block(needed(vm, args.block)?, this.into(), ScopeKind::ClassEval, &args.with_block(None))
    }
}

#[ruby_class("Primitive")]
impl Support {
    #[method]
    fn toplevel_binding(vm: &Vm) -> Result<Data<Binding>> {
        let (binding, main) = (empty_binding(vm)?, vm.global(MAIN_BLOCK));
        let block = main.value.get();
        main.store(vm, binding);
        main.setter.set(Some(adopt_script_locals));
        if block.as_proc().is_some() {
            adopt_script_locals(vm, vm.symbol(MAIN_BLOCK), block)?;
        }
        Ok(binding)
    }
}
