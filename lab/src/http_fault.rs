//! The ways in which a server of the lab can answer badly.

use std::time::Duration;

use axum::body::{Body, Bytes};
use futures::{StreamExt, stream};

use crate::serve::Reply;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HttpFault {
    /// Says nothing for longer than a caller should wait.
    Hang,
    /// A byte now and then, and at last a closed connection.
    Drip,
    Rubbish,
    /// A reply without end.
    Flood,
}

impl HttpFault {
    pub const ALL: [Self; 4] = [Self::Hang, Self::Drip, Self::Rubbish, Self::Flood];

    pub async fn reply(self) -> Reply {
        let drip = async |number| {
            tokio::time::sleep(Duration::from_millis(500)).await;
            if number < 30 { Ok(" ") } else { Err(std::io::Error::other("closed on purpose")) }
        };
        let body = match self {
            Self::Hang => std::future::pending().await,
            Self::Drip => Body::from_stream(stream::iter(0..).then(drip)),
            Self::Rubbish => Body::from(&b"<html>\x1b[2J\xff\x00{\"items\": ["[..]),
            Self::Flood => Body::from_stream(stream::repeat(Bytes::from(vec![b' '; 1 << 16])).map(std::io::Result::Ok)),
        };
        Some(http::Response::new(body))
    }
}
