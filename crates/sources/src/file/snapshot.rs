//! Nodes and pods, as `kubectl get nodes,pods -A` prints them in JSON or YAML.

use foresail_api::placement::{Object, PodView, assemble};
use foresail_placement::Cluster;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::documents::{cause, line_of, yaml};
use super::{Problem, quoted};

/// An object, or a list of them.
#[derive(Deserialize)]
#[serde(expecting = "a Kubernetes object")]
struct Document<'a> {
    kind: Option<String>,
    #[serde(borrow)]
    items: Option<Vec<&'a RawValue>>,
}

pub(super) fn parse(text: &str) -> Result<Cluster, Problem> {
    // JSON is YAML too, but its own reader is faster and knows the lines. YAML in flow style seldom starts with a quote.
    if text.trim_start().starts_with(['{', '['])
        && text.trim_start()[1..].trim_start().starts_with(['"', '{', '}', ']'])
    {
        return parse_json(text);
    }
    let json: String = yaml::<Value>(text)?.into_iter().map(|document| format!("{document}\n")).collect();
    parse_json(&json).map_err(|problem| Problem { line: None, ..problem })
}

fn parse_json(text: &str) -> Result<Cluster, Problem> {
    let line = |raw: &RawValue| line_of(text, raw.get()).unwrap_or(1);
    let malformed = |raw: &RawValue, name: &str, error: serde_json::Error| {
        Problem::at(line(raw) + error.line().saturating_sub(1) as u64, format!("{name}: {}", cause(&error)))
    };
    let mut items = Vec::new();
    for raw in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        let raw = raw.map_err(|error| {
            Problem::at(error.line() as u64, format!("is not valid JSON: {}", cause(&error)))
        })?;
        let document = match raw.get().starts_with('[') {
            true => serde_json::from_str(raw.get()).map(|items| Document { kind: None, items }),
            false => serde_json::from_str::<Document>(raw.get()),
        };
        let Document { kind, items: listed } = document.map_err(|error| {
            malformed(raw, "is not what `kubectl get nodes,pods -A -o json` prints", error)
        })?;
        // The API server's own lists give the kind only once.
        let kind = ["Node", "Pod"]
            .into_iter()
            .find(|one| kind.as_deref().and_then(|kind| kind.strip_suffix("List")) == Some(one));
        items.extend(listed.unwrap_or(vec![raw]).into_iter().map(|item| (kind, item)));
    }
    let read = |&(kind, raw): &(Option<&str>, &RawValue)| {
        let own = serde_json::from_str::<Document>(raw.get())?.kind;
        Ok(match own.as_deref().or(kind) {
            Some("Node") => Some(Object::Node(Box::new(
                serde_json::from_str::<k8s_openapi::api::core::v1::Node>(raw.get())?.into(),
            ))),
            Some("Pod") => PodView::of(serde_json::from_str(raw.get())?).map(Object::Pod),
            Some(other) if is_another_kind(other) => None,
            _ => return Err(serde::de::Error::custom("its kind is missing or misspelt")),
        })
    };
    let (mut objects, mut raws) = (Vec::new(), Vec::new());
    for (object, (_, raw)) in items.par_iter().map(read).collect::<Vec<_>>().into_iter().zip(&items) {
        if let Some(object) = object.map_err(|error| malformed(raw, &name_of(raw), error))? {
            objects.push(object);
            raws.push(*raw);
        }
    }
    assemble(objects)
        .map_err(|(index, message)| Problem { line: index.map(|index| line(raws[index])), message })
}

fn is_another_kind(kind: &str) -> bool {
    kind.chars().all(|letter| letter.is_ascii_alphanumeric())
        && !["", "node", "pod"].contains(&&*kind.to_lowercase())
}

fn name_of(raw: &RawValue) -> String {
    let object: Value = serde_json::from_str(raw.get()).unwrap_or_default();
    let name: Vec<&str> =
        ["namespace", "name"].iter().filter_map(|key| object["metadata"][key].as_str()).collect();
    format!(
        "{} {}",
        object["kind"]
            .as_str()
            .filter(|kind| ["Node", "Pod"].contains(kind))
            .unwrap_or("object")
            .to_lowercase(),
        quoted(&name.join("/"))
    )
}
