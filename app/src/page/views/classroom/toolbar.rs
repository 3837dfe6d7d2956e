//! The toolbar of the user's own matrix: add tests and mutants, hide the fault, and save.

use faultlens_views::classroom::param::{LESSON, MODEL, SHEET};
use faultlens_views::classroom::scoring::{LoadWorksheet, SaveWorksheet};
use faultlens_views::classroom::worksheet::{Edit, MAX_MUTANTS, MAX_TESTS, Worksheet};
use faultlens_views::report::{ExportFormat, WorkspaceMetadata};
use faultlens_views::{Route, param};
use leptos::prelude::*;

use super::editor::Editor;
use crate::page::client::send_request;
use crate::page::components::elements::{button, div, navigation_action, reactive, select, span};
use crate::page::components::{Icon, Menu, download};
use crate::page::{notice, route, workspace};

pub fn render_toolbar(editor: Editor, sheet: Memo<Worksheet>) -> AnyView {
    div(
        "toolbar",
        vec![
            reactive(move || render_tools(editor, &sheet.read())),
            span("spacer", ""),
            render_file_menu(sheet),
        ],
    )
}

fn render_tools(editor: Editor, sheet: &Worksheet) -> Vec<AnyView> {
    let mut tools = vec![
        div(
            "field",
            vec![
                span("", "Title"),
                editor.render_text_field("title", "Title".into(), &sheet.title, 0, |_, title| {
                    Edit::SetTitle(title)
                }),
            ],
        ),
        editor.render_button(
            "Add a test",
            (sheet.tests.len() < MAX_TESTS).then_some(Edit::AddTest),
        ),
        editor.render_button(
            "Add a mutant",
            (sheet.mutants.len() < MAX_MUTANTS).then_some(Edit::AddMutant),
        ),
    ];
    if sheet.is_fault_hidden {
        tools.push(editor.render_button("Reveal the fault", Some(Edit::SetFaultHidden(false))));
    } else {
        let mut options = vec![(String::new(), "not known".into())];
        options.extend(
            sheet
                .list_functions()
                .into_iter()
                .map(|name| (name.clone(), name)),
        );
        tools.push(editor.render_button(
            "Hide the fault",
            (!sheet.fault.is_empty()).then_some(Edit::SetFaultHidden(true)),
        ));
        tools.push(select(
            "Fault",
            options,
            &sheet.fault,
            Callback::new(move |name| editor.apply(Edit::SetFault(name))),
        ));
    }
    tools
}

fn render_file_menu(sheet: Memo<Worksheet>) -> AnyView {
    let save = |text, is_full_case| {
        button(
            "",
            text,
            Some(Callback::new(move |()| {
                notice::spawn_and_report(download::save_response(SaveWorksheet {
                    sheet: sheet.get_untracked(),
                    is_full_case,
                }))
            })),
        )
    };
    let exercise = Callback::new(move |()| {
        let sheet = sheet.get_untracked();
        if !sheet.list_functions().contains(&sheet.fault) {
            return notice::show_error(
                "An exercise hides a fault. Choose the faulty function first.",
            );
        }
        let title = if sheet.title.is_empty() {
            "Exercise".into()
        } else {
            sheet.title.clone()
        };
        let initial_route = Route::default()
            .with_view("classroom")
            .with(LESSON, super::CUSTOM_MATRIX)
            .with_all(MODEL, route::get_untracked().get_all(MODEL));
        let initial_route = sheet
            .with_edit(Edit::SetFaultHidden(true))
            .write_to_route(initial_route, SHEET);
        notice::clear();
        notice::spawn_and_report(download::save_report(
            ExportFormat::ReportWithoutFiles,
            WorkspaceMetadata {
                title,
                notes: String::new(),
            },
            initial_route,
            true,
        ));
    });
    let load = Callback::new(|()| {
        notice::spawn_and_report(async {
            let sheet = send_request(LoadWorksheet(
                route::get_untracked().get(param::CASE).map(String::from),
            ))
            .await?;
            route::navigate(|route| sheet.write_to_route(route, SHEET));
            Ok(())
        });
    });
    let items = vec![
        save("Save the matrix as CSV", false),
        save("Save all CSV files as a zip", true),
        button("", "Save as an exercise", Some(exercise)),
        button(
            "",
            "Copy the open case",
            untrack(workspace::get_id).map(|_| load),
        ),
        button(
            "",
            "Start again",
            navigation_action(|route| {
                Worksheet::reset(
                    route,
                    workspace::REPORT_MANIFEST
                        .as_ref()
                        .map(|report| &report.route),
                )
            }),
        ),
    ];
    view! { <Menu label="File" icon_kind=Icon::Download>{items}</Menu> }.into_any()
}
