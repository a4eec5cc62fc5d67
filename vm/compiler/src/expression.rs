//! The dispatch on a node's kind, and the simplest expressions.

use crate::assign::Target;
use crate::emit::{Compiler, push_index};
use crate::scan::Facts;
use crate::scope::{IT, Variable};
use jacinth_bytecode::{ENV, Instr, Reg, SELF, Service, Special, Test};
use ruby_prism::{Node, StatementsNode};

impl<'pr> Compiler<'_, 'pr> {
    /// Evaluates `node` into `dst`, which it may overwrite long before it ends.
    pub fn expression(&mut self, node: &Node<'pr>, dst: Reg) {
        self.at(node, |this| this.lower(node, dst));
    }

    /// Runs `action` with the line of `node`, and gives its temporaries back.
    pub fn at(&mut self, node: &Node<'pr>, action: impl FnOnce(&mut Self)) {
        let line = std::mem::replace(&mut self.line, node.location().start_line());
        self.scoped(action);
        self.line = line;
    }

    pub fn optional(&mut self, node: Option<&Node<'pr>>, dst: Reg) {
        match node {
            Some(node) => self.expression(node, dst),
            None => self.load(dst, Special::Nil),
        }
    }

    pub fn statements(&mut self, statements: Option<StatementsNode<'pr>>, dst: Reg) {
        let list: Vec<_> = statements.iter().flat_map(|statements| statements.body().iter()).collect();
        list.iter().rev().skip(1).rev().for_each(|statement| self.effect(statement));
        self.optional(list.last(), dst);
    }

    /// Evaluates `node` for its effects alone.
    pub fn effect(&mut self, node: &Node<'pr>) {
        self.at(node, |this| match node.as_statements_node() {
            Some(statements) => statements.body().iter().for_each(|statement| this.effect(&statement)),
            None if node.as_defined_node().is_some() || this.conditional(node) || this.assignment(node, None) => {}
            None => _ = this.push(node),
        });
    }

    /// A register that holds the value of `node` until `later` has been evaluated too. It must not be written.
    pub fn operand(&mut self, node: &Node<'pr>, later: &[Option<Node<'pr>>]) -> Reg {
        let variable = node.as_local_variable_read_node().and_then(|read| self.find_variable(read.name().as_slice()));
        match (node, variable) {
            (Node::SelfNode { .. }, _) => SELF,
            (_, Some(Variable::Register(reg))) if !Facts::of(later.iter().flatten()).assigns_locals => reg,
            _ => self.push(node),
        }
    }

    /// The left side of `::`.
    pub fn push_constant_scope(&mut self, parent: Option<Node<'pr>>) -> Reg {
        match parent {
            Some(parent) => self.push(&parent),
            None => self.push_special(Special::Object),
        }
    }

    /// `part` loads the number or name of a part of `$~`, or nothing for the whole.
    pub fn match_part<T>(&mut self, dst: Reg, part: impl FnOnce(&mut Self) -> T) {
        self.service(Service::MatchPart, dst, |this| (this.push_copy(ENV), part(this)));
    }

    fn lower(&mut self, node: &Node<'pr>, dst: Reg) {
        on!(node, {
            as_call_node(call) => self.call(&call, dst),
            as_local_variable_read_node(read) => self.read_variable(read.name().as_slice(), dst),
            as_statements_node(statements) => self.statements(Some(statements), dst),
            as_self_node(_) => self.copy(dst, SELF),
            as_it_local_variable_read_node(_) => self.read_variable(IT, dst),
            as_instance_variable_read_node(read) => self.read(&Target::Ivar(read.name()), dst),
            as_class_variable_read_node(read) => self.read(&Target::ClassVariable(read.name()), dst),
            as_global_variable_read_node(read) => self.read(&Target::Global(read.name()), dst),
            as_back_reference_read_node(read) => self.read(&Target::Global(read.name()), dst),
            as_numbered_reference_read_node(read) => match read.number() {
                // Prism gives zero for a number that is too large.
                0 => self.load(dst, Special::Nil),
                number => self.match_part(dst, |this| this.push_int(number.min(1 << 30) as usize)),
            },
            as_constant_read_node(read) => match read.name().as_slice() {
                b"Primitive" if self.options.core => self.load(dst, Special::Primitive),
                name => {
                    let site = push_index(&mut self.unit.body.constants, name.into());
                    self.emit(Instr::GetConstant { dst, site });
                }
            },
            as_constant_path_node(path) => self.constant_path(path.parent(), path.name()).iter().for_each(|target| self.read(target, dst)),
            as_parentheses_node(group) => self.optional(group.body().as_ref(), dst),
            as_implicit_node(implicit) => self.expression(&implicit.value(), dst),
            as_shareable_constant_node(constant) => self.expression(&constant.write(), dst),
            as_yield_node(call) => self.yield_call(&call, dst),
            as_super_node(call) => self.super_call(Some(call.arguments()), call.block(), dst),
            as_forwarding_super_node(call) => self.super_call(None, call.block().map(|block| block.as_node()), dst),
            as_lambda_node(lambda) => _ = self.block(&lambda.locals(), lambda.parameters(), lambda.body(), true, dst),
            as_defined_node(defined) => self.defined(&defined.value(), dst),
            as_match_write_node(write) => {
                self.call(&write.call(), dst);
                for name in write.targets().iter().filter_map(|target| Some(target.as_local_variable_target_node()?.name())) {
                    let group = self.fresh(|this, group| this.match_part(group, |this| this.push_symbol(name.as_slice())));
                    self.write_variable(name.as_slice(), group);
                }
            },
            _ => if !(self.literal(node, dst) || self.assignment(node, Some(dst)) || self.control(node, dst)) {
                self.declaration(node, dst);
            }
        });
    }

    fn declaration(&mut self, node: &Node<'pr>, dst: Reg) {
        on!(node, {
            as_def_node(def) => self.definition(&def, dst),
            as_class_node(class) => {
                let module = self.open_module(&class.constant_path(), class.name().as_slice(), Some(class.superclass()));
                self.class_body(module, &[b"<class:", class.name().as_slice(), b">"], &class.locals(), class.body(), dst);
            },
            as_module_node(class) => {
                let module = self.open_module(&class.constant_path(), class.name().as_slice(), None);
                self.class_body(module, &[b"<module:", class.name().as_slice(), b">"], &class.locals(), class.body(), dst);
            },
            as_singleton_class_node(class) => {
                self.service(Service::SingletonClass, dst, |this| this.push(&class.expression()));
                self.class_body(dst, &[b"singleton class"], &class.locals(), class.body(), dst);
            },
            as_alias_method_node(alias) => self.service(Service::Alias, dst, |this| [alias.new_name(), alias.old_name()].map(|name| this.push(&name))),
            as_alias_global_variable_node(alias) => self.service(Service::AliasGlobal, dst, |this| {
                [alias.new_name(), alias.old_name()].map(|name| this.push_symbol(name.location().as_slice()))
            }),
            as_undef_node(undef) => undef.names().iter().for_each(|name| self.service(Service::Undef, dst, |this| this.push(&name))),
            as_pre_execution_node(_) => self.load(dst, Special::Nil),
            as_post_execution_node(hook) => {
                self.once(dst, |this| {
                    let body = hook.statements().map(|body| body.as_node());
                    this.service(Service::AtExit, dst, |this| this.fresh(|this, block| _ = this.bare_block(None, body, block)));
                });
                self.load(dst, Special::Nil);
            },
            _ => self.refuse(format!("this syntax is not supported: {}", node.location().as_slice().escape_ascii()))
        });
    }

    /// Has `compute` fill `dst` only the first time.
    pub fn once(&mut self, dst: Reg, compute: impl FnOnce(&mut Self)) {
        let index = push_index(&mut self.unit.body.literals, jacinth_bytecode::Literal::Nil) as usize;
        self.service(Service::Once, dst, |this| this.push_int(index));
        self.unless(Test::Defined, dst, |this| {
            compute(this);
            this.service(Service::Once, dst, |this| (this.push_int(index), this.push_copy(dst)));
        });
    }
}
