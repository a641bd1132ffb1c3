use foresail_api::workflows::survey;
use foresail_workflows::{Graph, Size};
use proptest::prelude::*;

use super::*;

fn graphs(text: &str) -> Result<Read<Submission>, Problem> {
    parse_graphs(text, "file", Reading::default())
}

fn only(text: &str) -> Graph {
    (*graphs(text).unwrap().0[0].graph).clone()
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, Problem>, line: Option<u64>, words: &str) {
    let problem = result.unwrap_err();
    assert!(problem.line == line && problem.message.contains(words), "{problem:?}");
}

const NEWEST: &str = r#"{"schemaVersion": "1.5", "workflow": {"specification": {"tasks": [
    {"id": "b", "name": "same", "parents": ["a"], "inputFiles": ["x", "y", "given"], "outputFiles": []},
    {"id": "a", "name": "same", "children": ["b"], "outputFiles": ["x", "y", "z"]}],
    "files": [{"id": "x", "sizeInBytes": 5}, {"id": "y", "sizeInBytes": 7}, {"id": "z", "sizeInBytes": 100}]},
    "execution": {"tasks": [
    {"id": "a", "runtimeInSeconds": 0, "memoryInBytes": 2000},
    {"id": "b", "runtimeInSeconds": 2.5, "coreCount": 2}]}}}"#;
const OLDEST: &str = r#"{"schemaVersion": "1.0", "workflow": {"jobs": [
    {"name": "b", "id": "ID2", "runtime": 2.5, "cores": 2, "parents": ["a"],
     "files": [{"link": "input", "name": "x", "size": 5}, {"link": "input", "name": "y", "size": 7}]},
    {"name": "a", "id": "ID1", "runtime": 0, "memory": 2,
     "files": [{"link": "output", "name": "x", "size": 5}, {"link": "output", "name": "y", "size": 7}]}]}}"#;
const RESOURCE: &str = "kind: TaskGraph
spec:
  deadline: 2h
  tasks:
    - {name: b, dependsOn: [a], estimate: {runtime: 2.5s}, template: {spec: {containers: [{name: x, resources: {limits: {cpu: 2}}}]}}}
    - {name: a, estimate: {runtime: 0s, output: 12}, template: {spec: {containers: [{name: x, resources: {requests: {memory: 2k}}}]}}}
";

#[test]
fn every_schema_and_a_task_graph_give_the_same_graph() {
    let graph = only(NEWEST);
    assert_eq!((graph.parents(0)[0].bytes, graph.tasks()[1].size), (12.0, Size::new(1.0, 2000.0)));
    let between = OLDEST
        .replace("jobs", "tasks")
        .replace(r#""size""#, r#""sizeInBytes""#)
        .replace("runtime", "runtimeInSeconds");
    assert_eq!([OLDEST, &between, RESOURCE].map(only), [(); 3].map(|()| graph.clone()));
    assert_eq!(graphs(RESOURCE).unwrap().0[0].deadline, Some(7200.0));
}

#[test]
fn a_bad_graph_is_named_with_its_line() {
    let cases = [
        (NEWEST.replace(r#"["a"]"#, r#"["c"]"#), 2, r#""b" depends on "c", which does not exist"#),
        (NEWEST.replace(r#""children": ["b"]"#, r#""parents": ["b"]"#), 2, r#"cycle: "b" -> "a" -> "b""#),
        (NEWEST.replace(r#""runtimeInSeconds": 0,"#, ""), 3, r#"task "a" has no runtime"#),
        (NEWEST.replace("2.5", "-1"), 2, "negative"),
        (NEWEST.replace(r#""id": "x""#, r#""id": "w""#), 2, r#"reads "x", which has no size"#),
        (NEWEST.replace("2.5", "soon"), 7, "is not a WfFormat workflow"),
        (RESOURCE.replace("dependsOn", "dependOn"), 1, "spec.tasks[0].dependOn: unknown field"),
        (RESOURCE.replace("name: a,", "name: b,"), 1, r#"two tasks are called "b""#),
        (RESOURCE.replace("2k", "lots"), 1, r#"task "a": memory: "lots""#),
        (
            format!("{RESOURCE}---\n{}", RESOURCE.replace("TaskGraph", "TaskGrap")),
            8,
            "is neither TaskGraph nor",
        ),
    ];
    for (text, line, words) in cases {
        assert_refused(graphs(&text), Some(line), words);
    }
}

const BATCH: &str = "task_name,instance_num,job_name,task_type,status,start_time,end_time,plan_cpu,plan_mem
J1_3_2_2,1.0,j_1,1,Terminated,130,135,50.0,0.25
M2,3.0,j_1,1,Terminated,100,120,100.0,0.25
M3,,j_1,1,Terminated,105,105,100.0,
task_MTM0_2,1.0,j_2,1,Terminated,400,410,200.0,0.5
M1,1.0,j_3,1,Failed,400,410,100.0,0.5
M1,1.0,j_4,1,Terminated,400,0,100.0,0.5
";

#[test]
fn a_batch_table_gives_its_whole_jobs_with_or_without_a_header() {
    let cut = format!("{BATCH}R9{},1.0,j_5,1,Terminated,1,2,100.0,0.5\n", "_1".repeat(24));
    let (jobs, warnings) = graphs(&cut).unwrap();
    assert_eq!(
        Vec::from_iter(jobs.iter().map(|job| (job.at.unwrap(), job.graph.work()))),
        [(100.0, 22.5), (400.0, 20.0)]
    );
    assert_eq!((jobs[0].graph.parents(0).len(), warnings.len()), (2, 4), "{warnings:?}");
    let headless = BATCH.split_once('\n').unwrap().1;
    let resaved = format!(
        "Batch tasks\n\n{}",
        BATCH.replace(',', ";").replace('.', ",").replace("job_name", "Job Name")
    );
    assert_eq!([only(headless), only(&resaved)], [only(BATCH), only(BATCH)]);

    let all = parse_graphs(BATCH, "file", Reading { instances: true, decimal: None }).unwrap().0;
    assert_eq!((all[0].graph.work(), all[0].graph.ranks(1.0, 0.0)[1]), (62.5, 25.0));
    assert_refused(graphs(&BATCH.replace("M3,", "M3_1,")), Some(2), r#"job "j_1": these tasks each depend"#);
    assert_refused(graphs(&BATCH.replace("M3,", "M4,")), Some(2), r#"depends on "3""#);
}

const CATALOG: &str =
    "InstanceType,AcceleratorName,vCPUs,MemoryGiB,Price,SpotPrice,SpotSavingsPct,Region,Generation
small,,2.0,8,0.1,0.02,,west,V1,V2
small,,2.0,8,0.1,0.03,,west,V1
large,,8,32,0.4,,75,west,V1
plain,,4,16,0.2,,,west,V1
gratis,,4,16,0.0,0.0,,west,V1
,A100,,,1.7,1.3,,west,V1
small,,2,8,0.12,,,east,V1
";

#[test]
fn a_catalog_gives_an_offer_for_each_price_and_nothing_for_free() {
    let offers = |types: &[&str]| Offers {
        regions: vec!["West".to_owned()],
        instance_types: types.iter().map(|&name| name.to_owned()).collect(),
        ..Offers::default()
    };
    let (targets, warnings) = parse_targets(CATALOG, &offers(&[])).unwrap();
    let prices =
        Vec::from_iter(targets.iter().map(|target| (&*target.name, target.spec.price_per_hour.unwrap())));
    assert_eq!(
        prices,
        [
            ("west-small", 0.1),
            ("west-small-spot", 0.03),
            ("west-large", 0.4),
            ("west-large-spot", 0.1),
            ("west-plain", 0.2)
        ]
    );
    assert!(warnings[1].starts_with("2 row(s) have no spot price"), "{warnings:?}");
    assert_eq!(parse_targets(CATALOG, &offers(&["gratis"])).unwrap().0, []);
}

const TARGETS: &str = r#"kind: ComputeTarget
metadata: {name: near}
spec:
  site: home
  machine: {cpu: 8, memory: 32Gi}
  maxMachines: 2
  pricePerHour: 0.5
  links: [{to: "*", pricePerGB: 0.02}, {to: away, bandwidth: 10M}]
---
kind: List
items:
  - {kind: ComputeTarget, metadata: {name: far}, spec: {site: away, machine: {cpu: 0.5, memory: 1G}, maxMachines: 1, pricePerHour: 1, spot: true}}
"#;

#[test]
fn targets_state_their_links_and_what_is_not_stated_is_never_free() {
    let read = |text: &str| {
        let targets = parse_targets(text, &Offers::default()).unwrap().0;
        survey(&Vec::from_iter(targets.into_iter().map(|target| (target.name, target.spec))))
    };
    let found = read(&format!("{RESOURCE}---\n{TARGETS}")).unwrap();
    let [out, back, within] = [(0, 1), (1, 0), (0, 0)].map(|(from, to)| found.platform.link(from, to));
    assert_eq!(
        [out, back, within].map(|link| (link.bytes_per_second, (1e11 * link.price_per_byte).round())),
        [(1e7, 2.0), (1.25e8, 9.0), (1.25e9, 0.0)]
    );
    assert!(found.assumed_egress && found.platform.targets[1].interruptions.is_some());
    let cases = [
        ("  pricePerHour: 0.5\n", "", "pricePerHour is missing"),
        ("pricePerHour: 0.5", "pricePerHour: 0", "no machine is free"),
        ("to: away", "to: abroad", "no target is at the site"),
        ("name: far", "name: near", "the same name"),
        ("maxMachines: 2", "maxMachines: 0", "maxMachines must be from 1"),
        ("{to: away,", r#"{to: "*", pricePerGB: 0.5,"#, "stated twice"),
    ];
    for (from, to, words) in cases {
        assert!(
            read(&TARGETS.replace(from, to)).is_err_and(|error| error.message.contains(words)),
            "{words}"
        );
    }
}

#[test]
fn a_spot_trace_must_have_a_machine_at_some_time() {
    let trace = r#"{"metadata": {"gap_seconds": 30}, "data": [0, 2], "prices": [0.5, 0.6]}"#;
    assert_eq!(
        parse_spot_trace(trace),
        Ok(SpotTrace { gap: 30.0, machines: vec![0.0, 2.0], prices: vec![0.5, 0.6] })
    );
    assert_refused(parse_spot_trace(&trace.replace("2]", "0]")), None, "never has a machine");
    assert_refused(parse_spot_trace(&trace.replace("0.6", "0")), None, "not above zero");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(1500) })]

    #[test]
    fn a_damaged_file_is_read_or_refused_in_a_short_message(
        file in 0..6_usize, place in any::<prop::sample::Index>(), lost in 0..12_usize, added in "[-0-9e_,;:\"{}é\n ]{0,4}",
    ) {
        let mut text = [NEWEST, OLDEST, RESOURCE, BATCH, CATALOG, TARGETS][file].to_owned();
        let from = place.index(text.len());
        text.replace_range(from..text.len().min(from + lost), &added);
        for problem in [graphs(&text).err(), parse_targets(&text, &Offers::default()).err()].into_iter().flatten() {
            prop_assert!((1..500).contains(&problem.message.len()), "{problem:?}");
        }
    }
}
