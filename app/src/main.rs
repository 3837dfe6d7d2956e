//! Faultlens in the browser. The same module runs as the page, which only renders, and as its
//! worker, which parses and analyses. They share only `message`.

#[cfg(target_arch = "wasm32")]
mod message;
#[cfg(target_arch = "wasm32")]
mod page;
#[cfg(target_arch = "wasm32")]
mod worker;

fn main() {
    #[cfg(target_arch = "wasm32")]
    match web_sys::window() {
        Some(_) => page::start(),
        None => worker::start(faultlens_views::dispatch::handle_request),
    }
}
