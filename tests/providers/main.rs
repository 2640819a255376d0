//! The provider layer against servers on loopback: our strict model, and an encoder that others wrote.

#![allow(clippy::unwrap_used, reason = "a failed step of a test's set-up should stop the test")]

mod aimock;
mod catalogue;
mod client;
mod conversations;
mod copilot;
mod credentials;
mod faults;
