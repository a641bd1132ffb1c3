//! Kubernetes quantities: `250m`, `512Mi`, `1.5`, `2e3`.

const DECIMAL: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

/// The amount in plain units, such as cores or bytes.
pub fn parse(text: &str) -> Option<f64> {
    let (number, suffix) = text.split_at(text.trim_end_matches(char::is_alphabetic).len());
    let number = number.parse::<f64>().ok().filter(|number| number.is_finite())?;
    match DECIMAL.iter().position(|&decimal| decimal == suffix) {
        // Dividing keeps `100m` exactly 0.1.
        Some(index @ ..3) => Some(number / 1000_f64.powi(3 - index as i32)),
        Some(index) => Some(number * 1000_f64.powi(index as i32 - 3)),
        None => Some(number * 1024_f64.powi(BINARY.iter().position(|&binary| binary == suffix)? as i32 + 1)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_every_kind_of_suffix() {
        let texts = ["100m", "1500000n", "2", "2e3", "3k", "1.5Ki", "512Mi"];
        assert_eq!(texts.map(parse), [0.1, 0.0015, 2.0, 2000.0, 3000.0, 1536.0, 536_870_912.0].map(Some));
        assert_eq!(["", "m", "1K", "1 Gi", "NaN"].map(parse), [None; 5]);
    }
}
