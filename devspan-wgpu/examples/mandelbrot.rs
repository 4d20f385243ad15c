//! Estimates the area of the Mandelbrot set with a compute shader, and shows where the time goes.
//!
//! `cargo run --release --example mandelbrot --features profile`

use devspan::span;
use wgpu::BufferUsages;

const SIDE: u32 = 512;
const MOST_STEPS: u32 = 1_000;
const BYTES: u64 = (SIDE * SIDE * 4) as u64;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let adapter =
        pollster::block_on(wgpu::Instance::default().request_adapter(&Default::default()))?;
    let required_features = devspan_wgpu::features(&adapter);
    let descriptor = wgpu::DeviceDescriptor { required_features, ..Default::default() };
    let (device, queue) = pollster::block_on(adapter.request_device(&descriptor))?;

    let stream = devspan_wgpu::stream(&device)?;
    println!("on {}", stream.name());
    // On an adapter without timestamps, this example would rather wait than have no GPU times.
    let _current = stream.with_waiting_spans().make_current();
    // The first dispatch also compiles the shader.
    devspan::set_warmup(1);

    let picture = Picture::new(&device);
    for _ in 0..4 {
        span!("frame", {
            let (draw, copy) = span!("encode", host, { (picture.draw(), picture.copy()) });
            span!("draw", items = u64::from(SIDE * SIDE), { queue.submit([draw]) });
            span!("copy", bytes = BYTES, { queue.submit([copy]) });
        });
        devspan::log_summary();
    }
    devspan::flush();

    println!("the area is about {:.2}\n\n{}", picture.area()?, devspan::totals());
    Ok(())
}

struct Picture {
    device: wgpu::Device,
    pipeline: wgpu::ComputePipeline,
    bindings: wgpu::BindGroup,
    steps: wgpu::Buffer,
    readback: wgpu::Buffer,
}

impl Picture {
    fn new(device: &wgpu::Device) -> Self {
        let buffer = |usage| {
            let descriptor = wgpu::BufferDescriptor {
                label: None,
                size: BYTES,
                usage,
                mapped_at_creation: false,
            };
            device.create_buffer(&descriptor)
        };
        let steps = buffer(BufferUsages::STORAGE | BufferUsages::COPY_SRC);
        let readback = buffer(BufferUsages::MAP_READ | BufferUsages::COPY_DST);
        let constants = &[("SIDE", SIDE.into()), ("MOST_STEPS", MOST_STEPS.into())];
        let pipeline = device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: None,
            layout: None,
            module: &device.create_shader_module(wgpu::include_wgsl!("mandelbrot.wgsl")),
            entry_point: None,
            compilation_options: wgpu::PipelineCompilationOptions {
                constants,
                ..Default::default()
            },
            cache: None,
        });
        let bindings = device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &pipeline.get_bind_group_layout(0),
            entries: &[wgpu::BindGroupEntry { binding: 0, resource: steps.as_entire_binding() }],
        });
        Self { device: device.clone(), pipeline, bindings, steps, readback }
    }

    fn draw(&self) -> wgpu::CommandBuffer {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&self.pipeline);
        pass.set_bind_group(0, &self.bindings, &[]);
        pass.dispatch_workgroups(SIDE / 8, SIDE / 8, 1);
        drop(pass);
        encoder.finish()
    }

    fn copy(&self) -> wgpu::CommandBuffer {
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.copy_buffer_to_buffer(&self.steps, 0, &self.readback, 0, BYTES);
        encoder.finish()
    }

    /// The picture covers 3 by 3, and the points that never escaped are inside.
    fn area(&self) -> Result<f64, Box<dyn std::error::Error>> {
        self.readback.map_async(wgpu::MapMode::Read, .., |_| ());
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        let steps = self.readback.get_mapped_range(..)?;
        let inside = steps.chunks(4).filter(|pixel| *pixel == MOST_STEPS.to_le_bytes()).count();
        Ok(9.0 * inside as f64 / f64::from(SIDE * SIDE))
    }
}
