//! The operations behind the `Service` instruction.

use crate::bytecode::Service;
use crate::{
    Array, Builtin, Code, ConstantScope, Hash, Jump, Module, Result, Str, Symbol, Value, Visibility, Vm, scope_of,
};

impl Vm {
    /// Carries out `service` for a frame of `code` with these `SELF` and `BLOCK` registers.
    #[inline(never)]
    pub fn serve(&self, service: Service, code: Code, this: Value, block: Value, args: &[Value]) -> Result<Value> {
        let name = |index: usize| self.coerce::<Symbol>(args[index]);
        let array = |index: usize| self.coerce::<Array>(args[index]);
        let number = |index: usize| args[index].as_fixnum().unwrap_or(0) as usize;
        let outer = || args[0].defined().map_or(Ok(code.scope.lexical_module()), |outer| self.expect_module(outer));
        let definee = || scope_of(code, block).definee(self);
        let rescues = |class: Value| match class.as_module() {
            Some(class) => Ok(self.call(class, "===", &args[..1])?.is_truthy()),
            None => Err(self.type_error("class or module required for rescue clause")),
        };
        Ok(match service {
            Service::ArrayPush => array(0).map(|array| array.extend(self, &args[1..])).map(|()| args[0])?,
            Service::ArraySplat => {
                if !args[1].is_nil() {
                    array(0)?.extend(self, self.splat(args[1])?.as_slice());
                }
                args[0]
            }
            Service::ArrayRest => {
                let (array, start) = (array(0)?, number(1).min(array(0)?.len()));
                array.subsequence(self, start..array.len().saturating_sub(number(2)).max(start)).into()
            }
            Service::ArrayPost => {
                array(0)?.get(array(0)?.len().saturating_sub(number(2)).max(number(1)) + number(3)).into()
            }
            Service::HashStore => {
                let hash: Hash = self.coerce(args[0])?;
                args[1..]
                    .as_chunks()
                    .0
                    .iter()
                    .try_for_each(|&[key, value]| hash.insert(self, key, value))
                    .map(|()| args[0])?
            }
            Service::HashSplat
                if args[0].as_hash().is_some_and(Hash::is_empty)
                    && args[1].as_hash().is_some_and(|source| !source.is_by_identity()) =>
            {
                self.coerce::<Hash>(args[1])?.dup(self).into()
            }
            Service::HashSplat => {
                let (hash, source) =
                    (self.coerce::<Hash>(args[0])?, args[1].non_nil().map(|source| self.coerce::<Hash>(source)));
                source
                    .transpose()?
                    .into_iter()
                    .flat_map(Hash::iter)
                    .try_for_each(|(key, value)| hash.insert(self, key, value))?;
                args[0]
            }
            Service::ToSymbol => self.call(args[0], "to_sym", &[])?,
            Service::NewRegexp => {
                let source: Str = self.coerce(self.concat(code, &args[2..])?)?;
                args[1].as_str().inspect(|sample| source.set_encoding(sample.encoding()));
                (self.hooks().regexp)(self, source, number(0) as u32, if args[1].is_nil() { &args[2..] } else { &[] })?
            }
            Service::Once => match args.get(1) {
                Some(&value) => code.keep_literal(self, number(0) as u32, value),
                None => code.known_literal(self, number(0) as u32).unwrap_or(Value::UNDEFINED),
            },

            Service::OpenClass | Service::OpenModule
                if args[0].defined().is_some()
                    && outer()?.own_constant(name(1)?).is_some_and(|known| known.private) =>
            {
                return Err(outer()?.refuse_private_constant(self, name(1)?));
            }
            Service::OpenClass => self.open_class(outer()?, name(1)?, args[2].defined())?.into(),
            Service::OpenModule => self.open_module(outer()?, name(1)?)?.into(),
            Service::SingletonClass => self.exposed_singleton_class(args[0])?.into(),
            Service::SetConstant => outer()?.set_constant(self, name(1)?, args[2]).map(|()| args[2])?,
            Service::Alias => definee()?.alias_method(self, name(0)?, name(1)?).map(|()| Value::NIL)?,
            Service::AliasGlobal => {
                name(0).and_then(|new| name(1).map(|old| self.alias_global(new, old))).map(|()| Value::NIL)?
            }
            Service::Undef => definee()?.undef_method(self, name(0)?).map(|()| Value::NIL)?,
            Service::AtExit => self.call_with_block(self.class(Builtin::Kernel), "at_exit", &[], args[0].as_proc())?,

            Service::HasConstant => {
                let scope = args[0].defined().map_or(Some(ConstantScope::Lexical(code.scope)), |outer| {
                    outer.as_module().map(ConstantScope::Qualified)
                });
                let name = name(1)?;
                match scope.and_then(|scope| scope.find(self, name).filter(|&(_, constant)| !scope.hides(constant))) {
                    // The file that is to define it may be the one that asks.
                    Some((holder, constant)) if constant.value.defined().is_none() => {
                        self.call(holder, "const_defined?", &[name.into(), Value::FALSE])?
                    }
                    found => found.is_some().into(),
                }
            }

            Service::HasGlobal => self.global(name(0)?).is_defined().into(),
            Service::HasClassVariable => code
                .class_variable_scope()
                .unwrap_or(self.class(Builtin::Object))
                .has_class_variable(self, name(0)?)
                .into(),
            Service::HasMethod => match self.find_method_from(code, self.class_of(args[0]), name(1)?) {
                Some(method) if method.visibility == Visibility::Public => Value::TRUE,
                Some(method) if method.visibility == Visibility::Protected => self.is_a(this, method.owner).into(),
                _ => self.has_method(args[0], name(1)?, args[2].is_truthy())?.into(),
            },
            Service::HasSuper => self.find_super_method_from(code, self.class_of(this)).is_some().into(),
            Service::MatchPart => self.last_match(args[0], args.get(1).copied())?,
            Service::SetMatch => self.set_last_match(args[0], args[1]).map(|()| args[1])?,
            Service::EnterHandler if args[0].as_data::<Jump>().is_some() => self.error_info.get(),
            Service::EnterHandler | Service::LeaveHandler => self.error_info.replace(args[0]),
            Service::Rescues => rescues(args[1])?.into(),
            Service::RescuesAny => any(array(1)?, rescues)?,
            Service::MatchesAny if args[0].defined().is_none() => any(array(1)?, |pattern| Ok(pattern.is_truthy()))?,
            Service::MatchesAny => any(array(1)?, |pattern| Ok(self.call(pattern, "===", &args[..1])?.is_truthy()))?,
            Service::Raise => {
                return Err(self.error(self.coerce::<Module>(args[0])?, self.coerce::<Str>(args[1])?.text()));
            }
        })
    }
}

fn any(items: Array, test: impl Fn(Value) -> Result<bool>) -> Result<Value> {
    items.iter().map(test).find(|outcome| *outcome != Ok(false)).unwrap_or(Ok(false)).map(Value::from)
}
