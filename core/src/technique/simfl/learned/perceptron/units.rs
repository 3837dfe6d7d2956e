use fearless_simd::prelude::*;

use super::HIDDEN_UNITS;
use crate::technique::simfl::learned::lanes::unrolled;

/// One number for each hidden unit, then one for a class's bias, then padding.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(crate) struct UnitVector(pub [f32; Self::PADDED_LENGTH]);

/// How many of the processor's vectors hold the units and the bias.
pub(crate) const fn count_vectors<S: Simd>() -> usize {
    (HIDDEN_UNITS + 1).div_ceil(S::f32s::LEN)
}

impl UnitVector {
    pub(crate) const PADDED_LENGTH: usize = 64;
    pub(crate) const ZERO: Self = Self([0.0; _]);

    pub(crate) const fn new(values: &[f32]) -> Self {
        let mut units = Self::ZERO;
        units.0.split_at_mut(values.len()).0.copy_from_slice(values);
        units
    }

    #[inline(always)]
    pub(crate) fn get<S: Simd>(&self, simd: S, vector: usize) -> S::f32s {
        S::f32s::from_slice(simd, &self.0[vector * S::f32s::LEN..][..S::f32s::LEN])
    }

    #[inline(always)]
    pub(crate) fn set<S: Simd>(&mut self, _: S, vector: usize, values: S::f32s) {
        values.store_slice(&mut self.0[vector * S::f32s::LEN..][..S::f32s::LEN]);
    }

    /// Plain assignment would be a call out of WASM, which is slow for so few bytes.
    #[inline(always)]
    pub(crate) fn assign<S: Simd>(&mut self, simd: S, other: &Self) {
        unrolled!(for index in 0..count_vectors::<S>() => self.set(simd, index, other.get(simd, index)));
    }

    #[inline(always)]
    pub(crate) fn add<S: Simd>(&mut self, simd: S, other: &Self) {
        unrolled!(for index in 0..count_vectors::<S>() => {
            self.set(simd, index, self.get(simd, index) + other.get(simd, index));
        });
    }

    #[inline(always)]
    pub(crate) fn add_scaled<S: Simd>(&mut self, simd: S, other: &Self, factor: f32) {
        unrolled!(for index in 0..count_vectors::<S>() => {
            self.set(simd, index, other.get(simd, index) * factor + self.get(simd, index));
        });
    }
}
