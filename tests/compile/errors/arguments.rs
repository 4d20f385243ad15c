use devspan::{future, interval, profiled, span};

#[profiled("a", steam = stream)] //~
pub fn misspelt() {}

#[profiled(hots)] //~
pub fn misspelt_and_first() {}

#[profiled(name = "a")] //~
pub fn named() {}

#[profiled(kernel)] //~
pub fn unquoted() {}

#[profiled("a", level = 3)] //~
pub async fn unknown() {}

#[profiled(host, "a")] //~
pub fn label_last() {}

#[profiled("a", skip)] //~
pub fn skipped_with_a_label() {}

#[profiled(crate = "devspan")] //~
pub fn quoted_path() {}

pub fn callers_raise_nothing_more() {
    named();
}

pub async fn statements(i: u32) {
    span!(); //~
    span!(key = i); //~
    span!(7); //~
    span!(i); //~
    span!(&format!("layer {i}")); //~
    span!("a" key = i); //~
    span!("a", key = i, key = i); //~
    span!("a", key); //~
    span!("a", bytes = ); //~
    span!("a", host = true); //~
    span!("a", every = 0); //~
    span!("a", every = i); //~
    span!("a", skip); //~
    span!("a", crate = devspan); //~
    span!("a", byte = 1, { i + 1 }); //~
    span!("a", { i }, key = i); //~
    span!("a", i + 1); //~
    future!("a").await; //~
    future!("a", hots, async {}).await; //~
    future!("a", async {}, host).await; //~
    interval!("a", {}); //~
    span!("layer{}", i); //~
    span!("layer{:02}", i + 1, { i }); //~
    future!("layer{}", i, async {}).await; //~
}

pub async fn braces_in_a_label_are_text(i: u32) {
    span!("{}", { i });
    span!("{i}", key = i, host);
    future!("{}", async {},).await;
}
