fn main() -> std::process::ExitCode {
    affine_ls::cli::run()
}
