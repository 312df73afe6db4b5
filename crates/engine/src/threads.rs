//! Work that is shared with another core.

/// Runs `aside` on another thread while this one runs `here`, and waits for both.
pub(crate) fn side_by_side<A: Send, H>(aside: impl FnOnce() -> A + Send, here: impl FnOnce() -> H) -> (A, H) {
    std::thread::scope(|scope| {
        let (thread, here) = (scope.spawn(aside), here());
        (thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), here)
    })
}
