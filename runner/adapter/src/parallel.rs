//! A parallel map over a fixed set of workers, with progress reports.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use anyhow::{Context, Result};

use crate::Reporter;

const REFRESH_INTERVAL: Duration = Duration::from_secs(5);

/// Applies `process` to every item on one thread for each worker, and returns the results in the
/// items' order. `get_cost` is in any unit, and estimates the remaining time.
pub fn map_parallel<W: Send, T: Sync, R: Send>(
    workers: &mut [W],
    reporter: &dyn Reporter,
    title: &str,
    items: &[T],
    get_cost: impl Fn(&T) -> u64,
    process: impl Fn(&mut W, &T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let total_cost = items.iter().map(&get_cost).sum();
    let mut progress = reporter.start_progress(title, items.len(), total_cost);
    let next_index = AtomicUsize::new(0);
    let mut results: Vec<Option<R>> = items.iter().map(|_| None).collect();
    std::thread::scope(|scope| {
        let (sender, receiver) = channel();
        for worker in workers {
            let (sender, next_index, process) = (sender.clone(), &next_index, &process);
            scope.spawn(move || {
                loop {
                    let index = next_index.fetch_add(1, Ordering::Relaxed);
                    let Some(item) = items.get(index) else { break };
                    if sender.send((index, process(worker, item))).is_err() {
                        break;
                    }
                }
            });
        }
        drop(sender);
        loop {
            match receiver.recv_timeout(REFRESH_INTERVAL) {
                Ok((index, result)) => {
                    results[index] = Some(result?);
                    progress.complete_item(get_cost(&items[index]));
                }
                Err(RecvTimeoutError::Timeout) => progress.refresh(),
                Err(RecvTimeoutError::Disconnected) => return anyhow::Ok(()),
            }
        }
    })?;
    let results = results.into_iter();
    results
        .map(|result| result.context("a worker thread stopped"))
        .collect()
}
