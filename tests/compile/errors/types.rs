use devspan::{future, profiled, span};

pub fn undefined() {
    span!("x", bytes = undefined_name); //~
}

pub fn options(data: &[u8], stream: devspan::Stream) {
    span!("a", bytes = data.len()); //~
    span!("a", key = data); //~
    span!("a", stream = stream); //~
}

const NUMBER: u8 = 1;

#[profiled(NUMBER)] //~
pub async fn label() {}

pub async fn awaited_too_early() {
    let _ = future!("a", async {}.await); //~
}

pub fn moved(name: String) {
    drop(name);
    span!("a", key = name); //~
}
