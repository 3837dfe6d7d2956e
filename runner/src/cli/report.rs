//! The `report` and `open` commands.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use clap::builder::PossibleValuesParser;
use faultlens_core::format::GeneratedFile;
use faultlens_core::{Level, technique};
use faultlens_views::open::GetOverview;
use faultlens_views::registry::{VIEWS, View};
use faultlens_views::report::{
    AppAssets, Report, SITE_DATA_DIRECTORY, SITE_PAGE, WorkspaceMetadata,
};
use faultlens_views::{InMemoryHost, Request, Route, Session, layout, param};

use super::options::RankingOptions;
use crate::store::file::FileKind;
use crate::{store, terminal};

const APP: AppAssets = AppAssets {
    style: include_str!(concat!(env!("OUT_DIR"), "/style.css")),
    glue: include_str!(concat!(env!("OUT_DIR"), "/glue.js")),
    boot: include_str!(concat!(env!("OUT_DIR"), "/boot.js")),
    wasm: include_bytes!(concat!(env!("OUT_DIR"), "/app.wasm")),
};

#[derive(clap::Args)]
pub struct Args {
    /// Write one HTML file
    #[arg(long, value_name = "FILE.html", required_unless_present = "site")]
    out: Option<PathBuf>,
    /// Write a static site, which loads each case when it is needed
    #[arg(long, value_name = "DIR")]
    site: Option<PathBuf>,
    #[command(flatten)]
    contents: ContentArgs,
}

#[derive(clap::Args)]
#[command(mut_arg("format", |format| format.hide(true)))]
pub struct ContentArgs {
    /// A case or a study: a directory, a zip, or loose files
    #[arg(default_value = "faultlens-out", value_name = "CASE|STUDY")]
    input: Vec<PathBuf>,
    /// Leave out all source text: files, mutants' snippets and conditions
    #[arg(long)]
    no_source: bool,
    /// [default: the name of the case or study]
    #[arg(long, allow_hyphen_values = true)]
    title: Option<String>,
    /// Text to show above every view
    #[arg(long, allow_hyphen_values = true)]
    notes: Option<String>,
    /// The view to open on [default: the ranking of a case, the first view of a study]
    #[arg(long, value_parser = PossibleValuesParser::new(VIEWS.iter().map(|view| view.id)))]
    view: Option<String>,
    /// The technique of a case's views
    #[arg(long, default_value = technique::DEFAULT_TECHNIQUE)]
    technique: String,
    /// A failing test, in place of tests.csv; may be repeated. All other tests pass
    #[arg(long, value_name = "TEST", allow_hyphen_values = true)]
    failing: Vec<String>,
    #[command(flatten)]
    options: RankingOptions,
}

pub fn run(args: Args) -> Result<()> {
    if let Some(directory) = &args.site {
        check_site_replaceable(directory)?;
    }
    if let Some(file) = &args.out {
        let extension = file.extension().unwrap_or_default().to_ascii_lowercase();
        ensure!(
            extension == "html" || extension == "htm",
            "a browser opens a report only if its name ends in .html"
        );
        FileKind::Report.check_replaceable(file)?;
    }

    let report = create_report(&args.contents)?;
    if let Some(file) = &args.out {
        FileKind::Report.write(file, report.render_page(&APP).as_bytes())?;
        eprintln!("Wrote {}", file.display());
    }
    if let Some(directory) = &args.site {
        let site = report.render_site(&APP);
        let outputs: Vec<_> = site
            .iter()
            .map(|(path, text)| GeneratedFile::new(path, |out| out.write_all(text.as_bytes())))
            .collect();
        // An earlier site's data is removed, since it may hold the source that this one leaves out.
        store::replace_files(directory, &outputs, &[SITE_DATA_DIRECTORY])
            .with_context(|| format!("cannot write {}", directory.display()))?;
        eprintln!("Wrote {}", directory.join(SITE_PAGE).display());
    }
    Ok(())
}

/// Refuses a `directory` whose page or data scripts are not those of an earlier site.
fn check_site_replaceable(directory: &Path) -> Result<()> {
    FileKind::Report.check_replaceable(&directory.join(SITE_PAGE))?;
    let data_directory = directory.join(SITE_DATA_DIRECTORY);
    let is_script = |entry: fs::DirEntry| {
        entry
            .path()
            .extension()
            .is_some_and(|extension| extension == "js")
    };
    ensure!(
        !data_directory.exists()
            || fs::read_dir(&data_directory).is_ok_and(|entries| entries.flatten().all(is_script)),
        "{} holds files that Faultlens did not write, and would be replaced; give --site a new directory",
        data_directory.display()
    );
    Ok(())
}

/// The file outlives the command, since the browser reads it later. Only its owner can read it.
pub fn open_in_browser(contents: ContentArgs) -> Result<()> {
    let page = create_report(&contents)?.render_page(&APP);
    let mut builder = tempfile::Builder::new();
    let mut file = builder.prefix("faultlens-").suffix(".html").tempfile()?;
    file.write_all(page.as_bytes())?;
    let (_, path) = file.keep()?;
    eprintln!("Wrote {}", path.display());
    webbrowser::open(&path.to_string_lossy())
        .context("cannot start a browser; open that file in one, or set BROWSER")
}

fn create_report(args: &ContentArgs) -> Result<Report> {
    ensure!(
        !APP.wasm.is_empty(),
        "this binary was built without the app; build it again without FAULTLENS_WITHOUT_APP"
    );
    let files = store::import_files(&args.input)?;
    let mut files = files.get_subtree(&layout::find_root(&files)?);
    store::project::update_staleness_in_files(&mut files, &args.input)?;
    let mut session = Session::with_files(
        Arc::new(InMemoryHost(terminal::AnalysisProgress::start())),
        files,
    );
    if let Some(view) = &args.view {
        let overview = GetOverview::default().handle(&mut session)?;
        let available_views: Vec<_> = View::list_available(Some(&overview))
            .iter()
            .map(|view| view.id)
            .collect();
        ensure!(
            available_views.contains(&&**view),
            "these files have no view `{view}`; they have {}",
            available_views.join(", ")
        );
    }
    let name = args.input[0]
        .canonicalize()?
        .file_stem()
        .unwrap_or_default()
        .to_string_lossy()
        .into_owned();
    let metadata = WorkspaceMetadata {
        title: args.title.clone().unwrap_or(name),
        notes: args.notes.clone().unwrap_or_default(),
    };
    Ok(Report::new(
        &mut session,
        metadata,
        create_route(args),
        !args.no_source,
    )?)
}

/// The route holds only parameters that differ from their defaults, as the page's does.
fn create_route(args: &ContentArgs) -> Route {
    let query = args.options.to_query(&args.technique);
    let mut route = Route::default().with_view(args.view.as_deref().unwrap_or_default());
    if query.technique != technique::DEFAULT_TECHNIQUE {
        route = route.with(param::TECHNIQUE, &query.technique);
    }
    if query.level != Level::default() {
        route = route.with(param::LEVEL, query.level.word());
    }
    route
        .with_all(param::FAILING, args.failing.clone())
        .with_settings(|settings| *settings = query.settings)
}
