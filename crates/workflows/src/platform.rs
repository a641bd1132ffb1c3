//! Where tasks can run, and what it takes to move data between those places.

use crate::{Graph, HOUR, Size, Task};

/// One kind of machine at one site.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub name: String,
    /// A place in [`Platform::sites`].
    pub site: usize,
    pub size: Size,
    pub speed: f64,
    pub idle_watts: f64,
    pub max_watts: f64,
    pub max_machines: usize,
    pub price_per_hour: f64,
    pub spot: bool,
    /// In seconds, as all times are.
    pub boot: f64,
    pub idle_timeout: f64,
    pub interruptions: Option<Interruptions>,
}

/// The mean times for which a target is there, and away.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Interruptions {
    pub every: f64,
    pub lasting: f64,
}

impl Target {
    /// The core-seconds of work that one machine does in a second.
    pub fn power(&self) -> f64 {
        self.size.cores() * self.speed
    }

    /// What a task adds to the machine's idle draw.
    pub fn busy_watts(&self, task: Size) -> f64 {
        (self.max_watts - self.idle_watts) * task.cores() / self.size.cores()
    }

    /// The list price of the share of a machine that `task` fills, while it runs.
    pub fn share_cost(&self, task: &Task) -> f64 {
        self.price_per_hour / HOUR * task.size.share_of(self.size) * task.runtime / self.speed
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Link {
    pub bytes_per_second: f64,
    pub price_per_byte: f64,
}

impl Link {
    /// 10 Gbit/s, and free.
    pub const WITHIN_A_SITE: Self = Self { bytes_per_second: 1.25e9, price_per_byte: 0.0 };
    /// 1 Gbit/s, at the large clouds' usual list price for a gigabyte to the internet.
    pub const BETWEEN_SITES: Self = Self { bytes_per_second: 1.25e8, price_per_byte: 0.09e-9 };
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BadPlatform {
    #[error("there are no targets")]
    Empty,
    #[error("there are {0} targets, and the limit is {most}", most = Platform::MAX_TARGETS)]
    TooMany(usize),
    #[error("task {task:?} of {graph:?} fits no target: it needs {cores} cores and {memory} of memory")]
    NoFit { graph: String, task: String, cores: f64, memory: String },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Platform {
    pub sites: Vec<String>,
    pub targets: Vec<Target>,
    /// From each site, to each.
    links: Vec<Link>,
    /// The means over machines that HEFT ranks by.
    per_second: f64,
    per_byte: f64,
}

impl Platform {
    pub const MAX_TARGETS: usize = 1024;

    pub fn admits(targets: usize) -> Result<(), BadPlatform> {
        match targets {
            0 => Err(BadPlatform::Empty),
            1..=Self::MAX_TARGETS => Ok(()),
            _ => Err(BadPlatform::TooMany(targets)),
        }
    }

    pub fn new(
        sites: Vec<String>,
        targets: Vec<Target>,
        link: impl Fn(usize, usize) -> Link,
    ) -> Result<Self, BadPlatform> {
        Self::admits(targets.len())?;
        let pairs = || (0..sites.len()).flat_map(|from| (0..sites.len()).map(move |to| (from, to)));
        let mut machines = vec![0.0; sites.len()];
        targets.iter().for_each(|target| machines[target.site] += target.max_machines as f64);
        let count: f64 = machines.iter().sum();
        let per_second = targets.iter().map(|one| one.max_machines as f64 / one.speed).sum::<f64>() / count;
        // As in SAGA, a machine and itself are a pair, between which data takes no time.
        let slowness = pairs().map(|(from, to)| {
            machines[from] * (machines[to] - f64::from(from == to)) / link(from, to).bytes_per_second
        });
        let per_byte = slowness.sum::<f64>() / (count * (count + 1.0));
        let links = pairs().map(|(from, to)| link(from, to)).collect();
        Ok(Self { sites, targets, links, per_second, per_byte })
    }

    /// Between two sites.
    pub fn link(&self, from: usize, to: usize) -> Link {
        self.links[from * self.sites.len() + to]
    }

    /// Between two targets, before their machines are known.
    pub fn transfer_time(&self, from: usize, to: usize, bytes: f64) -> f64 {
        if from == to && self.targets[to].max_machines == 1 {
            return 0.0;
        }
        bytes / self.link(self.targets[from].site, self.targets[to].site).bytes_per_second
    }

    /// The core-seconds of work that every machine together does in a second.
    pub fn power(&self) -> f64 {
        self.targets.iter().map(|target| target.power() * target.max_machines as f64).sum()
    }

    pub fn top_speed(&self) -> f64 {
        self.targets.iter().map(|target| target.speed).fold(0.0, f64::max)
    }

    pub fn upward_ranks(&self, graph: &Graph) -> Vec<f64> {
        graph.ranks(self.per_second, self.per_byte)
    }

    /// The mean seconds that a machine takes for a second of runtime.
    pub fn slowness(&self) -> f64 {
        self.per_second
    }

    pub fn check(&self, graph: &Graph) -> Result<(), BadPlatform> {
        let fits = |task: &&Task| self.targets.iter().any(|target| target.size.holds(task.size));
        graph.tasks().iter().find(|task| !fits(task)).map_or(Ok(()), |task| {
            Err(BadPlatform::NoFit {
                graph: graph.name.clone(),
                task: task.name.clone(),
                cores: task.size.cores(),
                memory: foresail_series::text::bytes(task.size.bytes as f64),
            })
        })
    }
}
