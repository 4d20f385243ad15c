//! Exports each iteration through the `metrics` facade, and prints what Prometheus would scrape.
//!
//! `cargo run --example prometheus --features profile,metrics`
//!
//! To serve the text instead, turn on the exporter's feature `http-listener` and call `install()`.

use std::error::Error;
use std::hint::black_box;

use devspan::{monitoring, span};
use metrics_exporter_prometheus::PrometheusBuilder;

const POINTS: u32 = 100_000;

fn main() -> Result<(), Box<dyn Error>> {
    let prometheus = PrometheusBuilder::new().set_quantiles(&[0.5, 0.99])?.install_recorder()?;
    devspan::metrics::start();

    // Fits the slope of y = 3x by gradient descent.
    let points: Vec<f64> = (0..POINTS).map(|at| f64::from(at) / f64::from(POINTS)).collect();
    let mut slope = 0.0;
    for _ in 0..20 {
        let errors: Vec<f64> = span!("forward", items = POINTS.into(), {
            points.iter().map(|x| black_box(slope * x) - 3.0 * x).collect()
        });
        let gradient: f64 =
            span!("backward", { errors.iter().zip(&points).map(|(error, x)| error * x).sum() });
        slope -= 2.0 * gradient / f64::from(POINTS);
        monitoring::record_scalar("slope", slope);
        devspan::end_iteration();
    }
    print!("{}", prometheus.render());
    Ok(())
}
