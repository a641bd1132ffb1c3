//! Durations as people write them: `90s`, `3m`, `1h30m`, `14d`.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

pub const MINUTE: Duration = Duration::from_secs(60);
pub const HOUR: Duration = Duration::from_secs(3600);
pub const DAY: Duration = Duration::from_secs(86_400);
pub const WEEK: Duration = Duration::from_secs(7 * 86_400);

/// Nothing here looks further than this, and the bound keeps date arithmetic from overflowing.
const LONGEST: Duration = Duration::from_secs(3660 * 86_400);

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0:?} is not a duration such as 90s, 3m or 14d, of at most ten years")]
pub struct BadDuration(String);

pub fn parse(text: &str) -> Result<Duration, BadDuration> {
    let span = text.parse::<Span>().ok();
    let signed = span.and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()).ok());
    let duration = signed.and_then(|signed| Duration::try_from(signed).ok());
    duration.filter(|&duration| duration <= LONGEST).ok_or_else(|| BadDuration(text.to_owned()))
}

/// The two largest units, which is as precise as anyone reads: `1m30s`, `13d23h`.
pub fn show(duration: Duration) -> String {
    let seconds = duration.as_secs();
    let parts =
        [(seconds / 86_400, "d"), (seconds / 3600 % 24, "h"), (seconds / 60 % 60, "m"), (seconds % 60, "s")];
    let leading = parts.iter().skip_while(|(count, _)| *count == 0).take(2);
    let text: String =
        leading.filter(|(count, _)| *count > 0).map(|(count, unit)| format!("{count}{unit}")).collect();
    if text.is_empty() { "0s".to_owned() } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_it_shows() {
        for (text, seconds) in [("0s", 0), ("1m30s", 90), ("3m", 180), ("1h30m", 5400), ("14d", 1_209_600)] {
            assert_eq!(parse(text), Ok(Duration::from_secs(seconds)));
            assert_eq!(show(Duration::from_secs(seconds)), text);
        }
    }

    #[test]
    fn refuses_what_has_no_fixed_positive_length() {
        for text in ["", "90", "-3m", "1mo", "soon", "99999d"] {
            assert!(parse(text).is_err(), "{text}");
        }
    }
}
