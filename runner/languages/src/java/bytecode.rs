//! A method's `Code` attribute: scanning its instructions, and prepending new ones.

use anyhow::{Result, ensure};

use super::class_file::{Attribute, ByteReader, ConstantPool, write_attributes, write_u16s};

pub(crate) const LDC_W: u8 = 0x13;
pub(crate) const ALOAD_0: u8 = 0x2A;
pub(crate) const RETURN: u8 = 0xB1;
pub(crate) const GETSTATIC: u8 = 0xB2;
pub(crate) const PUTSTATIC: u8 = 0xB3;
pub(crate) const INVOKEVIRTUAL: u8 = 0xB6;
pub(crate) const INVOKESTATIC: u8 = 0xB8;
pub(crate) const INVOKEDYNAMIC: u8 = 0xBA;
const NOP: u8 = 0;
const IINC: u8 = 0x84;
const TABLESWITCH: u8 = 0xAA;
const LOOKUPSWITCH: u8 = 0xAB;
const WIDE: u8 = 0xC4;

pub(crate) struct CodeAttribute {
    max_stack: u16,
    max_locals: u16,
    pub bytes: Vec<u8>,
    /// The exception table: `start_pc`, `end_pc`, `handler_pc` and `catch_type`.
    exception_table: Vec<[u16; 4]>,
    attributes: Vec<Attribute>,
}

/// An instruction whose operand is an entry of the constant pool.
pub(crate) fn encode_instruction(opcode: u8, pool_index: u16) -> [u8; 3] {
    let [high, low] = pool_index.to_be_bytes();
    [opcode, high, low]
}

/// For the type `descriptor`, the opcodes that load local variable 0, return a value, and push zero.
pub(crate) fn get_typed_opcodes(descriptor: &str) -> [u8; 3] {
    match descriptor.as_bytes().first() {
        Some(b'J') => [0x1E, 0xAD, 0x09],
        Some(b'F') => [0x22, 0xAE, 0x0B],
        Some(b'D') => [0x26, 0xAF, 0x0E],
        Some(b'L' | b'[') => [0x2A, 0xB0, 0x01],
        _ => [0x1A, 0xAC, 0x03],
    }
}

impl CodeAttribute {
    /// Code without branches that needs at most two stack slots and two local variable slots.
    pub(crate) fn from_instructions(bytes: Vec<u8>) -> Self {
        Self {
            max_stack: 2,
            max_locals: 2,
            bytes,
            exception_table: Vec::new(),
            attributes: Vec::new(),
        }
    }

    pub(crate) fn parse(attribute: &[u8]) -> Result<Self> {
        let mut reader = ByteReader(attribute);
        let (max_stack, max_locals, length) =
            (reader.read_u16()?, reader.read_u16()?, reader.read_u32()?);
        Ok(Self {
            max_stack,
            max_locals,
            bytes: reader.read_bytes(length as usize)?.to_vec(),
            exception_table: reader.read_list(|reader| {
                Ok([
                    reader.read_u16()?,
                    reader.read_u16()?,
                    reader.read_u16()?,
                    reader.read_u16()?,
                ])
            })?,
            attributes: reader.read_attributes()?,
        })
    }

    pub(crate) fn find_first_line(&self, pool: &ConstantPool) -> Option<u16> {
        let is_table =
            |attribute: &&Attribute| pool.get_utf8(attribute.name_index) == "LineNumberTable";
        let mut table = ByteReader(&self.attributes.iter().find(is_table)?.bytes);
        let lines = table.read_list(|row| row.read_u16().and_then(|_| row.read_u16()));
        lines.ok()?.into_iter().min()
    }

    pub(crate) fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        write_u16s(&mut bytes, &[self.max_stack, self.max_locals]);
        bytes.extend((self.bytes.len() as u32).to_be_bytes());
        bytes.extend(&self.bytes);
        write_u16s(&mut bytes, &[self.exception_table.len() as u16]);
        write_u16s(&mut bytes, self.exception_table.as_flattened());
        write_attributes(&mut bytes, &self.attributes);
        bytes
    }

    /// The offset, opcode and pool entry of each instruction that uses a field or calls a method.
    pub(crate) fn list_member_references(&self) -> Result<Vec<(usize, u8, u16)>> {
        let mut references = Vec::new();
        let mut reader = ByteReader(&self.bytes);
        while !reader.0.is_empty() {
            let offset = self.bytes.len() - reader.0.len();
            let opcode = reader.read_u8()?;
            if (GETSTATIC..=INVOKEDYNAMIC).contains(&opcode) {
                references.push((offset, opcode, ByteReader(reader.0).read_u16()?));
            }
            let operand_length = match opcode {
                0x10 | 0x12 | 0x15..=0x19 | 0x36..=0x3A | 0xA9 | 0xBC => 1,
                0x11
                | 0x13
                | 0x14
                | IINC
                | 0x99..=0xA8
                | 0xB2..=0xB8
                | 0xBB
                | 0xBD
                | 0xC0
                | 0xC1
                | 0xC6
                | 0xC7 => 2,
                0xC5 => 3,
                0xB9 | 0xBA | 0xC8 | 0xC9 => 4,
                WIDE if reader.0.first() == Some(&IINC) => 5,
                WIDE => 3,
                TABLESWITCH | LOOKUPSWITCH => {
                    // The padding, then the default target.
                    reader.read_bytes(3 - offset % 4 + 4)?;
                    let first = reader.read_u32()?;
                    if opcode == LOOKUPSWITCH {
                        8 * first as usize
                    } else {
                        4 * (reader.read_u32()?.wrapping_sub(first) as usize + 1)
                    }
                }
                _ => 0,
            };
            reader.read_bytes(operand_length)?;
        }
        Ok(references)
    }

    /// Inserts up to 8 bytes of `instructions` at offset 0. Branches are relative, and padding keeps
    /// switches aligned, so only the tables that hold absolute offsets change.
    pub(crate) fn prepend(&mut self, instructions: &[u8], pool: &ConstantPool) -> Result<()> {
        const SHIFT: u16 = 8;
        let padding = &[NOP; SHIFT as usize][instructions.len()..];
        self.bytes = [instructions, padding, &self.bytes].concat();
        ensure!(
            self.bytes.len() <= usize::from(u16::MAX),
            "a patched method exceeds 65,535 bytes"
        );
        self.max_stack = self.max_stack.max(2);
        self.exception_table
            .iter_mut()
            .flat_map(|handler| &mut handler[..3])
            .for_each(|offset| *offset += SHIFT);
        self.attributes.retain(|attribute| {
            !pool
                .get_utf8(attribute.name_index)
                .ends_with("TypeAnnotations")
        });
        for attribute in &mut self.attributes {
            // A line or variable that starts at offset 0 is extended over the new instructions.
            attribute.bytes = match pool.get_utf8(attribute.name_index) {
                "LineNumberTable" => edit_table(&attribute.bytes, 2, |row| {
                    row[0] += if row[0] == 0 { 0 } else { SHIFT }
                })?,
                "LocalVariableTable" | "LocalVariableTypeTable" => {
                    edit_table(&attribute.bytes, 5, |row| {
                        row[usize::from(row[0] == 0)] += SHIFT
                    })?
                }
                "StackMapTable" => shift_frames(&attribute.bytes, SHIFT)?,
                _ => continue,
            };
        }
        Ok(())
    }
}

fn edit_table(table: &[u8], width: usize, edit: impl Fn(&mut [u16])) -> Result<Vec<u8>> {
    let rows: Vec<Vec<u16>> =
        ByteReader(table).read_list(|reader| (0..width).map(|_| reader.read_u16()).collect())?;
    let mut bytes = table[..2].to_vec();
    for mut row in rows {
        edit(&mut row);
        write_u16s(&mut bytes, &row);
    }
    Ok(bytes)
}

/// Frame offsets are deltas, so only the first changes. Compact frames are written in extended form.
fn shift_frames(table: &[u8], shift: u16) -> Result<Vec<u8>> {
    const SAME_LOCALS_1_STACK_ITEM_EXTENDED: u8 = 247;
    const SAME_FRAME_EXTENDED: u8 = 251;
    const FULL_FRAME: u8 = 255;
    let mut reader = ByteReader(table);
    let mut bytes = Vec::new();
    let copy_count = |reader: &mut ByteReader, bytes: &mut Vec<u8>| {
        reader
            .read_u16()
            .inspect(|&count| write_u16s(bytes, &[count]))
    };
    for index in 0..copy_count(&mut reader, &mut bytes)? {
        let (frame_type, offset_delta) = match reader.read_u8()? {
            frame_type @ 0..64 => (SAME_FRAME_EXTENDED, u16::from(frame_type)),
            frame_type @ 64..128 => (
                SAME_LOCALS_1_STACK_ITEM_EXTENDED,
                u16::from(frame_type - 64),
            ),
            frame_type => (frame_type, reader.read_u16()?),
        };
        bytes.push(frame_type);
        write_u16s(
            &mut bytes,
            &[offset_delta + if index == 0 { shift } else { 0 }],
        );
        for _ in 0..if frame_type == FULL_FRAME { 2 } else { 1 } {
            let type_count = match frame_type {
                FULL_FRAME => copy_count(&mut reader, &mut bytes)?,
                SAME_LOCALS_1_STACK_ITEM_EXTENDED => 1,
                _ => u16::from(frame_type.saturating_sub(SAME_FRAME_EXTENDED)),
            };
            (0..type_count)
                .try_for_each(|_| shift_verification_type(&mut reader, &mut bytes, shift))?;
        }
    }
    Ok(bytes)
}

/// Copies one verification type. That of an uninitialised object holds the offset of its `new`.
fn shift_verification_type(reader: &mut ByteReader, bytes: &mut Vec<u8>, shift: u16) -> Result<()> {
    const OBJECT: u8 = 7;
    const UNINITIALISED: u8 = 8;
    let tag = reader.read_u8()?;
    bytes.push(tag);
    match tag {
        OBJECT => write_u16s(bytes, &[reader.read_u16()?]),
        UNINITIALISED => write_u16s(bytes, &[reader.read_u16()? + shift]),
        _ => {}
    }
    Ok(())
}
