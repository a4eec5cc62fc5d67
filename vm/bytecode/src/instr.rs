//! The instructions.
//!
//! One list feeds the enum and the operand walk: the type of each field says whether it is read or written.
//!
//! A scope that contains a block (or may be asked for its binding) keeps *all* its local variables in a heap `Env`,
//! reached through [`ENV`]. Every other scope keeps them in registers. No register is therefore ever visible to another
//! frame, and the optimising compiler treats them as plain SSA variables.

use serde::{Deserialize, Serialize};

/// A register's number.
pub type Reg = u16;
/// A register that the instruction reads.
pub type In = Reg;
/// A register that the instruction writes, after reading all its inputs.
pub type Out = Reg;
/// The index of an instruction.
pub type Pc = u32;
/// An index into one of the [`Body`](crate::Body)'s tables.
pub type Index = u32;
/// An index into [`Body::calls`](crate::Body::calls); the instruction reads the registers that the entry names.
pub type Call = u32;

/// The receiver.
pub const SELF: Reg = 0;
/// In a method, its block or nil. In a block or `eval`, the Proc that is running.
pub const BLOCK: Reg = 1;
/// The innermost `Env` in reach, or nil.
pub const ENV: Reg = 2;
/// Bound parameters arrive from here on, in the order of [`Params`](crate::Params).
pub const FIRST_PARAM: Reg = 3;

/// The slot of a method's, class body's or file's `Env` that holds `$~`.
pub const MATCH_SLOT: u16 = 0;
/// The slot of a method's, class body's or file's `Env` that holds its block.
pub const BLOCK_SLOT: u16 = 1;

/// The variable that holds `$_`, in a method, class body or file that mentions it.
pub const LAST_LINE: &[u8] = b"%line";

/// Consecutive registers that an instruction reads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub start: Reg,
    pub len: u16,
}

impl Span {
    pub fn regs(self) -> std::ops::Range<Reg> {
        self.start..self.start + self.len
    }
}

/// How an instruction uses one of its operands.
#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Read(Reg),
    Write(Reg),
    Call(Call),
    Target(Pc),
}

macro_rules! operand {
    ($visit:ident, In, $field:ident) => {
        $visit(Operand::Read($field))
    };
    ($visit:ident, Out, $field:ident) => {
        $visit(Operand::Write($field))
    };
    ($visit:ident, Call, $field:ident) => {
        $visit(Operand::Call($field))
    };
    ($visit:ident, Pc, $field:ident) => {
        $visit(Operand::Target($field))
    };
    ($visit:ident, Span, $field:ident) => {
        $field.regs().for_each(|reg| $visit(Operand::Read(reg)))
    };
    ($visit:ident, $other:ident, $field:ident) => {
        let _ = $field;
    };
}

macro_rules! instructions {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $kind:ident),* },)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        #[repr(u8)]
        pub enum Instr {
            $($(#[$doc])* $name { $($field: $kind),* },)*
        }

        impl Instr {
            /// Visits the operands that are written out in the instruction.
            pub fn operands(self, mut visit: impl FnMut(Operand)) {
                match self {
                    $(Instr::$name { $($field),* } => { $(operand!(visit, $kind, $field);)* })*
                }
            }
        }
    };
}

instructions! {
    Move { dst: Out, src: In },
    Load { dst: Out, value: Special },
    LoadInt { dst: Out, value: i32 },
    /// Loads the one shared, frozen object that stands for a literal.
    LoadLiteral { dst: Out, literal: Index },
    /// Makes a mutable copy of a string, array or hash literal.
    CopyLiteral { dst: Out, literal: Index },

    /// Replaces [`ENV`] with a child that has a nil slot for each of the body's locals.
    NewEnv {},
    GetVar { dst: Out, depth: u16, slot: u16 },
    SetVar { src: In, depth: u16, slot: u16 },
    /// `site` indexes `Body::ivars`.
    GetIvar { dst: Out, site: Index },
    SetIvar { src: In, site: Index },
    HasIvar { dst: Out, site: Index },
    /// `site` indexes `Body::globals`. Unless `quiet`, one that was never set is worth a warning.
    GetGlobal { quiet: bool, dst: Out, site: Index },
    SetGlobal { src: In, site: Index },
    /// Looks a constant up from the lexical scope. `site` indexes `Body::constants`.
    GetConstant { dst: Out, site: Index },
    /// `scope::Name`
    GetConstantIn { dst: Out, scope: In, site: Index },

    /// `site` indexes `Body::constants`.
    GetClassVariable { dst: Out, site: Index },
    SetClassVariable { src: In, site: Index },
    Call { dst: Out, receiver: In, site: Call },
    /// A one-argument call that the interpreter answers on the spot for small integers and floats.
    Operator { op: Operator, dst: Out, lhs: In, rhs: In, site: Index },
    /// Calls the next method of the enclosing method's name on [`SELF`].
    Super { dst: Out, site: Call },
    /// Calls `block`, a Proc or nil.
    Yield { dst: Out, block: In, site: Call },
    /// Leaves a String as it is, and calls `to_s` on anything else.
    ToString { dst: Out, src: In, site: Index },
    /// The conversion of `&src`, which gives a Proc or nil.
    ToProc { dst: Out, src: In },
    /// Closes `Body::children[child]` over [`SELF`] and [`ENV`].
    NewBlock { lambda: bool, dst: Out, child: Index },
    /// Marks a literal block whose call has returned, so that a later `break` from it is an error.
    Orphan { block: In },

    NewArray { dst: Out, items: Span },
    /// Keys and values alternate.
    NewHash { dst: Out, items: Span },
    NewRange { exclusive: bool, dst: Out, first: In, last: In },
    /// Joins Strings into a new one.
    Concat { dst: Out, parts: Span },
    /// The right side of a multiple assignment: an Array, or `to_ary`'s result, or `[src]`.
    Destructure { dst: Out, src: In },
    /// An Array's element, or nil past its end.
    Element { dst: Out, array: In, index: u16 },
    Service { service: Service, dst: Out, args: Span },

    /// Defines `Body::children[child]` as a singleton method of `target`, or in the current class if that is undefined.
    DefineMethod { dst: Out, target: In, child: Index },
    /// Runs `Body::children[child]` as the body of `module`.
    RunBody { dst: Out, module: In, child: Index },

    Jump { target: Pc },
    Branch { test: Test, src: In, target: Pc },
    /// The head of a loop, and the only legal target of a backward jump. Polls for interrupts.
    Loop {},
    Return { src: In },
    /// `return` inside a block that is not a lambda: leaves the innermost lambda, or else the method.
    BlockReturn { src: In },
    /// `break` inside a block that is not a lambda: leaves the call that the block was written for.
    Break { src: In },
    /// Goes on with the exception or jump that a handler caught.
    Rethrow { src: In },
}

impl Instr {
    /// Whether control can go on to the next instruction.
    pub fn falls_through(self) -> bool {
        use Instr::*;
        !matches!(self, Jump { .. } | Return { .. } | BlockReturn { .. } | Break { .. } | Rethrow { .. })
    }
}

/// Values that need no literal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Special {
    Nil,
    True,
    False,
    /// Stands for an absent operand or parameter; Ruby code never sees it.
    Undefined,
    /// The class `Object`.
    Object,
    /// The hidden module whose methods core Ruby calls as `Primitive.name`.
    Primitive,
}

/// When a [`Instr::Branch`] is taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Test {
    Truthy,
    Falsy,
    Nil,
    NotNil,
    /// An optional parameter was given.
    Defined,
    /// The value is a lambda, which `return` and `break` simply leave.
    Lambda,
}

macro_rules! operators {
    ($($name:ident = $text:literal),*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum Operator { $($name),* }

        impl Operator {
            pub fn from_name(name: &[u8]) -> Option<Operator> {
                $(if name == $text.as_bytes() { return Some(Operator::$name); })*
                None
            }
        }
    };
}

operators!(
    Add = "+",
    Sub = "-",
    Mul = "*",
    Div = "/",
    Mod = "%",
    And = "&",
    Or = "|",
    Xor = "^",
    Shl = "<<",
    Shr = ">>",
    Lt = "<",
    Le = "<=",
    Gt = ">",
    Ge = ">=",
    Eq = "==",
    Ne = "!=",
    CaseEq = "===",
    Cmp = "<=>",
    Index = "[]"
);

/// Operations too rare to earn an instruction. Names arrive as Symbols; an undefined `scope` means the lexical one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Service {
    /// `(array, item...)`: appends in place.
    ArrayPush,
    /// `(array, value)`: appends what `*value` stands for.
    ArraySplat,
    /// `(array, before, after)`: the part of a multiple assignment that goes to its `*rest`.
    ArrayRest,
    /// `(array, before, after, index)`: the element for the `index`th target after the `*rest`.
    ArrayPost,
    /// `(hash, key, value...)`: stores in place.
    HashStore,
    /// `(hash, value)`: gives the hash, or a fresh copy, with what `**value` stands for stored in it.
    HashSplat,
    /// `(string)`
    ToSymbol,
    /// `(options, sample, parts...)`, where `sample` is nil, or a String in the encoding that the literal names.
    NewRegexp,
    /// `(index, value?)`: the value of a `/.../o` literal, kept with the code; undefined until stored.
    Once,

    /// `(scope, name, superclass)`
    OpenClass,
    /// `(scope, name)`
    OpenModule,
    /// `(object)`
    SingletonClass,
    /// `(scope, name, value)`
    SetConstant,

    /// `(new, old)`
    Alias,
    /// `(new, old)`
    AliasGlobal,
    /// `(name)`
    Undef,
    /// `(proc)`
    AtExit,

    /// `(scope, name)`
    HasConstant,

    /// `(name)`
    HasGlobal,
    /// `(name)`
    HasClassVariable,
    /// `(receiver, name, implicit receiver?)`
    HasMethod,
    HasSuper,

    /// `(env, group?)`: `$~`, or a part of it: a group's number, or the Symbol of `` $` ``, `$'` or `$+`, or of a named
    /// group.
    MatchPart,
    /// `(env, match)`
    SetMatch,
    /// `(caught)`: sets `$!` if an exception was caught, and gives the value that it had.
    EnterHandler,
    /// `(value)`: sets `$!` back.
    LeaveHandler,
    /// `(exception, class)`
    Rescues,
    /// `(exception, classes)`
    RescuesAny,
    /// `(value, patterns)`: `when *patterns`; with an undefined value, whether any pattern is truthy.
    MatchesAny,
    /// `(class, message)`: raises.
    Raise,
}
