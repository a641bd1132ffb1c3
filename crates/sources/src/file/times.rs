//! Timestamps in their common spellings. One with no zone is taken as UTC.

use std::str::FromStr;

use jiff::civil::{Date, DateTime, Time};
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::Offset;
use jiff::{Timestamp, fmt::rfc2822};

use super::layout::Table;
use super::{Options, Problem, numbers, quoted};

const PLAIN_DATES: &[&str] = &[
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d %B %Y",
    "%d %b %Y",
    "%d-%b-%Y",
    "%d-%b-%y",
    "%d/%b/%Y",
    "%B %d, %Y",
    "%b %d, %Y",
    "%B %d %Y",
    "%b %d %Y",
];
const DAY_FIRST: &[&str] = &["%d/%m/%Y", "%d-%m-%Y", "%d.%m.%Y", "%d/%m/%y", "%d.%m.%y"];
/// Nobody writes the month first between dots.
const MONTH_FIRST: &[&str] = &["%m/%d/%Y", "%m-%d-%Y", "%d.%m.%Y", "%m/%d/%y", "%d.%m.%y"];
const TIMES: &[&str] = &["%I:%M:%S%.f %p", "%I:%M %p", "%H:%M:%S%.f", "%H:%M"];
/// A spreadsheet counts days from 30 December 1899. These are the years 1954 to 2119.
const SPREADSHEET_DAYS: std::ops::Range<f64> = 20_000.0..80_000.0;
const SPREADSHEET_EPOCH: f64 = 25_569.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

impl FromStr for DateOrder {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text {
            "dmy" => Ok(Self::DayFirst),
            "mdy" => Ok(Self::MonthFirst),
            _ => Err("choose dmy or mdy"),
        }
    }
}

pub(super) fn is_time(cell: &str) -> bool {
    let cell = cell.trim();
    count(cell).is_some()
        || [DateOrder::DayFirst, DateOrder::MonthFirst].into_iter().any(|order| dated(cell, order).is_some())
}

pub(super) fn is_time_of_day(cell: &str) -> bool {
    time_of_day(cell).is_some()
}

pub(super) fn parse(table: &Table, options: &Options) -> Result<Vec<Timestamp>, Problem> {
    let (column, order) = (&table.times, options.date_order);
    let read = |time: &dyn Fn(&str) -> Option<Timestamp>| -> Result<Vec<Timestamp>, Problem> {
        column.cells().map(|(line, cell)| time(cell).ok_or_else(|| not_a_time(line, cell))).collect()
    };
    let Some((line, first)) = column.cells().next() else { return Ok(Vec::new()) };
    if count(first).is_some() && compact(first).is_none() {
        let counts = numbers::parse(column, table.separator, options.decimal)?;
        let times = counted(&counts).zip(column.cells());
        return times.map(|(time, (line, cell))| time.ok_or_else(|| not_a_time(line, cell))).collect();
    }

    let in_order = |order| read(&|cell| compact(cell).or_else(|| dated(cell, order)));
    if let Some(order) = order.or(iso(first).map(|_| DateOrder::DayFirst)) {
        return in_order(order);
    }
    match (in_order(DateOrder::DayFirst), in_order(DateOrder::MonthFirst)) {
        (Ok(day_first), Ok(month_first)) if day_first != month_first => {
            // Read the wrong way, days that follow each other lie a month apart.
            let span = |times: &[Timestamp]| Some(times.iter().max()?.duration_since(*times.iter().min()?));
            match span(&day_first).cmp(&span(&month_first)) {
                std::cmp::Ordering::Less => Ok(day_first),
                std::cmp::Ordering::Greater => Ok(month_first),
                std::cmp::Ordering::Equal => Err(Problem::at(
                    line,
                    format!(
                        "{} could have the day or the month first; say which with --date-order dmy or mdy",
                        quoted(first)
                    ),
                )),
            }
        }
        (Ok(times), _) | (_, Ok(times)) => Ok(times),
        (Err(day_first), Err(month_first)) => {
            Err(if month_first.line > day_first.line { month_first } else { day_first })
        }
    }
}

fn not_a_time(line: u64, cell: &str) -> Problem {
    Problem::at(line, format!("{} is not a timestamp, or not one like those above", quoted(cell)))
}

/// Times given as numbers: since 1970 or the start of a trace, or in a spreadsheet's days.
fn counted(counts: &[Option<f64>]) -> impl Iterator<Item = Option<Timestamp>> {
    let known = || counts.iter().flatten();
    let in_days =
        known().all(|days| SPREADSHEET_DAYS.contains(days)) && known().any(|days| days.fract() != 0.0);
    // Seconds, milliseconds, microseconds or nanoseconds, whichever puts the first before the year 5138.
    let first = known().next().copied().unwrap_or_default();
    let per_second = [1.0, 1e3, 1e6].into_iter().find(|unit| first < 1e11 * unit).unwrap_or(1e9);
    counts.iter().map(move |count| {
        let count = count.filter(|count| *count >= 0.0)?;
        let seconds =
            if in_days { ((count - SPREADSHEET_EPOCH) * 86_400.0).round() } else { count / per_second };
        Timestamp::from_millisecond((seconds * 1e3).round() as i64).ok()
    })
}

fn count(cell: &str) -> Option<f64> {
    numbers::number(cell, '.')
        .or_else(|| numbers::number(cell, ','))
        .filter(|count| count.is_finite() && *count >= 0.0)
}

/// `20260105`, `202601050900` or `20260105090000`.
fn compact(cell: &str) -> Option<Timestamp> {
    let shaped = [8, 12, 14].contains(&cell.len()) && (cell.starts_with("19") || cell.starts_with("20"));
    let time = shaped.then(|| DateTime::strptime("%Y%m%d%H%M%S", format!("{cell:0<14}")).ok())??;
    Offset::UTC.to_timestamp(time).ok()
}

fn iso(cell: &str) -> Option<Timestamp> {
    cell.parse().ok().or_else(|| Offset::UTC.to_timestamp(cell.parse().ok()?).ok())
}

fn dated(cell: &str, order: DateOrder) -> Option<Timestamp> {
    iso(cell).or_else(|| spelled(cell, order)).or_else(|| Some(rfc2822::parse(cell).ok()?.timestamp()))
}

fn spelled(cell: &str, order: DateOrder) -> Option<Timestamp> {
    let ordered = if order == DateOrder::DayFirst { DAY_FIRST } else { MONTH_FIRST };
    let (date, rest) = ordered.iter().chain(PLAIN_DATES).find_map(|format| {
        let (parsed, length) = BrokenDownTime::parse_prefix(format, cell).ok()?;
        let date: Date = parsed.to_date().ok().filter(|date| date.year() >= 1900)?;
        Some((date, &cell[length..])).filter(|(_, rest)| !rest.starts_with(|c: char| c.is_ascii_digit()))
    })?;
    let rest = rest.trim_start_matches([' ', ',', 'T', 't', ':', '@']);
    let (time, zone) = if rest.is_empty() { (Time::midnight(), rest) } else { time_of_day(rest)? };
    let zone = zone.to_ascii_uppercase();
    let offset = match zone.trim_matches(|c: char| c == ' ' || "UTCGMZ".contains(c)) {
        "" if ["", "Z", "UTC", "GMT"].contains(&zone.trim()) => Offset::UTC,
        offset => {
            ["%z", "%:z"].iter().find_map(|format| BrokenDownTime::parse(format, offset).ok()?.offset())?
        }
    };
    offset.to_timestamp(date.to_datetime(time)).ok()
}

/// The time that `text` begins with, and the rest.
fn time_of_day(text: &str) -> Option<(Time, &str)> {
    TIMES.iter().find_map(|format| {
        let (parsed, length) = BrokenDownTime::parse_prefix(format, text).ok()?;
        Some((parsed.to_time().ok()?, &text[length..]))
    })
}
