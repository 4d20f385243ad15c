//! devspan is a dependency named `timing`.

pub mod facade {
    pub use timing::{self as inner, profiled as timed, span};
}

#[timing::profiled(crate = timing)]
pub async fn renamed() {}

#[facade::timed(crate = crate::facade::inner)]
pub mod reexported {
    pub struct Engine;

    impl Engine {
        pub fn start(&self) {
            crate::facade::span!("inside");
        }

        #[crate::facade::timed("inherits the path")]
        pub async fn stop(&self) {}
    }
}
