//! `Time#strftime`.

use super::time::{Fields, TimeData, Zone, days_from_date};
use jacinth_runtime::{Result, Str, Vm};

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const DAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];
const MAX_WIDTH: usize = 1 << 16;

#[derive(Clone, Copy, Default)]
struct Flags {
    /// `0`, `_` or `-`.
    padding: Option<u8>,
    upcase: bool,
    swapcase: bool,
    colons: usize,
    width: Option<usize>,
}

struct Writer<'a> {
    vm: &'a Vm,
    time: &'a TimeData,
    fields: Fields,
    out: Vec<u8>,
}

pub(super) fn format(vm: &Vm, time: &TimeData, template: Str) -> Result<Str> {
    let mut writer = Writer { vm, time, fields: time.fields(vm), out: Vec::with_capacity(template.len() + 32) };
    writer.expand(template.bytes()).map(|()| Str::from_bytes(vm, &writer.out, template.encoding()))
}

impl Writer<'_> {
    fn expand(&mut self, mut rest: &[u8]) -> Result<()> {
        while let Some(at) = memchr::memchr(b'%', rest) {
            self.out.extend(&rest[..at]);
            let (start, mut flags) = (&rest[at..], Flags::default());
            rest = &start[1..];
            let is_known = loop {
                match (rest.split_off_first(), flags.width) {
                    (Some(digit @ b'1'..=b'9'), _) | (Some(digit @ b'0'), Some(_)) => {
                        flags.width = Some((flags.width.unwrap_or(0) * 10 + usize::from(digit - b'0')).min(MAX_WIDTH));
                    }
                    (Some(&padding @ (b'0' | b'_' | b'-')), _) => flags.padding = Some(padding),
                    (Some(b'^'), _) => flags.upcase = true,
                    (Some(b'#'), _) => flags.swapcase = true,
                    (Some(b':'), _) => flags.colons += 1,
                    (Some(b'E' | b'O'), _) => {}
                    (Some(&letter), _) => break self.directive(letter, flags)?,
                    (None, _) => break false,
                }
            };
            self.out.extend(if is_known { &[] } else { &start[..start.len() - rest.len()] });
            Str::check_len(self.vm, self.out.len() + rest.len())?;
        }
        self.out.extend(rest);
        Ok(())
    }

    /// The year and week of ISO 8601, which belong to the week's Thursday.
    fn iso_week(&self) -> (i64, i64) {
        let Fields { year, month, day, week_day, .. } = self.fields;
        let thursday = days_from_date(year, month, day) - (week_day + 6) % 7 + 3;
        let year = (year - 1..=year + 1).rfind(|&year| days_from_date(year, 1, 1) <= thursday).unwrap_or(year);
        (year, (thursday - days_from_date(year, 1, 1)) / 7 + 1)
    }

    fn directive(&mut self, letter: u8, flags: Flags) -> Result<bool> {
        let Fields { year, month, day, year_day, week_day, day_second } = self.fields;
        let (hour, month_name, day_name) = (day_second / 3600, MONTHS[month as usize - 1], DAYS[week_day as usize]);
        let start = self.out.len();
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
            b'j' => (year_day, 3, b'0'),
            b'H' => (hour, 2, b'0'),
            b'k' => (hour, 2, b'_'),
            b'I' => ((hour + 11) % 12 + 1, 2, b'0'),
            b'l' => ((hour + 11) % 12 + 1, 2, b'_'),
            b'M' => (day_second / 60 % 60, 2, b'0'),
            b'S' => (day_second % 60, 2, b'0'),
            b's' => (self.time.seconds(), 1, b'0'),
            b'u' => ((week_day + 6) % 7 + 1, 1, b'0'),
            b'w' => (week_day, 1, b'0'),
            b'G' => (self.iso_week().0, 4, b'0'),
            b'g' => (self.iso_week().0.rem_euclid(100), 2, b'0'),
            b'V' => (self.iso_week().1, 2, b'0'),
            b'U' => ((year_day + 6 - week_day) / 7, 2, b'0'),
            b'W' => ((year_day + 6 - (week_day + 6) % 7) / 7, 2, b'0'),
            b'L' | b'N' => {
                self.out.extend(format!("{:09}", self.time.subsecond()).bytes());
                self.out.resize(start + flags.width.unwrap_or(if letter == b'L' { 3 } else { 9 }), b'0');
                return Ok(true);
            }
            _ => {
                let zone = if letter == b'Z' { self.time.zone_name(self.vm) } else { None };
                self.expand(
                    match letter {
                        b'B' => month_name,
                        b'b' | b'h' => &month_name[..3],
                        b'A' => day_name,
                        b'a' => &day_name[..3],
                        b'p' => ["AM", "PM"][hour as usize / 12],
                        b'P' => ["am", "pm"][hour as usize / 12],
                        b'Z' => zone.as_deref().unwrap_or(""),
                        b'c' => "%a %b %e %H:%M:%S %Y",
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
                    }
                    .as_bytes(),
                )?;
                match &mut self.out[start..] {
                    text if flags.swapcase && matches!(letter, b'p' | b'Z') => text.make_ascii_lowercase(),
                    text if flags.upcase || (flags.swapcase && letter != b'c') => text.make_ascii_uppercase(),
                    _ => {}
                }
                self.pad(start, flags.width.unwrap_or(0), flags.padding.unwrap_or(b'_'));
                return Ok(true);
            }
        };
        self.out.extend(itoa::Buffer::new().format(number).bytes());
        self.pad(start, flags.width.unwrap_or(width), flags.padding.unwrap_or(padding));
        Ok(true)
    }

    /// Widens what has been written from `start` on. Zeroes go behind a sign.
    fn pad(&mut self, start: usize, width: usize, padding: u8) {
        let missing = if padding == b'-' { 0 } else { width.saturating_sub(self.out.len() - start) };
        let at = start + usize::from(padding == b'0' && matches!(self.out.get(start), Some(b'+' | b'-')));
        self.out.splice(at..at, std::iter::repeat_n(if padding == b'0' { b'0' } else { b' ' }, missing));
    }

    fn offset(&mut self, flags: Flags) {
        let (start, offset) = (self.out.len(), self.time.offset(self.vm).0);
        let sign =
            if offset < 0 || (flags.padding == Some(b'-') && self.time.zone.get() == Zone::Utc) { '-' } else { '+' };
        let (hours, minutes, seconds) = (offset.abs() / 3600, offset.abs() / 60 % 60, offset.abs() % 60);
        let tail = match flags.colons {
            0 => format!("{minutes:02}"),
            3 if minutes == 0 && seconds == 0 => String::new(),
            colons if colons == 1 || (colons == 3 && seconds == 0) => format!(":{minutes:02}"),
            _ => format!(":{minutes:02}:{seconds:02}"),
        };
        self.out.extend(format!("{sign}{hours}{tail}").bytes());
        self.pad(
            start,
            flags.width.unwrap_or(0).max(3 + tail.len()),
            if flags.padding == Some(b'_') { b'_' } else { b'0' },
        );
    }
}
