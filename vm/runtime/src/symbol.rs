//! Interned names. Symbols live as long as their runtime.

use crate::{Assumption, Encoding, FastMap, Str, Vm};
use std::borrow::Cow;
use std::cell::{Cell, OnceCell, RefCell};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[repr(transparent)]
pub struct Symbol(pub(crate) u32);

pub(crate) struct Interned {
    bytes: Box<[u8]>,
    encoding: Encoding,
    /// What looking this name up as a method gives, from any class.
    pub method: Assumption,
    /// What looking this name up as a constant gives, from any scope.
    pub constant: OnceCell<Box<Assumption>>,
    /// Some refinement has had a method of this name.
    pub is_refined: Cell<bool>,
}

const CHUNK: usize = 512;
const LITERALS: usize = 1024;

pub(crate) struct Symbols {
    /// Chunks never grow past their capacity, so entries never move.
    chunks: RefCell<Vec<Vec<Interned>>>,
    by_name: RefCell<FastMap<(&'static [u8], Encoding), Symbol>>,
    /// Names that Rust code spells out, by the address of their text.
    literals: Box<[Cell<(usize, u32, u32)>]>,
}

impl Symbols {
    pub fn new() -> Symbols {
        Symbols {
            chunks: RefCell::default(),
            by_name: RefCell::new(FastMap::with_capacity_and_hasher(3500, Default::default())),
            literals: vec![Cell::new((0, 0, 0)); LITERALS].into(),
        }
    }

    #[inline]
    pub fn entry(&self, symbol: Symbol) -> &Interned {
        let entry = &raw const self.chunks.borrow()[symbol.0 as usize / CHUNK][symbol.0 as usize % CHUNK];
        // SAFETY: entries neither move nor go away while the table lives.
        unsafe { &*entry }
    }

    pub fn all(&self) -> impl Iterator<Item = Symbol> + use<> {
        (0..self.by_name.borrow().len() as u32).map(Symbol)
    }

    fn intern(&self, bytes: &[u8], encoding: Encoding) -> Symbol {
        let encoding = if encoding.is_ascii_compatible() && bytes.is_ascii() { Encoding::US_ASCII } else { encoding };
        // SAFETY: the first use is only a probe; the second points into an entry, which lives as long as the map.
        let extend = |bytes: &[u8]| unsafe { &*std::ptr::from_ref(bytes) };
        let mut by_name = self.by_name.borrow_mut();
        if let Some(&symbol) = by_name.get(&(extend(bytes), encoding)) {
            return symbol;
        }
        let symbol = Symbol(by_name.len() as u32);
        let mut chunks = self.chunks.borrow_mut();
        if by_name.len().is_multiple_of(CHUNK) {
            chunks.push(Vec::with_capacity(CHUNK));
        }
        let entry = Interned {
            bytes: bytes.into(),
            encoding,
            method: Assumption::default(),
            constant: OnceCell::new(),
            is_refined: Cell::new(false),
        };
        by_name.insert((extend(&entry.bytes), encoding), symbol);
        chunks[symbol.0 as usize / CHUNK].push(entry);
        symbol
    }
}

impl Vm {
    /// The symbol for a name in Rust source. This is a cache probe, cheap enough for any hot path.
    #[inline]
    pub fn symbol(&self, name: &'static str) -> Symbol {
        let address = name.as_ptr() as usize;
        let slot = &self.symbols.literals[address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - LITERALS.ilog2())];
        match slot.get() {
            (known, len, symbol) if known == address && len as usize == name.len() => Symbol(symbol),
            _ => {
                let symbol = self.intern(name);
                slot.set((address, name.len() as u32, symbol.0));
                symbol
            }
        }
    }

    pub fn intern(&self, name: &str) -> Symbol {
        self.symbols.intern(name.as_bytes(), Encoding::UTF_8)
    }

    pub fn intern_bytes(&self, name: &[u8], encoding: Encoding) -> Symbol {
        self.symbols.intern(name, encoding)
    }

    pub fn all_symbols(&self) -> impl Iterator<Item = Symbol> + use<> {
        self.symbols.all()
    }
}

impl Symbol {
    pub fn bytes(self, vm: &Vm) -> &[u8] {
        &vm.symbols.entry(self).bytes
    }

    pub fn encoding(self, vm: &Vm) -> Encoding {
        vm.symbols.entry(self).encoding
    }

    /// The name, for a message.
    pub fn text(self, vm: &Vm) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(vm))
    }

    pub fn to_str(self, vm: &Vm) -> Str {
        Str::from_bytes(vm, self.bytes(vm), self.encoding(vm))
    }
}

/// A [`Symbol`], or a name in Rust source.
pub trait Name: Copy {
    fn symbol(self, vm: &Vm) -> Symbol;
}

impl Name for Symbol {
    #[inline(always)]
    fn symbol(self, _: &Vm) -> Symbol {
        self
    }
}

impl Name for &'static str {
    #[inline(always)]
    fn symbol(self, vm: &Vm) -> Symbol {
        vm.symbol(self)
    }
}
