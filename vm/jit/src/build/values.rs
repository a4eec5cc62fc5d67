//! Constants, what is known about values, and conversions between representations.

use super::Builder;
use super::state::Fact;
use crate::exit::Template;
use crate::ir::{Arith, Cond, Op, Rep, Unary, Val};
use jacinth_runtime::bytecode::Test;
use jacinth_runtime::{Builtin, ClassKey, Kind, STRICT, Value};

impl Builder<'_> {
    pub(super) fn constant(&mut self, bits: u64, rep: Rep) -> Val {
        if let Some(&known) = self.constants.get(&(bits, rep)) {
            return known;
        }
        let val = self.node(Op::Const(bits), rep, &[]);
        self.notes[val.index()].range = (bits as i64, bits as i64);
        self.constants.insert((bits, rep), val);
        val
    }

    /// A Ruby value, which the code then keeps alive.
    pub(super) fn value(&mut self, value: impl Into<Value>) -> Val {
        let value = value.into();
        match (value.as_fixnum(), value) {
            (Some(number), _) => self.int(number),
            (_, Value::TRUE | Value::FALSE) => self.boolean(value.is_truthy()),
            _ => {
                self.roots.extend(value.is_heap().then_some(value));
                self.constant(value.bits(), Rep::Tagged)
            }
        }
    }

    pub(super) fn int(&mut self, number: i64) -> Val {
        self.constant(number as u64, Rep::Int)
    }

    pub(super) fn raw(&mut self, word: usize) -> Val {
        self.constant(word as u64, Rep::Raw)
    }

    /// The address of something that the code's roots keep alive.
    pub(super) fn address<T>(&mut self, place: &T) -> Val {
        self.raw(std::ptr::from_ref(place) as usize)
    }

    pub(super) fn boolean(&mut self, truth: bool) -> Val {
        self.constant(truth.into(), Rep::Bool)
    }

    pub(super) fn context(&mut self) -> Val {
        self.node(Op::Argument(0), Rep::Raw, &[])
    }

    pub(super) fn bits(&self, val: Val) -> Option<u64> {
        if let Op::Const(bits) = self.graph[val].op { Some(bits) } else { None }
    }

    /// The Ruby value of a constant.
    pub(super) fn as_value(&self, val: Val) -> Option<Value> {
        let bits = self.bits(val)?;
        match self.graph[val].rep {
            // SAFETY: tagged constants are made from values, which the roots keep alive.
            Rep::Tagged => Some(unsafe { Value::from_bits(bits) }),
            Rep::Int => Value::fixnum(bits as i64),
            Rep::Bool => Some((bits != 0).into()),
            Rep::Float => Value::flonum(f64::from_bits(bits)),
            _ => None,
        }
    }

    pub(super) fn virtual_header(&self, val: Val) -> Option<u64> {
        Some(match self.state.object(self.state.resolve(val))?.template {
            Template::Cell { header, .. } => header,
            Template::Array => ClassKey::ARRAY.bits().into(),
            Template::Hash => ClassKey::HASH.bits().into(),
            Template::Jump(_) => ClassKey::builtin(Builtin::Internal, Kind::Data).bits().into(),
        })
    }

    pub(super) fn fact(&self, val: Val) -> Fact {
        let val = self.state.resolve(val);
        if let Some(header) = self.virtual_header(val) {
            return super::objects::fact_of_header(header);
        }
        match (self.graph[val].rep, self.as_value(val)) {
            (Rep::Int, _) => Fact::of_key(ClassKey::FIXNUM),
            (Rep::Float, _) => Fact::of_key(ClassKey::FLONUM),
            (_, None) => self.state.fact(val).unwrap_or_default(),
            (_, Some(value)) => {
                // Only an object that may yet gain a singleton class with methods in it can change its key.
                let is_settled = value.is_frozen() || self.vm.class_of(value).attached().is_some();
                let (fact, learnt) = (Fact::of_key(value.class_key()), self.state.fact(val).unwrap_or_default());
                Fact {
                    key: if is_settled { fact.key } else { learnt.key },
                    shape: learnt.shape,
                    is_writable: learnt.is_writable,
                    ..fact
                }
            }
        }
    }

    pub(super) fn learn(&mut self, val: Val, update: impl FnOnce(&mut Fact)) {
        let val = self.state.resolve(val);
        if self.graph[val].rep == Rep::Tagged {
            let mut fact = self.fact(val);
            update(&mut fact);
            self.state.set_fact(val, fact);
        }
    }

    /// The cheapest way to hold a value without a check.
    pub(super) fn natural_rep(&self, val: Val) -> Rep {
        match (self.graph[val].rep, self.fact(val).kind) {
            (Rep::Raw, _) => Rep::Raw,
            (Rep::Bool, _) | (_, Some(Kind::True | Kind::False)) => Rep::Bool,
            (_, Some(Kind::Fixnum)) => Rep::Int,
            (_, Some(Kind::Flonum)) => Rep::Float,
            _ => Rep::Tagged,
        }
    }

    pub(super) fn range_of(&self, val: Val) -> (i64, i64) {
        let val = self.state.fact(val).and_then(|fact| fact.unboxed).unwrap_or(val);
        match (self.graph[val].rep, self.as_value(val).and_then(Value::as_fixnum)) {
            (_, Some(number)) => (number, number),
            (Rep::Tagged, _) => (Value::FIXNUM_MIN, Value::FIXNUM_MAX),
            _ => self.notes[val.index()].range,
        }
    }

    /// Converts, with a check unless the value is known to suit.
    pub(super) fn represent(&mut self, val: Val, rep: Rep) -> Val {
        match rep {
            Rep::Int => self.unboxed(val, ClassKey::FIXNUM),
            Rep::Float => self.unboxed(val, ClassKey::FLONUM),
            Rep::Bool => self.passes(val, Test::Truthy),
            _ => self.tagged(val),
        }
    }

    /// The value as the interpreter holds it. A virtual object is allocated.
    pub(super) fn tagged(&mut self, val: Val) -> Val {
        let val = self.materialize(val);
        if let Some(value) = self.as_value(val) {
            return self.constant(value.bits(), Rep::Tagged);
        }
        if let Some(boxed) = self.notes[val.index()].boxed {
            return boxed;
        }
        match self.graph[val].rep {
            Rep::Int => {
                let (doubled, one) = (self.emit(Op::Arith(Arith::Add), Rep::Raw, &[val, val]), self.raw(1));
                self.emit(Op::Arith(Arith::Add), Rep::Tagged, &[doubled, one])
            }
            Rep::Float => self.emit(Op::BoxFloat, Rep::Tagged, &[val]),
            Rep::Bool => {
                let [yes, no] = [Value::TRUE, Value::FALSE].map(|value| self.constant(value.bits(), Rep::Tagged));
                self.select(val, yes, no, Rep::Tagged)
            }
            _ => val,
        }
    }

    /// The number in a fixnum or a float, as `key` says.
    pub(super) fn unboxed(&mut self, val: Val, key: ClassKey) -> Val {
        let rep = if key == ClassKey::FIXNUM { Rep::Int } else { Rep::Float };
        self.check_key(val, key);
        let constant = self
            .as_value(val)
            .and_then(|value| value.as_fixnum().map(|number| number as u64).or(value.as_float().map(f64::to_bits)));
        match (constant, self.fact(val).unboxed) {
            _ if !self.is_live => self.constant(1, rep),
            _ if self.graph[val].rep == rep => val,
            (Some(bits), _) => self.constant(bits, rep),
            (_, Some(known)) => known,
            _ => {
                let one = self.raw(1);
                let number = match rep {
                    Rep::Int => self.emit(Op::Arith(Arith::Shr), rep, &[val, one]),
                    _ => self.emit(Op::UnboxFloat(None), rep, &[val]),
                };
                self.notes[number.index()].boxed = Some(val);
                self.learn(val, |fact| fact.unboxed = Some(number));
                number
            }
        }
    }

    pub(super) fn passes(&mut self, val: Val, test: Test) -> Val {
        let (kind, rep) = (self.fact(val).kind, self.graph[val].rep);
        let is_object = self.fact(val).is_heap || kind.is_some();
        if let Some(value) = self.as_value(val) {
            return self.boolean(value.passes(test));
        }
        match test {
            Test::Falsy | Test::NotNil => {
                let opposite = self.passes(val, if test == Test::Falsy { Test::Truthy } else { Test::Nil });
                self.not(opposite)
            }
            Test::Truthy if rep == Rep::Bool => val,
            Test::Truthy if is_object => self.boolean(!matches!(kind, Some(Kind::Nil | Kind::False))),
            Test::Truthy => {
                let folded = self.arith_with(Arith::Or, val, 8);
                self.compare_with(Cond::Ne, folded, Value::FALSE.bits())
            }
            Test::Nil if rep == Rep::Bool || is_object => self.boolean(kind == Some(Kind::Nil)),
            Test::Nil => self.compare_with(Cond::Eq, val, Value::NIL.bits()),
            // Undefined comes as a constant, from outside the graph, or from a service.
            Test::Defined
                if rep != Rep::Tagged
                    || is_object
                    || (self.state.frames.len() > 1 && self.graph[val].op != Op::Call) =>
            {
                self.boolean(true)
            }
            Test::Defined => self.compare_with(Cond::Ne, val, Value::UNDEFINED.bits()),
            Test::Lambda => {
                let is_plain = self.lacks_flags(val, STRICT);
                self.not(is_plain)
            }
        }
    }

    pub(super) fn not(&mut self, condition: Val) -> Val {
        if let Some(bits) = self.bits(condition) {
            return self.boolean(bits == 0);
        }
        let node = &self.graph[condition];
        let opposite = match node.op {
            Op::Compare(Cond::Eq) => Cond::Ne,
            Op::Compare(Cond::Ne) => Cond::Eq,
            _ => {
                let no = self.boolean(false);
                return self.emit(Op::Compare(Cond::Eq), Rep::Bool, &[condition, no]);
            }
        };
        let inputs = node.inputs.clone();
        self.emit(Op::Compare(opposite), Rep::Bool, &inputs)
    }

    /// `And` or `Or` of two conditions.
    pub(super) fn logic(&mut self, op: Arith, left: Val, right: Val) -> Val {
        let decisive = u64::from(op == Arith::Or);
        match (self.bits(left), self.bits(right)) {
            (Some(bits), _) => {
                if bits == decisive {
                    left
                } else {
                    right
                }
            }
            (_, Some(bits)) => {
                if bits == decisive {
                    right
                } else {
                    left
                }
            }
            _ => self.emit(Op::Arith(op), Rep::Bool, &[left, right]),
        }
    }

    pub(super) fn select(&mut self, condition: Val, then: Val, otherwise: Val, rep: Rep) -> Val {
        match self.bits(condition) {
            Some(0) => otherwise,
            Some(_) => then,
            None => self.emit(Op::Select, rep, &[condition, then, otherwise]),
        }
    }

    /// Compares two words or two floats.
    pub(super) fn compare(&mut self, cond: Cond, left: Val, right: Val) -> Val {
        let ((a, b), (c, d)) = (self.notes[left.index()].range, self.notes[right.index()].range);
        let is_same = a == b && c == d && a == c;
        let (always, never) = match cond {
            Cond::Eq => (is_same, b < c || d < a),
            Cond::Ne => (b < c || d < a, is_same),
            Cond::Lt => (b < c, a >= d),
            Cond::Le => (b <= c, a > d),
            Cond::Gt => (a > d, b <= c),
            Cond::Ge => (a >= d, b < c),
            Cond::Below => (a >= 0 && b < c, c >= 0 && (a >= d || b < 0)),
        };
        if (always || never) && self.graph[left].rep != Rep::Float {
            return self.boolean(always);
        }
        self.emit(Op::Compare(cond), Rep::Bool, &[left, right])
    }

    pub(super) fn compare_with(&mut self, cond: Cond, left: Val, right: u64) -> Val {
        let right = self.constant(right, Rep::Raw);
        self.compare(cond, left, right)
    }

    pub(super) fn arith_with(&mut self, op: Arith, left: Val, right: u64) -> Val {
        let right = self.constant(right, Rep::Raw);
        self.emit(Op::Arith(op), Rep::Raw, &[left, right])
    }

    pub(super) fn masked_is(&mut self, word: Val, mask: u64, expected: u64) -> Val {
        let masked = self.arith_with(Arith::And, word, mask);
        self.compare_with(Cond::Eq, masked, expected)
    }

    pub(super) fn cast(&mut self, val: Val, rep: Rep) -> Val {
        self.emit(Op::Unary(Unary::Cast), rep, &[val])
    }

    /// Whether two values are the same object.
    pub(super) fn identical(&mut self, left: Val, right: Val) -> Val {
        let (left, right) = (self.state.resolve(left), self.state.resolve(right));
        let differ = self.fact(left).kind.zip(self.fact(right).kind).is_some_and(|(left, right)| left != right);
        if left == right || differ || [left, right].iter().any(|&val| self.graph[val].rep == Rep::Virtual) {
            return self.boolean(left == right);
        }
        let (left, right) = (self.tagged(left), self.tagged(right));
        self.compare(Cond::Eq, left, right)
    }
}
