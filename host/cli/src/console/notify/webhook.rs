//! Signs and posts a notice, as the Standard Webhooks specification has it.

use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use hmac::{Hmac, KeyInit, Mac};
use reqwest::Client;
use sha2::Sha256;
use url::Url;

use super::Notice;
use crate::io::{http, time};

const SECRET_VARIABLE: &str = "CALLWARD_NOTIFY_SECRET";
const SECRET_PREFIX: &str = "whsec_";
const MIN_KEY_BYTES: usize = 24;
const POST_TIMEOUT: Duration = Duration::from_secs(10);

/// No message quotes its URL, since that is often a secret.
pub(crate) struct Webhook {
    url: Url,
    client: Client,
    key: Vec<u8>,
    /// Whether the operator gave no key, so that one was drawn for this run.
    is_key_new: bool,
}

impl Webhook {
    pub(crate) fn new(url: &str) -> Result<Self> {
        let url = Url::parse(url)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.context("--notify must be a URL that starts with https:// or http://.")?;
        let secret = std::env::var_os(SECRET_VARIABLE).filter(|secret| !secret.is_empty());
        Ok(Self {
            client: http::client(&url, |builder| builder.timeout(POST_TIMEOUT))?,
            url,
            key: match &secret {
                Some(secret) => key_of(&secret.to_string_lossy())?,
                None => random_key()?,
            },
            is_key_new: secret.is_none(),
        })
    }

    /// The secret that a receiver can check signatures with, if the operator does not know it.
    pub(crate) fn new_secret(&self) -> Option<String> {
        let secret = || format!("{SECRET_PREFIX}{}", BASE64.encode(&self.key));
        self.is_key_new.then(secret)
    }

    pub(super) async fn post(&self, notice: &Notice) -> Result<()> {
        let timestamp = time::since(SystemTime::UNIX_EPOCH).as_secs();
        let mut mac = Hmac::<Sha256>::new_from_slice(&self.key)?;
        mac.update(format!("{}.{timestamp}.{}", notice.id, notice.body).as_bytes());
        let signature = BASE64.encode(mac.finalize().into_bytes());

        let request = self
            .client
            .post(self.url.clone())
            .header("content-type", "application/json")
            .header("webhook-id", &notice.id)
            .header("webhook-timestamp", timestamp)
            .header("webhook-signature", format!("v1,{signature}"))
            .body(notice.body.clone());
        let response = request.send().await.map_err(reqwest::Error::without_url)?;
        ensure!(
            response.status().is_success(),
            "it answered {}",
            response.status()
        );
        Ok(())
    }
}

fn key_of(secret: &str) -> Result<Vec<u8>> {
    match BASE64.decode(secret.trim().trim_start_matches(SECRET_PREFIX)) {
        Ok(key) if key.len() >= MIN_KEY_BYTES => Ok(key),
        _ => Err(anyhow!(
            "{SECRET_VARIABLE} must be at least {MIN_KEY_BYTES} bytes in Base64. \
             `openssl rand -base64 32` makes one."
        )),
    }
}

fn random_key() -> Result<Vec<u8>> {
    let mut key = vec![0; MIN_KEY_BYTES];
    getrandom::fill(&mut key).map_err(|error| anyhow!("No key could be drawn: {error}"))?;
    Ok(key)
}
