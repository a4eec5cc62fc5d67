//! Scopes: files, class bodies, methods and blocks, with their parameters and variables.

use crate::control::Cleanup;
use crate::emit::{Compiler, Unit, push_index};
use crate::scan::Facts;
use jacinth_bytecode::{
    BLOCK, BLOCK_SLOT, Body, BodyKind, ENV, FIRST_PARAM, Flags, HandlerKind, Index, Instr, LAST_LINE, Name, Params,
    Reg, Service, Special, Test,
};
use ruby_prism::{ConstantId, ConstantList, Node, ParametersNode};

const MATCH: &[u8] = b"%match";
const OWN_BLOCK: &[u8] = b"%block";
/// The anonymous parameters, which `...` declares too.
pub(crate) const REST: &[u8] = b"%*";
pub(crate) const KEYWORDS: &[u8] = b"%**";
pub(crate) const BLOCK_PARAM: &[u8] = b"%&";
pub(crate) const IT: &[u8] = b"%it";

pub(crate) enum Variable {
    Register(Reg),
    Slot { depth: u16, slot: u16 },
}

/// Parameters, with what their prologue must still do.
#[derive(Default)]
pub(crate) struct Signature<'pr> {
    params: Params,
    defaults: Vec<(usize, Node<'pr>)>,
    patterns: Vec<(usize, Node<'pr>)>,
}

fn names(list: &ConstantList<'_>) -> Vec<Name> {
    list.iter().map(|name| name.as_slice().into()).collect()
}

/// The variable of each of a method's parameters. A bare `super` needs one even where the name is absent or repeated.
pub(crate) fn parameter_variables(params: &Params) -> Vec<Name> {
    let variable = |(index, name): (usize, &Name)| {
        let is_taken = name.is_empty() || params.names[..index].contains(name);
        if is_taken { format!("%{index}").into_bytes().into() } else { name.clone() }
    };
    params.names.iter().enumerate().map(variable).collect()
}

pub(crate) fn flip_flop_name(offset: u32) -> Name {
    format!("%flip{offset}").into_bytes().into()
}

impl<'pr> Signature<'pr> {
    fn of(node: Option<&Node<'pr>>) -> Signature<'pr> {
        let mut signature = Signature::default();
        let Some(node) = node else { return signature };
        on!(node, {
            as_parameters_node(list) => signature.add_all(&list),
            as_block_parameters_node(outer) => outer.parameters().iter().for_each(|list| signature.add_all(list)),
            as_numbered_parameters_node(numbered) => {
                signature.params.required = numbered.maximum().into();
                signature.params.names.extend((1..=numbered.maximum()).map(|number| format!("_{number}").into_bytes().into()));
            },
            _ => {
                signature.params.required = 1;
                signature.params.names.push(IT.into());
            }
        });
        let Params { required, optional, rest, post, .. } = signature.params;
        signature.params.spreads |= required + post + optional > 1 || (rest && required + post + optional > 0);
        signature
    }

    fn add(&mut self, name: &[u8]) -> usize {
        push_index(&mut self.params.names, name.into()) as usize
    }

    fn add_named(&mut self, name: Option<ConstantId<'_>>, anonymous: &[u8]) -> bool {
        self.add(name.as_ref().map_or(anonymous, ConstantId::as_slice));
        true
    }

    fn add_one(&mut self, node: Node<'pr>) {
        let (name, default) = on!(node, {
            as_required_parameter_node(node) => (node.name(), None),
            as_optional_parameter_node(node) => (node.name(), Some(node.value())),
            as_required_keyword_parameter_node(node) => (node.name(), None),
            as_optional_keyword_parameter_node(node) => (node.name(), Some(node.value())),
            _ => {
                let index = self.add(b"");
                return self.patterns.push((index, node));
            }
        });
        let index = self.add(name.as_slice());
        self.defaults.extend(default.map(|default| (index, default)));
    }

    fn add_all(&mut self, list: &ParametersNode<'pr>) {
        let forwards = list.keyword_rest().is_some_and(|rest| rest.as_forwarding_parameter_node().is_some());
        self.params.required = list.requireds().len() as u16;
        self.params.optional = list.optionals().len() as u16;
        self.params.post = list.posts().len() as u16;
        list.requireds().iter().chain(&list.optionals()).for_each(|node| self.add_one(node));
        match list.rest().map(|rest| rest.as_rest_parameter_node()) {
            Some(Some(rest)) => self.params.rest = self.add_named(rest.name(), REST),
            Some(None) => self.params.spreads = true,
            None => self.params.rest = forwards && self.add_named(None, REST),
        }
        list.posts().iter().chain(&list.keywords()).for_each(|node| self.add_one(node));
        self.params.keywords =
            list.keywords().iter().map(|node| node.as_required_keyword_parameter_node().is_some()).collect();
        match list.keyword_rest().map(|rest| rest.as_keyword_rest_parameter_node()) {
            Some(None) if !forwards => self.params.refuses_keywords = true,
            Some(rest) => self.params.keyword_rest = self.add_named(rest.and_then(|rest| rest.name()), KEYWORDS),
            None => {}
        }
        let block = list.block().and_then(|block| block.as_block_parameter_node());
        self.params.block =
            (forwards || block.is_some()) && self.add_named(block.and_then(|block| block.name()), BLOCK_PARAM);
    }
}

impl<'pr> Compiler<'_, 'pr> {
    /// This unit and those that it closes over, innermost first.
    fn visible_units(&self) -> impl Iterator<Item = &Unit<'pr>> {
        let mut open = true;
        [&self.unit]
            .into_iter()
            .chain(self.outer.iter().rev())
            .take_while(move |unit| std::mem::replace(&mut open, unit.body.kind == BodyKind::Block))
    }

    /// The method, class body, file or `eval` that is being compiled.
    pub fn home(&self) -> &Body {
        &self.visible_units().last().unwrap_or(&self.unit).body
    }

    /// The parameters of the method that this code is written in, or evaluated in.
    pub fn method_params(&self) -> Option<&Params> {
        match self.home().kind {
            BodyKind::Method => Some(&self.home().params),
            BodyKind::Eval => self.options.method,
            _ => None,
        }
    }

    /// One of that method's own variables, even where a block's hides it.
    pub fn push_parameter(&mut self, name: &[u8]) -> Reg {
        let outermost = self.environments().zip(0..).last();
        let place =
            outermost.and_then(|(names, depth)| Some((depth, names.iter().position(|known| **known == *name)?)));
        match place {
            Some((depth, slot)) => self.fresh(|this, dst| this.emit(Instr::GetVar { dst, depth, slot: slot as u16 })),
            None => self.push_variable(name),
        }
    }

    /// The variables of the environments in reach, innermost first.
    fn environments(&self) -> impl Iterator<Item = &Vec<Name>> {
        let around = self.options.outer.iter().flatten().filter(|_| self.home().kind == BodyKind::Eval);
        self.visible_units().filter(|unit| unit.has_env).map(|unit| &unit.body.locals).chain(around)
    }

    pub fn find_variable(&self, name: &[u8]) -> Option<Variable> {
        let register =
            self.unit.registers.iter().find(|(known, _)| **known == *name).map(|&(_, reg)| Variable::Register(reg));
        register.or_else(|| {
            self.environments().zip(0..).find_map(|(names, depth)| {
                Some(Variable::Slot { depth, slot: names.iter().position(|known| **known == *name)? as u16 })
            })
        })
    }

    pub fn read_variable(&mut self, name: &[u8], dst: Reg) {
        match self.find_variable(name) {
            Some(Variable::Register(src)) => self.copy(dst, src),
            Some(Variable::Slot { depth, slot }) => self.emit(Instr::GetVar { dst, depth, slot }),
            None => self.load(dst, Special::Nil),
        }
    }

    pub fn push_variable(&mut self, name: &[u8]) -> Reg {
        self.fresh(|this, dst| this.read_variable(name, dst))
    }

    pub fn write_variable(&mut self, name: &[u8], src: Reg) {
        match self.find_variable(name) {
            Some(Variable::Register(dst)) => self.copy(dst, src),
            Some(Variable::Slot { depth, slot }) => self.emit(Instr::SetVar { src, depth, slot }),
            None => self.refuse(format!("can't set the variable {}", name.escape_ascii())),
        }
    }

    /// A register that holds the enclosing method's block.
    pub fn method_block(&mut self) -> Reg {
        if self.unit.body.is_closure() { self.push_variable(OWN_BLOCK) } else { BLOCK }
    }

    /// Compiles a body; `parts` are all the nodes that `contents` and the signature compile.
    fn body(
        &mut self,
        head: Body,
        locals: Vec<Name>,
        signature: Signature<'pr>,
        parts: &[Option<&Node<'pr>>],
        contents: impl FnOnce(&mut Self, Reg),
    ) -> (Index, Facts) {
        let facts = Facts::of(parts.iter().flatten().copied());
        let (is_home, is_eval, line) = (!head.is_closure(), head.kind == BodyKind::Eval, self.line);
        let reads_match =
            if head.kind == BodyKind::Block { self.unit.body.flags.reads_match } else { is_eval || facts.reads_match };
        let flip_flops = facts.flip_flops.iter().filter(|_| is_home || is_eval).map(|&offset| flip_flop_name(offset));
        let last_line = (is_home && facts.mentions_last_line).then(|| LAST_LINE.into());
        let mut variables = parameter_variables(&signature.params);
        let others: Vec<_> =
            locals.into_iter().chain(flip_flops).chain(last_line).filter(|name| !variables.contains(name)).collect();
        variables.extend(others);

        let is_shared = head.kind == BodyKind::File && self.options.shares_locals;
        let has_env = is_eval
            || is_shared
            || facts.has_blocks
            || facts.takes_binding
            || (is_home && (reads_match || facts.mentions_last_line));
        let next_register = FIRST_PARAM + signature.params.slots() as Reg;
        let has_last_line = if is_home { facts.mentions_last_line } else { self.find_variable(LAST_LINE).is_some() };
        let flags = Flags {
            reads_match,
            forwards_call: self.options.core && facts.sends,
            needs_frame: facts.needs_frame || (has_last_line && facts.touches_last_line),
            ignores_block: head.kind == BodyKind::Method && !facts.uses_block && !signature.params.block,
        };
        let body = Body { line, flags, registers: next_register, params: signature.params.clone(), ..head };
        let catches_return = facts.inner_returns && !is_eval;
        let enclosing =
            std::mem::replace(&mut self.unit, Unit { body, has_env, next_register, catches_return, ..Unit::default() });
        self.outer.push(enclosing);
        self.declare(variables, is_home && facts.inner_yields);

        let (result, end) = (self.temp(), self.label());
        let guard = catches_return.then(|| self.protect(Cleanup::None));
        if facts.too_deep {
            self.refuse(format!("expressions are nested more than {} deep", crate::MAX_DEPTH));
        } else {
            self.prologue(&signature);
            self.unit.start = facts.redoes.then(|| self.loop_head());
            contents(self, result);
        }
        if guard.is_some() {
            self.unprotect(HandlerKind::Return, end, result);
        }
        self.place(end);
        self.leave(result);
        self.line = line;
        (self.finish_unit(), facts)
    }

    /// Returns from the unit, once any `ensure` has run.
    pub fn leave(&mut self, src: Reg) {
        if self.unit.catches_return {
            self.emit(Instr::Orphan { block: ENV });
        }
        self.emit(Instr::Return { src });
    }

    fn declare(&mut self, variables: Vec<Name>, keeps_block: bool) {
        let params = parameter_variables(&self.unit.body.params);
        let register_of =
            |name: &Name| params.iter().position(|param| param == name).map(|index| FIRST_PARAM + index as Reg);
        if !self.unit.has_env {
            for name in variables {
                let reg = register_of(&name).unwrap_or_else(|| self.push_special(Special::Nil));
                self.unit.registers.push((name, reg));
            }
            return;
        }
        let hidden = [MATCH, OWN_BLOCK].into_iter().filter(|_| !self.unit.body.is_closure()).map(Name::from);
        self.unit.body.locals = hidden.chain(variables.iter().cloned()).collect();
        if self.unit.body.locals.len() > u16::MAX.into() {
            self.refuse("too many variables in one scope");
        }
        if self.unit.body.kind != BodyKind::Eval {
            self.emit(Instr::NewEnv {});
        }
        if keeps_block {
            self.emit(Instr::SetVar { src: BLOCK, depth: 0, slot: BLOCK_SLOT });
        }
    }

    fn prologue(&mut self, signature: &Signature<'pr>) {
        let names = parameter_variables(&signature.params);
        let reg = |index: usize| FIRST_PARAM + index as Reg;
        let has_default = |index| signature.defaults.iter().any(|&(with_default, _)| with_default == index);
        for index in (0..names.len()).filter(|&index| !has_default(index)) {
            self.write_variable(&names[index], reg(index));
        }
        for (index, default) in &signature.defaults {
            self.unless(Test::Defined, reg(*index), |this| {
                // The default may mention its own parameter, which is nil until then.
                this.load(reg(*index), Special::Nil);
                let value = this.push(default);
                this.copy(reg(*index), value);
            });
            self.write_variable(&names[*index], reg(*index));
        }
        signature.patterns.iter().for_each(|(index, pattern)| self.assign_to(pattern, reg(*index)));
    }

    fn child(&mut self, body: Index) -> Index {
        push_index(&mut self.unit.body.children, body)
    }

    pub fn program(&mut self, node: &Node<'pr>) {
        let Some(program) = node.as_program_node() else { return };
        let mut locals = names(&program.locals());
        locals.retain(|name| !self.options.outer.iter().flatten().flatten().any(|outer| outer == name));
        locals.extend(self.options.declares.map(Name::from));
        let kind = if self.options.outer.is_some() { BodyKind::Eval } else { BodyKind::File };
        let name: &[u8] = if self.options.main { b"<main>" } else { b"<top (required)>" };
        self.line = self.options.line.max(1);
        self.body(
            Body { kind, name: name.into(), ..Body::default() },
            locals,
            Signature::default(),
            &[Some(node)],
            |this, dst| {
                if this.options.shares_locals {
                    this.closure(
                        Vec::new(),
                        Signature::default(),
                        &[],
                        |this, dst| this.load(dst, Special::Nil),
                        false,
                        dst,
                    );
                    let site = push_index(&mut this.unit.body.globals, crate::MAIN_BLOCK.as_bytes().into());
                    this.emit(Instr::SetGlobal { src: dst, site });
                }
                // `-n` has put the script inside a loop.
                let each_line = program.statements().body().first().filter(|_| this.options.switches.each_line);
                let script =
                    each_line.and_then(|node| node.as_while_node()?.statements()).unwrap_or(program.statements());
                for early in script.body().iter().filter_map(|statement| statement.as_pre_execution_node()) {
                    this.statements(early.statements(), dst);
                }
                this.statements(Some(program.statements()), dst);
            },
        );
    }

    /// Makes a Proc, and says whether its body may `break`.
    pub fn block(
        &mut self,
        locals: &ConstantList<'pr>,
        params: Option<Node<'pr>>,
        body: Option<Node<'pr>>,
        lambda: bool,
        dst: Reg,
    ) -> bool {
        let contents = |this: &mut Self, result| this.optional(body.as_ref(), result);
        let mut signature = Signature::of(params.as_ref());
        signature.params.packs =
            self.options.core && signature.params.names.first().is_some_and(|name| **name == *b"packed");
        signature.params.spreads &= !signature.params.packs;
        self.closure(names(locals), signature, &[params.as_ref(), body.as_ref()], contents, lambda, dst)
    }

    fn closure(
        &mut self,
        locals: Vec<Name>,
        signature: Signature<'pr>,
        parts: &[Option<&Node<'pr>>],
        contents: impl FnOnce(&mut Self, Reg),
        lambda: bool,
        dst: Reg,
    ) -> bool {
        let (body, facts) =
            self.body(Body { kind: BodyKind::Block, ..Body::default() }, locals, signature, parts, contents);
        let child = self.child(body);
        self.emit(Instr::NewBlock { lambda, dst, child });
        facts.breaks
    }

    /// A block with no variables of its own, as `for` and `END` have. Its argument goes to `target`.
    pub fn bare_block(&mut self, target: Option<Node<'pr>>, body: Option<Node<'pr>>, dst: Reg) -> bool {
        let mut signature = Signature::default();
        let is_multiple = target.as_ref().is_some_and(|target| target.as_multi_target_node().is_some());
        if target.is_some() {
            signature.params = Params {
                required: (!is_multiple).into(),
                rest: is_multiple,
                names: vec![Name::default()],
                ..Params::default()
            };
        }
        let contents = |this: &mut Self, result| {
            if is_multiple {
                let (size, one) = (this.push_send(FIRST_PARAM, "size", &[]), this.push_int(1));
                let single = this.push_send(size, "==", &[one]);
                this.unless(Test::Falsy, single, |this| {
                    this.emit(Instr::Element { dst: FIRST_PARAM, array: FIRST_PARAM, index: 0 })
                });
            }
            target.iter().for_each(|target| this.assign_to(target, FIRST_PARAM));
            this.unit.start = this.unit.start.map(|_| this.loop_head());
            this.optional(body.as_ref(), result);
        };
        self.closure(Vec::new(), signature, &[target.as_ref(), body.as_ref()], contents, false, dst)
    }

    pub fn definition(&mut self, node: &ruby_prism::DefNode<'pr>, dst: Reg) {
        let target = match node.receiver() {
            Some(receiver) => self.push(&receiver),
            None => self.push_special(Special::Undefined),
        };
        let (params, contents) = (node.parameters().map(|params| params.as_node()), node.body());
        let head = Body { kind: BodyKind::Method, name: node.name().as_slice().into(), ..Body::default() };
        let mut signature = Signature::of(params.as_ref());
        signature.params.spreads = false;
        let parts = [params.as_ref(), contents.as_ref()];
        let (body, _) = self.body(head, names(&node.locals()), signature, &parts, |this, result| {
            this.optional(contents.as_ref(), result)
        });
        let child = self.child(body);
        self.emit(Instr::DefineMethod { dst, target, child });
    }

    /// `class path < superclass` or `module path`.
    pub fn open_module(&mut self, path: &Node<'pr>, name: &[u8], superclass: Option<Option<Node<'pr>>>) -> Reg {
        let service = if superclass.is_some() { Service::OpenClass } else { Service::OpenModule };
        self.fresh(|this, module| {
            this.service(service, module, |this| {
                match path.as_constant_path_node() {
                    Some(path) => this.push_constant_scope(path.parent()),
                    None => this.push_special(Special::Undefined),
                };
                this.push_symbol(name);
                superclass.map(|superclass| match superclass {
                    Some(superclass) => this.push(&superclass),
                    None => this.push_special(Special::Undefined),
                })
            });
        })
    }

    pub fn class_body(
        &mut self,
        module: Reg,
        label: &[&[u8]],
        locals: &ConstantList<'pr>,
        contents: Option<Node<'pr>>,
        dst: Reg,
    ) {
        let head = Body { kind: BodyKind::Class, name: label.concat().into(), ..Body::default() };
        let (body, _) = self.body(head, names(locals), Signature::default(), &[contents.as_ref()], |this, result| {
            this.optional(contents.as_ref(), result)
        });
        let child = self.child(body);
        self.emit(Instr::RunBody { dst, module, child });
    }
}
