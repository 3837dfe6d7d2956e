//! The only module that uses threads. Results keep the input's order, so nothing depends on the
//! thread count. In WASM everything runs sequentially.

#[cfg(not(target_family = "wasm"))]
use rayon::prelude::*;

pub(crate) fn map<T: Send, R: Send>(items: Vec<T>, work: impl Fn(T) -> R + Sync + Send) -> Vec<R> {
    #[cfg(not(target_family = "wasm"))]
    if items.len() > 1 {
        return items.into_par_iter().with_max_len(1).map(work).collect();
    }
    items.into_iter().map(work).collect()
}

/// Applies `work` to `items` on the thread pool, with at most 16 pending, and passes the results to
/// `merge` in order on the calling thread. Stops at the first error of `merge`.
pub(crate) fn map_and_merge_in_order<T: Send, R: Send, E>(
    items: impl Iterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
    mut merge: impl FnMut(R) -> Result<(), E>,
) -> Result<(), E> {
    let mut items = items.peekable();
    let Some(first) = items.next() else {
        return Ok(());
    };
    // On a rayon worker thread, blocking on other workers could deadlock, so run sequentially.
    #[cfg(not(target_family = "wasm"))]
    if items.peek().is_some() && rayon::current_thread_index().is_none() {
        return rayon::in_place_scope_fifo(|scope| {
            let mut pending = std::collections::VecDeque::new();
            let mut items = std::iter::once(first).chain(items).fuse();
            loop {
                for item in items
                    .by_ref()
                    .take(2 * rayon::current_num_threads().min(8) - pending.len())
                {
                    let ((sender, receiver), work) = (std::sync::mpsc::channel(), &work);
                    scope.spawn_fifo(move |_| drop(sender.send(work(item))));
                    pending.push_back(receiver);
                }
                // A worker that panics sends nothing, and the scope then panics too.
                match pending
                    .pop_front()
                    .and_then(|receiver| receiver.recv().ok())
                {
                    Some(result) => merge(result)?,
                    None => return Ok(()),
                }
            }
        });
    }
    std::iter::once(first)
        .chain(items.by_ref())
        .try_for_each(|item| merge(work(item)))
}
