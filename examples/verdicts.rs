//! Four small GPU programs, and what devspan's verdicts say about each. It needs a CUDA driver.
//!
//! ```sh
//! cargo run --release --example verdicts --features profile
//! ```

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use cudarc::driver::{CudaContext, CudaFunction, CudaStream, LaunchConfig, PushKernelArg, sys};
use devspan::{Profiler, Stream, Summary, span};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;
pub type Program = fn(&Gpu) -> Result;

const LONG: Duration = Duration::from_millis(10);
const SHORT: Duration = Duration::from_micros(5);

/// Queued: the host is far ahead, so only faster kernels would help.
pub fn run_ahead(gpu: &Gpu) -> Result {
    gpu.launch(LONG)?;
    for _ in 0..8 {
        span!("layer");
        gpu.launch(LONG / 8)?;
    }
    Ok(())
}

/// Drained: `read_loss` looks slow on the host, but it only waits for earlier work.
pub fn wait_for_a_backlog(gpu: &Gpu) -> Result {
    span!("forward", { gpu.launch(LONG)? });
    span!("read_loss", { gpu.synchronize() })
}

/// In step, and the device works all the time.
pub fn launch_and_synchronise(gpu: &Gpu) -> Result {
    span!("busy");
    span!("kernel", { gpu.launch(LONG)? });
    gpu.synchronize()
}

/// In step with the same times, but the device has nothing to do. Only `kernel` shows that.
pub fn launch_sleep_launch(gpu: &Gpu) -> Result {
    span!("gappy");
    span!("kernel", { gpu.launch(SHORT)? });
    (gpu.sleep)(LONG);
    span!("kernel", { gpu.launch(SHORT) })
}

fn main() -> ExitCode {
    if let Err(error) = show_all() {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

fn show_all() -> Result {
    let gpu = Gpu::open()?;
    let programs: [(_, Program); 4] = [
        ("run ahead", run_ahead),
        ("wait for a backlog", wait_for_a_backlog),
        ("launch and synchronise", launch_and_synchronise),
        ("launch, sleep, launch", launch_sleep_launch),
    ];
    for (name, program) in programs {
        println!("{}\n", profile(&gpu, &Profiler::new(name), program)?);
    }
    Ok(())
}

pub fn profile(gpu: &Gpu, profiler: &Profiler, program: Program) -> Result<Summary> {
    let _entered = profiler.enter();
    let _current = Stream::from_cudarc(&gpu.stream)?.make_current();
    for _ in 0..10 {
        program(gpu)?;
        gpu.synchronize()?;
    }
    Ok(devspan::take_summary())
}

pub struct Gpu {
    pub stream: Arc<CudaStream>,
    pub spin: CudaFunction,
    /// Stands for work on the host.
    pub sleep: fn(Duration),
}

impl Gpu {
    pub fn open() -> Result<Self> {
        // SAFETY: it only loads the CUDA driver, which any CUDA program has to trust.
        if !unsafe { sys::is_culib_present() } {
            return Err("this example needs a CUDA driver, and none is installed".into());
        }
        let context = CudaContext::new(0).map_err(|error| format!("no GPU: {:?}", error.0))?;
        let module = context.load_module(include_str!("../testkit/rig/src/spin.ptx").into())?;
        let (stream, spin) = (context.new_stream()?, module.load_function("spin")?);
        let gpu = Self { stream, spin, sleep: std::thread::sleep };
        // A kernel's first launch loads it.
        gpu.launch(Duration::ZERO)?;
        gpu.synchronize()?;
        Ok(gpu)
    }

    /// Queues a kernel that runs for `length`.
    fn launch(&self, length: Duration) -> Result {
        let nanoseconds = length.as_nanos() as u64;
        let one = LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };
        // SAFETY: the kernel takes one `u64` and touches no memory.
        unsafe { self.stream.launch_builder(&self.spin).arg(&nanoseconds).launch(one) }?;
        Ok(())
    }

    fn synchronize(&self) -> Result {
        Ok(self.stream.synchronize()?)
    }
}
