//! Removes source text from a case.

use std::sync::Arc;

use super::LineMap;
use crate::Case;
use crate::case::{Mutant, MutantMatrix, MutantTable};

impl Case {
    /// Returns the case without source text. It ranks as before, except for the evidence `changes`.
    /// A case that uses a shared matrix needs that matrix's sources in `reference_sources` first.
    pub fn without_source(mut self) -> Self {
        self.moves = LineMap::diff_files(&self)
            .iter()
            .flat_map(|(file, map)| map.iter_moves(file))
            .collect();
        self.kills = self.kills.as_deref().map(remove_source_text);
        self.new_kills = self.new_kills.as_deref().map(remove_source_text);
        self.changes = self.changes.as_deref().map(remove_source_text);
        for variants in self.variants.iter_mut().map(Arc::make_mut) {
            (variants.variants.iter_mut()).for_each(|variant| variant.condition.clear());
        }
        self.sources.clear();
        self.reference_sources.clear();
        self
    }
}

fn remove_source_text(matrix: &MutantMatrix) -> Arc<MutantMatrix> {
    let mut mutants = MutantTable::default();
    for id in matrix.mutants.ids() {
        mutants.push(Mutant {
            original: "",
            replacement: "",
            ..matrix.mutants.get(id)
        });
    }
    Arc::new(MutantMatrix {
        tests: matrix.tests.clone(),
        mutants,
        cells: matrix.cells.clone(),
    })
}
