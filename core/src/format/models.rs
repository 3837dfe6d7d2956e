//! models.bin, whose layout is in docs/formats.md.

use std::io::{self, Write};
use std::sync::Arc;

use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::{Files, name};
use crate::case::SavedModel;
use crate::error::InputError;
use crate::error::InputErrorKind::{Malformed, UnsupportedVersion};
use crate::{Error, Result};

const MAGIC: &[u8; 16] = b"faultlens-models";
const VERSION: u32 = 1;

pub fn read(files: &Files) -> Result<Vec<SavedModel>> {
    let Some(path) = files.find(name::MODELS)? else {
        return Ok(Vec::new());
    };
    parse(&files.read_bytes(path)?).map_err(|InputError { kind, message }| {
        let message = format!("{message}; delete it, or run `faultlens train` to replace it");
        Error::in_file(&files.get_display_path(path), kind.with_message(message))
    })
}

fn parse(bytes: &[u8]) -> Result<Vec<SavedModel>, InputError> {
    let create_damage_error = || Malformed.with_message("the file is damaged or truncated");
    let mut rest = (bytes.strip_prefix(MAGIC)).ok_or("this is not a file of saved models")?;
    let version = u32::from_le_bytes(take_array(&mut rest).ok_or_else(create_damage_error)?);
    if version != VERSION {
        return Err(UnsupportedVersion.with_message(format!(
            "the file has version {version}, and this Faultlens reads version {VERSION}"
        )));
    }
    let (mut rest, checksum) = rest.split_last_chunk().ok_or_else(create_damage_error)?;
    if xxh3_64(&bytes[..bytes.len() - checksum.len()]) != u64::from_le_bytes(*checksum) {
        return Err(create_damage_error());
    }
    let mut models = Vec::new();
    while !rest.is_empty() {
        models.push(parse_model(&mut rest).ok_or_else(create_damage_error)?);
    }
    Ok(models)
}

fn parse_model(rest: &mut &[u8]) -> Option<SavedModel> {
    let technique = str::from_utf8(take_length_prefixed(rest, 1)?).ok()?.into();
    let level = str::from_utf8(take_length_prefixed(rest, 1)?)
        .ok()?
        .parse()
        .ok()?;
    let fingerprint = u128::from_le_bytes(take_array(rest)?);
    let weights = take_length_prefixed(rest, size_of::<f32>())?.as_chunks().0;
    let weights: Vec<_> = weights.iter().copied().map(f32::from_le_bytes).collect();
    let is_finite = weights.iter().all(|weight| weight.is_finite());
    is_finite.then(|| SavedModel {
        technique,
        level,
        fingerprint,
        weights: Arc::new(weights),
    })
}

fn take_array<const N: usize>(rest: &mut &[u8]) -> Option<[u8; N]> {
    rest.split_off(..N)?.try_into().ok()
}

/// Consumes a `u32` count, then that many items of `item_size` bytes.
fn take_length_prefixed<'a>(rest: &mut &'a [u8], item_size: usize) -> Option<&'a [u8]> {
    let count = u32::from_le_bytes(take_array(rest)?) as usize;
    rest.split_off(..count.checked_mul(item_size)?)
}

pub fn write(out: &mut dyn Write, models: &[SavedModel]) -> io::Result<()> {
    let mut checksum = Xxh3Default::new();
    let mut write_bytes = |bytes: &[u8]| {
        checksum.update(bytes);
        out.write_all(bytes)
    };
    write_bytes(MAGIC)?;
    write_bytes(&VERSION.to_le_bytes())?;
    for model in models {
        for text in [&model.technique, model.level.word()] {
            write_bytes(&(text.len() as u32).to_le_bytes())?;
            write_bytes(text.as_bytes())?;
        }
        write_bytes(&model.fingerprint.to_le_bytes())?;
        write_bytes(&(model.weights.len() as u32).to_le_bytes())?;
        for weights in model.weights.chunks(1 << 14) {
            let bytes: Vec<_> = weights.iter().map(|weight| weight.to_le_bytes()).collect();
            write_bytes(bytes.as_flattened())?;
        }
    }
    out.write_all(&checksum.digest().to_le_bytes())
}
