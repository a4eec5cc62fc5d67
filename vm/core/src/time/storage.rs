//! A Time as Marshal stores it: its fields in UTC, packed in two words, and the rest as variables of that string.

use super::calendar::{Civil, DAY};
use super::span::Span;
use super::zone::{Rules, Zone};
use super::{Time, TimeData, create};
use crate::marshal::{put_long, take_long};
use crate::numeric::rational::Rational;
use jacinth_runtime::{Builtin, Data, Encoding, Module, Result, Str, Value, Vm, ruby_class};

const FIRST_YEAR: i64 = 1900;
const LAST_YEAR: i64 = FIRST_YEAR + 0xffff;

fn copy_variables(vm: &Vm, from: Value, to: Value) {
    let names = vm.ivar_names(from).into_iter().filter(|name| name.bytes(vm).starts_with(b"@"));
    names.for_each(|name| vm.init_ivar(to, name, vm.ivar(from, name)));
}

#[ruby_class("Time")]
impl Storage {
    #[method("_dump", private)]
    fn dump(vm: &Vm, this: Time, _depth: Option<Value>) -> Result<Str> {
        let (instant, is_utc) = (this.instant.get(), matches!(this.zone(), Zone::Utc));
        let (Civil { year, month, day }, second) =
            (Civil::from_days(instant.seconds.div_euclid(DAY)), instant.seconds.rem_euclid(DAY));
        let kept = year.clamp(FIRST_YEAR, LAST_YEAR);
        let date = 1 << 31
            | i64::from(is_utc) << 30
            | (kept - FIRST_YEAR) << 14
            | (month - 1) << 10
            | day << 5
            | (second / 3600);
        let clock = (second / 60 % 60) << 26 | (second % 60) << 20 | (instant.nanoseconds / 1000);
        let mut bytes = [date, clock].map(|word| (word as u32).to_le_bytes()).concat();
        if let beyond @ 1.. = year.abs_diff(kept) {
            put_long(&mut bytes, i64::from(beyond.ilog2() / 8 + 1));
            bytes.extend(&beyond.to_le_bytes()[..=beyond.ilog2() as usize / 8]);
        }
        let (out, rest) = (Str::from_bytes(vm, &bytes, Encoding::BINARY), instant.nanoseconds % 1000);
        copy_variables(vm, this.0.into(), out.into());
        let exact = instant
            .excess
            .non_nil()
            .map_or(Ok(vm.integer(rest)), |excess| vm.call(excess, "+", &[vm.integer(rest)]))?;
        if exact != 0.into() {
            let (top, bottom) = Rational::of(exact).map_or((exact, 1.into()), |exact| (exact.top, exact.bottom));
            vm.init_ivar(out, "nano_num", top);
            vm.init_ivar(out, "nano_den", bottom);
        }
        if rest > 0 {
            let packed = [(rest / 100) << 4 | (rest / 10 % 10), (rest % 10) << 4].map(|byte| byte as u8);
            vm.init_ivar(
                out,
                "submicro",
                Str::from_bytes(vm, &packed[..1 + usize::from(packed[1] != 0)], Encoding::BINARY),
            );
        }
        if !is_utc {
            vm.init_ivar(out, "offset", this.offset(vm));
        }
        let zone = this.zone_value(vm);
        vm.init_ivar(
            out,
            "zone",
            if zone.is_nil() || zone.as_str().is_some() { zone } else { vm.call(zone, "name", &[])? },
        );
        Ok(out)
    }
}

fn stored_zone(vm: &Vm, class: Module, text: Str, seconds: i64) -> Result<Zone> {
    let (rules, name) = (Rules::current(vm), vm.ivar(text, "zone").as_str());
    if let Some(object) = name
        .map(|name| vm.try_call(class.into(), "find_timezone", &[name.into()]))
        .transpose()?
        .flatten()
        .and_then(Value::non_nil)
    {
        return Zone::Named(object, 0).at(vm, seconds);
    }
    // An offset that makes no sense is ignored.
    let zone = Zone::of(vm, class, Some(vm.ivar(text, "offset")), "utc_to_local");
    let zone = zone.or_else(|unwind| vm.rescue(unwind, Builtin::StandardError).map(|_| Zone::Local(rules)))?;
    let (Zone::Fixed(offset), Some(name)) = (zone, name) else { return Ok(zone) };
    let Some(offset) = offset.as_fixnum().map(|offset| offset as i32) else { return Ok(zone) };
    let is_local = rules
        .at(vm, seconds, |info| (info.offset().seconds(), info.abbreviation().as_bytes()) == (offset, name.bytes()));
    Ok(if is_local { Zone::Local(rules) } else { Zone::Named(name.into(), offset) })
}

#[ruby_class("Time")]
impl Loading {
    #[method("_load", private)]
    fn load(vm: &Vm, this: Module, text: Str) -> Result<Data<TimeData>> {
        let malformed = || vm.type_error("marshaled time format differ");
        let (words, mut rest) = text.bytes().split_first_chunk::<8>().ok_or_else(malformed)?;
        let [date, clock] = [0, 4].map(|at| i64::from(u32::from_le_bytes([0, 1, 2, 3].map(|index| words[at + index]))));
        if date >> 31 == 0 {
            let instant = Span::from_nanoseconds(vm, i128::from(date * 1_000_000 + clock) * 1000)?;
            return Ok(create(vm, this, instant, Zone::Local(Rules::current(vm))));
        }
        let mut year = FIRST_YEAR + (date >> 14 & 0xffff);
        if !rest.is_empty() {
            let len = take_long(|| rest.split_off_first().copied().ok_or_else(malformed))?;
            let digits = rest.get(..len as usize).filter(|digits| digits.len() <= 4).ok_or_else(malformed)?;
            year += digits.iter().rfold(0, |beyond, &byte| beyond << 8 | i64::from(byte))
                * if year == FIRST_YEAR { -1 } else { 1 };
        }
        let days = Civil { year, month: (date >> 10 & 15).min(11) + 1, day: date >> 5 & 31 }.to_days();
        let seconds = days * DAY + (date & 31) * 3600 + (clock >> 26) * 60 + (clock >> 20 & 63);
        let mut instant = Span::from_seconds(seconds).add(vm, Span::of(vm, vm.integer(clock & 0xf_ffff), 1000)?)?;
        if let Some((top, bottom)) = vm.ivar(text, "nano_num").non_nil().zip(vm.ivar(text, "nano_den").non_nil()) {
            instant =
                instant.add(vm, Span::of(vm, vm.call(vm.to_integer(top)?, "quo", &[vm.to_integer(bottom)?])?, 1)?)?;
        }
        let zone = if date >> 30 & 1 == 1 { Zone::Utc } else { stored_zone(vm, this, text, instant.seconds)? };
        let time = create(vm, this, instant, zone);
        copy_variables(vm, text.into(), time.into());
        Ok(time)
    }
}
