//! Class files (JVM specification, chapter 4), parsed only as far as patching needs.
//!
//! Attributes stay unparsed, and unchanged parts are written back byte for byte.

use anyhow::{Context, Result, bail, ensure};

pub(crate) const PRIVATE: u16 = 0x0002;
pub(crate) const STATIC: u16 = 0x0008;
pub(crate) const FINAL: u16 = 0x0010;
pub(crate) const INTERFACE: u16 = 0x0200;
pub(crate) const SYNTHETIC: u16 = 0x1000;
pub(crate) const ANNOTATION: u16 = 0x2000;
pub(crate) const ENUM: u16 = 0x4000;

const UTF8: u8 = 1;
const INTEGER: u8 = 3;
const CLASS: u8 = 7;
const NAME_AND_TYPE: u8 = 12;

#[derive(Clone, Copy)]
pub(crate) enum ReferenceKind {
    Field = 9,
    Method = 10,
    InterfaceMethod = 11,
}

pub(crate) struct ClassFile {
    pub major_version: u16,
    minor_version: u16,
    pub pool: ConstantPool,
    pub access_flags: u16,
    this_class: u16,
    superclass: u16,
    interfaces: Vec<u16>,
    pub fields: Vec<Member>,
    pub methods: Vec<Member>,
    attributes: Vec<Attribute>,
}

/// Each entry's bytes, tag first. Entry 0, and the one after a long or a double, are empty.
pub(crate) struct ConstantPool(Vec<Vec<u8>>);

pub(crate) struct Member {
    pub access_flags: u16,
    pub name_index: u16,
    pub descriptor_index: u16,
    pub attributes: Vec<Attribute>,
}

pub(crate) struct Attribute {
    pub name_index: u16,
    pub bytes: Vec<u8>,
}

pub(crate) struct ByteReader<'a>(pub &'a [u8]);

impl<'a> ByteReader<'a> {
    pub(crate) fn read_bytes(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0
            .split_off(..length)
            .context("the class file is truncated")
    }

    pub(crate) fn read_u8(&mut self) -> Result<u8> {
        Ok(self.read_bytes(1)?[0])
    }

    pub(crate) fn read_u16(&mut self) -> Result<u16> {
        Ok(u16::from_be_bytes(self.read_bytes(2)?.try_into()?))
    }

    pub(crate) fn read_u32(&mut self) -> Result<u32> {
        Ok(u32::from_be_bytes(self.read_bytes(4)?.try_into()?))
    }

    pub(crate) fn read_list<T>(
        &mut self,
        read_item: impl Fn(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        (0..self.read_u16()?).map(|_| read_item(self)).collect()
    }

    pub(crate) fn read_attributes(&mut self) -> Result<Vec<Attribute>> {
        self.read_list(|reader| {
            let (name, length) = (reader.read_u16()?, reader.read_u32()?);
            Ok(Attribute {
                name_index: name,
                bytes: reader.read_bytes(length as usize)?.to_vec(),
            })
        })
    }

    fn read_members(&mut self) -> Result<Vec<Member>> {
        self.read_list(|reader| {
            Ok(Member {
                access_flags: reader.read_u16()?,
                name_index: reader.read_u16()?,
                descriptor_index: reader.read_u16()?,
                attributes: reader.read_attributes()?,
            })
        })
    }

    fn read_constant_pool(&mut self) -> Result<ConstantPool> {
        let count = usize::from(self.read_u16()?);
        let mut entries = vec![Vec::new()];
        while entries.len() < count {
            let mut lookahead = ByteReader(self.0);
            let length = match lookahead.read_u8()? {
                UTF8 => 2 + usize::from(lookahead.read_u16()?),
                7 | 8 | 16 | 19 | 20 => 2,
                15 => 3,
                3 | 4 | 9..=12 | 17 | 18 => 4,
                5 | 6 => 8,
                tag => bail!("the class file has a constant with the unknown tag {tag}"),
            };
            let entry = self.read_bytes(1 + length)?;
            entries.push(entry.to_vec());
            entries.extend(matches!(entry[0], 5 | 6).then(Vec::new));
        }
        Ok(ConstantPool(entries))
    }
}

pub(crate) fn write_u16s(bytes: &mut Vec<u8>, numbers: &[u16]) {
    bytes.extend(numbers.iter().flat_map(|number| number.to_be_bytes()));
}

pub(crate) fn write_attributes(bytes: &mut Vec<u8>, attributes: &[Attribute]) {
    write_u16s(bytes, &[attributes.len() as u16]);
    for attribute in attributes {
        write_u16s(bytes, &[attribute.name_index]);
        bytes.extend((attribute.bytes.len() as u32).to_be_bytes());
        bytes.extend(&attribute.bytes);
    }
}

impl ClassFile {
    const MAGIC: [u8; 4] = [0xCA, 0xFE, 0xBA, 0xBE];

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self> {
        let mut reader = ByteReader(bytes);
        ensure!(
            reader.read_bytes(4)? == Self::MAGIC,
            "the file lacks the magic number of a class file"
        );
        Ok(Self {
            minor_version: reader.read_u16()?,
            major_version: reader.read_u16()?,
            pool: reader.read_constant_pool()?,
            access_flags: reader.read_u16()?,
            this_class: reader.read_u16()?,
            superclass: reader.read_u16()?,
            interfaces: reader.read_list(ByteReader::read_u16)?,
            fields: reader.read_members()?,
            methods: reader.read_members()?,
            attributes: reader.read_attributes()?,
        })
    }

    pub(crate) fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Self::MAGIC.to_vec();
        let constant_count =
            u16::try_from(self.pool.0.len()).context("the constant pool exceeds 65,535 entries")?;
        write_u16s(
            &mut bytes,
            &[self.minor_version, self.major_version, constant_count],
        );
        bytes.extend(self.pool.0.iter().flatten());
        write_u16s(
            &mut bytes,
            &[
                self.access_flags,
                self.this_class,
                self.superclass,
                self.interfaces.len() as u16,
            ],
        );
        write_u16s(&mut bytes, &self.interfaces);
        for members in [&self.fields, &self.methods] {
            write_u16s(&mut bytes, &[members.len() as u16]);
            for member in members {
                write_u16s(
                    &mut bytes,
                    &[
                        member.access_flags,
                        member.name_index,
                        member.descriptor_index,
                    ],
                );
                write_attributes(&mut bytes, &member.attributes);
            }
        }
        write_attributes(&mut bytes, &self.attributes);
        Ok(bytes)
    }

    pub(crate) fn name(&self) -> &str {
        self.pool.get_class_name(self.this_class)
    }

    pub(crate) fn superclass(&self) -> &str {
        self.pool.get_class_name(self.superclass)
    }

    pub(crate) fn interfaces(&self) -> impl Iterator<Item = &str> {
        self.interfaces
            .iter()
            .map(|&index| self.pool.get_class_name(index))
    }

    pub(crate) fn find_method_index(&self, name: &str) -> Option<usize> {
        self.methods
            .iter()
            .position(|method| self.pool.get_utf8(method.name_index) == name)
    }

    /// The `SourceFile` attribute, such as `Main.java`.
    pub(crate) fn get_source_file_name(&self) -> Option<&str> {
        let mut attributes = self.attributes.iter();
        let attribute = attributes
            .find(|attribute| self.pool.get_utf8(attribute.name_index) == "SourceFile")?;
        Some(
            self.pool
                .get_utf8(ByteReader(&attribute.bytes).read_u16().ok()?),
        )
    }

    /// Adds a reference to a member of this class to the constant pool, and returns its index.
    pub(crate) fn add_member_reference(
        &mut self,
        kind: ReferenceKind,
        name: u16,
        descriptor: u16,
    ) -> u16 {
        let name_and_type = self.pool.add_entry(NAME_AND_TYPE, &[name, descriptor]);
        self.pool
            .add_entry(kind as u8, &[self.this_class, name_and_type])
    }
}

impl Member {
    pub(crate) fn find_attribute_index(&self, pool: &ConstantPool, name: &str) -> Option<usize> {
        self.attributes
            .iter()
            .position(|attribute| pool.get_utf8(attribute.name_index) == name)
    }
}

impl ConstantPool {
    fn get_entry(&self, index: u16) -> &[u8] {
        self.0.get(usize::from(index)).map_or(&[], Vec::as_slice)
    }

    /// The constant pool index in operand 0 or 1 of the entry at `index`.
    fn get_operand(&self, index: u16, operand_index: usize) -> u16 {
        ByteReader(
            self.get_entry(index)
                .get(1 + 2 * operand_index..)
                .unwrap_or_default(),
        )
        .read_u16()
        .unwrap_or_default()
    }

    pub(crate) fn get_utf8(&self, index: u16) -> &str {
        str::from_utf8(self.get_entry(index).get(3..).unwrap_or_default()).unwrap_or_default()
    }

    /// Every name, descriptor and string literal.
    pub(crate) fn list_utf8(&self) -> impl Iterator<Item = &str> {
        let indices = (0..self.0.len()).map(|index| index as u16);
        indices
            .filter(|&index| self.get_entry(index).first() == Some(&UTF8))
            .map(|index| self.get_utf8(index))
    }

    fn get_class_name(&self, index: u16) -> &str {
        self.get_utf8(self.get_operand(index, 0))
    }

    /// The class, name and descriptor of a field or method.
    pub(crate) fn get_member_reference(&self, index: u16) -> [&str; 3] {
        let name_and_type = self.get_operand(index, 1);
        [
            self.get_class_name(self.get_operand(index, 0)),
            self.get_utf8(self.get_operand(name_and_type, 0)),
            self.get_utf8(self.get_operand(name_and_type, 1)),
        ]
    }

    /// An index past the limit wraps around, and then [`ClassFile::to_bytes`] fails.
    fn push(&mut self, entry: Vec<u8>) -> u16 {
        self.0.push(entry);
        (self.0.len() - 1) as u16
    }

    fn add_entry(&mut self, tag: u8, numbers: &[u16]) -> u16 {
        let mut entry = vec![tag];
        write_u16s(&mut entry, numbers);
        self.push(entry)
    }

    pub(crate) fn add_utf8(&mut self, text: &str) -> u16 {
        self.push(
            [
                &[UTF8][..],
                &(text.len() as u16).to_be_bytes(),
                text.as_bytes(),
            ]
            .concat(),
        )
    }

    pub(crate) fn add_integer(&mut self, value: u32) -> u16 {
        self.push([&[INTEGER][..], &value.to_be_bytes()].concat())
    }

    pub(crate) fn add_method_reference(
        &mut self,
        class: &str,
        name: &str,
        descriptor: &str,
    ) -> u16 {
        let [class, name, descriptor] = [class, name, descriptor].map(|text| self.add_utf8(text));
        let parts = [
            self.add_entry(CLASS, &[class]),
            self.add_entry(NAME_AND_TYPE, &[name, descriptor]),
        ];
        self.add_entry(ReferenceKind::Method as u8, &parts)
    }
}
