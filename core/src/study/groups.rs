//! The groups of a study's tables: each project, and the total.

use super::FaultName;

/// The label of the group of all projects.
pub const TOTAL_LABEL: &str = "Total";

/// A project's group label. It is never [`TOTAL_LABEL`], and no two projects have the same one.
pub fn format_project_label(project: &str) -> String {
    const SUFFIX: &str = " (project)";
    match project.trim_end_matches(SUFFIX) {
        TOTAL_LABEL => format!("{project}{SUFFIX}"),
        _ => project.into(),
    }
}

impl FaultName {
    /// `label` is [`TOTAL_LABEL`] or a result of [`format_project_label`].
    pub fn is_in_group(&self, label: &str) -> bool {
        label == TOTAL_LABEL || label == format_project_label(&self.project)
    }
}

/// The label and items of each project, then of all projects. With one project, only the latter.
pub fn group_by_project<T>(
    items: &[T],
    get_name: impl Fn(&T) -> &FaultName,
) -> Vec<(String, &[T])> {
    let mut groups: Vec<_> = items
        .chunk_by(|a, b| get_name(a).project == get_name(b).project)
        .map(|group| (format_project_label(&get_name(&group[0]).project), group))
        .collect();
    if groups.len() == 1 {
        groups.clear();
    }
    groups.extend((!items.is_empty()).then(|| (TOTAL_LABEL.into(), items)));
    groups
}
