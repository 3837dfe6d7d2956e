//! The table of a case that holds each kind of evidence.

use super::Evidence;
use crate::Case;

impl Case {
    /// Whether [`Self::without`] would drop a table for `evidence`.
    pub(crate) fn has_table_for(&self, evidence: Evidence) -> bool {
        match evidence {
            Evidence::Coverage => self.coverage.is_some(),
            Evidence::Flex => self.variants.is_some(),
            Evidence::ChangeMatrix => self.changes.is_some(),
            Evidence::Features => self.features.is_some(),
            _ => false,
        }
    }

    /// Drops the tables for `evidence`, so that their locations do not count as candidates.
    pub fn without(mut self, evidence: &[Evidence]) -> Self {
        for evidence in evidence {
            match evidence {
                Evidence::Coverage => self.coverage = None,
                Evidence::Flex => self.variants = None,
                Evidence::ChangeMatrix => self.changes = None,
                Evidence::Features => self.features = None,
                _ => {}
            }
        }
        self
    }
}
