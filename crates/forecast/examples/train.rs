//! Writes the built-in weights to the file that its argument names.

use foresail_forecast::auto::training::Recipe;

fn main() -> std::io::Result<()> {
    let path = std::env::args_os().nth(1).ok_or_else(|| std::io::Error::other("name the file to write"))?;
    eprintln!("{:?}", Recipe::BUILT_IN);
    std::fs::write(path, Recipe::BUILT_IN.fit(|loss| eprintln!("loss {loss:.4}")))
}
