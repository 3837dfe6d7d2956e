//! The design matrix X of zeros and ones, and its products with a block of classes.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::technique::simfl::learned::lanes::Lanes;
use crate::technique::simfl::learned::training_set::TrainingSet;

pub(crate) struct DesignMatrix {
    /// Every row's features but the intercept, and how many each row has.
    features: Vec<u32>,
    row_lengths: Vec<u32>,
    /// For each row of the training set, its index in this matrix.
    pub row_indices: Vec<usize>,
    /// How many samples each row has.
    pub sample_counts: Vec<f32>,
    /// How many tests share each feature. They split its weight evenly, which divides its penalty.
    pub multiplicities: Vec<f32>,
}

impl DesignMatrix {
    pub(crate) fn new(training_set: &TrainingSet) -> Self {
        let rows = training_set.list_features_by_row();
        // Sorting by length helps branch prediction, and sorting by content helps cache locality.
        let mut order: Vec<_> = (0..rows.len()).collect();
        order.sort_unstable_by_key(|&row| (rows[row].len(), &rows[row]));
        let mut design = Self {
            features: Vec::new(),
            row_lengths: Vec::new(),
            row_indices: vec![0; rows.len()],
            sample_counts: vec![0.0; rows.len()],
            multiplicities: vec![0.0; training_set.columns.len()],
        };
        for (index, row) in order.into_iter().enumerate() {
            design.features.extend(&rows[row]);
            design.row_lengths.push(rows[row].len() as u32);
            design.row_indices[row] = index;
        }
        for sample in &training_set.samples {
            design.sample_counts[design.row_indices[sample.row as usize]] += 1.0;
        }
        for input in &training_set.inputs {
            design.multiplicities[input.feature as usize] += 1.0;
        }
        design.multiplicities.push(1.0);
        design
    }

    /// The feature that every row has.
    pub(crate) fn get_intercept_index(&self) -> usize {
        self.multiplicities.len() - 1
    }

    #[inline(always)]
    fn iter_rows(&self) -> impl Iterator<Item = &[u32]> {
        let mut rest = &self.features[..];
        (self.row_lengths.iter()).map_while(move |&length| rest.split_off(..length as usize))
    }

    /// X · v
    #[simd]
    pub(crate) fn multiply<S: Simd>(&self, _: S, v: &[Lanes<S>], product: &mut [Lanes<S>]) {
        for (row, product) in self.iter_rows().zip(product) {
            *product = gather(row, v, v[self.get_intercept_index()]);
        }
    }

    /// Xᵀ · v
    #[simd]
    pub(crate) fn multiply_transposed<S: Simd>(
        &self,
        simd: S,
        v: &[Lanes<S>],
        product: &mut [Lanes<S>],
    ) {
        let mut total = Lanes::splat(simd, 0.0);
        product.fill(total);
        for (row, &value) in self.iter_rows().zip(v) {
            scatter(row, product, value);
            total += value;
        }
        product[self.get_intercept_index()] = total;
    }

    /// Xᵀ · diag(curvature) · X · v
    #[simd]
    pub(crate) fn multiply_hessian<S: Simd>(
        &self,
        simd: S,
        curvature: &[Lanes<S>],
        v: &[Lanes<S>],
        product: &mut [Lanes<S>],
    ) {
        let mut total = Lanes::splat(simd, 0.0);
        product.fill(total);
        for (row, &curvature) in self.iter_rows().zip(curvature) {
            let value = gather(row, v, v[self.get_intercept_index()]) * curvature;
            scatter(row, product, value);
            total += value;
        }
        product[self.get_intercept_index()] = total;
    }
}

#[inline(always)]
fn gather<S: Simd>(row: &[u32], by_feature: &[Lanes<S>], mut sum: Lanes<S>) -> Lanes<S> {
    for &feature in row {
        sum += by_feature[feature as usize];
    }
    sum
}

#[inline(always)]
fn scatter<S: Simd>(row: &[u32], by_feature: &mut [Lanes<S>], value: Lanes<S>) {
    for &feature in row {
        by_feature[feature as usize] += value;
    }
}
