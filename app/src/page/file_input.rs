//! Handles the files that the user drops or selects.

use std::sync::LazyLock;

use faultlens_core::{Error, Result};
use faultlens_views::file_import::{
    AddNativeFiles, AddedFiles, FileAddition, HasNativeOutcomes, MergeFiles, are_junit_reports,
};
use faultlens_views::open::{self, GetOverview};
use faultlens_views::registry::{Scope, View};
use faultlens_views::test_picker::ReadJunitReports;
use faultlens_views::{RankingParams, param};
use futures::lock::Mutex;

use js_sys::{Array, Promise};
use leptos::prelude::*;
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{DragEvent, File, FileList, FileSystemDirectoryEntry, FileSystemEntry};

use super::boot::{self, convert_js_error};
use super::client::{self, send_request};
use super::files::NamedBlobs;
use super::workspace::{self, REPORT_MANIFEST};
use super::{notice, route};

/// The scope of the view that is shown, or `None` while its workspace loads.
pub(super) static VISIBLE_SCOPE: LazyLock<ArcRwSignal<Option<Scope>>> =
    LazyLock::new(ArcRwSignal::default);

/// Notifies when JUnit reports have been accepted.
pub static JUNIT_ACCEPTED: LazyLock<ArcTrigger> = LazyLock::new(ArcTrigger::new);

/// Held while one selection of files is handled, so that the next one sees its result.
static INPUT_LOCK: Mutex<()> = Mutex::new(());

pub fn read_file_list(files: Option<FileList>) -> NamedBlobs {
    let with_path = |file: File| {
        let path = js_sys::Reflect::get(&file, &"webkitRelativePath".into()).ok();
        let path = path
            .and_then(|path| path.as_string())
            .filter(|path| !path.is_empty());
        (path.unwrap_or_else(|| file.name()), file.into())
    };
    files
        .iter()
        .flat_map(|list| (0..list.length()).filter_map(|index| list.get(index)))
        .map(with_path)
        .collect()
}

pub(super) fn handle_drop(event: DragEvent) {
    let Some(transfer) = event.data_transfer() else {
        return;
    };
    // The entries are accessible only during the event.
    let items = transfer.items();
    let entries =
        (0..items.length()).filter_map(|index| items.get(index)?.webkit_get_as_entry().ok()?);
    let (entries, loose_files): (Vec<_>, _) = (entries.collect(), read_file_list(transfer.files()));
    notice::spawn_and_report(async move {
        let has_directory = entries.iter().any(FileSystemEntry::is_directory);
        let files = if has_directory {
            read_entries_recursively(entries)
                .await
                .map_err(convert_js_error)?
        } else {
            loose_files
        };
        if has_directory || !files.is_empty() {
            open_files(files);
        }
        Ok(())
    });
}

async fn read_entries_recursively(
    mut entries: Vec<FileSystemEntry>,
) -> Result<NamedBlobs, JsValue> {
    let mut files = Vec::new();
    while let Some(entry) = entries.pop() {
        if entry.is_file() {
            let file = entry.unchecked_ref::<web_sys::FileSystemFileEntry>();
            let blob = Promise::new(&mut |resolve, reject| {
                file.file_with_callback_and_callback(&resolve, &reject);
            });
            files.push((entry.full_path()[1..].to_owned(), JsFuture::from(blob)));
        } else if !matches!(&*entry.name(), ".git" | "node_modules") {
            entries.extend(list_directory(entry.unchecked_into()).await?);
        }
    }
    let mut blobs = NamedBlobs::new();
    for (path, blob) in files {
        blobs.push((path, blob.await?.into()));
    }
    Ok(blobs)
}

async fn list_directory(
    directory: FileSystemDirectoryEntry,
) -> Result<Vec<FileSystemEntry>, JsValue> {
    let (reader, mut children) = (directory.create_reader(), Vec::new());
    // The reader returns a directory's entries in batches, and ends with an empty batch.
    loop {
        let batch = Promise::new(&mut |resolve, reject| {
            if let Err(error) = reader.read_entries_with_callback_and_callback(&resolve, &reject) {
                let _ = reject.call1(&JsValue::NULL, &error);
            }
        });
        let batch: Array = JsFuture::from(batch).await?.into();
        if batch.length() == 0 {
            return Ok(children);
        }
        children.extend(batch.iter().map(JsValue::unchecked_into));
    }
}

/// Adds `files` to the visible case if they belong to it, and otherwise opens them as a new
/// workspace.
pub fn open_files(files: NamedBlobs) {
    notice::spawn_and_report(async move {
        let _guard = INPUT_LOCK.lock().await;
        let paths: Vec<_> = files.iter().map(|(path, _)| path.as_str()).collect();
        if is_case_in_view().await? {
            let case = RankingParams::from_route(&route::get_untracked()).case;
            if are_junit_reports(&paths)
                && (REPORT_MANIFEST.is_some() || send_request(HasNativeOutcomes { case }).await?)
            {
                match read_junit(files.clone()).await {
                    // Other tools write XML too.
                    Err(Error::File { .. }) => {}
                    result => return result,
                }
            }
            if add_to_case(files.clone(), false).await? {
                return Ok(());
            }
        }
        workspace::create(open::suggest_title(&paths), files).await
    });
}

/// Adds `files` to the visible case, replacing any that provide the same table.
pub fn add_files(files: NamedBlobs) {
    notice::spawn_and_report(async move {
        let _guard = INPUT_LOCK.lock().await;
        add_to_case(files, true).await.map(drop)
    });
}

async fn is_case_in_view() -> Result<bool> {
    let scope = match VISIBLE_SCOPE.get_untracked() {
        Some(scope) => scope,
        None if untrack(workspace::get_id).is_none() => return Ok(false),
        None => {
            let overview = send_request(GetOverview::default()).await?;
            View::select(&route::get_untracked(), Some(&overview)).scope
        }
    };
    Ok(scope == Scope::Case)
}

/// Returns false, with nothing changed, if `files` are another case and not `is_explicit`.
async fn add_to_case(files: NamedBlobs, is_explicit: bool) -> Result<bool> {
    notice::clear();
    let case = RankingParams::from_route(&route::get_untracked()).case;
    if REPORT_MANIFEST.is_none() {
        boot::load_importer().await.map_err(convert_js_error)?;
    }
    // The request must not wait behind long work whose inputs it is about to change.
    let was_busy = client::WORKER_PROGRESS.read_untracked().is_some();
    if was_busy {
        client::cancel_all();
    }
    let addition = FileAddition {
        case,
        directory: workspace::upload_temporary_files(files),
        is_explicit,
    };
    let added = match *REPORT_MANIFEST {
        None => send_request(MergeFiles(addition)).await,
        Some(_) => send_request(AddNativeFiles(addition)).await,
    };
    if was_busy && !matches!(added, Ok(None)) {
        workspace::repeat_requests();
    }
    let Some(AddedFiles {
        labels,
        notes,
        has_new_outcomes,
    }) = added?
    else {
        return Ok(false);
    };
    if has_new_outcomes {
        route::navigate(|route| route.with_failing(None));
    }
    const MAX_LABELS: usize = 8;
    let ellipsis = if labels.len() > MAX_LABELS {
        ", …"
    } else {
        ""
    };
    let labels = labels[..labels.len().min(MAX_LABELS)].join(", ");
    notice::show_info(format!(
        "Added to this case: {labels}{ellipsis}.\n{}",
        notes.join("\n")
    ));
    Ok(true)
}

/// Takes the failing tests from JUnit `reports`.
pub async fn read_junit(reports: NamedBlobs) -> Result<()> {
    notice::clear();
    let id = send_request(ReadJunitReports {
        params: RankingParams::from_route(&route::get_untracked()),
        directory: workspace::upload_temporary_files(reports),
    })
    .await?;
    JUNIT_ACCEPTED.notify();
    route::navigate(|route| route.with_failing(None).with(param::OUTCOMES, &id));
    Ok(())
}
