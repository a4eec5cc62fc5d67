//! Assignments: plain, with an operator, and multiple.

use crate::call::list;
use crate::emit::{Compiler, push_index};
use crate::scan::match_part;
use crate::scope::Variable;
use jacinth_bytecode::{CallShape, ENV, Instr, Name, Reg, SELF, Service, Span, Special, Test};
use ruby_prism::{ArgumentsNode, ConstantId, Node, NodeList};

/// Something to read or write, whose receiver and arguments have been evaluated.
pub(crate) enum Target<'pr> {
    Local(ConstantId<'pr>),
    Ivar(ConstantId<'pr>),
    Global(ConstantId<'pr>),
    ClassVariable(ConstantId<'pr>),
    Constant(Option<Reg>, ConstantId<'pr>),
    /// `shape` is the reader's.
    Call {
        receiver: Reg,
        shape: CallShape,
        safe: bool,
    },
    Multiple {
        before: Vec<Target<'pr>>,
        rest: Option<Box<Target<'pr>>>,
        after: Vec<Target<'pr>>,
    },
    Nowhere,
}

enum Update<'pr> {
    Set,
    Or,
    And,
    Operator(ConstantId<'pr>),
}

/// Tries the casts for one kind of target: `||=`, `&&=`, `op=` and, where there is one, `=`.
macro_rules! updates {
    ($node:expr, [$or:ident, $and:ident, $operator:ident $(, $set:ident)?], |$write:ident| $target:expr) => {
        on!($node, {
            $($set($write) => return Some(($target, Update::Set, $write.value())),)?
            $or($write) => return Some(($target, Update::Or, $write.value())),
            $and($write) => return Some(($target, Update::And, $write.value())),
            $operator($write) => return Some(($target, Update::Operator($write.binary_operator()), $write.value())),
            _ => {}
        })
    };
}

/// Whether the code for `node` writes its destination only once it has its value.
fn writes_last(node: &Node<'_>) -> bool {
    match node.as_call_node() {
        Some(call) => {
            !call.is_safe_navigation() && !call.is_attribute_write() && call.name().as_slice() != b"block_given?"
        }
        None => matches!(
            node,
            Node::IntegerNode { .. }
                | Node::NilNode { .. }
                | Node::LocalVariableReadNode { .. }
                | Node::InstanceVariableReadNode { .. }
        ),
    }
}

impl<'pr> Compiler<'_, 'pr> {
    pub fn ivar_name(&self, name: &[u8]) -> Name {
        if self.options.core { [b"%", &name[1..]].concat().into() } else { name.into() }
    }

    pub fn constant_path(&mut self, parent: Option<Node<'pr>>, name: Option<ConstantId<'pr>>) -> Option<Target<'pr>> {
        Some(Target::Constant(Some(self.push_constant_scope(parent)), name?))
    }

    fn member(
        &mut self,
        receiver: Option<Node<'pr>>,
        name: &[u8],
        arguments: Option<ArgumentsNode<'pr>>,
        safe: bool,
    ) -> Target<'pr> {
        let receiver =
            receiver.filter(|receiver| receiver.as_self_node().is_none()).map_or(SELF, |receiver| self.push(&receiver));
        Target::Call { receiver, shape: CallShape { name: name.into(), ..self.arguments(list(arguments)) }, safe }
    }

    fn multiple(&mut self, before: &NodeList<'pr>, rest: Option<Node<'pr>>, after: &NodeList<'pr>) -> Target<'pr> {
        let before = before.iter().map(|node| self.target(&node)).collect();
        let rest = rest.and_then(|rest| rest.as_splat_node()?.expression()).map(|node| Box::new(self.target(&node)));
        Target::Multiple { before, rest, after: after.iter().map(|node| self.target(&node)).collect() }
    }

    fn target(&mut self, node: &Node<'pr>) -> Target<'pr> {
        on!(node, {
            as_local_variable_target_node(node) => Target::Local(node.name()),
            as_required_parameter_node(node) => Target::Local(node.name()),
            as_instance_variable_target_node(node) => Target::Ivar(node.name()),
            as_global_variable_target_node(node) => Target::Global(node.name()),
            as_class_variable_target_node(node) => Target::ClassVariable(node.name()),
            as_constant_target_node(node) => Target::Constant(None, node.name()),
            as_constant_path_target_node(node) => self.constant_path(node.parent(), node.name()).unwrap_or(Target::Nowhere),
            as_index_target_node(node) => self.member(Some(node.receiver()), b"[]", node.arguments(), false),
            as_call_target_node(node) => {
                let writer = node.name();
                self.member(Some(node.receiver()), writer.as_slice().strip_suffix(b"=").unwrap_or_default(), None, node.is_safe_navigation())
            },
            as_multi_target_node(node) => self.multiple(&node.lefts(), node.rest(), &node.rights()),
            _ => Target::Nowhere
        })
    }

    pub fn assign_to(&mut self, target: &Node<'pr>, src: Reg) {
        self.scoped(|this| {
            let target = this.target(target);
            this.write(&target, src);
        });
    }

    fn parts(&mut self, node: &Node<'pr>) -> Option<(Target<'pr>, Update<'pr>, Node<'pr>)> {
        updates!(
            node,
            [
                as_local_variable_or_write_node,
                as_local_variable_and_write_node,
                as_local_variable_operator_write_node,
                as_local_variable_write_node
            ],
            |write| Target::Local(write.name())
        );
        updates!(
            node,
            [
                as_instance_variable_or_write_node,
                as_instance_variable_and_write_node,
                as_instance_variable_operator_write_node,
                as_instance_variable_write_node
            ],
            |write| Target::Ivar(write.name())
        );
        updates!(
            node,
            [
                as_global_variable_or_write_node,
                as_global_variable_and_write_node,
                as_global_variable_operator_write_node,
                as_global_variable_write_node
            ],
            |write| Target::Global(write.name())
        );
        updates!(
            node,
            [
                as_class_variable_or_write_node,
                as_class_variable_and_write_node,
                as_class_variable_operator_write_node,
                as_class_variable_write_node
            ],
            |write| Target::ClassVariable(write.name())
        );
        updates!(
            node,
            [
                as_constant_or_write_node,
                as_constant_and_write_node,
                as_constant_operator_write_node,
                as_constant_write_node
            ],
            |write| Target::Constant(None, write.name())
        );
        updates!(
            node,
            [
                as_constant_path_or_write_node,
                as_constant_path_and_write_node,
                as_constant_path_operator_write_node,
                as_constant_path_write_node
            ],
            |write| self.constant_path(write.target().parent(), write.target().name())?
        );
        updates!(node, [as_call_or_write_node, as_call_and_write_node, as_call_operator_write_node], |write| self
            .member(write.receiver(), write.read_name().as_slice(), None, write.is_safe_navigation()));
        updates!(node, [as_index_or_write_node, as_index_and_write_node, as_index_operator_write_node], |write| self
            .member(write.receiver(), b"[]", write.arguments(), false));
        let write = node.as_multi_write_node()?;
        Some((self.multiple(&write.lefts(), write.rest(), &write.rights()), Update::Set, write.value()))
    }

    /// Says whether `node` was an assignment. Its value goes to `wanted`.
    pub fn assignment(&mut self, node: &Node<'pr>, wanted: Option<Reg>) -> bool {
        let Some((target, update, value)) = self.parts(node) else { return false };
        let variable = if let Target::Local(name) = &target { self.find_variable(name.as_slice()) } else { None };
        let register = if let Some(Variable::Register(reg)) = variable { Some(reg) } else { None };
        let (dst, end) = (wanted.unwrap_or_else(|| self.temp()), self.label());
        if let Target::Call { receiver, safe: true, .. } = target {
            self.load(dst, Special::Nil);
            self.branch(Test::Nil, receiver, end);
        }
        let items = value
            .as_array_node()
            .filter(|array| wanted.is_none() && !array.is_contains_splat())
            .map(|array| array.elements());
        match (update, register, &target, items) {
            (Update::Set, _, Target::Multiple { before, rest: None, after }, Some(items))
                if after.is_empty() && items.len() == before.len() =>
            {
                let values = self.span(|this| items.iter().for_each(|item| _ = this.push(&item)));
                before.iter().zip(values.regs()).for_each(|(target, src)| self.write(target, src));
            }
            (Update::Set, Some(reg), ..) if writes_last(&value) => {
                self.expression(&value, reg);
                wanted.into_iter().for_each(|dst| self.copy(dst, reg));
            }
            (Update::Operator(operator), Some(reg), ..) if !crate::scan::Facts::of([&value]).assigns_locals => {
                let rhs = self.operand(&value, &[]);
                self.send(reg, reg, operator.as_slice(), &[rhs]);
                wanted.into_iter().for_each(|dst| self.copy(dst, reg));
            }
            (Update::Operator(operator), ..) => {
                self.read(&target, dst);
                let rhs = self.operand(&value, &[]);
                self.send(dst, dst, operator.as_slice(), &[rhs]);
                self.write(&target, dst);
            }
            (update, ..) => {
                if matches!(update, Update::Or) {
                    self.read_if_defined(&target, dst);
                    self.branch(Test::Truthy, dst, end);
                } else if matches!(update, Update::And) {
                    self.read(&target, dst);
                    self.branch(Test::Falsy, dst, end);
                }
                self.expression(&value, dst);
                self.write(&target, dst);
            }
        }
        self.place(end);
        true
    }

    pub fn push_scope(&mut self, scope: Option<Reg>) -> Reg {
        match scope {
            Some(scope) => self.push_copy(scope),
            None => self.push_special(Special::Undefined),
        }
    }

    fn read_if_defined(&mut self, target: &Target<'pr>, dst: Reg) {
        match target {
            Target::Constant(scope, name) => self.service(Service::HasConstant, dst, |this| {
                (this.push_scope(*scope), this.push_symbol(name.as_slice()))
            }),
            Target::ClassVariable(name) => {
                self.service(Service::HasClassVariable, dst, |this| this.push_symbol(name.as_slice()))
            }
            Target::Global(name) if match_part(name.as_slice()).is_none() => {
                return self.read_global(name.as_slice(), true, dst);
            }
            _ => return self.read(target, dst),
        }
        self.unless(Test::Falsy, dst, |this| this.read(target, dst));
    }

    /// A copy of evaluated arguments, with `extra` after them.
    fn repeat_arguments(&mut self, shape: &CallShape, extra: Option<Reg>) -> Span {
        if !shape.splat {
            return match (shape.args.len, extra) {
                (_, None) => shape.args,
                (0, Some(start)) => Span { start, len: 1 },
                _ => self.span(|this| shape.args.regs().chain(extra).for_each(|src| _ = this.push_copy(src))),
            };
        }
        let dst = self.temp();
        self.emit(Instr::NewArray { dst, items: Span::default() });
        for (service, src) in
            [(Service::ArraySplat, shape.args.start)].into_iter().chain(extra.map(|src| (Service::ArrayPush, src)))
        {
            self.service(service, dst, |this| [dst, src].map(|reg| this.push_copy(reg)));
        }
        Span { start: dst, len: 1 }
    }

    pub fn read_global(&mut self, name: &[u8], quiet: bool, dst: Reg) {
        let site = push_index(&mut self.unit.body.globals, name.into());
        self.emit(Instr::GetGlobal { quiet, dst, site });
    }

    pub fn read(&mut self, target: &Target<'pr>, dst: Reg) {
        match target {
            Target::Local(name) => self.read_variable(name.as_slice(), dst),
            Target::Ivar(name) => {
                let name = self.ivar_name(name.as_slice());
                let site = push_index(&mut self.unit.body.ivars, name);
                self.emit(Instr::GetIvar { dst, site });
            }
            Target::Global(name) => match match_part(name.as_slice()) {
                Some("~") => self.match_part(dst, |_| ()),
                Some("&") => self.match_part(dst, |this| this.push_int(0)),
                Some(part) => self.match_part(dst, |this| this.push_symbol(part.as_bytes())),
                None => self.read_global(name.as_slice(), self.options.core, dst),
            },
            Target::ClassVariable(name) => {
                let site = push_index(&mut self.unit.body.constants, name.as_slice().into());
                self.emit(Instr::GetClassVariable { dst, site });
            }
            Target::Constant(scope, name) => {
                let site = push_index(&mut self.unit.body.constants, name.as_slice().into());
                self.emit(scope.map_or(Instr::GetConstant { dst, site }, |scope| Instr::GetConstantIn {
                    dst,
                    scope,
                    site,
                }));
            }
            Target::Call { receiver, shape, .. } => self.scoped(|this| {
                let args = this.repeat_arguments(shape, None);
                this.emit_call(dst, *receiver, CallShape { args, ..shape.clone() });
            }),
            Target::Multiple { .. } | Target::Nowhere => self.load(dst, Special::Nil),
        }
    }

    pub fn write(&mut self, target: &Target<'pr>, src: Reg) {
        match target {
            Target::Local(name) => self.write_variable(name.as_slice(), src),
            Target::Ivar(name) => {
                let name = self.ivar_name(name.as_slice());
                let site = push_index(&mut self.unit.body.ivars, name);
                self.emit(Instr::SetIvar { src, site });
            }
            Target::Global(name) if match_part(name.as_slice()) == Some("~") => {
                self.perform(Service::SetMatch, |this| [ENV, src].map(|reg| this.push_copy(reg)))
            }
            Target::Global(name) => {
                let site = push_index(&mut self.unit.body.globals, name.as_slice().into());
                self.emit(Instr::SetGlobal { src, site });
            }
            Target::ClassVariable(name) => {
                let site = push_index(&mut self.unit.body.constants, name.as_slice().into());
                self.emit(Instr::SetClassVariable { src, site });
            }
            Target::Constant(scope, name) => {
                self.perform(Service::SetConstant, |this| {
                    (this.push_scope(*scope), this.push_symbol(name.as_slice()), this.push_copy(src))
                });
            }
            Target::Call { receiver, shape, safe } => {
                let call = |this: &mut Self| {
                    let (ignored, args) = (this.temp(), this.repeat_arguments(shape, Some(src)));
                    this.emit_call(
                        ignored,
                        *receiver,
                        CallShape { name: [&shape.name[..], b"="].concat().into(), args, ..shape.clone() },
                    );
                };
                if *safe { self.unless(Test::Nil, *receiver, call) } else { self.scoped(call) }
            }
            Target::Multiple { before, rest, after } => {
                self.scoped(|this| this.spread(before, rest.as_deref(), after, src))
            }
            Target::Nowhere => {}
        }
    }

    fn spread(&mut self, before: &[Target<'pr>], rest: Option<&Target<'pr>>, after: &[Target<'pr>], src: Reg) {
        let array = self.fresh(|this, dst| this.emit(Instr::Destructure { dst, src }));
        let bounds = |this: &mut Self| (this.push_copy(array), this.push_int(before.len()), this.push_int(after.len()));
        let values = self.span(|this| {
            (0..before.len() as u16)
                .for_each(|index| _ = this.fresh(|this, dst| this.emit(Instr::Element { dst, array, index })));
            rest.iter().for_each(|_| _ = this.fresh(|this, dst| this.service(Service::ArrayRest, dst, bounds)));
            for index in 0..after.len() {
                this.fresh(|this, dst| {
                    this.service(Service::ArrayPost, dst, |this| (bounds(this), this.push_int(index)))
                });
            }
        });
        before.iter().chain(rest).chain(after).zip(values.regs()).for_each(|(target, src)| self.write(target, src));
    }
}
