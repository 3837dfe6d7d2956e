//! Starts a browser through its WebDriver.

use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use serde_json::{Map, Value, json};

#[derive(Clone, Copy)]
pub enum Browser {
    Chromium,
    Firefox,
}

pub(crate) struct Driver {
    process: Child,
    pub(crate) url: String,
}

impl Driver {
    /// The driver chooses its own port and prints it. A port chosen in advance could be taken by
    /// another test.
    pub(crate) fn start(browser: Browser) -> Self {
        let (program, options, port_prefix) = match browser {
            Browser::Chromium => ("chromedriver", &[][..], "started successfully on port "),
            Browser::Firefox => (
                "geckodriver",
                &["--websocket-port=0"][..],
                "Listening on 127.0.0.1:",
            ),
        };
        let log = tempfile::NamedTempFile::new().unwrap();
        let process = Command::new(program)
            .arg("--port=0")
            .args(options)
            .stdout(log.reopen().unwrap())
            .stderr(Stdio::null())
            .spawn();
        let mut driver = Self {
            process: process.expect("no WebDriver on PATH; scripts/test installs it"),
            url: String::new(),
        };
        let port = crate::page::wait_until(|| {
            let text = std::fs::read_to_string(&log).ok()?;
            let (port, _) = text.split_once(port_prefix)?.1.split_once('\n')?;
            port.trim_end_matches('.').parse::<u16>().ok()
        });
        let port = port.expect("the WebDriver did not start");
        driver.url = format!("http://127.0.0.1:{port}");
        driver
    }
}

impl Drop for Driver {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub(crate) fn build_capabilities(browser: Browser, downloads: &Path) -> Map<String, Value> {
    let (key, options) = match browser {
        Browser::Chromium => {
            let mut arguments = vec![
                "--headless",
                "--disable-gpu",
                "--disable-quic",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
            ];
            // Chromium's sandbox does not start as root. The owner of the new `downloads` directory
            // is the current user.
            if downloads.metadata().unwrap().uid() == 0 {
                arguments.push("--no-sandbox");
            }
            let preferences = json!({
                "download.default_directory": downloads,
                "profile.default_content_setting_values.automatic_downloads": 1,
            });
            (
                "goog:chromeOptions",
                json!({ "args": arguments, "prefs": preferences }),
            )
        }
        Browser::Firefox => {
            let preferences =
                json!({ "browser.download.folderList": 2, "browser.download.dir": downloads });
            (
                "moz:firefoxOptions",
                json!({ "args": ["-headless"], "prefs": preferences }),
            )
        }
    };
    // On a busy machine, axe-core exceeds the default script timeout of 30 s.
    let timeouts = json!({ "script": 300_000 });
    Map::from_iter([(key.into(), options), ("timeouts".into(), timeouts)])
}
