//! The network's inputs, on a scale that is the same for every workload.

/// Maps demand to the network's scale: linear within `spread` of `centre`, logarithmic beyond. So a 1%
/// ripple and a hundredfold burst both keep their detail, and the units of the demand drop out.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Scale {
    pub centre: f32,
    pub spread: f32,
}

/// About 600,000 spreads. Nothing is learned from further out.
const FURTHEST: f32 = 14.0;

impl Scale {
    pub fn change(self, change: f32) -> f32 {
        squash(change / self.spread)
    }

    pub fn level(self, value: f32) -> f32 {
        self.change(value - self.centre)
    }

    pub fn demand(self, scaled: f32) -> f32 {
        let grown = scaled.clamp(-FURTHEST, FURTHEST).exp();
        self.centre + self.spread * (grown - grown.recip()) / 2.0
    }
}

/// `asinh`, bounded, and zero for a gap.
fn squash(value: f32) -> f32 {
    if value.is_nan() {
        return 0.0;
    }
    (value.abs() + (value * value + 1.0).sqrt()).ln().min(FURTHEST).copysign(value)
}

/// Collects one row of inputs.
pub struct Features<'a> {
    pub scale: Scale,
    pub row: &'a mut Vec<f32>,
}

impl Features<'_> {
    /// Amounts of demand.
    pub fn levels(&mut self, values: impl IntoIterator<Item = f32>) {
        let scale = self.scale;
        self.row.extend(values.into_iter().map(|value| scale.level(value)));
    }

    /// Differences between amounts of demand.
    pub fn changes(&mut self, values: impl IntoIterator<Item = f32>) {
        let scale = self.scale;
        self.row.extend(values.into_iter().map(|value| scale.change(value)));
    }

    /// Numbers of steps or samples.
    pub fn counts(&mut self, values: impl IntoIterator<Item = f32>) {
        self.row.extend(values.into_iter().map(|value| squash(value) / 3.0));
    }

    /// Values that have no unit and are near one in size.
    pub fn plain(&mut self, values: impl IntoIterator<Item = f32>) {
        self.row.extend(values);
    }
}
