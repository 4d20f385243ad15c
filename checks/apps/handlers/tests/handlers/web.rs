//! axum's handlers, extractors and middleware, called without a socket.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use axum::body::{Body, to_bytes};
use axum::extract::{FromRequestParts, Path, Request, State};
use axum::http::{StatusCode, request::Parts};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::{Router, debug_handler, debug_middleware, routing::post};
use devspan::profiled;
use tower::ServiceExt;

use crate::rows::assert_rows;

type Sum = Arc<AtomicU32>;

struct User(String);

#[profiled]
impl<S: Sync> FromRequestParts<S> for User {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, StatusCode> {
        parts.uri.query().map(|name| Self(name.into())).ok_or(StatusCode::UNAUTHORIZED)
    }
}

#[profiled(key = id, bytes = body.len() as u64)]
#[debug_handler]
async fn above(State(sum): State<Sum>, Path((id, _)): Path<(u32, u8)>, body: String) -> String {
    tokio::task::yield_now().await;
    format!("{body} {}", sum.fetch_add(id, Relaxed) + id)
}

#[debug_handler(state = Sum)]
#[profiled]
async fn below(User(name): User, body: String) -> Result<impl IntoResponse, StatusCode> {
    let number: u8 = body.parse().map_err(|_| StatusCode::BAD_REQUEST)?;
    Ok((StatusCode::CREATED, format!("{name} {number}")))
}

#[profiled]
mod pages {
    use super::*;

    #[debug_handler]
    pub async fn member(State(sum): State<Sum>) -> impl IntoResponse {
        format!("sum {}", sum.load(Relaxed))
    }
}

#[profiled("layer")]
#[debug_middleware]
async fn layer(request: Request, next: Next) -> Response {
    next.run(request).await
}

/// The status and body of the answer to each `(uri, body)`.
fn answers<const N: usize>(requests: [(&str, &'static str); N]) -> [String; N] {
    let router = Router::new()
        .route("/above/{id}/{other}", post(above))
        .route("/below", post(below))
        .route("/member", post(pages::member).layer(middleware::from_fn(layer)))
        .with_state(Sum::default());
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    requests.map(|(uri, body)| {
        runtime.block_on(async {
            let request = Request::post(uri).body(Body::from(body)).unwrap();
            let (head, body) = router.clone().oneshot(request).await.unwrap().into_parts();
            let body = to_bytes(body, 1_000).await.unwrap();
            format!("{} {}", head.status.as_u16(), str::from_utf8(&body).unwrap())
        })
    })
}

#[test]
fn options_use_what_the_extractors_give() {
    assert_rows(&["above[3] 2 polled", "above[4] 1 polled"], || {
        let requests = [("/above/3/0", "a"), ("/above/3/0", "b"), ("/above/4/0", "c")];
        assert_eq!(answers(requests), ["200 a 3", "200 b 6", "200 c 10"]);
    });
}

#[test]
fn a_request_that_an_extractor_rejects_is_no_call_of_the_handler() {
    assert_rows(&["User::from_request_parts 3 polled", "below 2 polled"], || {
        let requests = [("/below?ada", "7"), ("/below?ada", "x"), ("/below", "7")];
        assert_eq!(answers(requests), ["201 ada 7", "400 ", "401 "]);
    });
}

#[test]
fn middleware_is_the_parent_of_its_handler() {
    assert_rows(&["layer 1 polled", "layer/member 1 polled"], || {
        assert_eq!(answers([("/member", "")]), ["200 sum 0"]);
    });
}
