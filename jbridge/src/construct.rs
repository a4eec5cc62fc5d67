//! `new`, for Java's classes and for Ruby subclasses of them.
//!
//! An instance of a Ruby subclass starts without a handle. It gets one when `super` in its `initialize` reaches the
//! constructor, or before `initialize` runs if that never calls `super`.

use crate::call::{Dynamic, Receiver};
use crate::channel::Java;
use crate::link::{Overloads, unguarded};
use crate::protocol::{ABSTRACT, CONSTRUCTOR, FINAL};
use crate::types::{Signature, Type};
use jacinth_runtime::bytecode::Instr;
use jacinth_runtime::{Args, Code, Foreign, Linkage, Linker, MethodBody, Module, Result, Value, Vm};
use std::cell::RefCell;
use std::rc::Rc;

impl Java<'_> {
    pub fn constructors(self, class: &Rc<Type>) -> Result<Overloads> {
        let name = class.name.rsplit(['.', '$']).next().unwrap_or_default();
        Ok(Overloads::new(class, CONSTRUCTOR, self.signatures(class, CONSTRUCTOR, &name.into())?))
    }

    /// Those of the class that is generated for a Ruby subclass.
    fn inherited_constructors(self, class: Module) -> Result<(Rc<Type>, Overloads)> {
        let refuse =
            |reason| self.vm.type_error(format!("cannot instantiate {}: {reason}", class.display_name(self.vm)));
        let parent =
            self.bridge().mirrors.nearest_type(class).ok_or_else(|| refuse("it has no Java superclass".into()))?;
        if parent.flags & FINAL != 0 {
            return Err(refuse(format!("{} is final", parent.display())));
        }
        let generated = self.generated_class(class)?.unwrap_or(parent.clone());
        let name: Rc<str> = parent.name.rsplit(['.', '$']).next().unwrap_or_default().into();
        let strip = |signature: &Signature| Signature {
            name: name.clone(),
            parameters: signature.parameters[1..].to_vec(),
            ..signature.clone()
        };
        let takes_ruby_object = |signature: &&Signature| {
            signature.parameters.first().is_some_and(|first| first.kind.name == "dev.jacinth.bridge.RubyObject")
        };
        let all = self.constructors(&generated)?.signatures;
        let signatures: Rc<[_]> = all.iter().filter(takes_ruby_object).map(strip).collect();
        if signatures.is_empty() {
            return Err(refuse(format!("class {} doesn't have a public or protected constructor", parent.display())));
        }
        let mut overloads = Overloads::new(&parent, CONSTRUCTOR, signatures);
        overloads.receiver = Some(Receiver::Unborn);
        // `super` passes on the block of a Ruby `initialize`, which is seldom meant for Java.
        overloads.shuns_block = self.vm.find_method(class, "initialize").is_some_and(|method| method.code().is_some());
        Ok((generated, overloads))
    }
}

pub struct New;

impl Linker for New {
    fn link(&self, vm: &Vm, receiver: Value, args: &Args<'_>) -> Result<Linkage> {
        let java = Java::of(vm)?;
        let Some(class) = java.bridge().mirrors.type_of(vm.coerce(receiver)?) else {
            return Ok(unguarded(args, Dynamic::new(instantiate_subclass)));
        };
        if class.component.is_some() {
            return Ok(unguarded(args, Dynamic::new(|vm, class, args| vm.send(class, vm.symbol("__new_array"), args))));
        }
        let constructors = java.constructors(&class)?;
        if constructors.signatures.is_empty() {
            let reason = if class.flags & ABSTRACT != 0 { "is abstract" } else { "has no public constructor" };
            return Err(vm.type_error(format!("cannot instantiate {}: it {reason}", class.display())));
        }
        constructors.link(java, receiver, args)
    }

    fn arity(&self) -> i64 {
        -1
    }
}

fn calls_super(code: Code) -> bool {
    let mut bodies = vec![code.body()];
    while let Some(body) = bodies.pop() {
        if body.code.iter().any(|instr| matches!(instr, Instr::Super { .. })) {
            return true;
        }
        bodies.extend(body.children.iter().map(|&child| code.program.body(child)));
    }
    false
}

fn instantiate_subclass(vm: &Vm, class: Value, args: &Args<'_>) -> Result<Value> {
    let (class, name): (Module, _) = (vm.coerce(class)?, vm.symbol("initialize"));
    let instance = Foreign::new(vm, class, 0);
    let ancestors = class.ancestors(vm);
    let mut initializers = ancestors.iter().filter_map(|module| module.own_method(name));
    let last = initializers.find(|method| !method.code().is_some_and(calls_super));
    let construct = || {
        let arguments = if Java::of(vm)?.inherited_constructors(class)?.1.fits(Java::of(vm)?, args)? {
            *args
        } else {
            Args::new(&[])
        };
        vm.invoke(vm.module_at("JavaProxy").existing_method(vm, name)?, instance.into(), &arguments)
    };
    let is_renamed = class.lineage().any(|class| !vm.ivar(class, "%constructor_name").is_nil());
    if !is_renamed && !last.is_some_and(|method| matches!(method.body, MethodBody::Linked(_))) {
        construct()?;
    }
    vm.send(instance.into(), name, args)?;
    if instance.handle().get() == 0 {
        construct()?;
    }
    Ok(instance.into())
}

/// The `initialize` that `super` reaches in the end.
pub struct Initialize;

impl Linker for Initialize {
    fn link(&self, vm: &Vm, receiver: Value, args: &Args<'_>) -> Result<Linkage> {
        if Java::of(vm)?.bridge().mirrors.type_of(vm.real_class_of(receiver)).is_some() {
            return Ok(unguarded(args, Dynamic::new(|_, _, _| Ok(Value::NIL))));
        }
        let link = |vm: &Vm, receiver: Value, args: &Args<'_>| {
            let (generated, constructors) = Java::of(vm)?.inherited_constructors(vm.real_class_of(receiver))?;
            Ok((generated.number, constructors.link(Java::of(vm)?, receiver, args)?))
        };
        let (number, Linkage { guards, block, target }) = link(vm, receiver, args)?;
        let current = RefCell::new((number, Rc::<dyn jacinth_runtime::ForeignTarget>::from(target)));
        let target = Dynamic::new(move |vm, receiver, args| {
            if vm.coerce::<Foreign>(receiver)?.handle().get() != 0 {
                // When Java makes the object, its constructor has run first.
                if vm.ivar(receiver, "%made_by_java").is_truthy() {
                    return Ok(Value::NIL);
                }
                return Err(vm.runtime_error("the Java constructor of this object has already run"));
            }
            // A method that was defined since may have brought a new Java class.
            let generated = Java::of(vm)?.type_of_proxy(receiver)?;
            if generated.number != current.borrow().0 {
                let (number, linkage) = link(vm, receiver, args)?;
                current.replace((number, linkage.target.into()));
            }
            let target = current.borrow().1.clone();
            target.call(vm, receiver, args)
        });
        Ok(Linkage { guards, block, target: Box::new(target.keeping_classes_of(vm, args)) })
    }

    fn arity(&self) -> i64 {
        -1
    }
}
