use crate::lanes::vectorised;

/// Adam (Kingma and Ba, 2015) with decoupled weight decay.
#[derive(Clone, Debug)]
pub struct Adam {
    moments: Vec<f32>,
    squares: Vec<f32>,
    steps: i32,
    weight_decay: f32,
}

const MOMENT_DECAY: f32 = 0.9;
const SQUARE_DECAY: f32 = 0.999;
const EPSILON: f32 = 1e-8;

impl Adam {
    pub fn new(parameters: usize, weight_decay: f32) -> Self {
        Self { moments: vec![0.0; parameters], squares: vec![0.0; parameters], steps: 0, weight_decay }
    }

    pub fn step(&mut self, parameters: &mut [f32], gradient: &[f32], rate: f32) {
        self.steps = self.steps.saturating_add(1);
        let moment_scale = rate / (1.0 - MOMENT_DECAY.powi(self.steps));
        let square_scale = (1.0 - SQUARE_DECAY.powi(self.steps)).recip();
        let kept = 1.0 - rate * self.weight_decay;
        let state = self.moments.iter_mut().zip(&mut self.squares);
        vectorised!(_ => for ((parameter, slope), (moment, square)) in parameters.iter_mut().zip(gradient).zip(state) {
            *moment = flushed(MOMENT_DECAY * *moment + (1.0 - MOMENT_DECAY) * slope);
            *square = flushed(SQUARE_DECAY * *square + (1.0 - SQUARE_DECAY) * slope * slope);
            *parameter =
                kept * *parameter - moment_scale * *moment / ((*square * square_scale).sqrt() + EPSILON);
        });
    }
}

/// Shortens `gradient` to a length of at most `longest`.
pub fn clip(gradient: &mut [f32], longest: f32) {
    let length = faer::ColRef::from_slice(gradient).norm_l2();
    if length > longest {
        gradient.iter_mut().for_each(|slope| *slope *= longest / length);
    }
}

/// The state of a dead unit decays into subnormal numbers, on which processors are far slower.
#[inline(always)]
fn flushed(value: f32) -> f32 {
    if value.abs() < 1e-30 { 0.0 } else { value }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_minimum_of_a_badly_scaled_bowl() {
        let (mut adam, mut point) = (Adam::new(2, 0.0), [0.0_f32; 2]);
        for _ in 0..2000 {
            let gradient = [1000.0 * (point[0] - 3.0), 0.001 * (point[1] + 2.0)];
            adam.step(&mut point, &gradient, 0.02);
        }
        assert!((point[0] - 3.0).abs() < 0.01 && (point[1] + 2.0).abs() < 0.01, "{point:?}");
    }
}
