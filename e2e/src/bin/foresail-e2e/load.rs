//! Open-loop load: requests go out on time whatever became of earlier ones. It ends by itself.

use std::net::SocketAddr;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout};

#[derive(clap::Args)]
pub struct Load {
    service: SocketAddr,
    /// Each as SECONDSxRATE. A line of JSON reports on each.
    #[arg(value_parser = phase)]
    phases: Vec<(u32, u32)>,
}

fn phase(text: &str) -> anyhow::Result<(u32, u32)> {
    let (seconds, rate) =
        text.split_once('x').ok_or_else(|| anyhow::anyhow!("write a phase as SECONDSxRATE"))?;
    Ok((seconds.parse()?, rate.parse()?))
}

impl Load {
    pub async fn run(self) -> anyhow::Result<()> {
        let (mut start, mut reports) = (Instant::now(), JoinSet::new());
        for (seconds, rate) in self.phases {
            let (began, mut requests) = (Timestamp::now().as_second(), JoinSet::new());
            for index in 1..=seconds * rate {
                sleep_until(start + Duration::from_secs(index.into()) / rate).await;
                requests.spawn(timeout(Duration::from_secs(3), request(self.service)));
            }
            start += Duration::from_secs(seconds.into());
            reports.spawn(async move {
                let served = requests
                    .join_all()
                    .await
                    .into_iter()
                    .filter(|reply| matches!(reply, Ok(Ok(true))))
                    .count();
                println!(
                    "{}",
                    json!({"began": began, "rate": rate, "sent": seconds * rate, "served": served})
                );
            });
        }
        reports.join_all().await;
        Ok(())
    }
}

/// A connection for each request, so that new replicas get their share at once.
async fn request(service: SocketAddr) -> std::io::Result<bool> {
    let (mut stream, mut reply) = (TcpStream::connect(service).await?, Vec::new());
    stream.write_all(b"GET / HTTP/1.1\r\nHost: service\r\nConnection: close\r\n\r\n").await?;
    stream.read_to_end(&mut reply).await?;
    Ok(reply.starts_with(b"HTTP/1.1 200"))
}
