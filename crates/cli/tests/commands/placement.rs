use serde_json::{Value, json};

use crate::Desk;

fn node(name: &str, rtt: &str, rest: &str) -> String {
    format!(
        "- {{kind: Node, metadata: {{name: {name}, labels: {{host: {name}}}, annotations: {{foresail.dev/rtt-ms: '{rtt}'}}}}, {rest}
    status: {{allocatable: {{cpu: 2, memory: 4Gi, pods: '110'}}, conditions: [{{type: Ready, status: 'True'}}]}}}}\n"
    )
}

fn pod(name: &str, spec: &str, status: &str) -> String {
    format!(
        "- {{kind: Pod, metadata: {{name: {name}, namespace: a, labels: {{app: {name}}}}}, spec: {{{spec}}}, status: {{{status}}}}}\n"
    )
}

fn asking(name: &str, cpu: &str) -> String {
    format!("{{name: {name}, resources: {{requests: {{cpu: {cpu}}}}}}}")
}

/// A near node and a far one, of two cores each, with these pods.
fn snapshot(pods: &[String]) -> String {
    format!("kind: List\nitems:\n{}{}{}", node("near", "5", ""), node("far", "50", ""), pods.concat())
}

fn node_of_last(pods: &[String]) -> Value {
    let desk = Desk::new();
    desk.write("c.yaml", &snapshot(pods));
    let result = desk.json("place c.yaml");
    result["placements"]
        .as_array()
        .unwrap()
        .last()
        .map_or(result["unplaced"][0]["message"].clone(), |last| last["node"].clone())
}

#[test]
fn a_running_pod_takes_the_room_that_kubernetes_charges_for_it() {
    let beside = |spec: &str, status: &str| {
        node_of_last(&[
            pod("old", &format!("nodeName: near, {spec}"), status),
            pod("new", &format!("containers: [{}]", asking("c", "'1'")), ""),
        ])
    };
    let (whole, half) =
        (format!("containers: [{}]", asking("c", "1000m")), format!("containers: [{}]", asking("c", "500m")));
    let sidecar = "{name: s, restartPolicy: Always, resources: {requests: {cpu: 300m}}}";
    let resized =
        |cpu: &str| format!("containerStatuses: [{{name: c, resources: {{requests: {{cpu: {cpu}}}}}}}]");
    let infeasible = "conditions: [{type: PodResizePending, status: 'True', reason: Infeasible}]";
    let cases = [
        (whole.clone(), String::new(), "near"),
        (format!("{whole}, overhead: {{cpu: 1m}}"), String::new(), "far"),
        (format!("{whole}, initContainers: [{sidecar}]"), String::new(), "far"),
        (format!("{half}, initContainers: [{}, {sidecar}]", asking("i", "900m")), String::new(), "near"),
        (format!("{half}, initContainers: [{sidecar}, {}]", asking("i", "900m")), String::new(), "far"),
        (format!("{half}, resources: {{requests: {{cpu: 1500m}}}}"), String::new(), "far"),
        (half, resized("1500m"), "far"),
        (
            format!("containers: [{}]", asking("c", "'64'")),
            format!("{}, {infeasible}", resized("500m")),
            "near",
        ),
        (format!("containers: [{}]", asking("c", "'2'")), "phase: Succeeded".to_owned(), "near"),
    ];
    for (spec, status, node) in cases {
        assert_eq!(beside(&spec, &status), node, "{spec} {status}");
    }
}

#[test]
fn each_kind_of_rule_is_read() {
    let required = "requiredDuringSchedulingIgnoredDuringExecution";
    let apart = |more: &str| {
        format!(
            "affinity: {{podAntiAffinity: {{{required}: [{{topologyKey: host, labelSelector: {{matchLabels: {{app: old}}}}{more}}}]}}}}"
        )
    };
    let old =
        pod("old", "nodeName: near, containers: [{name: c, ports: [{containerPort: 1, hostPort: 80}]}]", "");
    let cases = [
        ("nodeSelector: {host: far}".to_owned(), "far"),
        (format!("affinity: {{nodeAffinity: {{{required}: {{nodeSelectorTerms: [{{matchFields: [{{key: metadata.name, operator: NotIn, values: [near]}}]}}]}}}}}}"), "far"),
        ("hostNetwork: true, containers: [{name: c, ports: [{containerPort: 80}]}]".to_owned(), "far"),
        ("containers: [{name: c, ports: [{containerPort: 1, hostPort: 80, protocol: UDP}]}]".to_owned(), "near"),
        (apart(""), "far"),
        (apart(", namespaces: [b]"), "near"),
        (apart(", namespaces: [b], namespaceSelector: {}"), "far"),
        (apart(", matchLabelKeys: [app]"), "near"),
        ("topologySpreadConstraints: [{maxSkew: 1, topologyKey: host, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchExpressions: [{key: app, operator: Exists}]}}]".to_owned(), "far"),
        ("containers: [{name: c, resources: {limits: {nvidia.com/gpu: 1}}}]".to_owned(), "no node can take it: 2 short of nvidia.com/gpu"),
        ("volumes: [{name: v, persistentVolumeClaim: {claimName: v}}]".to_owned(), "it has a persistent volume, which only the scheduler can judge"),
    ];
    for (spec, node) in cases {
        assert_eq!(node_of_last(&[old.clone(), pod("new", &spec, "")]), node, "{spec}");
    }
    let shunning = "affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution:
        [{weight: 1, podAffinityTerm: {topologyKey: host, labelSelector: {matchExpressions: [{key: app, operator: Exists}]}}}]}}";
    assert_eq!(node_of_last(&[old, pod("new", shunning, "")]), "far");
    let cordoned = node("nearest", "1", "spec: {unschedulable: true},");
    assert_eq!(node_of_last(&[cordoned, pod("new", "", "")]), "near");
}

#[test]
fn json_and_yaml_agree_and_names_stay_text() {
    let (desk, yaml) = (Desk::new(), snapshot(&[pod("'<b>x'", "", "")]));
    let list: Value = serde_saphyr::from_str(&yaml).unwrap();
    desk.write("c.yaml", &yaml);
    desk.write("c.json", &format!("{list:#}"));
    desk.write(
        "each.json",
        &list["items"].as_array().unwrap().iter().map(Value::to_string).collect::<String>(),
    );
    for file in ["c.yaml", "c.json", "each.json"] {
        let result = desk.json(&format!("place {file} --report r.html"));
        assert_eq!(
            (&result["placements"], &result["bound"]),
            (&json!([{"namespace": "a", "pod": "<b>x", "node": "near"}]), &json!(5.0))
        );
    }
    assert!(desk.read("r.html").contains("a/&lt;b&gt;x"));
    assert_eq!(desk.json("place c.json --overloaded near")["placements"][0]["node"], "far");
}

#[test]
fn a_fault_names_its_object() {
    let desk = Desk::new();
    let cases = [
        (
            snapshot(&[pod("p", &format!("containers: [{}]", asking("c", "two")), "")]),
            r#"pod "a/p": "cpu" is "two""#,
        ),
        (snapshot(&[pod("p", "containers: 3", "")]), r#"pod "a/p": invalid type"#),
        (snapshot(&[node("n", "-1", "")]), r#"node "n": the annotation foresail.dev/rtt-ms is "-1""#),
        (snapshot(&[node("far", "1", "")]), r#"node "far": it is listed twice"#),
        (
            "{\"items\": [\n{\"kind\": \"Pod\", \"metadata\": {\"name\": \"p\"}, \"spec\": 1}]}".to_owned(),
            r#"c, line 2: pod "p""#,
        ),
        ("{\"items\": [\n{\"kind\"".to_owned(), "c, line 2: is not valid JSON"),
        ("NAME STATUS\nnear Ready\n".to_owned(), "is not what `kubectl get"),
        (snapshot(&[]).replacen("kind: Node", "kind: Node.", 1), r#"object "near": its kind"#),
        (String::new(), "has no nodes"),
    ];
    for (text, words) in cases {
        desk.write("c", &text);
        let error = desk.run("place c").unwrap_err();
        assert!(error.contains(words), "{error}");
    }
}

#[test]
fn the_sample_is_named_as_generated() {
    let text = Desk::new().run("place --sample").unwrap();
    assert!(
        text.contains("a generated sample") && text.contains("kube-scheduler would place as many"),
        "{text}"
    );
}

#[test]
fn the_replay_prefers_near_nodes_and_shorts_the_lowest_priority() {
    let (desk, rows) = (
        Desk::new(),
        (0..90).map(|minute| format!("{};150;10;20;200;250;300\n", 1_767_571_200 + 60 * minute)),
    );
    desk.write("rtts.csv", &format!("time;cloud;a;b;c;d;e\n{}", rows.collect::<String>()));
    let result = desk.json("backtest placement rtts.csv --model last-value");
    let [hpa, lstm, scored, joint] = [0, 1, 2, 3].map(|index| &result["policies"][index]);
    let rtt = |policy: &Value| policy["weightedRtt"].as_f64().unwrap();
    assert!(rtt(joint) < rtt(scored) && rtt(scored) < rtt(lstm).min(rtt(hpa)), "{result}");
    assert!(
        joint["served"][0].as_f64() > Some(0.99) && joint["served"][2].as_f64() < joint["served"][0].as_f64(),
        "{result}"
    );
}
