//! The native core of Date and DateTime: a day in a calendar that turns from Julian to Gregorian, with a time of day.
//! Constructors and parsers are in `ruby/stdlib/date.rb`.

mod strptime;

use crate::numeric::digits::ascii;
use crate::numeric::rational;
use crate::time::calendar::{self, Civil, DAY};
use crate::time::span::{BILLION, Span};
use crate::time::strftime::{Moment, with_template};
use jacinth_runtime::{Allocator, Builtin, Data, Encoding, Result, Str, Trace, Tracer, Value, Vm, ruby_class};
use std::cell::Cell;

/// The Julian day of 1970-01-01.
const EPOCH: i64 = 2_440_588;
/// The Julian day of 0000-03-01 in the Julian calendar.
const JULIAN_ORIGIN: i64 = 1_721_118;
const ITALY: f64 = 2_299_161.0;
const MAX_YEAR: u64 = 1 << 34;

/// The Julian day on which the Gregorian calendar starts.
#[derive(Clone, Copy)]
struct Reform(f64);

impl Reform {
    #[inline]
    fn civil(self, day: i64) -> Civil {
        if day as f64 >= self.0 {
            return Civil::from_days(day - EPOCH);
        }
        let year = (4 * (day - JULIAN_ORIGIN) + 3).div_euclid(1461);
        Civil::from_shifted(year, day - JULIAN_ORIGIN - (1461 * year).div_euclid(4))
    }

    /// `None` for a date that does not exist.
    #[inline]
    fn day(self, civil: Civil) -> Option<i64> {
        let (gregorian, (year, days)) = (civil.to_days() + EPOCH, civil.shifted());
        let day =
            if gregorian as f64 >= self.0 { gregorian } else { JULIAN_ORIGIN + (1461 * year).div_euclid(4) + days };
        (self.civil(day) == civil).then_some(day)
    }

    /// The last day of the month that is not after `civil`.
    fn day_at_most(self, civil: Civil) -> Option<i64> {
        (1..=civil.day).rev().find_map(|day| self.day(Civil { day, ..civil }))
    }

    fn new_year(self, year: i64) -> i64 {
        (1..=31)
            .find_map(|day| self.day(Civil { year, month: 1, day }))
            .unwrap_or(Civil::new_year(year).to_days() + EPOCH)
    }
}

#[derive(Clone, Copy)]
struct Fields {
    /// The local Julian day.
    day: i64,
    second: i32,
    nanosecond: i32,
    offset: i32,
    reform: Reform,
}

impl Fields {
    #[inline]
    fn civil(self) -> Civil {
        self.reform.civil(self.day)
    }

    /// Since the midnight in UTC that starts Julian day zero.
    #[inline]
    fn instant(self) -> (i64, i32) {
        (self.day * DAY + i64::from(self.second - self.offset), self.nanosecond)
    }

    fn later(self, vm: &Vm, span: Span) -> Result<Fields> {
        let half = rational::Rational::of(span.excess).map(|_| vm.call(span.excess, "round", &[]));
        let own = Span { seconds: self.second.into(), nanoseconds: self.nanosecond.into(), excess: Value::NIL };
        let rounding = Span::of(vm, half.unwrap_or(Ok(0.into()))?, 1)?;
        let sum = own.add(vm, Span { excess: Value::NIL, ..span })?.add(vm, rounding)?;
        let fields = Fields { second: sum.seconds.rem_euclid(DAY) as i32, nanosecond: sum.nanoseconds as i32, ..self };
        fields.on(vm, self.day + sum.seconds.div_euclid(DAY))
    }

    #[inline]
    fn on(self, vm: &Vm, day: i64) -> Result<Fields> {
        if day.unsigned_abs() <= MAX_YEAR * 366 {
            Ok(Fields { day, ..self })
        } else {
            Err(vm.range_error("out of Date range"))
        }
    }

    fn iso_week(self) -> (i64, i64) {
        calendar::iso_week(self.day - EPOCH, self.civil().year, |year| self.reform.new_year(year) - EPOCH)
    }

    fn format(self, vm: &Vm, template: &[u8]) -> Result<Vec<u8>> {
        let (sign, minutes) = (if self.offset < 0 { '-' } else { '+' }, self.offset.abs() / 60);
        let moment = Moment {
            civil: self.civil(),
            days: self.day - EPOCH,
            day_second: self.second.into(),
            instant: Span {
                seconds: self.instant().0 - EPOCH * DAY,
                nanoseconds: self.nanosecond.into(),
                excess: Value::NIL,
            },
            offset: self.offset.into(),
            is_utc: false,
            is_date: true,
            new_year: &|year| self.reform.new_year(year) - EPOCH,
            zone_name: &|| Ok(Some(ascii(vm, &format!("{sign}{:02}:{:02}", minutes / 60, minutes % 60)))),
        };
        moment.format(vm, template)
    }
}

struct DateData(Cell<Fields>);

impl Trace for DateData {
    const NAME: &'static str = "Date";
    const MUTABLE: bool = false;

    fn trace(&self, _: &mut Tracer<'_>) {}
}

type Date = Data<DateData>;

#[inline]
fn fields(date: Date) -> Fields {
    date.payload().0.get()
}

#[inline]
fn sibling(vm: &Vm, date: Date, fields: Fields) -> Date {
    Data::new(vm, vm.real_class_of(date), DateData(fields.into()))
}

pub(crate) fn define(vm: &Vm) {
    crate::objects::provide_feature(vm, "date_core", |vm| {
        vm.define_class("Date", Builtin::Object).set_allocator(Allocator::Native(|vm, class| {
            let origin = Fields { day: 0, second: 0, nanosecond: 0, offset: 0, reform: Reform(ITALY) };
            Ok(Data::new(vm, class, DateData(origin.into())).into())
        }));
        Methods::define(vm);
        Primitives::define(vm);
        strptime::Primitives::define(vm);
        Ok(())
    });
}

/// A number of days, or its negative.
fn shift(vm: &Vm, date: Date, days: Value, sign: i64) -> Result<Date> {
    let own = fields(date);
    let moved = match days.as_fixnum() {
        Some(days) => own.on(vm, own.day + days * sign)?,
        None if !vm.is_a(days, Builtin::Numeric) => return Err(vm.type_error("expected numeric")),
        None => {
            let is_known = days.as_float().is_some() || days.as_integer().is_some();
            let exact = if is_known { days } else { vm.call(days, "to_r", &[])? };
            own.later(vm, Span::of(vm, exact, sign * DAY * BILLION)?)?
        }
    };
    Ok(sibling(vm, date, moved))
}

#[ruby_class("Date")]
impl Methods {
    #[method(private)]
    fn initialize_copy(vm: &Vm, this: Date, other: Date) -> Result<Date> {
        vm.check_frozen(this).map(|()| this.payload().0.set(fields(other))).map(|()| this)
    }

    #[method]
    fn jd(this: Date) -> i64 {
        fields(this).day
    }

    #[method]
    fn start(this: Date) -> f64 {
        fields(this).reform.0
    }

    #[method]
    fn year(this: Date) -> i64 {
        fields(this).civil().year
    }

    #[method(alias = "month")]
    fn mon(this: Date) -> i64 {
        fields(this).civil().month
    }

    #[method(alias = "day")]
    fn mday(this: Date) -> i64 {
        fields(this).civil().day
    }

    #[method]
    fn yday(this: Date) -> i64 {
        fields(this).day - fields(this).reform.new_year(Self::year(this)) + 1
    }

    #[method]
    fn wday(this: Date) -> i64 {
        calendar::week_day(fields(this).day - EPOCH)
    }

    #[method]
    fn cwyear(this: Date) -> i64 {
        fields(this).iso_week().0
    }

    #[method]
    fn cweek(this: Date) -> i64 {
        fields(this).iso_week().1
    }

    #[method("__second", hidden)]
    fn day_second(this: Date) -> i32 {
        fields(this).second
    }

    #[method("__nanosecond", hidden)]
    fn nanosecond(this: Date) -> i32 {
        fields(this).nanosecond
    }

    #[method("__offset", hidden)]
    fn offset(this: Date) -> i32 {
        fields(this).offset
    }

    #[method("+")]
    fn add(vm: &Vm, this: Date, days: Value) -> Result<Date> {
        shift(vm, this, days, 1)
    }

    #[method("-")]
    fn subtract(vm: &Vm, this: Date, other: Value) -> Result<Value> {
        let Some(other) = other.as_data() else { return shift(vm, this, other, -1).map(Value::from) };
        match (fields(this).instant(), fields(other).instant()) {
            (ours, theirs) if ours.1 == theirs.1 => {
                rational::reduce(vm, vm.integer(ours.0 - theirs.0), vm.integer(DAY))
            }
            (ours, theirs) => {
                let total = i128::from(ours.0 - theirs.0) * i128::from(BILLION) + i128::from(ours.1 - theirs.1);
                rational::reduce(vm, vm.wide_integer(total), vm.integer(DAY * BILLION))
            }
        }
    }

    #[method(">>")]
    fn add_months(vm: &Vm, this: Date, months: Value) -> Result<Date> {
        if months.as_fixnum().is_none() && !vm.is_a(months, Builtin::Numeric) {
            return Err(vm.type_error("expected numeric"));
        }
        let months: i64 =
            vm.coerce(if months.as_fixnum().is_some() { months } else { vm.call(months, "floor", &[])? })?;
        let (own, civil) = (fields(this), fields(this).civil());
        let total = (civil.year * 12 + civil.month - 1).saturating_add(months).clamp(-(1 << 44), 1 << 44);
        let day =
            own.reform.day_at_most(Civil { year: total.div_euclid(12), month: total.rem_euclid(12) + 1, ..civil });
        Ok(sibling(vm, this, own.on(vm, day.ok_or_else(|| vm.error_at("Date::Error", "invalid date"))?)?))
    }

    #[method("<=>")]
    fn compare(vm: &Vm, this: Date, other: Value) -> Result<Value> {
        match other.as_data() {
            Some(other) => Ok(vm.value(fields(this).instant().cmp(&fields(other).instant()))),
            None => vm.call(this, "__compare", &[other]),
        }
    }

    #[method("eql?")]
    fn is_eql(this: Date, other: Value) -> bool {
        other.as_data().is_some_and(|other| fields(this).instant() == fields(other).instant())
    }

    #[method]
    fn hash(vm: &Vm, this: Date) -> u64 {
        vm.hash_word(fields(this).instant().0 as u64) >> 2
    }

    #[method("__format", hidden)]
    fn format(vm: &Vm, this: Date, template: Str) -> Result<Str> {
        with_template(vm, template, |template| fields(this).format(vm, template))
    }

    #[method("__show", hidden)]
    fn show(vm: &Vm, this: Date, template: Str) -> Result<Str> {
        Ok(Str::from_bytes(vm, &fields(this).format(vm, template.bytes())?, Encoding::US_ASCII))
    }
}

#[ruby_class("Primitive")]
impl Primitives {
    /// `seconds` count from the local midnight that starts `day`, and may reach into other days.
    #[method(hidden)]
    fn date_set(vm: &Vm, date: Date, day: i64, seconds: Value, offset: i64, reform: f64) -> Result<Date> {
        let midnight =
            Fields { day: 0, second: 0, nanosecond: 0, offset: offset.clamp(-DAY, DAY) as i32, reform: Reform(reform) };
        let midnight = midnight.on(vm, day)?;
        date.payload().0.set(if seconds == 0.into() {
            midnight
        } else {
            midnight.later(vm, Span::of(vm, seconds, BILLION)?)?
        });
        Ok(date)
    }

    /// The Julian day of a date, if it exists. Negative months and days count from the end.
    #[method(hidden)]
    fn date_civil(vm: &Vm, year: i64, month: i64, day: i64, reform: f64) -> Result<Option<i64>> {
        let (reform, month) = (Reform(reform), if month < 0 { month + 13 } else { month });
        if year.unsigned_abs() > MAX_YEAR {
            return Err(vm.range_error("out of Date range"));
        }
        Ok(match (month, day) {
            (1..=12, 1..=31) => reform.day(Civil { year, month, day }),
            (1..=12, -31..=-1) => {
                let counted = reform.day_at_most(Civil { year, month, day: 31 }).map(|last| last + day + 1);
                counted.filter(|&counted| reform.civil(counted).month == month)
            }
            _ => None,
        })
    }

    #[method(hidden)]
    fn date_new_year(vm: &Vm, year: i64, reform: f64) -> Result<i64> {
        if year.unsigned_abs() <= MAX_YEAR {
            Ok(Reform(reform).new_year(year))
        } else {
            Err(vm.range_error("out of Date range"))
        }
    }
}
