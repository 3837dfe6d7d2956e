//! Signals from features.csv.

use super::units::UnitIndex;
use crate::case::Features;

/// Keeps the logarithm of a length or a churn finite.
pub(crate) const FEATURE_FLOOR: f64 = 0.01;

/// The column `name` of features.csv for each function. `None` if the file has no such column.
pub(crate) fn read_column(
    features: &Features,
    units: &UnitIndex,
    name: &str,
) -> Option<Vec<Option<f64>>> {
    let values = features
        .functions
        .iter()
        .zip(&features.find_column(name)?.values);
    let finite = values
        .filter_map(|(location, value)| Some((location, value.filter(|value| value.is_finite())?)));
    Some(units.max_by_unit(finite.map(|(location, value)| (units.find(location), value))))
}
