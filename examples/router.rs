//! Routes a circuit board by negotiated congestion (PathFinder), and shows where the time goes.
//!
//! ```sh
//! cargo run --release --example router --features profile
//! ```
//!
//! At first every net takes its cheapest route, even across other nets. Each iteration then makes
//! shared cells dearer and routes the nets that share them again, until every cell has one owner.
//!
//! This file has all that devspan needs from a program: name the stream, end each iteration, and
//! read the totals. The phases are marked where they happen, with `#[profiled]` and `span!`.

#[path = "router/board.rs"]
pub mod board;
#[path = "router/congestion.rs"]
mod congestion;
#[path = "router/cpu.rs"]
mod cpu;
#[path = "router/field.rs"]
mod field;
#[path = "router/geometry.rs"]
pub mod geometry;
#[path = "router/gpu.rs"]
mod gpu;
#[path = "router/options.rs"]
mod options;
#[path = "router/route.rs"]
pub mod route;
#[path = "router/verify.rs"]
pub mod verify;

use std::process::ExitCode;

use devspan::{profiled, span};

use board::{Board, Net};
use congestion::Congestion;
use field::Field;
use geometry::LAYERS;
use gpu::Gpu;
use options::Options;
use route::Route;

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

const MAX_ITERATIONS: usize = 50;

fn main() -> ExitCode {
    if let Err(error) = run(std::env::args().skip(1)) {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}

pub fn run(args: impl IntoIterator<Item = String>) -> Result<()> {
    let Some(options) = Options::parse(args)? else {
        println!("{}", options::USAGE);
        return Ok(());
    };
    let Options { size, nets, seed, .. } = options;
    let board = Board::generate(size, nets, seed)?;
    println!("board: {size} x {size}, {LAYERS} layers, {nets} nets, seed {seed}");

    let gpu = if options.cpu { Err("--cpu".into()) } else { Gpu::open() };
    match &gpu {
        Ok(gpu) => println!("back end: GPU ({})", gpu.name()),
        Err(reason) => println!("back end: CPU ({reason})"),
    }

    // GPU time needs to know the stream. Without one, spans still have their host time.
    let stream = match &gpu {
        Ok(gpu) => Some(devspan::Stream::from_cudarc(gpu.stream())?),
        Err(_) => None,
    };
    let _current = stream.as_ref().map(devspan::Stream::make_current);

    let mut router = Router::new(&board, gpu.ok());
    let mut shared_cells = Vec::new();
    while !router.waiting.is_empty() && shared_cells.len() < MAX_ITERATIONS {
        shared_cells.push(router.iterate()?);
        devspan::log_summary(); // One line for each iteration. It never waits for the GPU.
    }

    devspan::flush(); // This does wait, so that the last iteration has its GPU time too.
    if devspan::ENABLED {
        eprintln!("\n{}", devspan::totals());
    }

    println!("shared cells after each iteration: {shared_cells:?}");
    if !router.waiting.is_empty() {
        return Err("the nets still share cells: try fewer --nets or a larger --size".into());
    }
    verify::check(&board, &router.routes)?;
    println!("converged after {} iterations", shared_cells.len());
    println!("verified: {}", route::describe(&router.routes));
    Ok(())
}

struct Router<'a> {
    board: &'a Board,
    gpu: Option<Gpu>,
    congestion: Congestion,
    field: Field,
    /// One for each net of the board; empty before the first iteration.
    routes: Vec<Route>,
    /// The nets that the next iteration will route.
    waiting: Vec<usize>,
}

impl<'a> Router<'a> {
    fn new(board: &'a Board, gpu: Option<Gpu>) -> Self {
        Router {
            board,
            gpu,
            congestion: Congestion::new(board.area()),
            field: Field::default(),
            routes: vec![Route::default(); board.nets().len()],
            waiting: (0..board.nets().len()).collect(),
        }
    }

    /// Routes every waiting net again, and returns the number of cells that are still shared.
    fn iterate(&mut self) -> Result<usize> {
        for net in std::mem::take(&mut self.waiting) {
            self.congestion.clear_path(&self.routes[net]);
            self.routes[net] = self.cheapest_route(self.board.nets()[net])?;
            self.congestion.commit_path(&self.routes[net]);
        }

        span!("tracking", host); // Lasts to the end of this block.
        self.waiting = (0..self.routes.len())
            .filter(|&net| self.congestion.is_contested(&self.routes[net]))
            .collect();
        Ok(self.congestion.raise_prices())
    }

    fn cheapest_route(&mut self, net: Net) -> Result<Route> {
        self.field.prepare(self.board, net, &self.congestion);
        self.spread_wavefront()?;

        // The copy waits for the kernel, so a host timer alone would blame the backtrace.
        let route = span!("backtrace", {
            if let Some(gpu) = &self.gpu {
                gpu.download(&mut self.field)?;
            }
            self.field.backtrace(net.target)
        });
        Ok(route.ok_or("a net has no route at all")?)
    }

    /// On a GPU this returns at once: its host time is the launch, and its GPU time the work.
    #[profiled("kernel")]
    fn spread_wavefront(&mut self) -> Result<()> {
        match &mut self.gpu {
            Some(gpu) => gpu.launch(&self.field)?,
            None => cpu::spread(&mut self.field),
        }
        Ok(())
    }
}
