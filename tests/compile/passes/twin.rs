//! One program, annotated only under `--cfg annotated`. The values that `future!` and `interval!`
//! give vanish only when optimised, so they are under `--cfg handles`.

use std::pin::{Pin, pin};
use std::task::{Context, Poll};

#[cfg(annotated)]
use devspan::{profiled, span};

#[cfg(not(annotated))]
macro_rules! span {
    ($label:literal $(, $name:ident = $value:expr)*) => {};
    ($label:literal $(, $name:ident = $value:expr)*, $body:block) => { $body };
}

#[cfg_attr(annotated, profiled("LABEL", bytes = data.len() as u64, every = 8))]
#[inline(never)]
pub fn checksum(data: &[u8], stream: Option<&devspan::Stream>) -> u32 {
    let mut sum = 0_u32;
    for (at, &byte) in data.iter().enumerate() {
        span!("LABEL", key = at, stream = stream);
        sum = sum.rotate_left(3) ^ u32::from(byte);
    }
    sum
}

#[inline(never)]
pub fn parse(text: String) -> Result<u32, std::num::ParseIntError> {
    span!("LABEL");
    let number = span!("LABEL", key = format!("LABEL{text}"), { text.trim().parse::<u32>()? });
    Ok(span!("LABEL", { number / 3 }))
}

pub struct Stack(Vec<String>);

#[cfg_attr(annotated, profiled)]
impl Stack {
    #[inline(never)]
    pub fn push(&mut self, text: &str) {
        self.0.push(text.to_owned());
    }

    #[cfg_attr(annotated, profiled("LABEL", host, key = name, items = self.0.len() as u64))]
    async fn wait(&mut self, name: String, (step, _): (u32, String), _: u8) -> u32 {
        std::future::ready(()).await;
        self.push(&name);
        step
    }

    #[inline(never)]
    pub fn boxed(&mut self, name: String) -> Pin<Box<dyn Future<Output = u32> + '_>> {
        Box::pin(async move { self.wait(name, (1, String::new()), 2).await })
    }
}

#[cfg(handles)]
#[inline(never)]
pub fn poll(future: Pin<&mut dyn Future<Output = u8>>, context: &mut Context<'_>) -> Poll<u8> {
    #[cfg(annotated)]
    let (future, _interval) = (devspan::future!("LABEL", key = 1, future), devspan::interval!("LABEL"));
    pin!(future).poll(context)
}
