//! A device to test on, and work that keeps it busy.
#![allow(dead_code, reason = "each test binary uses a part")]

use std::io::Write;
use std::sync::{LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use devspan::Stream;

const SHADER: &str = "
@group(0) @binding(0) var<storage, read_write> values: array<u32>;

@compute @workgroup_size(64)
fn main(@builtin(global_invocation_id) id: vec3u) {
    var value = id.x + 1u;
    for (var step = 0u; step < 20000u; step++) {
        value = (value ^ (value >> 7u)) * 1664525u + step;
    }
    values[id.x % 64u] = value;
}";

static ADAPTER: LazyLock<wgpu::Adapter> = LazyLock::new(|| {
    // Without the validation layers of a debug build, whose cost would be in every time.
    let flags = wgpu::InstanceFlags::empty();
    let descriptor = wgpu::InstanceDescriptor {
        flags,
        ..wgpu::InstanceDescriptor::new_without_display_handle()
    };
    pollster::block_on(wgpu::Instance::new(descriptor).request_adapter(&Default::default()))
        .expect("these tests need an adapter, such as lavapipe from Debian's mesa-vulkan-drivers")
});

/// One test has it at a time, since a software device shares its cores with the host.
pub struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
    groups_per_second: f64,
    _turn: MutexGuard<'static, ()>,
}

impl Gpu {
    pub fn new() -> Self {
        assert_eq!(devspan_wgpu::features(&ADAPTER), devspan_wgpu::FEATURES, "no timestamps");
        Self::with(devspan_wgpu::FEATURES)
    }

    pub fn with(required_features: wgpu::Features) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let (device, queue) = bare_device(required_features);
        let source = wgpu::ShaderSource::Wgsl(SHADER.into());
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &device
                .create_shader_module(wgpu::ShaderModuleDescriptor { label: None, source }),
            entry_point: None,
            compilation_options: Default::default(),
            cache: None,
        });
        let values = buffer(&device, wgpu::BufferUsages::STORAGE);
        let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding: 0, resource: values.as_entire_binding() }],
        });
        let mut gpu = Self { device, queue, pipeline, bindings, groups_per_second: 0.0, _turn };
        gpu.groups_per_second = gpu.calibrate();
        gpu
    }

    pub fn stream(&self) -> Stream {
        devspan_wgpu::stream(&self.device).unwrap()
    }

    /// Submits a pass of roughly this length. Tests compare it with the clock, never with `millis`.
    pub fn work(&self, millis: u32) {
        self.dispatch((self.groups_per_second * f64::from(millis) / 1e3).ceil() as u32);
    }

    pub fn finish(&self) {
        self.device.poll(wgpu::PollType::wait_indefinitely()).unwrap();
    }

    pub fn is_busy(&self) -> bool {
        !self.device.poll(wgpu::PollType::Poll).unwrap().is_queue_empty()
    }

    /// Whether the driver takes a submission while an earlier one runs. Lavapipe makes the host wait
    /// instead, with or without devspan. The caller then skips `what`, visibly.
    pub fn can_queue_ahead_for(&self, what: &str) -> bool {
        static CAN: OnceLock<bool> = OnceLock::new();
        let probe = |_: &u32| {
            self.work(150);
            let began = Instant::now();
            self.queue.submit([]);
            let held_for = began.elapsed();
            self.finish();
            held_for < began.elapsed() / 2
        };
        let can = *CAN.get_or_init(|| (0..5).filter(probe).count() >= 3);
        if !can {
            assert!(std::env::var_os("REQUIRE_QUEUEING").is_none(), "the driver queues nothing");
            let line = format!("SKIPPED: this driver runs one submission at a time ({what})\n");
            // The test harness captures only the printing macros.
            std::io::stderr().write_all(line.as_bytes()).unwrap();
        }
        can
    }

    /// The best of several runs, so that a busy machine makes later passes longer, not shorter.
    fn calibrate(&self) -> f64 {
        let time = |groups| {
            let began = Instant::now();
            self.dispatch(groups);
            self.finish();
            began.elapsed()
        };
        // The first dispatch compiles the shader.
        time(1);
        let mut groups = 4;
        loop {
            let best = (0..3).map(|_| time(groups)).min().unwrap();
            if best > Duration::from_millis(10) {
                return f64::from(groups) / best.as_secs_f64();
            }
            groups *= 2;
        }
    }

    fn dispatch(&self, groups: u32) {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bindings, &[]);
        let rows = groups.div_ceil(60_000);
        pass.dispatch_workgroups(groups / rows, rows, 1);
        drop(pass);
        self.queue.submit([encoder.finish()]);
    }
}

pub fn bare_device(required_features: wgpu::Features) -> (wgpu::Device, wgpu::Queue) {
    let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
    pollster::block_on(ADAPTER.request_device(&descriptor)).unwrap()
}

pub fn buffer(device: &wgpu::Device, usage: wgpu::BufferUsages) -> wgpu::Buffer {
    let descriptor =
        wgpu::BufferDescriptor { label: None, size: 256, usage, mapped_at_creation: false };
    device.create_buffer(&descriptor)
}

/// For a check that a descheduled thread can spoil. A fault in the code spoils every attempt.
#[track_caller]
pub fn within_five_attempts(mut attempt: impl FnMut() -> Result<(), String>) {
    let failures: Vec<_> = (0..5).map_while(|_| attempt().err()).collect();
    assert!(failures.len() < 5, "{failures:#?}");
}

pub fn check(holds: bool, figures: String) -> Result<(), String> {
    holds.then_some(()).ok_or(figures)
}

pub fn is_within_a_tenth(time: Duration, wall: Duration) -> bool {
    time.abs_diff(wall) <= wall / 10
}
