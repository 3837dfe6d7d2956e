//! Typed values stay in the route, which all views share. An invalid one is replaced by its
//! default, so that it blocks no view and no report, and the views that have its control say so.

use faultlens_core::{Error, Result};

use super::{Control, sampling};
use crate::Route;

/// A control whose value was rejected.
pub(super) struct Rejection {
    pub key: String,
    pub message: String,
}

/// The route without its invalid typed values, and why each was removed.
pub(super) fn remove_invalid_values(route: &Route) -> (Route, Vec<Rejection>) {
    let seed = Control::for_seed(route);
    let seed_result = seed.parse_value::<u64>(route).map(drop);
    let plan_results = sampling::build_plan_controls().map(|control| {
        let result = validate_plan_value(&control, route);
        (control, result)
    });
    let (mut valid_route, mut rejections) = (route.clone(), Vec::new());
    for (Control { key, default, .. }, result) in
        plan_results.into_iter().chain([(seed, seed_result)])
    {
        if let Err(error) = result {
            valid_route = valid_route.without(&key);
            let message = format!("{error}. The default is used: {default}.");
            rejections.push(Rejection { key, message });
        }
    }
    (valid_route, rejections)
}

/// Validates `control`'s value in a plan whose other values are the defaults.
fn validate_plan_value(control: &Control, route: &Route) -> Result<()> {
    let value = control.get_value(route);
    let plan = sampling::parse_plan(&Route::default().with(&control.key, &value))?;
    plan.validate()
        .map_err(|error| Error::Request(format!("{} cannot be “{value}”: {error}", control.label)))
}
