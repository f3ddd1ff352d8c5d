//! A simulated wide-area link in front of a server. It delays what TCP would deliver late, and counts the traffic.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::Result;
use parking_lot::Mutex;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpStream, tcp},
    sync::mpsc,
    time::{Instant, sleep, sleep_until},
};

const SEGMENT: usize = 1400;
/// Linux sends a lost segment again this long after a round trip, and a lost SYN after a second.
const RESEND_AFTER: Duration = Duration::from_millis(200);
const RESEND_SYN_AFTER: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Quality {
    pub round_trip: Duration,
    /// Of the segments.
    pub percent_lost: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Traffic {
    pub connections: usize,
    /// One to connect, and one each time that the server speaks after the client.
    pub round_trips: usize,
    /// Both ways, with TLS and without TCP and IP.
    pub bytes: usize,
}

#[derive(Default)]
pub struct Counter(Mutex<Traffic>);

impl Counter {
    /// That since the last call.
    pub fn take(&self) -> Traffic {
        std::mem::take(&mut self.0.lock())
    }
}

/// Returns the address at which the link begins.
pub async fn start(server: SocketAddr, quality: Quality, counter: Arc<Counter>) -> Result<SocketAddr> {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let address = listener.local_addr()?;
    tokio::spawn(async move {
        loop {
            let Ok((client, _)) = listener.accept().await else { continue };
            let connection = Connection { quality, counter: counter.clone(), has_client_spoken: Mutex::new(false) };
            tokio::spawn(connection.relay(client, server));
        }
    });
    Ok(address)
}

struct Connection {
    quality: Quality,
    counter: Arc<Counter>,
    has_client_spoken: Mutex<bool>,
}

impl Connection {
    fn lost(&self, segments: usize) -> u32 {
        (0..segments).map(|_| u32::from(fastrand::u8(..100) < self.quality.percent_lost)).sum()
    }

    async fn relay(self, mut client: TcpStream, server: SocketAddr) -> Result<()> {
        {
            let mut traffic = self.counter.0.lock();
            traffic.connections += 1;
            traffic.round_trips += 1;
        }
        sleep(self.quality.round_trip + RESEND_SYN_AFTER * self.lost(2)).await;
        let mut server = TcpStream::connect(server).await?;
        [&client, &server].into_iter().try_for_each(|stream| stream.set_nodelay(true))?;
        let ((from_client, to_client), (from_server, to_server)) = (client.split(), server.split());
        tokio::try_join!(self.carry(from_client, to_server, true), self.carry(from_server, to_client, false)).map(drop)
    }

    async fn carry(&self, mut from: tcp::ReadHalf<'_>, mut to: tcp::WriteHalf<'_>, is_client: bool) -> Result<()> {
        let (send, mut under_way) = mpsc::unbounded_channel();
        let read = async move {
            let mut buffer = vec![0; 1 << 16];
            while let length @ 1.. = from.read(&mut buffer).await? {
                let had_client_spoken = std::mem::replace(&mut *self.has_client_spoken.lock(), is_client);
                let mut traffic = self.counter.0.lock();
                traffic.bytes += length;
                traffic.round_trips += usize::from(had_client_spoken && !is_client);
                let resent = (self.quality.round_trip + RESEND_AFTER) * self.lost(length.div_ceil(SEGMENT));
                send.send((Instant::now() + self.quality.round_trip / 2 + resent, buffer[..length].to_vec()))?;
            }
            anyhow::Ok(())
        };
        let deliver = async {
            while let Some((arrival, bytes)) = under_way.recv().await {
                sleep_until(arrival).await;
                to.write_all(&bytes).await?;
            }
            Ok(to.shutdown().await?)
        };
        tokio::try_join!(read, deliver).map(drop)
    }
}
