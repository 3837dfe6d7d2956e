//! JSON encoding of requests, responses and stored results.

use faultlens_core::{Error, Result};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("requests and responses are serializable")
}

pub fn from_json<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json)
        .map_err(|error| Error::Request(format!("malformed message: {error}")))
}
