//! Arithmetic on unboxed integers and floats. Each integer carries its bounds, which remove most overflow checks.

use super::Builder;
use super::calls::{Call, Generic, Site};
use crate::helpers::helper;
use crate::ir::{Arith, Cond, Op, Rep, Unary, Val};
use jacinth_runtime::bytecode::Operator;
use jacinth_runtime::{CallSite, ClassKey, Intrinsic, Kind, Method, Module, Value};

type Bounds = (i128, i128);

fn comparison(op: Operator) -> Option<Cond> {
    Some(match op {
        Operator::Lt => Cond::Lt,
        Operator::Le => Cond::Le,
        Operator::Gt => Cond::Gt,
        Operator::Ge => Cond::Ge,
        Operator::Eq | Operator::CaseEq => Cond::Eq,
        Operator::Ne => Cond::Ne,
        _ => return None,
    })
}

impl<'a> Builder<'a> {
    fn bounds(&self, val: Val) -> Bounds {
        let (low, high) = self.notes[val.index()].range;
        (low.into(), high.into())
    }

    /// A word within `bounds`, as an integer; checks that it is in the range of a fixnum unless they say so.
    pub(super) fn narrow(&mut self, word: Val, (low, high): Bounds) -> Val {
        let (least, most) = (i128::from(Value::FIXNUM_MIN), i128::from(Value::FIXNUM_MAX));
        let fits = match (low < least, high > most) {
            (false, false) if low == high => return self.int(low as i64),
            (false, false) => self.boolean(true),
            (false, true) => self.compare_with(Cond::Le, word, most as u64),
            (true, false) => self.compare_with(Cond::Ge, word, least as u64),
            (true, true) => {
                let shifted = self.arith_with(Arith::Add, word, 1 << 62);
                self.compare_with(Cond::Ge, shifted, 0)
            }
        };
        self.check(fits, "overflow");
        let number = self.cast(word, Rep::Int);
        self.notes[number.index()].range = (low.clamp(least, most) as i64, high.clamp(least, most) as i64);
        number
    }

    fn compute(&mut self, op: Arith, left: Val, right: Val, bounds: Bounds) -> Val {
        let word = self.emit(Op::Arith(op), Rep::Raw, &[left, right]);
        self.narrow(word, bounds)
    }

    fn multiply(&mut self, left: Val, right: Val) -> Val {
        let ((a, b), (c, d)) = (self.bounds(left), self.bounds(right));
        let corners = [a * c, a * d, b * c, b * d];
        let bounds =
            corners.iter().fold((corners[0], corners[0]), |(low, high), &corner| (low.min(corner), high.max(corner)));
        if bounds.0 < i64::MIN.into() || bounds.1 > i64::MAX.into() {
            let overflows = self.emit(Op::MulOverflows, Rep::Bool, &[left, right]);
            let fits = self.not(overflows);
            self.check(fits, "overflow");
        }
        self.compute(Arith::Mul, left, right, bounds)
    }

    /// Takes the divisor to be positive.
    fn divide(&mut self, left: Val, right: Val, wants_remainder: bool) -> Val {
        let is_positive = self.compare_with(Cond::Gt, right, 0);
        self.check(is_positive, "division");
        let ((a, b), (c, d)) = (self.bounds(left), self.bounds(right));
        let (c, d) = (c.max(1), d.max(1));
        let bounds = match wants_remainder {
            true if a == b && c == d => (a.rem_euclid(c), a.rem_euclid(c)),
            true => (0, d - 1),
            false => (a.div_euclid(c).min(a.div_euclid(d)), b.div_euclid(c).max(b.div_euclid(d))),
        };
        if c == d && (c as u64).is_power_of_two() {
            let (op, operand) =
                if wants_remainder { (Arith::And, c as i64 - 1) } else { (Arith::Shr, c.ilog2().into()) };
            let operand = self.int(operand);
            return self.compute(op, left, operand, bounds);
        }
        if a >= 0 {
            return self.compute(if wants_remainder { Arith::Rem } else { Arith::Div }, left, right, bounds);
        }
        if wants_remainder {
            let remainder = self.emit(Op::Arith(Arith::Rem), Rep::Raw, &[left, right]);
            let sign = self.arith_with(Arith::Shr, remainder, 63);
            let correction = self.emit(Op::Arith(Arith::And), Rep::Raw, &[sign, right]);
            return self.compute(Arith::Add, remainder, correction, bounds);
        }
        // The floor of a negative number's quotient is the complement of its complement's.
        let sign = self.arith_with(Arith::Shr, left, 63);
        let magnitude = self.emit(Op::Arith(Arith::Xor), Rep::Raw, &[left, sign]);
        let quotient = self.emit(Op::Arith(Arith::Div), Rep::Raw, &[magnitude, right]);
        self.compute(Arith::Xor, quotient, sign, bounds)
    }

    pub(super) fn integers(&mut self, op: Operator, left: Val, right: Val) -> Option<Val> {
        if let Some(cond) = comparison(op) {
            return Some(self.compare(cond, left, right));
        }
        let ((a, b), (c, d)) = (self.bounds(left), self.bounds(right));
        let any = (Value::FIXNUM_MIN.into(), Value::FIXNUM_MAX.into());
        let bitwise = if a >= 0 && c >= 0 { (0, (b.max(d) as u128 + 1).next_power_of_two() as i128 - 1) } else { any };
        Some(match op {
            Operator::Add => self.compute(Arith::Add, left, right, (a + c, b + d)),
            Operator::Sub => self.compute(Arith::Sub, left, right, (a - d, b - c)),
            Operator::Mul => self.multiply(left, right),
            Operator::Div | Operator::Mod => self.divide(left, right, op == Operator::Mod),
            Operator::And => {
                let limit = [(a, b), (c, d)].into_iter().filter(|&(low, _)| low >= 0).map(|(_, high)| high).min();
                self.compute(Arith::And, left, right, limit.map_or(any, |limit| (0, limit)))
            }
            Operator::Or => self.compute(Arith::Or, left, right, bitwise),
            Operator::Xor => self.compute(Arith::Xor, left, right, bitwise),
            Operator::Shl | Operator::Shr => {
                let is_modest = self.compare_with(Cond::Below, right, 62);
                self.check(is_modest, "shift");
                let (least, most) = (c.clamp(0, 61), d.clamp(0, 61));
                if op == Operator::Shr {
                    return Some(self.compute(
                        Arith::Shr,
                        left,
                        right,
                        ((a >> least).min(a >> most), (b >> least).max(b >> most)),
                    ));
                }
                let one = self.int(1);
                let factor = self.compute(Arith::Shl, one, right, (1 << least, 1 << most));
                self.multiply(left, factor)
            }
            Operator::Cmp => {
                let [above, below] = [Cond::Gt, Cond::Lt].map(|cond| self.compare(cond, left, right));
                let [above, below] = [above, below].map(|flag| self.cast(flag, Rep::Raw));
                self.compute(Arith::Sub, above, below, (-1, 1))
            }
            _ => return None,
        })
    }

    /// `exactly` checks that an integer loses nothing on the way.
    pub(super) fn as_float(&mut self, val: Val, key: ClassKey, exactly: bool) -> Val {
        let number = self.unboxed(val, key);
        if key == ClassKey::FLONUM {
            return number;
        }
        for (cond, limit) in [(Cond::Le, 1i64 << 53), (Cond::Ge, -1 << 53)].into_iter().filter(|_| exactly) {
            let is_exact = self.compare_with(cond, number, limit as u64);
            self.check(is_exact, "overflow");
        }
        match self.bits(number) {
            Some(bits) => self.constant((bits as i64 as f64).to_bits(), Rep::Float),
            None => self.emit(Op::Unary(Unary::IntToFloat), Rep::Float, &[number]),
        }
    }

    pub(super) fn operate(
        &mut self,
        op: Operator,
        (left, left_key): (Val, ClassKey),
        (right, right_key): (Val, ClassKey),
    ) -> Option<Val> {
        if left_key == ClassKey::FIXNUM && right_key == ClassKey::FIXNUM {
            let (left, right) = (self.unboxed(left, left_key), self.unboxed(right, right_key));
            return self.integers(op, left, right);
        }
        let (op, rep) = match (op, comparison(op)) {
            (_, Some(cond)) => (Op::Compare(cond), Rep::Bool),
            (Operator::Add, _) => (Op::Arith(Arith::Add), Rep::Float),
            (Operator::Sub, _) => (Op::Arith(Arith::Sub), Rep::Float),
            (Operator::Mul, _) => (Op::Arith(Arith::Mul), Rep::Float),
            (Operator::Div, _) => (Op::Arith(Arith::Div), Rep::Float),
            _ => return None,
        };
        let inputs = [(left, left_key), (right, right_key)].map(|(val, key)| self.as_float(val, key, rep == Rep::Bool));
        Some(self.emit(op, rep, &inputs))
    }

    /// A binary operator of Integer or Float, on the kinds of argument that the site has met.
    pub(super) fn arithmetic(&mut self, site: Site<'a>, call: &Call, op: Operator, slow: Generic<'_, 'a>) -> Val {
        let (Some(key @ (ClassKey::FIXNUM | ClassKey::FLONUM)), &[right]) =
            (self.fact(call.receiver).key, &call.args[..])
        else {
            return slow(self);
        };
        let seen = site.cache.seen.get();
        let met = match self.fact(right).kind {
            Some(kind) => [kind == Kind::Fixnum, kind == Kind::Flonum],
            None if seen & !CallSite::MEGAMORPHIC == 0 => [key == ClassKey::FIXNUM, key == ClassKey::FLONUM],
            None if key == ClassKey::FIXNUM => [seen & CallSite::INTEGERS != 0, seen & CallSite::INTEGER_LEFT != 0],
            None => [seen & CallSite::INTEGER_RIGHT != 0, seen & CallSite::FLOAT_RIGHT != 0],
        };
        // A link means that the interpreter could not always answer on the spot.
        let cautious = self.failures() > 0 || (call.link.is_some() && seen != 0);
        let with = |this: &mut Self, right_key| this.operate(op, (call.receiver, key), (right, right_key));
        let floats = |this: &mut Self| {
            if met[1] { this.attempt(cautious, |this| with(this, ClassKey::FLONUM), slow) } else { slow(this) }
        };
        if met[0] {
            self.attempt(cautious || met[1], |this| with(this, ClassKey::FIXNUM), floats)
        } else {
            floats(self)
        }
    }

    /// The built-in `!=` of two numbers.
    pub(super) fn inequality(&mut self, site: Site<'a>, call: &Call, class: Module, method: Method) -> Option<Val> {
        let is_number = matches!(self.fact(call.receiver).kind, Some(Kind::Fixnum | Kind::Flonum));
        (is_number
            && method.is_builtin()
            && method.name == self.vm.symbol("!=")
            && site.cache.name() == method.name
            && call.keywords.is_empty())
        .then_some(())?;
        self.find_method(class, self.vm.symbol("=="))
            .filter(|equality| equality.intrinsic() == Intrinsic::Arithmetic)?;
        let slow = |this: &mut Self| {
            this.call_code(method.code().expect("the method is core Ruby"), call, None, true)
                .expect("it takes one argument")
        };
        (call.args.len() == 1).then(|| self.arithmetic(site, call, Operator::Ne, &slow))
    }

    pub(super) fn unary(&mut self, name: &str, val: Val) -> Option<Val> {
        match self.fact(val).key? {
            ClassKey::FIXNUM => self.integer_unary(name, val),
            ClassKey::FLONUM => self.float_unary(name, val),
            _ => None,
        }
    }

    fn integer_unary(&mut self, name: &str, val: Val) -> Option<Val> {
        let (number, [zero, one, minus_one]) =
            (self.unboxed(val, ClassKey::FIXNUM), [0, 1, -1].map(|number| self.int(number)));
        match name {
            "-@" => self.integers(Operator::Sub, zero, number),
            "~" => self.integers(Operator::Sub, minus_one, number),
            "succ" | "next" => self.integers(Operator::Add, number, one),
            "pred" => self.integers(Operator::Sub, number, one),
            "zero?" => self.integers(Operator::Eq, number, zero),
            "positive?" => self.integers(Operator::Gt, number, zero),
            "negative?" => self.integers(Operator::Lt, number, zero),
            "even?" | "odd?" => Some(self.masked_is(number, 1, (name == "odd?").into())),
            "to_i" | "to_int" | "floor" | "ceil" => Some(number),
            "to_f" => Some(self.as_float(number, ClassKey::FIXNUM, false)),
            "abs" | "magnitude" => {
                let (negated, is_negative) =
                    (self.integers(Operator::Sub, zero, number)?, self.compare(Cond::Lt, number, zero));
                let magnitude = self.select(is_negative, negated, number, Rep::Int);
                Some(self.narrow(magnitude, (0, self.bounds(number).1.max(self.bounds(negated).1))))
            }
            _ => None,
        }
    }

    fn float_unary(&mut self, name: &str, val: Val) -> Option<Val> {
        let (number, zero) = (self.unboxed(val, ClassKey::FLONUM), self.constant(0, Rep::Float));
        let rounded = match name {
            "-@" => return Some(self.emit(Op::Unary(Unary::Negate), Rep::Float, &[number])),
            "abs" | "magnitude" => return Some(self.emit(Op::Unary(Unary::Abs), Rep::Float, &[number])),
            "zero?" => return Some(self.compare(Cond::Eq, number, zero)),
            "positive?" => return Some(self.compare(Cond::Gt, number, zero)),
            "negative?" => return Some(self.compare(Cond::Lt, number, zero)),
            "to_f" => return Some(number),
            "to_i" | "to_int" => number,
            "floor" => self.emit(Op::Unary(Unary::Floor), Rep::Float, &[number]),
            "ceil" => self.emit(Op::Unary(Unary::Ceil), Rep::Float, &[number]),
            _ => return None,
        };
        let (size, limit) =
            (self.emit(Op::Unary(Unary::Abs), Rep::Float, &[rounded]), self.constant(4e18f64.to_bits(), Rep::Float));
        let fits = self.compare(Cond::Lt, size, limit);
        self.check(fits, "overflow");
        Some(self.emit(Op::Unary(Unary::FloatToInt), Rep::Int, &[rounded]))
    }

    pub(super) fn apply_real(&mut self, function: &'static fn(f64) -> f64, val: Val) -> Val {
        let key = if self.fact(val).kind == Some(Kind::Fixnum) { ClassKey::FIXNUM } else { ClassKey::FLONUM };
        let number = self.as_float(val, key, false);
        let args = [self.address(function), self.cast(number, Rep::Raw)];
        let bits = self.call_leaf(helper!(apply_real), &args, Rep::Raw);
        self.cast(bits, Rep::Float)
    }

    pub(super) fn square_root(&mut self, val: Val) -> Val {
        let key = if self.fact(val).kind == Some(Kind::Fixnum) { ClassKey::FIXNUM } else { ClassKey::FLONUM };
        let (number, zero) = (self.as_float(val, key, true), self.constant(0, Rep::Float));
        let is_real = self.compare(Cond::Ge, number, zero);
        self.check(is_real, "domain");
        let magnitude = self.emit(Op::Unary(Unary::Abs), Rep::Float, &[number]);
        self.emit(Op::Unary(Unary::Sqrt), Rep::Float, &[magnitude])
    }
}
