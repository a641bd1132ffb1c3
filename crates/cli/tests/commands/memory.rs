use crate::Desk;

const RUNS: &str = "run,workload,seconds,memory_bytes,limit_bytes
\"=a,1\",<img>,2,200000000,4000000000
\"=a,1\",<img>,0,100000000,4000000000
b,<img>,0,100000000,4000000000
b,<img>,2,,4000000000
b,<img>,4,200000000,4000000000
";

#[test]
fn the_sample_is_compared_with_every_peer_and_drawn() {
    let desk = Desk::new();
    let text = desk.run("backtest memory --node-memory 16Gi --report out.html").unwrap();
    for words in [
        "recorded sample",
        "reclaim peak",
        "VERA, unguarded",
        "VPA, with history",
        "KRR",
        "Jobs an hour",
        "less memory",
    ] {
        assert!(text.contains(words) && desk.read("out.html").contains(words), "{words}");
    }
    assert!(desk.read("out.html").contains("<h3>lammps</h3>") && !desk.read("out.html").contains("NaN"));
}

#[test]
fn decisions_follow_the_inputs_rows_and_names_stay_text() {
    let desk = Desk::new();
    desk.write("runs.csv", RUNS);
    desk.run("backtest memory runs.csv --policy foresight --decisions out.csv --report out.html").unwrap();
    let rows = "run,seconds,limit_bytes\n\"'=a,1\",2,200000000\n\"'=a,1\",0,200000000\nb,0,200000000\nb,2,200000000\nb,4,200000000\n";
    assert_eq!(desk.read("out.csv"), rows);
    assert!(!desk.read("out.html").contains("<img"));
}

#[test]
fn trained_weights_are_used_and_bad_input_is_named() {
    let desk = Desk::new();
    assert_eq!(
        desk.json("train memory -o vera.safetensors --frames 2 --steps 1")["grid"].as_array().unwrap().len(),
        3
    );
    let vera =
        |flags: &str| desk.json(&format!("backtest memory --reclaim live{flags}"))["policies"][2].take();
    assert_ne!(vera(""), vera(" --weights vera.safetensors"));

    desk.write("runs.csv", RUNS);
    let cases = [
        ("backtest memory demand.csv", "demand.csv: has no header with the columns run,workload"),
        ("backtest memory runs.csv --interval 1s", "at least the input's own"),
        ("backtest memory runs.csv --node-memory 1Gi", "at least the largest limit"),
        ("backtest memory runs.csv --decisions runs.csv", "would be overwritten"),
        ("backtest memory --weights runs.csv", "damaged or incomplete"),
        (
            "backtest memory --prometheus http://127.0.0.1:1 --selector a=\"b\"}+m{",
            "not a list of label matchers",
        ),
        ("forecast demand.csv --weights vera.safetensors", "not a forecaster's"),
        ("train memory runs.csv -o new", "at least 3 runs"),
        ("train memory -o runs.csv", "left as it is"),
    ];
    for (command, words) in cases {
        let error = desk.run(command).unwrap_err();
        assert!(error.contains(words), "{command}: {error}");
    }
    assert_eq!(desk.read("runs.csv"), RUNS);
}
