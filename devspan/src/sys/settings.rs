//! Every environment variable that devspan reads.
//!
//! Unset and empty mean absent. So does a bad value, after one message that says what is accepted.

use std::env;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use super::stderr;
use crate::attach;
use crate::default_stream::DefaultStream;
use crate::filter::Filter;

/// The most iterations that a flight recorder keeps.
pub const MOST_SLOWEST: usize = 1_000;

/// The intervals of windows. The longest is a year.
pub const WINDOWS: RangeInclusive<Duration> =
    Duration::from_millis(10)..=Duration::from_secs(365 * 86_400);

const SWITCH: &str = "0, off, false, 1, on or true";

pub static STARTS_ON: LazyLock<bool> =
    LazyLock::new(|| read("DEVSPAN", SWITCH, switch) != Some(false));

pub static WARMUP: LazyLock<u64> = LazyLock::new(|| {
    unless_off("DEVSPAN_WARMUP", "a number of iterations", |value| value.parse().ok()).unwrap_or(0)
});

/// Whether every span takes its CPU time.
pub static TAKES_CPU: LazyLock<bool> =
    LazyLock::new(|| read("DEVSPAN_CPU", SWITCH, switch) == Some(true));

/// What a launcher such as `torchrun` told this process.
pub struct Launcher {
    pub rank: u64,
    pub world_size: Option<u64>,
    pub job: Option<String>,
}

pub static LAUNCHER: LazyLock<Option<Launcher>> = LazyLock::new(|| {
    // A launcher inherits the variables of the one that started it, so the inner ones come first.
    // An empty name is one that the launcher does not have.
    const VARIABLES: [[&str; 3]; 8] = [
        ["RANK", "WORLD_SIZE", "TORCHELASTIC_RUN_ID"],
        ["PMI_RANK", "PMI_SIZE", "SLURM_JOB_ID"],
        ["OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE"],
        ["MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE", ""],
        ["FLUX_TASK_RANK", "FLUX_JOB_SIZE", "FLUX_JOB_ID"],
        ["PALS_RANKID", "", "PALS_APID"],
        ["PMIX_RANK", "", "PMIX_NAMESPACE"],
        ["SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_JOB_ID"],
    ];
    let number = |text: Option<String>| text?.trim().parse().ok();
    VARIABLES.iter().find_map(|names| {
        let [rank, world_size, job] = names.map(|name| env::var(name).ok());
        // `srun` speaks PMIx too, and its own variables also give the job's size.
        if names[0] == "PMIX_RANK" && job.as_ref().is_some_and(|job| job.starts_with("slurm.")) {
            return None;
        }
        Some(Launcher { rank: number(rank)?, world_size: number(world_size), job })
    })
});

/// How many calls the CUDA driver queues on a stream before it makes the host wait.
pub static CUDA_LAUNCH_SLOTS: LazyLock<u32> =
    LazyLock::new(|| match env::var("CUDA_SCALE_LAUNCH_QUEUES").as_deref() {
        Ok("0.25x") => 256,
        Ok("0.5x") => 512,
        Ok("2x") => 2_048,
        Ok("4x") => 4_096,
        _ => 1_024,
    });

/// Whether all streams of a context share one queue to the device.
pub static CUDA_HAS_ONE_CONNECTION: LazyLock<bool> = LazyLock::new(|| {
    env::var("CUDA_DEVICE_MAX_CONNECTIONS").is_ok_and(|count| count.trim().parse() == Ok(1))
});

/// Whether a tool such as Nsight has asked NVTX to load it.
pub static HAS_NVTX_TOOL: LazyLock<bool> = LazyLock::new(|| {
    env::var_os(format!("NVTX_INJECTION{}_PATH", usize::BITS)).is_some_and(|path| !path.is_empty())
});

pub fn rank() -> Option<u64> {
    LAUNCHER.as_ref().map(|launcher| launcher.rank)
}

pub fn filter() -> Filter {
    unless_off("DEVSPAN_FILTER", Filter::ACCEPTED, Filter::parse).unwrap_or_default()
}

pub fn default_stream() -> Option<DefaultStream> {
    unless_off("DEVSPAN_STREAM", "legacy, per-thread or off", |value| {
        match value.to_ascii_lowercase().as_str() {
            "legacy" => Some(DefaultStream::Legacy),
            "per-thread" => Some(DefaultStream::PerThread),
            _ => None,
        }
    })
}

pub fn kernels() -> bool {
    read("DEVSPAN_KERNELS", SWITCH, switch) == Some(true)
}

pub fn window() -> Option<Duration> {
    unless_off("DEVSPAN_WINDOW", "a time of 10ms or more, such as 250ms, 1s or 5m", |value| {
        let (number, unit) = value.split_at(value.find(|c: char| c.is_ascii_alphabetic())?);
        let units = [("ms", 1e-3), ("s", 1.0), ("m", 60.0), ("min", 60.0), ("h", 3_600.0)];
        let (_, seconds) = units.into_iter().find(|(name, _)| unit.eq_ignore_ascii_case(name))?;
        let time =
            Duration::try_from_secs_f64(number.trim().parse::<f64>().ok()? * seconds).ok()?;
        (time >= *WINDOWS.start()).then(|| time.min(*WINDOWS.end()))
    })
}

pub fn budget() -> Option<f64> {
    unless_off("DEVSPAN_BUDGET", "a share above 0% and up to 100%, such as 1%", |value| {
        let share = value.strip_suffix('%')?.trim().parse::<f64>().ok()? / 100.0;
        (share > 0.0 && share <= 1.0).then_some(share)
    })
}

pub fn listens() -> bool {
    read("DEVSPAN_LISTEN", SWITCH, switch) == Some(true)
}

/// The folder in which this user's folder of sockets is, if not the usual one.
pub fn sockets() -> Option<String> {
    read(attach::FOLDER_VARIABLE, "the path of a folder", |value| Some(value.into()))
}

pub fn cupti() -> Option<PathBuf> {
    env::var_os("DEVSPAN_CUPTI").filter(|path| !path.is_empty()).map(PathBuf::from)
}

/// The variable by which a tool that uses CUPTI has attached itself.
pub fn other_tool() -> Option<&'static str> {
    let names =
        ["CUDA_INJECTION64_PATH", "NSYS_PROFILING_SESSION_ID", "NV_NSIGHT_INJECTION_PORT_BASE"];
    names.into_iter().find(|name| env::var_os(name).is_some_and(|value| !value.is_empty()))
}

/// The folders of the CUDA toolkits and the conda and Python environments that are in use.
pub fn library_roots() -> Vec<PathBuf> {
    let paths = |name| env::var_os(name).map_or(Vec::new(), |all| env::split_paths(&all).collect());
    let named =
        ["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CONDA_PREFIX", "VIRTUAL_ENV", "PYTHONPATH"];
    let has_a_tool =
        |bin: &PathBuf| ["nvcc", "nvcc.exe", "python3"].iter().any(|it| bin.join(it).exists());
    let on_the_path = paths("PATH")
        .into_iter()
        .filter(has_a_tool)
        .filter_map(|it| it.parent().map(Path::to_path_buf));
    let users = paths("HOME").into_iter().map(|home| home.join(".local"));
    // A relative folder would load code from wherever the program was started.
    named
        .into_iter()
        .flat_map(paths)
        .chain(on_the_path)
        .chain(users)
        .filter(|it| it.is_absolute())
        .collect()
}

pub fn run_file<T>(accepted: &str, parse: fn(&str) -> Option<T>) -> Option<T> {
    path("DEVSPAN_OUT", accepted, parse)
}

/// The timeline's file, and how many iterations it is to keep if not all.
pub fn timeline<T>(accepted: &str, parse: fn(&str) -> Option<T>) -> (Option<T>, Option<usize>) {
    let range = format!("a number of iterations from 1 to {MOST_SLOWEST}");
    let slowest = unless_off("DEVSPAN_TRACE_SLOWEST", &range, |value| {
        value.parse().ok().filter(|slowest| (1..=MOST_SLOWEST).contains(slowest))
    });
    let file = path("DEVSPAN_TRACE", accepted, parse);
    if file.is_none() && slowest.is_some() {
        stderr::warn_once("DEVSPAN_TRACE_SLOWEST has no effect without DEVSPAN_TRACE.".into());
    }
    (file, slowest)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub fn host_name() -> String {
    env::var("COMPUTERNAME").or_else(|_| env::var("HOSTNAME")).unwrap_or_default()
}

/// `1` reads as a switch, and is not meant as a file's name.
fn path<T>(name: &str, accepted: &str, parse: fn(&str) -> Option<T>) -> Option<T> {
    unless_off(name, accepted, |value| parse(value).filter(|_| switch(value).is_none()))
}

fn unless_off<T>(name: &str, accepted: &str, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
    read(name, accepted, |value| match switch(value) {
        Some(false) => Some(None),
        _ => parse(value).map(Some),
    })?
}

fn read<T>(name: &str, accepted: &str, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
    let value = env::var_os(name).filter(|value| !value.is_empty())?;
    let parsed = value.to_str().map(str::trim).and_then(parse);
    if parsed.is_none() {
        stderr::warn_once(format!("ignoring {name}={value:?}: it takes {accepted}."));
    }
    parsed
}

fn switch(value: &str) -> Option<bool> {
    match value.to_ascii_lowercase().as_str() {
        "0" | "off" | "false" => Some(false),
        "1" | "on" | "true" => Some(true),
        _ => None,
    }
}
