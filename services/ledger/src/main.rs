use std::process::ExitCode;

/// An import allocates on one thread and frees on another, which the system's allocator does slowly.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// With the usual second, what a bulk import has freed adds a quarter to its memory.
const GIVE_BACK_AFTER_MILLISECONDS: std::ffi::c_long = 50;

fn main() -> ExitCode {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, GIVE_BACK_AFTER_MILLISECONDS);
    hourbook::cli::main()
}
