//! A worker's warm JVMs, one for each module, and the protocol of their launcher (Launcher.java).
//!
//! A message is one line of tab-separated fields. A request holds a command, `new` or `warm` to select
//! the classes, the timeout and the warm-up time in milliseconds, and then a framework, a class and a
//! key for each test. A response is a series of `listed KEY NAME`, `started KEY NAME`,
//! `STATUS EXIT_REASON MESSAGE FRAME...` and `finished`, and then `end STATE`.

use std::collections::HashMap;
use std::fs;
use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use faultlens_adapter::run::TestStatus;
use faultlens_adapter::test_sandbox::{Cleanup, LIMIT_EXIT_REASON};
use faultlens_adapter::workspace::Workspace;
use faultlens_sandbox::{Invocation, Sandbox};

use super::module::Module;
use super::{jdk, tool_options};

/// The JVMs share one worker's memory quota.
const MAX_JVMS: usize = 4;
const START_TIMEOUT: Duration = Duration::from_secs(120);
/// Extra time for a JVM's first request, which loads the test framework and libraries.
const WARM_UP_TIME: Duration = Duration::from_secs(10);
/// The launcher enforces the timeout, and extends it on a loaded machine. If the launcher itself
/// hangs, the request ends after this multiple of the timeout.
const HARD_TIMEOUT_FACTOR: u32 = 8;
/// The launcher gets the socket as descriptor 3, where no test's output can reach it.
const REDIRECTION_SCRIPT: &str = r#"exec "$0" "$@" 3<&0 </dev/null >&2"#;

/// Identifies a test to the launcher.
#[derive(Clone, Copy)]
pub struct TestSelector<'a> {
    pub framework: &'static str,
    pub class: &'a str,
    /// Empty for the listing of the class's tests.
    pub key: &'a str,
}

#[derive(Clone, Copy)]
pub struct LauncherRequest<'a> {
    /// `list` the class's tests, or `run` tests. `trace` also reports messages and frames, and
    /// `survey` reports each test's start at once, in case the JVM dies.
    pub command: &'a str,
    pub module: usize,
    pub test: TestSelector<'a>,
    /// Tests to run first, with the same classes. Only those of `test`'s class are reported.
    pub preceding_tests: &'a [TestSelector<'a>],
    /// Whether to load the project's classes with a new class loader, instead of resetting the warm
    /// ones.
    pub reload_classes: bool,
    pub timeout: Duration,
}

/// The result of a test, or of the set-up or tear-down outside any test.
#[derive(Clone, Debug)]
pub struct ReportedResult {
    pub status: TestStatus,
    pub exit_reason: String,
    /// The exception's message. Empty unless the command is `trace`.
    pub message: String,
    pub frames: Vec<String>,
}

pub struct ReportedTest {
    pub key: String,
    pub name: String,
    pub result: Option<ReportedResult>,
}

#[derive(Default)]
pub struct LauncherResponse {
    /// The tests that were listed or started.
    pub tests: Vec<ReportedTest>,
    /// A failure or a skip outside any test.
    pub container_result: Option<ReportedResult>,
    /// The test used static state that a warm JVM cannot reset.
    pub uses_stale_state: bool,
    pub duration: Duration,
    is_in_test: bool,
}

struct Jvm {
    socket: BufReader<UnixStream>,
    /// Whether it has completed a request that ran a test.
    is_warm: bool,
}

/// The JVMs that run in one sandbox.
pub struct JvmPool<'a> {
    commands: &'a [Invocation],
    /// By module index.
    running: HashMap<usize, Jvm>,
}

/// A [`JvmPool`] with its own sandbox, for requests that need no trace.
pub struct JvmClient<'a> {
    pool: JvmPool<'a>,
    sandbox: Sandbox,
}

/// The command that starts the JVM of `module`. `get_reload_directory` maps a class directory to
/// the one from which a new class loader reads its classes.
pub fn create_jvm_command(
    workspace: &Workspace,
    module: &Module,
    get_reload_directory: impl Fn(&Path) -> PathBuf,
) -> Invocation {
    let heap_option = format!("-Xmx{}m", workspace.config.limits.memory_mb / 2);
    let mut arguments = vec![
        "-c".to_owned(),
        REDIRECTION_SCRIPT.to_owned(),
        "env".to_owned(),
    ];
    arguments.extend(module.excluded_env.iter().map(|name| format!("-u{name}")));
    arguments.extend([jdk::get_tool_command(workspace, "java"), heap_option]);
    arguments.extend(
        jdk::SHORT_LIVED_JVM_OPTIONS
            .iter()
            .chain(&[
                "-ea",
                "-XX:-OmitStackTraceInFastThrow",
                "-XX:-DontCompileHugeMethods",
            ])
            .map(|&option| option.to_owned()),
    );
    // A JVM with two garbage collectors refuses to start.
    let environment_options = tool_options::read_environment_options(workspace);
    if !(module.jvm_options.iter().map(String::as_str))
        .chain(environment_options.split_whitespace())
        .any(|option| option.starts_with("-XX:+Use") && option.ends_with("GC"))
    {
        arguments.push("-XX:+UseSerialGC".to_owned());
    }
    arguments.extend(module.jvm_options.iter().cloned());
    let class_path = jdk::format_class_path(
        module
            .test_class_path
            .iter()
            .chain([&jdk::get_runtime_directory(workspace)]),
    );
    arguments.extend([
        "-cp".to_owned(),
        class_path,
        "faultlens.Launcher".to_owned(),
    ]);
    let directories = module
        .list_project_class_directories(workspace)
        .flat_map(|directory| [get_reload_directory(directory), directory.clone()]);
    arguments.extend(directories.map(|directory| directory.to_string_lossy().into_owned()));
    Invocation {
        env: module.env.clone(),
        ..Invocation::new("/bin/sh", arguments).with_directory(&module.directory)
    }
}

impl<'a> JvmClient<'a> {
    pub fn new(commands: &'a [Invocation], sandbox: Sandbox) -> Self {
        Self {
            pool: JvmPool::new(commands),
            sandbox,
        }
    }

    /// Runs `request`, and then resets the sandbox.
    pub fn run_request(&mut self, request: &LauncherRequest) -> Result<LauncherResponse> {
        let (mut response, cleanup) = self.pool.send_request(&mut self.sandbox, request)?;
        if cleanup.apply(&mut self.sandbox)? {
            response.set_over_quota();
        }
        Ok(response)
    }
}

impl<'a> JvmPool<'a> {
    /// `commands` start the JVM of each module.
    pub fn new(commands: &'a [Invocation]) -> Self {
        Self {
            commands,
            running: HashMap::new(),
        }
    }

    /// Runs `request`. Its writes persist until the caller applies the returned cleanup.
    pub fn send_request(
        &mut self,
        sandbox: &mut Sandbox,
        request: &LauncherRequest,
    ) -> Result<(LauncherResponse, Cleanup)> {
        if !sandbox.has_servers() {
            self.running.clear();
        }
        let mut jvm = match self.running.remove(&request.module) {
            Some(jvm) => jvm,
            None => self.start_jvm(sandbox, request.module)?,
        };
        let warm_up_time = if jvm.is_warm {
            Duration::ZERO
        } else {
            WARM_UP_TIME
        };
        let classes = if request.reload_classes {
            "new"
        } else {
            "warm"
        };
        let [timeout_millis, warm_up_millis] =
            [request.timeout, warm_up_time].map(|duration| duration.as_millis().to_string());
        let tests = request.preceding_tests.iter().chain([&request.test]);
        let fields: Vec<String> = [request.command, classes, &timeout_millis, &warm_up_millis]
            .into_iter()
            .chain(tests.flat_map(|test| [test.framework, test.class, test.key]))
            .map(escape_field)
            .collect();
        let (start, mut response) = (Instant::now(), LauncherResponse::default());
        jvm.socket
            .get_mut()
            .write_all((fields.join("\t") + "\n").as_bytes())
            .ok();
        let is_reusable = jvm.read_response(
            (request.timeout + warm_up_time) * HARD_TIMEOUT_FACTOR,
            &mut response,
        );
        response.duration = start.elapsed();
        jvm.is_warm |= request.command != "list";
        if !is_reusable {
            return Ok((response, Cleanup::KillServers));
        }
        self.running.insert(request.module, jvm);
        Ok((response, Cleanup::Reset))
    }

    fn start_jvm(&mut self, sandbox: &mut Sandbox, module: usize) -> Result<Jvm> {
        if self.running.len() >= MAX_JVMS {
            self.running.clear();
            sandbox.kill_servers()?;
        }
        let (log_path, sandbox_log_path) = sandbox.get_exchange_paths("jvm.log");
        let socket = sandbox.spawn_server(&Invocation {
            stderr: Some(sandbox_log_path),
            ..self.commands[module].clone()
        })?;
        let mut jvm = Jvm {
            socket: BufReader::new(socket),
            is_warm: false,
        };
        if !jvm.read_response(START_TIMEOUT, &mut LauncherResponse::default()) {
            bail!(
                "the tests' JVM does not start:\n{}",
                String::from_utf8_lossy(&fs::read(log_path)?).trim_end()
            );
        }
        Ok(jvm)
    }
}

impl Jvm {
    /// Reads one response. Returns whether the JVM can serve another request.
    fn read_response(&mut self, timeout: Duration, response: &mut LauncherResponse) -> bool {
        self.socket.get_ref().set_read_timeout(Some(timeout)).ok();
        loop {
            let mut line = String::new();
            let read_result = self.socket.read_line(&mut line);
            let Some(line) = line.strip_suffix('\n') else {
                let has_timed_out =
                    read_result.is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
                response.add_result(if has_timed_out {
                    ReportedResult::new(TestStatus::LimitExceeded, LIMIT_EXIT_REASON)
                } else {
                    ReportedResult::new(TestStatus::Crash, "exit")
                });
                return false;
            };
            let mut fields = line.split('\t').map(unescape_field);
            let mut next_field = || fields.next().unwrap_or_default();
            let (keyword, first_argument) = (next_field(), next_field());
            let status = match keyword.as_str() {
                "end" => {
                    response.uses_stale_state = first_argument == "stale";
                    return first_argument != "unusable";
                }
                "listed" | "started" | "finished" => {
                    response.is_in_test = keyword == "started";
                    response
                        .tests
                        .extend((keyword != "finished").then(|| ReportedTest {
                            key: first_argument,
                            name: next_field(),
                            result: None,
                        }));
                    continue;
                }
                "skip" => TestStatus::Skip,
                "fail" => TestStatus::Fail,
                "limit" => TestStatus::LimitExceeded,
                _ => TestStatus::Crash,
            };
            response.add_result(ReportedResult {
                status,
                exit_reason: first_argument,
                message: next_field(),
                frames: fields.collect(),
            });
        }
    }
}

impl ReportedResult {
    fn new(status: TestStatus, exit_reason: &str) -> Self {
        Self {
            status,
            exit_reason: exit_reason.to_owned(),
            message: String::new(),
            frames: Vec::new(),
        }
    }
}

impl LauncherResponse {
    /// Replaces the reported results by an exceeded limit.
    pub fn set_over_quota(&mut self) {
        self.tests.clear();
        self.container_result = Some(ReportedResult::new(
            TestStatus::LimitExceeded,
            LIMIT_EXIT_REASON,
        ));
    }

    /// Keeps only the first failure, since later ones come from the tear-down after it.
    fn add_result(&mut self, result: ReportedResult) {
        let slot = self
            .tests
            .last_mut()
            .filter(|_| self.is_in_test)
            .map_or(&mut self.container_result, |test| &mut test.result);
        if slot
            .as_ref()
            .is_none_or(|earlier| earlier.status == TestStatus::Skip)
        {
            *slot = Some(result);
        }
    }

    /// The result of `test`, or with `None`, of a test that never started.
    pub fn get_result(&self, test: Option<&ReportedTest>) -> ReportedResult {
        let test_result = test.and_then(|test| test.result.as_ref());
        let container_result = self.container_result.as_ref().filter(|container_result| {
            test.is_none() || container_result.status != TestStatus::Skip
        });
        test_result
            .or(container_result)
            .cloned()
            .unwrap_or_else(|| match test {
                Some(_) => ReportedResult::new(TestStatus::Pass, "pass"),
                None => ReportedResult::new(TestStatus::NotRun, "not run"),
            })
    }
}

fn escape_field(field: &str) -> String {
    field
        .replace('\\', "\\\\")
        .replace('\t', "\\t")
        .replace('\n', "\\n")
        .replace('\r', "\\r")
}

pub fn unescape_field(field: &str) -> String {
    let unescape_part = |part: &str| {
        part.replace("\\t", "\t")
            .replace("\\n", "\n")
            .replace("\\r", "\r")
    };
    if field.contains('\\') {
        field
            .split("\\\\")
            .map(unescape_part)
            .collect::<Vec<_>>()
            .join("\\")
    } else {
        field.to_owned()
    }
}
