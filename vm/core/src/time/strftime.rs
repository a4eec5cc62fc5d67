//! `strftime`, for Time and Date.

use super::calendar::{Civil, MONTHS, WEEK_DAYS, iso_week, week_day};
use super::span::Span;
use crate::system::os_error;
use jacinth_runtime::{Result, Str, Vm};

const MAX_WIDTH: usize = 1 << 20;

/// What the directives show.
pub(crate) struct Moment<'a> {
    pub civil: Civil,
    /// Of the local date, since 1970.
    pub days: i64,
    pub day_second: i64,
    pub instant: Span,
    pub offset: i64,
    pub is_utc: bool,
    /// Date knows two more directives, and is less strict.
    pub is_date: bool,
    /// The first day of a year.
    pub new_year: &'a dyn Fn(i64) -> i64,
    pub zone_name: &'a dyn Fn() -> Result<Option<Str>>,
}

#[derive(Clone, Copy, Default)]
struct Flags {
    /// `0` or `_`.
    padding: Option<u8>,
    is_unpadded: bool,
    upcase: bool,
    swapcase: bool,
    colons: usize,
    width: Option<usize>,
}

/// Gives the result of `format` the encoding of `template`.
pub(crate) fn with_template(vm: &Vm, template: Str, format: impl FnOnce(&[u8]) -> Result<Vec<u8>>) -> Result<Str> {
    if !template.encoding().is_ascii_compatible() {
        return Err(vm.argument_error("format should have ASCII compatible encoding"));
    }
    Ok(Str::from_bytes(vm, &format(template.bytes())?, template.encoding()))
}

impl Moment<'_> {
    pub fn format(&self, vm: &Vm, template: &[u8]) -> Result<Vec<u8>> {
        let mut writer = Writer { vm, moment: self, out: Vec::with_capacity(template.len() + 32) };
        writer.expand(template).map(|()| writer.out)
    }
}

struct Writer<'a> {
    vm: &'a Vm,
    moment: &'a Moment<'a>,
    out: Vec<u8>,
}

impl Writer<'_> {
    fn expand(&mut self, mut rest: &[u8]) -> Result<()> {
        while let Some(&byte) = rest.first() {
            let (start, mut flags) = (rest, Flags::default());
            rest = &rest[1..];
            if byte != b'%' {
                self.out.push(byte);
                continue;
            }
            let is_known = loop {
                match (rest.split_off_first(), flags.width) {
                    (Some(digit @ b'1'..=b'9'), _) | (Some(digit @ b'0'), Some(_)) => {
                        flags.width = Some((flags.width.unwrap_or(0) * 10 + usize::from(digit - b'0')).min(MAX_WIDTH));
                    }
                    (Some(&padding @ (b'0' | b'_')), _) => flags.padding = Some(padding),
                    (Some(b'-'), _) => flags.is_unpadded = true,
                    (Some(b'^'), _) => flags.upcase = true,
                    (Some(b'#'), _) => flags.swapcase = true,
                    (Some(b':'), _) => flags.colons += 1,
                    (Some(b'E'), _) if rest.first().is_some_and(|letter| b"cCxXyY".contains(letter)) => {}
                    (Some(b'O'), _) if rest.first().is_some_and(|letter| b"deHkIlmMSuUVwWy".contains(letter)) => {}
                    (Some(_), Some(MAX_WIDTH)) => {
                        let detail = format!(" - {}", String::from_utf8_lossy(start));
                        return Err(os_error(self.vm, std::io::Error::from_raw_os_error(libc::ERANGE), &detail));
                    }
                    (Some(&letter), _) => break self.directive(letter, flags)?,
                    (None, Some(_)) if !self.moment.is_date => {
                        return Err(self
                            .vm
                            .argument_error(format!("invalid format: {}", String::from_utf8_lossy(start))));
                    }
                    (None, _) => break false,
                }
            };
            self.out.extend(if is_known { &[] } else { &start[..start.len() - rest.len()] });
            Str::check_len(self.vm, self.out.len() + rest.len())?;
        }
        Ok(())
    }

    fn directive(&mut self, letter: u8, flags: Flags) -> Result<bool> {
        let Moment { civil: Civil { year, month, day }, days, day_second, instant, new_year, is_date, .. } =
            *self.moment;
        let (hour, year_day, iso) =
            (day_second / 3600, || days - new_year(year) + 1, || iso_week(days, year, new_year));
        let (number, width, padding) = match letter {
            b'z' if flags.colons <= 3 => {
                self.offset(flags);
                return Ok(true);
            }
            _ if flags.colons > 0 => return Ok(false),
            b'Y' => (year, 4 + usize::from(year < 0), b'0'),
            b'C' => (year.div_euclid(100), 2, b'0'),
            b'y' => (year.rem_euclid(100), 2, b'0'),
            b'm' => (month, 2, b'0'),
            b'd' => (day, 2, b'0'),
            b'e' => (day, 2, b'_'),
            b'j' => (year_day(), 3, b'0'),
            b'H' => (hour, 2, b'0'),
            b'k' => (hour, 2, b'_'),
            b'I' => ((hour + 11) % 12 + 1, 2, b'0'),
            b'l' => ((hour + 11) % 12 + 1, 2, b'_'),
            b'M' => (day_second / 60 % 60, 2, b'0'),
            b'S' => (day_second % 60, 2, b'0'),
            b's' => (instant.seconds, 1, b'0'),
            b'Q' if is_date => {
                (instant.seconds.saturating_mul(1000).saturating_add(instant.nanoseconds / 1_000_000), 1, b'0')
            }
            b'u' => ((week_day(days) + 6) % 7 + 1, 1, b'0'),
            b'w' => (week_day(days), 1, b'0'),
            b'G' => (iso().0, 4 + usize::from(iso().0 < 0), b'0'),
            b'g' => (iso().0.rem_euclid(100), 2, b'0'),
            b'V' => (iso().1, 2, b'0'),
            b'U' => ((year_day() + 6 - week_day(days)) / 7, 2, b'0'),
            b'W' => ((year_day() + 6 - (week_day(days) + 6) % 7) / 7, 2, b'0'),
            b'L' | b'N' => {
                self.out.extend(instant.decimals(self.vm, flags.width.unwrap_or(if letter == b'L' { 3 } else { 9 }))?);
                return Ok(true);
            }
            _ => return self.text(letter, flags),
        };
        let (width, padding) =
            (if flags.is_unpadded { 0 } else { flags.width.unwrap_or(width) }, flags.padding.unwrap_or(padding));
        if (number, width, padding) == (number.clamp(0, 99), 2, b'0') {
            self.out.extend([b'0' + (number / 10) as u8, b'0' + (number % 10) as u8]);
        } else {
            let start = self.out.len();
            self.out.extend(itoa::Buffer::new().format(number).as_bytes());
            self.pad(start, width, padding);
        }
        Ok(true)
    }

    fn text(&mut self, letter: u8, flags: Flags) -> Result<bool> {
        let (moment, start) = (self.moment, self.out.len());
        let (month, day) = (MONTHS[moment.civil.month as usize - 1], WEEK_DAYS[week_day(moment.days) as usize]);
        let half = moment.day_second as usize / (12 * 3600);
        let template = match letter {
            b'B' => month,
            b'b' | b'h' => &month[..3],
            b'A' => day,
            b'a' => &day[..3],
            b'p' => ["AM", "PM"][half],
            b'P' => ["am", "pm"][half],
            b'Z' => {
                self.out.extend((moment.zone_name)()?.map_or(&[][..], Str::bytes));
                ""
            }
            b'c' => "%a %b %e %H:%M:%S %Y",
            b'+' if moment.is_date => "%a %b %e %H:%M:%S %Z %Y",
            b'D' | b'x' => "%m/%d/%y",
            b'F' => "%Y-%m-%d",
            b'T' | b'X' => "%H:%M:%S",
            b'R' => "%H:%M",
            b'r' => "%I:%M:%S %p",
            b'v' => "%e-%^b-%Y",
            b'n' => "\n",
            b't' => "\t",
            b'%' => "%",
            _ => return Ok(false),
        };
        self.expand(template.as_bytes())?;
        match &mut self.out[start..] {
            text if flags.swapcase && matches!(letter, b'p' | b'Z') => text.make_ascii_lowercase(),
            text if flags.upcase || (flags.swapcase && letter != b'c') => text.make_ascii_uppercase(),
            _ => {}
        }
        self.pad(start, flags.width.filter(|_| !flags.is_unpadded).unwrap_or(0), flags.padding.unwrap_or(b'_'));
        Ok(true)
    }

    /// Widens what has been written from `start` on. Zeroes go behind a sign.
    fn pad(&mut self, start: usize, width: usize, padding: u8) {
        if let missing @ 1.. = width.saturating_sub(self.out.len() - start) {
            let at = start + usize::from(padding == b'0' && matches!(self.out.get(start), Some(b'+' | b'-')));
            self.out.splice(at..at, std::iter::repeat_n(if padding == b'0' { b'0' } else { b' ' }, missing));
        }
    }

    fn offset(&mut self, flags: Flags) {
        let (start, offset) = (self.out.len(), self.moment.offset);
        let [hours, minutes, seconds] = [offset.abs() / 3600, offset.abs() / 60 % 60, offset.abs() % 60];
        let parts = match flags.colons {
            3 if seconds == 0 => usize::from(minutes > 0),
            colons => colons.clamp(1, 2),
        };
        self.out.push(if offset < 0 || (flags.is_unpadded && self.moment.is_utc) { b'-' } else { b'+' });
        self.out.extend(itoa::Buffer::new().format(hours).as_bytes());
        let hours_end = self.out.len();
        for part in [minutes, seconds].into_iter().take(parts) {
            self.out.extend((flags.colons > 0).then_some(b':'));
            self.out.extend([b'0' + (part / 10) as u8, b'0' + (part % 10) as u8]);
        }
        let least = if flags.is_unpadded && self.moment.is_date { 0 } else { 3 + self.out.len() - hours_end };
        self.pad(start, flags.width.unwrap_or(0).max(least), flags.padding.unwrap_or(b'0'));
    }
}
