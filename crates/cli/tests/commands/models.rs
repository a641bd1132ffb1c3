use std::fs;

use crate::Desk;

const TRAIN: &str = "train forecaster demand.csv --model feed-forward --output model.safetensors";

#[test]
fn models_are_compared_with_the_first() {
    let desk = Desk::new();
    let command = "backtest forecast demand.csv --model feed-forward,auto,auto --warm-up 8h";
    let models = desk.json(command)["models"].take();
    let names: Vec<_> = models.as_array().unwrap().iter().map(|row| row["model"].as_str().unwrap()).collect();
    assert_eq!(names, ["feed-forward", "auto", "last-value"]);
    assert!(
        models[2]["againstFirst"]["statistic"].as_f64().unwrap() > 0.0 && models[0]["fits"]["swaps"] == 1
    );
    let text = desk.run(&format!("{command} --report out.html")).unwrap();
    for words in ["RMSE", "MAPE", "R2", "Diebold-Mariano", "feed-forward: trained once"] {
        assert!(text.contains(words) && desk.read("out.html").contains(words), "{words}");
    }
}

#[test]
fn trained_weights_serve_every_command_and_give_way_only_to_better_ones() {
    let desk = Desk::new();
    let first = desk.json(TRAIN);
    assert!(first["written"] == true && first["loss"].as_f64() < first["lastValueLoss"].as_f64());
    let ahead = desk.json("forecast demand.csv --horizon 5 --weights model.safetensors");
    assert!(
        ahead["model"] == "feed-forward"
            && (80.0..130.0).contains(&ahead["forecast"][4]["p50"].as_f64().unwrap())
    );
    assert_eq!(
        desk.json("backtest forecast demand.csv --weights model.safetensors")["models"][0]["fits"]["lessons"],
        0
    );
    let replay = desk
        .json("backtest replicas demand.csv --policy prl --weights model.safetensors --decisions out.csv");
    assert_eq!(
        (&replay["policies"][0]["setting"], &replay["policies"][1]["policy"]),
        (&"respond in 200 ms, feed-forward".into(), &"auto".into())
    );
    assert!(desk.read("out.csv").contains(",Learned"));

    let before = fs::read(desk.path("model.safetensors")).unwrap();
    assert_eq!(desk.json(&format!("{TRAIN} --horizon 20 --learning-rate 1e-9"))["written"], false);
    assert_eq!(fs::read(desk.path("model.safetensors")).unwrap(), before);
}

#[test]
fn a_further_column_is_read_by_name() {
    let desk = Desk::new();
    let noise = |minute: u32| 5.0 + f64::from(minute * minute).sin();
    let rows = (0..1500).map(|minute| format!("{},{},{}\n", 60 * minute, noise(minute), noise(minute + 5)));
    desk.write("wide.csv", &format!("seconds,cpu,queue\n{}", rows.collect::<String>()));
    let error = |with: &str| {
        let result = desk.json(&format!(
            "backtest forecast wide.csv --column cpu --model autoregressive --warm-up 18h{with}"
        ));
        result["models"][0]["scores"]["mae"].as_f64().unwrap()
    };
    assert!(error(" --with queue") < 0.2 * error(""));
}

#[test]
fn bad_input_is_named_and_leaves_the_weights_alone() {
    let desk = Desk::new();
    desk.run(TRAIN).unwrap();
    let before = fs::read(desk.path("model.safetensors")).unwrap();
    fs::write(desk.path("cut"), &before[..before.len() / 2]).unwrap();
    for (name, from, to) in
        [("foreign", "foresail.", "somebody."), ("newer", r#"version":"1"#, r#"version":"7"#)]
    {
        let at = before.windows(from.len()).position(|window| window == from.as_bytes()).unwrap();
        fs::write(desk.path(name), [&before[..at], to.as_bytes(), &before[at + to.len()..]].concat())
            .unwrap();
    }
    desk.write("flat.csv", &(0..900).map(|minute| format!("{},7\n", 60 * minute)).collect::<String>());
    desk.write("short.csv", "0,1\n60,2\n120,4\n180,3\n");
    let cases = [
        ("train forecaster flat.csv -o model.safetensors", "flat.csv: the demand is constant"),
        ("train forecaster short.csv -o model.safetensors", "too short to train on: it has 4"),
        ("train forecaster demand.csv -o model.safetensors --learning-rate 1e6", "diverged"),
        ("train forecaster demand.csv -o model.safetensors --model gru", "are for feed-forward"),
        ("train forecaster demand.csv -o model.safetensors --step 2m", "at steps of 1m, not"),
        ("train forecaster demand.csv -o flat.csv", "left as it is"),
        ("train forecaster demand.csv -o nowhere/model", "cannot write nowhere/model"),
        ("train forecaster demand.csv -o new --model auto", "only these models are trained"),
        ("forecast demand.csv --weights cut", "cut: the weight file is damaged or incomplete"),
        ("forecast demand.csv --weights foreign", "not written by Foresail"),
        ("forecast demand.csv --weights newer", r#"format version "7""#),
        (
            "forecast demand.csv --weights model.safetensors --report model.safetensors",
            "would be overwritten",
        ),
        ("forecast flat.csv --model lstm --horizon 5", "constant"),
        ("backtest forecast demand.csv --with value", "only these models read"),
        ("backtest forecast demand.csv --with absent --model gru", "absent"),
        ("backtest replicas short.csv --policy prl", "te-tcn could not be fitted: the history is too short"),
        ("backtest replicas demand.csv --threshold 50", "is for --policy lstm"),
        ("backtest replicas demand.csv --objective 50ms", "must be above --service-time"),
    ];
    for (command, words) in cases {
        let error = desk.run(command).unwrap_err();
        assert!(error.contains(words), "{command}: {error}");
    }
    assert_eq!(fs::read(desk.path("model.safetensors")).unwrap(), before);
    assert_eq!(fs::read_dir(desk.path("")).unwrap().count(), 7);
}
