//! Running source text: files, and strings in a binding.

use crate::bytecode::{Program, ProgramRef};
use crate::{Builtin, Code, Data, Env, Proc, Result, Scope, ScopeKind, Str, Trace, Tracer, Value, Vm};
use jacinth_compiler::Options;
use std::cell::Cell;
use std::rc::Rc;

/// The parser and the compiler recurse without checking the stack. They need at most this much of it, and no more than
/// so much for each byte of source; with less, as on a fiber, they run on a thread of their own.
const COMPILER_STACK: usize = 7 << 20;
const STACK_PER_BYTE: usize = 4 << 10;

/// The payload of a Binding.
#[derive(Clone)]
pub struct Binding {
    pub this: Value,
    /// Grows by a level whenever `eval` makes new variables.
    pub env: Cell<Env>,
    pub scope: Scope,
    /// The code that the binding was taken in, and the line.
    pub code: Code,
    pub line: i32,
}

impl Trace for Binding {
    const NAME: &'static str = "binding";

    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark_all(&[self.this, self.env.get().into(), self.scope.into(), self.code.into()]);
    }
}

impl Binding {
    /// `Kernel#binding`
    pub fn of_caller(vm: &Vm) -> Result<Binding> {
        let caller = vm.caller().filter(|caller| caller.code.body().flags.needs_frame);
        let binding = caller.and_then(|caller| {
            let line = caller.code.body().lines[caller.pc as usize];
            Some(Binding {
                this: caller.this?,
                env: Cell::new(caller.env?),
                scope: caller.scope,
                code: caller.code,
                line,
            })
        });
        binding.ok_or_else(|| {
            vm.not_implemented("a method that needs its caller's binding must be called by its own name")
        })
    }

    /// `Proc#binding`; `None` for a Proc that is not written in Ruby.
    pub fn of_proc(block: Proc) -> Option<Binding> {
        let (code, env) = (block.code()?, block.env().as_env()?);
        let scope = block.scope().unwrap_or(code.scope);
        Some(Binding { this: block.this(), env: Cell::new(env), scope, code: env.code(), line: code.body().line })
    }

    pub fn into_object(self, vm: &Vm) -> Data<Binding> {
        Data::new(vm, vm.class(Builtin::Binding), self)
    }

    /// Code that runs in a child of an environment like this binding's.
    pub fn compile(&self, vm: &Vm, source: Str, path: &[u8], line: i32) -> Result<Code> {
        let outer = self.env.get().chain().map(|env| env.code().body().locals.clone()).collect();
        let method = self.code.is_in_method().then(|| &self.code.outermost().body().params);
        let encoding = Some(source.encoding().name());
        let options = Options { path, line, encoding, outer: Some(outer), method, ..Options::default() };
        let program = vm.compile(source.bytes(), &options)?;
        Ok(Code::instantiate(vm, &program, program.root(), self.inner_scope(vm), self.code.home, Some(self.code)))
    }

    /// Evaluated code starts with the default visibility of its surroundings, and keeps any change to itself.
    fn inner_scope(&self, vm: &Vm) -> Scope {
        let kind = if self.scope.kind == ScopeKind::Lexical { ScopeKind::ClassEval } else { self.scope.kind };
        let inner = Scope::open(vm, kind, self.scope.target, Some(self.scope));
        if self.code.sets_visibility(self.scope) {
            inner.visibility.set(self.scope.visibility.get());
            inner.module_function.set(self.scope.module_function.get());
        }
        inner
    }

    /// Adds a variable, which is nil.
    pub fn declare(&self, vm: &Vm, name: &[u8]) -> Result<()> {
        let program =
            vm.compile(b"", &Options { outer: Some(Vec::new()), declares: Some(name), ..Options::default() })?;
        let code = Code::instantiate(vm, &program, program.root(), self.scope, self.code.home, Some(self.code));
        self.env.set(Env::new(vm, code, self.env.get().into(), false));
        Ok(())
    }

    pub fn eval(&self, vm: &Vm, source: Str, path: &[u8], line: i32) -> Result<Value> {
        let code = self.compile(vm, source, path, line)?;
        let env = Env::new(vm, code, self.env.get().into(), false);
        if !code.body().locals.is_empty() {
            self.env.set(env);
        }
        vm.call_block(Proc::new(vm, code, self.this, env.into(), None, false), &[])
    }
}

/// Whether all source is compiled as if it asked for frozen string literals.
#[derive(Default)]
struct FrozenLiterals(Cell<bool>);

impl crate::Extension for FrozenLiterals {}

impl Vm {
    /// `--enable=frozen-string-literal`
    pub fn freeze_string_literals(&self) {
        self.extension::<FrozenLiterals>().0.set(true);
    }

    pub fn compile(&self, source: &[u8], options: &Options<'_>) -> Result<ProgramRef> {
        self.check_stack()?;
        let (frozen_strings, verbose) = (self.extension::<FrozenLiterals>().0.get(), self.verbosity().is_truthy());
        let options = &Options { frozen_strings, verbose, ..options.clone() };
        let compile = || jacinth_compiler::compile(source, options);
        let compiled = if self.stack_room() > COMPILER_STACK.min(source.len() * STACK_PER_BYTE) {
            compile()
        } else {
            std::thread::scope(|scope| {
                let thread = std::thread::Builder::new().stack_size(4 * COMPILER_STACK).spawn_scoped(scope, compile);
                thread
                    .map_err(|error| error.to_string())?
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        };
        let mut program = compiled.map_err(|message| {
            let path = Str::from_bytes(self, options.path, crate::Encoding::UTF_8);
            self.error_with(Builtin::SyntaxError, message, &[("%path", path.into())])
        })?;
        for (line, message) in std::mem::take(&mut program.warnings) {
            self.warn_at(Some((String::from_utf8_lossy(options.path).into(), line)), &message, None)?;
        }
        Ok(Rc::new(program))
    }

    /// Runs a compiled file at the top level.
    pub fn run_program(&self, program: &ProgramRef) -> Result<Value> {
        let code = Code::instantiate(self, program, program.root(), Scope::top(self), None, None);
        self.run_code(code, self.main(), &crate::Args::new(&[]), None)
    }

    /// Runs a core program that was compiled during the build.
    pub fn run_stored(&self, stored: &'static [u8]) -> Result<Value> {
        self.run_program(&Rc::new(Program::open_core(stored)))
    }

    /// Compiles and runs a file's text.
    pub fn run_source(&self, source: &[u8], options: &Options<'_>) -> Result<Value> {
        self.run_program(&self.compile(source, options)?)
    }
}
