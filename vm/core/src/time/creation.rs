//! Making a Time from the clock, from a number, or from calendar fields.

use super::calendar::{Civil, DAY, MONTHS};
use super::span::{BILLION, Span};
use super::zone::{self, Rules, Zone};
use super::{Time, TimeData, assign, create};
use crate::numeric::parse::strict_integer;
use jacinth_runtime::{Builtin, Data, Integer, Keywords, Module, Rest, Result, Value, Vm, ruby_class};
use std::time::{SystemTime, UNIX_EPOCH};

#[inline]
fn now() -> Span {
    let since = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    Span { seconds: since.as_secs() as i64, nanoseconds: since.subsec_nanos().into(), excess: Value::NIL }
}

#[inline]
fn zone_option(vm: &Vm, keywords: Keywords) -> Result<Option<Value>> {
    if keywords.0.is_none() { Ok(None) } else { Ok(keywords.only(vm, ["in"])?[0].and_then(Value::non_nil)) }
}

/// A String counts as the decimal number that it spells.
#[inline]
fn number(vm: &Vm, given: Value) -> Result<Value> {
    if given.as_str().is_some() { strict_integer(vm, given, Some(10)) } else { Ok(given) }
}

/// What does not fit the `bits` that CRuby keeps a field in gets a message without the field's name.
#[inline]
fn check_field(vm: &Vm, value: i64, range: std::ops::RangeInclusive<i64>, bits: u32, name: &str) -> Result<i64> {
    match range.contains(&value) {
        true => Ok(value),
        false => Err(vm.argument_error(format!("{} out of range", if value >> bits == 0 { name } else { "argument" }))),
    }
}

fn month_number(vm: &Vm, given: Value) -> Result<Value> {
    let Some(name) = (if given.as_fixnum().is_some() { None } else { vm.try_str(given)? }) else { return Ok(given) };
    let index = MONTHS.iter().position(|month| month.as_bytes()[..3].eq_ignore_ascii_case(name.bytes()));
    Ok(index.map_or(name.into(), |index| vm.value(index + 1)))
}

/// The year, month, day, hour, minute, second and microsecond, as though they were UTC. Those at the end may be missing.
fn wall_clock(vm: &Vm, fields: &[Value]) -> Result<Span> {
    let given = |index: usize| fields.get(index).copied().and_then(Value::non_nil);
    let field = |value: Option<Value>, range: std::ops::RangeInclusive<i64>, bits, name| match value {
        Some(value) => check_field(vm, vm.coerce(number(vm, value)?)?, range, bits, name),
        None => Ok(*range.start()),
    };
    let year = vm.coerce::<Integer>(number(vm, fields[0])?)?.to_i64().filter(|year| year.unsigned_abs() >> 35 == 0);
    let year = year.ok_or_else(|| vm.range_error("out of Time range"))?;
    let month = field(given(1).map(|month| month_number(vm, month)).transpose()?, 1..=12, 4, "mon")?;
    let days = Civil { year, month, day: field(given(2), 1..=31, 5, "mday")? }.to_days();
    let hour = field(given(3), 0..=24, 5, "hour")?;
    let minute = field(given(4), 0..=if hour == 24 { 0 } else { 59 }, 6, "min")?;
    let mut rest = given(5).map_or(Ok(Span::default()), |second| Span::of(vm, number(vm, second)?, BILLION))?;
    check_field(vm, rest.seconds, 0..=if hour == 24 { 0 } else { 60 }, 6, "sec")?;
    if let Some(microseconds) = given(6) {
        let fraction = Span::of(vm, number(vm, microseconds)?, 1000)?;
        check_field(vm, fraction.seconds.abs().min(1), 0..=0, 1, "subsecx")?;
        rest = Span { seconds: rest.seconds, ..fraction };
    }
    Ok(Span { seconds: days * DAY + hour * 3600 + minute * 60 + rest.seconds, ..rest })
}

/// The instant at which clocks in `zone` show `clock`, and the zone with its offset.
fn place(vm: &Vm, clock: Span, zone: Zone, is_later: bool) -> Result<(Span, Zone)> {
    let (offset, zone) = match zone {
        Zone::Utc => return Ok((clock, zone)),
        Zone::Fixed(offset) => (offset, zone),
        Zone::Local(rules) => (vm.integer(rules.offset_of_wall_clock(vm, clock.seconds, is_later)), zone),
        Zone::Named(object, _) => {
            let instant = vm.call(zone::ask(vm, object, "local_to_utc", clock.seconds)?, "to_i", &[])?;
            let offset = zone::difference(vm, clock.seconds, vm.coerce(instant)?)?;
            (offset.into(), Zone::Named(object, offset))
        }
    };
    Ok((clock.subtract(vm, Span::of(vm, offset, BILLION)?)?, zone))
}

/// The arguments of `Time.utc` and `Time.local`, which may also come in the order of `Time#to_a`.
fn from_fields(vm: &Vm, class: Module, fields: Rest<'_>, zone: Zone) -> Result<Data<TimeData>> {
    let (clock, is_later) = match *fields {
        [second, minute, hour, day, month, year, _, _, is_dst, _] => {
            (wall_clock(vm, &[year, month, day, hour, minute, second])?, !is_dst.is_truthy())
        }
        _ => {
            vm.check_arity(fields.len(), 1, 8)?;
            (wall_clock(vm, if fields.len() == 8 { &fields[..6] } else { fields })?, false)
        }
    };
    place(vm, clock, zone, is_later).map(|(instant, zone)| create(vm, class, instant, zone))
}

fn require_blank(vm: &Vm, time: Data<TimeData>) -> Result<()> {
    vm.check_frozen(time)?;
    time.zone
        .get()
        .map_or(Ok(()), |_| Err(vm.type_error(format!("already initialized {}", vm.class_name_of(time.into())))))
}

#[ruby_class("Time")]
impl Creation {
    #[method(singleton)]
    fn now(vm: &Vm, this: Module, keywords: Keywords) -> Result<Data<TimeData>> {
        let (instant, zone) = (now(), Zone::of(vm, this, zone_option(vm, keywords)?, "utc_to_local")?);
        Ok(create(vm, this, instant, zone.at(vm, instant.seconds)?))
    }

    #[method(singleton)]
    fn at(
        vm: &Vm,
        this: Module,
        time: Value,
        fraction: Option<Value>,
        unit: Option<Value>,
        keywords: Keywords,
    ) -> Result<Data<TimeData>> {
        let (given, model) = (zone_option(vm, keywords)?, time.as_data::<TimeData>().filter(|_| fraction.is_none()));
        let mut instant = model.map_or_else(|| Span::of(vm, time, BILLION), |model| Ok(model.instant.get()))?;
        if let Some(fraction) = fraction {
            let scale = match unit.map(|unit| unit.as_symbol().map_or(&[][..], |name| name.bytes(vm))) {
                Some(b"millisecond") => 1_000_000,
                Some(b"microsecond" | b"usec") | None => 1000,
                Some(b"nanosecond" | b"nsec") => 1,
                _ => return Err(vm.argument_error(format!("unexpected unit: {}", vm.to_s(unit.into())?.text()))),
            };
            instant = instant.add(vm, Span::of(vm, fraction, scale)?)?;
        }
        let zone = match model.filter(|_| given.is_none()) {
            Some(model) => model.zone(),
            None => Zone::of(vm, this, given, "utc_to_local")?.at(vm, instant.seconds)?,
        };
        Ok(create(vm, this, instant, zone))
    }

    #[method(singleton, alias = "gm")]
    fn utc(vm: &Vm, this: Module, fields: Rest<'_>) -> Result<Data<TimeData>> {
        from_fields(vm, this, fields, Zone::Utc)
    }

    #[method(singleton, alias = "mktime")]
    fn local(vm: &Vm, this: Module, fields: Rest<'_>) -> Result<Data<TimeData>> {
        from_fields(vm, this, fields, Zone::Local(Rules::current(vm)))
    }

    #[method(private)]
    fn initialize(vm: &Vm, this: Data<TimeData>, arguments: Rest<'_>, keywords: Keywords) -> Result<Data<TimeData>> {
        vm.check_arity(arguments.len(), 0, 7)?;
        require_blank(vm, this)?;
        let ([named, precision], class) = (keywords.only(vm, ["in", "precision"])?, vm.real_class_of(this));
        let (named, mut fields) = (named.and_then(Value::non_nil), arguments);
        match *arguments {
            [] => {
                let instant = now();
                return Ok(assign(
                    vm,
                    this,
                    instant,
                    Zone::of(vm, class, named, "utc_to_local")?.at(vm, instant.seconds)?,
                ));
            }
            [text] if text.as_str().is_some() => {
                let parsed = vm.call(vm.class(Builtin::Time), "__fields", &[text, precision.unwrap_or(9.into())])?;
                fields = vm.coerce::<jacinth_runtime::Array>(parsed)?.as_slice();
            }
            [_, _, _, _, _, _, zone] if !zone.is_nil() && named.is_some() => {
                return Err(vm.argument_error("timezone argument given as positional and keyword arguments"));
            }
            _ => {}
        }
        let given = fields.get(6).copied().and_then(Value::non_nil).or(named);
        let [is_dst, is_later] = ["dst", "std"].map(|name| given == Some(vm.symbol(name).into()));
        let zone = Zone::of(vm, class, given.filter(|_| !is_dst && !is_later), "local_to_utc")?;
        let (instant, zone) = place(vm, wall_clock(vm, &fields[..fields.len().min(6)])?, zone, is_later)?;
        Ok(assign(vm, this, instant, zone))
    }

    #[method(private)]
    fn initialize_copy(vm: &Vm, this: Data<TimeData>, other: Time) -> Result<Data<TimeData>> {
        if this != other.0 {
            vm.check_frozen(this)?;
        }
        Ok(assign(vm, this, other.instant.get(), other.zone()))
    }
}
