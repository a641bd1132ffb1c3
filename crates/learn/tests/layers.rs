//! Every layer's gradient against finite differences, and what gradients cannot show.

use foresail_learn::layers::Activation::{Linear, Relu, Tanh};
use foresail_learn::layers::{
    Attention, Branches, Cell, Chain, Convolution, Dense, Dropout, LastStep, Layer, Recurrent, Unroll,
};
use foresail_learn::{Network, Pass, least_squares, nets};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

const STEPS: usize = 7;

fn rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

fn random(count: usize, seed: u64) -> Vec<f32> {
    let mut rng = rng(seed);
    (0..count).map(|_| rng.random_range(-1.0..1.0)).collect()
}

fn run(network: &Network, inputs: &[f32]) -> Vec<f32> {
    network.forward(inputs, &mut Pass::default()).to_vec()
}

/// Puts a dense layer first, whose gradient then tests the slopes that `layer` passes back.
fn after_dense(layer: impl Layer + 'static) -> Network {
    let first = Dense { inputs: 2, outputs: 16, activation: Linear };
    Network::new(2 * STEPS, Chain::of(Unroll { stretch: 0..2 * STEPS, width: 2 }).then(first).then(layer))
}

/// Compares about 300 slopes. A nudge may cross a ReLU's kink, so a few may differ where there are `kinks`.
#[track_caller]
fn check(network: Network, samples: usize, kinks: bool) {
    let (mut network, pass) = (network.randomised(&mut rng(1)), &mut Pass::default());
    let count = network.parameters().len();
    network
        .parameters_mut()
        .iter_mut()
        .zip(random(count, 2))
        .for_each(|(value, noise)| *value += 0.05 * noise);
    let inputs = random(samples * network.inputs(), 3);
    let slopes = random(run(&network, &inputs).len(), 4);
    let loss = |network: &Network, pass: &mut Pass| {
        let outputs = network.forward_in_training(&inputs, pass, &mut rng(5));
        outputs.iter().zip(&slopes).map(|(output, slope)| f64::from(output * slope)).sum::<f64>()
    };
    // Twice, so that anything left over in the pass would show.
    let [_, gradient] = [(); 2].map(|()| {
        loss(&network, pass);
        network.backward(&inputs, pass, &mut slopes.clone()).to_vec()
    });
    let typical = gradient.iter().map(|slope| f64::from(slope.abs())).sum::<f64>() / count as f64;
    assert!(typical > 1e-3);

    let step = if kinks { 1e-3 } else { 1e-2 };
    let wrong = (0..count.min(48)).chain((0..count).rev().step_by(count.div_ceil(250))).filter(|&index| {
        let [up, down] = [step, -step].map(|nudge| {
            let mut nudged = network.clone();
            nudged.parameters_mut()[index] += nudge;
            loss(&nudged, pass)
        });
        let (measured, slope) = ((up - down) / f64::from(2.0 * step), f64::from(gradient[index]));
        (measured - slope).abs() > 0.01 * (slope.abs() + 2.0 * typical)
    });
    let wrong: Vec<_> = wrong.collect();
    assert!(wrong.len() <= if kinks { 5 } else { 0 }, "{wrong:?} of {count}");
}

#[test]
fn dense_gradients() {
    check(nets::feed_forward(&[5, 19, 6, 3], Tanh), 4, false);
    check(nets::feed_forward(&[5, 19, 6, 3], Relu), 4, true);
}

#[test]
fn recurrent_gradients_in_both_directions_and_across_spans() {
    for (cell, samples) in [(Cell::Lstm, 1), (Cell::Lstm, 100), (Cell::Gru, 3), (Cell::Gru, 300)] {
        check(after_dense(Branches::bidirectional(Recurrent::new(cell, 16, 32))), samples, false);
    }
    check(after_dense(Chain::of(Recurrent::new(Cell::Lstm, 16, 16)).then(LastStep(16))), 3, false);
}

#[test]
fn attention_and_dropout_gradients() {
    check(after_dense(Attention::new(16)), 3, false);
    check(after_dense(Dropout { width: 16, share: 0.3 }), 3, false);
}

#[test]
fn convolution_gradients() {
    for kept in [1, STEPS] {
        let layers = Convolution::stack(STEPS, 16, 16, &[1, 2, 4], kept);
        check(after_dense(layers.into_iter().fold(Chain::default(), Chain::then)), 3, true);
    }
    check(nets::two_input_tcn(70, 3), 2, true);
}

#[test]
fn skipping_steps_changes_nothing_and_no_step_sees_a_later_one() {
    let network = |kept| {
        let layers = Convolution::stack(80, 1, 8, &[1, 2, 4, 8, 16], kept);
        let chain = layers.into_iter().fold(Chain::of(Unroll { stretch: 0..80, width: 1 }), Chain::then);
        Network::new(80, chain).randomised(&mut rng(1))
    };
    let (every, last, inputs) = (network(80), network(1), random(80, 2));
    let whole = run(&every, &inputs);
    assert!(whole[79 * 8..].iter().zip(run(&last, &inputs)).all(|(a, b)| (a - b).abs() < 1e-5));

    let mut changed = inputs;
    changed[10] += 50.0;
    let differs = |(a, b): (&[f32], &[f32])| a != b;
    let felt: Vec<bool> = whole.chunks(8).zip(run(&every, &changed).chunks(8)).map(differs).collect();
    assert_eq!(
        (felt.iter().position(|&felt| felt), felt.iter().rposition(|&felt| felt)),
        (Some(10), Some(72))
    );
}

#[test]
fn a_sample_gives_the_same_alone_as_in_a_batch() {
    let networks =
        [nets::recurrent(Cell::Gru, 9, 2, 3), nets::attention_bilstm(9, 2, 3, 0.2), nets::tcn(18, 3)];
    for network in networks.map(|network| network.randomised(&mut rng(1))) {
        let inputs = random(70 * 18, 2);
        let alone = inputs.chunks(18).flat_map(|sample| run(&network, sample));
        assert!(alone.zip(run(&network, &inputs)).all(|(a, b)| (a - b).abs() < 1e-5));
    }
}

#[test]
fn dropout_keeps_the_mean_and_acts_only_in_training() {
    let (network, ones) = (Network::new(10, Chain::of(Dropout { width: 10, share: 0.2 })), [1.0; 10_000]);
    assert_eq!(run(&network, &ones), ones);
    let outputs = network.forward_in_training(&ones, &mut Pass::default(), &mut rng(1)).to_vec();
    let zeros = outputs.iter().filter(|&&value| value == 0.0).count();
    assert!((1900..2100).contains(&zeros) && (outputs.iter().sum::<f32>() - 1e4).abs() < 150.0);
}

#[test]
fn least_squares_recovers_a_dense_layer() {
    let (mut network, inputs) = (nets::feed_forward(&[4, 3], Linear), random(4 * 50, 1));
    network.parameters_mut().copy_from_slice(&random(15, 2));
    let found = least_squares(&inputs, &run(&network, &inputs), 50).unwrap();
    assert!(found.iter().zip(network.parameters()).all(|(a, b)| (a - b).abs() < 1e-3), "{found:?}");
}
