//! The environment that gives another process a simulated, broken, missing or real CUDA driver.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};
use tempfile::TempDir;

/// Set for a process whose `libcuda` is the simulator.
pub(crate) const SIMULATED: &str = "RIG_SIMULATED";
pub(crate) const CLOCK: &str = "SIMCUDA_CLOCK";
/// Set to the simulated CUPTI's path, for a process that is to use it.
pub(crate) const SIMULATED_CUPTI: &str = "RIG_SIMULATED_CUPTI";
const CUPTI: &str = "DEVSPAN_CUPTI";
const STUB: &str = "SIMCUDA_STUB";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Driver {
    /// The simulator, on a clock that only calls, waits and [`host_sleep`](crate::host_sleep) move.
    #[default]
    Virtual,
    /// The simulator, on the monotonic clock.
    RealClock,
    /// No driver can be loaded, even if the machine has one.
    None,
    /// Every call returns 34, as with the toolkit's stub library.
    Stub,
    /// [`Driver::Virtual`] without this symbol, such as `cuEventElapsedTime_v2`.
    Without(&'static str),
}

impl Driver {
    /// Whether the machine's own driver takes this one's place. The broken ones are never replaced.
    pub(crate) fn is_hardware(self) -> bool {
        matches!(self, Self::Virtual | Self::RealClock) && on_hardware()
    }
}

/// Whether this process, or a child with a working driver, uses a real GPU.
pub fn on_hardware() -> bool {
    match env::var("RIG_GPU").as_deref() {
        Ok("real") => true,
        Ok("" | "sim") | Err(_) => false,
        Ok(other) => panic!("RIG_GPU is {other:?}; it can be \"real\" or \"sim\""),
    }
}

/// The environment that gives a program a [`Driver`]. It must outlive the program.
pub struct DriverEnv {
    driver: Driver,
    folder: TempDir,
    vars: Vec<(&'static str, OsString)>,
}

impl DriverEnv {
    pub fn new(driver: Driver) -> Self {
        let folder = tempfile::Builder::new().prefix("rig-").tempdir().unwrap();
        let mut vars = Vec::new();
        if !driver.is_hardware() {
            install(driver, folder.path());
            let inherited = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
            let inherited = env::split_paths(&inherited).filter(|p| !p.as_os_str().is_empty());
            let search = std::iter::once(folder.path().to_owned()).chain(inherited);
            vars.push(("LD_LIBRARY_PATH", env::join_paths(search).unwrap()));
            vars.push(("RIG_GPU", "sim".into()));
            let settings: &[_] = match driver {
                Driver::None => &[],
                Driver::Stub => &[(SIMULATED, "1"), (STUB, "1")],
                Driver::RealClock => &[(SIMULATED, "1"), (CLOCK, "real")],
                Driver::Virtual | Driver::Without(_) => &[(SIMULATED, "1"), (CLOCK, "virtual")],
            };
            vars.extend(settings.iter().map(|&(name, value)| (name, value.into())));
        }
        Self { driver, folder, vars }
    }

    /// Points `DEVSPAN_CUPTI` at the simulated CUPTI. On a real GPU it stays as this process has it.
    pub fn with_cupti(mut self) -> Self {
        if self.driver.is_hardware() {
            self.vars.extend(env::var_os(CUPTI).map(|path| (CUPTI, path)));
        } else {
            let path = simulator().with_file_name("libsimcupti.so");
            assert!(path.exists(), "no simulated CUPTI at {path:?}");
            self.vars.extend([CUPTI, SIMULATED_CUPTI].map(|name| (name, path.clone().into())));
        }
        self
    }

    pub fn apply<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        for name in [SIMULATED, SIMULATED_CUPTI, CLOCK, STUB] {
            command.env_remove(name);
        }
        command.envs(self.vars.iter().cloned())
    }

    /// The temporary folder that holds `libcuda.so` and `libcuda.so.1`.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }
}

fn install(driver: Driver, folder: &Path) {
    let library = folder.join("libcuda.so.1");
    match driver {
        // The loader gives up at a file that is no library, so this hides a real driver too.
        Driver::None => fs::write(&library, ""),
        Driver::Without(symbol) => fs::write(&library, without_symbol(symbol)),
        _ => std::os::unix::fs::symlink(simulator(), &library),
    }
    .unwrap();
    std::os::unix::fs::symlink(library, folder.join("libcuda.so")).unwrap();
}

fn without_symbol(symbol: &str) -> Vec<u8> {
    let mut image = fs::read(simulator()).unwrap();
    let name = format!("\0{symbol}\0");
    // The loader's table of names comes first in the file.
    let at = image.windows(name.len()).position(|w| w == name.as_bytes());
    image[1 + at.unwrap_or_else(|| panic!("the simulator has no {symbol}"))] = b'X';
    image
}

fn simulator() -> PathBuf {
    let candidates = match env::var_os("RIG_SIM_LIBRARY") {
        Some(path) => vec![PathBuf::from(path)],
        None => {
            let exe = env::current_exe().unwrap();
            let beside = ["libsimcuda.so", "../deps/libsimcuda.so"];
            beside.map(|name| exe.with_file_name(name)).into()
        }
    };
    let found = candidates.iter().find_map(|path| path.canonicalize().ok());
    found.unwrap_or_else(|| panic!("no simulator at {candidates:?}; set RIG_SIM_LIBRARY"))
}
