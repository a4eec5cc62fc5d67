//! The native core of Time: an instant in nanoseconds with a zone, and its calendar fields.
//!
//! The zone database is read only when a local time's fields are first asked for.

use super::env::variable;
use crate::numeric::digits::ascii;
use jacinth_runtime::{
    Allocator, Builtin, Data, Extension, Integer, Module, Result, Str, Trace, Tracer, Value, Vm, ruby_class,
};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use num_traits::ToPrimitive;
use std::cell::{Cell, RefCell};
use std::cmp::Ordering;
use std::ffi::OsString;
use std::time::{SystemTime, UNIX_EPOCH};

const BILLION: i128 = 1_000_000_000;
const DAY: i64 = 86_400;
/// The calendar repeats after 400 years.
const ERA_DAYS: i64 = 146_097;
/// From 0000-03-01, where an era starts, to 1970-01-01.
const EPOCH_DAYS: i64 = 719_468;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Zone {
    Utc,
    Fixed(i32),
    /// With its offset and whether that is daylight saving time, once they are known.
    Local(Option<(i32, bool)>),
}

pub(super) struct TimeData {
    nanoseconds: Cell<i128>,
    pub zone: Cell<Zone>,
}

pub(super) type Time = Data<TimeData>;

impl Trace for TimeData {
    const NAME: &'static str = "Time";
    const MUTABLE: bool = false;

    fn trace(&self, _: &mut Tracer<'_>) {}
}

/// The local zone, with the value of `TZ` that it stands for.
#[derive(Default)]
struct LocalZone(RefCell<Option<(Option<OsString>, TimeZone)>>);

impl Extension for LocalZone {}

fn with_local_info<T>(vm: &Vm, seconds: i64, user: impl FnOnce(jiff::tz::TimeZoneOffsetInfo<'_>) -> T) -> T {
    let (name, mut known) = (variable(vm, "TZ"), vm.extension::<LocalZone>().0.borrow_mut());
    known.take_if(|known| known.0 != name);
    let (_, zone) = known.get_or_insert_with(|| {
        let zone = match name.as_ref().map(|name| name.to_string_lossy()) {
            Some(name) => TimeZone::get(name.trim_start_matches(':')).or_else(|_| TimeZone::posix(&name)).ok(),
            None => std::fs::read("/etc/localtime").ok().and_then(|rules| TimeZone::tzif("Local", &rules).ok()),
        };
        (name, zone.unwrap_or(TimeZone::UTC))
    });
    user(zone.to_offset_info(Timestamp::from_second(seconds).unwrap_or(if seconds < 0 {
        Timestamp::MIN
    } else {
        Timestamp::MAX
    })))
}

/// Days since 1970-01-01. Years start in March here, which puts the leap day last.
pub(super) fn days_from_date(year: i64, month: i64, day: i64) -> i64 {
    let year = year - i64::from(month < 3);
    let (era, year) = (year.div_euclid(400), year.rem_euclid(400));
    era * ERA_DAYS + year * 365 + year / 4 - year / 100 + (153 * ((month + 9) % 12) + 2) / 5 + day - 1 - EPOCH_DAYS
}

/// A time as a wall clock shows it.
pub(super) struct Fields {
    pub year: i64,
    pub month: i64,
    pub day: i64,
    /// From one.
    pub year_day: i64,
    /// Sunday is zero.
    pub week_day: i64,
    pub day_second: i64,
}

impl TimeData {
    pub fn seconds(&self) -> i64 {
        self.nanoseconds.get().div_euclid(BILLION) as i64
    }

    pub fn subsecond(&self) -> i64 {
        self.nanoseconds.get().rem_euclid(BILLION) as i64
    }

    /// The offset from UTC, and whether it is daylight saving time.
    pub fn offset(&self, vm: &Vm) -> (i32, bool) {
        match self.zone.get() {
            Zone::Utc => (0, false),
            Zone::Fixed(offset) => (offset, false),
            Zone::Local(known) => {
                let found = known.unwrap_or_else(|| {
                    with_local_info(vm, self.seconds(), |info| (info.offset().seconds(), info.dst().is_dst()))
                });
                self.zone.set(Zone::Local(Some(found)));
                found
            }
        }
    }

    pub fn zone_name(&self, vm: &Vm) -> Option<String> {
        match self.zone.get() {
            Zone::Utc => Some("UTC".into()),
            Zone::Fixed(_) => None,
            Zone::Local(_) => Some(with_local_info(vm, self.seconds(), |info| info.abbreviation().into())),
        }
    }

    pub fn fields(&self, vm: &Vm) -> Fields {
        let seconds = self.seconds() + i64::from(self.offset(vm).0);
        let days = seconds.div_euclid(DAY);
        let guess = 1970 + (days * 400).div_euclid(ERA_DAYS);
        let year = (guess - 1..=guess + 1).rfind(|&year| days_from_date(year, 1, 1) <= days).unwrap_or(guess);
        let year_day = days - days_from_date(year, 1, 1) + 1;
        let month =
            (1..=(year_day / 29 + 1).min(12)).rfind(|&month| days_from_date(year, month, 1) <= days).unwrap_or(1);
        let day = days - days_from_date(year, month, 1) + 1;
        Fields { year, month, day, year_day, week_day: (days + 4).rem_euclid(7), day_second: seconds.rem_euclid(DAY) }
    }
}

pub(super) fn define(vm: &Vm) {
    vm.class(Builtin::Time)
        .set_allocator(Allocator::Native(|vm, class| Ok(create(vm, class, 0, Zone::Local(None)).into())));
    Methods::define(vm);
    Primitives::define(vm);
}

fn create(vm: &Vm, class: Module, nanoseconds: i128, zone: Zone) -> Time {
    Data::new(vm, class, TimeData { nanoseconds: nanoseconds.into(), zone: zone.into() })
}

/// A local Time.
pub fn time_from_nanoseconds(vm: &Vm, nanoseconds: i128) -> Value {
    create(vm, vm.class(Builtin::Time), nanoseconds, Zone::Local(None)).into()
}

/// `None` for anything but a Time.
pub fn time_to_nanoseconds(time: Value) -> Option<i128> {
    time.as_data::<TimeData>().map(|time| time.nanoseconds.get())
}

fn integer(vm: &Vm, number: i128) -> Value {
    i64::try_from(number).map_or_else(|_| vm.wide_integer(number), |number| vm.integer(number))
}

#[ruby_class("Time")]
impl Methods {
    #[method(alias = "tv_sec")]
    fn to_i(this: Time) -> i64 {
        this.seconds()
    }

    #[method]
    fn to_f(this: Time) -> f64 {
        this.seconds() as f64 + this.subsecond() as f64 / 1e9
    }

    #[method(alias = "tv_nsec")]
    fn nsec(this: Time) -> i64 {
        this.subsecond()
    }

    #[method]
    fn year(vm: &Vm, this: Time) -> i64 {
        this.fields(vm).year
    }

    #[method(alias = "mon")]
    fn month(vm: &Vm, this: Time) -> i64 {
        this.fields(vm).month
    }

    #[method(alias = "mday")]
    fn day(vm: &Vm, this: Time) -> i64 {
        this.fields(vm).day
    }

    #[method]
    fn yday(vm: &Vm, this: Time) -> i64 {
        this.fields(vm).year_day
    }

    #[method]
    fn wday(vm: &Vm, this: Time) -> i64 {
        this.fields(vm).week_day
    }

    #[method]
    fn hour(vm: &Vm, this: Time) -> i64 {
        this.fields(vm).day_second / 3600
    }

    #[method]
    fn min(vm: &Vm, this: Time) -> i64 {
        this.fields(vm).day_second / 60 % 60
    }

    #[method]
    fn sec(vm: &Vm, this: Time) -> i64 {
        this.fields(vm).day_second % 60
    }

    #[method(alias = "gmt_offset", alias = "gmtoff")]
    fn utc_offset(vm: &Vm, this: Time) -> i32 {
        this.offset(vm).0
    }

    #[method("dst?", alias = "isdst")]
    fn is_dst(vm: &Vm, this: Time) -> bool {
        this.offset(vm).1
    }

    #[method("utc?", alias = "gmt?")]
    fn is_utc(this: Time) -> bool {
        this.zone.get() == Zone::Utc
    }

    #[method]
    fn zone(vm: &Vm, this: Time) -> Option<Str> {
        this.zone_name(vm).map(|name| ascii(vm, &name))
    }

    #[method("<=>")]
    fn compare(this: Time, other: Value) -> Option<Ordering> {
        time_to_nanoseconds(other).map(|other| this.nanoseconds.get().cmp(&other))
    }

    #[method("eql?")]
    fn is_eql(this: Time, other: Value) -> bool {
        time_to_nanoseconds(other) == Some(this.nanoseconds.get())
    }

    #[method]
    fn hash(vm: &Vm, this: Time) -> u64 {
        vm.hash_word(this.nanoseconds.get() as u64) >> 2
    }

    #[method]
    fn strftime(vm: &Vm, this: Time, template: Str) -> Result<Str> {
        super::strftime::format(vm, &this, template)
    }
}

/// Core Ruby spells a zone as nil for the local one, `true` for UTC, or an offset.
#[ruby_class("Primitive")]
impl Primitives {
    #[method(hidden)]
    fn clock_nanoseconds(vm: &Vm) -> Value {
        integer(vm, SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as i128))
    }

    #[method(hidden)]
    fn time_set(vm: &Vm, time: Time, nanoseconds: Integer, zone: Value) -> Result<Time> {
        let nanoseconds = nanoseconds.to_i64().map(i128::from).or_else(|| nanoseconds.to_big().to_i128());
        let nanoseconds = nanoseconds.filter(|nanoseconds| nanoseconds.unsigned_abs() >> 86 == 0);
        time.nanoseconds.set(nanoseconds.ok_or_else(|| vm.range_error("out of Time range"))?);
        time.zone
            .set(zone.as_fixnum().map_or(if zone.is_nil() { Zone::Local(None) } else { Zone::Utc }, |offset| {
                Zone::Fixed(offset as i32)
            }));
        Ok(time)
    }

    #[method(hidden)]
    fn time_nanoseconds(vm: &Vm, time: Time) -> Value {
        integer(vm, time.nanoseconds.get())
    }

    #[method(hidden)]
    fn time_zone(time: Time) -> Value {
        match time.zone.get() {
            Zone::Utc => Value::TRUE,
            Zone::Fixed(offset) => offset.into(),
            Zone::Local(_) => Value::NIL,
        }
    }

    #[method(hidden)]
    fn days_from_date(vm: &Vm, year: i64, month: i64, day: i64) -> Result<i64> {
        if year.unsigned_abs() >> 31 == 0 {
            Ok(days_from_date(year, month, day))
        } else {
            Err(vm.range_error("out of Time range"))
        }
    }

    /// The offset of the local wall-clock time `seconds`. One that occurs twice is the earlier, unless `later`.
    #[method(hidden)]
    fn local_offset(vm: &Vm, seconds: i64, later: bool) -> i64 {
        let offset_at = |seconds| i64::from(with_local_info(vm, seconds, |info| info.offset().seconds()));
        let (before, after) = (offset_at(seconds - DAY), offset_at(seconds + DAY));
        let fits = |offset| offset_at(seconds - offset) == offset;
        if fits(after) && (later || !fits(before)) { after } else { before }
    }
}
