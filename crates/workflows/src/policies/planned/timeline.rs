//! What a plan has booked on one target, with its machines taken together.

use crate::{Board, Size};

/// A target with no machines on offer is planned as if they came back after this long.
const OUTAGE: f64 = 3600.0;
/// A task that finds no gap within so many steps goes to the end, so that a long backlog does not take its square.
const STEPS_SEARCHED: usize = 2048;

#[derive(Clone, Debug)]
pub struct Timeline {
    machine: Size,
    boot: f64,
    whole: Size,
    /// What is free from each time on. The last is all of it.
    steps: Vec<(f64, Size)>,
    /// When each machine that is or will be up is ready, earliest first.
    booted: Vec<f64>,
}

/// When a task would take its room, and when it would end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slot {
    pub launch: f64,
    pub end: f64,
}

impl Timeline {
    /// With nothing booked, not even what runs.
    pub fn new(board: &Board, index: usize) -> Self {
        let (target, limit) = (&board.platform().targets[index], board.fleet().limit(index));
        let whole = target.size.times(if limit == 0 { target.max_machines } else { limit });
        let steps = match limit {
            0 => vec![(board.now(), Size::default()), (board.now() + OUTAGE, whole)],
            _ => vec![(board.now(), whole)],
        };
        Self { machine: target.size, boot: target.boot, whole, steps, booted: Vec::new() }
    }

    /// Forgets the past, and learns which machines are up.
    pub fn refresh(&mut self, board: &Board, index: usize) {
        self.steps.drain(..self.index(board.now()));
        self.booted = board.fleet().boot_times(index).collect();
        self.booted.sort_by(f64::total_cmp);
    }

    fn index(&self, time: f64) -> usize {
        self.steps.partition_point(|step| step.0 <= time).max(1) - 1
    }

    /// Which machine, counted from zero, `size` would be on at `time`.
    fn machine_at(&self, time: f64, size: Size) -> usize {
        let held = self.whole.minus(self.steps[self.index(time)].1).plus(size);
        (held.share_of(self.machine).ceil() as usize).max(1) - 1
    }

    /// When a task launched at `launch` could start.
    pub fn start(&self, launch: f64, size: Size) -> f64 {
        if self.boot == 0.0 {
            return launch;
        }
        let booted = self.booted.get(self.machine_at(launch, size)).unwrap_or(&f64::INFINITY);
        booted.clamp(launch, launch + self.boot)
    }

    /// The first gap from `ready` on that fits, unless it would end after `by`.
    pub fn gap(&self, ready: f64, size: Size, seconds: f64, by: f64) -> Option<Slot> {
        let (first, mut open) = (self.index(ready), None);
        for (index, &(from, free)) in self.steps.iter().enumerate().skip(first) {
            if !free.holds(size) {
                open = None;
                continue;
            }
            if open.is_none() && index - first > STEPS_SEARCHED {
                return self.gap(self.clear_from(size), size, seconds, by);
            }
            let launch = *open.get_or_insert(from.max(ready));
            let until = self.steps.get(index + 1).map_or(f64::INFINITY, |step| step.0);
            if launch + seconds > by {
                return None;
            }
            if launch + seconds <= until {
                let end = self.start(launch, size) + seconds;
                if end <= until {
                    return (end <= by).then_some(Slot { launch, end });
                }
            }
        }
        None
    }

    /// From when there is always room for `size`.
    pub fn clear_from(&self, size: Size) -> f64 {
        let full = self.steps.iter().rposition(|step| !step.1.holds(size));
        self.steps.get(full.map_or(0, |full| full + 1)).map_or(f64::INFINITY, |step| step.0)
    }

    pub fn book(&mut self, Slot { launch, end }: Slot, size: Size) {
        if self.boot > 0.0 && self.machine_at(launch, size) >= self.booted.len() {
            let ready = launch + self.boot;
            self.booted.insert(self.booted.partition_point(|&other| other <= ready), ready);
        }
        if end <= launch {
            return;
        }
        let [first, last] = [launch, end].map(|time| {
            let index = self.index(time);
            if self.steps[index].0 < time {
                self.steps.insert(index + 1, (time, self.steps[index].1));
            }
            self.index(time)
        });
        for (_, free) in &mut self.steps[first..last] {
            // Where no core is left, memory no longer matters, so that full stretches merge into one step.
            *free = if free.holds(size) && free.millicores > size.millicores {
                free.minus(size)
            } else {
                Size::default()
            };
        }
        let mut kept = first.max(1) - 1;
        for index in kept + 1..=last {
            if self.steps[index].1 != self.steps[kept].1 {
                kept += 1;
                self.steps[kept] = self.steps[index];
            }
        }
        self.steps.drain(kept + 1..=last);
    }
}
