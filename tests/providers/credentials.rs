use std::fs;
use std::os::unix::fs::PermissionsExt;

use omg_host::provider::{Finish, Source};
use omg_tests::Model;

use crate::client::{Client, providers};

#[tokio::test]
async fn a_stored_key_is_private_and_used_at_once() {
    let model = Model::strict(Vec::new());
    let (providers, _data) = providers(&format!("test.base_url = '{}'", model.url()));
    let error = Client::of(&providers, "test/m", "Hi").await.ask().await.unwrap_err();
    assert!(error.message.ends_with("Run `harness auth login test`."), "{error:?}");

    providers.store_key("test", "\u{feff}scripted\r\n").unwrap();
    assert_eq!(Client::of(&providers, "test/m", "Hi").await.ask().await, Ok(Finish::Stop));
    assert_eq!(fs::metadata(providers.credentials_file()).unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(providers.login("test").unwrap().source, Some(Source::Stored));
    assert_eq!([providers.logout("test").unwrap(), providers.logout("test").unwrap()], [true, false]);
}

#[test]
fn logins_at_the_same_time_keep_each_other_and_what_was_there() {
    let ids = ["anthropic", "openai", "xai", "openrouter", "ollama", "vllm"];
    let (providers, _data) = providers("");
    let earlier = "\u{feff}{\r\n\"later\": {\"type\": \"new\", \"refresh\": \"key-later\"}}";
    fs::write(providers.credentials_file(), earlier).unwrap();
    std::thread::scope(|scope| {
        for id in ids {
            let providers = &providers;
            scope.spawn(move || providers.store_key(id, &format!("key-{id}")).unwrap());
        }
    });
    for id in ids.into_iter().chain(["later"]) {
        assert!(providers.secrets().contains(&format!("key-{id}")), "{id}");
    }
}

#[test]
fn a_damaged_file_is_neither_quoted_nor_overwritten() {
    let (providers, _data) = providers("");
    fs::write(providers.credentials_file(), r#""sk-secret""#).unwrap();
    let error = format!("{:#}", providers.store_key("openai", "new").unwrap_err());
    assert!(error.contains("damaged at line 1") && !error.contains("sk-secret"), "{error}");
    assert_eq!(fs::read_to_string(providers.credentials_file()).unwrap(), r#""sk-secret""#);
}

#[tokio::test]
async fn mistakes_name_their_remedy() {
    let settings =
        "bare.base_url = 'localhost:1'\nodd = { base_url = 'http://127.0.0.1:1', headers = { 'a b' = 'c' } }";
    let (providers, _data) = providers(settings);
    for (name, remedy) in [
        ("antropic/m", "did you mean `anthropic`?"),
        ("zzz/m", "give it a base_url in [provider.zzz]"),
        ("gpt-5.4", "write `openai/gpt-5.4`"),
        ("openai/", "write `provider/model`"),
        ("bare/m", "set provider.bare.base_url"),
        ("odd/m", "fix it in provider.odd.headers"),
    ] {
        let error = providers.resolve(name).await.unwrap_err().to_string();
        assert!(error.contains(remedy), "{error}");
    }
}
