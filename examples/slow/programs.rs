//! Each program beside its remedy. `host_sleep` stands for work on the host.

use devspan::span;
use rig::{host_sleep, ms, us};

use super::bench::{Bench, Result};

pub struct Program {
    pub name: &'static str,
    pub slow: fn(&Bench) -> Result,
    pub mended: fn(&Bench) -> Result,
}

pub const PROGRAMS: [Program; 7] = [
    Program { name: "wait", slow: wait, mended: wait_mended },
    Program { name: "launches", slow: launches, mended: launches_mended },
    Program { name: "host", slow: host, mended: host_mended },
    Program { name: "callback", slow: callback, mended: callback_mended },
    Program { name: "copies", slow: copies, mended: copies_mended },
    Program { name: "kernel", slow: kernel, mended: kernel_mended },
    Program { name: "reduce", slow: reduce, mended: reduce_mended },
];

/// Reads the loss after every batch, so the GPU has nothing queued while the next is prepared.
fn wait(bench: &Bench) -> Result {
    let stream = &bench.stream;
    let (loss, mut on_host) = (stream.alloc_zeros::<f32>(1)?, vec![0.0]);
    bench.repeat(|| {
        for _ in 0..20 {
            span!("prepare", { host_sleep(us(30)) });
            span!("forward", { bench.model(us(250)) });
            span!("read_loss", { stream.memcpy_dtoh(&loss, &mut on_host)? });
        }
        Ok(())
    })
}

fn wait_mended(bench: &Bench) -> Result {
    let stream = &bench.stream;
    let (loss, mut on_host) = (stream.alloc_zeros::<f32>(1)?, vec![0.0]);
    bench.repeat(|| {
        for _ in 0..20 {
            span!("prepare", { host_sleep(us(30)) });
            span!("forward", { bench.model(us(250)) });
        }
        span!("read_loss", { stream.memcpy_dtoh(&loss, &mut on_host)? });
        Ok(())
    })
}

/// Launches kernels that take less time than a launch does.
fn launches(bench: &Bench) -> Result {
    bench.repeat(|| {
        span!("layers", { (0..100).for_each(|_| bench.model(us(5))) });
        Ok(())
    })
}

fn launches_mended(bench: &Bench) -> Result {
    let graph = bench.capture(|| (0..100).for_each(|_| bench.model(us(5))))?;
    bench.repeat(|| {
        span!("layers", { graph.launch()? });
        Ok(())
    })
}

/// Lets the host and the GPU take turns.
fn host(bench: &Bench) -> Result {
    bench.repeat(|| {
        span!("load", { host_sleep(ms(3)) });
        span!("forward", { bench.model(ms(4)) });
        span!("result", { bench.stream.synchronize()? });
        Ok(())
    })
}

fn host_mended(bench: &Bench) -> Result {
    span!("load", { host_sleep(ms(3)) }); // the first batch
    bench.repeat(|| {
        span!("forward", { bench.model(ms(4)) });
        span!("load", { host_sleep(ms(3)) }); // the next batch
        span!("result", { bench.stream.synchronize()? });
        Ok(())
    })
}

/// Puts slow host work into the stream, where it holds up the kernels behind it.
fn callback(bench: &Bench) -> Result {
    bench.repeat(|| {
        span!("encode", { bench.model(ms(2)) });
        bench.launch_host_function(write_log)?;
        span!("decode", { bench.model(ms(4)) });
        Ok(())
    })
}

fn callback_mended(bench: &Bench) -> Result {
    bench.repeat(|| {
        span!("encode", { bench.model(ms(2)) });
        let encoded = bench.stream.record_event(None)?;
        span!("decode", { bench.model(ms(4)) });
        encoded.synchronize()?;
        write_log();
        Ok(())
    })
}

fn write_log() {
    host_sleep(ms(3));
}

const BATCH_BYTES: usize = 16_000_000;

/// Uploads from a `Vec`, whose memory is pageable.
fn copies(bench: &Bench) -> Result {
    let stream = &bench.stream;
    let mut input = stream.alloc_zeros::<u8>(BATCH_BYTES)?;
    let batch = vec![1; BATCH_BYTES];
    bench.repeat(|| {
        span!("upload", { stream.memcpy_htod(&batch, &mut input)? });
        span!("forward", { bench.model(ms(2)) });
        Ok(())
    })
}

fn copies_mended(bench: &Bench) -> Result {
    let stream = &bench.stream;
    let mut input = stream.alloc_zeros::<u8>(BATCH_BYTES)?;
    // SAFETY: the memory is filled before anything reads it.
    let mut batch = unsafe { stream.context().alloc_pinned::<u8>(BATCH_BYTES) }?;
    batch.as_mut_slice()?.fill(1);
    bench.repeat(|| {
        span!("upload", { stream.memcpy_htod(&batch, &mut input)? });
        span!("forward", { bench.model(ms(2)) });
        Ok(())
    })
}

/// Pads 512 tokens to 2,048, which gives attention 16 times the work.
fn kernel(bench: &Bench) -> Result {
    bench.repeat(|| {
        span!("attend", { attend(bench, 2_048) });
        span!("mlp", { mlp(bench) });
        Ok(())
    })
}

fn kernel_mended(bench: &Bench) -> Result {
    bench.repeat(|| {
        span!("attend", { attend(bench, 512) });
        span!("mlp", { mlp(bench) });
        Ok(())
    })
}

fn attend(bench: &Bench, tokens: u64) {
    bench.attention.launch(&bench.stream, us(tokens * tokens / 500));
}

fn mlp(bench: &Bench) {
    bench.gemm.launch(&bench.stream, us(600));
    bench.add.launch(&bench.stream, us(300));
}

/// Reduces each layer's gradients on the stream that computes the next layer's.
fn reduce(bench: &Bench) -> Result {
    bench.repeat(|| {
        for _ in 0..8 {
            span!("backward", { bench.model(ms(1)) });
            span!("reduce", { bench.all_reduce.launch(&bench.stream, us(600)) });
        }
        Ok(())
    })
}

fn reduce_mended(bench: &Bench) -> Result {
    let side = bench.stream.fork()?;
    bench.repeat(|| {
        for _ in 0..8 {
            span!("backward", { bench.model(ms(1)) });
            side.join(&bench.stream)?;
            span!("reduce", { bench.all_reduce.launch(&side, us(600)) });
        }
        bench.stream.join(&side)?;
        Ok(())
    })
}
