use devspan::{future, interval, profiled};

#[profiled]
pub fn plain(unused: u8) {} //~

#[profiled]
pub async fn captured(
    unused: u8, //~
    mut constant: (u8,), //~
) -> u8 {
    constant.0
}

#[profiled]
pub async fn declared(
    (_, part): (u8, u8), //~
    unused: u8, //~
    mut constant: u8, //~
) -> u8 {
    constant
}

#[profiled]
#[must_use]
pub fn valuable() -> u8 {
    1
}

#[profiled]
#[deprecated]
pub async fn old() {}

pub async fn discarded() {
    valuable(); //~
    old().await; //~
    interval!("a"); //~
    future!("a", async {}); //~
}
