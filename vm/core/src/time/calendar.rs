//! The Gregorian calendar, on days that count from 1970-01-01. Years start in March here, which puts the leap day last.

pub(crate) const DAY: i64 = 86_400;
/// The calendar repeats after 400 years.
const ERA_DAYS: i64 = 146_097;
/// From 0000-03-01, where an era starts, to 1970-01-01.
const EPOCH_DAYS: i64 = 719_468;

pub(crate) const MONTHS: [&str; 12] = [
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
pub(crate) const WEEK_DAYS: [&str; 7] = ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Civil {
    pub year: i64,
    pub month: i64,
    pub day: i64,
}

impl Civil {
    pub fn new_year(year: i64) -> Civil {
        Civil { year, month: 1, day: 1 }
    }

    /// The year that starts in March, and the days since its start.
    pub fn shifted(self) -> (i64, i64) {
        (self.year - i64::from(self.month < 3), (153 * ((self.month + 9) % 12) + 2) / 5 + self.day - 1)
    }

    pub fn from_shifted(year: i64, days: i64) -> Civil {
        let months = (5 * days + 2) / 153;
        Civil {
            year: year + i64::from(months >= 10),
            month: (months + 2) % 12 + 1,
            day: days - (153 * months + 2) / 5 + 1,
        }
    }

    pub fn to_days(self) -> i64 {
        let (year, days) = self.shifted();
        let (era, year) = (year.div_euclid(400), year.rem_euclid(400));
        era * ERA_DAYS + year * 365 + year / 4 - year / 100 + days - EPOCH_DAYS
    }

    #[inline]
    pub fn from_days(days: i64) -> Civil {
        let (era, days) = ((days + EPOCH_DAYS).div_euclid(ERA_DAYS), (days + EPOCH_DAYS).rem_euclid(ERA_DAYS));
        let year = (days - days / 1460 + days / 36_524 - days / (ERA_DAYS - 1)) / 365;
        Civil::from_shifted(era * 400 + year, days - (year * 365 + year / 4 - year / 100))
    }
}

/// Sunday is zero.
pub(crate) fn week_day(days: i64) -> i64 {
    (days + 4).rem_euclid(7)
}

/// The year and week of ISO 8601, which belong to the week's Thursday. `new_year` gives the first day of a year.
pub(crate) fn iso_week(days: i64, year: i64, new_year: impl Fn(i64) -> i64) -> (i64, i64) {
    let thursday = days - (week_day(days) + 6) % 7 + 3;
    let year = (year - 1..=year + 1).rfind(|&year| new_year(year) <= thursday).unwrap_or(year);
    (year, (thursday - new_year(year)) / 7 + 1)
}

#[test]
fn days_and_dates_correspond() {
    assert_eq!(Civil::from_days(11_016), Civil { year: 2000, month: 2, day: 29 });
    (-800_000..800_000).step_by(7).for_each(|days| assert_eq!(Civil::from_days(days).to_days(), days));
}
