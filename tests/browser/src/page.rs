use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use fantoccini::elements::Element;
use fantoccini::wd::WebDriverCompatibleCommand;
use fantoccini::{Client, ClientBuilder, Locator};
use hyper_util::client::legacy::connect::HttpConnector;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::driver::{Browser, Driver, build_capabilities};
use crate::{Server, get_repository_root};

/// Far above what any step takes, so that a busy machine fails no test.
const WAIT_TIMEOUT: Duration = Duration::from_secs(45);

pub(crate) fn wait_until<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let start = Instant::now();
    loop {
        match attempt() {
            None if start.elapsed() < WAIT_TIMEOUT => std::thread::sleep(Duration::from_millis(40)),
            result => return result,
        }
    }
}

/// A browser with a new profile, and one tab.
pub struct Page {
    client: Client,
    runtime: Runtime,
    downloads: TempDir,
    server: Option<Server>,
    _driver: Driver,
}

impl Page {
    pub fn new(browser: Browser) -> Self {
        let (driver, downloads) = (Driver::start(browser), tempfile::tempdir().unwrap());
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap();
        let mut builder = ClientBuilder::new(HttpConnector::new());
        builder.capabilities(build_capabilities(browser, downloads.path()));
        let client = runtime.block_on(builder.connect(&driver.url)).unwrap();
        runtime.block_on(client.set_window_size(1366, 900)).unwrap();
        Self {
            client,
            runtime,
            downloads,
            server: None,
            _driver: driver,
        }
    }

    /// The app in dist/, served to Chromium, at a route such as `#/rank?open=example-calendar`.
    pub fn open_app(route: &str) -> Self {
        let dist = get_repository_root().join("dist");
        assert!(
            dist.join("index.html").exists(),
            "run scripts/build-app first"
        );
        let (mut page, server) = (Self::new(Browser::Chromium), Server::start(&dist));
        page.navigate(&format!("{}{route}", server.url()));
        page.server = Some(server);
        page
    }

    pub fn navigate(&self, url: &str) {
        self.runtime.block_on(self.client.goto(url)).unwrap();
    }

    /// Opens a file as a double click does.
    pub fn open_file(&self, path: &Path) {
        self.navigate(&format!("file://{}", path.display()));
    }

    /// Opens `url` in a new tab, runs `steps` there, and closes it. The first tab stays as it was.
    pub fn with_second_tab(&self, url: &str, steps: impl FnOnce()) {
        let first = self.runtime.block_on(self.client.window()).unwrap();
        let second = self.runtime.block_on(self.client.new_window(true)).unwrap();
        let switch_to = |tab| {
            self.runtime
                .block_on(self.client.switch_to_window(tab))
                .unwrap()
        };
        switch_to(second.handle);
        self.navigate(url);
        steps();
        self.runtime.block_on(self.client.close_window()).unwrap();
        switch_to(first);
    }

    pub fn reload(&self) {
        self.runtime.block_on(self.client.refresh()).unwrap();
    }

    pub fn back(&self) {
        self.runtime.block_on(self.client.back()).unwrap();
    }

    /// The URL's fragment, including `#`.
    pub fn get_route(&self) -> String {
        self.run_script("return location.hash", &[])
            .as_str()
            .unwrap()
            .into()
    }

    /// Runs the body of an async function, whose arguments are in `arguments`.
    pub fn run_script(&self, body: &str, arguments: &[Value]) -> Value {
        let script = format!("return (async () => {{ {body} }})()");
        self.runtime
            .block_on(self.client.execute(&script, arguments.to_vec()))
            .unwrap()
    }

    fn wait_for<T>(&self, description: impl Debug, attempt: impl FnMut() -> Option<T>) -> T {
        wait_until(attempt).unwrap_or_else(|| {
            self.panic_with_page_text(format!("timed out waiting for {description:?}"))
        })
    }

    fn panic_with_page_text(&self, message: String) -> ! {
        let text = self.run_script("return document.body.innerText.slice(0, 3000)", &[]);
        panic!(
            "{message}\nat {}, the page text is:\n{}",
            self.get_route(),
            text.as_str().unwrap_or("")
        )
    }

    /// Applies `action` to the first element for which it succeeds. It retries, since responses
    /// replace elements.
    fn act_on_first<T, E>(&self, locator: Locator, action: impl AsyncFn(Element) -> Result<T, E>) {
        self.wait_for(locator, || {
            let elements = self.runtime.block_on(self.client.find_all(locator)).ok()?;
            elements
                .into_iter()
                .find_map(|element| self.runtime.block_on(action(element)).ok())
        });
    }

    pub fn click(&self, selector: &str) {
        self.act_on_first(Locator::Css(selector), async |element| {
            element.click().await
        });
    }

    /// Clicks the button, link or label that has this text.
    pub fn click_text(&self, text: &str) {
        let kinds = "self::button or self::a or self::summary or self::label or self::strong";
        let path =
            format!("//*[{kinds}][normalize-space() = \"{text}\" or @aria-label = \"{text}\"]");
        self.act_on_first(Locator::XPath(&path), async |element| element.click().await);
    }

    /// Sends `keys`. See `fantoccini::key` for non-printing keys.
    pub fn type_into(&self, selector: &str, keys: &str) {
        self.act_on_first(Locator::Css(selector), async |element| {
            element.send_keys(keys).await
        });
    }

    pub fn select_option(&self, selector: &str, value: &str) {
        self.act_on_first(Locator::Css(selector), async |element| {
            element.select_by_value(value).await
        });
    }

    /// Gives files to the "Open" menu's picker.
    pub fn upload_files(&self, files: &[PathBuf]) {
        let paths: Vec<_> = files
            .iter()
            .map(|path| path.display().to_string())
            .collect();
        self.type_into(
            ".masthead input[type=file]:not([webkitdirectory])",
            &paths.join("\n"),
        );
    }

    /// Drops files or directories from the disk onto the page. Chromium only.
    pub fn drop_files(&self, paths: &[&Path]) {
        self.expect_count(".shell", 1);
        let data = json!({ "items": [], "files": paths, "dragOperationsMask": 1 });
        for step in ["dragEnter", "dragOver", "drop"] {
            self.send_devtools_command(
                "Input.dispatchDragEvent",
                json!({ "type": step, "x": 300, "y": 300, "data": data }),
            );
        }
    }

    /// The text of each element that matches, now.
    pub fn get_texts(&self, selector: &str) -> Vec<String> {
        let script =
            "return [...document.querySelectorAll(arguments[0])].map(it => it.textContent.trim())";
        serde_json::from_value(self.run_script(script, &[selector.into()])).unwrap()
    }

    /// Waits until the texts of the matching elements satisfy a condition.
    pub fn expect(&self, selector: &str, predicate: impl Fn(&[String]) -> bool) {
        if wait_until(|| predicate(&self.get_texts(selector)).then_some(())).is_none() {
            self.panic_with_page_text(format!(
                "`{selector}` timed out with texts {:?}",
                self.get_texts(selector)
            ));
        }
    }

    /// Waits until the first matching elements have exactly these texts.
    pub fn expect_first(&self, selector: &str, texts: &[impl AsRef<str>]) {
        let expected: Vec<_> = texts.iter().map(|text| text.as_ref().to_owned()).collect();
        self.expect(selector, |actual| actual.starts_with(&expected));
    }

    /// Waits until some matching element contains this text.
    pub fn expect_text(&self, selector: &str, text: &str) {
        self.expect(selector, |actual| {
            actual.iter().any(|actual| actual.contains(text))
        });
    }

    pub fn expect_count(&self, selector: &str, count: usize) {
        self.expect(selector, |actual| actual.len() == count);
    }

    /// Waits until the worker and the storage have been idle for four polls in a row.
    pub fn wait_until_idle(&self) {
        let script = "for (let look = 0; look < 4; look++) {
                await new Promise(done => setTimeout(done, 40));
                if (!document.querySelector('.activity:not([data-busy])')) return false;
            }
            return true";
        self.wait_for("the worker", || {
            (self.run_script(script, &[]) == true).then_some(())
        });
    }

    /// Waits for a download whose name ends with `extension`. Delete it before saving another of
    /// that name.
    pub fn wait_for_download(&self, extension: &str) -> PathBuf {
        self.wait_for(extension, || {
            let mut paths = std::fs::read_dir(self.downloads.path())
                .ok()?
                .flatten()
                .map(|entry| entry.path());
            // Firefox first makes an empty file of the name.
            paths.find(|path| {
                path.to_string_lossy().ends_with(extension)
                    && path.metadata().is_ok_and(|metadata| metadata.len() > 0)
            })
        })
    }

    /// Sets the size of the viewport, and the system's theme. Chromium only.
    pub fn emulate_device(&self, width: u32, height: u32, is_dark: bool) {
        let size =
            json!({ "width": width, "height": height, "deviceScaleFactor": 1, "mobile": false });
        self.send_devtools_command("Emulation.setDeviceMetricsOverride", size);
        let theme = json!([{ "name": "prefers-color-scheme", "value": if is_dark { "dark" } else { "light" } }]);
        self.send_devtools_command("Emulation.setEmulatedMedia", json!({ "features": theme }));
    }

    /// Checks the current view in both themes, at laptop and phone width: axe-core finds no serious
    /// violation, and the page does not scroll horizontally. If `$SCREENSHOTS` names a directory,
    /// saves the four screenshots there.
    pub fn check_accessibility(&self, name: &str) {
        let axe = std::env::var("AXE_CORE").expect("scripts/test sets AXE_CORE");
        let axe = std::fs::read_to_string(axe).unwrap();
        if self.run_script("return 'axe' in window", &[]) == false {
            self.send_devtools_command("Runtime.evaluate", json!({ "expression": axe }));
        }
        let script = "const { violations } = await axe.run({ resultTypes: ['violations'], preload: false });
            const found = violations.filter(it => ['serious', 'critical'].includes(it.impact))
                .map(it => `${it.id}: ${it.nodes[0].html} ${it.nodes[0].failureSummary}`);
            return document.documentElement.scrollWidth > innerWidth ? [...found, 'too wide'] : found";
        let mut violations = Vec::new();
        for (device, width, height) in [("phone", 390, 780), ("laptop", 1366, 768)] {
            for theme in ["dark", "light"] {
                self.emulate_device(width, height, theme == "dark");
                self.wait_until_idle();
                if let Some(directory) = std::env::var_os("SCREENSHOTS") {
                    self.save_screenshot(
                        &Path::new(&directory).join(format!("{name}-{device}-{theme}.png")),
                    );
                }
                let actual = self.run_script(script, &[]);
                violations.extend(
                    actual
                        .as_array()
                        .unwrap()
                        .iter()
                        .map(|violation| format!("{device}, {theme}: {violation}")),
                );
            }
        }
        assert!(violations.is_empty(), "{name}: {violations:#?}");
    }

    pub fn save_screenshot(&self, path: &Path) {
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(
            path,
            self.runtime.block_on(self.client.screenshot()).unwrap(),
        )
        .unwrap();
    }

    /// Sends a command of the Chrome DevTools Protocol.
    pub fn send_devtools_command(&self, method: &str, parameters: Value) -> Value {
        let command = DevToolsCommand(json!({ "cmd": method, "params": parameters }));
        self.runtime
            .block_on(self.client.issue_cmd(command))
            .unwrap()
    }
}

impl Drop for Page {
    fn drop(&mut self) {
        let _ = self.runtime.block_on(self.client.clone().close());
    }
}

#[derive(Debug)]
struct DevToolsCommand(Value);

impl WebDriverCompatibleCommand for DevToolsCommand {
    fn endpoint(
        &self,
        base: &url::Url,
        session: Option<&str>,
    ) -> Result<url::Url, url::ParseError> {
        base.join(&format!(
            "session/{}/goog/cdp/execute",
            session.unwrap_or_default()
        ))
    }

    fn method_and_body(&self, _: &url::Url) -> (http::Method, Option<String>) {
        (http::Method::POST, Some(self.0.to_string()))
    }
}
