#[devspan::profiled]
fn main() {
    println!("cargo::rustc-env=BUILD_IS_RECORDED={}", library::is_recorded());
}
