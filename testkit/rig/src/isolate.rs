//! Runs part of a test in a process of its own.
//!
//! The child is the test binary, told to run only the current test. When that reaches the closure,
//! it runs it and exits. A test may start several children: in a later one, the earlier calls
//! return the outputs that the parent got, so the test takes the same path to the closure.

use crate::{Driver, DriverEnv, Output, report, skip};
use std::cell::RefCell;
use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs};

/// Which of the test's closures the child is to run, counted from 0.
const TARGET: &str = "RIG_CHILD";
const FOLDER: &str = "RIG_CHILD_FOLDER";
/// The emulator, such as `qemu-aarch64`, that starts the test binary on another architecture.
const RUNNER: &str = "RIG_RUNNER";
/// Parts the test harness's output from the closure's, and proves that the closure was reached.
const BEGIN: &str = "rig: the child begins\n";

thread_local! {
    static EARLIER: RefCell<Vec<Option<Output>>> = const { RefCell::new(Vec::new()) };
}

/// Whether this process is on its way to a closure, and so passes the code after the earlier ones.
pub fn is_a_child() -> bool {
    env::var_os(TARGET).is_some()
}

/// [`Child::run`] with the default options.
#[track_caller]
pub fn isolated(body: impl FnOnce()) -> Option<Output> {
    child().run(body)
}

/// [`isolated`], with [`Child::cupti`].
#[track_caller]
pub fn with_cupti(body: impl FnOnce()) -> Option<Output> {
    child().cupti().run(body)
}

/// Begins the options for a child. By default it gets [`Driver::Virtual`] and two minutes.
pub fn child() -> Child {
    Child {
        driver: Driver::default(),
        cupti: false,
        vars: Vec::new(),
        deadline: Duration::from_secs(120),
        needs_simulator: None,
        allow_violations: false,
        allow_failure: false,
    }
}

#[must_use = "a child does nothing until `run`"]
pub struct Child {
    driver: Driver,
    cupti: bool,
    vars: Vec<(OsString, OsString)>,
    deadline: Duration,
    needs_simulator: Option<&'static str>,
    allow_violations: bool,
    allow_failure: bool,
}

impl Child {
    pub fn driver(mut self, driver: Driver) -> Self {
        self.driver = driver;
        self
    }

    /// See [`DriverEnv::with_cupti`].
    pub fn cupti(mut self) -> Self {
        self.cupti = true;
        self
    }

    /// Sets a variable. No `DEVSPAN*` variable is inherited.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.vars.push((name.into(), value.into()));
        self
    }

    /// How long the child may take before it is killed.
    pub fn deadline(mut self, deadline: Duration) -> Self {
        self.deadline = deadline;
        self
    }

    /// Skips the child on a real GPU. `power` says what it needs, such as "error injection".
    pub fn needs_simulator(mut self, power: &'static str) -> Self {
        self.needs_simulator = Some(power);
        self
    }

    /// Leaves [`Output::violations`] to the test.
    pub fn allow_violations(mut self) -> Self {
        self.allow_violations = true;
        self
    }

    /// Leaves [`Output::status`] to the test.
    pub fn allow_failure(mut self) -> Self {
        self.allow_failure = true;
        self
    }

    /// Runs `body` in a child, which then exits normally, exit handlers included. Returns `None`
    /// if it was skipped. Call it on the test's own thread. The code before it runs in both
    /// processes, so pass values that differ between runs with [`Child::env`].
    #[track_caller]
    pub fn run(self, body: impl FnOnce()) -> Option<Output> {
        let index = EARLIER.with_borrow(Vec::len).to_string();
        let output = match (env::var(TARGET), self.needs_simulator) {
            (Ok(target), _) if target == index => {
                print!("{BEGIN}");
                body();
                std::process::exit(0);
            }
            (Ok(_), _) => Output::load(&Path::new(&env::var_os(FOLDER)?).join(index)),
            (Err(_), Some(power)) if self.driver.is_hardware() => {
                skip(format_args!("needs the simulator for {power}"));
                None
            }
            (Err(_), _) if !cfg!(target_os = "linux") => {
                skip("the simulated driver needs Linux");
                None
            }
            (Err(_), _) => Some(self.supervise(&index)),
        };
        EARLIER.with_borrow_mut(|earlier| earlier.push(output.clone()));
        output
    }

    #[track_caller]
    fn supervise(&self, index: &str) -> Output {
        let driver = DriverEnv::new(self.driver);
        let driver = if self.cupti { driver.with_cupti() } else { driver };
        let folder = driver.folder();
        EARLIER.with_borrow(|earlier| {
            for (index, output) in earlier.iter().enumerate() {
                if let Some(output) = output {
                    output.save(&folder.join(index.to_string()));
                }
            }
        });
        // Files, unlike pipes, neither fill up nor stay open in a child's own children.
        let (stdout, stderr) = (folder.join("stdout"), folder.join("stderr"));
        let mut process = self
            .command(&driver)
            .env(TARGET, index)
            .env(FOLDER, folder)
            .stdin(Stdio::null())
            .stdout(fs::File::create(&stdout).unwrap())
            .stderr(fs::File::create(&stderr).unwrap())
            .spawn()
            .unwrap();
        let in_time = wait_until(&mut process, Instant::now() + self.deadline).is_some();
        if !in_time {
            let _ = process.kill();
        }
        let mut output = Output::from(std::process::Output {
            status: process.wait().unwrap(),
            stdout: fs::read(stdout).unwrap(),
            stderr: fs::read(stderr).unwrap(),
        });
        output.check(in_time, &format!("was killed after {:?}", self.deadline));
        let began = output.stdout.find(BEGIN);
        output.check(began.is_some(), "never reached its closure");
        output.stdout.drain(..began.unwrap() + BEGIN.len());

        for line in output.stderr.lines().filter(|line| line.starts_with("SKIPPED: ")) {
            report(line);
        }
        output.check(self.allow_failure || output.status.success(), "failed");
        let legal = self.allow_violations || output.violations().is_empty();
        output.check(legal, "made illegal driver calls");
        output
    }

    fn command(&self, driver: &DriverEnv) -> Command {
        let thread = std::thread::current();
        let test = thread.name().expect("not on a test's own thread");
        let runner = env::var_os(RUNNER).filter(|runner| !runner.is_empty());
        let mut words = runner.into_iter().chain([env::current_exe().unwrap().into()]);
        let mut command = Command::new(words.next().unwrap());
        command.args(words);
        command.args([test, "--exact", "--nocapture", "--include-ignored"]);
        for (name, _) in env::vars_os() {
            if name.as_encoded_bytes().starts_with(b"DEVSPAN") {
                command.env_remove(name);
            }
        }
        driver.apply(&mut command).envs(self.vars.iter().cloned());
        command
    }
}

fn wait_until(process: &mut std::process::Child, deadline: Instant) -> Option<ExitStatus> {
    loop {
        let status = process.try_wait().unwrap();
        if status.is_some() || Instant::now() >= deadline {
            return status;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
}
