//! Hashes of test failures, which can be compared without storing the tests' output.

use std::collections::BTreeMap;

use xxhash_rust::xxh3::xxh3_64;

/// Written as `#` and 10 hexadecimal digits: 6 hash the failure site, and 4 the message.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub struct Signature(u64);

/// Keyed by mutant id or by test name.
pub type Signatures = BTreeMap<String, Vec<Signature>>;

impl Signature {
    /// `failure_site` identifies the test, the kind of failure, and its position in the test's
    /// code.
    pub fn new(failure_site: &str, message_digest: u64) -> Self {
        Self(xxh3_64(failure_site.as_bytes()) & 0xff_ffff_0000 | message_digest & 0xffff)
    }

    pub fn parse(text: &str) -> Option<Self> {
        let digits = text.strip_prefix('#').filter(|digits| digits.len() == 10)?;
        u64::from_str_radix(digits, 16).ok().map(Self)
    }
}

impl std::fmt::Display for Signature {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "#{:010x}", self.0)
    }
}
