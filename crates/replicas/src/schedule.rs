use std::time::Duration;

use croner::Cron;
use jiff::Timestamp;
use jiff::tz::TimeZone;

/// A minimum that holds for a while from each time that a cron expression names.
#[derive(Clone, Debug)]
pub struct Schedule {
    pub name: String,
    pub min: u32,
    start: Cron,
    zone: TimeZone,
    length: Duration,
}

impl Schedule {
    pub fn new(name: &str, start: &str, zone: &str, length: Duration, min: u32) -> Result<Self, String> {
        let schedule = Self {
            name: name.to_owned(),
            min,
            start: start.parse().map_err(|error| format!("{start:?} is not a cron expression: {error}"))?,
            zone: TimeZone::get(zone)
                .map_err(|_| format!("{zone:?} is not a time zone such as Europe/Berlin"))?,
            length,
        };
        schedule
            .next_start(Timestamp::UNIX_EPOCH)
            .ok_or_else(|| format!("{start:?} names no time that exists"))?;
        Ok(schedule)
    }

    pub fn next_start(&self, after: Timestamp) -> Option<Timestamp> {
        let next = self.start.find_next_occurrence(&after.to_zoned_datetime(self.zone.clone()), false);
        next.ok().map(|next| next.timestamp())
    }

    /// Whether the minimum holds now, or will once a replica asked for now is ready.
    pub fn applies(&self, now: Timestamp, lead: Duration) -> bool {
        let start = now.checked_sub(self.length).ok().and_then(|earliest| self.next_start(earliest));
        start.is_some_and(|start| now.checked_add(lead).is_ok_and(|ready| start <= ready))
    }
}

#[cfg(test)]
mod tests {
    use foresail_series::duration::{HOUR, MINUTE};

    use super::*;

    #[test]
    fn follows_local_time_across_daylight_saving_and_starts_early_by_the_lead() {
        let office = Schedule::new("office", "0 9 * * *", "Europe/Berlin", HOUR, 5).unwrap();
        let applies = |time: &str| office.applies(time.parse().unwrap(), 2 * MINUTE);
        for (day, before, during) in [("2026-03-28", "07", "08"), ("2026-03-29", "06", "07")] {
            assert!(!applies(&format!("{day}T{before}:57:59Z")));
            assert!(applies(&format!("{day}T{before}:58:00Z")));
            assert!(applies(&format!("{day}T{during}:59:59Z")));
        }
        assert!(!applies("2026-03-29T08:00:00Z"));
    }

    #[test]
    fn names_what_is_wrong() {
        let error = |start, zone| Schedule::new("a", start, zone, HOUR, 1).unwrap_err();
        assert!(error("at nine", "UTC").contains("not a cron expression"));
        assert!(error("0 9 * * *", "Berlin").contains("not a time zone"));
        assert!(error("0 9 30 2 *", "UTC").contains("no time that exists"));
    }
}
