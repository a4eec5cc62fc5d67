//! Examples, and properties over seeded random overload sets.

use super::*;
use crate::protocol::{INTERFACE, VARARGS};
use crate::types::Parameter;

const NAMES: [&str; 16] = [
    "java.lang.Object",
    "long",
    "int",
    "short",
    "char",
    "byte",
    "double",
    "float",
    "boolean",
    "java.lang.Long",
    "java.lang.Integer",
    "java.lang.Double",
    "java.lang.Number",
    "java.lang.String",
    "java.lang.CharSequence",
    "java.util.List",
];

fn type_named(name: &str) -> Rc<Type> {
    let component = name.strip_suffix("...").map(type_named);
    let position = || NAMES.iter().position(|&known| known == name).expect("a listed type") as u32;
    let number = component.as_ref().map_or_else(position, |component| component.number + 100);
    let flags = if matches!(number, 14 | 15) { INTERFACE } else { 0 };
    let superclass = (number > 8 && flags == 0).then(|| type_named(NAMES[0]));
    Rc::new(Type::new(number, name.into(), flags, superclass, Vec::new(), component))
}

fn signature(list: &str) -> Signature {
    let parameters = list.split_whitespace().map(|name| Parameter { kind: type_named(name), element: 0 }).collect();
    let (flags, object) = (if list.ends_with("...") { VARARGS } else { 0 }, type_named(NAMES[0]));
    Signature { member: 0, flags, owner: object.clone(), name: "f".into(), parameters, result: object }
}

fn chosen(signatures: &[Signature], kinds: &[Kind]) -> Option<(String, bool)> {
    choose(signatures, kinds).map(|choice| (signatures[choice.index].display(), choice.is_packed))
}

fn check(lists: &[&str], kinds: &[Kind], expected: &str) {
    let signatures: Vec<_> = lists.iter().map(|list| signature(list)).collect();
    assert_eq!(chosen(&signatures, kinds).map(|(name, _)| name), Some(signature(expected).display()));
}

#[test]
fn a_float_keeps_its_fraction() {
    check(&["int int", "long long", "float float", "double double"], &[Kind::Float, Kind::Integer(1)], "double double");
    check(&["int", "java.lang.Object"], &[Kind::Float], "java.lang.Object");
    check(&["int"], &[Kind::Float], "int");
}

#[test]
fn an_integer_goes_where_it_fits() {
    check(&["int", "java.lang.Object"], &[Kind::Integer(1)], "int");
    check(&["int", "java.lang.Object"], &[Kind::Integer(1 << 40)], "java.lang.Object");
}

#[test]
fn remote_conversions_come_last() {
    check(&["char", "java.lang.Object..."], &[Kind::Text], "java.lang.Object...");
    check(&["char", "int"], &[Kind::Text], "char");
    check(&["int...", "double..."], &[Kind::Array(Box::new(Kind::Float))], "double...");
}

#[test]
fn nil_prefers_string() {
    check(&["java.lang.Object", "java.lang.String", "java.util.List", "int"], &[Kind::Nil], "java.lang.String");
}

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }

    fn integer(&mut self) -> i64 {
        ((1 << [0, 7, 8, 15, 16, 31, 40][self.below(7)]) + self.below(3) as i64 - 1) * [1, -1][self.below(2)]
    }

    fn call(&mut self) -> (Vec<Signature>, Vec<Kind>) {
        let count = 1 + self.below(2);
        let mut list = || {
            (0..count).map(|_| NAMES[self.below(16)]).collect::<Vec<_>>().join(" ") + ["", "", "", "..."][self.below(4)]
        };
        let signatures = (0..12).map(|_| signature(&list())).collect();
        let mut kind = || match self.below(8) {
            0 => Kind::Nil,
            1 => Kind::Float,
            2 => Kind::Text,
            3 => Kind::Array(Box::new(Kind::Integer(0))),
            _ => Kind::Integer(self.integer()),
        };
        (signatures, (0..count).map(|_| kind()).collect())
    }
}

#[test]
fn the_order_of_declaration_does_not_matter() {
    let mut random = Random(1);
    for _ in 0..2000 {
        let (mut signatures, kinds) = random.call();
        let first = chosen(&signatures, &kinds);
        signatures.reverse();
        signatures.rotate_left(random.below(12));
        assert_eq!(chosen(&signatures, &kinds), first);
    }
}

#[test]
fn nothing_is_lost_that_some_signature_would_keep() {
    let mut random = Random(2);
    for _ in 0..2000 {
        let (signatures, kinds) = random.call();
        if signatures.iter().any(|signature| objection(signature, &kinds).is_none()) {
            let choice = choose(&signatures, &kinds).expect("a signature applies");
            assert_eq!(objection(&signatures[choice.index], &kinds), None);
        }
    }
}

#[test]
fn a_warm_site_chooses_as_a_cold_one() {
    let mut random = Random(3);
    for _ in 0..4000 {
        let (signatures, kinds) = random.call();
        let Some(choice) = choose(&signatures, &kinds) else { continue };
        let mut others = kinds.clone();
        for (position, other) in others.iter_mut().enumerate() {
            let (low, high) = stable_range(&signatures, &kinds, choice, position);
            if let Kind::Integer(number) = other {
                assert!((low..=high).contains(number));
                *number = random.integer().clamp(low, high);
            }
        }
        assert_eq!(chosen(&signatures, &others), chosen(&signatures, &kinds));
    }
}
