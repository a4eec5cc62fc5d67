//! JDK methods that are pure functions with exactly specified results, which compiled code computes without crossing.

use crate::protocol::STATIC;
use crate::types::Signature;

type Function = extern "C" fn(u64, u64) -> u64;

/// A Java primitive in one of the port's words.
trait InWord {
    fn read(word: u64) -> Self;
    fn word(self) -> u64;
}

macro_rules! in_word {
    ($($kind:ty: |$word:ident| $read:expr, |$this:ident| $write:expr;)*) => {$(
        impl InWord for $kind {
            fn read($word: u64) -> $kind {
                $read
            }

            fn word(self) -> u64 {
                let $this = self;
                $write
            }
        }
    )*};
}

in_word! {
    i32: |word| word as i32, |this| i64::from(this) as u64;
    i64: |word| word as i64, |this| this as u64;
    u32: |word| word as u32, |this| this.into();
    f64: |word| f64::from_bits(word), |this| this.to_bits();
    bool: |word| word != 0, |this| this.into();
}

macro_rules! table {
    ($name:expr; $($($names:literal)|+ => |$a:ident: $first:ty $(, $b:ident: $second:ty)?| $body:expr,)*) => {
        match $name {
            $($($names)|+ => {
                extern "C" fn function(first: u64, _second: u64) -> u64 {
                    let $a = <$first>::read(first);
                    $(let $b = <$second>::read(_second);)?
                    InWord::word($body)
                }
                Some(function as Function)
            })*
            _ => None,
        }
    };
}

/// The greater or lesser of two, where NaN wins and negative zero is less than zero.
fn extreme(a: f64, b: f64, greater: bool) -> f64 {
    if a.is_nan() || !b.is_nan() && a.total_cmp(&b).is_gt() == greater { a } else { b }
}

pub fn find(signature: &Signature) -> Option<Function> {
    let class = signature.owner.name.strip_prefix("java.lang.").filter(|_| signature.flags & STATIC != 0)?;
    let class = if class == "StrictMath" { "Math" } else { class };
    table! { format!("{class}.{}", signature.display()).as_str();
        "Math.abs(int)" => |a: i32| a.wrapping_abs(),
        "Math.abs(long)" => |a: i64| a.wrapping_abs(),
        "Math.abs(double)" => |a: f64| a.abs(),
        "Math.max(int, int)" | "Math.max(long, long)" => |a: i64, b: i64| a.max(b),
        "Integer.max(int, int)" | "Long.max(long, long)" => |a: i64, b: i64| a.max(b),
        "Math.min(int, int)" | "Math.min(long, long)" => |a: i64, b: i64| a.min(b),
        "Integer.min(int, int)" | "Long.min(long, long)" => |a: i64, b: i64| a.min(b),
        "Math.max(double, double)" | "Double.max(double, double)" => |a: f64, b: f64| extreme(a, b, true),
        "Math.min(double, double)" | "Double.min(double, double)" => |a: f64, b: f64| extreme(a, b, false),
        "Math.sqrt(double)" => |a: f64| a.sqrt(),
        "Math.floor(double)" => |a: f64| a.floor(),
        "Math.ceil(double)" => |a: f64| a.ceil(),
        "Math.rint(double)" => |a: f64| a.round_ties_even(),
        "Math.copySign(double, double)" => |a: f64, b: f64| a.copysign(b),
        "Math.multiplyHigh(long, long)" => |a: i64, b: i64| ((i128::from(a) * i128::from(b)) >> 64) as i64,
        "Double.isNaN(double)" => |a: f64| a.is_nan(),
        "Double.isInfinite(double)" => |a: f64| a.is_infinite(),
        "Double.isFinite(double)" => |a: f64| a.is_finite(),
        "Double.doubleToRawLongBits(double)" | "Double.longBitsToDouble(long)" => |a: i64| a,
        "Integer.compare(int, int)" | "Long.compare(long, long)" => |a: i64, b: i64| a.cmp(&b) as i32,
        "Integer.signum(int)" | "Long.signum(long)" => |a: i64| a.signum(),
        "Integer.sum(int, int)" => |a: i32, b: i32| a.wrapping_add(b),
        "Long.sum(long, long)" => |a: i64, b: i64| a.wrapping_add(b),
        "Integer.bitCount(int)" => |a: i32| a.count_ones(),
        "Long.bitCount(long)" => |a: i64| a.count_ones(),
        "Integer.numberOfLeadingZeros(int)" => |a: i32| a.leading_zeros(),
        "Long.numberOfLeadingZeros(long)" => |a: i64| a.leading_zeros(),
        "Integer.numberOfTrailingZeros(int)" => |a: i32| a.trailing_zeros(),
        "Long.numberOfTrailingZeros(long)" => |a: i64| a.trailing_zeros(),
        "Integer.lowestOneBit(int)" | "Long.lowestOneBit(long)" => |a: i64| a.isolate_lowest_one(),
        "Integer.highestOneBit(int)" => |a: i32| a.isolate_highest_one(),
        "Long.highestOneBit(long)" => |a: i64| a.isolate_highest_one(),
        "Integer.rotateLeft(int, int)" => |a: i32, b: u32| a.rotate_left(b),
        "Long.rotateLeft(long, int)" => |a: i64, b: u32| a.rotate_left(b),
        "Integer.rotateRight(int, int)" => |a: i32, b: u32| a.rotate_right(b),
        "Long.rotateRight(long, int)" => |a: i64, b: u32| a.rotate_right(b),
        "Integer.reverse(int)" => |a: i32| a.reverse_bits(),
        "Long.reverse(long)" => |a: i64| a.reverse_bits(),
        "Integer.reverseBytes(int)" => |a: i32| a.swap_bytes(),
        "Long.reverseBytes(long)" => |a: i64| a.swap_bytes(),
        "Integer.toUnsignedLong(int)" => |a: u32| a,
    }
}
