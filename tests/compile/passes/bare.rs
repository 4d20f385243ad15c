use devspan::{future, interval, span};

pub async fn every_form(layer: usize, stream: &devspan::Stream) -> u8 {
    interval!("interval", key = layer).end();
    {
        span!("statement", host, every = 2,);
    }
    let first = span!("block", stream = stream, bytes = 1, flops = 2, items = 3, { 1 });
    first + future!("future", host, async { 2 }).await
}
