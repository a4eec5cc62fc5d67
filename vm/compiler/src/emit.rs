//! The compiler's state, and the emission of instructions.
//!
//! Temporaries are handed out as a stack: whoever takes some does so inside [`Compiler::scoped`].

use crate::Options;
use crate::control::Enclosure;
use jacinth_bytecode::{
    Body, CallShape, Index, Instr, Literal, Name, Pc, Reg, Service, Span, Special, Test, Text, TextEncoding,
};
use ruby_prism::Node;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Label(pub u32);

/// A body that is being compiled.
#[derive(Default)]
pub(crate) struct Unit<'pr> {
    pub body: Body,
    pub has_env: bool,
    /// The variables that live in registers.
    pub registers: Vec<(Name, Reg)>,
    pub next_register: Reg,
    pub labels: Vec<Pc>,
    pub enclosures: Vec<Enclosure<'pr>>,
    pub catches_return: bool,
    /// Where `redo` goes in a block.
    pub start: Option<Label>,
}

pub(crate) struct Compiler<'a, 'pr> {
    pub options: &'a Options<'a>,
    pub frozen_strings: bool,
    pub unit: Unit<'pr>,
    /// The units around this one, outermost first.
    pub outer: Vec<Unit<'pr>>,
    pub bodies: Vec<Body>,
    pub line: i32,
    /// The first thing that could not be compiled.
    pub error: Option<(i32, String)>,
    pub warnings: Vec<(i32, String)>,
}

pub(crate) fn utf8(text: &[u8]) -> Text {
    Text { bytes: text.into(), encoding: TextEncoding::Utf8 }
}

pub(crate) fn push_index<T>(table: &mut Vec<T>, entry: T) -> Index {
    table.push(entry);
    table.len() as Index - 1
}

impl<'a, 'pr> Compiler<'a, 'pr> {
    pub fn new(options: &'a Options<'a>, frozen_strings: bool) -> Self {
        Compiler {
            options,
            frozen_strings,
            unit: Unit::default(),
            outer: Vec::new(),
            bodies: Vec::new(),
            line: 0,
            error: None,
            warnings: Vec::new(),
        }
    }

    pub fn refuse(&mut self, problem: impl Into<String>) {
        self.error.get_or_insert((self.line, problem.into()));
    }

    pub fn pc(&self) -> Pc {
        self.unit.body.code.len() as Pc
    }

    pub fn emit(&mut self, instr: Instr) {
        self.unit.body.code.push(instr);
        self.unit.body.lines.push(self.line);
    }

    pub fn temp(&mut self) -> Reg {
        let reg = self.unit.next_register;
        if reg == Reg::MAX - 1 {
            self.refuse("too many variables or arguments in one scope");
            return reg - 1;
        }
        self.unit.next_register += 1;
        self.unit.body.registers = self.unit.body.registers.max(reg + 1);
        reg
    }

    /// Gives back the temporaries that `action` takes.
    pub fn scoped<T>(&mut self, action: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.unit.next_register;
        let result = action(self);
        self.unit.next_register = mark;
        result
    }

    /// The temporaries that `fill` takes.
    pub fn span(&mut self, fill: impl FnOnce(&mut Self)) -> Span {
        let start = self.unit.next_register;
        fill(self);
        Span { start, len: self.unit.next_register - start }
    }

    /// Has `fill` write a new temporary.
    pub fn fresh(&mut self, fill: impl FnOnce(&mut Self, Reg)) -> Reg {
        let reg = self.temp();
        self.scoped(|this| fill(this, reg));
        reg
    }

    pub fn push(&mut self, node: &Node<'pr>) -> Reg {
        self.fresh(|this, reg| this.expression(node, reg))
    }

    pub fn push_copy(&mut self, src: Reg) -> Reg {
        self.fresh(|this, dst| this.copy(dst, src))
    }

    pub fn push_special(&mut self, value: Special) -> Reg {
        self.fresh(|this, dst| this.load(dst, value))
    }

    pub fn push_int(&mut self, value: usize) -> Reg {
        self.fresh(|this, dst| this.emit(Instr::LoadInt { dst, value: value as i32 }))
    }

    pub fn push_symbol(&mut self, name: &[u8]) -> Reg {
        self.fresh(|this, dst| {
            this.load_literal(dst, Literal::Symbol(Text { bytes: name.into(), encoding: TextEncoding::Source }))
        })
    }

    pub fn push_text(&mut self, text: &str) -> Reg {
        self.fresh(|this, dst| this.load_literal(dst, Literal::String(utf8(text.as_bytes()))))
    }

    /// A constant of Object.
    pub fn push_builtin(&mut self, name: &str) -> Reg {
        let dst = self.push_special(Special::Object);
        let site = push_index(&mut self.unit.body.constants, name.as_bytes().into());
        self.emit(Instr::GetConstantIn { dst, scope: dst, site });
        dst
    }

    pub fn copy(&mut self, dst: Reg, src: Reg) {
        if dst != src {
            self.emit(Instr::Move { dst, src });
        }
    }

    pub fn load(&mut self, dst: Reg, value: Special) {
        self.emit(Instr::Load { dst, value });
    }

    pub fn load_literal(&mut self, dst: Reg, literal: Literal) {
        match literal {
            Literal::Nil => self.load(dst, Special::Nil),
            Literal::Boolean(truth) => self.load(dst, if truth { Special::True } else { Special::False }),
            Literal::Integer(value) if i32::try_from(value).is_ok() => {
                self.emit(Instr::LoadInt { dst, value: value as i32 })
            }
            _ => {
                let literal = push_index(&mut self.unit.body.literals, literal);
                self.emit(Instr::LoadLiteral { dst, literal });
            }
        }
    }

    /// The operands are the temporaries that `operands` takes.
    pub fn service<T>(&mut self, service: Service, dst: Reg, operands: impl FnOnce(&mut Self) -> T) {
        self.scoped(|this| {
            let args = this.span(|this| drop(operands(this)));
            this.emit(Instr::Service { service, dst, args });
        });
    }

    /// A service whose result is of no use.
    pub fn perform<T>(&mut self, service: Service, operands: impl FnOnce(&mut Self) -> T) {
        self.scoped(|this| this.fresh(|this, dst| this.service(service, dst, operands)));
    }

    pub fn site(&mut self, shape: CallShape) -> Index {
        push_index(&mut self.unit.body.calls, shape)
    }

    /// `receiver.name(args...)`
    pub fn send(&mut self, dst: Reg, receiver: Reg, name: &[u8], args: &[Reg]) {
        self.scoped(|this| {
            let args = match *args {
                [start] => Span { start, len: 1 },
                _ => this.span(|this| args.iter().for_each(|&arg| _ = this.push_copy(arg))),
            };
            this.emit_call(dst, receiver, CallShape { name: name.into(), args, ..CallShape::default() });
        });
    }

    pub fn push_send(&mut self, receiver: Reg, name: &str, args: &[Reg]) -> Reg {
        self.fresh(|this, dst| this.send(dst, receiver, name.as_bytes(), args))
    }

    pub fn label(&mut self) -> Label {
        Label(push_index(&mut self.unit.labels, Pc::MAX))
    }

    pub fn place(&mut self, label: Label) {
        self.unit.labels[label.0 as usize] = self.pc();
    }

    /// A label that may be jumped back to.
    pub fn loop_head(&mut self) -> Label {
        let label = self.label();
        self.place(label);
        self.emit(Instr::Loop {});
        label
    }

    pub fn jump(&mut self, label: Label) {
        self.emit(Instr::Jump { target: label.0 });
    }

    pub fn branch(&mut self, test: Test, src: Reg, label: Label) {
        self.emit(Instr::Branch { test, src, target: label.0 });
    }

    /// Emits `body`, which is skipped where `src` passes `test`.
    pub fn unless(&mut self, test: Test, src: Reg, body: impl FnOnce(&mut Self)) {
        let end = self.label();
        self.branch(test, src, end);
        self.scoped(body);
        self.place(end);
    }

    /// Ends the unit, turning labels into positions.
    pub fn finish_unit(&mut self) -> Index {
        let Unit { mut body, labels, .. } = std::mem::replace(&mut self.unit, self.outer.pop().unwrap_or_default());
        for instr in &mut body.code {
            if let Instr::Jump { target } | Instr::Branch { target, .. } = instr {
                *target = labels[*target as usize];
            }
        }
        body.handlers.iter_mut().for_each(|handler| handler.target = labels[handler.target as usize]);
        push_index(&mut self.bodies, body)
    }
}
