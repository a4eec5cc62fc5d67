//! `def`, `class` and `module`.

use crate::bytecode::Index;
use crate::{
    Args, Builtin, Code, ConstantScope, Home, MethodBody, Module, Result, Scope, ScopeKind, Symbol, Value, Visibility,
    Vm, scope_of,
};

impl Vm {
    #[inline(never)]
    pub(super) fn define_from_code(&self, code: Code, block: Value, target: Value, child: Index) -> Result<Value> {
        let (scope, index) = (scope_of(code, block), code.body().children[child as usize]);
        let name = self.intern_bytes(code.program.name(index), code.encoding());
        let define = |owner: Module, visibility| {
            let method = Code::instantiate(
                self,
                &code.program,
                index,
                scope,
                Some(Home { owner, name, called: name, from_block: false, repeat: 0 }),
                None,
            );
            owner.define_method(self, name, visibility, MethodBody::Ruby(method))
        };
        if let Some(target) = target.defined() {
            define(self.singleton_class(target)?, Visibility::Public)?;
        } else if !code.sets_visibility(scope) {
            define(scope.definee(self)?, Visibility::Public)?;
        } else if scope.module_function.get() {
            define(scope.definee(self)?, Visibility::Private)?;
            define(scope.definee(self)?.singleton(self), Visibility::Public)?;
        } else {
            define(scope.definee(self)?, scope.visibility.get())?;
        }
        Ok(name.into())
    }

    #[inline(never)]
    pub(super) fn run_class_body(&self, code: Code, block: Value, module: Value, child: Index) -> Result<Value> {
        let scope = Scope::open(self, ScopeKind::Lexical, module, Some(scope_of(code, block)));
        let body = Code::instantiate(self, &code.program, code.body().children[child as usize], scope, None, None);
        self.run_code(body, module, &Args::new(&[]), None)
    }

    /// The module that `class outer::Name` or `module outer::Name` reopens.
    fn existing_module(&self, outer: Module, name: Symbol, is_class: bool) -> Result<Option<Module>> {
        let scope = ConstantScope::Own(outer);
        // A namespace whose members exist elsewhere, such as a Java package, gets a chance to supply one.
        if scope.find(self, name).is_none()
            && let Some(provide) = self.find_method(self.class_of(outer), "__provide_constant")
        {
            self.invoke(provide, outer.into(), &Args::new(&[name.into()]))?;
        }
        let Some((_, constant)) = scope.load(self, name)? else { return Ok(None) };
        let module = constant.value.as_module().filter(|module| module.is_class() == is_class);
        if module.is_none() {
            let (noun, note) = (if is_class { "class" } else { "module" }, outer.previous_definition(self, name, "")?);
            return Err(self.type_error(format!("{} is not a {noun}{note}", name.text(self))));
        }
        Ok(module)
    }

    pub(super) fn open_module(&self, outer: Module, name: Symbol) -> Result<Module> {
        self.existing_module(outer, name, false)?.map(Ok).unwrap_or_else(|| {
            let module = Module::new_module(self);
            outer.set_constant(self, name, module.into()).map(|()| module)
        })
    }

    pub(super) fn open_class(&self, outer: Module, name: Symbol, superclass: Option<Value>) -> Result<Module> {
        let superclass = superclass.map(|superclass| self.expect_superclass(superclass)).transpose()?;
        if let Some(class) = self.existing_module(outer, name, true)? {
            if superclass.is_some_and(|superclass| class.superclass() != Some(superclass)) {
                return Err(self.type_error(format!("superclass mismatch for class {}", name.text(self))));
            }
            return Ok(class);
        }
        self.check_frozen(outer)?;
        let superclass = superclass.unwrap_or(self.class(Builtin::Object));
        let class = Module::new_class(self, superclass);
        outer.define_constant(self, name, class);
        outer.note_origin(self, name)?;
        if self.is_booted() {
            self.call(outer, "const_added", &[name.into()])?;
            self.call(superclass, "inherited", &[class.into()])?;
        }
        Ok(class)
    }

    /// A class that may be inherited from.
    pub fn expect_superclass(&self, value: Value) -> Result<Module> {
        match value.as_module().filter(|module| module.is_class()) {
            None => {
                let given = match value.as_module() {
                    Some(_) => format!("an instance of {}", self.class_name_of(value)),
                    None => self.describe_receiver(value),
                };
                Err(self.type_error(format!("superclass must be an instance of Class (given {given})")))
            }
            Some(class) if class.attached().is_some() => Err(self.type_error("can't make subclass of singleton class")),
            Some(class) if class == self.class(Builtin::Class) => Err(self.type_error("can't make subclass of Class")),
            Some(class) => Ok(class),
        }
    }
}
