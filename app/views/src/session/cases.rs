//! The open study and its parsed cases.

use std::sync::Arc;

use faultlens_core::study::Study;
use faultlens_core::{Analysis, Error, Files, Result};

use super::lru_cache::LruCache;
use crate::layout;

const MAX_CACHED_ANALYSES: usize = 3;

/// Valid for one state of the files: every method must be given the same `files`.
#[derive(Default)]
pub(super) struct CaseCache {
    directories: Option<Arc<[String]>>,
    study: Option<Arc<Study>>,
    analyses: LruCache<Analysis, MAX_CACHED_ANALYSES>,
}

impl CaseCache {
    /// The study reads each of its cases on first use, and then retains it.
    pub fn load_study(&mut self, files: &Files) -> Result<Arc<Study>> {
        let study = match self.study.take() {
            Some(study) => study,
            None => Arc::new(Study::read(files)?),
        };
        Ok(self.study.insert(study).clone())
    }

    pub fn list_directories(&mut self, files: &Files) -> Arc<[String]> {
        self.directories
            .get_or_insert_with(|| layout::list_cases(files).into())
            .clone()
    }

    pub fn find_directory(&mut self, files: &Files, case: Option<&str>) -> Result<String> {
        let directories = self.list_directories(files);
        let directory = directories
            .iter()
            .find(|directory| case.is_none_or(|case| case == *directory));
        directory.cloned().ok_or_else(|| {
            Error::Unavailable(match case {
                Some(case) => format!("the open files contain no case {case}"),
                None => "the open files contain no case".into(),
            })
        })
    }

    pub fn load_analysis(&mut self, files: &Files, case: Option<&str>) -> Result<Arc<Analysis>> {
        let directory = self.find_directory(files, case)?;
        if let Some(analysis) = self.analyses.get(&directory) {
            return Ok(analysis);
        }
        let analysis = Analysis::new(layout::read_case(files, &directory)?);
        Ok(self.analyses.insert(directory, Arc::new(analysis)))
    }
}
