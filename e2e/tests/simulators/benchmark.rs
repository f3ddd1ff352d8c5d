//! What the benchmark measures with.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use openshift_agent_lab::bench::spread::Spread;
use openshift_agent_lab::link::{self, Counter, Quality, Traffic};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

#[tokio::test]
async fn each_exchange_takes_a_round_trip_and_is_counted() -> Result<()> {
    let (server, counter) = (TcpListener::bind("127.0.0.1:0").await?, Arc::new(Counter::default()));
    let quality = Quality { round_trip: Duration::from_millis(40), percent_lost: 0 };
    let began = Instant::now();
    let mut client = TcpStream::connect(link::start(server.local_addr()?, quality, counter.clone()).await?).await?;
    let (mut server, _) = server.accept().await?;
    for byte in [1, 2] {
        client.write_u8(byte).await?;
        let received = server.read_u8().await?;
        server.write_u8(received).await?;
        assert_eq!(client.read_u8().await?, byte);
    }
    assert!(began.elapsed() >= quality.round_trip * 3);
    assert_eq!(counter.take(), Traffic { connections: 1, round_trips: 3, bytes: 4 });
    Ok(())
}

#[test]
fn the_median_is_the_middle_run_or_between_the_two() {
    assert_eq!(Spread::of(vec![9.0, 1.0, 2.0]), Spread { lowest: 1.0, median: 2.0, highest: 9.0 });
    assert_eq!(Spread::of(vec![9.0, 1.0, 2.0, 4.0]).median, 3.0);
}
