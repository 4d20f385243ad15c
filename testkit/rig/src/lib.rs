//! Write a CUDA test once, and run it on the simulated driver or on a real GPU.
//!
//! ```ignore
//! #[test]
//! fn a_kernel_takes_its_time() {
//!     rig::isolated(|| {
//!         let gpu = rig::Gpu::new();
//!         let stream = gpu.non_blocking_stream();
//!         let began = rig::now_ns();
//!         gpu.launch(&stream, rig::ms(50));
//!         stream.synchronize().unwrap();
//!         rig::assert_close(rig::since(began), rig::ms(50));
//!     });
//! }
//! ```
//!
//! | Variable | Effect |
//! |---|---|
//! | `RIG_GPU=real` | Tests use the machine's driver. Those that need the simulator are skipped. |
//! | `RIG_SIM_LIBRARY` | Where `libsimcuda.so` is, if not beside the test binary. `libsimcupti.so` is beside it. |
//! | `RIG_REQUIRE_TOOLS=1` | A missing outside program fails its test instead of skipping it. |

mod buffer;
mod capture;
mod clock;
mod driver;
mod gpu;
mod isolate;
mod output;
pub mod raw;
pub mod script;
mod sim;
mod sim_cupti;
mod skip;

pub use buffer::{Buffer, Host};
pub use capture::{CaptureMode, Graph, begin_capture, capture_mode, capture_status, end_capture};
pub use clock::{assert_close, host_sleep, is_virtual, ms, now_ns, since, tolerance, us};
pub use cudarc;
pub use driver::{Driver, DriverEnv, on_hardware};
pub use gpu::{Gpu, SPIN_PTX, Spin, current_context};
pub use isolate::{Child, child, is_a_child, isolated, with_cupti};
pub use output::Output;
pub use sim::{Sim, sim};
pub use sim_cupti::{SimCupti, sim_cupti};
pub use skip::{find_tool, missing_tool, report, skip};
