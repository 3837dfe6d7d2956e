//! A second worker, which converts other tools' files into a case. Its spreadsheet and
//! text-encoding readers are large, so the page fetches it on demand.

#[cfg(target_arch = "wasm32")]
mod message;
#[cfg(target_arch = "wasm32")]
mod worker;

fn main() {
    #[cfg(target_arch = "wasm32")]
    worker::start(faultlens_views::file_import::handle_importer_request);
}
