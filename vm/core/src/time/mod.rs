//! Time: an exact instant with a zone, and its calendar fields.

pub(crate) mod calendar;
mod creation;
pub(crate) mod span;
pub(crate) mod storage;
pub(crate) mod strftime;
mod zone;

use crate::numeric::digits::ascii;
use calendar::{Civil, DAY};
use jacinth_runtime::{
    Allocator, Builtin, Data, FromValue, Module, Nilable, Result, Str, Trace, Tracer, Value, Vm, ruby_class,
};
use span::{BILLION, Span};
use std::cell::Cell;
use std::cmp::Ordering;
use strftime::Moment;
pub(crate) use zone::forget_local_zone;
use zone::{Rules, Zone};

#[derive(Default)]
pub(crate) struct TimeData {
    /// Since 1970.
    instant: Cell<Span>,
    /// `None` until it is initialized.
    zone: Cell<Option<Zone>>,
    /// The offset of a local time, once it is known.
    local_offset: Cell<Option<i32>>,
}

impl Trace for TimeData {
    const NAME: &'static str = "Time";
    const MUTABLE: bool = false;

    fn trace(&self, tracer: &mut Tracer<'_>) {
        tracer.mark(self.instant.get().excess);
        if let Some(Zone::Fixed(held) | Zone::Named(held, _)) = self.zone.get() {
            tracer.mark(held);
        }
    }
}

/// A Time that has been initialized.
#[derive(Clone, Copy)]
struct Time(Data<TimeData>);

impl FromValue for Time {
    #[inline]
    fn from_value(vm: &Vm, value: Value) -> Result<Time> {
        let data: Data<TimeData> = vm.coerce(value)?;
        data.zone
            .get()
            .map(|_| Time(data))
            .ok_or_else(|| vm.type_error(format!("uninitialized {}", vm.class_name_of(value))))
    }
}

impl std::ops::Deref for Time {
    type Target = TimeData;

    fn deref(&self) -> &TimeData {
        self.0.payload()
    }
}

pub(crate) fn define(vm: &Vm) {
    vm.class(Builtin::Time)
        .set_allocator(Allocator::Native(|vm, class| Ok(Data::new(vm, class, TimeData::default()).into())));
    Methods::define(vm);
    creation::Creation::define(vm);
    storage::Storage::define(vm);
    vm.class(Builtin::Time).singleton(vm).define_natives(vm, storage::Loading::METHODS);
}

#[inline]
fn create(vm: &Vm, class: Module, instant: Span, zone: Zone) -> Data<TimeData> {
    Data::new(vm, class, TimeData { instant: instant.into(), zone: Some(zone).into(), local_offset: None.into() })
}

fn assign(vm: &Vm, time: Data<TimeData>, instant: Span, zone: Zone) -> Data<TimeData> {
    time.instant.set(instant);
    time.zone.set(Some(zone));
    time.local_offset.set(None);
    time.barrier(vm);
    time
}

/// A local Time.
pub fn time_from_nanoseconds(vm: &Vm, total: i128) -> Value {
    let (seconds, nanoseconds) = (total.div_euclid(BILLION.into()) as i64, total.rem_euclid(BILLION.into()) as i64);
    let instant = Span { seconds, nanoseconds, excess: Value::NIL };
    create(vm, vm.class(Builtin::Time), instant, Zone::Local(Rules::current(vm))).into()
}

/// `None` for anything but a Time.
pub fn time_to_nanoseconds(time: Value) -> Option<i128> {
    time.as_data::<TimeData>().map(|time| time.instant.get().total_nanoseconds())
}

impl TimeData {
    #[inline]
    fn zone(&self) -> Zone {
        self.zone.get().unwrap_or(Zone::Utc)
    }

    /// In seconds, as an Integer or a Rational.
    #[inline]
    fn offset(&self, vm: &Vm) -> Value {
        match self.zone() {
            Zone::Utc => 0.into(),
            Zone::Fixed(offset) => offset,
            Zone::Named(_, offset) => offset.into(),
            Zone::Local(rules) => {
                let look_up = || rules.at(vm, self.instant.get().seconds, |info| info.offset().seconds());
                let offset = self.local_offset.get().unwrap_or_else(look_up);
                self.local_offset.set(Some(offset));
                offset.into()
            }
        }
    }

    /// The instant at which a clock in UTC shows what this one does.
    #[inline]
    fn wall_clock(&self, vm: &Vm) -> Result<Span> {
        let (instant, offset) = (self.instant.get(), self.offset(vm));
        match offset.as_fixnum() {
            Some(offset) => Ok(Span { seconds: instant.seconds + offset, ..instant }),
            None => instant.add(vm, Span::of(vm, offset, BILLION)?),
        }
    }

    #[inline]
    fn days(&self, vm: &Vm) -> Result<i64> {
        Ok(self.wall_clock(vm)?.seconds.div_euclid(DAY))
    }

    fn zone_value(&self, vm: &Vm) -> Value {
        match self.zone() {
            Zone::Utc => ascii(vm, "UTC").into(),
            Zone::Fixed(_) => Value::NIL,
            Zone::Named(object, _) => object.as_str().map_or(object, |name| name.dup(vm).into()),
            Zone::Local(rules) => {
                ascii(vm, &rules.at(vm, self.instant.get().seconds, |info| info.abbreviation().to_owned())).into()
            }
        }
    }

    fn abbreviation(&self, vm: &Vm) -> Result<Option<Str>> {
        let Some(zone) = self.zone_value(vm).non_nil() else { return Ok(None) };
        let utc =
            || create(vm, vm.class(Builtin::Time), Span::from_seconds(self.instant.get().seconds), Zone::Utc).into();
        let mut name = zone.as_str().map(Value::from);
        for (method, arguments) in [("abbr", &[utc()][..]), ("strftime", &[vm.value("%Z"), utc()]), ("name", &[])] {
            name = name.map_or_else(|| vm.try_call(zone, method, arguments), |name| Ok(Some(name)))?;
        }
        name.map(|name| vm.to_s(name)).transpose()
    }

    fn format(&self, vm: &Vm, template: &[u8]) -> Result<Vec<u8>> {
        let (clock, offset) = (self.wall_clock(vm)?, self.offset(vm));
        let days = clock.seconds.div_euclid(DAY);
        let moment = Moment {
            civil: Civil::from_days(days),
            days,
            day_second: clock.seconds.rem_euclid(DAY),
            instant: Span { seconds: self.instant.get().seconds, ..clock },
            offset: offset.as_fixnum().map_or_else(|| vm.coerce(vm.call(offset, "round", &[])?), Ok)?,
            is_utc: matches!(self.zone(), Zone::Utc),
            is_date: false,
            new_year: &|year| Civil::new_year(year).to_days(),
            zone_name: &|| self.abbreviation(vm),
        };
        moment.format(vm, template)
    }

    fn show(&self, vm: &Vm, template: &str) -> Result<Str> {
        Ok(Str::from_bytes(vm, &self.format(vm, template.as_bytes())?, jacinth_runtime::Encoding::US_ASCII))
    }
}

impl Time {
    /// Another instant in the same zone.
    #[inline]
    fn moved_to(self, vm: &Vm, instant: Span) -> Result<Data<TimeData>> {
        Ok(create(vm, vm.class(Builtin::Time), instant, self.zone().at(vm, instant.seconds)?))
    }

    fn zone_for(self, vm: &Vm, given: Option<Value>) -> Result<Zone> {
        Zone::of(vm, vm.real_class_of(self.0), given, "utc_to_local")?.at(vm, self.instant.get().seconds)
    }

    /// `method` is `round`, `floor` or `ceil`.
    fn rounded(self, vm: &Vm, digits: Option<Nilable<i64>>, method: &'static str) -> Result<Data<TimeData>> {
        let (digits, instant) = (digits.and_then(|given| given.0).unwrap_or(0), self.instant.get());
        let unit = match digits {
            ..0 => return Err(vm.argument_error("negative ndigits given")),
            0..9 => 10i64.pow(9 - digits as u32),
            _ if instant.excess.is_nil() => return self.moved_to(vm, instant),
            _ => {
                let excess = Span::of(vm, vm.call(instant.excess, method, &[vm.integer(digits - 9)])?, 1)?;
                return self.moved_to(vm, Span { excess: Value::NIL, ..instant }.add(vm, excess)?);
            }
        };
        let rest = instant.nanoseconds % unit;
        let is_up = match method {
            "round" => rest * 2 >= unit,
            _ => method == "ceil" && (rest > 0 || !instant.excess.is_nil()),
        };
        self.moved_to(
            vm,
            Span::from_nanoseconds(vm, instant.total_nanoseconds() + i128::from(i64::from(is_up) * unit - rest))?,
        )
    }
}

#[ruby_class("Time")]
impl Methods {
    #[method(alias = "tv_sec")]
    fn to_i(this: Time) -> i64 {
        this.instant.get().seconds
    }

    #[method]
    fn to_f(vm: &Vm, this: Time) -> Result<f64> {
        this.instant.get().to_f64(vm)
    }

    #[method]
    fn to_r(vm: &Vm, this: Time) -> Result<Value> {
        this.instant.get().to_rational(vm)
    }

    #[method(alias = "tv_nsec")]
    fn nsec(this: Time) -> i64 {
        this.instant.get().nanoseconds
    }

    #[method(alias = "tv_usec")]
    fn usec(this: Time) -> i64 {
        this.instant.get().nanoseconds / 1000
    }

    #[method]
    fn subsec(vm: &Vm, this: Time) -> Result<Value> {
        this.instant.get().subsecond().to_number(vm)
    }

    #[method]
    fn year(vm: &Vm, this: Time) -> Result<i64> {
        Ok(Civil::from_days(this.days(vm)?).year)
    }

    #[method(alias = "mon")]
    fn month(vm: &Vm, this: Time) -> Result<i64> {
        Ok(Civil::from_days(this.days(vm)?).month)
    }

    #[method(alias = "mday")]
    fn day(vm: &Vm, this: Time) -> Result<i64> {
        Ok(Civil::from_days(this.days(vm)?).day)
    }

    #[method]
    fn yday(vm: &Vm, this: Time) -> Result<i64> {
        this.days(vm).map(|days| days - Civil::new_year(Civil::from_days(days).year).to_days() + 1)
    }

    #[method]
    fn wday(vm: &Vm, this: Time) -> Result<i64> {
        this.days(vm).map(calendar::week_day)
    }

    #[method]
    fn hour(vm: &Vm, this: Time) -> Result<i64> {
        Ok(this.wall_clock(vm)?.seconds.rem_euclid(DAY) / 3600)
    }

    #[method]
    fn min(vm: &Vm, this: Time) -> Result<i64> {
        Ok(this.wall_clock(vm)?.seconds.rem_euclid(3600) / 60)
    }

    #[method]
    fn sec(vm: &Vm, this: Time) -> Result<i64> {
        Ok(this.wall_clock(vm)?.seconds.rem_euclid(60))
    }

    #[method(alias = "gmt_offset", alias = "gmtoff")]
    fn utc_offset(vm: &Vm, this: Time) -> Value {
        this.offset(vm)
    }

    #[method("dst?", alias = "isdst")]
    fn is_dst(vm: &Vm, this: Time) -> Result<bool> {
        let seconds = this.instant.get().seconds;
        Ok(match this.zone() {
            Zone::Local(rules) => rules.at(vm, seconds, |info| info.dst().is_dst()),
            Zone::Named(object, _) if vm.responds_to(object, "dst?", true)? => {
                zone::ask(vm, object, "dst?", seconds)?.is_truthy()
            }
            _ => false,
        })
    }

    #[method("utc?", alias = "gmt?")]
    fn is_utc(this: Time) -> bool {
        matches!(this.zone(), Zone::Utc)
    }

    #[method]
    fn zone(vm: &Vm, this: Time) -> Value {
        this.zone_value(vm)
    }

    #[method("<=>")]
    fn compare(vm: &Vm, this: Time, other: Value) -> Result<Option<Ordering>> {
        match other.as_data::<TimeData>() {
            Some(other) => Ok(Some(this.instant.get().compare(other.instant.get()))),
            None => span::compare_reversed(vm, this.0.into(), other),
        }
    }

    #[method("eql?")]
    fn is_eql(this: Time, other: Value) -> bool {
        other.as_data::<TimeData>().is_some_and(|other| this.instant.get().compare(other.instant.get()).is_eq())
    }

    #[method]
    fn hash(vm: &Vm, this: Time) -> u64 {
        vm.hash_word(this.instant.get().total_nanoseconds() as u64) >> 2
    }

    #[method("+")]
    fn add(vm: &Vm, this: Time, seconds: Value) -> Result<Data<TimeData>> {
        if seconds.as_data::<TimeData>().is_some() {
            return Err(vm.type_error("time + time?"));
        }
        this.moved_to(vm, this.instant.get().add(vm, Span::of(vm, seconds, BILLION)?)?)
    }

    #[method("-")]
    fn subtract(vm: &Vm, this: Time, other: Value) -> Result<Value> {
        match other.as_data::<TimeData>() {
            Some(other) => Ok(vm.float(this.instant.get().subtract(vm, other.instant.get())?.to_f64(vm)?)),
            None => this.moved_to(vm, this.instant.get().subtract(vm, Span::of(vm, other, BILLION)?)?).map(Value::from),
        }
    }

    #[method]
    fn round(vm: &Vm, this: Time, digits: Option<Nilable<i64>>) -> Result<Data<TimeData>> {
        this.rounded(vm, digits, "round")
    }

    #[method]
    fn floor(vm: &Vm, this: Time, digits: Option<Nilable<i64>>) -> Result<Data<TimeData>> {
        this.rounded(vm, digits, "floor")
    }

    #[method]
    fn ceil(vm: &Vm, this: Time, digits: Option<Nilable<i64>>) -> Result<Data<TimeData>> {
        this.rounded(vm, digits, "ceil")
    }

    #[method(alias = "gmtime")]
    fn utc(vm: &Vm, this: Time) -> Result<Data<TimeData>> {
        if !Self::is_utc(this) {
            vm.check_frozen(this.0)?;
        }
        Ok(assign(vm, this.0, this.instant.get(), Zone::Utc))
    }

    #[method]
    fn localtime(vm: &Vm, this: Time, zone: Option<Value>) -> Result<Data<TimeData>> {
        let has_own = matches!(this.zone(), Zone::Local(_))
            || matches!(this.zone(), Zone::Named(object, _) if object.as_str().is_none());
        if has_own && Value::from(zone).is_nil() {
            return Ok(this.0);
        }
        let zone = this.zone_for(vm, zone)?;
        vm.check_frozen(this.0).map(|()| assign(vm, this.0, this.instant.get(), zone))
    }

    #[method(alias = "getgm")]
    fn getutc(vm: &Vm, this: Time) -> Data<TimeData> {
        create(vm, vm.real_class_of(this.0), this.instant.get(), Zone::Utc)
    }

    #[method]
    fn getlocal(vm: &Vm, this: Time, zone: Option<Value>) -> Result<Data<TimeData>> {
        Ok(create(vm, vm.real_class_of(this.0), this.instant.get(), this.zone_for(vm, zone)?))
    }

    #[method]
    fn strftime(vm: &Vm, this: Time, template: Str) -> Result<Str> {
        strftime::with_template(vm, template, |template| this.format(vm, template))
    }

    #[method]
    fn to_s(vm: &Vm, this: Time) -> Result<Str> {
        this.show(vm, if Self::is_utc(this) { "%Y-%m-%d %H:%M:%S UTC" } else { "%Y-%m-%d %H:%M:%S %z" })
    }

    #[method(alias = "asctime")]
    fn ctime(vm: &Vm, this: Time) -> Result<Str> {
        this.show(vm, "%c")
    }

    #[method]
    fn inspect(vm: &Vm, this: Time) -> Result<Str> {
        let (out, fraction) = (this.show(vm, "%Y-%m-%d %H:%M:%S")?, this.instant.get().subsecond());
        if !fraction.excess.is_nil() {
            out.append_bytes(vm, format!(" {}", vm.to_s(fraction.to_rational(vm)?)?.text()).as_bytes());
        } else if fraction.nanoseconds > 0 {
            out.append_bytes(vm, format!(".{:09}", fraction.nanoseconds).trim_end_matches('0').as_bytes());
        }
        let mut zone = this.format(vm, if Self::is_utc(this) { b" UTC" } else { b" %::z" })?;
        zone.truncate(zone.len() - if zone.ends_with(b":00") { 3 } else { 0 });
        zone.retain(|&byte| byte != b':');
        out.append_bytes(vm, &zone);
        Ok(out)
    }

    #[method(alias = "iso8601")]
    fn xmlschema(vm: &Vm, this: Time, digits: Option<i64>) -> Result<Str> {
        let zone = if Self::is_utc(this) { "Z" } else { "%:z" };
        let fraction = digits.filter(|&digits| digits > 0).map(|digits| format!(".%{digits}N")).unwrap_or_default();
        this.show(vm, &["%Y-%m-%dT%H:%M:%S", &fraction, zone].concat())
    }
}
