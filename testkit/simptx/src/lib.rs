//! Interprets a subset of PTX, so that the simulated CUDA driver can run real kernels.
//!
//! | | Accepted |
//! |---|---|
//! | Types | `u32`, `u64`, `b32`, `b64`, `pred` |
//! | Arithmetic | `add`, `sub`, `mul.lo`, `mul.wide`, `mad.lo`, `mad.wide`, `div`, `rem`, `min`, `max` |
//! | Bits | `and`, `or`, `xor`, `shl`, `shr` |
//! | Moves | `mov`, `selp`, `cvt`, `cvta.to.global`, `ld.param`, `ld.global`, `st.global`, the last two also `.volatile` |
//! | Control | `setp`, `@p`, `@!p`, `bra`, `ret`, `bar.sync 0`, `bar.red.or.pred` |
//! | Special registers | `%tid`, `%ntid`, `%ctaid`, `%nctaid` |
//!
//! Anything else is an [`Error`] that names the line.
//!
//! Blocks run one after another, and the threads of a block take turns from barrier to barrier.
//! That is one of many orders that hardware may choose, so a run here cannot rule out a race.

#![forbid(unsafe_code)]

mod decode;
mod execute;
mod instruction;
mod parse;
mod tokens;

use std::fmt;

use instruction::Instruction;

/// The kernels of one PTX source text.
#[derive(Clone, Debug)]
pub struct Module {
    kernels: Vec<Kernel>,
}

impl Module {
    /// Parses every kernel, so that PTX outside the subset fails at loading, not at a launch.
    pub fn parse(source: &str) -> Result<Module, Error> {
        parse::kernels(source).map(|kernels| Module { kernels })
    }

    /// The `.entry` of that name.
    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.name == name)
    }
}

/// One `.entry`, ready to run.
#[derive(Clone, Debug)]
pub struct Kernel {
    name: String,
    param_sizes: Vec<usize>,
    registers: usize,
    code: Vec<Instruction>,
}

impl Kernel {
    /// The size of each parameter in bytes.
    pub fn param_sizes(&self) -> &[usize] {
        &self.param_sizes
    }

    /// Runs every thread to its end and returns the number of instructions executed.
    ///
    /// `params` holds one value for each parameter, zero-extended.
    pub fn run(
        &self,
        grid: [u32; 3],
        block: [u32; 3],
        params: &[u64],
        memory: &mut dyn Memory,
    ) -> Result<u64, Error> {
        execute::launch(self, grid, block, params, memory)
    }
}

/// The device's global memory.
pub trait Memory {
    /// Exactly `len` bytes at `address`, or `None` unless they lie within one allocation.
    fn bytes(&mut self, address: u64, len: usize) -> Option<&mut [u8]>;
}

/// PTX outside the subset, a wrong launch, or a fault in a running kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(String);

impl Error {
    fn at(line: usize, message: impl fmt::Display) -> Error {
        Error(format!("PTX line {line}: {message}"))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
