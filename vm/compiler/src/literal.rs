//! Literals, interpolation, and the building of arrays and hashes.

use crate::emit::{Compiler, push_index};
use jacinth_bytecode::{CallShape, Instr, Literal, Reg, SELF, Service, Text, TextEncoding};
use ruby_prism::{Integer, Node, NodeList};

/// Longer lists are built in pieces, which bounds the size of a frame.
const CHUNK: usize = 64;

macro_rules! text {
    ($node:expr, $bytes:expr) => {{
        let forced = [
            ($node.is_forced_utf8_encoding(), TextEncoding::Utf8),
            ($node.is_forced_binary_encoding(), TextEncoding::Binary),
        ];
        Text {
            bytes: $bytes.into(),
            encoding: forced.iter().find(|(is_forced, _)| *is_forced).map_or(TextEncoding::Source, |forced| forced.1),
        }
    }};
}

/// Ruby's option bits, and the encoding that a flag asks for.
macro_rules! regexp_options {
    ($node:expr) => {{
        let flags = [
            ($node.is_utf_8(), TextEncoding::Utf8),
            ($node.is_euc_jp(), TextEncoding::EucJp),
            ($node.is_windows_31j(), TextEncoding::Windows31J),
        ];
        let fixed = flags.iter().find(|(is_set, _)| *is_set).map(|flag| flag.1);
        let bits = [
            $node.is_ignore_case(),
            $node.is_extended(),
            $node.is_multi_line(),
            false,
            fixed.is_some(),
            $node.is_ascii_8bit(),
        ];
        (bits.iter().rfold(0, |options, &bit| options << 1 | u32::from(bit)), fixed)
    }};
}

macro_rules! regexp {
    ($node:expr) => {{
        let ((options, fixed), source) = (regexp_options!($node), text!($node, $node.unescaped()));
        Literal::Regexp { source: Text { encoding: fixed.unwrap_or(source.encoding), ..source }, options }
    }};
}

fn integer(integer: &Integer<'_>) -> Literal {
    let (negative, digits) = integer.to_u32_digits();
    let magnitude = digits.iter().try_rfold(0i64, |sum, &digit| sum.checked_mul(1 << 32)?.checked_add(digit.into()));
    magnitude.map_or_else(
        || Literal::BigInteger { negative, digits: digits.into() },
        |size| Literal::Integer(if negative { -size } else { size }),
    )
}

impl<'pr> Compiler<'_, 'pr> {
    /// The literal of a node that always gives the same frozen object.
    fn immutable(&self, node: &Node<'pr>) -> Option<Literal> {
        Some(on!(node, {
            as_integer_node(number) => integer(&number.value()),
            as_symbol_node(symbol) => Literal::Symbol(text!(symbol, symbol.unescaped())),
            as_nil_node(_) => Literal::Nil,
            as_true_node(_) => Literal::Boolean(true),
            as_false_node(_) => Literal::Boolean(false),
            as_float_node(number) => Literal::Float(number.value()),
            as_string_node(string) => return string.is_frozen().then(|| Literal::String(text!(string, string.unescaped()))),
            as_rational_node(number) => Literal::Rational(integer(&number.numerator()).into(), integer(&number.denominator()).into()),
            as_imaginary_node(number) => Literal::Imaginary(self.immutable(&number.numeric())?.into()),
            as_regular_expression_node(regexp) => regexp!(regexp),
            as_source_line_node(_) => Literal::Integer(node.location().start_line().into()),
            as_source_encoding_node(_) => Literal::SourceEncoding,
            as_range_node(range) => {
                let end = |end: Option<Node<'pr>>| match end {
                    Some(end) => self.immutable(&end).filter(|end| matches!(end, Literal::Integer(_) | Literal::Nil | Literal::Float(_))),
                    None => Some(Literal::Nil),
                };
                let text = |end: Option<Node<'pr>>| self.string_literal(&end?).filter(|_| self.frozen_strings);
                let (first, last) = end(range.left()).zip(end(range.right())).or_else(|| text(range.left()).zip(text(range.right())))?;
                Literal::Range { first: first.into(), last: last.into(), exclusive: range.is_exclude_end() }
            },
            _ => return None
        }))
    }

    fn string_literal(&self, node: &Node<'pr>) -> Option<Literal> {
        on!(node, {
            as_string_node(string) => Some(Literal::String(text!(string, string.unescaped()))),
            as_source_file_node(file) => Some(Literal::String(text!(file, self.options.path))),
            _ => None
        })
    }

    /// Like `push`, for a value that cannot be changed or kept, so that a string needs no copy.
    pub fn push_shared(&mut self, node: &Node<'pr>) -> Reg {
        let ends = node.as_range_node().and_then(|range| {
            let end = |end: Option<Node<'pr>>| self.string_literal(&end?).map(Box::new);
            Some(Literal::Range {
                first: end(range.left())?,
                last: end(range.right())?,
                exclusive: range.is_exclude_end(),
            })
        });
        match self.string_literal(node).or(ends) {
            Some(literal) => self.fresh(|this, dst| this.load_literal(dst, literal)),
            None => self.push(node),
        }
    }

    fn copy_literal(&mut self, dst: Reg, literal: Literal) {
        let literal = push_index(&mut self.unit.body.literals, literal);
        self.emit(Instr::CopyLiteral { dst, literal });
    }

    /// Says whether `node` was a literal.
    pub fn literal(&mut self, node: &Node<'pr>, dst: Reg) -> bool {
        match (self.immutable(node), self.string_literal(node)) {
            (Some(literal), _) => self.load_literal(dst, literal),
            (_, Some(string)) => self.copy_literal(dst, string),
            _ => on!(node, {
                as_array_node(array) => self.array(&array.elements().iter().collect::<Vec<_>>(), dst),
                as_hash_node(hash) => self.hash(&hash.elements(), dst),
                as_keyword_hash_node(hash) => self.hash(&hash.elements(), dst),
                as_range_node(range) => {
                    let [first, last] = [range.left(), range.right()].map(|end| self.fresh(|this, dst| this.optional(end.as_ref(), dst)));
                    self.emit(Instr::NewRange { exclusive: range.is_exclude_end(), dst, first, last });
                },
                as_interpolated_string_node(string) => {
                    self.interpolation(&string.parts(), dst);
                    if string.is_frozen() {
                        self.send(dst, dst, b"freeze", &[]);
                    }
                },
                as_interpolated_symbol_node(symbol) => self.service(Service::ToSymbol, dst, |this| this.push_joined(&symbol.parts())),
                as_interpolated_regular_expression_node(regexp) => self.regexp(&regexp.parts(), regexp_options!(regexp), regexp.is_once(), dst),
                as_match_last_line_node(regexp) => {
                    self.load_literal(dst, regexp!(regexp));
                    self.send(dst, dst, b"~", &[]);
                },
                as_interpolated_match_last_line_node(regexp) => {
                    self.regexp(&regexp.parts(), regexp_options!(regexp), regexp.is_once(), dst);
                    self.send(dst, dst, b"~", &[]);
                },
                as_x_string_node(command) => self.command(dst, |this, text| this.load_literal(text, Literal::String(text!(command, command.unescaped())))),
                as_interpolated_x_string_node(command) => self.command(dst, |this, text| this.interpolation(&command.parts(), text)),
                _ => return false
            }),
        }
        true
    }

    fn command(&mut self, dst: Reg, text: impl FnOnce(&mut Self, Reg)) {
        let args = self.span(|this| _ = this.fresh(text));
        self.emit_call(dst, SELF, CallShape { name: b"`".as_slice().into(), args, ..CallShape::default() });
    }

    fn regexp(&mut self, parts: &NodeList<'pr>, (options, fixed): (u32, Option<TextEncoding>), once: bool, dst: Reg) {
        let build = |this: &mut Self| {
            this.service(Service::NewRegexp, dst, |this| {
                this.push_int(options as usize);
                let sample = fixed.map(|encoding| Literal::String(Text { bytes: Box::default(), encoding }));
                this.fresh(|this, dst| this.load_literal(dst, sample.unwrap_or(Literal::Nil)));
                parts.iter().for_each(|part| this.push_part(&part));
            })
        };
        if once { self.once(dst, build) } else { build(self) }
    }

    fn push_joined(&mut self, parts: &NodeList<'pr>) -> Reg {
        self.fresh(|this, dst| this.interpolation(parts, dst))
    }

    fn interpolation(&mut self, parts: &NodeList<'pr>, dst: Reg) {
        let parts = self.span(|this| parts.iter().for_each(|part| this.push_part(&part)));
        self.emit(Instr::Concat { dst, parts });
    }

    fn push_part(&mut self, part: &Node<'pr>) {
        let src = on!(part, {
                   as_embedded_statements_node(code) => self.fresh(|this, dst| this.statements(code.statements(), dst)),
                   as_embedded_variable_node(code) => self.push(&code.variable()),
                   _ => {
        self.push_shared(part);
        return;
        }
               });
        let site =
            self.site(CallShape { name: b"to_s".as_slice().into(), implicit_receiver: true, ..CallShape::default() });
        self.emit(Instr::ToString { dst: src, src, site });
    }

    /// A fresh Array of `items`, among which may be splats.
    pub fn array(&mut self, items: &[Node<'pr>], dst: Reg) {
        if items.len() > 4
            && let Some(literals) = items.iter().map(|item| self.immutable(item)).collect()
        {
            return self.copy_literal(dst, Literal::Array(literals));
        }
        let is_plain = |item: &Node<'pr>| {
            !matches!(
                item,
                Node::SplatNode { .. } | Node::ForwardingArgumentsNode { .. } | Node::KeywordHashNode { .. }
            )
        };
        let plain = |items: &[Node<'pr>]| items.iter().take(CHUNK).take_while(|item| is_plain(item)).count();
        let (first, mut rest) = items.split_at(plain(items));
        self.scoped(|this| {
            let items = this.span(|this| first.iter().for_each(|item| _ = this.push(item)));
            this.emit(Instr::NewArray { dst, items });
        });
        while let Some(next) = rest.first() {
            let (run, later) = rest.split_at(plain(rest).max(1));
            rest = later;
            if is_plain(next) {
                self.service(Service::ArrayPush, dst, |this| {
                    (this.push_copy(dst), run.iter().for_each(|item| _ = this.push(item)))
                });
            } else if next.as_keyword_hash_node().is_some() {
                self.scoped(|this| {
                    let hash = this.push(next);
                    let is_empty = this.push_send(hash, "empty?", &[]);
                    let push = |this: &mut Self| {
                        this.service(Service::ArrayPush, dst, |this| [dst, hash].map(|reg| this.push_copy(reg)))
                    };
                    this.unless(jacinth_bytecode::Test::Truthy, is_empty, push);
                });
            } else {
                let splatted = next.as_splat_node().and_then(|splat| splat.expression());
                self.service(Service::ArraySplat, dst, |this| {
                    (this.push_copy(dst), this.push_or(splatted, crate::scope::REST))
                });
            }
        }
    }

    /// `node`, or else the anonymous parameter `hidden`.
    pub fn push_or(&mut self, node: Option<Node<'pr>>, hidden: &[u8]) -> Reg {
        match node {
            Some(node) => self.push(&node),
            None => self.push_variable(hidden),
        }
    }

    pub fn hash(&mut self, elements: &NodeList<'pr>, dst: Reg) {
        let pairs = || elements.iter().map(|element| element.as_assoc_node());
        let literals = pairs().map(|pair| {
            let (key, value) = pair.map(|pair| (pair.key(), pair.value()))?;
            Some([self.string_literal(&key).or_else(|| self.immutable(&key))?, self.immutable(&value)?])
        });
        if !elements.is_empty()
            && let Some(literals) = literals.collect::<Option<Vec<_>>>()
        {
            return self.copy_literal(dst, Literal::Hash(literals.concat()));
        }
        let push_pair = |this: &mut Self, pair: ruby_prism::AssocNode<'pr>| {
            _ = (this.push_shared(&pair.key()), this.push(&pair.value()))
        };
        let leading = pairs().take(CHUNK / 2).take_while(Option::is_some).count();
        self.scoped(|this| {
            let items = this.span(|this| pairs().take(leading).flatten().for_each(|pair| push_pair(this, pair)));
            this.emit(Instr::NewHash { dst, items });
        });
        for element in elements.iter().skip(leading) {
            match element.as_assoc_node() {
                Some(pair) => {
                    self.service(Service::HashStore, dst, |this| (this.push_copy(dst), push_pair(this, pair)))
                }
                None => {
                    let splatted = element.as_assoc_splat_node().and_then(|splat| splat.value());
                    self.service(Service::HashSplat, dst, |this| {
                        (this.push_copy(dst), this.push_or(splatted, crate::scope::KEYWORDS))
                    });
                }
            }
        }
    }
}
