/// One reading of a container.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sample {
    /// On any clock that does not go back.
    pub seconds: f64,
    /// What the kernel cannot reclaim. Above the limit, the container is killed.
    pub memory: f64,
    /// Page cache, on top of that.
    pub cache: Option<f32>,
    pub cpu_cores: Option<f32>,
    /// Major page faults a second.
    pub faults: Option<f32>,
}

impl Sample {
    pub fn new(seconds: f64, memory: f64) -> Self {
        Self { seconds, memory, ..Self::default() }
    }

    /// The kubelet lowers no limit below this.
    pub fn usage(&self) -> f64 {
        self.memory + f64::from(self.cache.unwrap_or(0.0))
    }
}

/// A recorded container, from its start to its end.
#[derive(Clone, Debug, PartialEq)]
pub struct Run {
    pub name: String,
    /// Runs of one workload learn from the earlier ones.
    pub workload: String,
    /// Its own, which is also taken as its request.
    pub limit: f64,
    pub cpu_limit: Option<f32>,
    /// At least one, in order of time.
    pub samples: Vec<Sample>,
}

impl Run {
    pub fn peak(&self) -> f64 {
        self.samples.iter().map(|sample| sample.memory).fold(0.0, f64::max)
    }

    /// The time from its first sample to the one at `index`.
    pub fn age(&self, index: usize) -> f64 {
        self.samples[index].seconds - self.samples[0].seconds
    }

    /// How long the sample at `index` stands for: the time since the last, or for the first, until the next.
    pub fn span(&self, index: usize) -> f64 {
        match self.samples.len() {
            1 => 1.0,
            _ => self.age(index.max(1)) - self.age(index.max(1) - 1),
        }
    }
}

/// A name without the endings that Kubernetes generates: `web-7d9c5b8f6d-x2k9p` and `sum-29000160-bq7zt` give
/// `web` and `sum`. Those have no vowels, so that they spell no words.
pub fn stem(name: &str) -> &str {
    let generated = |end: &str| {
        let random = end.chars().all(|c| "bcdfghjklmnpqrstvwxz2456789".contains(c));
        (random && matches!(end.len(), 5 | 8..=10))
            || (end.len() >= 8 && end.bytes().all(|byte| byte.is_ascii_digit()))
    };
    name.rsplit_once('-').filter(|(_, end)| generated(end)).map_or(name, |(start, _)| stem(start))
}
