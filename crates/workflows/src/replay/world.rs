//! Plays the clouds: graphs arrive, tasks take their real time, and machines are taken back.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::sync::Arc;

use ordered_float::OrderedFloat;

use super::Scenario;
use crate::policies::{Launch, Next};
use crate::{Board, Key, Lease, Policy, TaskId};

/// A task that loses so many machines is taken to need one for longer than any lasts.
const MOST_LOSSES: usize = 200;
/// So many events in a row with nothing to do mean that nothing will be done.
const MOST_IDLE_EVENTS: usize = 10_000_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Attempt {
    pub task: TaskId,
    /// A place in [`Schedule::leases`].
    pub machine: usize,
    /// When its target was chosen, from which time its inputs could travel.
    pub chosen: f64,
    /// From here to its end it holds its share of the machine.
    pub launched: f64,
    /// Once the machine has booted and the inputs have come. A lost attempt may end before this.
    pub start: f64,
    pub end: f64,
    pub egress: f64,
    pub lost: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Schedule {
    /// In the order of their launches.
    pub attempts: Vec<Attempt>,
    pub leases: Vec<Lease>,
}

impl Schedule {
    pub fn end(&self) -> f64 {
        self.attempts.iter().map(|attempt| attempt.end).fold(0.0, f64::max)
    }
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Stuck {
    #[error("task {0:?} lost its machine {MOST_LOSSES} times; it needs a target that stays for longer")]
    Outlasting(String),
    #[error("task {0:?} was sent where it may not go or has no room")]
    Refused(String),
    #[error("tasks were left waiting for ever")]
    Abandoned,
}

/// At one moment they happen in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Event {
    /// Of the attempt with this number.
    End(usize),
    /// Of a target, with the number of the step.
    Limit(usize, usize),
    Price(usize, usize),
    Arrival(usize),
}

pub struct World {
    scenario: Arc<Scenario>,
    board: Board,
    events: BinaryHeap<Reverse<(Key, Event)>>,
    attempts: Vec<Attempt>,
    /// The attempt of each task that runs.
    underway: HashMap<TaskId, usize>,
    losses: HashMap<TaskId, usize>,
    unfinished: usize,
    idle_events: usize,
}

impl World {
    pub fn new(scenario: Arc<Scenario>) -> Self {
        let (events, underway, losses) = Default::default();
        let (board, unfinished) = (Board::new(scenario.platform.clone()), scenario.tasks());
        let attempts = Vec::with_capacity(unfinished);
        let mut world =
            Self { scenario, board, events, attempts, underway, losses, unfinished, idle_events: 0 };
        for target in 0..world.scenario.platform.targets.len() {
            let weather = &world.scenario.weather;
            world.board.set_limit(target, weather.limits[target].at(0.0) as usize);
            world.board.set_price(target, weather.prices[target].at(0.0));
            world.expect(Event::Limit(target, 1));
            world.expect(Event::Price(target, 1));
        }
        world.expect(Event::Arrival(0));
        world
    }

    pub fn board(&self) -> &Board {
        &self.board
    }

    pub fn play(mut self, policy: &mut dyn Policy) -> Result<Schedule, Stuck> {
        let mut wake = None;
        while self.advance(wake, policy)? {
            wake = loop {
                match policy.next(&self.board) {
                    Next::Launch(launch) => drop(self.launch(launch)?),
                    Next::Wait(until) => break until,
                }
            };
        }
        // The last machines are billed until they stop, or are taken.
        while (0..self.scenario.platform.targets.len())
            .any(|target| self.board.fleet().machines_up(target) > 0)
        {
            match self.events.pop() {
                Some(Reverse((at, event))) => {
                    self.board.advance(at.0);
                    self.happen(event, policy)?;
                }
                None => self.board.advance(f64::INFINITY),
            }
        }
        Ok(Schedule { leases: self.board.fleet().leases().collect(), attempts: self.attempts })
    }

    fn expect(&mut self, event: Event) {
        let weather = &self.scenario.weather;
        let at = match event {
            Event::End(attempt) => Some(self.attempts[attempt].end),
            Event::Limit(target, step) => weather.limits[target].step(step).map(|step| step.0),
            Event::Price(target, step) => weather.prices[target].step(step).map(|step| step.0),
            Event::Arrival(index) => self.scenario.arrivals.get(index).map(|arrival| arrival.at),
        };
        self.events.extend(at.map(|at| Reverse((OrderedFloat(at), event))));
    }

    /// Goes to the next event, or to `wake` if that is sooner, and tells `policy` all that happens then. Returns
    /// whether a task is left.
    pub fn advance(&mut self, wake: Option<f64>, policy: &mut dyn Policy) -> Result<bool, Stuck> {
        let next = self.events.peek().map(|next| next.0.0.0).into_iter().chain(wake).reduce(f64::min);
        self.idle_events =
            if self.board.queued() > 0 && self.underway.is_empty() { self.idle_events + 1 } else { 0 };
        let now = next.filter(|_| self.idle_events < MOST_IDLE_EVENTS).ok_or(Stuck::Abandoned)?;
        self.board.advance(now);
        if policy.foresees() {
            policy.foresee(self.scenario.outlook(now));
        }
        while let Some(&Reverse((_, event))) = self.events.peek().filter(|next| next.0.0.0 <= now) {
            self.events.pop();
            self.happen(event, policy)?;
        }
        Ok(self.unfinished > 0)
    }

    fn happen(&mut self, event: Event, policy: &mut dyn Policy) -> Result<(), Stuck> {
        let now = self.board.now();
        let ready = match event {
            Event::End(index) => {
                let Attempt { task, lost, .. } = self.attempts[index];
                let Some(seat) = self.board.seat(task).filter(|_| !lost) else { return Ok(()) };
                self.underway.remove(&task);
                self.unfinished -= 1;
                let ready = self.board.finish(task, seat);
                if !self.board.is_active(task.run()) {
                    policy.forget(task.run());
                }
                ready
            }
            Event::Limit(target, step) => {
                self.expect(Event::Limit(target, step + 1));
                let lost =
                    self.board.set_limit(target, self.scenario.weather.limits[target].at(now) as usize);
                lost.iter().try_for_each(|&task| self.lose(task))?;
                policy.disturb();
                lost
            }
            Event::Price(target, step) => {
                self.expect(Event::Price(target, step + 1));
                self.board.set_price(target, self.scenario.weather.prices[target].at(now));
                Vec::new()
            }
            Event::Arrival(index) => {
                self.expect(Event::Arrival(index + 1));
                let arrival = &self.scenario.arrivals[index];
                let (run, ready) = self.board.admit(arrival.graph.clone(), now + arrival.deadline);
                policy.admit(&self.board, run);
                ready
            }
        };
        ready.into_iter().for_each(|task| policy.ready(&self.board, task));
        Ok(())
    }

    fn lose(&mut self, task: TaskId) -> Result<(), Stuck> {
        if let Some(index) = self.underway.remove(&task) {
            (self.attempts[index].end, self.attempts[index].lost) = (self.board.now(), true);
        }
        let losses = self.losses.entry(task).or_default();
        *losses += 1;
        if *losses < MOST_LOSSES {
            Ok(())
        } else {
            Err(Stuck::Outlasting(self.board.task(task).name.clone()))
        }
    }

    /// Returns what will come of it, unless its machine is taken.
    pub fn launch(&mut self, Launch { task, target, chosen }: Launch) -> Result<Attempt, Stuck> {
        let (board, platform, now) = (&self.board, &self.scenario.platform, self.board.now());
        let room = board.is_ready(task).then(|| board.room(task, target)).flatten();
        let room = room.ok_or_else(|| Stuck::Refused(board.task(task).name.clone()))?;
        let (kind, mut start, mut egress) = (&platform.targets[target], now.max(room.booted), 0.0);
        for edge in board.run(task.run()).graph.parents(task.task()) {
            let parent = board.seat(task.sibling(edge.task));
            let Some(parent) = parent.filter(|parent| Some(parent.machine) != room.machine) else { continue };
            let link = platform.link(platform.targets[parent.target].site, kind.site);
            start = start.max(parent.end.max(chosen) + edge.bytes / link.bytes_per_second);
            egress += edge.bytes * link.price_per_byte;
        }
        let expected = start + board.task(task).runtime / kind.speed;
        let end = start + self.scenario.arrivals[task.run()].runtimes[task.task()] / kind.speed;
        let machine = self.board.launch(task, target, room, expected);
        let attempt = Attempt { task, machine, chosen, launched: now, start, end, egress, lost: false };
        self.underway.insert(task, self.attempts.len());
        self.attempts.push(attempt);
        self.expect(Event::End(self.attempts.len() - 1));
        Ok(attempt)
    }
}
