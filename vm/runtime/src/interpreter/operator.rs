//! Operators that the interpreter answers without a call.

use crate::bytecode::Operator;
use crate::{CallSite, ClassKey, Code, Lookup, Result, Value, Vm};

/// Integer division as Ruby rounds it; `None` for a zero divisor.
#[inline]
pub fn floor_div(left: i64, right: i64) -> Option<i64> {
    Some(left.checked_div(right)? - i64::from(left % right != 0 && (left ^ right) < 0))
}

/// The remainder with the divisor's sign; `None` for a zero divisor.
#[inline]
pub fn floor_mod(left: i64, right: i64) -> Option<i64> {
    left.checked_rem(right).map(|rest| if rest != 0 && (rest ^ right) < 0 { rest + right } else { rest })
}

#[inline(always)]
fn integers(op: Operator, left: i64, right: i64) -> Option<Value> {
    let shift = u32::try_from(right).ok().filter(|&shift| shift < 63);
    Value::fixnum(match op {
        Operator::Add => left + right,
        Operator::Sub => left - right,
        Operator::Mul => left.checked_mul(right)?,
        Operator::Div => floor_div(left, right)?,
        Operator::Mod => floor_mod(left, right)?,
        Operator::And => left & right,
        Operator::Or => left | right,
        Operator::Xor => left ^ right,
        Operator::Shl => i64::try_from(i128::from(left) << shift?).ok()?,
        Operator::Shr => left >> shift?,
        Operator::Cmp => left.cmp(&right) as i64,
        Operator::Lt => return Some((left < right).into()),
        Operator::Le => return Some((left <= right).into()),
        Operator::Gt => return Some((left > right).into()),
        Operator::Ge => return Some((left >= right).into()),
        Operator::Eq | Operator::CaseEq => return Some((left == right).into()),
        Operator::Ne => return Some((left != right).into()),
        Operator::Index => return None,
    })
}

#[inline(never)]
fn floats(vm: &Vm, site: &CallSite, op: Operator, lhs: Value, rhs: Value) -> Option<Value> {
    // Larger integers do not convert exactly, which matters to comparisons.
    let exact =
        |value: Value| value.as_fixnum().filter(|number| number.unsigned_abs() <= 1 << 53).map(|number| number as f64);
    let side = |value: Value, float, integer| {
        value.as_float().map(|number| (number, float)).or_else(|| Some((exact(value)?, integer)))
    };
    let (left, left_kind) = side(lhs, CallSite::FLOAT_LEFT, CallSite::INTEGER_LEFT)?;
    let (right, right_kind) = side(rhs, CallSite::FLOAT_RIGHT, CallSite::INTEGER_RIGHT)?;
    let result = match op {
        Operator::Add => vm.float(left + right),
        Operator::Sub => vm.float(left - right),
        Operator::Mul => vm.float(left * right),
        Operator::Div => vm.float(left / right),
        Operator::Lt => (left < right).into(),
        Operator::Le => (left <= right).into(),
        Operator::Gt => (left > right).into(),
        Operator::Ge => (left >= right).into(),
        Operator::Eq | Operator::CaseEq => (left == right).into(),
        Operator::Ne => (left != right).into(),
        _ => return None,
    };
    site.note(left_kind | right_kind);
    Some(result)
}

/// `None` where the method must be called.
#[inline(always)]
pub(super) fn answer(vm: &Vm, site: &CallSite, op: Operator, lhs: Value, rhs: Value) -> Option<Value> {
    if !vm.is_intact(op) {
        return None;
    }
    match (lhs.as_fixnum(), rhs.as_fixnum()) {
        (Some(left), Some(right)) => integers(op, left, right).inspect(|_| site.note(CallSite::INTEGERS)),
        (_, Some(index)) if op == Operator::Index && lhs.class_key() == ClassKey::ARRAY => {
            site.note(CallSite::ARRAY_INDEX);
            lhs.as_array().map(|array| array.at(index))
        }
        _ if lhs.is_heap() && lhs.as_float().is_none() => None,
        _ => floats(vm, site, op, lhs, rhs),
    }
}

impl CallSite {
    #[inline(never)]
    pub(super) fn call_operator(&self, vm: &Vm, code: Code, this: Value, lhs: Value, rhs: Value) -> Result<Value> {
        self.call(vm, (code, this, Lookup::Ordinary), lhs, &[rhs], None)
    }
}
