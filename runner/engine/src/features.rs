//! FLUCCS's code and change features of each function.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;
use faultlens_adapter::instrumentation_map::{FunctionId, InstrumentationMap, SourceId};
use faultlens_core::case::{FeatureColumn, Features};

use crate::history::{ChangeMetrics, History};

/// `repository` is the project's directory. With `None`, the change features are left out.
pub fn measure_features(
    repository: Option<&Path>,
    instrumentation_map: &InstrumentationMap,
    functions: &BTreeSet<FunctionId>,
) -> Result<Features> {
    // Of two definitions with one name, as under `#ifdef`, only the first is measured.
    let mut seen = BTreeSet::new();
    let mut by_source: BTreeMap<SourceId, Vec<FunctionId>> = BTreeMap::new();
    for &function in functions
        .iter()
        .filter(|&&function| seen.insert(instrumentation_map.get_location(function, None)))
    {
        by_source
            .entry(instrumentation_map[function].source)
            .or_default()
            .push(function);
    }
    let get_line_range = |function: FunctionId| {
        instrumentation_map
            .get_source(function)
            .get_line_range(&instrumentation_map[function].span)
    };
    let history = repository.and_then(History::open);
    let mut rows: Vec<(FunctionId, Option<ChangeMetrics>)> = Vec::new();
    for (source, functions) in by_source {
        let ranges: Vec<_> = functions.iter().copied().map(get_line_range).collect();
        let change_metrics = history
            .as_ref()
            .map(|history| history.measure_changes(&instrumentation_map[source].path, &ranges))
            .transpose()?;
        let mut change_metrics = change_metrics.flatten().into_iter().flatten();
        rows.extend(
            functions
                .into_iter()
                .map(|function| (function, change_metrics.next())),
        );
    }

    let create_column = |name: &str, values: Vec<Option<f64>>| FeatureColumn {
        name: name.to_owned(),
        values,
    };
    let create_code_column = |name, get_value: &dyn Fn(FunctionId) -> u32| {
        create_column(
            name,
            rows.iter()
                .map(|row| Some(get_value(row.0).into()))
                .collect(),
        )
    };
    let create_change_column = |name, get_value: &dyn Fn(&ChangeMetrics) -> Option<f64>| {
        create_column(
            name,
            rows.iter().map(|row| get_value(row.1.as_ref()?)).collect(),
        )
    };
    let mut columns = vec![
        create_change_column("min_age", &|metrics| {
            metrics.line_ages.iter().min().copied().map(f64::from)
        }),
        create_change_column("max_age", &|metrics| {
            metrics.line_ages.iter().max().copied().map(f64::from)
        }),
        create_change_column("mean_age", &|metrics| {
            Some(
                metrics
                    .line_ages
                    .iter()
                    .copied()
                    .map(f64::from)
                    .sum::<f64>()
                    / metrics.line_ages.len() as f64,
            )
        }),
        create_change_column("churn", &|metrics| Some(metrics.churn)),
        create_code_column("num_args", &|function| {
            instrumentation_map[function].metrics.argument_count
        }),
        create_code_column("num_vars", &|function| {
            instrumentation_map[function].metrics.variable_count
        }),
        create_code_column("b_length", &|function| {
            instrumentation_map[function].metrics.token_count
        }),
        create_code_column("loc", &|function| get_line_range(function).count() as u32),
    ];
    columns.retain(|column| column.values.iter().any(Option::is_some));
    Ok(Features {
        functions: rows
            .iter()
            .map(|row| instrumentation_map.get_location(row.0, None))
            .collect(),
        columns,
    })
}
