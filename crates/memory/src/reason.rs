//! Why a size was chosen. Status, events, logs and reports all render these values.

use std::fmt;

use foresail_series::text::bytes;

#[derive(Clone, Debug, PartialEq)]
pub enum Reason {
    Unchanged,
    InUse {
        peak: f64,
    },
    EarlierRuns {
        runs: u32,
        peak: f64,
    },
    Growing {
        memory: f64,
        rate: f64,
    },
    KilledBefore {
        limit: f64,
    },
    NoData,
    /// The cause, such as a quota.
    NotReclaimed(&'static str),
    Reserve,
    PageCache {
        usage: f64,
    },
    AtMaximum {
        wanted: f64,
        max: f64,
    },
    CannotGrow {
        wanted: f64,
    },
    /// The API server's or the kubelet's own words.
    Refused(String),
    Observing {
        wanted: f64,
    },
    Released,
}

impl Reason {
    /// Stable, for status, events and metric labels.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Unchanged => "Unchanged",
            Self::InUse { .. } => "InUse",
            Self::EarlierRuns { .. } => "EarlierRuns",
            Self::Growing { .. } => "Growing",
            Self::KilledBefore { .. } => "KilledBefore",
            Self::NoData => "NoData",
            Self::NotReclaimed(_) => "NotReclaimed",
            Self::Reserve => "Reserve",
            Self::PageCache { .. } => "PageCache",
            Self::AtMaximum { .. } => "AtMaximum",
            Self::CannotGrow { .. } => "CannotGrow",
            Self::Refused(_) => "Refused",
            Self::Observing { .. } => "Observing",
            Self::Released => "Released",
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unchanged => f.write_str("its own size suits it"),
            Self::InUse { peak } => write!(f, "it has lately used up to {}", bytes(*peak)),
            Self::EarlierRuns { runs, peak } => write!(f, "{runs} earlier run(s) peaked at {}", bytes(*peak)),
            Self::Growing { memory, rate } => {
                write!(f, "it uses {}, and grows by {} a second", bytes(*memory), bytes(*rate))
            }
            Self::KilledBefore { limit } => write!(f, "an earlier run was killed at {}", bytes(*limit)),
            Self::NoData => f.write_str("there is no fresh reading, so nothing is taken from it"),
            Self::NotReclaimed(cause) => write!(f, "nothing is reclaimed, since {cause}"),
            Self::Reserve => f.write_str("it holds room for the likely growth of the node's managed pods"),
            Self::PageCache { usage } => write!(
                f,
                "with its page cache it uses {}, and the kubelet sets no limit below that",
                bytes(*usage)
            ),
            Self::AtMaximum { wanted, max } => {
                write!(f, "{} is wanted, but the maximum is {}", bytes(*wanted), bytes(*max))
            }
            Self::CannotGrow { wanted } => write!(
                f,
                "{} is wanted, but the node has no room that is neither requested nor used",
                bytes(*wanted)
            ),
            Self::Refused(cause) => write!(f, "a resize was refused: {cause}"),
            Self::Observing { wanted } => {
                write!(f, "it is only observed, and would get a limit of {}", bytes(*wanted))
            }
            Self::Released => f.write_str("it is no longer managed, so it gets back what was reclaimed"),
        }
    }
}
