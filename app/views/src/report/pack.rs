//! Packs: concatenations of individually gzipped files. A report has one pack per case.

use std::collections::BTreeMap;
use std::io::{Read, Write};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use faultlens_core::{Error, Files, Result};
use flate2::Compression;
use flate2::write::GzEncoder;

use super::PackSpan;
use crate::paths::compute_digest;

/// The number of bytes that the page decodes in one task.
const CHUNK_BYTES: usize = 3 << 17;

/// Gzipped files by path.
pub(super) type GzippedFiles = BTreeMap<String, Vec<u8>>;

pub(super) struct Pack {
    /// A digest of `bytes`, so that a browser cannot use a stale cached pack.
    pub id: String,
    bytes: Vec<u8>,
}

impl Pack {
    /// Concatenates `files`, and appends each one's byte range to `spans`.
    pub fn new(files: GzippedFiles, spans: &mut Vec<(String, PackSpan)>) -> Self {
        let mut bytes = Vec::new();
        files
            .values()
            .for_each(|file| bytes.extend_from_slice(file));
        let (id, mut end) = (compute_digest(&bytes), 0);
        for (path, file) in files {
            end += file.len();
            spans.push((
                path,
                PackSpan {
                    pack: id.clone(),
                    start: end - file.len(),
                    end,
                },
            ));
        }
        Self { id, bytes }
    }

    pub fn chunks(&self) -> impl Iterator<Item = String> {
        self.bytes
            .chunks(CHUNK_BYTES)
            .map(|chunk| STANDARD.encode(chunk))
    }
}

pub(super) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder
        .write_all(bytes)
        .and_then(|()| encoder.finish())
        .expect("writing to a Vec cannot fail")
}

/// Reads `path` and gzips it, unless it is already gzipped. `core` detects gzip by content, not by
/// name.
pub(super) fn read_gzipped(files: &Files, path: &str) -> Result<Vec<u8>> {
    files.read_stored(path, |stream| {
        let mut compress = || {
            let mut bytes = Vec::new();
            stream.take(2).read_to_end(&mut bytes)?;
            if bytes == [0x1f, 0x8b] {
                return stream.read_to_end(&mut bytes).map(|_| bytes);
            }
            let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
            std::io::copy(&mut bytes.as_slice().chain(&mut *stream), &mut encoder)?;
            encoder.finish()
        };
        compress().map_err(|error| Error::file(path, error))
    })
}
