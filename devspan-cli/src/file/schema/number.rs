//! Parses numbers that a JSON number cannot hold: integers of over 64 bits, infinities and NaN.

use serde::Deserialize;

/// What a JSON number cannot hold is written as a string.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number, or a string that holds one")]
enum NumberOrText<T> {
    Number(T),
    Text(String),
}

#[derive(Default, Deserialize)]
#[serde(try_from = "NumberOrText<u64>")]
pub struct Amount(pub u128);

impl TryFrom<NumberOrText<u64>> for Amount {
    type Error = std::num::ParseIntError;

    fn try_from(amount: NumberOrText<u64>) -> Result<Self, Self::Error> {
        match amount {
            NumberOrText::Number(number) => Ok(Self(number.into())),
            NumberOrText::Text(digits) => digits.parse().map(Self),
        }
    }
}

#[derive(Deserialize)]
#[serde(try_from = "NumberOrText<f64>")]
pub struct Float(pub f64);

impl TryFrom<NumberOrText<f64>> for Float {
    type Error = std::num::ParseFloatError;

    fn try_from(float: NumberOrText<f64>) -> Result<Self, Self::Error> {
        match float {
            NumberOrText::Number(number) => Ok(Self(number)),
            NumberOrText::Text(word) => word.parse().map(Self),
        }
    }
}

/// Sums that do not fit into 64 bits are repeated in full.
pub fn widened<const N: usize>(narrow: [u64; N], wide: Option<Box<[Amount; N]>>) -> [u128; N] {
    wide.map_or(narrow.map(u128::from), |wide| wide.map(|amount| amount.0))
}
