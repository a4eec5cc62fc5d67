//! Conditionals, loops, jumps and exception handlers.
//!
//! An `ensure` body is emitted once for each way out of its region, and those copies lie outside the region.

use crate::call::list;
use crate::emit::{Compiler, Label};
use crate::scan::Facts;
use crate::scope::flip_flop_name;
use jacinth_bytecode::{BLOCK, BodyKind, Handler, HandlerKind, Instr, Pc, Reg, Service, Special, Test};
use ruby_prism::{ArgumentsNode, BeginNode, CaseNode, FlipFlopNode, Node, RescueNode, StatementsNode};

/// What runs on the way out of a protected region.
pub(crate) enum Cleanup<'pr> {
    None,
    Ensure(Node<'pr>),
    /// Puts `$!` back from a register.
    LeaveHandler(Reg),
}

/// Something that a jump may leave or aim at.
pub(crate) enum Enclosure<'pr> {
    Loop {
        dst: Reg,
        end: Label,
        next: Label,
        redo: Option<Label>,
    },
    /// Its last range is still open.
    Protected {
        cleanup: Cleanup<'pr>,
        ranges: Vec<(Pc, Pc)>,
    },
    Retry(Label),
}

impl<'pr> Compiler<'_, 'pr> {
    /// Says whether `node` was control flow.
    pub fn control(&mut self, node: &Node<'pr>, dst: Reg) -> bool {
        let statements = |statements: Option<StatementsNode<'pr>>| statements.map(|statements| statements.as_node());
        on!(node, {
            as_if_node(node) => self.choice(&node.predicate(), statements(node.statements()), node.subsequent(), dst),
            as_unless_node(node) => self.choice(&node.predicate(), node.else_clause().map(|clause| clause.as_node()), statements(node.statements()), dst),
            as_else_node(node) => self.statements(node.statements(), dst),
            as_and_node(node) => self.short_circuit(&node.left(), Test::Falsy, &node.right(), dst),
            as_or_node(node) => self.short_circuit(&node.left(), Test::Truthy, &node.right(), dst),
            as_while_node(node) => self.repeat(&node.predicate(), true, statements(node.statements()), node.is_begin_modifier(), dst),
            as_until_node(node) => self.repeat(&node.predicate(), false, statements(node.statements()), node.is_begin_modifier(), dst),
            as_for_node(node) => self.for_loop(&node, dst),
            as_case_node(node) => self.case(&node, dst),
            as_case_match_node(node) => self.case_in(&node, dst),
            as_match_predicate_node(node) => self.match_one(&node.value(), &node.pattern(), false, dst),
            as_match_required_node(node) => self.match_one(&node.value(), &node.pattern(), true, dst),
            as_flip_flop_node(node) => self.flip_flop(&node, dst),
            as_begin_node(node) => self.begin(&node, dst),
            as_rescue_modifier_node(node) => self.rescue(Facts::of([&node.rescue_expression()]).retries, |this| this.expression(&node.expression(), dst), |_| {}, |this, caught, end| {
                let skip = this.label();
                this.rescue_test(&[], caught, skip);
                this.expression(&node.rescue_expression(), dst);
                this.jump(end);
                this.place(skip);
            }),
            as_return_node(node) => self.return_statement(node.arguments()),
            as_break_node(node) => self.break_statement(node.arguments()),
            as_next_node(node) => self.next_statement(node.arguments()),
            as_redo_node(_) => match self.innermost_loop() {
                Some((depth, _, [.., redo])) => self.go_to(depth, redo),
                None => self.go_to(usize::from(self.unit.catches_return), self.unit.start),
            },
            as_retry_node(_) => {
                let retry = |(depth, enclosure): (usize, &Enclosure<'pr>)| if let Enclosure::Retry(label) = enclosure { Some((depth, *label)) } else { None };
                let found = self.unit.enclosures.iter().enumerate().rev().find_map(retry);
                self.go_to(found.map_or(0, |found| found.0), found.map(|found| found.1));
            },
            _ => return false
        });
        true
    }

    /// Jumps to `label` if the truth of `node` is `wanted`.
    pub fn jump_if(&mut self, node: &Node<'pr>, wanted: bool, label: Label) {
        let pair = node.as_and_node().map(|both| (both.left(), both.right(), false));
        let pair = pair.or_else(|| node.as_or_node().map(|either| (either.left(), either.right(), true)));
        let inner =
            node.as_parentheses_node().and_then(|group| group.body()?.as_statements_node()).map(|group| group.body());
        let is_block_test = |call: ruby_prism::CallNode<'pr>| {
            call.name().as_slice() == b"block_given?" && call.receiver().is_none() && call.arguments().is_none()
        };
        if let Some((left, right, decisive)) = pair {
            let skip = self.label();
            self.jump_if(&left, decisive, if decisive == wanted { label } else { skip });
            self.jump_if(&right, wanted, label);
            self.place(skip);
        } else if let Some(only) = inner.filter(|inner| inner.len() == 1).and_then(|inner| inner.first()) {
            self.jump_if(&only, wanted, label);
        } else {
            self.scoped(|this| {
                let src = if node.as_call_node().is_some_and(is_block_test) {
                    this.method_block()
                } else {
                    this.operand(node, &[])
                };
                this.branch(if wanted { Test::Truthy } else { Test::Falsy }, src, label);
            });
        }
    }

    fn choice(&mut self, condition: &Node<'pr>, then: Option<Node<'pr>>, otherwise: Option<Node<'pr>>, dst: Reg) {
        let (second, end) = (self.label(), self.label());
        self.jump_if(condition, false, second);
        self.optional(then.as_ref(), dst);
        self.jump(end);
        self.place(second);
        self.optional(otherwise.as_ref(), dst);
        self.place(end);
    }

    /// An `if` or `unless` whose value is of no use. Says whether `node` was one.
    pub fn conditional(&mut self, node: &Node<'pr>) -> bool {
        let (condition, wanted, then, otherwise) = on!(node, {
            as_if_node(node) => (node.predicate(), true, node.statements(), node.subsequent()),
            as_unless_node(node) => (node.predicate(), false, node.statements(), node.else_clause().map(|clause| clause.as_node())),
            as_else_node(node) => {
                node.statements().iter().for_each(|body| self.effect(&body.as_node()));
                return true;
            },
            _ => return false
        });
        let (second, end) = (self.label(), self.label());
        self.jump_if(&condition, !wanted, second);
        then.iter().for_each(|body| self.effect(&body.as_node()));
        otherwise.iter().for_each(|_| self.jump(end));
        self.place(second);
        otherwise.iter().for_each(|otherwise| self.effect(otherwise));
        self.place(end);
        true
    }

    fn short_circuit(&mut self, left: &Node<'pr>, decisive: Test, right: &Node<'pr>, dst: Reg) {
        self.expression(left, dst);
        self.unless(decisive, dst, |this| this.expression(right, dst));
    }

    /// An Integer literal stands for the number of the line last read.
    fn flip_flop_end(&mut self, condition: &Node<'pr>, otherwise: Label) {
        if condition.as_integer_node().is_none() {
            return self.jump_if(condition, false, otherwise);
        }
        self.scoped(|this| {
            let (wanted, line) = (this.push(condition), this.temp());
            this.read_global(b"$.", true, line);
            this.send(wanted, wanted, b"==", &[line]);
            this.branch(Test::Falsy, wanted, otherwise);
        });
    }

    fn flip_flop(&mut self, node: &FlipFlopNode<'pr>, dst: Reg) {
        let (state, on, end) = (flip_flop_name(node.location().start()), self.label(), self.label());
        self.read_variable(&state, dst);
        self.branch(Test::Truthy, dst, on);
        node.left().iter().for_each(|start| self.flip_flop_end(start, end));
        self.load(dst, Special::True);
        self.write_variable(&state, dst);
        if node.is_exclude_end() {
            self.jump(end);
        }
        self.place(on);
        node.right().iter().for_each(|stop| self.flip_flop_end(stop, end));
        let off = self.push_special(Special::False);
        self.write_variable(&state, off);
        self.place(end);
    }

    fn repeat(&mut self, condition: &Node<'pr>, going_on: bool, body: Option<Node<'pr>>, body_first: bool, dst: Reg) {
        let (head, [done, end, next]) = (self.loop_head(), [(); 3].map(|()| self.label()));
        let redo = Facts::of(&body).redoes.then(|| self.label());
        self.unit.enclosures.push(Enclosure::Loop { dst, end, next, redo });
        if !body_first {
            self.jump_if(condition, !going_on, done);
        }
        if let Some(redo) = redo {
            self.place(redo);
            self.emit(Instr::Loop {});
        }
        body.iter().for_each(|body| self.effect(body));
        self.place(next);
        if body_first {
            self.jump_if(condition, !going_on, done);
        }
        self.unit.enclosures.pop();
        self.jump(head);
        self.place(done);
        self.load(dst, Special::Nil);
        self.place(end);
    }

    fn case(&mut self, node: &CaseNode<'pr>, dst: Reg) {
        let (subject, end) = (node.predicate().map(|subject| self.push(&subject)), self.label());
        for clause in node.conditions().iter().filter_map(|clause| clause.as_when_node()) {
            let (body, next) = (self.label(), self.label());
            for pattern in &clause.conditions() {
                self.at(&pattern, |this| match (subject, pattern.as_splat_node()) {
                    (None, None) => this.jump_if(&pattern, true, body),
                    (Some(subject), None) => {
                        let pattern = this.push_shared(&pattern);
                        this.case_equal(pattern, subject, Test::Truthy, body);
                    }
                    (_, Some(splat)) => {
                        this.service(Service::MatchesAny, dst, |this| {
                            (this.push_scope(subject), this.fresh(|this, all| this.array(&[splat.as_node()], all)))
                        });
                        this.branch(Test::Truthy, dst, body);
                    }
                });
            }
            self.jump(next);
            self.place(body);
            self.statements(clause.statements(), dst);
            self.jump(end);
            self.place(next);
        }
        self.statements(node.else_clause().and_then(|clause| clause.statements()), dst);
        self.place(end);
    }

    /// Branches on `pattern === subject`.
    pub fn case_equal(&mut self, pattern: Reg, subject: Reg, test: Test, label: Label) {
        let result = self.push_send(pattern, "===", &[subject]);
        self.unit.body.calls.last_mut().into_iter().for_each(|shape| shape.implicit_receiver = true);
        self.branch(test, result, label);
    }

    pub fn protect(&mut self, cleanup: Cleanup<'pr>) {
        self.unit.enclosures.push(Enclosure::Protected { cleanup, ranges: vec![(self.pc(), Pc::MAX)] });
    }

    /// Ends the innermost protected region, and gives its cleanup.
    pub fn unprotect(&mut self, kind: HandlerKind, target: Label, dst: Reg) -> Cleanup<'pr> {
        let Some(Enclosure::Protected { cleanup, ranges }) = self.unit.enclosures.pop() else {
            unreachable!("regions nest")
        };
        let pc = self.pc();
        self.unit.body.handlers.extend(ranges.into_iter().map(|(start, end)| Handler {
            kind,
            start,
            end: end.min(pc),
            target: target.0,
            dst,
        }));
        cleanup
    }

    fn clean_up(&mut self, cleanup: &Cleanup<'pr>) {
        match cleanup {
            Cleanup::None => {}
            Cleanup::Ensure(body) => self.effect(body),
            Cleanup::LeaveHandler(saved) => self.perform(Service::LeaveHandler, |this| this.push_copy(*saved)),
        }
    }

    /// Runs the cleanups of all but the outermost `depth` enclosures, and then has `exit` leave.
    fn unwind(&mut self, depth: usize, exit: impl FnOnce(&mut Self)) {
        let mut left = Vec::new();
        while self.unit.enclosures.len() > depth
            && let Some(mut enclosure) = self.unit.enclosures.pop()
        {
            if let Enclosure::Protected { cleanup, ranges } = &mut enclosure {
                ranges.last_mut().into_iter().for_each(|range| range.1 = self.pc());
                self.clean_up(cleanup);
            }
            left.push(enclosure);
        }
        exit(self);
        for mut enclosure in left.into_iter().rev() {
            if let Enclosure::Protected { ranges, .. } = &mut enclosure {
                ranges.push((self.pc(), Pc::MAX));
            }
            self.unit.enclosures.push(enclosure);
        }
    }

    fn go_to(&mut self, depth: usize, label: Option<Label>) {
        match label {
            Some(label) => self.unwind(depth, |this| this.jump(label)),
            None => self.refuse("this jump has no target"),
        }
    }

    /// Its depth, its destination, and where `break`, `next` and `redo` go.
    fn innermost_loop(&self) -> Option<(usize, Reg, [Option<Label>; 3])> {
        self.unit.enclosures.iter().enumerate().rev().find_map(|(depth, enclosure)| match *enclosure {
            Enclosure::Loop { dst, end, next, redo } => Some((depth + 1, dst, [Some(end), Some(next), redo])),
            _ => None,
        })
    }

    fn jump_value(&mut self, arguments: Option<ArgumentsNode<'pr>>) -> Reg {
        self.fresh(|this, dst| match &list(arguments)[..] {
            [] => this.load(dst, Special::Nil),
            [only] if only.as_splat_node().is_none() => this.expression(only, dst),
            several => this.array(several, dst),
        })
    }

    /// Leaves the frame, unless it is a block that is not a lambda: that runs `throw`.
    fn leave_or_throw(&mut self, src: Reg, throw: Instr) {
        if self.unit.body.is_closure() {
            self.unless(Test::Lambda, BLOCK, |this| this.emit(throw));
        }
        self.unwind(0, |this| this.leave(src));
    }

    fn return_statement(&mut self, arguments: Option<ArgumentsNode<'pr>>) {
        if arguments.is_some() && self.unit.body.kind == BodyKind::File {
            self.warnings.push((self.line, "argument of top-level return is ignored".into()));
        }
        let src = self.jump_value(arguments);
        self.leave_or_throw(src, Instr::BlockReturn { src });
    }

    fn break_statement(&mut self, arguments: Option<ArgumentsNode<'pr>>) {
        let src = self.jump_value(arguments);
        match self.innermost_loop() {
            Some((depth, dst, [end, ..])) => self.unwind(depth, |this| {
                this.copy(dst, src);
                end.into_iter().for_each(|end| this.jump(end));
            }),
            None if self.unit.body.kind == BodyKind::Block => self.leave_or_throw(src, Instr::Break { src }),
            None => self.refuse("Invalid break"),
        }
    }

    fn next_statement(&mut self, arguments: Option<ArgumentsNode<'pr>>) {
        let src = self.jump_value(arguments);
        match self.innermost_loop() {
            Some((depth, _, [_, next, _])) => self.go_to(depth, next),
            None => self.unwind(0, |this| this.leave(src)),
        }
    }

    /// Runs `cleanup` after `body`, however that ends.
    fn ensure(&mut self, cleanup: Cleanup<'pr>, body: Box<dyn FnOnce(&mut Self) + '_>) {
        let (caught, handler, end) = (self.temp(), self.label(), self.label());
        self.protect(cleanup);
        self.scoped(body);
        let cleanup = self.unprotect(HandlerKind::Ensure, handler, caught);
        self.clean_up(&cleanup);
        self.jump(end);
        self.place(handler);
        match cleanup {
            Cleanup::Ensure(_) => self.handling(caught, |this| this.clean_up(&cleanup)),
            _ => self.clean_up(&cleanup),
        }
        self.emit(Instr::Rethrow { src: caught });
        self.place(end);
    }

    /// Runs `body` with `$!` set to `caught`.
    fn handling(&mut self, caught: Reg, body: impl FnOnce(&mut Self)) {
        let saved = self.fresh(|this, saved| this.service(Service::EnterHandler, saved, |this| this.push_copy(caught)));
        self.ensure(Cleanup::LeaveHandler(saved), Box::new(body));
    }

    /// `clauses` gets the exception, and jumps to the label once it has handled it.
    pub fn rescue(
        &mut self,
        retries: bool,
        body: impl FnOnce(&mut Self),
        otherwise: impl FnOnce(&mut Self),
        clauses: impl FnOnce(&mut Self, Reg, Label),
    ) {
        let (caught, [handler, handled, end]) = (self.temp(), [(); 3].map(|()| self.label()));
        let retry = retries.then(|| Enclosure::Retry(self.loop_head()));
        self.protect(Cleanup::None);
        self.scoped(body);
        self.unprotect(HandlerKind::Rescue, handler, caught);
        otherwise(self);
        self.jump(end);
        self.place(handler);
        self.unit.enclosures.extend(retry);
        self.handling(caught, |this| {
            clauses(this, caught, handled);
            this.emit(Instr::Rethrow { src: caught });
            this.place(handled);
        });
        self.unit.enclosures.pop_if(|_| retries);
        self.place(end);
    }

    /// Jumps to `skip` unless one of `classes`, by default StandardError, matches.
    fn rescue_test(&mut self, classes: &[Node<'pr>], caught: Reg, skip: Label) {
        let (matched, result) = (self.label(), self.temp());
        if classes.is_empty() {
            self.service(Service::Rescues, result, |this| (this.push_copy(caught), this.push_builtin("StandardError")));
            self.branch(Test::Truthy, result, matched);
        }
        for class in classes {
            if class.as_splat_node().is_some() {
                self.service(Service::RescuesAny, result, |this| {
                    (this.push_copy(caught), this.fresh(|this, all| this.array(std::slice::from_ref(class), all)))
                });
            } else {
                self.service(Service::Rescues, result, |this| (this.push_copy(caught), this.push(class)));
            }
            self.branch(Test::Truthy, result, matched);
        }
        self.jump(skip);
        self.place(matched);
    }

    fn begin(&mut self, node: &BeginNode<'pr>, dst: Reg) {
        let guarded = |this: &mut Self| {
            let Some(first) = node.rescue_clause() else { return this.statements(node.statements(), dst) };
            let otherwise = |this: &mut Self| {
                node.else_clause().into_iter().for_each(|clause| this.statements(clause.statements(), dst))
            };
            this.rescue(
                Facts::of([&first.as_node()]).retries,
                |this| this.statements(node.statements(), dst),
                otherwise,
                |this, caught, handled| {
                    for clause in std::iter::successors(Some(first), RescueNode::subsequent) {
                        let skip = this.label();
                        this.at(&clause.as_node(), |this| {
                            this.rescue_test(&clause.exceptions().iter().collect::<Vec<_>>(), caught, skip)
                        });
                        clause.reference().iter().for_each(|target| this.assign_to(target, caught));
                        this.statements(clause.statements(), dst);
                        this.jump(handled);
                        this.place(skip);
                    }
                },
            );
        };
        match node.ensure_clause().and_then(|clause| clause.statements()) {
            Some(cleanup) => self.ensure(Cleanup::Ensure(cleanup.as_node()), Box::new(guarded)),
            None => guarded(self),
        }
    }
}
