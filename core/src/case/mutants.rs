//! Mutants, and the matrices that have a row for each.

use xxhash_rust::xxh3::xxh3_64;

use super::{
    Cell, CellStatus, LocationId, LocationTable, PatternId, RowMajorCells, SparseMatrix,
    SparseMatrixBuilder, Suite,
};

id!(
    /// A mutant's row in its matrix.
    MutantId
);

/// The description of a mutant. An empty string or `None` means that the value is unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Mutant<'a> {
    /// Its id in files and on the command line.
    pub name: &'a str,
    pub file: &'a str,
    pub function: &'a str,
    pub line: Option<u32>,
    /// The 1-based byte column.
    pub column: Option<u32>,
    pub operator: &'a str,
    pub original: &'a str,
    pub replacement: &'a str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct MutantRecord {
    text_offset: usize,
    /// The byte lengths of the name, operator, original and replacement, which are stored
    /// consecutively in `MutantTable::text`.
    lengths: [u32; 4],
    location_id: LocationId,
    /// 0 if unknown.
    column: u32,
}

/// A list of mutants whose strings share one buffer, to avoid an allocation per mutant.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MutantTable {
    records: Vec<MutantRecord>,
    text: String,
    locations: LocationTable,
}

impl MutantTable {
    pub fn push(&mut self, mutant: Mutant) -> MutantId {
        let text_offset = self.text.len();
        let lengths = [
            mutant.name,
            mutant.operator,
            mutant.original,
            mutant.replacement,
        ]
        .map(|text| {
            self.text.push_str(text);
            text.len() as u32
        });
        let location_id = self
            .locations
            .intern(mutant.file, mutant.function, mutant.line);
        self.records.push(MutantRecord {
            text_offset,
            lengths,
            location_id,
            column: mutant.column.unwrap_or(0),
        });
        MutantId::new(self.len() - 1)
    }

    pub fn append(&mut self, other: Self) {
        if self.is_empty() {
            *self = other;
            return;
        }
        let location_ids = self.locations.merge(other.locations);
        let rebase_record = |record: &MutantRecord| MutantRecord {
            text_offset: self.text.len() + record.text_offset,
            location_id: location_ids[record.location_id.index()],
            ..*record
        };
        self.records.extend(other.records.iter().map(rebase_record));
        self.text.push_str(&other.text);
    }

    /// Finds a mutant with the same name and location as an earlier one. Some tools number each
    /// file's mutants from 1, so an equal name alone is not a duplicate.
    pub(crate) fn find_duplicate(&self) -> Option<MutantId> {
        let hash_name = |mutant: MutantId| {
            let MutantRecord {
                text_offset: start,
                lengths,
                ..
            } = self.records[mutant.index()];
            (
                mutant,
                xxh3_64(&self.text.as_bytes()[start..start + lengths[0] as usize]),
            )
        };
        // Rows are nearly sorted by location already, which makes these sorts fast.
        let mut ids: Vec<_> = self.ids().collect();
        ids.sort_by_key(|&mutant| self.location_id(mutant));
        let mut names = Vec::new();
        ids.chunk_by(|&a, &b| self.location_id(a) == self.location_id(b))
            .find_map(|group| {
                names.clear();
                names.extend(group.iter().map(|&mutant| hash_name(mutant)));
                names.sort_by_key(|name| name.1);
                names
                    .windows(2)
                    .find(|pair| pair[0].1 == pair[1].1)
                    .map(|pair| pair[1].0)
            })
    }

    pub fn get(&self, mutant: MutantId) -> Mutant<'_> {
        let record = &self.records[mutant.index()];
        let mut end = record.text_offset;
        let [name, operator, original, replacement] = record.lengths.map(|length| {
            end += length as usize;
            &self.text[end - length as usize..end]
        });
        let location = &self.locations[record.location_id];
        Mutant {
            name,
            file: &location.file,
            function: &location.function,
            line: location.line,
            column: Some(record.column).filter(|&column| column > 0),
            operator,
            original,
            replacement,
        }
    }

    pub fn len(&self) -> usize {
        self.records.len()
    }

    pub fn is_empty(&self) -> bool {
        self.records.is_empty()
    }

    pub fn ids(&self) -> impl ExactSizeIterator<Item = MutantId> + use<> {
        (0..self.len()).map(MutantId::new)
    }

    pub fn location_id(&self, mutant: MutantId) -> LocationId {
        self.records[mutant.index()].location_id
    }

    pub fn locations(&self) -> &LocationTable {
        &self.locations
    }
}

/// A kill matrix or a change matrix: `cells` has a row for each mutant and a column for each test.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MutantMatrix {
    pub tests: Suite,
    pub mutants: MutantTable,
    pub cells: SparseMatrix,
}

impl MutantMatrix {
    pub fn get_pattern(&self, mutant: MutantId) -> PatternId {
        self.cells.row_patterns()[mutant.index()]
    }

    /// Adds a column for each test that only `other` has, or returns `None` if there is no such
    /// test. The new cells are unknown for a mutant that `other` lacks.
    pub fn with_new_columns(&self, other: &Self) -> Option<Self> {
        let mut tests = self.tests.clone();
        let added_tests = other.tests.iter().map(|(name, outcome)| {
            (self.tests.get(name).is_none()).then(|| tests.push(name, outcome))
        });
        let added_tests: Vec<_> = added_tests.collect();
        added_tests.iter().flatten().next()?;
        let get_name_and_pattern =
            |mutant| (other.mutants.get(mutant).name, other.get_pattern(mutant));
        let patterns: foldhash::HashMap<_, _> =
            other.mutants.ids().map(get_name_and_pattern).collect();
        let (own_rows, other_rows) = (self.cells.to_row_major(), other.cells.to_row_major());
        let mut cells = SparseMatrixBuilder::new(tests.len());
        for mutant in self.mutants.ids() {
            let mut row = own_rows.get(self.get_pattern(mutant)).to_vec();
            match patterns.get(self.mutants.get(mutant).name) {
                Some(&pattern) => row.extend(other_rows.get(pattern).iter().filter_map(|cell| {
                    Some(Cell::new(added_tests[cell.test().index()]?, cell.status()))
                })),
                None => row.extend(
                    added_tests
                        .iter()
                        .flatten()
                        .map(|&test| Cell::new(test, CellStatus::Unknown)),
                ),
            }
            cells.push(&row, self.cells.is_partial_row(self.get_pattern(mutant)));
        }
        Some(Self {
            tests,
            mutants: self.mutants.clone(),
            cells: cells.finish(),
        })
    }

    /// The submatrix of the `selected` mutants. `rows` is `self.cells.to_row_major()`.
    pub fn select_mutants(&self, selected: &[MutantId], rows: &RowMajorCells) -> Self {
        let mut mutants = MutantTable::default();
        for &mutant in selected {
            mutants.push(self.mutants.get(mutant));
        }
        let cells = self.cells.select_rows(
            rows,
            selected.iter().map(|&mutant| self.get_pattern(mutant)),
            |_| true,
        );
        Self {
            tests: self.tests.clone(),
            mutants,
            cells,
        }
    }
}
