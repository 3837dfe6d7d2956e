//! The crate's only XML reader. It expands only the five predefined entities, so a document can
//! neither grow nor refer to other files.

use std::io::{BufReader, Read};

use quick_xml::escape::resolve_predefined_entity;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use crate::error::InputError;
use crate::error::InputErrorKind::{LimitExceeded, Malformed, Truncated};
use crate::{Error, Result, limits};

pub enum XmlNode<'a> {
    Start(XmlElement<'a>),
    /// A run of text may come in several pieces.
    Text(&'a str),
    End(&'a str),
}

pub struct XmlElement<'a>(&'a BytesStart<'a>);

impl XmlElement<'_> {
    pub fn name(&self) -> &str {
        self.0.local_name().into_inner()
    }

    /// The attribute's value, or an empty string if it is absent.
    pub fn get_attribute(&self, name: &str) -> Result<String, InputError> {
        let attribute = self
            .0
            .try_get_attribute(name)
            .map_err(|error| Malformed.with_message(error))?;
        let value = attribute
            .map(|attribute| attribute.normalized_value(XmlVersion::Implicit1_0))
            .transpose();
        Ok(value
            .map_err(|error| Malformed.with_message(error))?
            .unwrap_or_default()
            .into())
    }
}

/// Calls `visit` on each node. Adds `file` and the row to any error.
pub fn visit(
    file: &str,
    stream: &mut dyn Read,
    mut visit: impl FnMut(XmlNode) -> Result<(), InputError>,
) -> Result<()> {
    let text = super::encoding::decode(stream).map_err(|error| Error::file(file, error))?;
    // Skip the XML declaration: the text is already UTF-8, whichever encoding that names.
    let mut text = BufReader::with_capacity(1 << 16, text.take(limits::MAX_FILE_BYTES));
    let start = std::io::BufRead::fill_buf(&mut text).map_err(|error| Error::file(file, error))?;
    let declaration_length = start
        .starts_with(b"<?xml")
        .then(|| memchr::memchr(b'>', start))
        .flatten()
        .map_or(0, |end| end + 1);
    std::io::BufRead::consume(&mut text, declaration_length);

    let mut reader = Reader::from_reader(text.take(0));
    reader.config_mut().expand_empty_elements = true;
    let (mut buffer, mut row, mut depth) = (Vec::new(), 1, 0);
    loop {
        row += memchr::memchr_iter(b'\n', &buffer).count() as u64;
        buffer.clear();
        reader.get_mut().set_limit(limits::MAX_ROW_BYTES);
        let result = match reader.read_event_into(&mut buffer) {
            _ if reader.get_ref().limit() == 0 => Err(LimitExceeded.with_message(format!(
                "a node exceeds the limit of {} MiB",
                limits::MAX_ROW_BYTES >> 20
            ))),
            Ok(Event::Start(_)) if depth == limits::MAX_NESTING_DEPTH => {
                Err(LimitExceeded
                    .with_message(format!("element nesting exceeds the limit of {depth}")))
            }
            Ok(Event::Start(element)) => {
                depth += 1;
                visit(XmlNode::Start(XmlElement(&element)))
            }
            Ok(Event::End(element)) => {
                depth -= 1;
                visit(XmlNode::End(element.local_name().into_inner()))
            }
            Ok(Event::Text(text)) => visit(XmlNode::Text(&text.into_inner())),
            Ok(Event::CData(text)) => visit(XmlNode::Text(&text.into_inner())),
            Ok(Event::GeneralRef(entity)) => match entity.resolve_char_ref() {
                Ok(Some(character)) => visit(XmlNode::Text(character.encode_utf8(&mut [0; 4]))),
                _ => visit(XmlNode::Text(
                    resolve_predefined_entity(&entity.into_inner()).unwrap_or_default(),
                )),
            },
            Ok(Event::Eof) if depth > 0 => Err(Truncated.with_message("the report is truncated")),
            Ok(Event::Eof) => return Ok(()),
            Ok(_) => Ok(()),
            Err(error) => Err(Malformed.with_message(error)),
        };
        result.map_err(|error| Error::in_row(file, row, error))?;
    }
}
