//! What is expected of a node: its RTT, and how much of its CPU and memory will be in use.

use std::time::Duration;

use foresail_forecast::{Forecaster, Model};
use foresail_series::{Series, Slot, Step};

use crate::Node;

/// A load that has not been measured for this many steps is unknown. An RTT is kept, since nothing better is known.
const STALE_AFTER: Slot = 4;

#[derive(Clone, Copy, Debug)]
pub struct Forecasting {
    pub model: Model,
    pub step: Step,
    pub ahead: Duration,
    /// The share of its CPU or memory above which a node is overloaded.
    pub threshold: f64,
}

impl Forecasting {
    pub const DEFAULT: Self = Self {
        model: Model::Auto,
        step: Step::from_secs(60),
        ahead: Duration::from_secs(300),
        threshold: 0.85,
    };
}

/// What was measured at one step.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reading {
    /// In milliseconds.
    pub rtt: Option<f64>,
    /// Shares of what is allocatable.
    pub cpu: Option<f64>,
    pub memory: Option<f64>,
    /// In any unit. It only helps to forecast the RTT.
    pub network: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Outlook {
    pub rtt: Option<f64>,
    pub load: Option<[f64; 2]>,
    pub overloaded: bool,
}

impl Outlook {
    /// An RTT that an administrator has set stays.
    pub fn apply(&self, node: &mut Node) {
        (node.rtt, node.load, node.overloaded) = (node.rtt.or(self.rtt), self.load, self.overloaded);
    }
}

pub struct NodeForecast {
    /// For RTT, CPU and memory.
    forecasters: [Box<dyn Forecaster>; 3],
    /// The last slot that each measured, and what it then foresaw.
    latest: [Option<(Slot, f64)>; 3],
}

impl NodeForecast {
    pub fn new(settings: &Forecasting) -> Self {
        Self { forecasters: [(); 3].map(|()| settings.model.start(settings.step)), latest: [None; 3] }
    }

    pub fn forecasters(&mut self) -> [&mut dyn Forecaster; 3] {
        self.forecasters.each_mut().map(|forecaster| &mut **forecaster as _)
    }

    pub fn step(&mut self, slot: Slot, reading: Reading, settings: &Forecasting) -> Outlook {
        let values = [reading.rtt, reading.cpu, reading.memory, reading.network]
            .map(|value| value.unwrap_or(f64::NAN));
        let horizon = settings.step.covering(settings.ahead).max(1);
        for (index, (forecaster, last)) in self.forecasters.iter_mut().zip(&mut self.latest).enumerate() {
            // As in the paper, a model that can reads the node's other measures to forecast its RTT.
            let row = if index == 0 && settings.model.takes_inputs() {
                &values[..]
            } else {
                &values[index..=index]
            };
            if Series::is_demand(row[0]) {
                forecaster.focus(horizon);
                forecaster.observe(slot, row);
                let mut medians =
                    forecaster.predict(&[1, horizon]).into_iter().flatten().map(|forecast| forecast.median());
                // A pod stays for long, so the later RTT counts. A load counts at its highest.
                let foreseen = if index == 0 { medians.next_back() } else { medians.reduce(f64::max) };
                *last = Some((slot, foreseen.unwrap_or(row[0])));
            }
        }
        let fresh =
            |index: usize| self.latest[index].filter(|last| slot - last.0 <= STALE_AFTER).map(|last| last.1);
        let load = fresh(1).zip(fresh(2)).map(<[f64; 2]>::from);
        let overloaded = [1, 2].into_iter().filter_map(fresh).any(|share| share > settings.threshold);
        Outlook { rtt: self.latest[0].map(|last| last.1), load, overloaded }
    }
}
