//! The binary, as users run it.

mod memory;
mod models;
mod placement;
mod replay;
mod workflows;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;
use tempfile::TempDir;

/// A folder with `demand.csv`: ten hours of an hourly burst, with one row missing.
struct Desk(TempDir);

impl Desk {
    fn new() -> Self {
        let row = |minute: u32| {
            format!(
                "{},{}\n",
                1_767_571_200 + 60 * minute,
                100 + minute * minute % 7 + if minute % 60 > 54 { 200 } else { 0 }
            )
        };
        let desk = Self(TempDir::new().unwrap());
        desk.write(
            "demand.csv",
            &format!(
                "timestamp,value\n{}",
                (0..600).filter(|&minute| minute != 70).map(row).collect::<String>()
            ),
        );
        desk
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Standard output, or standard error on failure.
    fn run(&self, words: &str) -> Result<String, String> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_foresail"));
        let output = command.args(words.split(' ')).current_dir(&self.0).env_clear().output().unwrap();
        assert_ne!(output.status.code(), Some(101), "{}", String::from_utf8_lossy(&output.stderr));
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    fn json(&self, words: &str) -> Value {
        serde_json::from_str(&self.run(&format!("{words} --format json")).unwrap()).unwrap()
    }
}
