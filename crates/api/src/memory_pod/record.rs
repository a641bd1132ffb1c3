//! What Foresail keeps on a pod: each container's own size, and its report to the operator.

use std::collections::BTreeMap;

use foresail_memory::guard::Size;
use serde::{Deserialize, Serialize};

pub const ANNOTATION: &str = "foresail.dev/memory";
const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    version: u32,
    /// A manifest that was copied from a running pod brings a record that is not its own.
    uid: String,
    pub containers: BTreeMap<String, Entry>,
}

/// Amounts are bytes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    pub request: u64,
    pub limit: u64,
    pub reason: String,
    pub message: String,
    /// What the settings Peak and Live would free.
    pub would_free: [u64; 2],
    pub running: Option<Trail>,
    pub ended: Option<Trail>,
}

/// What was seen of one run of a container.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trail {
    pub id: String,
    pub peak: u64,
    pub leap: u64,
    /// Whether it was seen from its start.
    pub whole: bool,
}

impl Entry {
    pub fn original(&self) -> Size {
        Size { request: self.request as f64, limit: self.limit as f64 }
    }

    pub fn set_original(&mut self, size: Size) {
        (self.request, self.limit) = (size.request as u64, size.limit as u64);
    }
}

impl Record {
    pub fn new(uid: &str) -> Self {
        Self { version: VERSION, uid: uid.to_owned(), containers: BTreeMap::new() }
    }

    /// `None` if a later release wrote it.
    pub(super) fn read(text: Option<&String>, uid: &str) -> Option<Self> {
        let value: serde_json::Value =
            text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        let newer = value["uid"] == uid && value["version"].as_u64() > Some(VERSION.into());
        let own = serde_json::from_value::<Self>(value).ok().filter(|record| record.uid == uid);
        (!newer).then(|| own.unwrap_or_else(|| Self::new(uid)))
    }

    pub fn text(&self) -> String {
        serde_json::to_string(self).expect("it is plain data")
    }
}
