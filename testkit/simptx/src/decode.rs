//! Decodes one instruction, and checks the widths of its operands.

use std::collections::HashMap;

use crate::Error;
use crate::instruction::Width::{Double, Predicate, Word};
use crate::instruction::{
    Address, Function, Guard, Instruction, Operand, Operation, Register, SPECIAL_REGISTERS, Vote,
    Width,
};
use crate::tokens::Tokens;

/// Decodes what follows `opcode`, up to and including the semicolon.
pub fn instruction<'a>(
    guard: Option<Guard>,
    opcode: &str,
    tokens: &mut Tokens<'a>,
    names: &mut Names<'a>,
) -> Result<Instruction, Error> {
    let line = tokens.line();
    let unsupported = || Error::at(line, format!("unsupported instruction `{opcode}`"));
    let typed = opcode.rsplit_once('.');
    let typed = typed.and_then(|(name, suffix)| Some((name, Width::of_type(suffix)?)));

    let operation = match (opcode, typed) {
        ("ret", _) => Operation::Return,
        ("bra" | "bra.uni", _) => {
            let target = names.branches.len();
            names.branches.push(tokens.take()?);
            Operation::Branch { target }
        }
        ("bar.sync", _) => {
            tokens.expect("0")?;
            Operation::Barrier(None)
        }
        ("bar.red.or.pred", _) => {
            let result = names.destination(Predicate, tokens)?;
            tokens.expect("0")?;
            tokens.expect(",")?;
            let ballot = names.register(Predicate, tokens)?;
            Operation::Barrier(Some(Vote { result, ballot }))
        }
        (_, Some(("ld.param", width))) => Operation::LoadParam {
            to: names.destination(width, tokens)?,
            index: names.param(width, tokens)?,
        },
        (_, Some(("ld.global" | "ld.volatile.global", width @ (Word | Double)))) => {
            let to = names.destination(width, tokens)?;
            let address = names.address(tokens)?;
            Operation::Load { width, to, address }
        }
        (_, Some(("st.global" | "st.volatile.global", width @ (Word | Double)))) => {
            let address = names.address(tokens)?;
            tokens.expect(",")?;
            let value = names.operand(width, tokens)?;
            Operation::Store { width, address, value }
        }
        (_, Some((name, width))) => {
            let (function, width, input_widths) = signature(name, width).ok_or_else(unsupported)?;
            let to = names.destination(width, tokens)?;
            let mut inputs = [Operand::Constant(0); 3];
            for (index, width) in input_widths.into_iter().enumerate() {
                if index > 0 {
                    tokens.expect(",")?;
                }
                inputs[index] = names.operand(width, tokens)?;
            }
            Operation::Compute { function, width, to, inputs }
        }
        (_, None) => return Err(unsupported()),
    };
    tokens.expect(";")?;
    Ok(Instruction { guard, operation, line })
}

/// What `name` computes on type `t`, the width of its result, and the widths of its inputs.
fn signature(name: &str, t: Width) -> Option<(Function, Width, Vec<Width>)> {
    use Function::*;
    Some(match (name, t) {
        ("mov", _) | ("cvta.to.global", Double) => (Copy, t, vec![t]),
        ("and", _) => (And, t, vec![t, t]),
        ("or", _) => (Or, t, vec![t, t]),
        ("xor", _) => (Xor, t, vec![t, t]),
        (_, Predicate) => return None,
        ("cvt.u32", _) => (Copy, Word, vec![t]),
        ("cvt.u64", _) => (Copy, Double, vec![t]),
        ("add", _) => (Add, t, vec![t, t]),
        ("sub", _) => (Subtract, t, vec![t, t]),
        ("mul.lo", _) => (MultiplyAdd, t, vec![t, t]),
        ("mad.lo", _) => (MultiplyAdd, t, vec![t, t, t]),
        ("mul.wide", Word) => (MultiplyAdd, Double, vec![t, t]),
        ("mad.wide", Word) => (MultiplyAdd, Double, vec![t, t, Double]),
        ("div", _) => (Divide, t, vec![t, t]),
        ("rem", _) => (Remainder, t, vec![t, t]),
        ("min", _) => (Min, t, vec![t, t]),
        ("max", _) => (Max, t, vec![t, t]),
        ("shl", _) => (ShiftLeft, t, vec![t, Word]),
        ("shr", _) => (ShiftRight, t, vec![t, Word]),
        ("selp", _) => (Select, t, vec![t, t, Predicate]),
        ("setp.eq", _) => (Equal, Predicate, vec![t, t]),
        ("setp.ne", _) => (NotEqual, Predicate, vec![t, t]),
        ("setp.lt", _) => (Less, Predicate, vec![t, t]),
        ("setp.le", _) => (LessOrEqual, Predicate, vec![t, t]),
        ("setp.gt", _) => (Greater, Predicate, vec![t, t]),
        ("setp.ge", _) => (GreaterOrEqual, Predicate, vec![t, t]),
        _ => return None,
    })
}

/// The names that one kernel has declared or used so far.
pub struct Names<'a> {
    pub params: Vec<(&'a str, Width)>,
    /// The label of each branch. A branch's target indexes this until the labels are resolved.
    pub branches: Vec<&'a str>,
    registers: HashMap<String, (Register, Width)>,
}

impl Names<'_> {
    pub fn new() -> Self {
        let special = SPECIAL_REGISTERS
            .iter()
            .flat_map(|name| ["x", "y", "z"].map(|axis| format!("{name}.{axis}")));
        Names {
            params: Vec::new(),
            branches: Vec::new(),
            registers: (special.enumerate()).map(|(index, name)| (name, (index, Word))).collect(),
        }
    }

    pub fn register_count(&self) -> usize {
        self.registers.len()
    }

    pub fn declare(&mut self, name: String, width: Width, tokens: &Tokens) -> Result<(), Error> {
        if self.registers.contains_key(&name) {
            return Err(tokens.error(format!("register `{name}` is declared twice")));
        }
        self.registers.insert(name, (self.registers.len(), width));
        Ok(())
    }

    /// `@%p`, `@!%p` or nothing.
    pub fn guard(&self, tokens: &mut Tokens) -> Result<Option<Guard>, Error> {
        if !tokens.accept("@") {
            return Ok(None);
        }
        let wanted = !tokens.accept("!");
        Ok(Some(Guard { predicate: self.register(Predicate, tokens)?, wanted }))
    }

    fn register(&self, width: Width, tokens: &mut Tokens) -> Result<Register, Error> {
        let name = tokens.take()?;
        match self.registers.get(name) {
            Some(&(register, declared)) if declared == width => Ok(register),
            Some(_) => Err(tokens.error(format!("`{name}` is not {} bits wide", width as u32))),
            None => Err(tokens.error(format!("unknown register `{name}`"))),
        }
    }

    /// The register that an instruction writes, and the comma after it.
    fn destination(&self, width: Width, tokens: &mut Tokens) -> Result<Register, Error> {
        let register = self.register(width, tokens)?;
        tokens.expect(",")?;
        Ok(register)
    }

    fn operand(&self, width: Width, tokens: &mut Tokens) -> Result<Operand, Error> {
        if tokens.at_register() {
            self.register(width, tokens).map(Operand::Register)
        } else {
            Ok(Operand::Constant(width.truncate(tokens.integer()?)))
        }
    }

    /// `[%base]` or `[%base+offset]`.
    fn address(&self, tokens: &mut Tokens) -> Result<Address, Error> {
        tokens.expect("[")?;
        let base = self.register(Double, tokens)?;
        let mut offset = 0;
        if tokens.accept("+") {
            offset = tokens.integer()?;
        }
        tokens.expect("]")?;
        Ok(Address { base, offset })
    }

    /// `[name]`, as the position of that parameter.
    fn param(&self, width: Width, tokens: &mut Tokens) -> Result<usize, Error> {
        tokens.expect("[")?;
        let name = tokens.take()?;
        tokens.expect("]")?;
        let index = self.params.iter().position(|&param| param == (name, width));
        index.ok_or_else(|| tokens.error(format!("no {}-bit parameter `{name}`", width as u32)))
    }
}
