use crate::Desk;

#[test]
fn the_readme_command_compares_the_sample_and_writes_a_report() {
    let desk = Desk::new();
    let text = desk.run("backtest replicas --report report.html").unwrap();
    let report = desk.read("report.html");
    for words in [
        "generated sample",
        "set yours with --capacity",
        "Knative KPA",
        "Perfect foresight",
        "fewer replica-hours than an HPA",
    ] {
        assert!(text.contains(words) && report.contains(words), "{words}");
    }
    for heading in ["Demand against capacity", "Cost against service", "The worst incidents"] {
        assert!(report.contains(heading), "{heading}");
    }
    assert!(["<script", "src=", "href=", "url(", "NaN"].iter().all(|text| !report.contains(text)));
}

#[test]
fn rows_are_written_in_the_order_of_the_input_and_runs_repeat() {
    let desk = Desk::new();
    desk.write(
        "backwards.csv",
        &desk
            .read("demand.csv")
            .lines()
            .skip(1)
            .map(|row| format!("{row}\n"))
            .collect::<Vec<_>>()
            .into_iter()
            .rev()
            .collect::<String>(),
    );
    for (command, header) in [
        ("replicas --decisions", "timestamp,replicas,reason"),
        ("forecast --predictions", "timestamp,p50,p90,p99"),
    ] {
        let [forwards, backwards] = ["demand.csv", "backwards.csv"].map(|file| {
            desk.run(&format!("backtest {command} out.csv {file}")).unwrap();
            desk.read("out.csv")
        });
        assert_eq!((forwards.lines().next(), forwards.lines().count()), (Some(header), 600));
        assert!(forwards.lines().rev().take(599).eq(backwards.lines().skip(1)));
    }
}

#[test]
fn the_settings_reach_the_replay() {
    let desk = Desk::new();
    let result = desk.json("backtest replicas demand.csv --capacity 50 --min 7 --serve 99 --policy foresight --decisions out.csv");
    assert_eq!((&result["capacityChosen"], &result["serve"]), (&false.into(), &0.99.into()));
    assert_eq!(result["policies"].as_array().unwrap().len(), 5);
    assert!(desk.read("out.csv").lines().skip(1).all(|row| row.ends_with(",7,")));
}

#[test]
fn a_forecast_starts_after_the_history_and_foresees_the_next_burst() {
    let desk = Desk::new();
    let result = desk.json("forecast demand.csv --horizon 1h --report ahead.html");
    let rows = result["forecast"].as_array().unwrap();
    assert_eq!((rows.len(), &rows[0]["timestamp"]), (60, &"2026-01-05T10:00:00Z".into()));
    assert!(
        rows[30]["p50"].as_f64().unwrap() < 120.0 && rows[57]["p50"].as_f64().unwrap() > 250.0,
        "{result}"
    );
    assert!(desk.read("ahead.html").contains("2026-01-05 10:00"));

    let models = desk.json("backtest forecast demand.csv --horizon 3")["models"].take();
    let [ours, last_value] = [0, 1].map(|row| models[row]["scores"]["mae"].as_f64().unwrap());
    assert!(ours < 0.5 * last_value);
}

#[test]
fn a_name_with_markup_stays_text() {
    let desk = Desk::new();
    desk.write("<img>.csv", &desk.read("demand.csv"));
    for command in ["backtest replicas", "backtest forecast", "forecast"] {
        desk.run(&format!("{command} <img>.csv --report out.html")).unwrap();
        assert!(desk.read("out.html").contains("&lt;img&gt;.csv") && !desk.read("out.html").contains("<img"));
    }
}

#[test]
fn bad_input_is_named_and_nothing_is_lost() {
    let desk = Desk::new();
    let before = desk.read("demand.csv");
    desk.write("broken.csv", "timestamp,value\n0,1\n60,many\n");
    desk.write("zero.csv", "0,0\n60,0\n120,0\n");
    let cases = [
        ("backtest replicas absent.csv", "absent.csv: No such file"),
        ("backtest replicas broken.csv", r#"broken.csv, line 3: "many" is not a number"#),
        ("backtest replicas zero.csv", "zero throughout"),
        ("backtest replicas demand.csv --decisions ./demand.csv", "would be overwritten"),
        ("backtest replicas demand.csv --capacity 0", "above zero"),
        ("backtest replicas demand.csv --serve 100", "not a percentage"),
        ("backtest replicas demand.csv --startup 90", "not a duration"),
        ("backtest replicas demand.csv --min 5 --max 2", "--min must not be above --max"),
        ("backtest replicas demand.csv --warm-up 2d", "nothing to score"),
        ("backtest replicas demand.csv --report nowhere/out.html", "cannot write nowhere/out.html"),
        ("backtest replicas --query up", "--prometheus"),
        ("backtest replicas --query sum( --prometheus http://127.0.0.1:1", "not valid PromQL"),
        ("backtest forecast demand.csv --horizon 900", "too short"),
        ("forecast demand.csv --horizon 0", "--horizon must be"),
        ("forecast demand.csv --model oracle", "choose from auto"),
    ];
    for (command, words) in cases {
        let error = desk.run(command).unwrap_err();
        assert!(error.contains(words), "{command}: {error}");
    }
    assert_eq!(desk.read("demand.csv"), before);
}
