//! Model services, behind one request type and one stream of events.
//!
//! Invariant: a credential goes only to its provider's address, and appears in no message.
//! Invariant: nothing here touches the terminal, and nothing retries: an error says whether that is worthwhile.

mod catalogue;
mod credentials;
mod endpoint;
mod event;
mod failure;
pub mod http;
mod listing;
mod login;
mod model;
mod presets;
mod prices;
mod published;
mod refresh;
mod registry;
mod request;
mod settings;
mod stream;
mod wire;

pub use self::credentials::Source;
pub use self::event::{ErrorKind, Finish, LlmError, LlmEvent, Usage};
pub use self::login::{DeviceLogin, Login, LoginMethod};
pub use self::model::{Encoded, Model, OUTPUT_CAP};
pub use self::prices::{Prices, Tier};
pub use self::refresh::{CATALOGUE_URL, Refreshed};
pub use self::registry::{ModelInfo, Providers};
pub use self::request::{Initiator, Item, Media, Request, ToolSpec};
pub use self::settings::{Limits, ModelSettings, ProviderSettings, Thinking, Wire};
pub use self::stream::LlmStream;
pub use self::wire::Sealed;
