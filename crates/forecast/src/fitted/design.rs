//! Each fitted model's network and settings.

use foresail_learn::layers::{Activation, Cell};
use foresail_learn::{Network, nets};
use foresail_series::Step;

use crate::Model;
use crate::point::Past;

#[derive(Clone, Copy)]
pub struct Design {
    /// The steps that it sees.
    pub window: usize,
    /// The most batches in a first fit, which makes each model take some seconds. With none, it is
    /// solved exactly by least squares.
    pub batches: usize,
    /// Whether it reads the demand and then the demand plus its trend, in place of rows.
    pub trend_enhanced: bool,
    /// From the window, the columns and the outputs.
    build: fn(usize, usize, usize) -> Network,
}

impl Design {
    pub fn of(model: Model) -> Option<Self> {
        let design = |window, batches, build| Self { window, batches, trend_enhanced: false, build };
        Some(match model {
            Model::Auto | Model::LastValue | Model::SeasonalNaive => return None,
            Model::Autoregressive => design(60, 0, |steps, columns, outputs| {
                nets::feed_forward(&[steps * columns, outputs], Activation::Linear)
            }),
            Model::FeedForward => design(60, 6000, |steps, columns, outputs| {
                nets::feed_forward(&[steps * columns, 64, 64, outputs], Activation::Relu)
            }),
            Model::Gru => design(60, 1600, |steps, columns, outputs| {
                nets::recurrent(Cell::Gru, steps, columns, outputs)
            }),
            Model::Lstm => design(60, 1600, |steps, columns, outputs| {
                nets::recurrent(Cell::Lstm, steps, columns, outputs)
            }),
            Model::TeTcn => Self {
                trend_enhanced: true,
                ..design(180, 6000, |steps, _, outputs| nets::two_input_tcn(steps, outputs))
            },
            Model::AttentionBilstm => design(24, 500, |steps, columns, outputs| {
                nets::attention_bilstm(steps, columns, outputs, 0.2)
            }),
        })
    }

    pub fn network(self, columns: usize, outputs: usize) -> Network {
        (self.build)(self.window, columns, outputs)
    }

    pub fn past(self, rows: usize, step: Step) -> Past {
        if self.trend_enhanced { Past::new(rows).with_trend(step) } else { Past::new(rows) }
    }
}
