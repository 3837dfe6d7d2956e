use std::path::Path;
use std::sync::{Arc, Mutex};

use tiny_http::{Header, Response};

/// Serves a directory on the loopback interface under a sub-path, as many hosts do.
pub struct Server {
    server: Arc<tiny_http::Server>,
    requests: Arc<Mutex<Vec<String>>>,
}

const SUB_PATH: &str = "/some/where/";

impl Server {
    pub fn start(directory: &Path) -> Self {
        let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let requests = Arc::<Mutex<Vec<_>>>::default();
        let (incoming, log, directory) = (server.clone(), requests.clone(), directory.to_owned());
        std::thread::spawn(move || {
            for request in incoming.incoming_requests() {
                log.lock().unwrap().push(request.url().to_owned());
                let path = request
                    .url()
                    .strip_prefix(SUB_PATH)
                    .filter(|path| !path.contains(".."));
                let path = path
                    .map(|path| directory.join(if path.is_empty() { "index.html" } else { path }));
                let _ = match path
                    .and_then(|path| Some((std::fs::read(&path).ok()?, get_content_type(&path))))
                {
                    Some((bytes, content_type)) => {
                        request.respond(Response::from_data(bytes).with_header(content_type))
                    }
                    None => request.respond(Response::empty(404)),
                };
            }
        });
        Self { server, requests }
    }

    pub fn url(&self) -> String {
        format!("http://{}{SUB_PATH}", self.server.server_addr())
    }

    /// The paths requested so far.
    pub fn requests(&self) -> Vec<String> {
        self.requests.lock().unwrap().clone()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn get_content_type(path: &Path) -> Header {
    let content_type = match path.extension().and_then(|extension| extension.to_str()) {
        Some("html") => "text/html",
        Some("css") => "text/css",
        Some("js") => "text/javascript",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    };
    Header::from_bytes("Content-Type", content_type).unwrap()
}
