//! Reads TOML files that have a `format` version key.

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::case::FORMAT_VERSION;
use crate::error::InputErrorKind::UnsupportedVersion;
use crate::{Error, Result};

#[derive(Deserialize)]
struct FormatVersion {
    format: Option<u32>,
}

/// A newer format may give any other key a new meaning, so the version is read first and alone.
pub fn read<T: DeserializeOwned>(file: &str, text: &str) -> Result<T> {
    let to_row_error = |error: toml::de::Error| {
        let before = &text[..error.span().map_or(0, |span| span.start)];
        Error::in_row(
            file,
            before.matches('\n').count() as u64 + 1,
            error.message(),
        )
    };
    match toml::from_str::<FormatVersion>(text).map_err(to_row_error)?.format {
        Some(format) if format > FORMAT_VERSION => Err(Error::in_file(
            file,
            UnsupportedVersion.with_message(format!(
                "it has format {format}, and this Faultlens reads up to {FORMAT_VERSION}; update Faultlens"
            )),
        )),
        _ => toml::from_str(text).map_err(to_row_error),
    }
}
