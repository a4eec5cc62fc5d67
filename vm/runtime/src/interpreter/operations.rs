//! The longer instructions, which the interpreter and compiled code share.

use crate::{
    Array, CallSite, Code, CodeRange, ConstantScope, ConstantSite, JumpKind, Lookup, Module, ORPHAN, Result, STRICT,
    Str, Unwind, Value, Vm,
};

impl ConstantSite {
    /// Reads the constant from `scope`, or else from the lexical scope of `code`.
    #[inline]
    pub fn get(&self, vm: &Vm, code: Code, scope: Option<Value>) -> Result<Value> {
        if self.is_current() && self.scope.get() == scope.into() {
            Ok(self.value.get())
        } else {
            self.look_up(vm, code, scope)
        }
    }

    #[inline(always)]
    pub(crate) fn is_current(&self) -> bool {
        // SAFETY: assumptions live as long as the runtime.
        self.version.get() == unsafe { &*self.assumption }.version()
    }

    pub(crate) fn remember(&self, vm: &Vm, code: Code, value: Value) {
        self.version.set(self.name.constant_assumption(vm).version());
        self.value.set(value);
        code.barrier(vm);
    }

    #[cold]
    fn look_up(&self, vm: &Vm, code: Code, left: Option<Value>) -> Result<Value> {
        let scope = match left {
            Some(left) => ConstantScope::Qualified(vm.expect_module(left)?),
            None => ConstantScope::Lexical(code.scope),
        };
        let Some(value) = scope.peek(vm, self.name) else { return scope.get(vm, self.name) };
        let former = self.scope.replace(left.into());
        self.polymorphic
            .update(|polymorphic| polymorphic || former.defined().is_some_and(|former| former != left.into()));
        self.remember(vm, code, value);
        Ok(value)
    }
}

impl CallSite {
    /// The `ToString` instruction.
    #[inline(never)]
    pub fn stringify(&self, vm: &Vm, code: Code, value: Value) -> Result<Value> {
        if value.as_str().is_some() {
            self.note(CallSite::STRING);
            return Ok(value);
        }
        self.call(vm, (code, value, Lookup::Ordinary), value, &[], None)
    }
}

/// Writes a number at the end of `buffer`.
fn decimal(number: i64, buffer: &mut [u8; 20]) -> &[u8] {
    let (mut rest, mut start) = (number.unsigned_abs(), buffer.len());
    while rest > 0 || start == buffer.len() {
        start -= 1;
        buffer[start] = b'0' + (rest % 10) as u8;
        rest /= 10;
    }
    if number < 0 {
        start -= 1;
        buffer[start] = b'-';
    }
    &buffer[start..]
}

impl Vm {
    pub(crate) fn expect_module(&self, value: Value) -> Result<Module> {
        value
            .as_module()
            .map_or_else(|| Err(self.type_error(format!("{} is not a class/module", self.inspect(value)?))), Ok)
    }

    /// Joins the results of `to_s` in one allocation. Compiled code passes a fixnum in place of its digits.
    pub fn concat(&self, code: Code, parts: &[Value]) -> Result<Value> {
        let size = parts.iter().map(|part| part.as_str().map_or(8, Str::len)).sum();
        Str::check_len(self, size)?;
        let result = Str::with_capacity(self, size, code.encoding());
        result.set_code_range(CodeRange::Ascii);
        for &part in parts {
            let known = result.known_code_range();
            match (part.as_str(), part.as_fixnum()) {
                (Some(string), _) if string.is_ascii() && known != CodeRange::Unknown => {
                    result.append_bytes(self, string.bytes())
                }
                (_, Some(number)) => result.append_bytes(self, decimal(number, &mut [0; 20])),
                (string, _) => {
                    result.append(self, string.unwrap_or_else(|| Str::new(self, &self.default_to_s(part))))?;
                    continue;
                }
            }
            result.set_code_range(if known == CodeRange::Broken { CodeRange::Unknown } else { known });
        }
        Ok(result.into())
    }

    pub fn destructure(&self, value: Value) -> Result<Value> {
        Ok(self.try_array(value)?.unwrap_or_else(|| Array::from_slice(self, &[value])).into())
    }

    /// What `*value` stands for.
    pub fn splat(&self, value: Value) -> Result<Array> {
        Ok(self
            .try_convert(value, "Array", "to_a", Value::as_array)?
            .unwrap_or_else(|| Array::from_slice(self, &[value])))
    }

    pub fn return_from_block(&self, env: Value, value: Value) -> Unwind {
        match env.as_env().and_then(|env| env.chain().find(|env| env.has(STRICT))) {
            Some(target) if !target.has(ORPHAN) && !self.current_fiber().is_written_in(target) => {
                self.jump(JumpKind::Return, target.into(), value)
            }
            _ => self.local_jump_error("unexpected return", "return", value),
        }
    }

    pub fn break_from_block(&self, closure: Value, value: Value) -> Unwind {
        match closure.as_proc() {
            Some(block) if !block.is_orphan() => self.jump(JumpKind::Break, block.env(), value),
            _ => self.local_jump_error("break from proc-closure", "break", value),
        }
    }
}
