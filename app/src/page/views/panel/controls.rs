use faultlens_views::panel::{Control, ControlOption, PAGE};
use leptos::prelude::*;

use crate::page::route;

/// A `<select>` or a numeric input that is bound to the control's route parameter.
pub fn render_control(control: &Control) -> AnyView {
    let (key, owned_control) = (control.key.clone(), control.clone());
    let value = Memo::new(move |_| owned_control.get_value(&route::get_current()));
    let on_change = move |event| {
        route::navigate(|route| route.without(PAGE).with(&key, &event_target_value(&event)))
    };
    let input = if control.options.is_empty() {
        let size = control.default.len().max(3).to_string();
        view! { <input name=control.key.clone() size=size prop:value=value on:change=on_change /> }
            .into_any()
    } else {
        let groups = control.options.chunk_by(|a, b| a.group == b.group);
        let groups: Vec<_> = groups.map(|options| render_group(options, value)).collect();
        view! { <select name=control.key.clone() on:change=on_change>{groups}</select> }.into_any()
    };
    view! { <label class="field"><span>{control.label.clone()}</span>{input}</label> }.into_any()
}

fn render_group(options: &[ControlOption], selected: Memo<String>) -> AnyView {
    let render_option = |option: &ControlOption| {
        let ControlOption {
            value,
            name,
            unavailable_reason,
            ..
        } = option.clone();
        let option_value = value.clone();
        view! {
            <option value=value disabled=unavailable_reason.is_some() title=unavailable_reason.clone() prop:selected=move || *selected.read() == option_value>
                {name}
            </option>
        }
    };
    let elements: Vec<_> = options.iter().map(render_option).collect();
    match options[0].group.clone() {
        name if name.is_empty() => elements.into_any(),
        name => view! { <optgroup label=name>{elements}</optgroup> }.into_any(),
    }
}
