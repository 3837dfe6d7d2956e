//! Reads blobs as streams, one slice at a time, so that no file is entirely in the module's memory.

use std::cell::RefCell;
use std::io::{self, Read};
use std::sync::Arc;

use faultlens_core::Progress;
use faultlens_core::format::Source;
use faultlens_views::READING_STAGE;
use js_sys::{Array, Uint8Array};
use send_wrapper::SendWrapper;
use wasm_bindgen::JsValue;
use web_sys::{Blob, FileReaderSync};

use super::PageHost;
use crate::message::{create_blob, get_error_message};

/// Chromium reads slices of this size twice as fast as slices of 4 MB.
const SLICE_BYTES: u64 = 32 << 20;

pub struct BlobSource(SendWrapper<RefCell<Blob>>);

impl BlobSource {
    pub fn new(blob: Blob) -> Arc<Self> {
        Arc::new(Self(SendWrapper::new(blob.into())))
    }

    pub fn blob(&self) -> Blob {
        self.0.borrow().clone()
    }

    /// Switches to `copy`, which must have the same contents.
    pub fn replace(&self, copy: Blob) {
        self.0.replace(copy);
    }
}

impl Source for BlobSource {
    fn open(&self) -> io::Result<Box<dyn Read + '_>> {
        let slice = Uint8Array::new_with_length(0);
        Ok(Box::new(BlobReader {
            blob: self.blob(),
            fetched_bytes: 0.0,
            slice,
            offset: 0,
        }))
    }
}

struct BlobReader {
    blob: Blob,
    fetched_bytes: f64,
    slice: Uint8Array,
    /// The offset of the first unread byte in `slice`.
    offset: u32,
}

impl BlobReader {
    fn fetch_slice(&mut self) -> Result<(), JsValue> {
        let end = self
            .blob
            .size()
            .min(self.fetched_bytes + SLICE_BYTES as f64);
        let part = self.blob.slice_with_f64_and_f64(self.fetched_bytes, end)?;
        self.slice = Uint8Array::new(FileReaderSync::new()?.read_as_array_buffer(&part)?.as_ref());
        (self.fetched_bytes, self.offset) = (end, 0);
        Ok(())
    }
}

impl Read for BlobReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let size = self.blob.size();
        if self.offset == self.slice.length() && self.fetched_bytes < size {
            self.fetch_slice().map_err(convert_js_error)?;
        }
        let unread_count = self.slice.length() - self.offset;
        let count = buffer.len().min(unread_count as usize);
        let end = self.offset + count as u32;
        self.slice
            .subarray(self.offset, end)
            .copy_to(&mut buffer[..count]);
        self.offset = end;
        // Files up to 1 MiB report no progress, since the enclosing job's progress is more
        // informative.
        if size > (1 << 20) as f64 {
            let kilobytes = |bytes: f64| (bytes / 1e3) as usize;
            let done = kilobytes(self.fetched_bytes - f64::from(unread_count));
            PageHost
                .report(READING_STAGE, done, kilobytes(size))
                .map_err(io::Error::other)?;
        }
        Ok(count)
    }
}

pub fn write_blob(bytes: &mut dyn Read) -> io::Result<Blob> {
    let (parts, mut slice) = (Array::new(), Vec::new());
    while bytes.take(SLICE_BYTES).read_to_end(&mut slice)? > 0 {
        parts.push(create_blob(&slice).map_err(convert_js_error)?.as_ref());
        slice.clear();
    }
    Blob::new_with_blob_sequence(&parts).map_err(convert_js_error)
}

fn convert_js_error(error: JsValue) -> io::Error {
    io::Error::other(get_error_message(error))
}
