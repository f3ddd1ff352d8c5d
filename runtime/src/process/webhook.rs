//! The conversion webhook.

use axum::extract::DefaultBodyLimit;
use axum::routing::post;
use axum::{Json, Router};
use kube::core::Status;
use kube::core::conversion::{ConversionRequest, ConversionResponse, ConversionReview};
use openshift_agent_api::conversion::convert;

/// The API server sends a whole page of a list at once.
const BODY_LIMIT: usize = 64 << 20;

pub(crate) fn routes() -> Router {
    Router::new().route("/convert", post(answer)).layer(DefaultBodyLimit::max(BODY_LIMIT))
}

async fn answer(Json(review): Json<ConversionReview>) -> Json<ConversionReview> {
    let refusal = |cause: &str| Status::failure(cause, "BadRequest");
    let mut request = match ConversionRequest::from_review(review) {
        Ok(request) => request,
        Err(error) => return Json(ConversionResponse::invalid(refusal(&error.to_string())).into_review()),
    };
    let objects = std::mem::take(&mut request.objects).into_iter();
    let converted: Result<Vec<_>, _> = objects.map(|object| convert(object, &request.desired_api_version)).collect();
    let response = ConversionResponse::for_request(request);
    Json(
        match converted {
            Ok(objects) => response.success(objects),
            Err(cause) => response.failure(refusal(&cause)),
        }
        .into_review(),
    )
}
