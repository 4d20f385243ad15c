use devspan::{profiled, span};

#[profiled]
pub const fn constant() {} //~

#[profiled]
pub struct Data; //~

pub trait Layer {
    #[profiled]
    fn forward(&self); //~
}

#[profiled("data")] //~
impl Data {
    pub fn method(&self) {}
}

#[profiled]
impl Layer for Data {
    #[profiled(evry = 2)] //~
    fn forward(&self) {}
}

#[profiled]
#[unsafe(naked)] //~
pub extern "C" fn naked() {
    core::arch::naked_asm!("")
}

pub fn expression() {
    let _guard = span!("a"); //~
}
