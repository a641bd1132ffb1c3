//! The architectures. A sequence's sample is its steps, oldest first, each with a value for every column.

use crate::Network;
use crate::layers::Activation::{self, Linear, Relu};
use crate::layers::{
    Attention, Branches, Cell, Chain, Convolution, Dense, Dropout, LastStep, Layer, Recurrent, Unroll,
};

const CHANNELS: usize = 32;
const DILATIONS: [usize; 5] = [1, 2, 4, 8, 16];

fn dense(chain: Chain, outputs: usize, activation: Activation) -> Chain {
    let inputs = chain.width();
    chain.then(Dense { inputs, outputs, activation })
}

fn sequence(steps: usize, columns: usize) -> Chain {
    Chain::of(Unroll { stretch: 0..steps * columns, width: columns })
}

/// `widths` runs from the inputs to the outputs, and `activation` comes between each two layers.
pub fn feed_forward(widths: &[usize], activation: Activation) -> Network {
    let layer = |chain: Chain, (index, &[inputs, outputs]): (usize, &[usize; 2])| {
        chain.then(Dense {
            inputs,
            outputs,
            activation: if index + 2 < widths.len() { activation } else { Linear },
        })
    };
    Network::new(widths[0], widths.array_windows().enumerate().fold(Chain::default(), layer))
}

/// One layer of 64 units, and a head on its last step.
pub fn recurrent(cell: Cell, steps: usize, columns: usize, outputs: usize) -> Network {
    let encoder = sequence(steps, columns).then(Recurrent::new(cell, columns, 64)).then(LastStep(64));
    Network::new(steps * columns, dense(encoder, outputs, Linear))
}

/// Two bidirectional layers of 128 units each way, and a head on their attended mean.
pub fn attention_bilstm(steps: usize, columns: usize, outputs: usize, dropout: f32) -> Network {
    let both_ways = |inputs| Branches::bidirectional(Recurrent::new(Cell::Lstm, inputs, 128));
    let encoder = sequence(steps, columns)
        .then(both_ways(columns))
        .then(Dropout { width: 256, share: dropout })
        .then(both_ways(256))
        .then(Attention::new(256));
    Network::new(steps * columns, dense(encoder, outputs, Linear))
}

fn convolutions(steps: usize) -> Chain {
    Convolution::stack(steps, 1, CHANNELS, &DILATIONS, 1).into_iter().fold(sequence(steps, 1), Chain::then)
}

/// Five residual convolutions of one column, and a head on their last step.
pub fn tcn(steps: usize, outputs: usize) -> Network {
    Network::new(steps, dense(convolutions(steps), outputs, Linear))
}

/// The same, with a second sequence after the first. A residual block adds that to the encoding.
pub fn two_input_tcn(steps: usize, outputs: usize) -> Network {
    let second = Chain::of(Unroll { stretch: steps..2 * steps, width: steps });
    let block = dense(dense(second, CHANNELS, Relu), CHANNELS, Linear);
    let merged = Chain::of(Branches::sum(convolutions(steps), block));
    Network::new(2 * steps, dense(dense(merged, CHANNELS, Relu), outputs, Linear))
}
