//! The compiled form of one method, block, class body or file.

use crate::{BLOCK, ENV, Index, Instr, Operand, Pc, Reg, SELF, Span};
use serde::{Deserialize, Serialize};

/// The name of a method, variable or constant, in the source's encoding. Hidden variables start with `%`.
pub type Name = Box<[u8]>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum BodyKind {
    #[default]
    File,
    /// Runs like a block, in an `Env` that its caller has made.
    Eval,
    Class,
    Method,
    Block,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Body {
    pub kind: BodyKind,
    /// A method's name, or the label that backtraces show for a class body or file.
    pub name: Name,
    pub line: i32,
    pub params: Params,
    /// The names of the `Env`'s slots; empty where the body has none of its own.
    pub locals: Vec<Name>,
    pub registers: u16,
    pub flags: Flags,

    pub code: Vec<Instr>,
    /// The source line of each instruction.
    pub lines: Vec<i32>,
    /// Innermost first.
    pub handlers: Vec<Handler>,

    pub calls: Vec<CallShape>,
    pub ivars: Vec<Name>,
    pub globals: Vec<Name>,
    pub constants: Vec<Name>,
    pub literals: Vec<Literal>,
    /// Indices into the program's bodies.
    pub children: Vec<Index>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Flags {
    /// The enclosing method may read `$~`, so matches must be stored for it.
    pub reads_match: bool,
    /// Core Ruby that calls a method by a name that it was given. That method's matches belong to the program.
    pub forwards_call: bool,
    /// The body may call a method that looks into its frame (`binding`, `eval`, `private`), so it is only interpreted.
    pub needs_frame: bool,
    /// A method that neither yields, names its block, nor passes it to `super`.
    pub ignores_block: bool,
}

/// Parameters, which are bound to consecutive slots in the order of the fields.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Params {
    pub required: u16,
    /// Undefined when not given; the body computes their defaults.
    pub optional: u16,
    pub rest: bool,
    pub post: u16,
    /// Whether each keyword is required. An optional one is undefined when not given.
    pub keywords: Vec<bool>,
    pub keyword_rest: bool,
    pub block: bool,

    /// One name for each slot; empty for a destructuring parameter.
    pub names: Vec<Name>,
    /// `**nil`
    pub refuses_keywords: bool,
    /// As a proc, the body spreads a single Array argument over its parameters.
    pub spreads: bool,
    /// A block of core Ruby, written `|packed|` or `|packed, several = false|`. Unless there is exactly one argument,
    /// the first parameter gets an Array of them, or nil for none, and the second gets a true value.
    pub packs: bool,
}

impl Params {
    #[inline]
    pub fn slots(&self) -> usize {
        self.names.len()
    }

    pub fn positional_slots(&self) -> usize {
        usize::from(self.required + self.optional + self.post) + usize::from(self.rest)
    }

    pub fn minimum(&self) -> usize {
        usize::from(self.required + self.post)
    }

    pub fn maximum(&self) -> Option<usize> {
        (!self.rest).then(|| self.minimum() + usize::from(self.optional))
    }

    pub fn takes_keywords(&self) -> bool {
        !self.keywords.is_empty() || self.keyword_rest
    }

    /// Whether there are only required positional parameters, so that arguments need no rearranging.
    pub fn is_plain(&self) -> bool {
        self.slots() == usize::from(self.required) && !self.refuses_keywords
    }

    /// The result of `Method#arity` or `Proc#arity`.
    pub fn arity(&self, strict: bool) -> i64 {
        let needs_keyword = self.keywords.contains(&true);
        let minimum = self.minimum() as i64 + i64::from(needs_keyword);
        let optional = self.optional > 0 || (self.takes_keywords() && !needs_keyword);
        if self.rest || (strict && optional) { -minimum - 1 } else { minimum }
    }
}

/// What a call site says, before anything is known about its receiver.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CallShape {
    pub name: Name,
    /// Positional arguments, then the keywords' values. With `splat`, one fresh Array stands for all the positional
    /// ones; with `keyword_splat`, one fresh Hash stands for all the keywords.
    pub args: Span,
    pub keywords: Vec<Name>,
    pub splat: bool,
    pub keyword_splat: bool,
    /// The register that holds a Proc or nil.
    pub block: Option<Reg>,
    /// The receiver is `self`, so private methods are in reach.
    pub implicit_receiver: bool,
    /// The call could have been a local variable.
    pub bare_name: bool,
    /// A `super` without arguments of its own.
    pub implicit_arguments: bool,
}

impl CallShape {
    /// Whether the number of arguments is only known when the call is made.
    #[inline]
    pub fn is_spread(&self) -> bool {
        self.splat || self.keyword_splat
    }

    pub fn positional(&self) -> usize {
        usize::from(self.args.len) - self.keywords.len() - usize::from(self.keyword_splat)
    }
}

/// Catches what is thrown from the instructions in `start..end`.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Handler {
    pub kind: HandlerKind,
    pub start: Pc,
    pub end: Pc,
    pub target: Pc,
    /// Receives what was caught.
    pub dst: Reg,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum HandlerKind {
    /// Catches exceptions.
    Rescue,
    /// Catches exceptions and jumps alike, for a later `Rethrow`.
    Ensure,
    /// Catches the value of a `break` from a block closed over this frame's `Env`.
    Break,
    /// Catches the value of a `return` aimed at this frame's `Env`.
    Return,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Literal {
    Integer(i64),
    /// Little-endian digits.
    BigInteger {
        negative: bool,
        digits: Vec<u32>,
    },
    Float(f64),
    Rational(Box<Literal>, Box<Literal>),
    Imaginary(Box<Literal>),
    String(Text),
    Symbol(Text),
    /// `options` are Ruby's own bits, such as `Regexp::IGNORECASE`.
    Regexp {
        source: Text,
        options: u32,
    },
    Range {
        first: Box<Literal>,
        last: Box<Literal>,
        exclusive: bool,
    },
    /// An array whose elements are all immutable.
    Array(Vec<Literal>),
    /// A hash whose keys and values, which alternate, are all immutable.
    Hash(Vec<Literal>),
    Nil,
    Boolean(bool),
    /// `__ENCODING__`
    SourceEncoding,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Text {
    pub bytes: Box<[u8]>,
    pub encoding: TextEncoding,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TextEncoding {
    Source,
    Utf8,
    Binary,
    Ascii,
    EucJp,
    Windows31J,
}

impl Body {
    /// Visits all that the instruction at `pc` reads, writes and jumps to, implied operands included.
    pub fn operands(&self, pc: Pc, mut visit: impl FnMut(Operand)) {
        let instr = self.code[pc as usize];
        instr.operands(|operand| match operand {
            Operand::Call(site) => {
                let shape = &self.calls[site as usize];
                shape.args.regs().chain(shape.block).for_each(|reg| visit(Operand::Read(reg)));
            }
            other => visit(other),
        });
        [SELF, BLOCK, ENV].into_iter().for_each(|reg| visit(Operand::Read(reg)));
    }

    /// The handlers that cover `pc`, innermost first.
    pub fn handlers_at(&self, pc: Pc) -> impl Iterator<Item = &Handler> {
        self.handlers.iter().filter(move |handler| (handler.start..handler.end).contains(&pc))
    }

    /// Whether the body runs inside a Proc, which [`BLOCK`] then holds.
    #[inline]
    pub fn is_closure(&self) -> bool {
        matches!(self.kind, BodyKind::Block | BodyKind::Eval)
    }
}

impl std::fmt::Display for Body {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        writeln!(out, "{:?} {} ({} registers)", self.kind, self.name.escape_ascii(), self.registers)?;
        for (pc, instr) in self.code.iter().enumerate() {
            write!(out, "{pc:4} {instr:?}")?;
            if let Instr::Call { site, .. } | Instr::Super { site, .. } | Instr::Yield { site, .. } = *instr {
                let shape = &self.calls[site as usize];
                write!(out, " {} {:?}", shape.name.escape_ascii(), shape.args.regs())?;
            }
            writeln!(out)?;
        }
        self.handlers.iter().try_for_each(|handler| writeln!(out, "     {handler:?}"))
    }
}
