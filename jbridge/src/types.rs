//! Java types and signatures, as plain data.

use crate::protocol::{INTERFACE, VARARGS};
use std::cell::{Cell, OnceCell};
use std::ops::RangeInclusive;
use std::rc::Rc;

/// Each is its own descriptor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum Primitive {
    Boolean = b'Z',
    Byte = b'B',
    Char = b'C',
    Short = b'S',
    Int = b'I',
    Long = b'J',
    Float = b'F',
    Double = b'D',
}

impl Primitive {
    /// The values of an integral type.
    #[inline]
    pub fn range(self) -> Option<RangeInclusive<i64>> {
        Some(match self {
            Primitive::Byte => i8::MIN.into()..=i8::MAX.into(),
            Primitive::Char => 0..=u16::MAX.into(),
            Primitive::Short => i16::MIN.into()..=i16::MAX.into(),
            Primitive::Int => i32::MIN.into()..=i32::MAX.into(),
            Primitive::Long => i64::MIN..=i64::MAX,
            _ => return None,
        })
    }

    /// Its size in an array.
    pub fn width(self) -> usize {
        match self {
            Primitive::Boolean | Primitive::Byte => 1,
            Primitive::Char | Primitive::Short => 2,
            Primitive::Int | Primitive::Float => 4,
            Primitive::Long | Primitive::Double => 8,
        }
    }
}

/// The types that conversions tell apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Void,
    Primitive(Primitive),
    Box(Primitive),
    Object,
    String,
    CharSequence,
    Comparable,
    Serializable,
    Number,
    BigInteger,
    Other,
}

const PRIMITIVES: [(&str, &str, Primitive); 8] = [
    ("boolean", "java.lang.Boolean", Primitive::Boolean),
    ("byte", "java.lang.Byte", Primitive::Byte),
    ("char", "java.lang.Character", Primitive::Char),
    ("short", "java.lang.Short", Primitive::Short),
    ("int", "java.lang.Integer", Primitive::Int),
    ("long", "java.lang.Long", Primitive::Long),
    ("float", "java.lang.Float", Primitive::Float),
    ("double", "java.lang.Double", Primitive::Double),
];

impl Sort {
    fn of(name: &str) -> Sort {
        match (name, PRIMITIVES.iter().find(|known| known.0 == name || known.1 == name)) {
            (_, Some(&(plain, _, primitive))) if plain == name => Sort::Primitive(primitive),
            (_, Some(&(.., primitive))) => Sort::Box(primitive),
            ("void", _) => Sort::Void,
            ("java.lang.Object", _) => Sort::Object,
            ("java.lang.String", _) => Sort::String,
            ("java.lang.CharSequence", _) => Sort::CharSequence,
            ("java.lang.Comparable", _) => Sort::Comparable,
            ("java.io.Serializable", _) => Sort::Serializable,
            ("java.lang.Number", _) => Sort::Number,
            ("java.math.BigInteger", _) => Sort::BigInteger,
            _ => Sort::Other,
        }
    }

    /// The primitive that this is, or is the box of.
    #[inline]
    pub fn primitive(self) -> Option<Primitive> {
        if let Sort::Primitive(primitive) | Sort::Box(primitive) = self { Some(primitive) } else { None }
    }

    /// Whether every box, String and BigInteger is one.
    #[inline]
    pub fn is_general(self) -> bool {
        matches!(self, Sort::Object | Sort::Comparable | Sort::Serializable)
    }
}

/// The one abstract method of a functional interface.
#[derive(Clone, Copy, Debug)]
pub struct Function {
    pub arity: i64,
    pub has_result: bool,
}

#[derive(Debug)]
pub struct Type {
    pub number: u32,
    /// As `Class.getName` gives it.
    pub name: String,
    pub sort: Sort,
    pub flags: u64,
    pub superclass: Option<Rc<Type>>,
    pub interfaces: Vec<Rc<Type>>,
    pub component: Option<Rc<Type>>,
    /// All proper supertypes, the classes first; for an array only those that every array has.
    pub supertypes: Vec<Rc<Type>>,
    /// Filled in when a block first meets the type.
    pub function: OnceCell<Option<Function>>,
    /// The form in which Java sees blocks as this interface, once there is one.
    pub block_form: Cell<u64>,
}

impl Type {
    pub fn new(
        number: u32,
        name: String,
        flags: u64,
        superclass: Option<Rc<Type>>,
        interfaces: Vec<Rc<Type>>,
        component: Option<Rc<Type>>,
    ) -> Type {
        let mut supertypes: Vec<Rc<Type>> = Vec::new();
        for supertype in superclass.iter().chain(&interfaces).flat_map(Type::and_supertypes) {
            if supertypes.iter().all(|known| known.number != supertype.number) {
                supertypes.push(supertype.clone());
            }
        }
        supertypes.sort_by_key(|supertype| supertype.is_interface());
        let (sort, function, block_form) = (Sort::of(&name), OnceCell::new(), Cell::new(0));
        Type { number, name, sort, flags, superclass, interfaces, component, supertypes, function, block_form }
    }

    pub fn and_supertypes(self: &Rc<Type>) -> impl Iterator<Item = &Rc<Type>> {
        std::iter::once(self).chain(&self.supertypes)
    }

    pub fn is_interface(&self) -> bool {
        self.flags & INTERFACE != 0
    }

    pub fn is_throwable(self: &Rc<Type>) -> bool {
        self.and_supertypes().any(|each| each.name == "java.lang.Throwable")
    }

    #[inline]
    pub fn is_reference(&self) -> bool {
        !matches!(self.sort, Sort::Primitive(_) | Sort::Void)
    }

    pub fn is_subtype_of(&self, other: &Type) -> bool {
        match (&self.component, &other.component) {
            _ if self.number == other.number => true,
            (Some(own), Some(others)) => own.is_subtype_of(others),
            _ if other.sort == Sort::Object => self.is_reference(),
            _ => self.supertypes.iter().any(|supertype| supertype.number == other.number),
        }
    }

    /// A number that is greater for a subtype than for its supertypes.
    pub fn depth(&self) -> u32 {
        let own = self.supertypes.len() as u32 + u32::from(self.is_interface());
        own + self.component.as_ref().map_or(0, |component| component.depth())
    }

    /// As Java source spells it.
    pub fn display(&self) -> String {
        self.component.as_ref().map_or_else(|| self.name.replace('$', "."), |component| component.display() + "[]")
    }
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub kind: Rc<Type>,
    /// The number of the box that it declares for a collection's values, or zero.
    pub element: u32,
}

/// A method, a constructor, or one way to use a field.
#[derive(Clone, Debug)]
pub struct Signature {
    pub member: u64,
    pub flags: u64,
    pub owner: Rc<Type>,
    pub name: Rc<str>,
    pub parameters: Vec<Parameter>,
    pub result: Rc<Type>,
}

impl Signature {
    pub fn is_variadic(&self) -> bool {
        self.flags & VARARGS != 0 && self.parameters.last().is_some_and(|last| last.kind.component.is_some())
    }

    pub fn takes(&self, count: usize) -> bool {
        count == self.parameters.len() || self.is_variadic() && count + 1 >= self.parameters.len()
    }

    /// The type for an argument; `packed` where trailing arguments become one array.
    pub fn type_at(&self, position: usize, packed: bool) -> &Rc<Type> {
        match self.parameters.last().and_then(|last| last.kind.component.as_ref()) {
            Some(component) if packed && position + 1 >= self.parameters.len() => component,
            _ => &self.parameters[position].kind,
        }
    }

    /// Such as `format(java.lang.String, java.lang.Object...)`.
    pub fn display(&self) -> String {
        let list = self.parameters.iter().map(|parameter| parameter.kind.display()).collect::<Vec<_>>().join(", ");
        match list.strip_suffix("[]").filter(|_| self.is_variadic()) {
            Some(list) => format!("{}({list}...)", self.name),
            None => format!("{}({list})", self.name),
        }
    }
}
