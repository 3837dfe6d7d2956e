//! A project in its scratch copy, and its builds.

use std::fmt;

use anyhow::Result;
use faultlens_adapter::instrumentation_map::{self, InstrumentationMap};
use faultlens_adapter::workspace::{Workspace, WorkspaceOptions};
use faultlens_adapter::{Language, Project, git};
use faultlens_core::case::{ProgramVersion, Sources};

use crate::adapted_build::{AdaptedBuild, Prerequisites};
use crate::host::{Host, Target};
use crate::redaction::Redactor;
use crate::snapshot::Snapshot;
use crate::source_version::{self, Provenance, SourceVersion};

pub struct ProjectUnderTest {
    pub language: &'static dyn Language,
    /// The language's implementation of building and testing.
    pub adapter: Box<dyn Project>,
    pub workspace: Workspace,
    /// Taken before any fix was reverted.
    pub snapshot: Snapshot,
    pub provenance: Provenance,
    pub redactor: Redactor,
    /// Found by the uninstrumented run, and applied to every later build.
    pub prerequisites: Prerequisites,
}

/// Marks the failure of a build that may succeed without probes in unranked files.
#[derive(Debug)]
pub struct UnrankedProbeError;

impl fmt::Display for UnrankedProbeError {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("the project does not build with probes in its unranked files")
    }
}

impl ProjectUnderTest {
    /// Copies the target's project, and turns the copy into `version`.
    pub fn open(
        host: &Host,
        target: &Target,
        version: SourceVersion,
        options: WorkspaceOptions,
    ) -> Result<Self> {
        target.config.validate()?;
        let (language, directory) = (host.select_language(target)?, &target.project_directory);
        let mut excluded_paths: Vec<_> = language
            .excluded_paths()
            .iter()
            .map(|path| directory.join(path))
            .collect();
        excluded_paths.extend(target.output_directory.canonicalize());
        let mut workspace = Workspace::create(
            directory,
            target.config.clone(),
            host.merge_conventions(),
            &excluded_paths,
            options,
            host.reporter.clone(),
        )?;
        // Fail before a long build if this machine cannot confine the tests.
        drop(workspace.executor.start_sandbox()?);
        let (snapshot, provenance) = source_version::check_out(&mut workspace, language, version)?;
        Ok(Self {
            language,
            adapter: language.open_project(&workspace)?,
            redactor: Redactor::new(&workspace, &snapshot),
            workspace,
            snapshot,
            provenance,
            prerequisites: Prerequisites::new(),
        })
    }

    /// Builds the copy in its current state, without instrumentation.
    pub fn build_uninstrumented(&mut self) -> Result<AdaptedBuild> {
        let build = self.adapter.build_uninstrumented(&self.workspace)?;
        Ok(AdaptedBuild::new(
            build,
            &self.redactor,
            &self.prerequisites,
        ))
    }

    pub fn build_instrumented(&mut self) -> Result<(InstrumentationMap, AdaptedBuild)> {
        (self.workspace.reporter).report_message("Building it with probes and mutants");
        let unranked = self.workspace.unranked_files.get();
        let (mut instrumentation_map, build) =
            match self.adapter.build_instrumented(&self.workspace) {
                Err(error) if unranked.is_some_and(|files| !files.probed.is_empty()) => {
                    return Err(error.context(UnrankedProbeError));
                }
                result => result?,
            };
        let mut build = AdaptedBuild::new(build, &self.redactor, &self.prerequisites);
        if let Some(unranked) = unranked {
            build.hide_sources(&mut instrumentation_map, &unranked.probed);
        }
        Ok((instrumentation_map, build))
    }

    /// Reads every file in the project's language as it was copied, before builds added probes.
    pub fn read_original_sources(&self) -> Result<Sources> {
        let copy = &self.workspace.copy;
        let paths = (copy.files.iter())
            .filter(|path| self.language.is_source_file(path) && copy.contains(path));
        let read_source = |path: &String| match self.snapshot.code.get(path) {
            Some(text) => Ok((path.clone(), text.clone())),
            None => Ok((path.clone(), copy.read(path)?.into())),
        };
        paths.map(read_source).collect()
    }

    /// Returns the manifest's entry for this version of the program, whose ranked files are `sources`.
    pub fn describe_version(&self, sources: &Sources) -> ProgramVersion {
        let (revision, behind) = self.provenance.earlier_revision.clone().unzip();
        ProgramVersion {
            revision: revision.or_else(|| git::find_head_commit(&self.workspace.project_directory)),
            behind,
            unfixed: self.provenance.fixed_sources.is_some(),
            hash: Some(instrumentation_map::digest_sources(sources)),
            tool: Some(env!("CARGO_PKG_VERSION").to_owned()),
            language: Some(self.language.name().to_owned()),
            ..ProgramVersion::default()
        }
    }
}
