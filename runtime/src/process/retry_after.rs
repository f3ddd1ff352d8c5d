//! An overloaded API server says how long to wait in a header, with a body of plain text. kube's errors have no headers.

use axum::body::Bytes;
use http::header::{CONTENT_TYPE, RETRY_AFTER};
use http::{Response, StatusCode};
use http_body_util::{Either, Full};
use serde_json::json;

/// Turns such a reply into the `Status` that says the same.
pub(super) fn into_status<B>(reply: Response<B>) -> Response<Either<B, Full<Bytes>>> {
    let header = |name| reply.headers().get(name).and_then(|value| value.to_str().ok());
    let is_plain_refusal =
        reply.status() == StatusCode::TOO_MANY_REQUESTS && header(CONTENT_TYPE) != Some("application/json");
    let Some(seconds) = header(RETRY_AFTER).and_then(|text| text.parse::<u32>().ok()).filter(|_| is_plain_refusal)
    else {
        return reply.map(Either::Left);
    };
    let status = json!({
        "status": "Failure", "code": 429, "reason": "TooManyRequests",
        "message": "the API server has too many requests", "details": {"retryAfterSeconds": seconds},
    });
    reply.map(|_| Either::Right(status.to_string().into()))
}

#[cfg(test)]
mod tests {
    use http_body_util::BodyExt;

    use super::*;

    #[tokio::test]
    async fn the_header_of_an_overloaded_api_server_reaches_the_status() {
        let body = async |code: u16| {
            let reply =
                Response::builder().status(code).header(RETRY_AFTER, "7").body(Full::<Bytes>::from("as it was"));
            into_status(reply.unwrap()).collect().await.unwrap().to_bytes()
        };
        let status: kube::core::Status = serde_json::from_slice(&body(429).await).unwrap();
        assert_eq!(status.details.unwrap().retry_after_seconds, 7);
        assert_eq!(body(200).await, "as it was");
    }
}
