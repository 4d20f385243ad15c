//! Finds a model's files, in a folder or on the Hugging Face hub.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::hub;

/// Local paths of the files that the example needs from a sentence-transformers model.
pub struct ModelFiles {
    pub bert_config: PathBuf,
    pub sentence_config: PathBuf,
    pub pooling_config: PathBuf,
    pub tokenizer: PathBuf,
    pub weights: PathBuf,
}

impl ModelFiles {
    /// Takes `model` as a folder if there is one, and as a name on the hub otherwise.
    pub fn find(model: &str) -> Result<Self> {
        let path = Path::new(model);
        if path.is_dir() {
            return Self::in_folder(path);
        }
        ensure!(
            hub::is_model_name(model),
            "the model {model} is neither a folder nor a name of the form owner/model"
        );
        Self::locate(|name| hub::fetch(model, name))
            .with_context(|| format!("the model {model} is not a folder, and its download failed"))
    }

    fn in_folder(folder: &Path) -> Result<Self> {
        Self::locate(|name| {
            let path = folder.join(name);
            ensure!(path.is_file(), "the model's {} is missing", path.display());
            Ok(path)
        })
    }

    fn locate(file: impl Fn(&str) -> Result<PathBuf>) -> Result<Self> {
        Ok(Self {
            bert_config: file("config.json")?,
            sentence_config: file("sentence_bert_config.json")?,
            pooling_config: file("1_Pooling/config.json")?,
            tokenizer: file("tokenizer.json")?,
            weights: file("model.safetensors")?,
        })
    }
}
