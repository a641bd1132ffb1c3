use foresail_series::text::{number, percent};
use jiff::Timestamp;

/// Times are labelled at a multiple of one of these, in seconds.
const TIME_SPACINGS: [i64; 17] = [
    1, 5, 15, 60, 300, 600, 1800, 3600, 10_800, 21_600, 43_200, 86_400, 172_800, 604_800, 1_209_600,
    2_592_000, 7_776_000,
];
const MOST_TICKS: i64 = 8;

pub struct Axis {
    low: f64,
    high: f64,
    logarithmic: bool,
    pub ticks: Vec<(f64, String)>,
}

impl Axis {
    /// From zero to a round number at or above `highest`.
    pub fn amounts(highest: f64) -> Self {
        let highest = if highest > 0.0 { highest } else { 1.0 };
        let decade = 10_f64.powf((highest / 5.0).log10().floor());
        let spacing = [1.0, 2.0, 5.0]
            .map(|digit| digit * decade)
            .into_iter()
            .find(|spacing| highest / spacing <= 6.0)
            .unwrap_or(10.0 * decade);
        let count = (highest / spacing).ceil();
        let label = |value: f64| {
            let unit = [(1e12, "T"), (1e9, "G"), (1e6, "M")]
                .into_iter()
                .find(|&(size, _)| value >= size && value < 1e15);
            unit.map_or(number(value), |(size, letter)| number(value / size) + letter)
        };
        let ticks =
            (0..=count as u32).map(|index| f64::from(index) * spacing).map(|value| (value, label(value)));
        Self { low: 0.0, high: count * spacing, logarithmic: false, ticks: ticks.collect() }
    }

    /// Shares, on a logarithmic scale of whole decades.
    pub fn shares(lowest: f64, highest: f64) -> Self {
        let (low, high) = ((lowest.log10() + 1e-6).floor() as i32, (highest.log10() - 1e-6).ceil() as i32);
        let ticks = (low..=high).map(|power| (10_f64.powi(power), percent(10_f64.powi(power)))).collect();
        Self { low: low.into(), high: high.into(), logarithmic: true, ticks }
    }

    /// Positions are seconds since the epoch.
    pub fn times(from: Timestamp, to: Timestamp) -> Self {
        let (from, to) = (from.as_second(), to.as_second().max(from.as_second() + 1));
        let spacing = TIME_SPACINGS
            .into_iter()
            .find(|spacing| (to - from) / spacing < MOST_TICKS)
            .unwrap_or((to - from) / MOST_TICKS + 1);
        let tick = |at: i64| {
            let format = match spacing {
                2_592_000.. => "%-d %b %Y",
                _ if at % 86_400 == 0 => "%-d %b",
                60.. => "%H:%M",
                _ => "%H:%M:%S",
            };
            Some((at as f64, Timestamp::from_second(at).ok()?.strftime(format).to_string()))
        };
        let ticks =
            (from + (-from).rem_euclid(spacing)..=to).step_by(spacing as usize).filter_map(tick).collect();
        Self { low: from as f64, high: to as f64, logarithmic: false, ticks }
    }

    /// From 0 to 1 along the axis. What lies below a logarithmic axis, zero included, is at its start.
    pub fn place(&self, value: f64) -> f64 {
        let value = if self.logarithmic { value.log10().max(self.low) } else { value };
        ((value - self.low) / (self.high - self.low)).clamp(-10.0, 10.0)
    }
}
