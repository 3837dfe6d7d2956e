use crate::technique::simfl::learned::training_set::Sample;

/// A mini-batch with equal rows merged, so that each distinct row passes through the network once.
pub(crate) struct Batch {
    rows: Vec<u32>,
    /// The samples. Their `row` is an index into `rows`.
    samples: Vec<Sample>,
    /// For each row of the training set, its last index in `rows`. It may be stale.
    batch_row_indices: Vec<u32>,
}

impl Batch {
    pub(crate) fn new(row_count: usize) -> Self {
        Self {
            rows: Vec::new(),
            samples: Vec::new(),
            batch_row_indices: vec![0; row_count],
        }
    }

    pub(crate) fn fill(&mut self, samples: &[Sample]) {
        self.rows.clear();
        self.samples.clear();
        self.samples
            .extend(samples.iter().map(|&Sample { class, row }| {
                let batch_row = &mut self.batch_row_indices[row as usize];
                if self.rows.get(*batch_row as usize) != Some(&row) {
                    *batch_row = self.rows.len() as u32;
                    self.rows.push(row);
                }
                Sample {
                    class,
                    row: *batch_row,
                }
            }));
    }

    pub(crate) fn rows(&self) -> &[u32] {
        &self.rows
    }

    pub(crate) fn samples(&self) -> &[Sample] {
        &self.samples
    }
}
