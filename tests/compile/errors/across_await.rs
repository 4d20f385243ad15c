fn spawn(_: impl Future + Send) {}

async fn statement() {
    devspan::span!("a");
    async {}.await;
}

async fn block() {
    devspan::span!("a", { async {}.await });
}

pub fn spawn_both() {
    spawn(statement()); //~
    spawn(block()); //~
}
