//! Stores workspaces in IndexedDB, so that they persist across reloads.

use std::sync::LazyLock;

use faultlens_views::paths::RESULTS_PREFIX;
use faultlens_views::report::WorkspaceMetadata;
use faultlens_views::{from_json, to_json};
use futures::future::{FutureExt, LocalBoxFuture, Shared};
use gloo::events::{EventListener, EventListenerOptions};
use js_sys::{Array, Promise};
use leptos::prelude::*;
use serde::{Deserialize, Serialize};
use wasm_bindgen::prelude::*;
use wasm_bindgen_futures::JsFuture;
use web_sys::{Event, IdbDatabase, IdbKeyRange, IdbObjectStore, IdbRequest, IdbTransactionMode};

use crate::message::{FileChange, encode_message};

/// Maps `<workspace>/<path>` to a [`FileChange`]. A removal is stored too, so that it hides a
/// report's embedded file.
const FILE_STORE: &str = "files";
/// Maps a workspace id to its [`WorkspaceRecord`].
const RECORD_STORE: &str = "records";
/// Unedited workspaces can be reopened from disk, so older ones are evicted. Edited ones never are.
const MAX_UNEDITED_WORKSPACES: usize = 8;

type JsResult<T> = Result<T, JsValue>;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct WorkspaceRecord {
    pub id: String,
    pub about: WorkspaceMetadata,
    /// Milliseconds since 1970.
    #[serde(rename = "used")]
    pub last_used_ms: f64,
    pub is_edited: bool,
    #[serde(default)]
    pub is_study: bool,
}

thread_local! {
    static DATABASE: Shared<LocalBoxFuture<'static, JsResult<IdbDatabase>>> =
        open_database().boxed_local().shared();
}

async fn open_database() -> JsResult<IdbDatabase> {
    let request = window()
        .indexed_db()?
        .ok_or("this browser has no storage")?
        .open("faultlens")?;
    let open_request = request.clone();
    let create = Closure::once_into_js(move || -> JsResult<()> {
        let database: IdbDatabase = open_request.result()?.into();
        database.create_object_store(FILE_STORE)?;
        database.create_object_store(RECORD_STORE).map(drop)
    });
    request.set_onupgradeneeded(Some(create.unchecked_ref()));
    Ok(await_request(&request).await?.into())
}

async fn await_request(request: &IdbRequest) -> JsResult<JsValue> {
    let completion = Promise::new(&mut |resolve, _| {
        request.set_onsuccess(Some(&resolve));
        request.set_onerror(Some(&resolve));
    });
    JsFuture::from(completion).await?;
    request
        .error()?
        .map_or_else(|| request.result(), |error| Err(error.into()))
}

async fn open_store(name: &str, mode: IdbTransactionMode) -> JsResult<IdbObjectStore> {
    let database = DATABASE.with(Shared::clone).await?;
    database
        .transaction_with_str_and_mode(name, mode)?
        .object_store(name)
}

/// How many writes are under way.
pub static PENDING_WRITE_COUNT: LazyLock<ArcRwSignal<u32>> = LazyLock::new(ArcRwSignal::default);

/// While a guard exists, the browser asks for confirmation before it unloads the page.
struct WriteGuard {
    _unload_listener: EventListener,
}

impl WriteGuard {
    fn new() -> Self {
        *PENDING_WRITE_COUNT.write() += 1;
        let options = EventListenerOptions::enable_prevent_default();
        Self {
            _unload_listener: EventListener::new_with_options(
                &window(),
                "beforeunload",
                options,
                Event::prevent_default,
            ),
        }
    }
}

impl Drop for WriteGuard {
    fn drop(&mut self) {
        *PENDING_WRITE_COUNT.write() -= 1;
    }
}

async fn run_write_transaction(
    name: &str,
    change: impl FnOnce(&IdbObjectStore) -> JsResult<()>,
) -> JsResult<()> {
    let _guard = WriteGuard::new();
    let store = open_store(name, IdbTransactionMode::Readwrite).await?;
    change(&store)?;
    let transaction = store.transaction();
    let completion = Promise::new(&mut |resolve, _| {
        transaction.set_oncomplete(Some(&resolve));
        transaction.set_onabort(Some(&resolve));
    });
    JsFuture::from(completion).await?;
    transaction
        .error()
        .map_or(Ok(()), |error| Err(error.into()))
}

fn get_key_range(id: &str) -> JsResult<IdbKeyRange> {
    // `0` is the character after `/`.
    IdbKeyRange::bound(&format!("{id}/").into(), &format!("{id}0").into())
}

pub async fn load_files(id: &str) -> JsResult<Vec<FileChange>> {
    let store = open_store(FILE_STORE, IdbTransactionMode::Readonly).await?;
    let changes = await_request(&store.get_all_with_key(get_key_range(id)?.as_ref())?).await?;
    Ok(serde_wasm_bindgen::from_value(changes)?)
}

pub async fn save_files(id: &str, changes: &[FileChange]) -> JsResult<()> {
    run_write_transaction(FILE_STORE, |store| {
        changes.iter().try_for_each(|change| {
            let key = format!("{id}/{}", change.path).into();
            // No report or example has a file under `RESULTS_PREFIX` that a removal would have to
            // hide.
            match change.blob().is_none() && change.path.starts_with(RESULTS_PREFIX) {
                true => store.delete(&key).map(drop),
                false => store.put_with_key(&encode_message(change), &key).map(drop),
            }
        })
    })
    .await
}

/// The most recently used record is first.
pub async fn load_records() -> JsResult<Vec<WorkspaceRecord>> {
    let store = open_store(RECORD_STORE, IdbTransactionMode::Readonly).await?;
    let texts: Array = await_request(&store.get_all()?).await?.into();
    let mut records: Vec<WorkspaceRecord> = texts
        .iter()
        .filter_map(|text| from_json(&text.as_string()?).ok())
        .collect();
    records.sort_unstable_by(|a, b| b.last_used_ms.total_cmp(&a.last_used_ms));
    Ok(records)
}

/// Applies `change` to the stored record, which another tab may have updated, in one transaction.
/// Stores `local` if there is none.
pub async fn update_record(
    local: WorkspaceRecord,
    change: Box<dyn Fn(&mut WorkspaceRecord)>,
) -> JsResult<()> {
    run_write_transaction(RECORD_STORE, |store| {
        let key = JsValue::from(&local.id);
        let request = store.get(&key)?;
        let (store, get_request) = (store.clone(), request.clone());
        let put = Closure::once_into_js(move || -> JsResult<()> {
            let json = get_request.result()?.as_string().unwrap_or_default();
            let mut record = from_json(&json).unwrap_or_else(|_| local.clone());
            change(&mut record);
            record.last_used_ms = local.last_used_ms;
            store.put_with_key(&to_json(&record).into(), &key).map(drop)
        });
        request.set_onsuccess(Some(put.unchecked_ref()));
        Ok(())
    })
    .await
}

pub async fn delete_workspace(id: &str) -> JsResult<()> {
    run_write_transaction(FILE_STORE, |store| {
        store.delete(get_key_range(id)?.as_ref()).map(drop)
    })
    .await?;
    run_write_transaction(RECORD_STORE, |store| store.delete(&id.into()).map(drop)).await
}

pub async fn evict_oldest_workspaces() -> JsResult<()> {
    for record in load_records()
        .await?
        .iter()
        .filter(|record| !record.is_edited)
        .skip(MAX_UNEDITED_WORKSPACES)
    {
        delete_workspace(&record.id).await?;
    }
    Ok(())
}
