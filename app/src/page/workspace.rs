//! The open workspace. Edits and results are stored as files too, so one mechanism persists them
//! all and embeds them in a report.
//!
//! A workspace consists of base files (a report's, an example's, or none), overlaid with the
//! changes stored under its id.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use faultlens_core::{Error, Result};
use faultlens_views::file_import::ImportFiles;
use faultlens_views::open::OpenedFiles;
use faultlens_views::paths::{IMPORTED_DIRECTORY, SCRATCH_DIRECTORY, is_internal, is_scratch};
use faultlens_views::report::{ReportManifest, WorkspaceMetadata};
use faultlens_views::study_edit::AddCaseToStudy;
use faultlens_views::{Example, Route, from_json, open, param};

use leptos::prelude::*;
use wasm_bindgen::JsValue;
use web_sys::Blob;

use super::boot::{self, convert_js_error};
use super::files::{self, FileEntry, NamedBlobs};
use super::storage::{self, WorkspaceRecord};
use super::{client, notice, route};
use crate::message::{FileChange, ToWorker, create_blob, generate_id, get_error_message};

/// The embedded manifest, if this page is a report.
pub static REPORT_MANIFEST: LazyLock<Option<ReportManifest>> =
    LazyLock::new(|| from_json(&document().get_element_by_id("manifest")?.text_content()?).ok());

/// `None` while nothing is open.
static OPEN_RECORD: LazyLock<ArcRwSignal<Option<WorkspaceRecord>>> =
    LazyLock::new(ArcRwSignal::default);
static FILES_CHANGED: LazyLock<ArcTrigger> = LazyLock::new(ArcTrigger::new);

pub fn get_id() -> Option<String> {
    OPEN_RECORD.read().as_ref().map(|record| record.id.clone())
}

pub fn get_metadata() -> Option<WorkspaceMetadata> {
    OPEN_RECORD
        .read()
        .as_ref()
        .map(|record| record.about.clone())
}

/// Makes the calling effect run again after each edit.
pub fn track_files() {
    FILES_CHANGED.track();
}

/// Makes every view send its requests again.
pub fn repeat_requests() {
    FILES_CHANGED.notify();
}

pub fn set_metadata(metadata: WorkspaceMetadata) {
    update_record(move |record| (record.about, record.is_edited) = (metadata.clone(), true));
}

/// The id of the workspace that `route` requests.
pub(super) fn get_requested_id(route: &Route) -> Option<String> {
    route
        .get(param::OPEN)
        .or(REPORT_MANIFEST.as_ref().map(|report| &*report.id))
        .map(String::from)
}

/// Cancels all requests, and replaces the open files and their record.
fn replace_workspace(entries: BTreeMap<String, FileEntry>, record: Option<WorkspaceRecord>) {
    client::cancel_all();
    files::replace_all(entries);
    OPEN_RECORD.set(record);
}

/// Opens the workspace that the user has navigated to. Files deferred for another one are dropped.
pub(super) async fn follow_route() -> Result<()> {
    if get_requested_id(&route::get_untracked()) != untrack(self::get_id) {
        files::remove_deferred();
    }
    restore_requested().await
}

/// Opens the workspace that the route asks for, unless it is open.
async fn restore_requested() -> Result<()> {
    let requested_id = get_requested_id(&route::get_untracked());
    if requested_id == untrack(self::get_id) {
        return Ok(());
    }
    replace_workspace(BTreeMap::new(), None);
    let Some(id) = requested_id else {
        return Ok(());
    };
    // Storage errors are ignored, so that reports and examples open in a browser without storage.
    let (records, changes) =
        futures::future::join(storage::load_records(), storage::load_files(&id)).await;
    let stored = records.into_iter().flatten().find(|record| record.id == id);
    if get_requested_id(&route::get_untracked()).as_ref() != Some(&id) {
        return Ok(());
    }
    let (metadata, files) = load_base(&id).map_err(convert_js_error)?.unzip();
    let record = stored.or(metadata.map(|metadata| WorkspaceRecord {
        id,
        about: metadata,
        ..WorkspaceRecord::default()
    }));
    if record.is_none() {
        route::replace(|route| route.to_workspace(None));
        let message =
            "The files that this link refers to are not stored in this browser. Open them again.";
        return Err(Error::Request(message.into()));
    }
    replace_workspace(files.unwrap_or_default(), record);
    files::apply_changes(&changes.unwrap_or_default());
    // The first view needs a report's embedded results, so load them while the worker starts.
    let results = files::list_packed()
        .into_iter()
        .find(|(path, _)| is_internal(path));
    match results {
        Some((_, span)) => client::load_pack(&span.pack).await,
        None => Ok(()),
    }
}

type WorkspaceBase = (WorkspaceMetadata, BTreeMap<String, FileEntry>);

fn load_base(id: &str) -> Result<Option<WorkspaceBase>, JsValue> {
    if let Some(report) = REPORT_MANIFEST.as_ref().filter(|report| report.id == id) {
        let files = report
            .files
            .iter()
            .map(|(path, span)| (path.clone(), FileEntry::Packed(span.clone())));
        return Ok(Some((report.about.clone(), files.collect())));
    }
    let Some(example) = Example::find(id) else {
        return Ok(None);
    };
    let (mut files, revision) = (BTreeMap::new(), Example::get_revision());
    for (path, bytes) in example.list_files() {
        let change = FileChange {
            revision: Some(revision.clone()),
            ..FileChange::new(&path, Some(create_blob(bytes)?))
        };
        files.insert(path, FileEntry::Loaded(change));
    }
    let metadata = WorkspaceMetadata {
        title: example.title.into(),
        notes: String::new(),
    };
    Ok(Some((metadata, files)))
}

/// Opens `files` as a new workspace. If they are not a case or a study, restores the previous
/// workspace.
pub async fn create(title: String, files: NamedBlobs) -> Result<()> {
    let directory = reset_workspace(files.clone());
    let opened = match client::send_request(open::OpenFiles { directory }).await {
        Err(Error::Cancelled) => Err(Error::Cancelled),
        Ok(opened) if opened.is_native && !files::has_deferred() => {
            match client::send_request(open::ValidateFiles).await {
                Ok(()) => Ok(opened),
                Err(Error::Cancelled) => Err(Error::Cancelled),
                Err(_) => open_imported(files, Ok(opened)).await,
            }
        }
        native_result => open_imported(files, native_result).await,
    };
    save_new_workspace(title, opened.map(|opened| opened.is_study), "").await
}

async fn open_imported(
    files: NamedBlobs,
    native_result: Result<OpenedFiles>,
) -> Result<OpenedFiles> {
    if REPORT_MANIFEST.is_some() {
        let advice = "A report reads only Faultlens's own files, in UTF-8. For others, use the app or `faultlens import`.";
        notice::show_info(advice);
        return native_result.map_err(|error| Error::Request(format!("{error}\n{advice}")));
    }
    let (files, notes) = import_files(files).await?;
    let opened = client::send_request(open::OpenFiles {
        directory: reset_workspace(files),
    })
    .await?;
    if !notes.is_empty() {
        notice::show_info(notes.join("\n"));
    }
    Ok(opened)
}

/// Converts other tools' files to a case or a study. Also returns the import's notes.
async fn import_files(files: NamedBlobs) -> Result<(NamedBlobs, Vec<String>)> {
    boot::load_importer().await.map_err(convert_js_error)?;
    let imported = client::send_request(ImportFiles {
        directory: upload_temporary_files(files),
    })
    .await?;
    let file = |path: String| {
        Some((
            path.clone(),
            take_file(&format!("{IMPORTED_DIRECTORY}/{path}"))?,
        ))
    };
    Ok((
        imported.paths.into_iter().filter_map(file).collect(),
        imported.notes,
    ))
}

/// Creates a study from a zipped `case`. It exists on no disk, so it is marked as edited and never
/// evicted.
pub async fn create_study(title: String, case: NamedBlobs, view: &str) -> Result<()> {
    let directory = reset_workspace(case);
    let result = client::send_request(AddCaseToStudy { directory }).await;
    save_new_workspace(title, result.map(|_| true), view).await?;
    update_record(|record| record.is_edited = true);
    Ok(())
}

fn reset_workspace(files: NamedBlobs) -> String {
    notice::clear();
    replace_workspace(BTreeMap::new(), None);
    upload_temporary_files(files)
}

/// Stores the files that the worker has just opened as a new workspace, and shows `view`. If
/// `is_study` is an error, restores the previous workspace.
async fn save_new_workspace(title: String, is_study: Result<bool>, view: &str) -> Result<()> {
    let is_study = match is_study {
        Ok(is_study) => is_study,
        Err(error) => return restore_requested().await.and(Err(error)),
    };
    let now = js_sys::Date::now();
    let id = format!("files-{:x}", now as u64);
    let metadata = WorkspaceMetadata {
        title,
        notes: String::new(),
    };
    OPEN_RECORD.set(Some(WorkspaceRecord {
        id: id.clone(),
        about: metadata,
        last_used_ms: now,
        is_edited: false,
        is_study,
    }));
    route::navigate(|route| route.to_workspace(Some(&id)).with_view(view));
    update_record(|_| {});
    boot::request_persistence();
    let mut files = files::list_loaded();
    files.retain(|file| !is_scratch(&file.path));
    storage::save_files(&id, &files)
        .await
        .map_err(convert_storage_error)?;
    // A dropped file cannot be read once it has changed on disk. Its stored copy can.
    let copies = storage::load_files(&id)
        .await
        .map_err(convert_storage_error)?;
    if untrack(self::get_id) == Some(id)
        && OPEN_RECORD
            .read_untracked()
            .as_ref()
            .is_some_and(|record| !record.is_edited)
    {
        files::apply_changes(&copies);
        client::post_message(&ToWorker::Copies(copies));
    }
    storage::evict_oldest_workspaces()
        .await
        .map_err(convert_storage_error)
}

/// Sends the worker files that are not part of the workspace. Returns their directory, for
/// `Session::with_temporary_files`.
pub fn upload_temporary_files(files: NamedBlobs) -> String {
    let directory = format!("{SCRATCH_DIRECTORY}/{}", generate_id());
    let change = |(path, blob)| FileChange::new(format!("{directory}/{path}"), Some(blob));
    let changes: Vec<_> = files.into_iter().map(change).collect();
    files::apply_changes(&changes);
    client::post_message(&ToWorker::Files(changes));
    directory
}

/// Removes a temporary file that the worker created, and returns its blob.
pub fn take_file(path: &str) -> Option<Blob> {
    client::post_message(&ToWorker::Files(vec![FileChange::new(path, None)]));
    files::remove(path)
}

/// Persists the files that the worker wrote, and refreshes the views after an edit.
pub(super) fn save_worker_changes(mut changes: Vec<FileChange>) {
    changes.retain(|change| !is_scratch(&change.path));
    let Some(id) = untrack(self::get_id).filter(|_| !changes.is_empty()) else {
        return;
    };
    let is_edit = changes.iter().any(|change| !is_internal(&change.path));
    update_record(move |record| record.is_edited |= is_edit);
    if is_edit {
        repeat_requests();
    }
    notice::spawn_and_report(async move {
        storage::save_files(&id, &changes)
            .await
            .map_err(convert_storage_error)
    });
}

fn update_record(change: impl Fn(&mut WorkspaceRecord) + 'static) {
    let Some(mut record) = OPEN_RECORD.get_untracked() else {
        return;
    };
    change(&mut record);
    record.last_used_ms = js_sys::Date::now();
    OPEN_RECORD.set(Some(record.clone()));
    if record.is_edited {
        boot::request_persistence();
    }
    let update = storage::update_record(record, Box::new(change));
    notice::spawn_and_report(async { update.await.map_err(convert_storage_error) });
}

fn convert_storage_error(error: JsValue) -> Error {
    let error = get_error_message(error);
    Error::Request(format!(
        "The browser did not store this work, so a reload will lose it: {error}"
    ))
}
