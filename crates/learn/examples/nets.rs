//! Times five networks on one thread: a training step (forward, squared error, backward, Adam) and the
//! inference of one sample. Each figure is the median of five blocks.

use std::hint::black_box;
use std::time::{Duration, Instant};

use foresail_learn::layers::{Activation, Cell};
use foresail_learn::{Adam, Network, Pass, nets};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

const BLOCK: Duration = Duration::from_millis(400);

fn seconds(mut work: impl FnMut()) -> f64 {
    (0..3).for_each(|_| work());
    let mut blocks = [(); 5].map(|()| {
        let (began, mut count) = (Instant::now(), 0.0);
        while began.elapsed() < BLOCK {
            work();
            count += 1.0;
        }
        began.elapsed().as_secs_f64() / count
    });
    blocks.sort_by(f64::total_cmp);
    blocks[2]
}

fn time(network: Network, batch: usize) -> Value {
    let rng = &mut ChaCha8Rng::seed_from_u64(0);
    let (mut network, pass) = (network.randomised(rng), &mut Pass::default());
    let mut random = |count: usize| (0..count).map(|_| rng.random_range(-1.7..1.7)).collect::<Vec<f32>>();
    let inputs = random(batch * network.inputs());
    let targets = random(network.forward(&inputs, pass).len());
    let mut adam = Adam::new(network.parameters().len(), 0.0);
    let train = seconds(|| {
        let misses = network.forward_in_training(&inputs, pass, rng).iter().zip(&targets);
        let mut slopes: Vec<f32> =
            misses.map(|(output, target)| 2.0 * (output - target) / targets.len() as f32).collect();
        let gradient = network.backward(&inputs, pass, &mut slopes);
        adam.step(network.parameters_mut(), gradient, 1e-4);
    });
    let infer = seconds(|| _ = black_box(network.forward(black_box(&inputs[..network.inputs()]), pass)));
    json!({
        "train_ms": (train * 1e6).round() / 1e3,
        "infer_us": (infer * 1e7).round() / 10.0,
        "params": network.parameters().len(),
    })
}

fn main() {
    let policy = |width| nets::feed_forward(&[14, width, width, 1], Activation::Tanh);
    let figures = json!({
        "threads": 1,
        "lstm": time(nets::recurrent(Cell::Lstm, 60, 1, 1), 64),
        "bilstm": time(nets::attention_bilstm(24, 4, 6, 0.0), 64),
        "tcn": time(nets::tcn(180, 1), 64),
        "actor": time(policy(32), 1024),
        "critic": time(policy(256), 1024),
    });
    println!("{figures}");
}
