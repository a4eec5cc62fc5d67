//! Choosing among overloads: a pure function of the signatures and the arguments' kinds.
//!
//! Every applicable signature gets a key, and the least key wins. Keys are totally ordered, so the choice does not
//! depend on the order of declaration, and stays the same when candidates that lost drop out.

use crate::types::{Primitive, Signature, Sort, Type};
use Primitive::{Boolean, Byte, Char, Double, Float, Int, Long, Short};
use std::rc::Rc;

/// All that matters of an argument.
#[derive(Clone, Debug)]
pub enum Kind {
    Nil,
    Boolean,
    Integer(i64),
    BigInteger,
    Float,
    Text,
    /// With the kind that decides what sort of Java array it would become.
    Array(Box<Kind>),
    Proxy(Rc<Type>),
    Callable {
        arity: i64,
        is_block: bool,
    },
    Object {
        category: Category,
        interfaces: Vec<Rc<Type>>,
    },
}

/// Ruby classes with a counterpart in Java.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Plain,
    Hash,
    Set,
    Time,
    Number,
    Module,
    Stream,
    Path,
    Thread,
}

pub const LIST_TYPES: &[&str] =
    &["java.util.List", "java.util.SequencedCollection", "java.util.Collection", "java.lang.Iterable"];

impl Category {
    /// The types that it becomes, best first: those that it prefers to Object, and those that are a last resort.
    pub fn counterparts(self) -> (&'static [&'static str], &'static [&'static str]) {
        match self {
            Category::Plain => (&[], &[]),
            Category::Hash => (&["java.util.Map"], &[]),
            Category::Set => (&["java.util.Set", "java.util.Collection", "java.lang.Iterable"], &[]),
            Category::Module => (&["java.lang.Class", "java.lang.reflect.Type"], &[]),
            Category::Thread => (&["java.lang.Thread"], &["java.lang.Runnable"]),
            Category::Path => (&["java.io.File", "java.nio.file.Path"], &[]),
            Category::Stream => (
                &["java.io.InputStream", "java.io.OutputStream", "java.io.File", "java.nio.file.Path"],
                &["java.io.Reader", "java.io.Writer"],
            ),
            Category::Number => {
                (&["java.math.BigDecimal", "java.lang.Number"], &["double", "java.lang.Double", "float", "long", "int"])
            }
            Category::Time => (
                &["java.util.Date", "java.lang.Comparable"],
                &[
                    "java.time.Instant",
                    "java.time.ZonedDateTime",
                    "java.time.OffsetDateTime",
                    "java.time.LocalDateTime",
                    "java.time.LocalDate",
                    "java.time.temporal.Temporal",
                    "java.time.temporal.TemporalAccessor",
                    "java.time.chrono.ChronoZonedDateTime",
                    "java.time.chrono.ChronoLocalDateTime",
                    "java.time.chrono.ChronoLocalDate",
                    "java.util.Calendar",
                    "java.util.GregorianCalendar",
                    "java.sql.Timestamp",
                    "java.sql.Date",
                    "java.sql.Time",
                ],
            ),
        }
    }

    /// Whether it may pose as an interface that it does not include.
    pub fn is_duck(self) -> bool {
        matches!(self, Category::Plain | Category::Module | Category::Stream)
    }
}

/// How well an argument suits a type; less is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fit {
    /// An Integer would overflow, or a Float lose its fraction.
    pub is_lossy: bool,
    /// The conversion is tried only when no signature does without such a one.
    pub is_remote: bool,
    rank: u32,
}

const fn plain(primitive: Primitive) -> Sort {
    Sort::Primitive(primitive)
}

#[rustfmt::skip]
const INTEGER: &[Sort] = &[
    plain(Long), plain(Int), plain(Short), plain(Char), Sort::Box(Long), Sort::Box(Int), Sort::Box(Short), plain(Byte),
    Sort::Box(Byte), Sort::Box(Char), Sort::BigInteger, plain(Double), plain(Float), Sort::Box(Double),
    Sort::Box(Float), Sort::Number, Sort::Comparable, Sort::Serializable, Sort::Object,
];
#[rustfmt::skip]
const FLOAT: &[Sort] = &[
    plain(Double), plain(Float), Sort::Box(Double), Sort::Box(Float), Sort::Number, Sort::Comparable,
    Sort::Serializable, Sort::Object, plain(Long), plain(Int), plain(Short), plain(Byte), Sort::Box(Long),
    Sort::Box(Int), Sort::Box(Short), Sort::Box(Byte),
];
const TEXT: &[Sort] = &[
    Sort::String,
    Sort::CharSequence,
    Sort::Comparable,
    Sort::Serializable,
    Sort::Object,
    plain(Char),
    Sort::Box(Char),
];
const BOOLEAN: &[Sort] = &[plain(Boolean), Sort::Box(Boolean), Sort::Comparable, Sort::Serializable, Sort::Object];
const WIDENING: &[Primitive] = &[Byte, Short, Int, Long, Float, Double];

/// Ranks are multiples of this, which leaves room to put subtypes first.
const STEP: u32 = 1 << 10;

fn widening(from: Primitive, to: Primitive) -> Option<u32> {
    let position = |primitive| WIDENING.iter().position(|&each| each == primitive);
    let start = if from == Char { position(Int)? } else { position(from).unwrap_or(WIDENING.len()) };
    if from == to { Some(0) } else { position(to).filter(|&end| end >= start).map(|end| 2 + end as u32) }
}

fn callable_rank(arity: i64, target: &Type) -> u32 {
    let Some(function) = target.function.get().copied().flatten() else { return 1100 };
    let distance = if arity >= 0 { arity - function.arity } else { function.arity - !arity };
    let distance = if distance >= 0 { distance } else { 256 - distance };
    1 + 2 * distance.min(512) as u32 + u32::from(!function.has_result)
}

pub fn fit(kind: &Kind, target: &Type) -> Option<Fit> {
    let ranked = |rank: u32| Fit {
        is_lossy: false,
        is_remote: false,
        rank: rank * STEP + STEP - 1 - target.depth().min(STEP - 1),
    };
    let remote = |fit: Fit| Fit { is_remote: true, ..fit };
    let in_row = |row: &[Sort]| row.iter().position(|&sort| sort == target.sort).map(|rank| ranked(rank as u32));
    let named = |row: &[&str]| row.iter().position(|&name| name == target.name).map(|rank| ranked(1 + rank as u32));
    let range = target.sort.primitive().and_then(Primitive::range);
    let is_object = target.sort == Sort::Object;
    match kind {
        Kind::Nil if target.sort == plain(Boolean) => Some(remote(ranked(2))),
        Kind::Nil => target.is_reference().then(|| ranked(u32::from(target.sort != Sort::String))),
        Kind::Boolean => in_row(BOOLEAN),
        Kind::Integer(number) => {
            in_row(INTEGER).map(|fit| Fit { is_lossy: range.is_some_and(|range| !range.contains(number)), ..fit })
        }
        Kind::BigInteger => in_row(INTEGER).map(|fit| Fit { is_lossy: range.is_some(), ..fit }),
        Kind::Float => in_row(FLOAT).map(|fit| Fit { is_lossy: range.is_some(), ..fit }),
        Kind::Text => in_row(TEXT).map(|fit| Fit { is_remote: range.is_some(), ..fit }),
        Kind::Array(element) => match &target.component {
            Some(component) if matches!(**element, Kind::Nil) => {
                Some(remote(fit(element, component).unwrap_or(ranked(3))))
            }
            Some(component) => fit(element, component).map(remote),
            None => named(LIST_TYPES).or(is_object.then(|| ranked(50))),
        },
        Kind::Proxy(class) => match (class.sort, target.sort) {
            (Sort::Box(from), Sort::Primitive(to)) => widening(from, to).map(ranked),
            _ => class.is_subtype_of(target).then(|| ranked(1)),
        },
        Kind::Callable { is_block, .. } if is_object => Some(ranked(if *is_block { 2000 } else { 0 })),
        Kind::Callable { arity, .. } => {
            target.is_interface().then(|| Fit { rank: callable_rank(*arity, target) * STEP, ..ranked(0) })
        }
        Kind::Object { interfaces, .. } if !is_object && interfaces.iter().any(|own| own.is_subtype_of(target)) => {
            Some(ranked(0))
        }
        Kind::Object { .. } if is_object => Some(ranked(50)),
        Kind::Object { category, .. } => named(category.counterparts().0)
            .or_else(|| named(category.counterparts().1).map(remote))
            .or((category.is_duck() && target.is_interface()).then(|| ranked(60))),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Choice {
    pub index: usize,
    /// The trailing arguments become one array.
    pub is_packed: bool,
    /// Another signature was just as good.
    pub is_tied: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    is_lossy: bool,
    is_remote: bool,
    /// For a packed call, more than the number of packed arguments.
    packing: usize,
    /// From the last argument backwards.
    ranks: Vec<u32>,
}

/// The ways in which a signature can take this many arguments: as they are, or packed.
fn packings(signature: &Signature, count: usize) -> impl Iterator<Item = bool> {
    let applies = [signature.parameters.len() == count, signature.is_variadic() && signature.takes(count)];
    [false, true].into_iter().filter(move |&packed| applies[usize::from(packed)])
}

fn key(signature: &Signature, is_packed: bool, kinds: &[Kind]) -> Option<Key> {
    let packing = if is_packed { kinds.len() + 2 - signature.parameters.len() } else { 0 };
    let mut key = Key { is_lossy: false, is_remote: false, packing, ranks: Vec::new() };
    if packing == 1 {
        key.ranks.push(fit(&Kind::Nil, signature.type_at(kinds.len(), true)).map_or(u32::MAX, |fit| fit.rank));
    }
    for (position, kind) in kinds.iter().enumerate().rev() {
        let fit = fit(kind, signature.type_at(position, is_packed))?;
        let is_lone_nil =
            !is_packed && signature.is_variadic() && position + 1 == kinds.len() && matches!(kind, Kind::Nil);
        key.is_lossy |= fit.is_lossy;
        key.is_remote |= fit.is_remote || is_lone_nil;
        key.ranks.push(fit.rank);
    }
    // The type of no arguments at all only breaks ties.
    key.ranks.rotate_left(usize::from(packing == 1));
    Some(key)
}

pub fn choose(signatures: &[Signature], kinds: &[Kind]) -> Option<Choice> {
    let mut keyed = Vec::new();
    for (index, signature) in signatures.iter().enumerate() {
        keyed.extend(
            packings(signature, kinds.len()).filter_map(|packed| Some((key(signature, packed, kinds)?, index, packed))),
        );
    }
    keyed.sort_by(|left, right| {
        left.0.cmp(&right.0).then_with(|| signatures[left.1].display().cmp(&signatures[right.1].display()))
    });
    let &(ref best, index, is_packed) = keyed.first()?;
    Some(Choice { index, is_packed, is_tied: keyed.get(1).is_some_and(|next| next.0 == *best) })
}

/// The bounds within which the Integer at `position` can vary, along with the others, and leave the choice as it is.
pub fn stable_range(signatures: &[Signature], kinds: &[Kind], choice: Choice, position: usize) -> (i64, i64) {
    let (mut low, mut high) = (i64::MIN, i64::MAX);
    let Kind::Integer(number) = kinds[position] else { return (low, high) };
    let is_lossy = key(&signatures[choice.index], choice.is_packed, kinds).is_none_or(|key| key.is_lossy);
    for (index, signature) in signatures.iter().enumerate() {
        for packed in packings(signature, kinds.len()) {
            let Some(range) = signature.type_at(position, packed).sort.primitive().and_then(Primitive::range) else {
                continue;
            };
            if number < *range.start() {
                high = high.min(range.start() - 1);
            } else if number > *range.end() {
                low = low.max(range.end() + 1);
            } else if is_lossy || (index, packed) == (choice.index, choice.is_packed) {
                (low, high) = (low.max(*range.start()), high.min(*range.end()));
            }
        }
    }
    (low, high)
}

/// Why a signature cannot take these arguments, or that it can.
pub fn objection(signature: &Signature, kinds: &[Kind]) -> Option<String> {
    let Some(packed) = packings(signature, kinds.len()).last() else {
        let count = signature.parameters.len() - usize::from(signature.is_variadic());
        let more = if signature.is_variadic() { " or more" } else { "" };
        return Some(format!("takes {count}{more} argument{}", if count == 1 && more.is_empty() { "" } else { "s" }));
    };
    if packings(signature, kinds.len()).any(|packed| key(signature, packed, kinds).is_some_and(|key| !key.is_lossy)) {
        return None;
    }
    (0..kinds.len()).find_map(|position| {
        let target = signature.type_at(position, packed);
        match fit(&kinds[position], target) {
            None => Some(format!("argument {} does not convert to {}", position + 1, target.display())),
            Some(fit) => {
                fit.is_lossy.then(|| format!("argument {} would lose its value as {}", position + 1, target.display()))
            }
        }
    })
}

#[cfg(test)]
mod tests;
