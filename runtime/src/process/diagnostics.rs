//! Lets the API server decide who may read the metrics that name clusters, as Cluster API's managers do.

use axum::extract::{Request, State};
use axum::http::{StatusCode, header::AUTHORIZATION};
use axum::middleware::{Next, from_fn_with_state};
use axum::{Router, response::Response};
use k8s_openapi::api::authentication::v1::{TokenReview, TokenReviewSpec, UserInfo};
use k8s_openapi::api::authorization::v1::{NonResourceAttributes, SubjectAccessReview, SubjectAccessReviewSpec};
use kube::api::PostParams;
use kube::{Api, Client};

use crate::Result;
use crate::error::call;
use crate::write::DEADLINE;

pub(super) fn authorised(routes: Router, client: Client) -> Router {
    routes.route_layer(from_fn_with_state(client, guard))
}

async fn guard(State(client): State<Client>, request: Request, next: Next) -> Result<Response, StatusCode> {
    let token = request.headers().get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let token = token.ok_or(StatusCode::UNAUTHORIZED)?.to_owned();
    let unavailable = |error| {
        tracing::warn!("{error}");
        StatusCode::SERVICE_UNAVAILABLE
    };
    let user = user_of(&client, token).await.map_err(unavailable)?.ok_or(StatusCode::UNAUTHORIZED)?;
    match may_scrape(&client, user).await.map_err(unavailable)? {
        true => Ok(next.run(request).await),
        false => Err(StatusCode::FORBIDDEN),
    }
}

async fn user_of(client: &Client, token: String) -> Result<Option<UserInfo>> {
    let review = TokenReview { spec: TokenReviewSpec { token: token.into(), audiences: None }, ..Default::default() };
    let review =
        call("review a scraper's token", DEADLINE, Api::all(client.clone()).create(&PostParams::default(), &review))
            .await?;
    Ok(review.status.filter(|status| status.authenticated == Some(true)).and_then(|status| status.user))
}

async fn may_scrape(client: &Client, UserInfo { username, uid, groups, extra }: UserInfo) -> Result<bool> {
    let non_resource_attributes =
        Some(NonResourceAttributes { verb: Some("get".to_owned()), path: Some("/metrics".to_owned()) });
    let spec = SubjectAccessReviewSpec {
        user: username,
        uid,
        groups,
        extra,
        non_resource_attributes,
        resource_attributes: None,
    };
    let review = SubjectAccessReview { spec, ..Default::default() };
    let review =
        call("review a scraper's rights", DEADLINE, Api::all(client.clone()).create(&PostParams::default(), &review))
            .await?;
    Ok(review.status.is_some_and(|status| status.allowed))
}
