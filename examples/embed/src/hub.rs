//! Downloads files of public models from the Hugging Face hub, each only once.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;
use ureq::Agent;
use ureq::tls::{RootCerts, TlsConfig};

/// The path of one of `model`'s files in the user's cache folder.
pub fn fetch(model: &str, file: &str) -> Result<PathBuf> {
    let cache = dirs::cache_dir().context("this user has no cache folder")?;
    let path = cache.join("devspan-embed").join(model).join(file);
    if !path.is_file() {
        let url = format!("https://huggingface.co/{model}/resolve/main/{file}");
        let _ = writeln!(io::stderr(), "downloading {url}");
        download(&url, &path).with_context(|| format!("cannot fetch {}", path.display()))?;
    }
    Ok(path)
}

/// Whether `model` has the form `owner/model`, and so is safe inside a URL and a path.
pub fn is_model_name(model: &str) -> bool {
    let is_word = |word: &str| {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
        !word.is_empty() && !word.starts_with('.') && word.chars().all(allowed)
    };
    let parts = model.split_once('/');
    parts.is_some_and(|(owner, name)| is_word(owner) && is_word(name))
}

fn download(url: &str, path: &Path) -> Result<()> {
    let mut body = agent().get(url).call()?.into_body().into_reader();
    let folder = path.parent().expect("the path is inside the cache folder");
    fs::create_dir_all(folder)?;
    // Named only when complete, so that an interrupted download is never taken for the file.
    let mut partial = NamedTempFile::new_in(folder)?;
    io::copy(&mut body, &mut partial)?;
    partial.persist(path)?;
    Ok(())
}

fn agent() -> Agent {
    let tls = TlsConfig::builder()
        // The system's certificates, which include those of a company's proxy.
        .root_certs(RootCerts::PlatformVerifier)
        .build();
    Agent::config_builder()
        .tls_config(tls)
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_recv_response(Some(Duration::from_secs(120)))
        .build()
        .into()
}
