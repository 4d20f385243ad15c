//! `#[tokio::test]` hides its function, so each of these is run again by a test that can see its rows.

use std::num::ParseIntError;

use devspan::profiled;

use crate::rows::assert_rows;

#[profiled]
async fn double(number: u8) -> u8 {
    tokio::task::yield_now().await;
    2 * number
}

#[profiled]
#[tokio::test]
async fn above() {
    assert_eq!(double(2).await, 4);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
#[profiled("test", key = 7)]
async fn below() -> Result<(), ParseIntError> {
    assert_eq!(double("2".parse()?).await, 4);
    Ok(())
}

#[profiled]
#[tokio::test]
#[should_panic = "left: 4"]
async fn failing() {
    assert_eq!(double(2).await, 5);
}

#[profiled]
mod inherited {
    #[tokio::test]
    pub async fn member() {
        assert_eq!(super::double(3).await, 6);
    }
}

#[test]
fn each_is_a_plain_function_around_its_futures() {
    assert_rows(&["above 1", "above/double 1 polled"], above);
    assert_rows(&["test[7] 1", "test[7]/double 1 polled"], || below().unwrap());
    assert_rows(&["member 1", "member/double 1 polled"], inherited::member);
    assert_rows(&["failing 1", "failing/double 1 polled"], || {
        assert!(std::panic::catch_unwind(failing).is_err());
    });
}
