use devspan::span;

pub async fn deferred() {
    span!("a", { async { work() } }).await; //~
    span!("a", async move { work() }).await; //~
    span!("a", { || work() })(); //~
    span!("a", || work()); //~
}

pub fn work() {}
