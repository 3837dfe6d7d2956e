//! The dialog that adds the visible case to a new or stored study.

use faultlens_core::study::FaultName;
use faultlens_core::{Error, Result};
use faultlens_views::RankingParams;
use faultlens_views::study_edit::{
    AddCaseToStudy, ZipCase, check_case_is_absent, get_case_directory,
};
use leptos::prelude::*;
use web_sys::Blob;

use crate::page::client::send_request;
use crate::page::components::{Dialog, DialogError};
use crate::page::storage::{self, WorkspaceRecord};
use crate::page::{boot, notice, route, workspace};

/// The id of a study that is being opened, and the zipped case to add to it then.
type PendingCase = Option<(String, Blob)>;

#[component]
pub fn AddToStudyDialog(is_open: RwSignal<bool>) -> impl IntoView {
    let pending_case = RwSignal::new_local(PendingCase::None);
    Effect::new(move || {
        let id = workspace::get_id();
        if let Some((_, case)) = pending_case
            .get()
            .filter(|pending| Some(&pending.0) == id.as_ref())
        {
            pending_case.set(None);
            notice::spawn_and_report(async {
                let added = send_request(AddCaseToStudy {
                    directory: workspace::upload_temporary_files(to_upload(case)),
                })
                .await?;
                notice::show_info(format!("Added {added} to this study."));
                Ok(())
            });
        }
    });
    view! { <Dialog title="Add this case to a study" is_open>{render_form(is_open, pending_case)}</Dialog> }
}

fn to_upload(case: Blob) -> Vec<(String, Blob)> {
    vec![("case.zip".into(), case)]
}

fn render_form(
    is_open: RwSignal<bool>,
    pending_case: RwSignal<PendingCase, LocalStorage>,
) -> AnyView {
    let (params, error) = (
        RankingParams::from_route(&route::get_untracked()),
        DialogError::default(),
    );
    let names = params
        .case
        .as_deref()
        .and_then(|case| case.rsplit_once('/'));
    let (project, fault) = names.unwrap_or_default();
    let [project, fault, study] = [project, fault, ""].map(|text| RwSignal::new(text.to_owned()));
    let studies = RwSignal::new(Vec::new());
    leptos::task::spawn_local(async move {
        let mut records = storage::load_records().await.unwrap_or_default();
        records.retain(|record| {
            record.is_study && Some(&record.id) != untrack(workspace::get_id).as_ref()
        });
        studies.try_set(records);
    });
    let option =
        |WorkspaceRecord { id, about, .. }| view! { <option value=id>{about.title}</option> };
    let field = |label: &'static str, name: &'static str, text: RwSignal<String>| {
        view! {
            <label class="stack">
                {label}
                <input name=name required value=text.get_untracked() on:input=move |event| text.set(event_target_value(&event)) />
            </label>
        }
    };
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        let name = FaultName {
            project: project.get_untracked(),
            fault: fault.get_untracked(),
        };
        let request = ZipCase {
            params: params.clone(),
            name,
        };
        error.spawn_and_report(add_to_study(
            request,
            study.get_untracked(),
            pending_case,
            is_open,
        ));
    };
    view! {
        <form class="stack" on:submit=submit>
            <p class="muted">"The study gets a copy of the case, with its failing tests and its marked fault."</p>
            <label class="stack">
                "Study"
                <select name="study" on:change=move |event| study.set(event_target_value(&event))>
                    <option value="">"A new study"</option>
                    {move || studies.get().into_iter().map(option).collect::<Vec<_>>()}
                </select>
            </label>
            {field("Project", "project", project)}
            {field("Fault, such as its number", "fault", fault)}
            {error.render()}
            <div class="row"><button class="primary">"Add to the study"</button></div>
        </form>
    }
    .into_any()
}

/// Closes the dialog only once the name is known to be accepted.
async fn add_to_study(
    request: ZipCase,
    study: String,
    pending_case: RwSignal<PendingCase, LocalStorage>,
    is_open: RwSignal<bool>,
) -> Result<()> {
    let directory = get_case_directory(&request.name)?;
    if !study.is_empty() {
        let files = storage::load_files(&study)
            .await
            .map_err(boot::convert_js_error)?;
        let existing = files.iter().filter(|file| file.blob().is_some());
        check_case_is_absent(&directory, existing.map(|file| &*file.path))?;
    }
    let title = format!("Study of {}", request.name.project);
    let case = workspace::take_file(&send_request(request).await?.path).ok_or(Error::Cancelled)?;
    is_open.set(false);
    if study.is_empty() {
        return workspace::create_study(title, to_upload(case), "cases").await;
    }
    route::navigate(|route| route.to_workspace(Some(&study)).with_view("cases"));
    pending_case.set(Some((study, case)));
    Ok(())
}
