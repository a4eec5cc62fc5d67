//! `$~` and `$_`, which look global but belong to one run of a method, class body or file.
//!
//! They live in that run's `Env`. A thread or fiber whose block is written there gets a second pair, so that its matches
//! never disturb those of the code that started it.

use crate::bytecode::{LAST_LINE, MATCH_SLOT};
use crate::{Builtin, Env, Global, Proc, Result, Value, Vm};

/// The place of one method's `$~`.
#[derive(Clone, Copy)]
pub struct MatchHolder(Env);

impl MatchHolder {
    /// For core Ruby that matches on behalf of a block, such as `grep`.
    pub fn of_block(block: Proc) -> Option<MatchHolder> {
        block.code().filter(|code| code.body().flags.reads_match)?;
        block.env().as_env().map(|env| MatchHolder(env.home()))
    }

    pub fn get(self) -> Value {
        self.0.get(MATCH_SLOT.into())
    }

    pub fn set(self, vm: &Vm, data: impl Into<Value>) {
        let data = data.into();
        vm.specials(self.0).set(vm, MATCH_SLOT.into(), data);
    }
}

impl Vm {
    /// The environment that holds the pair for code that runs in `env` on this fiber.
    fn specials(&self, env: Env) -> Env {
        let (home, fiber) = (env.home(), self.current_fiber());
        if fiber.surroundings.get().is_none_or(|surroundings| surroundings.home() != home) {
            return home;
        }
        fiber.specials.get().unwrap_or_else(|| {
            let own = Env::new(self, home.code(), Value::NIL, false);
            fiber.specials.set(Some(own));
            fiber.barrier(self);
            own
        })
    }

    /// Where the caller keeps `$~`; `None` where it never reads it, so that no MatchData need be made.
    #[inline]
    pub fn match_holder(&self) -> Option<MatchHolder> {
        self.match_reader().map(|env| MatchHolder(self.specials(env)))
    }

    /// `$~` as code that runs in `env` sees it, or its `part`.
    pub fn last_match(&self, env: Value, part: Option<Value>) -> Result<Value> {
        let data = env.as_env().map_or(Value::NIL, |env| MatchHolder(self.specials(env)).get());
        match part {
            Some(part) if !data.is_nil() => (self.hooks().match_part)(self, data, part),
            _ => Ok(data),
        }
    }

    pub(crate) fn set_last_match(&self, env: Value, data: Value) -> Result<()> {
        if !data.is_nil() && !self.is_a(data, Builtin::MatchData) {
            return Err(self.wrong_type(data, "MatchData"));
        }
        env.as_env().inspect(|&env| MatchHolder(env).set(self, data));
        Ok(())
    }

    /// Where the innermost code that the user wrote keeps `$_`. Code that does not mention it shares one for the fiber.
    fn last_line_slot(&self) -> Option<(Env, usize)> {
        let caller = self.callers().find(|caller| !caller.code.program.is_core)?;
        self.specials(caller.env.filter(|_| caller.code.body().flags.needs_frame)?).find(LAST_LINE)
    }

    /// `$_`
    pub fn last_line(&self) -> Value {
        self.last_line_slot().map_or_else(|| self.ivar(self.current_fiber(), "%line"), |(env, slot)| env.get(slot))
    }

    pub fn set_last_line(&self, line: Value) {
        match self.last_line_slot() {
            Some((env, slot)) => env.set(self, slot, line),
            None => self.init_ivar(self.current_fiber(), "%line", line),
        }
    }

    /// The compiler knows the names of the match's variables. The cells serve for listing and aliasing them.
    pub(crate) fn define_specials(&self) {
        fn part(vm: &Vm, part: Option<Value>) -> Result<Value> {
            vm.last_match(vm.match_holder().map(|holder| holder.0).into(), part)
        }
        let views: [(&'static str, crate::Getter); 5] = [
            ("$~", |vm| part(vm, None)),
            ("$&", |vm| part(vm, Some(0.into()))),
            ("$`", |vm| part(vm, Some(vm.symbol("`").into()))),
            ("$'", |vm| part(vm, Some(vm.symbol("'").into()))),
            ("$+", |vm| part(vm, Some(vm.symbol("+").into()))),
        ];
        for (name, getter) in views {
            self.global(name).getter.set(Some(getter));
            self.global(name).setter.set(Some(Global::read_only));
        }
        self.global("$_").getter.set(Some(|vm| Ok(vm.last_line())));
        self.global("$_").setter.set(Some(|vm, _, line| {
            vm.set_last_line(line);
            Ok(Value::NIL)
        }));
        self.global("$~").setter.set(Some(|vm, _, data| {
            vm.set_last_match(vm.match_holder().map(|holder| holder.0).into(), data).map(|()| Value::NIL)
        }));
    }
}
