//! The decoded form of an instruction: what the parser writes and the interpreter reads.

/// An index into a thread's registers, each of which is held in a `u64`.
pub type Register = usize;

/// The first registers of every thread, in this order, each with `.x`, `.y` and `.z`.
pub const SPECIAL_REGISTERS: [&str; 4] = ["%tid", "%ntid", "%ctaid", "%nctaid"];

#[derive(Clone, Copy, Debug)]
pub struct Instruction {
    pub guard: Option<Guard>,
    pub operation: Operation,
    pub line: usize,
}

/// An instruction runs only in the threads whose `predicate` has the `wanted` value.
#[derive(Clone, Copy, Debug)]
pub struct Guard {
    pub predicate: Register,
    pub wanted: bool,
}

#[derive(Clone, Copy, Debug)]
pub enum Operation {
    /// Everything that only reads and writes registers. Unused inputs are zero.
    Compute {
        function: Function,
        width: Width,
        to: Register,
        inputs: [Operand; 3],
    },
    LoadParam {
        to: Register,
        index: usize,
    },
    Load {
        width: Width,
        to: Register,
        address: Address,
    },
    Store {
        width: Width,
        address: Address,
        value: Operand,
    },
    Branch {
        target: usize,
    },
    Barrier(Option<Vote>),
    Return,
}

/// After the barrier, `result` tells whether `ballot` was true in any thread of the block.
#[derive(Clone, Copy, Debug)]
pub struct Vote {
    pub result: Register,
    pub ballot: Register,
}

#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Register(Register),
    Constant(u64),
}

#[derive(Clone, Copy, Debug)]
pub struct Address {
    pub base: Register,
    pub offset: u64,
}

/// The number of bits in a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Predicate = 1,
    Word = 32,
    Double = 64,
}

impl Width {
    pub fn of_type(name: &str) -> Option<Width> {
        match name {
            "pred" => Some(Width::Predicate),
            "u32" | "b32" => Some(Width::Word),
            "u64" | "b64" => Some(Width::Double),
            _ => None,
        }
    }

    pub fn bytes(self) -> usize {
        self as usize / 8
    }

    pub fn truncate(self, value: u64) -> u64 {
        value & (u64::MAX >> (64 - self as u32))
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Function {
    Copy,
    Add,
    Subtract,
    MultiplyAdd,
    Divide,
    Remainder,
    Min,
    Max,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Select,
}

impl Function {
    /// `None` for a division by zero, whose result PTX leaves unspecified.
    pub fn apply(self, [a, b, c]: [u64; 3]) -> Option<u64> {
        Some(match self {
            Function::Copy => a,
            Function::Add => a.wrapping_add(b),
            Function::Subtract => a.wrapping_sub(b),
            Function::MultiplyAdd => a.wrapping_mul(b).wrapping_add(c),
            Function::Divide => a.checked_div(b)?,
            Function::Remainder => a.checked_rem(b)?,
            Function::Min => a.min(b),
            Function::Max => a.max(b),
            Function::And => a & b,
            Function::Or => a | b,
            Function::Xor => a ^ b,
            Function::ShiftLeft => a.unbounded_shl(b as u32),
            Function::ShiftRight => a.unbounded_shr(b as u32),
            Function::Equal => u64::from(a == b),
            Function::NotEqual => u64::from(a != b),
            Function::Less => u64::from(a < b),
            Function::LessOrEqual => u64::from(a <= b),
            Function::Greater => u64::from(a > b),
            Function::GreaterOrEqual => u64::from(a >= b),
            Function::Select if c != 0 => a,
            Function::Select => b,
        })
    }
}
