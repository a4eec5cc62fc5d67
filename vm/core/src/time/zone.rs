//! The zones that a Time can be in. The zone database is read only when a local time's fields are first asked for.

use super::calendar::{Civil, DAY};
use super::span::{BILLION, Span, exact};
use super::{TimeData, create};
use crate::system::environment_variable;
use jacinth_runtime::{Builtin, Extension, Module, Result, Str, Unwind, Value, Vm};
use jiff::Timestamp;
use jiff::tz::{TimeZone, TimeZoneOffsetInfo};
use std::cell::{Cell, OnceCell, RefCell};
use std::ffi::OsString;

/// One of the values that `TZ` has had.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Rules(u32);

#[derive(Clone, Copy)]
pub(super) enum Zone {
    Utc,
    Local(Rules),
    /// An offset in seconds, which is an Integer or a Rational.
    Fixed(Value),
    /// An object with `utc_to_local`, or only the name of one, and the offset that it has given.
    Named(Value, i32),
}

#[derive(Default)]
struct LocalZones {
    known: RefCell<Vec<(Option<OsString>, OnceCell<TimeZone>)>>,
    current: Cell<Option<Rules>>,
}

impl Extension for LocalZones {}

/// Call this when `TZ` changes.
pub(crate) fn forget_local_zone(vm: &Vm) {
    vm.extension::<LocalZones>().current.set(None);
}

impl Rules {
    #[inline]
    pub fn current(vm: &Vm) -> Rules {
        let zones = vm.extension::<LocalZones>();
        zones.current.get().unwrap_or_else(|| {
            let (name, mut known) = (environment_variable(vm, "TZ"), zones.known.borrow_mut());
            let index = known.iter().position(|known| known.0 == name).unwrap_or(known.len());
            if index == known.len() {
                known.push((name, OnceCell::new()));
            }
            zones.current.set(Some(Rules(index as u32)));
            Rules(index as u32)
        })
    }

    pub fn at<T>(self, vm: &Vm, seconds: i64, user: impl FnOnce(TimeZoneOffsetInfo<'_>) -> T) -> T {
        let known = vm.extension::<LocalZones>().known.borrow();
        let (name, zone) = &known[self.0 as usize];
        let zone = zone.get_or_init(|| {
            let read = |path: &str| TimeZone::tzif("Local", &std::fs::read(path).ok()?).ok();
            let zone = match name.as_ref().map(|name| name.to_string_lossy()) {
                Some(name) if name.trim_start_matches(':').starts_with('/') => read(name.trim_start_matches(':')),
                Some(name) => TimeZone::get(name.trim_start_matches(':')).or_else(|_| TimeZone::posix(&name)).ok(),
                None => read("/etc/localtime"),
            };
            zone.unwrap_or(TimeZone::UTC)
        });
        // The calendar repeats after 400 years, and so do a zone's last rules.
        let (cycle, last) = (146_097 * DAY, Timestamp::MAX.as_second());
        let seconds = if seconds > last { last - (last - seconds).rem_euclid(cycle) } else { seconds };
        user(zone.to_offset_info(Timestamp::from_second(seconds).unwrap_or(Timestamp::MIN)))
    }

    /// The offset of the wall-clock time `seconds`. One that occurs twice is the earlier, unless `is_later`.
    pub fn offset_of_wall_clock(self, vm: &Vm, seconds: i64, is_later: bool) -> i64 {
        let offset_at = |seconds| i64::from(self.at(vm, seconds, |info| info.offset().seconds()));
        let (before, after) = (offset_at(seconds - DAY), offset_at(seconds + DAY));
        let fits = |offset| offset_at(seconds - offset) == offset;
        if before != after && fits(after) && (is_later || !fits(before)) { after } else { before }
    }
}

fn out_of_range(vm: &Vm) -> Unwind {
    vm.argument_error("utc_offset out of range")
}

/// `+HH:MM` and its kin, or a military letter.
fn parse_offset(text: &[u8]) -> Option<i64> {
    let (sign, digits) = match *text {
        [letter] => {
            return Some((b"YXWVUTSRQPONZABCDEFGHIKLM".iter().position(|&known| known == letter)? as i64 - 12) * 3600);
        }
        [sign @ (b'+' | b'-'), h1, h2] => (sign, [h1, h2, b'0', b'0', b'0', b'0']),
        [sign @ (b'+' | b'-'), h1, h2, m1, m2] | [sign @ (b'+' | b'-'), h1, h2, b':', m1, m2] => {
            (sign, [h1, h2, m1, m2, b'0', b'0'])
        }
        [sign @ (b'+' | b'-'), h1, h2, m1, m2, s1, s2] | [sign @ (b'+' | b'-'), h1, h2, b':', m1, m2, b':', s1, s2] => {
            (sign, [h1, h2, m1, m2, s1, s2])
        }
        _ => return None,
    };
    let is_valid = digits.iter().all(u8::is_ascii_digit) && digits[2] < b'6' && digits[4] < b'6';
    let pair = |pair: &[u8]| i64::from(pair[0] - b'0') * 10 + i64::from(pair[1] - b'0');
    is_valid.then(|| {
        digits.chunks(2).fold(0, |total, digits| total * 60 + pair(digits)) * if sign == b'-' { -1 } else { 1 }
    })
}

impl Zone {
    /// What a zone argument of a method of `class` stands for. An object counts as a zone if it has `conversion`; its
    /// offset is still to be asked for.
    pub fn of(vm: &Vm, class: Module, given: Option<Value>, conversion: &'static str) -> Result<Zone> {
        let Some(given) = given.and_then(Value::non_nil) else { return Ok(Zone::Local(Rules::current(vm))) };
        let is_plain = given.as_integer().is_some() || given.as_str().is_some();
        if !is_plain && vm.responds_to(given, conversion, true)? {
            return Ok(Zone::Named(given, 0));
        }
        let offset = match if given.as_integer().is_some() { None } else { vm.try_str(given)? } {
            None => exact(vm, given)?,
            Some(text) if matches!(text.bytes(), b"UTC" | b"Z" | b"-00:00" | b"-0000" | b"-00") => {
                return Ok(Zone::Utc);
            }
            Some(text) => match parse_offset(text.bytes()).filter(|_| text.is_ascii()) {
                Some(offset) => vm.integer(offset),
                None => return Zone::find(vm, class, text),
            },
        };
        let span = Span::of(vm, offset, BILLION).map_err(|unwind| (vm.take_thrown(unwind), out_of_range(vm)).1)?;
        let is_valid = span.seconds < DAY && span.compare(Span::from_seconds(-DAY)).is_gt();
        if is_valid { span.to_number(vm).map(Zone::Fixed) } else { Err(out_of_range(vm)) }
    }

    fn find(vm: &Vm, class: Module, name: Str) -> Result<Zone> {
        let found = vm.try_call(class.into(), "find_timezone", &[name.into()])?.and_then(Value::non_nil);
        found.map(|zone| Zone::Named(zone, 0)).ok_or_else(|| {
            vm.argument_error(format!(
                r#""+HH:MM", "-HH:MM", "UTC" or "A".."I","K".."Z" expected for utc_offset: {}"#,
                name.text()
            ))
        })
    }

    /// The same zone, with its offset for the instant `seconds`.
    #[inline]
    pub fn at(self, vm: &Vm, seconds: i64) -> Result<Zone> {
        match self {
            Zone::Named(object, offset) if object.as_str().is_some() => Ok(Zone::Fixed(offset.into())),
            Zone::Named(object, _) => Ok(Zone::Named(
                object,
                difference(vm, wall_clock(vm, ask(vm, object, "utc_to_local", seconds)?)?, seconds)?,
            )),
            _ => Ok(self),
        }
    }
}

/// Calls a zone object with a Time in UTC.
pub(super) fn ask(vm: &Vm, zone: Value, method: &'static str, seconds: i64) -> Result<Value> {
    vm.call(zone, method, &[create(vm, vm.class(Builtin::Time), Span::from_seconds(seconds), Zone::Utc).into()])
}

pub(super) fn difference(vm: &Vm, wall_clock: i64, instant: i64) -> Result<i32> {
    Some(wall_clock.saturating_sub(instant))
        .filter(|offset| offset.unsigned_abs() < DAY as u64)
        .map(|offset| offset as i32)
        .ok_or_else(|| out_of_range(vm))
}

/// The fields of a zone object's answer, as though they were UTC.
fn wall_clock(vm: &Vm, answer: Value) -> Result<i64> {
    if let Some(time) = answer.as_data::<TimeData>() {
        return Ok(time.wall_clock(vm)?.seconds);
    } else if answer.as_integer().is_some() {
        return vm.coerce(answer);
    }
    let field = |name| crate::system::to_int(vm, vm.call(answer, name, &[])?).map(i64::from);
    let days = Civil { year: field("year")?, month: field("mon")?, day: field("mday")? }.to_days();
    Ok(days * DAY + field("hour")? * 3600 + field("min")? * 60 + field("sec")?)
}
