//! `defined?`

use crate::assign::Target;
use crate::call::list;
use crate::emit::{Compiler, Label, push_index};
use crate::scan::match_part;
use jacinth_bytecode::{Instr, Literal, Reg, SELF, Service, Special, Test, Text, TextEncoding};
use ruby_prism::Node;

/// The node inside any parentheses or plain `begin` around one statement; `None` where they are empty.
fn unwrapped<'pr>(node: &Node<'pr>) -> Option<Option<Node<'pr>>> {
    let statements = on!(node, {
        as_parentheses_node(group) => group.body().and_then(|body| body.as_statements_node()),
        as_begin_node(group) => {
            (group.rescue_clause().is_none() && group.ensure_clause().is_none()).then_some(())?;
            group.statements()
        },
        as_implicit_node(implicit) => return Some(Some(implicit.value())),
        _ => return None
    });
    statements.map_or(Some(None), |statements| (statements.body().len() == 1).then(|| statements.body().first()))
}

impl<'pr> Compiler<'_, 'pr> {
    pub fn defined(&mut self, node: &Node<'pr>, dst: Reg) {
        let (undefined, end) = (self.label(), self.label());
        let check = |this: &mut Self| {
            let description = this.check_defined(node, undefined);
            this.load_literal(
                dst,
                Literal::String(Text { bytes: description.as_bytes().into(), encoding: TextEncoding::Ascii }),
            );
            this.jump(end);
        };
        if matches!(
            node,
            Node::InstanceVariableReadNode { .. } | Node::YieldNode { .. } | Node::ConstantReadNode { .. }
        ) {
            check(self);
        } else {
            self.rescue(false, check, |_| {}, |this, _, handled| this.jump(handled));
        }
        self.place(undefined);
        self.load(dst, Special::Nil);
        self.place(end);
    }

    fn ask<T>(&mut self, service: Service, undefined: Label, operands: impl FnOnce(&mut Self) -> T) {
        let answer = self.fresh(|this, dst| this.service(service, dst, operands));
        self.branch(Test::Falsy, answer, undefined);
    }

    fn check_all(&mut self, nodes: impl IntoIterator<Item = Node<'pr>>, undefined: Label) {
        nodes.into_iter().for_each(|node| _ = self.scoped(|this| this.check_defined(&node, undefined)));
    }

    fn check_parts(&mut self, parts: impl IntoIterator<Item = Node<'pr>>, undefined: Label) -> &'static str {
        self.check_all(parts, undefined);
        "expression"
    }

    /// Jumps to `undefined` unless `node` is defined, and gives its description.
    fn check_defined(&mut self, node: &Node<'pr>, undefined: Label) -> &'static str {
        if let Some(inner) = unwrapped(node) {
            return inner.map_or("nil", |inner| self.check_defined(&inner, undefined));
        }
        match node {
            Node::SelfNode { .. } => "self",
            Node::NilNode { .. } => "nil",
            Node::TrueNode { .. } => "true",
            Node::FalseNode { .. } => "false",
            Node::LocalVariableReadNode { .. } | Node::ItLocalVariableReadNode { .. } => "local-variable",
            Node::YieldNode { .. } => {
                let block = self.method_block();
                self.branch(Test::Nil, block, undefined);
                "yield"
            }
            Node::SuperNode { .. } | Node::ForwardingSuperNode { .. } => {
                self.ask(Service::HasSuper, undefined, |_| ());
                "super"
            }
            Node::BackReferenceReadNode { .. } | Node::NumberedReferenceReadNode { .. } => {
                let part = self.push(node);
                self.branch(Test::Nil, part, undefined);
                "global-variable"
            }
            _ => self.check_named(node, undefined),
        }
    }

    fn check_named(&mut self, node: &Node<'pr>, undefined: Label) -> &'static str {
        on!(node, {
            as_instance_variable_read_node(read) => {
                let name = self.ivar_name(read.name().as_slice());
                let site = push_index(&mut self.unit.body.ivars, name);
                let is_set = self.fresh(|this, dst| this.emit(Instr::HasIvar { dst, site }));
                self.branch(Test::Falsy, is_set, undefined);
                "instance-variable"
            },
            as_class_variable_read_node(read) => {
                self.ask(Service::HasClassVariable, undefined, |this| this.push_symbol(read.name().as_slice()));
                "class variable"
            },
            as_global_variable_read_node(read) => {
                if match_part(read.name().as_slice()).is_none() {
                    self.ask(Service::HasGlobal, undefined, |this| this.push_symbol(read.name().as_slice()));
                }
                "global-variable"
            },
            as_constant_read_node(read) => self.check_constant(Some(Target::Constant(None, read.name())), undefined),
            as_constant_path_node(path) => {
                self.check_all(path.parent(), undefined);
                let target = self.constant_path(path.parent(), path.name());
                self.check_constant(target, undefined)
            },
            as_call_node(call) => {
                if call.block().is_some_and(|block| block.as_block_node().is_some()) {
                    return "expression";
                }
                self.check_all(list(call.arguments()).into_iter().chain(call.receiver()), undefined);
                let receiver = call.receiver().map_or(SELF, |receiver| self.operand(&receiver, &[]));
                let is_implicit = if receiver == SELF { Special::True } else { Special::False };
                self.ask(Service::HasMethod, undefined, |this| (this.push_copy(receiver), this.push_symbol(call.name().as_slice()), this.push_special(is_implicit)));
                "method"
            },
                        as_array_node(array) => self.check_parts(&array.elements(), undefined),
            as_hash_node(hash) => self.check_parts(&hash.elements(), undefined),
            as_keyword_hash_node(hash) => self.check_parts(&hash.elements(), undefined),
            as_assoc_node(pair) => self.check_parts([pair.key(), pair.value()], undefined),
            as_splat_node(splat) => self.check_parts(splat.expression(), undefined),
            as_assoc_splat_node(splat) => self.check_parts(splat.value(), undefined),
            _ => {
                // Compiling the node is the one way to tell all the kinds of assignment; the code is never run.
                let after = self.label();
                self.jump(after);
                let is_assignment = self.assignment(node, None);
                self.place(after);
                if is_assignment { "assignment" } else { "expression" }
            }
        })
    }

    fn check_constant(&mut self, target: Option<Target<'pr>>, undefined: Label) -> &'static str {
        if let Some(Target::Constant(scope, name)) = target {
            self.ask(Service::HasConstant, undefined, |this| {
                (this.push_scope(scope), this.push_symbol(name.as_slice()))
            });
        }
        "constant"
    }
}
