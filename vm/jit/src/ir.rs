//! The SSA graph: machine-level operations on typed values, with guards that leave for the interpreter.
//!
//! A graph holds only numbers, never heap references, so that another thread can turn it into machine code.

use smallvec::SmallVec;
use std::fmt;

macro_rules! ids {
    ($($name:ident $prefix:literal),*) => {$(
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(out, "{}{}", $prefix, self.0)
            }
        }
    )*};
}

ids!(Val "v", BlockId "b", ExitId "exit");

/// How a value is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rep {
    /// A Ruby value, as the interpreter holds it.
    Tagged,
    /// An integer in the range of a fixnum.
    Int,
    Float,
    Bool,
    /// Any other machine word.
    Raw,
    /// An object that has not been allocated, and may never be. No operation takes one.
    Virtual,
    Nothing,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arith {
    Add,
    Sub,
    Mul,
    /// Rounds toward zero.
    Div,
    Rem,
    And,
    Or,
    Xor,
    Shl,
    /// Keeps the sign.
    Shr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cond {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    /// Unsigned.
    Below,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    Negate,
    Abs,
    Sqrt,
    Floor,
    Ceil,
    IntToFloat,
    /// Saturates.
    FloatToInt,
    /// The same bits, or a boolean as zero or one, in the node's representation.
    Cast,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Byte,
    Half,
    Word,
}

/// Where a failed check goes, and which guess it counts against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bailout {
    pub exit: ExitId,
    pub guess: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Op {
    /// Belongs to no block.
    Const(u64),
    /// One of the function's arguments, as `Entry` lists them. Belongs to no block.
    Argument(u8),
    Param,
    Virtual,
    /// On integers, booleans or floats, as the inputs are.
    Arith(Arith),
    Compare(Cond),
    MulOverflows,
    Unary(Unary),
    Select,
    BoxFloat,
    /// With a bailout, the input may be anything.
    UnboxFloat(Option<Bailout>),
    Load(i32, Width),
    /// Inputs: base, value.
    Store(i32, Width),
    /// A zeroed object, from the free run at the given address.
    Allocate {
        run: usize,
        size: u32,
        header: u64,
    },
    /// Inputs: the holder, and the stored value unless it is known to be a reference.
    Barrier,
    /// Stores the inputs in the frame's scratch area, from the given word on, and gives their address.
    Spill(u32),
    /// Points the frame at a `CallPoint`. An input is the frame's `Env`.
    Mark(usize),
    /// Inputs: a C function, and its arguments.
    Call,
    /// Like `Call`, for a seldom taken path: takes the context and two arguments, and clobbers no register.
    RareCall,
    /// Sends a message through the port, and gives the reply.
    Cross,
    /// Whether this code has not been withdrawn.
    IsValid,
    /// Keeps its input from being removed.
    Keep,
    /// Leaves unless the input is true.
    Guard(Bailout),
    /// Leaves if a call's result is an error, or if this code has been withdrawn.
    CheckResult(ExitId),
    /// Leaves if the thread's attention is wanted.
    Poll(Bailout),
    /// Counts one use of a draft, and leaves if it was the last.
    Count(Bailout),
}

impl Op {
    pub fn is_removable(self) -> bool {
        use Op::*;
        !matches!(
            self,
            Store(..)
                | Barrier
                | Keep
                | Mark(_)
                | Call
                | RareCall
                | Cross
                | Guard(_)
                | CheckResult(_)
                | Poll(_)
                | Count(_)
                | UnboxFloat(Some(_))
        )
    }

    pub fn exit(self) -> Option<ExitId> {
        match self {
            Op::Guard(bailout) | Op::Poll(bailout) | Op::Count(bailout) | Op::UnboxFloat(Some(bailout)) => {
                Some(bailout.exit)
            }
            Op::CheckResult(exit) => Some(exit),
            _ => None,
        }
    }
}

pub struct Node {
    pub op: Op,
    pub rep: Rep,
    pub inputs: SmallVec<Val, 2>,
}

#[derive(Clone, Debug, Default)]
pub enum End {
    #[default]
    Unreachable,
    Jump(BlockId, Vec<Val>),
    /// Neither target has parameters.
    Branch(Val, BlockId, BlockId),
    Return(Val),
    Leave(Bailout),
}

#[derive(Default)]
pub struct Block {
    pub params: Vec<Val>,
    pub nodes: Vec<Val>,
    pub end: End,
    pub is_cold: bool,
}

#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    /// The first is the entry.
    pub blocks: Vec<Block>,
    /// The values that each exit hands over.
    pub exits: Vec<Vec<Val>>,
    /// Some inlining was put off. Otherwise there is nothing to wait for, and so nothing to count.
    pub is_draft: bool,
}

impl std::ops::Index<Val> for Graph {
    type Output = Node;

    fn index(&self, val: Val) -> &Node {
        &self.nodes[val.index()]
    }
}

impl Graph {
    /// The reachable blocks, each after its dominators.
    pub fn order(&self) -> Vec<BlockId> {
        let (mut seen, mut finished, mut stack) =
            (vec![false; self.blocks.len()], Vec::new(), vec![(BlockId(0), false)]);
        while let Some((block, is_done)) = stack.pop() {
            if is_done {
                finished.push(block);
            } else if !std::mem::replace(&mut seen[block.index()], true) {
                stack.push((block, true));
                match self.blocks[block.index()].end {
                    End::Jump(target, _) => stack.push((target, false)),
                    End::Branch(_, then, otherwise) => stack.extend([(then, false), (otherwise, false)]),
                    _ => {}
                }
            }
        }
        finished.reverse();
        finished
    }

    /// Drops the operations and block parameters that nothing needs.
    pub fn remove_dead_code(&mut self) {
        let (mut wanted, mut sources) = (Vec::new(), vec![Vec::new(); self.nodes.len()]);
        for block in self.order().into_iter().map(|block| &self.blocks[block.index()]) {
            let is_needed = |op: Op| !op.is_removable() && (self.is_draft || !matches!(op, Op::Count(_)));
            wanted.extend(block.nodes.iter().filter(|&&val| is_needed(self[val].op)));
            match &block.end {
                End::Jump(target, args) => {
                    self.blocks[target.index()]
                        .params
                        .iter()
                        .zip(args)
                        .for_each(|(param, &arg)| sources[param.index()].push(arg));
                }
                End::Branch(val, ..) | End::Return(val) => wanted.push(*val),
                End::Leave(bailout) => wanted.extend(&self.exits[bailout.exit.index()]),
                End::Unreachable => {}
            }
        }
        let mut live = vec![false; self.nodes.len()];
        while let Some(val) = wanted.pop() {
            if !std::mem::replace(&mut live[val.index()], true) {
                wanted.extend(self[val].inputs.iter().chain(&sources[val.index()]));
                wanted.extend(self[val].op.exit().into_iter().flat_map(|exit| &self.exits[exit.index()]));
            }
        }
        let kept: Vec<Vec<bool>> =
            self.blocks.iter().map(|block| block.params.iter().map(|param| live[param.index()]).collect()).collect();
        for block in &mut self.blocks {
            block.params.retain(|val| live[val.index()]);
            block.nodes.retain(|val| live[val.index()]);
            if let End::Jump(target, args) = &mut block.end {
                let mut kept = kept[target.index()].iter();
                args.retain(|_| kept.next() == Some(&true));
            }
        }
    }

    /// The operations that may run.
    pub fn operations(&self) -> impl Iterator<Item = &Node> {
        self.order().into_iter().flat_map(|block| &self.blocks[block.index()].nodes).map(|&val| &self[val])
    }
}

impl fmt::Display for Graph {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let show = |&val: &Val| match self[val].op {
            Op::Const(bits) => format!("{bits:#x}"),
            Op::Argument(index) => format!("arg{index}"),
            _ => format!("{val:?}"),
        };
        for id in self.order() {
            let block = &self.blocks[id.index()];
            writeln!(out, "{id:?}{:?}:", block.params)?;
            for &val in &block.nodes {
                let Node { op, rep, inputs } = &self[val];
                writeln!(
                    out,
                    "  {val:?}: {rep:?} = {op:?} {}",
                    inputs.iter().map(show).collect::<Vec<_>>().join(", ")
                )?;
            }
            writeln!(out, "  {:?}", block.end)?;
        }
        Ok(())
    }
}
