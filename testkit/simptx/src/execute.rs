//! Runs a launch: block by block, and within a block each thread in turn up to the next barrier.

use crate::instruction::{Address, Guard, Operand, Operation, Vote, Width};
use crate::{Error, Kernel, Memory};

/// Turns a kernel that never ends into a failed test. Reaching it takes some seconds.
const INSTRUCTION_LIMIT: u64 = 4_000_000_000;

const MAX_THREADS_PER_BLOCK: u128 = 1024;

/// Fills fresh registers, because hardware does not promise zeros.
const UNINITIALIZED: u32 = 0xDEAD_BEEF;

pub fn launch(
    kernel: &Kernel,
    grid: [u32; 3],
    block: [u32; 3],
    params: &[u64],
    memory: &mut dyn Memory,
) -> Result<u64, Error> {
    let (name, wanted) = (&kernel.name, kernel.param_sizes.len());
    if params.len() != wanted {
        let given = params.len();
        return Err(Error(format!("`{name}` takes {wanted} parameters, not {given}")));
    }
    let threads: u128 = block.map(u128::from).iter().product();
    if grid.contains(&0) || !(1..=MAX_THREADS_PER_BLOCK).contains(&threads) {
        return Err(Error(format!("`{name}` cannot run {grid:?} blocks of {block:?} threads")));
    }

    let mut launch = Launch { kernel, params, memory, executed: 0 };
    for block_index in indices(grid) {
        let threads = indices(block).map(|index| {
            let mut registers = [index, block, block_index, grid].concat();
            registers.resize(kernel.registers, UNINITIALIZED);
            Thread { registers: registers.into_iter().map(u64::from).collect(), next: 0 }
        });
        launch.run_block(threads.collect())?;
    }
    Ok(launch.executed)
}

fn indices([nx, ny, nz]: [u32; 3]) -> impl Iterator<Item = [u32; 3]> {
    (0..nz).flat_map(move |z| (0..ny).flat_map(move |y| (0..nx).map(move |x| [x, y, z])))
}

struct Launch<'a> {
    kernel: &'a Kernel,
    params: &'a [u64],
    memory: &'a mut dyn Memory,
    executed: u64,
}

struct Thread {
    registers: Vec<u64>,
    next: usize,
}

/// Why a thread gave up its turn.
enum Pause {
    Barrier(Option<Vote>),
    Exit,
}

impl Launch<'_> {
    fn run_block(&mut self, mut threads: Vec<Thread>) -> Result<(), Error> {
        while !threads.is_empty() {
            let mut waiting: Vec<Thread> = Vec::with_capacity(threads.len());
            let mut vote = None;
            for mut thread in threads {
                // As on hardware, a barrier does not wait for threads that have exited.
                if let Pause::Barrier(its_vote) = self.run_thread(&mut thread)? {
                    if waiting.first().is_some_and(|first| first.next != thread.next) {
                        let line = self.kernel.code[thread.next - 1].line;
                        return Err(Error::at(line, "other threads wait at another barrier"));
                    }
                    vote = its_vote;
                    waiting.push(thread);
                }
            }
            if let Some(Vote { result, ballot }) = vote {
                let any = waiting.iter().any(|thread| thread.registers[ballot] != 0);
                for thread in &mut waiting {
                    thread.registers[result] = u64::from(any);
                }
            }
            threads = waiting;
        }
        Ok(())
    }

    fn run_thread(&mut self, Thread { registers, next }: &mut Thread) -> Result<Pause, Error> {
        let registers = registers.as_mut_slice();
        while let Some(instruction) = self.kernel.code.get(*next) {
            let fault = |message: &str| Error::at(instruction.line, message);
            *next += 1;
            self.executed += 1;
            if let Some(Guard { predicate, wanted }) = instruction.guard
                && (registers[predicate] != 0) != wanted
            {
                continue;
            }
            let read = |operand: Operand| match operand {
                Operand::Register(register) => registers[register],
                Operand::Constant(value) => value,
            };
            match instruction.operation {
                Operation::Compute { function, width, to, inputs: [a, b, c] } => {
                    let result = function.apply([read(a), read(b), read(c)]);
                    let result = result.ok_or_else(|| fault("division by zero"))?;
                    registers[to] = width.truncate(result);
                }
                Operation::LoadParam { to, index } => registers[to] = self.params[index],
                Operation::Load { width, to, address } => {
                    let bytes = self.bytes(address, width, registers, instruction.line)?;
                    let append = |value: u64, &byte: &u8| value << 8 | u64::from(byte);
                    registers[to] = bytes.iter().rev().fold(0, append);
                }
                Operation::Store { width, address, value } => {
                    let bytes = self.bytes(address, width, registers, instruction.line)?;
                    bytes.copy_from_slice(&read(value).to_le_bytes()[..width.bytes()]);
                }
                Operation::Branch { .. } if self.executed > INSTRUCTION_LIMIT => {
                    return Err(fault("the kernel does not seem to end"));
                }
                Operation::Branch { target } => *next = target,
                Operation::Barrier(vote) => return Ok(Pause::Barrier(vote)),
                Operation::Return => break,
            }
        }
        Ok(Pause::Exit)
    }

    fn bytes(
        &mut self,
        Address { base, offset }: Address,
        width: Width,
        registers: &[u64],
        line: usize,
    ) -> Result<&mut [u8], Error> {
        let (address, len) = (registers[base].wrapping_add(offset), width.bytes());
        let fault = |kind| Error::at(line, format!("{kind} access to {len} bytes at {address:#x}"));
        if !address.is_multiple_of(len as u64) {
            return Err(fault("misaligned"));
        }
        let bytes = self.memory.bytes(address, len);
        bytes.ok_or_else(|| fault("illegal"))
    }
}
