//! Weight files: safetensors, with the format's version in the metadata.

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensorError, SafeTensors};

use crate::Mlp;

const VERSION_KEY: &str = "foresail.version";
const VERSION: &str = "1";

#[derive(Debug, thiserror::Error)]
pub enum BadWeights {
    #[error("the weight file is damaged or incomplete")]
    Unreadable(#[from] SafeTensorError),
    #[error("the weight file was not written by Foresail")]
    Foreign,
    #[error("the weight file has format version {0}, and this release reads version {VERSION}")]
    Version(String),
    #[error("the weight file does not fit the model: {0} has another shape or is not finite")]
    Misfit(String),
}

/// A tensor's name, its shape, and where its values lie among the parameters.
type Tensor = (String, Vec<usize>, std::ops::Range<usize>);

impl Mlp {
    fn tensors(&self) -> Vec<Tensor> {
        let layers = self.layers.iter().enumerate();
        let tensors = layers.flat_map(|(index, (dense, range))| {
            let split = range.start + dense.weight_count();
            [
                (format!("dense{index}.weight"), vec![dense.inputs, dense.outputs], range.start..split),
                (format!("dense{index}.bias"), vec![dense.outputs], split..range.end),
            ]
        });
        tensors.collect()
    }

    pub fn to_file(&self) -> Vec<u8> {
        let bytes: Vec<u8> = self.parameters.iter().flat_map(|value| value.to_le_bytes()).collect();
        let views = self.tensors().into_iter().map(|(name, shape, range)| {
            let view = TensorView::new(Dtype::F32, shape, &bytes[4 * range.start..4 * range.end]);
            (name, view.expect("each shape matches its range"))
        });
        let metadata = [(VERSION_KEY.to_owned(), VERSION.to_owned())].into();
        safetensors::serialize(views, Some(metadata)).expect("the tensors are well formed")
    }

    /// Reads a network whose layers must have the given `widths`.
    pub fn from_file(widths: &[usize], file: &[u8]) -> Result<Self, BadWeights> {
        let (_, header) = SafeTensors::read_metadata(file)?;
        match header.metadata().as_ref().and_then(|metadata| metadata.get(VERSION_KEY)) {
            None => return Err(BadWeights::Foreign),
            Some(version) if version != VERSION => return Err(BadWeights::Version(version.clone())),
            Some(_) => {}
        }
        let (stored, mut mlp) = (SafeTensors::deserialize(file)?, Self::zeroed(widths));
        for (name, shape, range) in mlp.tensors() {
            let tensor = stored.tensor(&name)?;
            let values: Vec<f32> =
                tensor.data().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
            if tensor.dtype() != Dtype::F32
                || tensor.shape() != shape
                || !values.iter().all(|v| v.is_finite())
            {
                return Err(BadWeights::Misfit(name));
            }
            mlp.parameters[range].copy_from_slice(&values);
        }
        Ok(mlp)
    }
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand::rngs::ChaCha8Rng;

    use super::*;

    const WIDTHS: &[usize] = &[3, 4, 2];

    fn network() -> Mlp {
        Mlp::random(WIDTHS, &mut ChaCha8Rng::seed_from_u64(1))
    }

    fn with_text_replaced(from: &str, to: &str) -> Vec<u8> {
        let mut file = network().to_file();
        let at = file.windows(from.len()).position(|window| window == from.as_bytes()).unwrap();
        file[at..at + to.len()].copy_from_slice(to.as_bytes());
        file
    }

    #[test]
    fn a_file_reads_back_exactly() {
        assert_eq!(Mlp::from_file(WIDTHS, &network().to_file()).unwrap(), network());
    }

    #[test]
    fn each_kind_of_bad_file_is_named() {
        let file = network().to_file();
        let read = |file: &[u8]| Mlp::from_file(WIDTHS, file).unwrap_err();
        assert!(matches!(read(&file[..file.len() - 1]), BadWeights::Unreadable(_)));
        assert!(matches!(read(&with_text_replaced("foresail", "somebody")), BadWeights::Foreign));
        assert!(matches!(
            read(&with_text_replaced(r#"version":"1"#, r#"version":"2"#)),
            BadWeights::Version(_)
        ));
        assert!(matches!(Mlp::from_file(&[3, 5, 2], &file), Err(BadWeights::Misfit(_))));
    }
}
