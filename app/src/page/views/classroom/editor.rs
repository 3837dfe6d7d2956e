//! A worksheet's grid, and the controls that edit it.

use faultlens_views::classroom::param::SHEET;
use faultlens_views::classroom::scoring::WorksheetRanking;
use faultlens_views::classroom::worksheet::{Edit, MutantRow, Worksheet};
use leptos::prelude::*;

use crate::page::components::elements::{button, div, reactive, span, table, td, th, tr};
use crate::page::response::ResponseSignal;
use crate::page::route;

/// Edits the worksheet in the route's parameter with this key.
#[derive(Clone, Copy)]
pub struct Editor(pub &'static str);

impl Editor {
    pub fn apply(self, edit: Edit) {
        route::navigate(|route| {
            Worksheet::from_route(&route, self.0)
                .with_edit(edit)
                .write_to_route(route, self.0)
        });
    }

    /// A lesson's matrix has fixed rows and columns, and only its cells and outcomes change.
    pub fn is_custom(self) -> bool {
        self.0 == SHEET
    }

    pub fn render_button(self, text: &'static str, edit: Option<Edit>) -> AnyView {
        button(
            "",
            text,
            edit.map(|edit| Callback::new(move |()| self.apply(edit.clone()))),
        )
    }

    /// A button with an accessible `label` and an optional pressed state.
    fn render_toggle(
        self,
        class: &'static str,
        text: &'static str,
        label: String,
        is_on: Option<bool>,
        edit: Edit,
    ) -> AnyView {
        let is_on = is_on.map(|is_on| if is_on { "true" } else { "false" });
        view! { <button class=class aria-label=label aria-pressed=is_on on:click=move |_| self.apply(edit.clone())>{text}</button> }.into_any()
    }

    pub fn render_text_field(
        self,
        class: &'static str,
        label: String,
        text: &str,
        index: usize,
        edit: fn(usize, String) -> Edit,
    ) -> AnyView {
        if !self.is_custom() {
            return span(class, text);
        }
        let old = text.to_owned();
        let on_change = move |event| {
            let input = event_target::<web_sys::HtmlInputElement>(&event);
            let (new, before) = (input.value(), route::get_untracked());
            self.apply(edit(index, new));
            if Worksheet::from_route(&before, self.0)
                == Worksheet::from_route(&route::get_untracked(), self.0)
            {
                input.set_value(&old);
            }
        };
        view! { <input class=class aria-label=label placeholder=(class == "change").then_some("a + b → a - b") prop:value=text.to_owned() on:change=on_change /> }.into_any()
    }

    fn render_remove_button(self, name: &str, edit: Edit) -> AnyView {
        self.is_custom()
            .then(|| self.render_toggle("quiet remove", "×", format!("Remove {name}"), None, edit))
            .into_any()
    }
}

pub fn render_grid(
    editor: Editor,
    sheet: &Worksheet,
    response: ResponseSignal<WorksheetRanking>,
) -> AnyView {
    let test = |(index, (name, fails)): (usize, &(String, bool))| {
        let outcome = if *fails { "fails" } else { "passes" };
        th(
            if *fails { "run failing" } else { "run" },
            vec![div(
                "test",
                vec![
                    editor.render_remove_button(name, Edit::RemoveTest(index)),
                    editor.render_text_field(
                        "name",
                        format!("Name of test {}", index + 1),
                        name,
                        index,
                        Edit::RenameTest,
                    ),
                    editor.render_toggle(
                        outcome,
                        outcome,
                        format!("{name} {outcome}"),
                        None,
                        Edit::ToggleOutcome(index),
                    ),
                ],
            )],
        )
    };
    let mut head =
        Vec::from(["Mutant", "Function", "Change"].map(|name| th("", vec![span("", name)])));
    head.extend(sheet.tests.iter().enumerate().map(test));
    head.push(th("", vec![span("", "Adds")]));

    let row = |(mutant, row): (usize, &MutantRow)| {
        let name = format!("m{}", mutant + 1);
        let cell = |(test, (test_name, fails)): (usize, &(String, bool))| {
            let kills = row.is_killed_by(test);
            let toggle = editor.render_toggle(
                "cell",
                if kills { "✕" } else { "" },
                format!("{test_name} kills {name}"),
                Some(kills),
                Edit::ToggleKill { mutant, test },
            );
            td(if *fails { "run failing" } else { "run" }, toggle)
        };
        let mut cells = vec![
            th(
                "",
                vec![
                    span("", &name),
                    editor.render_remove_button(&name, Edit::RemoveMutant(mutant)),
                ],
            ),
            td(
                "",
                editor.render_text_field(
                    "function",
                    format!("Function of {name}"),
                    &row.function,
                    mutant,
                    Edit::RenameFunction,
                ),
            ),
            td(
                "",
                editor.render_text_field(
                    "change",
                    format!("Change of {name}"),
                    &row.change,
                    mutant,
                    Edit::SetChange,
                ),
            ),
        ];
        cells.extend(sheet.tests.iter().enumerate().map(cell));
        let term = move || {
            Vec::from_iter(
                response
                    .get()
                    .and_then(|ranking| Some(span("", ranking.terms.get(mutant)?))),
            )
        };
        cells.push(td("term", reactive(term)));
        let is_first = mutant == 0 || sheet.mutants[mutant - 1].function != row.function;
        tr(if is_first { "first" } else { "" }, cells)
    };
    table(
        "data kills",
        head,
        sheet.mutants.iter().enumerate().map(row).collect(),
    )
}
