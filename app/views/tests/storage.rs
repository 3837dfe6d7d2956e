//! Sessions that share one storage, as a page's successive workers and a browser's tabs do.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use faultlens_core::format::Source;
use faultlens_core::{Error, Progress, Result};
use faultlens_views::panel::GetBlocks;
use faultlens_views::{EXAMPLES, Host, Request, Route, Session, to_json};

/// Each file's bytes and revision, by path.
type StoredFiles = BTreeMap<String, (Vec<u8>, usize)>;

struct Worker {
    storage: Arc<Mutex<StoredFiles>>,
    /// The revisions of the files as this worker last saw them.
    revisions: Mutex<BTreeMap<String, usize>>,
    report_count: AtomicUsize,
    /// The work is cancelled at this many progress reports.
    max_reports: usize,
}

static NEXT_REVISION: AtomicUsize = AtomicUsize::new(1);

impl Progress for Worker {
    fn report(&self, _: &str, _: usize, _: usize) -> Result<()> {
        match self.report_count.fetch_add(1, Relaxed) < self.max_reports {
            true => Ok(()),
            false => Err(Error::Cancelled),
        }
    }
}

impl Host for Worker {
    fn store(&self, path: &str, stream: &mut dyn Read) -> io::Result<Arc<dyn Source>> {
        let (mut bytes, revision) = (Vec::new(), NEXT_REVISION.fetch_add(1, Relaxed));
        stream.read_to_end(&mut bytes)?;
        self.storage
            .lock()
            .unwrap()
            .insert(path.into(), (bytes.clone(), revision));
        self.revisions.lock().unwrap().insert(path.into(), revision);
        Ok(Arc::new(bytes))
    }

    fn remove(&self, path: &str) {
        self.storage.lock().unwrap().remove(path);
    }

    fn get_revision(&self, path: &str) -> Option<String> {
        self.revisions
            .lock()
            .unwrap()
            .get(path)
            .map(usize::to_string)
    }
}

fn create_storage(example_index: usize) -> Arc<Mutex<StoredFiles>> {
    let files = EXAMPLES[example_index].list_files().into_iter();
    Arc::new(Mutex::new(
        files
            .map(|(path, bytes)| (path, (bytes.to_vec(), 0)))
            .collect(),
    ))
}

fn start_session(storage: &Arc<Mutex<StoredFiles>>, max_reports: usize) -> (Session, Arc<Worker>) {
    let files = storage.lock().unwrap().clone();
    let worker = Arc::new(Worker {
        storage: storage.clone(),
        revisions: Mutex::new(
            files
                .iter()
                .map(|(path, file)| (path.clone(), file.1))
                .collect(),
        ),
        report_count: 0.into(),
        max_reports,
    });
    let mut session = Session::new(worker.clone());
    for (path, (bytes, _)) in files {
        session.set_file(&path, Some(Arc::new(bytes)));
    }
    (session, worker)
}

#[test]
fn a_result_for_files_that_another_session_has_changed_is_not_used() {
    let storage = create_storage(0);
    let start = || start_session(&storage, usize::MAX).0;
    let read_faults = |session: &mut Session| {
        session
            .get_or_compute_persisted("faults", |session| {
                Ok(session.load_analysis(None)?.case().faults[0]
                    .function
                    .to_string())
            })
            .unwrap()
    };
    let (mut stale, mut editing) = (start(), start());
    editing.write("faults.csv", b"function\nedited\n").unwrap();
    assert_eq!(read_faults(&mut stale), "is_leap");
    assert_eq!(read_faults(&mut start()), "edited");
    assert!(start().has_result("faults"));
}

#[test]
fn cancelled_work_resumes_in_a_new_session_and_leaves_no_checkpoint() {
    for (example_index, route) in [
        (1, "sampling?repeats=3"),
        (1, "experiments?experiment=granularity"),
        (1, "experiments?experiment=flex"),
        (0, "charts?x=ochiai&y=soft&repeats=8"),
    ] {
        let run = |storage: &_, max_reports| {
            let (mut session, worker) = start_session(storage, max_reports);
            let blocks = GetBlocks(Route::parse(route)).handle(&mut session);
            (
                blocks.map(|blocks| to_json(&blocks)),
                worker.report_count.load(Relaxed),
            )
        };
        let (uninterrupted, interrupted) =
            (create_storage(example_index), create_storage(example_index));
        let (expected, report_count) = run(&uninterrupted, usize::MAX);
        assert_eq!(
            run(&interrupted, report_count - 2).0,
            Err(Error::Cancelled),
            "{route}"
        );
        let count_files = |storage: &Mutex<StoredFiles>| storage.lock().unwrap().len();
        let has_checkpoint =
            |path: &String| path.starts_with(".results/") && path[1..].contains('.');
        assert!(
            interrupted.lock().unwrap().keys().any(has_checkpoint),
            "{route}"
        );
        assert!(run(&interrupted, usize::MAX).0 == expected, "{route}");
        assert_eq!(
            count_files(&interrupted),
            count_files(&uninterrupted),
            "{route}"
        );
    }
}

#[test]
fn resumed_work_does_not_read_the_finished_cases_again() {
    for route in ["sampling?repeats=3", "experiments?experiment=granularity"] {
        let run = |session: &mut Session| GetBlocks(Route::parse(route)).handle(session);
        let (mut session, worker) = start_session(&create_storage(1), usize::MAX);
        run(&mut session).unwrap();
        let storage = create_storage(1);
        let max_reports = worker.report_count.load(Relaxed) - 1;
        assert_eq!(
            run(&mut start_session(&storage, max_reports).0),
            Err(Error::Cancelled)
        );

        // A lazy file cannot be read, and the session lists each one that was tried.
        let (mut session, _) = start_session(&storage, usize::MAX);
        let paths: Vec<_> = session.files().paths().map(String::from).collect();
        let case_count = session.list_cases().len();
        for path in paths.iter().filter(|path| path.contains("faults.csv")) {
            session.register_lazy_file(path);
        }
        let _ = run(&mut session);
        let unfinished = session.take_missing_files();
        let first_case = session.list_cases()[0].clone();
        assert!(unfinished.len() < case_count, "{route}: {unfinished:?}");
        assert!(
            !unfinished.iter().any(|path| path.starts_with(&first_case)),
            "{route}"
        );
    }
}
