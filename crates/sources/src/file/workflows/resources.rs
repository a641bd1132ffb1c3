//! `TaskGraph`s and `ComputeTarget`s, as people write them or as kubectl prints them. One file may hold both.

use std::sync::Arc;

use foresail_api::workflows::TaskGraphSpec;
use foresail_workflows::replay::Submission;
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_saphyr::Spanned;

use super::Stated;
use crate::file::{Problem, documents, quoted};

const KINDS: [&str; 2] = ["TaskGraph", "ComputeTarget"];

#[derive(Deserialize)]
#[serde(expecting = "a TaskGraph or a ComputeTarget")]
struct Document {
    kind: Spanned<String>,
    #[serde(default)]
    metadata: Metadata,
    #[serde(default)]
    spec: Value,
    #[serde(default)]
    items: Vec<Document>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Metadata {
    name: Option<String>,
    creation_timestamp: Option<Timestamp>,
}

/// Each object of `kind`, with its line.
fn objects<T: DeserializeOwned>(text: &str, kind: &str) -> Result<Vec<(u64, Metadata, T)>, Problem> {
    let listed = |document: Document| {
        if document.kind.value.ends_with("List") { document.items } else { vec![document] }
    };
    let mut objects = Vec::new();
    for Document { kind: own, metadata, spec, .. } in documents::yaml(text)?.into_iter().flat_map(listed) {
        let line = own.referenced.line();
        if own.value.eq_ignore_ascii_case(kind) {
            let name = metadata.name.as_deref().map_or(String::new(), |name| format!(" {}", quoted(name)));
            let spec = serde_path_to_error::deserialize(spec).map_err(|error| {
                let path = if error.path().iter().count() == 0 {
                    String::new()
                } else {
                    format!(".{}", error.path())
                };
                Problem::at(line, format!("{kind}{name}: spec{path}: {}", documents::cause(error.inner())))
            })?;
            objects.push((line, metadata, spec));
        } else if !KINDS.iter().any(|known| own.value.eq_ignore_ascii_case(known)) {
            return Err(Problem::at(
                line,
                format!("the kind {} is neither {}", quoted(&own.value), KINDS.join(" nor ")),
            ));
        }
    }
    Ok(objects)
}

pub(super) fn graphs(text: &str, file: &str) -> Result<Vec<Submission>, Problem> {
    let submit = |(line, metadata, spec): (u64, Metadata, TaskGraphSpec)| {
        let name = metadata.name.unwrap_or_else(|| file.to_owned());
        let fault = |message| Problem::at(line, format!("TaskGraph {}: {message}", quoted(&name)));
        Ok(Submission {
            graph: Arc::new(spec.graph(name.clone()).map_err(fault)?),
            at: metadata.creation_timestamp.map(|time| time.as_second() as f64),
            deadline: spec.deadline().map_err(fault)?,
        })
    };
    objects(text, KINDS[0])?.into_iter().map(submit).collect()
}

pub(super) fn targets(text: &str) -> Result<Vec<Stated>, Problem> {
    let state = |(line, metadata, spec): (u64, Metadata, _)| Stated {
        line,
        name: metadata.name.unwrap_or_else(|| format!("line-{line}")),
        spec,
        offer: None,
    };
    Ok(objects(text, KINDS[1])?.into_iter().map(state).collect())
}
