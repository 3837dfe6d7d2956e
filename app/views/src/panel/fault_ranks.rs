//! One technique's rank for each fault of a study. Ranks are persisted incrementally, so they are
//! reused after a cancellation and by other views.

use faultlens_core::study::{Evaluation, FaultRank, Series, evaluate};
use faultlens_core::technique::TechniqueAvailability;
use faultlens_core::technique::TechniqueCategory;
use faultlens_core::{Error, Progress, Query, Result};
use serde::{Deserialize, Serialize};

use super::Block;
use super::context::{PanelContext, format_result_key};

#[derive(Serialize, Deserialize)]
struct PartialRanks {
    series: Series,
    /// One flag per fault of the study.
    #[serde(rename = "tried")]
    is_evaluated: Vec<bool>,
}

/// Reports the number of finished faults, and ignores the progress within a fault.
pub(super) struct FaultProgress<'a> {
    pub inner: &'a dyn Progress,
    pub stage: &'a str,
    pub done: usize,
    pub total: usize,
}

impl Progress for FaultProgress<'_> {
    fn report(&self, _: &str, _: usize, _: usize) -> Result<()> {
        self.inner.report(self.stage, self.done, self.total)
    }
}

/// The relative cost of a technique. Cheap ones run first, so that a view has results early.
pub(super) fn estimate_cost(availability: &TechniqueAvailability) -> u8 {
    let is_classifier = availability.id.starts_with("lr-") || availability.id.starts_with("mlp-");
    match availability.category {
        TechniqueCategory::Simfl if is_classifier => {
            1 + 2 * u8::from(availability.id.ends_with("-fp"))
        }
        TechniqueCategory::Fluccs => 2,
        TechniqueCategory::Combined => 1,
        _ => 0,
    }
}

pub(super) fn format_ranks_key(availability: &TechniqueAvailability, query: &Query) -> String {
    format_result_key(&format!("ranks {}", availability.id), query)
}

pub(super) fn build_evaluation(query: &Query, series: Vec<Series>) -> Evaluation {
    Evaluation {
        level: query.level,
        candidates: query.settings.candidates,
        series,
    }
}

/// Replaces technique ids with the papers' names, for notes and tables.
pub(super) fn with_display_names(mut evaluation: Evaluation) -> Evaluation {
    for series in evaluation
        .series
        .iter_mut()
        .filter(|series| !series.supplied)
    {
        series.id = series.name.clone();
    }
    evaluation
}

/// Ranks at least the faults in `required_faults`, or all faults if it is `None`. Calls
/// `on_partial` periodically with the unfinished series.
pub(super) fn compute_series(
    context: &mut PanelContext,
    availability: &TechniqueAvailability,
    query: &Query,
    required_faults: Option<&Series>,
    on_partial: &mut dyn FnMut(&mut PanelContext, &Series),
) -> Result<Series> {
    let (key, study, progress) = (
        format_ranks_key(availability, query),
        context.load_study()?,
        context.session.progress(),
    );
    let query = &Query {
        technique: availability.id.clone(),
        ..query.clone()
    };
    if availability.category == TechniqueCategory::Supplied {
        return context.session.get_or_compute_persisted(&key, |_| {
            let all_series = evaluate(
                &study,
                std::slice::from_ref(&availability.id),
                query,
                &*progress,
            )?
            .series;
            let found = all_series
                .into_iter()
                .find(|series| series.id == availability.id && !series.fault_ranks.is_empty());
            found.ok_or_else(|| {
                Error::Unavailable(format!("{} ranks no known fault", availability.name))
            })
        });
    }

    let stored: Option<PartialRanks> = context.session.load_result(&key)?;
    let is_needed = |index: &usize| {
        stored
            .as_ref()
            .is_none_or(|stored| stored.is_evaluated.get(*index) != Some(&true))
            && required_faults.is_none_or(|other| other.get(&study.faults[*index].name).is_some())
    };
    let pending_indices: Vec<_> = (0..study.faults.len()).filter(is_needed).collect();
    let stored = match stored {
        Some(stored) if pending_indices.is_empty() => return Ok(stored.series),
        unfinished => unfinished,
    };
    let technique = context.session.cross_validate(query)?;
    let mut stored = stored.unwrap_or_else(|| PartialRanks {
        series: Series::new(&technique),
        is_evaluated: vec![false; study.faults.len()],
    });
    let stage = &format!("Ranking with {}", availability.name);
    for (done, &index) in pending_indices.iter().enumerate() {
        let fault_progress = FaultProgress {
            inner: &*progress,
            stage,
            done,
            total: pending_indices.len(),
        };
        fault_progress.report(stage, done, pending_indices.len())?;
        let fault = &study.faults[index];
        let analysis = fault.build_analysis(&query.settings.without)?;
        let fault_rank = match analysis.inquire(query, &fault_progress, |inquiry| {
            FaultRank::compute(inquiry, technique.get_for_fault(index))
        }) {
            Err(Error::Unavailable(reason)) => Err(reason),
            other => Ok(other?),
        };
        stored.series.record(&fault.name, fault_rank);
        stored.is_evaluated[index] = true;
        if context.is_partial_due() {
            context.session.persist_result(&key, &stored)?;
            on_partial(context, &stored.series);
        }
    }
    context.session.persist_result(&key, &stored)?;
    Ok(stored.series)
}

pub(super) fn build_progress_heading(series: &Series) -> Block {
    Block::Heading(format!("So far: {} is still ranking", series.name))
}

pub(super) fn build_empty_series(availability: &TechniqueAvailability) -> Series {
    Series {
        id: availability.id.clone(),
        name: availability.name.clone(),
        ..Series::default()
    }
}

/// An error that says why `series` contain no fault.
pub(super) fn build_no_faults_error(series: &[Series]) -> Error {
    Error::Unavailable(
        match series
            .iter()
            .find_map(|series| series.left_out.keys().next())
        {
            Some(reason) => format!("no fault can be evaluated: {reason}"),
            None => "no fault can be evaluated at this level".into(),
        },
    )
}
