// Analysis makes many small values, and the system's allocator takes a seventh of the time of `check`.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    affine_ls::cli::run()
}
