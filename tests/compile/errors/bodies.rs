use devspan::{profiled, span};

#[profiled]
pub async fn future() -> String {
    "" //~
}

#[profiled]
pub async fn early(is_early: bool) -> u8 {
    if is_early {
        return "early"; //~
    }
    1
}

#[profiled]
pub fn plain() -> String {
    "" //~
}

#[profiled]
pub fn no_value() -> u8 { //~
    1;
}

pub fn block() -> String {
    span!("a", { "" }) //~
}
