//! Components that views share.

mod chart;
mod dialog;
pub mod download;
pub mod elements;
mod explanation;
mod export;
mod file_button;
mod icon;
mod menu;
mod ranking_toolbar;
mod response_view;
mod settings;
mod test_picker;

pub use chart::Chart;
pub use dialog::{Dialog, DialogError};
pub use explanation::render_explanation;
pub use export::export_menu;
pub use file_button::FileButton;
pub use icon::{Icon, icon};
pub use menu::Menu;
pub use ranking_toolbar::{
    RankingToolbar, get_ranking_params, segmented_control, technique_select,
};
pub use settings::{checkbox, settings_button};
