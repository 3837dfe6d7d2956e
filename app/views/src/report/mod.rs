//! Reports: the app and a workspace as one HTML file, or as a static site.

mod html;
mod pack;

use faultlens_core::format::{GeneratedFile, MatrixForm, create_zip};
use faultlens_core::{Error, Files, Result};
use serde::{Deserialize, Serialize};

use crate::layout::{self, join};
use crate::open::GetOverview;
use crate::paths::{
    EMBEDDED_RESULTS_PREFIX, QUOTES_SOURCE_SUFFIX, compute_digest, get_outcomes_path,
};
use crate::registry::View;
use crate::{Download, Request, Route, Session, param, to_json};
pub use html::GENERATOR_TAG;
use pack::{GzippedFiles, Pack, read_gzipped};

pub const ICON: &str = include_str!("../../../../public/icon.svg");
/// The directory of a site's packs, next to its page. public/boot.js repeats this name.
pub const SITE_DATA_DIRECTORY: &str = "faultlens-data";
pub const SITE_PAGE: &str = "index.html";

/// The assets of the built app.
pub struct AppAssets<'a> {
    pub style: &'a str,
    pub glue: &'a str,
    pub boot: &'a str,
    pub wasm: &'a [u8],
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct WorkspaceMetadata {
    pub title: String,
    pub notes: String,
}

/// The JSON that a report's page reads first.
#[derive(Debug, Serialize, Deserialize)]
pub struct ReportManifest {
    /// The workspace id. It is a digest of the contents, so edits to one report never appear in
    /// another.
    pub id: String,
    pub about: WorkspaceMetadata,
    /// The initial route.
    pub route: Route,
    pub files: Vec<(String, PackSpan)>,
}

/// The byte range of a file in a pack.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PackSpan {
    pub pack: String,
    pub start: usize,
    pub end: usize,
}

pub struct Report {
    pub manifest: ReportManifest,
    packs: Vec<Pack>,
}

impl Report {
    /// Computes the results of `route`, and packs them with the open files and the other persisted
    /// results.
    pub fn new(
        session: &mut Session,
        metadata: WorkspaceMetadata,
        route: Route,
        has_source: bool,
    ) -> Result<Self> {
        // The reader may supply what is missing, such as the failing tests.
        Self::build(session, metadata, route, has_source, Error::is_unavailable)
    }

    /// An error in computing the opening view fails the report, unless `is_tolerated` accepts it.
    fn build(
        session: &mut Session,
        metadata: WorkspaceMetadata,
        route: Route,
        has_source: bool,
        is_tolerated: fn(&Error) -> bool,
    ) -> Result<Self> {
        let overview = GetOverview::default().handle(session)?;
        let route = if route.view == crate::registry::HOME {
            route.with_view("")
        } else {
            route
        };
        let view = View::select(&route, Some(&overview));
        let mut route = route.with_view(view.id).without(param::OPEN);
        // The classroom's matrix stays in the route across workspaces, but does not belong to this
        // one.
        if view.id != "classroom" {
            route = route.without(param::SHEET);
        }
        match (view.prepare)(session, &route) {
            Err(error) if is_tolerated(&error) => {}
            result => result?,
        }

        let mut groups = group_data_files(session, has_source)?;
        groups.push(collect_embedded_results(session, &route, has_source)?);
        let mut files = Vec::new();
        let packs = groups
            .into_iter()
            .filter(|group| !group.is_empty())
            .map(|group| Pack::new(group, &mut files))
            .collect();
        let mut manifest = ReportManifest {
            id: String::new(),
            about: metadata,
            route,
            files,
        };
        manifest.id = format!("report-{}", compute_digest(to_json(&manifest).as_bytes()));
        Ok(Self { manifest, packs })
    }

    pub fn render_page(&self, app: &AppAssets) -> String {
        html::render_page(app, &self.manifest, &self.packs)
    }

    /// The site's files by path. Its page comes last.
    pub fn render_site(&self, app: &AppAssets) -> Vec<(String, String)> {
        let scripts = self.packs.iter().map(|pack| {
            (
                format!("{SITE_DATA_DIRECTORY}/{}.js", pack.id),
                html::render_pack_script(pack),
            )
        });
        scripts
            .chain([(
                SITE_PAGE.into(),
                html::render_page(app, &self.manifest, &[]),
            )])
            .collect()
    }
}

/// One group of files per case, then one for the study's top-level files.
fn group_data_files(session: &Session, has_source: bool) -> Result<Vec<GzippedFiles>> {
    let (files, mut groups) = (session.files(), Vec::new());
    let (mut remaining_paths, directories) = (
        layout::list_data_files(files),
        files.find_case_directories(),
    );
    for (index, directory) in directories.iter().enumerate() {
        session
            .progress()
            .report("Packing", index, directories.len())?;
        let (prefix, mut group) = (join(directory, ""), GzippedFiles::new());
        for path in remaining_paths.extract_if(.., |path| path.starts_with(&prefix)) {
            if has_source {
                group.insert(path.into(), read_gzipped(files, path)?);
            }
        }
        if !has_source {
            group.extend(redact_source(files, directory)?);
        }
        groups.push(group);
    }
    groups.push(
        remaining_paths
            .into_iter()
            .map(|path| Ok((path.into(), read_gzipped(files, path)?)))
            .collect::<Result<_>>()?,
    );
    Ok(groups)
}

/// Rewrites the tables without source text. This also drops unknown columns, which could contain
/// source.
fn redact_source(files: &Files, directory: &str) -> Result<GzippedFiles> {
    let mut tables = GzippedFiles::new();
    for (directory, case) in layout::read_versions(files, directory, false)? {
        for output in case.outputs(MatrixForm::List) {
            let (path, bytes) = (
                join(&directory, &output.path),
                output.into_gzipped().to_bytes(),
            );
            let bytes = bytes.map_err(|error| Error::file(&path, error))?;
            tables.insert(path, bytes);
        }
    }
    Ok(tables)
}

/// Stored results, and the JUnit outcomes that the route uses.
fn collect_embedded_results(
    session: &Session,
    route: &Route,
    has_source: bool,
) -> Result<GzippedFiles> {
    let mut files = Files::default();
    for directory in [EMBEDDED_RESULTS_PREFIX, session.get_results_directory()] {
        for (path, source) in session.file_store().list_internal_files(directory) {
            if has_source || !path.ends_with(QUOTES_SOURCE_SUFFIX) {
                files.add(
                    &path.replacen(directory, EMBEDDED_RESULTS_PREFIX, 1),
                    source,
                )?;
            }
        }
    }
    let outcomes = route.get(param::OUTCOMES).map(|id| {
        session
            .file_store()
            .list_internal_files(&get_outcomes_path(id))
    });
    outcomes
        .into_iter()
        .flatten()
        .try_for_each(|(path, source)| files.add(&path, source))?;
    files
        .paths()
        .map(|path| Ok((path.into(), read_gzipped(&files, path)?)))
        .collect()
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum ExportFormat {
    #[serde(rename = "Page")]
    Report,
    /// A report without the open files, for a view whose route contains all of its data.
    #[serde(rename = "Bare")]
    ReportWithoutFiles,
    /// A zip of the site.
    Site,
    /// A zip of the case or study alone, for the command line.
    Files,
}

#[derive(Serialize, Deserialize)]
pub struct ExportReport {
    #[serde(rename = "shape")]
    pub format: ExportFormat,
    /// The directory to which the page has uploaded the app's assets.
    #[serde(rename = "app")]
    pub assets_directory: String,
    pub about: WorkspaceMetadata,
    pub route: Route,
    pub has_source: bool,
}

impl Request for ExportReport {
    const NAME: &str = "report";
    type Response = Download;

    fn handle(self, session: &mut Session) -> Result<Download> {
        let Self {
            format,
            assets_directory,
            about: metadata,
            route,
            has_source,
        } = self;
        let words = metadata
            .title
            .split(|character: char| !character.is_alphanumeric())
            .filter(|word| !word.is_empty());
        let stem = words.take(8).collect::<Vec<_>>().join("-").to_lowercase();
        let stem = if stem.is_empty() {
            "faultlens".into()
        } else {
            stem
        };
        let (name, bytes) =
            session.with_temporary_files(&assets_directory, |session, assets| {
                let read_text = |name| {
                    String::from_utf8(assets.read_bytes(name)?)
                        .map_err(|error| Error::file(name, error))
                };
                let (style, glue, boot) = (
                    &read_text("style.css")?,
                    &read_text("glue.js")?,
                    &read_text("boot.js")?,
                );
                let app = AppAssets {
                    style,
                    glue,
                    boot,
                    wasm: &assets.read_bytes("app.wasm")?,
                };
                // The page saves the current view, even if that shows an error about an invalid
                // setting.
                let is_tolerated =
                    |error: &Error| error.is_unavailable() || matches!(error, Error::Request(_));
                let report = |session: &mut Session| {
                    Report::build(session, metadata, route, has_source, is_tolerated)
                };
                Ok(match format {
                    ExportFormat::Report => (
                        format!("{stem}.html"),
                        report(session)?.render_page(&app).into_bytes(),
                    ),
                    ExportFormat::ReportWithoutFiles => (
                        format!("{stem}.html"),
                        report(&mut Session::from_contents(&[("", ""); 0]))?
                            .render_page(&app)
                            .into_bytes(),
                    ),
                    ExportFormat::Site => {
                        let files = report(session)?
                            .render_site(&app)
                            .into_iter()
                            .map(|(path, text)| (path, text.into_bytes()));
                        (
                            format!("{stem}-site.zip"),
                            build_zip(&stem, files.collect(), false)?,
                        )
                    }
                    ExportFormat::Files => {
                        let files = group_data_files(session, has_source)?
                            .into_iter()
                            .flatten()
                            .collect();
                        (format!("{stem}.zip"), build_zip(&stem, files, true)?)
                    }
                })
            })?;
        session.create_download(&name, &bytes)
    }
}

/// Zips `files` under `directory`. If `are_gzipped`, it decompresses those whose names do not end
/// in `.gz`.
fn build_zip(directory: &str, files: Vec<(String, Vec<u8>)>, are_gzipped: bool) -> Result<Vec<u8>> {
    let outputs = files.iter().map(|(path, bytes)| {
        GeneratedFile::new(join(directory, path), move |out| {
            match are_gzipped && !path.to_ascii_lowercase().ends_with(".gz") {
                true => std::io::copy(&mut flate2::bufread::MultiGzDecoder::new(&bytes[..]), out)
                    .map(drop),
                false => out.write_all(bytes),
            }
        })
    });
    create_zip(&outputs.collect::<Vec<_>>()).map_err(|error| Error::file(directory, error))
}
