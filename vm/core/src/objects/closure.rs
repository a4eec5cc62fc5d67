//! Proc, `proc` and `lambda`.

use jacinth_runtime::bytecode::Instr;
use jacinth_runtime::{
    Args, Array, Binding, Block, Builtin, Caller, Code, Data, Keywords, Module, Proc, ProcBody, Result, Str, Unfrozen,
    Value, Vm, ruby_class,
};

pub(super) fn define(vm: &Vm) {
    Procs::define(vm);
    Makers::define(vm);
}

fn given(vm: &Vm, block: Block) -> Result<Proc> {
    block.ok_or_else(|| vm.argument_error("tried to create Proc object without a block"))
}

/// Whether the caller wrote `block` out, and did not pass it with `&`.
fn is_literal(vm: &Vm, block: Proc) -> bool {
    let Some(Caller { code, pc, .. }) = vm.caller() else { return true };
    block.code().is_some() && (pc == 0 || !matches!(code.body().code[pc as usize - 1], Instr::ToProc { .. }))
}

/// Sets the `ruby2_keywords` flag, if the parameters allow it.
pub(super) fn forward_keywords(code: Code) -> bool {
    let params = &code.body().params;
    let is_allowed = params.rest && params.post == 0 && !params.takes_keywords();
    code.ruby2_keywords.set(is_allowed);
    is_allowed
}

/// `parameters` of Ruby code.
pub(super) fn parameters(vm: &Vm, code: Code, strict: bool) -> Array {
    use std::iter::repeat_n;
    let (params, required) = (&code.body().params, if strict { "req" } else { "opt" });
    let kinds = repeat_n(required, params.required.into())
        .chain(repeat_n("opt", params.optional.into()))
        .chain(params.rest.then_some("rest"))
        .chain(repeat_n(required, params.post.into()))
        .chain(params.keywords.iter().map(|&required| if required { "keyreq" } else { "key" }))
        .chain(params.keyword_rest.then_some("keyrest"))
        .chain(params.block.then_some("block"));
    let mut all: Vec<_> = kinds.zip(params.names.iter().map(|name| &**name)).collect();
    if params.refuses_keywords {
        all.insert(params.positional_slots(), ("nokey", b""));
    }
    all[params.positional_slots()..][..params.keywords.len()].sort_by_key(|&(kind, _)| kind == "key");
    let describe = |(kind, name): (&'static str, &[u8])| {
        let name = match (kind, super::names::is_identifier(name)) {
            (_, true) => Some(vm.intern_bytes(name, code.encoding())),
            ("rest", _) => Some(vm.symbol("*")),
            ("keyrest", _) => Some(vm.symbol("**")),
            ("block", _) => Some(vm.symbol("&")),
            _ => None,
        };
        Array::collect(vm, std::iter::once(vm.symbol(kind)).chain(name))
    };
    Array::collect(vm, all.into_iter().map(describe))
}

/// `parameters` of something of which only the arity is known.
pub(super) fn unnamed_parameters(vm: &Vm, arity: i64) -> Array {
    let required = std::iter::repeat_n("req", if arity < 0 { !arity } else { arity } as usize);
    let kinds = required.chain((arity < 0).then_some("rest"));
    Array::collect(vm, kinds.map(|kind| Array::from_slice(vm, &[vm.symbol(kind).into()])))
}

pub(super) fn source_location(vm: &Vm, code: Option<Code>) -> Option<Array> {
    let code = code.filter(|code| !code.program.is_core)?;
    Some(Array::from_slice(vm, &[Str::new(vm, &code.path()).into(), code.body().line.into()]))
}

/// What two equal procs have in common.
fn identity(block: Proc) -> [Value; 4] {
    let body = match block.body() {
        ProcBody::Ruby(code) => code.into(),
        ProcBody::Symbol(name) => name.into(),
        ProcBody::Native(native) => native.into(),
    };
    [body, block.this(), block.env(), block.is_lambda().into()]
}

#[ruby_class("Proc")]
impl Procs {
    #[method("new", singleton)]
    fn create(vm: &Vm, this: Module, args: &Args<'_>) -> Result<Proc> {
        let block = given(vm, args.block)?;
        let block = if vm.real_class_of(block) == this { block } else { block.copy(vm, this, block.is_lambda()) };
        vm.send(block.into(), vm.symbol("initialize"), args).map(|_| block)
    }

    #[method(alias = "[]", alias = "===", alias = "yield", hidden, intrinsic = ProcCall)]
    fn call(vm: &Vm, this: Proc, args: &Args<'_>) -> Result<Value> {
        vm.invoke_block(this, args)
    }

    #[method(intrinsic = Itself)]
    fn to_proc(this: Value) -> Value {
        this
    }

    #[method]
    fn arity(this: Proc) -> i64 {
        this.arity()
    }

    #[method("lambda?", intrinsic = IsLambda)]
    fn is_lambda(this: Proc) -> bool {
        this.is_lambda()
    }

    #[method]
    fn parameters(vm: &Vm, this: Proc, keywords: Keywords) -> Result<Array> {
        let [lambda] = keywords.only(vm, ["lambda"])?;
        let strict = lambda.and_then(Value::non_nil).map_or(this.is_lambda(), Value::is_truthy);
        Ok(match (super::method_object::behind(this), this.code().filter(|code| !code.program.is_core)) {
            (Some(method), _) => super::method_object::parameters(vm, method),
            (_, Some(code)) => parameters(vm, code, strict),
            _ => unnamed_parameters(vm, this.arity()),
        })
    }

    #[method]
    fn source_location(vm: &Vm, this: Proc) -> Option<Array> {
        source_location(vm, this.code().or_else(|| super::method_object::behind(this)?.code()))
    }

    #[method]
    fn binding(vm: &Vm, this: Proc) -> Result<Data<Binding>> {
        let binding = Binding::of_proc(this).filter(|binding| !binding.code.program.is_core);
        Ok(binding.ok_or_else(|| vm.argument_error("Can't create Binding from C level Proc"))?.into_object(vm))
    }

    #[method("==", alias = "eql?")]
    fn equals(vm: &Vm, this: Proc, other: Value) -> bool {
        vm.real_class_of(this) == vm.real_class_of(other) && other.as_proc().map(identity) == Some(identity(this))
    }

    #[method]
    fn hash(vm: &Vm, this: Proc) -> i64 {
        identity(this).iter().fold(0, |hash, part| vm.hash_word(hash ^ part.bits())) as i64 >> 1
    }

    #[method(alias = "inspect")]
    fn to_s(vm: &Vm, this: Proc) -> Result<Str> {
        let mut text = vm.default_to_s(this.into());
        text.pop();
        let method = super::method_object::behind(this);
        let code = this.code().or_else(|| method?.code()).filter(|code| !code.program.is_core);
        if let ProcBody::Symbol(name) = this.body() {
            text += &format!("(&{})", vm.inspect(name.into())?);
        }
        text.extend(code.map(|code| format!(" {}:{}", code.path(), code.body().line)));
        text.extend(this.is_lambda().then_some(" (lambda)"));
        Ok(super::description_str(vm, text + ">"))
    }

    #[method]
    fn ruby2_keywords(vm: &Vm, this: Unfrozen<Proc>) -> Result<Proc> {
        if !this.code().is_some_and(forward_keywords) {
            let reason = "proc accepts keywords or post arguments or proc does not accept argument splat";
            vm.warn(format!("Skipping set of ruby2_keywords flag for proc ({reason})"))?;
        }
        Ok(this.0)
    }
}

#[ruby_class("Kernel")]
impl Makers {
    #[method(module_function)]
    fn proc(vm: &Vm, block: Block) -> Result<Proc> {
        given(vm, block)
    }

    #[method(module_function)]
    fn lambda(vm: &Vm, block: Block) -> Result<Proc> {
        match given(vm, block)? {
            block if block.is_lambda() => Ok(block),
            block if block.is_orphan() || !is_literal(vm, block) => {
                Err(vm.argument_error("the lambda method requires a literal block"))
            }
            block => Ok(block.copy(vm, vm.class(Builtin::Proc), true)),
        }
    }
}
