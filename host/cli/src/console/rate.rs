//! Bounds the rate of requests.
//!
//! The agent shares an address with the people, so nothing goes by address. Each sign-in has an
//! allowance of its own and all strangers share one, so a stranger's flood shuts out nobody who is
//! signed in.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sha2::{Digest, Sha256};

/// How many requests can come at once.
const BURST: u32 = 200;
/// After a burst, one request is taken in each such time.
const INTERVAL: Duration = Duration::from_millis(50);
/// A sign-in that has been idle for this long counts as a stranger for one request.
const IDLE_TIME: Duration = Duration::from_secs(24 * 3600);

pub(super) struct RateLimits {
    strangers: Mutex<Allowance>,
    /// By the digest of the token.
    signed_in: Mutex<HashMap<[u8; 32], Allowance>>,
}

struct Allowance {
    /// When the whole burst will be available again.
    full_at: Instant,
}

impl Allowance {
    fn new() -> Self {
        Self {
            full_at: Instant::now(),
        }
    }

    fn take_one(&mut self) -> bool {
        let now = Instant::now();
        let full_at = self.full_at.max(now) + INTERVAL;
        let is_within = full_at <= now + INTERVAL * BURST;
        if is_within {
            self.full_at = full_at;
        }
        is_within
    }
}

impl RateLimits {
    pub(super) fn new() -> Self {
        Self {
            strangers: Mutex::new(Allowance::new()),
            signed_in: Mutex::default(),
        }
    }

    /// Counts a request, and returns whether it is within its sender's allowance.
    pub(super) fn admit(&self, token: Option<&str>) -> bool {
        if let Some(token) = token
            && let Some(own) = self.signed_in.lock().get_mut(&digest(token))
        {
            return own.take_one();
        }
        self.strangers.lock().take_one()
    }

    /// Gives a token that the store has accepted an allowance of its own.
    pub(super) fn recognise(&self, token: &str) {
        let mut signed_in = self.signed_in.lock();
        signed_in.retain(|_, allowance| allowance.full_at.elapsed() < IDLE_TIME);
        signed_in
            .entry(digest(token))
            .or_insert_with(Allowance::new);
    }
}

fn digest(token: &str) -> [u8; 32] {
    Sha256::digest(token).into()
}
