use std::ops::{Deref, DerefMut};

use aligned_vec::{AVec, CACHELINE_ALIGN};

/// Values that start on a cache line. Otherwise every load of sixteen would straddle two.
#[derive(Clone, Debug)]
pub struct Buffer(AVec<f32>);

impl Default for Buffer {
    fn default() -> Self {
        Self(AVec::new(CACHELINE_ALIGN))
    }
}

impl Buffer {
    /// At `length`, holding whatever it held.
    pub fn sized(&mut self, length: usize) -> &mut [f32] {
        self.0.resize(length, 0.0);
        self
    }

    pub fn zeroed(&mut self, length: usize) -> &mut [f32] {
        self.sized(length).fill(0.0);
        self
    }

    pub fn set(&mut self, values: &[f32]) {
        self.sized(values.len()).copy_from_slice(values);
    }
}

impl Deref for Buffer {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.0
    }
}

impl DerefMut for Buffer {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.0
    }
}
