pub fn mistakes() {
    devspan::span!("a", 1 + 1); //~
    devspan::span!("a", byte = 1); //~
}
