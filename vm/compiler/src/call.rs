//! Calls, `super` and `yield`, with their arguments and blocks.

use crate::assign::Target;
use crate::emit::Compiler;
use crate::scope::{BLOCK_PARAM, KEYWORDS, REST, parameter_variables};
use jacinth_bytecode::{
    CallShape, Handler, HandlerKind, Instr, Name, Operator, Reg, SELF, Service, Span, Special, Test,
};
use ruby_prism::{ArgumentsNode, CallNode, ForNode, Node, YieldNode};

/// A call with more arguments passes them as a splat.
const MAX_ARGUMENTS: usize = 200;

pub(crate) fn list<'pr>(arguments: Option<ArgumentsNode<'pr>>) -> Vec<Node<'pr>> {
    arguments.iter().flat_map(|arguments| arguments.arguments().iter()).collect()
}

fn is_self_or_kernel(node: &Node<'_>) -> bool {
    let path = node.as_constant_path_node().filter(|path| path.parent().is_none()).and_then(|path| path.name());
    let constant = path.or_else(|| node.as_constant_read_node().map(|constant| constant.name()));
    node.as_self_node().is_some() || constant.is_some_and(|name| name.as_slice() == b"Kernel")
}

/// The names of keywords that are all distinct, plain symbols.
fn keyword_names(hash: &ruby_prism::KeywordHashNode<'_>) -> Option<Vec<Name>> {
    let name = |element: Node<'_>| {
        Some(Name::from(element.as_assoc_node()?.key().as_symbol_node()?.unescaped())).filter(|name| name.is_ascii())
    };
    let names: Vec<_> = hash.elements().iter().map(name).collect::<Option<_>>()?;
    (names.len() <= MAX_ARGUMENTS && (0..names.len()).all(|index| !names[..index].contains(&names[index])))
        .then_some(names)
}

impl<'pr> Compiler<'_, 'pr> {
    pub fn emit_call(&mut self, dst: Reg, receiver: Reg, mut shape: CallShape) {
        shape.implicit_receiver |= receiver == SELF;
        let is_binary = shape.args.len == 1 && !shape.is_spread() && shape.keywords.is_empty() && shape.block.is_none();
        let (operator, rhs) = (Operator::from_name(&shape.name).filter(|_| is_binary), shape.args.start);
        let site = self.site(shape);
        self.emit(match operator {
            Some(op) => Instr::Operator { op, dst, lhs: receiver, rhs, site },
            None => Instr::Call { dst, receiver, site },
        });
    }

    /// Evaluates arguments into new temporaries.
    pub fn arguments(&mut self, mut nodes: Vec<Node<'pr>>) -> CallShape {
        let mut shape = CallShape::default();
        let forwards = matches!(nodes.last(), Some(Node::ForwardingArgumentsNode { .. }));
        let keywords =
            nodes.pop_if(|last| last.as_keyword_hash_node().is_some()).and_then(|last| last.as_keyword_hash_node());
        shape.splat =
            forwards || nodes.len() > MAX_ARGUMENTS || nodes.iter().any(|node| node.as_splat_node().is_some());
        shape.args = self.span(|this| {
            if shape.splat {
                this.fresh(|this, dst| this.array(&nodes, dst));
            } else {
                nodes.iter().for_each(|node| _ = this.push(node));
            }
            match keywords.map(|hash| (keyword_names(&hash), hash.elements())) {
                Some((Some(names), pairs)) => {
                    shape.keywords = names;
                    pairs.iter().filter_map(|pair| pair.as_assoc_node()).for_each(|pair| _ = this.push(&pair.value()));
                }
                Some((None, pairs)) => _ = (this.fresh(|this, dst| this.hash(&pairs, dst)), shape.keyword_splat = true),
                None if forwards => _ = (this.push_keywords(&[], Some(KEYWORDS)), shape.keyword_splat = true),
                None => {}
            }
        });
        shape.block = forwards.then(|| self.push_variable(BLOCK_PARAM));
        shape
    }

    /// A fresh Hash of the method's parameters `names`, and of the one that holds further keywords.
    fn push_keywords(&mut self, names: &[Name], rest: Option<&[u8]>) -> Reg {
        self.fresh(|this, dst| {
            this.emit(Instr::NewHash { dst, items: Span::default() });
            rest.into_iter().for_each(|rest| {
                this.service(Service::HashSplat, dst, |this| (this.push_copy(dst), this.push_parameter(rest)))
            });
            for name in names {
                this.service(Service::HashStore, dst, |this| {
                    (this.push_copy(dst), this.push_symbol(name), this.push_parameter(name))
                });
            }
        })
    }

    /// Evaluates `block` into `shape`, and says whether it may `break`.
    fn attach_block(&mut self, block: Option<Node<'pr>>, shape: &mut CallShape) -> bool {
        let Some(block) = block else { return false };
        let dst = *shape.block.insert(self.temp());
        let mut breaks = false;
        self.at(&block, |this| match block.as_block_node() {
            Some(block) => breaks = this.block(&block.locals(), block.parameters(), block.body(), false, dst),
            None => {
                let src = this
                    .push_or(block.as_block_argument_node().and_then(|argument| argument.expression()), BLOCK_PARAM);
                this.emit(Instr::ToProc { dst, src });
            }
        });
        breaks
    }

    /// Makes the call just emitted the target of its block's `break`.
    fn catch_break(&mut self, block: Option<Reg>, dst: Reg) {
        let Some(block) = block else { return };
        let (end, after) = (self.pc(), self.label());
        self.unit.body.handlers.push(Handler { kind: HandlerKind::Break, start: end - 1, end, target: after.0, dst });
        self.place(after);
        self.emit(Instr::Orphan { block });
    }

    pub fn call(&mut self, node: &CallNode<'pr>, dst: Reg) {
        let (name, mut arguments) = (node.name(), list(node.arguments()));
        let is_bare = arguments.is_empty() && node.block().is_none();
        match (name.as_slice(), node.receiver()) {
            (b"block_given?", receiver) if is_bare && receiver.as_ref().is_none_or(is_self_or_kernel) => {
                let block = self.method_block();
                self.load(dst, Special::False);
                return self.unless(Test::Nil, block, |this| this.load(dst, Special::True));
            }
            (b"freeze", Some(string @ Node::StringNode { .. })) if is_bare => {
                let shared = self.push_shared(&string);
                return self.copy(dst, shared);
            }
            _ => {}
        }
        let later = [node.arguments().map(|arguments| arguments.as_node()), node.block()];
        let receiver = match node.receiver() {
            Some(receiver) => self.operand(&receiver, &later),
            // Core Ruby raises in earnest even where its `self` has a `raise` of its own, as a Thread has.
            None if self.options.core && name.as_slice() == b"raise" => self.push_special(Special::Primitive),
            None => SELF,
        };
        let end = self.label();
        if node.is_safe_navigation() {
            self.load(dst, Special::Nil);
            self.branch(Test::Nil, receiver, end);
        }
        if node.is_attribute_write()
            && let Some(value) = arguments.pop()
        {
            let reader = name.as_slice().strip_suffix(b"=").unwrap_or(name.as_slice());
            let shape = CallShape { name: reader.into(), ..self.arguments(arguments) };
            self.expression(&value, dst);
            self.write(&Target::Call { receiver, shape, safe: false }, dst);
            return self.place(end);
        }
        let is_plain = |node: &Node<'pr>| {
            !matches!(
                node,
                Node::SplatNode { .. } | Node::KeywordHashNode { .. } | Node::ForwardingArgumentsNode { .. }
            )
        };
        let mut shape = match &arguments[..] {
            [only] if is_plain(only) => {
                let is_compared = matches!(name.as_slice(), b"==" | b"!=") && only.as_string_node().is_some();
                let start = if is_compared { self.push_shared(only) } else { self.operand(only, &[node.block()]) };
                CallShape { args: Span { start, len: 1 }, ..CallShape::default() }
            }
            _ => self.arguments(arguments),
        };
        let breaks = self.attach_block(node.block(), &mut shape);
        self.line = node.message_loc().map_or(self.line, |message| message.start_line());
        let block = shape.block.filter(|_| breaks);
        self.emit_call(
            dst,
            receiver,
            CallShape { name: name.as_slice().into(), bare_name: node.is_variable_call(), ..shape },
        );
        self.catch_break(block, dst);
        self.place(end);
    }

    pub fn for_loop(&mut self, node: &ForNode<'pr>, dst: Reg) {
        let (receiver, block) = (self.push(&node.collection()), self.temp());
        let breaks = self.bare_block(Some(node.index()), node.statements().map(|body| body.as_node()), block);
        self.emit_call(
            dst,
            receiver,
            CallShape { name: b"each".as_slice().into(), block: Some(block), ..CallShape::default() },
        );
        self.catch_break(breaks.then_some(block), dst);
    }

    pub fn yield_call(&mut self, node: &YieldNode<'pr>, dst: Reg) {
        if self.method_params().is_none() {
            self.refuse("Invalid yield");
        }
        let (shape, block) = (self.arguments(list(node.arguments())), self.method_block());
        let site = self.site(shape);
        self.emit(Instr::Yield { dst, block, site });
    }

    /// `arguments` is `None` for a bare `super`.
    pub fn super_call(&mut self, arguments: Option<Option<ArgumentsNode<'pr>>>, block: Option<Node<'pr>>, dst: Reg) {
        let mut shape = match arguments {
            Some(arguments) => self.arguments(list(arguments)),
            None => self.own_arguments(),
        };
        let breaks = self.attach_block(block, &mut shape);
        let block = shape.block.unwrap_or_else(|| self.method_block());
        let site = self.site(CallShape { block: Some(block), implicit_receiver: true, ..shape });
        self.emit(Instr::Super { dst, site });
        self.catch_break(breaks.then_some(block), dst);
    }

    /// The enclosing method's parameters, as they are now.
    fn own_arguments(&mut self) -> CallShape {
        let params = self.method_params().cloned().unwrap_or_default();
        let variables = parameter_variables(&params);
        let (positional, named) = variables.split_at(params.positional_slots());
        let keywords = &named[..params.keywords.len()];
        let mut shape = CallShape {
            splat: params.rest,
            keyword_splat: params.keyword_rest,
            implicit_arguments: true,
            ..CallShape::default()
        };
        let push_all = |this: &mut Self, names: &[Name]| names.iter().for_each(|name| _ = this.push_parameter(name));
        shape.args = self.span(|this| {
            if params.rest {
                let (before, after) = positional.split_at(usize::from(params.required + params.optional));
                this.fresh(|this, dst| {
                    let items = this.span(|this| push_all(this, before));
                    this.emit(Instr::NewArray { dst, items });
                    this.service(Service::ArraySplat, dst, |this| {
                        (this.push_copy(dst), this.push_parameter(after.first().map_or(REST, |rest| rest)))
                    });
                    if after.len() > 1 {
                        this.service(Service::ArrayPush, dst, |this| {
                            (this.push_copy(dst), push_all(this, &after[1..]))
                        });
                    }
                });
            } else {
                push_all(this, positional);
            }
            if params.keyword_rest {
                this.push_keywords(keywords, Some(&named[keywords.len()]));
            } else {
                push_all(this, keywords);
                shape.keywords = keywords.to_vec();
            }
        });
        shape
    }
}
