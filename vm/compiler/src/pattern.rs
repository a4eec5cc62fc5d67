//! Pattern matching.

use crate::emit::{Compiler, Label};
use jacinth_bytecode::{Instr, Reg, Service, Special, Test};
use ruby_prism::{ArrayPatternNode, CaseMatchNode, FindPatternNode, HashPatternNode, Node};

/// Where a pattern that does not match goes on.
#[derive(Clone, Copy)]
struct Failure {
    label: Label,
    /// Where a lone pattern's error is going to explain the mismatch: receives an Array of a Symbol and operands.
    reason: Option<Reg>,
    /// A `case`'s subject, and where its clauses share the result of its `deconstruct`.
    shared: Option<(Reg, Reg)>,
}

impl<'pr> Compiler<'_, 'pr> {
    pub fn case_in(&mut self, node: &CaseMatchNode<'pr>, dst: Reg) {
        let (subject, end) =
            (self.fresh(|this, subject| this.optional(node.predicate().as_ref(), subject)), self.label());
        let reason =
            (node.conditions().len() == 1 && node.else_clause().is_none()).then(|| self.push_special(Special::Nil));
        let shared = Some((subject, self.push_special(Special::Nil)));
        for clause in node.conditions().iter().filter_map(|clause| clause.as_in_node()) {
            let next = self.label();
            self.pattern(&clause.pattern(), subject, Failure { label: next, reason, shared });
            self.statements(clause.statements(), dst);
            self.jump(end);
            self.place(next);
        }
        match node.else_clause() {
            Some(clause) => self.statements(clause.statements(), dst),
            None => self.no_match(subject, reason, dst),
        }
        self.place(end);
    }

    /// `value => pattern` if `required`, else `value in pattern`.
    pub fn match_one(&mut self, value: &Node<'pr>, pattern: &Node<'pr>, required: bool, dst: Reg) {
        let (subject, fail, end) = (self.push(value), self.label(), self.label());
        let reason = required.then(|| self.push_special(Special::Nil));
        self.pattern(pattern, subject, Failure { label: fail, reason, shared: None });
        self.load(dst, if required { Special::Nil } else { Special::True });
        self.jump(end);
        self.place(fail);
        if required {
            self.no_match(subject, reason, dst)
        } else {
            self.load(dst, Special::False)
        }
        self.place(end);
    }

    fn no_match(&mut self, subject: Reg, reason: Option<Reg>, dst: Reg) {
        let (primitive, reason) =
            (self.push_special(Special::Primitive), reason.unwrap_or_else(|| self.push_special(Special::Nil)));
        self.send(dst, primitive, b"refuse_match", &[subject, reason]);
    }

    /// Goes to `fail` if `test`, which takes the label to jump to, says so.
    fn check(&mut self, fail: Failure, (kind, operands): (&str, &[Reg]), test: impl FnOnce(&mut Self, Label)) {
        let Some(reason) = fail.reason else { return test(self, fail.label) };
        let (explain, fine) = (self.label(), self.label());
        test(self, explain);
        self.jump(fine);
        self.place(explain);
        self.scoped(|this| {
            let items = this.span(|this| {
                this.push_symbol(kind.as_bytes());
                operands.iter().for_each(|&operand| _ = this.push_copy(operand));
            });
            this.emit(Instr::NewArray { dst: reason, items });
        });
        self.jump(fail.label);
        self.place(fine);
    }

    fn pattern(&mut self, node: &Node<'pr>, subject: Reg, fail: Failure) {
        let guarded = |this: &mut Self, pattern: Option<ruby_prism::StatementsNode<'pr>>, guard: Node<'pr>, failing| {
            pattern
                .and_then(|pattern| pattern.body().first())
                .iter()
                .for_each(|pattern| this.pattern(pattern, subject, fail));
            this.check(fail, ("guard", &[]), |this, label| this.jump_if(&guard, failing, label));
        };
        self.at(node, |this| {
            let value = on!(node, {
                as_local_variable_target_node(_) => return this.assign_to(node, subject),
                as_implicit_node(implicit) => return this.pattern(&implicit.value(), subject, fail),
                as_parentheses_node(group) => return group.body().iter().for_each(|inner| this.pattern(inner, subject, fail)),
                as_if_node(guard) => return guarded(this, guard.statements(), guard.predicate(), false),
                as_unless_node(guard) => return guarded(this, guard.statements(), guard.predicate(), true),
                as_array_pattern_node(pattern) => return this.array_pattern(&pattern, subject, fail),
                as_find_pattern_node(pattern) => return this.find_pattern(&pattern, subject, fail),
                as_hash_pattern_node(pattern) => return this.hash_pattern(&pattern, subject, fail),
                as_capture_pattern_node(capture) => {
                    this.pattern(&capture.value(), subject, fail);
                    return this.assign_to(&capture.target().as_node(), subject);
                },
                as_alternation_pattern_node(either) => {
                    let (second, end) = (this.label(), this.label());
                    this.pattern(&either.left(), subject, Failure { label: second, reason: None, ..fail });
                    this.jump(end);
                    this.place(second);
                    this.pattern(&either.right(), subject, fail);
                    return this.place(end);
                },
                as_pinned_variable_node(pinned) => this.push(&pinned.variable()),
                as_pinned_expression_node(pinned) => this.push(&pinned.expression()),
                _ => this.push_shared(node)
            });
            this.check(fail, ("value", &[value, subject]), |this, label| this.case_equal(value, subject, Test::Falsy, label));
        });
    }

    fn require(&mut self, receiver: Reg, name: &str, args: &[Reg], fail: Failure, reason: (&str, &[Reg])) {
        let answer = self.push_send(receiver, name, args);
        self.check(fail, reason, |this, label| this.branch(Test::Falsy, answer, label));
    }

    /// Checks `constant`, and takes the subject apart with `method`, which must give a `class`.
    fn deconstruct(
        &mut self,
        constant: Option<Node<'pr>>,
        subject: Reg,
        (method, class): (&str, &str),
        args: &[Reg],
        fail: Failure,
    ) -> Reg {
        constant.iter().for_each(|constant| self.pattern(constant, subject, fail));
        self.fresh(|this, parts| {
            let (name, fine) = (this.push_symbol(method.as_bytes()), this.label());
            let shared = fail.shared.filter(|&(whole, _)| whole == subject && args.is_empty()).map(|(_, known)| known);
            if let Some(known) = shared {
                this.copy(parts, known);
                this.branch(Test::NotNil, known, fine);
            }
            this.require(subject, "respond_to?", &[name], fail, ("method", &[subject, name]));
            this.send(parts, subject, method.as_bytes(), args);
            let expected = this.push_builtin(class);
            this.case_equal(expected, parts, Test::Truthy, fine);
            this.perform(Service::Raise, |this| {
                (this.push_builtin("TypeError"), this.push_text(&format!("{method} must return {class}")))
            });
            this.place(fine);
            shared.into_iter().for_each(|known| this.copy(known, parts));
        })
    }

    fn assign_splat(&mut self, splat: Option<Node<'pr>>, value: impl FnOnce(&mut Self, Reg)) {
        if let Some(target) = splat.and_then(|splat| splat.as_splat_node()?.expression()) {
            let value = self.fresh(value);
            self.assign_to(&target, value);
        }
    }

    fn array_pattern(&mut self, node: &ArrayPatternNode<'pr>, subject: Reg, fail: Failure) {
        let array = self.deconstruct(node.constant(), subject, ("deconstruct", "Array"), &[], fail);
        let (before, after) = (node.requireds().len(), node.posts().len());
        let (size, needed) = (self.push_send(array, "size", &[]), self.push_int(before + after));
        let (operator, kind) = if node.rest().is_some() { (">=", "minimum") } else { ("==", "length") };
        self.require(size, operator, &[needed], fail, (kind, &[array, size, needed]));
        let (element, bounds) =
            (self.temp(), |this: &mut Self| (this.push_copy(array), this.push_int(before), this.push_int(after)));
        for (pattern, index) in node.requireds().iter().zip(0..) {
            self.emit(Instr::Element { dst: element, array, index });
            self.pattern(&pattern, element, fail);
        }
        self.assign_splat(node.rest(), |this, dst| this.service(Service::ArrayRest, dst, bounds));
        for (index, pattern) in node.posts().iter().enumerate() {
            self.service(Service::ArrayPost, element, |this| (bounds(this), this.push_int(index)));
            self.pattern(&pattern, element, fail);
        }
    }

    fn find_pattern(&mut self, node: &FindPatternNode<'pr>, subject: Reg, fail: Failure) {
        let array = self.deconstruct(node.constant(), subject, ("deconstruct", "Array"), &[], fail);
        let (size, start, one, next, found) =
            (self.push_send(array, "size", &[]), self.push_int(0), self.push_int(1), self.label(), self.label());
        let head = self.loop_head();
        let at = self.push_copy(start);
        for pattern in &node.requireds() {
            self.require(at, "<", &[size], fail, ("find", &[array]));
            let element = self.push_send(array, "[]", &[at]);
            self.pattern(&pattern, element, Failure { label: next, reason: None, ..fail });
            self.send(at, at, b"+", &[one]);
        }
        self.jump(found);
        self.place(next);
        self.send(start, start, b"+", &[one]);
        self.jump(head);
        self.place(found);
        self.assign_splat(Some(node.left().as_node()), |this, dst| this.send(dst, array, b"first", &[start]));
        self.assign_splat(Some(node.right().as_node()), |this, dst| this.send(dst, array, b"drop", &[at]));
    }

    fn hash_pattern(&mut self, node: &HashPatternNode<'pr>, subject: Reg, fail: Failure) {
        let pairs: Vec<_> = node.elements().iter().filter_map(|element| element.as_assoc_node()).collect();
        let rest = node.rest().and_then(|rest| rest.as_assoc_splat_node()?.value());
        let keys = self.fresh(|this, dst| match rest {
            None if !pairs.is_empty() || node.rest().is_some_and(|rest| rest.as_assoc_splat_node().is_some()) => {
                this.array(&pairs.iter().map(|pair| pair.key()).collect::<Vec<_>>(), dst)
            }
            _ => this.load(dst, Special::Nil),
        });
        let hash = self.deconstruct(node.constant(), subject, ("deconstruct_keys", "Hash"), &[keys], fail);
        if rest.is_some() {
            self.send(hash, hash, b"dup", &[]);
        }
        for pair in &pairs {
            self.scoped(|this| {
                let key = this.push(&pair.key());
                this.require(hash, "key?", &[key], fail, ("key", &[hash, key]));
                let value = this.push_send(hash, if rest.is_some() { "delete" } else { "[]" }, &[key]);
                this.pattern(&pair.value(), value, fail);
            });
        }
        if let Some(rest) = rest {
            self.assign_to(&rest, hash);
        } else if node.rest().map_or(pairs.is_empty(), |rest| rest.as_no_keywords_parameter_node().is_some()) {
            let (size, expected) = (self.push_send(hash, "size", &[]), self.push_int(pairs.len()));
            let reason = if pairs.is_empty() { ("empty", &[hash][..]) } else { ("rest", &[hash, keys][..]) };
            self.require(size, "==", &[expected], fail, reason);
        }
    }
}
