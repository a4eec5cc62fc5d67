//! The functions that compiled code calls. Each takes the context first.

use jacinth_runtime::bytecode::Service;
use jacinth_runtime::{
    Args, Array, CallSite, Code, ConstantSite, Data, Global, Hash, IvarCache, Jump, JumpKind, Linkage, Lookup, Method,
    Module, Proc, Range, Result, Str, Symbol, Value, Vm,
};

use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering};

/// The address of a helper.
macro_rules! helper {
    ($name:ident) => {
        $crate::helpers::$name as *const () as usize
    };
}
pub(crate) use helper;

pub extern "C" fn allocate(vm: &Vm, size: usize, header: u64) -> Value {
    vm.allocate(size, header)
}

pub extern "C" fn barrier(vm: &Vm, holder: Value, _: u64) -> Value {
    vm.barrier(holder);
    holder
}

pub extern "C" fn box_float(vm: &Vm, bits: u64, _: u64) -> Value {
    vm.float(f64::from_bits(bits))
}

pub extern "C" fn box_integer(vm: &Vm, number: i64, _: u64) -> Value {
    vm.integer(number)
}

pub extern "C" fn push(vm: &Vm, array: Array, value: Value) -> Array {
    array.push(vm, value);
    array
}

/// Stands in for a method whose stack check failed.
///
/// # Safety
/// As for the code's own entry.
pub unsafe extern "C" fn attend_and_enter(
    vm: &Vm,
    code: Code,
    this: Value,
    params: *const Value,
    block: Value,
) -> Result<Value> {
    vm.attend()?;
    // SAFETY: the caller's promise.
    unsafe { vm.interpret(code, this, params, block) }
}

#[cfg(not(all(target_arch = "x86_64", target_os = "linux")))]
pub extern "C" fn cross(vm: &Vm, message: u64) -> u64 {
    vm.cross(message)
}

pub extern "C" fn call(
    vm: &Vm,
    site: &CallSite,
    code: Code,
    this: Value,
    receiver: Value,
    raw: &Args<'_>,
) -> Result<Value> {
    site.call(vm, (code, this, Lookup::Ordinary), receiver, raw.values(), raw.block)
}

pub extern "C" fn call_super(
    vm: &Vm,
    site: &CallSite,
    code: Code,
    this: Value,
    receiver: Value,
    raw: &Args<'_>,
) -> Result<Value> {
    site.call(vm, (code, this, Lookup::Super), receiver, raw.values(), raw.block)
}

pub extern "C" fn call_block(
    vm: &Vm,
    site: &CallSite,
    code: Code,
    _: Value,
    block: Value,
    raw: &Args<'_>,
) -> Result<Value> {
    site.call_block(vm, code, block, raw.values())
}

pub extern "C" fn stringify(
    vm: &Vm,
    site: &CallSite,
    code: Code,
    _: Value,
    value: Value,
    _: &Args<'_>,
) -> Result<Value> {
    site.stringify(vm, code, value)
}

pub extern "C" fn call_foreign(vm: &Vm, linkage: Data<Linkage>, receiver: Value, args: &Args<'_>) -> Result<Value> {
    linkage.target.call(vm, receiver, args)
}

pub extern "C" fn prepare_crossing(vm: &Vm, linkage: Data<Linkage>, receiver: Value, args: &Args<'_>) -> Result<Value> {
    linkage.target.prepare(vm, receiver, args).map(|()| Value::NIL)
}

pub extern "C" fn finish_crossing(vm: &Vm, linkage: Data<Linkage>, reply: u64) -> Result<Value> {
    linkage.target.finish(vm, reply)
}

/// Zero about once in fifty calls, in the same sequence on every run.
pub extern "C" fn nearly_always(_: &Vm) -> u64 {
    static CALLS: AtomicU64 = AtomicU64::new(0);
    foldhash::quality::FixedState::default().hash_one(CALLS.fetch_add(1, Ordering::Relaxed)) % 50
}

pub extern "C" fn proc_arity(_: &Vm, block: Proc) -> i64 {
    block.arity()
}

pub extern "C" fn get_ivar(vm: &Vm, cache: &IvarCache, object: Value) -> Value {
    cache.get(vm, object)
}

pub extern "C" fn set_ivar(vm: &Vm, cache: &IvarCache, object: Value, value: Value) -> Result<Value> {
    cache.set(vm, object, value).map(|()| value)
}

pub extern "C" fn get_global(vm: &Vm, global: &Global) -> Result<Value> {
    global.get(vm)
}

pub extern "C" fn set_global(vm: &Vm, global: &Global, name: Symbol, value: Value) -> Result<Value> {
    global.assign(vm, name, value).map(|()| value)
}

pub extern "C" fn get_constant(vm: &Vm, site: &ConstantSite, code: Code, scope: Option<Value>) -> Result<Value> {
    site.get(vm, code, scope)
}

pub extern "C" fn copy_literal(vm: &Vm, literal: Value) -> Value {
    vm.copy_literal(literal)
}

pub extern "C" fn to_block(vm: &Vm, code: Code, value: Value) -> Result<Value> {
    vm.to_block(code, value).map(Value::from)
}

pub extern "C" fn class_variable(vm: &Vm, site: &ConstantSite, code: Code, stored: Option<Value>) -> Result<Value> {
    site.access_class_variable(vm, code, stored)
}

pub extern "C" fn new_array(vm: &Vm, items: &Args<'_>) -> Array {
    Array::from_slice(vm, items.values())
}

pub extern "C" fn new_hash(vm: &Vm, items: &Args<'_>) -> Result<Value> {
    Hash::from_pairs(vm, items.values()).map(Value::from)
}

pub extern "C" fn new_range(vm: &Vm, first: Value, last: Value, exclusive: Value) -> Result<Value> {
    Range::new(vm, first, last, exclusive.is_truthy()).map(Value::from)
}

pub extern "C" fn concat(vm: &Vm, code: Code, parts: &Args<'_>) -> Result<Value> {
    vm.concat(code, parts.values())
}

pub extern "C" fn destructure(vm: &Vm, value: Value) -> Result<Value> {
    vm.destructure(value)
}

pub extern "C" fn serve(
    vm: &Vm,
    service: &Service,
    code: Code,
    this: Value,
    block: Value,
    args: &Args<'_>,
) -> Result<Value> {
    vm.serve(*service, code, this, block, args.values())
}

pub extern "C" fn return_from_block(vm: &Vm, env: Value, value: Value) -> Result<Value> {
    Err(vm.return_from_block(env, value))
}

pub extern "C" fn break_from_block(vm: &Vm, closure: Value, value: Value) -> Result<Value> {
    Err(vm.break_from_block(closure, value))
}

pub extern "C" fn is_a(vm: &Vm, value: Value, module: Module) -> u64 {
    vm.is_a(value, module).into()
}

/// The key is one whose `hash` and `eql?` are built in.
pub extern "C" fn hash_get(vm: &Vm, hash: Hash, key: Value) -> Option<Value> {
    hash.get(vm, key).unwrap_or(None)
}

/// As for [`hash_get`]. Gives zero, having done nothing, where the store might raise.
pub extern "C" fn hash_store(vm: &Vm, hash: Hash, key: Value, value: Value) -> u64 {
    (!hash.value().is_frozen() && !hash.is_iterating() && hash.insert(vm, key, value).is_ok()).into()
}

/// Takes and gives the bits of a float.
pub extern "C" fn apply_real(_: &Vm, function: &fn(f64) -> f64, bits: u64) -> u64 {
    function(f64::from_bits(bits)).to_bits()
}

pub extern "C" fn find_method(vm: &Vm, site: &CallSite, receiver: Value) -> Option<Method> {
    site.look_up(vm, receiver.class_key())
}

pub extern "C" fn has_ivar(vm: &Vm, cache: &IvarCache, object: Value) -> Value {
    cache.is_set(vm, object).into()
}

pub extern "C" fn strings_equal(_: &Vm, left: Str, right: Str) -> u64 {
    left.equals(right).into()
}

pub extern "C" fn append(vm: &Vm, string: Str, other: Str) -> Result<Value> {
    vm.check_frozen(string)?;
    string.append(vm, other).map(|()| string.into())
}

pub extern "C" fn new_jump(vm: &Vm, is_break: u64, tag: Value, value: Value) -> Data<Jump> {
    Data::internal(vm, Jump { kind: if is_break != 0 { JumpKind::Break } else { JumpKind::Return }, tag, value })
}
