//! The languages, the reporter and the case store that the engine is given.

use std::sync::Arc;
use std::time::Instant;

use faultlens_engine::Host;

use crate::languages::LANGUAGES;
use crate::store::DiskCaseStore;
use crate::terminal::TerminalReporter;

/// `deadline` is the end of the command's time budget, if it has one.
pub fn create_host(deadline: Option<Instant>) -> Host {
    Host {
        languages: LANGUAGES,
        reporter: Arc::new(TerminalReporter { deadline }),
        store: Box::new(DiskCaseStore),
    }
}
