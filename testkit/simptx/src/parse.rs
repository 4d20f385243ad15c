//! Parses the structure of a module: directives, kernels, declarations and labels.

use std::collections::HashMap;

use crate::decode::{self, Names};
use crate::instruction::{Operation, Width};
use crate::tokens::Tokens;
use crate::{Error, Kernel};

pub fn kernels(source: &str) -> Result<Vec<Kernel>, Error> {
    let tokens = &mut Tokens::new(source)?;
    let mut kernels = Vec::new();
    while !tokens.is_empty() {
        match tokens.take()? {
            ".version" | ".target" => _ = tokens.take()?,
            ".address_size" => tokens.expect("64")?,
            ".visible" => {}
            ".entry" => kernels.push(kernel(tokens)?),
            other => return Err(tokens.error(format!("unsupported directive `{other}`"))),
        }
    }
    Ok(kernels)
}

fn kernel(tokens: &mut Tokens) -> Result<Kernel, Error> {
    let name = tokens.take()?.to_owned();
    let mut names = Names::new();
    tokens.expect("(")?;
    while !tokens.accept(")") {
        if !names.params.is_empty() {
            tokens.expect(",")?;
        }
        tokens.expect(".param")?;
        let width = declared_type(tokens)?;
        names.params.push((tokens.take()?, width));
    }

    let mut code = Vec::new();
    let mut labels = HashMap::new();
    tokens.expect("{")?;
    while !tokens.accept("}") {
        let guard = names.guard(tokens)?;
        let word = tokens.take()?;
        if word == ".reg" {
            declare_registers(tokens, &mut names)?;
        } else if !tokens.accept(":") {
            code.push(decode::instruction(guard, word, tokens, &mut names)?);
        } else if labels.insert(word, code.len()).is_some() {
            return Err(tokens.error(format!("label `{word}` is defined twice")));
        }
    }

    // A branch may jump forward, so its target is known only now.
    for instruction in &mut code {
        if let Operation::Branch { target } = &mut instruction.operation {
            let label = names.branches[*target];
            let unknown = || Error::at(instruction.line, format!("unknown label `{label}`"));
            *target = *labels.get(label).ok_or_else(unknown)?;
        }
    }
    Ok(Kernel {
        name,
        param_sizes: names.params.iter().map(|param| param.1.bytes()).collect(),
        registers: names.register_count(),
        code,
    })
}

/// The rest of `.reg .u32 %a, %b;` or `.reg .u32 %r<8>;`.
fn declare_registers(tokens: &mut Tokens, names: &mut Names) -> Result<(), Error> {
    let width = declared_type(tokens)?;
    loop {
        let name = tokens.take()?;
        if tokens.accept("<") {
            for number in 0..tokens.integer()? {
                names.declare(format!("{name}{number}"), width, tokens)?;
            }
            tokens.expect(">")?;
        } else {
            names.declare(name.to_owned(), width, tokens)?;
        }
        if !tokens.accept(",") {
            return tokens.expect(";");
        }
    }
}

fn declared_type(tokens: &mut Tokens) -> Result<Width, Error> {
    let word = tokens.take()?;
    let width = word.strip_prefix('.').and_then(Width::of_type);
    width.ok_or_else(|| tokens.error(format!("unsupported type `{word}`")))
}
