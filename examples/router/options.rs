//! The command line.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::str::FromStr;

pub const USAGE: &str = "\
usage: router [--size N] [--nets N] [--seed N] [--cpu]

  --size N   sites along each side of the board, 16 to 2048 (default 128)
  --nets N   pairs of pins to connect (default: enough to crowd the board)
  --seed N   picks the board (default 1)
  --cpu      run the kernel on the CPU even if there is a GPU";

/// Crowded enough that the nets must negotiate, and roomy enough that they agree.
const SITES_PER_NET: usize = 36;

pub struct Options {
    pub size: usize,
    pub nets: usize,
    pub seed: u64,
    pub cpu: bool,
}

impl Options {
    /// `None` if the user asked for help.
    pub fn parse(args: impl IntoIterator<Item = String>) -> Result<Option<Options>, String> {
        let (mut size, mut nets, mut seed, mut cpu) = (128, None, 1, false);
        let mut args = args.into_iter();
        while let Some(name) = args.next() {
            match name.as_str() {
                "--size" => size = number(&name, args.next(), 16..=2048)?,
                "--nets" => nets = Some(number(&name, args.next(), 1..=1_000_000)?),
                "--seed" => seed = number(&name, args.next(), 0..=u64::MAX)?,
                "--cpu" => cpu = true,
                "--help" | "-h" => return Ok(None),
                _ => return Err(format!("unknown argument `{name}`\n\n{USAGE}")),
            }
        }
        let nets = nets.unwrap_or(size * size / SITES_PER_NET);
        Ok(Some(Options { size, nets, seed, cpu }))
    }
}

fn number<T>(name: &str, text: Option<String>, range: RangeInclusive<T>) -> Result<T, String>
where
    T: FromStr + PartialOrd + Display,
{
    let (low, high) = (range.start(), range.end());
    let wanted = format!("{name} needs a whole number from {low} to {high}");
    let text = text.ok_or(&wanted)?;
    let value = text.parse().ok().filter(|value| range.contains(value));
    value.ok_or_else(|| format!("{wanted}, not `{text}`"))
}
