use rand::RngExt;
use rand::rngs::ChaCha8Rng;

use super::{Given, Layer, Memo, Slopes};

/// In training, zeroes a `share` of the values and scales the rest up to match.
#[derive(Clone, Copy, Debug)]
pub struct Dropout {
    pub width: usize,
    pub share: f32,
}

impl Layer for Dropout {
    fn kind(&self) -> &'static str {
        "dropout"
    }

    fn width(&self) -> usize {
        self.width
    }

    fn forward(&self, given: Given, memo: &mut Memo, noise: Option<&mut ChaCha8Rng>) {
        let factors = &mut memo.buffers[0];
        factors.sized(0);
        if let Some(noise) = noise.filter(|_| self.share > 0.0) {
            let mut draws = vec![0_u16; given.x.len()];
            noise.fill(&mut draws[..]);
            let (least, kept) = ((self.share * 65_536.0) as u16, (1.0 - self.share).recip());
            for (factor, draw) in factors.sized(draws.len()).iter_mut().zip(draws) {
                *factor = if draw < least { 0.0 } else { kept };
            }
        }
        memo.y.set(given.x);
        scale(&mut memo.y, factors);
    }

    fn backward(&self, _: Given, memo: &mut Memo, Slopes { dy, dx, .. }: Slopes) {
        let Some(dx) = dx else { return };
        dx.copy_from_slice(dy);
        scale(dx, &memo.buffers[0]);
    }
}

fn scale(values: &mut [f32], factors: &[f32]) {
    values.iter_mut().zip(factors).for_each(|(value, factor)| *value *= factor);
}
