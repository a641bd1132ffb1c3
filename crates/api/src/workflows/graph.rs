//! What users write.

use foresail_workflows::{Graph, Size, Task};
use k8s_openapi::api::core::v1::{PodStatus, PodTemplateSpec};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use serde::{Deserialize, Serialize};

use super::{amount, seconds};
use crate::requests;

/// Tasks, and what each must wait for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TaskGraphSpec {
    /// From the graph's creation, such as 2h. It is soft: nothing is stopped for being late.
    pub deadline: Option<String>,
    pub tasks: Vec<TaskSpec>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TaskSpec {
    pub name: String,
    #[serde(default)]
    pub depends_on: Vec<String>,
    #[serde(default)]
    pub estimate: EstimateSpec,
    /// Whether it is safe to run twice.
    #[serde(default)]
    pub idempotent: bool,
    /// Its requests are what the task holds. One that asks for no CPU holds a core.
    pub template: Option<Box<PodTemplateSpec>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EstimateSpec {
    /// On a machine of speed 1.
    pub runtime: Option<String>,
    /// What each task that depends on this one reads from it.
    pub output: Option<Quantity>,
}

impl TaskSpec {
    fn size(&self) -> Result<Size, String> {
        let (status, spec) =
            (PodStatus::default(), self.template.as_ref().and_then(|template| template.spec.as_ref()));
        let Some(spec) = spec else { return Ok(Size::new(1.0, 0.0)) };
        for (resource, quantity) in requests::lists(spec, &status).flatten() {
            amount(resource, quantity)?;
        }
        let [cores, bytes] =
            ["cpu", "memory"].map(|resource| requests::effective(spec, &status, resource, false));
        Ok(Size::new(if cores > 0.0 { cores.max(0.001) } else { 1.0 }, bytes))
    }

    /// With the bytes of its output.
    fn task(&self) -> Result<(Task, f64), String> {
        let runtime = self.estimate.runtime.as_ref().ok_or("estimate.runtime is missing")?;
        let output =
            self.estimate.output.as_ref().map_or(Ok(0.0), |output| amount("estimate.output", output))?;
        Ok((
            Task {
                name: self.name.clone(),
                runtime: seconds("estimate.runtime", runtime)?,
                size: self.size()?,
            },
            output,
        ))
    }
}

impl TaskGraphSpec {
    /// In seconds.
    pub fn deadline(&self) -> Result<Option<f64>, String> {
        self.deadline.as_ref().map(|text| seconds("deadline", text)).transpose()
    }

    pub fn graph(&self, name: String) -> Result<Graph, String> {
        let read =
            |spec: &TaskSpec| spec.task().map_err(|message| format!("task {:?}: {message}", spec.name));
        let (tasks, outputs): (Vec<Task>, Vec<f64>) =
            self.tasks.iter().map(read).collect::<Result<_, _>>()?;
        let outputs: std::collections::HashMap<_, _> =
            self.tasks.iter().map(|spec| &spec.name).zip(outputs).collect();
        let parents = self
            .tasks
            .iter()
            .enumerate()
            .flat_map(|(task, spec)| spec.depends_on.iter().map(move |parent| (task, parent)));
        let dependencies =
            parents.map(|(task, parent)| (task, &**parent, outputs.get(parent).copied().unwrap_or(0.0)));
        Graph::new(name, tasks, dependencies).map_err(|error| error.to_string())
    }
}
