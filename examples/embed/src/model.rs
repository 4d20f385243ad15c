//! Turns a batch of texts into unit vectors, with a span around each step.
//!
//! On a GPU, `forward` and `pooling` only queue work, and the host waits for it in `to_host`.
//! Their `gpu=` times show where that wait was really spent.

use std::fs;
use std::path::Path;

use anyhow::{Context, Error, Result, ensure};
use candle_core::{Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::{self, BertModel};
use devspan::{profiled, span};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokenizers::{Encoding, PaddingParams, Tokenizer, TruncationParams};

use crate::model_files::ModelFiles;

/// A BERT encoder followed by mean pooling and normalisation.
pub struct Model {
    tokenizer: Tokenizer,
    bert: BertModel,
}

pub struct Embedding {
    pub vector: Vec<f32>,
    /// The text had more tokens than the model reads.
    pub truncated: bool,
}

impl Model {
    #[profiled("embed")]
    pub fn embed(&self, texts: Vec<&str>) -> Result<Vec<Embedding>> {
        let encodings = self.tokenize(texts)?;
        let (ids, mask) = span!("to_device", {
            let ids = self.stack(&encodings, Encoding::get_ids)?;
            (ids, self.stack(&encodings, Encoding::get_attention_mask)?)
        });
        let tokens =
            span!("forward", { self.bert.forward(&ids, &ids.zeros_like()?, Some(&mask))? });
        let pooled = pool(&tokens, &mask)?;
        let vectors = span!("to_host", { pooled.to_vec2::<f32>()? });

        let embedding = |(vector, encoding): (_, Encoding)| Embedding {
            vector,
            truncated: !encoding.get_overflowing().is_empty(),
        };
        Ok(vectors.into_iter().zip(encodings).map(embedding).collect())
    }

    #[profiled("tokenize", host)]
    fn tokenize(&self, texts: Vec<&str>) -> Result<Vec<Encoding>> {
        let add_special_tokens = true;
        self.tokenizer.encode_batch_fast(texts, add_special_tokens).map_err(Error::from_boxed)
    }

    /// One row for each text, on the model's device.
    fn stack(&self, encodings: &[Encoding], field: fn(&Encoding) -> &[u32]) -> Result<Tensor> {
        let rows: Vec<&[u32]> = encodings.iter().map(field).collect();
        Ok(Tensor::new(rows, &self.bert.device)?)
    }

    #[profiled("load")]
    pub fn load(files: &ModelFiles, device: Device) -> Result<Self> {
        let config: bert::Config = read_json(&files.bert_config)?;
        let sentence: SentenceConfig = read_json(&files.sentence_config)?;
        let pooling: PoolingConfig = read_json(&files.pooling_config)?;
        // Some other models would load, and give wrong vectors.
        ensure!(
            config.model_type.as_deref() == Some("bert") && pooling.pooling_mode_mean_tokens,
            "only BERT models with mean pooling are supported"
        );

        let tokenizer = load_tokenizer(&files.tokenizer, sentence.max_seq_length)
            .map_err(Error::from_boxed)
            .with_context(|| cannot_load(&files.tokenizer))?;
        let bert = load_weights(&files.weights, &config, &device)
            .with_context(|| cannot_load(&files.weights))?;
        Ok(Self { tokenizer, bert })
    }
}

/// Averages each text's token vectors and scales the mean to length 1.
///
/// The mask leaves the padding out, so a result does not depend on the rest of its batch.
#[profiled("pooling")]
fn pool(tokens: &Tensor, mask: &Tensor) -> candle_core::Result<Tensor> {
    let mask = mask.to_dtype(tokens.dtype())?.unsqueeze(2)?;
    let sum = tokens.broadcast_mul(&mask)?.sum(1)?;
    let mean = sum.broadcast_div(&mask.sum(1)?)?;
    mean.broadcast_div(&mean.sqr()?.sum_keepdim(1)?.sqrt()?)
}

#[derive(Deserialize)]
struct SentenceConfig {
    max_seq_length: usize,
}

#[derive(Deserialize)]
struct PoolingConfig {
    pooling_mode_mean_tokens: bool,
}

/// Pads to the longest text of a batch and truncates at `max_length`, as sentence-transformers
/// does. The file's own settings differ: all-MiniLM-L6-v2 has 128 there, and reads 256.
#[profiled("tokenizer", host)]
fn load_tokenizer(path: &Path, max_length: usize) -> tokenizers::Result<Tokenizer> {
    let mut tokenizer = Tokenizer::from_file(path)?;
    tokenizer.with_padding(Some(PaddingParams::default()));
    tokenizer
        .with_truncation(Some(TruncationParams { max_length, ..TruncationParams::default() }))?;
    Ok(tokenizer)
}

#[profiled("weights")]
fn load_weights(path: &Path, config: &bert::Config, device: &Device) -> Result<BertModel> {
    let weights = VarBuilder::from_buffered_safetensors(fs::read(path)?, bert::DTYPE, device)?;
    Ok(BertModel::load(weights, config)?)
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let bytes = fs::read(path).with_context(|| cannot_load(path))?;
    serde_json::from_slice(&bytes).with_context(|| cannot_load(path))
}

fn cannot_load(path: &Path) -> String {
    format!("cannot load {}", path.display())
}
