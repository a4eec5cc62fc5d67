//! What Java has told of its types and members. Each fact is asked for once.

use crate::channel::Java;
use crate::protocol::*;
use crate::types::{Function, Parameter, Signature, Type};
use jacinth_runtime::{FastMap, Result, Symbol};
use std::cell::RefCell;
use std::rc::Rc;

/// A type's number, a kind of member, and its name.
type Selection = (u32, u64, Rc<str>);

#[derive(Default)]
pub struct Reflection {
    types: RefCell<FastMap<u64, Rc<Type>>>,
    names: RefCell<FastMap<u64, Symbol>>,
    named: RefCell<FastMap<Box<str>, Rc<Type>>>,
    signatures: RefCell<FastMap<Selection, Rc<[Signature]>>>,
    /// Messages by member, kind and forms.
    targets: RefCell<FastMap<(u64, u64, String), u64>>,
}

impl Java<'_> {
    pub fn type_numbered(self, number: u64) -> Result<Rc<Type>> {
        let types = &self.bridge().reflection.types;
        if let Some(known) = types.borrow().get(&number) {
            return Ok(known.clone());
        }
        let mut answer = self.ask(DESCRIBE, &[number], None)?;
        let (name, flags) = (answer.text(), answer.word());
        let optional = |number| (number != 0).then(|| self.type_numbered(number)).transpose();
        let (superclass, component) = (optional(answer.word())?, optional(answer.word())?);
        let mut interfaces = Vec::new();
        while !answer.is_empty() {
            interfaces.push(self.type_numbered(answer.word())?);
        }
        let described = Type::new(number as u32, name, flags, superclass, interfaces, component);
        Ok(types.borrow_mut().entry(number).or_insert(Rc::new(described)).clone())
    }

    /// The name of a method that Java sends.
    pub fn name_numbered(self, number: u64) -> Result<Symbol> {
        let names = &self.bridge().reflection.names;
        if let Some(&known) = names.borrow().get(&number) {
            return Ok(known);
        }
        let name = self.vm.intern(&self.ask(NAME, &[number], None)?.text());
        names.borrow_mut().insert(number, name);
        Ok(name)
    }

    /// Loads and initialises the class of this binary name, if there is one.
    pub fn find_type(self, name: &str) -> Result<Option<Rc<Type>>> {
        let named = &self.bridge().reflection.named;
        if let Some(known) = named.borrow().get(name) {
            return Ok(Some(known.clone()));
        }
        let number = self.ask(FIND, &[], Some(name))?.word();
        let found = (number != 0).then(|| self.type_numbered(number)).transpose()?;
        Ok(found.inspect(|found| drop(named.borrow_mut().insert(name.into(), found.clone()))))
    }

    /// A type that the JDK or the bridge has.
    pub fn known_type(self, name: &str) -> Result<Rc<Type>> {
        self.find_type(name)?.ok_or_else(|| self.vm.runtime_error(format!("the JVM lacks {name}")))
    }

    pub fn primitive_number(self, name: &str) -> Result<u64> {
        Ok(self.known_type(name)?.number.into())
    }

    /// Fills in [`Type::function`].
    pub fn describe_function(self, target: &Type) -> Result<()> {
        if target.is_interface() && target.function.get().is_none() {
            let mut answer = self.ask(FUNCTION, &[target.number.into()], None)?;
            let function =
                (!answer.is_empty()).then(|| Function { arity: answer.word() as i64, has_result: answer.word() != 0 });
            target.function.get_or_init(|| function);
        }
        Ok(())
    }

    /// The members of this kind and name that `class` declares or inherits.
    pub fn signatures(self, class: &Type, kind: u64, name: &Rc<str>) -> Result<Rc<[Signature]>> {
        let (known, key) = (&self.bridge().reflection.signatures, (class.number, kind, name.clone()));
        if let Some(known) = known.borrow().get(&key) {
            return Ok(known.clone());
        }
        let mut answer = self.ask(SIGNATURES, &[class.number.into(), kind], Some(name))?;
        let mut signatures = Vec::new();
        while !answer.is_empty() {
            let (member, flags) = (answer.word(), answer.word());
            let (owner, result) = (self.type_numbered(answer.word())?, self.type_numbered(answer.word())?);
            let parameters = (0..answer.word())
                .map(|_| Ok(Parameter { kind: self.type_numbered(answer.word())?, element: answer.word() as u32 }))
                .collect::<Result<_>>()?;
            signatures.push(Signature { member, flags, owner, name: name.clone(), parameters, result });
        }
        signatures.sort_by_cached_key(|signature| (signature.parameters.len(), signature.display()));
        Ok(known.borrow_mut().entry(key).or_insert(signatures.into()).clone())
    }

    /// The message that uses a member, with its words in these forms.
    pub fn message_for(self, member: u64, kind: u64, forms: String) -> Result<u64> {
        let (targets, key) = (&self.bridge().reflection.targets, (member, kind, forms));
        if let Some(&known) = targets.borrow().get(&key) {
            return Ok(known);
        }
        let message = self.ask(LINK, &[member, kind], Some(&key.2))?.word();
        debug_assert!(message >= FIRST_TARGET);
        targets.borrow_mut().insert(key, message);
        Ok(message)
    }
}
