use faultlens_core::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Session, from_json, to_json};

/// A request from the page to the worker. Register each one in [`dispatch`](crate::dispatch).
///
/// Requests and responses are JSON, which has no infinity and no NaN: send such scores as text.
pub trait Request: Serialize + DeserializeOwned + 'static {
    /// The request's name in the worker's protocol.
    const NAME: &'static str;
    /// Should hold only the visible data, because the page decodes it on the UI thread.
    type Response: Serialize + DeserializeOwned + Send + Sync + 'static;

    fn handle(self, session: &mut Session) -> Result<Self::Response>;
}

/// Decodes a request from `json`, handles it, and encodes the response.
pub(crate) fn handle_json<R: Request>(session: &mut Session, json: &str) -> Result<String> {
    Ok(to_json(&from_json::<R>(json)?.handle(session)?))
}
