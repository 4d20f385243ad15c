//! Says in which of the two builds of the library its annotations record.

#[devspan::profiled]
fn main() {
    println!("build script: {}, program: {}", env!("BUILD_IS_RECORDED"), library::is_recorded());
}
