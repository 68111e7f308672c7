//! The language server. Only this layer knows the protocol's types, UTF-16 and async.

mod backend;
mod capabilities;
mod documents;
mod frames;
mod index;
mod links;
mod pool;
mod positions;
mod publish;
mod requests;
mod saved_files;
mod session;
mod snapshot;
mod symbols;
mod transport;
mod uris;
mod workspace;

use std::io;

use backend::Backend;
pub(crate) use saved_files::SavedFiles;
use tower_lsp::LspService;
pub(crate) use transport::Ending;

use crate::ide::STACK_BYTES;

/// Serves one client on standard input and output.
pub(crate) fn serve() -> io::Result<Ending> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        // For reading the workspace. Analysis runs in `pool`.
        .max_blocking_threads(1)
        .thread_stack_size(STACK_BYTES)
        .enable_time()
        .build()?;
    let (service, socket) = LspService::build(Backend::new)
        .custom_method("affine-ls/view", Backend::view)
        .custom_method("affine-ls/printAs", Backend::print_as)
        .custom_method("affine-ls/compare", Backend::compare)
        .custom_method("affine-ls/target", Backend::target)
        .custom_method("affine-ls/origin", Backend::origins)
        .custom_method("affine-ls/equalMaps", Backend::equal_maps)
        .finish();
    let ending = transport::run(&runtime, service, socket);
    runtime.shutdown_background();
    Ok(ending)
}
